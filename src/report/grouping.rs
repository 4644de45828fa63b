//! Groups rows without losing their order.

use std::hash::Hash;

use itertools::Itertools;

/// `rows` in runs that share a `key`, in the order in which the keys first come.
pub fn grouped<'a, Row: Copy + 'a, Key: Eq + Hash>(
    rows: impl Iterator<Item = &'a Row> + Clone,
    key: impl Fn(&Row) -> Key,
) -> Vec<(Key, Vec<Row>)> {
    let mut groups = rows.clone().copied().into_group_map_by(&key);
    rows.filter_map(|row| groups.remove_entry(&key(row))).collect()
}
