//! Takes any serialisable value apart from the program that it refers to, so that it can be compared with, or carried
//! over to, another version of that program.
//!
//! serde hands no context to a field, so the value's ids find the table that is being filled through their thread.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value, in the parts that change for different reasons.
#[derive(Debug, Default)]
pub struct Detached {
    /// All the rest. An id in it is a position in `mentions`.
    pub bytes: Vec<u8>,
    /// What it refers to, in order, once each.
    pub mentions: Vec<Mention>,
    /// Its lines and columns, in order.
    pub positions: Vec<u32>,
}

/// An entry of one of the program's tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mention {
    pub table: Table,
    pub index: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Table {
    Units,
    Files,
    Functions,
    Globals,
    Fields,
    Types,
}

#[derive(Default)]
struct Context {
    mentions: Vec<Mention>,
    numbers: FxHashMap<Mention, u32>,
    positions: Vec<u32>,
}

thread_local! {
    /// With `None`, ids and positions are serialised as they are.
    static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) };
}

impl Detached {
    pub fn of(value: &impl Serialize) -> Detached {
        CONTEXT.set(Some(Context::default()));
        let bytes = postcard::to_stdvec(value);
        let Context { mentions, positions, .. } = CONTEXT.take().unwrap_or_default();
        Detached { bytes: bytes.expect("derived serialisation does not fail"), mentions, positions }
    }

    /// The value of these bytes, with the ids in `mentions`. `None` if they are not a `T`'s, or if it has positions.
    pub fn attach<T: DeserializeOwned>(bytes: &[u8], mentions: Vec<Mention>) -> Option<T> {
        CONTEXT.set(Some(Context { mentions, ..Context::default() }));
        let value = postcard::from_bytes(bytes);
        CONTEXT.set(None);
        value.ok()
    }
}

/// What stands for an id in the bytes.
pub(super) fn number(mention: Mention) -> u32 {
    CONTEXT.with_borrow_mut(|context| {
        let Some(Context { mentions, numbers, .. }) = context else { return mention.index };
        *numbers.entry(mention).or_insert_with(|| {
            mentions.push(mention);
            mentions.len() as u32 - 1
        })
    })
}

/// The inverse of [`number`].
pub(super) fn index<E: de::Error>(number: u32) -> Result<u32, E> {
    CONTEXT.with_borrow(|context| match context {
        Some(context) => context.mentions.get(number as usize).map(|found| found.index).ok_or_else(missing),
        None => Ok(number),
    })
}

fn missing<E: de::Error>() -> E {
    E::custom("a part of a detached value is missing")
}

/// For `#[serde(with)]` on a line or a column.
pub(super) mod position {
    use super::{CONTEXT, Deserialize, Deserializer, Serialize, Serializer, missing};

    pub(in crate::ir) fn serialize<S: Serializer>(position: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        match CONTEXT.with_borrow_mut(|context| context.as_mut().map(|context| context.positions.push(*position))) {
            Some(()) => serializer.serialize_unit(),
            None => position.serialize(serializer),
        }
    }

    pub(in crate::ir) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        if CONTEXT.with_borrow(Option::is_some) { Err(missing()) } else { u32::deserialize(deserializer) }
    }
}

/// For `#[serde(with)]` on a path, which need not be UTF-8.
pub(super) mod path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use super::{Deserialize, Deserializer, Serialize, Serializer};

    pub(in crate::ir) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub(in crate::ir) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
