//! The loops around the tile: how a product is cut up for the caches and the threads.

mod grouped;

use std::ops::Range;
use std::slice;

use ndarray::{ArrayView2, ArrayViewMut2};

pub(super) use self::grouped::{per_group, per_head};
use super::tile::{Geometry, Job, Lookahead, MAX_PANEL, MAX_ROWS, Tile};
use crate::error::Result;
use crate::machine::{SharedPointer, Team, even_part, prefetch};

/// How far ahead a lone tile fetches its weights: DRAM's latency times one core's bandwidth.
pub(super) const STREAM_LOOKAHEAD: usize = 8 << 10;
/// Bytes of each output's weights in a chunk of K. Two chunks of a panel take about a quarter of L2,
/// and a tile runs long enough that its start and end cost 1%.
const CHUNK_BYTES_PER_OUTPUT: usize = 4400;
/// The same while memory is by far the limit. Two chunks then fit in L1, so that rereading one does not
/// compete with fetching the next.
const STREAMED_CHUNK_BYTES_PER_OUTPUT: usize = 550;
/// That is the case while a block of weights has this many bytes for each row of X.
const STREAMED_BYTES_PER_ROW: usize = 100;
/// Rows in a band: enough to be far past any CPU's knee, while a chunk of them fits in L2.
const BAND_ROWS: usize = 192;
/// The fewest rows for which a worker gains by taking a band of its own.
const THINNEST_BAND: usize = 32;
/// With so many units for each worker, an uneven split idles no core for long.
const UNITS_PER_WORKER: usize = 4;
/// With fewer outputs than this for each worker, packing X is a noticeable part of its work.
const FEW_OUTPUTS: usize = 1024;
/// The workers' own copies of X together stay within a modest L3.
const PRIVATE_INPUT_BYTES: usize = 8 << 20;
/// Weights that pass through the tiles in a few microseconds. A smaller claim costs more than it evens out.
const CLAIM_BYTES: usize = 128 << 10;
const PAGE: usize = 4096;

/// A packed matrix and the tile that reads it.
#[derive(Clone, Copy)]
pub(super) struct Packed<'a> {
    pub tile: &'a dyn Tile,
    pub bytes: &'a [u8],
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
    let product = Product::new(weights, x.view(), outputs, team.size());
    if product.plan.private_inputs {
        product.with_private_inputs(team)
    } else {
        product.with_shared_inputs(team)
    }
}

/// Where a product's results go.
struct Outputs {
    first: SharedPointer<f32>,
    columns: usize,
    stride: isize,
    sums: Sums,
}

impl Outputs {
    fn of(y: &mut ArrayViewMut2<f32>, sums: Sums) -> Self {
        assert!(y.ncols() == 1 || y.strides()[1] == 1, "contiguous rows");
        Self {
            first: SharedPointer(y.as_mut_ptr()),
            columns: y.ncols(),
            stride: y.strides()[0],
            sums,
        }
    }

    /// The same rows and columns, so many floats further on.
    fn shifted(&self, floats: isize) -> Self {
        Self { first: SharedPointer(self.first.get().wrapping_offset(floats)), ..*self }
    }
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
    /// Whether memory is by far the limit, so that the weights are best read strictly in order.
    streamed: bool,
    /// Whether each worker packs the rows of X for itself.
    private_inputs: bool,
}

impl Plan {
    fn new(
        geometry: Geometry,
        (batch, inputs): (usize, usize),
        outputs: usize,
        threads: usize,
    ) -> Self {
        let blocks = inputs.div_ceil(geometry.depth);
        let tiles = geometry.tiles(batch);
        let panels = outputs.div_ceil(geometry.panel);
        // On a large host the panels alone may be too few to give every worker some units.
        let units = if threads > 1 { UNITS_PER_WORKER * threads } else { 1 };
        let to_go_round = units.div_ceil(panels).min(batch / THINNEST_BAND);
        let mut bands = batch.div_ceil(BAND_ROWS).max(to_go_round);
        let band_bytes = batch.div_ceil(bands) * geometry.row_len(inputs);
        let private_inputs = band_bytes * threads <= PRIVATE_INPUT_BYTES;
        // Sharing out rows rather than outputs lets each worker pack only its own.
        if private_inputs
            && (outputs <= FEW_OUTPUTS * threads || bands > 1)
            && batch >= THINNEST_BAND * threads
        {
            bands = bands.next_multiple_of(threads);
        }
        let streamed = batch * STREAMED_BYTES_PER_ROW <= geometry.weight_block;
        let chunk_bytes =
            if streamed { STREAMED_CHUNK_BYTES_PER_OUTPUT } else { CHUNK_BYTES_PER_OUTPUT };
        let lane_bytes = geometry.panel_len(inputs) / geometry.panel;
        Self {
            geometry,
            batch,
            outputs,
            panels,
            blocks,
            tiles,
            bands,
            chunks: if tiles == 1 { 1 } else { lane_bytes.div_ceil(chunk_bytes) },
            streamed,
            private_inputs,
        }
    }

