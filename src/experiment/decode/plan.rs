//! The memory that a decode run needs, worked out before any is taken.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::Decode;
use super::case::DecodeCase;
use super::costing::Costing;
use super::extent::{Held, Layers, Room};
use super::lanes::{CacheNeed, LaneSize};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::experiment::session::{self, Settings};
use crate::format::Format;
use crate::kernel::{Kernels, PageLayout};
use crate::machine::Machine;
use crate::measure::{Pools, Subject};
use crate::model::{Program, Routing};
use crate::record::{ModelStep, Phase};
use crate::roofline::Cost;
use crate::units::{Bytes, Flops, Seconds};

/// Tokens in a page of the cache. Smaller pages cost more: the CPU's prefetcher overruns each.
pub(crate) const PAGE_TOKENS: usize = 256;
/// The most work in one step, as far as it is run: minutes on a laptop.
const LARGEST_STEP: Cost = Cost { flops: Flops(200_000_000_000_000), bytes: Bytes(2 << 40) };

/// A run that is known to fit in memory.
pub(super) struct Plan {
    pub program: Program,
    pub cases: Vec<DecodeCase>,
    pub pools: Pools,
    /// The memory that it takes.
    pub bytes: Bytes,
    pub held: BTreeMap<Format, Arc<Held>>,
    pub caches: BTreeMap<Format, CacheNeed>,
    pub kernels: Kernels,
    pub seed: u64,
    layouts: BTreeMap<Format, PageLayout>,
    memory: Bytes,
}

impl Plan {
    /// `beside` is memory that another model takes.
    pub fn new(
        machine: &Machine,
        settings: &Settings,
        decode: &Decode,
        beside: Bytes,
    ) -> Result<Self> {
        let (program, cases, kernels) =
            (decode.model.architecture.lower()?, decode.cases()?, &settings.kernels);
        session::check_points(cases.len() * settings.threads.len())?;
        decode.layers.validate()?;
        let heads = program.architecture().attention.cached(None);
        let layout =
            |&format: &Format| Ok((format, PageLayout::new(kernels, heads, format, PAGE_TOKENS)?));
        let layouts: BTreeMap<_, _> =
            decode.kv_formats.iter().map(layout).collect::<Result<_>>()?;
        settings.validate()?;

        let threads = settings.threads.iter().copied().max().unwrap_or(1);
        let loads = cases.iter().map(|case| case.load).collect_vec();
        let arrange = |pools: Pools| {
            let need = |layout: &PageLayout, steps| CacheNeed {
                steps,
                cold_pages: pools.copies(layout.page_bytes()),
            };
            let cache_per_layer = |copies| {
                let bytes = |layout: &PageLayout| {
                    let teams = settings.threads.iter().map(|&it| machine.at_once(it));
                    let pages =
                        teams.map(|it| LaneSize::new(&loads, it, need(layout, copies)).pages());
                    layout.page_bytes() * pages.max().unwrap_or(0) as u64
                };
                layouts.values().map(bytes).sum::<Bytes>()
            };
            let room = Room {
                pools,
                available: machine.available_memory(),
                threads,
                cache_per_layer: cache_per_layer(1),
            };
            let choose = |&format: &Format| {
                (format, Arc::new(Held::choose(kernels, &program, format, decode.layers, room)))
            };
            let held: BTreeMap<_, _> = decode.formats.iter().unique().map(choose).collect();
            let copies = held.values().map(|held| held.copies).max().unwrap_or(1);
            let layers = held.values().map(|held| held.layers()).max().unwrap_or(1);
            let size = |(&format, layout)| (format, need(layout, copies));
            let caches: BTreeMap<_, _> = layouts.iter().map(size).collect();
            let bytes = held.values().map(|held| held.bytes()).sum::<Bytes>()
                + cache_per_layer(copies) * layers as u64;
            (held, caches, bytes)
        };
        let workspace = cases
            .iter()
            .map(|case| Engine::workspace_bytes(&program, case.load))
            .max()
            .unwrap_or_default();
        let scratch =
            layouts.values().map(|layout| layout.scratch(threads)).max().unwrap_or_default();
        let remedy = match decode.layers {
            Layers::Enough => {
                "use fewer or smaller formats, a smaller batch, or a shorter context or prompt"
            }
            _ => "run fewer layers, or use a smaller format, batch, context or prompt",
        };
        let demand = |pools| arrange(pools).2 + workspace * layouts.len() as u64 + scratch;
        let pools = Pools::plan_with(machine, remedy, |pools| demand(pools) + beside)?;
        let bytes = demand(pools);
        let (held, caches, _) = arrange(pools);
        let (kernels, memory) = (kernels.clone(), machine.host().memory_bytes);
        let plan = Self {
            program,
            cases,
            pools,
            bytes,
            held,
            caches,
            kernels,
            seed: settings.seed,
            layouts,
            memory,
        };
        plan.cases.iter().try_for_each(|&case| plan.check_work(case))?;
        Ok(plan)
    }

