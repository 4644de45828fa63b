//! Every route, format and form of attention, against the f64 reference.

use ndarray::{Array3, Axis, concatenate, s};
use proptest::prelude::*;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use super::{Fusion, KvCache, Sequence};
use crate::format::{Arithmetic, Format};
use crate::kernel::tests::{random, rounded, with_team};
use crate::kernel::{Kernels, reference};
use crate::machine::Team;
use crate::model::{Heads, Span};

const FORMATS: [Format; 4] = [Format::F32, Format::F16, Format::Bf16, Format::Q8_0];

struct Problem {
    layer: Heads,
    page_tokens: usize,
    spans: Vec<Span>,
    query_size: f32,
}

fn problem(layer: Heads, spans: &[(usize, usize)]) -> Problem {
    let spans = spans
        .iter()
        .map(|&(cached, new_tokens)| Span { context: cached + new_tokens, new_tokens })
        .collect();
    Problem { layer, page_tokens: 64, spans, query_size: 3.0 }
}

/// Random values as `[tokens, heads, width]`, and the same as `format` stores them.
fn random_heads(size: (usize, usize, usize), format: Format, seed: usize) -> [Array3<f32>; 2] {
    let rows = random(size.0 * size.1, size.2, seed as u64);
    let stored = rounded(&rows, |row| reference::round_weights(format, row));
    [rows, stored].map(|rows| rows.into_shape_with_order(size).unwrap())
}

impl Problem {
    fn check_everywhere(&self, team: &Team) {
        for (kernels, format) in itertools::iproduct!(Kernels::all(), FORMATS) {
            self.check(team, &kernels, format);
        }
    }

    fn check(&self, team: &Team, kernels: &Kernels, format: Format) {
        let layer = self.layer;
        let pages_of = |span: &Span| span.context.div_ceil(self.page_tokens);
        let mut scattered: Vec<_> = (0..self.spans.iter().map(pages_of).sum()).collect();
        scattered.shuffle(&mut SmallRng::seed_from_u64(1));
        let mut cache =
            KvCache::new(kernels, layer, format, self.page_tokens, scattered.len()).unwrap();

        let (mut unused, mut sequences, mut all_queries, mut expected) =
            (&scattered[..], vec![], vec![], vec![]);
        for (index, &span) in self.spans.iter().enumerate() {
            let pages = unused.split_off(..pages_of(&span)).unwrap();
            let size = |width| (span.context, layer.kv_heads, width);
            let [keys, stored_keys] = random_heads(size(layer.key_width), format, 3 * index);
            let [values, stored_values] = random_heads(
                size(if layer.latent { 0 } else { layer.value_width }),
                format,
                3 * index + 1,
            );
            // In two calls, as an engine stores the cached tokens and then the new ones.
            for tokens in [0..span.queries().start, span.queries()] {
                let part = s![tokens.clone(), .., ..];
                cache.store(pages, tokens.start, keys.slice(part), values.slice(part)).unwrap();
            }
            let [queries, _] = random_heads(
                (span.new_tokens, layer.heads, layer.key_width),
                Format::F32,
                3 * index + 2,
            );
            let queries = queries * self.query_size;
            let stored_values = if layer.latent {
                stored_keys.slice(s![.., .., ..layer.value_width])
            } else {
                stored_values.view()
            };
            for ((token, position), head) in
                itertools::iproduct!(span.queries().enumerate(), 0..layer.heads)
            {
                let seen = (0..=position)
                    .filter(|key| position - key < layer.window.unwrap_or(usize::MAX));
                let pair = |key| {
                    [stored_keys.view(), stored_values]
                        .map(|all| all.slice_move(s![key, head * layer.kv_heads / layer.heads, ..]))
                };
                expected
                    .push(reference::attention(queries.slice(s![token, head, ..]), seen.map(pair)));
            }
            sequences.push(Sequence { pages, span });
            all_queries.push(queries);
        }

        let queries = concatenate(
            Axis(0),
            &all_queries.iter().map(|queries| queries.view()).collect::<Vec<_>>(),
        )
        .unwrap();
        for (fusion, streams) in itertools::iproduct!([Fusion::Fused, Fusion::Unfused], [1, 2, 4]) {
            cache.prefetch_in(streams);
            let mut outputs =
                Array3::from_elem((queries.dim().0, layer.heads, layer.value_width), f32::NAN);
            cache.attend(team, fusion, &sequences, queries.view(), outputs.view_mut()).unwrap();
            for (row, (output, exact)) in outputs.rows().into_iter().zip(&expected).enumerate() {
                let agrees =
                    reference::attention_agrees(output, exact, cache.layout.arithmetic(), 0);
                assert!(
                    agrees,
                    "{kernels:?} {format} {fusion:?} {layer:?} {:?}, row {row}: {output} is not {exact}",
                    self.spans
                );
            }
        }
    }
}

