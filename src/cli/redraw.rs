//! `report`: one saved run drawn again, or several drawn together.

use std::path::{Path, PathBuf};

use ridgewalk::record::RunSet;
use ridgewalk::report::{self, Destination, Terminal};
use ridgewalk::{Result, input};

use crate::args::Output;
use crate::delivery::{announce, deliver, labelled, note};

/// The short report counts the files that are left out, so only a few need a line of their own.
const MOST_NAMED: usize = 2;

pub fn run(paths: &[PathBuf], output: &Output) -> Result<()> {
    match &input::find_runs(paths)?[..] {
        [file] => one(file, output),
        files => overlay(files, output),
    }
}

fn one(file: &Path, output: &Output) -> Result<()> {
    let record = labelled(input::read_record(file)?, output);
    let holds_this_run =
        |folder: &&Path| input::read_record(folder).is_ok_and(|saved| saved == record);
    let destination = match output.out.as_deref().filter(holds_this_run) {
        Some(folder) => Destination::beside_its_record(folder),
        None => Destination::new(output.out.as_deref())?,
    };
    deliver(&record, &destination, output)
}

fn overlay(files: &[PathBuf], output: &Output) -> Result<()> {
    let destination = Destination::new(output.out.as_deref())?;
    let set = RunSet { label: output.label.clone(), ..input::read_runs(files)? };
    let named = if output.verbose || output.json { usize::MAX } else { MOST_NAMED };
    for (file, problem) in set.skipped.iter().take(named) {
        note(&format!("warning: {file}: {problem}; it is left out"));
    }
    let saved = destination.save_overlay(&set);
    let text = match output {
        Output { json: true, .. } => report::overlay_json(&set),
        Output { verbose: true, .. } => report::verbose_overlay_text(&set, Terminal::detect()),
        _ => report::overlay_text(&set, Terminal::detect()),
    };
    announce(&text, saved, output)
}
