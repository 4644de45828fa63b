//! Styled lines of a known width.

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use textwrap::{Options, WordSplitter};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

const INDENT: &str = "  ";

pub struct Page {
    columns: usize,
    text: String,
}

pub fn styled(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

impl Page {
    pub fn new(columns: usize) -> Self {
        Self { columns, text: String::new() }
    }

    /// The columns that are left after the indent.
    pub fn room(&self) -> usize {
        self.columns - INDENT.len()
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }

    /// Leaves one empty line, however often it is called.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        for line in textwrap::wrap(text, self.columns) {
            self.text += &(styled(BOLD, &line) + "\n");
        }
    }

    /// A line that is known to fit.
    pub fn line(&mut self, style: Style, text: &str) {
        self.text += &format!("{INDENT}{}\n", styled(style, text.trim_end()));
    }

    pub fn paragraph(&mut self, style: Style, text: &str) {
        // Flags and words such as "memory-bound" stay whole.
        let options = Options::new(self.room()).word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(text, options) {
            self.line(style, &line);
        }
    }

    /// Items side by side, on as many lines as it takes to keep each whole.
    pub fn flow(&mut self, items: impl Iterator<Item = String>) {
        const GAP: &str = "   ";
        let room = self.room();
        let lines = items.coalesce(|line, item| match format!("{line}{GAP}{item}") {
            longer if textwrap::core::display_width(&longer) <= room => Ok(longer),
            _ => Err((line, item)),
        });
        lines.for_each(|line| self.line(PLAIN, &line));
    }
}
