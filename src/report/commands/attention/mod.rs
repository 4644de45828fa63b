//! The report of `attention`.

mod marks;
mod table;
mod verdict;

use itertools::chain;

use crate::record::Record;
use crate::report::attention::{contexts, workload};
use crate::report::chart::Chart;
use crate::report::document::Document;
use crate::report::verdict::{beside_a_gpu, caveats, headline, is_doubtful, passages};
use crate::report::{machine, roofline_chart, series, spreadsheet};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = headline(record, &verdict::headline(record, &groups));
    let answer = |group: &_| verdict::passages(group, is_doubtful(record));
    let closing = chain!([verdict::ONE_LAYER.into()], beside_a_gpu(&groups, "bounds"));
    let roofline = roofline_chart::measured(&headline, &groups, |group| {
        (marks::series(group), marks::annotations(group))
    });
    Document {
        subtitle: machine::subtitle(record, &groups, chain!(workload(record), contexts(record))),
        caveats: caveats(record),
        verdict: passages(record, &groups, answer, closing),
        sections: chain!(machine::sections(record, &groups), table::sections(record, &groups))
            .collect(),
        charts: vec![Chart { note: marks::note(record), ..roofline }],
        sheets: vec![spreadsheet::points(record)],
        headline,
    }
}
