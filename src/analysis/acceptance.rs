//! The arithmetic of speculation, where each draft is accepted with one chance until the first is not.

/// The tokens that one cycle gives: the accepted drafts, and one from the verifying step itself.
pub(super) fn expected_tokens(acceptance: f64, drafts: usize) -> f64 {
    // 1 + a + … + aᵏ, in a form that holds at a = 1 too.
    (0..drafts).fold(1.0, |tokens, _| 1.0 + acceptance * tokens)
}

/// The least acceptance at which a cycle gives as many tokens as it costs plain steps.
pub(super) fn break_even(cost: f64, drafts: usize) -> Option<f64> {
    let halve = |[low, high]: [f64; 2], _| {
        let middle = low.midpoint(high);
        if expected_tokens(middle, drafts) < cost { [middle, high] } else { [low, middle] }
    };
    let [low, _] = (0..f64::MANTISSA_DIGITS).fold([0.0, 1.0], halve);
    (cost <= expected_tokens(1.0, drafts)).then_some(low)
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Writes a long text with a drafter that guesses each token right with the given chance.
    fn simulated_tokens_per_cycle(acceptance: f64, drafts: usize) -> f64 {
        let mut random = SmallRng::seed_from_u64(1);
        let text: Vec<u8> = (0..400_000).map(|_| random.random()).collect();
        let (mut written, mut cycles) = (0, 0);
        while let Some(truth) = text.get(written..written + drafts) {
            let guess = |&token: &u8| if random.random_bool(acceptance) { token } else { !token };
            let guesses: Vec<_> = truth.iter().map(guess).collect();
            written += 1 + guesses.iter().zip(truth).take_while(|(a, b)| a == b).count();
            cycles += 1;
        }
        written as f64 / f64::from(cycles)
    }

    #[test]
    fn the_expectation_agrees_with_a_simulation() {
        for (acceptance, drafts) in itertools::iproduct!([0.0, 0.3, 0.7, 0.95, 1.0], [1, 4, 8]) {
            let simulated = simulated_tokens_per_cycle(acceptance, drafts);
            let ratio = expected_tokens(acceptance, drafts) / simulated;
            assert!((ratio - 1.0).abs() < 0.01, "{ratio} at {acceptance} and {drafts}");
        }
    }

    #[test]
    fn at_the_break_even_acceptance_a_simulation_gains_nothing() {
        for (cost, drafts) in [(1.2, 1), (1.5, 4), (4.9, 4), (3.0, 8)] {
            let simulated = simulated_tokens_per_cycle(break_even(cost, drafts).unwrap(), drafts);
            assert!((simulated / cost - 1.0).abs() < 0.01, "{simulated} for {cost}");
        }
        assert_eq!([break_even(0.98, 3), break_even(4.01, 3)], [Some(0.0), None]);
    }
}
