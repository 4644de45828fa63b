//! What ridgewalk's own kernels reach under measured roofs.
//!
//! `benches/predict.py` holds these figures against `decode`. Work that earns no FLOPs is priced in
//! operations at the f32 peak, so that it follows the CPU's speed and its threads.

use super::Likely;
use crate::analysis::held::{Held, HeldOperator, Step};
use crate::format::{Arithmetic, Encoding};
use crate::model::{Routing, Storage, Weighing};
use crate::record::{Band, Roofs};
use crate::roofline::Bound;
use crate::units::Seconds;

const SHARE_OF_BANDWIDTH: f64 = 0.95;
const SHARE_OF_FLOAT_PEAK: f64 = 0.96;
/// Block scales take multiply slots too.
const SHARE_OF_INTEGER_PEAK: f64 = 0.77;
/// Of both roofs: the softmax comes between its two products.
const SHARE_IN_ATTENTION: f64 = 0.76;
/// Loading and computing add up as a p-norm, where 1 is no overlap and infinity a perfect one.
const OVERLAP: f64 = 3.7;
/// Handing an operator to the threads, and starting its stream.
const CALL: Seconds = Seconds(2.2e-6);
/// For each value that enters or leaves a product: to pack it, and for the norms and activations around it.
const PACKING: f64 = 53.0;
const ELEMENTWISE: f64 = 75.0;
/// For each query head of a sequence, however short its context. Further new tokens share its set-up and its tiles.
const QUERY: f64 = 65e3;
const SHARE_OF_FURTHER_TOKEN: f64 = 1.0 / 3.0;
/// The range allows this error, on top of how far the roofs moved.
const ERROR: f64 = 0.1;

pub(super) fn likely(held: &Held, roofs: &Roofs) -> Likely {
    let Step { program, load, .. } = held.step;
    // A run without an f32 peak cannot be saved, but a caller can build such roofs.
    let operation = roofs.flops_per_second.get(&Arithmetic::F32).map_or(0.0, |it| it.0.recip());
    let values = activations(held.step);
    let is_elementwise = |it: &&HeldOperator| !it.work.role.multiplies() && !it.work.role.attends();
    let elementwise_calls: usize =
        held.operators.iter().filter(is_elementwise).map(|it| it.work.calls).sum();
    let per_elementwise_call = ELEMENTWISE * values.iter().sum::<f64>() / elementwise_calls as f64;
    let tokens = 1.0 + SHARE_OF_FURTHER_TOKEN * (load.new_tokens - 1) as f64;
    let queries = tokens * (load.sequences * program.architecture().attention.heads) as f64;

    let time = |(operator, values): (&HeldOperator, &f64)| {
        let (role, calls) = (operator.work.role, operator.work.calls as f64);
        let unearned = match role {
            _ if role.multiplies() => PACKING * values,
            _ if role.attends() => QUERY * queries * calls,
            _ => per_elementwise_call * calls,
        };
        streaming(operator) + Seconds(unearned * operation) + CALL * calls
    };
    let calls: usize = held.operators.iter().map(|operator| operator.work.calls).sum();
    let drift = drift(held, roofs);
    Likely {
        operators: held.operators.iter().zip(&values).map(time).collect(),
        overhead: CALL * calls as f64,
        range: Band { low: drift.low * (1.0 - ERROR), high: drift.high * (1.0 + ERROR) },
    }
}

/// For each operator, the values of X and Y in its products: all that it moves if weights take no room.
fn activations(Step { program, storage, load, .. }: Step) -> Vec<f64> {
    let weightless = Storage { weights: Weighing::Uniform(Encoding::Bits(0.0)), ..storage };
    let costs = program.costs(weightless, &[load], Routing::Uniform).into_iter();
    costs.map(|it| if it.role.multiplies() { it.cost.bytes.0 as f64 / 4.0 } else { 0.0 }).collect()
}

fn streaming(operator: &HeldOperator) -> Seconds {
    let [of_memory, of_peak] = match operator.arithmetic {
        _ if operator.work.role.attends() => [SHARE_IN_ATTENTION; 2],
        Arithmetic::Int8 | Arithmetic::Int4 => [SHARE_OF_BANDWIDTH, SHARE_OF_INTEGER_PEAK],
        _ => [SHARE_OF_BANDWIDTH, SHARE_OF_FLOAT_PEAK],
    };
    let sides = [operator.memory.0 / of_memory, operator.compute.unwrap_or_default().0 / of_peak];
    Seconds(sides.iter().map(|side| side.powf(OVERLAP)).sum::<f64>().powf(OVERLAP.recip()))
}

/// The band of the roof that limits the step, as multiples of that roof.
fn drift(held: &Held, roofs: &Roofs) -> Band<f64> {
    let peak = roofs.flops_per_second.get(&held.arithmetic);
    match peak.zip(roofs.spread.flops_per_second.get(&held.arithmetic)) {
        Some((&peak, band)) if held.bound() == Some(Bound::Compute) => {
            Band { low: band.low / peak, high: band.high / peak }
        }
        _ => {
            let (roof, band) =
                (roofs.memory_bytes_per_second, roofs.spread.memory_bytes_per_second);
            Band { low: band.low / roof, high: band.high / roof }
        }
    }
}
