//! The caches of an attention run, and one step of each kernel on them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};

use ndarray::{Array3, ArrayView3, ArrayViewMut3, s};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use super::case::AttentionCase;
use super::plan::{DISTINCT_PAGES, Plan};
use crate::error::{Error, Result};
use crate::format::{Arithmetic, Format};
use crate::kernel::{Fusion, KvCache, Sequence, reference};
use crate::machine::Team;
use crate::measure::Matrix;
use crate::model::Heads;
use crate::record::AttentionKernel;

/// Rows of the output that are held against the reference, spread over sequences, tokens and heads.
const CHECKED_ROWS: usize = 24;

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