    /// About the work of a step, as far as it is run.
    fn cost_run(&self, case: DecodeCase) -> Cost {
        let costs = self.program.costs(case.storage(), &[case.load], Routing::Uniform);
        let share = self.layers_run(case) as f64 / self.program.architecture().layers.len() as f64;
        let run = |amount: fn(Cost) -> u64| {
            (costs.iter().map(|it| amount(it.cost) as f64).sum::<f64>() * share) as u64
        };
        Cost { flops: Flops(run(|cost| cost.flops.0)), bytes: Bytes(run(|cost| cost.bytes.0)) }
    }

    fn check_work(&self, case: DecodeCase) -> Result<()> {
        let Cost { flops, bytes } = self.cost_run(case);
        if flops <= LARGEST_STEP.flops && bytes <= LARGEST_STEP.bytes {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{case} is past the limit of {} TFLOP and {} of traffic for one step; use a smaller batch, context or prompt, or fewer layers",
            LARGEST_STEP.flops.0 / 1_000_000_000_000,
            LARGEST_STEP.bytes,
        )))
    }

    pub fn layers_run(&self, case: DecodeCase) -> usize {
        self.held[&case.format].layers()
    }

    pub fn costing(&self, case: DecodeCase) -> Costing<'_> {
        Costing {
            program: &self.program,
            held: &self.held[&case.format],
            storage: case.storage(),
            products: self.kernels.arithmetic(case.format),
            attention: self.layouts[&case.kv_format].arithmetic(),
        }
    }

    pub fn subject(&self, case: DecodeCase) -> Subject {
        let (DecodeCase { format, kv_format, phase, load }, storage) = (case, case.storage());
        let held = if phase == Phase::Prefill { load.new_tokens } else { load.cached };
        let kv_cache_bytes = self.program.kv_bytes(storage.cache, load.sequences, held);
        let weight_bytes = self.program.weight_bytes(storage.weights);
        let step = ModelStep {
            phase,
            context: load.cached,
            new_tokens: load.new_tokens,
            kv_format,
            kv_cache_bytes,
            weight_bytes,
            footprint_bytes: weight_bytes + kv_cache_bytes,
            fits: weight_bytes + kv_cache_bytes <= self.memory,
            layers_run: self.layers_run(case),
            expert_pool: self.held[&format].blueprint.extent.expert_pool,
            experts_touched: None,
            tokens_per_second: 0.0,
            tokens_per_second_per_sequence: 0.0,
            overhead_seconds: Seconds(0.0),
            operators: Vec::new(),
        };
        let Costing { products, attention, .. } = self.costing(case);
        Subject {
            batch: load.sequences,
            model: Some(step),
            attention_arithmetic: Some(attention),
            ..Subject::new("model", format, products, self.cost_run(case))
        }
    }
}
