//! Lays blocks out so that reading them in order makes several long streams.
//!
//! Some CPUs keep too few lines of one stream in flight to fill the bus. The blocks of a group of units
//! are therefore dealt among the streams like cards:
//!
//! ```text
//! one stream     0 1 2 3 4 5 6 7 8 9 10 11
//! four streams   0 4 8 | 1 5 9 | 2 6 10 | 3 7 11
//! ```
//!
//! A stream runs on from one unit to the next, so it is long even where the units are short.

use std::ops::Range;

/// The most streams. Every count in use divides it.
pub(crate) const MAX_STREAMS: usize = 4;
/// Long enough that the start of its streams costs nothing, and short enough that a worker's share
/// of a matrix stays on the pages that it touched first.
const GROUP_BYTES: usize = 1 << 20;

/// Equal units, such as a matrix's panels, of equal blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interleave {
    pub units: usize,
    /// In each unit.
    pub blocks: usize,
    pub block_len: usize,
    pub streams: usize,
}

/// Where a block lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub offset: usize,
    pub stream: usize,
    /// Bytes from one stream of its group to the next.
    pub stride: usize,
}

impl Interleave {
    /// The bytes that they take, which is the same for any number of streams.
    pub fn len(&self) -> usize {
        (self.units * self.blocks).next_multiple_of(MAX_STREAMS) * self.block_len
    }

    /// The units whose streams run on from and into those of `unit`.
    #[inline]
    pub fn group_of(&self, unit: usize) -> Range<usize> {
        if self.streams == 1 {
            return 0..self.units;
        }
        let len = GROUP_BYTES.div_ceil(self.blocks * self.block_len).next_multiple_of(MAX_STREAMS);
        unit / len * len..self.units.min((unit / len + 1) * len)
    }

    /// A unit past the last gets an offset that is good only for prefetching.
    #[inline]
    pub fn position(&self, unit: usize, block: usize) -> Position {
        let Self { units, blocks, block_len, streams } = *self;
        let unit_len = blocks * block_len;
        if streams == 1 || unit >= units {
            return Position { offset: unit * unit_len + block * block_len, stream: 0, stride: 0 };
        }
        let group = self.group_of(unit);
        let first = group.start;
        let stride = (group.len() * blocks).div_ceil(streams) * block_len;
        let index = (unit - first) * blocks + block;
        let stream = index % streams;
        let offset = first * unit_len + stream * stride + index / streams * block_len;
        Position { offset, stream, stride }
    }
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn every_block_has_a_place_of_its_own(units in 1..40_usize, blocks in 1..30_usize, block_len in 1..20_000_usize) {
            for streams in [1, 2, 4] {
                let all = Interleave { units, blocks, block_len, streams };
                let offsets = iproduct!(0..units, 0..blocks).map(|(unit, block)| all.position(unit, block).offset);
                let ends = offsets.sorted().chain([all.len()]);
                prop_assert!(ends.tuple_windows().all(|(offset, next)| offset + block_len <= next));
            }
        }
    }

    #[test]
    fn a_stream_runs_on_from_one_unit_to_the_next() {
        let all = Interleave { units: 2, blocks: 6, block_len: 10, streams: 4 };
        let offsets = iproduct!(0..2, 0..6).map(|(unit, block)| all.position(unit, block).offset);
        assert_eq!(offsets.collect_vec(), [0, 30, 60, 90, 10, 40, 70, 100, 20, 50, 80, 110]);
    }
}
