//! The commands and their flags.

mod attention;
mod common;
mod decode;
mod place;
mod predict;
mod serve;
mod sweep;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use itertools::Itertools;

use self::attention::AttentionArgs;
pub use self::common::{Measuring, Output};
use self::decode::DecodeArgs;
use self::place::PlaceArgs;
use self::predict::PredictArgs;
use self::serve::ServeArgs;
use self::sweep::SweepArgs;

const LISTS: &str =
    "A LIST of numbers reads 1,2,4 or 1-16 or 8-64+8 or 1-512x2, and 8k means 8192.";

const EXAMPLES: &str = "Examples:\n  ridgewalk --quick --open\n  ridgewalk decode llama-3.2-1b\n  \
    ridgewalk predict llama-3.1-70b --device m4-max,h100";

fn presets() -> String {
    format!("Presets: {}.", ridgewalk::input::presets().join(", "))
}

/// Runs real LLM decode and prefill kernels on this CPU, and draws them on its measured roofline.
///
/// With no command, runs `sweep`.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = format!("{LISTS}\n\n{EXAMPLES}"))]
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
    /// Run one matmul at a range of batches, to find the ridge and the free batch
    #[command(after_help = format!("{LISTS}\n\nExamples:\n  ridgewalk --quick\n  ridgewalk sweep --format all --kernel matmul\n  ridgewalk sweep --shape 14336x4096 --format q4_0 --batch 1-32"))]
    Sweep(SweepArgs),
    /// Measure the roofs and the ridge, with the cache, one-thread and no-SIMD ceilings
    #[command(
        after_help = "Examples:\n  ridgewalk roofs\n  ridgewalk roofs --threads 1,4 --out my-roofs"
    )]
    Roofs {
        #[command(flatten)]
        measuring: Measuring,
        #[command(flatten)]
        output: Output,
    },
    /// Run one attention layer over a cold KV cache, to see what moves it where batching does not
    #[command(after_help = format!("The lists are crossed. With none given, a tour changes one thing at a time.\n{LISTS}\n\nExamples:\n  ridgewalk attention\n  ridgewalk attention --kv-heads 32,8,mla --context 1k-32kx2 --batch 1 --phase decode"))]
    Attention(AttentionArgs),
    /// Run a whole model's decode and prefill steps on random weights, for its throughput and latency
    #[command(after_help = format!("{}\n{LISTS}\n\nExamples:\n  ridgewalk decode llama-3.2-1b\n  ridgewalk decode llama-3.1-8b --format q4_0 --batch 1-32x2 --context 0,4k\n  ridgewalk decode ./config.json --layers all\n  ridgewalk decode llama-3.1-8b --speculate 1-8 --draft llama-3.2-1b", presets()))]
    Decode(DecodeArgs),
    /// Say whether a model fits a device, and how fast it is likely to run there
    #[command(after_help = format!("{}\n{LISTS}\n{}", presets(), PredictArgs::help()))]
    Predict(PredictArgs),
    /// Draw llama.cpp's measurements, or any kernel's, under the roofs, with their bound and headroom
    #[command(after_help = place::EXAMPLES)]
    Place(PlaceArgs),
    /// Serve a stream of requests with static and with continuous batching, on the real engine
    #[command(after_help = format!("{}\n\nExamples:\n  ridgewalk serve llama-3.2-1b\n  ridgewalk serve llama-3.1-8b --requests 64 --rate inf --max-batch 16\n  ridgewalk serve smollm2-135m --prompt 64-1k --kv-budget 64MiB", presets()))]
    Serve(ServeArgs),
    /// Draw a saved run again, or rank and overlay several, without measuring
    #[command(
        after_help = "Examples:\n  ridgewalk report reports/example --open\n  ridgewalk report before.json after.json\n  ridgewalk report class/"
    )]
    Report {
        /// A run.json, the folder that holds one, or a folder of runs
        #[arg(value_name = "RUN", required = true)]
        runs: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Print a script that lets a shell complete ridgewalk's commands and flags
    #[command(
        after_help = "Examples:\n  source <(ridgewalk completions bash)\n  ridgewalk completions fish > ~/.config/fish/completions/ridgewalk.fish"
    )]
    Completions {
        /// The shell to write it for
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}
