//! The report of `sweep`.

mod claim;
mod evidence;
mod ladders;
pub(super) mod marks;
pub(super) mod tables;

use itertools::chain;

use crate::record::Record;
use crate::report::document::Document;
use crate::report::{machine, roofline_chart, series, spreadsheet, verdict};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = verdict::headline(record, &claim::headline(record, &groups));
    let doubtful = verdict::is_doubtful(record);
    let answer = |group: &_| (claim::answer(group, doubtful), evidence::details(group));
    let closing = chain!([evidence::REMEDIES.into()], verdict::beside_a_gpu(&groups, "knee"));
    let mut roofline = roofline_chart::measured(&headline, &groups, |group| {
        (marks::series(group), marks::annotations(group))
    });
    roofline.footnote.insert_str(0, "Numbers are batch sizes. ");
    let formats = groups.iter().filter_map(|group| tables::formats(record, group));
    Document {
        subtitle: machine::subtitle(record, &groups, series::workload(record)),
        caveats: verdict::caveats(record),
        verdict: verdict::passages(record, &groups, answer, closing),
        sections: chain!(
            machine::sections(record, &groups),
            tables::points(record, &groups),
            formats
        )
        .collect(),
        charts: chain!([roofline], ladders::charts(&groups)).collect(),
        sheets: vec![spreadsheet::points(record)],
        headline,
    }
}
