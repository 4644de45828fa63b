//! The report as text for a terminal.

mod attention;
mod canvas;
mod grid;
mod machine;
mod page;
mod plot;
mod tables;
#[cfg(test)]
mod tests;

use self::page::{BOLD, PLAIN, Page, WARNING};
use super::verdict::{self, Passage};
use super::{roofline_chart, series};
use crate::record::Record;

/// Narrower than this nothing is legible, so the terminal is left to wrap the lines.
const NARROWEST: usize = 40;
/// Longer lines are hard to read.
const WIDEST: usize = 110;

pub fn render(record: &Record, columns: usize) -> String {
    let mut page = Page::new(columns.clamp(NARROWEST, WIDEST));
    let groups = series::groups(record);

    machine::host(&mut page, record);
    groups.iter().for_each(|group| machine::roofs(&mut page, group));
    groups.iter().for_each(|group| tables::points(&mut page, record, group));
    tables::footnotes(&mut page, record, &groups);
    groups.iter().for_each(|group| tables::formats(&mut page, record, group));
    plot::draw(&mut page, &roofline_chart::describe(record));

    page.heading("Verdict");
    for passage in verdict::passages(record, &groups) {
        match passage {
            Passage::Heading(text) => {
                page.paragraph(BOLD.underline(), &format!("{text}:"));
                continue;
            }
            Passage::Answer(text) => page.paragraph(BOLD, &text),
            Passage::Detail(text) => page.paragraph(PLAIN, &text),
            Passage::Warning(text) => page.paragraph(WARNING, &format!("Warning: {text}")),
        }
        page.gap();
    }
    page.finish()
}
