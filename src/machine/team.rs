//! Threads that stay awake for a whole experiment.
//!
//! A small product takes a few microseconds, less than it takes to wake a sleeping thread. So one
//! rayon broadcast lasts for the experiment: worker 0 leads, and the rest spin until it posts a job.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::board::{Board, Job, Leader, wait_for};
use super::core_caches::CoreCaches;
use super::foresight::{Foresight, Upcoming};
use super::pages::Pages;
use crate::error::{Error, Result};

/// What the system calls each worker.
pub(super) const THREAD_NAME: &str = "ridgewalk-team";

/// A pool of threads, asleep until [`Workers::run`]. Get one from [`Machine::workers`](super::Machine::workers).
#[derive(Debug)]
pub struct Workers {
    pool: ThreadPool,
    cpus: usize,
    caches: CoreCaches,
}

impl Workers {
    /// The most threads that may be asked for.
    pub const MAX: usize = 1024;

    pub(crate) fn check(threads: usize) -> Result<()> {
        let problem =
            || Error::Invalid(format!("threads must be from 1 to {}, not {threads}", Self::MAX));
        (1..=Self::MAX).contains(&threads).then_some(()).ok_or_else(problem)
    }

    pub(super) fn start(threads: usize, cpus: usize, pins: Option<Vec<usize>>) -> Result<Self> {
        Self::check(threads)?;
        let pin = move |worker: usize| {
            if let Some(cpus) = &pins {
                core_affinity::set_for_current(core_affinity::CoreId { id: cpus[worker] });
            }
        };
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|_| THREAD_NAME.into())
            .start_handler(pin)
            .build();
        let pool = pool.map_err(|cause| Error::Threads(threads, cause))?;
        Ok(Self { pool, cpus, caches: CoreCaches::default() })
    }

    pub(crate) fn with_caches(self, caches: CoreCaches) -> Self {
        Self { caches, ..self }
    }

    /// Runs `lead` with the threads at its call. They keep their cores busy until it returns.
    /// Panics if `lead` calls it again.
    ///
    /// ```
    /// let workers = ridgewalk::machine::Machine::detect().workers(2)?;
    /// assert_eq!(workers.run(|team| team.size()), 2);
    /// # Ok::<(), ridgewalk::Error>(())
    /// ```
    pub fn run<R: Send>(&self, lead: impl FnOnce(&Team) -> R + Send) -> R {
        assert!(
            self.pool.current_thread_index().is_none(),
            "these workers are already running; use their team"
        );
        let size = self.pool.current_num_threads();
        let board = Board::new(size);
        let lead = Mutex::new(Some(lead));
        let results = self.pool.broadcast(|context| {
            if context.index() > 0 {
                board.help(context.index());
                return None;
            }
            let team = Team {
                board: &board,
                size,
                at_once: size.min(self.cpus),
                caches: self.caches,
                scratch: RefCell::default(),
                upcoming: Cell::default(),
                leader: RefCell::default(),
            };
            let lead = lead.lock().ok()?.take()?;
            Some(lead(&team))
        });
        results.into_iter().flatten().next().expect("worker 0 leads")
    }
}

/// The leader's hold on the awake threads. Kernels take one to run on.
pub struct Team<'a> {
    board: &'a Board,
    size: usize,
    at_once: usize,
    caches: CoreCaches,
    scratch: RefCell<Option<Pages>>,
    upcoming: Cell<[Upcoming; 2]>,
    leader: RefCell<Leader>,
}

