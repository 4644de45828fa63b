//! What llama.cpp reaches on a GPU, fitted to the speeds that owners have published.
//!
//! `tests/calibration.rs` fits these figures again from `tests/data/published.tsv`, and fails if they differ.

use super::Likely;
use crate::analysis::held::{Held, HeldOperator};
use crate::format::Arithmetic;
use crate::record::{Backend, Band, Roofs};
use crate::roofline::Bound;
use crate::units::Seconds;

const SHARE_OF_BANDWIDTH: f64 = 0.818;
/// Launching a layer's kernels, and waiting for the small ones.
const CUDA_LAYER: Seconds = Seconds(60e-6);
const METAL_LAYER: Seconds = Seconds(154e-6);
const SHARE_OF_INTEGER_PEAK: f64 = 0.17;
const SHARE_OF_FLOAT_PEAK: f64 = 0.58;

/// Published speeds over likely ones: the 5th and 95th percentile for one token, and the extremes for a prompt.
const ONE_TOKEN: Band<f64> = Band { low: 0.7, high: 1.26 };
const PROMPT: Band<f64> = Band { low: 0.48, high: 1.56 };

pub(super) fn likely(held: &Held, roofs: &Roofs) -> Likely {
    let layers = held.step.program.architecture().layers.len() as f64;
    // No speed was fitted on any other backend, so its range takes in both.
    let [least, most] = match roofs.profile.as_ref().and_then(|profile| profile.backend) {
        Some(Backend::Cuda) => [CUDA_LAYER; 2],
        Some(Backend::Metal) => [METAL_LAYER; 2],
        None => [CUDA_LAYER, METAL_LAYER],
    }
    .map(|layer| layer * layers);
    let overhead = (least + most) * 0.5;

    let calls: usize = held.operators.iter().map(|operator| operator.work.calls).sum();
    let time = |it: &HeldOperator| working(it) + overhead * (it.work.calls as f64 / calls as f64);
    let work: Seconds = held.operators.iter().map(working).sum();
    let range = match held.bound() {
        _ if held.step.load.tokens() == 1 => ONE_TOKEN,
        Some(Bound::Memory) => Band { low: PROMPT.low, ..ONE_TOKEN },
        _ => PROMPT,
    };
    Likely {
        operators: held.operators.iter().map(time).collect(),
        overhead,
        range: Band {
            low: range.low * ((work + overhead) / (work + most)),
            high: range.high * ((work + overhead) / (work + least)),
        },
    }
}

fn working(operator: &HeldOperator) -> Seconds {
    let share = match operator.arithmetic {
        Arithmetic::Int8 | Arithmetic::Int4 => SHARE_OF_INTEGER_PEAK,
        _ => SHARE_OF_FLOAT_PEAK,
    };
    let computing = operator.compute.unwrap_or_default().0 / share;
    Seconds(computing.max(operator.memory.0 / SHARE_OF_BANDWIDTH))
}
