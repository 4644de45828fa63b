//! Records small enough to work out by hand. The roofs are 4 bytes and 32 operations per second.

use serde_json::{from_value, json};

use super::conclude;
use crate::format::{Arithmetic, Format};
use crate::model::{Heads, Span};
use crate::record::*;
use crate::roofline::{Bound, Cost, Shape};
use crate::units::{Bytes, Flops, Seconds};

const STEADY: Round = Round { pace: 1.0, steady: true };

fn unsteady(pace: f64) -> Round {
    Round { pace, steady: false }
}

fn empty_record(rounds: &[Round]) -> Record {
    let roofs = json!({
        "device": "", "threads": 1, "isa": "portable", "extensions": [], "ceilings": [],
        "memory_bytes_per_second": 4.0, "flops_per_second": {"f32": 32.0}, "rounds": rounds,
        "spread": {"memory_bytes_per_second": {"low": 4.0, "high": 4.0}, "flops_per_second": {}},
    });
    let machine = json!({
        "cpu": "", "architecture": "", "os": "", "cores": 1, "logical_cpus": 1,
        "memory_bytes": 1, "caches": [],
    });
    from_value(json!({
        "schema": SCHEMA, "version": "", "command": "sweep", "created": "", "seed": 1,
        "quick": false, "machine": machine, "roofs": [roofs], "points": [],
        "findings": Findings::default(),
    }))
    .unwrap()
}

/// 64x64 in f32: 16,384 bytes of weights, and for each row 512 bytes and 8,192 operations.
/// It is at its roof in every round.
fn point(kernel: Kernel, batch: usize, times: &[f64]) -> Point {
    let shape = Shape::new(64, 64).unwrap();
    let cost = shape.matmul_cost(Format::F32, batch);
    let samples: Vec<_> = times.iter().copied().map(Seconds).collect();
    Point {
        model: None,
        roofs: 0,
        ceiling: None,
        source: Source::Measured,
        kernel: kernel.to_string(),
        format: Format::F32,
        arithmetic: Arithmetic::F32,
        shape: Some(shape),
        cache: Residence::Cold,
        batch,
        attention: None,
        service: None,
        cost,
        seconds: Seconds(crate::statistics::median(times.iter().copied())),
        efficiency: 1.0,
        bound: empty_record(&[]).roofs[0].roofline(Arithmetic::F32, None).bound(cost),
        spread: 0.0,
        preempted: false,
        extra: false,
        counted: Vec::new(),
        roof_samples: samples.clone(),
        samples,
    }
}

fn matmul(batch: usize, times: &[f64]) -> Point {
    point(Kernel::Matmul, batch, times)
}

fn concluded(mut record: Record) -> Findings {
    conclude(&mut record);
    record.findings
}

fn findings(rounds: &[Round], points: impl IntoIterator<Item = Point>) -> Findings {
    concluded(Record { points: points.into_iter().collect(), ..empty_record(rounds) })
}

/// The findings of three rounds that agree, given each batch's step time.
fn batching(steps: &[(usize, f64)]) -> Batching {
    let points = steps.iter().map(|&(batch, time)| matmul(batch, &[time; 3]));
    findings(&[STEADY; 3], points).batching.remove(0)
}

#[test]
fn every_batch_up_to_the_free_one_is_within_a_fifth_of_batch_one() {
    assert_eq!(batching(&[(1, 10.0), (2, 11.0), (4, 12.0), (8, 12.1)]).free_batch, Some(4));
    assert_eq!(batching(&[(8, 20.0), (4, 11.0), (2, 13.0), (1, 10.0)]).free_batch, Some(1));
    assert_eq!(batching(&[(1, 10.0), (2, 13.0)]).free_batch, Some(1));
    assert_eq!(batching(&[(2, 10.0), (4, 10.0)]).free_batch, None);
}

