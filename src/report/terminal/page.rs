//! Styled lines of a known width.

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use textwrap::{Options, WordSplitter};

use crate::report::document::{Document, Weight};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

#[derive(Clone)]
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

    /// An empty page of the same width, to try a part out on.
    pub fn blank(&self) -> Self {
        Self::new(self.columns)
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn lines(&self) -> usize {
        self.text.lines().count()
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

    /// Adds `part` after an empty line.
    pub fn append(&mut self, part: Self) {
        self.gap();
        self.text += &part.text;
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.paragraph(BOLD, text);
    }

    /// A line that is known to fit.
    pub fn line(&mut self, style: Style, text: &str) {
        self.text += &(styled(style, text.trim_end()) + "\n");
    }

    fn wrapped(&mut self, style: Style, text: &str, options: Options) {
        // Flags and words such as "memory-bound" stay whole.
        for line in textwrap::wrap(text, options.word_splitter(WordSplitter::NoHyphenation)) {
            self.line(style, &line);
        }
    }

    pub fn paragraph(&mut self, style: Style, text: &str) {
        self.wrapped(style, text, Options::new(self.columns));
    }

    pub fn bullet(&mut self, text: &str) {
        let options = Options::new(self.columns).initial_indent("- ").subsequent_indent("  ");
        self.wrapped(PLAIN, text, options);
    }

    /// One paragraph, unless there are none.
    pub fn sentences(
        &mut self,
        style: Style,
        sentences: impl IntoIterator<Item: std::fmt::Display>,
    ) {
        let text = sentences.into_iter().join(" ");
        if !text.is_empty() {
            self.paragraph(style, &text);
        }
    }

    /// The first `in_full` warnings get a paragraph each. The rest share one, in brief.
    pub fn warnings(&mut self, document: &Document, in_full: usize) {
        let mut warnings = document.notes_of(Weight::Warning);
        let whole = warnings.by_ref().take(in_full).map(|note| note.in_full()).collect_vec();
        let brief = warnings.map(|note| &note.brief).join(" ");
        for text in whole.iter().chain([&brief]).filter(|text| !text.is_empty()) {
            self.paragraph(WARNING, &format!("Warning: {text}"));
        }
    }

    /// The first of `sentences` is bold.
    pub fn answer(&mut self, sentences: &[String], separator: &str) {
        let Some((first, rest)) = sentences.split_first() else { return };
        let first = styled(BOLD, &format!("Verdict: {first}"));
        self.paragraph(PLAIN, &[&first].into_iter().chain(rest).join(separator));
    }

    /// Items side by side, on as many lines as it takes to keep each whole.
    pub fn flow(&mut self, items: impl Iterator<Item = String>) {
        const GAP: &str = "   ";
        let room = self.columns;
        let lines = items.coalesce(|line, item| match format!("{line}{GAP}{item}") {
            longer if textwrap::core::display_width(&longer) <= room => Ok(longer),
            _ => Err((line, item)),
        });
        lines.for_each(|line| self.line(PLAIN, &line));
    }
}
