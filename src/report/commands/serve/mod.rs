//! The report of `serve`.

mod answer;
mod charts;
mod sheets;
mod tables;
#[cfg(test)]
mod tests;

use itertools::{Itertools, chain};

use crate::record::{Outcome, Point, Record, Service};
use crate::report::document::Document;
use crate::report::series::{self, Group};
use crate::report::{machine, notes, words};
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

    /// A figure of time or speed, marked if it was scaled up or preempted.
    fn marked(self, figure: impl std::fmt::Display) -> String {
        words::marked(self.point, figure)
    }

    fn throughput(self) -> String {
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
struct Policies<'a> {
    fixed: Run<'a>,
    continuous: Run<'a>,
}

impl<'a> Policies<'a> {
    fn of(runs: &[Run<'a>]) -> Option<Self> {
        let &[fixed, continuous] = runs else { return None };
        Some(Self { fixed, continuous })
    }
}

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let group = series::widest(&groups);
    let runs = Run::all(group);
    let finding = answer::headline(record, &runs) + &series::on_threads(&groups, group);
    let headline = notes::headline(record, &finding);
    Document {
        machine: machine::line(record, &groups),
        workload: Some(format!("serving {}", model(record))),
        summary: tables::summary(record, &groups),
        answer: answer::sentences(record, &runs),
        notes: chain!(notes::of_run(record), answer::limits(record, &runs)).collect(),
        rounds: notes::rounds(&record.roofs),
        sections: chain!(machine::sections(record, &groups), tables::sections(record, &groups))
            .collect(),
        charts: charts::all(&headline, &groups),
        sheets: sheets::all(record),
        headline,
    }
}

/// Such as `llama-3.2-1b in q4_0`.
fn model(record: &Record) -> String {
    let name = record.model.as_ref().map(|model| words::long_name(&model.name));
    chain!(name, record.points.first().map(|point| format!("in {}", point.format))).join(" ")
}
