//! Decides what each step of a server holds. Pure: it is told how long a step took, and reads no clock.
//!
//! Requests start in the order of their arrival, and each then takes all the pages that it will need.
//! So none is ever evicted, and none can starve.

mod ledger;
#[cfg(test)]
mod tests;
mod traffic;
mod turns;

use self::ledger::{Ledger, Stretch};
pub(crate) use self::traffic::Job;
pub(crate) use self::turns::Turns;
use super::Request;
use crate::model::Load;
use crate::record::{Capacity, Outcome, Policy};
use crate::units::Seconds;

impl Request<'_> {
    /// Its part in the step's cost.
    pub fn load(&self) -> Load {
        let Self { cached, tokens, outputs, .. } = *self;
        Load { sequences: 1, cached, new_tokens: tokens.len(), outputs }
    }
}

/// A request in the batch.
struct Running {
    job: Job,
    pages: Vec<usize>,
    /// Its prompt, and then what it has been given.
    tokens: Vec<u32>,
    cached: usize,
    /// How many tokens the coming step takes from it.
    taking: usize,
    /// When it arrived, or got its latest token.
    since: Seconds,
}

impl Running {
    fn is_prefilling(&self) -> bool {
        self.cached < self.job.prompt
    }

    fn request(&self) -> Option<Request<'_>> {
        let end = self.cached + self.taking;
        (self.taking > 0).then(|| Request {
            pages: &self.pages,
            cached: self.cached,
            tokens: &self.tokens[self.cached..end],
            outputs: usize::from(end == self.tokens.len()),
        })
    }
}

/// One policy's way through one list of requests. Call [`Self::batch`] and [`Self::commit`] in turn.
pub(crate) struct Scheduler<'a> {
    policy: Policy,
    capacity: Capacity,
    vocabulary: usize,
    /// By arrival. Those before `started` are running or done.
    jobs: &'a [Job],
    started: usize,
    running: Vec<Running>,
    free: Vec<usize>,
    held: usize,
    /// The last request that found too few pages.
    short_of_pages: Option<usize>,
    now: Seconds,
    tokens_done: usize,
    tokens_in_all: usize,
    ledger: Ledger,
}

impl<'a> Scheduler<'a> {
    /// `pages` numbers the budget's pages. Each request must fit them.
    pub fn new(
        policy: Policy,
        capacity: Capacity,
        pages: std::ops::Range<usize>,
        jobs: &'a [Job],
        vocabulary: usize,
    ) -> Self {
        assert!(jobs.iter().all(|job| capacity.pages_for(job.tokens()) <= pages.len()));
        let mut scheduler = Self {
            policy,
            capacity,
            vocabulary,
            jobs,
            started: 0,
            running: Vec::new(),
            free: pages.rev().collect(),
            held: 0,
            short_of_pages: None,
            now: Seconds(0.0),
            tokens_done: 0,
            tokens_in_all: jobs.iter().map(|job| job.tokens()).sum(),
            ledger: Ledger::default(),
        };
        scheduler.plan();
        scheduler
    }

    pub fn is_done(&self) -> bool {
        self.running.is_empty()
    }

    /// Whether any request has had a token.
    pub fn has_answered(&self) -> bool {
        !self.ledger.first_tokens.is_empty()
    }

    /// The share of the tokens that have passed through the model.
    pub fn progress(&self) -> f64 {
        self.tokens_done as f64 / self.tokens_in_all as f64
    }

    /// The coming step.
    pub fn batch(&self) -> impl Iterator<Item = Request<'_>> {
        self.running.iter().filter_map(Running::request)
    }

    /// Takes the step's time and its tokens, one for each output in order, and plans the next.
    pub fn commit(&mut self, took: Seconds, tokens: impl IntoIterator<Item = u32>) {
        let prefilling = self.running.iter().filter(|it| it.is_prefilling()).count();
        self.ledger.steps.push(Stretch {
            start: self.now,
            took,
            decoding: self.running.len() - prefilling,
            prefilling,
            sequences: self.batch().count(),
            pages: self.held,
        });
        self.now = self.now + took;

        let mut tokens = tokens.into_iter();
        self.running.retain_mut(|running| {
            self.ledger.prompt_tokens += if running.is_prefilling() { running.taking } else { 0 };
            running.cached += running.taking;
            self.tokens_done += running.taking;
            if running.cached == running.tokens.len() {
                let waits = if running.cached == running.job.prompt {
                    &mut self.ledger.first_tokens
                } else {
                    &mut self.ledger.later_tokens
                };
                waits.push(Seconds(self.now.0 - running.since.0));
                running.tokens.push(tokens.next().expect("a token for each output"));
                running.since = self.now;
            }
            let goes_on = running.cached < running.job.tokens();
            if !goes_on {
                self.ledger.served += 1;
                self.held -= running.pages.len();
                self.free.append(&mut running.pages);
            }
            goes_on
        });
        self.plan();
    }

    /// Runs to the end with no model: `step` says how long each batch takes.
    pub fn simulate(mut self, mut step: impl FnMut(&[Load]) -> Seconds) -> Outcome {
        let mut loads = Vec::new();
        while !self.is_done() {
            loads.clear();
            loads.extend(self.batch().map(|request| request.load()));
            self.commit(step(&loads), std::iter::repeat(0));
        }
        self.outcome()
    }

    /// Sums up the run so far, which must have answered.
    pub fn outcome(&self) -> Outcome {
        self.ledger.outcome(self.jobs, self.capacity.pages)
    }

    fn plan(&mut self) {
        if self.policy == Policy::Continuous || self.running.is_empty() {
            self.admit();
        }
        let holds_decode =
            self.policy == Policy::Static && self.running.iter().any(Running::is_prefilling);
        let mut room = self.capacity.chunk_of(self.policy);
        for running in &mut self.running {
            if running.is_prefilling() {
                running.taking = room.min(running.job.prompt - running.cached);
                room -= running.taking;
            } else {
                running.taking = usize::from(!holds_decode);
            }
        }
    }

    fn admit(&mut self) {
        while let Some(&job) = self.jobs.get(self.started) {
            if self.running.is_empty() {
                self.now.0 = self.now.0.max(job.arrival.0);
            }
            if job.arrival > self.now || self.running.len() == self.capacity.max_batch {
                return;
            }
            let needed = self.capacity.pages_for(job.tokens());
            let Some(left) = self.free.len().checked_sub(needed) else {
                let is_new = self.short_of_pages.replace(self.started) != Some(self.started);
                self.ledger.waited_for_kv += usize::from(is_new);
                return;
            };
            self.running.push(Running {
                job,
                pages: self.free.drain(left..).rev().collect(),
                tokens: job.prompt_tokens(self.vocabulary),
                cached: 0,
                taking: 0,
                since: job.arrival,
            });
            self.ledger.starts.push(self.now);
            self.held += needed;
            self.started += 1;
        }
    }
}
