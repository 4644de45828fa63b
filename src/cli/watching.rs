//! What the user sees and may do while a run measures: the progress bar, the time left, and Ctrl-C.

use std::fmt::Write;
use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use ridgewalk::Error;
use ridgewalk::experiment::{Estimate, Interrupt, Progress, Settings};
use ridgewalk::units::Seconds;

use crate::delivery::note;
use crate::signals;

/// What a shell reports of a program that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;
const TICKS: u64 = 1000;
/// Signals this close together are one press. `timeout`, for one, sends its signal twice.
const ONE_PRESS: Duration = Duration::from_millis(500);
/// A run that will take longer says so.
const LONG_RUN: Seconds = Seconds(120.0);

static HAS_SAMPLES: AtomicBool = AtomicBool::new(false);

/// Calls `run` under a progress bar, and passes a signal to stop on to the `settings`.
pub fn watch<T>(settings: &Settings, run: impl FnOnce(Progress) -> T) -> T {
    let bar = ProgressBar::new(TICKS).with_style(style(settings.estimate.clone()));
    if let Err(cause) = signals::on_stop(on_stop(settings.interrupt.clone(), bar.clone())) {
        note(&format!("warning: Ctrl-C will not save this run ({cause})"));
    }
    bar.enable_steady_tick(Duration::from_secs(1));
    bar.set_message("Preparing and checking");
    let notice = Once::new();
    let outcome = run(&|share| {
        if let Some(left) = settings.estimate.time_left().filter(|&left| left > LONG_RUN) {
            let text = || format!("This will take about {}. Ctrl-C stops it.", roughly(left));
            notice.call_once(|| bar.suspend(|| note(&text())));
        }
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

fn style(estimate: Estimate) -> ProgressStyle {
    // At the line's end, the terminal's echo of Ctrl-C would wrap it, and then it could not be cleared.
    // So the cursor waits at its start, where the bar pads a blank.
    let style = ProgressStyle::with_template(" {msg:32} {wide_bar} {percent:>3}% {left:>15}\r");
    style.expect("a valid template").with_key(
        "left",
        move |_: &ProgressState, out: &mut dyn Write| {
            if let Some(left) = estimate.time_left() {
                let _ = write!(out, "{} left", roughly(left));
            }
        },
    )
}

/// In the largest unit of which there are at least two.
fn roughly(time: Seconds) -> String {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "min")];
    let (size, name) =
        units.into_iter().find(|(size, _)| time.0 >= 2.0 * size).unwrap_or((1.0, "s"));
    format!("{:.0} {name}", (time.0 / size).max(1.0))
}

/// The first signal ends the run after its current step. A second quits at once, as does one with nothing to save.
fn on_stop(interrupt: Interrupt, bar: ProgressBar) -> impl FnMut() + Send {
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
