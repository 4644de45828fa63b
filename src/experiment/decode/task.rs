//! One case as the sampler sees it.

use super::case::DecodeCase;
use super::plan::Plan;
use super::workload::DecodeWorkload;
use crate::engine::{Profile, Request};
use crate::error::Result;
use crate::machine::Team;
use crate::measure::{Breakdown, Task};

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
        let (sum, count) = (std::mem::take(&mut self.sum), std::mem::take(&mut self.count).max(1));
        let mean = Profile {
            seconds: sum.seconds.map(|seconds| seconds * (count as f64).recip()),
            experts_touched: sum.experts_touched / count as f64,
        };
        Some(self.plan.costing(self.case).breakdown(&[self.case.load], mean))
    }
}
