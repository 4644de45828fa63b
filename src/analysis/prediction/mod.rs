//! Whether a step fits a device, and how long it is likely to take. It sees the roofs alone.

mod llama_cpp;
mod own_kernels;

use super::held::{Held, Step};
use crate::model::Span;
use crate::record::{Band, Forecast, PlacedPoint, Roofs, Source};
use crate::units::{Bytes, Seconds};

/// What an engine is likely to take for a step.
struct Likely {
    /// For each operator of the step, with its part of `overhead`.
    operators: Vec<Seconds>,
    /// What neither more bandwidth nor faster arithmetic shortens.
    overhead: Seconds,
    /// The slowest and the fastest plausible speed, as multiples of the likely one.
    range: Band<f64>,
}

impl Likely {
    /// `None` if it depends on a missing peak.
    fn of(held: &Held, roofs: &Roofs) -> Option<Self> {
        let engine = if roofs.is_measured() { own_kernels::likely } else { llama_cpp::likely };
        held.bound().map(|_| engine(held, roofs))
    }

    fn seconds(&self) -> Seconds {
        self.operators.iter().copied().sum()
    }
}

/// `step` on the device of entry `index` of a record's roofs, which has `memory`.
pub(crate) fn predict(step: Step, (index, roofs): (usize, &Roofs), memory: Bytes) -> PlacedPoint {
    let Step { program, storage, load, .. } = step;
    let weights = program.weight_bytes(storage.weights);
    let footprint = |sequences, tokens| {
        Bytes(weights.0.saturating_add(program.kv_bytes(storage.cache, sequences, tokens).0))
    };
    let tokens = step.held_tokens();
    let fits = footprint(load.sequences, tokens) <= memory;

    let held = step.under(roofs);
    let likely = Likely::of(&held, roofs).filter(|_| fits);
    let mut point = held.point(index, Source::Predicted, likely.as_ref().map(Likely::seconds));
    let placed = point.step.as_mut().expect("the point of a step");
    placed.ceiling_tokens_per_second.take_if(|_| !fits);
    for (operator, &seconds) in
        placed.operators.iter_mut().zip(likely.iter().flat_map(|likely| &likely.operators))
    {
        operator.seconds = Some(seconds);
    }

    let range = likely.as_ref().and_then(|Likely { range, .. }| {
        let (speed, ceiling) = (placed.tokens_per_second?, placed.ceiling_tokens_per_second?);
        Some(Band { low: speed * range.low, high: ceiling.min(speed * range.high) })
    });
    let gain = |bandwidth: f64, compute: f64| {
        let mut better = roofs.clone();
        better.memory_bytes_per_second.0 *= bandwidth;
        better.flops_per_second.values_mut().for_each(|peak| peak.0 *= compute);
        Some(likely.as_ref()?.seconds() / Likely::of(&step.under(&better), &better)?.seconds())
    };
    let peak = roofs.flops_per_second.get(&held.arithmetic);
    let forecast = Forecast {
        fits,
        footprint_bytes: footprint(load.sequences, tokens),
        largest_batch: (tokens > 0 || weights > memory)
            .then(|| largest(u32::MAX as usize, |batch| footprint(batch, tokens) <= memory)),
        largest_context: largest(Span::MAX_CONTEXT, |context| {
            footprint(load.sequences, context) <= memory
        }),
        ridge: peak.map(|&peak| peak / roofs.memory_bytes_per_second),
        tokens_per_second_range: range,
        overhead_seconds: likely.as_ref().map(|likely| likely.overhead),
        gain_from_double_bandwidth: gain(2.0, 1.0),
        gain_from_double_compute: gain(1.0, 2.0),
    };
    let kernel = if roofs.is_measured() { "ridgewalk" } else { "llama.cpp" };
    PlacedPoint { kernel: kernel.into(), forecast: Some(forecast), ..point }
}

/// The largest count up to `limit` that `fits`, or 0.
fn largest(limit: usize, fits: impl Fn(usize) -> bool) -> usize {
    let bits = (0..=limit.ilog2()).rev().map(|bit| 1 << bit);
    bits.fold(0, |found, bit| {
        Some(found | bit).filter(|&more| more <= limit && fits(more)).unwrap_or(found)
    })
}
