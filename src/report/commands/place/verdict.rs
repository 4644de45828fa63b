//! How far the imported points are from their roofs, and what could move them.

use itertools::{Itertools, chain};

use super::remarks;
use super::row::{Row, site};
use crate::record::{Phase, Record, Remedy};
use crate::report::document::Passage;
use crate::report::placed::{absent_peaks, grouped};
use crate::report::{verdict, words};
use crate::roofline::Bound;

/// The most names in a sentence.
const MOST_NAMED: usize = 3;
/// A roof whose band spans more than this factor is a poor standard for a point timed at another moment.
const UNSTEADY: f64 = 1.5;

fn share(row: &Row) -> f64 {
    row.point.efficiency.unwrap_or_default()
}

/// The rows that have a share of a roof, the lowest first.
fn ranked<'a, 'b: 'a>(rows: impl IntoIterator<Item = &'a Row<'b>>) -> Vec<&'a Row<'b>> {
    let shared = rows.into_iter().filter(|row| row.point.efficiency.is_some());
    shared.sorted_by(|a, b| share(a).total_cmp(&share(b))).collect()
}

/// Such as `40% to 62%`.
fn span(ranked: &[&Row]) -> Option<String> {
    let ends = [ranked.first()?, ranked.last()?];
    Some(ends.map(|row| words::percent(share(row))).iter().dedup().join(" to "))
}

pub fn headline(rows: &[Row]) -> String {
    let of = |phase| span(&ranked(rows.iter().filter(|row| row.phase() == phase)));
    match (of(Some(Phase::Decode)), of(Some(Phase::Prefill)), of(None)) {
        (Some(decode), Some(prefill), _) => {
            format!("decode reaches {decode} of its roof, and prefill {prefill}")
        }
        (Some(decode), None, _) => format!("decode reaches {decode} of its roof"),
        (None, Some(prefill), _) => format!("prefill reaches {prefill} of its roof"),
        (_, _, Some(span)) if rows.len() == 1 => format!("the kernel reaches {span} of its roof"),
        (_, _, Some(span)) => format!("the kernels reach {span} of their roofs"),
        _ => "the device lacks the compute roof that these points need".into(),
    }
}

pub fn passages(record: &Record, rows: &[Row]) -> Vec<Passage> {
    let (warnings, remarks): (Vec<_>, Vec<_>) =
        remarks::passages(record).partition(|passage| matches!(passage, Passage::Warning(_)));
    let above = [Bound::Memory, Bound::Compute].into_iter().filter_map(|bound| above(rows, bound));
    let warnings = chain!(
        warnings,
        chain!(verdict::warnings(record), unsteady_roof(record), above).map(Passage::Warning)
    );

    let answer = format!("{}.", words::capitalised(&headline(rows)));
    let phases = [Some(Phase::Decode), Some(Phase::Prefill), None];
    let extremes = phases.into_iter().filter_map(|phase| extremes(rows, phase));
    let remedies = grouped(rows.iter(), |row| (row.import.remedy, row.phase()));
    let remedies = remedies.into_iter().sorted_by_key(|((remedy, phase), _)| (*phase, *remedy));
    let advice = remedies.filter_map(|((remedy, phase), rows)| {
        Some(format!("{}: {}", names(&rows), advice(remedy?, phase)?))
    });
    let details = chain!(extremes, advice, open_bounds(rows), [standard_of_roofs(record, rows)]);
    let notes = verdict::notes(record).into_iter().map(Passage::Detail);
    chain!(warnings, [Passage::Answer(answer)], details.map(Passage::Detail), remarks, notes)
        .collect()
}

/// Those that are under their roof: the nearest, and the farthest.
fn extremes(rows: &[Row], phase: Option<Phase>) -> Option<String> {
    let several_sites = !rows.iter().map(|row| row.point.roofs).all_equal();
    let describe = |row: &Row| {
        let site = if several_sites { format!(" on {}", site(row.roofs)) } else { String::new() };
        let speed = row.tokens_per_second().zip(row.ceiling());
        let speed = speed.map(|(speed, ceiling)| format!(" ({speed} of {ceiling} tokens/s)"));
        Some(format!(
            "{}{site}, at {}{}",
            row.full_name(),
            row.standing()?,
            speed.unwrap_or_default()
        ))
    };
    let ranked = ranked(rows.iter().filter(|row| row.phase() == phase && !row.is_above()));
    let subject = phase.map_or("Of the kernels".into(), |phase| format!("In {phase}"));
    let headroom = words::times(ranked.first()?.import.headroom?);
    Some(match ranked[..] {
        [farthest, .., nearest] => format!(
            "{subject}, the nearest is {}. The farthest is {}, with {headroom} of headroom.",
            describe(nearest)?,
            describe(farthest)?,
        ),
        _ => format!("For {}, there is {headroom} of headroom.", describe(ranked[0])?),
    })
}

fn names(rows: &[Row]) -> String {
    let names = rows.iter().map(|row| row.full_name()).unique().collect_vec();
    match names.len() {
        many if many > MOST_NAMED => format!("For {} and {} others", names[0], many - 1),
        _ => format!("For {}", words::list(names)),
    }
}

