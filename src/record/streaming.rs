//! How the kernels read their data from DRAM.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// One way to read memory, written as `4x1k`: four streams at once, each prefetched 1 KiB ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadPattern {
    /// Runs of rising addresses that one thread reads at once.
    pub streams: usize,
    /// How far ahead software fetches each. With 0 that is left to the hardware.
    pub prefetch_bytes: usize,
}

impl ReadPattern {
    /// Every pattern that a matmul can use, and so that the memory probe tries. The default is first.
    pub const ALL: [Self; 6] = [
        Self { streams: 1, prefetch_bytes: 8 << 10 },
        Self { streams: 1, prefetch_bytes: 0 },
        Self { streams: 2, prefetch_bytes: 1 << 10 },
        Self { streams: 4, prefetch_bytes: 1 << 10 },
        Self { streams: 4, prefetch_bytes: 4 << 10 },
        Self { streams: 4, prefetch_bytes: 0 },
    ];
}

impl fmt::Display for ReadPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.prefetch_bytes {
            0 => write!(f, "{}x0", self.streams),
            bytes => write!(f, "{}x{}k", self.streams, bytes as f64 / 1024.0),
        }
    }
}

/// The read patterns of a run's kernels. It prints as the value of `--streams` that repeats it.
///
/// ```
/// use ridgewalk::record::Streaming;
/// assert_eq!("4x0".parse::<Streaming>()?.to_string(), "4x0,4x0,4");
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streaming {
    /// Of a matmul whose batch is a few rows.
    pub thin: ReadPattern,
    /// Of a matmul with more. The weights are laid out for their streams, so it has as many as `thin`.
    pub tall: ReadPattern,
    /// The streams in which attention prefetches a page of its KV cache.
    pub attention_streams: usize,
    /// Whether timing on this machine chose them.
    pub timed: bool,
}

impl Streaming {
    /// `pattern` for every kernel.
    pub fn uniform(pattern: ReadPattern) -> Self {
        Self { thin: pattern, tall: pattern, attention_streams: pattern.streams, timed: false }
    }

    /// Refuses what no kernel can do.
    pub(crate) fn validate(self) -> Result<Self> {
        let is_known = [self.thin, self.tall].iter().all(|it| ReadPattern::ALL.contains(it))
            && ReadPattern::ALL.iter().any(|it| it.streams == self.attention_streams);
        match (is_known, self.thin.streams == self.tall.streams) {
            (true, true) => Ok(self),
            (true, false) => Err(Error::Invalid(
                "thin and tall tiles read the same weights, so they need as many streams".into(),
            )),
            (false, _) => Err(Self::unknown()),
        }
    }

    fn unknown() -> Error {
        let patterns = ReadPattern::ALL.map(|pattern| pattern.to_string()).join(", ");
        Error::Invalid(format!(
            "write THIN[,TALL[,ATTENTION]]: one or two of {patterns}, and then 1, 2 or 4"
        ))
    }
}

impl Default for Streaming {
    fn default() -> Self {
        Self::uniform(ReadPattern::ALL[0])
    }
}

impl fmt::Display for Streaming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{}", self.thin, self.tall, self.attention_streams)
    }
}

impl FromStr for Streaming {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pattern = |name: &str| {
            let is_named = |it: &ReadPattern| it.to_string().eq_ignore_ascii_case(name);
            ReadPattern::ALL.into_iter().find(is_named).ok_or_else(Self::unknown)
        };
        let mut parts = text.splitn(3, ',').map(str::trim);
        let mut streaming = Self::uniform(pattern(parts.next().unwrap_or_default())?);
        if let Some(tall) = parts.next() {
            streaming.tall = pattern(tall)?;
        }
        if let Some(streams) = parts.next() {
            streaming.attention_streams = streams.parse().map_err(|_| Self::unknown())?;
        }
        streaming.validate()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_printed_reads_back_if_a_kernel_can_do_it() {
        let all = ReadPattern::ALL;
        for (thin, tall, attention_streams) in itertools::iproduct!(all, all, 0..6) {
            let streaming = Streaming { thin, tall, attention_streams, timed: false };
            let can = thin.streams == tall.streams && [1, 2, 4].contains(&attention_streams);
            assert_eq!(streaming.to_string().parse().ok(), can.then_some(streaming));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn other_text_is_refused_or_means_what_it_says(text in "([0-4]x[0148][kK]?,){0,3}[0-4xk]{0,4}") {
            if let Ok(streaming) = text.parse::<Streaming>() {
                prop_assert!(streaming.to_string().starts_with(&text.to_lowercase()));
            }
        }
    }
}
