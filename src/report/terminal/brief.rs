//! The short report: the machine, one chart, one table, and last the answer.

use super::page::{DIM, PLAIN, Page};
use super::{NARROWEST, bars, grid, plot};
use crate::report::chart::{Body, Chart};
use crate::report::document::{Document, Summary, Weight};
use crate::report::words;

const COLUMNS: usize = 80;
/// The table, the warnings and the answer. A screen of 24 also holds where the run was saved, and the prompt.
const LAST_SCREEN_LINES: usize = 22;
const ANSWER_LINES: usize = 6;
/// Of 60 lines in all, this leaves a few for standard error.
const CHART_LINES: usize = 31;
/// Warnings give up their remedies before a table gets shorter than this.
const FEW_ROWS: usize = 5;
/// More could not be told apart by their glyphs.
const MOST_SERIES: usize = 12;

pub fn render(document: &Document, columns: usize) -> String {
    let mut page = Page::new(columns.clamp(NARROWEST, COLUMNS));
    page.line(PLAIN, &words::clip(&document.machine, page.columns()));
    let first = document.charts.iter().find(|chart| chart.in_terminal);
    first.and_then(|first| chart(&page, first)).into_iter().for_each(|it| page.append(it));
    page.append(last_screen(&page, document));
    page.finish()
}

/// Its leading panel, with as many series or bars as fit.
fn chart(page: &Page, chart: &Chart) -> Option<Page> {
    let (all, most, things) = match &chart.body {
        Body::Plot(plot) => (plot.panels.get(plot.lead)?.series.len(), MOST_SERIES, "series"),
        Body::Bars(bars) => (bars.bars.len(), CHART_LINES, "bars"),
    };
    let with = |count: usize| {
        let mut page = page.blank();
        match &chart.body {
            Body::Plot(all) => {
                let mut panel = all.panels[all.lead].clone();
                panel.series.truncate(count);
                plot::draw(&mut page, &chart.heading, all, &panel);
            }
            Body::Bars(all) => bars::draw(&mut page, &chart.title, all, count),
        }
        let cut = (count < all).then(|| format!("Showing {count} of {all} {things}."));
        page.sentences(DIM, chart.note.iter().chain(&cut));
        page
    };
    (0..=all.min(most)).rev().map(with).find(|page| page.lines() <= CHART_LINES)
}

/// How much of each part is on the last screen.
#[derive(Clone, Copy)]
struct Allowance {
    rows: usize,
    warnings_in_full: usize,
    answer_lines: usize,
}

impl Allowance {
    /// Rows give way first, then the warnings' remedies, and then the end of the answer.
    fn smaller(mut self) -> Option<Self> {
        match self {
            Self { rows, .. } if rows > FEW_ROWS => self.rows -= 1,
            Self { warnings_in_full: 1.., .. } => self.warnings_in_full -= 1,
            Self { answer_lines: 2.., .. } => self.answer_lines -= 1,
            Self { rows: 2.., .. } => self.rows -= 1,
            _ => return None,
        }
        Some(self)
    }
}

/// The fullest that fits. No warning or caveat is ever left out.
fn last_screen(page: &Page, document: &Document) -> Page {
    let mut allowance = Allowance {
        rows: document.summary.table.rows().min(LAST_SCREEN_LINES),
        warnings_in_full: document.notes_of(Weight::Warning).count(),
        answer_lines: ANSWER_LINES,
    };
    loop {
        let mut screen = page.blank();
        table(&mut screen, &document.summary, allowance.rows);
        screen.warnings(document, allowance.warnings_in_full);
        screen.sentences(PLAIN, document.notes_of(Weight::Caveat).map(|note| &note.brief));
        screen.append(answer(page, &document.answer, allowance.answer_lines));
        match allowance.smaller().filter(|_| screen.lines() > LAST_SCREEN_LINES) {
            Some(smaller) => allowance = smaller,
            None => return screen,
        }
    }
}

fn table(page: &mut Page, Summary { heading, table }: &Summary, rows: usize) {
    page.heading(heading);
    grid::table(page, &table.shortened(rows));
    let all = table.rows();
    let cut = (rows < all).then(|| format!("Showing {rows} of {all} rows."));
    let rest = "--verbose and report.html have every table and note.";
    page.sentences(DIM, cut.as_deref().into_iter().chain([rest]));
}

/// The first sentence and as many more as fit, each on lines of its own if there is room for that.
fn answer(page: &Page, sentences: &[String], lines: usize) -> Page {
    let with = |count: usize, separator: &str| {
        let mut page = page.blank();
        page.answer(&sentences[..count], separator);
        page
    };
    let mut attempts = (1..=sentences.len()).rev().flat_map(|n| [with(n, "\n"), with(n, " ")]);
    attempts.find(|it| it.lines() <= lines).unwrap_or(with(sentences.len().min(1), " "))
}
