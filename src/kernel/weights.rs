//! Weight matrices, packed once into the order in which the tiles read them.

use std::sync::{Arc, OnceLock};

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3};

use super::isa::Kernels;
use super::matmul::{self, Packed, Sums};
use super::tile::WeightTile;
use super::tile::widen::Widening;
use crate::error::{Error, Result};
use crate::format::Format;
use crate::machine::{Interleave, Pages, SharedPointer, Team, Upcoming};
use crate::record::Streaming;
use crate::roofline::Shape;

/// A matrix `W[N,K]`, stored in some format and ready to multiply.
///
/// ```
/// use ridgewalk::{format::Format, kernel::{Kernels, Weights}, machine::Machine};
/// use ridgewalk::ndarray::{Array2, array};
///
/// let w = array![[1.0, 2.0, 3.0], [0.0, -1.0, 0.5]];
/// let x = array![[1.0, 1.0, 2.0]];
/// let mut y = Array2::zeros((1, 2));
/// Machine::detect().workers(2)?.run(|team| {
///     let weights = Weights::pack(team, &Kernels::best(), Format::F16, w.view())?;
///     weights.multiply(team, x.view(), y.view_mut())
/// })?;
/// assert_eq!(y, array![[9.0, 0.0]]);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub struct Weights {
    layout: Layout,
    pages: Pages,
}

impl Weights {
    /// Converts `w`, whose rows are the outputs, to `format`.
    pub fn pack(
        team: &Team,
        kernels: &Kernels,
        format: Format,
        w: ArrayView2<f32>,
    ) -> Result<Self> {
        let shape =
            Shape::new(w.nrows(), w.ncols()).map_err(|cause| Error::Invalid(cause.to_string()))?;
        let layout = Layout::new(kernels, format, shape);
        let mut pages = Pages::new(layout.len())?;
        layout.pack(team, w, &mut pages);
        Ok(Self { layout, pages })
    }

    /// Computes `y[B,N] = x[B,K] · Wᵀ`. A matrix-vector product is the case of one row.
    pub fn multiply(&self, team: &Team, x: ArrayView2<f32>, y: ArrayViewMut2<f32>) -> Result<()> {
        self.layout.multiply(team, &self.pages, x, y)
    }
}

/// How a matrix of some shape and format lies in memory, for callers that keep the bytes themselves.
#[derive(Clone)]
pub(crate) struct Layout {
    tile: Arc<dyn WeightTile>,
    widening: Option<Widening>,
    /// That of its kernels. A layout may be planned before they are tuned, so it asks only when it packs or reads.
    streaming: Arc<OnceLock<Streaming>>,
    /// With one stream.
    panels: Interleave,
    shape: Shape,
}

impl Layout {
    pub fn new(kernels: &Kernels, format: Format, shape: Shape) -> Self {
        let (tile, widening) = (kernels.tile(format).clone(), kernels.widening(format).cloned());
        let geometry = tile.geometry();
        let panels = Interleave {
            units: shape.outputs().div_ceil(geometry.panel),
            blocks: shape.inputs().div_ceil(geometry.depth),
            block_len: geometry.weight_block,
            streams: 1,
        };
        Self { tile, widening, streaming: kernels.streaming.clone(), panels, shape }
    }

    /// Bytes in one packed matrix, padding included.
    pub fn len(&self) -> usize {
        self.panels.len()
    }

    /// The matrices of `packed`, for waiting threads to fetch.
    pub fn upcoming(&self, team: &Team, packed: &[u8]) -> Upcoming {
        Upcoming::new(packed, self.packed(packed).order, team.caches())
    }

    /// Writes `w` into `packed`, which must be zeroed and [`Self::len`] long.
    pub fn pack(&self, team: &Team, w: ArrayView2<f32>, packed: &mut [u8]) {
        assert_eq!(
            (w.dim(), packed.len()),
            ((self.shape.outputs(), self.shape.inputs()), self.len())
        );
        self.pack_rows(team, packed, |_, output, row| {
            ArrayViewMut1::from(row).assign(&w.row(output))
        });
    }

