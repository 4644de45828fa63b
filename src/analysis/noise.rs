//! How far a point's time may lie from the one that is shown.

use itertools::Itertools;

use crate::record::{Band, Point, Roofs, Round};
use crate::statistics::{Sorted, median};

/// The median of n samples lies within this ÷ √n of their middle rank in about five runs of six.
const RANK_MARGIN: f64 = 0.7;
/// Fewer samples show no scatter, and are taken to be this far off, ÷ their count.
const FEWEST_SAMPLES: usize = 3;
const LONE_MARGIN: f64 = 0.1;

/// Of one item for each of the samples of `point`, those that count.
pub(super) fn counted<I: IntoIterator>(
    point: &Point,
    roofs: &Roofs,
    items: I,
) -> impl Iterator<Item = I::Item> {
    let steady = roofs.rounds.iter().map(|round| round.steady).skip(point.counted.len());
    let counts = point.counted.iter().copied().chain(steady);
    counts.zip(items).filter_map(|(counts, item)| counts.then_some(item))
}

/// Whether enough of the samples of `point` count for their scatter to be known.
pub(super) fn shows_scatter(point: &Point, roofs: &Roofs) -> bool {
    counted(point, roofs, &point.samples).count() >= FEWEST_SAMPLES
}

/// Whether `point` ran whole, and on a machine in the state that `roofs` show.
pub(crate) fn is_comparable(point: &Point, roofs: &Roofs) -> bool {
    !point.preempted && other_pace(point, roofs).is_none()
}

/// The speed of the probes beside `point`, where the roofs' is 1, if that is another state.
pub(super) fn other_pace(point: &Point, roofs: &Roofs) -> Option<f64> {
    let beside = counted(point, roofs, &point.roof_samples).map(|least| least.0).collect_vec();
    let pace = (!beside.is_empty()).then(|| point.seconds.0 * point.efficiency / median(beside));
    pace.filter(|pace| pace.min(pace.recip()) < Round::SAME_PACE)
}

/// The time of `point` in the state of `roofs`, as factors on the time that is shown.
fn factors(point: &Point, roofs: &Roofs) -> Band<f64> {
    let samples = counted(point, roofs, &point.samples).map(|&it| it / point.seconds).collect_vec();
    let count = samples.len();
    let scatter = if count < FEWEST_SAMPLES {
        let margin = 1.0 + LONE_MARGIN / count.max(1) as f64;
        [samples, vec![margin, margin.recip()]].concat()
    } else {
        let (sorted, margin) = (Sorted::from_iter(samples), RANK_MARGIN / (count as f64).sqrt());
        vec![sorted.quantile(0.5 - margin), sorted.quantile(0.5 + margin)]
    };
    // A preempted step might have reached its roof, or any speed if that roof is too low.
    let at_best = point.preempted.then_some(if roofs.preempted { 0.0 } else { point.efficiency });
    let all = || scatter.iter().copied().chain(other_pace(point, roofs)).chain(at_best);
    Band { low: all().fold(1.0, f64::min), high: all().fold(1.0, f64::max) }
}

/// How many times longer a step of `point` may take than one of `base`. Their errors are independent.
pub(super) fn time_ratio_band(point: &Point, base: &Point, roofs: &Roofs) -> Band<f64> {
    let (above, below) = (factors(point, roofs), factors(base, roofs));
    let together = |one: f64, other: f64| one.ln().hypot(other.ln()).exp();
    let ratio = point.seconds / base.seconds;
    Band {
        low: ratio / together(above.low, below.high),
        high: ratio * together(above.high, below.low),
    }
}
