//! What must hold on random weights for the times to mean anything.

use crate::engine::{
    Blueprint, CacheSize, Engine, Extent, Parameters, Profile, RandomSource, Request,
};
use crate::format::Format;
use crate::input::read_model;
use crate::kernel::Kernels;
use crate::machine::{Machine, Pages, Team};
use crate::model::{Architecture, Load, Program, Role};

const PAGES: usize = 40;

/// A preset with all its layers and experts, but narrow.
fn narrowed(preset: &str) -> Architecture {
    let mut model = read_model(preset).unwrap().architecture;
    (model.hidden, model.embedding.width, model.embedding.vocabulary) = (256, 256, 2048);
    (model.attention.heads, model.attention.kv_heads, model.mlp.width) = (2, 1, 64);
    if let Some(latent) = &mut model.attention.latent {
        (latent.rank, latent.query_rank) = (64, Some(64));
    }
    if let Some(experts) = &mut model.experts {
        experts.mlp.width = 32;
        experts.shared = experts.shared.map(|_| experts.mlp);
    }
    model
}

struct Rig<'a> {
    team: &'a Team<'a>,
    blueprint: Blueprint,
    bytes: Pages,
    engine: Engine,
}

impl Rig<'_> {
    fn with(program: &Program, extent: Extent, threads: usize, test: impl FnOnce(&mut Rig) + Send) {
        Machine::detect().workers(threads).unwrap().run(|team| {
            let (kernels, source) = (Kernels::best(), RandomSource::new(7));
            let blueprint = Blueprint::new(&kernels, program, Format::Q4_0, extent);
            let mut bytes = Pages::new(blueprint.len()).unwrap();
            blueprint.fill(team, &source, &mut bytes);
            let size = CacheSize { format: Format::F16, page_tokens: 32, pages: PAGES };
            let mut engine = Engine::new(&kernels, &blueprint, size).unwrap();
            engine.fill_cache(team, &source).unwrap();
            test(&mut Rig { team, blueprint, bytes, engine });
        });
    }

    fn step(&mut self, requests: &[Request]) -> Profile {
        let parameters = Parameters { blueprint: &self.blueprint, bytes: &self.bytes };
        self.engine.step(self.team, parameters, requests).unwrap()
    }
}

static TABLE: [usize; PAGES] = {
    let (mut table, mut page) = ([0; PAGES], 0);
    while page < PAGES {
        (table[page], page) = (page, page + 1);
    }
    table
};

/// Each sequence takes the next of `tokens`.
fn requests(tokens: &[u32], load: Load) -> Vec<Request<'_>> {
    let request = |(sequence, tokens)| Request {
        pages: &TABLE[sequence..],
        cached: load.cached,
        tokens,
        outputs: load.outputs,
    };
    tokens.chunks(load.new_tokens).take(load.sequences).enumerate().map(request).collect()
}

fn pooled(program: &Program, pool: usize) -> Extent {
    Extent { expert_pool: Some(pool), ..Extent::whole(program) }
}

#[test]
fn no_step_allocates_once_a_larger_one_has_run() {
    let tokens: Vec<_> = (0..600).collect();
    for (preset, threads) in
        itertools::iproduct!(["gemma-3-1b", "gpt-oss-20b", "deepseek-v3"], [1, 2])
    {
        let program = narrowed(preset).lower().unwrap();
        let extent = Extent { layers: (0..6).collect(), ..pooled(&program, 5) };
        Rig::with(&program, extent, threads, |rig| {
            rig.step(&requests(
                &tokens,
                Load { sequences: 8, cached: 0, new_tokens: 70, outputs: 4 },
            ));
            for load in [
                Load::decode(1, 0),
                Load::decode(8, 100),
                Load::decode(1, 1200),
                Load::prefill(100),
            ] {
                let requests = requests(&tokens, load);
                let counted = allocation_counter::measure(|| _ = rig.step(&requests));
                assert_eq!(counted.count_total, 0, "{preset} {load:?}");
            }
        });
    }
}

#[test]
fn activations_stay_normal_and_finite_through_eighty_layers() {
    let program = narrowed("llama-3.1-70b").lower().unwrap();
    assert_eq!(program.architecture().layers.len(), 80);
    let tokens: Vec<_> = (0..64).collect();
    Rig::with(&program, Extent::whole(&program), 2, |rig| {
        for load in [Load::prefill(64), Load::decode(8, 500)] {
            rig.step(&requests(&tokens, load));
            assert!(rig.engine.is_healthy());
            let size = rig.engine.logits().pow2().mean().unwrap().sqrt();
            assert!((0.8..1.25).contains(&size), "{size}");
        }
    });
}

#[test]
fn random_routing_touches_as_many_experts_as_uniform_routing() {
    let program = narrowed("qwen3-30b-a3b").lower().unwrap();
    let tokens: Vec<_> = (0..32).collect();
    Rig::with(&program, pooled(&program, 9), 2, |rig| {
        for (load, expected) in [
            (Load::decode(1, 0), 8.0),
            (Load::decode(8, 200), 51.6),
            (Load::decode(32, 200), 111.8),
            (Load::prefill(32), 111.8),
        ] {
            let touched = rig.step(&requests(&tokens, load)).experts_touched;
            assert!((touched / expected - 1.0).abs() < 0.04, "{load:?} touched {touched}");
        }
    });
}

#[test]
fn each_layer_that_runs_stands_for_those_of_its_kind() {
    // Gemma 3 1B has 22 sliding layers and 4 full ones, of which layer 5 is the first.
    let program = narrowed("gemma-3-1b").lower().unwrap();
    let extent = Extent { layers: vec![0, 1, 5], ..Extent::whole(&program) };
    Rig::with(&program, extent, 1, |rig| {
        let weights: Vec<_> = rig.blueprint.blocks.iter().map(|block| block.stands_for).collect();
        assert_eq!(weights, [1.0, 11.0, 11.0, 4.0, 1.0]);

        let without_logits = rig.step(&requests(&[1, 2], Load { outputs: 0, ..Load::prefill(2) }));
        assert_eq!(
            (without_logits.seconds[Role::Head as usize].0, rig.engine.next_tokens().count()),
            (0.0, 0)
        );
    });
}
