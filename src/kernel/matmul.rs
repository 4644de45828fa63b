//! The loops around the tile: how a product is cut up for the caches and the threads.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::tile::{CACHE_LINE, Geometry, Job, Lookahead, MAX_PANEL, MAX_ROWS, Tile};
use crate::error::Result;
use crate::machine::{SharedPointer, Team, even_part};

/// How far ahead a lone tile fetches its weights.
pub(super) const STREAM_LOOKAHEAD: usize = 8 << 10;
/// A chunk of one panel fits in L1.
const CHUNK_BYTES: usize = 32 << 10;
const GROUP_PANELS: usize = 4;
const GROUP_FROM_TILES: usize = 8;
const BAND_ROWS: usize = 256;
/// Up to this size, each worker packs its own copy of X.
const PRIVATE_INPUT_BYTES: usize = 64 << 10;

/// A packed matrix and the tile that reads it.
#[derive(Clone, Copy)]
pub(super) struct Packed<'a> {
    pub tile: &'a dyn Tile,
    pub bytes: &'a [u8],
}

/// Computes `y = x · Wᵀ`. The rows of `x` and `y` must be contiguous, and their sizes fit the weights.
pub(super) fn multiply(
    team: &Team,
    weights: Packed,
    x: ArrayView2<f32>,
    mut y: ArrayViewMut2<f32>,
) -> Result<()> {
    let plan = Plan::new(weights.tile.geometry(), x.nrows(), x.ncols(), y.ncols());
    assert_eq!(weights.bytes.len(), plan.panels * plan.panel_len());
    let product =
        Product { weights, plan, stride: y.strides()[0], outputs: SharedPointer(y.as_mut_ptr()) };
    let units = plan.bands * plan.panels;
    let inputs_len = plan.batch * plan.row_len();
    let pack = |tile: usize, packed: &mut [u8]| {
        let rows = plan.rows_of(tile);
        for (index, row) in rows.clone().enumerate() {
            weights.tile.pack_inputs(
                x.row(row).as_slice().expect("contiguous rows"),
                index,
                rows.len(),
                packed,
            );
        }
    };

    if inputs_len <= PRIVATE_INPUT_BYTES {
        let slot = inputs_len.next_multiple_of(4096);
        return team.with_scratch(slot * team.size(), |scratch| {
            let scratch = SharedPointer(scratch.as_mut_ptr());
            let pack_own_copy = |worker: usize| {
                // SAFETY: each worker has its own slot of the scratch.
                let own = unsafe {
                    std::slice::from_raw_parts_mut(scratch.get().add(worker * slot), inputs_len)
                };
                (0..plan.tiles).for_each(|tile| pack(tile, &mut own[plan.input_range(tile)]));
                &*own
            };
            team.share_with(units, pack_own_copy, |inputs, claim| product.run(inputs, claim));
        });
    }
    team.with_scratch(inputs_len, |inputs| {
        let shared = SharedPointer(inputs.as_mut_ptr());
        team.share(plan.tiles, |tiles| {
            for tile in tiles {
                let range = plan.input_range(tile);
                // SAFETY: the tiles' ranges are disjoint parts of `inputs`, and no tile is claimed twice.
                pack(tile, unsafe {
                    std::slice::from_raw_parts_mut(shared.get().add(range.start), range.len())
                });
            }
        });
        team.share(units, |claim| product.run(inputs, claim));
    })
}

/// How one product is cut up.
#[derive(Clone, Copy)]
struct Plan {
    geometry: Geometry,
    batch: usize,
    outputs: usize,
    panels: usize,
    /// Blocks along K.
    blocks: usize,
    /// Near-equal runs of rows, so that no thin remainder is left.
    tiles: usize,
    /// Near-equal runs of tiles. Each reads all the weights.
    bands: usize,
    /// Near-equal runs of blocks.
    chunks: usize,
    /// Panels that take turns on one chunk of a tile's inputs.
    group: usize,
}

impl Plan {
    fn new(geometry: Geometry, batch: usize, inputs: usize, outputs: usize) -> Self {
        let blocks = inputs.div_ceil(geometry.depth);
        let tiles = batch.div_ceil(geometry.rows);
        let chunks =
            if tiles == 1 { 1 } else { (blocks * geometry.weight_block).div_ceil(CHUNK_BYTES) };
        Self {
            geometry,
            batch,
            outputs,
            panels: outputs.div_ceil(geometry.panel),
            blocks,
            tiles,
            bands: batch.div_ceil(BAND_ROWS),
            chunks,
            group: if tiles < GROUP_FROM_TILES { 1 } else { GROUP_PANELS },
        }
    }

