//! Every route that the CPU has, against the f64 reference.

use ndarray::{Array2, ArrayView2, s};
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

use super::reference::{self, Checksums};
use super::{DotProducts, Isa, Kernels, READ_GRAIN, Weights, baseline};
use crate::format::Format;
use crate::machine::{CoreCaches, Machine, Team};
use crate::record::{ReadPattern, Streaming};

pub(crate) fn with_team(threads: usize, test: impl FnOnce(&Team) + Send) {
    Machine::detect().workers(threads).unwrap().run(test);
}

fn routes() -> impl Iterator<Item = (Kernels, Format)> {
    Kernels::all()
        .into_iter()
        .flat_map(|kernels| Format::VARIANTS.iter().map(move |&format| (kernels.clone(), format)))
}

fn with_pattern(kernels: &Kernels, pattern: usize) -> Kernels {
    let pattern = ReadPattern::ALL[pattern % ReadPattern::ALL.len()];
    kernels.clone().with_streaming(Streaming::uniform(pattern)).unwrap()
}

pub(super) fn random(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let mut random = SmallRng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || random.random_range(-1.0..1.0))
}

fn multiply(
    team: &Team,
    kernels: &Kernels,
    format: Format,
    w: ArrayView2<f32>,
    x: ArrayView2<f32>,
) -> Array2<f32> {
    let mut y = Array2::from_elem((x.nrows(), w.nrows()), f32::NAN);
    Weights::pack(team, kernels, format, w).unwrap().multiply(team, x, y.view_mut()).unwrap();
    y
}

pub(super) fn rounded(matrix: &Array2<f32>, round: impl Fn(&mut [f32])) -> Array2<f32> {
    let mut rounded = matrix.clone();
    rounded.rows_mut().into_iter().for_each(|mut row| round(row.as_slice_mut().unwrap()));
    rounded
}

/// Each output may be off by a few roundings of the sum of its terms' magnitudes.
fn assert_product(y: &Array2<f32>, w: &Array2<f32>, x: &Array2<f32>, what: &str) {
    let exact = reference::product(w.view(), x.view());
    let magnitude = reference::product(w.abs().view(), x.abs().view());
    for (at, &value) in y.indexed_iter() {
        let error = (f64::from(value) - exact[at]).abs();
        assert!(
            error <= 1e-6 * magnitude[at],
            "{what} {:?}·{:?} at {at:?}: {value}, not {}",
            x.dim(),
            w.dim(),
            exact[at]
        );
    }
}

fn check_all_routes(team: &Team, w: &Array2<f32>, x: &Array2<f32>) {
    for (kernels, format) in routes() {
        let y = multiply(team, &kernels, format, w.view(), x.view());
        // A pattern changes where the weights lie, and never the order of a sum.
        let other = with_pattern(&kernels, 1 + (x.nrows() + format as usize) % 5);
        let same = multiply(team, &other, format, w.view(), x.view());
        assert!(same == y, "{kernels:?} {format} {}", other.streaming());
        let stored = rounded(w, |row| reference::round_weights(format, row));
        let inputs = rounded(x, |row| reference::round_inputs(kernels.arithmetic(format), row));
        assert_product(&y, &stored, &inputs, &format!("{kernels:?} {format}"));
    }
}

#[test]
fn every_tile_height_matches_the_reference() {
    let w = random(33, 70, 1);
    with_team(1, |team| {
        (1..=30).for_each(|batch| check_all_routes(team, &w, &random(batch, 70, 2)))
    });
}

#[test]
fn edge_sizes_and_every_level_of_blocking_match_the_reference() {
    let sizes = [
        (1, 1, 1),
        (1, 33, 2),
        (64, 1, 3),
        (32, 32, 12),
        (35, 4500, 13),
        (170, 1100, 100),
        (9, 40, 700),
    ];
    with_team(3, |team| {
        for (outputs, inputs, batch) in sizes {
            check_all_routes(team, &random(outputs, inputs, 3), &random(batch, inputs, 4));
        }
    });
}

#[test]
fn several_groups_of_panels_and_any_size_of_cache_match_the_reference() {
    let sizes = [
        (3, CoreCaches::default()),
        (17, CoreCaches { l1: 16 << 10, l2: 128 << 10, last_level: 128 << 10 }),
    ];
    for (&format, (batch, caches)) in itertools::iproduct!(Format::VARIANTS, sizes) {
        // More than one group, and the last panel and the last block are not full.
        let outputs = (1_200_000 / format.row_bytes(2100).0 as usize) | 1;
        let (w, x) = (random(outputs, 2100, 3), random(batch, 2100, 4));
        Machine::detect().workers(2).unwrap().with_caches(caches).run(|team| {
            for (index, kernels) in Kernels::all().iter().enumerate() {
                let checksums =
                    Checksums::new(w.view(), x.view(), format, kernels.arithmetic(format));
                let y = multiply(
                    team,
                    &with_pattern(kernels, 2 + index % 2),
                    format,
                    w.view(),
                    x.view(),
                );
                assert!(checksums.accept(y.view()), "{kernels:?} {format}");
            }
        });
    }
}

