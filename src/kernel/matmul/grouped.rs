//! Many products of one shape as one job: one for each head, or for each expert.
//!
//! Each is too small to be worth a hand-over to the threads, so their panels are shared out together.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3, Axis, Slice};

use super::plan::{Cores, MOST_BAND_ROWS};
use super::{Outputs, Packed, Product, Sums, runs_in};
use crate::error::Result;
use crate::machine::Team;

/// `x` and `y` are `[rows, heads, width]`.
pub(in crate::kernel) fn per_head<'a>(
    team: &Team,
    weights: impl Fn(usize) -> Packed<'a> + Sync,
    x: ArrayView3<f32>,
    mut y: ArrayViewMut3<f32>,
) -> Result<()> {
    let ((rows, heads, _), head_stride) = (x.dim(), y.strides()[1]);
    assert_eq!((rows, heads), (y.dim().0, y.dim().1));
    let first = Outputs::of(&mut y.index_axis_mut(Axis(1), 0), Sums::Replace);
    together(team, heads, rows, |head, cores| {
        let outputs = first.shifted(head as isize * head_stride);
        Product::new(weights(head), x.index_axis(Axis(1), head), outputs, cores)
    })
}

/// Each group names its weights and its rows of `x` and `y`.
pub(in crate::kernel) fn per_group<'a>(
    team: &Team,
    (weights, groups): (impl Fn(usize) -> Packed<'a> + Sync, &[(usize, Range<usize>)]),
    x: ArrayView2<f32>,
    mut y: ArrayViewMut2<f32>,
    sums: Sums,
) -> Result<()> {
    let end = groups.iter().try_fold(0, |end, (_, rows)| {
        (end <= rows.start && rows.start < rows.end).then_some(rows.end)
    });
    assert!(end.is_some_and(|end| end <= y.nrows()), "groups must rise without overlap");
    let Some(most_rows) = groups.iter().map(|(_, rows)| rows.len()).max() else { return Ok(()) };
    let all = Outputs::of(&mut y, sums);
    together(team, groups.len(), most_rows, |index, cores| {
        let (matrix, rows) = groups[index].clone();
        let outputs = all.shifted(rows.start as isize * all.stride);
        Product::new(weights(matrix), x.slice_axis(Axis(0), Slice::from(rows)), outputs, cores)
    })
}

/// Runs `count` products, whose outputs are disjoint.
fn together<'a>(
    team: &Team,
    count: usize,
    most_rows: usize,
    product: impl Fn(usize, Cores) -> Product<'a> + Sync,
) -> Result<()> {
    let alone = Cores { threads: 1, caches: team.caches() };
    let first = product(0, alone);
    let (plan, size) = (first.plan, first.scratch_size(team, most_rows.min(MOST_BAND_ROWS)));
    team.with_scratch(size.slot_len() * team.size(), |slots| {
        size.share(team, slots, (count * plan.panels, plan.grain()), |scratch, units| {
            for (index, panels) in runs_in(units, plan.panels) {
                let product = product(index, alone);
                for band in 0..product.plan.bands {
                    product.run_band(scratch, (index, band), panels.clone());
                }
            }
        })
    })
}
