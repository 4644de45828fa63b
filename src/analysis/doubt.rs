//! What a run should still measure, given its points so far.

use itertools::{Itertools, chain};

use super::disturbance::HIGHEST_SHARE;
use super::free_batch::{FreeBatch, last_free};
use super::limit::Trial;
use super::noise::{other_pace, shows_scatter};
use super::series::{self, members};
use crate::record::{Band, Batching, Point, Roofs};

/// A range whose ends are further apart than this factor, and than one batch, is worth more samples.
const WIDEST_RANGE: f64 = 1.25;
/// A batch bears on the free batch unless its roof alone makes it this many times as slow as batch 1.
const NEAR_FREE: f64 = 1.5;

/// Batches that have not run, between two that have.
pub(crate) struct Gap {
    /// The smaller one's entry in the points.
    pub after: usize,
    pub middle: usize,
}

/// The series in which a free batch can be found: those whose batch 1 ran clean.
fn testable_series(points: &[Point]) -> impl Iterator<Item = Vec<usize>> {
    let all = chain!(series::of_matmul(points), series::of_decode(points));
    all.filter(|series| points[series[0]].batch == 1 && !points[series[0]].preempted)
}

/// The first gap that may hold a free batch.
pub(crate) fn gap_after_a_free_batch(points: &[Point], roofs: &Roofs) -> Option<Gap> {
    testable_series(points).find_map(|series| {
        let free = last_free(&members(points, &series), roofs, false);
        gap_after(free.batch, &series, points, roofs)
    })
}

/// The same, or else one at an end of a range that is too wide for a claim.
pub(crate) fn gap_in_a_range(points: &[Point], roofs: &Roofs) -> Option<Gap> {
    let at_an_end = |series: Vec<usize>| {
        let members = members(points, &series);
        let is_too_wide = FreeBatch::of(&members, roofs).batch.is_none();
        let Band { low, high } = last_free(&members, roofs, false).range.filter(|_| is_too_wide)?;
        [low, high].into_iter().find_map(|end| gap_after(end, &series, points, roofs))
    };
    gap_after_a_free_batch(points, roofs).or_else(|| testable_series(points).find_map(at_an_end))
}

/// `None` if the next batch has run, or if the times around the gap cannot be trusted to place it.
fn gap_after(batch: usize, series: &[usize], points: &[Point], roofs: &Roofs) -> Option<Gap> {
    let mut neighbours = series.iter().copied().tuple_windows();
    let (after, next) = neighbours.find(|&(after, _)| points[after].batch == batch)?;
    let is_sound =
        [series[0], after, next].iter().all(|&it| other_pace(&points[it], roofs).is_none());
    let middle = batch.midpoint(points[next].batch);
    (middle > batch && is_sound && !points[after].preempted).then_some(Gap { after, middle })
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
    let first_costly = series.iter().find(|point| point.batch > free);
    let is_well_sampled = chain!([&series[0]], first_costly).all(|it| shows_scatter(it, roofs));
    is_narrow && is_well_sampled && !is_free_again
}
