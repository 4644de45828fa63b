//! A file's text, however it was saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::units::Bytes;

/// The text, or what is wrong with the file. `kind` names such files, none of which passes `limit`.
pub(super) fn read_text(path: &Path, limit: Bytes, kind: &str) -> Result<String, String> {
    let mut text = String::new();
    let read = |file| DecodeReaderBytes::new(file).take(limit.0 + 1).read_to_string(&mut text);
    let len =
        File::open(path).and_then(read).map_err(|cause| format!("cannot be read: {cause}"))?;
    if len as u64 > limit.0 {
        Err(format!("is larger than {limit}, which no {kind} is"))
    } else {
        Ok(text)
    }
}
