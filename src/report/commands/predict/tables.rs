//! The tables of `predict`: the devices, what fits them, and how fast it runs.

use itertools::{Itertools, chain};

use super::row::{Row, about_tokens, tokens};
use crate::record::{Origin, Record};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Reach, Section, Table, notes};
use crate::report::placed::{grouped, summary};
use crate::report::words;
use crate::units::{Seconds, three_digits};

pub fn sections(record: &Record, rows: &[Row]) -> Vec<Section> {
    let (decodes, prefills): (Vec<Row>, Vec<_>) = rows.iter().partition(|row| row.is_decode());
    let trained = record.model.as_ref().map_or(usize::MAX, |model| model.trained_context);
    let sections = [
        record.model.as_ref().map(|model| summary(record, model)),
        Some(devices(rows)),
        Some(sources(rows)),
        Some(fit(&decodes, trained)),
        decodes.iter().any(|row| row.forecast.fits).then(|| decode(&decodes)),
        prefills.iter().any(|row| row.point.seconds.is_some()).then(|| prefill(&prefills)),
    ];
    sections.into_iter().flatten().collect()
}

fn origin(row: &Row) -> String {
    match row.profile.origin {
        Origin::Measured => "measured",
        Origin::Saved => "saved run",
        Origin::BuiltIn => "data sheet",
        Origin::User => "your file",
    }
    .into()
}

fn devices(rows: &[Row]) -> Section {
    let rows = rows.iter().unique_by(|row| (row.point.roofs, row.point.arithmetic));
    let unknown = || "unknown".to_owned();
    let table = Table::of(rows.sorted_by_key(|row| row.point.roofs))
        .words("\ndevice", Essential, |row| row.device.to_owned())
        .words("roofs\nfrom", Useful, |row| origin(row))
        .figures("\nGB/s", Essential, |row| words::giga(row.roofs.memory_bytes_per_second.0))
        .words("products\nin", Essential, |row| row.point.arithmetic.map(|it| it.to_string()))
        .figures("peak\nTFLOP/s", Essential, |row| {
            row.peak().map_or_else(unknown, |peak| three_digits(peak.0 / 1e12))
        })
        .figures("ridge\nFLOP/byte", Essential, |row| {
            row.forecast.ridge.map_or_else(unknown, |ridge| three_digits(ridge.0))
        });
    Section::new("Devices", [table.block()])
}

fn sources(rows: &[Row]) -> Section {
    let source = |row: &Row| {
        let Row { roofs, profile, .. } = row;
        let measured = roofs
            .is_measured()
            .then(|| format!("{} on {}", roofs.device, words::count(roofs.threads, "thread")));
        let parts = chain!(&measured, &profile.description, &profile.source).join(". ");
        let parts = words::clip(&words::printable(&parts), 300);
        (!parts.is_empty()).then(|| Block::Text(format!("{}: {parts}.", row.device)))
    };
    let blocks = rows.iter().unique_by(|row| row.point.roofs).filter_map(source);
    Section::new("Sources", blocks).only_in(Reach::Page)
}

/// A run of rows for each setting, by device and then batch.
fn runs<'a>(rows: &[Row<'a>]) -> Vec<(String, Vec<Row<'a>>)> {
    let mut runs = grouped(rows.iter(), Row::setting);
    runs.iter_mut().for_each(|(_, rows)| rows.sort_by_key(|row| (row.point.roofs, row.batch)));
    runs
}

fn fit(rows: &[Row], trained: usize) -> Section {
    let passes_training = |row: &Row| row.forecast.largest_context > trained;
    let table = Table::captioned(runs(rows))
        .words("\ndevice", Essential, |row| row.device.to_owned())
        .figures("\nseqs", Essential, |row| row.batch.to_string())
        .figures("\nweights", Extra, |row| row.step.weight_bytes.to_string())
        .figures("KV\ncache", Extra, |row| row.step.kv_cache_bytes.to_string())
        .figures("\nneeds", Essential, |row| row.forecast.footprint_bytes.to_string())
        .figures("\nhas", Essential, |row| row.profile.memory_bytes.to_string())
        .words("\nfits", Essential, |row| if row.forecast.fits { "yes" } else { "no" }.to_owned())
        .figures("most\nseqs", Essential, |row| row.forecast.largest_batch.map(|it| it.to_string()))
        .figures("longest\ncontext", Essential, |row| {
            let mark = if passes_training(row) { "*" } else { "" };
            format!("{mark}{}", about_tokens(row.forecast.largest_context))
        });
    let past = format!("* Memory allows it, but the model was trained on {}.", tokens(trained));
    let notes = notes([
        (true, "Only weights and KV cache are counted. An engine and the system need some more."),
        (rows.iter().any(passes_training), &past),
    ]);
    Section::new("Memory", chain!([table.block()], notes))
}

fn bound(row: &Row) -> String {
    match row.point.bound {
        _ if !row.forecast.fits => "too big".into(),
        Some(bound) => bound.to_string(),
        None => "unknown".into(),
    }
}

fn engine(row: &Row) -> Option<String> {
    row.point.seconds.map(|_| words::name(&row.point.kernel))
}

fn decode(rows: &[Row]) -> Section {
    let batched = rows.iter().any(|row| row.batch > 1);
    let table = Table::captioned(runs(rows))
        .words("\ndevice", Essential, |row| row.device.to_owned())
        .figures("\nseqs", Essential, |row| row.batch.to_string())
        .words("\nbound", Essential, bound)
        .figures("\nceiling", Essential, |row| row.step.ceiling_tokens_per_second.map(three_digits))
        .figures("\nlikely", Essential, |row| row.step.tokens_per_second.map(three_digits))
        .figures("\nrange", Essential, Row::range)
        .figures("per\nseq", Useful, |row| {
            row.step.tokens_per_second_per_sequence.filter(|_| batched).map(three_digits)
        })
        .words("likely\nwith", Essential, engine)
        .figures("with twice the\nGB/s, or peak", Extra, |row| {
            let bandwidth = gain(row.forecast.gain_from_double_bandwidth?);
            Some(format!("{bandwidth}, {}", gain(row.forecast.gain_from_double_compute?)))
        });
    let note = "The ceiling has every operator on its roof, and compares devices like with like.";
    Section::new(
        "Decode, in tokens/s over all sequences",
        [table.block(), Block::Note(note.into())],
    )
}

pub fn gain(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

fn prefill(rows: &[Row]) -> Section {
    let time = |row: &Row, speed: f64| Seconds(row.step.new_tokens as f64 / speed);
    let table = Table::captioned(runs(rows))
        .words("\ndevice", Essential, |row| row.device.to_owned())
        .words("\nbound", Essential, bound)
        .figures("at\nleast", Essential, |row| {
            row.step.ceiling_tokens_per_second.map(|speed| time(row, speed).to_string())
        })
        .figures("\nlikely", Essential, |row| row.point.seconds.map(|it| it.to_string()))
        .figures("\nrange", Useful, |row| {
            let range = row.forecast.tokens_per_second_range?;
            Some(format!("{} to {}", time(row, range.high), time(row, range.low)))
        })
        .figures("likely\ntokens/s", Extra, |row| row.step.tokens_per_second.map(three_digits))
        .words("likely\nwith", Essential, engine);
    Section::new("Time to first token, for one prompt", [table.block()])
}
