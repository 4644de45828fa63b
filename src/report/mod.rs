//! Turns a record into what people read: the terminal report, the chart and the spreadsheet.
//!
//! People share records, so every string in one is untrusted. It reaches no output but through `words`.

#[cfg(test)]
mod fixtures;
mod series;
mod spreadsheet;
mod words;

use crate::record::Record;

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
