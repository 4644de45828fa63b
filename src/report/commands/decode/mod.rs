//! The report of `decode`.

mod charts;
mod notices;
mod operators;
mod sheets;
mod tables;
#[cfg(test)]
mod tests;
mod verdict;

use itertools::chain;

use crate::record::Record;
use crate::report::document::Document;
use crate::report::verdict::{beside_a_gpu, caveats, headline, passages};
use crate::report::{machine, series, words};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = headline(record, &verdict::headline(record));
    let notices = notices::find(record);
    let in_full = || notices.iter().map(|notice| notice.in_full.clone());
    let answer = |group: &_| verdict::passages(record, group);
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
        )
        .collect(),
        charts: chain!(
            [charts::roofline(&headline, &groups)],
            operators::charts(&groups),
            charts::against_batch(record, &groups),
        )
        .collect(),
        sheets: vec![sheets::points(record), sheets::operators(record)],
        headline,
    }
}
