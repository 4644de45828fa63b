//! The innermost loops. A tile multiplies a few rows of X by one panel of W, with its sums in registers.
//!
//! ```text
//! y[row][lane] = Σ over k of x[row][k] · w[lane][k]
//!
//! a panel of weights    block 0                     block 1 …
//!                       k₀: lane 0 1 2 … 31
//!                       k₁: lane 0 1 2 … 31
//!                       …   (then the 32 scales, if quantised)
//!
//! a tile of inputs      block 0                     block 1 …
//!                       row 0: k₀ k₁ …
//!                       row 1: k₀ k₁ …
//! ```
//!
//! Both are read once, forwards. One load gives a weight for each lane and each input is broadcast
//! across the lanes, so no sum ever crosses them. There is one [`float`] loop and one [`integer`] loop.

pub(super) mod element;
pub(super) mod float;
pub(super) mod integer;

use super::simd::{Floats, MAX_VECTORS, Simd, Token};
use crate::format::{Arithmetic, BLOCK};
use crate::machine::prefetch;
pub(super) use crate::machine::prefetch::CACHE_LINE;
use crate::units::Flops;

/// The most rows in a tile, on any instruction set.
pub(super) const MAX_ROWS: usize = 14;
/// The widest panel, on any instruction set.
pub(super) const MAX_PANEL: usize = 32;

/// The sizes of one format's tiles on one instruction set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    /// Outputs in a panel.
    pub panel: usize,
    /// The most rows of X in a tile.
    pub rows: usize,
    /// Values of k in a block.
    pub depth: usize,
    /// Bytes in one block of a panel.
    pub weight_block: usize,
    /// Bytes in one block of one row of X.
    pub input_block: usize,
    pub arithmetic: Arithmetic,
}

impl Geometry {
    /// How many tiles to cut `rows` into.
    pub fn tiles(&self, rows: usize) -> usize {
        // Rows of Y often share one set of L1, and a tile that adds to them wants them all there.
        const L1_WAYS: usize = 12;
        if rows <= self.rows { 1 } else { rows.div_ceil(self.rows.min(L1_WAYS)) }
    }

    /// Bytes in a panel of so many values of k.
    pub fn panel_len(&self, depth: usize) -> usize {
        depth.div_ceil(self.depth) * self.weight_block
    }

    /// Bytes in a packed row of X of so many values.
    pub fn row_len(&self, depth: usize) -> usize {
        depth.div_ceil(self.depth) * self.input_block
    }
}

/// One call of a tile.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub weights: *const u8,
    pub inputs: *const u8,
    pub rows: usize,
    pub blocks: usize,
    /// Where `rows` rows of one panel's outputs go, `stride` floats apart.
    pub outputs: *mut f32,
    pub stride: isize,
    /// Whether to add to the outputs rather than replace them.
    pub accumulate: bool,
    pub lookahead: Lookahead,
}

/// Weights that a later tile will need. Fetching them a little on each turn of the loop makes
/// loading overlap computing, which is what keeps points near the ridge on the roof.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    pub address: *const u8,
    /// How far to advance for each cache line of weights that the tile itself reads.
    pub step: usize,
}

impl Lookahead {
    /// The step for one of `tiles` tiles that share the fetching of what each of them reads.
    pub fn step_among(tiles: usize) -> usize {
        CACHE_LINE.div_ceil(tiles)
    }

    /// Issues one step's share of the fetches for a block of `lines` cache lines.
    #[inline(always)]
    fn fetch_share(&mut self, lines: usize, step: usize, steps: usize) {
        for _ in lines * step / steps..lines * (step + 1) / steps {
            prefetch::read(self.address);
            self.address = self.address.wrapping_add(self.step);
        }
    }
}

/// What tells one loop and format from another. [`Tile`] is built on it.
pub(super) trait Recipe: Copy + Send + Sync + 'static {
    type Token: Token;
    const GEOMETRY: Geometry;

    fn token(self) -> Self::Token;

    /// Reads `depth` values and writes `input_block` bytes.
    unsafe fn pack_input_block(self, values: *const f32, block: *mut u8);

    /// The loop. Reads `job.blocks` blocks of a panel and of `R` rows.
    unsafe fn sums<const R: usize>(self, job: &Job) -> Sums<Self::Token, R>;

    /// Runs the loop's multiply-add alone, with no weights to load. Returns the count of products.
    fn peak(self, turns: usize) -> usize;
}

/// Only the first `VECTORS` of each row are in use; the compiler drops the rest.
pub(super) type Sums<T, const R: usize> = [[Floats<T>; MAX_VECTORS]; R];

/// One format on one instruction set, chosen at run time.
pub(crate) trait Tile: Send + Sync {
    fn geometry(&self) -> Geometry;

    /// Writes `values` as row `row` of a tile of `rows` rows.
    fn pack_inputs(&self, values: &[f32], row: usize, rows: usize, tile: &mut [u8]);

    /// # Safety
    /// The job's weights, inputs and outputs must be valid for its rows and blocks, and no other
    /// thread may use those outputs.
    unsafe fn multiply(&self, job: &Job);

    /// Does as much arithmetic of this tile's kind as the CPU can, for some turns.
    fn peak(&self, turns: usize) -> Flops;
}

impl<T: Recipe> Tile for T {
    fn geometry(&self) -> Geometry {
        T::GEOMETRY
    }

