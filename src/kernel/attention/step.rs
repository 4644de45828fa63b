//! One step of attention: shares the units among the threads, fused or in three passes.

use std::ops::Range;
use std::slice;

use ndarray::{Array3, ArrayView3, ArrayViewMut3};

use super::cache::{KvCache, PageLayout, expect_size, row_of};
use super::pass::{Bench, Pass, Reading, Turn};
use super::plan::{Plan, Sequence, UNIT_ROWS, UNITS_PER_THREAD, Unit};
use super::softmax::{Running, Scores};
use crate::error::Result;
use crate::kernel::tile::{CACHE_LINE, MAX_ROWS};
use crate::machine::prefetch;
use crate::machine::{SharedPointer, Team};
use crate::units::Bytes;

/// Floats after each row of partial results or of the score matrix. They hold the row's [`Running`],
/// and keep rows from sharing a set of the cache.
const ROW_END: usize = 16;

/// Whether the scores ever leave the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// Each tile of scores is used at once, as in FlashAttention. Needs no memory that grows with the context.
    Fused,
    /// All unmasked scores are written out, then turned into weights, then multiplied by the values.
    Unfused,
}

impl PageLayout {
    /// Floats in one worker's slot: a tile of scores, and a [`Bench`] for units of so many rows.
    fn slot_len(&self, rows: usize) -> usize {
        (MAX_ROWS * self.tokens + Bench::len(self, rows)).next_multiple_of(1024)
    }

    /// The most working memory that a fused step takes, whatever its context.
    pub fn scratch(&self, threads: usize) -> Bytes {
        let rows = UNIT_ROWS.max(self.layer.group());
        let partials = UNITS_PER_THREAD * rows * (self.output_width() + ROW_END);
        Bytes((4 * threads * (self.slot_len(rows) + partials)) as u64)
    }
}

impl KvCache {
    /// Computes causal `softmax(q·Kᵀ / √width) · V` for the new tokens of every sequence, whose keys and
    /// values must be stored already. `queries` and `outputs` are `[tokens, heads, width]`, one sequence after another.
    pub fn attend(
        &self,
        team: &Team,
        fusion: Fusion,
        sequences: &[Sequence],
        queries: ArrayView3<f32>,
        outputs: ArrayViewMut3<f32>,
    ) -> Result<()> {
        self.attend_with(team, (fusion, &mut Plan::default()), sequences, queries, outputs)
    }

    /// As [`Self::attend`], with the caller's room for the plan.
    pub(crate) fn attend_with<'s, S: Copy + Sync + Into<Sequence<'s>>>(
        &self,
        team: &Team,
        (fusion, plan): (Fusion, &mut Plan),
        batch: &[S],
        queries: ArrayView3<f32>,
        mut outputs: ArrayViewMut3<f32>,
    ) -> Result<()> {
        let (layout, layer) = (&self.layout, self.layout.layer);
        let sequences = batch.iter().map(|&sequence| sequence.into());
        for sequence in sequences.clone() {
            sequence.span.validate()?;
            self.check_table(sequence.pages, sequence.span.context)?;
        }
        let tokens = sequences.clone().map(|sequence| sequence.span.new_tokens).sum();
        expect_size("queries", queries.dim(), (tokens, layer.heads, layer.key_width))?;
        expect_size("outputs", outputs.dim(), (tokens, layer.heads, layer.value_width))?;
        if !outputs.is_standard_layout() {
            let mut contiguous = Array3::zeros(outputs.dim());
            self.attend_with(team, (fusion, plan), batch, queries, contiguous.view_mut())?;
            outputs.assign(&contiguous);
            return Ok(());
        }

        plan.redraw(layer, layout.tokens, sequences.map(|sequence| sequence.span), team.size());
        let Some(most_rows) = plan.units.iter().map(|unit| unit.rows).max() else { return Ok(()) };
        let slot_len = layout.slot_len(most_rows);
        let partials_len = plan.partial_rows * (layout.output_width() + ROW_END);
        let (mut matrix_starts, mut matrix_len) = (Vec::new(), 0);
        if fusion == Fusion::Unfused {
            for unit in &plan.units {
                matrix_starts.push(matrix_len);
                matrix_len += unit.rows * (unit.pages.len() * layout.tokens + ROW_END);
            }
            matrix_starts.push(matrix_len);
        }
        let lens = [slot_len * team.size(), partials_len, matrix_len];
        let queries = queries.as_standard_layout();
        team.with_scratch(4 * lens.iter().sum::<usize>(), |scratch| {
            let mut scratch: &mut [f32] = bytemuck::cast_slice_mut(scratch);
            let [slots, partials, matrix] = lens.map(|len| {
                SharedPointer(scratch.split_off_mut(..len).expect("their sum").as_mut_ptr())
            });
            let outputs = SharedPointer(outputs.as_mut_ptr());
            let step = Step {
                cache: self,
                plan,
                table_of: &|sequence| batch[sequence].into().pages,
                queries: queries.view(),
                outputs,
                slots,
                slot_len,
                most_rows,
                partials,
            };
            match fusion {
                Fusion::Fused => step.fused(team),
                Fusion::Unfused => step.unfused(team, &matrix, &matrix_starts),
            }
            step.merge(team);
        })
    }
}

