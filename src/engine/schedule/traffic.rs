//! The seeded requests, and the limits on what may be asked.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use crate::error::{Error, Result};
use crate::model::Load;
use crate::record::{Capacity, Lengths, Policy, Traffic};
use crate::units::{Bytes, Seconds};

/// One request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Job {
    pub arrival: Seconds,
    pub prompt: usize,
    pub output: usize,
    /// Fixes the tokens of its prompt.
    pub seed: u64,
}

impl Job {
    /// The tokens that pass through the model, and so enter the cache. The last output never does.
    pub fn tokens(self) -> usize {
        self.prompt + self.output - 1
    }

    pub fn prompt_tokens(self, vocabulary: usize) -> Vec<u32> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        (0..self.prompt).map(|_| random.random_range(0..vocabulary as u32)).collect()
    }
}

impl Lengths {
    fn draw(self, random: &mut impl RngExt) -> usize {
        let ratio = (self.most + 1) as f64 / self.least as f64;
        ((self.least as f64 * ratio.powf(random.random())) as usize).min(self.most)
    }
}

impl Traffic {
    /// The most requests.
    pub const MAX_REQUESTS: usize = 1_000_000;
    /// The most tokens that the requests may ask for together. The time of each is kept.
    pub const MAX_OUTPUT_TOKENS: usize = 1 << 25;
    /// The longest prompt, and the longest output.
    pub const MAX_LENGTH: usize = Load::MAX_TOKENS / 2;
    /// The lowest and highest rate. Below it, the clock would grow too large to resolve a step.
    const RATES: [f64; 2] = [1e-4, 1e9];

    /// The requests by arrival, the first at time 0. Fewer requests are a prefix, and the rate changes no length.
    pub(crate) fn jobs(&self, seed: u64) -> Vec<Job> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut arrival = Seconds(0.0);
        let job = |_| {
            let [prompt, output] = [self.prompt, self.output].map(|it| it.draw(&mut random));
            let job = Job { arrival, prompt, output, seed: random.random() };
            let gap: f64 = random.sample(Exp1);
            arrival.0 += self.requests_per_second.map_or(0.0, |rate| gap / rate);
            job
        };
        (0..self.requests).map(job).collect()
    }

    /// The cache of the longest request that the ranges allow.
    pub(crate) fn longest(&self) -> usize {
        self.prompt.most + self.output.most - 1
    }

    /// Fails unless it is within the limits.
    pub(crate) fn validate(&self) -> Result<()> {
        within("the number of requests", self.requests, Self::MAX_REQUESTS)?;
        for (what, lengths) in [("a prompt", self.prompt), ("an output", self.output)] {
            within(what, lengths.most, Self::MAX_LENGTH)?;
            within(what, lengths.least, lengths.most)?;
        }
        let ([lowest, highest], most) = (Self::RATES, Self::MAX_OUTPUT_TOKENS);
        let problem = match self.requests_per_second {
            Some(rate) if !(lowest..=highest).contains(&rate) => {
                format!("the rate must be from {lowest} to {highest:e} requests a second, or inf")
            }
            _ if self.requests.saturating_mul(self.output.most) > most => format!(
                "the requests may ask for {most} tokens in all; use fewer, or shorter outputs"
            ),
            _ => return Ok(()),
        };
        Err(Error::Invalid(problem))
    }
}

impl Capacity {
    /// The most sequences in a batch.
    pub const MAX_BATCH: usize = 4096;
    /// The most prompt tokens in a chunk.
    pub const MAX_CHUNK: usize = 1 << 16;
    /// The most pages in a budget.
    pub const MAX_PAGES: usize = 1 << 28;
    /// A static batch stalls nobody, so it reads its prompts in steps large enough to be compute-bound anywhere.
    pub(crate) const STATIC_CHUNK: usize = 512;

    /// The most prompt tokens in one step.
    pub(crate) fn chunk_of(&self, policy: Policy) -> usize {
        match policy {
            Policy::Static => self.chunk.max(Self::STATIC_CHUNK),
            Policy::Continuous => self.chunk,
        }
    }

    pub(crate) fn pages_for(&self, tokens: usize) -> usize {
        tokens.div_ceil(self.page_tokens)
    }

    /// How many of the pages `traffic` can ever hold at once. Only these are numbered.
    pub(crate) fn pages_reached(&self, traffic: &Traffic) -> usize {
        self.pages.min(self.max_batch.min(traffic.requests) * self.pages_for(traffic.longest()))
    }

    /// Fails unless both are within the limits, and the longest request fits the budget. `page` is the size of one, if known.
    pub(crate) fn validate(&self, traffic: &Traffic, page: Option<Bytes>) -> Result<()> {
        traffic.validate()?;
        within("the largest batch", self.max_batch, Self::MAX_BATCH)?;
        within("a chunk", self.chunk, Self::MAX_CHUNK)?;
        within("a page", self.page_tokens, Load::MAX_TOKENS)?;
        within("the pages of a KV budget", self.pages.max(1), Self::MAX_PAGES)?;
        let (needed, pages) = (self.pages_for(traffic.longest()), self.pages);
        if needed > pages {
            let tokens = traffic.prompt.most + traffic.output.most;
            let [needed, budget] = [needed, pages].map(|pages| match page {
                Some(page) => Bytes(page.0.saturating_mul(pages as u64)).to_string(),
                None => format!("{pages} pages"),
            });
            return Err(Error::Invalid(format!(
                "a request of {tokens} tokens can never fit: it takes {needed} of KV cache, and the \
                 budget holds {budget}; raise the budget, or shorten the prompts or outputs"
            )));
        }
        Ok(())
    }
}

fn within(what: &str, value: usize, limit: usize) -> Result<()> {
    let problem = || Error::Invalid(format!("{what} must be from 1 to {limit}, not {value}"));
    (1..=limit).contains(&value).then_some(()).ok_or_else(problem)
}
