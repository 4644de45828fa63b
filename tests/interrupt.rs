//! A run that is stopped at any moment leaves a record that opens and draws, or says that it has nothing.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ridgewalk::experiment::{
    Arrivals, Attention, Decode, Layers, Predict, Progress, Serve, Settings, Speculate, Sweep,
};
use ridgewalk::format::Format;
use ridgewalk::input::{read_model, read_record};
use ridgewalk::machine::Machine;
use ridgewalk::record::{Policy, Record};
use ridgewalk::report::{self, Destination, Terminal};
use ridgewalk::{Error, Result};

trait Run: Fn(&Machine, &Settings, Progress) -> Result<Record> {}
impl<F: Fn(&Machine, &Settings, Progress) -> Result<Record>> Run for F {}

/// Stops `run` at its `nth` report of progress past `share`.
fn stopped(run: &impl Run, threads: &[usize], (share, nth): (f64, usize)) -> Option<Record> {
    let machine = Machine::detect();
    let settings =
        Settings { quick: true, threads: threads.into(), ..Settings::for_machine(&machine) };
    let reports = AtomicUsize::new(0);
    let stop = |done| {
        if done > share && reports.fetch_add(1, Relaxed) == nth {
            settings.interrupt.request();
        }
    };
    let record = match run(&machine, &settings, &stop) {
        Err(Error::Interrupted) => return None,
        outcome => outcome.unwrap(),
    };
    let folder = tempfile::tempdir().unwrap();
    Destination::new(Some(folder.path())).unwrap().save(&record).unwrap();
    assert_eq!(read_record(folder.path()).unwrap(), record);
    assert!(record.partial);
    assert!(report::text(&record, Terminal { columns: 110 }).contains("This run was interrupted"));
    assert!(report::svg(&record).contains("In a partial run"));
    Some(record)
}

fn point_counts(run: &impl Run, reports: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let count = |nth| stopped(run, &[2], (0.0, nth)).map_or(0, |record| record.points.len());
    reports.into_iter().map(count).collect()
}

fn small_sweep() -> impl Run {
    let shape = Some("96x64".parse().unwrap());
    let formats = vec![Format::F32];
    let sweep = Sweep { shape, formats, batches: Some(vec![1, 8]), ..Sweep::default() };
    move |machine: &_, settings: &_, progress: Progress| sweep.run(machine, settings, progress)
}

#[test]
fn a_sweep_keeps_the_points_so_far_and_only_whole_rounds() {
    // A round is two probes and six points. A stop among the probes still gets one quick point.
    assert_eq!(point_counts(&small_sweep(), [1, 2, 4]), [1, 1, 3]);
    let record = stopped(&small_sweep(), &[2], (0.0, 19)).unwrap();
    assert_eq!((record.points.len(), record.roofs[0].rounds.len()), (6, 2));
    assert!(record.points.iter().all(|point| point.samples.len() == 2));
}

#[test]
fn a_stop_during_the_checks_keeps_only_the_earlier_thread_counts() {
    assert_eq!(stopped(&small_sweep(), &[1, 2], (-1.0, 0)), None);
    // How often the first team reports depends on the noise, so only the second is heard.
    let second_team = |machine: &_, settings: &_, progress: Progress| {
        let heard = |done| {
            if rayon::current_num_threads() == 2 {
                progress(done);
            }
        };
        small_sweep()(machine, settings, &heard)
    };
    let record = stopped(&second_team, &[1, 2], (-1.0, 0)).unwrap();
    assert_eq!((record.roofs.len(), record.points.len()), (1, 6));
}

#[test]
fn attention_can_stop_at_any_point() {
    let attention = Attention { heads: 4, contexts: Some(vec![64]), ..Attention::default() };
    let run = |m: &_, s: &_, progress: Progress| attention.run(m, s, progress);
    assert_eq!(point_counts(&run, [2, 6]), [1, 5]);
}

