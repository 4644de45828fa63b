//! From an architecture to its operators. This file is the forward pass, read top to bottom.

use itertools::Itertools;

use super::architecture::{Architecture, Experts, Latent, LayerKind, Mlp, Wiring};
use super::program::Buffer::{self, *};
use super::program::{Action, Matrix, Operator, Part, Program, Role, Stage, Tensor};
use crate::error::{Error, Result};
use crate::roofline::Shape;

impl Architecture {
    /// Its operators, or an error if a size makes no sense or is past a limit.
    pub fn lower(&self) -> Result<Program> {
        self.validate()?;
        let layers = self.layers.iter().copied().unique().map(Part::Layer);
        let stage = |part| {
            let mut list = List { model: self, operators: Vec::new() };
            let repeats = match part {
                Part::Input => list.input().map(|()| 1),
                Part::Layer(kind) => {
                    list.layer(kind).map(|()| self.layers.iter().filter(|&&k| k == kind).count())
                }
                Part::Output => list.output().map(|()| 1),
            }?;
            Ok(Stage { part, repeats, operators: list.operators })
        };
        let parts = [Part::Input].into_iter().chain(layers).chain([Part::Output]);
        let stages = parts.map(stage).collect::<Result<_>>()?;
        let program = Program { architecture: self.clone(), stages };
        if program.parameters() as f64 > Self::MAX_PARAMETERS {
            let limit = Self::MAX_PARAMETERS;
            return Err(Error::Invalid(format!("a model has at most {limit:e} parameters")));
        }
        Ok(program)
    }
}

fn matrix(tensor: Tensor, [outputs, inputs]: [usize; 2], bias: bool) -> Result<Matrix> {
    let shape = Shape::new(outputs, inputs).map_err(|cause| {
        Error::Invalid(format!("the model has a matrix of {outputs}x{inputs}, but {cause}"))
    })?;
    Ok(Matrix { tensor, shape, count: 1, bias })
}

struct List<'a> {
    model: &'a Architecture,
    operators: Vec<Operator>,
}

