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
        self.next_part(self.len)
    }

    /// The same for a part of a copy. `len` must divide a copy's.
    pub fn next_part(&self, len: usize) -> &[u8] {
        let start = self.turn.get().next_multiple_of(len) % self.pages.len();
        self.turn.set(start + len);
        &self.pages[start..start + len]
    }

    /// The size of one copy.
    pub fn len(&self) -> usize {
        self.len
    }
}

/// The memory that a run needs.
pub(crate) struct Demand {
    /// One copy of each thing that rotates, the bandwidth probe aside.
    pub rotating: Vec<Bytes>,
    /// Bytes that they occupy for each byte that a step reads: 1, unless pages are partly empty.
    pub sparsity: u64,
    /// Everything else.
    pub fixed: Bytes,
    /// How to ask for less.
    pub remedy: &'static str,
}

/// How large the rotations of a run are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pools {
    each: Bytes,
    /// The size of all caches together.
    cache: Bytes,
    /// What one step of the bandwidth probe reads on all of the machine's cores.
    widest_step: Bytes,
    sparsity: u64,
    shrunk: bool,
}

impl Pools {
    /// What one step of the bandwidth probe reads: at least 4 MiB for each thread, so that the start and
    /// the end of a step are a small part of it.
    pub fn probe_step(threads: usize) -> Bytes {
        Bytes::mib(32) * threads.div_ceil(8) as u64
    }

    /// Sizes the rotations for this machine's caches, or smaller if memory is short.
    ///
    /// A cache resists a scan by keeping part of it, so a pool must be many times its size. With
    /// 32 MiB of L3, reads came out 10% fast from 128 MiB and 3% from 256. The probe runs most often,
    /// so it gets 16 times. Its reads come between those of every other rotation, so those get 8.
    pub fn plan(machine: &Machine, demand: &Demand) -> Result<Self> {
        let full = Self::full(machine, if demand.rotating.len() == 1 { 16 } else { 8 });
        Self { sparsity: demand.sparsity, ..full }.fit(machine, demand.remedy, |pools| {
            let rotations = demand.rotating.iter().map(|&copy| copy * pools.copies(copy) as u64);
            rotations.sum::<Bytes>() + demand.fixed
        })
    }

    /// The same for a run whose parts depend on the pools. `demand` gives their memory, the probe aside.
    pub fn plan_with(
        machine: &Machine,
        remedy: &'static str,
        demand: impl Fn(Self) -> Bytes,
    ) -> Result<Self> {
        Self::full(machine, 8).fit(machine, remedy, demand)
    }

    fn full(machine: &Machine, times_cache: u64) -> Self {
        // The floor covers caches that the system does not report.
        let cache = machine
            .host()
            .caches
            .iter()
            .map(|level| level.total())
            .sum::<Bytes>()
            .max(Bytes::mib(32));
        // Past a gibibyte, doubling costs a run more time and memory than it gains in accuracy.
        let each = (cache * times_cache).min(Bytes::mib(1024).max(cache * 4));
        let widest_step = Self::probe_step(machine.host().cores);
        Self { each, cache, widest_step, sparsity: 1, shrunk: false }
    }

    /// Shrinks them until the run fits.
    fn fit(
        self,
        machine: &Machine,
        remedy: &'static str,
        demand: impl Fn(Self) -> Bytes,
    ) -> Result<Self> {
        let (cache, available) = (self.cache, machine.available_memory());
        let needed = |&pools: &Self| {
            let total = demand(pools) + pools.probe_bytes();
            // The rest of the process, and of the system, needs some room too.
            Bytes(total.0 / 7 * 8)
        };
        let shrunk = |each| Self { each, shrunk: true, ..self };
        let smaller = |pools: &Self| {
            (pools.each > cache).then(|| shrunk(Bytes(pools.each.0 / 8 * 7).max(cache)))
        };
        let mut sizes = std::iter::successors(Some(self), smaller);
        sizes.find(|pools| needed(pools) <= available).ok_or_else(|| Error::TooBig {
            needed: needed(&shrunk(cache)),
            available,
            remedy: if needed(&shrunk(Bytes(1))) <= available {
                "most of it is to keep the caches from holding the data, so free some memory"
            } else {
                remedy
            },
        })
    }

