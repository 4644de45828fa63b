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
mod verdict;
mod words;

use crate::record::Record;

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
