//! The steps and their operators, in base units.

use crate::record::Record;
use crate::report::document::Sheet;
use crate::report::spreadsheet;
use crate::report::steps::{self, Step};

pub fn points(record: &Record) -> Sheet {
    let steps = Sheet::of("points", record.points.iter().map(|point| point.model.as_ref()))
        .optional("phase", |&step| Some(step?.phase))
        .optional("context", |&step| Some(step?.context))
        .optional("new_tokens", |&step| Some(step?.new_tokens))
        .optional("kv_format", |&step| Some(step?.kv_format))
        .optional("kv_cache_bytes", |&step| Some(step?.kv_cache_bytes.0))
        .optional("weight_bytes", |&step| Some(step?.weight_bytes.0))
        .optional("footprint_bytes", |&step| Some(step?.footprint_bytes.0))
        .optional("fits", |&step| Some(step?.fits))
        .optional("layers_run", |&step| Some(step?.layers_run))
        .optional("expert_pool", |&step| step?.expert_pool)
        .optional("experts_touched", |&step| step?.experts_touched)
        .optional("tokens_per_second", |&step| Some(step?.tokens_per_second))
        .optional("tokens_per_second_per_sequence", |&step| {
            Some(step?.tokens_per_second_per_sequence)
        })
        .optional("overhead_seconds", |&step| Some(step?.overhead_seconds.0));
    let names = Sheet::of("points", &record.points)
        .optional("model", |point| Some(&record.model_of(point)?.name));
    spreadsheet::points(record).joined(names.finish()).joined(steps.finish())
}

pub fn operators(record: &Record) -> Sheet {
    let steps = record.points.iter().filter_map(Step::of);
    let rows = steps.flat_map(|step| step.model.operators.iter().map(move |it| (step, it)));
    Sheet::of("operators", rows)
        .column("threads", |(step, _)| record.roofs[step.point.roofs].threads)
        .column("source", |(step, _)| step.point.source)
        .column("kernel", |(step, _)| &step.point.kernel)
        .column("format", |(step, _)| step.point.format)
        .column("kv_format", |(step, _)| step.model.kv_format)
        .column("phase", |(step, _)| step.model.phase)
        .column("context", |(step, _)| step.model.context)
        .column("new_tokens", |(step, _)| step.model.new_tokens)
        .column("batch", |(step, _)| step.point.batch)
        .column("operator", |(_, it)| it.name)
        .column("arithmetic", |(_, it)| it.arithmetic)
        .column("flops", |(_, it)| it.cost.flops.0)
        .column("bytes", |(_, it)| it.cost.bytes.0)
        .column("seconds", |(_, it)| it.seconds.0)
        .column("efficiency", |(_, it)| it.efficiency)
        .optional("bound", |(_, it)| steps::has_intensity(it).then_some(it.bound))
        .column("overhead_seconds", |(_, it)| steps::overhead(it).0)
        .finish()
}
