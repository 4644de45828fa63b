//! Brings a record of an earlier release up to the present rules.

use std::borrow::Cow;

use super::disturbance::is_contended;
use super::{conclude, hold_point};
use crate::record::{Record, Revision};

/// `record`, with its shares and findings drawn again from its times if earlier rules drew them.
#[allow(dead_code)]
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
