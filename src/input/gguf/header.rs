//! The keys and the list of tensors at the start of a GGUF file, or of each of its parts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use gguf_rs_lib::error::GGUFError;
use gguf_rs_lib::format::{GGUFTensorType, TensorInfo};
use serde_json::{Map, Value};

use super::keys;
use crate::error::{Error, Result};

/// The first bytes of every file.
pub const MAGIC: [u8; 4] = *b"GGUF";
/// Over all parts. The largest models have about a hundredth of this.
const MAX_TENSORS: u64 = 1 << 17;
const MAX_PARTS: u64 = 1 << 12;

/// One tensor, without its data.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// Innermost first.
    pub sides: Vec<u64>,
    pub kind: GGUFTensorType,
    pub values: f64,
    pub bytes: f64,
}

/// What a model's file says of it.
pub struct Header {
    pub keys: Map<String, Value>,
    pub tensors: BTreeMap<String, Tensor>,
}

impl Header {
    /// Reads a file, or every part of the split model that it is a part of.
    pub fn open(path: &Path) -> Result<Self> {
        let named = Self::open_part(path)?;
        let parts = named.count("split.count").unwrap_or(0);
        if parts <= 1 {
            return Ok(named);
        }
        let fail = |problem| Error::File { path: path.to_owned(), problem };
        let stem = split_stem(path).filter(|_| parts <= MAX_PARTS).ok_or_else(|| {
            fail(format!(
                "is one of {parts} parts, and the others are found by their names; \
                 name each like model-00001-of-{parts:05}.gguf, with at most {MAX_PARTS} of them"
            ))
        })?;
        let part = |index: u64| {
            let path = path.with_file_name(format!("{stem}-{:05}-of-{parts:05}.gguf", index + 1));
            Self::open_numbered(path, index, parts)
        };
        let mut whole = part(0)?;
        for index in 1..parts {
            whole.tensors.extend(part(index)?.tensors);
            check_tensor_count(whole.tensors.len() as u64).map_err(fail)?;
        }
        let found = whole.tensors.len() as u64;
        match whole.count("split.tensors.count").filter(|&listed| listed != found) {
            Some(listed) => Err(fail(format!(
                "its parts hold {found} tensors of {listed}; take them all from one download"
            ))),
            None => Ok(whole),
        }
    }

    fn open_numbered(path: PathBuf, index: u64, parts: u64) -> Result<Self> {
        let problem = if path.exists() {
            let part = Self::open_part(&path)?;
            if (part.count("split.no"), part.count("split.count")) == (Some(index), Some(parts)) {
                return Ok(part);
            }
            format!("is not part {} of {parts}, as its name says; download it again", index + 1)
        } else {
            format!("this part is missing; put all {parts} parts in one folder")
        };
        Err(Error::File { path, problem })
    }

    fn open_part(path: &Path) -> Result<Self> {
        File::open(path)
            .map_err(|cause| explain(cause.into()))
            .and_then(|file| Self::read(BufReader::new(file)))
            .map_err(|problem| Error::File { path: path.to_owned(), problem })
    }

    /// Stops where the tensors' data begins.
    pub fn read(mut file: impl Read) -> std::result::Result<Self, String> {
        if take(&mut file)? != MAGIC {
            return Err(
                "is not a GGUF file; if it is a Git LFS pointer, download the file itself".into()
            );
        }
        // Version 3 only added big-endian files.
        match u32::from_le_bytes(take(&mut file)?) {
            2 | 3 => {}
            version if version.trailing_zeros() >= 24 && version > 0 => {
                return Err("is a big-endian GGUF file; use a little-endian one".into());
            }
            version => {
                return Err(format!("is GGUF version {version}; use a file of version 2 or 3"));
            }
        }
        let tensor_count = u64::from_le_bytes(take(&mut file)?);
        let key_count = u64::from_le_bytes(take(&mut file)?);
        check_tensor_count(tensor_count)?;
        let keys = keys::read(&mut file, key_count).map_err(|cause| explain(cause.into()))?;
        let tensors = (0..tensor_count).map(|_| tensor(&mut file).map_err(explain));
        Ok(Self { keys, tensors: tensors.collect::<std::result::Result<_, _>>()? })
    }

    /// A key that holds a whole number, of any width.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.keys.get(key)?.as_u64()
    }

    /// Such as `llama`. It is the prefix of the keys that give the model's sizes.
    pub fn architecture(&self) -> Option<&str> {
        self.keys.get("general.architecture")?.as_str()
    }

    /// The same as [`Self::count`], for a key after that prefix.
    pub fn own_count(&self, key: &str) -> Option<u64> {
        self.count(&format!("{}.{key}", self.architecture()?))
    }

    /// Forgets the last layers if they only draft tokens, since a step does not run them.
    pub fn drop_draft_layers(&mut self) -> Option<()> {
        let drafting = self.own_count("nextn_predict_layers")?;
        let layers = self.own_count("block_count")?.checked_sub(drafting)?;
        let key = format!("{}.block_count", self.architecture()?);
        self.keys.insert(key, layers.into());
        let layer = |name: &str| name.strip_prefix("blk.")?.split('.').next()?.parse().ok();
        let drafts = layers..layers + drafting;
        self.tensors.retain(|name, _| !layer(name).is_some_and(|layer| drafts.contains(&layer)));
        Some(())
    }
}

/// The name of a part without its ending, which is like `-00002-of-00003.gguf`.
pub fn split_stem(path: &Path) -> Option<&str> {
    let (rest, parts) = path.file_stem()?.to_str()?.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    let numbered = |text: &str| text.len() == 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    (numbered(part) && numbered(parts)).then_some(stem)
}

fn check_tensor_count(count: u64) -> std::result::Result<(), String> {
    if count > MAX_TENSORS {
        return Err(format!("lists {count} tensors, and the limit is {MAX_TENSORS}"));
    }
    Ok(())
}

fn take<const N: usize>(file: &mut impl Read) -> std::result::Result<[u8; N], String> {
    keys::take(file).map_err(|cause| explain(cause.into()))
}

fn tensor(file: &mut impl Read) -> std::result::Result<(String, Tensor), GGUFError> {
    let info = TensorInfo::read_from(file)?;
    let (kind, values) = (GGUFTensorType::from_u32(info.tensor_type)?, info.element_count());
    let bytes = kind.checked_calculate_size(values).expect("reading a tensor checks its size");
    let (values, bytes) = (values as f64, bytes as f64);
    Ok((info.name, Tensor { sides: info.dimensions, kind, values, bytes }))
}

fn explain(error: GGUFError) -> String {
    let damage = match error {
        GGUFError::Io(cause) => match cause.kind() {
            ErrorKind::UnexpectedEof => return "ends inside its header; download it again".into(),
            ErrorKind::InvalidData => cause.to_string(),
            _ => return format!("cannot be read: {cause}"),
        },
        other => other.to_string(),
    };
    format!(
        "has a GGUF header that is damaged, past a limit or too new ({damage}); \
         download it again, or name the model's config.json"
    )
}
