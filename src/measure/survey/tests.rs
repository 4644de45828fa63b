//! The survey and the findings together, on made-up machines.

use std::cell::RefCell;
use std::ops::ControlFlow;

use itertools::Itertools;
use proptest::prelude::*;

use super::fake::{Conditions, Course, FakeMachine, ROOFLINE, SHARE, shape, true_free_batch};
use crate::error::{Error, Result};
use crate::format::{Arithmetic, Format};
use crate::measure::{Breakdown, Clock, Effort, Retakes, Share, Subject, Timed, Watch};
use crate::model::Role;
use crate::record::*;
use crate::roofline::{Bound, Cost};
use crate::statistics::median;
use crate::units::{Bytes, Flops, Seconds};

fn sweep(conditions: Conditions, effort: Effort) -> Record {
    FakeMachine::new(conditions).record(Command::Sweep, effort, |_| ())
}

#[track_caller]
fn assert_close(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() < tolerance, "{value} is not {expected}");
}

/// Each point that ran clean has the time of a machine at this `pace`, and its true share of its roof.
#[track_caller]
fn assert_true_times(record: &Record, pace: f64) {
    assert_close(record.roofs[0].memory_bytes_per_second / ROOFLINE.bandwidth, pace, 1e-6);
    for point in record.points.iter().filter(|point| !point.preempted) {
        assert_close(ROOFLINE.least_time(point.cost) / point.seconds, SHARE * pace, 1e-6);
        assert_close(point.efficiency, SHARE, 1e-6);
    }
}

#[test]
fn a_quiet_machine_gives_the_true_times_and_the_exact_free_batch() {
    for effort in [Effort::QUICK, Effort::FULL] {
        let record = sweep(Conditions::default(), effort);
        assert_true_times(&record, 1.0);
        assert_eq!(record.findings.disturbances, []);
        let found = &record.findings.batching[0];
        assert_eq!(
            (found.claim, found.free_batch, found.free_batch_range),
            (Claim::Holds, Some(24), None)
        );
        assert_close(found.measured_knee.unwrap(), 20.0, 1e-3);

        let batches = record.points.iter().filter(|it| it.is(Kernel::Matmul)).map(|it| it.batch);
        assert!(batches.is_sorted());
        let extra = record.points.iter().filter(|it| it.extra).map(|it| it.batch);
        assert_eq!(extra.collect_vec(), [24, 25, 26, 28]);
        assert!(record.points.iter().all(|it| it.samples.len() == record.roofs[0].rounds.len()));
    }
}

#[test]
fn a_model_gets_its_exact_free_batch_too() {
    let machine = FakeMachine::new(Conditions::default());
    let record = machine.record(Command::Decode, Effort::QUICK, |_| ());
    assert_true_times(&record, 1.0);
    let found = &record.findings.scaling[0];
    assert_eq!(
        (found.free_batch, found.paying_batch, found.limit),
        (Some(24), 32, Some(Limit::Compute))
    );
}

#[test]
fn sampling_keeps_to_its_time_and_its_counts_of_rounds() {
    let run = |factor, effort| {
        let course = Course::Falls { factor, at: 0.0 };
        let machine = FakeMachine::new(Conditions {
            bandwidth: course,
            peak: course,
            ..Conditions::default()
        });
        let rounds = machine.record(Command::Sweep, effort, |_| ()).roofs[0].rounds.len();
        (rounds, (&machine).now())
    };
    assert_eq!(run(1.0, Effort::FULL).0, Effort::FULL.most_rounds);
    assert_close(run(0.25, Effort::FULL).1 / Effort::FULL.time, 1.0, 0.03);
    assert_eq!(run(0.01, Effort::QUICK).0, Effort::QUICK.fewest_rounds);
}

