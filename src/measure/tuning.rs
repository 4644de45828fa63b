//! Chooses the kernels' read patterns by timing them on this machine.

use std::time::{Duration, Instant};

use itertools::{Itertools, chain};

use super::rotation::Pools;
use crate::error::Result;
use crate::kernel::{Kernels, Trial, TrialData};
use crate::machine::{Machine, Team};
use crate::record::{ReadPattern, Streaming};
use crate::statistics::Sorted;
use crate::units::Bytes;

/// No round begins that would end after this.
const BUDGET: Duration = Duration::from_millis(350);
const MOST_ROUNDS: usize = 25;
/// Fewer than this cannot tell patterns apart, and the default stays.
const FEWEST_ROUNDS: usize = 5;
/// A pattern must save this share of the time to displace one that is listed before it.
const MARGIN: f64 = 0.03;

/// Settles the read patterns of `kernels`, unless they are settled already.
pub(crate) fn tune(team: &Team, machine: &Machine, kernels: &Kernels) -> Result<()> {
    if kernels.is_settled() {
        return Ok(());
    }
    // Only the ranking matters here, so a little of the data may stay in cache.
    let size = Pools::plan_with(machine, "free some memory", |_| Bytes(0))?.size();
    let data = TrialData::new(team, kernels, Bytes(size.0 / 2))?;
    // A virtual machine may be slow to hand over new pages, and the run would have waited for those too.
    let (began, trials) = (Instant::now(), trials());
    let (mut rounds, mut last_round) = (Vec::new(), Duration::ZERO);
    while rounds.len() < MOST_ROUNDS && began.elapsed() + last_round < BUDGET {
        let (start, mut round) = (Instant::now(), vec![0.0; trials.len()]);
        // Going back and forth keeps a trial from always following the same one.
        let mut order = (0..trials.len()).collect_vec();
        if rounds.len() % 2 == 1 {
            order.reverse();
        }
        for index in order {
            let start = Instant::now();
            data.run(trials[index])?;
            round[index] = start.elapsed().as_secs_f64();
        }
        rounds.push(round);
        last_round = start.elapsed();
    }
    kernels.settle(choose(&trials, &rounds));
    Ok(())
}

fn attention_streams() -> impl Iterator<Item = usize> {
    ReadPattern::ALL.into_iter().map(|pattern| pattern.streams).dedup()
}

fn trials() -> Vec<Trial> {
    let (thin, tall) = (ReadPattern::ALL.map(Trial::Thin), ReadPattern::ALL.map(Trial::Tall));
    chain!(thin, tall, attention_streams().map(Trial::Attention)).collect()
}

/// Each round has the seconds of every one of `trials`.
fn choose(trials: &[Trial], rounds: &[Vec<f64>]) -> Streaming {
    if rounds.len() < FEWEST_ROUNDS {
        return Streaming::default();
    }
    let times = |trial: Trial| {
        let index = trials.iter().position(|it| *it == trial).expect("every trial ran");
        rounds.iter().map(|round| round[index]).collect_vec()
    };
    let best_for = |height: fn(ReadPattern) -> Trial, streams: usize| {
        let patterns = ReadPattern::ALL.into_iter().filter(|it| it.streams == streams);
        fastest(patterns, |&pattern| times(height(pattern)))
    };
    let pairs =
        attention_streams().map(|it| [best_for(Trial::Thin, it), best_for(Trial::Tall, it)]);
    // The weights have one layout for both heights. Batch 1 counts double, since every claim rests on it.
    let [thin, tall] = fastest(pairs, |&[thin, tall]| {
        let both = times(Trial::Thin(thin)).into_iter().zip(times(Trial::Tall(tall)));
        both.map(|(thin, tall)| (thin * thin * tall).cbrt()).collect()
    });
    let attention_streams = fastest(attention_streams(), |&it| times(Trial::Attention(it)));
    Streaming { thin, tall, attention_streams, timed: true }
}

/// The first candidate, unless a later one is clearly faster: by the margin, and in three rounds of four.
fn fastest<T>(candidates: impl Iterator<Item = T>, times: impl Fn(&T) -> Vec<f64>) -> T {
    let duel = |holder: T, challenger: T| {
        let pairs = times(&challenger).into_iter().zip(times(&holder));
        let ratios: Sorted = pairs.map(|(challenger, holder)| challenger / holder).collect();
        let wins = ratios.median() < 1.0 - MARGIN && ratios.quantile(0.75) < 1.0;
        if wins { challenger } else { holder }
    };
    candidates.reduce(duel).expect("there is a default")
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The choice on a host whose speed swings twofold between rounds, and by 4% within one.
    fn choice(seed: u64, rounds: usize, speed: impl Fn(Trial) -> f64) -> String {
        let (trials, mut random) = (trials(), SmallRng::seed_from_u64(seed));
        let round = |_| {
            let pace = random.random_range(1.0..2.0);
            trials.iter().map(|&it| pace * random.random_range(0.98..1.02) / speed(it)).collect()
        };
        choose(&trials, &(0..rounds).map(round).collect_vec()).to_string()
    }

    fn wants_several_streams(trial: Trial) -> f64 {
        match trial {
            Trial::Thin(ReadPattern { streams: 4, prefetch_bytes: 0 }) => 48.0,
            Trial::Tall(ReadPattern { streams: 4, prefetch_bytes: 4096 }) => 42.0,
            Trial::Thin(pattern) | Trial::Tall(pattern) if pattern.streams > 1 => 39.0,
            Trial::Attention(4) => 40.0,
            _ => 34.0,
        }
    }

    #[test]
    fn the_default_wins_a_tie_and_a_faster_pattern_beats_it() {
        for seed in 0..50 {
            assert_eq!(choice(seed, 15, |_| 40.0), "1x8k,1x8k,1");
            assert_eq!(choice(seed, 15, wants_several_streams), "4x0,4x4k,4");
        }
        assert_eq!(choice(1, FEWEST_ROUNDS - 1, wants_several_streams), "1x8k,1x8k,1");
    }

    #[test]
    fn every_trial_runs_on_every_route_and_settles_nothing() {
        let machine = Machine::detect();
        machine.workers(2).unwrap().run(|team| {
            for kernels in Kernels::all() {
                let data = TrialData::new(team, &kernels, Bytes(0)).unwrap();
                trials().into_iter().try_for_each(|trial| data.run(trial)).unwrap();
                assert!(!kernels.is_settled());
            }
            let forced = Streaming::uniform(ReadPattern::ALL[3]);
            let kernels = Kernels::best().with_streaming(forced).unwrap();
            tune(team, &machine, &kernels).unwrap();
            assert_eq!(kernels.streaming(), forced);
        });
    }
}
