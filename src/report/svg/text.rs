//! Text, and how much room it takes.

use itertools::Itertools;
use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use super::geometry::{Pixel, tenths};
use crate::report::words;

/// These three have the same metrics, which `advance` follows.
pub const FAMILY: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";
/// A system with none of them usually shows DejaVu Sans, a sixth wider. From this many characters on that
/// would overrun a text's place, so the text is told its length.
const SHORTEST_FITTED: usize = 9;

#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub bold: bool,
    pub colour: &'static str,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// About how wide a character is, in ems, if it is Latin.
fn advance(c: char) -> Option<f64> {
    Some(match c {
        'i' | 'j' | 'l' | '\'' => 0.24,
        ' ' | 'f' | 't' | 'I' | '.' | ',' | ':' | ';' | '/' => 0.28,
        'r' | '(' | ')' | '-' | '·' => 0.34,
        'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' => 0.51,
        'm' | 'w' | 'M' | '%' => 0.84,
        'W' | '@' | '…' => 1.0,
        'A'..='Z' | '&' => 0.7,
        '×' | '–' | 'µ' | ' '..='~' => 0.56,
        _ => return None,
    })
}

impl Font {
    pub const fn regular(size: f64, colour: &'static str) -> Self {
        Self { size, bold: false, colour }
    }

    pub const fn bold(size: f64, colour: &'static str) -> Self {
        Self { size, bold: true, colour }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { size: self.size * factor, ..self }
    }

    fn width_of(self, c: char) -> f64 {
        // Of other scripts little is known, so the guess errs on the wide side.
        let ems = advance(c).unwrap_or(if c.width() == Some(2) { 1.3 } else { 1.05 });
        ems * self.size * if self.bold { 1.07 } else { 1.0 }
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|c| self.width_of(c)).sum()
    }

    pub fn line_height(self) -> f64 {
        self.size * 1.15
    }

    /// Writes one line, with the middle of its height at `at`.
    pub fn write(self, text: &str, at: Pixel, anchor: Anchor) -> Markup {
        let is_fitted = text.len() >= SHORTEST_FITTED && text.chars().all(|c| advance(c).is_some());
        let length = is_fitted.then(|| self.width(text));
        // Slide programs ignore `dominant-baseline`.
        let baseline = at.y + 0.35 * self.size;
        html! {
            text x=(tenths(at.x)) y=(tenths(baseline)) font-size=(tenths(self.size)) fill=(self.colour)
                font-weight=[self.bold.then_some("bold")] text-anchor=[(anchor != Anchor::Start).then_some(anchor)]
                textLength=[length.map(tenths)] lengthAdjust=[length.map(|_| "spacingAndGlyphs")] { (text) }
        }
    }

    /// Writes one line into `room`, first shrinking it a little and then cutting it short.
    pub fn write_within(self, text: &str, at: Pixel, room: f64) -> Markup {
        let font = self.scaled(((room - 1.0) / self.width(text)).clamp(0.65, 1.0));
        font.write(&font.clipped(text, room), at, Anchor::Start)
    }

    pub fn clipped(self, text: &str, room: f64) -> String {
        words::clip_by(text, room, |c| self.width_of(c))
    }

    /// `text` in lines that fit `room`.
    pub fn wrap(self, text: &str, room: f64) -> Vec<String> {
        let words = text.split_whitespace().map(String::from);
        let lines = words.coalesce(|line, word| match format!("{line} {word}") {
            longer if self.width(&longer) < room => Ok(longer),
            _ => Err((line, word)),
        });
        lines.collect()
    }
}

/// Turns `content` about `centre` by `angle` radians.
pub fn turned(content: Markup, centre: Pixel, angle: f64) -> Markup {
    if angle == 0.0 {
        return content;
    }
    html! { g transform=(format!("rotate({:.2},{centre})", angle.to_degrees())) { (content) } }
}