    fn panel_len(&self) -> usize {
        self.blocks * self.geometry.weight_block
    }

    fn row_len(&self) -> usize {
        self.blocks * self.geometry.input_block
    }

    fn rows_of(&self, tile: usize) -> Range<usize> {
        even_part(self.batch, self.tiles, tile)
    }

    fn input_range(&self, tile: usize) -> Range<usize> {
        let rows = self.rows_of(tile);
        rows.start * self.row_len()..rows.end * self.row_len()
    }
}

struct Product<'a> {
    weights: Packed<'a>,
    plan: Plan,
    outputs: SharedPointer<f32>,
    stride: isize,
}

impl Product<'_> {
    /// A unit is one panel for one band of rows. No two units share an output.
    fn run(&self, inputs: &[u8], mut units: Range<usize>) {
        let Plan { panels, group, .. } = self.plan;
        while !units.is_empty() {
            let (band, first) = (units.start / panels, units.start % panels);
            let count = group.min(units.len()).min(panels - first);
            self.run_group(
                inputs,
                even_part(self.plan.tiles, self.plan.bands, band),
                first..first + count,
            );
            units.start += count;
        }
    }

    fn run_group(&self, inputs: &[u8], tiles: Range<usize>, panels: Range<usize>) {
        let plan = &self.plan;
        let Geometry { weight_block, input_block, panel: width, .. } = plan.geometry;
        let block_at = |panel: usize, block: usize| {
            self.weights
                .bytes
                .as_ptr()
                .wrapping_add(panel * plan.panel_len() + block * weight_block)
        };
        let step = weight_block.div_ceil(weight_block.div_ceil(CACHE_LINE) * tiles.len());
        for chunk in 0..plan.chunks {
            let blocks = even_part(plan.blocks, plan.chunks, chunk);
            let share = blocks.len() * weight_block / tiles.len();
            for (turn, tile) in tiles.clone().enumerate() {
                let rows = plan.rows_of(tile);
                let inputs =
                    &inputs[plan.input_range(tile)][blocks.start * rows.len() * input_block..];
                for panel in panels.clone() {
                    let upcoming = match () {
                        _ if plan.tiles == 1 => block_at(panel, 0).wrapping_add(STREAM_LOOKAHEAD),
                        _ if blocks.end < plan.blocks => block_at(panel, blocks.end),
                        _ => block_at(panel + panels.len(), 0),
                    };
                    let job = Job {
                        weights: block_at(panel, blocks.start),
                        inputs: inputs.as_ptr(),
                        rows: rows.len(),
                        blocks: blocks.len(),
                        outputs: self
                            .outputs
                            .get()
                            .wrapping_offset(rows.start as isize * self.stride)
                            .wrapping_add(panel * width),
                        stride: self.stride,
                        accumulate: chunk > 0,
                        lookahead: Lookahead { address: upcoming.wrapping_add(turn * share), step },
                    };
                    // SAFETY: the plan keeps blocks, rows and panels in range, and this unit owns these outputs.
                    unsafe { self.multiply(job, width.min(plan.outputs - panel * width)) };
                }
            }
        }
    }

    /// # Safety
    /// As for [`Tile::multiply`], but only `width` outputs of each row need exist.
    unsafe fn multiply(&self, job: Job, width: usize) {
        if width == self.plan.geometry.panel {
            // SAFETY: the caller vouches for the job.
            return unsafe { self.weights.tile.multiply(&job) };
        }
        let mut whole = [[0.0; MAX_PANEL]; MAX_ROWS];
        let into_whole = Job {
            outputs: whole.as_mut_ptr().cast(),
            stride: MAX_PANEL as isize,
            accumulate: false,
            ..job
        };
        // SAFETY: `whole` holds any tile's outputs, and the caller vouches for `width` of each real row.
        unsafe {
            self.weights.tile.multiply(&into_whole);
            for (row, sums) in whole[..job.rows].iter().enumerate() {
                let outputs = std::slice::from_raw_parts_mut(
                    job.outputs.offset(row as isize * job.stride),
                    width,
                );
                for (output, sum) in outputs.iter_mut().zip(sums) {
                    *output = if job.accumulate { *output + sum } else { *sum };
                }
            }
        }
    }
}
