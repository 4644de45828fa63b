//! Large buffers, straight from the system.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::error::{Error, Result};
use crate::units::Bytes;

/// Zeroed, page-aligned bytes, on huge pages where the system grants them.
///
/// A page that was never written is the kernel's one shared zero page, which is always in cache.
/// Whatever is timed must be written first, and by the worker that will read it: that also puts
/// it on the worker's NUMA node.
#[derive(Debug)]
pub(crate) struct Pages(MmapMut);

impl Pages {
    pub fn new(len: usize) -> Result<Self> {
        let map =
            MmapMut::map_anon(len).map_err(|cause| Error::Allocation(Bytes(len as u64), cause))?;
        // Only a wish: roofs and points get the same kind of page either way.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self(map))
    }

    pub fn floats(&self) -> &[f32] {
        bytemuck::cast_slice(self)
    }

    pub fn floats_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
