//! How long to sample, and how far a run has come.

use std::ops::ControlFlow;

use crate::record::Round;
use crate::units::Seconds;

/// No median rests on fewer rounds.
const FEWEST_STEADY: usize = 3;
/// How far a disturbed run may overrun its time, to collect steady rounds or to see whether a fall lasts.
const MOST_OVERRUN: f64 = 1.15;

/// How far one thread count's work has come.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Status {
    /// From 0 to 1.
    pub done: f64,
    /// `None` until the roofs are known.
    pub time_left: Option<Seconds>,
}

/// Hears the status, and says whether to go on.
pub(crate) type Checkpoint<'a> = &'a dyn Fn(Status) -> ControlFlow<()>;

/// How long to sample.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub time: Seconds,
    pub fewest_rounds: usize,
    pub most_rounds: usize,
    /// How often a short task is timed in one visit. On a shared host, bandwidth varies by a tenth from
    /// one millisecond to the next, and one timing would show that.
    pub turns: usize,
    /// Whether its first probe runs between those turns too.
    pub probes_between: bool,
    /// The time for more samples of the points that are in doubt, as a share of the rounds' time.
    pub follow_up: f64,
}

impl Effort {
    pub const FULL: Self = Self {
        time: Seconds(13.0),
        fewest_rounds: 5,
        most_rounds: 30,
        turns: 4,
        probes_between: true,
        follow_up: 0.08,
    };
    pub const QUICK: Self = Self {
        time: Seconds(1.2),
        fewest_rounds: 3,
        most_rounds: 15,
        turns: 3,
        probes_between: false,
        follow_up: 0.4,
    };

    /// Whether these `rounds`, which took until `elapsed`, are enough.
    pub(super) fn is_spent(self, rounds: &[Round], elapsed: Seconds) -> bool {
        let steady = rounds.iter().filter(|round| round.steady).count();
        let is_unsettled =
            3 * steady < 2 * rounds.len() || rounds.last().is_some_and(|it| !it.steady);
        let allowed = self.time * if is_unsettled { MOST_OVERRUN } else { 1.0 };
        let middle_of_next = elapsed * (1.0 + 0.5 / rounds.len() as f64);
        let may_go_on = middle_of_next < allowed && steady < self.most_rounds;
        // A quarter of the rounds since the last fall are always steady, so the wait for three is bounded.
        rounds.len() >= self.fewest_rounds && steady >= FEWEST_STEADY && !may_go_on
    }

    /// The status after so many `rounds`. The steps that the fewest rounds still lack take `needed`.
    pub(super) fn status(self, rounds: f64, elapsed: Seconds, needed: Seconds) -> Status {
        let by_time = (elapsed / self.time).max(rounds / self.most_rounds as f64);
        Status {
            done: by_time.min(rounds / self.fewest_rounds as f64).min(1.0),
            time_left: Some(Seconds(needed.0.max(self.time.0 * (1.0 - by_time)))),
        }
    }
}
