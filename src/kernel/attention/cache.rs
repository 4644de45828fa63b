//! The pages of a KV cache.

use std::ops::Range;
use std::sync::OnceLock;

use half::{bf16, f16};
use ndarray::ArrayView3;

use super::tiles::Route;
use crate::error::{Error, Result};
use crate::format::{Arithmetic, Format};
use crate::kernel::Kernels;
use crate::kernel::tile::{Geometry, MAX_PANEL};
use crate::machine::{Pages, Team, prefetch};
use crate::model::Heads;
use crate::units::Bytes;

/// How one page of one KV head lies in memory.
#[derive(Clone)]
pub(crate) struct PageLayout {
    pub(super) route: Route,
    pub(super) layer: Heads,
    pub(super) tokens: usize,
    pub(super) keys: Geometry,
    pub(super) values: Geometry,
    /// Bytes in a panel of each.
    pub(super) key_panel: usize,
    pub(super) value_panel: usize,
    /// Bytes of keys, which come first, and of the whole page.
    pub(super) keys_len: usize,
    pub(super) len: usize,
}

impl PageLayout {
    /// Tokens are read in runs of this many.
    pub const GRAIN: usize = MAX_PANEL;
    const MAX_TOKENS: usize = 4096;

    pub fn new(kernels: &Kernels, layer: Heads, format: Format, tokens: usize) -> Result<Self> {
        layer.validate()?;
        if !(1..=Self::MAX_TOKENS).contains(&tokens) || !tokens.is_multiple_of(MAX_PANEL) {
            let limit = Self::MAX_TOKENS;
            return Err(Error::Invalid(format!(
                "a page holds a multiple of {MAX_PANEL} tokens up to {limit}, not {tokens}"
            )));
        }
        let unknown = || {
            Error::Invalid(format!(
                "a KV cache cannot be {format}; choose from f32, f16, bf16 or q8_0"
            ))
        };
        let route = kernels.cache_tiles.route(format, layer.latent).ok_or_else(unknown)?.clone();
        let (keys, values) = (route.keys.geometry(), route.values.geometry());
        let (key_panel, value_panel) = (keys.panel_len(layer.key_width), values.panel_len(tokens));
        let keys_len = tokens / keys.panel * key_panel;
        let values_len =
            if layer.latent { 0 } else { layer.value_width.div_ceil(values.panel) * value_panel };
        Ok(Self {
            route,
            layer,
            tokens,
            keys,
            values,
            key_panel,
            value_panel,
            keys_len,
            len: keys_len + values_len,
        })
    }

    /// The memory that a page takes, over all KV heads.
    pub fn page_bytes(&self) -> Bytes {
        Bytes((self.len * self.layer.kv_heads) as u64)
    }

    /// The compute roof that attention on this cache is held against.
    pub fn arithmetic(&self) -> Arithmetic {
        self.keys.arithmetic
    }

    fn write(&self, page: &mut [u8], token: usize, [key, value]: [&[f32]; 2]) {
        let (keys, values) = page.split_at_mut(self.keys_len);
        let (panel, lane) = (token / self.keys.panel, token % self.keys.panel);
        self.route.keys.pack_weights(
            key,
            lane,
            &mut keys[panel * self.key_panel..][..self.key_panel],
        );
        self.route.values.pack_value(value, token, values, self.value_panel);
    }

    /// Floats in a row of outputs, as whole panels.
    pub(super) fn output_width(&self) -> usize {
        self.layer.value_width.next_multiple_of(self.values.panel)
    }
}

/// The place of one token in a cache.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    page: usize,
    token: usize,
}

