//! The flags of `place`.

use std::path::PathBuf;

use clap::Args;
use ridgewalk::experiment::Place;
use ridgewalk::format::{Encoding, Format};
use ridgewalk::input::{read_device, read_model, read_timings};

use super::common::{Measuring, Output};

pub const EXAMPLES: &str = "Examples:\n  llama-bench -m model.gguf -o json > bench.json\n  \
    ridgewalk place bench.json --model model.gguf\n  ridgewalk place kernels.csv --device h100";

#[derive(Args)]
#[command(mut_arg("threads", |threads| threads.value_name("N").help(
    "The threads of a CSV's rows that give none [default: the physical cores, or the most in a saved run]"
)))]
pub struct PlaceArgs {
    /// Output of llama-bench (JSON, JSONL or CSV) or llama-batched-bench (JSONL), or a CSV of
    /// name,flops,bytes,seconds
    file: PathBuf,
    /// What llama.cpp ran: best its GGUF file, or else a preset, a config.json or a Hugging Face id
    #[arg(long)]
    model: Option<String>,
    /// Where it ran: this for this machine, a built-in name, a saved run.json or a TOML file
    #[arg(long, default_value = "this")]
    device: PathBuf,
    /// The weights of llama-batched-bench: f32, f16, bf16, q8_0 or q4_0 [default: a GGUF file's own,
    /// or f16]
    #[arg(long, value_parser = format)]
    format: Option<Format>,
    /// Or any other size of a weight, scales included, such as 4.85
    #[arg(long, value_name = "X", value_parser = bits, conflicts_with = "format")]
    bits: Option<f64>,
    /// The cache of llama-batched-bench, named as for the weights [default: f16]
    #[arg(long, value_name = "FORMAT", value_parser = format)]
    kv_format: Option<Format>,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl PlaceArgs {
    pub fn place(&self) -> ridgewalk::Result<Place> {
        Ok(Place {
            threads: self.measuring.one_thread_count()?,
            timings: read_timings(&self.file)?,
            device: read_device(&self.device)?,
            model: self.model.as_deref().map(read_model).transpose()?,
            format: self.format.map(Encoding::from).or(self.bits.map(Encoding::Bits)),
            kv_format: self.kv_format.map(Encoding::from),
        })
    }
}

fn format(name: &str) -> Result<Format, &'static str> {
    name.trim().parse().map_err(|_| "choose one of f32, f16, bf16, q8_0 and q4_0")
}

fn bits(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|bits| (1.0..=32.0).contains(bits))
        .ok_or("write a number from 1 to 32")
}