/// `None` for a point above its roof, which has a warning instead.
fn advice(remedy: Remedy, phase: Option<Phase>) -> Option<&'static str> {
    Some(match (remedy, phase) {
        (Remedy::CheckCounts, _) => return None,
        (Remedy::FewerBytes, Some(_)) => {
            "the memory bus is nearly full, so faster kernels gain little. Read fewer bytes for each \
             token, with smaller weights, more tokens in a batch, or speculative decoding."
        }
        (Remedy::FewerBytes, None) => {
            "the memory bus is nearly full, so faster code gains little. Move fewer bytes, with \
             narrower types, by fusing passes, or by reusing data while it is in cache."
        }
        (Remedy::SmallerCache, _) => {
            "the memory bus is nearly full, mostly with the KV cache, which batching does not share. \
             Quantise the cache, or shorten the context."
        }
        (Remedy::BetterStreaming, Some(_)) => {
            "memory sets the limit, but is not kept busy. The time goes to kernels that unpack or \
             compute too slowly, and to the gaps between operators. Try flash attention, a format \
             with simpler kernels, or another thread count."
        }
        (Remedy::BetterStreaming, None) => {
            "memory sets the limit, but is not kept busy. Read in order, prefetch, use every core, \
             and look for overhead around the loop."
        }
        (Remedy::CheaperArithmetic, _) => {
            "the arithmetic units are nearly full, so more bandwidth gains nothing. Use narrower \
             arithmetic with a higher roof, do less work, or add cores."
        }
        (Remedy::BetterKernels, Some(_)) => {
            "arithmetic sets the limit, and the kernels leave much of it unused. Try a build for \
             this processor's own instructions, a format that has tiled kernels, or a larger \
             micro-batch."
        }
        (Remedy::BetterKernels, None) => {
            "arithmetic sets the limit, and much of it is unused. Vectorise, keep several sums in \
             registers, and block for the caches."
        }
    })
}

fn above(rows: &[Row], bound: Bound) -> Option<String> {
    let is_so = |row: &&Row| row.is_above() && row.point.bound.unwrap_or(Bound::Memory) == bound;
    let above = ranked(rows.iter().filter(is_so));
    let highest = above.last()?;
    let subject = match above.len() {
        1 => format!("One point is above the {bound} roof:"),
        many => format!("{many} points are above the {bound} roof, the highest being"),
    };
    let causes = match (bound, highest.phase()) {
        (Bound::Memory, None) => {
            "Its data may have stayed in cache, or its bytes count each access and not what crosses \
             the memory bus, or its timer stopped before the work did."
        }
        (Bound::Compute, None) => {
            "It may use narrower arithmetic than that roof's (say which in a column called \
             arithmetic), or do fewer operations than were counted, or its timer stopped before the \
             work did."
        }
        (Bound::Memory, Some(_)) => {
            "The weights may be smaller than counted or fit in cache, or it ran on a faster machine. \
             With experts, the tokens may also have chosen fewer than chance would."
        }
        (Bound::Compute, Some(_)) => {
            "The engine may use narrower arithmetic than that roof's, or a matrix unit that the roof \
             leaves out, or it ran on a faster machine."
        }
    };
    let drift = if highest.roofs.is_measured() {
        " The roof may also have been probed while the machine was slower, or on fewer threads."
    } else {
        ""
    };
    let (name, share) = (highest.full_name(), words::percent(share(highest)));
    Some(format!("{subject} {name}, at {share}. {causes}{drift}"))
}

fn open_bounds(rows: &[Row]) -> Option<String> {
    let open = rows.iter().filter(|row| row.point.bound.is_none()).copied().collect_vec();
    let remedy = if open.first()?.roofs.is_measured() {
        "A run saved by `ridgewalk roofs` has every peak."
    } else {
        "Give it in a TOML file as --device."
    };
    let missing = open.iter().flat_map(|row| absent_peaks(row.point)).unique();
    Some(format!(
        "{}: the bound is unknown, because the roofs have no {} peak. {remedy}",
        names(&open),
        words::list(missing),
    ))
}

fn unsteady_roof(record: &Record) -> Option<String> {
    let bands = record.roofs.iter().map(|roofs| roofs.spread.memory_bytes_per_second);
    let band = bands.max_by(|a, b| (a.high / a.low).total_cmp(&(b.high / b.low)))?;
    (band.high / band.low > UNSTEADY).then(|| {
        format!(
            "The memory roof moved from {} to {} while it was probed, so the shares may be as far \
             off. Measure the roofs, and the points, on an idle machine.",
            band.low, band.high,
        )
    })
}

fn standard_of_roofs(record: &Record, rows: &[Row]) -> String {
    if !rows.iter().any(Row::is_imported) {
        "Each point was timed between probes of its roofs. Its operations and bytes are the caller's own count."
    } else if record.roofs.iter().all(|roofs| roofs.is_measured()) {
        "The roofs were not probed while these points were timed, so on a busy or hot machine the \
         shares are rough."
    } else {
        "These roofs are a data sheet's, which no code quite reaches, so the headroom is an upper limit."
    }
    .into()
}
