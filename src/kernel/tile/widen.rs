//! Widens a chunk of weights once, where many tiles would otherwise each do it again.

use std::sync::Arc;

use super::element::{Element, F32, WORDS};
use super::float::FloatTile;
use super::integer::IntegerTile;
use super::{Cursor, Recipe, Tile};
use crate::kernel::simd::{ByteDot, Floats, Simd, Token};

/// A format whose blocks can be rewritten for a tile that has less to do. Both take the same packed inputs.
pub(in crate::kernel) trait NarrowRecipe: Recipe {
    type Wide: Recipe;

    fn wide(self) -> Self::Wide;

    /// Reads one block of a panel, and writes one of the wide tile's.
    unsafe fn widen_block(self, from: *const u8, to: *mut u8);
}

impl<S: Simd, E: Element<S>> NarrowRecipe for FloatTile<S, E> {
    type Wide = FloatTile<S, F32>;

    fn wide(self) -> Self::Wide {
        const { assert!(E::RUNS == 1 && E::PER_LANE == 1) };
        FloatTile(self.0, F32)
    }

    #[inline(always)]
    unsafe fn widen_block(self, from: *const u8, to: *mut u8) {
        for index in 0..WORDS * S::VECTORS {
            // SAFETY: the caller vouches for one block at each pointer.
            unsafe {
                let weights = E::load(self.0, from, index / S::VECTORS, index % S::VECTORS);
                self.0.store(to.cast::<f32>().add(index * S::LANES), weights);
            }
        }
    }
}

impl<D: ByteDot> NarrowRecipe for IntegerTile<D, 4> {
    type Wide = IntegerTile<D, 4, 8>;

    fn wide(self) -> Self::Wide {
        IntegerTile(self.0)
    }

    #[inline(always)]
    unsafe fn widen_block(self, from: *const u8, to: *mut u8) {
        let simd = self.0.simd();
        // SAFETY: the caller vouches for one block at each pointer.
        unsafe {
            unrolled!(index in Self::GROUPS * Self::REGISTERS => {
                let bytes = self.load(from, index / Self::REGISTERS, index % Self::REGISTERS);
                simd.store(to.add(index * size_of::<Floats<D>>()).cast(), simd.as_float(bytes));
            });
            let scales = Self::GEOMETRY.weight_block - Self::SCALES;
            to.add(Self::Wide::SCALES).copy_from_nonoverlapping(from.add(Self::SCALES), scales);
        }
    }
}

/// One format's widening on one instruction set, chosen at run time.
pub(crate) trait Widen: Send + Sync {
    /// The tile that reads what [`Self::widen`] writes.
    fn tile(&self) -> &dyn Tile;

    /// Fills `to` with whole blocks.
    ///
    /// # Safety
    /// There must be as many at `from`.
    unsafe fn widen(&self, from: &Cursor, to: &mut [u8]);
}

/// How and when a format is widened.
#[derive(Clone)]
pub(crate) struct Widening {
    pub route: Arc<dyn Widen>,
    /// The fewest rows in a band that repay the extra pass.
    pub fewest_rows: usize,
}

impl Widening {
    /// For any band of two tiles or more.
    pub(in crate::kernel) fn of<T: NarrowRecipe>(narrow: T) -> Self {
        let fewest_rows = 2 * T::GEOMETRY.rows;
        Self { route: Arc::new(Tiles(narrow, narrow.wide())), fewest_rows }
    }
}

/// A narrow tile and its wide one.
struct Tiles<T: NarrowRecipe>(T, T::Wide);

impl<T: NarrowRecipe> Widen for Tiles<T> {
    fn tile(&self) -> &dyn Tile {
        &self.1
    }

    unsafe fn widen(&self, from: &Cursor, to: &mut [u8]) {
        let (narrow, mut weights) = (self.0, from.address);
        narrow.token().enter(
            #[inline(always)]
            move || {
                for (index, block) in
                    to.chunks_exact_mut(T::Wide::GEOMETRY.weight_block).enumerate()
                {
                    // SAFETY: the caller vouches for the weights, and `block` is a wide one.
                    unsafe { narrow.widen_block(weights, block.as_mut_ptr()) };
                    weights = from.after(index, weights);
                }
            },
        );
    }
}
