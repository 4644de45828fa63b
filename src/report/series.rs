//! A record's points, sorted by thread count and then into series.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::attention::{Case, Pair};
use super::steps::{self, Step};
use super::words;
use crate::analysis::is_comparable;
use crate::format::{Arithmetic, Format};
use crate::record::{
    AttentionKernel, Batching, Command, Kernel, ModelStep, Phase, Point, Record, Residence, Roofs,
    Source, SpeedUp,
};
use crate::roofline::Roofline;

/// The smallest batch that may be called large.
const LARGE_BATCH: usize = 16;

/// The part that a kernel plays, in the order in which kernels are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Matmul,
    Control,
    Library,
    Flash,
    Paged,
    Naive,
    Other,
}

impl Role {
    fn of(point: &Point) -> Self {
        if point.attention.is_some() {
            return match point.kernel.parse() {
                Ok(AttentionKernel::Flash) => Self::Flash,
                Ok(AttentionKernel::Paged) => Self::Paged,
                Ok(AttentionKernel::Naive) => Self::Naive,
                Err(_) => Self::Other,
            };
        }
        match point.kernel.parse() {
            Ok(Kernel::Matmul) => Self::Matmul,
            Ok(Kernel::Matvec) => Self::Control,
            Ok(Kernel::Matrixmultiply) => Self::Library,
            Ok(Kernel::Naive) => Self::Naive,
            Err(_) => Self::Other,
        }
    }
}

/// A point, and what the findings say of it.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub point: &'a Point,
    pub speed_up: Option<&'a SpeedUp>,
}

/// Every point, in the record's order.
pub fn entries(record: &Record) -> Vec<Entry<'_>> {
    let mut entries =
        record.points.iter().map(|point| Entry { point, speed_up: None }).collect_vec();
    for speed_up in &record.findings.speed_ups {
        entries[speed_up.point].speed_up = Some(speed_up);
    }
    entries
}

/// One kernel in one format, by rising batch. Never empty.
///
/// In attention it is also one phase of one layer, by rising context and then batch. With a
/// whole model it is decode at one context, or prefill by rising prompt.
pub struct Series<'a> {
    pub role: Role,
    pub format: Format,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Series<'a> {
    pub fn kernel(&self) -> String {
        words::name(&self.first().kernel)
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.kernel(), self.format)
    }

    pub fn points(&self) -> impl Iterator<Item = &'a Point> {
        self.entries.iter().map(|entry| entry.point)
    }

    pub fn first(&self) -> &'a Point {
        self.entries[0].point
    }

    pub fn top(&self) -> &'a Point {
        self.entries[self.entries.len() - 1].point
    }

    /// The largest batch that ran undisturbed under `roofs`.
    pub fn top_comparable(&self, roofs: &Roofs) -> Option<&'a Point> {
        self.points().filter(|point| is_comparable(point, roofs)).last()
    }

    /// Batch 1, if it ran.
    pub fn decode(&self) -> Option<&'a Point> {
        Some(self.first()).filter(|point| point.batch == 1 && point.shape.is_some())
    }

    /// The top batch, if it is large and shares the weights as prefill does.
    pub fn prefill(&self) -> Option<&'a Point> {
        Some(self.top()).filter(|point| point.batch >= LARGE_BATCH && self.role != Role::Control)
    }

    /// Whether several batches ran, all at about one speed.
    pub fn stays_put(&self) -> bool {
        let rates = self.points().map(|point| point.flop_rate().0);
        let (slowest, fastest) = rates.minmax().into_option().unwrap_or_default();
        self.entries.len() > 1 && fastest / slowest <= Batching::FREE
    }
}

/// A compute roof and the memory roof or cache ceiling that it is paired with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pairing {
    pub arithmetic: Arithmetic,
    pub ceiling: Option<usize>,
}

