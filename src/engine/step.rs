//! One step over a ragged batch, and where its time went.

use std::collections::BTreeMap;
use std::time::Instant;

use ndarray::Array3;
use strum::EnumCount;

use super::blueprint::{Blueprint, Parameters};
use super::buffers::{Buffers, Rows};
use super::forward::Forward;
use super::routing::Routes;
use super::source::{Row, RowName, Source};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::kernel::{AttentionPlan, Kernels, KvCache, Sequence, Slot};
use crate::machine::{Team, prefetch};
use crate::model::{
    Action, Buffer, Heads, Load, Operator, Part, Program, Role, Span, Stage, Tensor,
};
use crate::units::{Bytes, Seconds};

/// One sequence's part in a step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    /// Its block table, the same in every layer. It must cover the new tokens.
    pub pages: &'a [usize],
    /// Tokens that are in those pages already.
    pub cached: usize,
    pub tokens: &'a [u32],
    /// How many of the last new tokens need logits.
    pub outputs: usize,
}

impl<'a> From<Request<'a>> for Sequence<'a> {
    fn from(Request { pages, cached, tokens, .. }: Request<'a>) -> Self {
        Self { pages, span: Span { context: cached + tokens.len(), new_tokens: tokens.len() } }
    }
}

/// Where a step's time went, scaled up to the whole model.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Profile {
    /// In the order of [`Role`].
    pub seconds: [Seconds; Role::COUNT],
    /// The mean over the routed layers.
    pub experts_touched: f64,
}

impl Profile {
    pub fn total(&self) -> Seconds {
        self.seconds.iter().copied().sum()
    }
}

/// The KV cache of each layer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CacheSize {
    pub format: Format,
    /// A multiple of 32.
    pub page_tokens: usize,
    pub pages: usize,
}

/// A new token of the step.
#[derive(Clone, Copy)]
pub(super) struct Token {
    pub id: usize,
    pub position: usize,
}

/// The working memory of a step. It grows to fit the largest so far, and then no step allocates.
#[derive(Default)]
pub(super) struct Workspace {
    pub buffers: Buffers,
    pub tokens: Vec<Token>,
    pub slots: Vec<Slot>,
    /// The tokens whose logits are wanted.
    pub picked: Vec<usize>,
    /// For each token, RoPE's cosines and then its sines.
    pub angles: Rows,
    pub plan: AttentionPlan,
    pub routes: Routes,
    pub next_tokens: Vec<Option<u32>>,
}

/// What changes as a model runs. It runs any parameters whose layers are among its own.
pub(crate) struct Engine {
    kernels: Kernels,
    size: CacheSize,
    /// By the number of each layer that runs.
    caches: BTreeMap<usize, (Heads, KvCache)>,
    /// RoPE's angle for one position, in each pair of values.
    frequencies: Vec<f32>,
    workspace: Workspace,
}

impl Engine {
    /// About the most memory that the activations of a step take, and never less.
    pub fn workspace_bytes(program: &Program, load: Load) -> Bytes {
        let architecture = program.architecture();
        let active = architecture.experts.map_or(0, |experts| experts.active);
        let per_row = |operator: &Operator| match operator.action {
            Action::Linear { matrix, .. } | Action::PerHead { matrix, .. } => {
                matrix.shape.activation_bytes(matrix.count)
            }
            Action::PerExpert { matrix, .. } => matrix.shape.activation_bytes(active),
            Action::Attend(heads) => Format::F32.row_bytes(heads.heads * heads.key_width),
            _ => Bytes(0),
        };
        let of_stage = |stage: &Stage| {
            let rows = if stage.part == Part::Output {
                load.sequences * load.outputs
            } else {
                load.tokens()
            };
            rows as f64 * stage.operators.iter().map(per_row).sum::<Bytes>().0 as f64
        };
        let (ends, layers): (Vec<_>, Vec<_>) =
            program.stages.iter().partition(|stage| !matches!(stage.part, Part::Layer(_)));
        let widest = layers.into_iter().map(of_stage).fold(0.0, f64::max);
        Bytes((widest + ends.into_iter().map(of_stage).sum::<f64>()).min(1e15) as u64)
    }

    /// An engine with an empty cache.
    pub fn new(kernels: &Kernels, blueprint: &Blueprint, size: CacheSize) -> Result<Self> {
        let architecture = &blueprint.architecture;
        let cache = |&layer: &usize| {
            let heads = architecture.attention.cached(architecture.layers[layer].window);
            Ok((
                layer,
                (heads, KvCache::new(kernels, heads, size.format, size.page_tokens, size.pages)?),
            ))
        };
        let frequencies = architecture.attention.rope.into_iter().flat_map(|rope| {
            (0..rope.width / 2)
                .map(move |pair| rope.theta.powf((2 * pair) as f32 / rope.width as f32).recip())
        });
        Ok(Self {
            kernels: kernels.clone(),
            size,
            caches: blueprint.extent.layers.iter().map(cache).collect::<Result<_>>()?,
            frequencies: frequencies.collect(),
            workspace: Workspace::default(),
        })
    }

