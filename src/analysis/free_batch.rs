//! Up to which batch a step costs hardly more than batch 1's.

use itertools::Itertools;

use super::limit::{LastPassing, Trial};
use crate::record::{Band, Batching, Claim, Point, Roofs};

/// The batching claim for one series.
#[derive(Default)]
pub(super) struct FreeBatch {
    pub claim: Claim,
    pub batch: Option<usize>,
    pub range: Option<Band<usize>>,
}

impl FreeBatch {
    /// `points` are a series, by rising batch.
    pub fn of(points: &[&Point], roofs: &Roofs) -> Self {
        let (single, top) = (points[0], points[points.len() - 1]);
        if single.batch > 1 || top.batch == 1 {
            return Self { batch: (single.batch == 1).then_some(1), ..Self::default() };
        }
        let free = last_free(points, roofs, points.iter().any(|point| point.extra));
        let claim = match free.batch {
            _ if !free.is_conclusive => Claim::Inconclusive,
            2.. => Claim::Holds,
            _ if throughput_gain(single, top) > Batching::FREE => Claim::Partly,
            _ if top.preempted => Claim::Inconclusive,
            _ => Claim::Fails,
        };
        match claim {
            Claim::Inconclusive => Self { claim, ..Self::default() },
            _ => Self { claim, batch: Some(free.batch), range: free.range },
        }
    }
}

/// Of a series that begins with batch 1. If it was sought `exactly`, its range covers the batches that did not run.
pub(super) fn last_free(points: &[&Point], roofs: &Roofs, exactly: bool) -> LastPassing {
    let trials = points[1..].iter().map(|it| Trial::new(it, points[0], Batching::FREE, roofs));
    LastPassing::find(1, &trials.collect_vec(), exactly)
}

/// Rows or sequences per second of `point`, over those of `base`.
pub(super) fn throughput_gain(base: &Point, point: &Point) -> f64 {
    base.seconds / point.seconds * point.batch as f64 / base.batch as f64
}
