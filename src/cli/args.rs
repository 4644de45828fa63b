//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ridgewalk::experiment::{Attention, Settings, Sweep};
use ridgewalk::format::Format;
use ridgewalk::input::{counts, kv_heads, names};
use ridgewalk::kernel::{DotProducts, Isa, Kernels};
use ridgewalk::machine::Machine;
use ridgewalk::model::KvHeads;
use ridgewalk::record::{AttentionKernel, Kernel, Phase, Residence};
use ridgewalk::roofline::Shape;

/// One value of a flag. The alias keeps clap from reading a `Vec` as a repeated flag.
type List<T> = Vec<T>;

const LISTS: &str =
    "A LIST of numbers reads 1,2,4 or 1-16 or 8-64+8 or 1-512x2, and 8k means 8192.";

/// Runs real LLM decode and prefill kernels on this CPU, and draws them on its measured roofline.
///
/// With no command, runs `sweep`.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = LISTS)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    sweep: SweepArgs,
}

impl Cli {
    pub fn command(self) -> Command {
        self.command.unwrap_or(Command::Sweep(self.sweep))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Multiply one weight matrix at a range of batches, to see how far batching is free
    #[command(after_help = format!("{LISTS}\n\nExamples:\n  ridgewalk --quick\n  ridgewalk sweep --format all --kernel matmul\n  ridgewalk sweep --shape 14336x4096 --format q4_0 --batch 1-32"))]
    Sweep(SweepArgs),
    /// Measure the roofs, with the cache, one-thread and no-SIMD ceilings
    #[command(after_help = "Example:\n  ridgewalk roofs --threads 1,4")]
    Roofs {
        #[command(flatten)]
        measuring: Measuring,
        #[command(flatten)]
        output: Output,
    },
    /// Run one attention layer over a cold KV cache, to see what moves it where batching does not
    #[command(after_help = format!("The lists are crossed. With none given, a tour changes one thing at a time.\n{LISTS}\n\nExamples:\n  ridgewalk attention\n  ridgewalk attention --kv-heads 32,8,mla --context 1k-32kx2 --batch 1 --phase decode"))]
    Attention(AttentionArgs),
    /// Draw a saved run again, without measuring
    #[command(after_help = "Example:\n  ridgewalk report reports/example/run.json")]
    Report {
        /// A run.json, or the folder that holds one
        run: PathBuf,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
pub struct SweepArgs {
    /// The weight matrix, outputs by inputs [default: 4096x4096, or what fits the cache when hot]
    #[arg(long, value_name = "NxK", allow_hyphen_values = true)]
    shape: Option<Shape>,
    /// Weight formats: f32, f16, bf16, q8_0, q4_0 or all [default: f32,f16]
    #[arg(long, value_name = "LIST", value_parser = names::<Format>)]
    format: Option<List<Format>>,
    /// Rows of X: one token each of so many sequences (decode), or so many tokens of one prompt
    /// (prefill) [default: 1-512x2, with the slow kernels stopping sooner]
    #[arg(long, value_name = "LIST", value_parser = counts, allow_hyphen_values = true)]
    batch: Option<List<usize>>,
    /// matmul (ours), matvec (one product for each sequence), matrixmultiply (the crate; f32),
    /// naive (three loops; f32) or all [default: matmul,matvec,matrixmultiply]
    #[arg(long, value_name = "LIST", value_parser = names::<Kernel>)]
    kernel: Option<List<Kernel>>,
    /// cold: weights come from DRAM, as a real model's do; hot: they stay in cache
    #[arg(long, value_name = "cold|hot", default_value = "cold", value_parser = residence)]
    cache: Residence,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl SweepArgs {
    pub fn sweep(&self) -> Sweep {
        let default = Sweep::default();
        Sweep {
            shape: self.shape,
            formats: self.format.clone().unwrap_or(default.formats),
            kernels: self.kernel.clone().unwrap_or(default.kernels),
            batches: self.batch.clone(),
            cache: self.cache,
        }
    }
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct AttentionArgs {
    /// Query heads
    #[arg(long, value_name = "N", default_value_t = Attention::default().heads, value_parser = count)]
    heads: usize,
    /// KV heads: divisors of the query heads, or mla for one latent of 576 [default: a quarter]
    #[arg(long, value_name = "LIST", value_parser = kv_heads)]
    kv_heads: Option<List<KvHeads>>,
    /// The width of a head
    #[arg(long, value_name = "N", default_value_t = Attention::default().head_dim, value_parser = count)]
    head_dim: usize,
    /// A sliding window of so many tokens [default: none]
    #[arg(long, value_name = "N", value_parser = count)]
    window: Option<usize>,
    /// Tokens in each sequence's cache [default: 2k]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    context: Option<List<usize>>,
    /// Sequences in a decode step; prefill takes one [default: 1,4,16]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    batch: Option<List<usize>>,
    /// Formats of the cache: f32, f16, bf16, q8_0 or all [default: f16]
    #[arg(long, value_name = "LIST", value_parser = kv_formats)]
    kv_format: Option<List<Format>>,
    /// flash (fused), paged (the same over scattered pages), naive (writes out the scores) or all
    /// [default: flash,paged]
    #[arg(long, value_name = "LIST", value_parser = names::<AttentionKernel>)]
    kernel: Option<List<AttentionKernel>>,
    /// decode, prefill or all [default: decode, and prefill at contexts up to 4k]
    #[arg(long, value_name = "LIST", value_parser = names::<Phase>)]
    phase: Option<List<Phase>>,
    /// Queries for each sequence in a decode step: a few, as in speculative decoding
    #[arg(long, value_name = "N", default_value_t = Attention::default().new_tokens, value_parser = count)]
    new_tokens: usize,
    /// Tokens in a page of the cache, a multiple of 32
    #[arg(long, value_name = "N", default_value_t = Attention::default().page_tokens, value_parser = count)]
    page_size: usize,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl AttentionArgs {
    pub fn attention(&self) -> Attention {
        Attention {
            heads: self.heads,
            kv_heads: self.kv_heads.clone(),
            head_dim: self.head_dim,
            window: self.window,
            contexts: self.context.clone(),
            batches: self.batch.clone(),
            formats: self.kv_format.clone(),
            kernels: self.kernel.clone(),
            phases: self.phase.clone(),
            new_tokens: self.new_tokens,
            page_tokens: self.page_size,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub struct Measuring {
    /// Thread counts, each with roofs of its own [default: the physical cores]
    #[arg(long, value_name = "LIST", value_parser = counts, allow_hyphen_values = true)]
    threads: Option<List<usize>>,
    /// The instruction set: auto, avx512, avx2, neon or portable
    #[arg(long, default_value = "auto", value_parser = isa)]
    isa: Isa,
    /// Leave the bf16 and int8 dot-product instructions unused, as on an older CPU
    #[arg(long)]
    no_dot: bool,
    /// Take few samples, for a rough answer in seconds
    #[arg(long)]
    quick: bool,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Measuring {
    pub fn settings(&self, machine: &Machine) -> ridgewalk::Result<Settings> {
        let default = Settings::for_machine(machine);
        Ok(Settings {
            threads: self.threads.clone().unwrap_or(default.threads),
            kernels: Kernels::new(
                self.isa,
                if self.no_dot { DotProducts::Off } else { DotProducts::Native },
            )?,
            quick: self.quick,
            seed: self.seed,
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The folder for run.json, points.csv and roofline.svg [default: a new one under reports/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print only the record, as JSON
    #[arg(long)]
    pub json: bool,
    /// A name for the run
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub label: Option<String>,
}

fn count(text: &str) -> Result<usize, &'static str> {
    match counts(text).as_deref() {
        Ok(&[count]) => Ok(count),
        _ => Err("write one whole number below a billion, such as 128 or 4k"),
    }
}

fn kv_formats(text: &str) -> Result<List<Format>, &'static str> {
    let all = text.trim().eq_ignore_ascii_case("all");
    names(if all { "f32,f16,bf16,q8_0" } else { text })
        .map_err(|_| "choose from f32, f16, bf16, q8_0 or all")
}

fn residence(name: &str) -> Result<Residence, &'static str> {
    name.parse().map_err(|_| "choose cold or hot")
}

fn isa(name: &str) -> Result<Isa, &'static str> {
    if name.eq_ignore_ascii_case("auto") {
        return Ok(Kernels::best().isa());
    }
    name.parse().map_err(|_| "choose from auto, avx512, avx2, neon or portable")
}
