//! The key to the series.

use itertools::Itertools;
use maud::{Markup, html};

use super::geometry::Pixel;
use super::pen::{self, Pen, Stamp};
use super::text::{Anchor, Font};
use crate::report::chart::{Body, Hue, Marker, Series, Trace};

const FONT: Font = Font::regular(16.0, pen::INK);
const SAMPLE_WIDTH: f64 = 32.0;
const SAMPLE_GAP: f64 = 7.0;
const KEY_GAP: f64 = 22.0;
const LINE_PITCH: f64 = 23.0;
const MOST_LINES: usize = 4;

#[derive(Clone, Copy)]
enum Sample {
    Marks { stamp: Stamp, trace: Trace },
    Line(Pen),
}

impl Sample {
    fn of(series: &Series, colour: &'static str) -> Self {
        Self::Marks { stamp: Stamp::new(series.marker, colour), trace: series.trace }
    }

    fn swatch(hue: Hue) -> Self {
        Self::Line(Pen { colour: pen::colour(hue), width: 10.0, dash: None })
    }

    fn draw(self, at: Pixel) -> Markup {
        let line = [at, at.shifted(SAMPLE_WIDTH, 0.0)];
        html! {
            @match self {
                Self::Marks { stamp, trace } => {
                    @if trace != Trace::Scatter && stamp.marker != Marker::Ring {
                        (stamp.pen(trace).draw(&line))
                    }
                    @if trace.has_markers() {
                        (stamp.scaled(0.85).draw(at.shifted(SAMPLE_WIDTH / 2.0, 0.0)))
                    }
                }
                Self::Line(pen) => (pen.draw(&line)),
            }
        }
    }
}

struct Key {
    name: String,
    sample: Sample,
}

impl Key {
    fn of(series: &Series) -> Self {
        Self { name: series.name(), sample: Sample::of(series, pen::colour(series.hue)) }
    }

    fn width(&self) -> f64 {
        SAMPLE_WIDTH + SAMPLE_GAP + FONT.width(&self.name) + KEY_GAP
    }

    fn draw(&self, at: Pixel) -> Markup {
        let words =
            FONT.write(&self.name, at.shifted(SAMPLE_WIDTH + SAMPLE_GAP, 0.0), Anchor::Start);
        html! { g data-key=(self.name) { (self.sample.draw(at)) (words) } }
    }
}

/// Each name once, over all panels.
fn series(body: &Body) -> Vec<&Series> {
    let all = body.panels().iter().flat_map(|panel| &panel.series);
    all.unique_by(|series| series.name()).collect()
}

fn parts(body: &Body) -> impl Iterator<Item = Key> {
    let parts = match body {
        Body::Bars(bars) if bars.parts.len() > 1 => &bars.parts[..],
        _ => &[],
    };
    parts.iter().map(|(name, hue)| Key { name: name.clone(), sample: Sample::swatch(*hue) })
}

/// A key for each series, or one for each hue and each marker if that is what fits on a line.
fn keys(body: &Body, room: f64) -> Vec<Key> {
    let mut series = series(body);
    series.retain(|series| series.trace != Trace::Faint);
    let each = series.iter().map(|series| Key::of(series)).chain(parts(body)).collect_vec();
    if each.iter().map(Key::width).sum::<f64>() <= room
        || series.iter().any(|it| it.variant.is_empty())
    {
        return each;
    }
    let hues = series.iter().unique_by(|series| &series.variant);
    let hues = hues.map(|one| Key { name: one.variant.clone(), sample: Sample::swatch(one.hue) });
    let kinds = series.iter().unique_by(|series| &series.kind);
    let kinds =
        kinds.map(|one| Key { name: one.kind.clone(), sample: Sample::of(one, pen::MUTED) });
    hues.chain(kinds).chain(parts(body)).collect()
}

/// The keys from `start` on, and the height of their last line.
pub fn draw(body: &Body, start: Pixel, room: f64) -> (Markup, f64) {
    /// Kept free on the last line, for a count of the keys that are left out.
    const COUNT_ROOM: f64 = 110.0;
    let keys = keys(body, room);
    let (mut line, mut used) = (0, 0.0);
    let at = |line: usize, used| start.shifted(used, LINE_PITCH * line as f64);
    let drawn = keys.iter().map_while(|key| {
        if line + 1 < MOST_LINES && used + key.width() > room + KEY_GAP {
            (line, used) = (line + 1, 0.0);
        }
        (line + 1 < MOST_LINES || used + key.width() <= room - COUNT_ROOM).then(|| {
            used += key.width();
            key.draw(at(line, used - key.width()))
        })
    });
    let drawn = drawn.collect_vec();
    let left_out = keys.len() - drawn.len();
    let markup = html! {
        @for key in drawn { (key) }
        @if left_out > 0 { (FONT.write(&format!("and {left_out} more"), at(line, used), Anchor::Start)) }
    };
    (markup, at(line, used).y)
}

/// For the page: the name and a small picture of each series, ceiling, device and part of a bar.
pub fn switches(body: &Body) -> Vec<(String, Markup)> {
    let limits = body.panels().iter().flat_map(|panel| &panel.limits);
    let limits = limits.filter(|limit| !limit.is_roof || limit.hue.is_some()).filter_map(|limit| {
        Some(Key { name: limit.name.clone()?, sample: Sample::Line(Pen::of(limit)) })
    });
    let keys = series(body).into_iter().map(Key::of).chain(limits).chain(parts(body));
    let pictured = keys.unique_by(|key| key.name.clone()).map(|Key { name, sample }| {
        let picture = sample.draw(Pixel { x: 0.0, y: 11.0 });
        (
            name,
            html! { svg viewBox={ "0 0 " (SAMPLE_WIDTH) " 22" } aria-hidden="true" { (picture) } },
        )
    });
    pictured.collect()
}