/// The keys and values of one layer, in numbered pages that any sequence's block table may name.
///
/// ```
/// use ridgewalk::kernel::{Fusion, Kernels, KvCache, Sequence};
/// use ridgewalk::model::{Heads, Span};
/// use ridgewalk::ndarray::{Array3, array};
/// use ridgewalk::{format::Format, machine::Machine};
///
/// let mut cache = KvCache::new(&Kernels::best(), Heads::grouped(1, 1, 2), Format::F16, 32, 8)?;
/// let table = [5];
/// let (keys, values) = (Array3::ones((2, 1, 2)), array![[[1.0, 0.0]], [[3.0, 4.0]]]);
/// cache.store(&table, 0, keys.view(), values.view())?;
///
/// let sequence = Sequence { pages: &table, span: Span { context: 2, new_tokens: 1 } };
/// let (query, mut output) = (Array3::ones((1, 1, 2)), Array3::zeros((1, 1, 2)));
/// Machine::detect().workers(1)?.run(|team| {
///     cache.attend(team, Fusion::Fused, &[sequence], query.view(), output.view_mut())
/// })?;
/// // The keys are equal, so the output is the mean of the values.
/// assert_eq!(output, array![[[2.0, 2.0]]]);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub struct KvCache {
    pub(super) layout: PageLayout,
    /// The largest magnitude that the format holds.
    limit: f32,
    /// In how many streams a page is prefetched.
    pub(super) streams: usize,
    pages: usize,
    /// All the pages of one KV head, then those of the next.
    storage: Pages,
}

impl KvCache {
    /// An empty cache of `pages` pages. `page_tokens` is a multiple of 32.
    pub fn new(
        kernels: &Kernels,
        layer: Heads,
        format: Format,
        page_tokens: usize,
        pages: usize,
    ) -> Result<Self> {
        let layout = PageLayout::new(kernels, layer, format, page_tokens)?;
        let storage = Pages::new((layout.page_bytes().0 as usize).saturating_mul(pages))?;
        let limit = match format {
            Format::F16 => f16::MAX.to_f32(),
            Format::Q8_0 => 127.0 * f16::MAX.to_f32(),
            _ => bf16::MAX.to_f32(),
        };
        Ok(Self { layout, limit, streams: kernels.streaming().attention_streams, pages, storage })
    }

    /// Writes tokens from `position` on, into the pages that `table` names. `keys` and `values` are
    /// `[tokens, KV heads, width]`. A latent layer's values are part of its keys, so theirs have width 0.
    pub fn store(
        &mut self,
        table: &[usize],
        position: usize,
        keys: ArrayView3<f32>,
        values: ArrayView3<f32>,
    ) -> Result<()> {
        let (layer, tokens) = (self.layout.layer, keys.dim().0);
        expect_size("keys", keys.dim(), (tokens, layer.kv_heads, layer.key_width))?;
        expect_size(
            "values",
            values.dim(),
            (tokens, layer.kv_heads, if layer.latent { 0 } else { layer.value_width }),
        )?;
        self.check_table(table, position.saturating_add(tokens))?;
        let (keys, values) = (keys.as_standard_layout(), values.as_standard_layout());
        // A refused call leaves the cache as it was.
        for all in [&keys, &values] {
            check_range(all.as_slice().expect("standard layout"), self.limit)?;
        }
        let slots: Vec<_> = (position..position + tokens).map(|at| self.slot(table, at)).collect();
        self.store_slots(None, &slots, |token, head| {
            [&keys, &values].map(|all| row_of(all.view(), token, head))
        })
    }

    /// Where `position` lies in the pages of `table`.
    pub(crate) fn slot(&self, table: &[usize], position: usize) -> Slot {
        Slot { page: table[position / self.layout.tokens], token: position % self.layout.tokens }
    }

    /// Starts to fetch what a token at `slot` will write. A key is a column of its panel, so it touches
    /// every line of that, and a model's weights have long since pushed them out of the caches.
    pub(crate) fn prefetch(&self, slot: Slot) {
        let layout = &self.layout;
        let run = slot.token / PageLayout::GRAIN * PageLayout::GRAIN;
        let values = layout.values.panel_len(run)..layout.values.panel_len(slot.token + 1);
        for page in (0..layout.layer.kv_heads).map(|head| self.page(head, slot.page)) {
            let keys =
                &page[slot.token / layout.keys.panel * layout.key_panel..][..layout.key_panel];
            prefetch::start_of(keys, prefetch::write);
            for panel in page[layout.keys_len..].chunks(layout.value_panel) {
                prefetch::start_of(&panel[values.clone()], prefetch::write);
            }
        }
    }

