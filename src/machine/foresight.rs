//! Lets a waiting thread fetch the weights that it will read next.
//!
//! Between two small products the threads wait for each other and for the leader's norms, for about as long
//! as the products take. Memory would stand idle meanwhile.

use std::ops::Range;

use super::core_caches::CoreCaches;
use super::interleave::Interleave;
use super::prefetch::{self, CACHE_LINE};
use super::queue::even_part;

/// What one core can have in flight. A CPU drops the prefetches that come faster than memory answers.
const BURST_BYTES: usize = 16 * CACHE_LINE;
const PAGE: usize = 4096;

/// Bytes that a coming job will share out in equal units. They are only ever prefetched, so the
/// fields can be narrow: two of these travel in the one cache line that announces a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Upcoming {
    start: usize,
    unit_len: u32,
    units: u16,
    streams: u8,
    /// The most that a worker fetches of it.
    most_pages: u8,
}

/// The addresses that a worker has yet to fetch in the first stream, and the step to each other.
#[derive(Clone, Default)]
struct Part {
    left: Range<usize>,
    stride: usize,
}

impl Upcoming {
    pub fn new(bytes: &[u8], order: Interleave, caches: CoreCaches) -> Self {
        let unit_len = order.blocks * order.block_len;
        Self {
            start: bytes.as_ptr().addr(),
            unit_len: unit_len as u32,
            units: (bytes.len() / unit_len) as u16,
            streams: order.streams as u8,
            // Two matrices are fetched, and the work in hand needs half of L2.
            most_pages: (caches.l2 / 4 / PAGE) as u8,
        }
    }

    /// Where `worker` will begin.
    fn part(self, worker: usize, workers: usize) -> Part {
        let (units, len) = (usize::from(self.units), self.unit_len as usize);
        let (own, streams) = (even_part(units, workers, worker), usize::from(self.streams).max(1));
        let first = Interleave { units, blocks: len, block_len: 1, streams }.position(own.start, 0);
        let bytes = (usize::from(self.most_pages) * PAGE).min(own.len() * len);
        let start = self.start + first.offset;
        Part { left: start..start + bytes / streams, stride: first.stride }
    }
}

/// What one worker has yet to fetch of the next two matrices.
#[derive(Default)]
pub(super) struct Foresight([(Upcoming, Part); 2]);

impl Foresight {
    /// Turns to `upcoming`, and goes on where it has begun already.
    pub fn aim(&mut self, upcoming: [Upcoming; 2], worker: usize, workers: usize) {
        self.0 = upcoming.map(|matrix| {
            let begun = self.0.iter().find(|(known, _)| *known == matrix).cloned();
            begun.unwrap_or_else(|| (matrix, matrix.part(worker, workers)))
        });
    }

    /// Fetches one burst. `false` if nothing is left.
    pub fn fetch(&mut self) -> bool {
        let Some((matrix, Part { left, stride })) =
            self.0.iter_mut().find(|(_, part)| !part.left.is_empty())
        else {
            return false;
        };
        let burst = BURST_BYTES / usize::from(matrix.streams);
        for start in (0..usize::from(matrix.streams)).map(|stream| left.start + stream * *stride) {
            for address in (start..start + burst).step_by(CACHE_LINE) {
                prefetch::read(std::ptr::without_provenance(address));
            }
        }
        left.start += burst;
        true
    }
}
