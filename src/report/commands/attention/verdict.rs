//! What moves attention on the roofline, and what does not.

use itertools::Itertools;

use crate::record::{Batching, Change, Phase, Record};
use crate::report::attention::{Case, Pair};
use crate::report::series::Group;
use crate::report::verdict::standing;
use crate::report::words;

pub const ONE_LAYER: &str = "All figures are for the attention of one layer, without its weights. A \
    model's cache and attention time are these times its number of layers.";

/// Nearer to 1 than this, a ratio would print as `1.0×`.
const SAME: f64 = 0.05;

fn pairs<'a>(group: &Group<'a>, change: Change) -> impl Iterator<Item = Pair<'a>> {
    group.contrasts.iter().copied().filter(move |pair| pair.contrast.change == change)
}

/// The contrasts to quote, in `phase` if it has any. They all start from one point.
fn quoted<'a>(group: &Group<'a>, change: Change, phase: Phase) -> Vec<Pair<'a>> {
    let rank = |pair: &Pair| (pair.before.step.phase == phase, pair.before.prominence());
    let base = pairs(group, change).max_by_key(rank).map(|pair| pair.contrast.base);
    pairs(group, change).filter(|pair| Some(pair.contrast.base) == base).collect()
}

/// The case that stands for its phase.
fn leading<'a>(group: &Group<'a>, phase: Phase) -> Option<Case<'a>> {
    group.cases().filter(|case| case.step.phase == phase).max_by_key(|case| case.prominence())
}

pub fn headline(record: &Record, groups: &[Group]) -> String {
    let Some(group) = groups.iter().max_by_key(|group| group.roofs.threads) else {
        return "no attention was measured".into();
    };
    let first = |change, phase| quoted(group, change, phase).first().copied();
    let batch = first(Change::Batch, Phase::Decode);
    let lever = [Change::Layout, Change::KvFormat].into_iter().find_map(|change| {
        let ratio = |pair: &Pair| pair.contrast.intensity_ratio;
        let pairs = quoted(group, change, Phase::Decode).into_iter();
        pairs.max_by(|a, b| ratio(a).total_cmp(&ratio(b))).filter(|pair| ratio(pair) > 1.0 + SAME)
    });
    let (fusion, paging) =
        (first(Change::Fusion, Phase::Prefill), first(Change::Paging, Phase::Decode));
    match (batch, lever, fusion, paging) {
        (Some(_), Some(_), ..) => {
            "batching does not raise attention's intensity; a smaller KV cache does".into()
        }
        (Some(_), ..) => "batching does not raise attention's intensity".into(),
        (_, Some(pair), ..) => {
            let [before, after] = [pair.before, pair.after].map(|case| altered(pair, case));
            let ratio = words::times(pair.contrast.intensity_ratio);
            format!("attention in {after} has {ratio} the intensity of {before}")
        }
        (_, _, Some(pair), _) => format!("fused attention {} than naive", time_taken(pair)),
        (.., Some(pair)) => format!("paging the KV cache costs {}", paging_cost(pair)),
        _ => uncontrasted_headline(record, group),
    }
}

fn uncontrasted_headline(record: &Record, group: &Group) -> String {
    let cases = record.points.iter().filter_map(Case::of).collect_vec();
    if let [case @ Case { point, step }] = cases[..] {
        let (phase, share) = (case.phase(), words::percent(point.efficiency));
        return format!("{} {phase} reaches {share} of its {} roof", step.layer, point.bound);
    }
    let bounds = [Phase::Decode, Phase::Prefill].into_iter().filter_map(|phase| {
        leading(group, phase)?;
        let in_phase = cases.iter().filter(|case| case.step.phase == phase);
        Some(match in_phase.map(|case| case.point.bound).all_equal_value() {
            Ok(bound) => format!("{bound}-bound in {phase}"),
            Err(_) => format!("on both sides of the ridge in {phase}"),
        })
    });
    match words::list(bounds) {
        bounds if bounds.is_empty() => "no attention was measured".into(),
        bounds => format!("attention is {bounds}"),
    }
}

/// The answer and the details. Without two batches, where the points stand is the answer.
pub fn passages(group: &Group, doubtful: bool) -> (String, Vec<String>) {
    let paragraphs = [
        batch(group, doubtful),
        ends(group),
        lever(group, Change::Layout),
        lever(group, Change::KvFormat),
        fusion(group),
        paging(group),
    ];
    let mut paragraphs = paragraphs.into_iter().flatten();
    (paragraphs.next().unwrap_or("No attention was measured.".into()), paragraphs.collect())
}

fn batch(group: &Group, doubtful: bool) -> Option<String> {
    let Pair { contrast, before, after } = *quoted(group, Change::Batch, Phase::Decode).first()?;
    let speed_up = |pair: &Pair| pair.contrast.speed_up;
    let best = pairs(group, Change::Batch).max_by(|a, b| speed_up(a).total_cmp(&speed_up(b)))?;
    let outlook = match contrast.speed_up {
        gain if gain > Batching::FREE => "rise only until the step meets the same roof",
        gain if gain < Batching::FREE.recip() => "can even fall",
        _ => "stay flat",
    };
    let exception = (speed_up(&best) > contrast.speed_up.max(Batching::FREE)).then(|| {
        let (gain, which) = (words::times(speed_up(&best)), best.after.configuration());
        format!(" The largest gain, {gain} ({which}), only brings a step nearer to its roof.")
    });
    Some(format!(
        "Batching does not move attention's intensity: {} {} does {} at batch {} and at batch {}, \
         where total tokens/s {} {} as high. Sequences share the weights but not the KV cache, so \
         at long context the batching claim fails: total tokens/s {outlook}.{}",
        before.step.layer,
        before.phase(),
        before.point.cost.intensity(),
        before.point.batch,
        after.point.batch,
        if doubtful { "seem to be" } else { "are" },
        words::times(contrast.speed_up),
        exception.unwrap_or_default(),
    ))
}

