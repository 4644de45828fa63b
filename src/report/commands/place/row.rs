//! An imported point with its roofs, and the words for its parts.

use std::collections::HashSet;

use crate::record::{Disturbance, Import, Phase, PlacedPoint, Record, Remedy, Roofs, Source};
use crate::report::figures::Share;
use crate::report::words;
use crate::roofline::Bound;
use crate::units::{Bandwidth, FlopRate, Seconds, three_digits};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub roofs: &'a Roofs,
    pub point: &'a PlacedPoint,
    pub import: &'a Import,
    pub seconds: Seconds,
    /// Only a closure, which ridgewalk times itself, can be known to be.
    pub is_preempted: bool,
}

impl<'a> Row<'a> {
    pub fn all(record: &'a Record) -> Vec<Self> {
        let preempted = record.findings.disturbances.iter().flat_map(|it| match it {
            Disturbance::Preempted { points, .. } => &points[..],
            _ => &[],
        });
        let preempted: HashSet<_> = preempted.collect();
        let row = |(index, point): (usize, &'a PlacedPoint)| {
            let (import, seconds) = (point.import.as_ref()?, point.seconds?);
            let is_preempted = preempted.contains(&index);
            Some(Self { roofs: &record.roofs[point.roofs], point, import, seconds, is_preempted })
        };
        record.placed.iter().enumerate().filter_map(row).collect()
    }

    pub fn name(&self) -> String {
        words::clip(&words::printable(&self.import.name), 24)
    }

    /// With its sequences, if there are several.
    pub fn full_name(&self) -> String {
        match self.point.batch {
            Some(batch @ 2..) => format!("{} at batch {batch}", self.name()),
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

    pub fn marked(&self, figure: impl std::fmt::Display) -> String {
        words::flagged(self.is_preempted, figure)
    }

    pub fn mbu(&self) -> Share {
        Share::mbu(self.bandwidth(), self.roofs.memory_bytes_per_second)
    }

    pub fn mfu(&self) -> Option<Share> {
        Some(Share::mfu(self.flop_rate(), self.peak()?))
    }

    /// Where the bound of decode is open, the memory roof is the only one known.
    pub fn share(&self) -> Option<Share> {
        match (&self.point.step, self.point.bound) {
            (Some(step), _) => {
                Some(Share::of_ceiling(step.tokens_per_second?, step.ceiling_tokens_per_second?))
            }
            (None, Some(Bound::Compute)) => self.mfu(),
            (None, _) => self.point.efficiency.map(|_| self.mbu()),
        }
    }

    /// Such as `62% of the memory roof`.
    pub fn standing(&self) -> Option<String> {
        Some(format!("{} of the {} roof", self.share()?, self.point.bound.unwrap_or(Bound::Memory)))
    }

    /// Its remedy, short enough for a table.
    pub fn hint(&self) -> Option<String> {
        let hint = match self.import.remedy? {
            Remedy::CheckCounts => "check the counts",
            Remedy::FewerBytes => "fewer bytes",
            Remedy::SmallerCache => "smaller KV cache",
            Remedy::BetterStreaming => "better streaming",
            Remedy::CheaperArithmetic => "narrower types",
            Remedy::BetterKernels => "better kernels",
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
