//! A logarithmic axis.

use itertools::Itertools;

/// Beyond this many decades from 1, an end of the axis would overflow.
const FARTHEST: f64 = 300.0;

pub struct Axis {
    pub title: String,
    pub low: f64,
    pub high: f64,
}

pub struct Tick {
    pub value: f64,
    pub label: String,
}

impl Axis {
    /// The shortest axis of at least a decade that holds all of `values`.
    pub fn spanning(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let logs = values.into_iter().map(f64::log10).filter(|log| !log.is_nan());
        let logs = logs.map(|log| log.clamp(-FARTHEST, FARTHEST));
        let (low, high) = logs.minmax().into_option().unwrap_or((0.0, 1.0));
        Self { title: title.into(), low: 10f64.powf(low.min(high - 1.0)), high: 10f64.powf(high) }
    }

    /// How far along `value` is, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let share = (value.log10() - self.low.log10()) / (self.high.log10() - self.low.log10());
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    /// The finest round values of which there are at most `most`.
    pub fn ticks(&self, most: usize) -> Vec<Tick> {
        let decades = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
        let ticks = |digits: &[u8], stride: usize| {
            let powers = decades.clone().filter(|power| power % stride as i32 == 0);
            let ticks =
                powers.cartesian_product(digits).map(|(power, &digit)| Tick::new(digit, power));
            ticks.filter(|tick| (self.low..=self.high).contains(&tick.value)).collect_vec()
        };
        let stride = ticks(&[1], 1).len().div_ceil(most.max(1)).next_power_of_two();
        let mut finer = [&[1, 2, 5][..], &[1, 3]].into_iter().map(|digits| ticks(digits, 1));
        finer.find(|ticks| ticks.len() <= most).unwrap_or_else(|| ticks(&[1], stride))
    }
}

impl Tick {
    fn new(digit: u8, power: i32) -> Self {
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
        Axis::spanning("", values).ticks(most).iter().map(|tick| &tick.label).join(" ")
    }

    #[test]
    fn ticks_thin_out_as_the_range_grows() {
        assert_eq!(labels([0.15, 12.0], 8), "0.2 0.5 1 2 5 10");
        assert_eq!(labels([0.15, 1200.0], 5), "1 10 100 1000");
        assert_eq!(labels([0.0, f64::INFINITY], 3), "1e-256 1 1e256");
    }

    #[test]
    fn equal_ratios_are_equal_distances() {
        assert!((Axis::spanning("", [1.0, 100.0]).share(10.0) - 0.5).abs() < 1e-12);
    }
}
