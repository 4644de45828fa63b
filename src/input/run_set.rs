//! Finds the saved runs in some files and folders, and reads them together.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::read_record;
use crate::error::{Error, Result};
use crate::record::{Roofs, RunSet};

const RECORD_FILE: &str = "run.json";
const MOST_RUNS: usize = 2000;
/// Enough for `class/student/reports/run/run.json`.
const DEEPEST: usize = 4;

/// The files that `paths` stand for, each once.
///
/// A folder stands for its own `run.json`, or else for every JSON file in it and in its subfolders.
pub fn find_runs(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files = paths.iter().flat_map(|path| files_in(path));
    let files = files.unique_by(|file| file.canonicalize().unwrap_or(file.clone()));
    let files = files.take(MOST_RUNS + 1).collect_vec();
    if files.len() > MOST_RUNS {
        return Err(Error::Invalid(format!(
            "an overlay takes at most {MOST_RUNS} runs; name fewer"
        )));
    }
    Ok(files)
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    let own = path.join(RECORD_FILE);
    if !path.is_dir() {
        return vec![path.to_owned()];
    } else if own.exists() {
        return vec![own];
    }
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = WalkDir::new(path).max_depth(DEEPEST).follow_links(true).sort_by_file_name();
    let files = walk.into_iter().filter_entry(is_shown).filter_map(|entry| match entry {
        Ok(entry) => {
            let is_json =
                entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
            (is_json && entry.file_type().is_file()).then(|| entry.into_path())
        }
        // Reading it will name the trouble.
        Err(trouble) => trouble.path().map(Path::to_owned),
    });
    let files = files.take(MOST_RUNS + 1).collect_vec();
    if files.is_empty() { vec![own] } else { files }
}

/// Reads all that can be read, and names the rest. Fails only if nothing can be drawn.
///
/// ```no_run
/// use ridgewalk::input::{find_runs, read_runs};
/// let class = read_runs(&find_runs(&["class".into()])?)?;
/// println!("{} runs, {} left out", class.runs.len(), class.skipped.len());
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub fn read_runs(files: &[PathBuf]) -> Result<RunSet> {
    let records: Vec<_> = files.par_iter().map(|file| read_record(file)).collect();
    let mut set = RunSet::default();
    for ((file, name), record) in files.iter().zip(names(files)).zip(records) {
        let shown = || {
            let folder =
                file.parent().and_then(Path::file_name).map(Path::new).unwrap_or("".as_ref());
            folder.join(file.file_name().unwrap_or_default()).display().to_string()
        };
        match record {
            Ok(record) if record.roofs.iter().any(Roofs::is_measured) => {
                set.runs.push((name, record))
            }
            Ok(_) => set.skipped.push((shown(), "holds no measured roofs".into())),
            Err(Error::File { problem, .. }) => set.skipped.push((shown(), problem)),
            Err(other) => return Err(other),
        }
    }
    match set.skipped.first() {
        Some((_, problem)) if set.runs.is_empty() => Err(Error::File {
            path: files[0].clone(),
            problem: format!("{problem}; none of the {} files can be drawn", files.len()),
        }),
        _ => Ok(set),
    }
}

/// The first part of each path that sets it apart, such as `alice` for `class/alice/run.json`.
fn names(files: &[PathBuf]) -> Vec<String> {
    let parts = files.iter().map(|file| {
        let stem = match file.parent() {
            Some(folder) if file.ends_with(RECORD_FILE) && folder.file_name().is_some() => {
                folder.into()
            }
            _ => file.with_extension(""),
        };
        let named = stem.components().filter(|part| matches!(part, Component::Normal(_)));
        named.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect_vec()
    });
    let parts = parts.collect_vec();
    let is_shared = |&depth: &usize| {
        parts.iter().all(|parts| depth + 1 < parts.len())
            && parts.iter().map(|it| &it[depth]).all_equal()
    };
    let shared = (0..).take_while(is_shared).count();
    let starts = parts.iter().map(|parts| parts.get(shared)).counts();
    let name = |parts: &Vec<String>| {
        // A longer path may begin with the user's home, which a report must not show.
        let is_apart = starts[&parts.get(shared)] == 1 && parts.len() - shared < DEEPEST;
        if is_apart { parts.get(shared) } else { parts.last() }.cloned().unwrap_or_default()
    };
    parts.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_are_named_by_what_sets_their_paths_apart() {
        let names =
            |paths: &[&str]| super::names(&paths.iter().map(Into::into).collect::<Vec<_>>());
        assert_eq!(names(&["before.json", "./after.json"]), ["before", "after"]);
        assert_eq!(names(&["/c/ann/reports/1/run.json", "/c/bo.json"]), ["ann", "bo"]);
        assert_eq!(names(&["c/ann/1/run.json", "c/ann/2/run.json", "c/run.json"]), ["1", "2", "c"]);
        assert_eq!(names(&["/home/me/work/a/run.json", "b.json"]), ["a", "b"]);
    }
}
