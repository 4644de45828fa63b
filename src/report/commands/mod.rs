//! One module for each command, which describes its record as a [`Document`].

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
