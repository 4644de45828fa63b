//! An imported point with its roofs, and the words for its parts.

use crate::record::{Import, Phase, PlacedPoint, Record, Remedy, Roofs, Source};
use crate::report::words;
use crate::units::{Bandwidth, FlopRate, Seconds, three_digits};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub roofs: &'a Roofs,
    pub point: &'a PlacedPoint,
    pub import: &'a Import,
    pub seconds: Seconds,
}

impl<'a> Row<'a> {
    pub fn all(record: &'a Record) -> Vec<Self> {
        let row = |point: &'a PlacedPoint| {
            let (import, seconds) = (point.import.as_ref()?, point.seconds?);
            Some(Self { roofs: &record.roofs[point.roofs], point, import, seconds })
        };
        record.placed.iter().filter_map(row).collect()
    }

    pub fn name(&self) -> String {
        words::clip(&words::printable(&self.import.name), 24)
    }

    /// With its sequences, if there are several.
    pub fn full_name(&self) -> String {
        match self.point.batch {
            Some(batch @ 2..) => format!("{} with {batch} sequences", self.name()),
            _ => self.name(),
        }
    }

    /// `None` for a kernel.
    pub fn phase(&self) -> Option<Phase> {
        Some(self.point.step.as_ref()?.phase)
    }

    /// Such as `q4_0 weights, f16 cache`.
    pub fn storage(&self) -> Option<String> {
        let (format, step) = (self.point.format.as_ref()?, self.point.step.as_ref()?);
        Some(format!("{} weights, {} cache", words::name(format), words::name(&step.kv_format)))
    }

    pub fn flop_rate(&self) -> FlopRate {
        self.point.cost.flops / self.seconds
    }

    pub fn bandwidth(&self) -> Bandwidth {
        self.point.cost.bytes / self.seconds
    }

    /// The peak of its arithmetic.
    pub fn peak(&self) -> Option<FlopRate> {
        self.roofs.flops_per_second.get(&self.point.arithmetic?).copied()
    }

    pub fn tokens_per_second(&self) -> Option<String> {
        self.point.step.as_ref()?.tokens_per_second.map(three_digits)
    }

    pub fn ceiling(&self) -> Option<String> {
        self.point.step.as_ref()?.ceiling_tokens_per_second.map(three_digits)
    }

    /// Otherwise it is a library user's closure, timed between probes of its roofs.
    pub fn is_imported(&self) -> bool {
        self.point.source == Source::Imported
    }

    pub fn is_above(&self) -> bool {
        self.import.remedy == Some(Remedy::CheckCounts)
    }

    /// Such as `62% of the memory roof`. Where the bound is open, that roof is the only one known.
    pub fn standing(&self) -> Option<String> {
        let roof = self.point.bound.map_or("memory".into(), |bound| bound.to_string());
        Some(format!("{} of the {roof} roof", words::percent(self.point.efficiency?)))
    }

    /// Its remedy, short enough for a table.
    pub fn hint(&self) -> Option<String> {
        let hint = match self.import.remedy? {
            Remedy::CheckCounts => "check counts",
            Remedy::FewerBytes => "fewer bytes",
            Remedy::SmallerCache => "smaller cache",
            Remedy::BetterStreaming => "stream better",
            Remedy::CheaperArithmetic => "cheaper maths",
            Remedy::BetterKernels => "tune kernels",
        };
        Some(hint.into())
    }
}

/// Such as `2 threads`, or a data sheet's name.
pub fn site(roofs: &Roofs) -> String {
    if roofs.is_measured() {
        words::count(roofs.threads, "thread")
    } else {
        words::name(&roofs.device)
    }
}
