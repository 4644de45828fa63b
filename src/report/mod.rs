//! Turns a record into what people read: the terminal report, the chart and the spreadsheet.
//!
//! People share records, so every string in one is untrusted. It reaches no output but through `words`.

mod chart;
#[cfg(test)]
mod fixtures;
mod roofline_chart;
mod series;
mod spreadsheet;
mod svg;
mod terminal;
mod verdict;
mod words;

use crate::record::Record;

/// The terminal that a report is laid out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminal {
    /// Its width. The report reads best from 80 columns, and uses up to 110.
    pub columns: usize,
}

/// The machine, its roofs, the tables, the roofline and the verdict, with ANSI styles.
///
/// Nothing depends on colour, so the styles may be stripped.
///
/// ```no_run
/// use ridgewalk::report::{self, Terminal};
/// let record = serde_json::from_str(&std::fs::read_to_string("run.json")?)?;
/// print!("{}", report::text(&record, Terminal { columns: 80 }));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn text(record: &Record, terminal: Terminal) -> String {
    terminal::render(record, terminal.columns)
}

/// The roofline as a 16:9 SVG document, with a panel for each thread count.
///
/// ```no_run
/// let record = serde_json::from_str(&std::fs::read_to_string("run.json")?)?;
/// std::fs::write("roofline.svg", ridgewalk::report::svg(&record))?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn svg(record: &Record) -> String {
    svg::render(&roofline_chart::describe(record))
}

/// One row for each point, in base units.
///
/// ```no_run
/// let record = serde_json::from_str(&std::fs::read_to_string("run.json")?)?;
/// std::fs::write("points.csv", ridgewalk::report::csv(&record))?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn csv(record: &Record) -> String {
    spreadsheet::render(record)
}
