//! Lines up a table, and drops the least needed columns until it fits.

use comfy_table::{CellAlignment, presets};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, DIM, PLAIN, Page};
use crate::report::document::{Column, Table};

const GAP: u16 = 2;
/// Runs of this mean length are set apart, each with the header. Shorter ones share it.
const LONG_RUN: usize = 5;
/// A shared header comes again after this many lines, before it scrolls out of sight.
const LINES_PER_HEADER: usize = 24;

pub fn table(page: &mut Page, table: &Table) {
    let (header, body) = lay_out(table, page.room());
    let is_apart = table.runs.len() == 1 || table.rows() >= LONG_RUN * table.runs.len();
    let mut body = body.iter();
    let mut since_header = LINES_PER_HEADER;
    for (caption, length) in &table.runs {
        if is_apart {
            caption.iter().for_each(|caption| page.paragraph(BOLD, caption));
        }
        if is_apart || since_header >= LINES_PER_HEADER {
            header.iter().for_each(|line| page.line(DIM, line));
            since_header = 0;
        }
        if !is_apart {
            caption.iter().for_each(|caption| page.paragraph(BOLD, caption));
        }
        body.by_ref().take(*length).for_each(|line| page.line(PLAIN, line));
        since_header += 1 + length;
        if is_apart {
            page.gap();
        }
    }
    page.gap();
}

fn width(column: &Column) -> usize {
    let texts = column.title.lines().chain(column.cells.iter().flatten().map(String::as_str));
    texts.map(str::width).max().unwrap_or(0) + usize::from(GAP)
}

/// The lines of the header, and one line for each row.
fn lay_out(table: &Table, room: usize) -> (Vec<String>, Vec<String>) {
    let mut kept = table.columns.iter().map(|column| (column, width(column))).collect_vec();
    while kept.iter().map(|(_, width)| width).sum::<usize>() > room + usize::from(GAP) {
        let from_right = kept.iter().rev().position_min_by_key(|(column, _)| column.need);
        kept.remove(kept.len() - 1 - from_right.unwrap_or(0));
    }
    let Some(height) = kept.iter().map(|(column, _)| column.title.lines().count()).max() else {
        return Default::default();
    };
    let lowered = |title: &str| "\n".repeat(height - title.lines().count()) + title;
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING).set_header(kept.iter().map(|(it, _)| lowered(&it.title)));
    for row in 0..table.rows() {
        grid.add_row(kept.iter().map(|(it, _)| it.cells[row].as_deref().unwrap_or(Table::ABSENT)));
    }
    for (index, (drawn, (column, _))) in grid.column_iter_mut().zip(&kept).enumerate() {
        drawn.set_padding((if index == 0 { 0 } else { GAP }, 0));
        let alignment = if column.is_words { CellAlignment::Left } else { CellAlignment::Right };
        drawn.set_cell_alignment(alignment);
    }
    let mut header = grid.lines().collect_vec();
    let body = header.split_off(header.len() - table.rows());
    (header, body)
}

pub fn facts(page: &mut Page, rows: &[[String; 3]]) {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let (names, values) = (widest(0), widest(1));
    for [name, value, remark] in rows {
        let padding = " ".repeat(names - name.width());
        page.paragraph(PLAIN, &format!("{name}{padding}  {value:values$}  {remark}"));
    }
}
