//! The sheet of points, and any sheet as CSV.

use super::document::Sheet;
use super::{series, words};
use crate::record::Record;

/// The columns that all measured points have. A command may join its own to them.
pub fn points(record: &Record) -> Sheet {
    Sheet::of("points", series::entries(record))
        .optional("label", |_| record.label.as_deref())
        .column("device", |row| &record.roofs[row.point.roofs].device)
        .column("threads", |row| record.roofs[row.point.roofs].threads)
        .column("isa", |row| &record.roofs[row.point.roofs].isa)
        .column("source", |row| row.point.source)
        .column("kernel", |row| &row.point.kernel)
        .column("format", |row| row.point.format)
        .column("arithmetic", |row| row.point.arithmetic)
        .optional("shape", |row| row.point.shape)
        .column("cache", |row| row.point.cache)
        .optional("ceiling", |row| {
            row.point.ceiling.map(|i| &record.roofs[row.point.roofs].ceilings[i].name)
        })
        .column("batch", |row| row.point.batch)
        .column("flops", |row| row.point.cost.flops.0)
        .column("bytes", |row| row.point.cost.bytes.0)
        .column("intensity", |row| row.point.cost.intensity().0)
        .column("seconds", |row| row.point.seconds.0)
        .column("flops_per_second", |row| row.point.flop_rate().0)
        .column("bytes_per_second", |row| row.point.bandwidth().0)
        .column("efficiency", |row| row.point.efficiency)
        .column("bound", |row| row.point.bound)
        .column("spread", |row| row.point.spread)
        .optional("speed_up", |row| row.speed_up.map(|speed_up| speed_up.over_matvec))
        .optional("speed_up_source", |row| row.speed_up.map(|speed_up| speed_up.source))
        .column("roof_flops_per_second", |row| record.roofline(row.point).peak.0)
        .column("roof_bytes_per_second", |row| record.roofline(row.point).bandwidth.0)
        .optional("phase", |row| Some(row.point.attention?.phase))
        .optional("layout", |row| Some(row.point.attention?.layer))
        .optional("heads", |row| Some(row.point.attention?.layer.heads))
        .optional("kv_heads", |row| Some(row.point.attention?.layer.kv_heads))
        .optional("key_width", |row| Some(row.point.attention?.layer.key_width))
        .optional("value_width", |row| Some(row.point.attention?.layer.value_width))
        .optional("window", |row| row.point.attention?.layer.window)
        .optional("context", |row| Some(row.point.attention?.span.context))
        .optional("new_tokens", |row| Some(row.point.attention?.span.new_tokens))
        .optional("page_tokens", |row| Some(row.point.attention?.page_tokens))
        .optional("kv_cache_bytes", |row| Some(row.point.attention?.kv_cache_bytes.0))
        .optional("score_bytes", |row| Some(row.point.attention?.score_bytes.0))
        .optional("tokens_per_second", |row| Some(row.point.attention?.tokens_per_second))
        .finish()
}

pub fn render(sheet: &Sheet) -> String {
    let bytes = write(sheet).expect("rows of one length can always be written to memory");
    String::from_utf8(bytes).expect("every cell is a string")
}

fn write(Sheet { columns, .. }: &Sheet) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|(key, _)| key))?;
    for row in 0..columns.first().map_or(0, |(_, cells)| cells.len()) {
        writer.write_record(columns.iter().map(|(_, cells)| inert(&cells[row])))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// A leading apostrophe keeps a spreadsheet from running text as a formula.
fn inert(untrusted: &str) -> String {
    let text = words::printable(untrusted);
    let is_formula =
        text.starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::super::fixtures::{self, Attention, Sweep};
    use super::*;

    fn rows(record: &Record) -> Vec<HashMap<String, String>> {
        let text = crate::report::csv(record);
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
