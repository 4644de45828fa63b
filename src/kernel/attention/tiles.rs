//! Which tiles read a cache of each format, and the two things that they do only for attention.

use std::sync::Arc;

use super::softmax::Softmax;
use crate::format::Format;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use crate::kernel::simd::PairDot;
use crate::kernel::simd::{MAX_LANES, Simd, Token, transposed};
use crate::kernel::tile::element::{self, Element, Rowwise};
use crate::kernel::tile::float::FloatTile;
use crate::kernel::tile::{Tile, WeightTile};

/// A tile for values.
pub(super) trait ValueTile: Tile {
    /// Writes one token's value across `panels`, which are each `panel_len` bytes.
    fn pack_value(&self, value: &[f32], token: usize, panels: &mut [u8], panel_len: usize);
}

impl<T: Token, E: Rowwise<T>> ValueTile for FloatTile<T, E> {
    fn pack_value(&self, value: &[f32], token: usize, panels: &mut [u8], panel_len: usize) {
        let depth = self.geometry().depth;
        self.0.enter(
            #[inline(always)]
            || {
                for (index, panel) in panels.chunks_exact_mut(panel_len).enumerate() {
                    E::write_row(
                        value,
                        index,
                        token % depth,
                        &mut panel[token / depth * E::BLOCK_BYTES..][..E::BLOCK_BYTES],
                    );
                }
            },
        );
    }
}

/// Reads keys as values, which is how MLA gets by with one copy of its latent.
pub(super) trait Transpose: Send + Sync {
    /// Writes, as f32, the panel of values that begins at `first_k` of each key. `keys` are panels of `panel_len` bytes.
    fn transpose(&self, keys: &[u8], panel_len: usize, first_k: usize, values: &mut [f32]);
}

impl<S: Simd, E: Element<S>> Transpose for FloatTile<S, E> {
    fn transpose(&self, keys: &[u8], panel_len: usize, first_k: usize, values: &mut [f32]) {
        const { assert!(E::PER_LANE == 1) };
        assert!(panel_len >= E::BLOCK_BYTES && first_k.is_multiple_of(S::PANEL));
        let (simd, depth) = (self.0, self.geometry().depth);
        let last_block = panel_len / E::BLOCK_BYTES - 1;
        simd.enter(
            #[inline(always)]
            move || {
                // Rounding it shows the compiler which word of its block each row is.
                let first_k = first_k / S::PANEL * S::PANEL;
                let values = values.chunks_exact_mut(S::PANEL * S::PANEL);
                for (keys, values) in keys.chunks_exact(panel_len).zip(values) {
                    // A square is one vector of tokens by one vector of the width.
                    unrolled!(square in S::VECTORS * S::VECTORS => {
                        let (tokens, across) = (square % S::VECTORS, square / S::VECTORS * S::LANES);
                        let mut rows = [simd.splat(0.0); MAX_LANES];
                        unrolled!(row in S::LANES => {
                            // Lanes past the keys' width are padding, so any block will do for them.
                            let k = first_k + across + row;
                            // SAFETY: the block is one of `keys`.
                            rows[row] = unsafe {
                                let block = keys.as_ptr().add((k / depth).min(last_block) * E::BLOCK_BYTES);
                                simd.mul(E::load(simd, block, k % depth, tokens), E::lane_scales(simd, block)[tokens])
                            };
                        });
                        let columns = transposed(simd, rows);
                        unrolled!(column in S::LANES => {
                            let token = tokens * S::LANES + column;
                            // SAFETY: `values` has a panel's width for each of these tokens.
                            unsafe { simd.store(values.as_mut_ptr().add(token * S::PANEL + across), columns[column]) };
                        });
                    });
                }
            },
        );
    }
}

/// The tiles of one cache.
#[derive(Clone)]
pub(super) struct Route {
    pub keys: Arc<dyn WeightTile>,
    pub values: Arc<dyn ValueTile>,
    /// Present where the values are the start of the keys. `values` then reads what this writes.
    pub transpose: Option<Arc<dyn Transpose>>,
    pub softmax: Arc<dyn Softmax>,
}

/// For each format that a cache can have, a route for stored values and one for a latent.
#[derive(Clone)]
pub(in crate::kernel) struct CacheTiles([[Route; 2]; 4]);

impl CacheTiles {
    pub fn new<S: Simd>(simd: S) -> Self {
        fn routes<S: Simd>(
            simd: S,
            keys: impl element::Lanewise<S>,
            values: impl Rowwise<S>,
        ) -> [Route; 2] {
            let keys = Arc::new(FloatTile(simd, keys));
            let stored = Route {
                keys: keys.clone(),
                values: Arc::new(FloatTile(simd, values)),
                transpose: None,
                softmax: Arc::new(simd),
            };
            let latent = Route {
                values: Arc::new(FloatTile(simd, element::F32)),
                transpose: Some(keys),
                ..stored.clone()
            };
            [stored, latent]
        }
        Self([
            routes(simd, element::F32, element::F32),
            routes(simd, element::F16, element::F16),
            routes(simd, element::Bf16, element::Bf16),
            routes(simd, element::Q8Keys, element::Q8Values),
        ])
    }

    /// Moves bf16 to its own instruction. A latent stays widened: its pairs would run the wrong way for values.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    pub fn use_pairs(&mut self, dot: impl PairDot) {
        let (tile, [stored, _]) =
            (Arc::new(FloatTile(dot, element::Bf16Pairs)), &mut self.0[Format::Bf16 as usize]);
        (stored.keys, stored.values) = (tile.clone(), tile);
    }

    /// `None` for a format that no cache has.
    pub(super) fn route(&self, format: Format, latent: bool) -> Option<&Route> {
        self.0.get(format as usize).map(|routes| &routes[usize::from(latent)])
    }
}