impl Team<'_> {
    /// The number of threads, the leader included.
    pub fn size(&self) -> usize {
        self.size
    }

    /// How many of them can run at the same time.
    pub(crate) fn at_once(&self) -> usize {
        self.at_once
    }

    /// The cache that each worker can count on.
    pub(crate) fn caches(&self) -> CoreCaches {
        self.caches
    }

    /// Says what the threads should fetch while they wait at the end of the next jobs.
    pub(crate) fn expect(&self, upcoming: [Upcoming; 2]) {
        self.upcoming.set(upcoming);
    }

    /// Runs `work` with the other threads asleep, so that their cores are free. It must not use the team.
    pub(crate) fn rest<R>(&self, work: impl FnOnce() -> R) -> R {
        self.board.rest(work)
    }

    /// Runs `work` once on every thread, with its number. None goes on until all have arrived.
    pub(super) fn on_each_thread(&self, work: impl Fn(usize) + Sync) {
        let (arrived, size) = (AtomicUsize::new(0), self.size);
        // A thread waits inside its own unit, and so cannot take another's.
        self.share(size, |claim| {
            work(claim.start);
            arrived.fetch_add(1, Relaxed);
            wait_for(&mut Foresight::default(), || (arrived.load(Relaxed) == size).then_some(()));
        });
    }

    /// Runs `work` on disjoint claims that cover `0..units`.
    pub(crate) fn share(&self, units: usize, work: impl Fn(Range<usize>) + Sync) {
        self.share_with(units, |_| (), |(), claim| work(claim));
    }

    /// As [`Self::share`]. A worker that gets any work first makes its own state, from its number.
    pub(crate) fn share_with<S>(
        &self,
        units: usize,
        start: impl Fn(usize) -> S + Sync,
        work: impl Fn(&mut S, Range<usize>) + Sync,
    ) {
        self.share_coarsely(units, 1, start, work);
    }

    /// As [`Self::share_with`], where a claim of fewer than `grain` units would cost more than it evens out.
    /// Half a grain is not worth handing over at all.
    pub(crate) fn share_coarsely<S>(
        &self,
        units: usize,
        grain: usize,
        start: impl Fn(usize) -> S + Sync,
        work: impl Fn(&mut S, Range<usize>) + Sync,
    ) {
        if self.size == 1 || units <= grain.div_ceil(2) {
            return work(&mut start(0), 0..units);
        }
        let work = move |worker, claims: &mut dyn Iterator<Item = Range<usize>>| {
            let mut state = None;
            claims.for_each(|claim| work(state.get_or_insert_with(|| start(worker)), claim));
        };
        let job = Job { work: &work, units, upcoming: self.upcoming.get() };
        self.board.post(job, grain, &mut self.leader.borrow_mut());
    }

    /// Runs `work` on each `len` items of `items`, with the chunk's number. The last may be shorter.
    pub(crate) fn share_chunks<T: Send>(
        &self,
        items: &mut [T],
        len: usize,
        work: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let total = items.len();
        let first = SharedPointer(items.as_mut_ptr());
        self.share(total.div_ceil(len), |claim| {
            for index in claim {
                let start = index * len;
                // SAFETY: the chunk lies within `items`, and no index is claimed twice.
                work(index, unsafe {
                    std::slice::from_raw_parts_mut(first.get().add(start), len.min(total - start))
                });
            }
        });
    }

    /// Lends `len` page-aligned bytes that are kept between calls, so that a step allocates nothing.
    pub(crate) fn with_scratch<R>(
        &self,
        len: usize,
        borrower: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R> {
        let mut scratch = self.scratch.borrow_mut();
        let pages = match scratch.take().filter(|pages| pages.len() >= len) {
            Some(pages) => pages,
            None => Pages::new(len.next_multiple_of(2 << 20))?,
        };
        Ok(borrower(&mut scratch.insert(pages)[..len]))
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        self.board.dismiss();
    }
}

/// A pointer through which workers write disjoint parts of one buffer.
pub(crate) struct SharedPointer<T>(pub *mut T);

// SAFETY: it only carries an address. Each use shows why its own access is exclusive.
unsafe impl<T: Send> Sync for SharedPointer<T> {}

impl<T> SharedPointer<T> {
    pub fn get(&self) -> *mut T {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn every_chunk_is_visited_once_with_any_number_of_threads() {
        for threads in [1, 2, 3, 16] {
            Workers::start(threads, 2, None).unwrap().run(|team| {
                for len in 0..300 {
                    let mut visits = vec![0; len];
                    team.share_chunks(&mut visits, 7, |index, chunk| {
                        chunk.iter_mut().for_each(|v| *v += index + 1)
                    });
                    assert!(visits.iter().enumerate().all(|(at, &v)| v == at / 7 + 1));
                }
            });
        }
    }

    #[test]
    fn each_thread_answers_for_itself() {
        for threads in [1, 2, 5] {
            Workers::start(threads, 2, None).unwrap().run(|team| {
                let answers = AtomicUsize::new(0);
                team.on_each_thread(|worker| {
                    let is_own = rayon::current_thread_index() == Some(worker);
                    answers.fetch_add(is_own.into(), Relaxed);
                });
                assert_eq!(answers.into_inner(), threads);
            });
        }
    }

    #[test]
    fn helpers_come_back_from_a_rest() {
        let all_inside = Barrier::new(3);
        Workers::start(3, 2, None).unwrap().run(|team| {
            for pause in [0, 0, 20, 0] {
                team.rest(|| std::thread::sleep(std::time::Duration::from_millis(pause)));
                team.share(3, |_| _ = all_inside.wait());
            }
        });
    }

    #[test]
    #[should_panic(expected = "a worker panicked")]
    fn a_helpers_panic_reaches_the_caller() {
        let both_inside = Barrier::new(2);
        Workers::start(2, 2, None).unwrap().run(|team| {
            team.share_with(
                2,
                |worker| worker,
                |&mut worker, _| {
                    both_inside.wait();
                    assert_eq!(worker, 0);
                },
            );
        });
    }
}
