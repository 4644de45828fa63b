//! A measurement as a point under its roofs.

use super::passes;
use super::subject::Subject;
use crate::analysis::{self, Step};
use crate::input::timings::{EngineTest, KernelTiming, Work};
use crate::model::Load;
use crate::record::{Import, Phase, PlacedPoint, Remedy, Roofs, Source};
use crate::roofline::Bound;
use crate::units::{Bytes, Seconds};

pub fn of_kernel(kernel: &KernelTiming, index: usize, roofs: &Roofs) -> PlacedPoint {
    let KernelTiming { cost, seconds, .. } = *kernel;
    let (arithmetic, least) = analysis::hold_kernel(roofs, kernel.operands, cost);
    let point = PlacedPoint {
        roofs: index,
        source: Source::Imported,
        kernel: kernel.name.clone(),
        format: None,
        arithmetic: Some(arithmetic),
        batch: None,
        step: None,
        forecast: None,
        import: None,
        cost,
        seconds: Some(seconds),
        efficiency: least.map(|(least, _)| least / seconds),
        bound: least.map(|(_, bound)| bound),
    };
    judged(point, kernel.name.clone(), 1)
}

/// Generation becomes its mean step. A test that has a prompt stays whole.
pub fn of_test(test: &EngineTest, subject: &Subject, index: usize, roofs: &Roofs) -> PlacedPoint {
    let (work, program, storage) = (test.work, &subject.program, subject.storage());
    let (phase, steps) =
        if work.prompt > 0 { (Phase::Prefill, 1) } else { (Phase::Decode, work.generated) };
    let new_tokens = (work.prompt + work.generated) / steps;
    let load = Load { new_tokens, ..Load::decode(work.sequences, work.depth) };
    // The two parts are held apart, since each has its own bound.
    let mut costs = passes::prompts(work, program, storage);
    costs.extend(passes::generation(work, program, storage, steps));

    let held = Step { program, storage, phase, load }.costing(costs, roofs);
    let seconds = Seconds(test.seconds.0 / steps as f64);
    let mut point = held.point(index, Source::Imported, Some(seconds));
    point.kernel = "llama.cpp".into();
    if let Some(step) = &mut point.step {
        step.kv_format = subject.cache_name.clone();
        if work.shared_depth {
            step.kv_cache_bytes = program.kv_bytes(storage.cache, 1, work.depth);
        }
    }
    judged(point, test_name(work), steps)
}

/// As llama-bench writes it.
fn test_name(Work { prompt, generated, depth, shared_depth, .. }: Work) -> String {
    let tokens = match (prompt, generated) {
        (_, 0) => format!("pp{prompt}"),
        (0, _) => format!("tg{generated}"),
        _ => format!("pp{prompt}+tg{generated}"),
    };
    match (depth, shared_depth) {
        (0, _) => tokens,
        (_, false) => format!("{tokens} @ d{depth}"),
        (_, true) => format!("{tokens} @ shared d{depth}"),
    }
}

/// Adds its headroom and its remedy. It is the mean of so many `steps`.
pub fn judged(point: PlacedPoint, name: String, steps: usize) -> PlacedPoint {
    let headroom = point.efficiency.map(f64::recip);
    PlacedPoint { import: Some(Import { name, steps, headroom, remedy: remedy(&point) }), ..point }
}

fn remedy(point: &PlacedPoint) -> Option<Remedy> {
    let efficiency = point.efficiency?;
    if efficiency > 1.0 {
        return Some(Remedy::CheckCounts);
    }
    let operators = point.step.iter().flat_map(|step| &step.operators);
    let cache: Bytes = operators.filter(|it| it.name.attends()).map(|it| it.cost.bytes).sum();
    Some(match (point.bound?, efficiency >= Remedy::NEAR) {
        (Bound::Memory, true) if cache / point.cost.bytes > 0.5 => Remedy::SmallerCache,
        (Bound::Memory, true) => Remedy::FewerBytes,
        (Bound::Memory, false) => Remedy::BetterStreaming,
        (Bound::Compute, true) => Remedy::CheaperArithmetic,
        (Bound::Compute, false) => Remedy::BetterKernels,
    })
}