#[test]
fn every_read_pattern_sees_every_value() {
    for (kernels, pattern) in itertools::iproduct!(Kernels::all(), ReadPattern::ALL) {
        let mut data = [1.0_f32; 3 * READ_GRAIN / 4];
        for at in 0..data.len() {
            data[at] = 2.0;
            let largest = kernels.read(bytemuck::cast_slice(&data), pattern);
            assert_eq!(largest, 2.0, "{kernels:?} {pattern} {at}");
            data[at] = 1.0;
        }
    }
}

/// Every product of a probe is 1, so its sums count what the CPU really did.
#[test]
fn a_peak_is_credited_with_the_operations_that_it_did() {
    for (kernels, format) in routes() {
        let counted = kernels.tile(format).peak(100).total;
        let credited = kernels.peak(kernels.arithmetic(format), 100);
        assert!(counted > 0.0 && credited.0 as f64 == 2.0 * counted, "{kernels:?} {format}");
        let (_, counted) = kernels.streams.scalar_peak(100);
        assert_eq!(kernels.scalar_peak(100).0 as f32, 2.0 * counted);
    }
}

#[test]
fn the_route_that_timing_chooses_matches_the_reference() {
    let (w, x) = (random(40, 100, 1), random(300, 100, 2));
    with_team(1, |team| {
        for (dots, &format) in
            itertools::iproduct!([DotProducts::Native, DotProducts::Off], Format::VARIANTS)
        {
            let kernels = Kernels::new(Kernels::all()[0].isa(), dots).unwrap();
            let checksums = Checksums::new(w.view(), x.view(), format, kernels.arithmetic(format));
            assert!(checksums.accept(multiply(team, &kernels, format, w.view(), x.view()).view()));
        }
    });
}

proptest! {
    #![proptest_config(crate::seeded_cases(24))]

    #[test]
    fn any_size_matches_the_reference(n in 1..100_usize, k in 1..200_usize, batch in 1..40_usize, threads in 1..5_usize, seed: u64) {
        with_team(threads, |team| check_all_routes(team, &random(n, k, seed), &random(batch, k, !seed)));
    }
}

#[test]
fn views_may_be_transposed_strided_or_reversed() {
    let (w, x) = (random(50, 37, 5), random(10, 50, 6));
    let (w, x) = (w.t(), x.slice(s![..;-2, ..]));
    with_team(2, |team| {
        let weights = Weights::pack(team, &Kernels::best(), Format::F32, w).unwrap();
        let mut frame = Array2::from_elem((7, 40), 9.0);
        weights.multiply(team, x, frame.slice_mut(s![1..6;-1, 2..39])).unwrap();
        assert_product(
            &frame.slice(s![1..6;-1, 2..39]).to_owned(),
            &w.to_owned(),
            &x.to_owned(),
            "window",
        );
        assert_eq!(frame.iter().filter(|&&value| value == 9.0).count(), 7 * 40 - 5 * 37);

        let (columns, mut transposed) = (random(50, 5, 7), Array2::zeros((37, 5)));
        weights.multiply(team, columns.t(), transposed.view_mut().reversed_axes()).unwrap();
        assert_product(
            &transposed.reversed_axes(),
            &w.to_owned(),
            &columns.t().to_owned(),
            "transposed",
        );
    });
}

#[test]
fn sizes_that_do_not_fit_are_an_error() {
    with_team(1, |team| {
        let weights =
            Weights::pack(team, &Kernels::best(), Format::F16, random(4, 6, 1).view()).unwrap();
        let error = weights
            .multiply(team, random(2, 5, 1).view(), Array2::zeros((2, 4)).view_mut())
            .unwrap_err();
        assert!(error.to_string().contains("not [2, 5] and [2, 4]"), "{error}");
        assert!(
            Weights::pack(team, &Kernels::best(), Format::F16, random(0, 6, 1).view()).is_err()
        );
    });
}

#[test]
fn float_sums_do_not_overflow_f16() {
    let all = Array2::from_elem((3, 33), 256.0);
    with_team(1, |team| {
        for (kernels, format) in routes().filter(|(_, format)| *format <= Format::Bf16) {
            let y = multiply(team, &kernels, format, all.view(), all.view());
            assert_eq!(y, Array2::from_elem((3, 3), 2_162_688.0), "{kernels:?} {format}");
        }
    });
}

#[test]
fn the_largest_integers_do_not_saturate() {
    let rows =
        |[a, b]: [f32; 2]| Array2::from_shape_fn((3, 64), |(row, k)| [a, b, [a, b][k % 2]][row]);
    let x = rows([127.0, -127.0]);
    let mut nibbles = rows([7.0, -8.0]);
    nibbles.slice_mut(s![.., ..;32]).fill(-8.0);
    with_team(1, |team| {
        for kernels in Kernels::all() {
            for (format, w) in [(Format::Q8_0, &x), (Format::Q4_0, &nibbles)] {
                let y = multiply(team, &kernels, format, w.view(), x.view());
                assert_eq!(
                    y.mapv(f64::from),
                    reference::product(w.view(), x.view()),
                    "{kernels:?} {format}"
                );
            }
        }
    });
}

