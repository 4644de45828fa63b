//! What a tile prefetches while it reads a page. Pages may lie anywhere, so the hardware cannot guess the next.

use std::ops::Range;

use crate::kernel::tile::{CACHE_LINE, Cursor, Lookahead};
use crate::machine::Position;
use crate::record::ReadPattern;

/// The page being read and the one after it.
#[derive(Clone, Copy)]
pub(super) struct PagePair {
    /// Where the part that a walk reads begins in each.
    starts: [*const u8; 2],
    /// That part's offset in a page, and its length.
    offset: usize,
    len: usize,
    /// Bytes in its last panel.
    last_panel: usize,
}

/// One tile's prefetching on one page.
#[derive(Clone, Copy)]
pub(super) struct Fetch {
    pages: PagePair,
    target: Target,
}

#[derive(Clone, Copy)]
enum Target {
    /// So many bytes on, which may be in the next page.
    Ahead(usize),
    /// The next page is cut into streams, and each stream into a piece for each tile.
    Piece { tile: usize, tiles: usize, streams: usize },
}

impl PagePair {
    pub fn new(pages: [&[u8]; 2], part: Range<usize>, last_panel: usize) -> Self {
        let starts = pages.map(|page| page[part.clone()].as_ptr());
        Self { starts, offset: part.start, len: part.len(), last_panel }
    }

    /// One stream, a little ahead of the tile itself.
    pub fn just_ahead(self) -> Fetch {
        // Whole panels ahead, so that no call's fetches run over the end of a page.
        let distance = ReadPattern::ALL[0].prefetch_bytes.next_multiple_of(self.last_panel);
        Fetch { pages: self, target: Target::Ahead(distance.min(self.len)) }
    }

    /// For a page that is mostly empty: the same places of the next, which is likely to be as empty.
    pub fn same_places(self) -> Fetch {
        Fetch { pages: self, target: Target::Ahead(self.len) }
    }

    /// One tile's share of the next page.
    pub fn share(self, tile: usize, tiles: usize, streams: usize) -> Fetch {
        Fetch { pages: self, target: Target::Piece { tile, tiles, streams } }
    }
}

impl Fetch {
    /// Cuts successive panels, from `offset` on, into runs whose fetches stay in one page.
    pub fn runs(
        &self,
        offset: usize,
        panels: usize,
        panel_len: usize,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let left = (self.pages.offset + self.pages.len).saturating_sub(offset);
        let cut = match self.target {
            Target::Ahead(distance) => {
                left.saturating_sub(distance).div_ceil(panel_len).min(panels)
            }
            Target::Piece { .. } => panels,
        };
        [0..cut, cut..panels].into_iter().filter(|run| !run.is_empty())
    }

    /// What to fetch while reading the page from `offset`, in blocks of `block_len`.
    pub fn lookahead(&self, offset: usize, block_len: usize) -> Lookahead {
        let PagePair { starts: [own, next], len, .. } = self.pages;
        let read = offset - self.pages.offset;
        match self.target {
            Target::Ahead(distance) => {
                let address = match (read + distance).checked_sub(len) {
                    Some(beyond) => next.wrapping_add(beyond),
                    None => own.wrapping_add(read + distance),
                };
                Lookahead { cursor: Cursor::in_order(address, block_len), step: CACHE_LINE }
            }
            Target::Piece { tile, tiles, streams } => {
                let stride = len >> streams.ilog2();
                let stream = if streams == 1 { 0 } else { (read / block_len) & (streams - 1) };
                let along =
                    (tile * stride + ((read - stream * block_len) >> streams.ilog2())) / tiles;
                let position = Position { offset: stream * stride + along, stream, stride };
                let cursor = Cursor::across(streams, next, position, block_len.div_ceil(tiles));
                Lookahead { cursor, step: CACHE_LINE.div_ceil(tiles) }
            }
        }
    }
}
