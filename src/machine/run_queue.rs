//! How long the threads that are not ridgewalk's own have waited for a CPU. Only Linux tells.
//!
//! A user's closure may sleep, or hand its work to other threads, so its CPU time does not show whether it was preempted.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::team::THREAD_NAME;
use crate::units::Seconds;

/// Each thread's time on a run queue so far.
pub(crate) struct RunQueueWaits(HashMap<PathBuf, Seconds>);

impl RunQueueWaits {
    pub fn now() -> Option<Self> {
        let threads = fs::read_dir("/proc/self/task").ok()?.filter_map(|entry| {
            let thread = entry.ok()?.path();
            wait_of(&thread).map(|wait| (thread, wait))
        });
        Some(Self(threads.collect())).filter(|waits| !waits.0.is_empty())
    }

    /// The longest that any one thread has waited since `earlier`.
    pub fn longest_since(&self, earlier: &Self) -> Seconds {
        let since = |(thread, wait): (_, &Seconds)| {
            wait.0 - earlier.0.get(thread).map_or(0.0, |before| before.0)
        };
        Seconds(self.0.iter().map(since).fold(0.0, f64::max))
    }
}

fn wait_of(thread: &Path) -> Option<Seconds> {
    let read = |file| fs::read_to_string(thread.join(file)).ok();
    read("comm").filter(|name| name.trim_end() != THREAD_NAME)?;
    let nanoseconds: f64 = read("schedstat")?.split(' ').nth(1)?.parse().ok()?;
    Some(Seconds(nanoseconds / 1e9))
}
