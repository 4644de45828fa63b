//! Which rounds count: those at the pace that lasts.

use itertools::Itertools;

use crate::record::Round;
use crate::statistics::{Sorted, median};
use crate::units::Seconds;

/// A fall lasts if it holds to the end, for this many rounds and this share of the time.
const LASTING_ROUNDS: usize = 3;
const LASTING_SHARE: f64 = 0.25;

/// Judges so many rounds. `steps` has, for each task, its step time in each round in which that is known.
pub(super) fn judge(steps: &[Vec<Option<Seconds>>], rounds: usize) -> Vec<Round> {
    let paces = paces(steps, rounds);
    let mut start = 0;
    while let Some(fall) = lasting_fall(&paces[start..]) {
        start += fall;
    }
    let usual = Sorted::from_iter(paces[start..].iter().copied()).quantile(0.75);
    let round = |(index, pace): (usize, &f64)| {
        let pace = pace / usual;
        Round { pace, steady: index >= start && pace >= Round::SAME_PACE }
    };
    paces.iter().enumerate().map(round).collect()
}

/// The geometric mean of the tasks' speeds, each against its median. A round that shows none keeps the pace before it.
fn paces(steps: &[Vec<Option<Seconds>>], rounds: usize) -> Vec<f64> {
    let mut log_speeds = vec![Vec::new(); rounds];
    for task in steps.iter().filter(|task| task.iter().any(Option::is_some)) {
        let usual = median(task.iter().flatten().map(|step| step.0));
        for (round, step) in log_speeds.iter_mut().zip(task) {
            round.extend(step.map(|step| (usual / step.0).ln()));
        }
    }
    let mut pace = 1.0;
    let next = |round: Vec<f64>| {
        if !round.is_empty() {
            pace = (round.iter().sum::<f64>() / round.len() as f64).exp();
        }
        pace
    };
    log_speeds.into_iter().map(next).collect_vec()
}

/// The first round from which on all are slower than the typical one before it, if that lasts.
fn lasting_fall(paces: &[f64]) -> Option<usize> {
    let time = |paces: &[f64]| paces.iter().map(|pace| pace.recip()).sum::<f64>();
    (1..=paces.len().saturating_sub(LASTING_ROUNDS)).find(|&fall| {
        let (before, after) = paces.split_at(fall);
        let limit = Round::SAME_PACE * median(before.iter().copied());
        after.iter().all(|&pace| pace < limit) && time(after) >= LASTING_SHARE * time(paces)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A `+` for each round that counts, given each one's step time. A 0 is unknown.
    fn steady(times: &str) -> String {
        let step =
            |digit: char| digit.to_digit(10).filter(|&it| it > 0).map(|it| Seconds(it.into()));
        let rounds = judge(&[times.chars().map(step).collect()], times.len());
        rounds.iter().map(|round| if round.steady { '+' } else { '-' }).collect()
    }

    #[test]
    fn a_passing_slowdown_is_left_out() {
        assert_eq!(steady("4488884444"), "++----++++");
        assert_eq!(steady("8884444444"), "---+++++++");
        assert_eq!(steady("4444444488"), "++++++++--");
        assert_eq!(steady("44444444444444444444666"), "++++++++++++++++++++---");
    }

    #[test]
    fn after_a_lasting_fall_only_the_pace_that_lasts_counts() {
        assert_eq!(steady("4444446666"), "------++++");
        assert_eq!(steady("4666666666"), "-+++++++++");
        assert_eq!(steady("3334446666"), "------++++");
        assert_eq!(steady("4446696666"), "---++-++++");
    }

    #[test]
    fn a_round_that_shows_no_pace_is_no_fall() {
        assert_eq!(steady("4440000000"), "++++++++++");
        assert_eq!(steady("000"), "+++");
    }
}