impl List<'_> {
    fn push(&mut self, role: Role, action: Action) {
        self.operators.push(Operator { role, action });
    }

    /// A product that is written to the residual is added to it.
    fn linear(&mut self, role: Role, matrix: Matrix, from: Buffer, to: Buffer) {
        self.push(role, Action::Linear { matrix, from, to, add: to == Residual });
    }

    fn norm(&mut self, tensor: Tensor, from: Buffer, to: Buffer) {
        self.push(Role::Norm, Action::Norm { tensor, width: self.model.hidden, from, to });
    }

    fn input(&mut self) -> Result<()> {
        let Architecture { embedding, hidden, attention, .. } = *self.model;
        let table = matrix(Tensor::Tokens, [embedding.vocabulary, embedding.width], false)?;
        if embedding.width == hidden {
            self.push(Role::Embedding, Action::LookUp { table, to: Residual });
        } else {
            self.push(Role::Embedding, Action::LookUp { table, to: Narrow });
            let matrix = matrix(Tensor::ProjectIn, [hidden, embedding.width], false)?;
            let project = Action::Linear { matrix, from: Narrow, to: Residual, add: false };
            self.push(Role::EmbeddingProjection, project);
        }
        if let Some(positions) = embedding.positions {
            let table = matrix(Tensor::Positions, [positions, hidden], false)?;
            self.push(Role::Embedding, Action::AddPositions { table });
        }
        if attention.rope.is_some() {
            self.push(Role::Rope, Action::Angles);
        }
        Ok(())
    }

    fn layer(&mut self, kind: LayerKind) -> Result<()> {
        let wiring = self.model.wiring;
        let from = if wiring == Wiring::PostNorm { Residual } else { Normed };
        let to = if wiring == Wiring::Sandwich { Branch } else { Residual };
        let join = |list: &mut Self, norm| match wiring {
            Wiring::PostNorm => list.norm(norm, Residual, Residual),
            Wiring::Sandwich => {
                list.norm(norm, Branch, Branch);
                list.push(Role::Norm, Action::Join);
            }
            _ => {}
        };

        if wiring != Wiring::PostNorm {
            self.norm(Tensor::AttentionNorm, Residual, Normed);
        }
        let (heads, width) = self.attend(kind.window, from)?;
        if wiring == Wiring::Parallel {
            self.norm(Tensor::MlpNorm, Residual, Normed);
        }
        let size = [self.model.hidden, width];
        let output = matrix(Tensor::AttentionOutput, size, self.model.attention.output_bias)?;
        self.linear(Role::AttentionOutput, output, heads, to);
        join(self, Tensor::AttentionOutputNorm);

        if matches!(wiring, Wiring::PreNorm | Wiring::Sandwich) {
            self.norm(Tensor::MlpNorm, Residual, Normed);
        }
        match self.model.experts.filter(|_| kind.routed) {
            Some(experts) => self.experts(experts, from, to)?,
            None => self.mlp([Role::MlpUp, Role::MlpDown], self.model.mlp, from, to)?,
        }
        join(self, Tensor::MlpOutputNorm);
        Ok(())
    }

    /// Returns where the heads' results are, and their width together.
    fn attend(&mut self, window: Option<usize>, from: Buffer) -> Result<(Buffer, usize)> {
        let Architecture { attention, hidden, .. } = *self.model;
        let heads = attention.cached(window);
        if let Some(latent) = attention.latent {
            self.compress(latent, from)?;
        } else {
            let outputs = (heads.heads + 2 * heads.kv_heads) * attention.head_dim;
            let qkv = matrix(Tensor::Qkv, [outputs, hidden], attention.input_bias)?;
            self.linear(Role::Qkv, qkv, from, Projected);
        }
        self.push(Role::Rope, Action::Place(heads));
        let role = if window.is_some() { Role::SlidingAttention } else { Role::Attention };
        self.push(role, Action::Attend(heads));

        let Some(Latent { rank, value_dim, .. }) = attention.latent else {
            return Ok((Mixed, heads.heads * attention.head_dim));
        };
        let matrix =
            Matrix { count: heads.heads, ..matrix(Tensor::ValueUp, [value_dim, rank], false)? };
        self.push(
            Role::Qkv,
            Action::PerHead { matrix, from: Mixed, to: Narrow, stride: value_dim },
        );
        Ok((Narrow, heads.heads * value_dim))
    }

    /// MLA in its absorbed form: the queries move to the latent, so the cache is never expanded.
    fn compress(&mut self, latent: Latent, input: Buffer) -> Result<()> {
        let Architecture { attention, hidden, .. } = *self.model;
        let norm_in_place = |list: &mut Self, tensor, width, buffer| {
            list.push(Role::Norm, Action::Norm { tensor, width, from: buffer, to: buffer });
        };
        let (mut from, mut width) = (input, hidden);
        if let Some(rank) = latent.query_rank {
            let down = matrix(Tensor::QueryDown, [rank, hidden], attention.input_bias)?;
            self.linear(Role::Qkv, down, input, Narrow);
            norm_in_place(self, Tensor::QueryDownNorm, rank, Narrow);
            (from, width) = (Narrow, rank);
        }
        let queries = attention.heads * (attention.head_dim + attention.rope_width());
        self.linear(Role::Qkv, matrix(Tensor::QueryUp, [queries, width], false)?, from, Wide);

        let stride = latent.rank + attention.rope_width();
        let down = matrix(Tensor::LatentDown, [stride, hidden], attention.input_bias)?;
        self.linear(Role::Qkv, down, input, Projected);
        norm_in_place(self, Tensor::LatentNorm, latent.rank, Projected);

        let absorb = matrix(Tensor::KeyUp, [latent.rank, attention.head_dim], false)?;
        let matrix = Matrix { count: attention.heads, ..absorb };
        self.push(Role::Qkv, Action::PerHead { matrix, from: Wide, to: Queries, stride });
        Ok(())
    }

    fn mlp_matrices(&self, mlp: Mlp, [up, down]: [Tensor; 2]) -> Result<[Matrix; 2]> {
        let (hidden, outputs) = (self.model.hidden, mlp.width * (1 + usize::from(mlp.gated)));
        Ok([matrix(up, [outputs, hidden], mlp.bias)?, matrix(down, [hidden, mlp.width], mlp.bias)?])
    }

    fn activate(&mut self, Mlp { activation, gated, .. }: Mlp) {
        self.push(Role::Activation, Action::Activate { activation, gated });
    }

    fn mlp(&mut self, roles: [Role; 2], mlp: Mlp, from: Buffer, to: Buffer) -> Result<()> {
        let [up, down] = self.mlp_matrices(mlp, [Tensor::Up, Tensor::Down])?;
        self.linear(roles[0], up, from, Wide);
        self.activate(mlp);
        self.linear(roles[1], down, Narrow, to);
        Ok(())
    }

    fn experts(&mut self, experts: Experts, from: Buffer, to: Buffer) -> Result<()> {
        let router =
            matrix(Tensor::Router, [experts.count, self.model.hidden], experts.router_bias)?;
        self.linear(Role::Router, router, from, Scores);
        self.push(Role::Dispatch, Action::Dispatch { from });
        if let Some(shared) = experts.shared {
            self.mlp([Role::SharedExperts; 2], shared, from, to)?;
        }
        let [up, down] = self
            .mlp_matrices(experts.mlp, [Tensor::ExpertUp, Tensor::ExpertDown])?
            .map(|matrix| Matrix { count: experts.count, ..matrix });
        self.push(Role::Experts, Action::PerExpert { matrix: up, from: Routed, to: Wide });
        self.activate(experts.mlp);
        self.push(Role::Experts, Action::PerExpert { matrix: down, from: Narrow, to: Routed });
        let add = to == Residual || experts.shared.is_some();
        self.push(Role::Dispatch, Action::Collect { to, add });
        Ok(())
    }

    fn output(&mut self) -> Result<()> {
        let Architecture { embedding, hidden, final_norm, .. } = *self.model;
        self.push(Role::Norm, Action::Pick);
        if final_norm {
            self.norm(Tensor::FinalNorm, Branch, Branch);
        }
        let mut from = Branch;
        if embedding.width != hidden {
            let project = matrix(Tensor::ProjectOut, [embedding.width, hidden], false)?;
            self.linear(Role::EmbeddingProjection, project, Branch, Narrow);
            from = Narrow;
        }
        let head = matrix(Tensor::Head, [embedding.vocabulary, embedding.width], false)?;
        self.linear(Role::Head, head, from, Logits);
        self.push(Role::Argmax, Action::Argmax);
        Ok(())
    }
}
