//! Short steps of the real kernels on cold data, to time one read pattern against another.

use std::cell::{Cell, RefCell};

use ndarray::{Array2, Array3, s};

use super::{Fusion, Kernels, KvCache, Layout, Sequence};
use crate::error::Result;
use crate::format::Format;
use crate::machine::Team;
use crate::model::{Heads, Span};
use crate::record::{ReadPattern, Streaming};
use crate::roofline::Shape;
use crate::units::Bytes;

/// What a step reads for each thread: some hundreds of microseconds.
const STEP_BYTES: usize = 4 << 20;
const INPUTS: usize = 2048;
const PAGE_TOKENS: usize = 256;
const HEAD_WIDTH: usize = 128;
/// Query heads for each KV head, as in most models.
const GROUP: usize = 4;

/// One kind of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trial {
    /// A matmul at batch 1.
    Thin(ReadPattern),
    /// A matmul with the tallest tile.
    Tall(ReadPattern),
    /// Decode attention, prefetched in so many streams.
    Attention(usize),
}

/// The data of the trials. A KV cache of ordinary f16 values does for the weights of any format too.
pub(crate) struct TrialData<'a> {
    team: &'a Team<'a>,
    kernels: &'a Kernels,
    cache: RefCell<KvCache>,
    /// Every page's number, so that any run of them is a block table.
    pages: Vec<usize>,
    step_pages: usize,
    next_page: Cell<usize>,
    x: Array2<f32>,
    y: RefCell<Array2<f32>>,
}

impl<'a> TrialData<'a> {
    /// Takes about `size` bytes, or two steps' if that is more.
    pub fn new(team: &'a Team, kernels: &'a Kernels, size: Bytes) -> Result<Self> {
        let page_len = 4 * PAGE_TOKENS * HEAD_WIDTH;
        let step_pages = STEP_BYTES / page_len * team.at_once();
        let pages = (size.0 as usize / page_len).max(2 * step_pages);
        // A cache would settle the patterns of the kernels that make it.
        let untuned = kernels.clone().with_streaming(Streaming::default())?;
        let layer = Heads::grouped(GROUP, 1, HEAD_WIDTH);
        let mut cache = KvCache::new(&untuned, layer, Format::F16, PAGE_TOKENS, pages)?;
        let values = Array3::from_shape_fn((PAGE_TOKENS, 1, HEAD_WIDTH), |(token, _, k)| {
            ((token * 31 + k * 17) % 101) as f32 / 128.0 + 0.1
        });
        cache.store(&[0], 0, values.view(), values.view())?;
        cache.repeat_pages(team, 1);
        let most_outputs = step_pages * page_len / Format::Q4_0.row_bytes(INPUTS).0 as usize;
        Ok(Self {
            team,
            kernels,
            cache: RefCell::new(cache),
            pages: (0..pages).collect(),
            step_pages,
            next_page: Cell::new(0),
            x: Array2::ones((super::tile::MAX_ROWS, INPUTS)),
            y: RefCell::new(Array2::from_elem((super::tile::MAX_ROWS, most_outputs), 1.0)),
        })
    }

    /// Runs one step on data that no recent step has read. A matmul's is one product of floats and one of integers.
    pub fn run(&self, trial: Trial) -> Result<()> {
        match trial {
            Trial::Thin(pattern) | Trial::Tall(pattern) => {
                let kernels = self.kernels.clone().with_streaming(Streaming::uniform(pattern))?;
                // Tall tiles of narrower formats are compute-bound, so that no pattern shows.
                let formats = match trial {
                    Trial::Thin(_) => [Format::F16, Format::Q4_0],
                    _ => [Format::F32, Format::Q8_0],
                };
                formats.into_iter().try_for_each(|format| {
                    let tallest = kernels.tile(format).geometry().rows;
                    let rows = if trial == Trial::Thin(pattern) { 1 } else { tallest * 2 / 3 };
                    self.multiply(&kernels, format, rows)
                })
            }
            Trial::Attention(streams) => self.attend(streams),
        }
    }

    fn cold_pages(&self) -> &[usize] {
        let fits = self.next_page.get() + self.step_pages <= self.pages.len();
        let first = if fits { self.next_page.get() } else { 0 };
        self.next_page.set(first + self.step_pages);
        &self.pages[first..first + self.step_pages]
    }

    fn multiply(&self, kernels: &Kernels, format: Format, rows: usize) -> Result<()> {
        let (cache, pages) = (self.cache.borrow(), self.cold_pages());
        let bytes = cache.bytes_of(pages[0]..pages[0] + pages.len());
        let outputs = bytes.len() / format.row_bytes(INPUTS).0 as usize / 128 * 128;
        let layout =
            Layout::new(kernels, format, Shape::new(outputs, INPUTS).expect("small sides"));
        let (x, mut y) = (self.x.slice(s![..rows, ..]), self.y.borrow_mut());
        layout.multiply(self.team, &bytes[..layout.len()], x, y.slice_mut(s![..rows, ..outputs]))
    }

    fn attend(&self, streams: usize) -> Result<()> {
        let mut cache = self.cache.borrow_mut();
        cache.prefetch_in(streams);
        let pages = self.cold_pages();
        let span = Span { context: pages.len() * PAGE_TOKENS, new_tokens: 1 };
        let queries = Array3::from_elem((1, GROUP, HEAD_WIDTH), 0.1);
        let mut outputs = queries.clone();
        let sequence = [Sequence { pages, span }];
        cache.attend(self.team, Fusion::Fused, &sequence, queries.view(), outputs.view_mut())
    }
}
