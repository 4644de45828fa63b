use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use proptest::prelude::*;
use strum::VariantArray;

use super::*;
use crate::record::{Latency, Lengths, Traffic};

const VOCABULARY: usize = 1 << 30;

fn scheduler(policy: Policy, capacity: Capacity, jobs: &[Job]) -> Scheduler<'_> {
    Scheduler::new(policy, capacity, 0..capacity.pages, jobs, VOCABULARY)
}

/// A stand-in for a model, whose next token depends on every token before it and on their order.
fn next_token(text: impl IntoIterator<Item = u32>) -> u32 {
    text.into_iter().fold(17, |hash: u32, token| hash.wrapping_mul(1_000_003) ^ token)
}

/// The step time of a CPU whose ridge is at six tokens.
fn roofline_step(loads: &[Load]) -> Seconds {
    let tokens: usize = loads.iter().map(|load| load.tokens()).sum();
    Seconds(0.003 * tokens.max(6) as f64)
}

/// Runs `jobs` on a model that knows a sequence only by what its pages hold, and checks every step.
/// Returns each request's tokens, in the order in which their first ones came.
fn checked_run(policy: Policy, capacity: Capacity, jobs: &[Job]) -> (Vec<Vec<u32>>, Outcome) {
    let mut scheduler = scheduler(policy, capacity, jobs);
    let mut cache = vec![0; capacity.pages * capacity.page_tokens];
    let (mut outputs, mut owner_of_page) = (Vec::<Vec<u32>>::new(), HashMap::new());
    let mut begun = 0;
    while !scheduler.is_done() {
        let held = scheduler.running.iter().flat_map(|running| &running.pages);
        let all = held.chain(&scheduler.free).copied().sorted().collect_vec();
        assert_eq!(all, (0..capacity.pages).collect_vec(), "a page leaked, or is shared");
        assert!(scheduler.running.len() <= capacity.max_batch);

        let (mut tokens, mut prompt_tokens, mut decoding) = (Vec::new(), 0, 0);
        let admitted = scheduler.ledger.starts.len();
        for request in scheduler.batch() {
            if request.cached == 0 {
                assert!(jobs[begun].arrival <= scheduler.now, "it started before it arrived");
                owner_of_page.insert(request.pages[0], begun);
                outputs.push(Vec::new());
                begun += 1;
            }
            let owner = owner_of_page[&request.pages[0]];
            let size = capacity.page_tokens;
            let slot = |position: usize| request.pages[position / size] * size + position % size;
            for (position, &token) in (request.cached..).zip(request.tokens) {
                cache[slot(position)] = token;
            }
            if request.cached < jobs[owner].prompt {
                prompt_tokens += request.tokens.len();
            } else {
                decoding += 1;
            }
            if request.outputs == 1 {
                let positions = 0..request.cached + request.tokens.len();
                tokens.push(next_token(positions.map(|position| cache[slot(position)])));
                outputs[owner].extend(tokens.last());
            }
        }
        assert!(prompt_tokens + decoding > 0, "a step did nothing");
        assert!(prompt_tokens <= capacity.chunk_of(policy));
        match policy {
            Policy::Static => assert!(prompt_tokens == 0 || decoding == 0),
            Policy::Continuous => {
                let ready = scheduler.running.iter().filter(|it| !it.is_prefilling()).count();
                assert_eq!(decoding, ready, "a sequence missed a step");
                if let Some(next) = jobs.get(admitted).filter(|it| it.arrival <= scheduler.now) {
                    let lacks_pages = capacity.pages_for(next.tokens()) > scheduler.free.len();
                    assert!(lacks_pages || scheduler.running.len() == capacity.max_batch);
                }
            }
        }

        let before = scheduler.running.iter().map(|it| it.job.seed).collect::<HashSet<_>>();
        let loads = scheduler.batch().map(|request| request.load()).collect_vec();
        scheduler.commit(roofline_step(&loads), tokens);
        let stayed = scheduler.running.iter().map(|it| before.contains(&it.job.seed));
        assert!(policy == Policy::Continuous || stayed.dedup().count() <= 1, "a batch was joined");
    }
    assert_eq!(scheduler.free.len(), capacity.pages);
    (outputs, scheduler.outcome())
}

fn lengths(most: usize) -> impl Strategy<Value = Lengths> {
    (1..=most, 1..=most).prop_map(|(a, b)| Lengths { least: a.min(b), most: a.max(b) })
}

