//! Draws level bars.

use maud::{Markup, html};

use super::geometry::{Frame, Pixel};
use super::panels::{AXIS_TITLE, TICK, TICK_PITCH};
use super::text::{Anchor, Font};
use super::{Medium, pen};
use crate::report::chart::{Bar, Bars};
use crate::units::three_digits;

const WIDEST_PITCH: f64 = 56.0;
/// In a column, each bar has its words on a line above it.
const COLUMN_PITCH: f64 = 36.0;
const GAP: f64 = 10.0;

/// Also returns where the last bar ends.
pub fn draw(chart: &Bars, area: Frame, medium: Medium) -> (Markup, f64) {
    let bars = &chart.bars[..chart.bars.len().min(Bars::MOST)];
    let is_column = medium == Medium::NarrowPage;
    let pitch = if is_column {
        COLUMN_PITCH
    } else {
        (area.height() / bars.len() as f64).min(WIDEST_PITCH)
    };
    let font = Font::regular(if is_column { 13.5 } else { (0.85 * pitch).min(17.0) }, pen::INK);
    let widest = |text: fn(&Bar) -> &str| {
        let widest = bars.iter().map(|bar| font.width(text(bar))).fold(0.0, f64::max);
        GAP + if is_column { 0.0 } else { widest.min(0.3 * area.width()) + 1.0 }
    };
    let (names, labels) = (widest(|bar| &bar.name), widest(|bar| &bar.label));
    let bottom = area.top + pitch * bars.len() as f64;
    let frame = Frame { left: area.left + names, right: area.right - labels, bottom, ..area };
    let at = |share: f64, y| Pixel { x: frame.left + share * frame.width(), y };
    let markup = html! {
        @for tick in chart.axis.ticks((frame.width() / TICK_PITCH.width) as usize + 1) {
            @let share = chart.axis.share(tick.value);
            (pen::GRID.draw(&[at(share, frame.top), at(share, bottom)]))
            (TICK.write(&tick.label, at(share, bottom + TICK.size), Anchor::Middle))
        }
        @for (index, bar) in bars.iter().enumerate() {
            @let down = |share: f64| frame.top + pitch * (index as f64 + share);
            @let (top, foot) = (down(if is_column { 0.54 } else { 0.14 }), down(0.88));
            @if is_column {
                @let label = font.clipped(&bar.label, 0.6 * frame.width());
                @let name = font.clipped(&bar.name, frame.width() - font.width(&label) - GAP);
                (font.write(&name, at(0.0, down(0.26)).shifted(3.0, 0.0), Anchor::Start))
                (font.write(&label, at(1.0, down(0.26)), Anchor::End))
            } @else {
                @let end = at(chart.spans(bar).last().map_or(0.0, |[_, to]| to), down(0.5));
                (font.write(&font.clipped(&bar.name, names - GAP), at(0.0, end.y).shifted(-GAP, 0.0), Anchor::End))
                (font.write(&font.clipped(&bar.label, labels - GAP), end.shifted(GAP, 0.0), Anchor::Start))
            }
            @for (([from, to], (part, hue)), &length) in chart.spans(bar).zip(&chart.parts).zip(&bar.lengths) {
                @if to > from {
                    g.mark {
                        title { (bar.name) ", " (part) ": " (chart.axis.title) " is " (three_digits(length)) }
                        (pen::fill(&[at(from, top), at(to, top), at(to, foot), at(from, foot)], pen::colour(*hue), 1.0))
                    }
                }
            }
        }
        (pen::HAIRLINE.draw(&[at(0.0, frame.top), at(0.0, bottom), at(1.0, bottom)]))
        (AXIS_TITLE.write(&chart.axis.title, at(0.5, bottom + 46.0), Anchor::Middle))
    };
    (markup, bottom)
}
