//! What a run should still measure, given its points so far.

use itertools::{Itertools, chain};

use super::disturbance::HIGHEST_SHARE;
use super::free_batch::FreeBatch;
use super::limit::Trial;
use super::noise::other_pace;
use super::series::{self, members};
use crate::record::{Batching, Point, Roofs};

/// A range whose ends are further apart than this factor, and than one batch, is worth more samples.
const WIDEST_RANGE: f64 = 1.25;
/// A batch bears on the free batch unless its roof alone makes it this many times as slow as batch 1.
const NEAR_FREE: f64 = 1.5;

/// Batches that have not run, between a free batch and the first that is not.
pub(crate) struct Gap {
    /// The free batch's entry in the points.
    pub after: usize,
    pub middle: usize,
}

/// The series in which a free batch can be found: those whose batch 1 ran clean.
fn testable_series(points: &[Point]) -> impl Iterator<Item = Vec<usize>> {
    let all = chain!(series::of_matmul(points), series::of_decode(points));
    all.filter(|series| points[series[0]].batch == 1 && !points[series[0]].preempted)
}

/// The first gap whose ends can be trusted to hold a free batch between them, or the end of too wide a range.
pub(crate) fn gap_after_a_free_batch(points: &[Point], roofs: &Roofs) -> Option<Gap> {
    testable_series(points).find_map(|series| {
        let trial =
            |index: usize| Trial::new(&points[index], &points[series[0]], Batching::FREE, roofs);
        let gap_after = |passes: fn(Trial) -> bool| {
            let mut neighbours = series.iter().copied().tuple_windows();
            let (after, next) = neighbours.find(|&(_, next)| !passes(trial(next)))?;
            let is_sound = |index: usize| other_pace(&points[index], roofs).is_none();
            let middle = points[after].batch.midpoint(points[next].batch);
            let is_open = middle > points[after].batch && !points[after].preempted;
            (is_open && [series[0], after, next].into_iter().all(is_sound))
                .then_some(Gap { after, middle })
        };
        let is_inconclusive = || FreeBatch::of(&members(points, &series), roofs).batch.is_none();
        gap_after(|it| it.passes)
            .or_else(|| gap_after(|it| it.may_pass).filter(|_| is_inconclusive()))
    })
}

/// The entries of the points that more samples could help: those that leave a free batch in doubt, and then
/// those that seem to be of another state than the roofs.
pub(crate) fn points_in_doubt(points: &[Point], roofs: &Roofs) -> Vec<usize> {
    let unsettled = testable_series(points).filter(|it| !is_settled(&members(points, it), roofs));
    let deciding = unsettled.flat_map(|series| {
        let longest = points[series[0]].seconds * NEAR_FREE;
        series.into_iter().filter(move |&it| points[it].seconds * points[it].efficiency <= longest)
    });
    let is_astray = |it: &Point| other_pace(it, roofs).is_some() || it.efficiency > HIGHEST_SHARE;
    let astray = points.iter().positions(|it| !it.preempted && is_astray(it));
    deciding.chain(astray).unique().collect()
}

fn is_settled(series: &[&Point], roofs: &Roofs) -> bool {
    let FreeBatch { batch: Some(free), range, .. } = FreeBatch::of(series, roofs) else {
        return false;
    };
    let is_free = |point: &Point| Trial::new(point, series[0], Batching::FREE, roofs).passes;
    let is_free_again = series.iter().any(|it| it.batch > free && is_free(it));
    let is_narrow = range
        .is_none_or(|it| it.high == it.low + 1 || it.high as f64 <= WIDEST_RANGE * it.low as f64);
    is_narrow && !is_free_again
}
