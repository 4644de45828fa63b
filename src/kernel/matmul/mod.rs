//! The loops around the tile: how a product is cut up for the caches and the threads.

mod grouped;
mod plan;

use std::ops::Range;
use std::slice;

use ndarray::{ArrayView2, ArrayViewMut2};

pub(super) use self::grouped::{per_group, per_head};
use self::plan::{Cores, Plan};
use super::tile::widen::Widening;
use super::tile::{Cursor, Geometry, Job, Lookahead, MAX_PANEL, MAX_ROWS, Tile};
use crate::error::Result;
use crate::machine::{Interleave, SharedPointer, Team, even_part, prefetch};
use crate::record::Streaming;

const PAGE: usize = 4096;

/// A packed matrix and the tiles that read it.
#[derive(Clone, Copy)]
pub(super) struct Packed<'a> {
    pub tile: &'a dyn Tile,
    pub widening: Option<&'a Widening>,
    pub streaming: &'a Streaming,
    /// Its panels are the units.
    pub order: Interleave,
    pub outputs: usize,
    pub bytes: &'a [u8],
}

impl Packed<'_> {
    /// A walk from one block on, which takes `advance` bytes of each.
    #[inline]
    fn cursor(&self, panel: usize, block: usize, advance: usize) -> Cursor {
        let position = self.order.position(panel, block);
        Cursor::across(self.order.streams, self.bytes.as_ptr(), position, advance)
    }
}

/// What becomes of the values that are in Y already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sums {
    Replace,
    Add,
}

/// Computes `y = x · Wᵀ`. The rows of `x` and `y` must be contiguous, and their sizes fit the weights.
pub(super) fn multiply(
    team: &Team,
    weights: Packed,
    x: ArrayView2<f32>,
    mut y: ArrayViewMut2<f32>,
    sums: Sums,
) -> Result<()> {
    let outputs = Outputs::of(&mut y, sums);
    let cores = Cores { threads: team.size(), caches: team.caches() };
    let product = Product::new(weights, x.view(), outputs, cores);
    if product.plan.private_inputs {
        product.with_private_inputs(team)
    } else {
        product.with_shared_inputs(team)
    }
}

/// Where a product's results go.
struct Outputs {
    first: SharedPointer<f32>,
    stride: isize,
    sums: Sums,
}

impl Outputs {
    fn of(y: &mut ArrayViewMut2<f32>, sums: Sums) -> Self {
        assert!(y.ncols() == 1 || y.strides()[1] == 1, "contiguous rows");
        Self { first: SharedPointer(y.as_mut_ptr()), stride: y.strides()[0], sums }
    }

    /// The same rows and columns, so many floats further on.
    fn shifted(&self, floats: isize) -> Self {
        Self { first: SharedPointer(self.first.get().wrapping_offset(floats)), ..*self }
    }
}

/// Of runs of `len` units each, those that `units` touch, with the part of each.
fn runs_in(units: Range<usize>, len: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (units.start / len..units.end.div_ceil(len)).map(move |run| {
        (run, units.start.saturating_sub(run * len)..len.min(units.end - run * len))
    })
}

/// One worker's own memory.
struct Scratch<'a> {
    /// Packed rows of X, and the product and the band that they are of.
    inputs: &'a mut [u8],
    holds: Option<(usize, usize)>,
    /// A widened chunk of weights.
    weights: &'a mut [u8],
}

/// Bytes in each part of a [`Scratch`].
#[derive(Clone, Copy)]
struct ScratchSize {
    inputs: usize,
    weights: usize,
}

impl ScratchSize {
    fn slot_len(self) -> usize {
        self.inputs.next_multiple_of(PAGE) + self.weights.next_multiple_of(PAGE)
    }

    /// Shares out `units` in claims of at least `grain`. `slots` has [`Self::slot_len`] bytes for each worker.
    fn share(
        self,
        team: &Team,
        slots: &mut [u8],
        (units, grain): (usize, usize),
        work: impl Fn(&mut Scratch, Range<usize>) + Sync,
    ) {
        let len = self.slot_len();
        let slots = SharedPointer(slots[..len * team.size()].as_mut_ptr());
        let own_slot = move |worker| {
            // SAFETY: each worker has its own slot.
            let slot = unsafe { slice::from_raw_parts_mut(slots.get().add(worker * len), len) };
            let (inputs, weights) = slot.split_at_mut(self.inputs.next_multiple_of(PAGE));
            Scratch { inputs, holds: None, weights }
        };
        team.share_coarsely(units, grain, own_slot, work);
    }
}

struct Product<'a> {
    weights: Packed<'a>,
    plan: Plan,
    x: ArrayView2<'a, f32>,
    outputs: Outputs,
}

