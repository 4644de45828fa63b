//! How much of a model to hold and run, so that any model can be timed on any machine.

use itertools::Itertools;

use crate::engine::{Blueprint, Extent, RandomSource};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::kernel::Kernels;
use crate::machine::Team;
use crate::measure::{Pools, Rotation};
use crate::model::{Action, Part, Program, Stage};
use crate::units::Bytes;

/// Rows held of the table of tokens: more than the tokens of most steps, so that they all differ.
pub(crate) const TABLE_ROWS: usize = 2048;

/// How many of a model's layers run. The time of fewer than all is scaled up, kind by kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layers {
    /// As many as defeat the caches, with one of each kind.
    Enough,
    /// So many, but at least one of each kind.
    Count(usize),
    /// All of them.
    All,
}

impl Layers {
    pub(crate) fn validate(self) -> Result<()> {
        let problem = || Error::Invalid("at least 1 layer must run".into());
        (self != Self::Count(0)).then_some(()).ok_or_else(problem)
    }
}

/// What the choice depends on.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub pools: Pools,
    pub available: Bytes,
    pub threads: usize,
    /// The KV cache of one layer.
    pub cache_per_layer: Bytes,
}

/// A part of a model, and how many copies of it keep its weights cold.
pub(crate) struct Held {
    pub blueprint: Blueprint,
    pub copies: usize,
}

impl Held {
    pub fn choose(
        kernels: &Kernels,
        program: &Program,
        format: Format,
        wanted: Layers,
        room: Room,
    ) -> Self {
        let architecture = program.architecture();
        let stage_of = |layer: usize| stage(program, Part::Layer(architecture.layers[layer]));
        let head = read_by_one_token(program, stage(program, Part::Output), format);
        let read = |layers: &[usize]| {
            head + layers
                .iter()
                .map(|&layer| read_by_one_token(program, stage_of(layer), format))
                .sum()
        };
        let budget = room.pools.size() * 4;

        let mut layers = by_priority(program);
        let (kinds, all) = (architecture.layers.iter().unique().count(), layers.len());
        layers.truncate(match wanted {
            Layers::All => all,
            Layers::Count(count) => count.max(kinds),
            Layers::Enough => {
                let affordable = (budget / room.cache_per_layer) as usize;
                let counts: Vec<_> = (kinds..all.min(affordable)).collect();
                kinds + counts.partition_point(|&count| read(&layers[..count]) < room.pools.size())
            }
        });
        layers.sort_unstable();

        let routed =
            layers.iter().filter(|&&layer| architecture.layers[layer].routed).collect_vec();
        let expert_pool =
            architecture.experts.zip(routed.first()).and_then(|(experts, &&layer)| {
                let (one, count) =
                    (one_expert(stage_of(layer), format), experts.count * routed.len());
                let limit =
                    if wanted == Layers::Enough { budget } else { Bytes(room.available.0 / 2) };
                // Two threads must not need the same one at the same time.
                let pool = (2 * room.pools.copies(one)).max(room.threads.min(experts.count));
                (one * count as u64 > limit && pool < count).then_some(pool)
            });
        let copies = room.pools.copies(read(&layers));
        let extent = Extent { layers, expert_pool, table_rows: TABLE_ROWS };
        Self { blueprint: Blueprint::new(kernels, program, format, extent), copies }
    }

    /// How many layers run.
    pub fn layers(&self) -> usize {
        self.blueprint.extent.layers.len()
    }

    /// Makes the copies.
    pub fn fill(&self, team: &Team, source: &RandomSource) -> Result<Rotation> {
        let fill = |bytes: &mut [u8]| self.blueprint.fill(team, source, bytes);
        Rotation::new(team, self.blueprint.len(), self.copies, fill)
    }

    pub fn bytes(&self) -> Bytes {
        Bytes(self.blueprint.len() as u64) * self.copies as u64
    }
}

fn stage(program: &Program, part: Part) -> &Stage {
    program.stages.iter().find(|stage| stage.part == part).expect("a stage for each part")
}

