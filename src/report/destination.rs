//! Saves a run's files, and never over an earlier run's.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::record::Record;

const RECORD_FILE: &str = "run.json";
type Draw = fn(&Record) -> String;
const DRAWN_FILES: [(&str, Draw); 2] = [("points.csv", super::csv), ("roofline.svg", super::svg)];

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
        match earlier_file(folder) {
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

    /// Writes `run.json`, `points.csv` and `roofline.svg`, and returns their folder.
    pub fn save(&self, record: &Record) -> Result<PathBuf> {
        let (Place::NewFolderIn(path) | Place::Folder(path) | Place::BesideRecord(path)) = &self.0;
        self.write_files(path, record).map_err(|cause| unwritable(path, &cause))
    }

    fn write_files(&self, path: &Path, record: &Record) -> io::Result<PathBuf> {
        fs::create_dir_all(path)?;
        let folder = match self.0 {
            Place::BesideRecord(_) => path.to_owned(),
            // Another run may have got there while this one was measuring.
            Place::Folder(_) if earlier_file(path).is_none() => path.to_owned(),
            _ => new_folder(path, record)?,
        };
        if !matches!(self.0, Place::BesideRecord(_)) {
            staged(&folder, &super::json(record))?.persist_noclobber(folder.join(RECORD_FILE))?;
        }
        for (name, draw) in DRAWN_FILES {
            staged(&folder, &draw(record))?.persist(folder.join(name))?;
        }
        Ok(folder)
    }
}

fn earlier_file(folder: &Path) -> Option<&'static str> {
    [RECORD_FILE]
        .into_iter()
        .chain(DRAWN_FILES.map(|(name, _)| name))
        .find(|name| folder.join(name).exists())
}

fn new_folder(parent: &Path, record: &Record) -> io::Result<PathBuf> {
    let name = format!("{}-{}", jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S"), record.command);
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