impl Pairing {
    pub fn of(point: &Point) -> Self {
        Self { arithmetic: point.arithmetic, ceiling: point.ceiling }
    }
}

/// All that was run and found under one set of roofs.
pub struct Group<'a> {
    /// Its entry in the record's `roofs`.
    pub index: usize,
    pub roofs: &'a Roofs,
    /// Whether its threads had a CPU each, and its probes kept them.
    is_sound: bool,
    /// By role, then by format, so that the first is the one to quote.
    pub series: Vec<Series<'a>>,
    pub batching: Vec<&'a Batching>,
    pub contrasts: Vec<Pair<'a>>,
    /// The rooflines in use.
    pub pairings: BTreeSet<Pairing>,
}

impl<'a> Group<'a> {
    pub fn threads(&self) -> String {
        words::count(self.roofs.threads, "thread")
    }

    /// The instruction set and its extensions.
    pub fn instructions(&self) -> String {
        let names = [&self.roofs.isa].into_iter().chain(&self.roofs.extensions);
        words::long_name(&names.map(|name| words::name(name)).join(" + "))
    }

    /// The series of the kernel that comes first: one for each format.
    pub fn leading(&self) -> &[Series<'a>] {
        let mut kernels = self.series.chunk_by(|a, b| a.first().kernel == b.first().kernel);
        kernels.next().unwrap_or_default()
    }

    /// The points of attention, series by series.
    pub fn cases(&self) -> impl Iterator<Item = Case<'a>> {
        self.series.iter().flat_map(Series::points).filter_map(Case::of)
    }

    /// The steps of a whole model, series by series. None is empty.
    pub fn steps(&self) -> impl Iterator<Item = Vec<Step<'a>>> {
        let all =
            self.series.iter().map(|series| series.points().filter_map(Step::of).collect_vec());
        all.filter(|steps| !steps.is_empty())
    }

    pub fn batching_of(&self, series: &Series) -> Option<&'a Batching> {
        let found = self.batching.iter().copied().find(|found| found.format == series.format);
        found.filter(|_| series.role == Role::Matmul)
    }

    pub fn roofline(&self, pairing: Pairing) -> Roofline {
        self.roofs.roofline(pairing.arithmetic, pairing.ceiling)
    }

    /// The roofs of the leading series, or else the first in use.
    pub fn main_pairing(&self) -> Option<Pairing> {
        let leading = self.series.first().map(|series| Pairing::of(series.first()));
        leading.or(self.pairings.first().copied())
    }

    /// `DRAM`, or the name of the cache ceiling that stands in for it.
    pub fn memory_name(&self, ceiling: Option<usize>) -> String {
        ceiling.map_or("DRAM".into(), |index| words::name(&self.roofs.ceilings[index].name))
    }

    /// The cache ceilings that points are held against.
    pub fn caches_in_use(&self) -> BTreeSet<usize> {
        self.pairings.iter().filter_map(|pairing| pairing.ceiling).collect()
    }

    /// What tells this pairing from the others, such as `int8` or `f32, L2`.
    pub fn pairing_name(&self, Pairing { arithmetic, ceiling }: Pairing) -> String {
        match ceiling {
            Some(_) => format!("{arithmetic}, {}", self.memory_name(ceiling)),
            None => arithmetic.to_string(),
        }
    }
}

/// Whether it drafts tokens, or verifies them.
fn speculates(point: &Point) -> bool {
    let verifies = |step: &ModelStep| step.phase == Phase::Decode && step.new_tokens > 1;
    point.is_draft() || point.model.as_ref().is_some_and(verifies)
}

