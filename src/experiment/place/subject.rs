//! The model as an engine held it in one test.

use crate::format::{Encoding, Format};
use crate::input::timings::{EngineTest, Setting};
use crate::model::{Model, Program, Storage, StoredWeights, Weighing};
use crate::record::Remark;
use crate::units::three_digits;

/// Counts within this share of each other are of one model. Files add a few vectors, or pad the vocabulary.
const SAME: f64 = 0.001;

pub struct Subject {
    pub program: Program,
    weights: Weights,
    cache: Encoding,
    /// Such as `f16`, or `q8_0/q4_0` if keys and values differ.
    pub cache_name: String,
    /// What had to be assumed.
    pub remarks: Vec<Remark>,
}

enum Weights {
    Uniform(Encoding),
    Stored(StoredWeights),
}

impl Subject {
    /// Fails if `test` is of another model. The encodings of the weights and the cache serve where it gives none.
    pub fn of(
        test: &EngineTest,
        model: &Model,
        given: [Option<Encoding>; 2],
    ) -> Result<Self, String> {
        match &test.setting {
            Some(setting) => Self::stated(setting, model),
            None => Self::unstated(model, given),
        }
    }

    pub fn storage(&self) -> Storage<'_> {
        let weights = match &self.weights {
            Weights::Uniform(encoding) => Weighing::Uniform(*encoding),
            Weights::Stored(stored) => Weighing::Stored(stored),
        };
        Storage { weights, cache: self.cache }
    }

    fn unstated(model: &Model, [weights, cache]: [Option<Encoding>; 2]) -> Result<Self, String> {
        let weights = weights.map(Weights::Uniform).or(model.stored.clone().map(Weights::Stored));
        let remarks = [
            weights.is_none().then_some(Remark::AssumedWeights),
            Some(Remark::UncheckedModel),
            cache.is_none().then_some(Remark::AssumedCache),
        ];
        let cache = cache.unwrap_or(Format::F16.into());
        Ok(Self {
            program: model.architecture.lower().map_err(|cause| cause.to_string())?,
            weights: weights.unwrap_or(Weights::Uniform(Format::F16.into())),
            cache,
            cache_name: cache.to_string(),
            remarks: remarks.into_iter().flatten().collect(),
        })
    }

    fn stated(setting: &Setting, model: &Model) -> Result<Self, String> {
        if setting.embeddings {
            return Err("made embeddings, which ridgewalk does not count; leave out -embd".into());
        }
        let program = matching_program(setting, model)?;
        let has_size = |it: Weighing| is_same(program.weight_bytes(it) / setting.weight_bytes);
        let label = label(&setting.model);
        let stored = model.stored.clone().filter(|stored| has_size(Weighing::Stored(stored)));
        let pure = label.parse().ok().map(Encoding::Format);
        let pure = pure.filter(|&format| has_size(Weighing::Uniform(format)));
        let (weights, remarks) = match stored.map(Weights::Stored).or(pure.map(Weights::Uniform)) {
            Some(weights) => (weights, Vec::new()),
            None => (Weights::Stored(even_bits(setting, &program, label)?), vec![Remark::EvenBits]),
        };

        // A latent is stored as the keys are. Any other head's keys and values are equally wide.
        let Setting { keys, values, .. } = setting;
        let (cache, cache_name) = if keys == values || model.architecture.attention.latent.is_some()
        {
            (keys.encoding, keys.name.clone())
        } else {
            let bits = (keys.encoding.bits() + values.encoding.bits()) / 2.0;
            (Encoding::Bits(bits), format!("{}/{}", keys.name, values.name))
        };
        Ok(Self { program, weights, cache, cache_name, remarks })
    }
}

fn is_same(ratio: f64) -> bool {
    (ratio - 1.0).abs() <= SAME
}

/// Some files store a tied head a second time, so that it can have a type of its own.
fn matching_program(setting: &Setting, model: &Model) -> Result<Program, String> {
    let lowered = model.architecture.lower().map_err(|cause| cause.to_string())?;
    let parameters = lowered.parameters() as f64;
    let mut untied = model.architecture.clone();
    untied.embedding.tied = false;
    let mut programs = [lowered].into_iter().chain(untied.lower());
    programs.find(|it| is_same(it.parameters() as f64 / setting.parameters)).ok_or_else(|| {
        format!(
            "is of another model, {:?} with {} parameters, where {} has {parameters}; give that one as --model",
            setting.model, setting.parameters, model.name,
        )
    })
}

/// The one size of a weight that adds up to the file's bytes.
fn even_bits(setting: &Setting, program: &Program, label: String) -> Result<StoredWeights, String> {
    let at = |bits| program.weight_bytes(Weighing::Uniform(Encoding::Bits(bits))).0 as f64;
    let bits = 8.0 * (setting.weight_bytes.0 as f64 - at(0.0)) / (at(8.0) - at(0.0));
    if !(1.0..=33.0).contains(&bits) {
        let bits = three_digits(bits);
        return Err(format!("has a model_size of {bits} bits a weight; save the output again"));
    }
    let stand_in = label.parse().unwrap_or(Format::nearest(bits));
    let bits_per_weight = program.matrix_weights().into_keys().map(|role| (role, bits)).collect();
    Ok(StoredWeights { label, bits_per_weight, stand_in })
}

/// `Q4_K_M`, from a description such as `llama 8B Q4_K - Medium`.
fn label(description: &str) -> String {
    let mix = description.splitn(3, ' ').nth(2).unwrap_or("mixed");
    let sizes = [(" - Small", "_S"), (" - Medium", "_M"), (" - Large", "_L"), ("all ", "")];
    let mix = sizes.iter().fold(mix.to_owned(), |mix, (long, short)| mix.replace(long, short));
    mix.split(" - ").next().unwrap_or_default().to_owned()
}
