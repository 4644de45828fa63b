//! The kernels between the products. Each works on one row.

use std::f32::consts::LOG2_E;

use super::simd::{MAX_LANES, Simd, exp2};
use crate::model::{Activation, Norm};

/// A norm with its parameters. Each is empty if the norm has none.
#[derive(Clone, Copy)]
pub(crate) struct NormWeights<'a> {
    pub kind: Norm,
    pub gain: &'a [f32],
    pub bias: &'a [f32],
}

pub(crate) trait Elementwise: Send + Sync {
    fn normalise(&self, norm: NormWeights, row: &mut [f32]);

    /// `out = activation(row)`. If `row` is twice as long as `out`, that is its first half, times its second.
    fn activate(&self, activation: Activation, row: &[f32], out: &mut [f32]);

    /// Turns each pair of `values[i]` and `values[i + half]`. `angles` holds `half` cosines, then as many sines.
    fn rotate(&self, angles: &[f32], values: &mut [f32]);

    /// `sums += factor · terms`.
    fn add_scaled(&self, factor: f32, terms: &[f32], sums: &mut [f32]);

    /// The place of the first largest value, or `None` unless all are finite.
    fn argmax(&self, row: &[f32]) -> Option<usize>;
}

impl<S: Simd> Elementwise for S {
    fn normalise(&self, NormWeights { kind, gain, bias }: NormWeights, row: &mut [f32]) {
        let simd = *self;
        simd.enter(
            #[inline(always)]
            move || {
                let len = row.len() as f32;
                if kind.centred {
                    let sum = fold(
                        simd,
                        row,
                        0.0,
                        #[inline(always)]
                        |sum, x| simd.add(sum, x),
                    );
                    let mean = simd.sum_of_lanes(simd.add(sum[0], sum[1])) / len;
                    row.iter_mut().for_each(|value| *value -= mean);
                }
                let squares = fold(
                    simd,
                    row,
                    0.0,
                    #[inline(always)]
                    |sum, x| simd.mul_add(x, x, sum),
                );
                let variance = simd.sum_of_lanes(simd.add(squares[0], squares[1])) / len;
                let scale = (variance + kind.epsilon).sqrt().recip();
                if gain.is_empty() {
                    row.iter_mut().for_each(|value| *value *= scale);
                }
                row.iter_mut().zip(gain).for_each(|(value, gain)| *value *= scale * gain);
                row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
            },
        );
    }

    fn activate(&self, activation: Activation, row: &[f32], out: &mut [f32]) {
        let (simd, (gate, up)) = (*self, row.split_at(out.len()));
        simd.enter(
            #[inline(always)]
            move || {
                for (at, out) in out.chunks_mut(S::LANES).enumerate() {
                    let x = load(simd, &gate[at * S::LANES..], 0.0);
                    let mut y = match activation {
                        Activation::Relu => simd.max(x, simd.splat(0.0)),
                        Activation::Silu => times_sigmoid(simd, x, x),
                        Activation::Gelu => {
                            // (1 + tanh u) / 2 is the sigmoid of 2u, and u = √(2/π) · (x + 0.044715 x³).
                            const LINEAR: f32 = 1.595_769;
                            let cubic = simd.splat(LINEAR * 0.044_715);
                            let slope = simd.mul_add(simd.mul(x, x), cubic, simd.splat(LINEAR));
                            times_sigmoid(simd, x, simd.mul(x, slope))
                        }
                    };
                    if !up.is_empty() {
                        y = simd.mul(y, load(simd, &up[at * S::LANES..], 0.0));
                    }
                    store(simd, out, y);
                }
            },
        );
    }

    fn rotate(&self, angles: &[f32], values: &mut [f32]) {
        let (cosines, sines) = angles.split_at(angles.len() / 2);
        let (first, second) = values[..angles.len()].split_at_mut(cosines.len());
        let simd = *self;
        simd.enter(
            #[inline(always)]
            move || {
                for at in (0..first.len()).step_by(S::LANES) {
                    let (a, b) = (load(simd, &first[at..], 0.0), load(simd, &second[at..], 0.0));
                    let (cos, sin) =
                        (load(simd, &cosines[at..], 0.0), load(simd, &sines[at..], 0.0));
                    store(simd, &mut first[at..], simd.sub(simd.mul(a, cos), simd.mul(b, sin)));
                    store(simd, &mut second[at..], simd.mul_add(b, cos, simd.mul(a, sin)));
                }
            },
        );
    }

