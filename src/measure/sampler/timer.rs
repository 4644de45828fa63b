//! One task, and every time that it has taken.

use super::task::Task;
use crate::error::Result;
use crate::measure::breakdown::Breakdown;
use crate::measure::clock::{Clock, Timing};
use crate::measure::retake::Retakes;
use crate::statistics::median;
use crate::units::Seconds;

/// A take repeats its step until it lasts this long: over ten thousand ticks of any clock, and under a time slice.
pub(super) const SHORTEST_TAKE: Seconds = Seconds(1.5e-3);

/// The time of one step.
#[derive(Clone, Copy, Debug)]
pub(in crate::measure) struct Take {
    pub seconds: Seconds,
    /// Whether no thread lost its CPU.
    pub is_clean: bool,
}

impl Take {
    /// The clean ones of `takes`, or all if none is.
    pub fn cleanest(
        takes: impl Iterator<Item = Self> + Clone,
    ) -> impl Iterator<Item = Self> + Clone {
        let any_is_clean = takes.clone().any(|take| take.is_clean);
        takes.filter(move |take| take.is_clean == any_is_clean)
    }

    /// The median of the cleanest.
    pub fn typical(takes: impl Iterator<Item = Self> + Clone) -> Self {
        let seconds = Seconds(median(Self::cleanest(takes.clone()).map(|take| take.seconds.0)));
        Self { seconds, is_clean: takes.into_iter().any(|take| take.is_clean) }
    }
}

pub(in crate::measure) struct Timer<'a> {
    task: Box<dyn Task + 'a>,
    /// Steps in a take. `None` until the task is checked.
    repeats: Option<usize>,
    /// What a step takes on the clock: as expected at first, and then as last seen.
    pub step: Seconds,
    pub retakes: Retakes,
}

impl<'a> Timer<'a> {
    pub fn new(task: Box<dyn Task + 'a>) -> Self {
        Self { task, repeats: None, step: Seconds(0.0), retakes: Retakes::default() }
    }

    pub fn is_checked(&self) -> bool {
        self.repeats.is_some()
    }

    /// What a take lasts on the clock.
    pub fn length(&self) -> Seconds {
        self.step * self.repeats.unwrap_or(1) as f64
    }

    /// Checks the task, and finds how many steps make a take.
    pub fn prepare(&mut self, clock: &dyn Clock) -> Result<()> {
        let start = clock.now();
        self.task.verify()?;
        let check = clock.since(start);
        // A step may take minutes, so one that is long by its roofs and by its check is not run again here.
        if self.step > SHORTEST_TAKE * 2.0 && check > SHORTEST_TAKE * 2.0 {
            (self.repeats, self.step) = (Some(1), check);
            return Ok(());
        }
        let mut repeats = 1;
        loop {
            self.repeats = Some(repeats);
            self.take(clock)?;
            // A cold start must not pass for a long step.
            let first = self.step;
            if first < SHORTEST_TAKE * 4.0 {
                self.take(clock)?;
                self.step.0 = self.step.0.min(first.0);
            }
            if self.length() >= SHORTEST_TAKE * 0.25 {
                self.repeats = Some(((SHORTEST_TAKE / self.step).round() as usize).max(1));
                return Ok(());
            }
            repeats *= 4;
        }
    }

    /// Times a step, with as many retakes as are worth trying. With a breakdown, the time is its total.
    pub fn take(&mut self, clock: &dyn Clock) -> Result<(Take, Option<Breakdown>)> {
        let (task, repeats) = (&mut self.task, self.repeats.expect("a checked task"));
        let attempt = || -> Result<(Timing, _)> {
            task.warm_up()?;
            Ok((task.time(repeats, clock)?, task.take_breakdown()))
        };
        let (timing, breakdown) = self.retakes.take(attempt)?;
        self.step = timing.seconds * (repeats as f64).recip();
        let seconds = breakdown.as_ref().map_or(self.step, Breakdown::total);
        Ok((Take { seconds, is_clean: timing.is_clean() }, breakdown))
    }
}
