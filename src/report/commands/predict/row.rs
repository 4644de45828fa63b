//! A predicted point with its device, and the words for its parts.

use itertools::Itertools;

use crate::record::{Forecast, Origin, Phase, PlacedPoint, PlacedStep, Profile, Record, Roofs};
use crate::report::figures::{self, Shown};
use crate::report::words;
use crate::roofline::Roofline;
use crate::units::{Bytes, FlopRate, three_digits};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub device: &'a str,
    pub roofs: &'a Roofs,
    pub profile: &'a Profile,
    pub point: &'a PlacedPoint,
    pub step: &'a PlacedStep,
    pub forecast: &'a Forecast,
    pub batch: usize,
}

/// A short name for each entry of the roofs. No two are alike.
pub fn device_names(record: &Record) -> Vec<String> {
    let own = |roofs: &Roofs| match &roofs.profile {
        Some(Profile { origin: Origin::Measured, .. }) => "this machine".into(),
        Some(Profile { origin: Origin::Saved, description: Some(label), .. }) => words::name(label),
        _ => words::name(&roofs.device),
    };
    let marks: [fn(usize, &Roofs) -> String; 2] = [
        |_, roofs| if roofs.is_measured() { format!(" ({}t)", roofs.threads) } else { "".into() },
        |index, _| format!(" #{}", index + 1),
    ];
    marks.iter().fold(record.roofs.iter().map(own).collect_vec(), |names, mark| {
        let counts = names.iter().counts();
        let names = names.iter().zip(&record.roofs).enumerate();
        let distinct = |(index, (name, roofs)): (_, (&String, _))| match counts[name] {
            1 => name.clone(),
            _ => format!("{name}{}", mark(index, roofs)),
        };
        names.map(distinct).collect()
    })
}

impl<'a> Row<'a> {
    pub fn all(record: &'a Record, names: &'a [String]) -> Vec<Self> {
        let row = |point: &'a PlacedPoint| {
            let roofs = &record.roofs[point.roofs];
            Some(Self {
                device: &names[point.roofs],
                roofs,
                profile: roofs.profile.as_ref()?,
                point,
                step: point.step.as_ref()?,
                forecast: point.forecast.as_ref()?,
                batch: point.batch?,
            })
        };
        record.placed.iter().filter_map(row).collect()
    }

    pub fn is_decode(&self) -> bool {
        self.step.phase == Phase::Decode
    }

    pub fn format(&self) -> String {
        words::name(self.point.format.as_deref().unwrap_or_default())
    }

    /// Such as `q4_0 weights, f16 cache`.
    pub fn storage(&self) -> String {
        format!("{} weights, {} cache", self.format(), words::name(&self.step.kv_format))
    }

    /// All that sets it apart but its device and its batch.
    pub fn setting(&self) -> String {
        match self.step.phase {
            Phase::Decode => format!("{}, context {}", self.storage(), tokens(self.step.context)),
            Phase::Prefill => {
                format!("{}, prompt {}", self.storage(), tokens(self.step.new_tokens))
            }
        }
    }

    /// The same step, on any device.
    pub fn is_like(&self, other: &Self) -> bool {
        self.batch == other.batch && self.setting() == other.setting()
    }

    /// The peak of its matmuls.
    pub fn peak(&self) -> Option<FlopRate> {
        self.roofs.flops_per_second.get(&self.point.arithmetic?).copied()
    }

    pub fn ridge(&self) -> Option<String> {
        let roofline =
            Roofline { bandwidth: self.roofs.memory_bytes_per_second, peak: self.peak()? };
        Some(three_digits(figures::ridge(roofline).0))
    }

    /// The first prompt of `rows` on its device and in its storage.
    pub fn prefill(&self, rows: &[Self]) -> Option<Self> {
        let is_alike =
            |it: &&Self| it.point.roofs == self.point.roofs && it.storage() == self.storage();
        rows.iter().filter(|it| !it.is_decode()).find(is_alike).copied()
    }

    /// What twice the bandwidth would give, and twice the compute.
    pub fn gains(&self) -> Option<[f64; 2]> {
        Some([self.forecast.gain_from_double_bandwidth?, self.forecast.gain_from_double_compute?])
    }

    /// The resource that is worth its price.
    pub fn advice(&self) -> Option<&'static str> {
        /// The least speed-up for which a doubling is.
        const WORTH_PAYING: f64 = 1.2;
        Some(match self.gains()?.map(Shown::shown) {
            [bandwidth, compute] if bandwidth.max(compute) < WORTH_PAYING => "neither",
            [bandwidth, compute] if bandwidth >= compute => "bandwidth",
            _ => "compute",
        })
    }

    /// How much more memory it needs than the device has.
    pub fn shortfall(&self) -> Bytes {
        Bytes(self.forecast.footprint_bytes.0.saturating_sub(self.profile.memory_bytes.0))
    }

    /// Of the total speed, such as `120–180`.
    pub fn range(&self) -> Option<String> {
        let range = self.forecast.tokens_per_second_range?;
        Some(format!("{}–{}", three_digits(range.low), three_digits(range.high)))
    }
}

/// A count of tokens as the flags take it.
pub fn tokens(count: usize) -> String {
    if count > 0 && count.is_multiple_of(1024) {
        format!("{}k", count >> 10)
    } else {
        count.to_string()
    }
}

/// The same, rounded down if it is long.
pub fn about_tokens(count: usize) -> String {
    tokens(if count >= 10 << 10 { count >> 10 << 10 } else { count })
}
