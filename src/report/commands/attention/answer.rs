//! What moves attention on the roofline, and what does not.

use itertools::{Itertools, chain};

use crate::analysis::is_comparable;
use crate::record::{Change, Phase};
use crate::report::attention::{Case, Pair};
use crate::report::figures::Work;
use crate::report::series::Group;
use crate::report::{machine, words};

/// An intensity that changes by less than this factor has hardly moved.
const MOVED: f64 = 1.05;

/// The contrast that the answer quotes for each kind of change, in the order in which it does.
pub fn quoted<'a>(group: &Group<'a>) -> Vec<Pair<'a>> {
    let kinds = [Change::Batch, Change::Layout, Change::KvFormat, Change::Fusion, Change::Paging];
    let best = |change| {
        let phase = if change == Change::Fusion { Phase::Prefill } else { Phase::Decode };
        let rank = |pair: &Pair| {
            (pair.is_sound, pair.before.step.phase == phase, pair.before.prominence())
        };
        let pairs = group.contrasts.iter().copied().filter(|pair| pair.contrast.change == change);
        pairs.max_by(|a, b| rank(a).cmp(&rank(b)).then(a.speed_up().total_cmp(&b.speed_up())))
    };
    kinds.into_iter().filter_map(best).collect()
}

/// The case that stands for its phase.
pub fn leading<'a>(group: &Group<'a>, phase: Phase) -> Option<Case<'a>> {
    group.cases().filter(|case| case.step.phase == phase).max_by_key(|case| case.prominence())
}

pub fn headline(group: &Group, quoted: &[Pair]) -> String {
    let has = |change| quoted.iter().any(|pair| pair.contrast.change == change);
    let shrinks_cache = |pair: &Pair| {
        matches!(pair.contrast.change, Change::Layout | Change::KvFormat)
            && pair.intensity_ratio() > MOVED
    };
    match quoted.first() {
        _ if has(Change::Batch) && quoted.iter().any(shrinks_cache) => {
            "batching does not raise attention's intensity; a smaller KV cache does".into()
        }
        _ if has(Change::Batch) => "batching does not raise attention's intensity".into(),
        Some(&pair) => format!("in {}, {}", pair.after.phase(), effect(pair)),
        None => bounds(group),
    }
}

fn bounds(group: &Group) -> String {
    let bounds = [Phase::Decode, Phase::Prefill].into_iter().filter_map(|phase| {
        let cases = group.cases().filter(|case| case.step.phase == phase);
        let bounds =
            cases.map(|case| Work::of(case.point, group.roofs).bound()).dedup().collect_vec();
        Some(match bounds[..] {
            [] => return None,
            [bound] => format!("{bound}-bound in {phase}"),
            _ => format!("on both sides of the ridge in {phase}"),
        })
    });
    match words::list(bounds) {
        bounds if bounds.is_empty() => "no attention was measured".into(),
        bounds => format!("attention is {bounds}"),
    }
}

pub fn sentences(group: &Group, quoted: &[Pair]) -> Vec<String> {
    let mut effects = quoted.iter().map(|&pair| match pair.contrast.change {
        Change::Batch => format!(
            "Batching leaves attention at {} ({}), since each sequence has its own KV cache: {}.",
            pair.before.point.cost.intensity(),
            pair.before.step.layer,
            effect(pair),
        ),
        _ => format!("In {}, {}.", pair.after.phase(), effect(pair)),
    });
    let first = effects.next().unwrap_or_else(|| words::capitalised(&bounds(group)) + ".");
    let ridge = machine::ridge(group).map(|ridge| words::capitalised(&ridge) + ".");
    let clean = [Phase::Decode, Phase::Prefill].into_iter().filter_map(|it| leading(group, it));
    let clean =
        clean.filter(|case| is_comparable(case.point, group.roofs) && !group.roofs.preempted);
    let standings = clean.map(|case| {
        let standing = Work::of(case.point, group.roofs).standing();
        format!("{} reaches {standing}.", words::capitalised(&case.full_name()))
    });
    let doubt = quoted
        .iter()
        .any(|pair| !pair.is_sound)
        .then(|| "Some steps were disturbed; an idle machine would settle those.".into());
    chain!([first], doubt, ridge, effects, standings).collect()
}

/// Such as `MQA has 8.10× the throughput of MHA`.
fn effect(pair: Pair) -> String {
    let [after, before] = [pair.after, pair.before].map(|case| pair.altered(case));
    if !pair.is_sound {
        format!("{after} against {before} is inconclusive")
    } else if pair.is_measurable() {
        format!("{after} has {} the throughput of {before}", words::times(pair.speed_up()))
    } else {
        format!("{after} has the same throughput as {before}, within noise")
    }
}
