//! What happened to the requests, and its summary.

use super::traffic::Job;
use crate::record::{Latency, Occupancy, Outcome};
use crate::statistics::Sorted;
use crate::units::Seconds;

/// Slices in a timeline: one for each column of a wide terminal.
const SLICES: usize = 100;

/// One step.
pub(super) struct Stretch {
    pub start: Seconds,
    pub took: Seconds,
    pub decoding: usize,
    pub prefilling: usize,
    /// Those of them that the step took tokens from.
    pub sequences: usize,
    pub pages: usize,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub steps: Vec<Stretch>,
    /// When each request entered the batch.
    pub starts: Vec<Seconds>,
    /// How long each first token was waited for, and each later one.
    pub first_tokens: Vec<Seconds>,
    pub later_tokens: Vec<Seconds>,
    pub served: usize,
    pub prompt_tokens: usize,
    pub waited_for_kv: usize,
}

impl Ledger {
    pub fn outcome(&self, jobs: &[Job], budget: usize) -> Outcome {
        let steps = || self.steps.iter();
        let elapsed = self.steps.last().map_or(Seconds(0.0), |last| last.start + last.took);
        let busy: Seconds = steps().map(|step| step.took).sum();
        let page_time: Seconds = steps().map(|step| step.took * step.pages as f64).sum();
        let sequences: usize = steps().map(|step| step.sequences).sum();
        let output_tokens = self.first_tokens.len() + self.later_tokens.len();
        Outcome {
            requests_served: Some(self.served),
            prompt_tokens: self.prompt_tokens,
            output_tokens,
            steps: self.steps.len(),
            elapsed_seconds: elapsed,
            busy_seconds: busy,
            tokens_per_second: output_tokens as f64 / elapsed.0,
            time_to_first_token: latency(&self.first_tokens),
            time_between_tokens: (!self.later_tokens.is_empty())
                .then(|| latency(&self.later_tokens)),
            mean_batch: sequences as f64 / self.steps.len() as f64,
            mean_kv_use: page_time / busy / budget as f64,
            peak_kv_use: steps().map(|step| step.pages).max().unwrap_or(0) as f64 / budget as f64,
            waited_for_kv: self.waited_for_kv,
            timeline: self.timeline(jobs, elapsed),
        }
    }

    fn timeline(&self, jobs: &[Job], elapsed: Seconds) -> Vec<Occupancy> {
        let mut slices = vec![Occupancy::default(); SLICES];
        let mut spread = |span: [Seconds; 2], add: &dyn Fn(&mut Occupancy, f64)| {
            let [from, to] = span.map(|time| time / elapsed * SLICES as f64);
            let touched = slices.iter_mut().enumerate().take(to.ceil() as usize);
            for (index, slice) in touched.skip(from as usize) {
                add(slice, to.min(index as f64 + 1.0) - from.max(index as f64));
            }
        };
        for step in &self.steps {
            spread([step.start, step.start + step.took], &|slice, share| {
                slice.decoding += share * step.decoding as f64;
                slice.prefilling += share * step.prefilling as f64;
            });
        }
        // In a run that was stopped, the rest are still waiting.
        let starts = self.starts.iter().copied().chain(std::iter::repeat(elapsed));
        for (job, start) in jobs.iter().zip(starts).take_while(|(job, _)| job.arrival < elapsed) {
            spread([job.arrival, start], &|slice, share| slice.waiting += share);
        }
        slices
    }
}

fn latency(waits: &[Seconds]) -> Latency {
    let sorted: Sorted = waits.iter().map(|wait| wait.0).collect();
    Latency { median: Seconds(sorted.median()), p95: Seconds(sorted.quantile(0.95)) }
}
