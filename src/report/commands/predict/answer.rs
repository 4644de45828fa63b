//! What fits, how fast it runs, and which resource to pay for.

use itertools::{Itertools, chain};

use super::row::{Row, about_tokens, tokens};
use crate::report::words;
use crate::units::three_digits;

/// The first step on each device, which the answer is about, by falling ceiling.
pub fn leading<'a>(rows: &[Row<'a>]) -> Vec<Row<'a>> {
    let ceiling = |row: &Row| row.step.ceiling_tokens_per_second.unwrap_or_default();
    let alike = rows.iter().filter(|row| row.is_like(&rows[0])).copied();
    alike.sorted_by(|a, b| ceiling(b).total_cmp(&ceiling(a))).collect()
}

pub fn headline(model: &str, leading: &[Row]) -> String {
    let fitting = leading.iter().filter(|row| row.forecast.fits).collect_vec();
    let finding = match (leading, fitting.first()) {
        ([only], None) => format!("does not fit {}", only.device),
        (_, None) => format!("fits none of {} devices", leading.len()),
        ([only], _) => {
            let speed = only.step.tokens_per_second.map(three_digits);
            let speed = speed.map(|speed| format!(", at about {speed} tokens/s{}", batch(only)));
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

fn batch(row: &Row) -> String {
    if row.batch > 1 { format!(" over {} sequences", row.batch) } else { String::new() }
}

pub fn sentences(model: &str, rows: &[Row], leading: &[Row]) -> Vec<String> {
    let is_one_of_several = leading.len() < rows.iter().filter(|row| row.is_decode()).count();
    let setting = leading.first().filter(|_| is_one_of_several);
    let setting = setting.map(|row| format!(" ({}, batch {})", row.setting(), row.batch));
    let headline = words::capitalised(&headline(model, leading)) + &setting.unwrap_or_default();
    let (fitting, too_big): (Vec<&Row>, _) = leading.iter().partition(|row| row.forecast.fits);
    let nearest_miss = too_big.iter().min_by_key(|row| row.shortfall());
    let best = fitting.first();
    let first_token = best.and_then(|best| {
        let prefill = best.prefill(rows)?;
        let (time, prompt) = (prefill.point.seconds?, tokens(prefill.step.new_tokens));
        Some(format!(
            "On {}, time to first token is about {time} for a prompt of {prompt}.",
            best.device
        ))
    });
    let misfit = nearest_miss.map(|row| misfit(row));
    chain!([headline + "."], best.map(|row| limit(row)), misfit, first_token).collect()
}

fn limit(row: &Row) -> String {
    let Some((bound, advice)) = row.point.bound.zip(row.advice()) else {
        return format!("The speed on {} depends on a peak that is not known.", row.device);
    };
    let [bandwidth, compute] = row.gains().unwrap_or_default().map(words::times);
    format!(
        "Decode on {} is {bound}-bound. Twice the bandwidth would give {bandwidth} and twice the \
         compute {compute}, so pay for {advice}.",
        row.device
    )
}

fn misfit(row: &Row) -> String {
    let (device, weights, memory) = (row.device, row.step.weight_bytes, row.profile.memory_bytes);
    if weights >= memory {
        return format!("The weights alone take {weights}, and {device} has {memory}.");
    }
    format!(
        "On {device} the weights fit, but a KV cache of {} does not: there is room for a context \
         of {}.",
        row.step.kv_cache_bytes,
        about_tokens(row.forecast.largest_context),
    )
}
