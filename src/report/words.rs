//! Figures, lists and untrusted names as printable text.

use itertools::Itertools;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::record::{Batching, Source};
use crate::units::{Bytes, Flops, three_digits};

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

/// A count with a decimal prefix, such as `268 MFLOP`.
pub fn prefixed(count: u64, unit: &str) -> String {
    let thousands = count.checked_ilog10().unwrap_or(0) / 3;
    match ["k", "M", "G", "T", "P", "E"].get((thousands as usize).wrapping_sub(1)) {
        Some(prefix) => {
            format!("{} {prefix}{unit}", three_digits(count as f64 / 1e3f64.powi(thousands as i32)))
        }
        None => format!("{count} {unit}"),
    }
}

/// As models are named: `135M` or `8.03B`.
pub fn parameters(count: u64) -> String {
    prefixed(count, "").replace(' ', "").replace('G', "B")
}

pub fn flops(flops: Flops) -> String {
    prefixed(flops.0, "FLOP")
}

/// Traffic in decimal units, so that it divides into FLOPs and seconds as it reads.
pub fn bytes(traffic: Bytes) -> String {
    prefixed(traffic.0, "B")
}

/// A point's spread, such as `±2%`.
pub fn spread(share: f64) -> String {
    format!("±{:.0}%", share * 100.0)
}

/// Marks a figure that was not timed as it stands.
pub fn marked(source: Source, figure: impl std::fmt::Display) -> String {
    format!("{}{figure}", if source == Source::Extrapolated { "~" } else { "" })
}

/// Such as `16`, or `≥16` if no larger batch ran.
pub fn free_batch(found: &Batching) -> Option<String> {
    let free = found.free_batch?;
    Some(at_least(free, free == found.top_batch))
}

/// `count`, with `≥` before it if it is only a floor.
pub fn at_least(count: usize, is_floor: bool) -> String {
    format!("{}{count}", if is_floor { "≥" } else { "" })
}

/// A ratio, such as `7.9×`.
pub fn times(ratio: f64) -> String {
    format!("{}×", two_digits(ratio))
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
        assert_eq!([1.0, 17.6].map(times), ["1.0×", "18×"]);
    }
}