fn ends(group: &Group) -> Option<String> {
    let cases = [Phase::Decode, Phase::Prefill].into_iter().filter_map(|it| leading(group, it));
    let mut sentences = cases.map(|case| {
        let logical = if case.has_logical_bytes() {
            " Its bytes are logical: the scores may stay in cache."
        } else {
            ""
        };
        let subject = words::capitalised(&case.full_name());
        format!("{subject} {}.{logical}", standing(group, case.point))
    });
    Some(sentences.join(" ")).filter(|text| !text.is_empty())
}

/// The layout or the format of `case`, whichever `pair` alters.
fn altered(pair: Pair, case: Case) -> String {
    match pair.contrast.change {
        Change::Layout => case.step.layer.to_string(),
        _ => case.point.format.to_string(),
    }
}

/// What another layout or format does to the intensity, and to the measured speed.
fn lever(group: &Group, change: Change) -> Option<String> {
    let mut pairs = quoted(group, change, Phase::Decode);
    pairs.sort_by(|a, b| a.contrast.intensity_ratio.total_cmp(&b.contrast.intensity_ratio));
    let first = *pairs.first()?;
    let moves = pairs.iter().any(|pair| (pair.contrast.intensity_ratio - 1.0).abs() >= SAME);
    let (subject, held) = match change {
        Change::Layout => ("layout", first.before.point.format.to_string()),
        _ => ("format", first.before.step.layer.to_string()),
    };
    let mut effects = pairs.iter().map(|&pair| {
        let speed = if pair.is_measurable() {
            format!("runs at {} the speed", words::times(pair.contrast.speed_up))
        } else {
            "is not measurably faster".into()
        };
        let intensity = words::times(pair.contrast.intensity_ratio);
        format!("{} has {intensity} the intensity and {speed}", altered(pair, pair.after))
    });
    let latent = pairs.iter().find(|pair| pair.after.step.layer.latent);
    let latent = latent.map(|pair| pair.after.point.cost.flops / pair.before.point.cost.flops);
    let latent = latent.filter(|&ratio| ratio > 1.0 + SAME).map(|ratio| {
        format!(" MLA pays for its small cache with {} the arithmetic.", words::times(ratio))
    });
    Some(format!(
        "The cache's {subject} {} the intensity. Against {} in {} ({held}, {}), {}.{}",
        if moves { "moves" } else { "hardly moves" },
        altered(first, first.before),
        first.before.phase(),
        first.before.size(),
        effects.join("; "),
        latent.unwrap_or_default(),
    ))
}

/// How much longer or shorter the step after the change is, as a share of the one before.
fn time_change(pair: Pair) -> Option<(String, &'static str)> {
    let change = pair.contrast.speed_up.recip() - 1.0;
    let direction = if change < 0.0 { "less" } else { "more" };
    pair.is_measurable().then(|| (words::percent(change.abs()), direction))
}

fn time_taken(pair: Pair) -> String {
    match time_change(pair) {
        Some((share, direction)) => format!("takes {share} {direction} time"),
        None => "takes no measurably less time".into(),
    }
}

fn fusion(group: &Group) -> Option<String> {
    let pair @ Pair { before, after, .. } =
        *quoted(group, Change::Fusion, Phase::Prefill).first()?;
    Some(format!(
        "Fusion never writes the scores out. In {} ({}, {}, {}), flash moves {} where naive moves \
         {}, and {}: {} against {}. Naive's bytes are logical, since its scores may stay in cache.",
        after.phase(),
        after.step.layer,
        after.point.format,
        after.size(),
        after.point.cost.bytes,
        before.point.cost.bytes,
        time_taken(pair),
        after.point.seconds,
        before.point.seconds,
    ))
}

fn paging_cost(pair: Pair) -> String {
    match time_change(pair) {
        Some((share, _)) if pair.contrast.speed_up < 1.0 => format!("{share} more time"),
        Some((share, _)) => format!("nothing (it took {share} less time)"),
        None => "nothing measurable".into(),
    }
}

fn paging(group: &Group) -> Option<String> {
    let pairs = [Phase::Decode, Phase::Prefill].map(|phase| quoted(group, Change::Paging, phase));
    let pairs = pairs.concat().into_iter().unique_by(|pair| pair.contrast.base).collect_vec();
    let Case { point, step } = pairs.first()?.after;
    let by_cost = pairs.iter().chunk_by(|&&pair| paging_cost(pair));
    let costs = by_cost.into_iter().map(|(cost, pairs)| {
        format!("{cost} in {}", pairs.map(|pair| pair.after.phase()).join(" or "))
    });
    Some(format!(
        "At the largest size, paging the cache ({}, {}, pages of {}) costs {}.",
        step.layer,
        point.format,
        words::count(step.page_tokens, "token"),
        words::list(costs),
    ))
}
