//! Points that differ only in their batch.

use std::collections::BTreeMap;

use crate::record::{Kernel, Phase, Point};

/// The entries of `points` that have a `key`, grouped by it, each group by rising batch.
fn by<K: Ord>(points: &[Point], key: impl Fn(&Point) -> Option<K>) -> Vec<Vec<usize>> {
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for (index, point) in points.iter().enumerate() {
        if let Some(key) = key(point) {
            series.entry((point.roofs, point.format, key)).or_default().push(index);
        }
    }
    series.values_mut().for_each(|series| series.sort_by_key(|&index| points[index].batch));
    series.into_values().collect()
}

pub(super) fn of_matmul(points: &[Point]) -> Vec<Vec<usize>> {
    by(points, |point| point.is(Kernel::Matmul).then_some(()))
}

/// Of a model's plain decode steps.
pub(super) fn of_decode(points: &[Point]) -> Vec<Vec<usize>> {
    by(points, |point| {
        let step = point.model.as_ref().filter(|_| !point.is_draft())?;
        (step.phase == Phase::Decode && step.new_tokens == 1)
            .then_some((step.kv_format, step.context))
    })
}

pub(super) fn members<'a>(points: &'a [Point], series: &[usize]) -> Vec<&'a Point> {
    series.iter().map(|&index| &points[index]).collect()
}
