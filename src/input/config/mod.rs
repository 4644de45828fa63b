//! A Hugging Face `config.json`, as transformers 4 or 5 saves it.

mod families;
mod family;
mod key;
mod reader;
mod refusal;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;

use self::families::FAMILIES;
use self::key::{Read, Section, key, quote};
pub(super) use self::refusal::refusal;
use super::text::read_text;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::units::Bytes;

/// Those that list every quantised tensor reach about a megabyte.
pub(super) const MAX_FILE: Bytes = Bytes::mib(8);

/// Models that see images too, and the family of their `text_config` if it names none.
const WRAPPERS: [(&str, &str); 2] = [("gemma3", "gemma3_text"), ("mistral3", "mistral")];

/// Reads a config, or the `config.json` in a folder.
pub(super) fn read(path: &Path) -> Result<Model> {
    let path = if path.is_dir() { path.join("config.json") } else { path.to_owned() };
    let name = name_of(&path);
    let model = read_text(&path, MAX_FILE, "config.json").and_then(|text| parse(&text, &name));
    model.map_err(|problem| Error::File { path, problem })
}

/// The model that a config's text describes, or the problem, worded to follow the file's name.
/// An empty `name` stands for the family's.
pub(crate) fn parse(text: &str, name: &str) -> Read<Model> {
    describe(&json(text).map_err(|cause| format!("is not a config.json: {cause}"))?, name)
}

pub(super) fn json(text: &str) -> serde_json::Result<Value> {
    // Python writes an infinite float as a bare word, which JSON lacks.
    serde_json::from_str(&text.replace("Infinity", "1e308"))
}

pub(super) fn describe(config: &Value, name: &str) -> Read<Model> {
    let top = Section { object: config, prefix: "" };
    let outer = model_type(top)?.ok_or(
        "has no `model_type`, so it is not a model's config.json as transformers saves it",
    )?;
    let (section, model_type) = match WRAPPERS.iter().find(|wrapper| wrapper.0 == outer) {
        Some(&(_, usual)) => {
            let object = config.get("text_config").filter(|object| object.is_object());
            let object =
                object.ok_or("`text_config` must be an object that describes the decoder")?;
            let text = Section { object, prefix: "text_config." };
            (text, model_type(text)?.unwrap_or(usual))
        }
        None => (top, outer),
    };
    let family = FAMILIES.iter().find(|family| family.name == model_type);
    let family =
        family.ok_or_else(|| refusal(&format!("`{}model_type`", section.prefix), model_type))?;

    let mut architecture = reader::architecture(section, family)?;
    // A wrapper holds the head, and may untie it.
    architecture.embedding.tied &= top.flag(key(&["tie_word_embeddings"], true))?;
    architecture.lower().map_err(|cause| cause.to_string())?;
    let name = if name.is_empty() { family.name } else { name };
    Ok(Model { name: name.to_owned(), architecture, stored: None })
}

/// The family whose name is this one, once both have lost their punctuation.
pub(super) fn family_spelled(name: &str) -> Option<&'static str> {
    let letters = |name: &str| name.replace(['-', '_'], "");
    FAMILIES.iter().map(|family| family.name).find(|own| letters(own) == letters(name))
}

fn model_type(section: Section<'_>) -> Read<Option<&str>> {
    let wrong =
        |value| format!("`{}model_type` must be a name, not {}", section.prefix, quote(value));
    section
        .object
        .get("model_type")
        .map(|value| value.as_str().ok_or_else(|| wrong(value)))
        .transpose()
}

/// The file's stem, or for a plain `config.json` its folder's name. Empty if that would give away a user's.
fn name_of(file: &Path) -> String {
    let stem = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = match stem.rsplit_once('.') {
        Some((stem, extension)) if extension.eq_ignore_ascii_case("json") => stem,
        _ => &stem,
    };
    if !stem.eq_ignore_ascii_case("config") {
        return stem.to_owned();
    }
    let folder = file.with_file_name(".").canonicalize().unwrap_or_default();
    if std::env::home_dir().and_then(|home| home.canonicalize().ok()).as_ref() == Some(&folder) {
        return String::new();
    }
    let names: Vec<_> = folder.iter().rev().take(3).map(|name| name.to_string_lossy()).collect();
    match &names[..] {
        // Hugging Face's cache: models--OWNER--NAME/snapshots/COMMIT.
        [_, snapshots, repository] if snapshots == "snapshots" => {
            repository.rsplit("--").next().unwrap_or_default().to_owned()
        }
        _ => folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    }
}
