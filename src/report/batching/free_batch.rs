//! How far one series is free, from the findings of either `sweep` or `decode`.

use crate::record::{Band, Batching, Claim, Record, Scaling};

#[derive(Clone, Copy)]
pub struct FreeBatch {
    pub claim: Claim,
    pub batch: Option<usize>,
    /// Where it may lie, if the noise cannot tell.
    pub range: Option<Band<usize>>,
    /// Whether no larger batch ran.
    pub is_floor: bool,
}

impl FreeBatch {
    pub fn of_sweep(found: &Batching) -> Self {
        let &Batching { claim, free_batch: batch, free_batch_range: range, top_batch, .. } = found;
        Self { claim, batch, range, is_floor: batch == Some(top_batch) }
    }

    pub fn of_model(record: &Record, found: &Scaling) -> Self {
        let &Scaling { claim, free_batch: batch, free_batch_range: range, .. } = found;
        let top = found.points.last().map(|&index| record.points[index].batch);
        Self { claim, batch, range, is_floor: batch == top }
    }

    /// For a table: `8`, `≥8`, `8 (7–9)` or `inconclusive`. `None` if it was not tested.
    pub fn figure(self) -> Option<String> {
        match self.claim {
            Claim::Untested => None,
            Claim::Inconclusive => Some("inconclusive".into()),
            _ => Some(format!("{}{}", if self.is_floor { "≥" } else { "" }, self.with_range()?)),
        }
    }

    pub fn with_range(self) -> Option<String> {
        Some(crate::report::words::with_range(self.batch?, self.range))
    }
}
