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
//!
//! Arm's matrix instructions take a [span](Token::SPAN) of two rows at once. The loops then run over pairs of
//! rows, whose words are interleaved, and the sums are sorted into rows at the end.

mod cursor;
pub(super) mod element;
pub(super) mod float;
pub(super) mod integer;
mod peak;
pub(super) mod widen;

use std::ops::Range;

use self::cursor::Walk;
pub(super) use self::cursor::{Cursor, Lookahead};
pub(super) use self::peak::Peak;
use super::simd::{Floats, MAX_LANES, MAX_VECTORS, Simd, Token};
use crate::format::{Arithmetic, BLOCK};
pub(super) use crate::machine::prefetch::CACHE_LINE;
use crate::machine::{CoreCaches, prefetch};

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
    /// Rows that are multiplied together, so that fewer cost as much.
    pub span: usize,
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
    pub fn tiles(&self, rows: usize, caches: CoreCaches) -> usize {
        // Rows of Y often share one set of L1, and a tile that adds to them wants them all there. A way
        // of L1 is a page, and fewer than eight rows would leave the pipes short of sums.
        let ways = (caches.l1 / 4096).max(8);
        if rows <= self.rows {
            1
        } else {
            rows.div_ceil(self.rows.min(ways / self.span * self.span))
        }
    }

    /// The rows of each tile when `rows` are cut into so many `tiles`: near-equal, and in whole spans.
    pub fn cut(&self, rows: usize, tiles: usize) -> Cut {
        let (span, spans) = (self.span, rows.div_ceil(self.span));
        Cut { rows, span, short: spans / tiles * span, longer: spans % tiles }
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

/// Rows, cut into tiles. It divides once, since a division for each tile would show in small products.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    rows: usize,
    span: usize,
    short: usize,
    /// How many of the first tiles have one more span.
    longer: usize,
}

impl Cut {
    /// The first row of `tile`, or the end of the last.
    #[inline]
    pub fn start_of(&self, tile: usize) -> usize {
        self.rows.min(tile * self.short + tile.min(self.longer) * self.span)
    }

    #[inline]
    pub fn rows_of(&self, tile: usize) -> Range<usize> {
        self.start_of(tile)..self.start_of(tile + 1)
    }
}

/// One call of a tile.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub weights: Cursor,
    pub inputs: *const u8,
    pub rows: usize,
    /// Successive panels, of so many blocks each. They all multiply the same inputs.
    pub panels: usize,
    pub blocks: usize,
    /// Where `rows` rows of the panels' outputs go, `stride` floats apart.
    pub outputs: *mut f32,
    pub stride: isize,
    /// Whether to add to the outputs rather than replace them.
    pub accumulate: bool,
    pub lookahead: Lookahead,
}

/// What tells one loop and format from another. [`Tile`] is built on it.
pub(super) trait Recipe: Copy + Send + Sync + 'static {
    type Token: Token;
    const GEOMETRY: Geometry;

    fn token(self) -> Self::Token;

    /// Reads `depth` values and writes `input_block` bytes.
    unsafe fn pack_input_block(self, values: *const f32, block: *mut u8);

    /// The loop. Reads `job.blocks` blocks of `R` rows, and as many along `walk`.
    unsafe fn sums<const R: usize>(self, job: &Job, walk: &mut Walk) -> Sums<Self::Token, R>;

    /// Runs the CPU's fastest multiply-add of this kind, with nothing to load.
    fn peak(self, turns: usize) -> Peak;
}

/// One entry for each span of rows. The compiler drops the entries and vectors that are not in use.
pub(super) type Sums<T, const R: usize> = [[Floats<T>; MAX_VECTORS]; R];

/// One format on one instruction set, chosen at run time.
pub(crate) trait Tile: Send + Sync {
    fn geometry(&self) -> Geometry;

    /// Writes `values` as row `row` of a tile of `rows` rows.
    fn pack_inputs(&self, values: &[f32], row: usize, rows: usize, tile: &mut [u8]);

    /// # Safety
    /// The job's weights, inputs and outputs must be valid for its rows, panels and blocks, and no other
    /// thread may use those outputs.
    unsafe fn multiply(&self, job: &Job);

