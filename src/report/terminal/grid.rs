//! Lines up a table, and drops the least needed columns until it fits.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, DIM, PLAIN, Page};
use crate::report::document::{Column, Table};

const GAP: &str = "  ";
/// The header comes again at the next caption after this many lines, before it scrolls out of sight.
const LINES_PER_HEADER: usize = 20;

/// A column, and the room that it takes.
#[derive(Clone, Copy)]
struct Slot<'a> {
    column: &'a Column,
    width: usize,
}

/// Returns the titles of the columns that did not fit.
pub fn table(page: &mut Page, table: &Table) -> Vec<String> {
    let mut kept = table.columns.iter().collect_vec();
    let mut dropped = Vec::new();
    while width(&slots(&kept)) > page.columns() {
        let Some(&least) = kept.iter().rev().min_by_key(|column| column.need) else { break };
        // Series that stand side by side lose a column together.
        let is_twin =
            |it: &Column| it.span.is_some() && (&it.title, it.need) == (&least.title, least.need);
        kept.retain(|&column| !std::ptr::eq(column, least) && !is_twin(column));
        dropped.insert(0, least.title_on_one_line());
    }
    let (slots, mut rows) = (slots(&kept), 0..);
    let mut since_header = LINES_PER_HEADER;
    for (caption, length) in &table.runs {
        if since_header >= LINES_PER_HEADER {
            header(&slots).iter().for_each(|line| page.line(DIM, line));
            since_header = 0;
        }
        caption.iter().for_each(|caption| page.paragraph(BOLD, caption));
        for row in rows.by_ref().take(*length) {
            page.line(PLAIN, &line(&slots, |it| it.cells[row].as_deref().unwrap_or(Table::ABSENT)));
        }
        since_header += 1 + length;
    }
    dropped
}

fn slots<'a>(columns: &[&'a Column]) -> Vec<Slot<'a>> {
    let slots = columns.iter().map(|&column| {
        let texts = column.title.lines().chain(column.cells.iter().flatten().map(String::as_str));
        Slot { column, width: texts.map(str::width).max().unwrap_or(0) }
    });
    let mut slots = slots.collect_vec();
    for spanned in slots.chunk_by_mut(share_a_span) {
        let title = spanned[0].column.span.as_deref().unwrap_or_default();
        spanned[0].width += title.width().saturating_sub(width(spanned));
    }
    slots
}

fn share_a_span(a: &Slot, b: &Slot) -> bool {
    a.column.span == b.column.span
}

fn width(slots: &[Slot]) -> usize {
    slots.iter().map(|slot| slot.width + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
}

fn line<'a>(slots: &[Slot<'a>], text: impl Fn(&'a Column) -> &'a str) -> String {
    let padded = |&Slot { column, width }: &Slot<'a>| {
        let text = text(column);
        let padding = " ".repeat(width.saturating_sub(text.width()));
        if column.is_words { format!("{text}{padding}") } else { format!("{padding}{text}") }
    };
    slots.iter().map(padded).join(GAP)
}

fn header(slots: &[Slot]) -> Vec<String> {
    let span = |spanned: &[Slot]| match &spanned[0].column.span {
        None => " ".repeat(width(spanned)),
        Some(title) => match width(spanned) - title.width() {
            0 => title.clone(),
            spare => format!("{title} {}", "─".repeat(spare - 1)),
        },
    };
    let has_spans = slots.iter().any(|slot| slot.column.span.is_some());
    let spans = has_spans.then(|| slots.chunk_by(share_a_span).map(span).join(GAP));
    let height = slots.iter().map(|slot| slot.column.title.lines().count()).max().unwrap_or(0);
    let titles = (0..height)
        .rev()
        .map(|above| line(slots, |column| column.title.lines().nth_back(above).unwrap_or("")));
    spans.into_iter().chain(titles).collect()
}

pub fn facts(page: &mut Page, rows: &[[String; 3]]) {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let (names, values) = (widest(0), widest(1));
    for [name, value, remark] in rows {
        let padding = " ".repeat(names - name.width());
        page.paragraph(PLAIN, &format!("{name}{padding}  {value:values$}  {remark}"));
    }
}
