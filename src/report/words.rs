//! Figures, lists and untrusted names as printable text.

use itertools::Itertools;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::record::{Band, Point, Source};
use crate::units::three_digits;

/// Untrusted text on one line, with nothing that could steer a terminal, reorder a line or break XML.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{fffe}' | '\u{ffff}')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.split_whitespace().join(" ").replace(is_unsafe, "\u{fffd}")
}

/// An untrusted short name, such as a kernel's.
pub fn name(text: &str) -> String {
    clip(&printable(text), 20)
}

/// An untrusted long name, such as a processor's.
pub fn long_name(text: &str) -> String {
    clip(&printable(text), 56)
}

/// `text` in at most `columns` columns, with an ellipsis if it was cut.
pub fn clip(text: &str, columns: usize) -> String {
    // Combining marks count too, or any number of them could pile up on one letter.
    let clipped = clip_by(text, columns as f64, |c| c.width().unwrap_or(1).max(1) as f64);
    // Some sequences, such as an emoji and its selector, are wider than their parts.
    if clipped.width() > columns { clip(text, columns / 2) } else { clipped }
}

/// `text` cut to `room`, as measured by `width_of`.
pub fn clip_by(text: &str, room: f64, width_of: impl Fn(char) -> f64) -> String {
    if text.chars().map(&width_of).sum::<f64>() <= room {
        return text.to_owned();
    }
    let mut used = width_of('…');
    let fits = |&c: &char| {
        used += width_of(c);
        used <= room
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// A share as a percentage, with two digits even if it is small.
pub fn percent(share: f64) -> String {
    format!("{}%", two_digits(share * 100.0))
}

/// A rate in thousands of millions, without its unit.
pub fn giga(rate: f64) -> String {
    three_digits(rate / 1e9)
}

/// `count` in thousands, millions and so on, and the prefix of that unit.
pub fn with_prefix(count: u64) -> (f64, &'static str) {
    let thousands = count.checked_ilog10().unwrap_or(0) / 3;
    let prefix = ["", "k", "M", "G", "T", "P", "E"][thousands as usize];
    (count as f64 / 1e3f64.powi(thousands as i32), prefix)
}

/// Such as `268 M`.
pub fn prefixed(count: u64) -> String {
    match with_prefix(count) {
        (_, "") => count.to_string(),
        (value, prefix) => format!("{} {prefix}", three_digits(value)),
    }
}

/// As models are named: `135M` or `8.03B`.
pub fn parameters(count: u64) -> String {
    prefixed(count).replace(' ', "").replace('G', "B")
}

/// A point's spread, such as `±2%`.
pub fn spread(share: f64) -> String {
    format!("±{:.0}%", share * 100.0)
}

/// A time or speed of `point`, after `~` if it was scaled up and `!` if it was preempted.
pub fn marked(point: &Point, figure: impl std::fmt::Display) -> String {
    let scaled = if point.source == Source::Extrapolated { "~" } else { "" };
    flagged(point.preempted, format!("{scaled}{figure}"))
}

/// `text`, after `!` if it is about a preempted point.
pub fn flagged(is_preempted: bool, text: impl std::fmt::Display) -> String {
    format!("{}{text}", if is_preempted { "!" } else { "" })
}

/// `8`, or `8 (7–9)` where the noise leaves a range.
pub fn with_range(batch: usize, range: Option<Band<usize>>) -> String {
    range.map_or(batch.to_string(), |Band { low, high }| format!("{batch} ({low}–{high})"))
}

/// A ratio, such as `1.03×` or `19.2×`.
pub fn times(ratio: f64) -> String {
    if (0.1..1.0).contains(&ratio) { format!("{ratio:.2}×") } else { three_digits(ratio) + "×" }
}

/// `2`, or `2 to 4`.
pub fn range(counts: impl IntoIterator<Item = usize>) -> Option<String> {
    let (least, most) = counts.into_iter().minmax().into_option()?;
    Some(if least == most { most.to_string() } else { format!("{least} to {most}") })
}

/// A number with two significant digits, or a whole number from 10 up.
pub fn two_digits(value: f64) -> String {
    if !value.is_normal() {
        return format!("{value:.0}");
    }
    // The nudge keeps 9.96 from printing as 10.0.
    let decimals = (1.0 - (value * 1.005).log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

/// `1 thread` or `2 threads`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, or `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The same for a few `names`. Of more, it gives the first and counts the others. `None` if there are none.
pub fn some_of(names: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    const MOST_NAMED: usize = 3;
    let names = names.into_iter().map(|name| name.to_string()).unique().collect_vec();
    match names.len() {
        0 => None,
        1..=MOST_NAMED => Some(list(names)),
        many => Some(format!("{} and {} others", names[0], many - 1)),
    }
}

/// `text` with a capital first letter.
pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_controls_and_their_excess() {
        assert_eq!(name("a\x1b[2J\r\n\u{202e}b"), "a\u{fffd}[2J \u{fffd}b");
        assert_eq!(name(&"漢".repeat(50)), "漢".repeat(9) + "…");
        assert_eq!(name(&"\u{301}".repeat(500)).chars().count(), 20);
    }

    #[test]
    fn small_figures_keep_two_digits() {
        assert_eq!([1.07, 0.0996, 0.000_21].map(percent), ["107%", "10%", "0.021%"]);
        assert_eq!([0.52, 1.0, 17.6].map(times), ["0.52×", "1.00×", "17.6×"]);
    }
}