    /// Writes to each of `slots` the key and value that `rows` gives for its number and a KV head. A team shares out the heads.
    pub(crate) fn store_slots<'a>(
        &mut self,
        team: Option<&Team>,
        slots: &[Slot],
        rows: impl Fn(usize, usize) -> [&'a [f32]; 2] + Sync,
    ) -> Result<()> {
        let (layout, limit) = (&self.layout, self.limit);
        let refused = OnceLock::new();
        let store_head = |head: usize, pages: &mut [u8]| {
            for (index, slot) in slots.iter().enumerate() {
                let rows = rows(index, head);
                match rows.iter().try_for_each(|row| check_range(row, limit)) {
                    Ok(()) => layout.write(
                        &mut pages[slot.page * layout.len..][..layout.len],
                        slot.token,
                        rows,
                    ),
                    Err(error) => return drop(refused.set(error)),
                }
            }
        };
        let head_len = (self.pages * layout.len).max(1);
        match team {
            Some(team) => team.share_chunks(&mut self.storage, head_len, store_head),
            None => self
                .storage
                .chunks_mut(head_len)
                .enumerate()
                .for_each(|(head, pages)| store_head(head, pages)),
        }
        refused.into_inner().map_or(Ok(()), Err)
    }

    /// Fills the cache with copies of its first `period` pages.
    pub(crate) fn repeat_pages(&mut self, team: &Team, period: usize) {
        let len = self.layout.len;
        for head in self.storage.chunks_mut(self.pages * len) {
            let (first, rest) = head.split_at_mut(period * len);
            team.share_chunks(rest, len, |index, page| {
                page.copy_from_slice(&first[index % period * len..][..len])
            });
        }
    }

    pub(in crate::kernel) fn prefetch_in(&mut self, streams: usize) {
        self.streams = streams;
    }

    /// Some pages of a cache that has one KV head.
    pub(in crate::kernel) fn bytes_of(&self, pages: Range<usize>) -> &[u8] {
        &self.storage[self.start_of(0, pages.start)..self.start_of(0, pages.end)]
    }

    pub(super) fn page(&self, head: usize, page: usize) -> &[u8] {
        &self.storage[self.start_of(head, page)..][..self.layout.len]
    }

    fn start_of(&self, head: usize, page: usize) -> usize {
        (head * self.pages + page) * self.layout.len
    }

    pub(crate) fn check_table(&self, table: &[usize], context: usize) -> Result<()> {
        let (needed, pages) = (context.div_ceil(self.layout.tokens), self.pages);
        let fits = table.get(..needed).is_some_and(|table| table.iter().all(|&page| page < pages));
        let problem = || {
            Error::Invalid(format!(
                "{context} tokens need a block table of {needed} page numbers below {pages}"
            ))
        };
        fits.then_some(()).ok_or_else(problem)
    }
}

/// A masked slot is multiplied by zero, so one infinity would spoil every later user of its page.
fn check_range(row: &[f32], limit: f32) -> Result<()> {
    let fits = |value: &f32| value.abs() <= limit;
    // With no early exit, this vectorises.
    if row.iter().fold(true, |all, value| all & fits(value)) {
        return Ok(());
    }
    let value = row.iter().find(|value| !fits(value)).unwrap_or(&limit);
    Err(Error::Invalid(format!("this cache holds values within ±{limit:e}, not {value:e}")))
}

pub(super) fn expect_size(
    what: &str,
    size: (usize, usize, usize),
    expected: (usize, usize, usize),
) -> Result<()> {
    let problem = || {
        Error::Invalid(format!(
            "{what} must be {expected:?} in tokens, heads and width, not {size:?}"
        ))
    };
    (size == expected).then_some(()).ok_or_else(problem)
}

/// One head of one token, from an array in standard layout.
pub(super) fn row_of<'a>(all: ArrayView3<'a, f32>, token: usize, head: usize) -> &'a [f32] {
    let (_, heads, width) = all.dim();
    &all.to_slice().expect("standard layout")[(token * heads + head) * width..][..width]
}