impl<'a> Product<'a> {
    fn new(weights: Packed<'a>, x: ArrayView2<'a, f32>, outputs: Outputs, cores: Cores) -> Self {
        assert_eq!(weights.bytes.len(), weights.order.len());
        Self { plan: Plan::new(&weights, x.nrows(), cores), weights, x, outputs }
    }

    /// What a worker needs to pack so many rows for itself.
    fn scratch_size(&self, team: &Team, rows: usize) -> ScratchSize {
        let chunk_len = Cores { threads: 1, caches: team.caches() }.chunk_len();
        ScratchSize {
            inputs: rows * self.plan.row_len(),
            weights: self.weights.widening.map_or(0, |_| chunk_len),
        }
    }

    /// Each worker packs a band when it comes to it. That repeats some work, but needs no barrier,
    /// and no line of packed X travels between cores.
    fn with_private_inputs(self, team: &Team) -> Result<()> {
        let (plan, size) = (self.plan, self.scratch_size(team, self.plan.band_rows()));
        team.with_scratch(size.slot_len() * team.size(), |slots| {
            size.share(team, slots, (plan.units(), plan.grain()), move |scratch, units| {
                for (band, panels) in runs_in(units, self.plan.panels) {
                    self.run_band(scratch, (0, band), panels);
                }
            })
        })
    }

    /// Multiplies a band by `panels`, and packs it first unless `scratch` holds it. `id` is the product's number and the band's.
    fn run_band(&self, scratch: &mut Scratch, id: (usize, usize), panels: Range<usize>) {
        let tiles = self.plan.tiles_of(id.1);
        if scratch.holds.replace(id) != Some(id) {
            self.pack(tiles.clone(), scratch.inputs);
        }
        self.run(scratch.inputs, tiles, panels, scratch.weights);
    }

    fn with_shared_inputs(&self, team: &Team) -> Result<()> {
        let (plan, size) = (&self.plan, self.scratch_size(team, 0));
        let start_of = |tile| plan.cut.start_of(tile) * plan.row_len();
        let slots_len = size.slot_len() * team.size();
        team.with_scratch(slots_len + plan.batch * plan.row_len(), |scratch| {
            let (slots, inputs) = scratch.split_at_mut(slots_len);
            let shared = SharedPointer(inputs.as_mut_ptr());
            team.share(plan.tiles, |tiles| {
                let (start, end) = (start_of(tiles.start), start_of(tiles.end));
                // SAFETY: disjoint claims of tiles are disjoint parts of `inputs`.
                self.pack(tiles, unsafe {
                    slice::from_raw_parts_mut(shared.get().add(start), end - start)
                });
            });
            size.share(team, slots, (plan.units(), 1), |scratch, units| {
                for (band, panels) in runs_in(units, plan.panels) {
                    let tiles = plan.tiles_of(band);
                    self.run(&inputs[start_of(tiles.start)..], tiles, panels, scratch.weights);
                }
            });
        })
    }

    /// Packs the rows of `tiles`, one tile after another.
    fn pack(&self, tiles: Range<usize>, mut packed: &mut [u8]) {
        for rows in tiles.map(|tile| self.plan.cut.rows_of(tile)) {
            for (index, row) in rows.clone().enumerate() {
                let values = self.x.row(row).to_slice().expect("contiguous rows");
                prefetch::start_of(values, prefetch::read);
                self.weights.tile.pack_inputs(values, index, rows.len(), packed);
            }
            packed = &mut packed[rows.len() * self.plan.row_len()..];
        }
    }

