//! The caches of an attention run, and one step of each kernel on them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::fmt;

use ndarray::{Array3, ArrayView3, ArrayViewMut3, s};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::error::{Error, Result};
use crate::experiment::session::{self, Settings};
use crate::format::{Arithmetic, Format};
use crate::kernel::{Fusion, Kernels, KvCache, PageLayout, Sequence, reference};
use crate::machine::{Machine, Team};
use crate::measure::{Demand, Matrix, Pools, Subject};
use crate::model::{Heads, Span};
use crate::record::{AttentionKernel, AttentionStep, Phase};
use crate::roofline::Cost;
use crate::units::Bytes;

/// A cache repeats this many distinct pages, so the reference needs no second copy of it. It is prime,
/// so that a page out of place changes the result.
const DISTINCT_PAGES: usize = 7;
/// Rows of the output that are held against the reference, spread over sequences, tokens and heads.
const CHECKED_ROWS: usize = 24;

/// One point of an attention run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttentionCase {
    /// What runs.
    pub kernel: AttentionKernel,
    /// How the cache is stored.
    pub format: Format,
    /// The layer.
    pub layer: Heads,
    /// Each sequence's context and queries.
    pub span: Span,
    /// Decode or prefill.
    pub phase: Phase,
    /// Sequences.
    pub batch: usize,
}

impl AttentionCase {
    /// The work of one step. `naive` also pays for its scores.
    pub fn cost(self) -> Cost {
        let fused = self.layer.cost(self.format, self.span).times(self.batch);
        Cost { bytes: fused.bytes + self.score_bytes(), ..fused }
    }

    /// Each score is an f32 that is written, read, written as a weight, and read again.
    fn score_bytes(self) -> Bytes {
        Bytes(16) * self.written_scores()
    }

    fn written_scores(self) -> u64 {
        if self.kernel == AttentionKernel::Naive {
            self.layer.scores(self.span).saturating_mul(self.batch as u64)
        } else {
            0
        }
    }

    /// The pages that a step touches over what it reads of them, to the nearest whole number.
    fn sparsity(self, page_tokens: usize) -> u64 {
        let first = self.layer.visible(self.span.queries().start).start;
        let covered =
            |grain: usize| self.span.context.next_multiple_of(grain) - first / grain * grain;
        (covered(page_tokens) as f64 / covered(PageLayout::GRAIN) as f64).round() as u64
    }

    /// Rows of queries and of outputs.
    fn rows(self) -> usize {
        self.batch * self.span.new_tokens * self.layer.heads
    }
}

impl fmt::Display for AttentionCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, format, layer, span, phase, batch } = self;
        write!(
            f,
            "{kernel} {phase} of {layer} in {format} at context {} and batch {batch}",
            span.context
        )
    }
}

/// A run that is known to fit in memory.
pub(super) struct Plan {
    pub cases: Vec<AttentionCase>,
    pub pools: Pools,
    /// For each cache, its layout and the most pages that a step takes.
    caches: BTreeMap<(Heads, Format), (PageLayout, usize)>,
    page_tokens: usize,
    kernels: Kernels,
    seed: u64,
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
        Subject {
            kernel: kernel.to_string(),
            format,
            arithmetic,
            shape: None,
            batch,
            attention: Some(step),
            cost: case.cost(),
            ceiling: None,
        }
    }
}

/// A filled cache that is many times the CPU's caches. Each step takes its next pages.
struct ColdCache {
    cache: KvCache,
    arithmetic: Arithmetic,
    /// The distinct pages as the format stores them: `[tokens, KV heads, width]`.
    keys: Array3<f32>,
    values: Array3<f32>,
    /// Every page number in order, and scattered. Each list goes round twice, so a table may wrap.
    in_order: Vec<usize>,
    scattered: Vec<usize>,
    next: Cell<usize>,
}

impl ColdCache {
    fn new(team: &Team, plan: &Plan, layer: Heads, format: Format) -> Result<Self> {
        let (layout, most_pages) = &plan.caches[&(layer, format)];
        let pages = plan.pools.copies(layout.page_bytes()).max(*most_pages);
        let mut cache = KvCache::new(&plan.kernels, layer, format, plan.page_tokens, pages)?;
        let in_order: Vec<_> = (0..pages).collect();

        let tokens = DISTINCT_PAGES * plan.page_tokens;
        let random = |width, seed| -> Result<_> {
            let matrix = Matrix::random(team, (tokens * layer.kv_heads, width), seed)?;
            Ok(as_heads(&matrix, (tokens, layer.kv_heads, width)).to_owned())
        };
        let mut keys = random(layer.key_width, plan.seed)?;
        let mut values = if layer.latent {
            Array3::zeros((tokens, layer.kv_heads, 0))
        } else {
            random(layer.value_width, plan.seed ^ 1 << 31)?
        };
        cache.store(&in_order, 0, keys.view(), values.view())?;
        cache.repeat_pages(team, DISTINCT_PAGES);

        for mut row in keys.rows_mut().into_iter().chain(values.rows_mut()) {
            reference::round_weights(format, row.as_slice_mut().expect("standard layout"));
        }
        if layer.latent {
            values = keys.slice(s![.., .., ..layer.value_width]).to_owned();
        }
        let mut scattered = in_order.clone();
        scattered.shuffle(&mut SmallRng::seed_from_u64(plan.seed));
        let (in_order, scattered) = (in_order.repeat(2), scattered.repeat(2));
        Ok(Self {
            cache,
            arithmetic: layout.arithmetic(),
            keys,
            values,
            in_order,
            scattered,
            next: Cell::new(0),
        })
    }

