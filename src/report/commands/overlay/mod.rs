//! The report of several saved runs at once.

mod charts;
mod entrant;
mod ranking;
mod verdict;

use itertools::chain;

use self::entrant::Field;
use crate::record::RunSet;
use crate::report::document::Document;
use crate::report::words;

pub fn describe(set: &RunSet) -> Document {
    let field = Field::new(set);
    let headline = verdict::headline(&field);
    let parts = [
        set.label.as_deref().map(words::long_name),
        Some(words::count(field.entrants.len(), "run")),
    ];
    Document {
        subtitle: chain!(parts.into_iter().flatten(), field.shared_setup())
            .collect::<Vec<_>>()
            .join(" · "),
        caveats: verdict::caveats(&field),
        verdict: verdict::passages(set, &field),
        sections: ranking::sections(&field),
        charts: charts::describe(&headline, &field),
        sheets: vec![ranking::runs(&field), ranking::points(&field)],
        headline,
    }
}
