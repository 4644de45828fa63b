//! Finds the model that a user has named.

use std::path::Path;

use itertools::Itertools;

use super::{config, preset};
use crate::error::{Error, Result};
use crate::model::Model;

/// Reads a preset, a `config.json` under any file name, or a folder that holds one.
///
/// A preset wins over a file of the same name; `./name` means the file.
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
    } else if path.try_exists().unwrap_or(true) {
        config::read(path)
    } else {
        Err(unknown(name))
    }
}

fn unknown(name: &str) -> Error {
    let remedy = match preset::nearest(name) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("give a config.json, or one of {}", preset::presets().format(", ")),
    };
    Error::Invalid(format!("no preset, file or folder is called '{name}'; {remedy}"))
}
