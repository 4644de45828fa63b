//! Signs that a run does not describe the machine at rest.

use itertools::{Itertools, chain};

use super::noise::counted;
use crate::machine::Usage;
use crate::record::{Band, Command, Disturbance, Origin, Point, Record, Roofs};
use crate::roofline::Cost;
use crate::statistics::{Sorted, median};
use crate::units::Bytes;

/// A share of roof above this needs explaining.
pub(super) const HIGHEST_SHARE: f64 = 1.05;
/// The typical point's share of roof varies less than this on a machine that is merely shared.
const WIDEST_SPREAD: f64 = 0.1;
/// The memory roof's band is narrower than this, a factor of two, on such a machine.
const WIDEST_SWING: f64 = 1.0 / 3.0;

pub(super) fn find(record: &Record) -> Vec<Disturbance> {
    let is_of_this_run =
        |roofs: &Roofs| roofs.profile.as_ref().is_none_or(|it| it.origin == Origin::Measured);
    let of_roofs = record.roofs.iter().positions(is_of_this_run).flat_map(|index| {
        let (roofs, cpus) = (&record.roofs[index], record.machine.logical_cpus);
        let cpu_share = roofs.cpu_share.filter(|_| is_contended(roofs));
        chain!(
            left_out(roofs, index),
            (roofs.threads > cpus).then_some(Disturbance::TooManyThreads { roofs: index, cpus }),
            cpu_share.map(|cpu_share| Disturbance::Contended { roofs: index, cpu_share }),
            preempted(record, index),
            scatter(record, index),
        )
    });
    // A third of the landmark's bytes are writes, which the read roof does not limit.
    let highest = HIGHEST_SHARE * if record.command == Command::Roofs { 1.5 } else { 1.0 };
    let above_roof = record.points.iter().positions(|it| it.efficiency > highest).map(|point| {
        let activations_explain = fits_without_activations(record, &record.points[point]);
        Disturbance::AboveRoof { point, activations_explain }
    });
    of_roofs.chain(above_roof).collect()
}

pub(super) fn is_contended(roofs: &Roofs) -> bool {
    roofs.cpu_share.is_some_and(|share| share < Usage::UNDISTURBED)
}

/// The rounds before a lasting fall, and the slow ones since.
fn left_out(roofs: &Roofs, index: usize) -> impl Iterator<Item = Disturbance> {
    let last_boosted = roofs.rounds.iter().rposition(|round| !round.steady && round.pace > 1.0);
    let (before, since) = roofs.rounds.split_at(last_boosted.map_or(0, |last| last + 1));
    let fell = last_boosted.map(|_| Disturbance::PaceFell {
        roofs: index,
        left_out: before.len(),
        pace: median(before.iter().map(|it| it.pace).filter(|&pace| pace > 1.0)).recip(),
    });
    let slow = || since.iter().filter(|round| !round.steady).map(|round| round.pace);
    let slowed = slow().reduce(f64::min).map(|slowest_pace| Disturbance::SlowRounds {
        roofs: index,
        left_out: slow().count(),
        slowest_pace,
    });
    chain!(fell, slowed)
}

fn preempted(record: &Record, index: usize) -> Option<Disturbance> {
    let roofs = &record.roofs[index];
    let points =
        record.points.iter().positions(|it| it.roofs == index && it.preempted).collect_vec();
    (roofs.preempted || !points.is_empty()).then(|| Disturbance::Preempted {
        roofs: index,
        points,
        probes: roofs.preempted,
        fewer_threads: roofs.undisturbed_threads.filter(|count| (1..roofs.threads).contains(count)),
    })
}

fn scatter(record: &Record, index: usize) -> Option<Disturbance> {
    let roofs = &record.roofs[index];
    let spread_of_share = |point: &Point| {
        let shares = point.roof_samples.iter().zip(&point.samples).map(|(&least, &it)| least / it);
        let shares = counted(point, roofs, shares).collect_vec();
        (!shares.is_empty()).then(|| Sorted::from_iter(shares).spread())
    };
    let points = record.points.iter().filter(|point| point.roofs == index && !point.preempted);
    let spreads = points.filter_map(spread_of_share).collect_vec();
    // A server's rounds hold different steps, and the landmark's writes vary on a quiet machine too.
    let probes_decide = matches!(record.command, Command::Serve | Command::Roofs);
    let (spread, widest) = if probes_decide || spreads.is_empty() {
        (swing(roofs), WIDEST_SWING)
    } else {
        (median(spreads), WIDEST_SPREAD)
    };
    (spread > widest).then_some(Disturbance::Scatter { roofs: index, spread })
}

/// Half the width of the memory roof's band, as a share of its middle.
fn swing(roofs: &Roofs) -> f64 {
    let Band { low, high } = roofs.spread.memory_bytes_per_second;
    (high.0 - low.0) / (high.0 + low.0)
}

/// Whether the point would be under its roof if only the weights, or the KV cache, counted as traffic.
fn fits_without_activations(record: &Record, point: &Point) -> bool {
    let weights = point.shape.map(|shape| {
        Bytes(point.cost.bytes.0.saturating_sub(shape.activation_bytes(point.batch).0))
    });
    weights.or(point.attention.map(|step| step.kv_cache_bytes)).is_some_and(|bytes| {
        let stored_only = Cost { bytes, ..point.cost };
        let roofline = record.roofline(point);
        point.efficiency * (roofline.least_time(stored_only) / roofline.least_time(point.cost))
            <= HIGHEST_SHARE
    })
}
