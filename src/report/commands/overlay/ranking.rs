//! The ranks of the runs, for people and for programs.

use itertools::{Itertools, chain};
use strum::VariantArray;

use super::entrant::{Entrant, Field, Measure};
use crate::format::Arithmetic;
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Sheet, Table};
use crate::report::steps::Step;
use crate::report::{spreadsheet, words};

fn by_bandwidth<'f, 'a>(field: &'f Field<'a>) -> impl Iterator<Item = &'f Entrant<'a>> {
    field.ranked(Measure::Bandwidth).into_iter().map(|(entrant, _)| entrant)
}

pub fn sections(field: &Field) -> Vec<Section> {
    let suffix =
        |row: &Entrant| row.doubt().map_or("", |doubt| if doubt == "quick" { " ~" } else { " !" });
    let mut table = Table::of(by_bandwidth(field))
        .words("run", Essential, |row| row.name.clone() + suffix(row));
    for &measure in Measure::VARIANTS {
        let places = field.places(measure);
        let title = ["DRAM\nGB/s", "f32\nGFLOP/s", "f32\nridge", "free\nbatch"][measure as usize];
        table =
            table
                .figures(title, Essential, |row| row.figure(measure))
                .words("#", Useful, |row| places.get(row.name.as_str()).map(usize::to_string));
    }
    let table = table
        .figures("threads", Essential, |row| row.group.roofs.threads.to_string())
        .figures("setup", Essential, |row| field.setup_number(row).map(|it| it.to_string()))
        .figures("first step\ntokens/s", Useful, |row| {
            Step::of(row.lead()?.first()).map(Step::total_speed)
        })
        .words("instructions", Extra, |row| words::name(&row.group.roofs.isa))
        .words("processor", Extra, |row| words::long_name(&row.group.roofs.device));
    let has = |doubt| field.entrants.iter().any(|entrant| entrant.doubt() == Some(doubt));
    let notes = [
        Some(
            "# is the rank by the figure on its left. Each run is shown on the most threads that it used.",
        ),
        has("quick").then_some("~ a quick run, whose figures are rough."),
        (has("disturbed") || has("partial"))
            .then_some("! a disturbed or partial run, to be repeated before it is quoted."),
    ];
    let setups = field.setups.iter().zip(1..).map(|((setup, runs), number)| {
        [format!("Setup {number}"), words::count(*runs, "run"), setup.clone()]
    });
    let setups = match field.shared_setup() {
        Some(setup) => Block::Text(format!("{}.", words::capitalised(&setup))),
        None => Block::Facts(setups.collect()),
    };
    let notes = notes.into_iter().flatten().map(|note| Block::Note(note.into()));
    vec![
        Section::new("Runs, by DRAM bandwidth", chain!([table.block()], notes)),
        Section::new("What ran", [setups]),
    ]
}

pub fn runs(field: &Field) -> Sheet {
    let mut sheet = Sheet::of("runs", by_bandwidth(field))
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
        let places = field.places(measure);
        sheet = sheet.optional(key, |row| places.get(row.name.as_str()).copied());
    }
    sheet.finish()
}

/// The measured points of all runs, each with the name of its run.
pub fn points(field: &Field) -> Sheet {
    let sheets = field.entrants.iter().map(|entrant| {
        let names = Sheet::of("points", &entrant.record.points).column("run", |_| &entrant.name);
        names.finish().joined(spreadsheet::points(entrant.record))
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