    /// Multiplies `tiles`, whose packed rows begin `inputs`, by `panels`. A chunk may be widened into `wide`.
    fn run(&self, inputs: &[u8], tiles: Range<usize>, panels: Range<usize>, wide: &mut [u8]) {
        let (plan, packed) = (&self.plan, &self.weights);
        if plan.tiles == 1 {
            return self.run_lone_tile(inputs, panels);
        }
        if plan.by_panel && plan.chunks > 1 && panels.len() > 1 {
            return panels
                .for_each(|panel| self.run(inputs, tiles.clone(), panel..panel + 1, wide));
        }
        let Geometry { weight_block, input_block, .. } = plan.geometry;
        let widening = packed.widening.filter(|_| plan.widened).map(|it| &*it.route);
        let tile = widening.map_or(packed.tile, |it| it.tile());
        let (advance, block_len) =
            (weight_block.div_ceil(tiles.len()), tile.geometry().weight_block);
        let step = Lookahead::step_for(advance, block_len);
        // 1. A chunk of K: this slab of X stays in L2 or L3 while all the panels pass.
        for chunk in 0..plan.chunks {
            let blocks = even_part(plan.blocks, plan.chunks, chunk);
            let share = blocks.len() * weight_block / (tiles.len() * packed.order.streams);
            // 2. A panel: its chunk stays in L2 while all the tiles pass, and they fetch the next one.
            for panel in panels.clone() {
                let upcoming = match (panel + 1 < panels.end, blocks.end < plan.blocks) {
                    (true, _) => packed.cursor(panel + 1, blocks.start, advance),
                    (false, true) => packed.cursor(panels.start, blocks.end, advance),
                    (false, false) => packed.cursor(panels.end, 0, advance),
                };
                let mut weights = packed.cursor(panel, blocks.start, weight_block);
                if let Some(widening) = widening {
                    // SAFETY: the plan keeps the panel and its blocks in range.
                    unsafe { widening.widen(&weights, &mut wide[..blocks.len() * block_len]) };
                    weights = Cursor::in_order(wide.as_ptr(), block_len);
                }
                // 3. A tile.
                let mut job = Job {
                    weights,
                    inputs: inputs.as_ptr(),
                    rows: 0,
                    panels: 1,
                    blocks: blocks.len(),
                    outputs: self.output_at(0, panel),
                    stride: self.outputs.stride,
                    accumulate: chunk > 0 || self.outputs.sums == Sums::Add,
                    lookahead: Lookahead { cursor: upcoming, step },
                };
                let mut later_tiles = inputs;
                for rows in tiles.clone().map(|tile| plan.cut.rows_of(tile)) {
                    let own;
                    (own, later_tiles) = later_tiles.split_at(rows.len() * plan.row_len());
                    job.inputs = own[blocks.start * rows.len() * input_block..].as_ptr();
                    (job.rows, job.outputs) = (rows.len(), self.output_at(rows.start, panel));
                    // SAFETY: the plan keeps blocks, rows and panels in range, and this unit owns these outputs.
                    unsafe { self.multiply(tile, &job, panel) };
                    job.lookahead.cursor = job.lookahead.cursor.ahead(share);
                }
            }
        }
    }

    /// The whole batch is one tile, which reads each weight once and fetches a fixed distance ahead.
    fn run_lone_tile(&self, inputs: &[u8], panels: Range<usize>) {
        let (plan, packed) = (&self.plan, &self.weights);
        let is_thin = plan.batch <= plan.geometry.rows.div_ceil(3);
        let pattern = if is_thin { packed.streaming.thin } else { packed.streaming.tall };
        let inputs = inputs[..plan.batch * plan.row_len()].as_ptr();
        let (mut panel, whole_panels) = (panels.start, plan.outputs / plan.geometry.panel);
        while panel < panels.end {
            let end =
                packed.order.group_of(panel).end.min(panels.end).min(whole_panels).max(panel + 1);
            let weights = packed.cursor(panel, 0, plan.geometry.weight_block);
            let job = Job {
                weights,
                inputs,
                rows: plan.batch,
                panels: end - panel,
                blocks: plan.blocks,
                outputs: self.output_at(0, panel),
                stride: self.outputs.stride,
                accumulate: self.outputs.sums == Sums::Add,
                lookahead: match pattern.prefetch_bytes {
                    0 => Lookahead::idle(inputs),
                    bytes => Lookahead { cursor: weights.ahead(bytes), step: prefetch::CACHE_LINE },
                },
            };
            // SAFETY: the plan keeps blocks, rows and panels in range, and this unit owns these outputs.
            unsafe { self.multiply(packed.tile, &job, panel) };
            panel = end;
        }
    }

    fn output_at(&self, row: usize, panel: usize) -> *mut f32 {
        let column = panel * self.plan.geometry.panel;
        self.outputs.shifted(row as isize * self.outputs.stride).first.get().wrapping_add(column)
    }

    /// # Safety
    /// As for [`Tile::multiply`], but a job of the last panel alone needs outputs only as far as Y goes.
    unsafe fn multiply(&self, tile: &dyn Tile, job: &Job, panel: usize) {
        let width = self.plan.outputs - panel * self.plan.geometry.panel;
        if width >= self.plan.geometry.panel {
            // SAFETY: the caller vouches for the job.
            return unsafe { tile.multiply(job) };
        }
        let mut whole = [[0.0; MAX_PANEL]; MAX_ROWS];
        let into_whole = Job {
            outputs: whole.as_mut_ptr().cast(),
            stride: MAX_PANEL as isize,
            accumulate: false,
            ..*job
        };
        // SAFETY: `whole` holds any tile's outputs, and the caller vouches for `width` of each real row.
        unsafe {
            tile.multiply(&into_whole);
            for (row, sums) in whole[..job.rows].iter().enumerate() {
                let outputs =
                    slice::from_raw_parts_mut(job.outputs.offset(row as isize * job.stride), width);
                for (output, sum) in outputs.iter_mut().zip(sums) {
                    *output = if job.accumulate { *output + sum } else { *sum };
                }
            }
        }
    }
}
