//! One case as the sampler sees it.

use super::case::DecodeCase;
use super::plan::Plan;
use super::workload::DecodeWorkload;
use crate::engine::{Profile, Request};
use crate::error::Result;
use crate::machine::Team;
use crate::measure::{Breakdown, Share, Task};
use crate::model::{OperatorCost, Routing};
use crate::record::Source;

/// Runs steps, and adds up their profiles.
pub(super) struct Steps<'a> {
    team: &'a Team<'a>,
    plan: &'a Plan,
    workload: &'a DecodeWorkload,
    case: DecodeCase,
    requests: Vec<Request<'a>>,
    sum: Profile,
    count: usize,
}

impl<'a> Steps<'a> {
    pub fn new(
        team: &'a Team,
        plan: &'a Plan,
        workload: &'a DecodeWorkload,
        case: DecodeCase,
    ) -> Self {
        Self { team, plan, workload, case, requests: Vec::new(), sum: Profile::default(), count: 0 }
    }
}

impl Task for Steps<'_> {
    fn step(&mut self) -> Result<()> {
        let profile = self.workload.profile(self.team, self.case, &mut self.requests)?;
        self.sum
            .seconds
            .iter_mut()
            .zip(profile.seconds)
            .for_each(|(sum, seconds)| sum.0 += seconds.0);
        self.sum.experts_touched += profile.experts_touched;
        self.count += 1;
        Ok(())
    }

    fn verify(&mut self) -> Result<()> {
        self.workload.verify(self.team, self.case)
    }

    fn take_breakdown(&mut self) -> Option<Breakdown> {
        let (plan, case, sum) = (self.plan, self.case, std::mem::take(&mut self.sum));
        let count = std::mem::take(&mut self.count).max(1) as f64;
        let touched = sum.experts_touched / count;
        let share = |OperatorCost { role, cost, .. }| Share {
            role,
            arithmetic: if role.attends() {
                plan.attention_arithmetic(case)
            } else {
                plan.kernels.arithmetic(case.format)
            },
            cost,
            seconds: sum.seconds[role as usize] * count.recip(),
        };
        let costs = plan.program.costs(case.storage(), &[case.load], Routing::Counted(touched));
        let whole = plan.layers_run(case) == plan.program.architecture().layers.len();
        Some(Breakdown {
            shares: costs.into_iter().map(share).collect(),
            experts_touched: (touched > 0.0).then_some(touched),
            source: if whole { Source::Measured } else { Source::Extrapolated },
        })
    }
}
