//! Tells a Hugging Face id from a mistyped path.

use std::fmt;
use std::path::Path;

/// Makes a name an id, whatever it looks like.
const PREFIX: &str = "hf:";
/// The hub's own limit on each part of an id.
const MAX_PART: usize = 96;
/// Sections of the hub's site, which no account is called, and many a local folder is.
const NOT_OWNERS: [&str; 3] = ["models", "datasets", "spaces"];

/// The name of a repository. It is safe in a URL and as a file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RepoId<'a>(&'a str);

impl<'a> RepoId<'a> {
    /// `None` for anything that could have been meant as a path, from `folder`.
    pub fn recognise(name: &'a str, folder: &Path) -> Option<Self> {
        if let Some(id) = name.strip_prefix(PREFIX) {
            return id.splitn(2, '/').all(is_part).then_some(Self(id));
        }
        let (owner, repository) = name.split_once('/')?;
        // Versions such as `v0.1` and `1.3b` have a digit after the dot, and extensions have none.
        let names_a_file = repository
            .rsplit_once('.')
            .is_some_and(|(_, ending)| ending.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let is_id = is_part(owner)
            && is_part(repository)
            && !names_a_file
            && !NOT_OWNERS.contains(&owner)
            && folder.join(owner).symlink_metadata().is_err();
        is_id.then_some(Self(name))
    }

    /// As the hub's own cache spells it. No part holds `--`, so no two ids share a spelling.
    pub(super) fn flattened(self) -> String {
        self.0.replace('/', "--")
    }
}

fn is_part(part: &str) -> bool {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    part.len() <= MAX_PART
        && part.starts_with(word)
        && part.ends_with(word)
        && part.chars().all(|c| word(c) || c == '-' || c == '.')
        && !part.contains("--")
        && !part.contains("..")
}

impl fmt::Display for RepoId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_cannot_be_a_path_is_an_id() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("weights")).unwrap();
        let id = |name| RepoId::recognise(name, folder.path()).map(|id| id.to_string());
        for name in ["Qwen/Qwen2.5-7B", "mistralai/Mistral-7B-v0.1", "facebook/opt-1.3b", "a_/_b"] {
            assert_eq!(id(name).as_deref(), Some(name));
        }
        let paths = r"gpt2 weights/lama models/lama x/lama.json x/lama.jsn x/y.GGUF ./x ./x/y ../x
            /x /x/y x/y/z x/ x/y/ ~/x C:/x x\y x/y?z x/y#z x/%2e x/a--b x/é hf: hf:../x hf:x/y/z";
        for name in paths.split_whitespace() {
            assert_eq!(id(name), None, "{name}");
        }
        assert_eq!(id("hf:weights/lama.cpp").as_deref(), Some("weights/lama.cpp"));
        assert_eq!(id("hf:gpt2").as_deref(), Some("gpt2"));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(1024))]

        #[test]
        fn an_id_is_one_plain_file_name_in_the_cache(name in r"(hf:)?[ab./\\:-]{1,7}") {
            if let Some(id) = RepoId::recognise(&name, Path::new("/nowhere")) {
                let flat = id.flattened();
                prop_assert_eq!(Path::new(&flat).file_name(), Some(flat.as_ref()));
                prop_assert_eq!(flat.replace("--", "/"), id.to_string());
            }
        }
    }
}