    /// Block tables over the pages that have gone unread the longest.
    fn next_sequences(&self, case: AttentionCase, page_tokens: usize) -> Vec<Sequence<'_>> {
        let order =
            if case.kernel == AttentionKernel::Paged { &self.scattered } else { &self.in_order };
        let (pages, each) = (order.len() / 2, case.span.context.div_ceil(page_tokens));
        // Tables overlap in the pages that lie before the window, so that every page is read in its turn.
        let unread = case.layer.visible(case.span.queries().start).start / page_tokens;
        let table = |_| {
            let first = (self.next.get() + pages - unread) % pages;
            self.next.set((first + each) % pages);
            Sequence { pages: &order[first..first + each], span: case.span }
        };
        (0..case.batch).map(table).collect()
    }
}

fn as_heads(matrix: &Matrix, size: (usize, usize, usize)) -> ArrayView3<'_, f32> {
    ArrayView3::from_shape(size, matrix.floats()).expect("room for every case")
}

/// Seeded random caches and queries. See [`Attention::prepare`](super::Attention::prepare).
pub struct AttentionWorkload {
    cases: HashSet<AttentionCase>,
    caches: BTreeMap<(Heads, Format), ColdCache>,
    page_tokens: usize,
    queries: Matrix,
    outputs: RefCell<Matrix>,
}

impl AttentionWorkload {
    pub(super) fn new(team: &Team, plan: &Plan) -> Result<Self> {
        let filled = |&(layer, format): &(Heads, Format)| {
            Ok(((layer, format), ColdCache::new(team, plan, layer, format)?))
        };
        let most = |width: fn(Heads) -> usize| {
            (1, plan.cases.iter().map(|case| case.rows() * width(case.layer)).max().unwrap_or(1))
        };
        Ok(Self {
            cases: plan.cases.iter().copied().collect(),
            caches: plan.caches.keys().map(filled).collect::<Result<_>>()?,
            page_tokens: plan.page_tokens,
            queries: Matrix::random(team, most(|layer| layer.key_width), !plan.seed)?,
            outputs: RefCell::new(Matrix::zeros(most(|layer| layer.value_width))?),
        })
    }

    /// Runs `case` once, on the next pages of its cache.
    pub fn step(&self, team: &Team, case: AttentionCase) -> Result<()> {
        self.attend(team, case).map(drop)
    }

    /// Runs `case` once. Fails unless every output is written, and a sample agrees with the f64 reference.
    pub fn verify(&self, team: &Team, case: AttentionCase) -> Result<()> {
        self.outputs.borrow_mut().floats_mut().fill(f32::NAN);
        let sequences = self.attend(team, case)?;
        let (AttentionCase { layer, span, .. }, cold) =
            (case, &self.caches[&(case.layer, case.format)]);
        let outputs = self.outputs.borrow();
        let [queries, outputs] = [(&self.queries, layer.key_width), (&*outputs, layer.value_width)]
            .map(|(all, width)| as_heads(all, size(case, width)));
        let agrees = |row: usize| {
            let (token, head) = (row / layer.heads, row % layer.heads);
            let table = sequences[token / span.new_tokens].pages;
            let pair = |position: usize| {
                let source = table[position / self.page_tokens] % DISTINCT_PAGES * self.page_tokens
                    + position % self.page_tokens;
                [&cold.keys, &cold.values]
                    .map(|all| all.slice(s![source, head / layer.group(), ..]))
            };
            let seen = layer.visible(span.queries().start + token % span.new_tokens).map(pair);
            let exact = reference::attention(queries.slice(s![token, head, ..]), seen);
            reference::attention_agrees(
                outputs.slice(s![token, head, ..]),
                &exact,
                cold.arithmetic,
                span.context,
            )
        };
        let mut checked =
            (0..CHECKED_ROWS).map(|index| index * (case.rows() - 1) / (CHECKED_ROWS - 1));
        let right = outputs.iter().all(|output| output.is_finite()) && checked.all(agrees);
        right.then_some(()).ok_or_else(|| Error::WrongResult(case.to_string()))
    }

    fn attend(&self, team: &Team, case: AttentionCase) -> Result<Vec<Sequence<'_>>> {
        let unprepared =
            || Error::Invalid(format!("{case} is not part of the run that was prepared"));
        let cold = self
            .caches
            .get(&(case.layer, case.format))
            .filter(|_| self.cases.contains(&case))
            .ok_or_else(unprepared)?;
        let sequences = cold.next_sequences(case, self.page_tokens);
        let mut outputs = self.outputs.borrow_mut();
        let outputs =
            ArrayViewMut3::from_shape(size(case, case.layer.value_width), outputs.floats_mut())
                .expect("room for every case");
        let fusion =
            if case.kernel == AttentionKernel::Naive { Fusion::Unfused } else { Fusion::Fused };
        cold.cache.attend(
            team,
            fusion,
            &sequences,
            as_heads(&self.queries, size(case, case.layer.key_width)),
            outputs,
        )?;
        Ok(sequences)
    }
}

fn size(case: AttentionCase, width: usize) -> (usize, usize, usize) {
    (case.batch * case.span.new_tokens, case.layer.heads, width)
}
