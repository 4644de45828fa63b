//! The topology as Windows gives it, for the process's processor group of up to 64 CPUs.
#![allow(unsafe_code)]

use windows_sys::Win32::System::SystemInformation::{
    CacheInstruction, GetLogicalProcessorInformation, RelationCache, RelationProcessorCore,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION as Entry,
};

use super::{Cache, Topology};
use crate::units::Bytes;

/// Far more than 64 CPUs need: each has one core entry and a few cache entries.
const MOST_ENTRIES: usize = 1024;

pub(super) fn read(_allowed: &[usize]) -> Topology {
    let mut entries = vec![Entry::default(); MOST_ENTRIES];
    let mut len = size_of_val(&entries[..]) as u32;
    // SAFETY: `len` is the buffer's size in bytes, and the call writes no more.
    let succeeded = unsafe { GetLogicalProcessorInformation(entries.as_mut_ptr(), &mut len) } != 0;
    entries.truncate(if succeeded { len as usize / size_of::<Entry>() } else { 0 });

    let mut topology = Topology::default();
    for entry in entries {
        let cpus =
            (0..usize::BITS as usize).filter(|cpu| entry.ProcessorMask >> cpu & 1 == 1).collect();
        if entry.Relationship == RelationProcessorCore {
            topology.cores.push(cpus);
        } else if entry.Relationship == RelationCache {
            // SAFETY: the relationship says that this field of the union is the one in use.
            let cache = unsafe { entry.Anonymous.Cache };
            if cache.Type != CacheInstruction {
                topology.caches.push(Cache {
                    level: cache.Level,
                    bytes: Bytes(cache.Size.into()),
                    cpus,
                });
            }
        }
    }
    topology
}
