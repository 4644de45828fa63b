//! Where each parameter lies in one block of memory: in the order in which a step reads them.

use std::collections::HashMap;
use std::ops::Range;

use super::source::{Row, RowName, Source};
use crate::format::Format;
use crate::kernel::{Kernels, Layout, NormWeights};
use crate::machine::prefetch::CACHE_LINE;
use crate::machine::{Team, Upcoming};
use crate::model::{Action, Architecture, Matrix, Operator, Part, Program, Tensor};

/// How much of a model is held and run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// The layers that run, in order. Each kind of layer must be among them.
    pub layers: Vec<usize>,
    /// If given, all layers share so many experts, and each expert that gets a token borrows the next of them.
    pub expert_pool: Option<usize>,
    /// The most rows held of the tables of tokens and positions. Look-ups wrap around.
    pub table_rows: usize,
}

#[cfg(test)]
impl Extent {
    pub fn whole(program: &Program) -> Self {
        let layers = (0..program.architecture().layers.len()).collect();
        Self { layers, expert_pool: None, table_rows: usize::MAX }
    }
}

/// The way in, one layer, or the way out.
pub(super) struct Block {
    pub part: Part,
    pub layer: Option<usize>,
    /// How many of the whole model's blocks it stands for.
    pub stands_for: f64,
    pub operators: Vec<Placed>,
}

/// An operator, and the bytes of its parameters.
#[derive(Clone)]
pub(super) struct Placed {
    pub operator: Operator,
    /// Its packed matrices, or its table as f32.
    pub weights: Range<usize>,
    pub layout: Option<Layout>,
    /// f32 vectors: a gain and a bias for each norm, or no gain and the matrices' biases.
    vectors: [[Range<usize>; 2]; 2],
    /// The next two matrices that the step is sure to read, each with the length of a panel.
    upcoming: [Option<(Range<usize>, Layout)>; 2],
}

/// The plan of a model's parameters in one format.
pub(crate) struct Blueprint {
    pub(super) architecture: Architecture,
    pub(super) blocks: Vec<Block>,
    pub extent: Extent,
    len: usize,
}

/// A blueprint, and bytes that it has filled.
#[derive(Clone, Copy)]
pub(crate) struct Parameters<'a> {
    pub blueprint: &'a Blueprint,
    pub bytes: &'a [u8],
}

impl Blueprint {
    pub fn new(kernels: &Kernels, program: &Program, format: Format, extent: Extent) -> Self {
        let architecture = program.architecture();
        let mut blueprint =
            Self { architecture: architecture.clone(), blocks: Vec::new(), extent, len: 0 };
        let layers = blueprint
            .extent
            .layers
            .iter()
            .map(|&layer| (Part::Layer(architecture.layers[layer]), Some(layer)));
        let parts: Vec<_> =
            [(Part::Input, None)].into_iter().chain(layers).chain([(Part::Output, None)]).collect();
        let mut pooled = HashMap::new();
        for &(part, layer) in &parts {
            let stage = program
                .stages
                .iter()
                .find(|stage| stage.part == part)
                .expect("a stage for each part");
            let mut place = |&operator: &Operator| match operator.action {
                Action::PerExpert { matrix, .. } if blueprint.extent.expert_pool.is_some() => {
                    Placed::clone(
                        pooled
                            .entry(matrix.tensor)
                            .or_insert_with(|| blueprint.place(kernels, format, operator)),
                    )
                }
                _ => blueprint.place(kernels, format, operator),
            };
            let operators = stage.operators.iter().map(&mut place).collect();
            let alike = parts.iter().filter(|(other, _)| *other == part).count();
            let stands_for = stage.repeats as f64 / alike as f64;
            blueprint.blocks.push(Block { part, layer, stands_for, operators });
        }
        blueprint.look_ahead();
        blueprint
    }

    fn look_ahead(&mut self) {
        let mut upcoming = [None, None];
        for placed in self.blocks.iter_mut().flat_map(|block| &mut block.operators).rev() {
            placed.upcoming.clone_from(&upcoming);
            upcoming = match (placed.operator.action, &placed.layout) {
                // Which experts will be read is not known yet.
                (Action::PerExpert { .. }, _) => [None, None],
                (_, Some(layout)) => {
                    [Some((placed.weights.clone(), layout.clone())), upcoming[0].take()]
                }
                (_, None) => upcoming,
            };
        }
    }

    /// The bytes that the parameters take.
    pub fn len(&self) -> usize {
        self.len
    }

    fn take(&mut self, len: usize) -> Range<usize> {
        let start = self.len;
        self.len = (start + len).next_multiple_of(CACHE_LINE);
        start..start + len
    }

    /// How many of its matrices, or rows of its table, an operator holds.
    fn held(&self, action: Action, matrix: Matrix) -> usize {
        match action {
            Action::LookUp { .. } | Action::AddPositions { .. } => {
                matrix.shape.outputs().min(self.extent.table_rows)
            }
            Action::PerExpert { .. } => self.extent.expert_pool.unwrap_or(matrix.count),
            _ => matrix.count,
        }
    }

