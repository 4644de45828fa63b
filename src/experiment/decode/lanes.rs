//! Which pages of a bounded KV cache the sequences of a step read, so that all of them come from DRAM.
//!
//! Past the size of a pool, sequences share pages. Each thread works through a run of sequences, so each run
//! goes round a lane of pages of its own. In one common round, a thread could read what another had just cached.

use std::cell::Cell;

use super::plan::PAGE_TOKENS;
use super::round::Round;
use crate::model::Load;

/// What a cache must hold: so many steps of any load, or the pages that defeat the CPU's caches if those are fewer.
#[derive(Clone, Copy, Debug)]
pub(super) struct CacheNeed {
    pub steps: usize,
    pub cold_pages: usize,
}

/// How a cache is divided.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaneSize {
    lanes: usize,
    each: usize,
    /// The pages of the longest sequence.
    longest: usize,
}

fn pages_of(load: Load) -> usize {
    load.span().context.div_ceil(PAGE_TOKENS)
}

impl LaneSize {
    /// A sequence never meets a page twice: its KV heads are read one after another, so it would find it cached.
    pub fn new(loads: &[Load], threads: usize, need: CacheNeed) -> Self {
        let most =
            |amount: &dyn Fn(Load) -> usize| loads.iter().copied().map(amount).max().unwrap_or(1);
        let (lanes, longest) = (threads.min(most(&|load| load.sequences)), most(&pages_of));
        let in_a_step = most(&|load| load.sequences.div_ceil(lanes) * pages_of(load));
        let each = in_a_step.saturating_mul(need.steps).min(need.cold_pages.div_ceil(lanes));
        let each = (each.max(longest)..).find(|&count| is_prime(count)).expect("primes never end");
        Self { lanes, each, longest }
    }

    pub fn pages(self) -> usize {
        self.lanes * self.each
    }
}

/// With a prime count of pages, the windows of equally long sequences fall on different ones.
fn is_prime(count: usize) -> bool {
    count > 1 && (2..=count.isqrt()).all(|factor| !count.is_multiple_of(factor))
}

pub(super) struct Lanes {
    lanes: Vec<Round<usize>>,
    /// It moves on with each step, so that a small batch goes through all the lanes too.
    first: Cell<usize>,
}

impl Lanes {
    pub fn new(LaneSize { lanes, each, longest }: LaneSize) -> Self {
        let lane = |lane| Round::new(each, longest, |page| lane * each + page);
        Self { lanes: (0..lanes).map(lane).collect(), first: Cell::new(0) }
    }

    /// The pages of each sequence of the next step.
    pub fn next_step(&self, load: Load) -> impl Iterator<Item = &[usize]> {
        let count = self.lanes.len();
        let first = self.first.replace((self.first.get() + 1) % count);
        let lane_of = move |sequence| (first + sequence * count / load.sequences) % count;
        (0..load.sequences).map(move |sequence| self.lanes[lane_of(sequence)].take(pages_of(load)))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn a_page_is_read_again_only_by_its_own_thread_and_when_it_is_cold(
            batch in 1..70_usize, context in 0..40_000_usize, threads in 1..9_usize, cold in 20..400_usize,
        ) {
            let load = Load::decode(batch, context);
            let size = LaneSize::new(&[load, Load::decode(3, 10)], threads, CacheNeed { steps: 1, cold_pages: cold });
            let lanes = Lanes::new(size);
            for _ in 0..3 {
                let step = lanes.next_step(load).collect_vec();
                prop_assert!(step.iter().all(|pages| pages.iter().all_unique()));
                let reads = step.iter().enumerate().flat_map(|(sequence, pages)| {
                    pages.iter().map(move |&page| (page, sequence * threads / batch))
                });
                prop_assert!(reads.clone().unique().map(|(page, _)| page).all_unique());
                prop_assert!(reads.clone().all(|(page, _)| page < size.pages()));
                let distinct = reads.map(|(page, _)| page).unique().count();
                prop_assert!(distinct == batch * pages_of(load) || 2 * distinct >= cold, "{distinct}");
            }
        }
    }
}
