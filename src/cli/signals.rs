//! The signals that ask a run to stop: Ctrl-C, SIGTERM and SIGHUP.
#![allow(unsafe_code)]

/// Calls `handler` on each, from a thread of its own. Under `nohup`, SIGHUP stays ignored.
#[cfg(unix)]
pub fn on_stop(handler: impl FnMut() + Send + 'static) -> Result<(), ctrlc::Error> {
    // SAFETY: ignoring a signal runs no code of ours.
    let ignore_hangup = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let was_ignored = ignore_hangup() == libc::SIG_IGN;
    ctrlc::set_handler(handler).inspect(|()| _ = was_ignored.then(ignore_hangup))
}

#[cfg(not(unix))]
pub use ctrlc::set_handler as on_stop;