    /// How much must be read before the same bytes are read again.
    pub fn size(self) -> Bytes {
        self.each
    }

    /// How many copies of this size make a rotation.
    pub fn copies(self, copy: Bytes) -> usize {
        (self.each * self.sparsity).0.div_ceil(copy.0) as usize
    }

    /// The size of the bandwidth probe's rotation.
    fn probe_bytes(self) -> Bytes {
        let wanted = (self.each * 2).min(self.cache * 16);
        Bytes(wanted.0.next_multiple_of(self.widest_step.0))
    }

    /// The step of the bandwidth probe on so many threads, and how many of them make its rotation.
    pub fn probe_rotation(self, threads: usize) -> (Bytes, usize) {
        let step = Self::probe_step(threads).min(self.widest_step);
        (step, (self.probe_bytes().0 / step.0) as usize)
    }

    /// A warning, if short memory has left the pools too small to trust.
    pub fn shortfall(self) -> Option<Disturbance> {
        let times_cache = self.each / self.cache;
        (self.shrunk && times_cache < 4.0).then_some(Disturbance::SmallPool { times_cache })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MATRIX: Bytes = Bytes::mib(64);

    fn plan(caches: &[(u8, Bytes, usize)], memory: Bytes, matrix: Bytes) -> Result<Pools> {
        let demand =
            Demand { rotating: vec![matrix], sparsity: 1, fixed: matrix, remedy: "shrink it" };
        Pools::plan(&Machine::imagined(2, caches, memory), &demand)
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
    fn partly_read_pages_need_a_larger_pool() {
        let demand = Demand { rotating: vec![MATRIX], sparsity: 4, fixed: MATRIX, remedy: "" };
        let pools = Pools::plan(&Machine::imagined(2, &[], Bytes::mib(8000)), &demand).unwrap();
        assert_eq!((pools.copies(MATRIX), pools.probe_rotation(2).1), (32, 16));
    }

    #[test]
    fn a_host_that_reports_no_cache_gets_a_full_pool() {
        assert_eq!(plan(&[], Bytes::mib(8000), MATRIX).unwrap().copies(MATRIX), 8);
    }

    #[test]
    fn a_small_container_on_a_large_cache_gets_a_smaller_pool_or_a_refusal() {
        let limit = Bytes::mib(1024);
        let pools = plan(&[(3, Bytes::mib(128), 2)], limit, MATRIX).unwrap();
        assert!(MATRIX * (pools.copies(MATRIX) as u64 + 1) + pools.probe_bytes() < limit);
        assert!(
            matches!(pools.shortfall(), Some(Disturbance::SmallPool { times_cache }) if times_cache < 4.0)
        );

        let error = plan(&[(3, Bytes::mib(504), 2)], limit, MATRIX).unwrap_err().to_string();
        assert!(error.contains("only 1 GiB is available") && error.contains("caches"), "{error}");
        assert!(plan(&[], limit, limit).unwrap_err().to_string().ends_with("shrink it"));
    }

    #[test]
    fn large_hosts_get_cold_pools_and_a_probe_step_for_every_thread() {
        for (cores, l3) in [(64, Bytes::mib(32)), (192, Bytes::mib(32)), (192, Bytes::mib(96))] {
            let caches = [(2, Bytes::mib(1), 1), (3, l3, 8)];
            let machine = Machine::imagined(cores, &caches, Bytes::mib(256 << 10));
            let cache = l3 * (cores as u64 / 8) + Bytes::mib(cores as u64);
            let pools = Pools::plan_with(&machine, "", |_| Bytes(0)).unwrap();
            assert!(pools.size() >= cache * 4 && pools.size() <= cache * 8);
            for threads in [1, 9, cores] {
                let (step, copies) = pools.probe_rotation(threads);
                assert!((4.0..=32.0).contains(&(step / Bytes::mib(threads as u64))));
                assert!(step * copies as u64 >= cache * 7 && step * copies as u64 <= cache * 10);
            }
        }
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
