//! What each operator does to the buffers.

use ndarray::s;

use super::blueprint::{Parameters, Placed};
use super::buffers::{Rows, WORTH_SHARING};
use super::step::{Request, Workspace};
use crate::error::{Error, Result};
use crate::kernel::{Elementwise, Fusion, KvCache, Sums};
use crate::machine::{Team, prefetch};
use crate::model::{Action, Buffer};

/// One step in progress.
pub(super) struct Forward<'a> {
    pub team: &'a Team<'a>,
    pub elementwise: &'a dyn Elementwise,
    pub parameters: Parameters<'a>,
    pub requests: &'a [Request<'a>],
    pub frequencies: &'a [f32],
    pub workspace: &'a mut Workspace,
}

impl Forward<'_> {
    /// `cache` is that of the operator's layer.
    pub fn run(&mut self, placed: &Placed, cache: Option<&mut KvCache>) -> Result<()> {
        let Self { team, elementwise, parameters, .. } = *self;
        let Workspace { buffers, tokens, picked, plan, routes, next_tokens, .. } =
            &mut *self.workspace;
        let architecture = &parameters.blueprint.architecture;
        let row_of_table = |index: usize, width: usize| {
            let table = parameters.table(placed);
            &table[index * width % table.len()..][..width]
        };
        match placed.operator.action {
            Action::LookUp { table, to } => {
                buffers[to].resize(tokens.len(), table.shape.inputs())?.for_each(
                    team,
                    |token, row| {
                        row.fill(0.0);
                        elementwise.add_scaled(
                            architecture.embedding.scale,
                            row_of_table(tokens[token].id, row.len()),
                            row,
                        );
                    },
                );
            }
            Action::AddPositions { .. } => {
                buffers[Buffer::Residual].for_each(team, |token, row| {
                    elementwise.add_scaled(
                        1.0,
                        row_of_table(tokens[token].position, row.len()),
                        row,
                    );
                })
            }
            Action::Angles => self.angles()?,
            Action::Norm { width, from, to, .. } if from == to => {
                let norm = parameters.norm(placed, 0);
                buffers[to].for_each(team, |_, row| elementwise.normalise(norm, &mut row[..width]));
            }
            Action::Norm { width, from, to, .. } => {
                let (norm, [from, to]) = (parameters.norm(placed, 0), buffers.each([from, to]));
                to.resize(from.rows, width)?.for_each(team, |index, row| {
                    // The row comes from other cores and the gain from DRAM.
                    [from.row(index), norm.gain]
                        .into_iter()
                        .for_each(|values| prefetch::start_of(values, prefetch::read));
                    prefetch::start_of(row, prefetch::write);
                    row.copy_from_slice(from.row(index));
                    elementwise.normalise(norm, row);
                });
            }
            Action::Linear { matrix, from, to, add } => {
                let ((layout, weights), [from, to]) =
                    (parameters.matrices(placed), buffers.each([from, to]));
                to.resize(from.rows, matrix.shape.outputs())?;
                let sums = if add { Sums::Add } else { Sums::Replace };
                let sums = if matrix.bias {
                    start_from(to, (team, elementwise), sums, |_| parameters.biases(placed))
                } else {
                    sums
                };
                layout.multiply_rows(team, weights, from.view(), to.view_mut(), sums)?;
            }
            Action::PerHead { matrix, from, to, stride } => {
                let ((layout, weights), [from, to]) =
                    (parameters.matrices(placed), buffers.each([from, to]));
                let (heads, shape) = (matrix.count, matrix.shape);
                let x = from.by_head(heads).slice_move(s![.., .., ..shape.inputs()]);
                let y = to.resize(from.rows, heads * stride)?.by_head_mut(heads);
                layout.multiply_per_head(
                    team,
                    weights,
                    x,
                    y.slice_move(s![.., .., ..shape.outputs()]),
                )?;
            }
            Action::Place(heads) => {
                self.place(placed, heads, cache.expect("a layer has a cache"))?
            }
            Action::Attend(layer) => {
                let [queries, mixed] = buffers.each([Buffer::Queries, Buffer::Mixed]);
                let mixed = mixed
                    .resize(queries.rows, layer.heads * layer.value_width)?
                    .by_head_mut(layer.heads);
                let cache = cache.expect("a layer has a cache");
                cache.attend_with(
                    team,
                    (Fusion::Fused, plan),
                    self.requests,
                    queries.by_head(layer.heads),
                    mixed,
                )?;
            }
            Action::Activate { activation, gated } => {
                let [wide, narrow] = buffers.each([Buffer::Wide, Buffer::Narrow]);
                narrow.resize(wide.rows, wide.width / (1 + usize::from(gated)))?.for_each(
                    team,
                    |index, row| {
                        elementwise.activate(activation, wide.row(index), row);
                    },
                );
            }
            Action::Join => {
                let [branch, residual] = buffers.each([Buffer::Branch, Buffer::Residual]);
                residual.for_each(team, |token, row| {
                    elementwise.add_scaled(1.0, branch.row(token), row)
                });
            }
            Action::Dispatch { from } => {
                let experts = architecture.experts.expect("a routed layer has experts");
                let [scores, from, routed] = buffers.each([Buffer::Scores, from, Buffer::Routed]);
                routes.choose(team, scores, experts, parameters.blueprint.extent.expert_pool);
                routed.resize(from.rows * experts.active, from.width)?.for_each(
                    team,
                    |index, row| {
                        row.copy_from_slice(from.row(routes.token_of(index)));
                    },
                );
            }
            Action::PerExpert { matrix, from, to } => {
                let ((layout, weights), [from, to]) =
                    (parameters.matrices(placed), buffers.each([from, to]));
                let outputs = matrix.shape.outputs();
                to.resize(from.rows, outputs)?;
                let bias =
                    |row| &parameters.biases(placed)[routes.matrix_of(row) * outputs..][..outputs];
                let sums = if matrix.bias {
                    start_from(to, (team, elementwise), Sums::Replace, bias)
                } else {
                    Sums::Replace
                };
                layout.multiply_per_group(
                    team,
                    (weights, routes.groups()),
                    from.view(),
                    to.view_mut(),
                    sums,
                )?;
            }
            Action::Collect { to, add } => {
                let [routed, to] = buffers.each([Buffer::Routed, to]);
                to.resize(tokens.len(), routed.width)?.for_each(team, |token, row| {
                    if !add {
                        row.fill(0.0);
                    }
                    for choice in routes.choices_of(token) {
                        elementwise.add_scaled(choice.weight, routed.row(choice.row), row);
                    }
                });
            }
            Action::Pick => {
                let [residual, branch] = buffers.each([Buffer::Residual, Buffer::Branch]);
                branch.resize(picked.len(), residual.width)?.for_each(team, |index, row| {
                    row.copy_from_slice(residual.row(picked[index]));
                });
            }
            Action::Argmax => {
                let logits = &buffers[Buffer::Logits];
                next_tokens.resize(logits.rows, None);
                let run = WORTH_SHARING.div_ceil(logits.width);
                team.share_chunks(next_tokens, run, |index, chosen| {
                    for (offset, chosen) in chosen.iter_mut().enumerate() {
                        *chosen = elementwise
                            .argmax(logits.row(index * run + offset))
                            .map(|token| token as u32);
                    }
                });
                if next_tokens.contains(&None) {
                    return Err(Error::NotFinite);
                }
            }
        }
        Ok(())
    }
}

/// Puts each row's bias where a product will add to it.
fn start_from<'b>(
    outputs: &mut Rows,
    (team, elementwise): (&Team, &dyn Elementwise),
    sums: Sums,
    bias: impl Fn(usize) -> &'b [f32] + Sync,
) -> Sums {
    outputs.for_each(team, |index, row| match sums {
        Sums::Replace => row.copy_from_slice(bias(index)),
        Sums::Add => elementwise.add_scaled(1.0, bias(index), row),
    });
    Sums::Add
}