    fn add_scaled(&self, factor: f32, terms: &[f32], sums: &mut [f32]) {
        self.enter(
            #[inline(always)]
            || sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term),
        );
    }

    fn argmax(&self, row: &[f32]) -> Option<usize> {
        /// Small enough to stay in L1 while it is searched again.
        const CHUNK: usize = 1024;
        let simd = *self;
        simd.enter(
            #[inline(always)]
            move || {
                let (mut best, mut best_chunk, zero) = (f32::NEG_INFINITY, 0, simd.splat(0.0));
                for (index, chunk) in row.chunks(CHUNK).enumerate() {
                    // Zero times an infinity or a NaN is NaN.
                    let nothing = fold(
                        simd,
                        chunk,
                        0.0,
                        #[inline(always)]
                        |sum, x| simd.mul_add(x, zero, sum),
                    );
                    if simd.sum_of_lanes(simd.add(nothing[0], nothing[1])).is_nan() {
                        return None;
                    }
                    let most = fold(
                        simd,
                        chunk,
                        f32::MIN,
                        #[inline(always)]
                        |most, x| simd.max(most, x),
                    );
                    let most = simd.largest_lane(simd.max(most[0], most[1]));
                    if most > best {
                        (best, best_chunk) = (most, index * CHUNK);
                    }
                }
                row[best_chunk..].iter().position(|&value| value == best).map(|at| best_chunk + at)
            },
        )
    }
}

/// `x · sigmoid(z)`.
#[inline(always)]
fn times_sigmoid<S: Simd>(simd: S, x: S::F, z: S::F) -> S::F {
    // The floor keeps the quotient far from the denormals, which are slow on some CPUs.
    let power = simd.mul(simd.max(simd.splat(-30.0), z), simd.splat(-LOG2_E));
    simd.div(x, simd.add(simd.splat(1.0), exp2(simd, power)))
}

/// Folds `values` into two vectors, which hide each other's latency. `neutral` starts both and fills the last.
#[inline(always)]
fn fold<S: Simd>(
    simd: S,
    values: &[f32],
    neutral: f32,
    step: impl Fn(S::F, S::F) -> S::F,
) -> [S::F; 2] {
    let [mut even, mut odd] = [simd.splat(neutral); 2];
    let pairs = values.chunks_exact(2 * S::LANES);
    for rest in pairs.remainder().chunks(S::LANES) {
        even = step(even, load(simd, rest, neutral));
    }
    for pair in pairs {
        even = step(even, load(simd, pair, neutral));
        odd = step(odd, load(simd, &pair[S::LANES..], neutral));
    }
    [even, odd]
}

/// The first vector of `values`, with `filler` past their end.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], filler: f32) -> S::F {
    let mut padded;
    let whole = if values.len() >= S::LANES {
        values
    } else {
        padded = [filler; MAX_LANES];
        padded[..values.len()].copy_from_slice(values);
        &padded
    };
    // SAFETY: `whole` has at least one vector.
    unsafe { simd.load(whole.as_ptr().cast()) }
}

