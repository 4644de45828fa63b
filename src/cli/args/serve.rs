//! The flags of `serve`.

use clap::Args;
use ridgewalk::experiment::{Arrivals, Layers, Serve};
use ridgewalk::format::Format;
use ridgewalk::input::{names, read_model};
use ridgewalk::record::{Lengths, Policy};
use ridgewalk::units::Bytes;

use super::common::{List, Measuring, Output, count};
use super::decode::layers;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct ServeArgs {
    /// A preset, a config.json or its folder, a GGUF file, or a Hugging Face id
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    model: String,
    /// static, continuous or all [default: all]
    #[arg(long, value_name = "LIST", value_parser = names::<Policy>)]
    policy: Option<List<Policy>>,
    /// Requests in the workload [default: 32, or fewer if they would take long]
    #[arg(long, value_name = "N", value_parser = count)]
    requests: Option<usize>,
    /// Mean arrivals in a second, or inf for all at once [default: twice what this machine can serve]
    #[arg(long, value_name = "X", value_parser = arrivals)]
    rate: Option<Arrivals>,
    /// Tokens in a prompt: one length, or a range [default: 8-64]
    #[arg(long, value_name = "N|A-B", value_parser = lengths)]
    prompt: Option<Lengths>,
    /// Tokens that a request asks for: one length, or a range [default: 8-128]
    #[arg(long = "output", id = "output_length", value_name = "N|A-B", value_parser = lengths)]
    output_length: Option<Lengths>,
    /// The most sequences in a batch [default: 8]
    #[arg(long, value_name = "N", value_parser = count)]
    max_batch: Option<usize>,
    /// The most prompt tokens in a step of the continuous policy [default: 32]
    #[arg(long, value_name = "N", value_parser = count)]
    chunk: Option<usize>,
    /// Memory for the whole model's KV cache, such as 512MiB [default: a full batch of the longest]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    kv_budget: Option<Bytes>,
    /// Tokens in a page of the cache, a multiple of 32 [default: 32]
    #[arg(long, value_name = "N", value_parser = count)]
    page_size: Option<usize>,
    /// The weights: f32, f16, bf16, q8_0 or q4_0 [default: q4_0, or the nearest to a GGUF file's]
    #[arg(long, value_name = "F", value_parser = format)]
    format: Option<Format>,
    /// The cache: f32, f16, bf16 or q8_0 [default: f16]
    #[arg(long, value_name = "F", value_parser = kv_format)]
    kv_format: Option<Format>,
    /// Layers to run; the time of fewer than all is scaled up [default: as many as defeat the caches]
    #[arg(long, value_name = "N|all", value_parser = layers)]
    layers: Option<Layers>,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl ServeArgs {
    pub fn serve(&self) -> ridgewalk::Result<Serve> {
        let default = Serve::new(read_model(&self.model)?);
        Ok(Serve {
            policies: self.policy.clone().unwrap_or(default.policies),
            requests: self.requests,
            arrivals: self.rate.unwrap_or(default.arrivals),
            prompt: self.prompt.unwrap_or(default.prompt),
            output: self.output_length.unwrap_or(default.output),
            max_batch: self.max_batch.unwrap_or(default.max_batch),
            chunk: self.chunk.unwrap_or(default.chunk),
            kv_budget: self.kv_budget,
            page_tokens: self.page_size.unwrap_or(default.page_tokens),
            format: self.format.unwrap_or(default.format),
            kv_format: self.kv_format.unwrap_or(default.kv_format),
            layers: self.layers.unwrap_or(default.layers),
            model: default.model,
        })
    }
}

fn arrivals(text: &str) -> Result<Arrivals, &'static str> {
    match text.trim().parse() {
        Ok(f64::INFINITY) => Ok(Arrivals::AllAtOnce),
        Ok(rate) => Ok(Arrivals::PerSecond(rate)),
        Err(_) => Err("write requests per second, such as 0.5, or inf for all at once"),
    }
}

fn lengths(text: &str) -> Result<Lengths, &'static str> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    match (count(least), count(most)) {
        (Ok(least), Ok(most)) if least <= most => Ok(Lengths { least, most }),
        _ => Err("write one length, or a rising range such as 16-1k"),
    }
}

fn size(text: &str) -> Result<Bytes, &'static str> {
    parse_size::parse_size(text.trim()).map(Bytes).map_err(|_| "write a size such as 512MiB or 2GB")
}

fn format(text: &str) -> Result<Format, &'static str> {
    text.trim().parse().map_err(|_| "choose one of f32, f16, bf16, q8_0 or q4_0")
}

fn kv_format(text: &str) -> Result<Format, &'static str> {
    text.trim().parse().map_err(|_| "choose one of f32, f16, bf16 or q8_0")
}
