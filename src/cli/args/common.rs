//! The flags and values that several commands share.

use std::path::PathBuf;

use clap::Args;
use ridgewalk::experiment::Settings;
use ridgewalk::format::Format;
use ridgewalk::input::{counts, names};
use ridgewalk::kernel::{DotProducts, Isa, Kernels};
use ridgewalk::machine::Machine;
use ridgewalk::record::Streaming;

/// One value of a flag. The alias keeps clap from reading a `Vec` as a repeated flag.
pub type List<T> = Vec<T>;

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
    /// Force the kernels' read pattern, such as 1x8k or 4x0: streams by prefetch distance [default: the fastest here]
    #[arg(long, value_name = "THIN[,TALL[,ATTENTION]]")]
    streams: Option<Streaming>,
    /// Take few samples, for a rough answer in seconds
    #[arg(long)]
    quick: bool,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Measuring {
    /// For a command that takes no list of them.
    pub fn one_thread_count(&self) -> ridgewalk::Result<Option<usize>> {
        match self.threads.as_deref() {
            None => Ok(None),
            Some(&[threads]) => Ok(Some(threads)),
            _ => {
                Err(ridgewalk::Error::Invalid("give --threads one thread count, not a list".into()))
            }
        }
    }

    pub fn settings(&self, machine: &Machine) -> ridgewalk::Result<Settings> {
        let default = Settings::for_machine(machine);
        let dot_products = if self.no_dot { DotProducts::Off } else { DotProducts::Native };
        let kernels = Kernels::new(self.isa, dot_products)?;
        Ok(Settings {
            threads: self.threads.clone().unwrap_or(default.threads),
            kernels: match self.streams {
                Some(streaming) => kernels.with_streaming(streaming)?,
                None => kernels,
            },
            quick: self.quick,
            seed: self.seed,
            ..default
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The folder for run.json, report.html, the CSV and the SVG files [default: a new one under reports/]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub out: Option<PathBuf>,
    /// Print every table and note, as the page has them
    #[arg(short, long)]
    pub verbose: bool,
    /// Print only the record, as JSON
    #[arg(long)]
    pub json: bool,
    /// Open report.html in the browser
    #[arg(long)]
    pub open: bool,
    /// A name for the run
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub label: Option<String>,
}

pub fn count(text: &str) -> Result<usize, &'static str> {
    match counts(text).as_deref() {
        Ok(&[count]) => Ok(count),
        _ => Err("write one whole number below a billion, such as 128 or 4k"),
    }
}

pub fn kv_formats(text: &str) -> Result<List<Format>, &'static str> {
    let all = text.trim().eq_ignore_ascii_case("all");
    names(if all { "f32,f16,bf16,q8_0" } else { text })
        .map_err(|_| "choose from f32, f16, bf16, q8_0 or all")
}

fn isa(name: &str) -> Result<Isa, &'static str> {
    if name.eq_ignore_ascii_case("auto") {
        return Ok(Kernels::best().isa());
    }
    name.parse().map_err(|_| "choose from auto, avx512, avx2, neon or portable")
}
