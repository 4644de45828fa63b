//! What speculation adds to the report of `decode`. Without it, each function here adds nothing.

mod charts;
mod tables;
#[cfg(test)]
mod tests;
mod verdict;

pub use self::charts::{roofline, speed_ups};
pub use self::tables::{sections, sheet};
pub use self::verdict::{headline, lead, notices};
use crate::record::{Cycle, Record, SpeculatedBatch, Speculation};
use crate::report::series::Group;
use crate::report::steps::Step;
use crate::units::three_digits;

/// One batch of one series, with the steps that it is about.
#[derive(Clone, Copy)]
struct Rung<'a> {
    record: &'a Record,
    found: &'a SpeculatedBatch,
    plain: Step<'a>,
    draft: Option<Step<'a>>,
}

/// One count of drafts at one batch.
#[derive(Clone, Copy)]
struct Trial<'a> {
    rung: Rung<'a>,
    cycle: &'a Cycle,
    verifying: Step<'a>,
}

/// One series. It has at least one rung.
struct Ladder<'a> {
    found: &'a Speculation,
    rungs: Vec<Rung<'a>>,
}

impl<'a> Ladder<'a> {
    fn all(record: &'a Record) -> impl Iterator<Item = Self> {
        let step = |index: usize| Step::of(&record.points[index]);
        record.findings.speculation.iter().map(move |found| {
            let rungs = found.batches.iter().filter_map(|found| {
                Some(Rung {
                    record,
                    found,
                    plain: step(found.plain)?,
                    draft: found.draft.and_then(step),
                })
            });
            Self { found, rungs: rungs.collect() }
        })
    }

    fn of(record: &'a Record, group: &Group) -> impl Iterator<Item = Self> {
        let is_own =
            |it: &Self| std::ptr::eq(&record.roofs[it.first().plain.point.roofs], group.roofs);
        Self::all(record).filter(is_own)
    }

    /// The smallest batch.
    fn first(&self) -> Rung<'a> {
        self.rungs[0]
    }

    fn name(&self) -> String {
        self.first().plain.series_name()
    }
}

impl<'a> Rung<'a> {
    fn trial(self, cycle: &'a Cycle) -> Option<Trial<'a>> {
        Some(Trial { rung: self, cycle, verifying: Step::of(&self.record.points[cycle.point])? })
    }

    fn trials(self) -> impl Iterator<Item = Trial<'a>> {
        self.found.cycles.iter().filter_map(move |cycle| self.trial(cycle))
    }

    fn fastest(self) -> Option<Trial<'a>> {
        self.trial(self.found.fastest()?)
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
        format!("{:.2}×", self.cycle.speed_up)
    }

    fn cost(self) -> String {
        format!("{}×", three_digits(self.cycle.cost))
    }
}

/// A chance, with all the digits that a user is likely to have typed.
fn chance(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}
