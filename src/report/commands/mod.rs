//! One module for each command, which describes its record as a [`Document`].
//!
//! The terminal, the SVG and CSV files and the page all draw that document. `roofs` is a short example.
//!
//! | Part of the document | Built with |
//! |---|---|
//! | Headline, warnings and caveats | `notes` |
//! | Ratios and shares | `figures`, which divides the figures as they are printed |
//! | The machine and its roofs | `machine` |
//! | Tables | `Table::of(rows).ranked(..).figures(..)`, and then `summary` or `block` |
//! | The roofline | `roofline_chart::measured`, or `::chart` with `Skyline::of_devices`; `Plotted` makes a mark |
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

use super::document::Document;
use crate::analysis::revised;
use crate::record::{Command, Record};

/// An earlier release's record is drawn with this release's shares and findings.
pub fn describe(record: &Record) -> Document {
    let record = &*revised(record);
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
