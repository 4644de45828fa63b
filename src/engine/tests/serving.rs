//! Speculation and scheduling change which tokens share a step, and never a token.

use itertools::Itertools;
use ndarray::s;
use strum::VariantArray;

use super::subject::{Formats, PAGE_TOKENS, PAGES, Subject, Tiny, assert_same};
use crate::engine::{Job, Request, Scheduler};
use crate::kernel::Kernels;
use crate::kernel::tests::with_team;
use crate::record::{Capacity, Lengths, Policy, Traffic};
use crate::units::Seconds;

#[test]
fn verifying_drafts_gives_the_logits_of_decoding_token_by_token() {
    const DRAFTS: usize = 4;
    with_team(2, |team| {
        for tiny in Tiny::all() {
            let [mut plain, mut speculating] =
                [(); 2].map(|()| tiny.load(team, &Kernels::best(), Formats::F32));
            let mut cached = 0;
            for accepted in (0..=DRAFTS).cycle().take(20) {
                // The rejected drafts are wrong tokens, and stay in the cache until overwritten.
                let mut tokens = tiny.tokens[cached..=cached + DRAFTS].to_vec();
                tokens[1 + accepted..].iter_mut().for_each(|token| *token = u32::from(*token == 0));
                let request =
                    Request { pages: &PAGES, cached, tokens: &tokens, outputs: 1 + DRAFTS };
                let verified = speculating.step(&[request]);
                for row in 0..=accepted {
                    let one = Request { cached, tokens: &tokens[row..=row], outputs: 1, ..request };
                    let what = format!("{} at token {cached}", tiny.name);
                    assert_same(
                        verified.slice(s![row..=row, ..]),
                        plain.step(&[one]).view(),
                        &what,
                    );
                    cached += 1;
                }
            }
        }
    });
}

/// Greedy decoding with no cache to trust: the whole text is read again for each token.
fn alone(subject: &mut Subject, job: Job, vocabulary: usize) -> Vec<u32> {
    let mut text = job.prompt_tokens(vocabulary);
    for _ in 0..job.output {
        subject.prefill(&text);
        text.extend(subject.engine.next_tokens().last());
    }
    text.split_off(job.prompt)
}

#[test]
fn each_policy_gives_every_request_the_tokens_that_it_gets_alone() {
    let (prompt, output) = (Lengths { least: 3, most: 50 }, Lengths { least: 2, most: 16 });
    let jobs = Traffic { requests: 10, requests_per_second: Some(0.5), prompt, output }.jobs(3);
    let capacity = Capacity { max_batch: 4, chunk: 7, page_tokens: PAGE_TOKENS, pages: 4 };
    with_team(2, |team| {
        for tiny in Tiny::all() {
            let mut subject = tiny.load(team, &Kernels::best(), Formats::F32);
            let vocabulary = tiny.program.architecture().embedding.vocabulary;
            let expected =
                jobs.iter().map(|&job| alone(&mut subject, job, vocabulary)).collect_vec();
            for &policy in Policy::VARIANTS {
                let mut scheduler = Scheduler::new(policy, capacity, 2..6, &jobs, vocabulary);
                // In the order in which they began, each with its first page.
                let mut texts = Vec::<(usize, Vec<u32>)>::new();
                while !scheduler.is_done() {
                    let batch = scheduler.batch().collect_vec();
                    let begun = batch.iter().filter(|request| request.cached == 0);
                    texts.extend(begun.map(|request| (request.pages[0], Vec::new())));
                    subject.step(&batch);
                    let answered = batch.iter().filter(|request| request.outputs == 1);
                    for (request, token) in answered.zip_eq(subject.engine.next_tokens()) {
                        let owner = texts.iter_mut().rfind(|(page, _)| *page == request.pages[0]);
                        owner.unwrap().1.push(token);
                    }
                    scheduler.commit(Seconds(1.0), subject.engine.next_tokens());
                }
                let texts = texts.into_iter().map(|(_, text)| text).collect_vec();
                assert_eq!(texts, expected, "{} under {policy}", tiny.name);
            }
        }
    });
}
