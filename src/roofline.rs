//! The arithmetic of the roofline model: what a product costs, and how fast the roofs let it run.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::Display;

use crate::format::Format;
use crate::units::{Bandwidth, Bytes, FlopRate, Flops, Intensity, Seconds};

/// The work of one step: its operations and its compulsory traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Operations.
    pub flops: Flops,
    /// Bytes that must cross the memory bus at least once.
    pub bytes: Bytes,
}

impl Cost {
    /// Operations per byte.
    pub fn intensity(self) -> Intensity {
        self.flops / self.bytes
    }

    /// The cost of doing this `count` times with nothing shared.
    pub fn times(self, count: usize) -> Self {
        Self { flops: self.flops * count as u64, bytes: self.bytes * count as u64 }
    }
}

/// The size of a weight matrix, written `NxK`: N outputs of K inputs each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Shape {
    outputs: usize,
    inputs: usize,
}

/// Why a [`Shape`] is not valid.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeError {
    /// The text is not two numbers around an `x`.
    #[error("a shape is two whole numbers, outputs by inputs, such as 4096x4096")]
    Malformed,
    /// A side is zero or past the limit.
    #[error("each side of a shape must be from 1 to {}", Shape::MAX_SIDE)]
    OutOfRange,
}

impl Shape {
    /// The longest side. The largest vocabularies in use are a sixteenth of it.
    pub const MAX_SIDE: usize = 1 << 22;

    /// A matrix of `outputs` rows and `inputs` columns.
    pub fn new(outputs: usize, inputs: usize) -> Result<Self, ShapeError> {
        let allowed = 1..=Self::MAX_SIDE;
        (allowed.contains(&outputs) && allowed.contains(&inputs))
            .then_some(Self { outputs, inputs })
            .ok_or(ShapeError::OutOfRange)
    }

    /// N.
    pub fn outputs(self) -> usize {
        self.outputs
    }

    /// K.
    pub fn inputs(self) -> usize {
        self.inputs
    }

    /// The stored size of the matrix.
    pub fn weight_bytes(self, format: Format) -> Bytes {
        format.row_bytes(self.inputs) * self.outputs as u64
    }

    /// The size of X and Y, which are f32.
    pub fn activation_bytes(self, batch: usize) -> Bytes {
        Format::F32.row_bytes(self.inputs + self.outputs) * batch as u64
    }

    /// The cost of `Y[B,N] = X[B,K] · W[N,K]ᵀ`: the weights, X and Y each move once.
    ///
    /// ```
    /// use ridgewalk::{format::Format, roofline::Shape};
    /// let cost = Shape::new(4096, 4096)?.matmul_cost(Format::F16, 8);
    /// assert_eq!((cost.flops.0, cost.bytes.0), (268_435_456, 33_816_576));
    /// # Ok::<(), ridgewalk::roofline::ShapeError>(())
    /// ```
    pub fn matmul_cost(self, format: Format, batch: usize) -> Cost {
        Cost {
            flops: Flops(2 * batch as u64 * self.outputs as u64 * self.inputs as u64),
            bytes: self.weight_bytes(format) + self.activation_bytes(batch),
        }
    }
}

/// Reads a whole number, in which a final `k` stands for 1024. One that overflows reads as `usize::MAX`.
pub(crate) fn parse_count(text: &str) -> Option<usize> {
    let text = text.trim();
    let (digits, factor) = text.strip_suffix(['k', 'K']).map_or((text, 1), |digits| (digits, 1024));
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(usize::MAX).saturating_mul(factor))
}

impl FromStr for Shape {
    type Err = ShapeError;

    fn from_str(text: &str) -> Result<Self, ShapeError> {
        let (outputs, inputs) = text.split_once(['x', 'X', '×']).ok_or(ShapeError::Malformed)?;
        let side = |text| parse_count(text).ok_or(ShapeError::Malformed);
        Self::new(side(outputs)?, side(inputs)?)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.outputs, self.inputs)
    }
}

