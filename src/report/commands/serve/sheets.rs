//! Each policy's outcome and its timeline, in base units.

use super::Run;
use crate::record::Record;
use crate::report::document::Sheet;
use crate::report::spreadsheet;

pub fn all(record: &Record) -> Vec<Sheet> {
    let runs = || record.points.iter().filter_map(Run::of);
    let points = Sheet::of("points", runs())
        .optional("model", |_| Some(&record.model.as_ref()?.name))
        .column("policy", |run| run.service.policy)
        .column("kv_format", |run| run.service.kv_format)
        .column("layers_run", |run| run.service.layers_run)
        .optional("requests", |run| run.outcome.requests_served)
        .optional("requests_per_second", |_| record.serving?.traffic.requests_per_second)
        .column("prompt_tokens", |run| run.outcome.prompt_tokens)
        .column("output_tokens", |run| run.outcome.output_tokens)
        .column("steps", |run| run.outcome.steps)
        .column("elapsed_seconds", |run| run.outcome.elapsed_seconds.0)
        .column("busy_seconds", |run| run.outcome.busy_seconds.0)
        .column("tokens_per_second", |run| run.outcome.tokens_per_second)
        .column("first_token_median_seconds", |run| run.outcome.time_to_first_token.median.0)
        .column("first_token_p95_seconds", |run| run.outcome.time_to_first_token.p95.0)
        .optional("between_tokens_median_seconds", |run| {
            Some(run.outcome.time_between_tokens?.median.0)
        })
        .optional("between_tokens_p95_seconds", |run| Some(run.outcome.time_between_tokens?.p95.0))
        .column("mean_batch", |run| run.outcome.mean_batch)
        .column("mean_kv_use", |run| run.outcome.mean_kv_use)
        .column("peak_kv_use", |run| run.outcome.peak_kv_use)
        .column("waited_for_kv", |run| run.outcome.waited_for_kv)
        .column("scheduler_share", |run| run.service.scheduler_share);

    let slices = runs().flat_map(|run| run.outcome.slices().map(move |slice| (run, slice)));
    let timeline = Sheet::of("timeline", slices)
        .column("threads", |(run, _)| record.roofs[run.point.roofs].threads)
        .column("policy", |(run, _)| run.service.policy)
        .column("start_seconds", |(_, (start, _))| start.0)
        .column("decoding", |(_, (_, slice))| slice.decoding)
        .column("prefilling", |(_, (_, slice))| slice.prefilling)
        .column("waiting", |(_, (_, slice))| slice.waiting);
    vec![spreadsheet::points(record).joined(points.finish()), timeline.finish()]
}
