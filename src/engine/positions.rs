//! Gives new tokens their place: rotates their queries and keys, and stores them in the cache.

use super::blueprint::Placed;
use super::forward::Forward;
use super::step::Workspace;
use crate::error::Result;
use crate::kernel::KvCache;
use crate::model::{Buffer, Heads};

/// Storing fewer values than this takes less time than handing them to another thread.
const WORTH_SHARING: usize = 2048;

impl Forward<'_> {
    pub(super) fn angles(&mut self) -> Result<()> {
        let (Workspace { tokens, angles, .. }, frequencies) =
            (&mut *self.workspace, self.frequencies);
        if !frequencies.is_empty() {
            angles.resize(tokens.len(), 2 * frequencies.len())?.for_each(
                self.team,
                |token, row| {
                    let (cosines, sines) = row.split_at_mut(frequencies.len());
                    for (cos, sin, frequency) in itertools::izip!(cosines, sines, frequencies) {
                        (*sin, *cos) = (tokens[token].position as f32 * frequency).sin_cos();
                    }
                },
            );
        }
        Ok(())
    }

    /// `Projected` holds queries, keys and values. For a latent it holds only the key; the queries have
    /// their absorbed part already, and the part to rotate is in `Wide`.
    pub(super) fn place(
        &mut self,
        placed: &Placed,
        layer: Heads,
        cache: &mut KvCache,
    ) -> Result<()> {
        let Self { team, elementwise, parameters, .. } = *self;
        let Workspace { buffers, angles, slots, .. } = &mut *self.workspace;
        let attention = parameters.blueprint.architecture.attention;
        let [projected, wide, queries] =
            buffers.each([Buffer::Projected, Buffer::Wide, Buffer::Queries]);
        let width = layer.key_width;
        let (rotated, keys) =
            if layer.latent { (layer.value_width, 0) } else { (0, layer.heads * width) };
        let values = keys + layer.kv_heads * width;
        let shared = slots.len() * (projected.width - keys) >= WORTH_SHARING;
        if !shared {
            slots.iter().for_each(|&slot| cache.prefetch(slot));
        }
        let position = |token: usize, norm: usize, head: &mut [f32]| {
            if attention.qk_norm {
                elementwise.normalise(parameters.norm(placed, norm), head);
            }
            elementwise.rotate(angles.row(token), &mut head[rotated..]);
        };

        // The attention kernel divides by the root of the cached width, which is all that most models want.
        let scale = attention.scale * (width as f32).sqrt();
        queries.resize(projected.rows, layer.heads * width)?.for_each(team, |token, row| {
            if layer.latent {
                let sources = wide.row(token).chunks_exact(wide.width / layer.heads);
                for (head, source) in row.chunks_exact_mut(width).zip(sources) {
                    head[rotated..].copy_from_slice(&source[attention.head_dim..]);
                }
            } else {
                row.copy_from_slice(&projected.row(token)[..keys]);
            }
            row.chunks_exact_mut(width).for_each(|head| position(token, 0, head));
            if (scale - 1.0).abs() > 1e-6 {
                row.iter_mut().for_each(|value| *value *= scale);
            }
        });
        projected.for_each(team, |token, row| {
            row[keys..values].chunks_exact_mut(width).for_each(|head| position(token, 1, head));
        });

        let (projected, value_width) =
            (&*projected, if layer.latent { 0 } else { layer.value_width });
        cache.store_slots(shared.then_some(team), slots, |token, head| {
            let row = projected.row(token);
            [
                &row[keys + head * width..][..width],
                &row[values + head * value_width..][..value_width],
            ]
        })
    }
}
