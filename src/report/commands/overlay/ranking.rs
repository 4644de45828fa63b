//! The ranks of the runs, for people and for programs.

use std::collections::HashMap;

use itertools::{Itertools, chain};
use strum::VariantArray;

use super::runs::{Measure, Run, Runs};
use crate::format::Arithmetic;
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Sheet, Summary, Table};
use crate::report::steps::Step;
use crate::report::{spreadsheet, words};

fn by_bandwidth<'f, 'a>(runs: &'f Runs<'a>) -> impl Iterator<Item = &'f Run<'a>> {
    runs.ranked(Measure::Bandwidth).into_iter().map(|(run, _)| run)
}

/// A short report keeps the runs at either end of a ranking.
pub fn summary(runs: &Runs) -> Summary {
    let places = Measure::VARIANTS.iter().map(|&measure| runs.places(measure)).collect_vec();
    let mut from_an_end = HashMap::new();
    for measure in [Measure::FreeBatch, Measure::Ridge, Measure::Bandwidth] {
        let ranked = runs.ranked(measure);
        for (index, (run, _)) in ranked.iter().enumerate() {
            let distance = index.min(ranked.len() - 1 - index);
            if distance == 0 || measure == Measure::Bandwidth {
                from_an_end.entry(&run.name).or_insert(distance);
            }
        }
    }
    let named = Table::of(by_bandwidth(runs)).ranked(|row| from_an_end.get(&row.name).copied());
    let named = named.words("run", Essential, |row| {
        chain!([row.name.clone()], row.doubt().map(|it| Run::sign(it).into())).join(" ")
    });
    let measures = Measure::VARIANTS.iter().zip(&places);
    let table = measures.fold(named, |table, (&measure, places)| {
        let title = ["DRAM\nGB/s", "f32\nGFLOP/s", "f32\nridge", "free\nbatch"][measure as usize];
        table
            .figures(title, Essential, |row| row.figure(measure))
            .words("#", Useful, |row| places.get(row.name.as_str()).map(usize::to_string))
    });
    table
        .key("threads", |row| row.group.roofs.threads.to_string())
        .key("setup", |row| runs.setup_number(row).map(|it| it.to_string()))
        .figures("first step\ntokens/s", Useful, |row| {
            Step::of(row.lead()?.first()).map(Step::throughput)
        })
        .words("instructions", Extra, |row| words::name(&row.group.roofs.isa))
        .words("processor", Extra, |row| words::long_name(&row.group.roofs.device))
        .summary("Measured runs by DRAM bandwidth; # is the rank by the figure on its left")
}

pub fn setups(runs: &Runs) -> Section {
    let setups = runs.setups.iter().zip(1..).map(|((setup, count), number)| {
        [format!("Setup {number}"), words::count(*count, "run"), setup.clone()]
    });
    let setups = match runs.shared_setup() {
        Some(setup) => Block::Text(format!("{}.", words::capitalised(&setup))),
        None => Block::Facts(setups.collect()),
    };
    Section::new("What ran", [setups])
}

pub fn sheet(runs: &Runs) -> Sheet {
    let mut sheet = Sheet::of("runs", by_bandwidth(runs))
        .column("run", |row| row.name.clone())
        .optional("label", |row| row.record.label.clone())
        .column("device", |row| row.group.roofs.device.clone())
        .column("threads", |row| row.group.roofs.threads)
        .column("isa", |row| row.group.roofs.isa.clone())
        .column("setup", |row| row.setup.clone())
        .optional("doubt", |row| row.doubt())
        .column("memory_bytes_per_second", |row| row.group.roofs.memory_bytes_per_second.0)
        .optional("f32_flops_per_second", |row| {
            Some(row.group.roofs.flops_per_second.get(&Arithmetic::F32)?.0)
        })
        .optional("f32_ridge", |row| row.value(Measure::Ridge))
        .optional("free_batch", |row| row.value(Measure::FreeBatch));
    let keys = ["bandwidth_rank", "peak_rank", "ridge_rank", "free_batch_rank"];
    for (&measure, key) in Measure::VARIANTS.iter().zip(keys) {
        let places = runs.places(measure);
        sheet = sheet.optional(key, |row| places.get(row.name.as_str()).copied());
    }
    sheet.finish()
}

/// The measured points of all runs, each with the name of its run.
pub fn points(runs: &Runs) -> Sheet {
    let sheets = runs.all.iter().map(|run| {
        let names = Sheet::of("points", &run.record.points).column("run", |_| &run.name);
        names.finish().joined(spreadsheet::points(run.record))
    });
    let stacked = sheets.reduce(|mut all, next| {
        all.columns
            .iter_mut()
            .zip_eq(next.columns)
            .for_each(|((_, all), (_, next))| all.extend(next));
        all
    });
    stacked.unwrap_or(Sheet { name: "points", columns: vec![("run", vec![])] })
}