    /// Fills `packed`, which must be zeroed, with one matrix after another. `read` gets a matrix's number and an output's, and writes its weights.
    pub fn pack_rows(
        &self,
        team: &Team,
        packed: &mut [u8],
        read: impl Fn(usize, usize, &mut [f32]) + Sync,
    ) {
        assert!(packed.len().is_multiple_of(self.len()));
        let (width, order) = (self.tile.geometry().panel, self.packed(packed).order);
        let (panels, first) =
            (packed.len() / self.len() * order.units, SharedPointer(packed.as_mut_ptr()));
        let buffers =
            |_| (vec![0.0; self.shape.inputs()], vec![0_u32; order.blocks * order.block_len / 4]);
        team.share_with(panels, buffers, |(row, words), claim| {
            for (matrix, panel) in claim.map(|index| (index / order.units, index % order.units)) {
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
                bytes.fill(0);
                for (lane, output) in (panel * width..self.shape.outputs()).take(width).enumerate()
                {
                    read(matrix, output, row);
                    self.tile.pack_weights(row, lane, bytes);
                }
                for (index, block) in bytes.chunks_exact(order.block_len).enumerate() {
                    let offset = matrix * self.len() + order.position(panel, index).offset;
                    // SAFETY: each block has a place of its own in `packed`, and no panel is claimed twice.
                    unsafe {
                        first
                            .get()
                            .add(offset)
                            .copy_from_nonoverlapping(block.as_ptr(), block.len())
                    };
                }
            }
        });
    }

    /// Computes `y = x · Wᵀ` from the bytes that [`Self::pack`] wrote.
    pub fn multiply(
        &self,
        team: &Team,
        packed: &[u8],
        x: ArrayView2<f32>,
        mut y: ArrayViewMut2<f32>,
    ) -> Result<()> {
        let (outputs, inputs) = (self.shape.outputs(), self.shape.inputs());
        if x.ncols() != inputs || y.dim() != (x.nrows(), outputs) {
            return Err(Error::Invalid(format!(
                "{} weights take x of [batch, {inputs}] and y of [batch, {outputs}], not {:?} and {:?}",
                self.shape,
                x.shape(),
                y.shape(),
            )));
        }
        if x.nrows() == 0 {
            return Ok(());
        }
        if x.row(0).as_slice().is_none() {
            return self.multiply(team, packed, x.as_standard_layout().view(), y);
        }
        if y.row(0).as_slice().is_none() {
            let mut contiguous = ndarray::Array2::zeros(y.dim());
            self.multiply(team, packed, x, contiguous.view_mut())?;
            y.assign(&contiguous);
            return Ok(());
        }
        self.multiply_rows(team, packed, x, y, Sums::Replace)
    }

    /// As [`Self::multiply`], for at least one contiguous row of the right size.
    pub fn multiply_rows(
        &self,
        team: &Team,
        packed: &[u8],
        x: ArrayView2<f32>,
        y: ArrayViewMut2<f32>,
        sums: Sums,
    ) -> Result<()> {
        self.assert_fits(x.dim(), y.dim());
        matmul::multiply(team, self.packed(packed), x, y, sums)
    }

    /// Each head's product with its own matrix of `packed`. `x` and `y` are `[rows, heads, width]`.
    pub fn multiply_per_head(
        &self,
        team: &Team,
        packed: &[u8],
        x: ArrayView3<f32>,
        y: ArrayViewMut3<f32>,
    ) -> Result<()> {
        self.assert_fits((x.dim().0, x.dim().2), (y.dim().0, y.dim().2));
        matmul::per_head(team, |head| self.packed(&packed[head * self.len()..][..self.len()]), x, y)
    }

    /// Each group's product with the matrix of `packed` that it names. A group is that number and its rows, which rise without overlap.
    pub fn multiply_per_group(
        &self,
        team: &Team,
        (packed, groups): (&[u8], &[(usize, std::ops::Range<usize>)]),
        x: ArrayView2<f32>,
        y: ArrayViewMut2<f32>,
        sums: Sums,
    ) -> Result<()> {
        self.assert_fits(x.dim(), y.dim());
        let weights = |matrix: usize| self.packed(&packed[matrix * self.len()..][..self.len()]);
        matmul::per_group(team, (weights, groups), x, y, sums)
    }

    fn assert_fits(&self, x: (usize, usize), y: (usize, usize)) {
        assert_eq!((x.1, y), (self.shape.inputs(), (x.0, self.shape.outputs())));
    }

    pub(super) fn packed<'a>(&'a self, bytes: &'a [u8]) -> Packed<'a> {
        let streaming = self.streaming.get_or_init(Streaming::default);
        Packed {
            tile: &*self.tile,
            widening: self.widening.as_ref(),
            streaming,
            order: Interleave { streams: streaming.thin.streams, ..self.panels },
            outputs: self.shape.outputs(),
            bytes,
        }
    }
}
