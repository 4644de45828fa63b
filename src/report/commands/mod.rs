//! One module for each command, which describes its record as a [`Document`].
//!
//! The terminal, the SVG and CSV files and the page all draw that document. `attention` is a short example.
//!
//! | Part of the document | Built with |
//! |---|---|
//! | Headline, caveats, verdict | `verdict`, which adds the warnings of a disturbed run |
//! | Subtitle, machine and roofs | `machine` |
//! | Tables | `Table::of(rows).figures(..).words(..).block()`, in a `Section` |
//! | The roofline | `roofline_chart::measured`, or `::chart` with `Skyline::of_devices`; `Work::mark` makes a mark of any cost and time |
//! | Lines and timelines | `Chart::new` with `Plot::around`, and a `Trace` for each series |
//! | Bars | `Chart::new` with `Bars::new` |
//! | CSV files | `spreadsheet::points`, `Sheet::of(name, rows).column(..)` and `Sheet::joined` |

mod attention;
mod decode;
pub mod overlay;
mod place;
mod predict;
mod roofs;
mod serve;
mod sweep;
#[cfg(test)]
mod tests;

use super::document::Document;
use crate::record::{Command, Record};

pub fn describe(record: &Record) -> Document {
    match record.command {
        Command::Sweep => sweep::describe(record),
        Command::Roofs => roofs::describe(record),
        Command::Serve => serve::describe(record),
        Command::Attention => attention::describe(record),
        Command::Predict => predict::describe(record),
        Command::Decode => decode::describe(record),
        Command::Place => place::describe(record),
    }
}
