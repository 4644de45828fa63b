//! The report of `serve`.

mod charts;
mod tables;
#[cfg(test)]
mod tests;
mod verdict;

use itertools::{Itertools, chain};

use crate::record::{Outcome, Point, PolicyContrast, Record, Service};
use crate::report::document::Document;
use crate::report::series::{self, Group};
use crate::report::verdict::{caveats, headline, passages};
use crate::report::{machine, notices, words};
use crate::units::three_digits;

/// One policy under one set of roofs.
#[derive(Clone, Copy)]
struct Run<'a> {
    point: &'a Point,
    service: &'a Service,
    outcome: &'a Outcome,
}

impl<'a> Run<'a> {
    fn of(point: &'a Point) -> Option<Self> {
        point.service.as_ref().map(|service| Self { point, service, outcome: &service.outcome })
    }

    /// A figure of time or speed, marked if it was scaled up.
    fn marked(self, figure: impl std::fmt::Display) -> String {
        words::marked(self.point.source, figure)
    }

    fn speed(self) -> String {
        self.marked(three_digits(self.outcome.tokens_per_second))
    }

    fn first_token(self) -> String {
        self.marked(self.outcome.time_to_first_token.median)
    }

    /// Static first.
    fn all(group: &Group<'a>) -> Vec<Self> {
        let runs = group.series.iter().flat_map(series::Series::points).filter_map(Self::of);
        runs.sorted_by_key(|run| run.service.policy).collect()
    }
}

/// Both policies under one set of roofs.
#[derive(Clone, Copy)]
struct Race<'a> {
    fixed: Run<'a>,
    flowing: Run<'a>,
    contrast: &'a PolicyContrast,
}

impl<'a> Race<'a> {
    fn of(record: &'a Record, group: &Group) -> Option<Self> {
        let roofs = Run::all(group).first()?.point.roofs;
        let mut contrasts = record.findings.policies.iter();
        let contrast = contrasts.find(|it| record.points[it.point].roofs == roofs)?;
        let run = |index: usize| Run::of(&record.points[index]);
        Some(Self { fixed: run(contrast.base)?, flowing: run(contrast.point)?, contrast })
    }
}

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = headline(record, &verdict::finding(record, &groups));
    let workload = workload(record);
    let notices = notices::find(record);
    let in_full = || notices.iter().map(|notice| notice.in_full.clone());
    let answer = |group: &_| verdict::answer(record, group);
    Document {
        subtitle: machine::subtitle(record, &groups, [workload.clone()]),
        caveats: chain!(caveats(record), notices.iter().map(|it| it.in_brief.clone())).collect(),
        verdict: passages(record, &groups, answer, chain!(in_full(), [verdict::method(record)])),
        sections: chain!(
            machine::sections(record, &groups),
            tables::workload(record),
            tables::policies(&workload, &groups, in_full())
        )
        .collect(),
        charts: charts::all(&headline, &groups),
        sheets: tables::sheets(record),
        headline,
    }
}

fn workload(record: &Record) -> String {
    let model = record.model.as_ref().map(|model| words::long_name(&model.name));
    let format = record.points.first().map(|point| format!("in {}", point.format));
    chain!(["serving".into()], model, format).join(" ")
}
