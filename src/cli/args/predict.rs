//! The flags of `predict`.

use clap::Args;
use itertools::{Itertools, chain};
use ridgewalk::experiment::Predict;
use ridgewalk::format::{Encoding, Format};
use ridgewalk::input::{built_in_devices, counts, names, read_device, read_model};

use super::common::{List, Measuring, Output};

/// Past this a list is refused before any file is read.
const MAX_DEVICES: usize = 64;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct PredictArgs {
    /// A preset, a config.json or its folder, a GGUF file, or a Hugging Face id
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    model: String,
    /// Built-in names or all, saved run.json files, TOML files of your own figures, and this for
    /// this machine
    #[arg(long, value_name = "LIST", default_value = "this", value_parser = devices)]
    device: List<String>,
    /// Weight formats: f32, f16, bf16, q8_0, q4_0, fp8 or all [default: q4_0, or a GGUF file's own]
    #[arg(long, value_name = "LIST", value_parser = encodings)]
    format: Option<List<Encoding>>,
    /// Any other size of a weight, scales included, such as 4.85
    #[arg(long, value_name = "X", value_delimiter = ',')]
    bits: Vec<f64>,
    /// Sequences in a decode step [default: 1]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    batch: Option<List<usize>>,
    /// Tokens already in each sequence's cache [default: 4k, or what the model was trained on]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    context: Option<List<usize>>,
    /// Tokens of one prompt, for the time to first token; 0 for none [default: the context, or 512]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    prompt: Option<List<usize>>,
    /// Formats of the cache, named as for the weights [default: f16]
    #[arg(long, value_name = "LIST", value_parser = encodings)]
    kv_format: Option<List<Encoding>>,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl PredictArgs {
    pub fn predict(&self) -> ridgewalk::Result<Predict> {
        let devices = self.device.iter().map(read_device).try_collect()?;
        let default = Predict::new(read_model(&self.model)?);
        let bits = self.bits.iter().copied().map(Encoding::Bits);
        Ok(Predict {
            devices,
            formats: chain!(self.format.iter().flatten().copied(), bits).collect(),
            kv_formats: self.kv_format.clone().unwrap_or(default.kv_formats),
            batches: self.batch.clone().unwrap_or(default.batches),
            contexts: self.context.clone().unwrap_or(default.contexts),
            prompts: self.prompt.clone(),
            model: default.model,
        })
    }

    pub fn help() -> String {
        let devices = built_in_devices().into_iter().map(|roofs| roofs.device).join(", ");
        format!(
            "The built-in devices are {devices}.\n\nExamples:\n  ridgewalk predict llama-3.1-8b\n  \
             ridgewalk predict qwen3-30b-a3b --device rtx-4090,m4-max,h100 --batch 1,4 --context 8k"
        )
    }
}

fn devices(text: &str) -> Result<List<String>, String> {
    let devices = text.split(',').map(|name| name.trim().to_owned()).unique().collect_vec();
    let problem = || format!("name at most {MAX_DEVICES} devices");
    (devices.len() <= MAX_DEVICES).then_some(devices).ok_or_else(problem)
}

fn encodings(text: &str) -> Result<List<Encoding>, &'static str> {
    let read = |name: &str| {
        let is = |other| name.eq_ignore_ascii_case(other);
        let formats = if is("fp8") { Ok(Vec::new()) } else { names::<Format>(name) };
        let fp8 = (is("fp8") || is("all")).then_some(Encoding::Fp8);
        formats.map(|formats| formats.into_iter().map(Encoding::from).chain(fp8))
    };
    let encodings: Result<_, _> = text.split(',').map(str::trim).map(read).flatten_ok().collect();
    encodings.map_err(|_| {
        "choose from f32, f16, bf16, q8_0, q4_0, fp8 or all; give any other size of a weight with --bits"
    })
}
