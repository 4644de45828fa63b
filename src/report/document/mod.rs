//! A report as plain data. Commands describe one, and the terminal, the SVG and the page draw it.
//!
//! All text is printable, but not escaped.

mod sheet;
mod table;

pub use self::sheet::Sheet;
pub use self::table::{Column, Need, Table};
use super::chart::Chart;

#[derive(Clone)]
pub struct Document {
    /// The finding in one line, without a full stop.
    pub headline: String,
    /// What ran, and where. It stands under the title of every chart.
    pub subtitle: String,
    /// What must travel with a chart that is shown without its verdict.
    pub caveats: Vec<String>,
    pub verdict: Vec<Passage>,
    pub sections: Vec<Section>,
    /// The roofline first.
    pub charts: Vec<Chart>,
    /// `points` first.
    pub sheets: Vec<Sheet>,
}

/// One paragraph of the verdict.
#[derive(Clone)]
pub enum Passage {
    /// Names what the next passages are about, such as a thread count.
    Heading(String),
    /// The answer to the command's question.
    Answer(String),
    Detail(String),
    /// A reason to distrust the figures.
    Warning(String),
}

/// Where a section is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Everywhere,
    /// Too much for a terminal.
    Page,
    /// A digest of what the page has in full.
    Terminal,
}

#[derive(Clone)]
pub struct Section {
    pub heading: String,
    pub blocks: Vec<Block>,
    pub reach: Reach,
}

impl Section {
    pub fn new(heading: impl Into<String>, blocks: impl IntoIterator<Item = Block>) -> Self {
        let blocks = blocks.into_iter().collect();
        Self { heading: heading.into(), blocks, reach: Reach::Everywhere }
    }

    pub fn rows(&self) -> usize {
        self.blocks.iter().map(Block::rows).sum()
    }

    pub fn only_in(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }
}

#[derive(Clone)]
pub enum Block {
    Text(String),
    /// Small print, such as what a column means.
    Note(String),
    /// What must be read along with the figures beside it.
    Notice(String),
    /// A name, a value and a remark on each line.
    Facts(Vec<[String; 3]>),
    Table(Table),
}

impl Block {
    pub fn rows(&self) -> usize {
        match self {
            Self::Facts(rows) => rows.len(),
            Self::Table(table) => table.rows(),
            Self::Text(_) | Self::Note(_) | Self::Notice(_) => 0,
        }
    }
}

/// A note for each of `notes` that applies.
pub fn notes<'a>(notes: impl IntoIterator<Item = (bool, &'a str)>) -> impl Iterator<Item = Block> {
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| Block::Note(note.into()))
}
