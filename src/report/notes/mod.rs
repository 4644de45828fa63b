//! The warnings and caveats that any command's report may need.

mod disturbances;
mod model;

use itertools::chain;

use super::document::Note;
use super::words;
use crate::record::{Disturbance, Record, Roofs};

/// The word for a run whose figures are in doubt.
pub fn doubt(record: &Record) -> Option<&'static str> {
    let is_disturbed = record.findings.disturbances.iter().any(Disturbance::is_serious);
    record.partial.then_some("partial").or(is_disturbed.then_some("disturbed"))
}

/// A clause such as `batching is free`, as a headline.
pub fn headline(record: &Record, finding: &str) -> String {
    match doubt(record) {
        Some(doubt) => format!("In a {doubt} run, {finding}"),
        None => words::capitalised(finding),
    }
}

/// How the run was cut short or disturbed, and how what ran differs from the model that was named.
pub fn of_run(record: &Record) -> Vec<Note> {
    let partial = record.partial.then(|| {
        let rest = "It has few samples and may lack points, so let it finish before quoting it.";
        Note::warning("This run was interrupted.", rest)
    });
    let quick = record.quick.then(|| {
        Note::caveat("A quick run: the figures are rough.", "Drop --quick before quoting them.")
    });
    chain!(partial, disturbances::notes(record), model::notes(record), quick).collect()
}

/// How many of the rounds behind `roofs` were left out. `None` for data sheets, which have no rounds.
pub fn rounds<'a>(roofs: impl IntoIterator<Item = &'a Roofs>) -> Option<String> {
    let (left_out, all) = roofs.into_iter().fold((0, 0), |(left_out, all), roofs| {
        (left_out + roofs.rounds_left_out(), all + roofs.rounds.len())
    });
    (all > 0).then(|| format!("Rounds of sampling left out: {left_out} of {all}."))
}
