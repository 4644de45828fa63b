//! Lets several runs of one workload share a machine whose speed keeps changing.
//!
//! The next step goes to the run that has done the smallest share of its expected time. So they start together,
//! end together, and spend equal shares of their time in any slow stretch.

use itertools::Itertools;

use super::Scheduler;
use crate::model::Load;
use crate::units::Seconds;

pub(crate) struct Turns<F> {
    /// A rough time for a step. It only orders the turns, and enters no result.
    expected: F,
    totals: Vec<Seconds>,
    shares_done: Vec<f64>,
}

impl<F: Fn(&[Load]) -> Seconds> Turns<F> {
    /// `trials` are copies of the runs, to be simulated.
    pub fn new<'a>(trials: impl IntoIterator<Item = Scheduler<'a>>, expected: F) -> Self {
        let totals = trials.into_iter().map(|it| it.simulate(&expected).busy_seconds).collect_vec();
        Self { expected, shares_done: vec![0.0; totals.len()], totals }
    }

    /// The expected time of all the runs together.
    pub fn total(&self) -> Seconds {
        self.totals.iter().copied().sum()
    }

    /// The share of that which has had its turn.
    pub fn share_done(&self) -> f64 {
        let done = self.totals.iter().zip(&self.shares_done).map(|(&total, &share)| total * share);
        (done.sum::<Seconds>() / self.total()).min(1.0)
    }

    /// Which of `runs` takes its coming step now. `None` when all are done.
    pub fn next(&mut self, runs: &[Scheduler]) -> Option<usize> {
        let share_of_step = |run: usize| {
            let loads = runs[run].batch().map(|request| request.load()).collect_vec();
            (run, (self.expected)(&loads) / self.totals[run])
        };
        // By the middle of its step, a long prefill runs halfway through the others' short steps, not before them.
        let middle = |&(run, share): &(usize, f64)| self.shares_done[run] + share / 2.0;
        let unfinished = (0..runs.len()).filter(|&run| !runs[run].is_done());
        let (turn, share) =
            unfinished.map(share_of_step).min_by(|a, b| middle(a).total_cmp(&middle(b)))?;
        self.shares_done[turn] += share;
        Some(turn)
    }
}
