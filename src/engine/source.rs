//! Where parameters come from.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, StandardNormal};

use crate::model::Tensor;

/// One row of one parameter.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct RowName {
    /// Its layer in the whole model. `None` before and after the layers.
    pub layer: Option<usize>,
    pub tensor: Tensor,
    /// The head or expert, where each has a matrix.
    pub index: usize,
    pub row: Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    /// The weights of one output, or one row of a table.
    Weights(usize),
    /// A norm's gain.
    Gain,
    /// The bias of a norm, or of all outputs of a matrix.
    Bias,
}

pub(crate) trait Source: Sync {
    fn read(&self, name: RowName, values: &mut [f32]);
}

/// Seeded bell-shaped weights, scaled so that each product keeps the size of its inputs.
///
/// Each row is a stretch of one pool of noise from a place of its own, which costs a copy and not a draw.
pub(crate) struct RandomSource {
    noise: Vec<f32>,
}

impl RandomSource {
    /// A prime, so that rows which wrap around stay unlike each other.
    const LEN: usize = 131_071;
    /// Tokens outweigh what the layers add. Otherwise deep layers would see every token alike, and route them alike.
    const TOKEN_SIZE: f32 = 16.0;

    pub fn new(seed: u64) -> Self {
        let random = SmallRng::seed_from_u64(seed);
        let mut noise: Vec<f32> = StandardNormal.sample_iter(random).take(Self::LEN).collect();
        // Every row would share the pool's own small mean.
        let mean = noise.iter().sum::<f32>() / Self::LEN as f32;
        noise.iter_mut().for_each(|value| *value -= mean);
        Self { noise }
    }
}

impl Source for RandomSource {
    fn read(&self, name: RowName, values: &mut [f32]) {
        let scale = match (name.row, name.tensor) {
            (Row::Gain, _) => return values.fill(1.0),
            (Row::Bias, _) => 0.02,
            (_, Tensor::Tokens) => Self::TOKEN_SIZE,
            (_, Tensor::Positions) => 1.0,
            _ => (values.len() as f32).sqrt().recip(),
        };
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let mut start = hasher.finish() as usize % Self::LEN;
        let mut rest = values;
        while let Some(part) =
            rest.split_off_mut(..rest.len().min(Self::LEN - start)).filter(|part| !part.is_empty())
        {
            part.iter_mut()
                .zip(&self.noise[start..])
                .for_each(|(value, noise)| *value = noise * scale);
            start = 0;
        }
    }
}
