//! Sends each token to its experts, so that each expert's rows lie together and it is read once.

use std::ops::Range;

use super::buffers::Rows;
use crate::machine::{Team, even_part};
use crate::model::Experts;

/// One of a token's experts.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    expert: usize,
    pub weight: f32,
    /// Its place among the routed rows.
    pub row: usize,
}

#[derive(Default)]
pub(super) struct Routes {
    active: usize,
    /// `active` for each token.
    choices: Vec<Choice>,
    /// For each routed row, its token.
    tokens: Vec<usize>,
    /// For each expert that has a token, the number of its matrices, and its rows.
    groups: Vec<(usize, Range<usize>)>,
    /// For each expert, its next free row.
    next_rows: Vec<usize>,
    /// The expert of the pool that has gone unread the longest.
    next_in_pool: usize,
}

impl Routes {
    /// Takes the best of each token's `scores`, weighted by their softmax.
    pub fn choose(&mut self, team: &Team, scores: &Rows, experts: Experts, pool: Option<usize>) {
        /// Scores that take about as long to rank as a hand-over to another thread.
        const WORTH_SHARING: usize = 2048;
        let (active, run) = (experts.active, WORTH_SHARING.div_ceil(experts.count));
        self.active = active;
        self.choices.resize(scores.rows * active, Choice::default());
        team.share_chunks(&mut self.choices, run * active, |index, choices| {
            for (offset, choices) in choices.chunks_exact_mut(active).enumerate() {
                rank(scores.row(index * run + offset), experts.renormalise, choices);
            }
        });

        self.next_rows.clear();
        self.next_rows.resize(experts.count, 0);
        self.choices.iter().for_each(|choice| self.next_rows[choice.expert] += 1);
        self.groups.clear();
        self.groups.reserve(experts.count);
        let mut start = 0;
        for (expert, rows) in self.next_rows.iter_mut().enumerate().filter(|(_, rows)| **rows > 0) {
            let end = start + std::mem::replace(rows, start);
            self.groups.push((expert, start..end));
            start = end;
        }
        if let Some(pool) = pool {
            self.borrow_from(pool, team.size());
        }

        self.tokens.resize(self.choices.len(), 0);
        for (index, choice) in self.choices.iter_mut().enumerate() {
            choice.row = self.next_rows[choice.expert];
            self.next_rows[choice.expert] += 1;
            self.tokens[choice.row] = index / active;
        }
    }

    /// Gives each group the next expert of the pool. If the groups outnumber them, each thread's run of
    /// groups goes round a part of the pool of its own, so that no thread reads what another has just cached.
    fn borrow_from(&mut self, pool: usize, threads: usize) {
        let (touched, parts) = (self.groups.len(), threads.min(pool));
        for (index, (matrix, _)) in self.groups.iter_mut().enumerate() {
            let part = even_part(pool, parts, index * parts / touched);
            let offset = if touched <= pool { index } else { part.start + index % part.len() };
            *matrix = (self.next_in_pool + offset) % pool;
        }
        self.next_in_pool = (self.next_in_pool + touched.min(pool)) % pool;
    }

    /// How many experts have a token.
    pub fn touched(&self) -> usize {
        self.groups.len()
    }

    pub fn groups(&self) -> &[(usize, Range<usize>)] {
        &self.groups
    }

    pub fn token_of(&self, row: usize) -> usize {
        self.tokens[row]
    }

    pub fn matrix_of(&self, row: usize) -> usize {
        self.groups[self.groups.partition_point(|(_, rows)| rows.end <= row)].0
    }

    pub fn choices_of(&self, token: usize) -> &[Choice] {
        &self.choices[token * self.active..][..self.active]
    }
}

/// Fills `choices` with the highest of `scores`, best first.
fn rank(scores: &[f32], renormalise: bool, choices: &mut [Choice]) {
    for (expert, &score) in scores.iter().enumerate() {
        let kept = expert.min(choices.len());
        if kept < choices.len() || score > choices[kept - 1].weight {
            let place = choices[..kept].partition_point(|choice| choice.weight >= score);
            choices[place..].rotate_right(1);
            choices[place] = Choice { expert, weight: score, row: 0 };
        }
    }
    let best = choices[0].weight;
    choices.iter_mut().for_each(|choice| choice.weight = (choice.weight - best).exp());
    let total: f32 = if renormalise {
        choices.iter().map(|choice| choice.weight).sum()
    } else {
        scores.iter().map(|score| (score - best).exp()).sum()
    };
    choices.iter_mut().for_each(|choice| choice.weight /= total);
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn ranking_agrees_with_a_sort(scores in proptest::collection::vec(-8.0..8.0_f32, 8..70), active in 1..9_usize, renormalise: bool) {
            let mut choices = vec![Choice::default(); active];
            rank(&scores, renormalise, &mut choices);
            let sorted = (0..scores.len()).sorted_by(|&a, &b| scores[b].total_cmp(&scores[a])).collect_vec();
            let weight = |&expert: &usize| f64::from(scores[expert]).exp();
            let total: f64 = sorted[..if renormalise { active } else { scores.len() }].iter().map(weight).sum();
            for (choice, expert) in choices.iter().zip(&sorted) {
                prop_assert_eq!(choice.expert, *expert);
                prop_assert!((f64::from(choice.weight) * total / weight(expert) - 1.0).abs() < 1e-5);
            }
        }

        #[test]
        fn threads_never_share_an_expert_of_the_pool(touched in 1..200_usize, pool in 4..40_usize, threads in 1..5_usize, next_in_pool in 0..4_usize) {
            let mut routes = Routes { groups: vec![(0, 0..0); touched], next_in_pool, ..Routes::default() };
            routes.borrow_from(pool, threads);
            let users = routes.groups.iter().enumerate().map(|(index, (matrix, _))| (*matrix, index * threads / touched));
            prop_assert!(users.unique().map(|(matrix, _)| matrix).all_unique());
            prop_assert!(routes.groups.iter().all(|(matrix, _)| *matrix < pool));
        }
    }
}
