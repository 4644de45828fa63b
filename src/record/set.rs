//! Several saved runs, to be drawn together.

use super::Record;

/// The runs of an overlay. It is never saved as such.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunSet {
    /// The user's name for the whole set.
    pub label: Option<String>,
    /// The records that could be read, each with a short name from its file.
    pub runs: Vec<(String, Record)>,
    /// The end of each other file's path, and what is wrong with the file.
    pub skipped: Vec<(String, String)>,
}
