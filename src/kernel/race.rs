//! Times two tiles against each other in L1, to learn which suits this CPU. It takes a few milliseconds.

use std::time::{Duration, Instant};

use super::tile::widen::Widening;
use super::tile::{Cursor, Job, Lookahead, MAX_PANEL, MAX_ROWS, Tile};
use crate::statistics::median;

/// Whether `new` has a clearly higher peak. A CPU may have an instruction and be slow at it: bf16 runs at
/// twice the speed of f32 on Zen 5, and at half on Sapphire Rapids and Apple M2.
pub(super) fn has_higher_peak(new: &dyn Tile, old: &dyn Tile) -> bool {
    speed_ratio([new, old], |tile| tile.peak(512).products) > 1.25
}

/// `widening`, from the band at which it pays, or `None` if it never does. It saves a fifth where unpacking
/// takes the multipliers' pipes, and nothing where it has pipes of its own.
pub(super) fn where_it_pays(widening: Widening, narrow: &dyn Tile) -> Option<Widening> {
    const BLOCKS: usize = 16;
    const CALLS: usize = 16;
    const LEAST_SAVING: f64 = 0.025;
    #[repr(align(64))]
    struct Data([u8; 20 << 10]);
    // These bytes are an ordinary number in every format, as weights, inputs or scales.
    let (data, mut outputs) = (Data([0x3c; _]), [[0.0; MAX_PANEL]; MAX_ROWS]);
    let ratio = speed_ratio([widening.route.tile(), narrow], |tile| {
        let (geometry, start) = (tile.geometry(), data.0.as_ptr());
        let block_len = geometry.weight_block.max(geometry.rows * geometry.input_block);
        assert!(BLOCKS * block_len <= data.0.len());
        let job = Job {
            weights: Cursor::in_order(start, geometry.weight_block),
            inputs: start,
            rows: geometry.rows,
            panels: 1,
            blocks: BLOCKS,
            outputs: outputs.as_mut_ptr().cast(),
            stride: MAX_PANEL as isize,
            accumulate: false,
            lookahead: Lookahead::idle(start),
        };
        // SAFETY: the assertion covers the weights and the inputs, and `outputs` holds any tile's.
        (0..CALLS).for_each(|_| unsafe { tile.multiply(&job) });
        CALLS
    });
    // Widening costs about half as much as one more tile.
    let saving = 1.0 - ratio.recip();
    let fewest_rows = (narrow.geometry().rows as f64 / (2.0 * saving)) as usize;
    (saving >= LEAST_SAVING).then_some(Widening { fewest_rows, ..widening })
}

/// How many times as much work the first does in a second. A try takes microseconds, so few are interrupted.
fn speed_ratio(tiles: [&dyn Tile; 2], mut work: impl FnMut(&dyn Tile) -> usize) -> f64 {
    let mut rate = |tile| {
        let start = Instant::now();
        work(tile) as f64 / start.elapsed().as_secs_f64().max(1e-9)
    };
    // An unoptimised or emulated build takes a thousand times as long, and gets fewer tries.
    let began = Instant::now();
    let tries = (0..31).take_while(|&done| done < 5 || began.elapsed() < Duration::from_millis(10));
    median(tries.map(|_| rate(tiles[0]) / rate(tiles[1])))
}
