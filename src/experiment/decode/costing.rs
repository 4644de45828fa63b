//! Sets what a step should cost beside what it took.

use super::extent::Held;
use crate::engine::Profile;
use crate::format::Arithmetic;
use crate::measure::{Breakdown, Share};
use crate::model::{Load, OperatorCost, Program, Routing, Storage};
use crate::record::Source;

/// A model as it is run.
#[derive(Clone, Copy)]
pub(crate) struct Costing<'a> {
    pub program: &'a Program,
    pub held: &'a Held,
    pub storage: Storage<'a>,
    /// The compute roof of its products, and that of its attention.
    pub products: Arithmetic,
    pub attention: Arithmetic,
}

impl Costing<'_> {
    pub fn breakdown(self, loads: &[Load], profile: Profile) -> Breakdown {
        let share = |OperatorCost { role, cost, .. }| Share {
            role,
            arithmetic: if role.attends() { self.attention } else { self.products },
            cost,
            seconds: profile.seconds[role as usize],
        };
        let touched = profile.experts_touched;
        let costs = self.program.costs(self.storage, loads, Routing::Counted(touched));
        let whole = self.held.layers() == self.program.architecture().layers.len();
        Breakdown {
            shares: costs.into_iter().map(share).collect(),
            experts_touched: (touched > 0.0).then_some(touched),
            source: if whole { Source::Measured } else { Source::Extrapolated },
        }
    }
}
