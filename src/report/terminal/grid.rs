//! Lines up rows in columns, and drops the least needed columns until they fit.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

const GAP: u16 = 2;

/// The cell of a figure that does not apply.
const ABSENT: &str = "-";

pub struct Column<Row> {
    pub header: &'static str,
    pub need: Need,
    pub cell: fn(&Row) -> Option<String>,
}

/// Columns give way in this order, and from the right among equals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Extra,
    Useful,
    Essential,
}

/// The lines of the header, and one line for each row. Columns with nothing in them are left out.
pub fn lay_out<Row>(
    columns: &[Column<Row>],
    rows: &[Row],
    room: usize,
) -> (Vec<String>, Vec<String>) {
    let mut filled = columns
        .iter()
        .map(|column| (column, rows.iter().map(column.cell).collect_vec()))
        .filter(|(_, cells)| cells.iter().any(Option::is_some))
        .collect_vec();
    loop {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(filled.iter().map(|(column, _)| column.header));
        for row in 0..rows.len() {
            table.add_row(filled.iter().map(|(_, cells)| cells[row].as_deref().unwrap_or(ABSENT)));
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { GAP }, 0));
            column.set_cell_alignment(CellAlignment::Right);
        }
        let widths = table.column_max_content_widths();
        let width: usize =
            widths.into_iter().map(|width| usize::from(width) + usize::from(GAP)).sum();
        let least_needed = filled.iter().rev().position_min_by_key(|(column, _)| column.need);
        match least_needed {
            None => return (vec![], vec![String::new(); rows.len()]),
            Some(from_right) if width > room + usize::from(GAP) => {
                filled.remove(filled.len() - 1 - from_right);
            }
            Some(_) => {
                let mut header = table.lines().collect_vec();
                let body = header.split_off(header.len() - rows.len());
                return (header, body);
            }
        }
    }
}
