//! Draws level bars in characters.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::page::{PLAIN, Page, styled};
use super::plot::colour;
use crate::report::chart::{Bar, Bars};
use crate::report::words;

/// Each part has a fill of its own, since colour may be off.
const FILLS: [&str; 8] = ["█", "░", "▓", "▒", "#", "=", "+", "·"];

/// The first `count` bars.
pub fn draw(page: &mut Page, heading: &str, chart: &Bars, count: usize) {
    page.heading(heading);
    let most = page.columns() / 3;
    let widest = |text: fn(&Bar) -> &str| {
        chart.bars.iter().map(|bar| text(bar).width()).max().unwrap_or(0).min(most)
    };
    let (names, labels) = (widest(|bar| &bar.name), widest(|bar| &bar.label));
    let columns = (page.columns() - names - labels - 2) as f64;
    let fills = || FILLS.iter().cycle().zip(&chart.parts);
    for bar in chart.bars.iter().take(count) {
        let mut parts = chart.spans(bar).zip(fills()).map(|(span, (fill, (_, hue)))| {
            let [from, to] = span.map(|share| (share * columns).round() as usize);
            styled(colour(*hue), &fill.repeat(to - from))
        });
        let (name, label) = (words::clip(&bar.name, most), words::clip(&bar.label, most));
        let padding = " ".repeat(names.saturating_sub(name.width()));
        page.line(PLAIN, &format!("{padding}{name} {} {label}", parts.join("")));
    }
    if chart.parts.len() < 2 {
        return;
    }
    page.flow(fills().map(|(fill, (name, hue))| format!("{} {name}", styled(colour(*hue), fill))));
}
