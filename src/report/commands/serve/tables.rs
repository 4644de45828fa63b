//! The workload, and what each policy made of it.

use itertools::chain;

use self::Figure::{Mean, Rate, Text, Time};
use super::{Policies, Run};
use crate::record::{Record, Roofs, Serving};
use crate::report::document::Need::Essential;
use crate::report::document::{Block, Draft, Section, Summary, Table};
use crate::report::figures::{self, Work};
use crate::report::series::{self, Group};
use crate::report::{machine, words};
use crate::units::{Seconds, three_digits};

pub fn summary(record: &Record, groups: &[Group]) -> Summary {
    let group = series::widest(groups);
    let (source, threads) = (series::source(record), series::on_threads(groups, group));
    table(group).summary(format!("{source} serving of {}{threads}", super::model(record)))
}

pub fn sections(record: &Record, groups: &[Group]) -> Vec<Section> {
    let each =
        (groups.len() > 1).then(|| machine::tables("Serving", groups, |it| [table(it).block()]));
    chain!(workload(record), each.into_iter().flatten()).collect()
}

fn workload(record: &Record) -> Option<Section> {
    let Serving { traffic, capacity, rate_is_matched, kv_budget_bytes, .. } = record.serving?;
    let Run { service, outcome, .. } = record.points.iter().find_map(Run::of)?;
    let (rate, arrivals) = match traffic.requests_per_second {
        Some(rate) if rate_is_matched => {
            (format!("{rate}/s"), "at random, about twice what it can serve")
        }
        Some(rate) => (format!("{rate}/s"), "at random"),
        None => ("all at once".into(), ""),
    };
    let in_all = |tokens| match record.partial {
        true => "tokens each".into(),
        false => format!("tokens each, {tokens} in all"),
    };
    let pages = words::count(capacity.pages, "page");
    let facts = [
        ("requests planned", traffic.requests.to_string(), format!("from seed {}", record.seed)),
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

fn table(group: &Group) -> Draft<Metric> {
    let runs = Run::all(group);
    let names = Table::of(METRICS).words("", Essential, |metric| metric.name.to_owned());
    let table = runs.iter().fold(names, |table, &run| {
        let title = run.service.policy.to_string();
        table.figures(&title, Essential, |metric| Some((metric.of)(run, group.roofs)?.text(run)))
    });
    let both = Policies::of(&runs).filter(|_| runs.iter().all(|run| !run.point.preempted));
    table.figures("continuous ÷ static", Essential, |metric| {
        let Policies { fixed, continuous } = both?;
        match [continuous, fixed].map(|run| (metric.of)(run, group.roofs)) {
            [Some(Time(top)), Some(Time(bottom))] => Some(figures::times(top, bottom)),
            [Some(Rate(top) | Mean(top)), Some(Rate(bottom) | Mean(bottom))] => {
                Some(figures::times(top, bottom))
            }
            _ => None,
        }
    })
}

/// A row of the table.
struct Metric {
    name: &'static str,
    of: fn(Run, &Roofs) -> Option<Figure>,
}

enum Figure {
    Time(Seconds),
    Rate(f64),
    Mean(f64),
    /// One that has no ratio.
    Text(String),
}

impl Figure {
    fn text(self, run: Run) -> String {
        match self {
            Time(time) => run.marked(time),
            Rate(rate) => run.marked(three_digits(rate)),
            Mean(mean) => three_digits(mean),
            Text(text) => text,
        }
    }
}

const fn metric(name: &'static str, of: fn(Run, &Roofs) -> Option<Figure>) -> Metric {
    Metric { name, of }
}

fn percent(share: f64) -> Option<Figure> {
    Some(Text(words::percent(share)))
}

/// The most important first.
const METRICS: [Metric; 18] = [
    metric("throughput, tokens/s", |run, _| Some(Rate(run.outcome.tokens_per_second))),
    metric("requests served", |run, _| Some(Text(run.outcome.requests_served?.to_string()))),
    metric("mean batch", |run, _| Some(Mean(run.outcome.mean_batch))),
    metric("time to first token, median", |run, _| {
        Some(Time(run.outcome.time_to_first_token.median))
    }),
    metric("time to first token, p95", |run, _| Some(Time(run.outcome.time_to_first_token.p95))),
    metric("inter-token latency, median", |run, _| {
        Some(Time(run.outcome.time_between_tokens?.median))
    }),
    metric("inter-token latency, p95", |run, _| Some(Time(run.outcome.time_between_tokens?.p95))),
    metric("share of roof", |run, roofs| percent(Work::of(run.point, roofs).share().value())),
    metric("MBU", |run, roofs| percent(Work::of(run.point, roofs).mbu().value())),
    metric("MFU", |run, roofs| percent(Work::of(run.point, roofs).mfu().value())),
    metric("GB/s while busy", |run, _| Some(Rate(run.point.bandwidth().0 / 1e9))),
    metric("GFLOP/s while busy", |run, _| Some(Rate(run.point.flop_rate().0 / 1e9))),
    metric("FLOP/byte", |run, _| Some(Mean(run.point.cost.intensity().0))),
    metric("KV use, mean", |run, _| percent(run.outcome.mean_kv_use)),
    metric("KV use, peak", |run, _| percent(run.outcome.peak_kv_use)),
    metric("steps", |run, _| Some(Text(run.outcome.steps.to_string()))),
    metric("elapsed", |run, _| Some(Time(run.outcome.elapsed_seconds))),
    metric("busy", |run, _| percent(run.outcome.busy_seconds / run.outcome.elapsed_seconds)),
];
