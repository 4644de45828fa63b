//! Draws the panels of a plot, with their axes.

use std::f64::consts::FRAC_PI_2;

use maud::{Markup, html};

use super::geometry::{Frame, Pixel, Plot, Size};
use super::scene::Scene;
use super::text::{self, Anchor, Font};
use super::{Medium, labels, pen};
use crate::report::chart::{self, Spot, evenly};

const GUTTER: Size = Size { width: 58.0, height: 30.0 };
const HEADING_HEIGHT: f64 = 26.0;
/// The room that each tick needs.
pub const TICK_PITCH: Size = Size { width: 85.0, height: 42.0 };

const HEADING: Font = Font::bold(17.0, pen::INK);
pub const AXIS_TITLE: Font = Font::regular(17.0, pen::INK);
pub const TICK: Font = Font::regular(15.0, pen::MUTED);

/// Also returns where the last panel ends. In a column, each is as tall as `area`.
pub fn draw(plot: &chart::Plot, area: Frame, medium: Medium) -> (Markup, f64) {
    let scenes = scenes(plot, area, medium);
    let bottom = scenes.iter().map(|scene| scene.plot.frame.bottom).fold(area.bottom, f64::max);
    let font = AXIS_TITLE.scaled(if medium == Medium::NarrowPage { 0.85 } else { 1.0 });
    let below = Pixel {
        x: (area.left + y_axis_room(medium) + area.right) / 2.0,
        y: bottom + 2.7 * font.size,
    };
    let beside = Pixel { x: area.left + 0.5 * font.size, y: (area.top + bottom) / 2.0 };
    let markup = html! {
        @for scene in &scenes { (panel(scene, medium)) }
        (font.write(&plot.x.title, below, Anchor::Middle))
        (text::turned(font.write(&plot.y.title, beside, Anchor::Middle), beside, -FRAC_PI_2))
    };
    (markup, bottom)
}

fn y_axis_room(medium: Medium) -> f64 {
    if medium == Medium::NarrowPage { 60.0 } else { 72.0 }
}

/// Lays the panels out in a grid. Of too many, it takes an even choice from the first to the last.
pub fn scenes(plot: &chart::Plot, area: Frame, medium: Medium) -> Vec<Scene<'_>> {
    let area = Frame { left: area.left + y_axis_room(medium), ..area };
    let (columns, rows, scale) = match plot.panels.len() {
        _ if medium == Medium::NarrowPage => (1, 1, 0.72),
        0 | 1 => (1, 1, 1.0),
        2 => (2, 1, 0.85),
        3 | 4 => (2, 2, 0.72),
        _ => (3, 2, 0.64),
    };
    let across = (area.width() + GUTTER.width) / columns as f64;
    let down = (area.height() + GUTTER.height) / f64::from(rows);
    let scenes = evenly(&plot.panels, chart::Plot::MOST_PANELS).enumerate().map(|(slot, panel)| {
        let left = area.left + (slot % columns) as f64 * across;
        let top = area.top + (slot / columns) as f64 * down;
        let frame = Frame {
            left,
            top: top + if panel.heading.is_some() { HEADING_HEIGHT } else { 0.0 },
            right: left + across - GUTTER.width,
            bottom: top + down - GUTTER.height,
        };
        Scene::new(panel, Plot { frame, x: &plot.x, y: &plot.y }, scale)
    });
    scenes.collect()
}

fn panel(scene: &Scene, medium: Medium) -> Markup {
    let Frame { left, top, .. } = scene.plot.frame;
    html! {
        g data-panel=[&scene.panel.heading] {
            @if let Some(heading) = &scene.panel.heading {
                @let at = Pixel { x: left, y: top - HEADING_HEIGHT / 2.0 };
                (HEADING.write_within(heading, at, scene.plot.frame.width()))
            }
            (scene.draw_regions())
            (axes(scene.plot, scene.scale.max(0.85)))
            (scene.draw(medium))
            @for label in labels::place(scene) { (label.draw()) }
        }
    }
}

fn axes(plot: Plot, scale: f64) -> Markup {
    let Plot { frame, x, y } = plot;
    let font = TICK.scaled(scale);
    let origin = Pixel { x: frame.left, y: frame.bottom };
    let (up, right) = (-frame.height(), frame.width());
    html! {
        @for tick in x.ticks((frame.width() / (TICK_PITCH.width * scale * scale)) as usize) {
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
