//! Keeps a read probe on the fastest pattern, which changes as the load on the memory does.
//!
//! On a shared Zen 5, one stream without prefetching goes from the fastest to 15% behind within seconds.
//! A probe that had chosen it once would then leave the kernels above their roof.

use std::collections::VecDeque;

use crate::record::ReadPattern;
use crate::statistics::median;
use crate::units::Seconds;

const PATTERNS: usize = ReadPattern::ALL.len();
/// Enough trials of each pattern to outvote a hiccup, and few enough to forget an old spell.
const MEMORY: usize = 11;

/// The latest times of each pattern, as multiples of the default's beside them.
#[derive(Default)]
pub(super) struct FastestRead {
    ratios: [VecDeque<f64>; PATTERNS],
    trials: usize,
    best: usize,
}

impl FastestRead {
    /// Calls of [`Self::try_next`] that give a first, full ranking.
    pub const FIRST_TRIALS: usize = MEMORY * (PATTERNS - 1) / 2;

    pub fn pattern(&self) -> ReadPattern {
        ReadPattern::ALL[self.best]
    }

    /// Times the default and the next two others. None always goes first.
    pub fn try_next(&mut self, mut time: impl FnMut(ReadPattern) -> Seconds) {
        let other = |which: usize| 1 + (2 * self.trials + which) % (PATTERNS - 1);
        let (entrants, mut times) = ([0, other(0), other(1)], [Seconds(0.0); 3]);
        for place in (self.trials..self.trials + 3).map(|turn| turn % 3) {
            times[place] = time(ReadPattern::ALL[entrants[place]]);
        }
        for (pattern, time) in entrants.into_iter().zip(times) {
            self.ratios[pattern].push_front(time / times[0]);
            self.ratios[pattern].truncate(MEMORY);
        }
        self.trials += 1;
        let typical = |pattern: usize| median(self.ratios[pattern].iter().copied());
        let tried = (0..PATTERNS).filter(|&pattern| !self.ratios[pattern].is_empty());
        self.best = tried.min_by(|&a, &b| typical(a).total_cmp(&typical(b))).unwrap_or(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_the_fastest_pattern_from_one_spell_to_the_next() {
        let (mut fastest, mut calls) = (FastestRead::default(), 0);
        for winner in ReadPattern::ALL.into_iter().rev() {
            for _ in 0..FastestRead::FIRST_TRIALS {
                fastest.try_next(|pattern| {
                    calls += 1;
                    let hiccup = if calls % 17 == 0 { 3.0 } else { 1.0 };
                    Seconds(hiccup * if pattern == winner { 0.9 } else { 1.0 })
                });
            }
            assert_eq!(fastest.pattern(), winner);
        }
    }
}