#[test]
fn blocks_of_zeros_give_zeros() {
    let (zeros, values) = (Array2::zeros((2, 64)), random(2, 64, 1));
    with_team(1, |team| {
        for (kernels, format) in routes() {
            assert_eq!(
                multiply(team, &kernels, format, zeros.view(), values.view()),
                Array2::<f32>::zeros((2, 2))
            );
            assert_eq!(
                multiply(team, &kernels, format, values.view(), zeros.view()),
                Array2::<f32>::zeros((2, 2))
            );
        }
    });
}

/// ggml's quantiser, from its definition: a scale from the largest value, levels rounded against
/// that scale before it is stored, and the scale then stored as f16.
fn round_as_ggml(format: Format, row: &mut [f32]) {
    for block in row.chunks_mut(32) {
        let extreme = block
            .iter()
            .fold(0.0_f32, |most, &value| if value.abs() > most.abs() { value } else { most });
        let scale = if format == Format::Q8_0 { extreme.abs() / 127.0 } else { extreme / -8.0 };
        for value in block {
            let ratio = *value / scale;
            let level = if format == Format::Q8_0 {
                ratio.round()
            } else {
                (ratio + 8.5).floor().min(15.0) - 8.0
            };
            *value = level * half::f16::from_f32(scale).to_f32();
        }
    }
}

#[test]
fn the_quantised_formats_are_no_less_accurate_than_ggml() {
    let (w, x) = (random(1024, 256, 8), random(4, 256, 9));
    let ggml_inputs = rounded(&x, |row| round_as_ggml(Format::Q8_0, row));
    with_team(2, |team| {
        for (kernels, format) in routes().filter(|(_, format)| *format >= Format::Q8_0) {
            let ggml_weights = rounded(&w, |row| round_as_ggml(format, row));
            let ours = rounded(&w, |row| reference::round_weights(format, row));
            assert!(
                ((&ours - &w).abs() - (&ggml_weights - &w).abs()).iter().all(|&worse| worse < 1e-6)
            );

            let ggml = reference::product(ggml_weights.view(), ggml_inputs.view())
                .mapv(|value| value as f32);
            let y = multiply(team, &kernels, format, w.view(), x.view());
            let [ours, ggml] =
                [y, ggml].map(|y| reference::relative_error(w.view(), x.view(), y.view()));
            assert!(ours < 1.005 * ggml, "{kernels:?} {format}: {ours} against {ggml}");
        }
    });
}

#[test]
fn the_baselines_match_the_reference() {
    with_team(3, |team| {
        for (outputs, inputs, batch) in [(1, 1, 1), (2, 9, 3), (101, 70, 19)] {
            let (w, x) = (random(outputs, inputs, 1), random(batch, inputs, 2));
            for kernel in [baseline::matrixmultiply, baseline::naive] {
                let mut y = Array2::from_elem((batch, outputs), f32::NAN);
                kernel(team, w.view(), x.view(), y.view_mut());
                assert_product(&y, &w, &x, "baseline");
            }
        }
    });
}

#[test]
fn checksums_accept_a_product_and_catch_one_wrong_output() {
    let (w, x) = (random(300, 500, 1), random(5, 500, 2));
    with_team(2, |team| {
        for (kernels, format) in routes() {
            let checksums = Checksums::new(w.view(), x.view(), format, kernels.arithmetic(format));
            let mut y = multiply(team, &kernels, format, w.view(), x.view());
            assert!(checksums.accept(y.view()), "{kernels:?} {format}");
            y[[4, 299]] += 0.01;
            assert!(!checksums.accept(y.view()));
            y[[4, 299]] = f32::NAN;
            assert!(!checksums.accept(y.view()));
        }
    });
}

/// CI names the routes of each emulated CPU, so that a route that silently did not run is a failure.
#[test]
fn the_expected_routes_are_present_and_the_others_refused() {
    let all = Kernels::all();
    if let Ok(expected) = std::env::var("RIDGEWALK_EXPECT_ROUTES") {
        let name = |kernels: &Kernels| {
            [&[&*kernels.isa().to_string()], kernels.extensions()].concat().join("+")
        };
        assert_eq!(all.iter().map(name).collect::<Vec<_>>().join(","), expected);
    }
    for &isa in Isa::VARIANTS {
        match Kernels::new(isa, DotProducts::Native) {
            Ok(kernels) => assert_eq!(kernels.isa(), isa),
            Err(error) => assert!(
                all.iter().all(|kernels| kernels.isa() != isa)
                    && error.to_string().ends_with("portable")
            ),
        }
    }
}
