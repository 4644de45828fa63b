//! Does batching come free for a whole model, and where does its time go?

mod case;
mod costing;
mod extent;
mod lanes;
mod plan;
mod round;
mod speculate;
mod task;
mod workload;

use itertools::{Itertools, chain, iproduct};

pub use self::case::DecodeCase;
pub(super) use self::costing::Costing;
pub use self::extent::Layers;
pub(super) use self::extent::{Held, Room};
use self::plan::Plan;
pub use self::speculate::Speculate;
use self::task::Steps;
pub use self::workload::DecodeWorkload;
use super::session::{self, Progress, Session, Settings};
use crate::error::Result;
use crate::format::Format;
use crate::machine::{Machine, Team};
use crate::measure::Subject;
use crate::model::{Load, Model};
use crate::record::{Command, ModelSummary, Phase, Point, Record};
use crate::units::Bytes;

/// A model's decode and prefill steps, on seeded random weights that are cold in DRAM. The lists are crossed.
///
/// ```
/// use ridgewalk::experiment::{Decode, Settings};
/// use ridgewalk::{input::read_model, machine::Machine};
///
/// let machine = Machine::detect();
/// let decode = Decode {
///     batches: vec![1, 8],
///     contexts: vec![0],
///     prompts: vec![],
///     ..Decode::new(read_model("smollm2-135m")?)
/// };
/// let settings = Settings { quick: true, ..Settings::for_machine(&machine) };
/// let record = decode.run(&machine, &settings, &|_| ())?;
/// let step = record.points[1].model.as_ref().unwrap();
/// assert_eq!(step.tokens_per_second, 8.0 * step.tokens_per_second_per_sequence);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decode {
    /// What to run.
    pub model: Model,
    /// Formats of its matrices.
    pub formats: Vec<Format>,
    /// Formats of its KV cache.
    pub kv_formats: Vec<Format>,
    /// Sequences in a decode step.
    pub batches: Vec<usize>,
    /// Adds the few batches between those that find the free batch exactly, unless it speculates.
    pub find_free_batch: bool,
    /// Tokens in each sequence's cache before a decode step.
    pub contexts: Vec<usize>,
    /// Lengths of one prompt, to prefill from an empty cache. A zero is skipped.
    pub prompts: Vec<usize>,
    /// How many of its layers to run.
    pub layers: Layers,
    /// Adds the steps of speculative decoding beside each decode step.
    pub speculate: Option<Speculate>,
}

/// q4_0, or the format nearest to the model's file.
pub(super) fn usual_format(model: &Model) -> Format {
    model.stored.as_ref().map_or(Format::Q4_0, |stored| stored.stand_in)
}

impl Decode {
    /// Batches from 1 to 64 at contexts of 0 and 4096, and a prompt of 512: shorter, if the model was trained on less.
    /// The weights are q4_0, or the format nearest to the model's file, and the cache is f16.
    pub fn new(model: Model) -> Self {
        let trained = model.architecture.trained_context;
        Self {
            formats: vec![usual_format(&model)],
            kv_formats: vec![Format::F16],
            batches: vec![1, 2, 4, 8, 16, 32, 64],
            find_free_batch: false,
            contexts: vec![0, if trained > 4096 { 4096 } else { trained / 2 }],
            prompts: vec![trained.min(512)],
            layers: Layers::Enough,
            speculate: None,
            model,
        }
    }

    /// Times each step between probes of its roofs.
    pub fn run(
        &self,
        machine: &Machine,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Record> {
        let of_draft = self.of_draft().map(|it| Plan::new(machine, settings, &it, Bytes(0)));
        let draft = of_draft.transpose()?;
        let plan =
            Plan::new(machine, settings, self, draft.as_ref().map_or(Bytes(0), |it| it.bytes))?;
        let mut session = Session::new(Command::Decode, machine, settings, plan.pools, progress);
        session.record.model = Some(ModelSummary::new(&self.model, &plan.program));
        let drafter = draft.as_ref().map(|plan| &plan.program);
        session.record.drafting =
            self.speculate.as_ref().map(|it| it.summary(&self.model, drafter));
        session.for_each_team(|session, team, cold| {
            let workload = DecodeWorkload::new(team, &plan)?;
            let drafts = draft.as_ref().map(|plan| DecodeWorkload::new(team, plan)).transpose()?;
            let mut survey = session.survey(team, cold);
            for &case in &plan.cases {
                survey.add_point(plan.subject(case), Steps::new(team, &plan, &workload, case));
                // A draft's step is visited next to the steps that it is added to.
                if let Some((plan, workload)) = draft.as_ref().zip(drafts.as_ref())
                    && plan.cases.contains(&case)
                {
                    let subject = Subject { kernel: Point::DRAFT.into(), ..plan.subject(case) };
                    survey.add_point(subject, Steps::new(team, plan, workload, case));
                }
            }
            if self.find_free_batch && self.speculate.is_none() {
                survey.find_free_batches(|like, batch| {
                    let case = plan.cases[like].with_batch(batch);
                    (plan.subject(case), Steps::new(team, &plan, &workload, case))
                });
            }
            session.take(survey)
        })
    }

    /// Makes the weights and fills the cache, for a caller that does its own timing.
    pub fn prepare(
        &self,
        machine: &Machine,
        settings: &Settings,
        team: &Team,
    ) -> Result<DecodeWorkload> {
        let plan = Plan::new(machine, settings, self, Bytes(0))?;
        settings.tune(machine, team)?;
        DecodeWorkload::new(team, &plan)
    }

    /// Every point that will run, or why there can be none.
    pub fn cases(&self) -> Result<Vec<DecodeCase>> {
        self.speculate.iter().try_for_each(Speculate::validate)?;
        let steps = 1 + self.speculate.as_ref().map_or(0, |it| it.drafts.len());
        let lens = [
            self.formats.len(),
            self.kv_formats.len(),
            self.contexts.len(),
            self.batches.len(),
            steps,
        ];
        session::check_points(lens.into_iter().fold(1, usize::saturating_mul).max(1))?;
        self.batches.iter().try_for_each(|&batch| session::check_batch(batch))?;
        let decodes = iproduct!(&self.contexts, &self.batches)
            .map(|(&context, &batch)| Load::decode(batch, context))
            .flat_map(|plain| {
                chain!([plain], self.speculate.iter().flat_map(move |it| it.verifying(plain)))
            })
            .map(|load| (Phase::Decode, load));
        let prefills = self
            .prompts
            .iter()
            .filter(|&&prompt| prompt > 0)
            .map(|&prompt| (Phase::Prefill, Load::prefill(prompt)));
        let case = |(&format, &kv_format, (phase, load)): (_, _, (_, Load))| {
            load.validate().map(|()| DecodeCase { format, kv_format, phase, load })
        };
        let cases = iproduct!(&self.formats, &self.kv_formats, decodes.chain(prefills)).unique();
        let cases: Vec<_> = cases.map(case).collect::<Result<_>>()?;
        session::check_points(cases.len()).map(|()| cases)
    }
}
