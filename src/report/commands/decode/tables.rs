//! The model, its steps, and what batching bought.

use itertools::{Itertools, chain};

use crate::record::{Limit, Phase, Record, Scaling};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{self, Block, Section, Table};
use crate::report::series::Group;
use crate::report::steps::Step;
use crate::report::{machine, words};
use crate::units::three_digits;

pub fn model(record: &Record) -> Option<Section> {
    let model = record.model.as_ref()?;
    let experts = model.experts.zip(model.experts_per_token).map(|(all, each)| {
        let active = words::parameters(model.active_parameters);
        format!("{each} of {all} experts and {active} parameters for each token")
    });
    let (name, family) = (words::long_name(&model.name), words::name(&model.family));
    let (layers, attention) = (words::count(model.layers, "layer"), words::name(&model.attention));
    let lines = [
        Some(format!("{name} ({family}), with seeded random weights")),
        Some(format!(
            "{} parameters, {layers} of width {}, {attention}",
            words::parameters(model.parameters),
            model.hidden
        )),
        experts,
    ];
    Some(Section::new("Model", lines.into_iter().flatten().map(Block::Text)))
}

/// The `notices` stand above the speeds.
pub fn steps(
    record: &Record,
    groups: &[Group],
    notices: impl Iterator<Item = String>,
) -> Vec<Section> {
    let steps = || record.points.iter().filter_map(Step::of);
    let notes = document::notes([
        (
            true,
            "Footprint is the weights and the KV cache. A step's share of roof holds each operator \
                against its own roofs, and overhead is the time that no roof explains.",
        ),
        (
            steps().any(|step| step.model.experts_touched.is_some()),
            "Experts are those that got a token, as the mean over the routed layers.",
        ),
    ]);
    let mut sections = machine::tables("steps", groups, |group| table(group, Phase::Decode), notes);
    for (section, group) in
        sections.iter_mut().zip(groups.iter().filter(|it| !it.series.is_empty()))
    {
        section.blocks.insert(1, table(group, Phase::Prefill));
        section.blocks.retain(|block| !matches!(block, Block::Table(table) if table.rows() == 0));
    }
    if let Some(first) = sections.first_mut() {
        first.blocks.splice(..0, notices.map(Block::Notice));
    }
    sections
}

fn table(group: &Group, phase: Phase) -> Block {
    let runs =
        group.steps().filter(|steps| steps[0].model.phase == phase).map(|steps| match phase {
            Phase::Decode => (format!("Decode: {}", steps[0].series_name()), steps),
            Phase::Prefill => (format!("Prefill: {}", steps[0].storage()), steps),
        });
    let all_fit = group.steps().flatten().all(|step| step.model.fits);
    let table = Table::captioned(runs);
    let table = match phase {
        Phase::Decode => table
            .figures("sequences", Essential, |row| row.point.batch.to_string())
            .figures("step", Essential, |row| row.marked(row.point.seconds))
            .figures("tokens/s\neach", Essential, |row| row.speed_of_each()),
        Phase::Prefill => table
            .figures("prompt", Essential, |row| row.model.new_tokens.to_string())
            .figures("time to\nfirst token", Essential, |row| row.marked(row.point.seconds)),
    };
    table
        .figures("tokens/s\nin total", Essential, |row| row.total_speed())
        .figures("fits", Essential, |row| {
            (!all_fit).then(|| if row.model.fits { "yes" } else { "no" }.into())
        })
        .figures("footprint", Essential, |row| row.model.footprint_bytes.to_string())
        .figures("experts", Essential, |row| row.model.experts_touched.map(three_digits))
        .figures("of\nroof", Essential, |row| words::percent(row.point.efficiency))
        .figures("bound", Useful, |row| row.point.bound.to_string())
        .figures("overhead", Useful, |row| row.model.overhead_seconds.to_string())
        .figures("spread", Useful, |row| words::spread(row.point.spread))
        .figures("FLOP\n/byte", Extra, |row| three_digits(row.point.cost.intensity().0))
        .figures("GB/s", Extra, |row| words::giga(row.point.bandwidth().0))
        .figures("GFLOP/s", Extra, |row| words::giga(row.point.flop_rate().0))
        .block()
}

/// A finding, with the steps that it is about. They are at least two.
pub struct Climb<'a> {
    pub found: &'a Scaling,
    pub steps: Vec<Step<'a>>,
}

impl<'a> Climb<'a> {
    pub fn all(record: &'a Record) -> impl Iterator<Item = Self> {
        let climbs = record.findings.scaling.iter().map(|found| {
            let steps = found.points.iter().filter_map(|&index| Step::of(&record.points[index]));
            Self { found, steps: steps.collect() }
        });
        climbs.filter(|climb| climb.steps.len() > 1 && climb.first().is_plain_decode())
    }

    pub fn first(&self) -> Step<'a> {
        self.steps[0]
    }

    /// The step at the last batch that paid.
    pub fn paying(&self) -> Step<'a> {
        let paying = self.steps.iter().find(|step| step.point.batch == self.found.paying_batch);
        paying.copied().unwrap_or(self.first())
    }

    /// `batch`, as a floor if no larger one ran.
    fn reach(&self, batch: usize) -> String {
        words::at_least(batch, self.steps.iter().all(|step| step.point.batch <= batch))
    }
}

pub fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Compute => "compute",
        Limit::KvCache => "the KV cache",
        Limit::Experts => "reading experts",
        Limit::Overhead => "overhead",
        Limit::Memory => "memory size",
    }
}

pub fn scaling(record: &Record) -> Option<Section> {
    let climbs = Some(Climb::all(record).collect_vec()).filter(|climbs| !climbs.is_empty())?;
    let threads = |row: &Climb| record.roofs[row.first().point.roofs].threads.to_string();
    let table = Table::of(climbs)
        .words("series", Essential, |row| row.first().series_name())
        .figures("threads", Essential, |row| (record.roofs.len() > 1).then(|| threads(row)))
        .figures("free\nup to", Useful, |row| row.found.free_batch.map(|batch| row.reach(batch)))
        .figures("pays\nup to", Essential, |row| {
            words::at_least(row.found.paying_batch, row.found.limit.is_none())
        })
        .figures("gain", Useful, |row| words::times(row.found.gain))
        .words("stopped by", Essential, |row| row.found.limit.map(|it| limit_name(it).into()))
        .figures("most\nthat fit", Useful, |row| {
            Some(row.found.largest_batch_that_fits?.to_string())
        });
    let note = format!(
        "A batch is free while its step costs at most {} more than one sequence's. It pays while a \
         doubling adds {} to the total speed.",
        words::percent(crate::record::Batching::FREE - 1.0),
        words::percent(Scaling::PAYS - 1.0),
    );
    Some(Section::new("Batching, in sequences", chain!([table.block(), Block::Note(note)])))
}
