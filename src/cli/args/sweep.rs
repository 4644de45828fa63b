//! The flags of `sweep`.

use clap::Args;
use ridgewalk::experiment::Sweep;
use ridgewalk::format::Format;
use ridgewalk::input::{counts, names};
use ridgewalk::record::{Kernel, Residence};
use ridgewalk::roofline::Shape;

use super::common::{List, Measuring, Output};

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
    /// matmul (ours), matvec (one pass over the weights for each sequence), matrixmultiply (the crate; f32),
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

fn residence(name: &str) -> Result<Residence, &'static str> {
    name.parse().map_err(|_| "choose cold or hot")
}
