//! Turns a record into what people read: the terminal report, the chart and the spreadsheet.
//!
//! People share records, so every string in one is untrusted. It reaches no output but through `words`.

mod attention;
mod chart;
mod destination;
#[cfg(test)]
mod fixtures;
mod roofline_chart;
mod series;
mod spreadsheet;
mod svg;
mod terminal;
#[cfg(test)]
mod tests;
mod verdict;
mod words;

pub use self::destination::Destination;
use crate::record::Record;

/// The terminal that a report is laid out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminal {
    /// Its width. The report reads best from 80 columns, and uses up to 110.
    pub columns: usize,
}

impl Terminal {
    /// The terminal of standard output, or 80 columns for a pipe or a file.
    pub fn detect() -> Self {
        let size = terminal_size::terminal_size_of(std::io::stdout());
        Self { columns: size.map_or(80, |(width, _)| width.0.into()) }
    }
}

/// The record as `run.json` holds it.
pub fn json(record: &Record) -> String {
    serde_json::to_string_pretty(record).expect("a record is plain data") + "\n"
}

/// The machine, its roofs, the tables, the roofline and the verdict, with ANSI styles.
///
/// Nothing depends on colour, so the styles may be stripped.
///
/// ```no_run
/// use ridgewalk::report::{self, Terminal};
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// print!("{}", report::text(&record, Terminal { columns: 80 }));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn text(record: &Record, terminal: Terminal) -> String {
    terminal::render(record, terminal.columns)
}

/// The roofline as a 16:9 SVG document, with a panel for each thread count.
///
/// ```no_run
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// std::fs::write("roofline.svg", ridgewalk::report::svg(&record))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn svg(record: &Record) -> String {
    svg::render(&roofline_chart::describe(record))
}

/// One row for each point, in base units.
///
/// ```no_run
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// std::fs::write("points.csv", ridgewalk::report::csv(&record))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn csv(record: &Record) -> String {
    spreadsheet::render(record)
}
