//! Brings a record of an earlier release up to the present rules.

use std::borrow::Cow;

use super::disturbance::is_contended;
use super::{conclude, hold_point};
use crate::record::{Record, Revision};

/// `record`, with its shares and findings drawn again from its times if earlier rules drew them.
pub(crate) fn revised(record: &Record) -> Cow<'_, Record> {
    if record.findings.revision >= Revision::default() {
        return Cow::Borrowed(record);
    }
    let mut record = record.clone();
    // Such a run knew only how much CPU time it lost in all, so any sample may have been preempted.
    record.roofs.iter_mut().for_each(|roofs| roofs.preempted = is_contended(roofs));
    for point in &mut record.points {
        let roofs = &record.roofs[point.roofs];
        point.preempted = roofs.preempted;
        hold_point(point, roofs);
        if let Some((service, serving)) = point.service.as_mut().zip(record.serving) {
            service.outcome.requests_served = (!record.partial).then_some(serving.traffic.requests);
        }
    }
    conclude(&mut record);
    Cow::Owned(record)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::read_record;
    use crate::record::{Claim, Disturbance, Payoff};

    fn revised_run(name: &str) -> Record {
        let path = format!("{}/tests/data/runs/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let saved = read_record(path.as_ref()).unwrap();
        let record = revised(&saved).into_owned();
        let times = |record: &Record| record.points.iter().map(|it| it.seconds).collect::<Vec<_>>();
        assert_eq!(times(&record), times(&saved));
        assert!(matches!(revised(&record), Cow::Borrowed(_)));
        record
    }

    #[test]
    fn a_quiet_run_keeps_its_free_batches() {
        let found = revised_run("quiet-zen3").findings;
        let free: Vec<_> = found.batching.iter().map(|it| it.free_batch).collect();
        assert_eq!((free, found.disturbances), ([8, 4, 4, 4, 2].map(Some).into(), vec![]));
    }

    #[test]
    fn a_busy_run_loses_the_claims_that_its_table_contradicts() {
        let sweep = revised_run("busy-sweep");
        assert!(sweep.findings.batching.iter().all(|it| it.claim == Claim::Inconclusive));
        // 37.3 GB/s under a roof of 48.9 was saved as 156%.
        assert!((0.76..0.77).contains(&sweep.points[0].efficiency));
        for found in revised_run("busy-decode").findings.scaling {
            assert_eq!((found.free_batch, found.payoff), (None, Payoff::Inconclusive));
        }
        let serve = revised_run("suspended-serve");
        assert!(serve.points.iter().all(|point| point.preempted));
        assert!(serve.findings.disturbances.iter().any(Disturbance::is_serious));
    }

    #[test]
    fn nothing_is_said_of_a_doubling_that_did_not_run_or_a_cache_that_is_too_small() {
        assert_eq!(revised_run("no-doubling").findings.scaling[0].payoff, Payoff::Untested);
        let hot = revised_run("hot-1-gib");
        assert!(hot.points.iter().all(|it| it.ceiling.is_some() && !hot.stays_in_cache(it)));
    }
}
