//! A model from the header of a GGUF file. No tensor's data is read.

mod header;
mod keys;
#[cfg(test)]
mod tests;
mod translate;
mod weights;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use gguf_rs_lib::format::GGUFTensorType;

use self::header::Header;
use crate::error::{Error, Result};
use crate::model::Model;

/// By its extension, or else by its first bytes: Ollama and the hub's cache name files by their hash.
pub fn recognises(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && (path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
            || File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
                && magic == header::MAGIC)
}

/// Reads a file, or any part of a split one.
pub fn read(path: &Path) -> Result<Model> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = header::split_stem(path).or(file_name.strip_suffix(".gguf")).unwrap_or(&file_name);
    describe(Header::open(path)?, name)
        .map_err(|problem| Error::File { path: path.to_owned(), problem })
}

/// The bits for each value in one of ggml's types, such as `q5_1`.
pub fn type_bits(name: &str) -> Option<f64> {
    let mut types = (0..=u8::MAX.into()).filter_map(|number| GGUFTensorType::from_u32(number).ok());
    types
        .find(|kind| kind.name().eq_ignore_ascii_case(name))?
        .storage_bits_per_weight()
        .map(f64::from)
}

fn describe(mut header: Header, name: &str) -> std::result::Result<Model, String> {
    header.drop_draft_layers();
    let model = translate::model(&header, name)?;
    let program = model.architecture.lower().map_err(|cause| cause.to_string())?;
    let stored = weights::stored(&header, &program).map_err(|mismatch| {
        format!("{mismatch}, so its counts would be wrong; name the model's config.json instead")
    })?;
    Ok(Model { stored: Some(stored), ..model })
}
