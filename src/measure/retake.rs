//! Takes a sample again if a thread lost its CPU in it.
//!
//! Beside a busy program, a step that fits in a time slice soon runs whole. A longer one never does, so its
//! retakes must die out.

use super::clock::Timing;
use crate::error::Result;
use crate::statistics::median;
use crate::units::Seconds;

/// The running time that may go to the attempts at one sample: a few time slices.
const PATIENCE: Seconds = Seconds(0.016);
const MOST_ATTEMPTS: usize = 12;

/// The attempts at one task's samples.
#[derive(Default)]
pub(crate) struct Retakes {
    /// Samples in a row that could not be had clean. Each halves the patience.
    failures: i32,
    /// All the time of the attempts whose usage is known, and the part of it that the threads got.
    timed: Seconds,
    running: Seconds,
    /// For each sample that could not be had clean, the threads that kept their CPUs.
    undisturbed_threads: Vec<usize>,
}

impl Retakes {
    /// The first clean `attempt`, or else the least disturbed.
    pub fn take<T>(
        &mut self,
        mut attempt: impl FnMut() -> Result<(Timing, T)>,
    ) -> Result<(Timing, T)> {
        let patience = PATIENCE * 0.5_f64.powi(self.failures);
        let mut best = attempt()?;
        let mut spent = self.tally(best.0);
        for attempts in 1..MOST_ATTEMPTS {
            // After a clean sample, the cause may have been one pause, so even a long step gets a retake.
            let may_be_a_pause = attempts == 1 && self.failures == 0;
            if best.0.is_clean() || spent >= patience && !may_be_a_pause {
                break;
            }
            let next = attempt()?;
            spent = spent + self.tally(next.0);
            if next.0.running_share > best.0.running_share {
                best = next;
            }
        }
        if best.0.is_clean() {
            self.failures = 0;
        } else {
            self.failures = self.failures.saturating_add(1);
            self.undisturbed_threads.extend(best.0.usage.map(|usage| usage.undisturbed_threads));
        }
        Ok(best)
    }

    /// Returns the time in which the attempt ran, which a pause does not lengthen.
    fn tally(&mut self, timing: Timing) -> Seconds {
        if let Some(usage) = timing.usage {
            self.timed = self.timed + timing.seconds;
            self.running = self.running + timing.seconds * usage.share;
        }
        timing.seconds * timing.running_share
    }

    /// The share of their CPUs' time that the threads got in `all` these attempts.
    pub(super) fn cpu_share(all: &[&Self]) -> Option<f64> {
        let timed: Seconds = all.iter().map(|it| it.timed).sum();
        (timed.0 > 0.0).then(|| all.iter().map(|it| it.running).sum::<Seconds>() / timed)
    }

    /// How many threads kept their CPUs in the typical sample that could not be had clean.
    pub(super) fn undisturbed_threads(all: &[&Self]) -> Option<usize> {
        let counts = || all.iter().flat_map(|it| &it.undisturbed_threads).map(|&it| it as f64);
        counts().next().map(|_| median(counts()) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The attempt that is kept, and how many are made, of a step that runs for these shares of its time.
    fn attempts(retakes: &mut Retakes, step: f64, shares: &[f64]) -> (usize, usize) {
        let mut made = 0;
        let attempt = || {
            let running_share = shares[made.min(shares.len() - 1)];
            made += 1;
            Ok((
                Timing { seconds: Seconds(step / running_share), running_share, usage: None },
                made,
            ))
        };
        (retakes.take(attempt).unwrap().1, made)
    }

    #[test]
    fn a_short_step_is_retaken_until_it_is_clean() {
        assert_eq!(attempts(&mut Retakes::default(), 2e-3, &[0.95]), (1, 1));
        assert_eq!(attempts(&mut Retakes::default(), 2e-3, &[1e-4, 0.3, 0.5, 1.0]), (4, 4));
    }

    #[test]
    fn a_long_step_is_retaken_once_and_then_not_until_one_is_clean() {
        let retakes = &mut Retakes::default();
        assert_eq!(attempts(retakes, 1.0, &[0.1, 1.0]), (2, 2));
        assert_eq!(attempts(retakes, 1.0, &[0.6, 0.5]), (1, 2));
        assert_eq!(attempts(retakes, 1.0, &[0.5, 1.0]), (1, 1));
        assert_eq!(attempts(retakes, 1.0, &[1.0]), (1, 1));
        assert_eq!(attempts(retakes, 1.0, &[0.5, 1.0]), (2, 2));
    }

    #[test]
    fn the_retakes_of_a_step_that_never_runs_whole_die_out() {
        let retakes = &mut Retakes::default();
        assert_eq!([(); 4].map(|()| attempts(retakes, 5e-3, &[0.5]).1), [4, 2, 1, 1]);
    }
}
