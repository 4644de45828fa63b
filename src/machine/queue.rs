//! Shares numbered units of work among workers.
//!
//! Each worker owns one contiguous run, so it reads one forward stream of memory that it touched
//! first. When its run is done it takes from the far end of the others', so a slow core holds
//! nobody back.
//!
//! A line takes over 100 ns to cross between cores, so nothing is reset between jobs: a run is claimed in
//! a fixed number of slices, in a word that names its job and stays in its owner's cache.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::prefetch;

/// Slices in each worker's run.
pub(super) const SLICES: usize = 1 << 12;
/// A claim takes this fraction of what is left, so claims are few at first and fine at the end.
const CLAIM_DIVISOR: usize = 3;

// A run's word, from the bottom: slices gone from its front, those gone from its back, and the job's number.
const BACK: u64 = 1 << 13;
const JOB: u64 = 1 << 26;

pub(super) struct Queue(Vec<CachePadded<AtomicU64>>);

/// Part `index` of `0..total`, cut into `parts` near-equal parts.
#[inline(always)]
pub(crate) fn even_part(total: usize, parts: usize, index: usize) -> Range<usize> {
    total * index / parts..total * (index + 1) / parts
}

/// Which job to claim from. Jobs count from 1, and each begins when all slices of the last are claimed.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub job: u64,
    /// The fewest slices in a claim.
    pub grain: usize,
}

/// Slices of one worker's run.
pub(super) struct Claim {
    owner: usize,
    pub slices: Range<usize>,
}

impl Queue {
    pub fn new(workers: usize) -> Self {
        Self((0..workers).map(|_| CachePadded::default()).collect())
    }

    /// The slices that hold at least `grain` of so many `units`.
    pub fn grain(&self, units: usize, grain: usize) -> usize {
        (SLICES * grain).div_ceil(units.div_ceil(self.0.len())).min(SLICES)
    }

    /// Of so many `units`, those of `claim`. There may be none.
    pub fn units(&self, units: usize, claim: &Claim) -> Range<usize> {
        let run = even_part(units, self.0.len(), claim.owner);
        let unit = |slice: usize| run.start + slice * run.len() / SLICES;
        unit(claim.slices.start)..unit(claim.slices.end)
    }

    /// Takes `worker`'s word back from those who have looked at it, while it has nothing else to do.
    pub fn hold(&self, worker: usize) {
        prefetch::write(self.0[worker].as_ptr().cast());
    }

    /// `worker`'s claims, until no slice is left. Where a run is one claim, only worker 0 takes the others'.
    pub fn claims(&self, ticket: Ticket, worker: usize) -> impl Iterator<Item = Claim> {
        let runs = if ticket.grain == SLICES && worker > 0 { 1 } else { self.0.len() };
        let owners = (worker..self.0.len()).chain(0..worker).take(runs);
        owners.flat_map(move |owner| {
            std::iter::from_fn(move || self.claim(ticket, owner, owner == worker))
        })
    }

    fn claim(
        &self,
        Ticket { job, grain }: Ticket,
        owner: usize,
        from_front: bool,
    ) -> Option<Claim> {
        let fresh = job.wrapping_mul(JOB);
        let next = |word: u64| {
            let word = match fresh.wrapping_sub(word / JOB * JOB) {
                0 => word,
                JOB => fresh,
                // The job is over, and a later one has begun.
                _ => return None,
            };
            let left = (word % BACK) as usize..SLICES - (word % JOB / BACK) as usize;
            let count = left.len().div_ceil(CLAIM_DIVISOR).max(grain);
            match if count + grain / 2 >= left.len() { left.len() } else { count } {
                0 => None,
                count if from_front => Some((left.start..left.start + count, word + count as u64)),
                count => Some((left.end - count..left.end, word + count as u64 * BACK)),
            }
        };
        let before =
            self.0[owner].fetch_update(Relaxed, Relaxed, |word| next(word).map(|(_, after)| after));
        before.ok().and_then(next).map(|(slices, _)| Claim { owner, slices })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(
        queue: &Queue,
        job: u64,
        (units, grain): (usize, usize),
        worker: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let ticket = Ticket { job, grain: queue.grain(units, grain) };
        queue.claims(ticket, worker).map(move |claim| queue.units(units, &claim))
    }

    #[test]
    fn a_worker_goes_forward_through_its_own_run_and_then_takes_the_others() {
        let mut order: Vec<_> = units(&Queue::new(3), 1, (100, 1), 1).flatten().collect();
        assert_eq!(order[..33], (33..66).collect::<Vec<_>>());
        order.sort();
        assert_eq!(order, (0..100).collect::<Vec<_>>());
    }

    #[test]
    fn a_stalled_worker_keeps_only_its_current_claim() {
        let queue = Queue::new(2);
        let mut slow = units(&queue, 1, (96, 1), 0);
        assert_eq!(slow.next(), Some(0..16));
        assert_eq!(units(&queue, 1, (96, 1), 1).flatten().count(), 80);
        assert_eq!(slow.next(), None);
    }

    #[test]
    fn a_worker_that_is_late_gets_nothing_of_a_later_job() {
        let queue = Queue::new(2);
        assert_eq!(units(&queue, 1, (10, 5), 0).collect::<Vec<_>>(), [0..5, 5..10]);
        assert_eq!(units(&queue, 2, (10, 5), 0).next(), Some(0..5));
        assert_eq!(units(&queue, 1, (10, 1), 1).next(), None);
        assert_eq!(units(&queue, 2, (10, 5), 1).flatten().count(), 5);
    }
}
