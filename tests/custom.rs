//! A library user's own closures under the roofs.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use ridgewalk::experiment::{CustomKernel, Settings, custom};
use ridgewalk::format::Format;
use ridgewalk::machine::Machine;
use ridgewalk::record::{Disturbance, Record, Source};
use ridgewalk::report::{self, Destination, Terminal};
use ridgewalk::roofline::Cost;
use ridgewalk::units::{Bytes, Flops};

const COST: Cost = Cost { flops: Flops(1000), bytes: Bytes(4000) };

fn run(kernels: &mut [CustomKernel]) -> ridgewalk::Result<Record> {
    let machine = Machine::detect();
    let settings = Settings { quick: true, ..Settings::for_machine(&machine) };
    custom(kernels, &machine, &settings, &|_| ())
}

#[test]
fn closures_run_on_the_callers_thread_and_their_record_opens_again() {
    let caller = Rc::new(thread::current().id());
    let sleep = CustomKernel::new("sleep", COST, || thread::sleep(Duration::from_millis(2)));
    let here = CustomKernel::new("here", COST, || assert_eq!(thread::current().id(), *caller));
    let record = run(&mut [sleep, here.multiplying(Format::Q8_0)]).unwrap();

    let [sleep, here] = &record.placed[..] else { panic!("a point for each closure") };
    assert_eq!(
        (sleep.kernel.as_str(), sleep.cost, sleep.source),
        ("sleep", COST, Source::Measured)
    );
    assert_ne!(sleep.arithmetic, here.arithmetic);
    assert!(!report::text(&record, Terminal { columns: 200 }).contains("did not time"));

    let folder = tempfile::tempdir().unwrap();
    Destination::new(Some(folder.path())).unwrap().save(&record).unwrap();
    assert_eq!(ridgewalk::input::read_record(folder.path()).unwrap(), record);
}

#[test]
fn a_closure_that_never_runs_whole_is_named_with_the_load() {
    let spin = || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(200) {}
    };
    let is_done = AtomicBool::new(false);
    let outcome = thread::scope(|scope| {
        for _ in 0..2 * Machine::detect().host().logical_cpus {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outcome = run(&mut [CustomKernel::new("spin", COST, spin)]);
        is_done.store(true, Relaxed);
        outcome
    });
    let record = outcome.unwrap();
    let names_it =
        |it: &Disturbance| matches!(it, Disturbance::Preempted { points, .. } if points == &[0]);
    let is_told = record.roofs[0].cpu_share.is_some();
    assert_eq!(record.findings.disturbances.iter().any(names_it), is_told, "{:?}", record.findings);
}

#[test]
#[should_panic(expected = "its own words")]
fn a_closures_panic_reaches_the_caller() {
    let _ = run(&mut [CustomKernel::new("broken", COST, || -> u8 { panic!("its own words") })]);
}

#[test]
fn work_without_bytes_or_no_work_at_all_is_refused() {
    let weightless = CustomKernel::new("x", Cost { bytes: Bytes(0), ..COST }, || ());
    assert!(run(&mut [weightless]).unwrap_err().to_string().contains("moves no bytes"));
    assert!(run(&mut []).unwrap_err().to_string().contains("nothing to run"));
}
