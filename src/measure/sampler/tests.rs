//! The sampler on made-up machines, whose true step times are known.

use std::cell::Cell;

use super::*;

/// A clock that only the tasks advance, on a machine whose slowness depends on the time.
struct FakeMachine {
    now: Cell<f64>,
    slowness: fn(f64) -> f64,
}

impl Clock for &FakeMachine {
    fn now(&self) -> Seconds {
        Seconds(self.now.get())
    }
}

struct Work<'a>(&'a FakeMachine, f64);

impl Task for Work<'_> {
    fn step(&mut self) -> Result<()> {
        let now = self.0.now.get();
        self.0.now.set(now + self.1 * (self.0.slowness)(now));
        Ok(())
    }
}

/// Task 0 is the probe.
const STEPS: [f64; 5] = [1e-3, 2e-6, 4e-3, 0.05, 0.25];

fn sample(slowness: fn(f64) -> f64, effort: Effort) -> (Samples, f64) {
    let machine = FakeMachine { now: Cell::new(0.0), slowness };
    let tasks = STEPS.iter().map(|&step| Box::new(Work(&machine, step)) as Box<dyn Task>).collect();
    let visits = (1..STEPS.len()).map(|task| Visit { task, beside: vec![0] }).collect();
    let samples = Sampler { clock: &machine, tasks, visits }
        .run(effort, &|_| ControlFlow::Continue(()))
        .unwrap();
    (samples, machine.now.get())
}

fn assert_close(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() < tolerance, "{value} is not {expected}");
}

#[test]
fn a_quiet_machine_gives_each_step_time_within_the_budget() {
    let (samples, took) = sample(|_| 1.0, Effort::FULL);
    (0..STEPS.len())
        .for_each(|task| assert_close(samples.steady(task).median(), STEPS[task], 1e-6));
    assert!(samples.rounds.iter().all(|round| round.steady));
    assert!(samples.rounds.len() == Effort::FULL.most_rounds && took < 14.0, "{took}");

    let (_, took) = sample(|_| 2.0, Effort::FULL);
    assert!((14.0..14.8).contains(&took), "{took}");
}

#[test]
fn load_that_starts_halfway_is_left_out_and_bends_no_curve() {
    let (samples, took) = sample(|now| if now < 7.0 { 1.0 } else { 2.0 }, Effort::FULL);
    (0..STEPS.len())
        .for_each(|task| assert_close(samples.steady(task).median(), STEPS[task], 1e-6));
    let last = samples.rounds.last().unwrap();
    assert!(!last.steady && samples.rounds[0].steady);
    assert_close(last.pace, 0.5, 1e-6);
    assert!((16.1..16.8).contains(&took), "{took}");
}

#[test]
fn paired_ratios_survive_a_speed_that_swings_twofold() {
    let (samples, _) = sample(|now| 1.5 + 0.5 * now.sin(), Effort::FULL);
    for (visit, samples) in samples.of_visit.iter().enumerate() {
        let ratio = median(samples.iter().map(|sample| sample.seconds / sample.beside[0]));
        assert_close(ratio, STEPS[visit + 1] / STEPS[0], 0.02);
    }
}

#[test]
fn one_slow_probe_does_not_lift_a_long_step_above_its_roof() {
    /// A probe whose every twelfth step is ten times slower.
    struct Hiccups<'a>(&'a FakeMachine, usize);
    impl Task for Hiccups<'_> {
        fn step(&mut self) -> Result<()> {
            self.1 += 1;
            Work(self.0, if self.1.is_multiple_of(12) { 2e-2 } else { 2e-3 }).step()
        }
    }
    let machine = FakeMachine { now: Cell::new(0.0), slowness: |_| 1.0 };
    let tasks: Vec<Box<dyn Task>> =
        vec![Box::new(Hiccups(&machine, 0)), Box::new(Work(&machine, 0.5))];
    let visits = vec![Visit { task: 1, beside: vec![0] }];
    let samples = Sampler { clock: &machine, tasks, visits }
        .run(Effort::FULL, &|_| ControlFlow::Continue(()))
        .unwrap();
    samples.of_visit[0].iter().for_each(|sample| assert_close(sample.beside[0].0, 2e-3, 1e-6));
}

#[test]
fn slow_tasks_still_get_the_fewest_rounds() {
    assert_eq!(sample(|_| 100.0, Effort::QUICK).0.rounds.len(), 3);
}

#[test]
fn a_short_disturbed_run_goes_on_until_three_rounds_agree() {
    let (samples, _) = sample(|now| if now < 1.0 { 1.0 } else { 4.0 }, Effort::QUICK);
    assert!(samples.rounds.iter().filter(|round| round.steady).count() >= 3);
    assert!((4..=9).contains(&samples.rounds.len()));
}

#[test]
fn a_wrong_result_stops_the_run() {
    struct Wrong;
    impl Task for Wrong {
        fn step(&mut self) -> Result<()> {
            panic!("timed before it was checked");
        }
        fn verify(&mut self) -> Result<()> {
            Err(Error::WrongResult("it".into()))
        }
    }
    let visits = vec![Visit { task: 0, beside: Vec::new() }];
    let mut sampler = Sampler { clock: Instant::now(), tasks: vec![Box::new(Wrong)], visits };
    assert!(matches!(
        sampler.run(Effort::QUICK, &|_| ControlFlow::Continue(())),
        Err(Error::WrongResult(_))
    ));
}
