//! Typed values out of a config, with errors that name the key.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::model::Activation;

/// A value, or what is wrong with the config.
pub(super) type Read<T> = Result<T, String>;

/// Where a config states one thing, and what holds if it does not.
#[derive(Clone, Copy)]
pub(super) struct Key<T> {
    /// The first that is present wins. A dot leads into an object.
    names: &'static [&'static str],
    default: T,
}

pub(super) const fn key<T>(names: &'static [&'static str], default: T) -> Key<T> {
    Key { names, default }
}

/// What a family never reads from its config.
pub(super) const fn fixed<T>(value: T) -> Key<T> {
    key(&[], value)
}

impl<T: Copy> Key<T> {
    /// The same key with another default.
    pub const fn or(self, default: T) -> Self {
        key(self.names, default)
    }
}

impl<T> Key<Option<T>> {
    /// The same key as one that cannot be `null`, if its default is not.
    pub fn with_default(self) -> Option<Key<T>> {
        Some(key(self.names, self.default?))
    }
}

/// The object that describes the decoder.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub object: &'a Value,
    /// What stands before a key in a message. Empty at the top of the file.
    pub prefix: &'static str,
}

impl<'a> Section<'a> {
    fn find<T>(self, key: &Key<T>) -> Option<(&'static str, &'a Value)> {
        let follow = |name: &str| name.split('.').try_fold(self.object, |at, step| at.get(step));
        key.names.iter().find_map(|&name| Some((name, follow(name)?)))
    }

    /// The key as a message quotes it, spelled as in this file.
    pub fn name<T>(self, key: Key<T>) -> String {
        let found = self.find(&key).map(|found| found.0);
        format!("`{}{}`", self.prefix, found.or(key.names.last().copied()).unwrap_or_default())
    }

    pub fn missing<T>(self, key: Key<T>) -> String {
        format!("{} is missing; add it", self.name(key))
    }

    /// Fails if a size is absent that transformers always saves. Only a nested section omits defaults.
    pub fn require<T>(self, key: Key<T>) -> Read<()> {
        let absent = self.prefix.is_empty() && self.find(&key).is_none();
        if absent { Err(self.missing(key)) } else { Ok(()) }
    }

    fn read<T: Copy>(
        self,
        key: Key<T>,
        expected: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Read<T> {
        let Some((_, value)) = self.find(&key) else { return Ok(key.default) };
        convert(value)
            .ok_or_else(|| format!("{} must be {expected}, not {}", self.name(key), quote(value)))
    }

    pub fn count(self, key: Key<usize>, range: RangeInclusive<usize>) -> Read<usize> {
        self.read(key, &describe(&range), |value| whole(value, &range))
    }

    /// A count for which `null` has a meaning, which need not be that of an absent key.
    pub fn optional(
        self,
        key: Key<Option<usize>>,
        range: RangeInclusive<usize>,
    ) -> Read<Option<usize>> {
        self.read(key, &describe(&range), |value| match value {
            Value::Null => Some(None),
            _ => whole(value, &range).map(Some),
        })
    }

    /// `null` is false, as in Python.
    pub fn flag(self, key: Key<bool>) -> Read<bool> {
        self.read(key, "true or false", |value| {
            value.as_bool().or(value.is_null().then_some(false))
        })
    }

    pub fn number(self, key: Key<f64>, range: RangeInclusive<f64>) -> Read<f64> {
        let expected = format!("a number from {:?} to {:?}", range.start(), range.end());
        self.read(key, &expected, |value| match value {
            Value::Null => Some(key.default),
            _ => value.as_f64().filter(|number| range.contains(number)),
        })
    }

    pub fn activation(self, key: Key<Activation>) -> Read<Activation> {
        self.read(key, "silu, relu or a kind of gelu", |value| match value.as_str() {
            None => value.is_null().then_some(key.default),
            Some("silu" | "swish") => Some(Activation::Silu),
            Some("relu") => Some(Activation::Relu),
            Some(name) => name.contains("gelu").then_some(Activation::Gelu),
        })
    }

    /// A list, if there is one.
    pub fn list<T>(
        self,
        key: Key<()>,
        expected: &str,
        item: impl Fn(&Value) -> Option<T>,
    ) -> Read<Option<Vec<T>>> {
        let wrong =
            |value| format!("{} must list {expected}, not {}", self.name(key), quote(value));
        match self.find(&key) {
            None | Some((_, Value::Null)) => Ok(None),
            Some((_, Value::Array(items))) => items
                .iter()
                .map(|value| item(value).ok_or_else(|| wrong(value)))
                .collect::<Read<_>>()
                .map(Some),
            Some((_, other)) => Err(wrong(other)),
        }
    }
}

fn describe(range: &RangeInclusive<usize>) -> String {
    format!("a whole number from {} to {}", range.start(), range.end())
}

/// Some tools save 4096 as 4096.0.
fn whole(value: &Value, range: &RangeInclusive<usize>) -> Option<usize> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0)?;
    Some(number as usize).filter(|count| range.contains(count))
}

/// A value as JSON, cut short enough for a message.
pub(super) fn quote(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
