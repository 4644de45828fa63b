//! Which CPUs share a core, and which share a cache. One file asks each operating system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(windows)]
mod windows;

use std::cmp::Reverse;
use std::collections::BTreeMap;

#[cfg(target_os = "linux")]
use self::linux::read;
#[cfg(target_os = "macos")]
use self::macos::read;
#[cfg(windows)]
use self::windows::read;
use crate::units::Bytes;

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn read(_allowed: &[usize]) -> Topology {
    Topology::default()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Topology {
    /// The CPUs of each physical core, as far as the process may use them.
    pub cores: Vec<Vec<usize>>,
    pub caches: Vec<Cache>,
    /// Each CPU's speed against the others', where the system gives one.
    pub capacities: BTreeMap<usize, u32>,
}

/// One instance of a data or unified cache.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cache {
    pub level: u8,
    pub bytes: Bytes,
    pub cpus: Vec<usize>,
}

impl Topology {
    pub fn read() -> Self {
        let allowed: Vec<_> =
            core_affinity::get_core_ids().into_iter().flatten().map(|cpu| cpu.id).collect();
        read(&allowed).restricted_to(&allowed)
    }

    /// Drops the CPUs outside `allowed`. One that the system did not describe is a core of its own.
    fn restricted_to(mut self, allowed: &[usize]) -> Self {
        self.cores.iter_mut().for_each(|core| core.retain(|cpu| allowed.contains(cpu)));
        let described = self.cores.concat();
        self.cores
            .extend(allowed.iter().filter(|cpu| !described.contains(cpu)).map(|&cpu| vec![cpu]));
        self.cores.retain(|core| !core.is_empty());
        // Some Arm machines number their efficiency cores first.
        self.cores.sort_by_key(|core| (Reverse(self.capacities.get(&core[0])), core.clone()));
        self.cores.dedup();
        self.caches.sort();
        self.caches.dedup();
        self
    }

    /// One CPU of every core, the fastest first, then their SMT siblings.
    pub fn cpus_in_order_of_use(&self) -> Vec<usize> {
        let ways = self.cores.iter().map(Vec::len).max().unwrap_or(0);
        (0..ways)
            .flat_map(|way| self.cores.iter().filter_map(move |core| core.get(way).copied()))
            .collect()
    }

    /// Adds `count` cores of `ways` CPUs each, numbered in turn, and a set of caches for them. Each
    /// cache is a level, a size, and how many cores share one.
    #[cfg(any(test, target_os = "macos"))]
    fn add_cluster(&mut self, count: usize, ways: usize, caches: &[(u8, Bytes, usize)]) {
        let first: usize = self.cores.iter().map(Vec::len).sum();
        let cpus: Vec<_> = (first..first + count * ways).collect();
        self.cores.extend(cpus.chunks(ways).map(<[_]>::to_vec));
        for &(level, bytes, cores) in caches {
            self.caches.extend(cpus.chunks(cores * ways).map(|cpus| Cache {
                level,
                bytes,
                cpus: cpus.to_vec(),
            }));
        }
    }

    #[cfg(test)]
    pub fn imagined(cores: usize, caches: &[(u8, Bytes, usize)]) -> Self {
        let mut topology = Self::default();
        topology.add_cluster(cores, 2, caches);
        topology
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn affinity_keeps_only_the_allowed_cpus() {
        assert_eq!(
            Topology::imagined(4, &[]).restricted_to(&[1, 4, 5]).cores,
            [vec![1], vec![4, 5]]
        );
        assert_eq!(Topology::default().restricted_to(&[0, 3]).cores, [[0], [3]]);
    }
}
