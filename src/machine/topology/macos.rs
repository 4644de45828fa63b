//! The topology as sysctl gives it, from macOS 12 on: one cluster for each performance level.
//!
//! macOS pins no thread, so the CPU numbers only group cores with their caches. It does not report
//! Apple silicon's system-level cache; the smallest cold rotation is sized to defeat that too.

use sysctl::{Ctl, Sysctl};

use super::Topology;
use crate::units::Bytes;

pub(super) fn read(_allowed: &[usize]) -> Topology {
    let mut topology = Topology::default();
    for level in 0..number("hw.nperflevels").unwrap_or(0) {
        let of_level = |key: &str| number(&format!("hw.perflevel{level}.{key}"));
        let (Some(cores), Some(cpus)) = (of_level("physicalcpu"), of_level("logicalcpu")) else {
            continue;
        };
        let ways = cpus.div_ceil(cores);
        let cache = |level, size_key, cpus_sharing: Option<usize>| {
            Some((level, Bytes(of_level(size_key)? as u64), cpus_sharing?.div_ceil(ways)))
        };
        let caches = [
            cache(1, "l1dcachesize", Some(ways)),
            cache(2, "l2cachesize", of_level("cpusperl2")),
            cache(3, "l3cachesize", of_level("cpusperl3")),
        ];
        topology.add_cluster(cores, ways, &caches.into_iter().flatten().collect::<Vec<_>>());
    }
    topology
}

fn number(name: &str) -> Option<usize> {
    Ctl::new(name).ok()?.value_string().ok()?.parse().ok().filter(|&value| value > 0)
}
