//! Each count of drafts at each batch, for people and for programs.

use itertools::{Itertools, chain};

use super::{Ladder, Rung, Trial, chance};
use crate::record::{Cycle, Record};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Reach, Section, Sheet, Table};
use crate::report::series::Group;
use crate::report::words;
use crate::units::three_digits;

const COLUMNS: &str = "Cost is k draft steps and the verifying step, in plain steps. Tokens is what \
    such a cycle is expected to give each sequence, and tokens/s is for all of them. Break-even is \
    the acceptance at which it only matches plain decode.";

pub fn sections(record: &Record, groups: &[Group]) -> Vec<Section> {
    let Some(drafting) = &record.drafting else { return vec![] };
    let assumed = format!("at an assumed acceptance of {}", chance(drafting.assumed_acceptance));
    let best = format!(
        "A k pays if it gains {}. Where none does, the row shows the fastest, in brackets.",
        words::percent(Cycle::PAYS - 1.0)
    );
    let of_group = |group: &Group| {
        let ladders = Ladder::of(record, group).collect_vec();
        let each_k = |batches: usize| {
            let rungs = ladders.iter().flat_map(|ladder| ladder.rungs.iter().take(batches));
            let table = each_k(rungs.copied());
            let heading = format!("Speculation on {}, {assumed}", group.threads());
            Section::new(heading, [table, Block::Note(COLUMNS.into())])
        };
        let heading = format!("The best k for each batch, on {}", group.threads());
        [
            each_k(1).only_in(Reach::Terminal),
            each_k(usize::MAX).only_in(Reach::Page),
            Section::new(heading, [best_k(&ladders), Block::Note(best.clone())]),
        ]
    };
    groups.iter().flat_map(of_group).collect()
}

fn break_even(trial: &Trial) -> String {
    trial.cycle.break_even_acceptance.map_or("never".into(), |it| format!("{:.0}%", 100.0 * it))
}

fn each_k<'a>(rungs: impl Iterator<Item = Rung<'a>>) -> Block {
    let runs = rungs.map(|rung @ Rung { plain, draft, .. }| {
        let steps = chain!([("plain", plain)], draft.map(|step| ("draft", step)));
        let mut times =
            steps.map(|(name, it)| format!("{name} step {}", it.marked(it.point.seconds)));
        (format!("{}: {}", plain.name(), times.join(", ")), rung.trials().collect())
    });
    Table::captioned::<Trial>(runs)
        .figures("k", Essential, |row| row.cycle.k.to_string())
        .figures("verifying\nstep", Useful, |row| row.verifying.marked(row.verifying.point.seconds))
        .figures("FLOP\n/byte", Useful, |row| three_digits(row.verifying.point.cost.intensity().0))
        .figures("experts", Useful, |row| row.verifying.model.experts_touched.map(three_digits))
        .figures("cost", Essential, |row| row.cost())
        .figures("tokens", Useful, |row| three_digits(row.cycle.expected_tokens))
        .figures("expected\ntokens/s", Essential, |row| row.expected_speed())
        .figures("speed\n-up", Essential, |row| row.speed_up())
        .figures("break\n-even", Essential, break_even)
        .figures("of\nroof", Extra, |row| words::percent(row.verifying.point.efficiency))
        .figures("bound", Extra, |row| row.verifying.point.bound.to_string())
        .block()
}

fn best_k(ladders: &[Ladder]) -> Block {
    let runs = ladders.iter().map(|ladder| {
        (ladder.name(), ladder.rungs.iter().filter_map(|rung| rung.fastest()).collect())
    });
    let best = |row: &Trial| match row.cycle.k {
        k if row.rung.pays() => k.to_string(),
        k => format!("none ({k})"),
    };
    Table::captioned::<Trial>(runs)
        .figures("sequences", Essential, |row| row.rung.found.batch.to_string())
        .figures("best k", Essential, best)
        .figures("plain\ntokens/s", Useful, |row| row.rung.plain.total_speed())
        .figures("expected\ntokens/s", Essential, |row| row.expected_speed())
        .figures("speed\n-up", Essential, |row| row.speed_up())
        .figures("cost", Useful, |row| row.cost())
        .figures("break\n-even", Essential, break_even)
        .block()
}

pub fn sheet(record: &Record) -> Option<Sheet> {
    let drafting = record.drafting.as_ref()?;
    let trials = Ladder::all(record).flat_map(|ladder| ladder.rungs).flat_map(Rung::trials);
    let sheet = Sheet::of("speculation", trials)
        .column("threads", |row| record.roofs[row.verifying.point.roofs].threads)
        .column("source", |row| row.verifying.point.source)
        .column("format", |row| row.verifying.point.format)
        .column("kv_format", |row| row.verifying.model.kv_format)
        .column("context", |row| row.verifying.model.context)
        .column("batch", |row| row.verifying.point.batch)
        .column("k", |row| row.cycle.k)
        .column("is_best", |row| row.cycle.k == row.rung.found.best_k)
        .column("assumed_acceptance", |_| drafting.assumed_acceptance)
        .optional("draft", |_| Some(&drafting.draft.as_ref()?.name))
        .column("plain_seconds", |row| row.rung.plain.point.seconds.0)
        .optional("draft_seconds", |row| Some(row.rung.draft?.point.seconds.0))
        .column("verifying_seconds", |row| row.verifying.point.seconds.0)
        .column("cost", |row| row.cycle.cost)
        .column("expected_tokens", |row| row.cycle.expected_tokens)
        .column("expected_tokens_per_second", |row| row.cycle.expected_tokens_per_second)
        .column("speed_up", |row| row.cycle.speed_up)
        .optional("break_even_acceptance", |row| row.cycle.break_even_acceptance);
    Some(sheet.finish())
}
