//! Cuts a ragged batch into units of work.

use std::ops::Range;

use crate::machine::even_part;
use crate::model::{Heads, Span};

/// Rows of a unit: enough that rereading the cache for each is cheap, while they fit in L2.
pub(super) const UNIT_ROWS: usize = 192;
/// Long sequences are split until each thread has about this many units.
pub(super) const UNITS_PER_THREAD: usize = 4;
/// A part of a split has at least so many tokens, to be worth its merging.
const SHORTEST_PART: usize = 512;

/// One sequence of a step.
#[derive(Clone, Copy, Debug)]
pub struct Sequence<'a> {
    /// Its block table: the page that holds each run of its tokens.
    pub pages: &'a [usize],
    /// Its length, and how many of its last tokens have a query.
    pub span: Span,
}

/// Some queries of one KV head's group, against some of its pages.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub sequence: usize,
    pub kv_head: usize,
    /// The queries' positions in their sequence. A row is one head at one position, heads running fastest.
    pub positions: Range<usize>,
    pub rows: usize,
    /// The first query's place among all the step's tokens.
    pub first_token: usize,
    /// Entries of the table.
    pub pages: Range<usize>,
    /// Where its rows go among the partial results, if other units have the rest of its pages.
    pub partial: Option<usize>,
}

/// The units of a step. A caller that keeps one from step to step allocates nothing.
#[derive(Default)]
pub(crate) struct Plan {
    pub(super) units: Vec<Unit>,
    /// Runs of `units` that are the parts of one split.
    pub(super) splits: Vec<Range<usize>>,
    pub(super) partial_rows: usize,
}

impl Plan {
    pub(super) fn redraw(
        &mut self,
        layer: Heads,
        page_tokens: usize,
        spans: impl Iterator<Item = Span> + Clone,
        threads: usize,
    ) {
        let whole = || whole_units(layer, page_tokens, spans.clone());
        let work = |unit: &Unit| unit.rows * unit.pages.len();
        let fair_share =
            whole().map(|unit| work(&unit)).sum::<usize>().div_ceil(threads * UNITS_PER_THREAD);
        self.units.clear();
        self.splits.clear();
        self.partial_rows = 0;
        // Room for the splits that longer contexts will bring.
        self.units.reserve(whole().count() + threads * UNITS_PER_THREAD);
        self.splits.reserve(threads * UNITS_PER_THREAD);
        for unit in whole() {
            let most_parts = if threads == 1 {
                1
            } else {
                unit.pages.len() / SHORTEST_PART.div_ceil(page_tokens)
            };
            match (work(&unit) / fair_share).min(most_parts) {
                0 | 1 => self.units.push(unit),
                parts => self.split(&unit, parts),
            }
        }
    }

    /// The fewest units in a claim. A few tiny units take less time than handing them over.
    pub(super) fn grain(&self) -> usize {
        const FEW_UNITS: usize = 4;
        const FEW_SCORES: usize = 1024;
        let scores = || self.units.iter().map(|unit| unit.rows * unit.positions.end).sum::<usize>();
        if self.units.len() <= FEW_UNITS && scores() <= FEW_SCORES { 2 * FEW_UNITS } else { 1 }
    }

    fn split(&mut self, unit: &Unit, parts: usize) {
        self.splits.push(self.units.len()..self.units.len() + parts);
        for part in (0..parts).map(|part| even_part(unit.pages.len(), parts, part)) {
            let pages = unit.pages.start + part.start..unit.pages.start + part.end;
            self.units.push(Unit { pages, partial: Some(self.partial_rows), ..unit.clone() });
            self.partial_rows += unit.rows;
        }
    }
}

fn whole_units(
    layer: Heads,
    page_tokens: usize,
    spans: impl Iterator<Item = Span> + Clone,
) -> impl Iterator<Item = Unit> {
    let unit_tokens = (UNIT_ROWS / layer.group()).max(1);
    let first_tokens =
        spans.clone().scan(0, |next, span| Some(std::mem::replace(next, *next + span.new_tokens)));
    spans.zip(first_tokens).enumerate().flat_map(move |(sequence, (span, first_token))| {
        // The last queries see the most, so they go first and leave small units for the end.
        let starts = span.queries().step_by(unit_tokens).rev();
        itertools::iproduct!(0..layer.kv_heads, starts).map(move |(kv_head, start)| {
            let positions = start..span.context.min(start + unit_tokens);
            Unit {
                sequence,
                kv_head,
                rows: positions.len() * layer.group(),
                first_token: first_token + start - span.queries().start,
                pages: layer.visible(start).start / page_tokens
                    ..positions.end.div_ceil(page_tokens),
                positions,
                partial: None,
            }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(layer: Heads, contexts: &[usize], threads: usize) -> Vec<usize> {
        let mut plan = Plan::default();
        plan.redraw(
            layer,
            128,
            contexts.iter().map(|&context| Span { context, new_tokens: 1 }),
            threads,
        );
        plan.units.iter().map(|unit| unit.pages.len()).collect()
    }

    #[test]
    fn one_long_sequence_gives_work_to_every_thread_and_short_ones_stay_whole() {
        let pages = decode(Heads::grouped(32, 1, 128), &[100, 32_768, 300], 16);
        assert!(pages.len() > 48 && pages.iter().all(|&pages| pages <= 5), "{pages:?}");
        assert_eq!((pages[0], pages[pages.len() - 1], pages.iter().sum()), (1, 3, 260));
    }

    #[test]
    fn a_group_reads_each_page_of_its_window_once() {
        let layer = Heads { window: Some(256), ..Heads::grouped(512, 2, 64) };
        assert_eq!(decode(layer, &[1024], 1), [2, 2]);
    }
}
