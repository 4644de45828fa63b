//! Configs on disk: those that ridgewalk fetched, and those of models that the hub's own client downloaded.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use tempfile::NamedTempFile;

use super::id::RepoId;
use super::variable;

/// How long a fetched config is used without asking the hub again.
const FRESH_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// The places of one repository's config.
pub struct Cache {
    ours: PathBuf,
    downloaded: PathBuf,
}

impl Cache {
    /// `None` for a user who has no home folder.
    pub fn of(id: RepoId) -> Option<Self> {
        let folder = |name| variable(name).map(PathBuf::from);
        let caches = folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = folder("HF_HOME").or_else(|| Some(caches?.join("huggingface")))?;
        let downloads = folder("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub"));
        Some(Self {
            // The hub's client sets `assets` aside for other programs.
            ours: home.join("assets/ridgewalk").join(format!("{}.json", id.flattened())),
            downloaded: downloads.join(format!("models--{}", id.flattened())),
        })
    }

    pub fn fresh(&self) -> Option<String> {
        let age = self.ours.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        (age < FRESH_FOR).then(|| read(&self.ours))?
    }

    /// A copy of any age.
    pub fn any(&self) -> Option<String> {
        read(&self.ours).or_else(|| {
            let commit = fs::read_to_string(self.downloaded.join("refs/main")).ok()?;
            read(&self.downloaded.join("snapshots").join(commit.trim()).join("config.json"))
        })
    }

    /// Writes the whole file or nothing.
    pub fn keep(&self, config: &str) -> io::Result<()> {
        let folder = self.ours.parent().expect("the path was joined to a folder");
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(config.as_bytes())?;
        file.persist(&self.ours)?;
        Ok(())
    }
}

fn read(path: &std::path::Path) -> Option<String> {
    fs::read_to_string(path).ok().filter(|text| super::is_json_object(text))
}
