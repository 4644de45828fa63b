//! What the host is and allows: its CPUs, caches and memory, and threads to run on them.

mod board;
mod core_caches;
mod foresight;
mod host;
mod interleave;
mod memory;
mod pages;
pub(crate) mod prefetch;
mod queue;
mod run_queue;
mod team;
mod thread_clock;
mod topology;
mod usage;

use std::collections::HashSet;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

pub(crate) use self::core_caches::CoreCaches;
pub(crate) use self::foresight::Upcoming;
pub use self::host::{CacheLevel, Host};
pub(crate) use self::interleave::{Interleave, MAX_STREAMS, Position};
pub(crate) use self::pages::Pages;
pub(crate) use self::queue::even_part;
pub(crate) use self::run_queue::RunQueueWaits;
pub(crate) use self::team::SharedPointer;
pub use self::team::{Team, Workers};
use self::topology::{Cache, Topology};
pub(crate) use self::usage::Usage;
use crate::error::Result;
use crate::units::Bytes;

/// This computer, within the process's affinity, CPU quota and memory limit.
#[derive(Clone, Debug)]
pub struct Machine {
    host: Host,
    available_memory: Bytes,
    /// One CPU of every core, then their SMT siblings.
    cpus: Vec<usize>,
    caches: Vec<Cache>,
}

impl Machine {
    /// Asks the operating system.
    ///
    /// ```
    /// let machine = ridgewalk::machine::Machine::detect();
    /// assert!(machine.host().cores >= 1);
    /// ```
    pub fn detect() -> Self {
        let wanted = RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(wanted);
        let brand =
            system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|name| !name.is_empty());
        let quota = std::thread::available_parallelism().map_or(1, usize::from);
        let cpu = brand.unwrap_or("unnamed CPU").to_owned();
        Self::assemble(cpu, Topology::read(), quota, memory::Allowance::read(&system))
    }

    fn assemble(cpu: String, topology: Topology, quota: usize, memory: memory::Allowance) -> Self {
        let cpus = topology.cpus_in_order_of_use();
        let caches: Vec<_> =
            topology.caches.into_iter().filter(|cache| cache.bytes.0 > 0).collect();
        let host = Host {
            cpu,
            architecture: std::env::consts::ARCH.to_owned(),
            os: std::env::consts::OS.to_owned(),
            cores: topology.cores.len().clamp(1, quota),
            logical_cpus: cpus.len().clamp(1, quota),
            memory_bytes: memory.total,
            caches: levels_reached(&caches, &cpus),
        };
        Self { host, available_memory: memory.available, cpus, caches }
    }

    /// The description that goes into a record.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The memory that the process could still take when the machine was detected.
    pub fn available_memory(&self) -> Bytes {
        self.available_memory
    }

    /// Starts `threads` workers, each on a core of its own while the cores last.
    pub fn workers(&self, threads: usize) -> Result<Workers> {
        // Under a quota the CPUs are shared with other containers, so the scheduler knows best.
        let owns_cpus = self.host.logical_cpus == self.cpus.len();
        let workers = Workers::start(
            threads,
            self.host.logical_cpus,
            self.cpus.get(..threads).filter(|_| owns_cpus).map(<[_]>::to_vec),
        )?;
        Ok(workers.with_caches(CoreCaches::among(self.at_once(threads), &self.caches_of(threads))))
    }

    /// How many of so many threads can run at the same time.
    pub(crate) fn at_once(&self, threads: usize) -> usize {
        threads.min(self.host.logical_cpus)
    }

    /// The caches that the first `threads` workers reach.
    pub(crate) fn caches_of(&self, threads: usize) -> Vec<CacheLevel> {
        levels_reached(&self.caches, &self.cpus[..threads.min(self.cpus.len())])
    }
}

fn levels_reached(caches: &[Cache], cpus: &[usize]) -> Vec<CacheLevel> {
    let cpus: HashSet<_> = cpus.iter().collect();
    let mut reached: Vec<_> =
        caches.iter().filter(|cache| cache.cpus.iter().any(|cpu| cpus.contains(cpu))).collect();
    reached.sort_by_key(|cache| cache.level);
    let summarise = |same: &[&Cache]| CacheLevel {
        level: same[0].level,
        bytes: Bytes(same.iter().map(|cache| cache.bytes.0).sum::<u64>() / same.len() as u64),
        instances: same.len(),
    };
    reached.chunk_by(|a, b| a.level == b.level).map(summarise).collect()
}

#[cfg(test)]
impl Machine {
    /// A made-up host of two-way SMT cores. Each cache is a level, a size, and the cores that share it.
    pub(crate) fn imagined(cores: usize, caches: &[(u8, Bytes, usize)], memory: Bytes) -> Self {
        let memory = memory::Allowance { total: memory, available: memory };
        Self::assemble("imagined".into(), Topology::imagined(cores, caches), 2 * cores, memory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPLIT_L3: [(u8, Bytes, usize); 2] = [(2, Bytes::mib(1), 1), (3, Bytes::mib(32), 8)];

    #[test]
    fn smt_siblings_are_not_cores_and_are_used_last() {
        let machine = Machine::imagined(4, &[], Bytes::mib(4096));
        assert_eq!((machine.host.cores, machine.host.logical_cpus), (4, 8));
        assert_eq!(machine.cpus, [0, 2, 4, 6, 1, 3, 5, 7]);
    }

    #[test]
    fn a_cpu_quota_caps_the_cores() {
        let memory = memory::Allowance { total: Bytes(1), available: Bytes(1) };
        let machine = Machine::assemble("x".into(), Topology::imagined(64, &SPLIT_L3), 3, memory);
        assert_eq!((machine.host.cores, machine.host.logical_cpus), (3, 3));
    }

    #[test]
    fn threads_reach_only_the_caches_of_their_cores() {
        let machine = Machine::imagined(64, &SPLIT_L3, Bytes::mib(4096));
        let totals =
            |threads| machine.caches_of(threads).iter().map(|c| c.total()).collect::<Vec<_>>();
        assert_eq!(totals(9), [Bytes::mib(9), Bytes::mib(64)]);
        assert_eq!(totals(500), [Bytes::mib(64), Bytes::mib(256)]);
    }

    #[test]
    fn a_cache_of_size_zero_is_dropped_and_a_fourth_level_kept() {
        let caches = [(3, Bytes(0), 2), (4, Bytes::mib(128), 2)];
        let machine = Machine::imagined(2, &caches, Bytes::mib(4096));
        let expected = CacheLevel { level: 4, bytes: Bytes::mib(128), instances: 1 };
        assert_eq!(machine.host.caches, [expected]);
    }
}
