//! The free batch, the ridge, and what a large batch buys.

use itertools::{Itertools, chain};

use crate::analysis::is_comparable;
use crate::record::{Point, Record, Residence};
use crate::report::batching::{self, Curve};
use crate::report::document::Note;
use crate::report::figures::Work;
use crate::report::series::{self, Group, Role, Series};
use crate::report::{machine, words};
use crate::roofline::Bound;

const UNTESTED: &str =
    "To find the free batch, run matmul at batch 1 and above, as in --batch 1-512x2.";

pub fn headline(record: &Record, curves: &[Curve]) -> String {
    let finding = batching::free_batch(curves).unwrap_or_else(|| match &record.points[..] {
        [point @ Point { batch, format, .. }] => {
            let work = Work::in_record(point, record);
            format!(
                "batch {batch} in {format} reaches {} of its {} roof",
                work.share(),
                work.bound()
            )
        }
        points => format!("where {} sit on the roofline", words::count(points.len(), "point")),
    });
    if series::is_in_cache(record) { format!("with weights in cache, {finding}") } else { finding }
}

pub fn sentences(record: &Record, groups: &[Group], curves: &[Curve]) -> Vec<String> {
    let group = series::widest(groups);
    let lead = group.series.first();
    let setting = lead.map(|it| format!("In {}{}", it.format, series::on_threads(groups, group)));
    let knee = lead.and_then(|series| group.batching_of(series)?.predicted_knee);
    let knee = knee.filter(|_| !group.roofs.preempted);
    let knee = knee.map(|batch| format!(", near batch {}", words::two_digits(batch)));
    let ridge = setting.zip(machine::ridge(group));
    let ridge =
        ridge.map(|(setting, ridge)| format!("{setting} {ridge}{}.", knee.unwrap_or_default()));
    let free = batching::free_batch_in_full(record, curves);
    let untested = free.is_none().then(|| UNTESTED.into());
    chain!(free, ridge, lead.into_iter().flat_map(|it| ends(group, it)), untested).collect()
}

/// Where the smallest and the largest batch stand, of those that ran undisturbed.
fn ends(group: &Group, series: &Series) -> Vec<String> {
    let first = series.first();
    if !is_comparable(first, group.roofs) || group.roofs.preempted {
        return vec![];
    }
    let standing = |point: &Point| match Work::of(point, group.roofs) {
        work if work.bound() == Bound::Compute => work.standing(),
        work => format!("{} from {}", point.flop_rate(), work.standing()),
    };
    let kernel = (series.role != Role::Matmul).then(|| format!(" of {}", series.kernel()));
    let smallest =
        format!("Batch {}{} does {}.", first.batch, kernel.unwrap_or_default(), standing(first));
    let top = series.top_comparable(group.roofs).filter(|top| top.batch > first.batch);
    let largest = top.map(|top| {
        let gain = batching::gain(first, top);
        format!("Batch {} has {gain} the throughput: {}.", top.batch, standing(top))
    });
    chain!([smallest], largest).collect()
}

/// What the memory roof of a run with `--cache hot` is.
pub fn hot(record: &Record) -> Option<Note> {
    let hot = record.points.iter().filter(|point| point.cache == Residence::Hot);
    let (cached, uncached): (Vec<_>, Vec<_>) = hot.partition(|point| record.stays_in_cache(point));
    let formats = |points: &[&Point]| words::list(points.iter().map(|it| it.format).unique());
    let cached = (!cached.is_empty()).then(|| {
        format!("The {} weights stayed in cache, which a real model's do not.", formats(&cached))
    });
    let uncached = (!uncached.is_empty())
        .then(|| format!("The {} weights are too large for the caches.", formats(&uncached)));
    let brief = Some(chain!(cached, uncached).join(" ")).filter(|text| !text.is_empty())?;
    Some(Note::caveat(
        brief,
        "Their memory roof is a probe that rereads as many bytes, not DRAM's.",
    ))
}
