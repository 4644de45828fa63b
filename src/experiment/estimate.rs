//! How long a run expects to go on.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::units::Seconds;

/// Tells any thread how long a run will still take. The run renews it before each report of progress.
///
/// ```
/// use ridgewalk::experiment::{self, Settings};
///
/// let machine = ridgewalk::machine::Machine::detect();
/// let settings = Settings { quick: true, ..Settings::for_machine(&machine) };
/// let show = |_| settings.estimate.time_left().into_iter().for_each(|left| println!("{left} left"));
/// experiment::roofs(&machine, &settings, &show)?;
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Estimate(Arc<Mutex<Option<(Instant, Seconds)>>>);

impl Estimate {
    /// `None` until the roofs are known.
    pub fn time_left(&self) -> Option<Seconds> {
        let (made, left) = (*self.0.lock().ok()?)?;
        Some(Seconds((left.0 - made.elapsed().as_secs_f64()).max(0.0)))
    }

    pub(super) fn set(&self, time_left: Option<Seconds>) {
        if let Ok(mut estimate) = self.0.lock() {
            *estimate = time_left.map(|left| (Instant::now(), left));
        }
    }
}