#[test]
fn a_long_run_knows_its_length_before_its_first_point() {
    let course = Course::Falls { factor: 1e-3, at: 0.0 };
    let machine =
        FakeMachine::new(Conditions { bandwidth: course, peak: course, ..Conditions::default() });
    let (mut survey, estimates) = (machine.survey(), RefCell::new(Vec::new()));
    let cost = shape().matmul_cost(Format::F32, 4096);
    let step = || Ok(_ = machine.run(cost, SHARE));
    let subject = Subject::new("long", Format::F32, Arithmetic::F32, cost);
    survey.add_point(subject, Timed { step, verify: step, warm_up_steps: 0 });
    let note = |status: crate::measure::Status| {
        estimates.borrow_mut().extend(status.time_left.map(|left| ((&machine).now(), left)));
        ControlFlow::Continue(())
    };
    survey.run("", Effort::FULL, &note).unwrap();
    let (estimates, end) = (estimates.into_inner(), (&machine).now());
    assert!(estimates[0].0 < end * 0.01);
    estimates.iter().for_each(|&(made, left)| assert_close((made + left) / end, 1.0, 0.25));
}

#[test]
fn beside_a_busy_program_short_steps_are_retaken_and_long_ones_are_named() {
    let record = sweep(Conditions { busy_from: Some(0.0), ..Conditions::default() }, Effort::QUICK);
    assert_true_times(&record, 1.0);
    assert_eq!(record.findings.batching[0].free_batch, Some(24));
    let is_long = |point: &Point| ROOFLINE.least_time(point.cost).0 / SHARE > 4e-3;
    let [
        Disturbance::Contended { .. },
        Disturbance::Preempted { points, probes, fewer_threads, .. },
    ] = &record.findings.disturbances[..]
    else {
        panic!("{:?}", record.findings.disturbances)
    };
    assert!(record.points.iter().positions(is_long).all(|index| points.contains(&index)));
    assert_eq!((*probes, *fewer_threads), (false, Some(1)));
}

#[test]
fn steps_that_all_outlast_a_time_slice_decide_nothing() {
    let course = Course::Falls { factor: 0.1, at: 0.0 };
    let conditions = Conditions {
        busy_from: Some(0.0),
        bandwidth: course,
        peak: course,
        ..Conditions::default()
    };
    let found = sweep(conditions, Effort::QUICK).findings.batching.remove(0);
    assert_eq!(
        (found.claim, found.free_batch, found.measured_knee),
        (Claim::Inconclusive, None, None)
    );
    let record = FakeMachine::new(conditions).record(Command::Decode, Effort::QUICK, |_| ());
    let found = &record.findings.scaling[0];
    assert_eq!(
        (found.claim, found.payoff, found.limit),
        (Claim::Inconclusive, Payoff::Inconclusive, None)
    );
}

#[test]
fn a_load_that_starts_halfway_or_a_pause_is_reported_and_bends_no_curve() {
    let quiet = Conditions::default();
    for conditions in
        [Conditions { busy_from: Some(4.0), ..quiet }, Conditions { paused_at: Some(2.0), ..quiet }]
    {
        let record = sweep(conditions, Effort::FULL);
        assert_true_times(&record, 1.0);
        assert!(
            matches!(record.findings.disturbances[..], [Disturbance::Contended { .. }]),
            "{:?}",
            record.findings.disturbances
        );
    }
}

#[test]
fn a_boost_that_ends_leaves_the_pace_that_lasts() {
    for at in [1.0, 4.0, 7.0] {
        let course = Course::Falls { factor: 0.6, at };
        let record = sweep(
            Conditions { bandwidth: course, peak: course, ..Conditions::default() },
            Effort::FULL,
        );
        assert_true_times(&record, 0.6);
        let [Disturbance::PaceFell { left_out, pace, .. }] = record.findings.disturbances[..]
        else {
            panic!("{:?}", record.findings.disturbances)
        };
        assert_eq!(left_out, record.roofs[0].rounds_left_out());
        assert_close(pace, 0.6, 0.05);
    }
}

#[test]
fn every_point_is_of_the_same_state_as_the_roofs_when_bandwidth_has_two() {
    for seed in 0..20 {
        let bandwidth = Course::Bimodal { factor: 0.6, dwell: 1.5 };
        let record = sweep(
            Conditions { seed: seed << 32, bandwidth, ..Conditions::default() },
            Effort::FULL,
        );
        record.points.iter().for_each(|point| assert_close(point.efficiency, SHARE, 0.02));
    }
}

