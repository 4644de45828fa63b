//! What a program holds, and what a step of it costs. Sums are kept in f64, so none can overflow.

use std::collections::BTreeMap;

use strum::{EnumCount, VariantArray};

use super::attention::Span;
use super::program::{Action, Matrix, Operator, Part, Program, Role, Tensor};
use super::storage::{Storage, Weighing};
use crate::error::{Error, Result};
use crate::format::Encoding;
use crate::roofline::Cost;
use crate::units::{Bytes, Flops};

/// Equal sequences in one step. A ragged batch is a list of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    /// How many there are.
    pub sequences: usize,
    /// Tokens already in each one's cache.
    pub cached: usize,
    /// Tokens that each adds.
    pub new_tokens: usize,
    /// How many of the last new tokens need logits.
    pub outputs: usize,
}

impl Load {
    /// The most new tokens in a load.
    pub const MAX_TOKENS: usize = 1 << 20;

    /// One new token for each sequence.
    pub fn decode(sequences: usize, cached: usize) -> Self {
        Self { sequences, cached, new_tokens: 1, outputs: 1 }
    }

    /// One whole prompt, up to its first new token.
    pub fn prefill(prompt: usize) -> Self {
        Self { sequences: 1, cached: 0, new_tokens: prompt, outputs: 1 }
    }

    /// New tokens over all its sequences.
    pub fn tokens(self) -> usize {
        self.sequences.saturating_mul(self.new_tokens)
    }

    /// Each sequence, as attention sees it.
    pub fn span(self) -> Span {
        Span { context: self.cached.saturating_add(self.new_tokens), new_tokens: self.new_tokens }
    }

    /// Fails unless it is within the limits.
    pub fn validate(self) -> Result<()> {
        let (tokens, limit) = (self.tokens(), Self::MAX_TOKENS);
        if !(1..=limit).contains(&tokens) {
            return Err(Error::Invalid(format!(
                "a step takes from 1 to {limit} new tokens, not {tokens}"
            )));
        }
        if self.outputs > self.new_tokens {
            let Self { outputs, new_tokens, .. } = self;
            return Err(Error::Invalid(format!(
                "only new tokens have logits, so ask for at most {new_tokens}, not {outputs}"
            )));
        }
        if self.span().context > Span::MAX_CONTEXT {
            let (Self { cached, new_tokens, .. }, limit) = (self, Span::MAX_CONTEXT);
            return Err(Error::Invalid(format!(
                "a context and its new tokens may come to {limit}, not {cached} and {new_tokens} more"
            )));
        }
        Ok(())
    }
}

/// How many experts a step reads in each routed layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routing {
    /// As many as expected if every token chose at random.
    Uniform,
    /// So many, as the mean over the layers.
    Counted(f64),
}

/// The work of all operators of one role in one step.
///
/// Only products and attention earn FLOPs. The others count their parameters and what they write to
/// the KV cache; their activations stay in the CPU's caches, so no roof explains their time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OperatorCost {
    /// Their name.
    pub role: Role,
    /// Their operations and compulsory traffic.
    pub cost: Cost,
    /// How many of them a step runs.
    pub calls: usize,
}

const F32: f64 = 4.0;

impl Matrix {
    fn weights(self) -> f64 {
        self.shape.outputs() as f64 * self.shape.inputs() as f64
    }

    fn biases(self) -> f64 {
        if self.bias { self.shape.outputs() as f64 } else { 0.0 }
    }

    /// Of one of its `count`.
    fn bytes(self, role: Role, weights: Weighing) -> f64 {
        self.shape.outputs() as f64 * weights.row_bytes(role, self.shape) + F32 * self.biases()
    }
}

impl Program {
    /// Every parameter, with a tied head counted once.
    ///
    /// ```
    /// let model = ridgewalk::input::read_model("llama-3.2-1b")?;
    /// assert_eq!(model.architecture.lower()?.parameters(), 1_235_814_400);
    /// # Ok::<(), ridgewalk::Error>(())
    /// ```
    pub fn parameters(&self) -> u64 {
        self.held(1.0, |_, matrix| matrix.count as f64 * (matrix.weights() + matrix.biases()))
            as u64
    }

    /// The parameters without the experts that a token does not choose.
    pub fn active_parameters(&self) -> u64 {
        self.held(1.0, |role, matrix| {
            let count =
                if role == Role::Experts { self.experts_touched(1) } else { matrix.count as f64 };
            count.round() * (matrix.weights() + matrix.biases())
        }) as u64
    }

    /// The memory that the parameters take.
    pub fn weight_bytes(&self, weights: Weighing) -> Bytes {
        bytes(self.held(F32, |role, matrix| matrix.count as f64 * matrix.bytes(role, weights)))
    }

    /// The weights in each role's matrices, without biases. A tied head has the table's.
    pub(crate) fn matrix_weights(&self) -> BTreeMap<Role, f64> {
        let mut weights = BTreeMap::new();
        for stage in &self.stages {
            for Operator { role, action } in &stage.operators {
                if let Some(matrix) = action.matrix() {
                    *weights.entry(*role).or_default() +=
                        (stage.repeats * matrix.count) as f64 * matrix.weights();
                }
            }
        }
        weights
    }