    fn pack_inputs(&self, values: &[f32], row: usize, rows: usize, tile: &mut [u8]) {
        assert!(row < rows && tile.len() >= rows * T::GEOMETRY.row_len(values.len()));
        let tile = tile.as_mut_ptr();
        self.token().enter(
            #[inline(always)]
            move || {
                for_each_block(
                    values,
                    T::GEOMETRY.depth,
                    #[inline(always)]
                    // SAFETY: `values` is a whole block, and the assertion covers its place in the tile.
                    move |index, values| unsafe {
                        self.pack_input_block(
                            values.as_ptr(),
                            tile.add((index * rows + row) * T::GEOMETRY.input_block),
                        );
                    },
                )
            },
        );
    }

    unsafe fn multiply(&self, job: &Job) {
        macro_rules! with_rows {
            ($($rows:literal)+) => {
                match job.rows {
                    // SAFETY: the caller vouches for the job, whose rows these are.
                    $($rows if const { $rows <= T::GEOMETRY.rows } => unsafe { run::<T, $rows>(*self, job) },)+
                    rows => unreachable!("no tile has {rows} rows"),
                }
            };
        }
        with_rows!(1 2 3 4 5 6 7 8 9 10 11 12 13 14);
    }

    fn peak(&self, turns: usize) -> Flops {
        let products = self.token().enter(
            #[inline(always)]
            || Recipe::peak(*self, turns),
        );
        Flops(2 * products as u64)
    }
}

/// A recipe whose panels are written one lane at a time.
pub(super) trait LaneRecipe: Recipe {
    /// Writes one block of one output's weights into its lane of a panel's block.
    fn pack_weight_block(self, values: &[f32], lane: usize, block: &mut [u8]);
}

/// A tile for weights, or for keys.
pub(crate) trait WeightTile: Tile {
    /// Writes one output's weights into its lane of a panel.
    fn pack_weights(&self, values: &[f32], lane: usize, panel: &mut [u8]);
}

impl<T: LaneRecipe> WeightTile for T {
    fn pack_weights(&self, values: &[f32], lane: usize, panel: &mut [u8]) {
        let Geometry { depth, weight_block, .. } = T::GEOMETRY;
        self.token().enter(
            #[inline(always)]
            || {
                for_each_block(
                    values,
                    depth,
                    #[inline(always)]
                    |index, values| {
                        self.pack_weight_block(
                            values,
                            lane,
                            &mut panel[index * weight_block..][..weight_block],
                        )
                    },
                )
            },
        );
    }
}

/// Visits `values` in blocks of `depth`, with zeros to fill the last.
#[inline(always)]
fn for_each_block(values: &[f32], depth: usize, mut visit: impl FnMut(usize, &[f32])) {
    let whole = values.chunks_exact(depth);
    let rest = whole.remainder();
    for (index, block) in whole.enumerate() {
        visit(index, block);
    }
    if !rest.is_empty() {
        let mut padded = [0.0; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        visit(values.len() / depth, &padded[..depth]);
    }
}

/// # Safety
/// As for [`Tile::multiply`], with `R` equal to the job's rows.
unsafe fn run<T: Recipe, const R: usize>(recipe: T, job: &Job) {
    let simd = recipe.token().simd();
    recipe.token().enter(
        #[inline(always)]
        // SAFETY: the caller vouches for the job.
        move || unsafe {
            let (lanes, vectors) =
                (<T::Token as Token>::Simd::LANES, <T::Token as Token>::Simd::VECTORS);
            let Job { outputs, stride, accumulate, .. } = *job;
            let place = |row: usize, vector: usize| {
                outputs.offset(row as isize * stride).add(vector * lanes)
            };
            for row in 0..R {
                prefetch::write(place(row, 0).cast());
                prefetch::write(place(row, vectors).sub(1).cast());
            }
            let mut sums = recipe.sums::<R>(job);
            if accumulate {
                unrolled!(row in R => {
                    for (vector, sum) in sums[row][..vectors].iter_mut().enumerate() {
                        *sum = simd.add(*sum, simd.load(place(row, vector).cast()));
                    }
                });
            }
            unrolled!(row in R => {
                for (vector, &sum) in sums[row][..vectors].iter().enumerate() {
                    simd.store(place(row, vector), sum);
                }
            });
        },
    );
}

/// Runs `multiply_add` on `rows` rows of independent sums, to hide its latency, and returns how often.
/// The reads are volatile so that no product can be hoisted out of the loop or shared between rows.
#[inline(always)]
fn saturate<S: Simd, V: Copy>(
    rows: usize,
    turns: usize,
    operand: V,
    multiply_add: impl Fn(V, V, V) -> V,
) -> usize {
    let operands = std::hint::black_box([operand; MAX_ROWS + MAX_VECTORS]);
    let mut sums = [[operand; MAX_VECTORS]; MAX_ROWS];
    // SAFETY: a reference is valid to read.
    let read = |index: usize| unsafe { std::ptr::read_volatile(&operands[index]) };
    for _ in 0..turns {
        let mut weights = [operand; MAX_VECTORS];
        for (vector, weight) in weights[..S::VECTORS].iter_mut().enumerate() {
            *weight = read(MAX_ROWS + vector);
        }
        for (row, sums) in sums[..rows].iter_mut().enumerate() {
            let input = read(row);
            for vector in 0..S::VECTORS {
                sums[vector] = multiply_add(sums[vector], weights[vector], input);
            }
        }
    }
    for sums in &sums[..rows] {
        for &sum in &sums[..S::VECTORS] {
            std::hint::black_box(sum);
        }
    }
    turns * rows * S::VECTORS
}
