//! `cargo bench --bench scheduler`: the scheduler's own time on a fake step must grow in line with the requests.

use std::process::ExitCode;
use std::time::Instant;

use ridgewalk::experiment::simulate;
use ridgewalk::record::{Capacity, Lengths, Policy, Traffic};
use ridgewalk::units::Seconds;
use strum::VariantArray;

const REQUESTS: [usize; 3] = [1_000, 10_000, 100_000];
/// The quantiles sort every token's time, which adds a little. Quadratic work would add a hundredfold.
const MOST_GROWTH: f64 = 2.0;

fn microseconds_each(policy: Policy, requests: usize) -> f64 {
    let [prompt, output] = [64, 128].map(|most| Lengths { least: 8, most });
    let traffic = Traffic { requests, requests_per_second: None, prompt, output };
    let capacity = Capacity { max_batch: 8, chunk: 32, page_tokens: 32, pages: 48 };
    let start = Instant::now();
    simulate(policy, traffic, capacity, 1, |loads| Seconds(0.01 * loads.len() as f64))
        .expect("a valid workload");
    start.elapsed().as_secs_f64() * 1e6 / requests as f64
}

fn main() -> ExitCode {
    // `cargo test` runs this file without `--bench`.
    if !std::env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let mut is_linear = true;
    for &policy in Policy::VARIANTS {
        let rounds = [(); 5].map(|()| REQUESTS.map(|requests| microseconds_each(policy, requests)));
        let best = |size: usize| rounds.iter().map(|round| round[size]).fold(f64::MAX, f64::min);
        for (size, requests) in REQUESTS.iter().enumerate() {
            println!("{policy:>10} {requests:>7} requests: {:.2} µs each", best(size));
        }
        is_linear &= best(REQUESTS.len() - 1) <= MOST_GROWTH * best(0);
    }
    if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
