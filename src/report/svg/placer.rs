//! Finds room for labels.
//!
//! What is drawn so far is kept as a coarse bitmap, so a test costs the same however full the chart is.

use super::geometry::{Block, Frame, Pixel};

/// The side of a cell of the bitmap, in pixels.
const CELL: f64 = 2.0;

/// Samples this close together miss no cell, at any angle.
const STEP: f64 = 0.7 * CELL;

/// What covers a cell, from the least harm in writing over it to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ink {
    Blank,
    /// A thin line, which an important label may cross as a last resort.
    Faint,
    /// A line that only a leader may cross.
    Heavy,
    /// A mark or a label.
    Solid,
}

pub struct Placer {
    frame: Frame,
    columns: usize,
    cells: Vec<Ink>,
}

impl Placer {
    pub fn new(frame: Frame) -> Self {
        let [columns, rows] =
            [frame.width(), frame.height()].map(|side| (side / CELL) as usize + 1);
        Self { frame, columns, cells: vec![Ink::Blank; columns * rows] }
    }

    fn cell(&self, pixel: Pixel) -> Option<usize> {
        let column = ((pixel.x - self.frame.left) / CELL) as usize;
        let row = ((pixel.y - self.frame.top) / CELL) as usize;
        self.frame.contains(pixel).then(|| row * self.columns + column)
    }

    pub fn cover(&mut self, block: Block, ink: Ink) {
        for pixel in block.samples(STEP) {
            if let Some(cell) = self.cell(pixel) {
                self.cells[cell] = self.cells[cell].max(ink);
            }
        }
    }

    /// Whether `block` is inside the frame, and over nothing worse than `tolerated`.
    pub fn has_room(&self, block: Block, tolerated: Ink) -> bool {
        let is_free = |pixel| self.cell(pixel).is_some_and(|cell| self.cells[cell] <= tolerated);
        block.corners().into_iter().all(is_free) && block.samples(STEP).all(is_free)
    }
}
