//! Keeps data cold: each step takes the next of so many copies that no cache can hold them.

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::machine::{Machine, Pages, Team};
use crate::record::Disturbance;
use crate::units::Bytes;

/// Equal buffers, used in turn.
pub(crate) struct Rotation {
    pages: Pages,
    len: usize,
    turn: Cell<usize>,
}

impl Rotation {
    /// Makes `copies` of the `len` bytes that `write` puts into a zeroed buffer.
    pub fn new(
        team: &Team,
        len: usize,
        copies: usize,
        write: impl FnOnce(&mut [u8]),
    ) -> Result<Self> {
        const PIECE: usize = 64 << 10;
        let mut pages = Pages::new(len * copies)?;
        let (first, rest) = pages.split_at_mut(len);
        write(first);
        // Each copy is shared out as a step will share it, so workers touch first what they will read.
        for copy in rest.chunks_mut(len) {
            team.share_chunks(copy, PIECE, |index, piece| {
                piece.copy_from_slice(&first[index * PIECE..][..piece.len()])
            });
        }
        Ok(Self { pages, len, turn: Cell::new(0) })
    }

    /// The copy that has gone unread the longest.
    pub fn next(&self) -> &[u8] {
        let start = self.turn.get();
        self.turn.set((start + self.len) % self.pages.len());
        &self.pages[start..start + self.len]
    }
}

/// The memory that a run needs.
pub(crate) struct Demand {
    /// One copy of each thing that rotates, the bandwidth probe aside.
    pub rotating: Vec<Bytes>,
    /// Everything else.
    pub fixed: Bytes,
    /// How to ask for less.
    pub remedy: &'static str,
}

/// How large each rotation of a run is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pools {
    each: Bytes,
    /// All rotations together, over all caches together.
    times_cache: f64,
}

impl Pools {
    /// What one step of the bandwidth probe reads.
    pub const PROBE_STEP: Bytes = Bytes::mib(32);

    /// Sizes the rotations for this machine's caches, or smaller if memory is short.
    ///
    /// Caches resist a scan by keeping part of it, so a pool must be many times their size: at 4
    /// times, reads came out 10% fast. The rotations of a run evict each other, so their sum counts.
    pub fn plan(machine: &Machine, demand: &Demand, quick: bool) -> Result<Self> {
        let cache: Bytes = machine.host().caches.iter().map(|level| level.total()).sum();
        let rotating = || demand.rotating.iter().chain([&Self::PROBE_STEP]);
        let total = |each: Bytes| rotating().map(|&copy| copy * copies(each, copy)).sum::<Bytes>();

        // The floor also covers caches that the system does not report.
        let together =
            (cache * 32).clamp(Bytes::mib(1024), Bytes::mib(4096)).0 / if quick { 2 } else { 1 };
        let wanted =
            Bytes(together / rotating().count() as u64).max(cache * if quick { 2 } else { 4 });
        let available = machine.available_memory();
        let fits = |each: &Bytes| (total(*each) + demand.fixed).0 <= available.0 / 8 * 7;

        let least = Bytes(cache.max(Bytes::mib(32)).0 * 2 / rotating().count() as u64);
        let smaller = |each: &Bytes| (*each > least).then(|| Bytes(each.0 / 8 * 7).max(least));
        let each = std::iter::successors(Some(wanted), smaller).find(fits).ok_or_else(|| {
            Error::TooBig {
                needed: Bytes((total(least) + demand.fixed).0 / 7 * 8),
                available,
                remedy: if fits(&Bytes(1)) {
                    "most of it is to keep the caches from holding the data, so free some memory"
                } else {
                    demand.remedy
                },
            }
        })?;
        let times_cache =
            if each < wanted { total(each) / cache.max(Bytes::mib(32)) } else { f64::INFINITY };
        Ok(Self { each, times_cache })
    }

    /// How many copies of this size make a rotation.
    pub fn copies(self, copy: Bytes) -> usize {
        copies(self.each, copy) as usize
    }

    /// A warning, if short memory has left the pools too small to trust.
    pub fn shortfall(self) -> Option<Disturbance> {
        (self.times_cache < 8.0).then_some(Disturbance::SmallPool { times_cache: self.times_cache })
    }
}

fn copies(pool: Bytes, copy: Bytes) -> u64 {
    pool.0.div_ceil(copy.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MATRIX: Bytes = Bytes::mib(64);

    fn plan(caches: &[(u8, Bytes, usize)], memory: Bytes, matrix: Bytes) -> Result<Pools> {
        let demand = Demand { rotating: vec![matrix], fixed: matrix, remedy: "shrink it" };
        Pools::plan(&Machine::imagined(2, caches, memory), &demand, false)
    }

    #[test]
    fn a_rotation_is_many_times_the_cache_whatever_the_matrix() {
        for matrix in [Bytes::kib(1), Bytes::mib(1), MATRIX, Bytes::mib(2000)] {
            let pools = plan(&[(3, Bytes::mib(32), 2)], Bytes::mib(16_000), matrix).unwrap();
            assert!(matrix * pools.copies(matrix) as u64 >= Bytes::mib(512));
            assert_eq!(pools.shortfall(), None);
        }
    }

    #[test]
    fn a_host_that_reports_no_cache_gets_a_full_pool() {
        assert_eq!(plan(&[], Bytes::mib(8000), MATRIX).unwrap().copies(MATRIX), 8);
    }

    #[test]
    fn a_small_container_on_a_large_cache_gets_a_smaller_pool_or_a_refusal() {
        let limit = Bytes::mib(1024);
        let pools = plan(&[(3, Bytes::mib(256), 2)], limit, MATRIX).unwrap();
        assert!(MATRIX * (2 * pools.copies(MATRIX) as u64 + 1) < limit);
        assert!(
            matches!(pools.shortfall(), Some(Disturbance::SmallPool { times_cache }) if times_cache < 4.0)
        );

        let error = plan(&[(3, Bytes::mib(504), 2)], limit, MATRIX).unwrap_err().to_string();
        assert!(error.contains("only 1 GiB is available") && error.contains("caches"), "{error}");
        assert!(plan(&[], limit, limit).unwrap_err().to_string().ends_with("shrink it"));
    }

    #[test]
    fn every_copy_is_written_and_used_in_turn() {
        Machine::detect().workers(2).unwrap().run(|team| {
            let pattern: Vec<u8> = (0..200_000).map(|at| (at % 251 + 1) as u8).collect();
            let rotation =
                Rotation::new(team, pattern.len(), 3, |first| first.copy_from_slice(&pattern))
                    .unwrap();
            let turns = [(); 4].map(|()| rotation.next());
            assert!(turns.iter().all(|copy| *copy == pattern));
            assert_eq!(
                turns.map(|copy| (copy.as_ptr().addr() - turns[0].as_ptr().addr()) / pattern.len()),
                [0, 1, 2, 0]
            );
        });
    }
}
