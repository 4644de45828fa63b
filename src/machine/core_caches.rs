//! The cache that one worker can count on, from which the kernels size their blocks.

use super::host::CacheLevel;

/// Bytes for each worker. A cache that several share is divided among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CoreCaches {
    pub l1: usize,
    pub l2: usize,
    /// Of L3, or of L2 where that is the last level.
    pub last_level: usize,
}

impl Default for CoreCaches {
    /// For a system that reports none: sizes that few recent cores fall below.
    fn default() -> Self {
        Self { l1: 32 << 10, l2: 512 << 10, last_level: 2 << 20 }
    }
}

impl CoreCaches {
    /// `levels` are those that so many running threads reach.
    pub(super) fn among(threads: usize, levels: &[CacheLevel]) -> Self {
        let share = |level: u8| {
            let cache = levels.iter().find(|cache| cache.level == level)?;
            Some((cache.total().0 / threads as u64).min(cache.bytes.0) as usize)
        };
        let guess = Self::default();
        // The limits keep blocks sensible where a hypervisor makes sizes up, or a cluster shares a vast L2.
        let l2 = share(2).unwrap_or(guess.l2).clamp(128 << 10, 2 << 20);
        Self {
            l1: share(1).unwrap_or(guess.l1).clamp(16 << 10, 128 << 10),
            l2,
            last_level: share(3).or(share(2)).unwrap_or(guess.last_level).max(l2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Machine;
    use crate::units::Bytes;

    #[test]
    fn a_shared_cache_is_divided_among_the_threads_that_reach_it() {
        let caches = [(1, Bytes::kib(48), 1), (2, Bytes::mib(1), 1), (3, Bytes::mib(32), 8)];
        let machine = Machine::imagined(16, &caches, Bytes::mib(4096));
        let among = |threads| CoreCaches::among(threads, &machine.caches_of(threads));
        assert_eq!(among(2), CoreCaches { l1: 48 << 10, l2: 1 << 20, last_level: 16 << 20 });
        assert_eq!(among(32), CoreCaches { l1: 24 << 10, l2: 512 << 10, last_level: 2 << 20 });
        assert_eq!(CoreCaches::among(2, &[]), CoreCaches::default());
    }
}
