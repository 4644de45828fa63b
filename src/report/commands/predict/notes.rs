//! How far a prediction can be trusted.

use itertools::{Itertools, chain};

use super::row::{Row, tokens};
use crate::format::{Arithmetic, Format};
use crate::record::{Origin, Record};
use crate::report::document::Note;
use crate::report::placed::{absent_peaks, unsteady_roofs};
use crate::report::{notes, words};

/// Past this share of a device's memory, an engine's own buffers may not fit.
const TIGHT: f64 = 0.9;

pub fn all(record: &Record, rows: &[Row]) -> Vec<Note> {
    chain!(
        [Note::caveat("Predicted, not measured.", "")],
        engines(rows),
        unsteady_roofs(&record.roofs),
        past_training(record, rows),
        missing_peaks(rows),
        tight(rows),
        notes::of_run(record),
    )
    .collect()
}

/// Whose speed each likely one is.
fn engines(rows: &[Row]) -> Vec<Note> {
    let timed = rows.iter().filter(|row| row.point.seconds.is_some());
    let (measured, sheets): (Vec<&Row>, Vec<_>) = timed.partition(|row| row.roofs.is_measured());
    let is_counted = |row: &&Row| {
        [&row.format(), &row.step.kv_format].iter().any(|it| it.parse::<Format>().is_err())
    };
    let own = (!measured.is_empty()).then(|| {
        let rest = "`ridgewalk decode` can check them, and other engines may be slower.";
        Note::caveat("Likely speeds on a CPU are those of ridgewalk's kernels.", rest)
    });
    let counted = measured.iter().any(is_counted).then(|| {
        Note::detail(
            "A format that ridgewalk does not run gets the pace of the nearest that it does.",
        )
    });
    let published = (!sheets.is_empty()).then(|| {
        let is_batched = sheets.iter().any(|row| row.batch > 1);
        let rough = if is_batched { ", and rough above batch 1" } else { "" };
        Note::caveat(
            format!("Likely speeds from a data sheet are llama.cpp's{rough}."),
            "They were fitted at batch 1 on NVIDIA and Apple GPUs, and prompts on dense models alone.",
        )
    });
    chain!(own, counted, published).collect()
}

fn past_training(record: &Record, rows: &[Row]) -> Option<Note> {
    let trained = record.model.as_ref()?.trained_context;
    let longest = rows.iter().map(|row| row.step.context.max(row.step.new_tokens)).max()?;
    (longest > trained).then(|| {
        let (trained, longest) = (tokens(trained), tokens(longest));
        let brief =
            format!("The model was trained on contexts of {trained}, and may fail at {longest}.");
        Note::warning(brief, "")
    })
}

fn missing_peaks(rows: &[Row]) -> Option<Note> {
    let open = || rows.iter().filter(|row| row.forecast.fits && row.point.bound.is_none());
    let kinds = open().flat_map(|row| absent_peaks(row.point)).unique().join(" or ");
    let remedy = |row: &Row| match row.profile.origin {
        // No CPU has an fp8 peak to measure.
        Origin::Saved if absent_peaks(row.point).any(|kind| kind != Arithmetic::Fp8) => {
            " A saved `ridgewalk roofs` has every peak that its kernels use."
        }
        Origin::Saved | Origin::Measured => "",
        Origin::BuiltIn | Origin::User => {
            " If you know it, give the device's figures in a TOML file."
        }
    };
    let devices = words::some_of(open().map(|row| row.device))?;
    Some(Note::caveat(
        format!("No {kinds} peak is known for {devices}."),
        format!(
            "Steps that may be compute-bound there get no speed, and their ceiling in decode is that \
             of bandwidth alone.{}",
            open().map(remedy).unique().join("")
        ),
    ))
}

fn tight(rows: &[Row]) -> Option<Note> {
    let is_tight = |row: &&Row| {
        row.forecast.fits && row.forecast.footprint_bytes / row.profile.memory_bytes > TIGHT
    };
    let devices = words::some_of(rows.iter().filter(is_tight).map(|row| row.device))?;
    Some(Note::caveat(
        format!("Some steps fill over {} of {devices}.", words::percent(TIGHT)),
        "That may leave an engine too little for itself.",
    ))
}
