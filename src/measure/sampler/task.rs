//! What the sampler asks of the work that it times.

use crate::error::Result;
use crate::measure::breakdown::Breakdown;
use crate::measure::clock::{Clock, Timing};

/// Something to time.
pub(crate) trait Task {
    fn step(&mut self) -> Result<()>;

    /// The time that so many steps take together.
    fn time(&mut self, steps: usize, clock: &dyn Clock) -> Result<Timing> {
        clock.time(&mut || (0..steps).try_for_each(|_| self.step()))
    }

    /// Runs one step and checks its result. Called once, before any timing.
    fn verify(&mut self) -> Result<()> {
        self.step()
    }

    /// Untimed work before each take, such as bringing back data that the other tasks have evicted.
    fn warm_up(&mut self) -> Result<()> {
        Ok(())
    }

    /// For a task that times its own operators, the mean of its steps since it was last asked.
    fn take_breakdown(&mut self) -> Option<Breakdown> {
        None
    }
}

/// A task made of two closures.
pub(crate) struct Timed<S, V> {
    pub step: S,
    pub verify: V,
    pub warm_up_steps: usize,
}

impl<S: Fn() -> Result<()>, V: Fn() -> Result<()>> Task for Timed<S, V> {
    fn step(&mut self) -> Result<()> {
        (self.step)()
    }

    fn verify(&mut self) -> Result<()> {
        (self.verify)()
    }

    fn warm_up(&mut self) -> Result<()> {
        (0..self.warm_up_steps).try_for_each(|_| self.step())
    }
}
