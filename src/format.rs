//! How weights are stored, and the kinds of arithmetic that multiply them.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::units::Bytes;

/// Values that share one scale in the quantised formats, as in ggml.
pub(crate) const BLOCK: usize = 32;

/// A storage format for weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumString, VariantArray, Serialize, Deserialize)]
#[strum(ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// IEEE single precision.
    #[strum(to_string = "f32", serialize = "fp32")]
    F32,
    /// IEEE half precision, widened to f32 before it is multiplied.
    #[strum(to_string = "f16", serialize = "fp16")]
    F16,
    /// The upper half of an f32.
    #[strum(to_string = "bf16")]
    Bf16,
    /// Blocks of 32 eight-bit integers with one f16 scale: 34 bytes.
    #[strum(to_string = "q8_0")]
    Q8_0,
    /// Blocks of 32 four-bit integers with one f16 scale: 18 bytes.
    #[strum(to_string = "q4_0")]
    Q4_0,
}

impl Format {
    /// The bytes that a row of `values` takes. A quantised row is a whole number of blocks.
    ///
    /// ```
    /// use ridgewalk::{format::Format, units::Bytes};
    /// assert_eq!(Format::Q4_0.row_bytes(4096), Bytes(2304));
    /// ```
    pub const fn row_bytes(self, values: usize) -> Bytes {
        let blocks = values.div_ceil(BLOCK) as u64;
        Bytes(match self {
            Self::F32 => 4 * values as u64,
            Self::F16 | Self::Bf16 => 2 * values as u64,
            Self::Q8_0 => 34 * blocks,
            Self::Q4_0 => 18 * blocks,
        })
    }

    /// The format nearest in size to so many bits a weight. Of the two with 16, it is f16.
    pub(crate) fn nearest(bits: f64) -> Self {
        let distance = |format: &Self| (Encoding::from(*format).bits() - bits).abs();
        let formats = Self::VARIANTS.iter().copied();
        formats.min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are formats")
    }
}

/// A way to store values that can be counted, whether or not a kernel runs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// One that is run too.
    Format(Format),
    /// One byte for each value.
    Fp8,
    /// So many bits for each value, scales included.
    Bits(f64),
}

impl From<Format> for Encoding {
    fn from(format: Format) -> Self {
        Self::Format(format)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format(format) => format.fmt(f),
            Self::Fp8 => f.write_str("fp8"),
            Self::Bits(bits) => write!(f, "{bits}-bit"),
        }
    }
}

impl Encoding {
    /// For each value, scales included.
    pub(crate) fn bits(self) -> f64 {
        8.0 * self.row_bytes(BLOCK) / BLOCK as f64
    }

    /// The bytes that a row of `values` takes, which need not be whole.
    pub(crate) fn row_bytes(self, values: usize) -> f64 {
        match self {
            Self::Format(format) => format.row_bytes(values).0 as f64,
            Self::Fp8 => values as f64,
            Self::Bits(bits) => values as f64 * bits / 8.0,
        }
    }
}

/// A kind of multiply-add. Each has a compute roof of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Arithmetic {
    /// f32 products, summed in f32.
    F32,
    /// bf16 products, summed in f32.
    Bf16,
    /// Products of two 8-bit integers, summed in i32.
    Int8,
    /// Products of a 4-bit and an 8-bit integer, where those are faster than `Int8`: x86 without VNNI.
    Int4,
    /// f16 products, summed in f32. Only a data sheet has this peak: ridgewalk's kernels widen f16.
    F16,
    /// Products of two 8-bit floats, summed in f32. Only a data sheet has this peak.
    Fp8,
}
