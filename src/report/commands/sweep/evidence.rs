//! The evidence of a sweep: its two ends, the knee, the control and the formats.

use itertools::Itertools;

use crate::record::{Batching, Point};
use crate::report::series::{Group, Role, Series};
use crate::report::verdict::standing;
use crate::report::words;

pub const REMEDIES: &str = "Below the knee, what helps is fewer bytes (a smaller format) or more \
    reuse (a larger batch). Above it, what helps is faster arithmetic.";

/// With more formats than this, only the first knee is read out, and the table has the rest.
const KNEES_READ_OUT: usize = 2;

pub fn details(group: &Group) -> Vec<String> {
    let formats = [fewer_bytes(group), faster_arithmetic(group)].into_iter().flatten().join(" ");
    let formats = Some(formats).filter(|text| !text.is_empty());
    let paragraphs = [in_cache(group), ends(group), knees(group), control(group), formats];
    paragraphs.into_iter().flatten().collect()
}

fn in_cache(group: &Group) -> Option<String> {
    let caches = group.caches_in_use();
    let names = words::list(caches.iter().map(|&index| group.memory_name(Some(index))));
    (!caches.is_empty()).then(|| {
        format!(
            "The weights stayed in cache, so bounds, shares and knees are against {names}, not DRAM. \
             Real models do not fit in cache: use --cache cold to see what they get."
        )
    })
}

fn ends(group: &Group) -> Option<String> {
    let series = group.series.first()?;
    let (first, top) = (series.first(), series.top());
    let mut sentences = vec![end(group, series, first)];
    if top.batch > first.batch && series.role != Role::Control {
        sentences.push(end(group, series, top));
        // The finding pairs its samples within a round, which the two medians do not.
        let paired = group.batching_of(series).and_then(|found| found.top_gain);
        sentences.push(format!(
            "That is {} the total throughput, and each sequence waits {} for a step instead of {}.",
            words::times(paired.unwrap_or(top.flop_rate() / first.flop_rate())),
            top.seconds,
            first.seconds,
        ));
    }
    Some(sentences.join(" "))
}

fn end(group: &Group, series: &Series, point: &Point) -> String {
    let what = if series.role == Role::Matmul { series.format.to_string() } else { series.name() };
    let is = |end: Option<&Point>| end.is_some_and(|end| end.batch == point.batch);
    let subject = if is(series.decode()) {
        format!("Decode ({what}, batch 1)")
    } else if is(series.prefill()) {
        format!("Prefill or a large batch ({what}, batch {})", point.batch)
    } else {
        format!("Batch {} ({what})", point.batch)
    };
    format!("{subject} {}.", standing(group, point))
}

fn knees(group: &Group) -> Option<String> {
    let (shown, rest) = match group.batching.len() {
        0 => return None,
        1..=KNEES_READ_OUT => (&group.batching[..], ""),
        _ => (&group.batching[..1], " The table by format has the others."),
    };
    let knees = shown.iter().map(|found| knee(found)).join(" ");
    Some(format!("The knee is where arithmetic takes over from memory as the limit. {knees}{rest}"))
}

fn knee(found: &Batching) -> String {
    let predicted = match found.predicted_knee {
        Some(batch) => format!("the roofs predict it at batch {}", words::two_digits(batch)),
        None => "the roofs predict none, since X and Y keep every batch memory-bound".into(),
    };
    let measured = match (found.measured_knee, found.free_batch, found.predicted_knee) {
        (Some(batch), ..) => format!("it was measured at batch {}", words::two_digits(batch)),
        (None, _, None) => "none was measured".into(),
        (None, None, _) => "measuring it takes batch 1".into(),
        (None, Some(_), _) => "the batches stop too soon to measure it".into(),
    };
    format!("In {} {predicted}; {measured}.", found.format)
}

fn control(group: &Group) -> Option<String> {
    let swept = || group.controls().filter(|series| series.entries.len() > 1);
    let series = swept().find(|series| !series.stays_put()).or(swept().next())?;
    let (slowest, fastest) = series.extremes();
    let outcome =
        if series.stays_put() { "and stays put:" } else { "so it should not move, but it ran at" };
    Some(format!(
        "The matvec control reads the weights again for every row, {outcome} {} to {} GFLOP/s in {}, \
         from batch {} to {}.",
        words::giga(slowest.flop_rate().0),
        words::giga(fastest.flop_rate().0),
        series.format,
        series.first().batch,
        series.top().batch,
    ))
}

fn fewer_bytes(group: &Group) -> Option<String> {
    let &Point { batch, ceiling, .. } = group.series.first()?.first();
    // Under another ceiling, a gain would not be down to the bytes alone.
    let is_comparable = |point: &&Point| point.batch == batch && point.ceiling == ceiling;
    let firsts = group.leading().iter().map(Series::first).filter(is_comparable);
    let (light, heavy) = firsts.minmax_by_key(|point| point.cost.bytes).into_option()?;
    (light.cost.bytes < heavy.cost.bytes).then(|| {
        format!(
            "Fewer bytes move a point right: at batch {batch}, {} has {} the intensity of {}, and \
             runs at {} its speed.",
            light.format,
            words::times(light.cost.intensity() / heavy.cost.intensity()),
            heavy.format,
            words::times(heavy.seconds / light.seconds),
        )
    })
}

fn faster_arithmetic(group: &Group) -> Option<String> {
    let peaks = group.pairings.iter().map(|&pair| (group.roofline(pair).peak, pair.arithmetic));
    let ((low, slow), (high, fast)) =
        peaks.minmax_by(|a, b| a.0.0.total_cmp(&b.0.0)).into_option()?;
    (high / low >= Batching::FREE).then(|| {
        let gain = words::times(high / low);
        format!("Faster arithmetic moves the ridge right: by {gain} from {slow} to {fast}.")
    })
}
