//! The memory and the work of a serving run, worked out before any is taken.

use std::ops::Range;

use itertools::Itertools;

use super::{Arrivals, Serve};
use crate::engine::{CacheSize, Engine, Job, Scheduler};
use crate::error::{Error, Result};
use crate::experiment::decode::{Costing, Held, Room};
use crate::experiment::session::{self, Settings};
use crate::format::Format;
use crate::kernel::PageLayout;
use crate::machine::Machine;
use crate::measure::Pools;
use crate::model::{Load, Program, Routing, Storage};
use crate::record::{Capacity, Policy, Serving, Traffic};
use crate::units::Bytes;

/// Requests in a run that names no number, if there is time for them.
const USUAL_REQUESTS: usize = 32;
/// The most operations that a policy may have to run: a day's worth on a desktop.
const MOST_FLOPS: f64 = 1e17;

/// A run that is known to fit in memory.
pub(super) struct Plan<'a> {
    pub settings: &'a Settings,
    pub program: Program,
    pub policies: Vec<Policy>,
    /// With the most requests that may run, and no rate yet if it is to be matched.
    pub serving: Serving,
    pub pools: Pools,
    pub held: Held,
    pub format: Format,
    /// Each policy has pages of its own.
    pub cache: CacheSize,
    layout: PageLayout,
}

impl<'a> Plan<'a> {
    pub fn new(machine: &Machine, settings: &'a Settings, serve: &Serve) -> Result<Self> {
        let Serve { format, kv_format, page_tokens, layers, .. } = *serve;
        let (program, kernels) = (serve.model.architecture.lower()?, &settings.kernels);
        let policies = serve.policies.iter().copied().unique().collect_vec();
        session::check_points(policies.len())?;
        layers.validate()?;
        let heads = program.architecture().attention.cached(None);
        let layout = PageLayout::new(kernels, heads, kv_format, page_tokens)?;
        let serving @ Serving { traffic, capacity, .. } = describe(serve, &program, machine)?;
        settings.validate()?;

        let pages = capacity.pages_reached(&traffic) * policies.len();
        let cache_per_layer = layout.page_bytes() * pages as u64;
        let threads = settings.threads.iter().copied().max().unwrap_or(1);
        let available = machine.available_memory();
        let choose = |pools| {
            let room = Room { pools, available, threads, cache_per_layer };
            Held::choose(kernels, &program, format, layers, room)
        };
        let sequences = capacity.max_batch.min(traffic.requests);
        let prompts = capacity.chunk_of(Policy::Static).min(sequences * traffic.prompt.most);
        let largest =
            Load { sequences, cached: 0, new_tokens: 1 + prompts.div_ceil(sequences), outputs: 1 };
        let fixed = Engine::workspace_bytes(&program, largest) + layout.scratch(threads);
        let remedy = "use a smaller format, KV budget, batch or chunk, or run fewer layers";
        let pools = Pools::plan_with(machine, remedy, |pools| {
            let held = choose(pools);
            let cache = cache_per_layer.0 as f64 * held.layers() as f64;
            held.bytes() + Bytes(cache.min(1e15) as u64) + fixed
        })?;
        let (held, cache) = (choose(pools), CacheSize { format: kv_format, page_tokens, pages });
        let plan =
            Self { settings, program, policies, serving, pools, held, format, cache, layout };
        plan.check_work().map(|()| plan)
    }

    fn check_work(&self) -> Result<()> {
        let (traffic, storage) = (self.serving.traffic, self.costing().storage);
        let whole = [Load::prefill(traffic.longest())];
        let costs = self.program.costs(storage, &whole, Routing::Uniform);
        let share = self.held.layers() as f64 / self.program.architecture().layers.len() as f64;
        let one: f64 = costs.iter().map(|operator| operator.cost.flops.0 as f64).sum();
        if one * share * traffic.requests as f64 <= MOST_FLOPS {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "this workload may take more than {MOST_FLOPS:e} operations, which is days of work; use \
             fewer or shorter requests"
        )))
    }

    pub fn costing(&self) -> Costing<'_> {
        Costing {
            program: &self.program,
            held: &self.held,
            storage: Storage::of(self.format, self.cache.format),
            products: self.settings.kernels.arithmetic(self.format),
            attention: self.layout.arithmetic(),
        }
    }

    /// A scheduler on the pages of the policy with this index.
    pub fn scheduler<'j>(&self, index: usize, policy: Policy, jobs: &'j [Job]) -> Scheduler<'j> {
        let each = self.cache.pages / self.policies.len();
        let pages: Range<usize> = index * each..(index + 1) * each;
        let vocabulary = self.program.architecture().embedding.vocabulary;
        Scheduler::new(policy, self.serving.capacity, pages, jobs, vocabulary)
    }
}

/// The workload and the server, once they are known to make sense.
fn describe(serve: &Serve, program: &Program, machine: &Machine) -> Result<Serving> {
    let Serve { prompt, output, max_batch, chunk, page_tokens, .. } = *serve;
    let requests_per_second = match serve.arrivals {
        Arrivals::PerSecond(rate) => Some(rate),
        Arrivals::Matched | Arrivals::AllAtOnce => None,
    };
    let requests = serve.requests.unwrap_or(USUAL_REQUESTS);
    let traffic = Traffic { requests, requests_per_second, prompt, output };
    traffic.validate()?;

    let storage = Storage::of(serve.format, serve.kv_format);
    // A page is held whole in every layer, whatever that layer's window.
    let page = program.kv_bytes(storage.cache, page_tokens, 1);
    let full_batch = max_batch.saturating_mul(traffic.longest().div_ceil(page_tokens));
    let pages = serve.kv_budget.map_or(full_batch, |budget| (budget / page) as usize);
    let capacity = Capacity { max_batch, chunk, page_tokens, pages };
    capacity.validate(&traffic, Some(page))?;
    let kv_budget_bytes = program.kv_bytes(storage.cache, page_tokens * pages, 1);
    let weight_bytes = program.weight_bytes(storage.weights);
    Ok(Serving {
        traffic,
        rate_is_matched: serve.arrivals == Arrivals::Matched,
        capacity,
        kv_budget_bytes,
        weight_bytes,
        fits: weight_bytes.0.saturating_add(kv_budget_bytes.0) <= machine.host().memory_bytes.0,
    })
}
