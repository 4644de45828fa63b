//! What the reports of predicted and of imported points share.

use std::hash::Hash;

use itertools::{Itertools, chain};

use super::document::{Block, Section};
use super::words;
use crate::format::Arithmetic;
use crate::record::{ModelSummary, PlacedPoint, Record};
use crate::units::three_digits;

/// `rows` in runs that share a `key`, in the order in which the keys first come.
pub fn grouped<'a, Row: Copy + 'a, Key: Eq + Hash>(
    rows: impl Iterator<Item = &'a Row> + Clone,
    key: impl Fn(&Row) -> Key,
) -> Vec<(Key, Vec<Row>)> {
    let mut groups = rows.clone().copied().into_group_map_by(&key);
    rows.filter_map(|row| groups.remove_entry(&key(row))).collect()
}

/// The kinds of arithmetic whose missing peaks leave the point's bound open.
pub fn absent_peaks(point: &PlacedPoint) -> impl Iterator<Item = Arithmetic> {
    let operators = point.step.iter().flat_map(|step| &step.operators);
    let open = operators.filter(|operator| operator.bound.is_none()).map(|it| it.arithmetic);
    let own = point.arithmetic.filter(|_| point.step.is_none());
    open.chain(own).filter(|_| point.bound.is_none())
}

pub fn summary(record: &Record, model: &ModelSummary) -> Section {
    let billions = |count: u64| three_digits(count as f64 / 1e9);
    let active = model.experts.map(|_| format!(" ({} active)", billions(model.active_parameters)));
    let sizes = format!(
        "{}: {} billion parameters{}, {}, {}",
        words::long_name(&model.name),
        billions(model.parameters),
        active.unwrap_or_default(),
        words::count(model.layers, "layer"),
        words::name(&model.attention),
    );
    let label = record.label.as_deref().map(|label| format!("Run: {}", words::long_name(label)));
    Section::new("Model", chain!(label, [sizes]).map(Block::Text))
}
