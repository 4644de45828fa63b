//! Draws a chart as a 16:9 slide.
//!
//! Styles are attributes and not CSS, which slide programs read only in part.

mod bars;
mod geometry;
mod labels;
mod legend;
mod pen;
mod placer;
mod scene;
#[cfg(test)]
mod tests;
mod text;

use std::f64::consts::FRAC_PI_2;

use itertools::Itertools;
use maud::{Markup, html};

use self::geometry::{Frame, Pixel, Plot, Size};
use self::scene::Scene;
use self::text::{Anchor, Font};
use super::chart::{self, Body, Chart, Spot};
use super::document::Document;

const PAGE: Size = Size { width: 1280.0, height: 720.0 };
const MARGIN: f64 = 40.0;
/// The panels together, without their ticks and axis titles.
const BODY: Frame = Frame { left: 108.0, top: 138.0, right: PAGE.width - MARGIN, bottom: 622.0 };
const GUTTER: Size = Size { width: 58.0, height: 30.0 };
const HEADING_HEIGHT: f64 = 26.0;
/// The room that each tick needs.
const TICK_PITCH: Size = Size { width: 85.0, height: 42.0 };
/// More would be too small to read.
const MOST_PANELS: usize = 6;

const TITLE: Font = Font::bold(30.0, pen::INK);
const SUBTITLE: Font = Font::regular(17.0, pen::MUTED);
const HEADING: Font = Font::bold(17.0, pen::INK);
const AXIS_TITLE: Font = Font::regular(17.0, pen::INK);
const TICK: Font = Font::regular(15.0, pen::MUTED);
const FOOTNOTE: Font = Font::regular(13.5, pen::MUTED);
const CAVEAT: Font = Font::bold(13.5, pen::ALERT);

pub fn render(document: &Document, chart: &Chart) -> String {
    let Size { width, height } = PAGE;
    let slide = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } width=(width)
            height=(height) role="img" font-family=(text::FAMILY) {
            title { (chart.title) }
            desc { (chart.description) }
            rect width=(width) height=(height) fill="white" {}
            (header(document, chart))
            @match &chart.body {
                Body::Plot(plot) => {
                    @for scene in &scenes(plot) { (panel(scene)) }
                    (axis_titles(plot))
                }
                Body::Bars(bars) => (bars::draw(bars, Frame { left: MARGIN, ..BODY })),
            }
            (footer(document, chart))
        }
    };
    slide.into_string() + "\n"
}

/// Lays the panels out in a grid. Of too many, it takes an even choice from the first to the last.
fn scenes(chart: &chart::Plot) -> Vec<Scene<'_>> {
    let shown = chart.panels.len().min(MOST_PANELS);
    let (columns, rows, scale) = match shown {
        0 | 1 => (1, 1, 1.0),
        2 => (2, 1, 0.85),
        3 | 4 => (2, 2, 0.72),
        _ => (3, 2, 0.64),
    };
    let across = (BODY.width() + GUTTER.width) / columns as f64;
    let down = (BODY.height() + GUTTER.height) / f64::from(rows);
    let scenes = (0..shown).map(|slot| {
        let panel = &chart.panels[slot * (chart.panels.len() - 1) / (shown - 1).max(1)];
        let left = BODY.left + (slot % columns) as f64 * across;
        let top = BODY.top + (slot / columns) as f64 * down;
        let frame = Frame {
            left,
            top: top + if panel.heading.is_some() { HEADING_HEIGHT } else { 0.0 },
            right: left + across - GUTTER.width,
            bottom: top + down - GUTTER.height,
        };
        Scene::new(panel, Plot { frame, x: &chart.x, y: &chart.y }, scale)
    });
    scenes.collect()
}

fn header(document: &Document, chart: &Chart) -> Markup {
    let room = PAGE.width - 2.0 * MARGIN;
    let line = |y| Pixel { x: MARGIN, y };
    html! {
        (TITLE.write_within(&chart.title, line(42.0), room))
        (SUBTITLE.write_within(&document.subtitle, line(76.0), room))
        (legend::draw(&chart.body, line(113.0), room))
    }
}

fn footer(document: &Document, chart: &Chart) -> Markup {
    let (most, all, things) = match &chart.body {
        Body::Plot(plot) => (MOST_PANELS, plot.panels.len(), "panels"),
        Body::Bars(bars) => (bars::MOST, bars.bars.len(), "bars"),
    };
    let omission = (all > most).then(|| format!("Showing {most} of {all} {things}."));
    let caveat = document.caveats.iter().chain(&omission).join(" ");
    let start = Pixel { x: MARGIN, y: PAGE.height - 20.0 };
    let room = PAGE.width - 2.0 * MARGIN;
    let taken = if caveat.is_empty() { 0.0 } else { (CAVEAT.width(&caveat) + 6.0).min(0.6 * room) };
    let footnote = chart.note.iter().chain([&chart.footnote]).join(" ");
    html! {
        @if !caveat.is_empty() { (CAVEAT.write_within(&caveat, start, taken)) }
        (FOOTNOTE.write_within(&footnote, start.shifted(taken, 0.0), room - taken))
    }
}

fn axis_titles(chart: &chart::Plot) -> Markup {
    let below = Pixel { x: BODY.left + BODY.width() / 2.0, y: BODY.bottom + 46.0 };
    let beside = Pixel { x: MARGIN + 6.0, y: BODY.top + BODY.height() / 2.0 };
    html! {
        (AXIS_TITLE.write(&chart.x.title, below, Anchor::Middle))
        (text::turned(AXIS_TITLE.write(&chart.y.title, beside, Anchor::Middle), beside, -FRAC_PI_2))
    }
}

fn panel(scene: &Scene) -> Markup {
    let Frame { left, top, .. } = scene.plot.frame;
    html! {
        g {
            @if let Some(heading) = &scene.panel.heading {
                (HEADING.write(heading, Pixel { x: left, y: top - HEADING_HEIGHT / 2.0 }, Anchor::Start))
            }
            (scene.draw_regions())
            (axes(scene.plot, TICK.scaled(scene.scale.max(0.85))))
            (scene.draw())
            @for label in labels::place(scene) { (label.draw()) }
        }
    }
}

fn axes(plot: Plot, font: Font) -> Markup {
    let Plot { frame, x, y } = plot;
    let origin = Pixel { x: frame.left, y: frame.bottom };
    let (up, right) = (-frame.height(), frame.width());
    html! {
        @for tick in x.ticks((frame.width() / TICK_PITCH.width) as usize) {
            @let at = plot.pixel(Spot { x: tick.value, y: y.low });
            (pen::GRID.draw(&[at, at.shifted(0.0, up)]))
            (font.write(&tick.label, at.shifted(0.0, font.size), Anchor::Middle))
        }
        @for tick in y.ticks((frame.height() / TICK_PITCH.height) as usize) {
            @let at = plot.pixel(Spot { x: x.low, y: tick.value });
            (pen::GRID.draw(&[at, at.shifted(right, 0.0)]))
            (font.write(&tick.label, at.shifted(-font.size / 2.0, 0.0), Anchor::End))
        }
        (pen::HAIRLINE.draw(&[origin.shifted(0.0, up), origin, origin.shifted(right, 0.0)]))
    }
}
