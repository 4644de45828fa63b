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

    /// The median of the most values that lie within a factor `width` of each other, or of all if those are under
    /// a third. Where values come from two states, the plain median may lie between them and belong to neither.
    pub fn median_of_commonest(&self, width: f64) -> f64 {
        let within = |first: usize| {
            &self.0[first..self.0.partition_point(|&it| it <= self.0[first] * width)]
        };
        let commonest = (0..self.0.len()).map(within).max_by_key(|values| values.len());
        match commonest.filter(|values| 3 * values.len() >= self.0.len()) {
            Some(values) => median(values.iter().copied()),
            None => self.median(),
        }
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

    #[test]
    fn the_commonest_of_two_states_gives_its_own_median() {
        let commonest =
            |values: &[f64]| Sorted::from_iter(values.to_vec()).median_of_commonest(1.3);
        assert_eq!(commonest(&[41.0, 42.0, 43.0, 44.0, 60.0, 65.0, 66.0, 68.0, 70.0]), 66.0);
        assert_eq!(commonest(&[40.0, 44.0, 50.0]), 44.0);
        assert_eq!(commonest(&[1.0, 2.0, 4.0, 8.0, 16.0]), 4.0);
    }
}
