//! The weights and caches of a decode run, and one step on them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::case::DecodeCase;
use super::extent::Held;
use super::lanes::{LaneSize, Lanes};
use super::plan::{PAGE_TOKENS, Plan};
use super::round::Round;
use crate::engine::{CacheSize, Engine, Parameters, Profile, RandomSource, Request};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::machine::Team;
use crate::measure::Rotation;
use crate::units::Seconds;

/// Seeded random weights and filled caches. See [`Decode::prepare`](super::Decode::prepare).
pub struct DecodeWorkload {
    /// For each case at batch 1, the largest batch that there is room for.
    largest_batches: HashMap<DecodeCase, usize>,
    weights: BTreeMap<Format, (Arc<Held>, Rotation)>,
    /// Each with the numbers of its pages.
    engines: BTreeMap<Format, (RefCell<Engine>, Lanes)>,
    /// Fresh tokens for each step. Its own choices would fall into a loop, and so would the routing.
    tokens: Round<u32>,
}

impl DecodeWorkload {
    pub(super) fn new(team: &Team, plan: &Plan) -> Result<Self> {
        let source = RandomSource::new(plan.seed);
        let loads = || plan.cases.iter().map(|case| case.load);
        let mut weights = BTreeMap::new();
        for (&format, held) in &plan.held {
            weights.insert(format, (Arc::clone(held), held.fill(team, &source)?));
        }
        let deepest = plan
            .held
            .values()
            .map(|held| &held.blueprint)
            .max_by_key(|blueprint| blueprint.extent.layers.len());
        let mut engines = BTreeMap::new();
        for (&format, &need) in &plan.caches {
            let lanes = LaneSize::new(&loads().collect::<Vec<_>>(), team.at_once(), need);
            let size = CacheSize { format, page_tokens: PAGE_TOKENS, pages: lanes.pages() };
            let mut engine =
                Engine::new(&plan.kernels, deepest.expect("a run has a format"), size)?;
            engine.fill_cache(team, &source)?;
            engines.insert(format, (RefCell::new(engine), Lanes::new(lanes)));
        }
        let vocabulary = plan.program.architecture().embedding.vocabulary;
        let tokens = Round::new(
            vocabulary,
            loads().map(|load| load.new_tokens).max().unwrap_or(0),
            |token| token as u32,
        );
        let batches = plan.cases.iter().map(|case| (case.with_batch(1), case.load.sequences));
        Ok(Self { largest_batches: batches.into_grouping_map().max(), weights, engines, tokens })
    }

    /// Runs `case` once, and returns its time for the whole model: scaled up, if only some layers ran.
    pub fn step(&self, team: &Team, case: DecodeCase) -> Result<Seconds> {
        self.profile(team, case, &mut Vec::with_capacity(case.load.sequences))
            .map(|profile| profile.total())
    }

    /// Runs `case` once. Fails unless it chose every token, and its activations are ordinary numbers.
    pub fn verify(&self, team: &Team, case: DecodeCase) -> Result<()> {
        self.step(team, case)?;
        let engine = self.engines[&case.kv_format].0.borrow();
        let complete = engine.next_tokens().count() == case.load.sequences * case.load.outputs;
        (complete && engine.is_healthy()).then_some(()).ok_or(Error::NotFinite)
    }

    /// `requests` is room for those of the step.
    pub(super) fn profile<'a>(
        &'a self,
        team: &Team,
        case: DecodeCase,
        requests: &mut Vec<Request<'a>>,
    ) -> Result<Profile> {
        let largest = self.largest_batches.get(&case.with_batch(1));
        if !largest.is_some_and(|&largest| (1..=largest).contains(&case.load.sequences)) {
            return Err(Error::Invalid(format!("{case} is not part of the run that was prepared")));
        }
        let ((held, rotation), (engine, lanes), load) =
            (&self.weights[&case.format], &self.engines[&case.kv_format], case.load);
        requests.clear();
        requests.extend(lanes.next_step(load).map(|pages| Request {
            pages,
            cached: load.cached,
            tokens: self.tokens.take(load.new_tokens),
            outputs: load.outputs,
        }));
        engine.borrow_mut().step(
            team,
            Parameters { blueprint: &held.blueprint, bytes: rotation.next() },
            requests,
        )
    }
}
