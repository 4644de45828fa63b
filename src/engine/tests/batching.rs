//! However tokens are cut into steps, or put together in one, their logits stay the same.

use itertools::{Itertools, iproduct};
use ndarray::{Axis, concatenate, s};

use super::subject::{Formats, PAGES, Tiny, assert_same};
use crate::engine::Request;
use crate::kernel::Kernels;
use crate::kernel::tests::with_team;

#[test]
fn prefill_then_decode_or_chunks_equal_one_long_prefill() {
    // Pages end at 32 and 64. Steps stop there, start there and cross there.
    let cuts = [
        [0].into_iter().chain(29..=70).collect_vec(),
        vec![0, 1, 2, 32, 35, 67, 70],
        vec![0, 5, 70],
    ];
    with_team(2, |team| {
        for (tiny, kernels, cuts) in iproduct!(&Tiny::all(), Kernels::all(), &cuts) {
            let whole = tiny.load(team, &kernels, Formats::F32).prefill(&tiny.tokens);
            let mut subject = tiny.load(team, &kernels, Formats::F32);
            for (&cached, &end) in cuts.iter().tuple_windows() {
                let tokens = &tiny.tokens[cached..end];
                let found = subject.step(&[Request {
                    pages: &PAGES,
                    cached,
                    tokens,
                    outputs: tokens.len(),
                }]);
                let what = format!("{} on {kernels:?}, tokens {cached} to {end}", tiny.name);
                assert_same(found.view(), whole.slice(s![cached..end, ..]), &what);
            }
        }
    });
}

#[test]
fn a_ragged_batch_equals_its_sequences_alone() {
    // A decode, a new prompt, a chunk that needs no logits, and drafts to verify across a page's end.
    let sequences: [(&[usize], _, _, _); 4] =
        [(&[7, 2, 9], 64, 1, 1), (&[4, 11], 0, 37, 1), (&[0], 3, 20, 0), (&[10, 1], 30, 5, 5)];
    for threads in [1, 3] {
        with_team(threads, |team| {
            for (tiny, kernels) in iproduct!(&Tiny::all(), Kernels::all()) {
                let [mut together, mut alone] =
                    [(); 2].map(|()| tiny.load(team, &kernels, Formats::F32));
                let (mut earlier, mut batch, mut expected) = (Vec::new(), Vec::new(), Vec::new());
                for (start, (pages, cached, new_tokens, outputs)) in
                    sequences.into_iter().enumerate()
                {
                    let text = &tiny.tokens[start..][..cached + new_tokens];
                    if cached > 0 {
                        earlier.push(Request {
                            pages,
                            cached: 0,
                            tokens: &text[..cached],
                            outputs: 0,
                        });
                    }
                    batch.push(Request { pages, cached, tokens: &text[cached..], outputs });
                    expected.push(alone.prefill(text).slice_move(s![text.len() - outputs.., ..]));
                }
                together.step(&earlier);
                let expected =
                    concatenate(Axis(0), &expected.iter().map(|rows| rows.view()).collect_vec())
                        .unwrap();
                assert_same(
                    together.step(&batch).view(),
                    expected.view(),
                    &format!("{} on {kernels:?}", tiny.name),
                );
            }
        });
    }
}
