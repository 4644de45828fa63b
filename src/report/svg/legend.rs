//! The key to the series, on one line.

use itertools::Itertools;
use maud::{Markup, html};

use super::geometry::Pixel;
use super::pen::{self, Pen, Stamp};
use super::text::{Anchor, Font};
use crate::report::chart::{Body, Marker, Series, Trace};

const FONT: Font = Font::regular(16.0, pen::INK);
const SAMPLE_WIDTH: f64 = 32.0;
const SAMPLE_GAP: f64 = 7.0;
const KEY_GAP: f64 = 22.0;

enum Sample {
    Marks { stamp: Stamp, trace: Trace },
    Colour(&'static str),
}

struct Key {
    name: String,
    sample: Sample,
}

impl Key {
    fn width(&self) -> f64 {
        SAMPLE_WIDTH + SAMPLE_GAP + FONT.width(&self.name) + KEY_GAP
    }

    fn draw(&self, at: Pixel) -> Markup {
        let line = [at, at.shifted(SAMPLE_WIDTH, 0.0)];
        html! {
            @match self.sample {
                Sample::Marks { stamp, trace } => {
                    @if trace != Trace::Scatter && stamp.marker != Marker::Ring {
                        (stamp.pen(trace).draw(&line))
                    }
                    @if trace.has_markers() {
                        (stamp.scaled(0.85).draw(at.shifted(SAMPLE_WIDTH / 2.0, 0.0)))
                    }
                }
                Sample::Colour(colour) => (Pen { colour, width: 10.0, dash: None }.draw(&line)),
            }
            (FONT.write(&self.name, line[1].shifted(SAMPLE_GAP, 0.0), Anchor::Start))
        }
    }
}

/// A key for each series if they fit in `room`, or else one for each hue and each marker.
fn keys(series: &[&Series], room: f64) -> Vec<Key> {
    let marks = |series: &Series, colour| Sample::Marks {
        stamp: Stamp::new(series.marker, colour),
        trace: series.trace,
    };
    let each = series.iter().unique_by(|series| series.name());
    let each = each.map(|one| Key { name: one.name(), sample: marks(one, pen::colour(one.hue)) });
    let each = each.collect_vec();
    if each.iter().map(Key::width).sum::<f64>() <= room
        || series.iter().any(|one| one.variant.is_empty())
    {
        return each;
    }
    let hues = series.iter().unique_by(|series| series.hue);
    let hues = hues
        .map(|one| Key { name: one.variant.clone(), sample: Sample::Colour(pen::colour(one.hue)) });
    let kinds = series.iter().unique_by(|series| &series.kind);
    hues.chain(kinds.map(|one| Key { name: one.kind.clone(), sample: marks(one, pen::MUTED) }))
        .collect()
}

pub fn draw(body: &Body, start: Pixel, room: f64) -> Markup {
    let keys = match body {
        Body::Plot(plot) => keys(&plot.panels.iter().flat_map(|it| &it.series).collect_vec(), room),
        Body::Bars(bars) => {
            let key = |(name, hue): &(String, _)| Key {
                name: name.clone(),
                sample: Sample::Colour(pen::colour(*hue)),
            };
            bars.parts.iter().map(key).collect()
        }
    };
    let mut used = 0.0;
    let keys = keys.into_iter().map_while(|key| {
        let at = start.shifted(used, 0.0);
        used += key.width();
        (used <= room + KEY_GAP).then(|| key.draw(at))
    });
    html! { @for key in keys { (key) } }
}
