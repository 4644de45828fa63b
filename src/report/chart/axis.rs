//! An axis and its ticks.

use itertools::Itertools;

use crate::units::Bytes;

/// Beyond this many decades from 1, an end of the axis would overflow.
const FARTHEST: f64 = 300.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// From zero.
    Linear,
    Log,
    /// Logarithmic, with ticks at the powers of two. It suits batches.
    Doubling,
    /// The same, with ticks such as `4 MiB`.
    Bytes,
}

#[derive(Clone)]
pub struct Axis {
    pub scale: Scale,
    pub title: String,
    pub low: f64,
    pub high: f64,
}

pub struct Tick {
    pub value: f64,
    pub label: String,
}

impl Axis {
    /// The shortest logarithmic axis of at least a decade that holds all of `values`.
    pub fn log(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let logs = values.into_iter().map(f64::log10).filter(|log| !log.is_nan());
        let logs = logs.map(|log| log.clamp(-FARTHEST, FARTHEST));
        let (low, high) = logs.minmax().into_option().unwrap_or((0.0, 1.0));
        let (low, high) = (10f64.powf(low.min(high - 1.0)), 10f64.powf(high));
        Self { scale: Scale::Log, title: title.into(), low, high }
    }

    /// From zero to the largest of `values`.
    pub fn linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let high = values.into_iter().filter(|value| value.is_normal()).fold(0.0, f64::max);
        let high = if high > 0.0 { high } else { 1.0 };
        Self { scale: Scale::Linear, title: title.into(), low: 0.0, high }
    }

    /// An axis that holds all of `values`, with a margin.
    pub fn around(scale: Scale, title: &str, values: impl Iterator<Item = f64>) -> Self {
        if scale == Scale::Linear {
            return Self::linear(title, values.map(|value| value * 1.08));
        }
        let values = values.filter(|&value| value > 0.0);
        let (low, high) = values.minmax().into_option().unwrap_or((1.0, 10.0));
        // Few values are centred in their decade.
        let margin = (10.0 * low / high).sqrt().max(1.5);
        Self { scale, ..Self::log(title, [low / margin, high * margin]) }
    }

    /// How far along `value` is, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let along = |value: f64| if self.scale == Scale::Linear { value } else { value.log10() };
        let share = (along(value) - along(self.low)) / (along(self.high) - along(self.low));
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    /// The finest round values of which there are at most `most`.
    pub fn ticks(&self, most: usize) -> Vec<Tick> {
        match self.scale {
            Scale::Linear => self.even_ticks(most.max(2)),
            Scale::Log => self.decade_ticks(most),
            Scale::Doubling | Scale::Bytes => self.doubling_ticks(most.max(1)),
        }
    }

    fn even_ticks(&self, most: usize) -> Vec<Tick> {
        let least = self.high / (most - 1) as f64;
        let power = least.log10().floor() as i32;
        let strides = [(1, power), (2, power), (5, power)].into_iter();
        let mut wide = strides.filter(|&(digit, power)| Tick::new(digit, power).value >= least);
        let (digit, power) = wide.next().unwrap_or((1, power + 1));
        let ticks = (1..most as u32).map(|index| Tick::new(index * digit, power));
        let zero = Tick { value: 0.0, label: "0".into() };
        [zero].into_iter().chain(ticks.take_while(|tick| tick.value <= self.high)).collect()
    }

    fn doubling_ticks(&self, most: usize) -> Vec<Tick> {
        let powers = (0..u64::BITS).map(|power| 1u64 << power);
        let powers =
            powers.filter(|&it| (self.low..=self.high).contains(&(it as f64))).collect_vec();
        let label = |it: u64| {
            if self.scale == Scale::Bytes { Bytes(it).to_string() } else { it.to_string() }
        };
        let ticks = powers.iter().step_by(powers.len().div_ceil(most).max(1));
        ticks.map(|&it| Tick { value: it as f64, label: label(it) }).collect()
    }

    fn decade_ticks(&self, most: usize) -> Vec<Tick> {
        let decades = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
        // An axis that needs exponents at its top has them from a thousand up.
        let tick = |digit, power| match Tick::new(digit, power) {
            plain if self.high < 1e5 || power < 3 => plain,
            tick => Tick { label: format!("{digit}e{power}"), ..tick },
        };
        let ticks = |digits: &[u32], stride: usize| {
            let powers = decades.clone().filter(|power| power % stride as i32 == 0);
            let ticks = powers.cartesian_product(digits).map(|(power, &digit)| tick(digit, power));
            ticks.filter(|tick| (self.low..=self.high).contains(&tick.value)).collect_vec()
        };
        let stride = ticks(&[1], 1).len().div_ceil(most.max(1)).next_power_of_two();
        let mut finer = [&[1, 2, 5][..], &[1, 3]].into_iter().map(|digits| ticks(digits, 1));
        finer.find(|ticks| ticks.len() <= most).unwrap_or_else(|| ticks(&[1], stride))
    }
}

impl Tick {
    fn new(digit: u32, power: i32) -> Self {
        let value = f64::from(digit) * 10f64.powi(power);
        let label = match power {
            -3..=4 => format!("{value:.*}", (-power).max(0) as usize),
            _ => format!("{digit}e{power}"),
        };
        Self { value, label }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: [f64; 2], most: usize) -> String {
        Axis::log("", values).ticks(most).iter().map(|tick| &tick.label).join(" ")
    }

    #[test]
    fn ticks_thin_out_as_the_range_grows() {
        assert_eq!(labels([0.15, 12.0], 8), "0.2 0.5 1 2 5 10");
        assert_eq!(labels([0.15, 1200.0], 5), "1 10 100 1000");
        assert_eq!(labels([0.0, f64::INFINITY], 3), "1e-256 1 1e256");
    }

    #[test]
    fn linear_ticks_are_round_and_doublings_are_whole() {
        let labels = |axis: Axis, most| axis.ticks(most).iter().map(|tick| &tick.label).join(" ");
        assert_eq!(labels(Axis::linear("", [0.0, 0.93]), 7), "0 0.2 0.4 0.6 0.8");
        assert_eq!(labels(Axis::linear("", [37.0]), 5), "0 10 20 30");
        let batches = || Axis::around(Scale::Doubling, "", [1.0, 64.0].into_iter());
        assert_eq!([9, 4].map(|most| labels(batches(), most)), ["1 2 4 8 16 32 64", "1 4 16 64"]);
    }

    #[test]
    fn equal_ratios_are_equal_distances() {
        assert!((Axis::log("", [1.0, 100.0]).share(10.0) - 0.5).abs() < 1e-12);
    }
}