prop_compose! {
    fn any_server()(
        requests in 1..30_usize,
        requests_per_second in proptest::option::of(0.5..50.0),
        prompt in prop_oneof![4 => lengths(40), 1 => lengths(700)],
        output in lengths(30),
        (max_batch, chunk, page_tokens) in (1..10_usize, 1..50_usize, 1..40_usize),
        room in 1.0..5.0,
        seed: u64,
    ) -> (Capacity, Vec<Job>) {
        let traffic = Traffic { requests, requests_per_second, prompt, output };
        let pages = (traffic.longest().div_ceil(page_tokens) as f64 * room) as usize;
        (Capacity { max_batch, chunk, page_tokens, pages }, traffic.jobs(seed))
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(200))]

    #[test]
    fn every_request_gets_the_tokens_that_it_would_get_alone((capacity, jobs) in any_server()) {
        let alone = |job: &Job| {
            let mut text = job.prompt_tokens(VOCABULARY);
            (0..job.output).for_each(|_| text.push(next_token(text.iter().copied())));
            text.split_off(job.prompt)
        };
        let expected = jobs.iter().map(alone).collect_vec();
        for &policy in Policy::VARIANTS {
            let (outputs, outcome) = checked_run(policy, capacity, &jobs);
            prop_assert_eq!(&outputs, &expected);
            prop_assert_eq!(outcome.output_tokens, expected.concat().len());
            prop_assert!(outcome.mean_kv_use <= outcome.peak_kv_use + 1e-9 && outcome.peak_kv_use <= 1.0);
        }
    }

    /// Little's law: the time that requests spend before their first token is the area under their count.
    #[test]
    fn the_timeline_adds_up_to_the_waits((capacity, jobs) in any_server()) {
        for &policy in Policy::VARIANTS {
            let mut scheduler = scheduler(policy, capacity, &jobs);
            while !scheduler.is_done() {
                scheduler.commit(Seconds(0.02), std::iter::repeat(0));
            }
            let Outcome { timeline, elapsed_seconds, .. } = scheduler.outcome();
            let slice = elapsed_seconds.0 / timeline.len() as f64;
            let early: f64 = timeline.iter().map(|it| slice * (it.waiting + it.prefilling)).sum();
            let late: f64 = timeline.iter().map(|it| slice * it.decoding).sum();
            let total = |waits: &[Seconds]| waits.iter().copied().sum::<Seconds>().0;
            prop_assert!((early - total(&scheduler.ledger.first_tokens)).abs() < 1e-6);
            prop_assert!((late - total(&scheduler.ledger.later_tokens)).abs() < 1e-6);
        }
    }
}

fn job(arrival: f64, prompt: usize, output: usize) -> Job {
    Job { arrival: Seconds(arrival), prompt, output, seed: 0 }
}

#[test]
fn a_small_run_matches_its_working_by_hand() {
    let jobs = [job(0.0, 4, 5), job(0.0, 2, 1), job(0.5, 1, 2), job(100.0, 1, 1)];
    let capacity = Capacity { max_batch: 2, chunk: 4, page_tokens: 4, pages: 4 };
    let run = |policy| scheduler(policy, capacity, &jobs).simulate(|_| Seconds(1.0));
    let latency = |median, p95| Latency { median: Seconds(median), p95: Seconds(p95) };

    // Steps: AB A A A A | C C | D. First tokens come after 1, 1, 5.5 and 1.
    let fixed = run(Policy::Static);
    assert_eq!((fixed.steps, fixed.mean_batch), (8, 9.0 / 8.0));
    assert_eq!(fixed.time_to_first_token.median, Seconds(1.0));
    assert!((fixed.time_to_first_token.p95.0 - (1.0 + 0.85 * 4.5)).abs() < 1e-9);
    assert_eq!((fixed.mean_kv_use, fixed.peak_kv_use), (14.0 / 8.0 / 4.0, 0.75));

    // Steps: A AB AC AC A | D. First tokens come after 1, 2, 2.5 and 1.
    let flowing = run(Policy::Continuous);
    assert_eq!((flowing.steps, flowing.mean_batch), (6, 1.5));
    assert_eq!(flowing.time_to_first_token.median, Seconds(1.5));
    assert_eq!(flowing.time_between_tokens, Some(latency(1.0, 1.0)));
    assert_eq!((flowing.busy_seconds, flowing.elapsed_seconds), (Seconds(6.0), Seconds(101.0)));
    assert_eq!((flowing.prompt_tokens, flowing.tokens_per_second), (8, 9.0 / 101.0));
}