/// One group for each entry of the record's `roofs`.
pub fn groups<'a>(record: &'a Record) -> Vec<Group<'a>> {
    let empty = |(index, roofs): (usize, &'a Roofs)| Group {
        index,
        roofs,
        is_sound: !roofs.preempted && roofs.threads <= record.machine.logical_cpus,
        series: vec![],
        batching: vec![],
        contrasts: vec![],
        pairings: BTreeSet::new(),
    };
    let mut groups = record.roofs.iter().enumerate().map(empty).collect_vec();

    let mut sorted = BTreeMap::<_, Vec<Entry>>::new();
    // The steps of speculation are reached through its findings.
    for entry in entries(record).into_iter().filter(|entry| !speculates(entry.point)) {
        let &Point { roofs, ref kernel, format, arithmetic, ceiling, .. } = entry.point;
        groups[roofs].pairings.insert(Pairing { arithmetic, ceiling });
        let layer = Case::of(entry.point).map(|case @ Case { step, .. }| {
            let fullest_first = (step.layer.latent, Reverse(step.layer.kv_heads));
            (step.phase, case.speculation(), fullest_first, step.layer)
        });
        let step = entry.point.model.as_ref().map(|step| {
            let placed = step.operators.iter().filter(|it| steps::has_intensity(it));
            let pairings = placed.map(|it| Pairing { arithmetic: it.arithmetic, ceiling });
            groups[roofs].pairings.extend(pairings);
            (step.phase, format, step.kv_format, step.context)
        });
        sorted
            .entry((roofs, (layer, step), Role::of(entry.point), kernel, format))
            .or_default()
            .push(entry);
    }
    for ((roofs, _, role, _, format), mut entries) in sorted {
        entries.sort_by_key(|Entry { point, .. }| {
            let prompt = point.model.as_ref().map(|step| step.new_tokens);
            (point.attention.map(|step| step.span.context), prompt, point.batch)
        });
        groups[roofs].series.push(Series { role, format, entries });
    }
    for batching in &record.findings.batching {
        groups[batching.roofs].batching.push(batching);
    }
    for pair in record.findings.contrasts.iter().filter_map(|it| Pair::of(record, it)) {
        groups[pair.after.point.roofs].contrasts.push(pair);
    }
    for group in &mut groups {
        if record.command == Command::Roofs || group.series.is_empty() {
            let kinds = group.roofs.flops_per_second.keys();
            group.pairings.extend(kinds.map(|&arithmetic| Pairing { arithmetic, ceiling: None }));
        }
    }
    groups
}

/// Of the undisturbed group on the most threads, which is quoted where there is room for only one.
pub fn widest_position(groups: &[Group]) -> usize {
    let ranks =
        groups.iter().map(|group| (!group.series.is_empty(), group.is_sound, group.roofs.threads));
    ranks.position_max().unwrap_or(0)
}

/// That group. A record has at least one.
pub fn widest<'g, 'a>(groups: &'g [Group<'a>]) -> &'g Group<'a> {
    &groups[widest_position(groups)]
}

/// Such as ` on 8 threads`, if there are other groups than this one.
pub fn on_threads(groups: &[Group], group: &Group) -> String {
    if groups.len() > 1 { format!(" on {}", group.threads()) } else { String::new() }
}

/// What was run, such as `4096×4096 weights, cold in DRAM`.
pub fn workload(record: &Record) -> Option<String> {
    let (point, shape) = record.points.iter().find_map(|point| Some((point, point.shape?)))?;
    let place = match point.cache {
        Residence::Cold => "cold in DRAM",
        Residence::Hot if is_in_cache(record) => "hot in cache",
        Residence::Hot => "one hot copy",
    };
    Some(format!("{}×{} weights, {place}", shape.outputs(), shape.inputs()))
}

/// Whether all the weights were hot, and stayed in cache.
pub fn is_in_cache(record: &Record) -> bool {
    !record.points.is_empty() && record.points.iter().all(|point| record.stays_in_cache(point))
}

/// `Measured`, or `Extrapolated` if any point is.
pub fn source(record: &Record) -> &'static str {
    let is_scaled = record.points.iter().any(|point| point.source == Source::Extrapolated);
    if is_scaled { "Extrapolated" } else { "Measured" }
}
