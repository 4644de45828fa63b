//! Times some work, and tells whether its threads kept their CPUs.

use std::time::Instant;

use crate::error::Result;
use crate::machine::{Team, Usage};
use crate::units::Seconds;

/// One timed stretch of work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub seconds: Seconds,
    /// The share of them in which no thread was kept from its CPU, at least.
    pub running_share: f64,
    /// Of the team, if it did the work and the system tells.
    pub usage: Option<Usage>,
}

impl Timing {
    pub fn new(seconds: Seconds, usage: Option<Usage>) -> Self {
        Self { seconds, running_share: usage.map_or(1.0, |usage| usage.least_share), usage }
    }

    /// Whether no thread lost its CPU.
    pub fn is_clean(self) -> bool {
        self.running_share >= Usage::UNDISTURBED
    }
}

pub(crate) trait Clock {
    fn now(&self) -> Seconds;

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Timing>;

    fn since(&self, start: Seconds) -> Seconds {
        Seconds(self.now().0 - start.0)
    }
}

/// The wall clock, and the CPU time of each thread of a team.
pub(crate) struct TeamClock<'a> {
    team: &'a Team<'a>,
    start: Instant,
}

impl<'a> TeamClock<'a> {
    pub fn new(team: &'a Team) -> Self {
        Self { team, start: Instant::now() }
    }
}

impl Clock for TeamClock<'_> {
    fn now(&self) -> Seconds {
        Seconds(self.start.elapsed().as_secs_f64())
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Timing> {
        let (seconds, usage) = self.team.with_usage(|| {
            let start = self.now();
            work().map(|()| self.since(start))
        });
        Ok(Timing::new(seconds?, usage))
    }
}