#[test]
fn decode_speculation_and_prefill_share_one_ragged_step() {
    with_team(2, |team| {
        for kv_heads in [4, 2, 1] {
            problem(
                Heads::grouped(4, kv_heads, 16),
                &[(0, 1), (130, 1), (62, 4), (0, 70), (40, 30)],
            )
            .check_everywhere(team);
        }
    });
}

#[test]
fn every_head_size_in_use_works() {
    with_team(2, |team| {
        for width in [64, 80, 96, 128, 256, 576] {
            problem(Heads::grouped(2, 1, width), &[(66, 2)]).check_everywhere(team);
        }
        problem(Heads::mla(16), &[(70, 1), (0, 3)]).check_everywhere(team);
    });
}

#[test]
fn a_long_sequence_is_split_among_threads_and_merged() {
    with_team(3, |team| {
        problem(Heads::grouped(40, 1, 8), &[(1100, 1), (3, 1)]).check_everywhere(team);
        // Here the first rows see nothing of the last part, and the last rows nothing of the first.
        let windowed = Problem {
            page_tokens: 256,
            ..problem(Heads { window: Some(4), ..Heads::grouped(1, 1, 8) }, &[(230, 60)])
        };
        windowed.check_everywhere(team);
    });
}

#[test]
fn large_scores_do_not_overflow() {
    let huge = Problem { query_size: 1e30, ..problem(Heads::grouped(2, 1, 32), &[(600, 2)]) };
    let large = Problem { query_size: 300.0, ..problem(Heads::grouped(2, 1, 32), &[(600, 2)]) };
    with_team(2, |team| {
        for kernels in Kernels::all() {
            // Queries rounded to bf16 may rightly pick another winner among such scores.
            let exact = FORMATS
                .into_iter()
                .filter(|&format| kernels.arithmetic(format) != Arithmetic::Bf16);
            exact.for_each(|format| {
                [&huge, &large]
                    .into_iter()
                    .for_each(|problem| problem.check(team, &kernels, format))
            });
        }
    });
}

proptest! {
    #![proptest_config(crate::seeded_cases(16))]

    #[test]
    fn any_layer_matches_the_reference(
        (kv_heads, group, key_width, narrower) in (1..3_usize, 1..8_usize, 12..50_usize, 0..5_usize),
        (latent, window) in (any::<bool>(), proptest::option::of(1..80_usize)),
        spans in proptest::collection::vec((0..100_usize, 1..40_usize), 1..3),
        (panels, threads) in (1..4_usize, 1..4_usize),
    ) {
        let layer = Heads { heads: kv_heads * group, kv_heads, key_width, value_width: key_width - narrower, latent, window };
        with_team(threads, |team| Problem { page_tokens: 32 * panels, ..problem(layer, &spans) }.check_everywhere(team));
    }
}

#[test]
fn a_value_that_the_format_cannot_hold_is_refused() {
    let mut cache =
        KvCache::new(&Kernels::best(), Heads::grouped(1, 1, 8), Format::F16, 32, 1).unwrap();
    let mut store = |value| {
        cache.store(
            &[0],
            0,
            Array3::ones((1, 1, 8)).view(),
            Array3::from_elem((1, 1, 8), value).view(),
        )
    };
    assert_eq!([65_504.0, 1e5, f32::NAN].map(|value| store(value).is_ok()), [true, false, false]);
}

#[test]
fn a_wrong_table_or_size_is_an_error() {
    let cache =
        KvCache::new(&Kernels::best(), Heads::grouped(2, 1, 8), Format::F16, 32, 2).unwrap();
    with_team(1, |team| {
        let error = |pages: &[usize], context, heads| {
            let sequence = Sequence { pages, span: Span { context, new_tokens: 1 } };
            let (queries, mut outputs) = (Array3::zeros((1, heads, 8)), Array3::zeros((1, 2, 8)));
            cache
                .attend(team, Fusion::Fused, &[sequence], queries.view(), outputs.view_mut())
                .unwrap_err()
                .to_string()
        };
        assert!(error(&[0], 33, 2).contains("block table of 2"));
        assert!(error(&[2], 1, 2).contains("below 2"));
        assert!(error(&[0], 0, 2).contains("context"));
        assert!(error(&[0], 1, 3).contains("queries must be (1, 2, 8)"));
    });
}
