//! Saves a run's files, and never over an earlier run's.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::document::Document;
use super::{commands, html, spreadsheet, svg};
use crate::error::{Error, Result};
use crate::record::{Record, RunSet};

const RECORD_FILE: &str = "run.json";
/// The files that every run has. Others depend on its command.
const USUAL_FILES: [&str; 4] = [RECORD_FILE, Destination::PAGE, "points.csv", "roofline.svg"];

/// Where a run's files will go.
#[derive(Debug)]
pub struct Destination(Place);

#[derive(Debug)]
enum Place {
    NewFolderIn(PathBuf),
    Folder(PathBuf),
    BesideRecord(PathBuf),
}

impl Destination {
    /// The name of the page, in the folder that [`save`](Self::save) returns.
    pub const PAGE: &str = "report.html";

    /// `folder`, or else a new one under `reports/`. Fails now if it cannot be written, or holds a run.
    ///
    /// ```no_run
    /// # let record = ridgewalk::input::read_record("run.json".as_ref())?;
    /// let folder = ridgewalk::report::Destination::new(None)?.save(&record)?;
    /// # Ok::<(), ridgewalk::Error>(())
    /// ```
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        let path = folder.unwrap_or(Path::new("reports"));
        // Nothing is created yet, so a run that is refused or interrupted leaves no empty folder.
        let try_out = || {
            let path = std::path::absolute(path)?;
            let existing = path
                .ancestors()
                .find(|ancestor| ancestor.symlink_metadata().is_ok())
                .ok_or(io::ErrorKind::NotFound)?;
            let trial = tempfile::tempdir_in(existing)?;
            let names = path.iter().skip(existing.iter().count()).filter(|name| *name != "..");
            fs::create_dir_all(trial.path().join(names.collect::<PathBuf>()))
        };
        try_out().map_err(|cause| unwritable(path, &cause))?;
        let Some(folder) = folder else {
            return Ok(Self(Place::NewFolderIn(path.to_owned())));
        };
        match earlier_file(folder, USUAL_FILES) {
            Some(name) => Err(Error::Invalid(format!(
                "{} already holds a {name}; choose another --out",
                folder.display()
            ))),
            None => Ok(Self(Place::Folder(folder.to_owned()))),
        }
    }

    /// A folder that already holds the record to be saved. Only what is drawn from it is replaced.
    pub fn beside_its_record(folder: &Path) -> Self {
        Self(Place::BesideRecord(folder.to_owned()))
    }

    /// Writes `run.json`, the page, and each table and chart as CSV or SVG, and returns their folder.
    pub fn save(&self, record: &Record) -> Result<PathBuf> {
        let is_there = matches!(self.0, Place::BesideRecord(_));
        let json = (!is_there).then(|| super::json(record));
        self.write(&record.command.to_string(), json, &commands::describe(record))
    }

    /// The same for several runs drawn together, which have no `run.json` of their own.
    pub fn save_overlay(&self, set: &RunSet) -> Result<PathBuf> {
        self.write("overlay", None, &commands::overlay::describe(set))
    }

    /// A new folder has `kind` in its name.
    fn write(&self, kind: &str, json: Option<String>, document: &Document) -> Result<PathBuf> {
        let (Place::NewFolderIn(path) | Place::Folder(path) | Place::BesideRecord(path)) = &self.0;
        let files = drawn_files(document);
        let names = files.iter().map(|(name, _)| name.as_str()).chain([RECORD_FILE]);
        let write_in = |folder: PathBuf| -> io::Result<_> {
            if let Some(json) = &json {
                let file = staged(&folder, json)?;
                // The rest can be drawn again, so only this must be on the disk before it has its name.
                file.as_file().sync_all()?;
                file.persist_noclobber(folder.join(RECORD_FILE))?;
            }
            for (name, text) in &files {
                staged(&folder, text)?.persist(folder.join(name))?;
            }
            Ok(folder)
        };
        let write = || {
            fs::create_dir_all(path)?;
            let is_free = match self.0 {
                Place::BesideRecord(_) => true,
                Place::Folder(_) => earlier_file(path, names).is_none(),
                Place::NewFolderIn(_) => false,
            };
            // Another run may have got there while this one was measuring, or even writing.
            let is_taken = |cause: &io::Error| cause.kind() == io::ErrorKind::AlreadyExists;
            let in_place = is_free.then(|| write_in(path.clone()));
            let in_place = in_place.filter(|outcome| !outcome.as_ref().is_err_and(is_taken));
            in_place.unwrap_or_else(|| write_in(new_folder(path, kind)?))
        };
        write().map_err(|cause| unwritable(path, &cause))
    }
}

/// The name and the text of every file that is drawn from `document`.
fn drawn_files(document: &Document) -> Vec<(String, String)> {
    let sheets =
        document.sheets.iter().map(|it| (format!("{}.csv", it.name), spreadsheet::render(it)));
    let charts =
        document.charts.iter().map(|it| (format!("{}.svg", it.name), svg::render(document, it)));
    sheets.chain(charts).chain([(Destination::PAGE.into(), html::render(document))]).collect()
}

fn earlier_file<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    names.into_iter().find(|name| folder.join(name).exists())
}

fn new_folder(parent: &Path, kind: &str) -> io::Result<PathBuf> {
    let name = format!("{}-{kind}", jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S"));
    let mut folder = parent.join(&name);
    for attempt in 2.. {
        match fs::create_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                folder = parent.join(format!("{name}-{attempt}"))
            }
            outcome => return outcome.map(|()| folder),
        }
    }
    unreachable!("the attempts never run out")
}

/// A whole file under a temporary name, so that its real name never shows half of it.
fn staged(folder: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::File {
        path: path.to_owned(),
        problem: format!("cannot be written ({}); choose another folder with --out", cause.kind()),
    }
}
