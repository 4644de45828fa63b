//! The points as CSV.

use super::series::{self, Entry};
use super::words;
use crate::record::{AttentionStep, Record, Roofs};

/// What one row is drawn from.
struct Row<'a> {
    record: &'a Record,
    roofs: &'a Roofs,
    entry: Entry<'a>,
}

impl Row<'_> {
    /// Empty unless the point is one of attention.
    fn attention<T: ToString>(&self, value: fn(AttentionStep) -> T) -> String {
        optional(self.entry.point.attention.map(value))
    }
}

type Cell = fn(&Row) -> String;

const COLUMNS: &[(&str, Cell)] = &[
    ("label", |row| optional(row.record.label.as_deref().map(text))),
    ("device", |row| text(&row.roofs.device)),
    ("threads", |row| row.roofs.threads.to_string()),
    ("isa", |row| text(&row.roofs.isa)),
    ("source", |row| row.entry.point.source.to_string()),
    ("kernel", |row| text(&row.entry.point.kernel)),
    ("format", |row| row.entry.point.format.to_string()),
    ("arithmetic", |row| row.entry.point.arithmetic.to_string()),
    ("shape", |row| optional(row.entry.point.shape)),
    ("cache", |row| row.entry.point.cache.to_string()),
    ("ceiling", |row| optional(row.entry.point.ceiling.map(|i| text(&row.roofs.ceilings[i].name)))),
    ("batch", |row| row.entry.point.batch.to_string()),
    ("flops", |row| row.entry.point.cost.flops.0.to_string()),
    ("bytes", |row| row.entry.point.cost.bytes.0.to_string()),
    ("intensity", |row| row.entry.point.cost.intensity().0.to_string()),
    ("seconds", |row| row.entry.point.seconds.0.to_string()),
    ("flops_per_second", |row| row.entry.point.flop_rate().0.to_string()),
    ("bytes_per_second", |row| row.entry.point.bandwidth().0.to_string()),
    ("efficiency", |row| row.entry.point.efficiency.to_string()),
    ("bound", |row| row.entry.point.bound.to_string()),
    ("spread", |row| row.entry.point.spread.to_string()),
    ("speed_up", |row| optional(row.entry.speed_up.map(|speed_up| speed_up.over_matvec))),
    ("speed_up_source", |row| optional(row.entry.speed_up.map(|speed_up| speed_up.source))),
    ("roof_flops_per_second", |row| row.record.roofline(row.entry.point).peak.0.to_string()),
    ("roof_bytes_per_second", |row| row.record.roofline(row.entry.point).bandwidth.0.to_string()),
    ("phase", |row| row.attention(|step| step.phase)),
    ("layout", |row| row.attention(|step| step.layer)),
    ("heads", |row| row.attention(|step| step.layer.heads)),
    ("kv_heads", |row| row.attention(|step| step.layer.kv_heads)),
    ("key_width", |row| row.attention(|step| step.layer.key_width)),
    ("value_width", |row| row.attention(|step| step.layer.value_width)),
    ("window", |row| row.attention(|step| optional(step.layer.window))),
    ("context", |row| row.attention(|step| step.span.context)),
    ("new_tokens", |row| row.attention(|step| step.span.new_tokens)),
    ("page_tokens", |row| row.attention(|step| step.page_tokens)),
    ("kv_cache_bytes", |row| row.attention(|step| step.kv_cache_bytes.0)),
    ("score_bytes", |row| row.attention(|step| step.score_bytes.0)),
    ("tokens_per_second", |row| row.attention(|step| step.tokens_per_second)),
];

pub fn render(record: &Record) -> String {
    let bytes = write(record).expect("rows of one length can always be written to memory");
    String::from_utf8(bytes).expect("every cell is a string")
}

fn write(record: &Record) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.iter().map(|(name, _)| name))?;
    for entry in series::entries(record) {
        let row = Row { record, roofs: &record.roofs[entry.point.roofs], entry };
        writer.write_record(COLUMNS.iter().map(|(_, cell)| cell(&row)))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Untrusted text. A leading apostrophe keeps a spreadsheet from running it as a formula.
fn text(untrusted: &str) -> String {
    let text = words::printable(untrusted);
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::super::fixtures::{self, Attention, Sweep};
    use super::*;

    fn rows(record: &Record) -> Vec<HashMap<String, String>> {
        let text = render(record);
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    #[test]
    fn each_point_is_a_row_in_base_units() {
        let record = Sweep::default().record();
        let rows = rows(&record);
        assert_eq!(rows.len(), record.points.len());
        let find = |batch: &str| {
            let key = ["matmul", "f16", batch];
            rows.iter()
                .position(|row| [&row["kernel"], &row["format"], &row["batch"]] == key)
                .unwrap()
        };
        let (row, point) = (&rows[find("8")], &record.points[find("8")]);
        assert_eq!([&row["flops"], &row["bytes"], &row["threads"]], ["268435456", "33816576", "2"]);
        assert_eq!(row["seconds"].parse(), Ok(point.seconds.0));
        assert_eq!(row["flops_per_second"].parse(), Ok(268_435_456.0 / point.seconds.0));
        assert_eq!(row["speed_up_source"], "measured");
        assert_eq!(rows[find("512")]["speed_up_source"], "extrapolated");
    }

    #[test]
    fn only_attention_fills_its_columns() {
        let row = &rows(&Attention::default().record())[0];
        let cells = ["phase", "layout", "context", "kv_cache_bytes", "window"].map(|key| &row[key]);
        assert_eq!(cells, ["decode", "GQA 32:8", "2048", "8388608", ""]);
        assert_eq!(rows(&Sweep::default().record())[0]["layout"], "");
    }

    #[test]
    fn formulas_stay_text() {
        for (label, cell) in [("=1+1", "'=1+1"), ("\t@A1", "'@A1"), ("a,\"b\"\n-1", "a,\"b\" -1")] {
            let row = &rows(&fixtures::named(label))[0];
            for column in ["label", "device", "isa", "kernel", "ceiling"] {
                assert_eq!(row[column], cell);
            }
        }
    }
}
