//! The workload and what each policy made of it, for people and for programs.

use itertools::Itertools;

use super::Run;
use crate::record::{Record, Serving};
use crate::report::document::Need::Essential;
use crate::report::document::{Block, Section, Sheet, Table};
use crate::report::series::Group;
use crate::report::{spreadsheet, words};
use crate::units::three_digits;

pub fn workload(record: &Record) -> Option<Section> {
    let Serving { traffic, capacity, rate_is_matched, kv_budget_bytes, .. } = record.serving?;
    let Run { service, outcome, .. } = record.points.iter().find_map(Run::of)?;
    let (rate, arrivals) = match traffic.requests_per_second {
        Some(rate) if rate_is_matched => {
            (format!("{rate}/s"), "at random, about twice what it can serve")
        }
        Some(rate) => (format!("{rate}/s"), "at random"),
        None => ("all at once".into(), ""),
    };
    let in_all = |tokens| format!("tokens each, {tokens} in all");
    let pages = words::count(capacity.pages, "page");
    let facts = [
        ("requests", traffic.requests.to_string(), format!("from seed {}", record.seed)),
        ("arrivals", rate, arrivals.into()),
        ("prompts", traffic.prompt.to_string(), in_all(outcome.prompt_tokens)),
        ("outputs", traffic.output.to_string(), in_all(outcome.output_tokens)),
        ("batch", capacity.max_batch.to_string(), "sequences at most".into()),
        ("chunk", capacity.chunk.to_string(), "prompt tokens in a continuous step".into()),
        (
            "KV budget",
            kv_budget_bytes.to_string(),
            format!("{pages} of {} tokens, in {}", capacity.page_tokens, service.kv_format),
        ),
    ];
    let facts = facts.map(|(name, value, remark)| [name.into(), value, remark]);
    Some(Section::new("Workload", [Block::Facts(facts.into())]))
}

type Figure = fn(Run) -> Option<String>;

const FIGURES: [(&str, Figure); 14] = [
    ("tokens/s", |run| Some(run.speed())),
    ("first token, median", |run| Some(run.marked(run.outcome.time_to_first_token.median))),
    ("first token, p95", |run| Some(run.marked(run.outcome.time_to_first_token.p95))),
    ("between tokens, median", |run| Some(run.marked(run.outcome.time_between_tokens?.median))),
    ("between tokens, p95", |run| Some(run.marked(run.outcome.time_between_tokens?.p95))),
    ("mean batch", |run| Some(three_digits(run.outcome.mean_batch))),
    ("KV use, mean", |run| Some(words::percent(run.outcome.mean_kv_use))),
    ("KV use, peak", |run| Some(words::percent(run.outcome.peak_kv_use))),
    ("steps", |run| Some(run.outcome.steps.to_string())),
    ("elapsed", |run| Some(run.marked(run.outcome.elapsed_seconds))),
    ("busy", |run| Some(words::percent(run.outcome.busy_seconds / run.outcome.elapsed_seconds))),
    ("FLOP/byte", |run| Some(three_digits(run.point.cost.intensity().0))),
    ("GFLOP/s while busy", |run| Some(words::giga(run.point.flop_rate().0))),
    ("of roof", |run| Some(words::percent(run.point.efficiency))),
];

const NOTE: &str = "Tokens/s counts the tokens written, from the first arrival to the last token. \
    The time to first token includes waiting. Of roof holds each operator of each step against \
    probes taken between the steps.";

/// A table for each thread count, with a column for each policy. The `notices` stand above the first.
pub fn policies(
    workload: &str,
    groups: &[Group],
    notices: impl Iterator<Item = String>,
) -> Vec<Section> {
    let section = |group: &Group| {
        let names = Table::of(FIGURES).words("policy", Essential, |(name, _)| name.to_string());
        let table = Run::all(group).into_iter().fold(names, |table, run| {
            table.figures(&run.service.policy.to_string(), Essential, |(_, figure)| figure(run))
        });
        let heading = format!("{}, on {}", words::capitalised(workload), group.threads());
        Section::new(heading, [table.block()])
    };
    let mut sections = groups.iter().map(section).collect_vec();
    if let Some(first) = sections.first_mut() {
        first.blocks.splice(..0, notices.map(Block::Notice));
    }
    if let Some(last) = sections.last_mut() {
        last.blocks.push(Block::Note(NOTE.into()));
    }
    sections
}

pub fn sheets(record: &Record) -> Vec<Sheet> {
    let runs = || record.points.iter().filter_map(Run::of);
    let points = Sheet::of("points", runs())
        .optional("model", |_| Some(&record.model.as_ref()?.name))
        .column("policy", |run| run.service.policy)
        .column("kv_format", |run| run.service.kv_format)
        .column("layers_run", |run| run.service.layers_run)
        .optional("requests", |_| Some(record.serving?.traffic.requests))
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
