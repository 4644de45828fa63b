//! Order statistics, which one stray sample cannot move.

/// Some values in ascending order. There is at least one.
pub(crate) struct Sorted(Vec<f64>);

impl FromIterator<f64> for Sorted {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values: Vec<_> = values.into_iter().collect();
        assert!(!values.is_empty(), "no samples");
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Sorted {
    /// The value below which `share` of them lie, interpolated between neighbours.
    pub fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Half the distance between the quartiles, as a share of the median.
    pub fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / 2.0 / self.median()
    }
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Sorted::from_iter(values).median()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate() {
        let values = Sorted::from_iter([40.0, 10.0, 30.0, 20.0]);
        assert_eq!(
            [0.0, 0.25, 0.5, 1.0].map(|share| values.quantile(share)),
            [10.0, 17.5, 25.0, 40.0]
        );
        assert_eq!(values.spread(), 0.3);
        assert_eq!(median([7.0]), 7.0);
    }
}
