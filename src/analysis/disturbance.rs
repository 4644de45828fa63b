//! Signs that a run does not describe the machine at rest.

use crate::record::{Band, Command, Disturbance, Point, Record, Roofs, Round};
use crate::roofline::Cost;
use crate::statistics::{Sorted, median};
use crate::units::Bytes;

/// A share of roof above this needs explaining.
const HIGHEST_SHARE: f64 = 1.05;
/// The typical point's share of roof varies less than this on a machine that is merely shared.
const WIDEST_SPREAD: f64 = 0.1;
/// The memory roof's band is narrower than this, a factor of two, on such a machine.
const WIDEST_SWING: f64 = 1.0 / 3.0;
/// A desktop's own chores leave a run more of the CPUs' time than this.
const LEAST_CPU_SHARE: f64 = 0.9;

pub(super) fn find(record: &Record) -> Vec<Disturbance> {
    let mut found = Vec::new();
    for (index, roofs) in record.roofs.iter().enumerate() {
        let slow = || roofs.rounds.iter().filter(|round| !round.steady);
        if let Some(slowest_pace) = slow().map(|round| round.pace).reduce(f64::min) {
            found.push(Disturbance::SlowRounds {
                roofs: index,
                left_out: slow().count(),
                slowest_pace,
            });
        }
        // A steady load slows probes and points alike, and so shows in no ratio.
        let contended = roofs.cpu_share.filter(|&share| share < LEAST_CPU_SHARE);
        found.extend(contended.map(|cpu_share| Disturbance::Contended { roofs: index, cpu_share }));
        let spread_of_share = |point: &Point| {
            let shares =
                point.roof_samples.iter().zip(&point.samples).map(|(&least, &taken)| least / taken);
            Sorted::from_iter(Round::steady_only(&roofs.rounds, shares)).spread()
        };
        let points = record.points.iter().filter(|point| point.roofs == index);
        // A server's rounds hold different steps, and the landmark's writes vary on a quiet machine too.
        let probes_decide = matches!(record.command, Command::Serve | Command::Roofs);
        let (spread, widest) = if probes_decide || record.points.is_empty() {
            (swing(roofs), WIDEST_SWING)
        } else {
            (median(points.map(spread_of_share)), WIDEST_SPREAD)
        };
        if spread > widest {
            found.push(Disturbance::Scatter { roofs: index, spread });
        }
    }
    // A third of the landmark's bytes are writes, which the read roof does not limit.
    let highest = HIGHEST_SHARE * if record.command == Command::Roofs { 1.5 } else { 1.0 };
    for (index, point) in
        record.points.iter().enumerate().filter(|(_, point)| point.efficiency > highest)
    {
        found.push(Disturbance::AboveRoof {
            point: index,
            activations_explain: fits_without_activations(record, point),
        });
    }
    found
}

pub(super) fn is_contended(roofs: &Roofs) -> bool {
    roofs.cpu_share.is_some_and(|share| share < LEAST_CPU_SHARE)
}

/// Half the width of the memory roof's band, as a share of its middle.
fn swing(roofs: &Roofs) -> f64 {
    let Band { low, high } = roofs.spread.memory_bytes_per_second;
    (high.0 - low.0) / (high.0 + low.0)
}

/// Whether the point would be under its roof if only the weights, or the KV cache, counted as traffic.
fn fits_without_activations(record: &Record, point: &Point) -> bool {
    let weights =
        point.shape.map(|shape| Bytes(point.cost.bytes.0 - shape.activation_bytes(point.batch).0));
    weights.or(point.attention.map(|step| step.kv_cache_bytes)).is_some_and(|bytes| {
        let stored_only = Cost { bytes, ..point.cost };
        let roofline = record.roofline(point);
        point.efficiency * (roofline.least_time(stored_only) / roofline.least_time(point.cost))
            <= HIGHEST_SHARE
    })
}
