//! What fits, how fast it runs, and which resource to pay for.

use itertools::{Itertools, chain};

use super::row::{Row, about_tokens, tokens};
use super::tables::gain;
use crate::format::{Arithmetic, Format};
use crate::record::{Origin, Record};
use crate::report::document::Passage;
use crate::report::placed::absent_peaks;
use crate::report::verdict::{notes, warnings};
use crate::report::words;
use crate::units::three_digits;

/// A doubled resource that speeds a step up by less than this is not worth its price.
const WORTH_PAYING: f64 = 1.2;
/// Past this share of a device's memory, an engine's own buffers may not fit.
const TIGHT: f64 = 0.9;
/// Roofs whose probes differ by more than this factor were measured beside other work.
const UNSTEADY: f64 = 1.5;
/// With more devices, each gets only its answer.
const MOST_IN_DETAIL: usize = 4;

/// The first step on each device, which the verdict is about.
pub fn leading<'a>(rows: &[Row<'a>]) -> Vec<Row<'a>> {
    rows.iter().filter(|row| row.is_like(&rows[0])).copied().collect()
}

fn speed(row: &Row) -> Option<String> {
    let whose = if row.batch > 1 { format!(" over {} sequences", row.batch) } else { "".into() };
    Some(format!("about {} tokens/s{whose}", three_digits(row.step.tokens_per_second?)))
}

pub fn headline(model: &str, rows: &[Row]) -> String {
    let leading = leading(rows);
    let fitting = leading.iter().filter(|row| row.forecast.fits).collect_vec();
    let by_ceiling = |row: &Row| row.step.ceiling_tokens_per_second.unwrap_or_default();
    let best = fitting.iter().max_by(|a, b| by_ceiling(a).total_cmp(&by_ceiling(b)));
    let finding = match (&leading[..], best) {
        ([only], None) => format!("does not fit {}", only.device),
        (_, None) => format!("fits none of {} devices", leading.len()),
        ([only], _) => {
            let speed = speed(only).map(|speed| format!(", at {speed}"));
            format!("fits {}{}", only.device, speed.unwrap_or_default())
        }
        (_, Some(best)) => format!(
            "fits {} of {} devices, and {} has the highest ceiling",
            fitting.len(),
            leading.len(),
            best.device
        ),
    };
    format!("by prediction, {model} {finding}")
}

pub fn passages(record: &Record, rows: &[Row]) -> Vec<Passage> {
    let mut passages = chain!(warnings(record), unsteady(rows), past_training(record, rows))
        .map(Passage::Warning)
        .collect_vec();
    let leading = leading(rows);
    passages.extend(leading.first().map(|row| {
        Passage::Heading(format!("{}, {}", row.setting(), words::count(row.batch, "sequence")))
    }));
    for row in &leading {
        passages.push(Passage::Answer(answer(row)));
        if leading.len() <= MOST_IN_DETAIL {
            passages
                .extend(Some(details(row, rows)).filter(|it| !it.is_empty()).map(Passage::Detail));
        }
    }
    let remarks =
        chain!(missing_peaks(rows), tight(rows), bases(rows), notes(record)).collect_vec();
    passages.extend((!remarks.is_empty()).then(|| Passage::Heading("How far to trust it".into())));
    passages.extend(remarks.into_iter().map(Passage::Detail));
    passages
}

fn answer(row: &Row) -> String {
    let (device, forecast) = (row.device, row.forecast);
    if !forecast.fits {
        return format!("{device}: does not fit, by {}. Pay for more memory.", row.shortfall());
    }
    let Some((speed, bound)) = speed(row).zip(row.point.bound) else {
        return format!("{device}: fits, but its speed depends on a peak that is not known.");
    };
    let [bandwidth, compute] =
        [forecast.gain_from_double_bandwidth, forecast.gain_from_double_compute];
    let advice = match bandwidth.zip(compute) {
        None => "",
        Some((bandwidth, compute)) if bandwidth.max(compute) < WORTH_PAYING => {
            " Neither bandwidth nor compute is worth paying for."
        }
        Some((bandwidth, compute)) if bandwidth >= compute => " Pay for bandwidth.",
        Some(_) => " Pay for compute.",
    };
    format!("{device}: {speed}, {bound}-bound.{advice}")
}

fn doubling(row: &Row) -> Option<String> {
    Some(format!(
        "twice the bandwidth would give {}, and twice the compute {}",
        gain(row.forecast.gain_from_double_bandwidth?),
        gain(row.forecast.gain_from_double_compute?)
    ))
}