#[test]
fn each_claim_follows_from_the_step_times() {
    assert_eq!(batching(&[(1, 10.0), (2, 12.0), (4, 80.0)]).claim, Claim::Holds);
    assert_eq!(batching(&[(1, 10.0), (2, 16.0)]).claim, Claim::Partly);
    assert_eq!(batching(&[(1, 10.0), (2, 17.0)]).claim, Claim::Fails);
    assert_eq!(batching(&[(1, 10.0)]).claim, Claim::Untested);
    assert_eq!(batching(&[(2, 10.0), (4, 10.0)]).claim, Claim::Untested);
}

#[test]
fn the_predicted_knee_is_where_arithmetic_catches_up_with_traffic() {
    // The weights take 4,096 s. Each row adds 256 s of arithmetic and 128 s of traffic.
    assert_eq!(batching(&[(1, 1.0)]).predicted_knee, Some(32.0));
}

#[test]
fn the_points_just_past_the_free_batch_decide_the_measured_knee() {
    let knee = |steps: &[(usize, f64)]| batching(steps).measured_knee;
    for top in [160.0, 900.0] {
        assert_eq!(knee(&[(1, 10.0), (8, 10.0), (16, 14.0), (32, 22.0), (512, top)]), Some(8.0));
    }
    assert_eq!(knee(&[(1, 10.0), (16, 13.0), (17, 19.0), (32, 25.0)]), Some(12.0));
    assert_eq!(knee(&[(1, 10.0), (8, 10.0), (128, 40.0)]), None);
    assert_eq!(knee(&[(1, 10.0), (2, 20.0), (4, 25.0)]), None);
}

/// The claim, the free batch and its range, of steps that scatter by so much either way.
fn with_scatter(
    steps: &[(usize, f64)],
    scatter: f64,
    change: impl Fn(&mut Point),
) -> (Claim, Option<usize>, Option<(usize, usize)>) {
    let point = |&(batch, time): &(usize, f64)| {
        let mut point = matmul(batch, &[time * (1.0 - scatter), time, time * (1.0 + scatter)]);
        change(&mut point);
        point
    };
    let found = findings(&[STEADY; 3], steps.iter().map(point)).batching.remove(0);
    (found.claim, found.free_batch, found.free_batch_range.map(|it| (it.low, it.high)))
}

#[test]
fn noise_widens_the_free_batch_to_a_range_and_then_to_no_claim() {
    let steps = [(1, 10.0), (4, 10.0), (8, 11.0), (9, 11.8), (10, 12.3), (11, 13.5), (16, 16.0)];
    assert_eq!(with_scatter(&steps, 0.01, |_| ()), (Claim::Holds, Some(9), None));
    assert_eq!(with_scatter(&steps, 0.05, |_| ()), (Claim::Holds, Some(9), Some((8, 10))));
    assert_eq!(with_scatter(&steps, 0.3, |_| ()), (Claim::Inconclusive, None, None));
    let doublings = [(1, 10.0), (4, 10.0), (8, 12.1), (16, 20.0)];
    assert_eq!(with_scatter(&doublings, 0.05, |_| ()), (Claim::Holds, Some(4), Some((4, 8))));
}

#[test]
fn a_search_that_left_a_gap_gives_it_as_the_range() {
    let searched = |steps: &[_]| with_scatter(steps, 0.0, |point| point.extra = point.batch == 20);
    assert_eq!(
        searched(&[(1, 10.0), (16, 10.0), (20, 13.0)]),
        (Claim::Holds, Some(16), Some((16, 19)))
    );
    assert_eq!(searched(&[(1, 10.0), (8, 10.0), (20, 20.0)]).0, Claim::Inconclusive);
    let free_again = [(1, 10.0), (14, 10.0), (15, 13.0), (20, 11.0), (21, 13.0)];
    assert_eq!(searched(&free_again).0, Claim::Inconclusive);
}

