//! A test as the passes over the weights that the engine made.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::format::Format;
use crate::input::timings::{EngineTest, Work};
use crate::model::{Load, OperatorCost, Program, Role, Routing, Storage};
use crate::roofline::Cost;
use crate::units::{Bytes, Flops};

/// In a whole file. At 50 tokens a second, that is five hours of generation.
const MAX_PASSES: usize = 1 << 20;
/// Operations or bytes in a test, so that their sums stay within a u64.
const MAX_COUNT: f64 = 4e18;

/// Fails if counting the tests would take long, or overflow.
pub fn check_size(tests: &[EngineTest], program: &Program) -> Result<()> {
    let mut passes = 0;
    for EngineTest { place, work, .. } in tests {
        let prompts = work.sequences * work.prompt;
        let prompt_passes = prompts.div_ceil(work.call_tokens) + prompts / work.pass_tokens;
        passes += work.generated + prompt_passes + work.sequences;
        // No token costs more than the last does on its own, in the widest format.
        let last = Load::decode(1, work.depth + work.prompt + work.generated);
        let costs = program.costs(Storage::of(Format::F32, Format::F32), &[last], Routing::Uniform);
        let each: f64 = costs.iter().map(|it| it.cost.flops.0.max(it.cost.bytes.0) as f64).sum();
        let tokens = prompts + work.sequences * work.generated;
        if passes > MAX_PASSES || each * tokens as f64 > MAX_COUNT {
            return Err(Error::Invalid(format!(
                "by {place}, the file has more than {MAX_PASSES} steps, or a test of more than \
                 {MAX_COUNT:e} operations; split it, or run shorter tests"
            )));
        }
    }
    Ok(())
}

/// The costs of many passes, by role.
#[derive(Default)]
struct Totals(BTreeMap<Role, OperatorCost>);

impl Totals {
    fn add(&mut self, costs: impl IntoIterator<Item = OperatorCost>) {
        for pass in costs {
            let add = |sum: &mut OperatorCost| {
                sum.cost.flops = sum.cost.flops + pass.cost.flops;
                sum.cost.bytes = sum.cost.bytes + pass.cost.bytes;
            };
            self.0.entry(pass.role).and_modify(add).or_insert(pass);
        }
    }

    fn over(self, steps: usize) -> Vec<OperatorCost> {
        let share = |count: u64| (count + steps as u64 / 2) / steps as u64;
        let mean = |sum: OperatorCost| OperatorCost {
            cost: Cost {
                flops: Flops(share(sum.cost.flops.0)),
                bytes: Bytes(share(sum.cost.bytes.0)),
            },
            ..sum
        };
        self.0.into_values().map(mean).collect()
    }
}

/// All the prompts. They are laid end to end, and cut into calls and those into passes.
pub fn prompts(work: Work, program: &Program, storage: Storage) -> Vec<OperatorCost> {
    let (mut totals, all) = (Totals::default(), work.sequences * work.prompt);
    for call in (0..all).step_by(work.call_tokens) {
        let call_end = all.min(call + work.call_tokens);
        for start in (call..call_end).step_by(work.pass_tokens) {
            let end = call_end.min(start + work.pass_tokens);
            let piece = |sequence: usize| {
                let (first, past) = (sequence * work.prompt, (sequence + 1) * work.prompt);
                let (from, to) = (start.max(first), end.min(past));
                let has_logits = to == past || (work.logits_each_call && to == call_end);
                Load {
                    sequences: 1,
                    cached: work.depth + from - first,
                    new_tokens: to - from,
                    outputs: has_logits.into(),
                }
            };
            let loads: Vec<_> =
                (start / work.prompt..end.div_ceil(work.prompt)).map(piece).collect();
            totals.add(program.costs(storage, &loads, Routing::Uniform));
        }
    }
    totals.over(1)
}

/// The generation, over a cache that grows with each token, shared out among `steps`.
pub fn generation(
    work: Work,
    program: &Program,
    storage: Storage,
    steps: usize,
) -> Vec<OperatorCost> {
    let costs = |loads: &[Load]| program.costs(storage, loads, Routing::Uniform);
    let mut totals = Totals::default();
    for own in work.prompt..work.prompt + work.generated {
        let mut step = costs(&[Load::decode(work.sequences, work.depth + own)]);
        if work.shared_depth {
            // Every sequence attends to the shared prompt, but it need only be read once.
            let once = [Load::decode(1, work.depth + own), Load::decode(work.sequences - 1, own)];
            for (operator, read) in step.iter_mut().zip(costs(&once)) {
                operator.cost.bytes = read.cost.bytes;
            }
        }
        totals.add(step);
    }
    totals.over(steps)
}