fn details(row: &Row, rows: &[Row]) -> String {
    if !row.forecast.fits {
        return remedy(row);
    }
    let siblings = || {
        let storage = row.storage();
        rows.iter().filter(move |it| it.point.roofs == row.point.roofs && it.storage() == storage)
    };
    let overhead = row.forecast.overhead_seconds.zip(row.point.seconds).map(|(it, all)| it / all);
    let overhead = overhead.filter(|&share| share > 0.25).map(|share| {
        format!("A fixed cost for each layer takes {} of the step.", words::percent(share))
    });
    let batches = siblings().filter(|it| it.setting() == row.setting() && it.batch > row.batch);
    let batched = batches.filter(|it| it.point.seconds.is_some()).max_by_key(|it| it.batch);
    let batched = batched.and_then(|top| {
        Some(format!("A larger batch reaches {}, and is {}-bound.", speed(top)?, top.point.bound?))
    });
    let prefill = siblings().find(|it| !it.is_decode()).and_then(|prefill| {
        Some(format!(
            "A prompt of {} takes about {}; there {}.",
            tokens(prefill.step.new_tokens),
            prefill.point.seconds?,
            doubling(prefill)?
        ))
    });
    let doubling = doubling(row).map(|text| words::capitalised(&text) + ".");
    chain!(doubling, overhead, batched, prefill).join(" ")
}

fn remedy(row: &Row) -> String {
    let (weights, memory) = (row.step.weight_bytes, row.profile.memory_bytes);
    if weights >= memory {
        return format!(
            "The weights alone take {weights} of its {memory}, so it needs a smaller format or model."
        );
    }
    let batch = row.forecast.largest_batch.filter(|&batch| batch > 0);
    let batch = batch.map(|batch| format!(", or {} at this one", words::count(batch, "sequence")));
    format!(
        "The weights fit, but the KV cache of {} does not. There is room for a context of {}{}. A \
         smaller --kv-format would hold more.",
        row.step.kv_cache_bytes,
        about_tokens(row.forecast.largest_context),
        batch.unwrap_or_default(),
    )
}

fn past_training(record: &Record, rows: &[Row]) -> Option<String> {
    let trained = record.model.as_ref()?.trained_context;
    let longest = rows.iter().map(|row| row.step.context.max(row.step.new_tokens)).max()?;
    (longest > trained).then(|| {
        let (trained, longest) = (tokens(trained), tokens(longest));
        format!("The model was trained on contexts of {trained}, and may not work at {longest}.")
    })
}

fn devices<'a, 'b: 'a>(rows: impl Iterator<Item = &'a Row<'b>>) -> Option<String> {
    Some(words::list(rows.map(|row| row.device).unique())).filter(|list| !list.is_empty())
}

fn unsteady(rows: &[Row]) -> Option<String> {
    let moved = |row: &&Row| {
        let (memory, peaks) =
            (row.roofs.spread.memory_bytes_per_second, &row.roofs.spread.flops_per_second);
        let peaks = peaks.values().map(|band| band.high / band.low);
        chain!([memory.high / memory.low], peaks).any(|ratio| ratio > UNSTEADY)
    };
    Some(format!(
        "The roofs of {} moved by more than {} while they were measured, probably because \
         something else was running. Measure them again on an idle machine.",
        devices(rows.iter().filter(moved))?,
        words::times(UNSTEADY),
    ))
}

fn missing_peaks(rows: &[Row]) -> Option<String> {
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
    Some(format!(
        "No {kinds} peak is known for {}, so steps that may be compute-bound there get no speed, \
         and their ceiling in decode is that of bandwidth alone.{}",
        devices(open())?,
        open().map(remedy).unique().join(""),
    ))
}

fn tight(rows: &[Row]) -> Option<String> {
    let is_tight = |row: &&Row| {
        row.forecast.fits && row.forecast.footprint_bytes / row.profile.memory_bytes > TIGHT
    };
    Some(format!(
        "Some steps fill over {} of {}, which may leave an engine too little for itself.",
        words::percent(TIGHT),
        devices(rows.iter().filter(is_tight))?
    ))
}

/// Whose speed each likely one is.
fn bases(rows: &[Row]) -> Vec<String> {
    let timed = |measured| {
        rows.iter()
            .filter(move |it| it.point.seconds.is_some() && it.roofs.is_measured() == measured)
    };
    let own = devices(timed(true)).map(|devices| {
        let is_counted = |row: &Row| {
            [&row.format(), &row.step.kv_format].iter().any(|it| it.parse::<Format>().is_err())
        };
        let counted = if timed(true).any(is_counted) {
            " They do not run every format here: those get their own bytes, at the pace of the nearest that they do."
        } else {
            ""
        };
        format!(
            "The likely speeds on {devices} are what ridgewalk's own kernels reach under those \
             roofs, which `ridgewalk decode` can check. Other engines may be slower.{counted}"
        )
    });
    let published = devices(timed(false)).map(|devices| {
        format!(
            "The likely speeds on {devices} follow what llama.cpp has reached on NVIDIA and Apple \
             GPUs. They are calibrated at batch 1 only: larger batches are rough, and so are prompts, \
             which were fitted on dense models alone."
        )
    });
    chain!(own, published).collect()
}
