//! Lists as llama-bench writes them.

use std::fmt::Display;
use std::str::FromStr;

use itertools::Itertools;
use strum::VariantArray;

use crate::model::KvHeads;
use crate::roofline::parse_count;

/// The most values in a list.
const MAX_LEN: usize = 1024;
/// The largest value in a list.
const MAX_VALUE: usize = 1 << 30;

/// Why a list cannot be read. The text that it quotes is escaped.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ListError {
    /// An item is neither a number nor a range.
    #[error(
        "{0:?} is not a whole number or a range; write lists like 1,2,4 or 1-16 or 8-64+8 or 1-512x2"
    )]
    Malformed(String),
    /// A range never gets to its end.
    #[error(
        "the range {0:?} does not rise; it needs a start no larger than its end, and a step that moves it"
    )]
    Stuck(String),
    /// A number is past the limit.
    #[error("{0:?} is too large; the limit is {MAX_VALUE}")]
    TooLarge(String),
    /// The list is past the limit.
    #[error("a list holds at most {MAX_LEN} values; use a step, as in 8-4096+8 or 1-4096x2")]
    TooLong,
    /// A name is not known.
    #[error("{name:?} is not known; choose from {known}")]
    Unknown {
        /// What was written.
        name: String,
        /// What could have been.
        known: String,
    },
}

/// Reads numbers and ranges, in order and without repeats. A range adds 1, or `+N`, or multiplies by `xN` or `*N`.
///
/// ```
/// assert_eq!(ridgewalk::input::counts("1-8x2,12-20+4,1k"), Ok(vec![1, 2, 4, 8, 12, 16, 20, 1024]));
/// ```
pub fn counts(text: &str) -> Result<Vec<usize>, ListError> {
    let mut values = Vec::new();
    for item in text.split(',') {
        let number = |text| match parse_count(text) {
            Some(value @ ..=MAX_VALUE) => Ok(value),
            Some(_) => Err(ListError::TooLarge(item.to_owned())),
            None => Err(ListError::Malformed(item.to_owned())),
        };
        let (first, rest) = item.split_once('-').unwrap_or((item, item));
        let (last, factor, term) = match (rest.split_once(['x', 'X', '*']), rest.split_once('+')) {
            (Some((last, factor)), _) => (last, number(factor)?, 0),
            (None, Some((last, term))) => (last, 1, number(term)?),
            (None, None) => (rest, 1, 1),
        };
        let (first, last) = (number(first)?, number(last)?);
        let next = |&value: &usize| Some(value.saturating_mul(factor).saturating_add(term));
        if first > last || next(&first) <= Some(first) {
            return Err(ListError::Stuck(item.to_owned()));
        }
        values.extend(
            std::iter::successors(Some(first), next)
                .take_while(|&value| value <= last)
                .take(MAX_LEN + 1),
        );
        if values.len() > MAX_LEN {
            return Err(ListError::TooLong);
        }
    }
    Ok(values.into_iter().unique().collect())
}

/// Reads counts of KV heads as [`counts`] does, with `mla` for a latent.
pub fn kv_heads(text: &str) -> Result<Vec<KvHeads>, ListError> {
    let (latent, numbers): (Vec<_>, Vec<_>) =
        text.split(',').partition(|item| item.trim().eq_ignore_ascii_case("mla"));
    let numbers = if numbers.is_empty() { Vec::new() } else { counts(&numbers.join(","))? };
    Ok(numbers
        .into_iter()
        .map(KvHeads::Count)
        .chain(latent.first().map(|_| KvHeads::Latent))
        .collect())
}

/// Reads names in any letter case, or `all`.
///
/// ```
/// use ridgewalk::format::Format;
/// assert_eq!(ridgewalk::input::names("FP16, q4_0"), Ok(vec![Format::F16, Format::Q4_0]));
/// ```
pub fn names<T: FromStr + Display + VariantArray + Clone>(text: &str) -> Result<Vec<T>, ListError> {
    let read = |name: &str| match name.parse() {
        Ok(value) => Ok(vec![value]),
        Err(_) if name.eq_ignore_ascii_case("all") => Ok(T::VARIANTS.to_vec()),
        Err(_) => Err(ListError::Unknown {
            name: name.to_owned(),
            known: format!("{} or all", T::VARIANTS.iter().join(", ")),
        }),
    };
    text.split(',').map(str::trim).map(read).flatten_ok().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_form_of_range_reads() {
        assert_eq!(counts("1-4"), Ok(vec![1, 2, 3, 4]));
        assert_eq!(counts("8-30+8, 8, 0"), Ok(vec![8, 16, 24, 0]));
        assert_eq!(counts("1-512*8"), counts("1-512X8"));
        assert_eq!(counts("1k-4Kx2"), Ok(vec![1024, 2048, 4096]));
    }

    #[test]
    fn each_mistake_has_its_own_error() {
        for text in ["", "1,,2", "-4", "1-", "1.5", "4x2", "1-2-3", "1-8x", "1-8+2x2", "one"] {
            assert!(matches!(counts(text), Err(ListError::Malformed(_))), "{text}");
        }
        for text in ["8-1", "1-8x1", "1-8x0", "0-8x2", "1-8+0"] {
            assert_eq!(counts(text), Err(ListError::Stuck(text.into())));
        }
        assert!(matches!(counts("1-99999999999999999999"), Err(ListError::TooLarge(_))));
        assert_eq!(counts("1-1000000000"), Err(ListError::TooLong));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn a_stepped_range_is_the_standard_librarys(first in 0..500_usize, len in 0..500_usize, step in 1..40_usize) {
            let expected: Vec<_> = (first..=first + len).step_by(step).collect();
            prop_assert_eq!(counts(&format!("{first}-{}+{step}", first + len)), Ok(expected));
        }

        #[test]
        fn any_text_gives_an_error_or_a_list_within_the_limits(text in "[0-9]{1,22}([-+x*k, ][0-9]{0,11}){0,4}") {
            if let Ok(values) = counts(&text) {
                prop_assert!((1..=MAX_LEN).contains(&values.len()) && values.iter().all(|&value| value <= MAX_VALUE));
            }
        }
    }
}
