//! The predicted points as a sheet.

use super::row::Row;
use crate::record::Record;
use crate::report::document::Sheet;
use crate::report::placed;

pub fn points(record: &Record, rows: &[Row]) -> Sheet {
    let own = Sheet::of("points", rows)
        .column("weight_bytes", |row| row.step.weight_bytes.0)
        .column("kv_cache_bytes", |row| row.step.kv_cache_bytes.0)
        .column("memory_bytes", |row| row.profile.memory_bytes.0)
        .column("fits", |row| row.forecast.fits)
        .optional("largest_batch", |row| row.forecast.largest_batch)
        .column("largest_context", |row| row.forecast.largest_context)
        .optional("ridge", |row| Some(row.forecast.ridge?.0))
        .optional("tokens_per_second_low", |row| Some(row.forecast.tokens_per_second_range?.low))
        .optional("tokens_per_second_high", |row| Some(row.forecast.tokens_per_second_range?.high))
        .optional("tokens_per_second_per_sequence", |row| row.step.tokens_per_second_per_sequence)
        .optional("gain_from_double_bandwidth", |row| row.forecast.gain_from_double_bandwidth)
        .optional("gain_from_double_compute", |row| row.forecast.gain_from_double_compute);
    placed::sheet(record).joined(own.finish())
}
