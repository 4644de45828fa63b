//! The memory that an attention run needs, worked out before any is taken.

use std::collections::BTreeMap;

use super::case::AttentionCase;
use crate::error::Result;
use crate::experiment::session::{self, Settings};
use crate::format::Format;
use crate::kernel::{Kernels, PageLayout};
use crate::machine::Machine;
use crate::measure::{Demand, Pools, Subject};
use crate::model::Heads;
use crate::record::{AttentionKernel, AttentionStep};
use crate::units::Bytes;

/// A cache repeats this many distinct pages, so the reference needs no second copy of it. It is prime,
/// so that a page out of place changes the result.
pub(super) const DISTINCT_PAGES: usize = 7;

/// A run that is known to fit in memory.
pub(super) struct Plan {
    pub cases: Vec<AttentionCase>,
    pub pools: Pools,
    /// For each cache, its layout and the most pages that a step takes.
    pub caches: BTreeMap<(Heads, Format), (PageLayout, usize)>,
    pub page_tokens: usize,
    pub kernels: Kernels,
    pub seed: u64,
}

impl Plan {
    pub fn new(
        machine: &Machine,
        settings: &Settings,
        page_tokens: usize,
        cases: Vec<AttentionCase>,
    ) -> Result<Self> {
        session::check_points(cases.len() * settings.threads.len())?;
        let mut caches = BTreeMap::new();
        for case in &cases {
            let layout = PageLayout::new(&settings.kernels, case.layer, case.format, page_tokens)?;
            let (_, pages) =
                caches.entry((case.layer, case.format)).or_insert((layout, DISTINCT_PAGES));
            *pages = (case.batch * case.span.context.div_ceil(page_tokens)).max(*pages);
        }
        settings.validate()?;

        // Absurd requests overflow a u64, and need only come out as too big.
        let bytes = |amount: f64| Bytes(amount.min(1e15) as u64);
        let largest = |amount: &dyn Fn(&AttentionCase) -> f64| {
            bytes(cases.iter().map(amount).fold(0.0, f64::max))
        };
        let widths = |layer: Heads| 4.0 * (layer.key_width + layer.value_width) as f64;
        let activations = largest(&|case| case.rows() as f64 * widths(case.layer));
        // The matrix is stored in whole pages, for runs of queries.
        let padding = |case: &AttentionCase| {
            if case.kernel == AttentionKernel::Naive {
                case.rows() as f64 * (2 * page_tokens + 256) as f64
            } else {
                0.0
            }
        };
        let scores = largest(&|case| 4.0 * (case.written_scores() as f64 + padding(case)));
        let sources = bytes(
            caches
                .keys()
                .map(|&(layer, _)| {
                    (DISTINCT_PAGES * page_tokens * layer.kv_heads) as f64 * widths(layer)
                })
                .sum(),
        );
        let rotating: Vec<_> = caches
            .values()
            .map(|(layout, pages)| bytes(layout.page_bytes().0 as f64 * *pages as f64))
            .collect();
        let remedy = if scores > rotating.iter().copied().sum() {
            "naive writes out a score matrix that grows with the square of the context, so leave it out or use a shorter context"
        } else {
            "use a shorter context, a smaller batch, or fewer layouts and formats of the KV cache"
        };
        let threads = settings.threads.iter().copied().max().unwrap_or(1);
        let scratch =
            caches.values().map(|(layout, _)| layout.scratch(threads)).max().unwrap_or_default();
        // The reference keeps a score and a view for each position.
        let checking = largest(&|case| 64.0 * case.span.context as f64);
        let sparsity = cases.iter().map(|case| case.sparsity(page_tokens)).max().unwrap_or(1);
        let fixed = activations + scores + scratch + checking + sources * 2;
        let pools = Pools::plan(machine, &Demand { rotating, sparsity, fixed, remedy })?;
        Ok(Self {
            cases,
            pools,
            caches,
            page_tokens,
            kernels: settings.kernels.clone(),
            seed: settings.seed,
        })
    }

    pub fn subject(&self, case: AttentionCase) -> Subject {
        let AttentionCase { kernel, format, layer, span, phase, batch } = case;
        let step = AttentionStep {
            phase,
            layer,
            span,
            kv_format: format,
            kv_cache_bytes: layer.cache_bytes(format, span) * batch as u64,
            score_bytes: case.score_bytes(),
            page_tokens: self.page_tokens,
            tokens_per_second: 0.0,
        };
        let arithmetic = self.caches[&(layer, format)].0.arithmetic();
        let plain = Subject::new(kernel, format, arithmetic, case.cost());
        Subject { batch, attention: Some(step), ..plain }
    }
}