/// Which roof limits a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    /// Moving the bytes takes longer.
    Memory,
    /// Doing the arithmetic takes longer.
    Compute,
}

/// One memory roof and one compute roof.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roofline {
    /// The slanted roof.
    pub bandwidth: Bandwidth,
    /// The flat roof.
    pub peak: FlopRate,
}

impl Roofline {
    /// The intensity at which the roofs meet.
    pub fn ridge(self) -> Intensity {
        self.peak / self.bandwidth
    }

    /// The roof that limits this work.
    pub fn bound(self, cost: Cost) -> Bound {
        if cost.flops.0 == 0 || cost.intensity() < self.ridge() {
            Bound::Memory
        } else {
            Bound::Compute
        }
    }

    /// The shortest time that the roofs allow for this work.
    pub fn least_time(self, cost: Cost) -> Seconds {
        match self.bound(cost) {
            Bound::Memory => cost.bytes / self.bandwidth,
            Bound::Compute => cost.flops / self.peak,
        }
    }

    /// The batch at which a product reaches the ridge. `None` if X and Y keep it memory-bound for ever.
    pub fn knee(self, shape: Shape, format: Format) -> Option<f64> {
        let arithmetic_per_row = shape.matmul_cost(format, 1).flops / self.peak;
        let traffic_per_row = shape.activation_bytes(1) / self.bandwidth;
        let gain_per_row = Seconds(arithmetic_per_row.0 - traffic_per_row.0);
        (gain_per_row.0 > 0.0).then(|| shape.weight_bytes(format) / self.bandwidth / gain_per_row)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ROOFLINE: Roofline = Roofline { bandwidth: Bandwidth(40e9), peak: FlopRate(400e9) };

    #[test]
    fn bytes_are_counted_once_and_not_per_access() {
        let shape = Shape::new(4096, 4096).unwrap();
        let intensity = shape.matmul_cost(Format::F16, 8).intensity();
        assert_eq!(intensity.to_string(), "7.94 FLOP/byte");
    }

    #[test]
    fn a_quantised_row_is_whole_blocks() {
        let shape = Shape::new(10, 33).unwrap();
        assert_eq!(shape.weight_bytes(Format::Q8_0), Bytes(680));
        assert_eq!(shape.weight_bytes(Format::Q4_0), Bytes(360));
        assert_eq!(shape.weight_bytes(Format::Bf16), Bytes(660));
    }

    #[test]
    fn the_bound_changes_at_the_knee() {
        let shape = Shape::new(4096, 4096).unwrap();
        let knee = ROOFLINE.knee(shape, Format::F32).unwrap();
        assert!((20.0..21.0).contains(&knee), "{knee}");
        assert_eq!(ROOFLINE.bound(shape.matmul_cost(Format::F32, 20)), Bound::Memory);
        assert_eq!(ROOFLINE.bound(shape.matmul_cost(Format::F32, 21)), Bound::Compute);
        assert_eq!(ROOFLINE.knee(Shape::new(8, 8).unwrap(), Format::F32), None);
    }

    #[test]
    fn bad_shapes_are_told_apart() {
        for text in ["", "4096", "4096x", "x1", "-1x4", "1.5x2", "1x2x3", "kxk"] {
            assert_eq!(text.parse::<Shape>(), Err(ShapeError::Malformed), "{text}");
        }
        for text in ["0x4", "4x0", "99999999999999999999999x1", "18014398509481984kx1"] {
            assert_eq!(text.parse::<Shape>(), Err(ShapeError::OutOfRange), "{text}");
        }
        assert_eq!("4K X 2k".parse(), Shape::new(4096, 2048));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn a_shape_reads_back_as_printed(n in 1..=Shape::MAX_SIDE, k in 1..=Shape::MAX_SIDE) {
            let shape = Shape::new(n, k).unwrap();
            prop_assert_eq!(shape.to_string().parse(), Ok(shape));
        }
    }
}
