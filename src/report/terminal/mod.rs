//! Draws a document as text for a terminal.

mod bars;
mod canvas;
mod grid;
mod page;
mod plot;
#[cfg(test)]
mod tests;

use self::page::{BOLD, DIM, PLAIN, Page, WARNING};
use super::chart::Body;
use super::document::{Block, Document, Passage, Reach};

/// Narrower than this nothing is legible, so the terminal is left to wrap the lines.
const NARROWEST: usize = 40;
/// Longer lines are hard to read.
const WIDEST: usize = 110;

/// The verdict comes last, where it is still on the screen when the command ends.
pub fn render(document: &Document, columns: usize) -> String {
    let mut page = Page::new(columns.clamp(NARROWEST, WIDEST));
    for section in document.sections.iter().filter(|section| section.reach != Reach::Page) {
        page.heading(&section.heading);
        for block in &section.blocks {
            match block {
                Block::Text(text) => page.paragraph(PLAIN, text),
                Block::Note(text) => page.paragraph(DIM, text),
                Block::Notice(text) => page.paragraph(WARNING, text),
                Block::Facts(rows) => grid::facts(&mut page, rows),
                Block::Table(table) => grid::table(&mut page, table),
            }
        }
    }
    for chart in document.charts.iter().filter(|chart| chart.in_terminal) {
        match &chart.body {
            Body::Plot(plot) => plot::draw(&mut page, &chart.heading, plot),
            Body::Bars(bars) => {
                page.heading(&chart.heading);
                bars::draw(&mut page, bars);
            }
        }
        chart.note.iter().for_each(|note| page.paragraph(DIM, note));
    }

    page.heading("Verdict");
    for passage in &document.verdict {
        match passage {
            Passage::Heading(text) => {
                page.paragraph(BOLD.underline(), &format!("{text}:"));
                continue;
            }
            Passage::Answer(text) => page.paragraph(BOLD, text),
            Passage::Detail(text) => page.paragraph(PLAIN, text),
            Passage::Warning(text) => page.paragraph(WARNING, &format!("Warning: {text}")),
        }
        page.gap();
    }
    page.finish()
}
