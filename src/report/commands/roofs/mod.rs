//! The report of `roofs`. Its one point, the landmark, is shown as those of a sweep are.

mod heights;
mod verdict;
mod working_sets;

use itertools::chain;

use super::sweep::{marks, tables};
use crate::record::Record;
use crate::report::document::Document;
use crate::report::verdict::{beside_a_gpu, caveats, headline, is_doubtful, passages};
use crate::report::{machine, roofline_chart, series, spreadsheet};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = headline(record, &verdict::headline(&groups));
    let answer = |group: &_| (verdict::answer(group, is_doubtful(record)), verdict::details(group));
    let roofline = roofline_chart::measured(&headline, &groups, |group| {
        (marks::series(group), marks::annotations(group))
    });
    Document {
        subtitle: machine::subtitle(record, &groups, None),
        caveats: caveats(record),
        verdict: passages(record, &groups, answer, beside_a_gpu(&groups, "knee")),
        sections: chain!(machine::sections(record, &groups), tables::points(record, &groups))
            .collect(),
        charts: chain!([roofline], working_sets::chart(record, &groups), heights::charts(&groups))
            .collect(),
        sheets: vec![spreadsheet::points(record)],
        headline,
    }
}
