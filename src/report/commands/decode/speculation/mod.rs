//! What speculation adds to the report of `decode`.

mod answer;
mod charts;
mod tables;
#[cfg(test)]
mod tests;

use itertools::chain;

use crate::analysis::is_comparable;
use crate::record::{Cycle, Record, SpeculatedBatch, Speculation};
use crate::report::chart::Chart;
use crate::report::document::{Document, Note};
use crate::report::figures::{self, Shown};
use crate::report::series::{self, Group};
use crate::report::steps::Step;
use crate::report::{notes, words};
use crate::units::three_digits;

/// Puts speculation, if any ran, before the report of the `plain` steps.
pub fn lead(record: &Record, groups: &[Group], mut plain: Document) -> Document {
    let Some(drafting) = &record.drafting else { return plain };
    plain.sheets.push(tables::sheet(record, drafting));
    let Some(setting) = Setting::of(record, series::widest(groups)).next() else { return plain };
    let headline = notes::headline(record, &answer::headline(drafting, &setting));
    let heading = "Roofline of the plain steps".to_owned();
    let mut charts = plain.charts.into_iter();
    let plain_roofline = charts.next().map(|roofline| Chart {
        name: "plain-roofline",
        title: heading.clone(),
        heading,
        in_terminal: false,
        ..roofline
    });
    Document {
        summary: tables::summary(record, groups),
        answer: answer::sentences(record, drafting, &setting),
        notes: chain!(
            answer::caveats(record, drafting),
            plain.notes,
            [Note::detail(format!("Without speculation: {}", plain.answer.join(" ")))],
        )
        .collect(),
        sections: chain!(plain.sections, tables::sections(record, groups)).collect(),
        charts: chain!(
            [charts::roofline(record, &headline, groups)],
            plain_roofline,
            charts::speed_ups(record, groups),
            charts,
        )
        .collect(),
        headline,
        ..plain
    }
}

/// One batch of one series, with the steps that it is about.
#[derive(Clone, Copy)]
struct Batch<'a> {
    record: &'a Record,
    found: &'a SpeculatedBatch,
    plain: Step<'a>,
    draft: Option<Step<'a>>,
}

/// One count of drafts at one batch.
#[derive(Clone, Copy)]
struct Trial<'a> {
    batch: Batch<'a>,
    cycle: &'a Cycle,
    verifying: Step<'a>,
}

/// One series. It has at least one batch.
struct Setting<'a> {
    found: &'a Speculation,
    batches: Vec<Batch<'a>>,
}

impl<'a> Setting<'a> {
    fn all(record: &'a Record) -> impl Iterator<Item = Self> {
        let step = |index: usize| Step::of(&record.points[index]);
        record.findings.speculation.iter().map(move |found| {
            let batches = found.batches.iter().filter_map(|found| {
                Some(Batch {
                    record,
                    found,
                    plain: step(found.plain)?,
                    draft: found.draft.and_then(step),
                })
            });
            Self { found, batches: batches.collect() }
        })
    }

    fn of(record: &'a Record, group: &Group) -> impl Iterator<Item = Self> {
        Self::all(record).filter(|it| it.first().plain.point.roofs == group.index)
    }

    /// The smallest batch.
    fn first(&self) -> Batch<'a> {
        self.batches[0]
    }

    fn name(&self) -> String {
        self.first().plain.series_name()
    }
}

impl<'a> Batch<'a> {
    fn trial(self, cycle: &'a Cycle) -> Option<Trial<'a>> {
        Some(Trial { batch: self, cycle, verifying: Step::of(&self.record.points[cycle.point])? })
    }

    fn trials(self) -> impl Iterator<Item = Trial<'a>> {
        self.found.cycles.iter().filter_map(move |cycle| self.trial(cycle))
    }

    fn fastest(self) -> Option<Trial<'a>> {
        self.trial(self.found.fastest()?)
    }

    /// Whether all its steps ran undisturbed, and at the pace of their roofs.
    fn is_sound(self) -> bool {
        let roofs = &self.record.roofs[self.plain.point.roofs];
        let verifying = self.trials().map(|trial| trial.verifying);
        chain!([self.plain], self.draft, verifying).all(|step| is_comparable(step.point, roofs))
    }

    fn pays(self) -> bool {
        self.found.best_k > 0
    }
}

impl Trial<'_> {
    fn expected_speed(self) -> String {
        self.verifying.marked(three_digits(self.cycle.expected_tokens_per_second))
    }

    fn speed_up(self) -> String {
        let plain = self.batch.plain.model.tokens_per_second;
        figures::times(self.cycle.expected_tokens_per_second, plain)
    }

    /// The draft steps and the verifying one, in plain steps.
    fn cost(self) -> String {
        let time = |step: Step| step.point.seconds.shown();
        let drafts = self.batch.draft.map_or(0.0, time) * self.cycle.k as f64;
        words::times((drafts + time(self.verifying)) / time(self.batch.plain))
    }
}

/// A chance, with all the digits that a user is likely to have typed.
fn chance(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}
