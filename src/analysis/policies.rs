//! What continuous batching bought.

use crate::record::{Policy, PolicyContrast, Record};

pub(super) fn contrasts(record: &Record) -> Vec<PolicyContrast> {
    let find = |roofs: usize, policy: Policy| {
        record.points.iter().enumerate().find_map(|(index, point)| {
            let service = point.service.as_ref()?;
            (point.roofs == roofs && service.policy == policy).then_some((index, &service.outcome))
        })
    };
    let contrast = |roofs| {
        let (base, fixed) = find(roofs, Policy::Static)?;
        let (point, flowing) = find(roofs, Policy::Continuous)?;
        let gaps = flowing.time_between_tokens.zip(fixed.time_between_tokens);
        Some(PolicyContrast {
            base,
            point,
            speed_up: flowing.tokens_per_second / fixed.tokens_per_second,
            first_token_ratio: flowing.time_to_first_token.median
                / fixed.time_to_first_token.median,
            between_tokens_ratio: gaps.map(|(flowing, fixed)| flowing.p95 / fixed.p95),
        })
    };
    (0..record.roofs.len()).filter_map(contrast).collect()
}