#[test]
fn a_long_request_waits_for_pages_and_no_short_one_passes_it() {
    let jobs = [job(0.0, 1, 4), job(0.0, 9, 4), job(0.0, 1, 1)];
    let capacity = Capacity { max_batch: 8, chunk: 16, page_tokens: 4, pages: 3 };
    let mut scheduler = scheduler(Policy::Continuous, capacity, &jobs);
    while !scheduler.is_done() {
        scheduler.commit(Seconds(1.0), [0]);
    }
    assert_eq!(scheduler.ledger.starts, [0.0, 4.0, 8.0].map(Seconds));
    assert_eq!(scheduler.outcome().waited_for_kv, 2);
}

#[test]
fn a_request_that_can_never_fit_is_refused_before_any_step() {
    let capacity = Capacity { max_batch: 8, chunk: 16, page_tokens: 4, pages: 3 };
    let check = |most| {
        let [prompt, output] = [10, most].map(|most| Lengths { least: 1, most });
        capacity.validate(&Traffic { prompt, output, ..BURST }, None)
    };
    assert!(check(3).is_ok());
    let error = check(4).unwrap_err().to_string();
    assert!(error.starts_with("a request of 14 tokens can never fit: it takes 4 pages"), "{error}");
}

const SERVER: Capacity = Capacity { max_batch: 8, chunk: 32, page_tokens: 32, pages: 64 };
const BURST: Traffic = Traffic {
    requests: 32,
    requests_per_second: None,
    prompt: Lengths { least: 16, most: 128 },
    output: Lengths { least: 8, most: 128 },
};

#[test]
fn a_twofold_change_of_speed_barely_moves_the_ratio_of_interleaved_policies() {
    let jobs = BURST.jobs(1);
    let both = || [Policy::Static, Policy::Continuous].map(|it| scheduler(it, SERVER, &jobs));
    let ratio = |slowness: &dyn Fn(f64) -> f64| {
        // The forecast has the wrong speed, and its knee a batch too far.
        let tokens = |loads: &[Load]| loads.iter().map(|load| load.tokens()).sum::<usize>();
        let mut turns = Turns::new(both(), |loads| Seconds(0.002 * tokens(loads).max(7) as f64));
        let (mut both, mut wall) = (both(), 0.0);
        while let Some(turn) = turns.next(&both) {
            let loads = both[turn].batch().map(|request| request.load()).collect_vec();
            let took = roofline_step(&loads) * slowness(wall);
            both[turn].commit(took, std::iter::repeat(0));
            wall += took.0;
        }
        both[0].outcome().elapsed_seconds / both[1].outcome().elapsed_seconds
    };
    let steady = ratio(&|_| 1.0);
    assert!(steady > 1.15, "{steady}");
    for change in 1..30 {
        for factor in [0.5, 2.0] {
            let changed = ratio(&|wall| if wall < f64::from(change) { 1.0 } else { factor });
            assert!((changed / steady - 1.0).abs() < 0.06, "{changed} for {steady} at {change}");
        }
    }
}

#[test]
fn a_hundred_thousand_waiting_requests_are_all_served() {
    let jobs = Traffic { requests: 100_000, ..BURST }.jobs(1);
    for &policy in Policy::VARIANTS {
        let outcome = scheduler(policy, SERVER, &jobs).simulate(roofline_step);
        assert_eq!(outcome.output_tokens, jobs.iter().map(|job| job.output).sum::<usize>());
    }
}

#[test]
fn traffic_has_the_rate_and_the_lengths_that_were_asked_for() {
    let traffic = Traffic { requests: 40_000, requests_per_second: Some(4.0), ..BURST };
    let jobs = traffic.jobs(7);
    let share = |test: &dyn Fn(&[Job]) -> bool| {
        jobs.windows(2).filter(|pair| test(pair)).count() as f64 / jobs.len() as f64
    };
    let long_gaps = share(&|pair| pair[1].arrival.0 - pair[0].arrival.0 > 0.25);
    assert!((long_gaps - (-1.0_f64).exp()).abs() < 0.01, "{long_gaps}");
    assert!((share(&|pair| pair[0].output < 32) - 0.5).abs() < 0.01);
    assert_eq!(jobs.iter().map(|job| job.prompt).minmax().into_option(), Some((16, 128)));

    let at_once = |job: &Job| Job { arrival: Seconds(0.0), ..*job };
    assert_eq!(BURST.jobs(7), jobs[..32].iter().map(at_once).collect_vec());
    assert_ne!(BURST.jobs(7), BURST.jobs(8));
}
