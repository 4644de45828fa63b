//! What moves attention: pairs of points that differ in one thing.

use std::collections::BTreeMap;

use super::free_batch::throughput_gain;
use crate::format::Format;
use crate::model::Heads;
use crate::record::{AttentionKernel, Change, Contrast, Phase, Point, Record};

const CHANGES: [Change; 5] =
    [Change::Batch, Change::Layout, Change::KvFormat, Change::Fusion, Change::Paging];

/// All that was chosen for a point. What a change alters is `None`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Setting {
    roofs: (usize, Option<usize>),
    queries: Queries,
    batch: Option<usize>,
    layer: Option<Heads>,
    format: Option<Format>,
    kernel: Option<AttentionKernel>,
}

/// What is asked of the cache, however it is laid out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Queries {
    phase: Phase,
    heads: usize,
    window: Option<usize>,
    context: usize,
    new_tokens: usize,
}

/// An entry of the record's `points`, and its whole setting.
type Member = (usize, Setting);

impl Setting {
    fn of(point: &Point) -> Option<Self> {
        let step = point.attention?;
        Some(Self {
            roofs: (point.roofs, point.ceiling),
            queries: Queries {
                phase: step.phase,
                heads: step.layer.heads,
                window: step.layer.window,
                context: step.span.context,
                new_tokens: step.span.new_tokens,
            },
            batch: Some(point.batch),
            layer: Some(step.layer),
            format: Some(point.format),
            kernel: Some(point.kernel.parse().ok()?),
        })
    }

    fn apart_from(self, change: Change) -> Self {
        match change {
            Change::Batch => Self { batch: None, ..self },
            Change::Layout => Self { layer: None, ..self },
            Change::KvFormat => Self { format: None, ..self },
            Change::Fusion | Change::Paging => Self { kernel: None, ..self },
        }
    }
}

pub(super) fn find(record: &Record) -> Vec<Contrast> {
    let mut found = Vec::new();
    for change in CHANGES {
        let mut families = BTreeMap::<_, Vec<Member>>::new();
        for (index, setting) in record.points.iter().map(Setting::of).enumerate() {
            let Some(setting) = setting else { continue };
            families.entry(setting.apart_from(change)).or_default().push((index, setting));
        }
        let pairs = families.values().filter_map(|family| pairs(change, family)).flatten();
        found.extend(pairs.map(|(base, point)| contrast(record, change, base, point)));
    }
    found
}

/// The points before and after `change`, in a family that agrees on all else.
fn pairs(change: Change, family: &[Member]) -> Option<Vec<(usize, usize)>> {
    let all = || family.iter();
    let run_by = |kernel| all().find(|(_, it)| it.kernel == Some(kernel));
    let (&(base, before), only) = match change {
        Change::Batch => {
            (all().min_by_key(|(_, it)| it.batch)?, Some(all().max_by_key(|(_, it)| it.batch)?))
        }
        Change::Layout => {
            let fullness = |layer: Heads| (!layer.latent, layer.kv_heads);
            (all().max_by_key(|(_, it)| it.layer.map(fullness))?, None)
        }
        Change::KvFormat => {
            let rank = |format: Format| (format == Format::F16, format.row_bytes(Heads::MAX_WIDTH));
            (all().max_by_key(|(_, it)| it.format.map(rank))?, None)
        }
        Change::Fusion => (run_by(AttentionKernel::Naive)?, Some(run_by(AttentionKernel::Flash)?)),
        Change::Paging => (run_by(AttentionKernel::Flash)?, Some(run_by(AttentionKernel::Paged)?)),
    };
    let after = only.map_or(family, std::slice::from_ref).iter();
    Some(after.filter(|(_, it)| *it != before).map(|&(point, _)| (base, point)).collect())
}

fn contrast(record: &Record, change: Change, base: usize, point: usize) -> Contrast {
    let (before, after) = (&record.points[base], &record.points[point]);
    Contrast {
        change,
        base,
        point,
        intensity_ratio: after.cost.intensity() / before.cost.intensity(),
        speed_up: throughput_gain(before, after),
    }
}
