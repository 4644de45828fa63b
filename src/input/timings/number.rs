//! Numbers as spreadsheets write them, with either decimal mark and with grouped digits.

/// What stands between the whole part of a number and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that `text` must have, if only one makes it a number.
    pub fn shown_by(text: &str) -> Option<Self> {
        match (Self::Point.read(text), Self::Comma.read(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    fn read(self, text: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = text.replace('−', "-");
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
        let separates = |c: char| c == other || c.is_whitespace() || matches!(c, '\'' | '’' | '_');
        let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
        if let Some((first, rest)) = whole.split_once(separates) {
            let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
            let mut groups = rest.rsplit(separates);
            // India groups the last three digits, and pairs before them.
            let grouped = groups.next().is_some_and(|last| last.len() == 3 && digits(last))
                && groups.all(|group| (2..=3).contains(&group.len()))
                && (1..=3).contains(&first.len())
                && !first.starts_with('0');
            grouped.then_some(())?;
        }
        (!fraction.contains(separates)).then_some(())?;
        let plain = text.replace(separates, "").replace(mark, ".");
        plain.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// Reads `text`. The file's `mark` settles one such as `1,234`, which is a number with either.
pub fn read(text: &str, mark: Option<DecimalMark>) -> Result<f64, &'static str> {
    match (DecimalMark::Point.read(text), DecimalMark::Comma.read(text), mark) {
        (None, None, _) => Err("is not a number; write one such as 2500 or 2.5e3, with no unit"),
        (Some(point), Some(comma), None) if point != comma => {
            Err("has a mark that may be decimal or may group digits; write it like 1234 or 1.2340")
        }
        (_, Some(number), Some(DecimalMark::Comma)) | (Some(number), ..) | (_, Some(number), _) => {
            Ok(number)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_lone_group_of_three_needs_the_files_mark() {
        let plain =
            [("0,002", 0.002), ("2,5E+09", 2.5e9), ("1.234,5", 1234.5), ("1234.567", 1234.567)];
        let grouped = [("1 234", 1234.0), ("12,34,567", 1_234_567.0), ("1’234.5", 1234.5)];
        for (text, number) in plain.into_iter().chain(grouped) {
            assert_eq!(read(text, None), Ok(number), "{text}");
        }
        assert!(read("1,234", None).unwrap_err().contains("may be decimal"));
        assert_eq!(read("1,234", Some(DecimalMark::Point)), Ok(1234.0));
        assert_eq!(read("1,234", Some(DecimalMark::Comma)), Ok(1.234));
        for text in ["", "NaN", "inf", "1e999", "3 ms", "1,2,3", "1 2", "1.2.3", "5%", "0.1 5"] {
            assert!(read(text, None).unwrap_err().contains("not a number"), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn a_number_reads_back_with_either_mark(number in 1e-9..1e15_f64) {
            for text in [format!("{number}"), format!("{number:E}")] {
                prop_assert_eq!(read(&text, Some(DecimalMark::Point)), Ok(number));
                prop_assert_eq!(read(&text.replace('.', ","), Some(DecimalMark::Comma)), Ok(number));
            }
        }

        #[test]
        fn grouping_changes_no_number(groups in (1..1000_u64, 0..1000_u64, 0..1000_u64), gap in "[., '\u{a0}]") {
            let (millions, thousands, units) = groups;
            let text = format!("{millions}{gap}{thousands:03}{gap}{units:03}");
            prop_assert_eq!(read(&text, None), Ok((millions * 1_000_000 + thousands * 1000 + units) as f64));
        }
    }
}
