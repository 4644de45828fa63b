//! The tables of `predict`: the devices, what fits them, and how fast it runs.

use itertools::{Itertools, chain};

use super::row::{Row, about_tokens, tokens};
use crate::record::Record;
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Summary, Table};
use crate::report::grouping::grouped;
use crate::report::{machine, placed, words};
use crate::units::{Seconds, three_digits};

/// Every step of decode, with the `leading` ones first.
pub fn summary(rows: &[Row], leading: &[Row]) -> Summary {
    let others = rows.iter().filter(|row| row.is_decode() && !row.is_like(&rows[0]));
    let decodes = chain!(leading, others).collect_vec();
    // The answer names the fastest device, and the one that misses by the least.
    let nearest_miss =
        leading.iter().filter(|it| !it.forecast.fits).min_by_key(|it| it.shortfall());
    let quoted = chain!(leading.first(), nearest_miss).collect_vec();
    let shared = [
        decodes.iter().map(|row| row.format()).all_equal_value().ok().map(|it| format!(" in {it}")),
        decodes
            .iter()
            .map(|row| row.step.context)
            .all_equal_value()
            .ok()
            .map(|it| format!(" at context {}", tokens(it))),
    ];
    let is_batched = decodes.iter().any(|row| row.batch > 1);
    Table::of(decodes)
        .ranked(|row| {
            (
                !quoted.iter().any(|it| std::ptr::eq(it.point, row.point)),
                !row.batch.is_power_of_two(),
            )
        })
        .words("device", Essential, |row| row.device.to_owned())
        .key("weights", |row| row.format())
        .key("KV", |row| words::name(&row.step.kv_format))
        .key("context", |row| tokens(row.step.context))
        .figures("batch", Essential, |row| is_batched.then(|| row.batch.to_string()))
        .figures("needs", Useful, |row| row.forecast.footprint_bytes.to_string())
        .figures("has", Useful, |row| row.profile.memory_bytes.to_string())
        .figures("GB/s", Useful, |row| words::giga(row.roofs.memory_bytes_per_second.0))
        .words("bound", Essential, |row| bound(row))
        .figures("ceiling", Essential, |row| row.step.ceiling_tokens_per_second.map(three_digits))
        .figures("likely", Essential, |row| row.step.tokens_per_second.map(three_digits))
        .figures("range", Essential, |row| row.range())
        .figures("ridge", Extra, |row| row.ridge())
        .summary(format!("Predicted decode{}, in tokens/s", shared.into_iter().flatten().join("")))
}

pub fn sections(record: &Record, rows: &[Row]) -> Vec<Section> {
    let (decodes, prefills): (Vec<Row>, Vec<_>) = rows.iter().partition(|row| row.is_decode());
    let trained = record.model.as_ref().map_or(usize::MAX, |model| model.trained_context);
    let sections = [
        machine::model(record),
        Some(devices(rows)),
        Some(sources(rows)),
        Some(fit(&decodes, trained)),
        decodes.iter().any(|row| row.point.seconds.is_some()).then(|| upgrades(&decodes)),
        prefills.iter().any(|row| row.point.seconds.is_some()).then(|| prefill(&prefills)),
    ];
    sections.into_iter().flatten().collect()
}

fn devices(rows: &[Row]) -> Section {
    let rows = rows.iter().unique_by(|row| (row.point.roofs, row.point.arithmetic));
    let unknown = || "unknown".to_owned();
    let table = Table::of(rows.sorted_by_key(|row| row.point.roofs))
        .words("device", Essential, |row| row.device.to_owned())
        .words("roofs\nfrom", Useful, |row| placed::origin(row.roofs).to_owned())
        .figures("GB/s", Essential, |row| words::giga(row.roofs.memory_bytes_per_second.0))
        .words("matmuls\nin", Essential, |row| row.point.arithmetic.map(|it| it.to_string()))
        .figures("peak\nTFLOP/s", Essential, |row| {
            row.peak().map_or_else(unknown, |peak| three_digits(peak.0 / 1e12))
        })
        .figures("ridge\nFLOP/byte", Essential, |row| row.ridge().unwrap_or_else(unknown));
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
    Section::new("Sources", blocks)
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
        .words("device", Essential, |row| row.device.to_owned())
        .figures("batch", Essential, |row| row.batch.to_string())
        .figures("weights", Extra, |row| row.step.weight_bytes.to_string())
        .figures("KV\ncache", Extra, |row| row.step.kv_cache_bytes.to_string())
        .figures("needs", Essential, |row| row.forecast.footprint_bytes.to_string())
        .figures("has", Essential, |row| row.profile.memory_bytes.to_string())
        .words("fits", Essential, |row| if row.forecast.fits { "yes" } else { "no" }.to_owned())
        .figures("largest\nbatch", Essential, |row| {
            row.forecast.largest_batch.map(|it| it.to_string())
        })
        .figures("longest\ncontext", Essential, |row| {
            let mark = if passes_training(row) { "*" } else { "" };
            format!("{mark}{}", about_tokens(row.forecast.largest_context))
        });
    let past = format!("* Memory allows it, but the model was trained on {}.", tokens(trained));
    let past = rows.iter().any(passes_training).then_some(Block::Footnote(past));
    Section::new("Memory", chain!([table.block()], past))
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

fn upgrades(rows: &[Row]) -> Section {
    let timed = rows.iter().filter(|row| row.point.seconds.is_some()).copied().collect_vec();
    let table = Table::captioned(runs(&timed))
        .words("device", Essential, |row| row.device.to_owned())
        .figures("batch", Essential, |row| row.batch.to_string())
        .figures("time per\noutput token", Essential, |row| Some(row.point.seconds?.to_string()))
        .words("likely\nwith", Useful, engine)
        .figures("fixed\ncost", Extra, |row| Some(row.forecast.overhead_seconds?.to_string()))
        .figures("twice the\nbandwidth", Essential, |row| Some(words::times(row.gains()?[0])))
        .figures("twice the\ncompute", Essential, |row| Some(words::times(row.gains()?[1])))
        .words("pay for", Essential, |row| row.advice().map(String::from));
    Section::new("Decode, and what would speed it up", [table.block()])
}

fn prefill(rows: &[Row]) -> Section {
    let time = |row: &Row, speed: f64| Seconds(row.step.new_tokens as f64 / speed);
    let table = Table::captioned(runs(rows))
        .words("device", Essential, |row| row.device.to_owned())
        .words("bound", Essential, bound)
        .figures("at\nleast", Essential, |row| {
            row.step.ceiling_tokens_per_second.map(|speed| time(row, speed).to_string())
        })
        .figures("likely", Essential, |row| row.point.seconds.map(|it| it.to_string()))
        .figures("range", Useful, |row| {
            let range = row.forecast.tokens_per_second_range?;
            Some(format!("{} to {}", time(row, range.high), time(row, range.low)))
        })
        .figures("likely\ntokens/s", Extra, |row| row.step.tokens_per_second.map(three_digits))
        .words("likely\nwith", Essential, engine);
    Section::new("Time to first token, for one prompt", [table.block()])
}