#[test]
fn the_batches_to_add_halve_the_gap_after_the_free_one_and_then_narrow_its_range() {
    let roofs = &empty_record(&[STEADY; 3]).roofs[0];
    let middles = |steps: &[(usize, f64)]| {
        let point =
            |&(batch, time): &(usize, f64)| matmul(batch, &[time * 0.97, time, time * 1.03]);
        let points: Vec<_> = steps.iter().map(point).collect();
        [super::gap_after_a_free_batch, super::gap_in_a_range]
            .map(|next_gap| next_gap(&points, roofs).map(|gap| gap.middle))
    };
    assert_eq!(middles(&[(1, 10.0), (8, 10.0), (16, 20.0)]), [Some(12), Some(12)]);
    assert_eq!(middles(&[(1, 10.0), (8, 10.0), (9, 13.0), (16, 20.0)]), [None, None]);
    assert_eq!(middles(&[(1, 10.0), (2, 10.0), (4, 11.9), (5, 12.1), (8, 20.0)]), [None, Some(3)]);
    assert_eq!(middles(&[(1, 10.0), (16, 10.0)]), [None, None]);
}

#[test]
fn a_preempted_step_is_costly_only_if_its_roof_says_so() {
    let eight_needs = |least: f64| {
        with_scatter(&[(1, 10.0), (4, 10.0), (8, 40.0)], 0.0, |point| {
            if point.batch == 8 {
                (point.preempted, point.efficiency) = (true, least / 40.0);
                point.roof_samples = vec![Seconds(least); 3];
            }
        })
    };
    assert_eq!(eight_needs(13.0), (Claim::Holds, Some(4), None));
    assert_eq!(eight_needs(11.0), (Claim::Inconclusive, None, None));
}

#[test]
fn a_share_is_the_speed_over_the_roof_that_limits_it() {
    let held = |batch, time| {
        let mut point = matmul(batch, &[time]);
        super::hold_point(&mut point, &empty_record(&[]).roofs[0]);
        (point.efficiency, point.bound)
    };
    // 16,896 bytes in 8,448 s are 2 a second, and 1,048,576 operations in 131,072 s are 8.
    assert_eq!(
        [held(1, 8448.0), held(128, 131_072.0)],
        [(0.5, Bound::Memory), (0.25, Bound::Compute)]
    );
    assert_eq!(held(1, 2112.0).0, 2.0);
}

#[test]
fn a_models_share_adds_up_the_least_times_of_its_operators() {
    let saved = include_str!("../../tests/records/schema-1-decode.json");
    let mut point = serde_json::from_str::<Record>(saved).unwrap().points.remove(0);
    let step = point.model.as_mut().unwrap();
    let operator = |flops, bytes, seconds| OperatorTime {
        arithmetic: Arithmetic::F32,
        cost: Cost { flops: Flops(flops), bytes: Bytes(bytes) },
        seconds: Seconds(seconds),
        ..step.operators[0]
    };
    step.operators = vec![operator(32, 8, 4.0), operator(96, 4, 12.0)];
    point.seconds = Seconds(16.0);
    super::hold_point(&mut point, &empty_record(&[]).roofs[0]);
    let step = point.model.unwrap();
    let held: Vec<_> = step.operators.iter().map(|it| (it.efficiency, it.bound)).collect();
    assert_eq!(held, [(0.5, Bound::Memory), (0.25, Bound::Compute)]);
    assert_eq!(
        (point.efficiency, point.bound, step.overhead_seconds),
        (5.0 / 16.0, Bound::Compute, Seconds(11.0))
    );
}

#[test]
fn more_threads_than_cpus_are_named() {
    let mut record = empty_record(&[STEADY]);
    record.roofs[0].threads = 4;
    assert_eq!(concluded(record).disturbances, [Disturbance::TooManyThreads { roofs: 0, cpus: 1 }]);
}

