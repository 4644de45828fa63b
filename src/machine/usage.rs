//! How much of their CPUs' time a team's threads got while some work ran.

use std::sync::OnceLock;

use super::Team;
use super::thread_clock::Reading;

/// Waiting threads spin, so on an idle machine every share is 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Usage {
    /// Over all the CPUs.
    pub share: f64,
    /// Of the thread that got least. The others wait for the work that it holds.
    pub least_share: f64,
    /// How many threads kept their CPUs.
    pub undisturbed_threads: usize,
}

impl Usage {
    /// A desktop's own chores leave a thread more of its CPU's time than this.
    pub const UNDISTURBED: f64 = 0.9;

    /// `shares` has one for each thread, and `cpus` of them can run at once.
    pub fn of(shares: &[f64], cpus: usize) -> Self {
        let shares = || shares.iter().map(|share| share.min(1.0));
        let share = (shares().sum::<f64>() / cpus as f64).min(1.0);
        // Threads that outnumber the CPUs take turns, so only their sum shows another program.
        let take_turns = shares().len() > cpus;
        Self {
            share,
            least_share: if take_turns { share } else { shares().fold(1.0, f64::min) },
            undisturbed_threads: shares().filter(|&share| share >= Self::UNDISTURBED).count(),
        }
    }
}

impl Team<'_> {
    /// Runs `work` once every thread is on a CPU. The usage is `None` where the system does not tell.
    pub(crate) fn with_usage<R>(&self, work: impl FnOnce() -> R) -> (R, Option<Usage>) {
        // Beside another program, this waits for a fresh time slice, in which a short step can run whole.
        self.on_each_thread(|_| ());
        let before = self.read_clocks();
        let result = work();
        let usage = before.zip(self.read_clocks()).map(|(before, after)| {
            let shares = after.iter().zip(before).map(|(after, before)| after.share_since(before));
            Usage::of(&shares.collect::<Vec<_>>(), self.at_once())
        });
        (result, usage)
    }

    fn read_clocks(&self) -> Option<Vec<Reading>> {
        let readings = vec![OnceLock::new(); self.size()];
        self.on_each_thread(|worker| _ = readings[worker].set(Reading::now()));
        readings.into_iter().map(|reading| reading.into_inner().flatten()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::machine::Workers;

    #[test]
    fn one_absent_thread_among_many_shows_unless_they_take_turns() {
        let one_absent = Usage::of(&[1.0, 1.0, 1.0, 0.5], 4);
        assert_eq!(one_absent, Usage { share: 0.875, least_share: 0.5, undisturbed_threads: 3 });
        assert_eq!(Usage::of(&[0.5; 4], 2).least_share, 1.0);
        assert_eq!(Usage::of(&[0.25; 4], 2).least_share, 0.5);
    }

    #[test]
    fn a_helper_that_is_off_its_cpu_is_seen_by_the_leader() {
        Workers::start(2, 2, None).unwrap().run(|team| {
            let helper_sleeps =
                |worker| std::thread::sleep(Duration::from_millis(50) * worker as u32);
            let ((), usage) = team.with_usage(|| team.on_each_thread(helper_sleeps));
            assert_eq!(usage.is_some(), Reading::now().is_some());
            assert!(usage.is_none_or(|usage| usage.least_share < 0.5), "{usage:?}");
        });
    }
}
