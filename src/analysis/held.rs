//! One step of a model held against a device's roofs, operator by operator.

use crate::format::{Arithmetic, Encoding, Format};
use crate::model::{Load, OperatorCost, Program, Routing, Storage, Weighing};
use crate::record::{Phase, PlacedOperator, PlacedPoint, PlacedStep, Roofs, Source};
use crate::roofline::{Bound, Cost, Roofline};
use crate::units::{Bytes, FlopRate, Flops, Seconds};

/// A missing peak leaves a step open if it could add more than this share to the least time.
const NEGLIGIBLE: f64 = 0.05;

/// One step of a model.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub program: &'a Program,
    pub storage: Storage<'a>,
    pub phase: Phase,
    /// It must be valid.
    pub load: Load,
}

/// The operators of one role, and the least time that each roof allows them.
#[derive(Clone, Copy)]
pub(crate) struct HeldOperator {
    pub work: OperatorCost,
    pub arithmetic: Arithmetic,
    pub memory: Seconds,
    /// `None` if the roofs lack the peak.
    pub compute: Option<Seconds>,
    /// What a missing peak could add to `memory`.
    doubt: Seconds,
}

pub(crate) struct Held<'a> {
    pub step: Step<'a>,
    /// Of the products.
    pub arithmetic: Arithmetic,
    pub operators: Vec<HeldOperator>,
}

impl<'a> Step<'a> {
    /// The tokens that each sequence's cache holds: its context in decode, and the prompt too in prefill.
    pub fn held_tokens(self) -> usize {
        if self.phase == Phase::Prefill { self.load.span().context } else { self.load.cached }
    }

    pub fn under(self, roofs: &Roofs) -> Held<'a> {
        self.costing(self.program.costs(self.storage, &[self.load], Routing::Uniform), roofs)
    }

    /// The same for a step that took these `costs`, as one that is cut into several passes does.
    pub fn costing(self, costs: Vec<OperatorCost>, roofs: &Roofs) -> Held<'a> {
        let Self { storage, load, .. } = self;
        let products = product_arithmetic(roofs, storage.weights);
        let hold = |work: OperatorCost| {
            let arithmetic = match work.role {
                role if role.multiplies() => products,
                role if role.attends() => self.attention_arithmetic(roofs),
                _ => Arithmetic::F32,
            };
            let Cost { flops, bytes } = work.cost;
            let memory = bytes / roofs.memory_bytes_per_second;
            let peak = roofs.flops_per_second.get(&arithmetic);
            let doubt = match (peak, floor(roofs, arithmetic)) {
                (None, Some(floor)) => ((flops / floor).0 - memory.0).max(0.0),
                // With nothing known of a device's arithmetic, only one token is taken to be memory-bound.
                (None, None) if flops > Flops(0) && load.tokens() > 1 => f64::INFINITY,
                _ => 0.0,
            };
            let compute = peak.map(|&peak| flops / peak);
            HeldOperator { work, arithmetic, memory, compute, doubt: Seconds(doubt) }
        };
        Held { step: self, arithmetic: products, operators: costs.into_iter().map(hold).collect() }
    }

    /// Attention multiplies in floats, however its cache is stored.
    fn attention_arithmetic(self, roofs: &Roofs) -> Arithmetic {
        let is_latent = self.program.architecture().attention.latent.is_some();
        match self.storage.cache {
            Encoding::Format(Format::Bf16) if roofs.is_measured() && is_latent => Arithmetic::F32,
            Encoding::Format(float @ (Format::F32 | Format::Bf16)) => arithmetic(roofs, float),
            _ => arithmetic(roofs, Format::F16),
        }
    }
}

/// The arithmetic of a lone kernel, with its least time and bound unless a missing peak leaves them open.
pub(crate) fn hold_kernel(
    roofs: &Roofs,
    operands: Encoding,
    cost: Cost,
) -> (Arithmetic, Option<(Seconds, Bound)>) {
    let arithmetic = product_arithmetic(roofs, Weighing::Uniform(operands));
    let under = |peak| {
        let roofline = Roofline { bandwidth: roofs.memory_bytes_per_second, peak };
        (roofline.least_time(cost), roofline.bound(cost))
    };
    let known = roofs.flops_per_second.get(&arithmetic).copied().map(under);
    // Any peak will do for a kernel that only moves bytes.
    let least_peak = floor(roofs, arithmetic).or((cost.flops == Flops(0)).then_some(FlopRate(1.0)));
    (arithmetic, known.or(least_peak.map(under).filter(|(_, bound)| *bound == Bound::Memory)))
}

fn product_arithmetic(roofs: &Roofs, weights: Weighing) -> Arithmetic {
    match weights {
        Weighing::Uniform(Encoding::Fp8) => Arithmetic::Fp8,
        Weighing::Uniform(Encoding::Format(format)) => arithmetic(roofs, format),
        Weighing::Uniform(Encoding::Bits(bits)) => arithmetic(roofs, Format::nearest(bits)),
        Weighing::Stored(stored) => arithmetic(roofs, stored.stand_in),
    }
}

/// On a measured CPU, that of the kernels which were probed. Otherwise the format's own.
fn arithmetic(roofs: &Roofs, format: Format) -> Arithmetic {
    let has = |extension: &str| roofs.extensions.iter().any(|own| own == extension);
    match format {
        Format::F16 if !roofs.is_measured() => Arithmetic::F16,
        Format::Bf16 if !roofs.is_measured() || has("bf16") => Arithmetic::Bf16,
        Format::F32 | Format::F16 | Format::Bf16 => Arithmetic::F32,
        Format::Q4_0 if roofs.isa.starts_with("avx") && !has("vnni") => Arithmetic::Int4,
        Format::Q8_0 | Format::Q4_0 => Arithmetic::Int8,
    }
}

