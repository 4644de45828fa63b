//! The keys of a header, as JSON values.
//!
//! The GGUF crate's own reader refuses real keys such as `gpt-oss.block_count`, and holds the whole vocabulary.

use std::io::{self, ErrorKind, Read, Take};

use serde_json::{Map, Value, json};

use crate::model::Architecture;
use crate::units::Bytes;

/// The largest vocabularies take a quarter of this.
const MAX_BYTES: Bytes = Bytes::mib(64);
/// A model has about fifty.
const MAX_KEYS: u64 = 4096;
/// Longer lists and strings are passed over. The lists that matter have an item for each layer.
const MAX_KEPT: u64 = Architecture::MAX_LAYERS as u64;

const STRING: u32 = 8;
const ARRAY: u32 = 9;

pub fn take<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads `count` keys. A value that was passed over is `null`.
pub fn read(file: impl Read, count: u64) -> io::Result<Map<String, Value>> {
    if count > MAX_KEYS {
        return Err(damaged(format!("it lists {count} keys, and the limit is {MAX_KEYS}")));
    }
    let mut reader = Reader(file.take(MAX_BYTES.0));
    let entry = |_| {
        let key = reader.string()?.ok_or_else(|| damaged("a key is too long".into()))?;
        let kind = u32::from_le_bytes(reader.bytes()?);
        Ok((key, if kind == ARRAY { reader.array()? } else { reader.item(kind)? }))
    };
    (0..count).map(entry).collect()
}

fn damaged(how: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, how)
}

struct Reader<R>(Take<R>);

impl<R: Read> Reader<R> {
    fn check_room(&self, bytes: u64) -> io::Result<()> {
        let too_long = || damaged(format!("its keys take more than {MAX_BYTES}"));
        (bytes <= self.0.limit()).then_some(()).ok_or_else(too_long)
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        self.check_room(N as u64).and_then(|()| take(&mut self.0))
    }

    /// Of a string or a list, each of whose items takes a byte or more.
    fn length(&mut self) -> io::Result<u64> {
        let length = u64::from_le_bytes(self.bytes()?);
        self.check_room(length).map(|()| length)
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        self.check_room(bytes)?;
        let skipped = io::copy(&mut self.0.by_ref().take(bytes), &mut io::sink())?;
        (skipped == bytes).then_some(()).ok_or(ErrorKind::UnexpectedEof.into())
    }

    fn string(&mut self) -> io::Result<Option<String>> {
        let length = self.length()?;
        if length > MAX_KEPT {
            return self.skip(length).map(|()| None);
        }
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes)?;
        Ok(Some(String::from_utf8_lossy(&bytes).into()))
    }

    fn array(&mut self) -> io::Result<Value> {
        let (kind, length) = (u32::from_le_bytes(self.bytes()?), self.length()?);
        if length <= MAX_KEPT {
            return (0..length).map(|_| self.item(kind)).collect();
        }
        if kind == STRING {
            (0..length).try_for_each(|_| self.string().map(drop))?;
        } else {
            // The first item shows how wide they all are.
            let room = self.0.limit();
            self.item(kind)?;
            self.skip((room - self.0.limit()) * (length - 1))?;
        }
        Ok(Value::Null)
    }

    /// The numbers are those of `gguf_type`. Like llama.cpp, it takes no list of lists.
    fn item(&mut self, kind: u32) -> io::Result<Value> {
        Ok(match kind {
            0 => json!(u8::from_le_bytes(self.bytes()?)),
            1 => json!(i8::from_le_bytes(self.bytes()?)),
            2 => json!(u16::from_le_bytes(self.bytes()?)),
            3 => json!(i16::from_le_bytes(self.bytes()?)),
            4 => json!(u32::from_le_bytes(self.bytes()?)),
            5 => json!(i32::from_le_bytes(self.bytes()?)),
            6 => json!(f32::from_le_bytes(self.bytes()?)),
            7 => json!(self.bytes()? != [0]),
            STRING => json!(self.string()?),
            10 => json!(u64::from_le_bytes(self.bytes()?)),
            11 => json!(i64::from_le_bytes(self.bytes()?)),
            12 => json!(f64::from_le_bytes(self.bytes()?)),
            _ => return Err(damaged(format!("a value has type {kind}"))),
        })
    }
}

#[cfg(test)]
mod tests {
    use gguf_rs_lib::format::{Metadata, MetadataArray, MetadataValue as Item};
    use proptest::prelude::*;

    use super::*;

    fn items() -> impl Strategy<Value = (Item, Value)> {
        prop_oneof![
            any::<u8>().prop_map(|it| (Item::U8(it), json!(it))),
            any::<i8>().prop_map(|it| (Item::I8(it), json!(it))),
            any::<u16>().prop_map(|it| (Item::U16(it), json!(it))),
            any::<i16>().prop_map(|it| (Item::I16(it), json!(it))),
            any::<u32>().prop_map(|it| (Item::U32(it), json!(it))),
            any::<i32>().prop_map(|it| (Item::I32(it), json!(it))),
            any::<u64>().prop_map(|it| (Item::U64(it), json!(it))),
            any::<i64>().prop_map(|it| (Item::I64(it), json!(it))),
            any::<f32>().prop_map(|it| (Item::F32(it), json!(it))),
            any::<f64>().prop_map(|it| (Item::F64(it), json!(it))),
            any::<bool>().prop_map(|it| (Item::Bool(it), json!(it))),
            ".{0,9}".prop_map(|it| (Item::String(it.clone()), json!(it))),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn what_another_writer_wrote_reads_back_to_its_last_byte(
            entries in prop::collection::vec((items(), prop::sample::select(&[None, Some(0), Some(3), Some(1025)][..])), 0..6),
        ) {
            let (mut written, mut expected, mut bytes) = (Metadata::new(), Map::new(), Vec::new());
            for (index, ((item, value), repeats)) in entries.into_iter().enumerate() {
                let (item, value) = repeats.map_or((item.clone(), value.clone()), |repeats| {
                    let list = MetadataArray::new(item.value_type(), vec![item; repeats]).unwrap();
                    (Item::Array(list.into()), json!((repeats <= 1024).then(|| vec![value; repeats])))
                });
                written.insert(format!("key{index}"), item);
                expected.insert(format!("key{index}"), value);
            }
            written.write_to(&mut bytes).unwrap();
            let mut rest = &bytes[..];
            prop_assert_eq!(read(&mut rest, expected.len() as u64).unwrap(), expected);
            prop_assert!(rest.is_empty());
        }
    }
}