#[test]
fn each_format_and_thread_count_is_judged_alone() {
    let mut record = empty_record(&[STEADY; 3]);
    record.roofs.push(record.roofs[0].clone());
    let series = [(0, Format::F32, 1.0), (0, Format::F16, 1.5), (1, Format::F32, 2.0)];
    for (roofs, format, time) in series {
        let pair = [matmul(1, &[1.0; 3]), matmul(2, &[time; 3])];
        record.points.extend(pair.map(|point| Point { roofs, format, ..point }));
    }
    record.points.push(point(Kernel::Naive, 4, &[1.0]));
    let judged: Vec<_> = concluded(record)
        .batching
        .iter()
        .map(|each| (each.roofs, each.format, each.claim))
        .collect();
    let expected = [
        (0, Format::F32, Claim::Holds),
        (0, Format::F16, Claim::Partly),
        (1, Format::F32, Claim::Fails),
    ];
    assert_eq!(judged, expected);
}

#[test]
fn a_speed_up_is_the_ratio_of_the_times_that_are_shown() {
    // The median of the ratios within rounds would be 4.
    let points = [matmul(4, &[1.0, 2.0, 4.0]), point(Kernel::Matvec, 4, &[4.0, 8.0, 4.0])];
    let expected = SpeedUp { point: 0, over_matvec: 2.0, source: Source::Measured };
    assert_eq!(findings(&[STEADY; 3], points).speed_ups, [expected]);
}

#[test]
fn a_missing_control_is_scaled_from_the_nearest_of_the_same_format() {
    let points = [
        point(Kernel::Matvec, 1, &[1.0]),
        point(Kernel::Matvec, 4, &[8.0]),
        matmul(16, &[4.0]),
        Point { format: Format::F16, ..matmul(4, &[1.0]) },
    ];
    let expected = SpeedUp { point: 2, over_matvec: 8.0, source: Source::Extrapolated };
    assert_eq!(findings(&[STEADY], points).speed_ups, [expected]);
}

#[test]
fn unsteady_rounds_are_reported_and_change_no_figure() {
    let points = [
        matmul(1, &[1.0, 1.0, 1.0]),
        Point {
            seconds: Seconds(1.0),
            roof_samples: vec![Seconds(1.0); 3],
            ..matmul(2, &[9.0, 1.0, 5.0])
        },
        point(Kernel::Matvec, 2, &[2.0, 2.0, 2.0]),
    ];
    let found = findings(&[unsteady(0.25), STEADY, unsteady(0.5)], points);
    assert_eq!((found.batching[0].free_batch, found.speed_ups[1].over_matvec), (Some(2), 2.0));
    let expected = Disturbance::SlowRounds { roofs: 0, left_out: 2, slowest_pace: 0.25 };
    assert_eq!(found.disturbances, [expected]);
}

#[test]
fn scatter_is_in_the_share_of_roof_and_not_in_the_time() {
    assert_eq!(findings(&[STEADY; 3], [matmul(1, &[1.0, 2.0, 4.0])]).disturbances, []);

    // Shares of 0.25, 0.5 and 0.75 have quartiles 0.125 from their median.
    let roof_samples = [1.0, 2.0, 3.0].map(Seconds).into();
    let scattered = Point { roof_samples, ..matmul(1, &[4.0; 3]) };
    let expected = Disturbance::Scatter { roofs: 0, spread: 0.25 };
    assert_eq!(findings(&[STEADY; 3], [scattered]).disturbances, [expected]);
}

#[test]
fn a_steady_load_is_found_by_the_time_that_it_takes_away() {
    let found = |cpu_share| {
        let mut record = Record { points: vec![matmul(1, &[1.0])], ..empty_record(&[STEADY]) };
        record.roofs[0].cpu_share = cpu_share;
        super::conclude(&mut record);
        record.findings.disturbances
    };
    assert_eq!([found(None), found(Some(0.97))], [[], []]);
    assert_eq!(found(Some(0.75)), [Disturbance::Contended { roofs: 0, cpu_share: 0.75 }]);
}

#[test]
fn a_point_above_its_roof_is_reported_with_whether_x_and_y_explain_it() {
    // At batch 8, X and Y are a fifth of the bytes. At 128 the roof is the flat one.
    let points = [(8, 1.05), (8, 1.3), (8, 1.4), (128, 1.06)]
        .map(|(batch, efficiency)| Point { efficiency, ..matmul(batch, &[1.0]) });
    let expected = [(1, true), (2, false), (3, false)]
        .map(|(point, activations_explain)| Disturbance::AboveRoof { point, activations_explain });
    assert_eq!(findings(&[STEADY], points).disturbances, expected);
}

