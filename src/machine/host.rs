//! The computer that a run was made on.

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

/// The host, as far as this process may use it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    /// The processor's own name for itself.
    pub cpu: String,
    /// Such as `x86_64` or `aarch64`.
    pub architecture: String,
    /// Such as `linux`, `macos` or `windows`.
    pub os: String,
    /// Physical cores within this process's affinity and CPU quota.
    pub cores: usize,
    /// Hardware threads within the same limits.
    pub logical_cpus: usize,
    /// Installed memory, or the container's limit if that is lower.
    pub memory_bytes: Bytes,
    /// Data caches, innermost first. Empty where the system reports none.
    pub caches: Vec<CacheLevel>,
}

/// The data caches of one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheLevel {
    /// 1 for L1, and so on.
    pub level: u8,
    /// The size of one instance: their mean, where cores differ.
    pub bytes: Bytes,
    /// How many of them the process's CPUs reach.
    pub instances: usize,
}

impl CacheLevel {
    /// The size of all instances together.
    pub fn total(self) -> Bytes {
        self.bytes * self.instances as u64
    }
}