/// Narrow values can be widened, so a wider peak can show that work is memory-bound, but never that it is not.
fn floor(roofs: &Roofs, missing: Arithmetic) -> Option<FlopRate> {
    let wider: &[Arithmetic] = match missing {
        Arithmetic::F32 => &[],
        Arithmetic::F16 | Arithmetic::Bf16 => &[Arithmetic::F32],
        _ => &[Arithmetic::F32, Arithmetic::F16, Arithmetic::Bf16],
    };
    let peaks = wider.iter().filter_map(|wider| roofs.flops_per_second.get(wider).copied());
    peaks.max_by(|a, b| a.0.total_cmp(&b.0))
}

impl HeldOperator {
    fn least_time(self) -> Seconds {
        self.compute.filter(|&compute| compute > self.memory).unwrap_or(self.memory)
    }

    fn bound(self) -> Option<Bound> {
        let bound = if self.least_time() > self.memory { Bound::Compute } else { Bound::Memory };
        (self.doubt.0 == 0.0).then_some(bound)
    }
}

impl Held<'_> {
    /// With every operator on its roof. Where a peak is missing, on the memory roof.
    pub fn least_time(&self) -> Seconds {
        self.operators.iter().map(|operator| operator.least_time()).sum()
    }

    /// The roof that accounts for most of the least time. `None` if a missing peak could matter.
    pub fn bound(&self) -> Option<Bound> {
        let doubt: Seconds = self.operators.iter().map(|operator| operator.doubt).sum();
        let computing = self.operators.iter().filter(|it| it.bound() == Some(Bound::Compute));
        let computing: Seconds = computing.map(|operator| operator.least_time()).sum();
        let bound =
            if computing / self.least_time() > 0.5 { Bound::Compute } else { Bound::Memory };
        (doubt / self.least_time() <= NEGLIGIBLE).then_some(bound)
    }

    /// The step as a point under entry `roofs` of a record, which took `seconds` if that is known.
    pub fn point(&self, roofs: usize, source: Source, seconds: Option<Seconds>) -> PlacedPoint {
        let Step { program, storage, phase, load } = self.step;
        let (tokens, bound) = (load.tokens() as f64, self.bound());
        let operator = |held: &HeldOperator| PlacedOperator {
            name: held.work.role,
            arithmetic: held.arithmetic,
            cost: held.work.cost,
            seconds: None,
            bound: held.bound(),
        };
        let total = |amount: fn(Cost) -> u64| {
            self.operators.iter().map(|held| amount(held.work.cost)).fold(0, u64::saturating_add)
        };
        // Bandwidth alone does limit a prefill, but at a speed that nothing comes near.
        let has_ceiling = phase == Phase::Decode || bound.is_some();
        let step = PlacedStep {
            phase,
            context: load.cached,
            new_tokens: load.new_tokens,
            kv_format: storage.cache.to_string(),
            kv_cache_bytes: program.kv_bytes(
                storage.cache,
                load.sequences,
                self.step.held_tokens(),
            ),
            weight_bytes: program.weight_bytes(storage.weights),
            tokens_per_second: seconds.map(|seconds| tokens / seconds.0),
            tokens_per_second_per_sequence: seconds.map(|it| load.new_tokens as f64 / it.0),
            ceiling_tokens_per_second: has_ceiling.then(|| tokens / self.least_time().0),
            operators: self.operators.iter().map(operator).collect(),
        };
        PlacedPoint {
            roofs,
            source,
            kernel: "model".into(),
            format: Some(match storage.weights {
                Weighing::Uniform(encoding) => encoding.to_string(),
                Weighing::Stored(stored) => stored.label.clone(),
            }),
            arithmetic: Some(self.arithmetic),
            batch: Some(load.sequences),
            step: Some(step),
            forecast: None,
            import: None,
            cost: Cost {
                flops: Flops(total(|cost| cost.flops.0)),
                bytes: Bytes(total(|cost| cost.bytes.0)),
            },
            seconds,
            efficiency: seconds.filter(|_| has_ceiling).map(|it| self.least_time() / it),
            bound,
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::input::{built_in_devices, read_model};
    use crate::kernel::{Kernels, PageLayout};

    #[test]
    fn measured_roofs_imply_the_arithmetic_of_their_kernels() {
        let programs = ["llama-3.2-1b", "deepseek-v3"]
            .map(|name| read_model(name).unwrap().architecture.lower().unwrap());
        for kernels in Kernels::all() {
            let roofs = Roofs {
                isa: kernels.isa().to_string(),
                extensions: kernels.extensions().iter().map(ToString::to_string).collect(),
                profile: None,
                ..built_in_devices().remove(0)
            };
            for (&format, program) in itertools::iproduct!(Format::VARIANTS, &programs) {
                assert_eq!(arithmetic(&roofs, format), kernels.arithmetic(format), "{kernels:?}");
                let heads = program.architecture().attention.cached(None);
                let Ok(layout) = PageLayout::new(&kernels, heads, format, 256) else { continue };
                let storage = Storage::of(format, format);
                let step =
                    Step { program, storage, phase: Phase::Decode, load: Load::decode(1, 0) };
                assert_eq!(step.attention_arithmetic(&roofs), layout.arithmetic(), "{kernels:?}");
            }
        }
    }
}
