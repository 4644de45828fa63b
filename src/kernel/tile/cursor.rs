//! How a tile's loop steps through the weights that it reads, and through those that it prefetches.

use std::ops::Range;

use crate::machine::prefetch::{self, CACHE_LINE};
use crate::machine::{MAX_STREAMS, Position};

/// A place among blocks that lie in one stream or in several.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub address: *const u8,
    /// Bytes from each block to the next, over and over. With a table, one loop serves every
    /// number of streams for one add a block.
    hops: [usize; MAX_STREAMS],
}

impl Cursor {
    /// One stream, in steps of `advance` bytes.
    #[inline]
    pub fn in_order(address: *const u8, advance: usize) -> Self {
        Self { address, hops: [advance; MAX_STREAMS] }
    }

    /// Takes `streams` in turn, from `position` after `start`, and `advance` bytes of each at a time.
    #[inline]
    pub fn across(streams: usize, start: *const u8, position: Position, advance: usize) -> Self {
        let back_to_first = advance.wrapping_sub((streams - 1) * position.stride);
        let is_last = |block: usize| (position.stream + block + 1) & (streams - 1) == 0;
        Self {
            address: start.wrapping_add(position.offset),
            hops: std::array::from_fn(
                |it| if is_last(it) { back_to_first } else { position.stride },
            ),
        }
    }

    /// The same walk, so many bytes further on in every stream.
    #[inline]
    pub fn ahead(self, bytes: usize) -> Self {
        Self { address: self.address.wrapping_add(bytes), ..self }
    }

    /// The block that follows block `index`, which is at `address`.
    #[inline(always)]
    pub(super) fn after(&self, index: usize, address: *const u8) -> *const u8 {
        address.wrapping_add(self.hops[index % MAX_STREAMS])
    }
}

/// Weights that a later tile will need. Fetching them a little on each turn of the loop makes
/// loading overlap computing, which is what keeps points near the ridge on the roof.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    pub cursor: Cursor,
    /// How far to advance, within a block, for each cache line that the tile itself reads.
    pub step: usize,
}

impl Lookahead {
    /// Fetches nothing: it names one line that is in cache already, over and over.
    #[inline]
    pub fn idle(cached: *const u8) -> Self {
        Self { cursor: Cursor::in_order(cached, 0), step: 0 }
    }

    /// The step that fetches `advance` bytes while the tile reads a block of `block_len`.
    pub fn step_for(advance: usize, block_len: usize) -> usize {
        (advance * CACHE_LINE).div_ceil(block_len)
    }
}

/// How far a tile has got in its two walks.
pub(crate) struct Walk<'a> {
    cursors: [&'a Cursor; 2],
    step: usize,
    /// The block in hand, and where its fetches begin.
    pub weights: *const u8,
    ahead: *const u8,
    /// Which hop comes next.
    hop: usize,
}

impl<'a> Walk<'a> {
    #[inline(always)]
    pub fn new(weights: &'a Cursor, lookahead: &'a Lookahead) -> Self {
        let (cursors, ahead) = ([weights, &lookahead.cursor], lookahead.cursor.address);
        Self { cursors, step: lookahead.step, weights: weights.address, ahead, hop: 0 }
    }

    /// Issues the fetches that go with some of the block's cache lines, counted from line `first`.
    #[inline(always)]
    pub fn fetch(&self, first: usize, lines: Range<usize>) {
        let start = self.ahead.wrapping_add(first * self.step);
        for line in lines {
            prefetch::read(start.wrapping_add(line * self.step));
        }
    }

    #[inline(always)]
    pub fn next_block(&mut self) {
        self.weights = self.cursors[0].after(self.hop, self.weights);
        self.ahead = self.cursors[1].after(self.hop, self.ahead);
        self.hop = (self.hop + 1) % MAX_STREAMS;
    }
}
