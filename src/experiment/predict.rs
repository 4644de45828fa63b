//! Will this model fit that device, and how fast will it be?

use itertools::{Itertools, chain, iproduct};

use super::devices::record_under;
use super::session::{self, Progress, Settings};
use crate::analysis::{self, Step};
use crate::error::{Error, Result};
use crate::format::{Encoding, Format};
use crate::input::Device;
use crate::machine::Machine;
use crate::model::{Load, Model, Routing, Storage, Weighing};
use crate::record::{Command, ModelSummary, Phase, Record};

/// The most operations, and bytes, in a step. Sums of a few such counts stay within a u64.
const LARGEST_COUNT: f64 = 4e18;
/// The prompt that goes with an empty context.
const SHORT_PROMPT: usize = 512;

/// A model's fit and speed on some devices, from their roofs alone. The lists are crossed.
///
/// ```
/// use ridgewalk::experiment::{Predict, Settings};
/// use ridgewalk::input::{read_device, read_model};
///
/// let machine = ridgewalk::machine::Machine::detect();
/// let predict = Predict {
///     devices: vec![read_device("rtx-4090")?],
///     ..Predict::new(read_model("llama-3.1-70b")?)
/// };
/// let record = predict.run(&machine, &Settings::for_machine(&machine), &|_| ())?;
/// assert!(!record.placed[0].forecast.unwrap().fits);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predict {
    /// What to size.
    pub model: Model,
    /// Where it would run.
    pub devices: Vec<Device>,
    /// How its matrices are stored. With none, as in its own file, or else in q4_0.
    pub formats: Vec<Encoding>,
    /// How its KV cache is.
    pub kv_formats: Vec<Encoding>,
    /// Sequences in a decode step.
    pub batches: Vec<usize>,
    /// Tokens in each sequence's cache before a decode step.
    pub contexts: Vec<usize>,
    /// Lengths of one prompt, of which a zero is skipped. `None` is each context, with 512 for an empty one.
    pub prompts: Option<Vec<usize>>,
}

impl Predict {
    /// One sequence on this machine with an f16 cache of 4096 tokens, or fewer if the model was trained on fewer.
    pub fn new(model: Model) -> Self {
        Self {
            devices: vec![Device::ThisMachine],
            formats: Vec::new(),
            kv_formats: vec![Format::F16.into()],
            batches: vec![1],
            contexts: vec![model.architecture.trained_context.min(4096)],
            prompts: None,
            model,
        }
    }

    /// Measures this machine's roofs if it is among the devices, and runs nothing else.
    pub fn run(
        &self,
        machine: &Machine,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Record> {
        let program = self.model.architecture.lower()?;
        let (storages, loads) = (self.storages()?, self.loads()?);
        session::check_points(storages.len() * loads.len() * self.devices.len())?;
        let steps = iproduct!(storages, loads)
            .map(|(storage, (phase, load))| Step { program: &program, storage, phase, load })
            .collect_vec();
        steps.iter().try_for_each(check_work)?;

        let mut record =
            record_under(Command::Predict, &self.devices, (machine, settings), progress)?;
        session::check_points(steps.len() * record.roofs.len())?;
        let points = iproduct!(steps, record.roofs.iter().enumerate()).map(|(step, roofs)| {
            let profile = roofs.1.profile.as_ref().ok_or_else(|| {
                Error::Invalid("a device needs a profile, which says how much it holds".into())
            })?;
            Ok(analysis::predict(step, roofs, profile.memory_bytes))
        });
        record.placed = points.collect::<Result<_>>()?;
        record.model = Some(ModelSummary::new(&self.model, &program));
        Ok(record)
    }

    fn storages(&self) -> Result<Vec<Storage<'_>>> {
        session::check_points(self.formats.len().max(1) * self.kv_formats.len())?;
        for encoding in chain!(&self.formats, &self.kv_formats) {
            if let Encoding::Bits(bits) = encoding
                && !(1.0..=32.0).contains(bits)
            {
                return Err(Error::Invalid(format!(
                    "a weight takes from 1 to 32 bits, scales included, not {bits:?}"
                )));
            }
        }
        let distinct = |list: &[Encoding]| {
            list.iter().copied().unique_by(ToString::to_string).collect_vec().into_iter()
        };
        let own = self.model.stored.as_ref().map(Weighing::Stored);
        let own =
            self.formats.is_empty().then(|| own.unwrap_or(Weighing::Uniform(Format::Q4_0.into())));
        let weights = chain!(own, distinct(&self.formats).map(Weighing::Uniform));
        let storage = |(weights, cache)| Storage { weights, cache };
        Ok(iproduct!(weights, distinct(&self.kv_formats)).map(storage).collect())
    }

    fn loads(&self) -> Result<Vec<(Phase, Load)>> {
        session::check_points(self.contexts.len() * self.batches.len())?;
        self.batches.iter().try_for_each(|&batch| session::check_batch(batch))?;
        let filling = |&context: &usize| match context {
            0 => SHORT_PROMPT,
            _ => context.min(Load::MAX_TOKENS),
        };
        let prompts = self.prompts.clone();
        let prompts = prompts.unwrap_or_else(|| self.contexts.iter().map(filling).collect());
        let decodes = iproduct!(&self.contexts, &self.batches)
            .map(|(&context, &batch)| (Phase::Decode, Load::decode(batch, context)));
        let prefills = prompts.into_iter().filter(|&prompt| prompt > 0);
        let prefills = prefills.map(|prompt| (Phase::Prefill, Load::prefill(prompt)));
        chain!(decodes, prefills).unique().map(|it| it.1.validate().map(|()| it)).collect()
    }
}

/// A count that has saturated would be a wrong figure.
fn check_work(&Step { program, storage, load, .. }: &Step) -> Result<()> {
    let costs = program.costs(storage, &[load], Routing::Uniform);
    let work: f64 = costs.iter().map(|it| it.cost.flops.0.max(it.cost.bytes.0) as f64).sum();
    let cache = program.kv_bytes(storage.cache, load.sequences, load.span().context);
    (work.max(cache.0 as f64) <= LARGEST_COUNT).then_some(()).ok_or_else(|| {
        Error::Invalid(format!(
            "a step of more than {LARGEST_COUNT:e} operations or bytes cannot be counted; use a \
             shorter --prompt or --context, or a smaller --batch"
        ))
    })
}
