//! A report as plain data. Commands describe one, and the terminal, the SVG and the page draw it.
//!
//! All text is printable, but not escaped.

mod note;
mod sheet;
mod table;

use itertools::Itertools;

pub use self::note::{Note, Weight};
pub use self::sheet::Sheet;
pub use self::table::{Column, Draft, Need, Table};
use super::chart::Chart;

#[derive(Clone)]
pub struct Document {
    /// The finding in one line, without a full stop.
    pub headline: String,
    /// Where it ran, in one line.
    pub machine: String,
    /// What ran.
    pub workload: Option<String>,
    /// The figures that the answer rests on.
    pub summary: Summary,
    /// Sentences that follow from the summary, or give their own figures. The most important first.
    pub answer: Vec<String>,
    pub notes: Vec<Note>,
    /// How many rounds of sampling were left out, if any were sampled.
    pub rounds: Option<String>,
    /// The other tables, for `--verbose` and the page.
    pub sections: Vec<Section>,
    /// The roofline first.
    pub charts: Vec<Chart>,
    /// `points` first.
    pub sheets: Vec<Sheet>,
}

impl Document {
    /// It stands under the title of every chart.
    pub fn subtitle(&self) -> String {
        [&self.machine].into_iter().chain(&self.workload).join(" · ")
    }

    pub fn notes_of(&self, weight: Weight) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| note.weight == weight)
    }
}

/// The one table of a short report.
#[derive(Clone)]
pub struct Summary {
    pub heading: String,
    pub table: Table,
}

impl Summary {
    pub fn section(&self) -> Section {
        Section::new(&self.heading, [Block::Table(self.table.clone())])
    }
}

#[derive(Clone)]
pub struct Section {
    pub heading: String,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn new(heading: impl Into<String>, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self { heading: heading.into(), blocks: blocks.into_iter().collect() }
    }

    pub fn rows(&self) -> usize {
        self.blocks.iter().map(Block::rows).sum()
    }
}

#[derive(Clone)]
pub enum Block {
    Text(String),
    /// Small print, such as what a sign in a table means.
    Footnote(String),
    /// A name, a value and a remark on each line.
    Facts(Vec<[String; 3]>),
    Table(Table),
}

impl Block {
    pub fn rows(&self) -> usize {
        match self {
            Self::Facts(rows) => rows.len(),
            Self::Table(table) => table.rows(),
            Self::Text(_) | Self::Footnote(_) => 0,
        }
    }
}
