//! The table of attention.

use itertools::Itertools;

use super::grid::{self, Column, Need};
use super::page::{BOLD, DIM, PLAIN, Page};
use super::tables::{column, spread};
use crate::report::attention::Case;
use crate::report::series::Group;
use crate::report::words;
use crate::units::three_digits;

/// The header comes again after this many lines, before it scrolls out of sight.
const LINES_PER_HEADER: usize = 24;

fn columns<'a>() -> Vec<Column<Case<'a>>> {
    use Need::{Essential, Extra, Useful};
    vec![
        column("\ncontext", Essential, |row| Some(row.step.span.context.to_string())),
        column("\nseqs", Essential, |row| Some(row.point.batch.to_string())),
        column("KV\ncache", Useful, |row| Some(row.step.kv_cache_bytes.to_string())),
        column("FLOP\n/byte", Essential, |row| Some(three_digits(row.point.cost.intensity().0))),
        column("\nstep", Essential, |row| Some(row.point.seconds.to_string())),
        column("total\ntokens/s", Extra, |row| Some(three_digits(row.step.tokens_per_second))),
        column("\nGFLOP/s", Useful, |row| Some(words::giga(row.point.flop_rate().0))),
        column("\nGB/s", Useful, |row| Some(words::giga(row.point.bandwidth().0))),
        column("of\nroof", Essential, |row| Some(words::percent(row.point.efficiency))),
        column("\nbound", Useful, |row| Some(row.point.bound.to_string())),
        column("\nspread", Useful, |row| Some(spread(row.point))),
    ]
}

pub fn table(page: &mut Page, group: &Group) {
    let rows = group.cases().collect_vec();
    let (header, body) = grid::lay_out(&columns(), &rows, page.room());
    let mut body = body.iter();
    let mut since_header = LINES_PER_HEADER;
    for series in &group.series {
        let Some(case) = Case::of(series.first()) else { continue };
        if since_header >= LINES_PER_HEADER {
            header.iter().for_each(|line| page.line(DIM, line));
            since_header = 0;
        }
        let phase = words::capitalised(&case.phase());
        let logical = if case.has_logical_bytes() { " (logical bytes)" } else { "" };
        page.paragraph(BOLD, &format!("{phase}: {}{logical}", case.configuration()));
        body.by_ref().take(series.entries.len()).for_each(|line| page.line(PLAIN, line));
        since_header += 1 + series.entries.len();
    }
}
