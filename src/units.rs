//! Quantities. Each holds its base unit, and prints with a prefix that suits its size.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Div, Mul};

use serde::{Deserialize, Serialize};

macro_rules! quantity {
    ($(#[$meta:meta])* $name:ident($raw:ty)) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $raw);

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self::default(), Add::add)
            }
        }

        impl Mul<$raw> for $name {
            type Output = Self;
            fn mul(self, factor: $raw) -> Self {
                Self(self.0 * factor)
            }
        }

        impl Div for $name {
            type Output = f64;
            fn div(self, other: Self) -> f64 {
                self.0 as f64 / other.0 as f64
            }
        }
    };
}

macro_rules! quotient {
    ($top:ident / $bottom:ident = $result:ident) => {
        impl Div<$bottom> for $top {
            type Output = $result;
            fn div(self, bottom: $bottom) -> $result {
                $result(self.0 as f64 / bottom.0 as f64)
            }
        }
    };
}

quantity! {
    /// An amount of memory or of traffic.
    #[derive(Eq, Ord)]
    Bytes(u64)
}
quantity! {
    /// A count of arithmetic operations. A multiply-add is two, in integers as in floats.
    #[derive(Eq, Ord)]
    Flops(u64)
}
quantity! {
    /// A duration.
    Seconds(f64)
}
quantity! {
    /// Bytes per second.
    Bandwidth(f64)
}
quantity! {
    /// Operations per second.
    FlopRate(f64)
}
quantity! {
    /// Operations per byte of traffic.
    Intensity(f64)
}

quotient!(Bytes / Seconds = Bandwidth);
quotient!(Bytes / Bandwidth = Seconds);
quotient!(Flops / Seconds = FlopRate);
quotient!(Flops / FlopRate = Seconds);
quotient!(Flops / Bytes = Intensity);
quotient!(FlopRate / Bandwidth = Intensity);

impl Mul<Intensity> for Bandwidth {
    type Output = FlopRate;
    fn mul(self, intensity: Intensity) -> FlopRate {
        FlopRate(self.0 * intensity.0)
    }
}

impl Bytes {
    /// `count` kibibytes.
    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    /// `count` mebibytes.
    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }
}

/// A number rounded to three significant digits, or to a whole number from 1000 up.
pub(crate) fn three_digits(value: f64) -> String {
    if !value.is_normal() {
        return format!("{value:.0}");
    }
    // The nudge keeps 9.996 from printing as 10.00.
    let magnitude = (value.abs() * 1.0005).log10().floor();
    let decimals = (2.0 - magnitude).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

fn scaled(mut value: f64, step: f64, units: &[&'static str]) -> (f64, &'static str) {
    let mut index = 0;
    while value >= step && index + 1 < units.len() {
        value /= step;
        index += 1;
    }
    (value, units[index])
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
        match scaled(self.0 as f64, 1024.0, &units) {
            (value, unit) if value.fract() == 0.0 => write!(f, "{value} {unit}"),
            (value, unit) => write!(f, "{} {unit}", three_digits(value)),
        }
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = scaled(self.0.abs() * 1e9, 1000.0, &["ns", "µs", "ms", "s"]);
        write!(f, "{} {unit}", three_digits(value.copysign(self.0)))
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} GB/s", three_digits(self.0 / 1e9))
    }
}

impl FlopRate {
    /// The size and the name of the unit that it is shown in.
    pub(crate) fn unit(self) -> (f64, &'static str) {
        if self.0 < 1e13 { (1e9, "GFLOP/s") } else { (1e12, "TFLOP/s") }
    }
}

impl fmt::Display for FlopRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, name) = self.unit();
        write!(f, "{} {name}", three_digits(self.0 / size))
    }
}

impl fmt::Display for Intensity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} FLOP/byte", three_digits(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_print_with_three_digits_and_their_unit() {
        assert_eq!(Bytes::kib(48).to_string(), "48 KiB");
        assert_eq!(Bytes(33_816_576).to_string(), "32.2 MiB");
        assert_eq!(Seconds(0.001_684).to_string(), "1.68 ms");
        assert_eq!(Seconds(9.996e-6).to_string(), "10.0 µs");
        assert_eq!(Bandwidth(40.04e9).to_string(), "40.0 GB/s");
        assert_eq!(FlopRate(1.7504e12).to_string(), "1750 GFLOP/s");
        assert_eq!(Intensity(1.0 / 12.0).to_string(), "0.0833 FLOP/byte");
    }
}
