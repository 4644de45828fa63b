//! Up to which batch every step stays within a limit on its time, and how sure that is.

use super::noise::time_ratio_band;
use crate::record::{Band, Point, Roofs};

/// Whether the `larger` batch is within about a third of the `smaller`, or is its neighbour from 2 on.
/// A batch that the noise may move further is no answer.
fn is_near(smaller: usize, larger: usize) -> bool {
    3 * larger <= 4 * smaller + 1
}

/// One batch, held against the limit.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub batch: usize,
    /// By the times that are shown.
    pub passes: bool,
    surely_passes: bool,
    may_pass: bool,
    is_preempted: bool,
}

impl Trial {
    /// Whether a step of `point` takes at most `limit` times one of `base`.
    pub fn new(point: &Point, base: &Point, limit: f64, roofs: &Roofs) -> Self {
        let band = time_ratio_band(point, base, roofs);
        Self {
            batch: point.batch,
            passes: point.seconds / base.seconds <= limit,
            surely_passes: band.high <= limit,
            may_pass: band.low <= limit,
            is_preempted: point.preempted || base.preempted,
        }
    }
}

/// The batch up to which every trial passes.
pub(super) struct LastPassing {
    pub batch: usize,
    /// Where it may lie, if not exactly there.
    pub range: Option<Band<usize>>,
    pub is_conclusive: bool,
}

impl LastPassing {
    /// `trials` are of the batches after `first`, rising. If the batch is sought `exactly`, the range
    /// also covers those that did not run, and a later one that passes again.
    pub fn find(first: usize, trials: &[Trial], exactly: bool) -> Self {
        let last = |trials: &[Trial]| trials.last().map_or(first, |trial| trial.batch);
        let passing = &trials[..trials.iter().take_while(|it| it.passes).count()];
        let passed = trials.iter().rposition(|it| exactly && it.passes).unwrap_or(0);
        let may_pass = trials[passed..].iter().take_while(|it| it.may_pass).count();
        let (possible, failing) = trials.split_at(passed + may_pass);
        // A step does not get shorter as its batch grows, so a sure batch vouches for those before it.
        let sure = passing.iter().rposition(|it| it.surely_passes).map_or(0, |index| index + 1);
        let (low, batch) = (last(&passing[..sure]), last(passing));
        let high = failing.first().filter(|_| exactly).map_or(last(possible), |it| it.batch - 1);

        let is_narrow = is_near(low, batch) && is_near(batch, high);
        // One batch that sits on the limit is a close call, however far its neighbours are.
        let is_close_call = matches!(
            possible[sure.min(possible.len())..],
            [Trial { batch: only, is_preempted: false, .. }] if only == high && (!exactly || high == low + 1)
        );
        let range = (low < high).then_some(Band { low, high });
        Self { batch, range, is_conclusive: is_narrow || is_close_call }
    }
}
