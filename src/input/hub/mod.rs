//! A model's `config.json` from Hugging Face, by way of a cache.

mod cache;
mod id;
mod request;

use self::cache::Cache;
pub use self::id::RepoId;
use self::request::Failure;
use super::config;
use crate::error::{Error, Result};
use crate::model::Model;

/// The model that a repository's config describes.
pub fn read(id: RepoId) -> Result<Model> {
    let name = id.to_string();
    let text = config_text(id).map_err(|failure| failure.to_string());
    text.and_then(|text| config::parse(&text, &name))
        .map_err(|problem| Error::Hub { id: name, problem })
}

/// An old copy serves when the hub cannot be asked.
fn config_text(id: RepoId) -> std::result::Result<String, Failure> {
    let cache = Cache::of(id);
    if let Some(config) = cache.as_ref().and_then(Cache::fresh) {
        return Ok(config);
    }
    let answer = if is_offline() { Err(Failure::Offline) } else { request::download(id) };
    match (answer, cache) {
        (Ok(config), Some(cache)) => {
            // A cache that cannot be written only costs the next run a request.
            let _ = cache.keep(&config);
            Ok(config)
        }
        (
            Err(failure @ (Failure::Offline | Failure::Unreachable(_) | Failure::Gated)),
            Some(cache),
        ) => cache.any().ok_or(failure),
        (answer, _) => answer,
    }
}

fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE")
        .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true"))
}

/// An environment variable that is set and not blank.
fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Keeps the login page of a hotel's network, or half a file, out of the cache.
fn is_json_object(text: &str) -> bool {
    config::json(text).is_ok_and(|config| config.is_object())
}