#[test]
fn a_wrong_result_stops_the_run_before_any_timing() {
    let machine = FakeMachine::new(Conditions::default());
    let mut survey = machine.survey();
    let task = Timed {
        step: || -> Result<()> { panic!("timed before it was checked") },
        verify: || Err(Error::WrongResult("it".into())),
        warm_up_steps: 0,
    };
    let cost = shape().matmul_cost(Format::F32, 1);
    survey.add_point(Subject::new("wrong", Format::F32, Arithmetic::F32, cost), task);
    let outcome = survey.run("", Effort::QUICK, &|_| ControlFlow::Continue(()));
    assert!(matches!(outcome, Err(Error::WrongResult(_))));
}

/// The mean of 200 steps of a server, each of which reads for 10 ms.
fn served(conditions: Conditions) -> Point {
    let machine = FakeMachine::new(conditions);
    let cost = Cost { flops: Flops(1), bytes: Bytes(400_000_000) };
    let mut watch = Watch::new(machine.survey(), 1, &|_| ControlFlow::Continue(())).unwrap();
    let mut retakes = Retakes::default();
    for step in 0..200 {
        watch.reach(f64::from(step) / 200.0).unwrap();
        let attempt = || Ok(((&machine).time(&mut || Ok(_ = machine.run(cost, SHARE)))?, ()));
        let (timing, ()) = retakes.take(attempt).unwrap();
        let share =
            Share { role: Role::Head, arithmetic: Arithmetic::F32, cost, seconds: timing.seconds };
        let step =
            Breakdown { shares: vec![share], experts_touched: None, source: Source::Measured };
        watch.note(0, &step, timing).unwrap();
    }
    let like = Subject::new("model", Format::F32, Arithmetic::F32, cost);
    watch.finish("", &like, &retakes).unwrap().1.remove(0)
}

#[test]
fn a_server_is_not_slowed_by_a_pause_and_is_marked_beside_a_busy_program() {
    for paused_at in [0.5, 0.52, 0.54, 1.5] {
        let point = served(Conditions { paused_at: Some(paused_at), ..Conditions::default() });
        assert_close(point.seconds / Seconds(0.01), SHARE.recip(), 1e-6);
        assert_close(point.efficiency, SHARE, 1e-6);
        assert!(!point.preempted);
    }
    assert!(served(Conditions { busy_from: Some(1.0), ..Conditions::default() }).preempted);
}

fn course() -> impl Strategy<Value = Course> {
    prop_oneof![
        Just(Course::Level),
        (0.5..0.9, 0.002..3.0).prop_map(|(factor, dwell)| Course::Bimodal { factor, dwell }),
        (0.05..0.35, 0.3..30.0).prop_map(|(depth, period)| Course::Drifts { depth, period }),
        (0.5..0.9, 0.0..10.0).prop_map(|(factor, at)| Course::Falls { factor, at }),
    ]
}

fn conditions() -> impl Strategy<Value = Conditions> {
    let when = || proptest::option::weighted(0.3, 0.0..3.0);
    (any::<u64>(), 0.0..0.15, course(), course(), when(), when()).prop_map(
        |(seed, noise, bandwidth, peak, busy_from, paused_at)| Conditions {
            seed,
            noise,
            bandwidth,
            peak,
            busy_from,
            paused_at,
        },
    )
}

fn effort() -> impl Strategy<Value = Effort> {
    prop_oneof![Just(Effort::QUICK), Just(Effort::FULL)]
}

/// Each point's time is the median of its own samples, and its share is what a reader gets by division.
fn check_points(record: &Record) {
    let roofs = &record.roofs[0];
    for point in &record.points {
        let counted = point.samples.iter().zip(&point.counted).filter(|(_, counts)| **counts);
        assert_eq!(point.seconds.0, median(counted.map(|(sample, _)| sample.0)));
        let of_bandwidth = point.bandwidth() / roofs.memory_bytes_per_second;
        let of_peak = point.flop_rate() / roofs.flops_per_second[&Arithmetic::F32];
        assert_close(point.efficiency, of_bandwidth.max(of_peak), 1e-9);
        assert_eq!(point.bound == Bound::Memory, of_bandwidth > of_peak);
        for operator in point.model.iter().flat_map(|step| &step.operators) {
            assert_close(operator.efficiency, point.efficiency, 1e-9);
        }
    }
}