    /// The memory that the KV cache takes for `sequences` of `context` tokens. A sliding layer holds at most its window.
    pub fn kv_bytes(&self, cache: Encoding, sequences: usize, context: usize) -> Bytes {
        let attention = self.architecture.attention;
        let of_layer = |window: Option<usize>| {
            attention.cached(window).token_bytes(cache)
                * context.min(window.unwrap_or(context)) as f64
        };
        let one: f64 = self.architecture.layers.iter().map(|layer| of_layer(layer.window)).sum();
        bytes(one * sequences as f64)
    }

    /// How many of a layer's experts are expected to get a token, if `tokens` choose at random.
    pub fn experts_touched(&self, tokens: usize) -> f64 {
        self.architecture.experts.map_or(0.0, |experts| {
            let missed = 1.0 - experts.active as f64 / experts.count as f64;
            experts.count as f64 * (1.0 - missed.powf(tokens as f64))
        })
    }

    /// The work of one step for each role that the model has, in the order of [`Role`]. Each load must be valid.
    pub fn costs(&self, storage: Storage, loads: &[Load], routing: Routing) -> Vec<OperatorCost> {
        let tokens = loads.iter().map(|load| load.tokens()).sum();
        let outputs = loads.iter().map(|load| load.sequences * load.outputs).sum();
        let touched = match routing {
            Routing::Uniform => self.experts_touched(tokens),
            Routing::Counted(touched) => touched,
        };
        let mut totals = [(0.0, 0.0, 0); Role::COUNT];
        for stage in &self.stages {
            let rows = if stage.part == Part::Output { outputs } else { tokens };
            let step = Step { program: self, storage, loads, rows: rows as f64, touched };
            for &operator in &stage.operators {
                let (flops, traffic) = if rows == 0 { (0.0, 0.0) } else { step.work(operator) };
                let total = &mut totals[operator.role as usize];
                total.0 += flops * stage.repeats as f64;
                total.1 += traffic * stage.repeats as f64;
                total.2 += stage.repeats;
            }
        }
        let cost = |(&role, (flops, traffic, calls)): (&Role, (f64, f64, usize))| OperatorCost {
            role,
            cost: Cost { flops: Flops(flops as u64), bytes: bytes(traffic) },
            calls,
        };
        Role::VARIANTS.iter().zip(totals).map(cost).filter(|cost| cost.calls > 0).collect()
    }

    /// Sums `of_matrix` over the matrices, and `per_value` over the values of the norms and sinks.
    fn held(&self, per_value: f64, of_matrix: impl Fn(Role, Matrix) -> f64) -> f64 {
        let is_shared =
            |matrix: &Matrix| matrix.tensor == Tensor::Head && self.architecture.embedding.tied;
        let of_operator = |&Operator { role, action }: &Operator| {
            let matrix = action.matrix().filter(|matrix| !is_shared(matrix));
            matrix.map_or(0.0, |matrix| of_matrix(role, matrix)) + per_value * self.vectors(action)
        };
        let stages = self.stages.iter();
        stages.map(|s| s.repeats as f64 * s.operators.iter().map(of_operator).sum::<f64>()).sum()
    }

    /// The parameters of an operator that has no matrix.
    fn vectors(&self, action: Action) -> f64 {
        let (norm, attention) = (self.architecture.norm, self.architecture.attention);
        let per_norm = usize::from(norm.gain) + usize::from(norm.bias);
        (match action {
            Action::Norm { width, .. } => per_norm * width,
            Action::Place(_) if attention.qk_norm => 2 * per_norm * attention.head_dim,
            Action::Attend(heads) if attention.sinks => heads.heads,
            _ => 0,
        }) as f64
    }
}

fn bytes(amount: f64) -> Bytes {
    Bytes(amount.round() as u64)
}

struct Step<'a> {
    program: &'a Program,
    storage: Storage<'a>,
    loads: &'a [Load],
    /// Tokens that pass through this stage.
    rows: f64,
    touched: f64,
}

impl Step<'_> {
    /// Operations and bytes.
    fn work(&self, Operator { role, action }: Operator) -> (f64, f64) {
        let Storage { weights, cache } = self.storage;
        let product = |matrix: Matrix, rows: f64, read: f64| {
            let activations = rows * matrix.shape.activation_bytes(1).0 as f64;
            (2.0 * rows * matrix.weights(), read * matrix.bytes(role, weights) + activations)
        };
        let (flops, traffic) = match action {
            Action::LookUp { table, .. } | Action::AddPositions { table } => {
                (0.0, self.rows * weights.row_bytes(role, table.shape))
            }
            Action::Linear { matrix, .. } | Action::PerHead { matrix, .. } => {
                product(matrix, self.rows * matrix.count as f64, matrix.count as f64)
            }
            Action::PerExpert { matrix, .. } => {
                let active = self.program.architecture.experts.map_or(0, |experts| experts.active);
                product(matrix, self.rows * active as f64, self.touched)
            }
            Action::Place(heads) => (0.0, self.rows * heads.token_bytes(cache)),
            Action::Attend(heads) => {
                self.loads.iter().fold((0.0, 0.0), |(flops, traffic), load| {
                    let (cost, sequences) =
                        (heads.encoded_cost(cache, load.span()), load.sequences as f64);
                    (
                        flops + sequences * cost.flops.0 as f64,
                        traffic + sequences * cost.bytes.0 as f64,
                    )
                })
            }
            _ => (0.0, 0.0),
        };
        (flops, traffic + F32 * self.program.vectors(action))
    }
}