#[test]
fn a_disturbance_that_the_experiment_found_is_kept() {
    let mut record = Record { points: vec![matmul(1, &[1.0])], ..empty_record(&[STEADY]) };
    let small_pool = Disturbance::SmallPool { times_cache: 2.0 };
    record.findings.disturbances.push(small_pool.clone());
    assert_eq!(concluded(record).disturbances, [small_pool]);
}

/// Decode by four query heads of 32, over 8 positions. The queries and outputs are 1,024 bytes.
fn attention(kernel: &str, kv_heads: usize, format: Format, batch: usize, times: &[f64]) -> Point {
    let (layer, span) = (Heads::grouped(4, kv_heads, 32), Span { context: 8, new_tokens: 1 });
    let step = AttentionStep {
        phase: Phase::Decode,
        layer,
        span,
        kv_format: format,
        kv_cache_bytes: layer.cache_bytes(format, span) * batch as u64,
        score_bytes: Bytes(0),
        page_tokens: 8,
        tokens_per_second: 1.0,
    };
    let (kernel, cost) = (kernel.into(), layer.cost(format, span).times(batch));
    Point { kernel, format, shape: None, attention: Some(step), cost, ..matmul(batch, times) }
}

#[test]
fn a_contrast_pairs_points_that_differ_in_one_thing() {
    let points = [
        attention("flash", 1, Format::F16, 1, &[4.0]),
        attention("flash", 4, Format::F16, 1, &[8.0]),
        attention("flash", 4, Format::F16, 2, &[9.0]),
        attention("flash", 4, Format::F16, 4, &[32.0]),
        attention("flash", 4, Format::F32, 1, &[16.0]),
        attention("naive", 4, Format::F16, 1, &[24.0]),
        attention("paged", 4, Format::F16, 1, &[10.0]),
        attention("paged", 2, Format::Q8_0, 2, &[1.0]),
    ];
    let expected = [
        (Change::Batch, 1, 3, 1.0, 1.0),
        (Change::Layout, 1, 0, 2.5, 2.0),
        (Change::KvFormat, 1, 4, 5.0 / 9.0, 0.5),
        (Change::Fusion, 5, 1, 1.0, 3.0),
        (Change::Paging, 1, 6, 1.0, 0.8),
    ];
    let found = findings(&[STEADY], points);
    assert_eq!((found.batching, found.speed_ups), (vec![], vec![]));
    assert_eq!(found.contrasts.len(), expected.len());
    for (it, (change, base, point, intensity, speed)) in found.contrasts.iter().zip(expected) {
        assert_eq!((it.change, it.base, it.point, it.speed_up), (change, base, point, speed));
        assert!((it.intensity_ratio - intensity).abs() < 1e-12, "{it:?}");
    }
}

#[test]
fn without_f16_the_widest_format_is_the_base() {
    let points = [
        attention("flash", 4, Format::Q8_0, 1, &[1.0, 2.0, 4.0]),
        attention("flash", 4, Format::F32, 1, &[4.0, 8.0, 4.0]),
    ];
    let found = findings(&[STEADY; 3], points).contrasts;
    assert_eq!((found.len(), found[0].base, found[0].speed_up), (1, 1, 2.0));
}

#[test]
fn attention_above_its_roof_is_explained_by_all_but_its_kv_cache() {
    // The cache is four fifths of the bytes.
    let points = [1.3, 1.4]
        .map(|efficiency| Point { efficiency, ..attention("flash", 4, Format::F16, 1, &[1.0]) });
    let expected = [(0, true), (1, false)]
        .map(|(point, activations_explain)| Disturbance::AboveRoof { point, activations_explain });
    assert_eq!(findings(&[STEADY], points).disturbances, expected);
}