/// The claim holds for every row up to its batch and not for the next, and is near the truth under the roofs shown.
fn check_free_batch(
    record: &Record,
    claim: Claim,
    free: Option<usize>,
    range: Option<Band<usize>>,
) {
    assert_eq!(claim == Claim::Inconclusive, free.is_none());
    let Some(free) = free else { return };
    let rows = record.points.iter().filter(|point| !point.is(Kernel::Matvec)).collect_vec();
    let is_free = |row: &Point| row.seconds / rows[0].seconds <= Batching::FREE;
    let (within, beyond) = rows.split_at(rows.partition_point(|row| row.batch <= free));
    assert!(within.iter().all(|row| is_free(row)) && !is_free(beyond[0]));
    let Band { low, high } = range.unwrap_or(Band { low: free, high: free });
    assert!((low..=high).contains(&free));
    if rows.iter().any(|row| row.extra) {
        assert!(beyond[0].batch <= high + 1);
    }
    let truth = true_free_batch(record.roofline(rows[0])) as f64;
    assert!(
        low as f64 <= 1.5 * truth && truth <= 1.5 * high as f64,
        "{low} to {high}, not {truth}"
    );
}

proptest! {
    #![proptest_config(crate::seeded_cases(200))]

    #[test]
    fn the_table_of_a_sweep_bears_out_every_claim(conditions in conditions(), effort in effort()) {
        let record = sweep(conditions, effort);
        check_points(&record);
        let found = &record.findings.batching[0];
        check_free_batch(&record, found.claim, found.free_batch, found.free_batch_range);
        let row = |kernel, batch| record.points.iter().find(|it| it.is(kernel) && it.batch == batch);
        let speed = |kernel, batch| row(kernel, batch).unwrap().flop_rate();
        assert_close(found.top_gain.unwrap(), speed(Kernel::Matmul, 256) / speed(Kernel::Matmul, 1), 1e-9);
        for found in record.findings.speed_ups.iter().filter(|it| it.source == Source::Measured) {
            let point = &record.points[found.point];
            assert_close(found.over_matvec, point.flop_rate() / speed(Kernel::Matvec, point.batch), 1e-9);
        }
    }

    #[test]
    fn the_table_of_a_model_bears_out_every_claim(conditions in conditions(), effort in effort()) {
        let record = FakeMachine::new(conditions).record(Command::Decode, effort, |_| ());
        check_points(&record);
        let found = &record.findings.scaling[0];
        check_free_batch(&record, found.claim, found.free_batch, found.free_batch_range);
        let row = |batch| record.points.iter().find(|it| it.batch == batch).unwrap();
        let speed = |batch| row(batch).model.as_ref().unwrap().tokens_per_second;
        let (paying, pays) = (found.paying_batch, |to: usize| speed(to) / speed(to / 2) >= Scaling::PAYS);
        assert_close(found.gain, speed(paying) / speed(1), 1e-9);
        prop_assert!((1..=paying.ilog2()).all(|power| pays(1 << power)));
        let next = 2 << paying.ilog2();
        prop_assert_eq!(found.limit.is_some(), found.payoff == Payoff::Stops);
        if let Some(limit) = found.limit {
            prop_assert!(!pays(next));
            prop_assert_eq!(limit == Limit::Compute, row(next).bound == Bound::Compute);
        }
    }
}

#[test]
fn noise_and_a_busy_program_seldom_leave_a_quick_run_without_an_answer() {
    let free_batch = |seed| {
        let conditions =
            Conditions { seed, noise: 0.08, busy_from: Some(0.0), ..Conditions::default() };
        sweep(conditions, Effort::QUICK).findings.batching[0].free_batch
    };
    let answers = (0..100).filter_map(free_batch).collect_vec();
    assert!(answers.len() >= 80, "{}", answers.len());
    assert!(answers.iter().all(|batch| (16..=36).contains(batch)), "{answers:?}");
}
