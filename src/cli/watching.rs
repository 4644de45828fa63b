//! What the user sees and may do while a run measures: the progress bar, and Ctrl-C.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use ridgewalk::Error;
use ridgewalk::experiment::{Interrupt, Progress};

use crate::delivery::note;

/// What a shell reports of a program that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;
const TICKS: u64 = 1000;
/// Signals this close together are one press. `timeout`, for one, sends its signal twice.
const ONE_PRESS: Duration = Duration::from_millis(500);

static HAS_SAMPLES: AtomicBool = AtomicBool::new(false);

/// Calls `run` under a progress bar, and passes Ctrl-C on to `interrupt`.
pub fn watch<T>(interrupt: &Interrupt, run: impl FnOnce(Progress) -> T) -> T {
    // At the line's end, the terminal's echo of Ctrl-C would wrap it, and then it could not be cleared.
    // So the cursor waits at its start, where the bar pads a blank.
    let style = ProgressStyle::with_template(" {msg:32} {wide_bar} {percent:>3}% {elapsed:>3}\r");
    let bar = ProgressBar::new(TICKS).with_style(style.expect("a valid template"));
    if let Err(cause) = ctrlc::set_handler(on_ctrl_c(interrupt.clone(), bar.clone())) {
        note(&format!("warning: Ctrl-C will not save this run ({cause})"));
    }
    bar.enable_steady_tick(Duration::from_secs(1));
    bar.set_message("Preparing and checking");
    let outcome = run(&|share| {
        if share > 0.0 && !HAS_SAMPLES.swap(true, Relaxed) {
            bar.set_message("Measuring");
        }
        let position = (share * TICKS as f64) as u64;
        // Drawing wakes the terminal, which competes for the cores, so it is kept rare.
        if position >= bar.position() + 10 {
            bar.set_position(position);
        }
    });
    bar.finish_and_clear();
    outcome
}

/// The first press ends the run after its current step. A second quits at once, as does one with nothing to save.
fn on_ctrl_c(interrupt: Interrupt, bar: ProgressBar) -> impl FnMut() + Send {
    let mut first_press = None;
    move || {
        interrupt.request();
        let since = first_press.get_or_insert_with(Instant::now).elapsed();
        let reason = match HAS_SAMPLES.load(Relaxed) {
            false => Error::Interrupted.to_string(),
            true if since > ONE_PRESS => "interrupted again, so the run may not be saved".into(),
            true => return bar.set_message("Stopping; Ctrl-C again to quit"),
        };
        bar.finish_and_clear();
        note(&format!("error: {reason}"));
        std::process::exit(INTERRUPTED.into())
    }
}
