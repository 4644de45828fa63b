//! Draws level bars.

use maud::{Markup, html};

use super::geometry::{Frame, Pixel};
use super::pen;
use super::text::{Anchor, Font};
use super::{AXIS_TITLE, TICK, TICK_PITCH};
use crate::report::chart::Bars;
use crate::report::words;

/// More would be too thin to name.
pub const MOST: usize = 32;
const WIDEST_PITCH: f64 = 64.0;
const GAP: f64 = 10.0;

/// `area` holds the bars with their names and labels, and the axis goes under it.
pub fn draw(chart: &Bars, area: Frame) -> Markup {
    let bars = &chart.bars[..chart.bars.len().min(MOST)];
    let pitch = (area.height() / bars.len() as f64).min(WIDEST_PITCH);
    let font = Font::regular((0.85 * pitch).min(17.0), pen::INK);
    let widest = |widths: &mut dyn Iterator<Item = f64>| {
        widths.fold(0.0, f64::max).min(0.3 * area.width()) + GAP
    };
    let names = widest(&mut bars.iter().map(|bar| font.width(&bar.name)));
    let labels = widest(&mut bars.iter().map(|bar| font.width(&bar.label)));
    let bottom = area.top + pitch * bars.len() as f64;
    let frame = Frame { left: area.left + names, right: area.right - labels, bottom, ..area };
    let at = |share: f64, y| Pixel { x: frame.left + share * frame.width(), y };
    let clipped = |text, room| words::clip_by(text, room - GAP + 1.0, |c| font.width_of(c));
    html! {
        @for tick in chart.axis.ticks((frame.width() / TICK_PITCH.width) as usize) {
            @let share = chart.axis.share(tick.value);
            (pen::GRID.draw(&[at(share, frame.top), at(share, bottom)]))
            (TICK.write(&tick.label, at(share, bottom + TICK.size), Anchor::Middle))
        }
        @for (index, bar) in bars.iter().enumerate() {
            @let y = frame.top + pitch * (index as f64 + 0.5);
            @let (top, foot) = (y - 0.36 * pitch, y + 0.36 * pitch);
            (font.write(&clipped(&bar.name, names), at(0.0, y).shifted(-GAP, 0.0), Anchor::End))
            @for ([from, to], (_, hue)) in chart.spans(bar).zip(&chart.parts) {
                @let corners = [at(from, top), at(to, top), at(to, foot), at(from, foot)];
                (pen::fill(&corners, pen::colour(*hue), 1.0))
            }
            @let end = chart.spans(bar).last().map_or(0.0, |[_, to]| to);
            (font.write(&clipped(&bar.label, labels), at(end, y).shifted(GAP, 0.0), Anchor::Start))
        }
        (pen::HAIRLINE.draw(&[at(0.0, frame.top), at(0.0, bottom), at(1.0, bottom)]))
        (AXIS_TITLE.write(&chart.axis.title, at(0.5, bottom + 46.0), Anchor::Middle))
    }
}
