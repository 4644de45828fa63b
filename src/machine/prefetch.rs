//! Hints to the caches. Any address is harmless.
#![allow(unsafe_code)]

pub(crate) const CACHE_LINE: usize = 64;

/// Asks for a line to be brought close.
#[inline(always)]
pub(crate) fn read(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and every AArch64 has it.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    let _ = address;
}

/// Takes a line from the other cores, to write it soon.
#[inline(always)]
pub(crate) fn write(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and a CPU that lacks this kind does nothing.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and every AArch64 has it.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    let _ = address;
}

/// Gives `hint` for the first lines of `value`, so that they travel together and not one after another.
#[inline(always)]
pub(crate) fn start_of<T: ?Sized>(value: &T, hint: impl Fn(*const u8)) {
    /// By then the CPU's own prefetcher has caught on.
    const MOST_BYTES: usize = 4096;
    let start = std::ptr::from_ref(value).cast::<u8>();
    (0..size_of_val(value).min(MOST_BYTES))
        .step_by(CACHE_LINE)
        .for_each(|at| hint(start.wrapping_add(at)));
}