    /// The norms of an operator, each with its width.
    fn norms(&self, action: Action) -> [Option<(Tensor, usize)>; 2] {
        let attention = self.architecture.attention;
        match action {
            Action::Norm { tensor, width, .. } => [Some((tensor, width)), None],
            Action::Place(_) if attention.qk_norm => [Tensor::QueryNorm, Tensor::KeyNorm]
                .map(|tensor| Some((tensor, attention.head_dim))),
            _ => [None; 2],
        }
    }

    fn place(&mut self, kernels: &Kernels, format: Format, operator: Operator) -> Placed {
        let (action, norm) = (operator.action, self.architecture.norm);
        let vectors = self.norms(action).map(|named| {
            let width = named.map_or(0, |(_, width)| width);
            [norm.gain, norm.bias].map(|present| self.take(4 * width * usize::from(present)))
        });
        let mut placed =
            Placed { operator, weights: 0..0, layout: None, vectors, upcoming: [None, None] };
        let Some(matrix) = action.matrix() else { return placed };
        let held = self.held(action, matrix);
        if matches!(action, Action::LookUp { .. } | Action::AddPositions { .. }) {
            placed.weights = self.take(4 * held * matrix.shape.inputs());
        } else {
            let layout = Layout::new(kernels, format, matrix.shape);
            placed.vectors[0][1] =
                self.take(4 * held * matrix.shape.outputs() * usize::from(matrix.bias));
            placed.weights = self.take(held * layout.len());
            placed.layout = Some(layout);
        }
        placed
    }

    /// Writes the parameters into `bytes`, which must be zeroed and [`Self::len`] long.
    pub fn fill(&self, team: &Team, source: &dyn Source, bytes: &mut [u8]) {
        let mut filled = 0;
        for block in &self.blocks {
            for placed in &block.operators {
                let name = |tensor, index, row| RowName { layer: block.layer, tensor, index, row };
                let action = placed.operator.action;
                for (norm, ranges) in self.norms(action).into_iter().zip(&placed.vectors) {
                    for (row, range) in [Row::Gain, Row::Bias].into_iter().zip(ranges) {
                        if let Some((tensor, _)) = norm.filter(|_| !range.is_empty()) {
                            source.read(
                                name(tensor, 0, row),
                                bytemuck::cast_slice_mut(&mut bytes[range.clone()]),
                            );
                        }
                    }
                }
                // Pooled experts lie behind, and are filled already.
                let Some(Matrix { tensor, shape, .. }) =
                    action.matrix().filter(|_| placed.weights.end > filled)
                else {
                    continue;
                };
                filled = placed.weights.end;
                let biases: &mut [f32] =
                    bytemuck::cast_slice_mut(&mut bytes[placed.vectors[0][1].clone()]);
                for (index, bias) in biases.chunks_mut(shape.outputs()).enumerate() {
                    source.read(name(tensor, index, Row::Bias), bias);
                }
                let read = |index, row, values: &mut [f32]| {
                    source.read(name(tensor, index, Row::Weights(row)), values)
                };
                let weights = &mut bytes[placed.weights.clone()];
                match &placed.layout {
                    Some(layout) => layout.pack_rows(team, weights, read),
                    None => team.share_chunks(
                        bytemuck::cast_slice_mut(weights),
                        shape.inputs(),
                        |row, values| read(0, row, values),
                    ),
                }
            }
        }
    }
}

impl<'a> Parameters<'a> {
    fn floats(self, range: &Range<usize>) -> &'a [f32] {
        bytemuck::cast_slice(&self.bytes[range.clone()])
    }

    pub(super) fn upcoming(self, team: &Team, placed: &Placed) -> [Upcoming; 2] {
        let of = |(bytes, layout): &(Range<usize>, Layout)| {
            layout.upcoming(team, &self.bytes[bytes.clone()])
        };
        placed.upcoming.each_ref().map(|matrix| matrix.as_ref().map(of).unwrap_or_default())
    }

    pub(super) fn table(self, placed: &Placed) -> &'a [f32] {
        self.floats(&placed.weights)
    }

    /// One row for each of the operator's matrices, or nothing.
    pub(super) fn biases(self, placed: &Placed) -> &'a [f32] {
        self.floats(&placed.vectors[0][1])
    }

    /// The operator's first or second norm.
    pub(super) fn norm(self, placed: &Placed, index: usize) -> NormWeights<'a> {
        let [gain, bias] = placed.vectors[index].each_ref().map(|range| self.floats(range));
        NormWeights { kind: self.blueprint.architecture.norm, gain, bias }
    }

    pub(super) fn matrices<'p>(self, placed: &'p Placed) -> (&'p Layout, &'a [u8]) {
        (
            placed.layout.as_ref().expect("a product has a layout"),
            &self.bytes[placed.weights.clone()],
        )
    }
}
