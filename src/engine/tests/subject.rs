//! A checkpoint, and an engine that runs it.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Zip};
use safetensors::SafeTensors;

use super::checkpoint::{Checkpoint, floats};
use crate::engine::{Blueprint, CacheSize, Engine, Extent, Parameters, Request};
use crate::format::Format;
use crate::input::config;
use crate::kernel::Kernels;
use crate::machine::{Pages, Team};
use crate::model::Program;

pub const PAGE_TOKENS: usize = 32;
/// Out of order, as a block table may be. It holds all of a tiny checkpoint's tokens.
pub const PAGES: [usize; 3] = [5, 0, 3];
/// f32 rounds by 6e-8. A few dozen sums of about 50 terms, in another order than PyTorch's, stay far below this.
pub const F32_ERROR: f32 = 2e-5;

/// A tiny checkpoint made by tests/reference/make_checkpoints.py.
pub struct Tiny {
    pub name: String,
    pub program: Program,
    pub checkpoint: Checkpoint,
    pub tokens: Vec<u32>,
    /// From transformers, a row for each token.
    pub logits: Array2<f32>,
}

impl Tiny {
    pub fn all() -> Vec<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference/checkpoints");
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let all = paths.sorted().map(|path| Self::read(&path)).collect_vec();
        assert!(!all.is_empty());
        all
    }

    fn read(path: &Path) -> Self {
        let (bytes, name) = (fs::read(path).unwrap(), path.file_stem().unwrap().to_str().unwrap());
        let (file, (_, header)) = (
            SafeTensors::deserialize(&bytes).unwrap(),
            SafeTensors::read_metadata(&bytes).unwrap(),
        );
        let model = config::parse(&header.metadata().as_ref().unwrap()["config"], name).unwrap();
        let [tokens, logits] = ["tokens", "logits"].map(|name| floats(&file.tensor(name).unwrap()));
        Self {
            name: model.name,
            program: model.architecture.lower().unwrap(),
            checkpoint: Checkpoint::new(&file, &model.architecture),
            logits: Array2::from_shape_vec((tokens.len(), logits.len() / tokens.len()), logits)
                .unwrap(),
            tokens: tokens.iter().map(|&token| token as u32).collect(),
        }
    }

    pub fn load<'a>(&self, team: &'a Team<'a>, kernels: &Kernels, formats: Formats) -> Subject<'a> {
        Subject::new(team, kernels, (&self.program, &self.checkpoint), formats)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Formats {
    pub weights: Format,
    pub cache: Format,
}

impl Formats {
    pub const F32: Self = Self { weights: Format::F32, cache: Format::F32 };
}

pub struct Subject<'a> {
    team: &'a Team<'a>,
    blueprint: Blueprint,
    bytes: Pages,
    pub engine: Engine,
}

impl<'a> Subject<'a> {
    pub fn new(
        team: &'a Team<'a>,
        kernels: &Kernels,
        (program, checkpoint): (&Program, &Checkpoint),
        formats: Formats,
    ) -> Self {
        let blueprint = Blueprint::new(kernels, program, formats.weights, Extent::whole(program));
        let mut bytes = Pages::new(blueprint.len()).unwrap();
        blueprint.fill(team, checkpoint, &mut bytes);
        let size = CacheSize { format: formats.cache, page_tokens: PAGE_TOKENS, pages: 12 };
        Self { team, engine: Engine::new(kernels, &blueprint, size).unwrap(), blueprint, bytes }
    }

    /// The logits that the requests ask for.
    pub fn step(&mut self, requests: &[Request]) -> Array2<f32> {
        let parameters = Parameters { blueprint: &self.blueprint, bytes: &self.bytes };
        self.engine.step(self.team, parameters, requests).unwrap();
        self.engine.logits().to_owned()
    }

    /// The logits of every token of one prompt.
    pub fn prefill(&mut self, tokens: &[u32]) -> Array2<f32> {
        self.step(&[Request { pages: &PAGES, cached: 0, tokens, outputs: tokens.len() }])
    }
}

/// Each row's distance from the expected one, over that one's length. Smallest first.
pub fn errors(found: ArrayView2<f32>, expected: ArrayView2<f32>) -> Vec<f32> {
    assert_eq!(found.dim(), expected.dim());
    let errors = Zip::from(found.rows()).and(expected.rows()).map_collect(|found, expected| {
        ((&found - &expected).pow2().sum() / expected.pow2().sum()).sqrt()
    });
    errors.into_iter().sorted_by(f32::total_cmp).collect()
}

#[track_caller]
pub fn assert_same(found: ArrayView2<f32>, expected: ArrayView2<f32>, what: &str) {
    let errors = errors(found, expected);
    assert!(errors.iter().all(|&error| error < F32_ERROR), "{what}: off by {:?}", errors.last());
}