/// Writes as many lanes as `out` has room for.
#[inline(always)]
fn store<S: Simd>(simd: S, out: &mut [f32], vector: S::F) {
    if out.len() >= S::LANES {
        // SAFETY: `out` has room for a vector.
        unsafe { simd.store(out.as_mut_ptr(), vector) }
    } else {
        let mut padded = [0.0; MAX_LANES];
        // SAFETY: `padded` has room for any vector.
        unsafe { simd.store(padded.as_mut_ptr(), vector) };
        out.copy_from_slice(&padded[..out.len()]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::kernel::Kernels;

    fn assert_near(ours: &[f32], exact: impl Iterator<Item = f64>) {
        for (&ours, exact) in itertools::zip_eq(ours, exact) {
            assert!(
                (f64::from(ours) - exact).abs() <= 2e-5 * exact.abs().max(1.0),
                "{ours} is not {exact}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(48))]

        #[test]
        fn norms_agree_with_f64(row in vec(-9.0..9.0_f32, 4..100), centred: bool, gain: bool, bias: bool) {
            let kind = Norm { centred, gain, bias, epsilon: 0.25 };
            let ramp = |wanted| (0..row.len()).filter(|_| wanted).map(|at| at as f32 / 50.0).collect::<Vec<_>>();
            let (gain, bias, len) = (ramp(gain), ramp(bias), row.len() as f64);
            let exact = row.iter().map(|&value| f64::from(value));
            let mean = if centred { exact.clone().sum::<f64>() / len } else { 0.0 };
            let spread = (exact.clone().map(|value| (value - mean).powi(2)).sum::<f64>() / len + 0.25).sqrt();
            let or = |values: &[f32], at: usize, default| values.get(at).map_or(default, |&value| f64::from(value));
            for kernels in Kernels::all() {
                let mut ours = row.clone();
                kernels.elementwise.normalise(NormWeights { kind, gain: &gain, bias: &bias }, &mut ours);
                assert_near(&ours, exact.clone().enumerate().map(|(at, value)| (value - mean) / spread * or(&gain, at, 1.0) + or(&bias, at, 0.0)));
            }
        }

        #[test]
        fn activations_agree_with_f64(pairs in vec((-3.0..3.0_f32, -2.0..2.0_f32), 1..70), stretch in prop::sample::select(vec![1.0_f32, 100.0]), gated: bool) {
            let (mut row, up): (Vec<_>, Vec<_>) = pairs.iter().map(|&(gate, up)| (gate * stretch, up)).unzip();
            row.extend(up.iter().filter(|_| gated));
            for (activation, kernels) in itertools::iproduct!([Activation::Silu, Activation::Gelu, Activation::Relu], Kernels::all()) {
                let exact = |x: f64| match activation {
                    Activation::Silu => x / (1.0 + (-x).exp()),
                    Activation::Gelu => 0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3))).tanh()),
                    Activation::Relu => x.max(0.0),
                };
                let mut ours = vec![f32::NAN; up.len()];
                kernels.elementwise.activate(activation, &row, &mut ours);
                prop_assert!(!ours.iter().any(|value| value.is_subnormal()));
                assert_near(&ours, row.iter().zip(&up).map(|(&x, &up)| exact(x.into()) * if gated { up.into() } else { 1.0 }));
            }
        }

        #[test]
        fn rotation_turns_each_pair_and_leaves_the_rest(pairs in vec((0.1..2.0_f64, -3.0..3.0_f64, -3.0..3.0_f64), 0..40)) {
            let both = |part: fn((f64, f64, f64)) -> (f64, f64)| {
                let (sines, cosines): (Vec<_>, Vec<_>) = pairs.iter().copied().map(part).unzip();
                cosines.into_iter().chain(sines)
            };
            let angles: Vec<_> = both(|(_, _, turn)| turn.sin_cos()).map(|value| value as f32).collect();
            for kernels in Kernels::all() {
                let start = both(|(radius, angle, _)| (radius * angle.sin(), radius * angle.cos()));
                let mut ours: Vec<_> = start.chain([7.0]).map(|value| value as f32).collect();
                kernels.elementwise.rotate(&angles, &mut ours);
                assert_near(&ours, both(|(radius, angle, turn)| (radius * (angle + turn).sin(), radius * (angle + turn).cos())).chain([7.0]));
            }
        }

        #[test]
        fn argmax_finds_the_first_largest_and_refuses_what_is_not_finite(row in vec(-500..-1_i16, 1..3000), spoil: prop::sample::Index) {
            let expected = row.iter().position(|value| Some(value) == row.iter().max());
            for (kernels, bad) in Kernels::all().into_iter().zip([f32::NAN, f32::INFINITY, f32::NEG_INFINITY].into_iter().cycle()) {
                let mut row: Vec<_> = row.iter().map(|&value| f32::from(value)).collect();
                prop_assert_eq!(kernels.elementwise.argmax(&row), expected);
                *spoil.get_mut(&mut row) = bad;
                prop_assert_eq!(kernels.elementwise.argmax(&row), None);
            }
        }
    }
}