    fn panel_len(&self) -> usize {
        self.blocks * self.geometry.weight_block
    }

    /// Bytes in one packed row of X.
    fn row_len(&self) -> usize {
        self.blocks * self.geometry.input_block
    }

    fn rows_of(&self, tile: usize) -> Range<usize> {
        even_part(self.batch, self.tiles, tile)
    }

    fn tiles_of(&self, band: usize) -> Range<usize> {
        even_part(self.tiles, self.bands, band)
    }

    /// The fewest units in a claim.
    fn grain(&self) -> usize {
        (CLAIM_BYTES / (self.panel_len() * self.tiles)).max(1)
    }

    /// A unit is one panel for one band of rows, so no two share an output.
    fn units(&self) -> usize {
        self.bands * self.panels
    }
}

/// Of runs of `len` units each, those that `units` touch, with the part of each.
fn runs_in(units: Range<usize>, len: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (units.start / len..units.end.div_ceil(len)).map(move |run| {
        (run, units.start.saturating_sub(run * len)..len.min(units.end - run * len))
    })
}

/// One worker's packed rows of X.
struct Room<'a> {
    inputs: &'a mut [u8],
    holds: Option<(usize, usize)>,
}

/// Shares out `units` in claims of at least `grain`, with `len` bytes of room for each worker.
fn share_with_room(
    team: &Team,
    (units, grain): (usize, usize),
    len: usize,
    work: impl Fn(&mut Room, Range<usize>) + Sync,
) -> Result<()> {
    let slot = len.next_multiple_of(PAGE);
    team.with_scratch(slot * team.size(), |scratch| {
        let scratch = SharedPointer(scratch.as_mut_ptr());
        let own_slot = move |worker| Room {
            // SAFETY: each worker has its own slot of the scratch.
            inputs: unsafe { slice::from_raw_parts_mut(scratch.get().add(worker * slot), slot) },
            holds: None,
        };
        team.share_coarsely(units, grain, own_slot, work);
    })
}

struct Product<'a> {
    weights: Packed<'a>,
    plan: Plan,
    x: ArrayView2<'a, f32>,
    outputs: Outputs,
}

impl<'a> Product<'a> {
    fn new(weights: Packed<'a>, x: ArrayView2<'a, f32>, outputs: Outputs, threads: usize) -> Self {
        let plan = Plan::new(weights.tile.geometry(), x.dim(), outputs.columns, threads);
        assert_eq!(weights.bytes.len(), plan.panels * plan.panel_len());
        Self { weights, plan, x, outputs }
    }

    /// Each worker packs a band when it comes to it. That repeats some work, but needs no barrier,
    /// and no line of packed X travels between cores.
    fn with_private_inputs(self, team: &Team) -> Result<()> {
        let plan = self.plan;
        let most_rows = plan.tiles.div_ceil(plan.bands) * plan.batch.div_ceil(plan.tiles);
        share_with_room(
            team,
            (plan.units(), plan.grain()),
            most_rows * plan.row_len(),
            move |room, units| {
                for (band, panels) in runs_in(units, self.plan.panels) {
                    self.run_band(room, (0, band), panels);
                }
            },
        )
    }

    /// Multiplies a band by `panels`, and packs it first unless `room` holds it. `id` is the product's number and the band's.
    fn run_band(&self, room: &mut Room, id: (usize, usize), panels: Range<usize>) {
        let tiles = self.plan.tiles_of(id.1);
        if room.holds.replace(id) != Some(id) {
            self.pack(tiles.clone(), room.inputs);
        }
        self.run(room.inputs, tiles, panels);
    }

    fn with_shared_inputs(&self, team: &Team) -> Result<()> {
        let plan = &self.plan;
        let start_of = |tile| plan.rows_of(tile).start * plan.row_len();
        team.with_scratch(plan.batch * plan.row_len(), |inputs| {
            let shared = SharedPointer(inputs.as_mut_ptr());
            team.share(plan.tiles, |tiles| {
                let (start, end) = (start_of(tiles.start), start_of(tiles.end));
                // SAFETY: disjoint claims of tiles are disjoint parts of `inputs`.
                self.pack(tiles, unsafe {
                    slice::from_raw_parts_mut(shared.get().add(start), end - start)
                });
            });
            team.share(plan.units(), |units| {
                for (band, panels) in runs_in(units, plan.panels) {
                    let tiles = plan.tiles_of(band);
                    self.run(&inputs[start_of(tiles.start)..], tiles, panels);
                }
            });
        })
    }