struct Step<'a> {
    cache: &'a KvCache,
    plan: &'a Plan,
    table_of: &'a (dyn Fn(usize) -> &'a [usize] + Sync),
    queries: ArrayView3<'a, f32>,
    outputs: SharedPointer<f32>,
    /// For each worker, one tile of scores and a [`Bench`].
    slots: SharedPointer<f32>,
    slot_len: usize,
    most_rows: usize,
    partials: SharedPointer<f32>,
}

impl Step<'_> {
    fn fused(&self, team: &Team) {
        self.for_each_unit(team, |_, pass, tile| {
            self.pack_queries(pass);
            pass.clear_results();
            pass.walk(Reading::Both, |pass, turn| {
                self.fetch_activations(pass, turn);
                let (stride, width) = (turn.columns.len(), turn.columns.len());
                pass.score(turn, Scores { values: tile, stride, width });
                pass.weigh(
                    turn.rows.clone(),
                    turn.page_start + turn.columns.start,
                    Scores { values: tile, stride, width },
                );
                pass.mix(turn, Scores { values: tile, stride, width });
            });
            self.finish(pass);
        });
    }

    fn unfused(&self, team: &Team, matrix: &SharedPointer<f32>, starts: &[usize]) {
        let each_unit = |work: &(dyn Fn(&mut Pass, ScoreMatrix) + Sync)| {
            self.for_each_unit(team, |index, pass, _| {
                let [first, end] = [pass.unit.pages.start, pass.unit.pages.end]
                    .map(|page| page * self.cache.layout.tokens);
                // SAFETY: each unit has its own part of the matrix, and is claimed once.
                let values = unsafe {
                    slice::from_raw_parts_mut(
                        matrix.get().add(starts[index]),
                        starts[index + 1] - starts[index],
                    )
                };
                work(pass, ScoreMatrix { values, positions: first..end });
            });
        };
        each_unit(&|pass, mut matrix| {
            self.pack_queries(pass);
            pass.walk(Reading::Keys, |pass, turn| pass.score(turn, matrix.of_turn(turn)));
        });
        each_unit(&|pass, mut matrix| {
            pass.bench.running.fill(Running::EMPTY);
            for rows in pass.tiles() {
                let columns = pass.columns_within(rows.clone(), &matrix.positions);
                pass.weigh(
                    rows.clone(),
                    matrix.positions.start + columns.start,
                    matrix.part(rows.start, columns),
                );
            }
            (0..pass.unit.rows).for_each(|row| *matrix.running(row) = pass.bench.running[row]);
        });
        each_unit(&|pass, mut matrix| {
            pass.clear_results();
            (0..pass.unit.rows).for_each(|row| pass.bench.running[row] = *matrix.running(row));
            pass.walk(Reading::Values, |pass, turn| pass.mix(turn, matrix.of_turn(turn)));
            self.finish(pass);
        });
    }

    /// `work` gets the unit's number, a pass over it, and room for one tile of scores.
    fn for_each_unit(&self, team: &Team, work: impl Fn(usize, &mut Pass, &mut [f32]) + Sync) {
        let (layout, caches, threads) = (&self.cache.layout, team.caches(), team.size());
        let own_slot = |worker: usize| {
            // SAFETY: each worker has its own slot.
            let slot = unsafe {
                slice::from_raw_parts_mut(
                    self.slots.get().add(worker * self.slot_len),
                    self.slot_len,
                )
            };
            let (tile, bench) = slot.split_at_mut(MAX_ROWS * layout.tokens);
            (tile, Bench::new(layout, self.most_rows, bench))
        };
        team.share_coarsely(
            self.plan.units.len(),
            self.plan.grain(),
            own_slot,
            |(tile, bench), claim| {
                for index in claim {
                    let unit = &self.plan.units[index];
                    // Each worker has a run of the units, and the next run's first is another's to fetch.
                    let run_of = |index: usize| ((index + 1) * threads - 1) / self.plan.units.len();
                    let next = self
                        .plan
                        .units
                        .get(index + 1)
                        .filter(|_| run_of(index + 1) == run_of(index));
                    let next = next.map(|next| (next, (self.table_of)(next.sequence)));
                    let (cache, table) = (self.cache, (self.table_of)(unit.sequence));
                    work(index, &mut Pass { cache, unit, table, next, bench, caches }, tile);
                }
            },
        );
    }

    /// The token and the query head of a row.
    fn place(&self, unit: &Unit, row: usize) -> (usize, usize) {
        let group = self.cache.layout.layer.group();
        (unit.first_token + row / group, unit.kv_head * group + row % group)
    }

    fn pack_queries(&self, pass: &mut Pass) {
        let unit = pass.unit;
        pass.pack_queries(|row| {
            let (token, head) = self.place(unit, row);
            row_of(self.queries, token, head)
        });
    }

    /// In prefill, queries and outputs outweigh the cache. While a tile works on its first page it
    /// fetches its rows' outputs, and on its second the same rows' queries in the next unit.
    fn fetch_activations(&self, pass: &Pass, turn: &Turn) {
        let layout = &self.cache.layout;
        let (unit, start, width) = match turn.page_start / layout.tokens - pass.unit.pages.start {
            _ if pass.unit.positions.len() == 1 => return,
            0 => (pass.unit, self.outputs.get().cast_const(), layout.layer.value_width),
            1 => (
                pass.next.map_or(pass.unit, |(next, _)| next),
                self.queries.as_ptr(),
                layout.layer.key_width,
            ),
            _ => return,
        };
        for (token, head) in turn.rows.clone().map(|row| self.place(unit, row)) {
            let row = start.wrapping_add((token * layout.layer.heads + head) * width);
            (0..4 * width)
                .step_by(CACHE_LINE)
                .for_each(|at| prefetch::read(row.cast::<u8>().wrapping_add(at)));
        }
    }

    fn finish(&self, pass: &Pass) {
        let sums = pass.bench.outputs.chunks(self.cache.layout.output_width());
        for (row, (sums, &running)) in
            sums.zip(&*pass.bench.running).take(pass.unit.rows).enumerate()
        {
            // SAFETY: a whole unit owns its outputs, and a part of a split its partial rows.
            unsafe {
                match pass.unit.partial {
                    None => self.write_output(pass.unit, row, sums, running),
                    Some(first) => {
                        let (kept_sums, kept_running) = self.partial(first + row);
                        kept_sums.copy_from_slice(sums);
                        *kept_running = running;
                    }
                }
            }
        }
    }

    /// Joins the parts of each split by the same rule that joins pages.
    fn merge(&self, team: &Team) {
        const ROWS_AT_ONCE: usize = 32;
        let per_split = self.most_rows.div_ceil(ROWS_AT_ONCE);
        team.share(self.plan.splits.len() * per_split, |claim| {
            for index in claim {
                let parts = &self.plan.units[self.plan.splits[index / per_split].clone()];
                for row in (index % per_split * ROWS_AT_ONCE..parts[0].rows).take(ROWS_AT_ONCE) {
                    // SAFETY: this row of this split is claimed once, and each part has its own copy of it.
                    unsafe {
                        let mut rows = parts
                            .iter()
                            .filter_map(|part| part.partial)
                            .map(|first| self.partial(first + row));
                        let (sums, running) = rows.next().expect("a split has parts");
                        for (more_sums, more) in rows {
                            running.raise_to(more.largest, sums);
                            let shrink = (more.largest - running.largest).exp2();
                            sums.iter_mut()
                                .zip(more_sums)
                                .for_each(|(sum, more)| *sum += *more * shrink);
                            running.total += more.total * shrink;
                        }
                        self.write_output(&parts[0], row, sums, *running);
                    }
                }
            }
        });
    }

    /// # Safety
    /// The row must be one of the plan's partial rows, and not otherwise in use.
    unsafe fn partial<'p>(&self, row: usize) -> (&'p mut [f32], &'p mut Running) {
        let len = self.cache.layout.output_width() + ROW_END;
        // SAFETY: the caller vouches for the row.
        split_row(unsafe { slice::from_raw_parts_mut(self.partials.get().add(row * len), len) })
    }

    /// # Safety
    /// No other thread may use this row's output.
    unsafe fn write_output(&self, unit: &Unit, row: usize, sums: &[f32], running: Running) {
        let (layer, (token, head)) = (self.cache.layout.layer, self.place(unit, row));
        // SAFETY: `attend` checked that the outputs have every token and head.
        let output = unsafe {
            slice::from_raw_parts_mut(
                self.outputs.get().add((token * layer.heads + head) * layer.value_width),
                layer.value_width,
            )
        };
        let inverse = running.total.recip();
        output.iter_mut().zip(sums).for_each(|(output, sum)| *output = sum * inverse);
    }
}

fn split_row(row: &mut [f32]) -> (&mut [f32], &mut Running) {
    let (values, end) = row.split_at_mut(row.len() - ROW_END);
    (values, &mut bytemuck::cast_slice_mut(end)[0])
}

/// One unit's part of the score matrix.
struct ScoreMatrix<'a> {
    values: &'a mut [f32],
    /// Those of its columns.
    positions: Range<usize>,
}

impl ScoreMatrix<'_> {
    fn stride(&self) -> usize {
        self.positions.len() + ROW_END
    }

    fn part(&mut self, first_row: usize, columns: Range<usize>) -> Scores<'_> {
        let stride = self.stride();
        Scores {
            values: &mut self.values[first_row * stride + columns.start..],
            stride,
            width: columns.len(),
        }
    }

    fn of_turn(&mut self, turn: &Turn) -> Scores<'_> {
        let page = turn.page_start - self.positions.start;
        self.part(turn.rows.start, page + turn.columns.start..page + turn.columns.end)
    }

    fn running(&mut self, row: usize) -> &mut Running {
        let stride = self.stride();
        split_row(&mut self.values[row * stride..][..stride]).1
    }
}
