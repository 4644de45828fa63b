//! A grid of characters to draw on. Lines are made of braille dots, eight to a cell.

use anstyle::Style;
use itertools::Itertools;

use super::page::{PLAIN, styled};

const BLANK_BRAILLE: u32 = 0x2800;
/// The bit of each dot of a braille cell, by row and column.
const DOT_BITS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

/// A position in cells from the top left. The fraction picks the dot.
#[derive(Clone, Copy)]
pub struct Position {
    pub column: f64,
    pub row: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Empty,
    /// A guide, which text may cover.
    Guide(char),
    Dots(u8),
    Letter(char),
}

pub struct Canvas {
    rows: Vec<Vec<(Content, Style)>>,
}

impl Canvas {
    pub fn new(columns: usize, rows: usize) -> Self {
        Self { rows: vec![vec![(Content::Empty, PLAIN); columns]; rows] }
    }

    fn cell(&mut self, at: Position) -> Option<&mut (Content, Style)> {
        self.rows.get_mut(at.row as usize)?.get_mut(at.column as usize)
    }

    /// Draws a line with a dot every `pitch` columns.
    pub fn line(&mut self, from: Position, to: Position, pitch: f64, style: Style) {
        let (across, down) = (to.column - from.column, to.row - from.row);
        let steps = (across.abs().max(2.0 * down.abs()) / pitch).ceil().max(1.0);
        for share in (0..=steps as usize).map(|step| step as f64 / steps) {
            let at =
                Position { column: from.column + share * across, row: from.row + share * down };
            let bit = DOT_BITS[(at.row.fract() * 4.0) as usize][(at.column.fract() * 2.0) as usize];
            match self.cell(at) {
                Some((Content::Dots(bits), _)) => *bits |= bit,
                Some((Content::Letter(_), _)) | None => {}
                Some(cell) => *cell = (Content::Dots(bit), style),
            }
        }
    }

    /// Fills the empty cells under `from` with `guide`.
    pub fn drop_guide(&mut self, from: Position, guide: char, style: Style) {
        for row in self.rows.iter_mut().skip(from.row as usize) {
            if let Some(cell @ (Content::Empty, _)) = row.get_mut(from.column as usize) {
                *cell = (Content::Guide(guide), style);
            }
        }
    }

    pub fn put(&mut self, at: Position, glyph: char, style: Style) {
        if let Some(cell) = self.cell(at) {
            *cell = (Content::Letter(glyph), style);
        }
    }

    /// Writes `text` from `start` if it covers no line and touches no other letter.
    pub fn write(&mut self, start: Position, text: &str, style: Style) -> bool {
        self.write_if(start, text, style, |content| {
            matches!(content, Content::Empty | Content::Guide(_))
        })
    }

    /// Writes `text` from `start`, over lines too, if it touches no other letter.
    pub fn write_over(&mut self, start: Position, text: &str, style: Style) -> bool {
        self.write_if(start, text, style, |content| !matches!(content, Content::Letter(_)))
    }

    fn write_if(
        &mut self,
        start: Position,
        text: &str,
        style: Style,
        may_cover: fn(Content) -> bool,
    ) -> bool {
        let (first, length) = (start.column as usize, text.chars().count());
        let on_canvas = start.row >= 0.0 && start.column >= 0.0;
        let Some(row) = self.rows.get_mut(start.row as usize).filter(|_| on_canvas) else {
            return false;
        };
        let is_free = |&(content, _): &(Content, Style)| may_cover(content);
        let is_letter = |column| matches!(row.get(column), Some((Content::Letter(_), _)));
        let has_room =
            row.get(first..first + length).is_some_and(|cells| cells.iter().all(is_free))
                && !is_letter(first.wrapping_sub(1))
                && !is_letter(first + length);
        if has_room {
            for (cell, letter) in row[first..].iter_mut().zip(text.chars()) {
                // A letter of another width would shift the rest of the row.
                let is_narrow = letter.is_ascii() || "…←↑→↓".contains(letter);
                *cell = (Content::Letter(if is_narrow { letter } else { '?' }), style);
            }
        }
        has_room
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let glyph = |&(content, _): &(Content, Style)| match content {
            Content::Empty => ' ',
            Content::Guide(glyph) | Content::Letter(glyph) => glyph,
            Content::Dots(bits) => char::from_u32(BLANK_BRAILLE + u32::from(bits)).unwrap_or('.'),
        };
        self.rows.iter().map(move |row| {
            let runs = row.chunk_by(|a, b| a.1 == b.1);
            runs.map(|run| styled(run[0].1, &run.iter().map(glyph).collect::<String>())).join("")
        })
    }
}
