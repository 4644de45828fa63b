//! Each count of drafts at each batch, for people and for programs.

use itertools::{Itertools, chain};

use super::{Batch, Setting, Trial};
use crate::record::{Drafting, Record};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Sheet, Summary, Table};
use crate::report::series::{self, Group};
use crate::report::{machine, words};
use crate::units::three_digits;

/// The best k for each batch. Where none pays, the row shows the fastest.
pub fn summary(record: &Record, groups: &[Group]) -> Summary {
    let lead = series::widest(groups).index;
    let trials = Setting::all(record).flat_map(|it| it.batches).filter_map(Batch::fastest);
    let best = |row: &Trial| match row.cycle.k {
        _ if !row.batch.is_sound() => "inconclusive".into(),
        k if row.batch.pays() => k.to_string(),
        k => format!("none ({k})"),
    };
    let name = record.model.as_ref().map_or("the model".into(), |it| words::name(&it.name));
    Table::of(trials)
        .ranked(|row| (row.verifying.point.roofs != lead, !row.batch.found.batch.is_power_of_two()))
        .key("threads", |row| record.roofs[row.verifying.point.roofs].threads.to_string())
        .key("series", |row| row.batch.plain.series_name())
        .figures("batch", Essential, |row| row.batch.found.batch.to_string())
        .figures("best k", Essential, best)
        .figures("plain\ntokens/s", Essential, |row| row.batch.plain.throughput())
        .figures("expected\ntokens/s", Essential, |row| row.expected_speed())
        .figures("speed-up", Essential, |row| row.speed_up())
        .figures("break-even\nacceptance", Useful, break_even)
        .summary(format!(
            "Speculation on {name}, from {} steps",
            series::source(record).to_lowercase()
        ))
}

pub fn sections(record: &Record, groups: &[Group]) -> Vec<Section> {
    machine::tables("Every count of drafts", groups, |group| {
        [each_k(group, Setting::of(record, group).flat_map(|setting| setting.batches))]
    })
}

fn break_even(trial: &Trial) -> String {
    trial.cycle.break_even_acceptance.map_or("never".into(), |it| format!("{:.0}%", 100.0 * it))
}

fn each_k<'a>(group: &Group, batches: impl Iterator<Item = Batch<'a>>) -> Block {
    let runs = batches.map(|batch @ Batch { plain, draft, .. }| {
        let steps = chain!([("plain", plain)], draft.map(|step| ("draft", step)));
        let mut times =
            steps.map(|(name, it)| format!("{name} step {}", it.marked(it.point.seconds)));
        (format!("{}: {}", plain.name(), times.join(", ")), batch.trials().collect())
    });
    Table::captioned::<Trial>(runs)
        .figures("k", Essential, |row| row.cycle.k.to_string())
        .figures("verifying\nstep", Useful, |row| row.verifying.marked(row.verifying.point.seconds))
        .figures("FLOP\n/byte", Useful, |row| three_digits(row.verifying.point.cost.intensity().0))
        .figures("experts", Useful, |row| row.verifying.model.experts_touched.map(three_digits))
        .figures("cost", Essential, |row| row.cost())
        .figures("tokens", Useful, |row| three_digits(row.cycle.expected_tokens))
        .figures("expected\ntokens/s", Essential, |row| row.expected_speed())
        .figures("speed-up", Essential, |row| row.speed_up())
        .figures("break-even", Essential, break_even)
        .figures("of\nroof", Extra, |row| row.verifying.share_of_roof(group.roofs).to_string())
        .figures("bound", Extra, |row| row.verifying.point.bound.to_string())
        .block()
}

pub fn sheet(record: &Record, drafting: &Drafting) -> Sheet {
    let trials = Setting::all(record).flat_map(|setting| setting.batches).flat_map(Batch::trials);
    let sheet = Sheet::of("speculation", trials)
        .column("threads", |row| record.roofs[row.verifying.point.roofs].threads)
        .column("source", |row| row.verifying.point.source)
        .column("format", |row| row.verifying.point.format)
        .column("kv_format", |row| row.verifying.model.kv_format)
        .column("context", |row| row.verifying.model.context)
        .column("batch", |row| row.verifying.point.batch)
        .column("k", |row| row.cycle.k)
        .column("is_best", |row| row.cycle.k == row.batch.found.best_k)
        .column("assumed_acceptance", |_| drafting.assumed_acceptance)
        .optional("draft", |_| Some(&drafting.draft.as_ref()?.name))
        .column("plain_seconds", |row| row.batch.plain.point.seconds.0)
        .optional("draft_seconds", |row| Some(row.batch.draft?.point.seconds.0))
        .column("verifying_seconds", |row| row.verifying.point.seconds.0)
        .column("cost", |row| row.cycle.cost)
        .column("expected_tokens", |row| row.cycle.expected_tokens)
        .column("expected_tokens_per_second", |row| row.cycle.expected_tokens_per_second)
        .column("speed_up", |row| row.cycle.speed_up)
        .optional("break_even_acceptance", |row| row.cycle.break_even_acceptance);
    sheet.finish()
}
