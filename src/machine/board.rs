//! How the leader hands a job to the spinning helpers, and learns that it is done.
//!
//! Each line has one writer, so a hand-over is one transfer out and one back, whatever the number of threads.
//! A helper looks at a job only after it has claimed a slice of it, and the leader waits for every slice.
//! So the leader never waits for a helper that has not started, and more threads than cores cost little.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::RwLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;

use super::foresight::{Foresight, Upcoming};
use super::prefetch;
use super::queue::{Claim, Queue, SLICES, Ticket};

/// Gets a worker's number and its claims of units.
type Work<'a> = &'a (dyn Fn(usize, &mut dyn Iterator<Item = Range<usize>>) + Sync);

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub work: Work<'a>,
    pub units: usize,
    /// What to fetch after it.
    pub upcoming: [Upcoming; 2],
}

const DISMISSED: u64 = u64::MAX;
const RESTING: u64 = u64::MAX - 1;

pub(super) struct Board {
    notice: CachePadded<Notice>,
    queue: Queue,
    /// For each worker, the slices that it has finished in all jobs so far.
    finished: Vec<CachePadded<AtomicUsize>>,
    panicked: CachePadded<AtomicBool>,
    /// Held by the leader while the helpers are to sleep.
    rest: RwLock<()>,
    sleepers: AtomicUsize,
}

/// On one cache line, so that a helper learns of a job in one transfer.
struct Notice {
    /// The job's number times `2 · SLICES`, plus its grain.
    ticket: AtomicU64,
    job: UnsafeCell<Job<'static>>,
}

const NEXT_JOB: u64 = 2 * SLICES as u64;

// SAFETY: the leader writes `job` only when every slice is finished, and a helper reads it only while it holds one.
unsafe impl Sync for Notice {}

impl Board {
    pub fn new(workers: usize) -> Self {
        let job = Job { work: &|_, _| (), units: 0, upcoming: Default::default() };
        Self {
            notice: CachePadded::new(Notice {
                ticket: AtomicU64::new(0),
                job: UnsafeCell::new(job),
            }),
            queue: Queue::new(workers),
            finished: (0..workers).map(|_| CachePadded::default()).collect(),
            panicked: CachePadded::default(),
            rest: RwLock::default(),
            sleepers: AtomicUsize::new(0),
        }
    }

    /// Runs `job` on the leader and the helpers, in claims of at least `grain` units. Only the leader may call it.
    pub fn post(&self, job: Job, grain: usize, leader: &mut Leader) {
        leader.jobs += 1;
        let ticket = Ticket { job: leader.jobs, grain: self.queue.grain(job.units, grain) };
        // SAFETY: the last job is finished. This one is too before its borrow ends, panic or not.
        unsafe { *self.notice.job.get() = std::mem::transmute::<Job, Job<'static>>(job) };
        self.notice.ticket.store(ticket.job * NEXT_JOB + ticket.grain as u64, Release);

        let outcome = self.take_part(ticket, 0);
        leader.foresight.aim(job.upcoming, 0, self.finished.len());
        let all = (ticket.job as usize).wrapping_mul(SLICES * self.finished.len());
        let finished = || {
            self.finished
                .iter()
                .fold(0, |sum: usize, slices| sum.wrapping_add(slices.load(Acquire)))
        };
        wait_for(&mut leader.foresight, || (finished() == all).then_some(()));
        if let Some((_, Err(payload))) = outcome {
            panic::resume_unwind(payload);
        }
        assert!(!self.panicked.load(Relaxed), "a worker panicked");
    }

    /// Puts the helpers to sleep while `work` runs, which must post no job. Only the leader may call it.
    pub fn rest<R>(&self, work: impl FnOnce() -> R) -> R {
        let asleep = self.rest.write();
        let last_job = self.notice.ticket.swap(RESTING, Release);
        let result = work();
        // Nothing is left of that job, so a helper that takes it for a new one claims nothing.
        self.notice.ticket.store(last_job, Release);
        drop(asleep);
        // The next job may be timed, and must not pay for their waking.
        wait_for(&mut Foresight::default(), || (self.sleepers.load(Relaxed) == 0).then_some(()));
        result
    }

    pub fn dismiss(&self) {
        self.notice.ticket.store(DISMISSED, Release);
    }

    /// Takes part in each job until dismissed.
    pub fn help(&self, worker: usize) {
        let (mut seen, mut foresight) = (0, Foresight::default());
        loop {
            seen = wait_for(&mut foresight, || {
                self.queue.hold(worker);
                Some(self.notice.ticket.load(Acquire)).filter(|&ticket| ticket != seen)
            });
            if seen == DISMISSED {
                return;
            } else if seen == RESTING {
                self.sleepers.fetch_add(1, Relaxed);
                drop(self.rest.read());
                self.sleepers.fetch_sub(1, Relaxed);
                seen = 0;
                continue;
            }
            let ticket = Ticket { job: seen / NEXT_JOB, grain: (seen % NEXT_JOB) as usize };
            if let Some((upcoming, _)) = self.take_part(ticket, worker) {
                foresight.aim(upcoming, worker, self.finished.len());
            }
        }
    }

    /// Works until nothing is left to claim. `None` if nothing was.
    fn take_part(
        &self,
        ticket: Ticket,
        worker: usize,
    ) -> Option<([Upcoming; 2], std::thread::Result<()>)> {
        let mut slices = 0;
        let mut claims = self
            .queue
            .claims(ticket, worker)
            .inspect(|claim| slices += claim.slices.len())
            .peekable();
        claims.peek()?;
        // SAFETY: until this worker reports its slices, the leader keeps the job alive and in place.
        let Job { work, units, upcoming } = unsafe { *self.notice.job.get() };
        prefetch::start_of(work, prefetch::read);
        let units_of = |claim: Claim| self.queue.units(units, &claim);
        let mut claims = claims.map(units_of).filter(|units| !units.is_empty());
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(worker, &mut claims)));
        // After a panic the rest must still be claimed, or the job would never end.
        claims.for_each(drop);
        if outcome.is_err() && worker > 0 {
            self.panicked.store(true, Relaxed);
        }
        let finished = &self.finished[worker];
        finished.store(finished.load(Relaxed).wrapping_add(slices), Release);
        Some((upcoming, outcome))
    }
}

/// What only the leader needs.
#[derive(Default)]
pub(super) struct Leader {
    jobs: u64,
    foresight: Foresight,
}

/// Fetches what is coming, then spins for some tens of microseconds, which covers the gap between steps, and then yields.
pub(super) fn wait_for<T>(foresight: &mut Foresight, ready: impl Fn() -> Option<T>) -> T {
    const SPINS: u64 = 2000;
    let mut attempts = 0;
    loop {
        if let Some(result) = ready() {
            return result;
        }
        attempts += u64::from(!foresight.fetch());
        if attempts < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}