#[test]
fn speculation_can_stop_before_its_draft_or_its_verification() {
    let model = read_model("smollm2-135m").unwrap();
    let speculate = Speculate { draft: Some(model.clone()), ..Speculate::new(vec![2]) };
    let decode = Decode {
        batches: vec![1, 2],
        formats: vec![Format::F32],
        layers: Layers::Count(1),
        ..Decode::speculative(model, speculate)
    };
    let run = |m: &_, s: &_, progress: Progress| decode.run(m, s, progress);
    assert_eq!(point_counts(&run, 2..6), [1, 2, 3, 4]);
}

#[test]
fn a_server_that_is_stopped_counts_only_what_it_has_served() {
    let serve = Serve {
        requests: Some(16),
        arrivals: Arrivals::AllAtOnce,
        layers: Layers::Count(1),
        ..Serve::new(read_model("smollm2-135m").unwrap())
    };
    let run = |m: &_, s: &_, progress: Progress| serve.run(m, s, progress);
    assert_eq!(stopped(&run, &[2], (-1.0, 3)), None);
    assert_eq!(stopped(&run, &[2], (0.5, 0)).unwrap().points.len(), 2);

    // Alone, a policy's progress does not depend on how the turns fell.
    let alone = Serve { policies: vec![Policy::Continuous], ..serve.clone() };
    let run = |m: &_, s: &_, progress: Progress| alone.run(m, s, progress);
    let served = |share| {
        let record = stopped(&run, &[2], (share, 0)).unwrap();
        let outcome = &record.points[0].service.as_ref().unwrap().outcome;
        assert!(outcome.requests_served.unwrap() < 16);
        (outcome.prompt_tokens + outcome.output_tokens) as f64
    };
    assert!((0.45..0.55).contains(&(served(0.4) / served(0.8))));
}

#[test]
fn a_prediction_from_interrupted_roofs_says_so() {
    let predict = Predict::new(read_model("smollm2-135m").unwrap());
    let run = |m: &_, s: &_, progress: Progress| predict.run(m, s, progress);
    assert_eq!(stopped(&run, &[1, 2], (0.0, 0)).unwrap().roofs.len(), 1);
}

#[cfg(unix)]
mod signals {
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Command, Stdio};
    use std::thread::sleep;
    use std::time::Duration;

    use super::*;

    const BINARY: &str = env!("CARGO_BIN_EXE_ridgewalk");
    const HOURS_OF_WORK: &str =
        "serve smollm2-135m --requests 100000 --layers 1 --format f32 --threads 1 --out run";

    /// Starts a long run in `folder`, and returns once it has said how long it will take.
    fn start(mut command: Command, folder: &std::path::Path) -> Child {
        command.args(HOURS_OF_WORK.split(' ')).current_dir(folder).stdin(Stdio::null());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut notice = String::new();
        BufReader::new(child.stderr.take().unwrap()).read_line(&mut notice).unwrap();
        assert!(notice.starts_with("This will take about"), "{notice}");
        child
    }

    fn send(signal: &str, child: &Child) {
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[test]
    fn each_signal_saves_a_partial_run_though_nobody_reads_the_output() {
        for signal in ["INT", "TERM", "HUP"] {
            // A run has nothing to save before its first answer, so it gets ever longer to reach that.
            let saved_after = |power: u32| {
                let folder = tempfile::tempdir().unwrap();
                let mut child = start(Command::new(BINARY), folder.path());
                sleep(Duration::from_millis(500 << power));
                send(signal, &child);
                assert_eq!(child.wait().unwrap().code(), Some(130));
                read_record(&folder.path().join("run")).ok()
            };
            assert!((0..6).find_map(saved_after).unwrap().partial);
        }
    }

    #[test]
    fn under_nohup_a_hangup_stops_nothing() {
        let (folder, mut nohup) = (tempfile::tempdir().unwrap(), Command::new("nohup"));
        nohup.arg(BINARY);
        let mut child = start(nohup, folder.path());
        send("HUP", &child);
        sleep(Duration::from_secs(2));
        let ended = child.try_wait().unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(ended, None);
    }
}
