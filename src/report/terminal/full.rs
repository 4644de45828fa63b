//! The report of `--verbose`: every table and note, and last the answer.

use itertools::Itertools;

use super::page::{DIM, PLAIN, Page};
use super::{NARROWEST, bars, grid, plot};
use crate::report::chart::{Body, Chart};
use crate::report::document::{Block, Document, Section, Weight};
use crate::report::words;

/// Longer lines are hard to read.
pub const WIDEST: usize = 110;

pub fn render(document: &Document, columns: usize) -> String {
    let mut page = Page::new(columns.clamp(NARROWEST, WIDEST));
    document.sections.iter().for_each(|it| section(&mut page, it));
    document.charts.iter().filter(|it| it.in_terminal).for_each(|it| chart(&mut page, it));
    section(&mut page, &document.summary.section());

    let notes = [Weight::Caveat, Weight::Detail].into_iter().flat_map(|it| document.notes_of(it));
    let notes = notes.map(|note| note.in_full()).chain(document.rounds.clone()).collect_vec();
    if !notes.is_empty() {
        page.heading("Notes");
        notes.iter().for_each(|note| page.bullet(note));
    }
    page.gap();
    page.warnings(document, usize::MAX);
    page.gap();
    page.answer(&document.answer, "\n");
    page.finish()
}

fn section(page: &mut Page, section: &Section) {
    page.heading(&section.heading);
    for block in &section.blocks {
        match block {
            Block::Text(text) => page.paragraph(PLAIN, text),
            Block::Footnote(text) => page.paragraph(DIM, text),
            Block::Facts(rows) => grid::facts(page, rows),
            Block::Table(table) => {
                let dropped = grid::table(page, table);
                if !dropped.is_empty() {
                    let titles = words::list(dropped.iter().unique());
                    page.paragraph(DIM, &format!("Only the page has room for: {titles}."));
                }
            }
        }
    }
}

fn chart(page: &mut Page, chart: &Chart) {
    match &chart.body {
        Body::Plot(all) => {
            all.panels.iter().for_each(|it| plot::draw(page, &chart.heading, all, it))
        }
        Body::Bars(all) => bars::draw(page, &chart.title, all, usize::MAX),
    }
    page.sentences(DIM, &chart.note);
}
