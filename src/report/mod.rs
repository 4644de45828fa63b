//! Turns a record into what people read: the terminal report, the page, the charts and the spreadsheets.

// People share records, so every string in one is untrusted. It reaches no output but through `words`.

mod attention;
mod batching;
mod chart;
mod commands;
mod destination;
mod document;
mod figures;
#[cfg(test)]
mod fixtures;
mod grouping;
mod html;
mod machine;
mod notes;
mod placed;
mod roofline_chart;
mod series;
mod spreadsheet;
mod steps;
mod svg;
mod terminal;
#[cfg(test)]
mod tests;
mod words;

pub use self::destination::Destination;
use crate::record::{Record, RunSet};

/// The terminal that a report is laid out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminal {
    /// Its width. The short report uses up to 80 columns, and the verbose one up to 110.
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
    pretty(record)
}

/// The short report: the machine, a chart, one table and the answer, in at most 60 lines.
///
/// It has ANSI styles. Nothing depends on colour, so the styles may be stripped.
///
/// ```no_run
/// use ridgewalk::report::{self, Terminal};
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// print!("{}", report::text(&record, Terminal { columns: 80 }));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn text(record: &Record, terminal: Terminal) -> String {
    terminal::brief(&commands::describe(record), terminal.columns)
}

/// The same with every table and note, as `--verbose` prints it.
pub fn verbose_text(record: &Record, terminal: Terminal) -> String {
    terminal::full(&commands::describe(record), terminal.columns)
}

/// The roofline as a 16:9 SVG document, with a panel for each thread count.
///
/// ```no_run
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// std::fs::write("roofline.svg", ridgewalk::report::svg(&record))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn svg(record: &Record) -> String {
    let document = commands::describe(record);
    svg::render(&document, &document.charts[0])
}

/// The whole report as one interactive page, which works offline and is under 500 KB.
///
/// ```no_run
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// std::fs::write("report.html", ridgewalk::report::html(&record))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn html(record: &Record) -> String {
    html::render(&commands::describe(record))
}

/// One row for each point, in base units.
///
/// ```no_run
/// let record = ridgewalk::input::read_record("reports/example".as_ref())?;
/// std::fs::write("points.csv", ridgewalk::report::csv(&record))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn csv(record: &Record) -> String {
    spreadsheet::render(&commands::describe(record).sheets[0])
}

/// Several runs ranked and drawn together, with ANSI styles. [`Destination::save_overlay`] saves the rest.
pub fn overlay_text(set: &RunSet, terminal: Terminal) -> String {
    terminal::brief(&commands::overlay::describe(set), terminal.columns)
}

/// The same with every run and note.
pub fn verbose_overlay_text(set: &RunSet, terminal: Terminal) -> String {
    terminal::full(&commands::overlay::describe(set), terminal.columns)
}

/// Their records, as one JSON array.
pub fn overlay_json(set: &RunSet) -> String {
    pretty(&set.runs.iter().map(|(_, record)| record).collect::<Vec<_>>())
}

fn pretty(records: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(records).expect("a record is plain data") + "\n"
}
