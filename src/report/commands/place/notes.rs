//! What was left out, assumed or not checked, and what cannot be right.

use itertools::{Itertools, chain};

use super::row::Row;
use crate::record::{Record, Remark};
use crate::report::document::Note;
use crate::report::placed::{absent_peaks, unsteady_roofs};
use crate::report::{notes, words};
use crate::roofline::Bound;

pub fn all(record: &Record, rows: &[Row]) -> Vec<Note> {
    let remarks = record.findings.remarks.iter().filter_map(|it| remark(record, it));
    let above = [Bound::Memory, Bound::Compute].into_iter().filter_map(|bound| above(rows, bound));
    chain!(
        origin(record, rows),
        left_out(record),
        remarks,
        above,
        unsteady_roofs(&record.roofs),
        open_bounds(rows),
        notes::of_run(record),
    )
    .collect()
}

fn origin(record: &Record, rows: &[Row]) -> Option<Note> {
    let rest = if record.roofs.iter().all(|roofs| roofs.is_measured()) {
        "The roofs were probed at another time, so on a busy or hot machine the shares are rough."
    } else {
        "No code quite reaches a data sheet's roofs, so the headroom is an upper limit."
    };
    let is_imported = rows.iter().any(Row::is_imported);
    is_imported.then(|| Note::caveat("Imported: ridgewalk did not time these points.", rest))
}

/// One warning with the first reason, and a detail for each other reason.
fn left_out(record: &Record) -> Vec<Note> {
    let reasons = record.findings.remarks.iter().filter_map(|remark| {
        let Remark::LeftOut { tests, first, reason } = remark else { return None };
        let reason = words::clip(&words::printable(reason), 400);
        Some((*tests, format!("{} {reason}.", words::capitalised(&words::name(first)))))
    });
    let (counts, reasons): (Vec<usize>, Vec<_>) = reasons.unzip();
    let brief = match counts.into_iter().fold(0, usize::saturating_add) {
        1 => "One test is left out.".into(),
        tests => format!("{tests} tests are left out."),
    };
    let mut reasons = reasons.into_iter();
    let first = reasons.next().map(|reason| Note::warning(brief, reason));
    chain!(first, reasons.map(Note::detail)).collect()
}

/// Those that could make a figure wrong are warnings.
fn remark(record: &Record, remark: &Remark) -> Option<Note> {
    let has_experts = record.model.as_ref().is_some_and(|model| model.experts.is_some());
    let true_bytes = "Give the GGUF file as --model for the true bytes.";
    Some(match remark {
        Remark::LeftOut { .. } => return None,
        Remark::AssumedWeights => Note::warning(
            "The weights are assumed to be f16; if they were quantised, every share is wrong.",
            "Give the GGUF file as --model, or --format or --bits.",
        ),
        Remark::EvenBits if has_experts => Note::warning(
            "The model's size is spread evenly over its weights, which undercounts narrow experts.",
            true_bytes,
        ),
        Remark::EvenBits => {
            Note::caveat("The model's size is spread evenly over its weights.", true_bytes)
        }
        Remark::UncheckedDevice { ran_on: Some(name) } => Note::warning(
            format!("The tests ran on {}.", words::long_name(name)),
            "The shares hold only if these roofs are its own.",
        ),
        Remark::UncheckedDevice { ran_on: None } => Note::caveat(
            "The device is taken on trust.",
            "The file does not name it; give the right one as --device.",
        ),
        Remark::UncheckedModel => {
            Note::caveat("The model is taken on trust.", "The file does not name it.")
        }
        Remark::AssumedCache => {
            Note::caveat("The KV cache is assumed to be f16.", "Give any other as --kv-format.")
        }
        Remark::Unused { option } => Note::caveat(
            format!("{} has no effect on this file.", words::name(option)),
            "It gives its own figures.",
        ),
    })
}

fn above(rows: &[Row], bound: Bound) -> Option<Note> {
    let is_so = |row: &&Row| row.is_above() && row.point.bound.unwrap_or(Bound::Memory) == bound;
    let above = rows.iter().filter(is_so).filter_map(|row| Some((row, row.share()?))).collect_vec();
    let (highest, share) = above.iter().max_by(|a, b| a.1.value().total_cmp(&b.1.value()))?;
    let brief = match (above.len(), highest.full_name()) {
        (1, name) => format!("{name} is above the {bound} roof, at {share}."),
        (many, name) => {
            format!("{many} points are above the {bound} roof, up to {share} for {name}.")
        }
    };
    let causes = match (bound, highest.phase()) {
        (Bound::Memory, None) => "Its data may have been cached, or its bytes overcounted",
        (Bound::Memory, Some(_)) => "Its weights may be smaller than counted, or fit in cache",
        (Bound::Compute, _) => "It may use narrower arithmetic than that roof's, or do less work",
    };
    Some(Note::warning(brief, format!("{causes}, or the roof may be too low.")))
}

fn open_bounds(rows: &[Row]) -> Option<Note> {
    let open = rows.iter().filter(|row| row.point.bound.is_none()).collect_vec();
    let remedy = if open.first()?.roofs.is_measured() {
        "A run saved by `ridgewalk roofs` has every peak."
    } else {
        "Give it in a TOML file as --device."
    };
    let missing = words::list(open.iter().flat_map(|row| absent_peaks(row.point)).unique());
    let points = words::count(open.len(), "point");
    Some(Note::caveat(format!("With no {missing} peak, the bound of {points} is unknown."), remedy))
}
