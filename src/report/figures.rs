//! Ratios of figures as they are printed, so that a reader who divides those gets the same.

use std::fmt;

use super::words;
use crate::record::{Point, Record, Roofs};
use crate::roofline::{Bound, Cost, Roofline};
use crate::units::{Bandwidth, FlopRate, Intensity, Seconds, three_digits};

pub trait Shown: Copy {
    /// Its value in base units, rounded as it is printed.
    fn shown(self) -> f64;
}

/// `None` for a figure that is too small to show any digit.
fn read(digits: &str) -> Option<f64> {
    digits.parse().ok().filter(|&value| value != 0.0)
}

impl Shown for f64 {
    fn shown(self) -> f64 {
        read(&three_digits(self)).unwrap_or(self)
    }
}

impl Shown for Seconds {
    fn shown(self) -> f64 {
        PreciseTime { time: self, extra_digits: 0 }.shown()
    }
}

/// A time with more digits than the usual three.
#[derive(Clone, Copy)]
pub struct PreciseTime {
    pub time: Seconds,
    pub extra_digits: usize,
}

impl PreciseTime {
    /// Its digits, and the size and the name of their unit.
    fn parts(self) -> (String, f64, &'static str) {
        let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
        let unit = units.into_iter().find(|&(size, _)| self.time.0 >= size);
        let (size, name) = unit.unwrap_or((1e-9, "ns"));
        let value = self.time.0 / size;
        let usual = three_digits(value).split_once('.').map_or(0, |(_, decimals)| decimals.len());
        (format!("{value:.*}", usual + self.extra_digits), size, name)
    }
}

impl Shown for PreciseTime {
    fn shown(self) -> f64 {
        let (digits, size, _) = self.parts();
        read(&digits).map_or(self.time.0, |value| value * size)
    }
}

impl fmt::Display for PreciseTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (digits, _, unit) = self.parts();
        write!(f, "{digits} {unit}")
    }
}

impl Shown for Bandwidth {
    fn shown(self) -> f64 {
        (self.0 / 1e9).shown() * 1e9
    }
}

impl Shown for FlopRate {
    fn shown(self) -> f64 {
        let (unit, _) = self.unit();
        (self.0 / unit).shown() * unit
    }
}

pub fn ratio<T: Shown>(top: T, bottom: T) -> f64 {
    top.shown() / bottom.shown()
}

/// Their ratio, such as `7.93×`.
pub fn times<T: Shown>(top: T, bottom: T) -> String {
    words::times(ratio(top, bottom))
}

pub fn ridge(Roofline { bandwidth, peak }: Roofline) -> Intensity {
    Intensity(peak.shown() / bandwidth.shown())
}

/// A speed against the most that a roof allows. It displays as a percentage.
#[derive(Clone, Copy)]
pub struct Share {
    reached: f64,
    roof: f64,
    unit: &'static str,
}

impl Share {
    /// Model bandwidth utilisation.
    pub fn mbu(reached: Bandwidth, roof: Bandwidth) -> Self {
        Self { reached: reached.0 / 1e9, roof: roof.0 / 1e9, unit: "GB/s" }
    }

    /// Model FLOPs utilisation.
    pub fn mfu(reached: FlopRate, roof: FlopRate) -> Self {
        Self { reached: reached.0 / 1e9, roof: roof.shown() / 1e9, unit: "GFLOP/s" }
    }

    /// Of a whole model, whose `ceiling` has each operator on its own roof.
    pub fn of_ceiling(tokens_per_second: f64, ceiling: f64) -> Self {
        Self { reached: tokens_per_second, roof: ceiling, unit: "tokens/s" }
    }

    pub fn value(self) -> f64 {
        ratio(self.reached, self.roof)
    }

    /// How many times faster the roof would let it run.
    pub fn headroom(self) -> String {
        times(self.roof, self.reached)
    }

    pub fn reached(self) -> String {
        format!("{} {}", three_digits(self.reached), self.unit)
    }

    pub fn roof(self) -> String {
        format!("{} {}", three_digits(self.roof), self.unit)
    }

    /// Such as `37.3 of 48.9 GB/s`.
    pub fn working(self) -> String {
        format!("{} of {}", three_digits(self.reached), self.roof())
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&words::percent(self.value()))
    }
}

/// Anything that has a cost and a time, under one pair of roofs.
#[derive(Clone, Copy)]
pub struct Work {
    pub cost: Cost,
    pub seconds: Seconds,
    pub roofline: Roofline,
}

impl Work {
    pub fn of(point: &Point, roofs: &Roofs) -> Self {
        let roofline = roofs.roofline(point.arithmetic, point.ceiling);
        Self { cost: point.cost, seconds: point.seconds, roofline }
    }

    pub fn in_record(point: &Point, record: &Record) -> Self {
        Self::of(point, &record.roofs[point.roofs])
    }

    pub fn bound(self) -> Bound {
        self.roofline.bound(self.cost)
    }

    pub fn mbu(self) -> Share {
        Share::mbu(self.cost.bytes / self.seconds, self.roofline.bandwidth)
    }

    pub fn mfu(self) -> Share {
        Share::mfu(self.cost.flops / self.seconds, self.roofline.peak)
    }

    /// Of the roof that limits it.
    pub fn share(self) -> Share {
        match self.bound() {
            Bound::Memory => self.mbu(),
            Bound::Compute => self.mfu(),
        }
    }

    /// Such as `37.3 GB/s, 76% of the memory roof (MBU)`.
    pub fn standing(self) -> String {
        let (share, bound) = (self.share(), self.bound());
        let name = if bound == Bound::Memory { "MBU" } else { "MFU" };
        format!("{}, {share} of the {bound} roof ({name})", share.reached())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(2048))]

        #[test]
        fn a_time_is_rounded_as_it_is_printed(exponent in -9.0..5.0f64) {
            let time = Seconds(10f64.powf(exponent));
            let read = crate::report::fixtures::figure(&time.to_string());
            prop_assert!((time.shown() / read - 1.0).abs() < 1e-9, "{time}");
        }
    }

    #[test]
    fn a_ratio_is_that_of_the_rounded_figures() {
        // Unrounded, they would give 1.99× and 78%.
        assert_eq!(times(Seconds(2.0051e-3), Seconds(1.0049e-3)), "2.01×");
        let share = Share::mbu(Bandwidth(10.051e9), Bandwidth(12.84e9));
        assert_eq!([share.working(), share.to_string()], ["10.1 of 12.8 GB/s", "79%"]);
    }
}