    /// Writes keys and values of ordinary size to every page, as if a prompt had.
    pub fn fill_cache(&mut self, team: &Team, source: &dyn Source) -> Result<()> {
        let tokens = self.size.page_tokens;
        for (&layer, (heads, cache)) in &mut self.caches {
            let widths = [heads.key_width, if heads.latent { 0 } else { heads.value_width }];
            let [keys, values] = std::array::from_fn(|index| {
                let mut page = Array3::zeros((tokens, heads.kv_heads, widths[index]));
                let name = RowName {
                    layer: Some(layer),
                    tensor: Tensor::Positions,
                    index,
                    row: Row::Weights(0),
                };
                source.read(name, page.as_slice_mut().expect("standard layout"));
                page
            });
            cache.store(&[0], 0, keys.view(), values.view())?;
            cache.repeat_pages(team, 1);
        }
        Ok(())
    }

    /// Runs the new tokens of every request through the model, and adds them to the cache.
    pub fn step(
        &mut self,
        team: &Team,
        parameters: Parameters,
        requests: &[Request],
    ) -> Result<Profile> {
        let mut last = Instant::now();
        self.admit(requests)?;
        let mut forward = Forward {
            team,
            elementwise: &*self.kernels.elementwise,
            parameters,
            requests,
            frequencies: &self.frequencies,
            workspace: &mut self.workspace,
        };
        let (mut profile, mut routed_layers) = (Profile::default(), 0.0);
        let mut later =
            parameters.blueprint.blocks.iter().flat_map(|block| &block.operators).skip(2);
        for block in &parameters.blueprint.blocks {
            if block.part == Part::Output && forward.workspace.picked.is_empty() {
                break;
            }
            let mut cache =
                block.layer.and_then(|layer| self.caches.get_mut(&layer)).map(|(_, cache)| cache);
            for placed in &block.operators {
                // The weights have pushed the operators themselves out of the caches.
                later.next().into_iter().for_each(|next| prefetch::start_of(next, prefetch::read));
                team.expect(parameters.upcoming(team, placed));
                forward.run(placed, cache.as_deref_mut())?;
                if let Action::Dispatch { .. } = placed.operator.action {
                    profile.experts_touched +=
                        forward.workspace.routes.touched() as f64 * block.stands_for;
                    routed_layers += block.stands_for;
                }
                // Each reading ends one operator and starts the next, so no time goes uncounted.
                let now = Instant::now();
                profile.seconds[placed.operator.role as usize].0 +=
                    (now - last).as_secs_f64() * block.stands_for;
                last = now;
            }
        }
        team.expect(Default::default());
        profile.experts_touched /= f64::max(routed_layers, 1.0);
        Ok(profile)
    }

    /// Checks the requests, and lists their tokens.
    fn admit(&mut self, requests: &[Request]) -> Result<()> {
        let Workspace { tokens, slots, picked, next_tokens, .. } = &mut self.workspace;
        let (_, cache) = self.caches.values().next().expect("a model has a layer");
        tokens.clear();
        slots.clear();
        picked.clear();
        next_tokens.clear();
        for &request in requests {
            let Sequence { pages, span } = request.into();
            span.validate()?;
            cache.check_table(pages, span.context)?;
            assert!(request.outputs <= span.new_tokens, "logits are of new tokens");
            for (position, &id) in span.queries().zip(request.tokens) {
                tokens.push(Token { id: id as usize, position });
                slots.push(cache.slot(pages, position));
            }
            picked.extend(tokens.len() - request.outputs..tokens.len());
        }
        if tokens.is_empty() { Err(Error::Invalid("a step needs a token".into())) } else { Ok(()) }
    }

    /// The greedy choice after each token whose logits the last step was asked for, in order.
    pub fn next_tokens(&self) -> impl Iterator<Item = u32> {
        self.workspace.next_tokens.iter().flatten().copied()
    }

    /// Those logits, a row for each token.
    #[cfg(test)]
    pub fn logits(&self) -> ndarray::ArrayView2<'_, f32> {
        self.workspace.buffers[Buffer::Logits].view()
    }

    /// Whether the residual stream is free of infinities, NaNs and denormals, which would change its speed.
    pub fn is_healthy(&self) -> bool {
        self.workspace.buffers[Buffer::Residual]
            .values()
            .iter()
            .all(|&value| value.is_normal() || value == 0.0)
    }
}
