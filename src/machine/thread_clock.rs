//! The calling thread's CPU time, beside the wall clock.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Both clocks at one moment, in the same unit.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    wall: u64,
    cpu: u64,
}

impl Reading {
    /// `None` where the system has no such clock, or one that moves only on a scheduler's tick.
    pub fn now() -> Option<Self> {
        static IS_FINE: LazyLock<bool> = LazyLock::new(|| (0..8).any(|_| follows_a_short_spin()));
        IS_FINE.then(read).flatten()
    }

    /// The share of the time since `earlier` in which the thread was running.
    pub fn share_since(self, earlier: Self) -> f64 {
        let cpu = self.cpu.saturating_sub(earlier.cpu);
        cpu as f64 / self.wall.saturating_sub(earlier.wall).max(1) as f64
    }
}

fn follows_a_short_spin() -> bool {
    let (before, start) = (read(), Instant::now());
    while start.elapsed() < Duration::from_micros(50) {}
    read().zip(before).is_some_and(|(now, before)| (0.8..1.2).contains(&now.share_since(before)))
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn read() -> Option<Reading> {
    use rustix::time::{ClockId, clock_gettime};
    let nanoseconds =
        |clock| Some(Duration::try_from(clock_gettime(clock)).ok()?.as_nanos() as u64);
    Some(Reading {
        cpu: nanoseconds(ClockId::ThreadCPUTime)?,
        wall: nanoseconds(ClockId::Monotonic)?,
    })
}

/// Windows counts a thread's seconds in ticks of 16 ms, but its cycles exactly, by the time-stamp counter.
#[cfg(all(windows, target_arch = "x86_64"))]
#[allow(unsafe_code)]
fn read() -> Option<Reading> {
    use windows_sys::Win32::System::Threading::GetCurrentThread;
    use windows_sys::Win32::System::WindowsProgramming::QueryThreadCycleTime;
    let mut cpu = 0;
    // SAFETY: the handle is the caller's own, `cpu` outlives the call, and every x86-64 CPU has the counter.
    let (answered, wall) = unsafe {
        (QueryThreadCycleTime(GetCurrentThread(), &mut cpu) != 0, std::arch::x86_64::_rdtsc())
    };
    answered.then_some(Reading { wall, cpu })
}

#[cfg(not(any(target_os = "linux", target_os = "macos", all(windows, target_arch = "x86_64"))))]
fn read() -> Option<Reading> {
    None
}
