//! The report of several saved runs at once.

mod answer;
mod charts;
mod ranking;
mod runs;
mod shared_points;

use itertools::{Itertools, chain};

use self::runs::Runs;
use crate::analysis::revised;
use crate::record::RunSet;
use crate::report::document::Document;
use crate::report::{notes, words};

pub fn describe(set: &RunSet) -> Document {
    let records = set.runs.iter().map(|(file, record)| (&**file, revised(record))).collect_vec();
    let runs = Runs::new(records.iter().map(|(file, record)| (*file, &**record)));
    let (headline, shared) = (answer::headline(&runs), shared_points::find(&runs));
    let devices = runs.all.iter().map(|run| words::long_name(&run.group.roofs.device));
    let count = words::count(runs.all.len(), "run");
    let count = chain!([count], words::some_of(devices)).join(" on ");
    Document {
        machine: chain!(set.label.as_deref().map(words::long_name), [count]).join(" · "),
        workload: runs.shared_setup(),
        summary: ranking::summary(&runs),
        answer: answer::sentences(&runs, &shared),
        notes: answer::notes(set, &runs),
        rounds: notes::rounds(runs.all.iter().map(|run| run.group.roofs)),
        sections: chain!([ranking::setups(&runs)], shared_points::section(&runs, &shared))
            .collect(),
        charts: charts::describe(&headline, &runs),
        sheets: vec![ranking::sheet(&runs), ranking::points(&runs)],
        headline,
    }
}
