//! What batching bought one matrix.

use itertools::Itertools;

use super::free_batch::{FreeBatch, throughput_gain};
use super::noise::is_comparable;
use super::series;
use crate::record::{Batching, Kernel, Point, Record, Roofs, Source, SpeedUp};

/// Two batches must be this many times apart to fix a line.
const SHORTEST_BASE: f64 = 1.25;

pub(super) fn of_each_series(record: &Record) -> Vec<Batching> {
    let all = series::of_matmul(&record.points);
    all.iter().map(|it| judge(record, &series::members(&record.points, it))).collect()
}

fn judge(record: &Record, points: &[&Point]) -> Batching {
    let (first, top) = (points[0], points[points.len() - 1]);
    let roofs = &record.roofs[first.roofs];
    let free = FreeBatch::of(points, roofs);
    Batching {
        roofs: first.roofs,
        format: first.format,
        claim: free.claim,
        free_batch: free.batch,
        free_batch_range: free.range,
        top_batch: top.batch,
        top_gain: (first.batch == 1).then(|| throughput_gain(first, top)),
        predicted_knee: first
            .shape
            .and_then(|shape| record.roofline(first).knee(shape, first.format)),
        measured_knee: free.batch.and_then(|free| measured_knee(points, free, roofs)),
    }
}

/// Step time is flat, and then rises along a line. The first points past the `free` batch fix that line.
fn measured_knee(points: &[&Point], free: usize, roofs: &Roofs) -> Option<f64> {
    let near = points.iter().find(|point| point.batch > free)?;
    let far =
        points.iter().find(|point| point.batch as f64 >= SHORTEST_BASE * near.batch as f64)?;
    let per_row = (far.seconds.0 - near.seconds.0) / (far.batch - near.batch) as f64;
    let knee = near.batch as f64 - (near.seconds.0 - points[0].seconds.0) / per_row;
    let is_sound = [points[0], near, far].iter().all(|point| is_comparable(point, roofs));
    (is_sound && per_row > 0.0 && knee >= 1.0).then_some(knee)
}

pub(super) fn speed_ups(record: &Record) -> Vec<SpeedUp> {
    let controls = record.points.iter().filter(|point| point.is(Kernel::Matvec));
    let controls = controls.into_group_map_by(|point| (point.roofs, point.format));
    let speed_up = |(index, point): (usize, &Point)| {
        let controls =
            controls.get(&(point.roofs, point.format)).filter(|_| !point.is(Kernel::Matvec))?;
        let distance = |control: &&&Point| {
            (control.batch != point.batch, control.preempted, control.batch.abs_diff(point.batch))
        };
        let control = controls.iter().min_by_key(distance)?;
        Some(SpeedUp {
            point: index,
            over_matvec: throughput_gain(control, point),
            source: if control.batch == point.batch {
                Source::Measured
            } else {
                Source::Extrapolated
            },
        })
    };
    record.points.iter().enumerate().filter_map(speed_up).collect()
}
