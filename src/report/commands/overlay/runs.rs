//! Each run of an overlay, reduced to what can be compared.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use itertools::Itertools;
use strum::VariantArray;

use crate::format::{Arithmetic, Format};
use crate::record::{Command, Record};
use crate::report::batching::FreeBatch;
use crate::report::notes::doubt;
use crate::report::series::{self, Group, Series};
use crate::report::steps::{Step, scaling};
use crate::report::{attention, figures, words};
use crate::roofline::Roofline;
use crate::units::{Intensity, three_digits};

const NAME_WIDTH: usize = 24;

/// What runs are ranked by.
#[derive(Clone, Copy, PartialEq, Eq, VariantArray)]
pub enum Measure {
    Bandwidth,
    Peak,
    Ridge,
    FreeBatch,
}

impl Measure {
    pub fn name(self) -> &'static str {
        ["DRAM bandwidth", "f32 peak", "f32 ridge", "free batch"][self as usize]
    }

    pub fn unit(self) -> &'static str {
        ["GB/s", "GFLOP/s", "FLOP/byte", "sequences"][self as usize]
    }
}

pub struct Run<'a> {
    /// No other has the same.
    pub name: String,
    pub record: &'a Record,
    /// Its measured roofs on the most threads, and what ran under them.
    pub group: Group<'a>,
    /// What ran. Free batches compare only within one setup.
    pub setup: String,
    free: Option<FreeBatch>,
}

impl<'a> Run<'a> {
    /// `format` is the one to quote, if the run has it.
    fn new(name: String, record: &'a Record, format: Option<Format>) -> Option<Self> {
        let measured = series::groups(record).into_iter().filter(|group| group.roofs.is_measured());
        let mut group = measured.max_by_key(|group| group.roofs.threads)?;
        let quoted = group.leading().iter().position(|series| Some(series.format) == format);
        group.series.drain(..quoted.unwrap_or(0));
        let lead = group.series.first();
        let step = lead.and_then(|series| Step::of(series.first()));
        let sizes = lead.filter(|_| record.command != Command::Roofs).map(|series| match step {
            Some(step) => step.series_name(),
            None => series.name(),
        });
        let model = record.model.as_ref().map(|model| words::long_name(&model.name));
        let workload = series::workload(record).or(attention::workload(record)).or(model);
        let setup =
            [Some(record.command.to_string()), workload, sizes].into_iter().flatten().join(", ");
        let free = lead.and_then(|series| {
            let of_model = || Some(FreeBatch::of_model(record, scaling(record, series.first())?));
            group.batching_of(series).map(FreeBatch::of_sweep).or_else(of_model)
        });
        Some(Self { name, record, group, setup, free })
    }

    /// The series that stands for it.
    pub fn lead(&self) -> Option<&Series<'a>> {
        self.group.series.first().filter(|_| self.record.command != Command::Roofs)
    }

    /// In the measure's unit.
    pub fn value(&self, measure: Measure) -> Option<f64> {
        let bandwidth = self.group.roofs.memory_bytes_per_second;
        let peak = self.group.roofs.flops_per_second.get(&Arithmetic::F32);
        match measure {
            Measure::Bandwidth => Some(bandwidth.0 / 1e9),
            Measure::Peak => peak.map(|peak| peak.0 / 1e9),
            Measure::Ridge => peak.map(|&peak| (peak / bandwidth).0),
            Measure::FreeBatch => Some(self.free?.batch? as f64),
        }
    }

    /// As its printed roofs give it.
    fn ridge(&self) -> Option<Intensity> {
        let peak = *self.group.roofs.flops_per_second.get(&Arithmetic::F32)?;
        Some(figures::ridge(Roofline { bandwidth: self.group.roofs.memory_bytes_per_second, peak }))
    }

    /// What follows the name of a run with that `doubt`.
    pub fn sign(doubt: &str) -> char {
        if doubt == "quick" { '~' } else { '!' }
    }

    pub fn figure(&self, measure: Measure) -> Option<String> {
        match measure {
            Measure::FreeBatch => self.free?.figure(),
            Measure::Ridge => Some(three_digits(self.ridge()?.0)),
            _ => self.value(measure).map(three_digits),
        }
    }

    /// Why its figures are less sure than others.
    pub fn doubt(&self) -> Option<&'static str> {
        doubt(self.record).or(self.record.quick.then_some("quick"))
    }
}