/// Every layer: the first of each kind, and then the rest so that any start of the list has the model's mix of kinds.
fn by_priority(program: &Program) -> Vec<usize> {
    let kinds = &program.architecture().layers;
    let groups = (0..kinds.len()).into_group_map_by(|&layer| kinds[layer]).into_values();
    let ranked = groups.flat_map(|layers| {
        let count = layers.len() as f64;
        layers.into_iter().enumerate().map(move |(rank, layer)| (rank as f64 / count, layer))
    });
    ranked
        .sorted_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
        .map(|(_, layer)| layer)
        .collect()
}

fn read_by_one_token(program: &Program, stage: &Stage, format: Format) -> Bytes {
    let active = program.architecture().experts.map_or(0, |experts| experts.active);
    let dense = stage.operators.iter().map(|operator| match operator.action {
        Action::Linear { matrix, .. } | Action::PerHead { matrix, .. } => {
            matrix.shape.weight_bytes(format) * matrix.count as u64
        }
        _ => Bytes(0),
    });
    dense.sum::<Bytes>() + one_expert(stage, format) * active as u64
}

fn one_expert(stage: &Stage, format: Format) -> Bytes {
    let matrices = stage.operators.iter().filter_map(|operator| match operator.action {
        Action::PerExpert { matrix, .. } => Some(matrix.shape.weight_bytes(format)),
        _ => None,
    });
    matrices.sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::{presets, read_model};
    use crate::machine::Machine;

    fn choose(preset: &str, wanted: Layers, cache_per_layer: Bytes) -> (Program, Held) {
        let available = Bytes::mib(16 << 10);
        let machine = Machine::imagined(2, &[(3, Bytes::mib(32), 2)], available);
        let pools = Pools::plan_with(&machine, "", |_| Bytes(0)).unwrap();
        let program = read_model(preset).unwrap().architecture.lower().unwrap();
        let room = Room { pools, available, threads: 2, cache_per_layer };
        let held = Held::choose(&Kernels::best(), &program, Format::Q4_0, wanted, room);
        (program, held)
    }

    #[test]
    fn every_preset_runs_each_kind_of_layer_cold_and_in_little_memory() {
        for preset in presets() {
            let (program, held) = choose(preset, Layers::Enough, Bytes::mib(1));
            let kinds = &program.architecture().layers;
            let run = held.blueprint.extent.layers.iter().map(|&layer| kinds[layer]);
            assert_eq!(run.unique().count(), kinds.iter().unique().count(), "{preset}");
            assert!(
                (Bytes::mib(256)..Bytes::mib(2048)).contains(&held.bytes()),
                "{preset}: {}",
                held.bytes()
            );
        }
    }

    #[test]
    fn layers_stop_when_the_caches_are_defeated_and_copies_make_up_for_too_few() {
        let outcome = |preset, wanted, cache| {
            let (_, Held { blueprint, copies }) = choose(preset, wanted, Bytes::mib(cache));
            (blueprint.extent.layers.len(), copies)
        };
        // The head is 141 MiB and a layer 33, against a pool of 256.
        assert_eq!(outcome("llama-3.2-1b", Layers::Enough, 1), (4, 1));
        assert_eq!(outcome("llama-3.2-1b", Layers::Enough, 512), (2, 2));
        assert_eq!(outcome("llama-3.2-1b", Layers::Count(99), 512), (16, 1));
        assert_eq!(outcome("llama-3.1-70b", Layers::Enough, 1), (1, 1));
        assert_eq!(outcome("smollm2-135m", Layers::Enough, 1), (30, 4));
        assert_eq!(outcome("gemma-3-1b", Layers::Count(1), 1), (2, 2));
    }

    #[test]
    fn experts_are_pooled_only_when_they_are_too_big() {
        let pool = |preset, wanted| choose(preset, wanted, Bytes(1)).1.blueprint.extent.expert_pool;
        assert_eq!(pool("deepseek-v3", Layers::Enough), Some(22));
        assert_eq!(pool("mixtral-8x7b", Layers::Enough), None);
        assert_eq!(pool("qwen3-30b-a3b", Layers::Count(8)), None);
        assert!(pool("qwen3-30b-a3b", Layers::All).is_some());
    }
}
