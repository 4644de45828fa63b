//! Finds the model that a user has named.

use std::path::Path;

use itertools::Itertools;

use super::hub::{self, RepoId};
use super::{config, gguf, preset};
use crate::error::{Error, Result};
use crate::model::Model;

/// Reads a preset, a `config.json` under any file name, a folder that holds one, a GGUF file or a Hugging Face id.
///
/// A preset wins over a file of the same name; `./name` means the file. Only an id may use the network.
///
/// ```
/// let model = ridgewalk::input::read_model("Llama-3.1-8B")?;
/// assert_eq!((model.name.as_str(), model.architecture.layers.len()), ("llama-3.1-8b", 32));
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub fn read_model(name: &str) -> Result<Model> {
    let path = Path::new(name);
    if let Some(model) = preset::find(name) {
        Ok(model)
    } else if let Some(id) = RepoId::recognise(name, Path::new(".")) {
        hub::read(id)
    } else if gguf::recognises(path) {
        gguf::read(path)
    } else if path.try_exists().unwrap_or(true) {
        config::read(path)
    } else {
        Err(unknown(name))
    }
}

fn unknown(name: &str) -> Error {
    let remedy = match preset::nearest(name) {
        Some(near) => format!("did you mean {near}?"),
        None => format!(
            "give a config.json, a GGUF file, a Hugging Face id, or one of {}",
            preset::presets().format(", ")
        ),
    };
    Error::Invalid(format!("no preset, file or folder is called '{name}'; {remedy}"))
}
