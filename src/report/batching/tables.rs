//! The steps of a few curves side by side, and a row for each of many.

use itertools::{Itertools, chain};

use super::{Curve, throughput};
use crate::report::document::Need::{self, Essential, Extra, Useful};
use crate::report::document::{Draft, Table};
use crate::report::steps::share_of_roof;
use crate::report::words;
use crate::units::three_digits;

/// So many curves with a free batch fit side by side, and one more to compare with.
const MOST_ABREAST: usize = 2;

/// A row for each batch. `None` if there are too many curves for that.
pub fn by_batch(curves: &[Curve], throughput_need: Need) -> Option<Draft<usize>> {
    let judged = curves.iter().filter(|curve| curve.free.is_some()).count();
    if judged > MOST_ABREAST {
        return None;
    }
    let shown = curves.iter().sorted_by_key(|curve| curve.free.is_none());
    let shown = shown.take(MOST_ABREAST + 1).collect_vec();
    let batches = shown.iter().flat_map(|curve| &curve.points).map(|point| point.batch);
    let ranks = shown.iter().map(|curve| rank(curve)).collect_vec();
    let table = Table::of(batches.sorted().dedup())
        .ranked(|&batch| ranks.iter().map(|rank| rank(batch)).min())
        .figures("batch", Essential, usize::to_string);
    let add = |table: Draft<usize>, curve: &&Curve| {
        let (steps, at) = (curve.steps(), |batch: &usize| curve.at(*batch));
        let share_need = if curve.free.is_some() || judged == 0 { Useful } else { Extra };
        table
            .spanning(words::clip(&curve.name, 32))
            .figures("step", Essential, |batch| Some(steps.step(at(batch)?)))
            .figures("slower", Essential, |batch| steps.slowdown(at(batch)?))
            .figures(curve.throughput_unit(), throughput_need, |batch| {
                at(batch).map(|point| words::marked(point, three_digits(throughput(point))))
            })
            .figures("of roof", share_need, |batch| {
                Some(share_of_roof(at(batch)?, curve.roofs).to_string())
            })
    };
    Some(shown.iter().fold(table, add))
}

/// Lowest for the batches that the answer rests on.
fn rank(curve: &Curve) -> impl Fn(usize) -> u8 + use<> {
    // Where it is inconclusive, the rows to see are those at which the times cross the limit.
    let free = curve.free.and_then(|free| free.batch.or(curve.last_within_limit()));
    let unfree = free.and_then(|free| curve.after(free)).map(|point| point.batch);
    let decisive = chain!([curve.first().batch], free, unfree, curve.quoted.clone()).collect_vec();
    let range = curve.free.and_then(|free| free.range);
    move |batch| match batch.is_power_of_two() {
        _ if decisive.contains(&batch) => 0,
        true if free.is_some_and(|free| batch <= 2 * free) => 1,
        _ if range.is_some_and(|range| [range.low, range.high].contains(&batch)) => 2,
        true => 3,
        false => 4,
    }
}

/// A row for each curve that has a free batch. A command adds columns of its own.
pub fn by_curve<'c, 'a>(curves: &'c [Curve<'a>]) -> Draft<&'c Curve<'a>> {
    let judged = curves.iter().filter(|curve| curve.free.is_some());
    let free = |curve: &Curve<'a>| curve.at(curve.free?.batch?);
    let batches = judged.clone().filter_map(|curve| Some(free(curve)?.batch));
    let ends = batches.filter(|&batch| batch > 1).minmax().into_option();
    // The answer quotes the smallest free batch and the largest.
    let holder = |batch| judged.clone().find(|it| free(it).is_some_and(|it| it.batch == batch));
    let quoted = ends.into_iter().flat_map(<[_; 2]>::from).filter_map(holder).collect_vec();
    let unit = curves.first().map_or("", Curve::throughput_unit);
    Table::of(judged)
        .ranked(|&curve| !quoted.iter().any(|&it| std::ptr::eq(it, curve)))
        .words("series", Essential, |curve| words::clip(&curve.name, 36))
        .figures("batch 1\nstep", Essential, |curve| Some(curve.steps().step(curve.at(1)?)))
        .figures("of\nroof", Useful, |curve| {
            Some(share_of_roof(curve.at(1)?, curve.roofs).to_string())
        })
        .figures("free\nbatch", Essential, |curve| curve.free?.figure())
        .figures("its\nstep", Essential, |curve| Some(curve.steps().step(free(curve)?)))
        .figures("slower", Useful, |curve| curve.steps().slowdown(free(curve)?))
        .figures(&format!("best\n{unit}"), Useful, |curve| {
            let best =
                curve.points.iter().max_by(|a, b| throughput(a).total_cmp(&throughput(b)))?;
            Some(words::marked(best, three_digits(throughput(best))))
        })
}
