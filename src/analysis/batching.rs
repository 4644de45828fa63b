//! What batching bought.

use std::collections::BTreeMap;

use super::time_ratio;
use crate::format::Format;
use crate::record::{Batching, Claim, Kernel, Point, Record, Source, SpeedUp};
use crate::roofline::Bound;

/// The points of `kernel` for each set of roofs and format, by rising batch.
fn series(record: &Record, kernel: Kernel) -> BTreeMap<(usize, Format), Vec<&Point>> {
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for point in record.points.iter().filter(|point| point.is(kernel)) {
        series.entry((point.roofs, point.format)).or_default().push(point);
    }
    series.values_mut().for_each(|points| points.sort_by_key(|point| point.batch));
    series
}

pub(super) fn of_each_series(record: &Record) -> Vec<Batching> {
    series(record, Kernel::Matmul).values().map(|points| judge(record, points)).collect()
}

fn judge(record: &Record, points: &[&Point]) -> Batching {
    let (first, top) = (points[0], points[points.len() - 1]);
    let single = (first.batch == 1).then_some(first);
    let free_batch = single.and_then(|single| {
        let free = points.iter().rfind(|point| time_ratio(record, point, single) <= Batching::FREE);
        free.map(|point| point.batch)
    });
    let top_gain = single.map(|single| top.batch as f64 / time_ratio(record, top, single));
    let claim = match (free_batch, top_gain) {
        (Some(2..), _) => Claim::Holds,
        (_, Some(gain)) if gain > Batching::FREE => Claim::Partly,
        (_, Some(_)) if top.batch > 1 => Claim::Fails,
        _ => Claim::Untested,
    };
    // Step time is flat and then proportional to the batch. The two lines meet at the batch that
    // equals the gain, but only a top point well up the second line fixes that line.
    let measured_knee =
        top_gain.filter(|&knee| top.bound == Bound::Compute && top.batch as f64 >= 1.5 * knee);
    Batching {
        roofs: first.roofs,
        format: first.format,
        claim,
        free_batch,
        free_batch_range: None,
        top_batch: top.batch,
        top_gain,
        predicted_knee: first
            .shape
            .and_then(|shape| record.roofline(first).knee(shape, first.format)),
        measured_knee,
    }
}

pub(super) fn speed_ups(record: &Record) -> Vec<SpeedUp> {
    let controls = series(record, Kernel::Matvec);
    let speed_up = |(index, point): (usize, &Point)| {
        let controls =
            controls.get(&(point.roofs, point.format)).filter(|_| !point.is(Kernel::Matvec))?;
        let control = controls.iter().min_by_key(|control| control.batch.abs_diff(point.batch))?;
        Some(SpeedUp {
            point: index,
            over_matvec: time_ratio(record, control, point) * point.batch as f64
                / control.batch as f64,
            source: if control.batch == point.batch {
                Source::Measured
            } else {
                Source::Extrapolated
            },
        })
    };
    record.points.iter().enumerate().filter_map(speed_up).collect()
}