    /// Does as much arithmetic of this tile's kind as the CPU can, for some turns.
    fn peak(&self, turns: usize) -> Peak;
}

impl<T: Recipe> Tile for T {
    fn geometry(&self) -> Geometry {
        T::GEOMETRY
    }

    fn pack_inputs(&self, values: &[f32], row: usize, rows: usize, tile: &mut [u8]) {
        const { assert!(T::GEOMETRY.span == 1 || T::GEOMETRY.input_block <= 2 * BLOCK) };
        assert!(row < rows && tile.len() >= rows * T::GEOMETRY.row_len(values.len()));
        let tile = tile.as_mut_ptr();
        self.token().enter(
            #[inline(always)]
            move || {
                let Geometry { depth, input_block, span, .. } = T::GEOMETRY;
                for_each_block(
                    values,
                    depth,
                    #[inline(always)]
                    // SAFETY: `values` is a whole block, and the assertion covers its place in the tile.
                    move |index, values| unsafe {
                        let place = |row: usize| tile.add((index * rows + row) * input_block);
                        if span == 1 || row ^ 1 == rows {
                            return self.pack_input_block(values.as_ptr(), place(row));
                        }
                        let mut words = [0_u64; BLOCK / 4];
                        self.pack_input_block(values.as_ptr(), words.as_mut_ptr().cast());
                        let pair = place(row & !1).cast::<u64>();
                        for (index, &word) in words[..input_block / 8].iter().enumerate() {
                            pair.add(2 * index + row % 2).write_unaligned(word);
                        }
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

    fn peak(&self, turns: usize) -> Peak {
        self.token().enter(
            #[inline(always)]
            || Recipe::peak(*self, turns),
        )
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
#[inline(never)]
unsafe fn run<T: Recipe, const R: usize>(recipe: T, job: &Job) {
    let simd = recipe.token().simd();
    recipe.token().enter(
        #[inline(always)]
        // SAFETY: the caller vouches for the job.
        move || unsafe {
            let lanes = <T::Token as Token>::Simd::LANES;
            let vectors = T::GEOMETRY.panel / lanes;
            let mut walk = Walk::new(&job.weights, &job.lookahead);
            for panel in 0..job.panels {
                let (outputs, stride) = (job.outputs.add(panel * T::GEOMETRY.panel), job.stride);
                let place = |row: usize, vector: usize| {
                    outputs.offset(row as isize * stride).add(vector * lanes)
                };
                for row in 0..R {
                    prefetch::write(place(row, 0).cast());
                    prefetch::write(place(row, vectors).sub(1).cast());
                }
                let mut sums = recipe.sums::<R>(job, &mut walk);
                if T::GEOMETRY.span == 2 {
                    let pairs = sums;
                    unrolled!(row in R => {
                        for (sum, pair) in sums[row].iter_mut().zip(pairs[row / 2].chunks_exact(2)) {
                            *sum = simd.zip_halves(pair[0], pair[1])[row % 2];
                        }
                    });
                }
                if job.accumulate {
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
            }
        },
    );
}

/// The packed rows of X for one block.
#[derive(Clone, Copy)]
struct InputRows<T, const R: usize> {
    token: T,
    first: *const u8,
    /// Bytes in one row.
    len: usize,
}

impl<T: Token, const R: usize> InputRows<T, R> {
    /// Word `index` of each row of a span, across the lanes that hold that row's sums.
    ///
    /// # Safety
    /// The rows must exist and have that word.
    #[inline(always)]
    unsafe fn word(self, span: usize, index: usize) -> Floats<T> {
        let simd = self.token.simd();
        // SAFETY: the caller vouches for the word.
        unsafe {
            let words = self.first.add(span * T::SPAN * self.len);
            if T::SPAN == 1 {
                simd.splat(words.cast::<f32>().add(index).read_unaligned())
            } else if 2 * span + 1 < R {
                simd.load(words.add(16 * index))
            } else {
                // An odd last row is packed alone, and stands in for its partner too.
                let word = words.cast::<u64>().add(index).read_unaligned();
                simd.load([word; MAX_LANES / 2].as_ptr().cast())
            }
        }
    }
}
