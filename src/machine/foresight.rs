//! Lets a waiting thread fetch the weights that it will read next.
//!
//! Between two small products the threads wait for each other and for the leader's norms, for about as long
//! as the products take. Memory would stand idle meanwhile.

use std::ops::Range;

use super::prefetch::{self, CACHE_LINE};
use super::queue::even_part;

/// The most that a worker fetches of one matrix. Two such parts fit in any recent L2.
const MOST_BYTES: usize = 256 << 10;
/// What one core can have in flight. A CPU drops the prefetches that come faster than memory answers.
const BURST_BYTES: usize = 16 * CACHE_LINE;

/// Bytes that a coming job will share out in equal units. They are only ever prefetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Upcoming {
    start: usize,
    unit_len: u32,
    units: u32,
}

impl Upcoming {
    pub fn new(bytes: &[u8], unit_len: usize) -> Self {
        let units = bytes.len() / unit_len;
        Self { start: bytes.as_ptr().addr(), unit_len: unit_len as u32, units: units as u32 }
    }

    /// The addresses at which `worker` will begin.
    fn part(self, worker: usize, workers: usize) -> Range<usize> {
        let (units, len) =
            (even_part(self.units as usize, workers, worker), self.unit_len as usize);
        let start = self.start + units.start * len;
        start..start + MOST_BYTES.min(units.len() * len)
    }
}

/// What one worker has yet to fetch of the next two matrices.
#[derive(Default)]
pub(super) struct Foresight([(Upcoming, Range<usize>); 2]);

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
        let Some((_, left)) = self.0.iter_mut().find(|(_, left)| left.start < left.end) else {
            return false;
        };
        for address in (left.start..left.start + BURST_BYTES).step_by(CACHE_LINE) {
            prefetch::read(std::ptr::without_provenance(address));
        }
        left.start += BURST_BYTES;
        true
    }
}
