//! The activations of a step.

use std::ops::{Index, IndexMut};

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3};
use strum::EnumCount;

use crate::error::Result;
use crate::machine::{Pages, Team};
use crate::model::Buffer;

/// Fewer values than this take less time than handing them to another thread.
pub(super) const WORTH_SHARING: usize = 16 << 10;

/// Rows of floats. The memory only grows, so a step no larger than an earlier one takes none.
#[derive(Default)]
pub(super) struct Rows {
    pages: Option<Pages>,
    pub rows: usize,
    pub width: usize,
}

impl Rows {
    /// Sets the size. The values stay only if it is the same.
    pub fn resize(&mut self, rows: usize, width: usize) -> Result<&mut Self> {
        let len = 4 * rows * width;
        if self.pages.as_ref().is_none_or(|pages| pages.len() < len) {
            self.pages = Some(Pages::new(len)?);
        }
        (self.rows, self.width) = (rows, width);
        Ok(self)
    }

    pub fn values(&self) -> &[f32] {
        self.pages.as_ref().map_or(&[], |pages| &pages.floats()[..self.rows * self.width])
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        self.pages
            .as_mut()
            .map_or(&mut [], |pages| &mut pages.floats_mut()[..self.rows * self.width])
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values()[index * self.width..][..self.width]
    }

    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.rows, self.width), self.values()).expect("its own size")
    }

    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        ArrayViewMut2::from_shape((self.rows, self.width), self.values_mut()).expect("its own size")
    }

    /// As `[rows, heads, width of a head]`.
    pub fn by_head(&self, heads: usize) -> ArrayView3<'_, f32> {
        ArrayView3::from_shape((self.rows, heads, self.width / heads), self.values())
            .expect("equal heads")
    }

    pub fn by_head_mut(&mut self, heads: usize) -> ArrayViewMut3<'_, f32> {
        ArrayViewMut3::from_shape((self.rows, heads, self.width / heads), self.values_mut())
            .expect("equal heads")
    }

    /// Runs `work` on each row and its number: on the team, if there is enough to share.
    pub fn for_each(&mut self, team: &Team, work: impl Fn(usize, &mut [f32]) + Sync) {
        let (width, run) = (self.width, WORTH_SHARING.div_ceil(self.width));
        team.share_chunks(self.values_mut(), run * width, |index, rows| {
            for (offset, row) in rows.chunks_exact_mut(width).enumerate() {
                work(index * run + offset, row);
            }
        });
    }
}

#[derive(Default)]
pub(super) struct Buffers([Rows; Buffer::COUNT]);

impl Buffers {
    /// Some buffers at once. They must differ.
    pub fn each<const N: usize>(&mut self, buffers: [Buffer; N]) -> [&mut Rows; N] {
        self.0.get_disjoint_mut(buffers.map(|buffer| buffer as usize)).expect("different buffers")
    }
}

impl Index<Buffer> for Buffers {
    type Output = Rows;

    fn index(&self, buffer: Buffer) -> &Rows {
        &self.0[buffer as usize]
    }
}

impl IndexMut<Buffer> for Buffers {
    fn index_mut(&mut self, buffer: Buffer) -> &mut Rows {
        &mut self.0[buffer as usize]
    }
}
