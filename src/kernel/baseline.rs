//! Two other ways to compute `y = x · Wᵀ` from plain f32 weights, to set beside ours.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::machine::{SharedPointer, Team, even_part};

/// The general-purpose crate. It repacks both matrices on every call, so each thread makes one call.
pub(crate) fn matrixmultiply(
    team: &Team,
    w: ArrayView2<f32>,
    x: ArrayView2<f32>,
    y: ArrayViewMut2<f32>,
) {
    share_outputs(team, team.size(), y, |outputs, mut y| {
        let w = w.slice(ndarray::s![outputs, ..]);
        let ((batch, k), n) = (x.dim(), w.nrows());
        assert_eq!((w.ncols(), y.dim()), (k, (batch, n)));
        let (xs, ws, ys) = (x.strides(), w.strides(), [y.strides()[0], y.strides()[1]]);
        // SAFETY: the sizes and strides are those of the three views, with W transposed.
        unsafe {
            matrixmultiply::sgemm(
                batch,
                k,
                n,
                1.0,
                x.as_ptr(),
                xs[0],
                xs[1],
                w.as_ptr(),
                ws[1],
                ws[0],
                0.0,
                y.as_mut_ptr(),
                ys[0],
                ys[1],
            );
        }
    });
}

/// Three plain loops, with the outputs shared among the threads.
pub(crate) fn naive(team: &Team, w: ArrayView2<f32>, x: ArrayView2<f32>, y: ArrayViewMut2<f32>) {
    share_outputs(team, 16 * team.size(), y, |outputs, mut y| {
        for (row, inputs) in x.rows().into_iter().enumerate() {
            for (column, output) in outputs.clone().enumerate() {
                let mut sum = 0.0;
                for (input, weight) in inputs.iter().zip(w.row(output)) {
                    sum += input * weight;
                }
                y[[row, column]] = sum;
            }
        }
    });
}

/// Cuts the columns of `y` into `parts`, and hands each to a worker with its range.
fn share_outputs(
    team: &Team,
    parts: usize,
    mut y: ArrayViewMut2<f32>,
    work: impl Fn(Range<usize>, ArrayViewMut2<f32>) + Sync,
) {
    use ndarray::ShapeBuilder;

    assert!(y.is_standard_layout());
    let (batch, outputs) = y.dim();
    let parts = parts.min(outputs);
    let first = SharedPointer(y.as_mut_ptr());
    team.share(parts, |claim| {
        for columns in claim.map(|part| even_part(outputs, parts, part)) {
            let shape = (batch, columns.len()).strides((outputs, 1));
            // SAFETY: the parts are disjoint columns of `y`, and none is claimed twice.
            work(columns.clone(), unsafe {
                ArrayViewMut2::from_shape_ptr(shape, first.get().add(columns.start))
            });
        }
    });
}
