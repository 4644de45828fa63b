//! How much processor time this process has been given.

use std::time::Instant;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::units::Seconds;

/// One reading.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub at: Instant,
    /// Over all threads, in steps of up to 16 ms.
    pub cpu: Seconds,
}

impl Usage {
    /// `None` where the system does not say.
    pub fn now() -> Option<Self> {
        let (own, mut system) = (sysinfo::get_current_pid().ok()?, System::new());
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
        let milliseconds =
            Some(system.process(own)?.accumulated_cpu_time()).filter(|&it| it > 0)?;
        Some(Self { at: Instant::now(), cpu: Seconds(milliseconds as f64 / 1e3) })
    }
}
