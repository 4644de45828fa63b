//! The flags of `decode`.

use clap::Args;
use ridgewalk::experiment::{Decode, Layers, Speculate};
use ridgewalk::format::Format;
use ridgewalk::input::{counts, names, read_model};

use super::common::{List, Measuring, Output, count, kv_formats};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct DecodeArgs {
    /// A preset, a config.json or its folder, a GGUF file, or a Hugging Face id
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    model: String,
    /// Weight formats: f32, f16, bf16, q8_0, q4_0 or all [default: q4_0, or the nearest to a GGUF file's]
    #[arg(long, value_name = "LIST", value_parser = names::<Format>)]
    format: Option<List<Format>>,
    /// Sequences in a decode step [default: 1-64x2]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    batch: Option<List<usize>>,
    /// Tokens already in each sequence's cache [default: 0,4k, or less for a model trained on less]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    context: Option<List<usize>>,
    /// Tokens of one prompt, for the time to first token; 0 for none [default: 512]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    prompt: Option<List<usize>>,
    /// Formats of the cache: f32, f16, bf16, q8_0 or all [default: f16]
    #[arg(long, value_name = "LIST", value_parser = kv_formats)]
    kv_format: Option<List<Format>>,
    /// Layers to run; the time of fewer than all is scaled up [default: as many as defeat the caches]
    #[arg(long, value_name = "N|all", value_parser = layers)]
    layers: Option<Layers>,
    /// Drafted tokens to verify in one step. Makes the defaults --batch 1-32x2 --context 0 --prompt 0
    #[arg(long, value_name = "LIST", value_parser = counts, help_heading = "Speculation")]
    speculate: Option<List<usize>>,
    /// The assumed chance that a drafted token is accepted, from 0 to 1 [default: 0.7]
    #[arg(long, value_name = "X", requires = "speculate", help_heading = "Speculation")]
    acceptance: Option<f64>,
    /// The model that drafts, whose step is timed too [default: drafts are free]
    #[arg(long, value_name = "MODEL", requires = "speculate", help_heading = "Speculation")]
    draft: Option<String>,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl DecodeArgs {
    pub fn decode(&self) -> ridgewalk::Result<Decode> {
        let model = read_model(&self.model)?;
        let default = match self.speculate.clone().map(Speculate::new) {
            None => Decode::new(model),
            Some(usual) => {
                let acceptance = self.acceptance.unwrap_or(usual.acceptance);
                let draft = self.draft.as_deref().map(read_model).transpose()?;
                Decode::speculative(model, Speculate { acceptance, draft, ..usual })
            }
        };
        Ok(Decode {
            formats: self.format.clone().unwrap_or(default.formats),
            kv_formats: self.kv_format.clone().unwrap_or(default.kv_formats),
            batches: self.batch.clone().unwrap_or(default.batches),
            find_free_batch: self.batch.is_none(),
            contexts: self.context.clone().unwrap_or(default.contexts),
            prompts: self.prompt.clone().unwrap_or(default.prompts),
            layers: self.layers.unwrap_or(default.layers),
            ..default
        })
    }
}

pub fn layers(text: &str) -> Result<Layers, &'static str> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Layers::All);
    }
    count(text).map(Layers::Count).map_err(|_| "write a number of layers, or all")
}
