//! One worker's pass over one unit: scores, softmax and values, page by page and tile by tile.

use std::ops::Range;

use super::cache::{KvCache, PageLayout};
use super::fetch::{Fetch, PagePair};
use super::plan::Unit;
use super::softmax::{Running, Scores};
use crate::kernel::tile::{CACHE_LINE, Cursor, Job, Lookahead, MAX_PANEL, MAX_ROWS};
use crate::machine::CoreCaches;

/// One worker's memory. Its size does not depend on the context.
pub(super) struct Bench<'a> {
    /// A query while it is scaled.
    query: &'a mut [f32],
    /// The unit's queries, packed tile by tile.
    queries: &'a mut [f32],
    /// The softmax's weights for one page, packed: of one tile, or of all for a latent.
    weights: &'a mut [f32],
    /// One panel of a latent's page, as values.
    transposed: &'a mut [f32],
    /// For each of the unit's rows, its weighted sum of values and its softmax.
    pub outputs: &'a mut [f32],
    pub running: &'a mut [Running],
}

impl<'a> Bench<'a> {
    fn sizes(layout: &PageLayout, rows: usize) -> [usize; 6] {
        let (layer, width) = (layout.layer, layout.output_width());
        let queries = rows * layout.keys.row_len(layer.key_width) / 4;
        let (weights, transposed) =
            if layer.latent { (rows, layout.values.panel) } else { (MAX_ROWS, 0) };
        let sizes = [
            layer.key_width,
            queries,
            weights * layout.tokens,
            transposed * layout.tokens,
            rows * width,
            2 * rows,
        ];
        sizes.map(|floats| floats.next_multiple_of(CACHE_LINE / 4))
    }

    /// Floats that it takes for units of up to `rows` rows.
    pub fn len(layout: &PageLayout, rows: usize) -> usize {
        Self::sizes(layout, rows).iter().sum()
    }

    pub fn new(layout: &PageLayout, rows: usize, mut memory: &'a mut [f32]) -> Self {
        let parts = Self::sizes(layout, rows)
            .map(|len| memory.split_off_mut(..len).expect("room for a bench"));
        let [query, queries, weights, transposed, outputs, running] = parts;
        Self {
            query,
            queries,
            weights,
            transposed,
            outputs,
            running: bytemuck::cast_slice_mut(running),
        }
    }
}

/// What a walk over the pages reads of each.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Keys,
    Values,
    Both,
}

/// One tile's turn on one page.
pub(super) struct Turn<'a> {
    pub rows: Range<usize>,
    /// The page's tokens that any of the rows see, rounded out to whole panels.
    pub columns: Range<usize>,
    /// The position of the page's first token.
    pub page_start: usize,
    page: &'a [u8],
    fetch: Fetch,
}

/// Successive panels of values, of so many tokens each.
struct Values<'a> {
    bytes: &'a [u8],
    panels: Range<usize>,
    tokens: usize,
}

pub(super) struct Pass<'a, 'b> {
    pub cache: &'a KvCache,
    pub unit: &'a Unit,
    /// Its block table.
    pub table: &'a [usize],
    /// The unit that this worker will most likely take next, and its table.
    pub next: Option<(&'a Unit, &'a [usize])>,
    pub bench: &'a mut Bench<'b>,
    pub caches: CoreCaches,
}

