//! Inputs and outputs for timed kernels.

use ndarray::{ArrayView2, ArrayViewMut2};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, StandardNormal};

use crate::error::Result;
use crate::machine::{Pages, Team};

/// A row-major f32 matrix on pages of its own.
pub(crate) struct Matrix {
    pages: Pages,
    columns: usize,
}

impl Matrix {
    pub fn zeros((rows, columns): (usize, usize)) -> Result<Self> {
        Ok(Self { pages: Pages::new(4 * rows * columns)?, columns })
    }

    /// Bell-shaped values, as trained weights have. They depend on the seed and not on the threads.
    pub fn random(team: &Team, size: (usize, usize), seed: u64) -> Result<Self> {
        let mut matrix = Self::zeros(size)?;
        team.share_chunks(matrix.pages.floats_mut(), 16 << 10, |index, chunk| {
            let mut random = SmallRng::seed_from_u64(seed.rotate_left(32) ^ index as u64);
            chunk.fill_with(|| StandardNormal.sample(&mut random));
        });
        Ok(matrix)
    }

    pub fn floats(&self) -> &[f32] {
        self.pages.floats()
    }

    pub fn floats_mut(&mut self) -> &mut [f32] {
        self.pages.floats_mut()
    }

    pub fn view(&self) -> ArrayView2<'_, f32> {
        self.first_rows(self.pages.floats().len() / self.columns)
    }

    pub fn first_rows(&self, rows: usize) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((rows, self.columns), self.pages.floats())
            .expect("so many rows exist")
    }

    pub fn first_rows_mut(&mut self, rows: usize) -> ArrayViewMut2<'_, f32> {
        ArrayViewMut2::from_shape((rows, self.columns), self.pages.floats_mut())
            .expect("so many rows exist")
    }
}
