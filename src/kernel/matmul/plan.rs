//! How one product is cut up for the caches and the threads.

use std::ops::Range;

use super::Packed;
use crate::kernel::tile::{Cut, Geometry, MAX_ROWS};
use crate::machine::{CoreCaches, even_part};

/// Memory is by far the limit while a block of weights has this many bytes for each row of X.
const STREAMED_BYTES_PER_ROW: usize = 100;
/// Rows in a band: enough to be far past any CPU's knee.
const BAND_ROWS: usize = 192;
/// Whole tiles make a band a little taller than its fair share, and the first has the tallest.
pub(super) const MOST_BAND_ROWS: usize = 2 * (BAND_ROWS + MAX_ROWS);
/// The fewest rows for which a worker gains by taking a band of its own.
const THINNEST_BAND: usize = 32;
/// With so many units for each worker, an uneven split idles no core for long.
const UNITS_PER_WORKER: usize = 4;
/// With fewer outputs than this for each worker, packing X is a noticeable part of its work.
const FEW_OUTPUTS: usize = 1024;
/// Weights that pass through the tiles in a few microseconds. A smaller claim costs more than it evens out.
const CLAIM_BYTES: usize = 128 << 10;

/// The workers that share one product.
#[derive(Clone, Copy)]
pub(super) struct Cores {
    pub threads: usize,
    pub caches: CoreCaches,
}

impl Cores {
    /// The most bytes in a chunk of a panel. The one in use and the one being fetched take about a
    /// quarter of L2, which leaves the rest to X.
    pub fn chunk_len(self) -> usize {
        self.caches.l2 / 64 * 9
    }

    /// The same while memory is by far the limit. Both then fit in L1, so that rereading one does not
    /// compete with fetching the next.
    fn streamed_chunk_len(self) -> usize {
        self.caches.l1 / 8 * 3
    }
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub geometry: Geometry,
    pub batch: usize,
    pub outputs: usize,
    pub panels: usize,
    /// Blocks along K.
    pub blocks: usize,
    /// Near-equal runs of rows, so that no thin remainder is left.
    pub tiles: usize,
    pub cut: Cut,
    /// Near-equal runs of tiles. Each reads all the weights.
    pub bands: usize,
    /// Near-equal runs of blocks.
    pub chunks: usize,
    /// Whether a panel is finished before the next, so that the weights' streams are never broken.
    pub by_panel: bool,
    /// Whether each chunk is widened before the tiles read it.
    pub widened: bool,
    /// Whether each worker packs the rows of X for itself.
    pub private_inputs: bool,
}

impl Plan {
    pub fn new(weights: &Packed, batch: usize, cores: Cores) -> Self {
        let (geometry, Cores { threads, caches }) = (weights.tile.geometry(), cores);
        let (outputs, panels, blocks) =
            (weights.outputs, weights.order.units, weights.order.blocks);
        let tiles = geometry.tiles(batch, caches);
        // On a large host the panels alone may be too few to give every worker some units.
        let units = if threads > 1 { UNITS_PER_WORKER * threads } else { 1 };
        let to_go_round = units.div_ceil(panels).min(batch / THINNEST_BAND);
        let mut bands = batch.div_ceil(BAND_ROWS).max(to_go_round);
        let band_bytes = batch.div_ceil(bands) * blocks * geometry.input_block;
        // A worker's own copy of X should stay within its part of the last cache.
        let private_inputs = band_bytes <= (caches.last_level / 4).max(caches.l2 / 2);
        // Sharing out rows rather than outputs lets each worker pack only its own.
        if private_inputs
            && (outputs <= FEW_OUTPUTS * threads || bands > 1)
            && batch >= THINNEST_BAND * threads
        {
            bands = bands.next_multiple_of(threads);
        }
        let widening = weights.widening.filter(|it| batch / bands >= it.fewest_rows);
        let block_len = widening.map_or(geometry, |it| it.route.tile().geometry()).weight_block;
        let streamed = batch * STREAMED_BYTES_PER_ROW <= geometry.weight_block;
        let chunk_len = if streamed { cores.streamed_chunk_len() } else { cores.chunk_len() };
        Self {
            geometry,
            batch,
            outputs,
            panels,
            blocks,
            tiles,
            cut: geometry.cut(batch, tiles),
            bands,
            chunks: if tiles == 1 { 1 } else { blocks.div_ceil(chunk_len / block_len) },
            by_panel: streamed || band_bytes <= caches.l2 / 2,
            widened: tiles > 1 && widening.is_some(),
            private_inputs,
        }
    }

    /// Bytes in one packed row of X.
    pub fn row_len(&self) -> usize {
        self.blocks * self.geometry.input_block
    }

    pub fn tiles_of(&self, band: usize) -> Range<usize> {
        even_part(self.tiles, self.bands, band)
    }

    /// The most rows in a band.
    pub fn band_rows(&self) -> usize {
        self.cut.start_of(self.tiles.div_ceil(self.bands))
    }

    /// The fewest units in a claim.
    pub fn grain(&self) -> usize {
        (CLAIM_BYTES / (self.blocks * self.geometry.weight_block * self.tiles)).max(1)
    }

    /// A unit is one panel for one band of rows, so no two share an output.
    pub fn units(&self) -> usize {
        self.bands * self.panels
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Format;
    use crate::kernel::{Kernels, Layout};
    use crate::roofline::Shape;

    fn plan(layout: &Layout, batch: usize, threads: usize, caches: CoreCaches) -> Plan {
        Plan::new(&layout.packed(&[]), batch, Cores { threads, caches })
    }

    #[test]
    fn large_hosts_get_some_units_for_every_worker() {
        for (kernels, format) in itertools::iproduct!(Kernels::all(), [Format::F16, Format::Q4_0]) {
            // The default sweeps of such hosts, and an 8B model's projection of a prompt.
            let cases = [(64, 1, 16_384), (192, 1, 49_152), (64, 512, 4096), (192, 512, 4096)];
            for (threads, batch, outputs) in cases {
                let layout = Layout::new(&kernels, format, Shape::new(outputs, 4096).unwrap());
                let plan = plan(&layout, batch, threads, CoreCaches::default());
                assert!(
                    plan.units() >= 4 * threads,
                    "{kernels:?}, {threads} threads, batch {batch}"
                );
                assert!(plan.bands <= plan.tiles && plan.grain() * threads <= plan.units());
            }
        }
    }

    #[test]
    fn a_chunk_follows_the_size_of_l2() {
        for (kernels, l2) in itertools::iproduct!(Kernels::all(), [256 << 10, 1 << 20, 2 << 20]) {
            let layout = Layout::new(&kernels, Format::F32, Shape::new(4096, 28_672).unwrap());
            let plan = plan(&layout, 64, 1, CoreCaches { l2, ..CoreCaches::default() });
            let chunk = plan.blocks.div_ceil(plan.chunks) * plan.geometry.weight_block;
            assert!(l2 / 12 < chunk && chunk < l2 / 6, "{kernels:?}: {chunk} of {l2}");
        }
    }
}