impl<'a> Pass<'a, '_> {
    /// The rows of each tile.
    pub fn tiles(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        // Keys and values have tiles of one height.
        let (rows, geometry) = (self.unit.rows, self.cache.layout.keys);
        let tiles = geometry.tiles(rows, self.caches);
        let cut = geometry.cut(rows, tiles);
        (0..tiles).map(move |tile| cut.rows_of(tile))
    }

    /// Scales and packs the query of each row.
    pub fn pack_queries<'q>(&mut self, query_of: impl Fn(usize) -> &'q [f32]) {
        let layout = &self.cache.layout;
        let (width, row_len) =
            (layout.layer.key_width, layout.keys.row_len(layout.layer.key_width));
        let scale = std::f32::consts::LOG2_E / (width as f32).sqrt();
        for rows in self.tiles() {
            let tile = &mut bytemuck::cast_slice_mut(self.bench.queries)[rows.start * row_len..];
            for (index, row) in rows.clone().enumerate() {
                self.bench
                    .query
                    .iter_mut()
                    .zip(query_of(row))
                    .for_each(|(scaled, value)| *scaled = value * scale);
                layout.route.keys.pack_inputs(&self.bench.query[..width], index, rows.len(), tile);
            }
        }
    }

    pub fn clear_results(&mut self) {
        self.bench.outputs[..self.unit.rows * self.cache.layout.output_width()].fill(0.0);
        self.bench.running[..self.unit.rows].fill(Running::EMPTY);
    }

    /// Gives every tile its turn on every page that it sees.
    pub fn walk(&mut self, reading: Reading, mut visit: impl FnMut(&mut Self, &Turn<'a>)) {
        let (cache, unit, layout) = (self.cache, self.unit, &self.cache.layout);
        let part = match reading {
            Reading::Keys => 0..layout.keys_len,
            Reading::Values if !layout.layer.latent => layout.keys_len..layout.len,
            _ => 0..layout.len,
        };
        let last_panel =
            if part.end == layout.keys_len { layout.key_panel } else { layout.value_panel };
        let pages_of = |unit: &'a Unit, table: &'a [usize]| {
            table[unit.pages.clone()].iter().map(|&page| cache.page(unit.kv_head, page))
        };
        let (own, later) =
            (pages_of(unit, self.table), self.next.map(|(unit, table)| pages_of(unit, table)));
        let mut upcoming = own.clone().chain(later.into_iter().flatten()).skip(1);
        let is_short = 2 * unit.positions.end <= layout.tokens;
        for (entry, page) in unit.pages.clone().zip(own) {
            let page_start = entry * layout.tokens;
            let pair =
                PagePair::new([page, upcoming.next().unwrap_or(page)], part.clone(), last_panel);
            let tiles = self.tiles().len();
            for (tile, rows) in self.tiles().enumerate() {
                let columns = self.columns(rows.clone(), page_start);
                let fetch = match (entry == unit.pages.start, tile) {
                    _ if is_short => pair.same_places(),
                    _ if tiles == 1 && cache.streams == 1 => pair.just_ahead(),
                    // Nobody may have fetched a first page, so its first tile fetches for itself.
                    (true, 0) if tiles > 1 => pair.just_ahead(),
                    (true, _) if tiles > 1 => pair.share(tile - 1, tiles - 1, cache.streams),
                    _ => pair.share(tile, tiles, cache.streams),
                };
                if !columns.is_empty() {
                    visit(self, &Turn { rows, columns, page_start, page, fetch });
                }
            }
            if reading != Reading::Keys {
                self.mix_latent(page, page_start);
            }
        }
    }

    /// The part of `positions` that the query at `position` sees, counted from their start.
    fn visible_within(&self, position: usize, positions: &Range<usize>) -> Range<usize> {
        let visible = self.cache.layout.layer.visible(position);
        let within =
            |position: usize| position.clamp(positions.start, positions.end) - positions.start;
        within(visible.start)..within(visible.end)
    }

    fn position_of(&self, row: usize) -> usize {
        self.unit.positions.start + row / self.cache.layout.layer.group()
    }

    /// The tokens of `positions` that any of `rows` sees, counted from their start and rounded out to whole panels.
    pub fn columns_within(&self, rows: Range<usize>, positions: &Range<usize>) -> Range<usize> {
        let [first, last] = [rows.start, rows.end - 1]
            .map(|row| self.visible_within(self.position_of(row), positions));
        if first.start == last.end {
            0..0
        } else {
            first.start / MAX_PANEL * MAX_PANEL..last.end.next_multiple_of(MAX_PANEL)
        }
    }

    fn columns(&self, rows: Range<usize>, page_start: usize) -> Range<usize> {
        self.columns_within(rows, &(page_start..page_start + self.cache.layout.tokens))
    }

    /// Writes the scores of the turn's rows and columns.
    pub fn score(&self, turn: &Turn, scores: Scores) {
        let PageLayout { route, layer, keys, key_panel, .. } = &self.cache.layout;
        let row_len = keys.row_len(layer.key_width);
        let queries: &[u8] = &bytemuck::cast_slice(self.bench.queries)
            [turn.rows.start * row_len..turn.rows.end * row_len];
        assert!(scores.values.len() >= (turn.rows.len() - 1) * scores.stride + turn.columns.len());
        let first = turn.columns.start / keys.panel * key_panel;
        for panels in turn.fetch.runs(first, turn.columns.len() / keys.panel, *key_panel) {
            let offset = first + panels.start * key_panel;
            let weights = turn.page[offset..][..panels.len() * key_panel].as_ptr();
            let job = Job {
                weights: Cursor::in_order(weights, keys.weight_block),
                inputs: queries.as_ptr(),
                rows: turn.rows.len(),
                panels: panels.len(),
                blocks: row_len / keys.input_block,
                outputs: scores.values[panels.start * keys.panel..].as_mut_ptr(),
                stride: scores.stride as isize,
                accumulate: false,
                lookahead: turn.fetch.lookahead(offset, keys.weight_block),
            };
            // SAFETY: the slices above hold these blocks, and the assertion covers these outputs.
            unsafe { route.keys.multiply(&job) };
        }
    }

    /// Turns the scores of `rows`, whose first column is at `position`, into weights.
    pub fn weigh(&mut self, rows: Range<usize>, position: usize, scores: Scores) {
        let (layout, positions) = (&self.cache.layout, position..position + scores.width);
        let mut visible = [const { 0..0 }; MAX_ROWS];
        let unmasked = [rows.start, rows.end - 1].iter().all(|&row| {
            self.visible_within(self.position_of(row), &positions).len() == scores.width
        });
        for (visible, row) in visible.iter_mut().zip(rows.clone()) {
            *visible = if unmasked {
                0..scores.width
            } else {
                self.visible_within(self.position_of(row), &positions)
            };
        }
        let outputs = &mut self.bench.outputs
            [rows.start * layout.output_width()..rows.end * layout.output_width()];
        layout.route.softmax.weigh(
            scores,
            &visible[..rows.len()],
            &mut self.bench.running[rows],
            outputs,
        );
    }

    /// Adds the page's values, times `weights`, to the outputs of the turn's rows. For a latent it
    /// only keeps the weights, and the walk adds the values when every tile has had its turn.
    pub fn mix(&mut self, turn: &Turn, weights: Scores) {
        let layout = &self.cache.layout;
        let start = self.weights_start(&turn.rows);
        let packed = bytemuck::cast_slice_mut(&mut self.bench.weights[start..]);
        for row in 0..turn.rows.len() {
            let weights = &weights.values[row * weights.stride..][..turn.columns.len()];
            layout.route.values.pack_inputs(weights, row, turn.rows.len(), packed);
        }
        let (first, panel_len) =
            (layout.keys_len + layout.values.panel_len(turn.columns.start), layout.value_panel);
        let (panels, tokens) = ((layout.len - layout.keys_len) / panel_len, turn.columns.len());
        // Only where every token counts does one panel begin where the last ended.
        let most = if tokens == layout.tokens { panels.max(1) } else { 1 };
        for run in turn.fetch.runs(first, panels, panel_len) {
            for start in run.clone().step_by(most) {
                let offset = first + start * panel_len;
                let values = Values {
                    bytes: &turn.page[offset..],
                    panels: start..run.end.min(start + most),
                    tokens,
                };
                self.add_values(
                    &turn.rows,
                    values,
                    turn.fetch.lookahead(offset, layout.values.weight_block),
                );
            }
        }
    }

    /// Turns a latent's keys into values one panel at a time, which stays in L1 while all the tiles use it.
    fn mix_latent(&mut self, page: &[u8], page_start: usize) {
        let layout = &self.cache.layout;
        let Some(transpose) = &layout.route.transpose else { return };
        let (tokens, width) = (self.columns(0..self.unit.rows, page_start), layout.values.panel);
        let keys =
            &page[tokens.start / width * layout.key_panel..tokens.end / width * layout.key_panel];
        let values = std::mem::take(&mut self.bench.transposed);
        for panel in 0..layout.output_width() / width {
            transpose.transpose(
                keys,
                layout.key_panel,
                panel * width,
                &mut values[tokens.start * width..],
            );
            for rows in self.tiles() {
                let columns = self.columns(rows.clone(), page_start);
                let bytes: &[u8] = bytemuck::cast_slice(&values[columns.start * width..]);
                let values = Values { bytes, panels: panel..panel + 1, tokens: columns.len() };
                self.add_values(&rows, values, Lookahead::idle(bytes.as_ptr()));
            }
        }
        self.bench.transposed = values;
    }

    fn weights_start(&self, rows: &Range<usize>) -> usize {
        if self.cache.layout.layer.latent { rows.start * self.cache.layout.tokens } else { 0 }
    }

    /// Adds `values`, times the packed weights, to the outputs of `rows`.
    fn add_values(&mut self, rows: &Range<usize>, values: Values, lookahead: Lookahead) {
        let (layout, Values { bytes, panels, tokens }) = (&self.cache.layout, values);
        let (geometry, width) = (layout.values, layout.output_width());
        assert!(panels.end * geometry.panel <= width);
        let weights = &self.bench.weights[self.weights_start(rows)..][..rows.len() * tokens];
        let outputs = &mut self.bench.outputs[rows.start * width..rows.end * width];
        let blocks = tokens / geometry.depth;
        let bytes = &bytes[..panels.len() * blocks * geometry.weight_block];
        let job = Job {
            weights: Cursor::in_order(bytes.as_ptr(), geometry.weight_block),
            inputs: weights.as_ptr().cast(),
            rows: rows.len(),
            panels: panels.len(),
            blocks,
            outputs: outputs[panels.start * geometry.panel..].as_mut_ptr(),
            stride: width as isize,
            accumulate: true,
            lookahead,
        };
        // SAFETY: the slices above hold these blocks and outputs.
        unsafe { layout.route.values.multiply(&job) };
    }
}