/// The runs of an overlay.
pub struct Runs<'a> {
    /// In the order in which they were named.
    pub all: Vec<Run<'a>>,
    /// Each with its count of runs, the commonest first.
    pub setups: Vec<(String, usize)>,
}

/// Each of `items` once with its count, the commonest first and then in their order.
pub fn tally<T: Clone + Eq + Hash>(items: impl Iterator<Item = T> + Clone) -> Vec<(T, usize)> {
    let counts = items.clone().counts();
    let counted = items.unique().map(|item| (item.clone(), counts[&item]));
    counted.sorted_by_key(|&(_, count)| Reverse(count)).collect()
}

impl<'a> Runs<'a> {
    /// Each record comes after the name of its file.
    pub fn new(records: impl Iterator<Item = (&'a str, &'a Record)> + Clone) -> Self {
        let formats = records
            .clone()
            .flat_map(|(_, record)| record.points.iter().map(|it| it.format).unique());
        let format = tally(formats).first().map(|&(format, _)| format);
        let mut taken = HashMap::new();
        let all = records.filter_map(|(file, record)| {
            let label = record.label.as_deref().map(words::printable).filter(|it| !it.is_empty());
            let name = words::clip(&label.unwrap_or(words::printable(file)), NAME_WIDTH);
            let mut unique = name.clone();
            while taken.contains_key(&unique) {
                let repeats =
                    taken.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                unique = format!("{name} #{repeats}");
            }
            taken.insert(unique.clone(), 1);
            Run::new(unique, record, format)
        });
        let all = all.collect_vec();
        Self { setups: tally(all.iter().map(|it| it.setup.clone())), all }
    }

    pub fn shared_setup(&self) -> Option<String> {
        self.setups.iter().exactly_one().ok().map(|(setup, _)| setup.clone())
    }

    /// The number of its setup, if there are several.
    pub fn setup_number(&self, run: &Run) -> Option<usize> {
        let index = self.setups.iter().position(|(setup, _)| *setup == run.setup)?;
        (self.setups.len() > 1).then_some(index + 1)
    }

    pub fn threads_differ(&self) -> bool {
        !self.all.iter().map(|run| run.group.roofs.threads).all_equal()
    }

    /// Its name, with whatever keeps it from being like for like.
    pub fn marked_name(&self, run: &Run) -> String {
        let marks = [
            self.threads_differ().then(|| run.group.threads()),
            self.setup_number(run).filter(|&number| number > 1).map(|it| format!("setup {it}")),
        ];
        match marks.into_iter().flatten().join(", ") {
            marks if marks.is_empty() => run.name.clone(),
            marks => format!("{} ({marks})", run.name),
        }
    }

    /// Those that can be ranked by `measure`, each with its value, the highest first.
    pub fn ranked(&self, measure: Measure) -> Vec<(&Run<'a>, f64)> {
        let mut valued =
            self.all.iter().filter_map(|it| Some((it, it.value(measure)?))).collect_vec();
        if measure == Measure::FreeBatch {
            let usual =
                tally(valued.iter().map(|(it, _)| &it.setup)).first().map(|&(setup, _)| setup);
            valued.retain(|(it, _)| Some(&it.setup) == usual);
        }
        valued.sort_by(|a, b| b.1.total_cmp(&a.1));
        valued
    }

    /// The place of each name by `measure`. Equals share one.
    pub fn places(&self, measure: Measure) -> HashMap<&str, usize> {
        let ranked = self.ranked(measure);
        let place = |value: f64| 1 + ranked.partition_point(|&(_, other)| other > value);
        ranked.iter().map(|&(run, value)| (run.name.as_str(), place(value))).collect()
    }
}