    /// Packs the rows of `tiles`, one tile after another.
    fn pack(&self, tiles: Range<usize>, mut packed: &mut [u8]) {
        for rows in tiles.map(|tile| self.plan.rows_of(tile)) {
            for (index, row) in rows.clone().enumerate() {
                let values = self.x.row(row).to_slice().expect("contiguous rows");
                prefetch::start_of(values, prefetch::read);
                self.weights.tile.pack_inputs(values, index, rows.len(), packed);
            }
            packed = &mut packed[rows.len() * self.plan.row_len()..];
        }
    }

    /// Multiplies `tiles`, whose packed rows begin `inputs`, by `panels`.
    fn run(&self, inputs: &[u8], tiles: Range<usize>, panels: Range<usize>) {
        let plan = &self.plan;
        if plan.streamed && plan.chunks > 1 && panels.len() > 1 {
            return panels.for_each(|panel| self.run(inputs, tiles.clone(), panel..panel + 1));
        }
        let Geometry { weight_block, input_block, panel: width, .. } = plan.geometry;
        let step = Lookahead::step_among(tiles.len());
        // 1. A chunk of K: this slab of X stays in L2 or L3 while all the panels pass.
        for chunk in 0..plan.chunks {
            let blocks = even_part(plan.blocks, plan.chunks, chunk);
            let share = blocks.len() * weight_block / tiles.len();
            // 2. A panel: its chunk stays in L2 while all the tiles pass, and they fetch the next one.
            for panel in panels.clone() {
                let upcoming = match (panel + 1 < panels.end, blocks.end < plan.blocks) {
                    _ if plan.tiles == 1 => {
                        self.weights_at(panel, 0).wrapping_add(STREAM_LOOKAHEAD)
                    }
                    (true, _) => self.weights_at(panel + 1, blocks.start),
                    (false, true) => self.weights_at(panels.start, blocks.end),
                    (false, false) => self.weights_at(panels.end, 0),
                };
                // 3. A tile.
                let mut later_tiles = inputs;
                for (turn, rows) in tiles.clone().map(|tile| plan.rows_of(tile)).enumerate() {
                    let tile;
                    (tile, later_tiles) = later_tiles.split_at(rows.len() * plan.row_len());
                    let job = Job {
                        weights: self.weights_at(panel, blocks.start),
                        inputs: tile[blocks.start * rows.len() * input_block..].as_ptr(),
                        rows: rows.len(),
                        blocks: blocks.len(),
                        outputs: self.output_at(rows.start, panel * width),
                        stride: self.outputs.stride,
                        accumulate: chunk > 0 || self.outputs.sums == Sums::Add,
                        lookahead: Lookahead { address: upcoming.wrapping_add(turn * share), step },
                    };
                    // SAFETY: the plan keeps blocks, rows and panels in range, and this unit owns these outputs.
                    unsafe { self.multiply(job, width.min(plan.outputs - panel * width)) };
                }
            }
        }
    }

    fn weights_at(&self, panel: usize, block: usize) -> *const u8 {
        self.weights
            .bytes
            .as_ptr()
            .wrapping_add(panel * self.plan.panel_len() + block * self.plan.geometry.weight_block)
    }

    fn output_at(&self, row: usize, column: usize) -> *mut f32 {
        self.outputs.shifted(row as isize * self.outputs.stride).first.get().wrapping_add(column)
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
                let outputs =
                    slice::from_raw_parts_mut(job.outputs.offset(row as isize * job.stride), width);
                for (output, sum) in outputs.iter_mut().zip(sums) {
                    *output = if job.accumulate { *output + sum } else { *sum };
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Format;
    use crate::kernel::Kernels;

    #[test]
    fn large_hosts_get_some_units_for_every_worker() {
        for (kernels, format) in itertools::iproduct!(Kernels::all(), [Format::F16, Format::Q4_0]) {
            let geometry = kernels.tile(format).geometry();
            // The default sweeps of such hosts, and an 8B model's projection of a prompt.
            let cases = [(64, 1, 16_384), (192, 1, 49_152), (64, 512, 4096), (192, 512, 4096)];
            for (threads, batch, outputs) in cases {
                let plan = Plan::new(geometry, (batch, 4096), outputs, threads);
                assert!(
                    plan.units() >= 4 * threads,
                    "{kernels:?}, {threads} threads, batch {batch}"
                );
                assert!(plan.bands <= plan.tiles && plan.grain() * threads <= plan.units());
            }
        }
    }
}
