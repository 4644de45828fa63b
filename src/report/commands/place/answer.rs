//! How far the imported points are from their roofs, and what could move them.

use itertools::{Itertools, chain};

use super::row::Row;
use crate::record::{Phase, Remedy};
use crate::report::words;

/// Decode, prefill, and lone kernels.
const KINDS: [Option<Phase>; 3] = [Some(Phase::Decode), Some(Phase::Prefill), None];

/// The rows of one kind that have a share of a roof, the lowest first.
fn ranked<'a>(rows: &[Row<'a>], kind: Option<Phase>) -> Vec<Row<'a>> {
    let shared = rows.iter().filter(|row| row.phase() == kind && !row.is_preempted);
    let shared = shared.filter_map(|row| Some((*row, row.share()?.value())));
    shared.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row).collect()
}

/// The farthest from its roof and the nearest, of each kind.
pub fn quoted<'a>(rows: &[Row<'a>]) -> Vec<Row<'a>> {
    let ends = |ranked: Vec<Row<'a>>| [ranked.first().copied(), ranked.last().copied()];
    KINDS.into_iter().flat_map(|kind| ends(ranked(rows, kind))).flatten().collect()
}

pub fn headline(rows: &[Row]) -> String {
    let span = |kind| {
        let ranked = ranked(rows, kind);
        let ends = [ranked.first()?.share()?, ranked.last()?.share()?];
        Some(ends.map(|share| share.to_string()).iter().dedup().join(" to "))
    };
    match KINDS.map(span) {
        _ if rows.iter().any(|row| row.roofs.preempted) => "the shares are inconclusive".into(),
        [Some(decode), Some(prefill), _] => {
            format!("decode reaches {decode} of its roof, and prefill {prefill}")
        }
        [Some(decode), None, _] => format!("decode reaches {decode} of its roof"),
        [None, Some(prefill), _] => format!("prefill reaches {prefill} of its roof"),
        [.., Some(span)] if rows.len() == 1 => format!("the kernel reaches {span} of its roof"),
        [.., Some(span)] => format!("the kernels reach {span} of their roofs"),
        _ if rows.iter().any(|row| row.is_preempted) => "the shares are inconclusive".into(),
        _ => "the device lacks the compute roof that these points need".into(),
    }
}

pub fn sentences(rows: &[Row]) -> Vec<String> {
    let farthest = KINDS.into_iter().filter_map(|kind| {
        let ranked = ranked(rows, kind);
        let row = ranked.first().filter(|_| rows.iter().all(|row| !row.roofs.preempted))?;
        let (share, advice) = (row.share()?, advice(row.import.remedy?, kind)?);
        let (name, bound) = (row.full_name(), row.point.bound?);
        Some(format!(
            "{name} is {bound}-bound at {}, which leaves {} headroom. {advice}",
            share.working(),
            share.headroom(),
        ))
    });
    chain!([words::capitalised(&headline(rows)) + "."], farthest).collect()
}

/// `None` for a point above its roof, which has a warning instead.
fn advice(remedy: Remedy, phase: Option<Phase>) -> Option<&'static str> {
    Some(match (remedy, phase) {
        (Remedy::CheckCounts, _) => return None,
        (Remedy::FewerBytes, Some(_)) => "Try smaller weights, a larger batch or speculation.",
        (Remedy::FewerBytes, None) => "Try narrower types, or fusing passes.",
        (Remedy::SmallerCache, _) => "Try a quantised KV cache, or a shorter context.",
        (Remedy::BetterStreaming, Some(_)) => "Try a simpler format, or another thread count.",
        (Remedy::BetterStreaming, None) => "Read in order, prefetch, and use every core.",
        (Remedy::CheaperArithmetic, _) => "Try narrower arithmetic, or more cores.",
        (Remedy::BetterKernels, Some(_)) => "Try a native build, or a larger micro-batch.",
        (Remedy::BetterKernels, None) => "Vectorise it, and block it for the caches.",
    })
}
