//! The report of `decode`.

mod charts;
mod operators;
mod sheets;
mod speculation;
mod tables;
#[cfg(test)]
mod tests;
mod verdict;

use itertools::{Itertools, chain};

use crate::record::Record;
use crate::report::chart::Chart;
use crate::report::document::Document;
use crate::report::series::Group;
use crate::report::verdict::{beside_a_gpu, caveats, headline, passages};
use crate::report::{machine, notices, series, words};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = headline(
        record,
        &speculation::headline(record, &groups).unwrap_or_else(|| verdict::headline(record)),
    );
    let notices = chain!(speculation::notices(record), notices::find(record)).collect_vec();
    let in_full = || notices.iter().map(|notice| notice.in_full.clone());
    let answer = |group: &_| speculation::lead(record, group, verdict::passages(record, group));
    let closing = chain!(in_full(), beside_a_gpu(&groups, "batch sizes"));
    let name = record.model.as_ref().map(|model| words::long_name(&model.name));
    Document {
        subtitle: machine::subtitle(record, &groups, name),
        caveats: chain!(caveats(record), notices.iter().map(|it| it.in_brief.clone())).collect(),
        verdict: passages(record, &groups, answer, closing),
        sections: chain!(
            machine::sections(record, &groups),
            tables::model(record),
            tables::steps(record, &groups, in_full()),
            tables::scaling(record),
            operators::sections(&groups),
            speculation::sections(record, &groups),
        )
        .collect(),
        charts: chain!(
            rooflines(record, &headline, &groups),
            speculation::speed_ups(record, &groups),
            operators::charts(&groups),
            charts::against_batch(record, &groups),
        )
        .collect(),
        sheets: chain!(
            [sheets::points(record), sheets::operators(record)],
            speculation::sheet(record)
        )
        .collect(),
        headline,
    }
}

/// The roofline of speculation comes first, if there is one.
fn rooflines(record: &Record, headline: &str, groups: &[Group]) -> Vec<Chart> {
    let Some(first) = speculation::roofline(record, headline, groups) else {
        return vec![charts::roofline(headline, groups)];
    };
    let heading = "Roofline of the plain steps";
    let plain = charts::roofline(heading, groups);
    vec![
        first,
        Chart { name: "plain-roofline", heading: heading.into(), in_terminal: false, ..plain },
    ]
}
