//! Shares numbered units of work among workers.
//!
//! Each worker owns one contiguous run, so it reads one forward stream of memory that it touched
//! first. When its run is done it takes from the far end of the others', so a slow core holds
//! nobody back.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

/// A claim takes this fraction of what is left, so claims are few at first and fine at the end.
const CLAIM_DIVISOR: usize = 3;

/// For each worker, how many units are gone from the front of its run (low half) and the back.
pub(super) struct Queue(Vec<CachePadded<AtomicU64>>);

/// Part `index` of `0..total`, cut into `parts` near-equal parts.
pub(crate) fn even_part(total: usize, parts: usize, index: usize) -> Range<usize> {
    total * index / parts..total * (index + 1) / parts
}

impl Queue {
    pub fn new(workers: usize) -> Self {
        Self((0..workers).map(|_| CachePadded::default()).collect())
    }

    /// Makes every unit available again. No worker may be claiming.
    pub fn reset(&self) {
        self.0.iter().for_each(|taken| taken.store(0, Relaxed));
    }

    /// Passes `worker` its claims out of `units`, until no unit is left.
    pub fn drain(&self, units: usize, worker: usize, mut work: impl FnMut(Range<usize>)) {
        assert!(u32::try_from(units).is_ok(), "too many units of work");
        let workers = self.0.len();
        for owner in (worker..workers).chain(0..worker) {
            let run = even_part(units, workers, owner);
            let next = |taken: u64| {
                let left = run.start + taken as u32 as usize..run.end - (taken >> 32) as usize;
                let count = left.len().div_ceil(CLAIM_DIVISOR);
                match count {
                    0 => None,
                    _ if owner == worker => Some((left.start..left.start + count, count as u64)),
                    _ => Some((left.end - count..left.end, (count as u64) << 32)),
                }
            };
            let advance = |taken| next(taken).map(|(_, step)| taken + step);
            while let Some((claim, _)) =
                self.0[owner].fetch_update(Relaxed, Relaxed, advance).ok().and_then(next)
            {
                work(claim);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_goes_forward_through_its_own_run_and_then_takes_the_others() {
        let mut order = Vec::new();
        Queue::new(3).drain(100, 1, |claim| order.extend(claim));
        assert_eq!(order[..33], (33..66).collect::<Vec<_>>());
        order.sort();
        assert_eq!(order, (0..100).collect::<Vec<_>>());
    }

    #[test]
    fn a_stalled_worker_keeps_only_its_current_claim() {
        let queue = Queue::new(2);
        let (mut slow, mut fast) = (0, 0);
        queue.drain(96, 0, |claim| {
            slow += claim.len();
            queue.drain(96, 1, |claim| fast += claim.len());
        });
        assert_eq!((slow, fast), (16, 80));
    }
}
