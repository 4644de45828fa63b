//! Samples that the results so far ask for: extra batches, and more of the points that are in doubt.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{Entry, Survey};
use crate::analysis::{self, Gap};
use crate::error::Result;
use crate::measure::effort::Effort;
use crate::measure::sampler::Sampler;
use crate::record::{Point, Roofs};
use crate::units::Seconds;

/// A doubt that so many more samples leave is not one of chance.
const MOST_PASSES: usize = 12;

/// Reports progress, and says whether to go on.
type Report<'r> = &'r dyn Fn(&Sampler) -> ControlFlow<()>;

/// The results so far. Each point's slot has the same index as the point.
struct Interim {
    roofs: Roofs,
    slots: Vec<usize>,
    points: Vec<Point>,
}

impl Survey<'_> {
    fn interim(&self) -> Interim {
        let roofs = self.roofs("", None);
        let (slots, points) = self.points(&roofs).unzip();
        Interim { roofs, slots, points }
    }

    /// After the last round, samples the points that are in doubt again, for about so much `time`.
    pub(super) fn follow_up(
        &mut self,
        effort: Effort,
        time: Seconds,
        report: Report,
    ) -> Result<ControlFlow<()>> {
        let began = self.sampler.clock.now();
        for _ in 0..MOST_PASSES {
            if self.add_extra_batches(analysis::gap_in_a_range, effort, report)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let Interim { roofs, slots, points } = self.interim();
            let mut left = time.0 - self.sampler.clock.since(began).0;
            let fits = |slot: &usize| {
                let length = self.sampler.slots[*slot].timer.length().0;
                (length < left).then(|| left -= length).is_some()
            };
            let doubtful = analysis::points_in_doubt(&points, &roofs).into_iter();
            let slots = doubtful.map(|point| slots[point]).filter(fits).collect_vec();
            if slots.is_empty() {
                return Ok(ControlFlow::Continue(()));
            }
            self.sampler.revisit(slots, effort)?;
            if report(&self.sampler).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.add_extra_batches(analysis::gap_after_a_free_batch, effort, report)
    }

    /// Leaves out the extra batches that never met the roofs' state. Their times would only bend the curve.
    pub(super) fn drop_stray_extras(&mut self) {
        let Interim { roofs, slots, points } = self.interim();
        for (slot, point) in slots.into_iter().zip(points) {
            if point.extra && !point.preempted && !analysis::is_comparable(&point, &roofs) {
                self.sampler.order.retain(|&other| other != slot);
            }
        }
    }

    /// Halves each gap that `next_gap` finds, until it finds none.
    pub(super) fn add_extra_batches(
        &mut self,
        next_gap: fn(&[Point], &Roofs) -> Option<Gap>,
        effort: Effort,
        report: Report,
    ) -> Result<ControlFlow<()>> {
        while let Some(rebatch) = &self.rebatch {
            let Interim { roofs, slots, points } = self.interim();
            let Some(gap) = next_gap(&points, &roofs) else { break };
            if report(&self.sampler).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let after = slots[gap.after];
            let origin = self.entries[&after].origin;
            let (subject, task) = rebatch(origin, gap.middle);
            let place = 1 + self.sampler.order.iter().take_while(|&&slot| slot != after).count();
            let slot = self.insert(place, Entry { subject, origin, is_extra: true }, task);
            self.expect(slot);
            self.sampler.prepare(slot)?;
            self.sampler.revisit(vec![slot; roofs.rounds.len()], effort)?;
        }
        Ok(ControlFlow::Continue(()))
    }
}
