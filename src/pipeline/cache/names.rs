//! Ids shift when a program is edited, so what is stored mentions functions, types and the rest by name.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::{Digest, Store};
use crate::ir::{Detached, Mention, Name, Program, SourceType, Table};

/// A name for each entry of the program's tables. No two are alike.
pub(in crate::pipeline) struct Names {
    /// Where each table starts among the entries.
    starts: [usize; TABLES.len()],
    names: Vec<Digest>,
    mentions: FxHashMap<Digest, Mention>,
}

const TABLES: [Table; 6] = [Table::Units, Table::Files, Table::Functions, Table::Globals, Table::Fields, Table::Types];

impl Names {
    pub(super) fn new(program: &Program) -> Names {
        let mut names = Names { starts: [0; _], names: Vec::new(), mentions: FxHashMap::default() };
        let mut namesakes = FxHashMap::<Digest, u32>::default();
        for table in TABLES {
            names.starts[table as usize] = names.names.len();
            for (index, plain) in (0..).zip(plain_names(program, table)) {
                let mut name = plain;
                if names.mentions.contains_key(&name) {
                    name = Digest::of(&(plain, namesakes.entry(plain).and_modify(|count| *count += 1).or_default()));
                }
                names.names.push(name);
                names.mentions.insert(name, Mention { table, index });
            }
        }
        names
    }

    pub(in crate::pipeline) fn of(&self, mention: impl Into<Mention>) -> Digest {
        self.names[self.position(mention.into())]
    }

    /// Counts through all the tables.
    pub(super) fn position(&self, mention: Mention) -> usize {
        self.starts[mention.table as usize] + mention.index as usize
    }

    /// Every entry, by position.
    pub(super) fn entries(&self) -> impl IndexedParallelIterator<Item = Mention> {
        self.names.par_iter().map(|name| self.mentions[name])
    }

    pub(in crate::pipeline) fn put(&self, store: &Store, key: Digest, value: &impl Serialize) {
        let Detached { bytes, mentions, .. } = Detached::of(value);
        store.put_with_tail(key, &mentions.into_iter().map(|mention| self.of(mention)).collect::<Vec<_>>(), &bytes);
    }

    /// `None` also if the value mentions something that the program no longer has.
    pub(in crate::pipeline) fn get<T: DeserializeOwned>(&self, store: &Store, key: Digest) -> Option<T> {
        store.get_with_tail(key, |names: Vec<Digest>, bytes| {
            Detached::attach(bytes, names.iter().map(|name| self.mentions.get(name).copied()).collect::<Option<_>>()?)
        })
    }
}

/// Namesakes are not yet told apart.
fn plain_names(program: &Program, table: Table) -> Vec<Digest> {
    fn each<'a, T: Sync, N: Serialize>(table: Table, items: &'a [T], name: impl Fn(&'a T) -> N + Sync) -> Vec<Digest> {
        items.par_iter().map(|item| Digest::of(&(table, name(item)))).collect()
    }
    let files = &program.files;
    match table {
        Table::Units => each(table, &program.units.raw, |unit| unit.source.as_os_str()),
        Table::Files => each(table, &files.raw, |file| &file.name),
        Table::Functions => each(table, &program.functions.raw, |function| Name::of_function(function, files)),
        Table::Globals => each(table, &program.globals.raw, |global| Name::of_global(global, files)),
        Table::Fields => each(table, &program.fields.raw, |field| field),
        Table::Types => type_names(program),
    }
}

/// Any type but a record is named after its parts, which the linker puts before it.
fn type_names(program: &Program) -> Vec<Digest> {
    let mut names: Vec<Digest> = Vec::new();
    for ty in &program.types {
        let Detached { bytes, mentions, .. } = Detached::of(ty);
        let parts = mentions.iter().filter(|_| !matches!(ty, SourceType::Record(_)));
        let parts = parts.filter_map(|part| names.get(part.index as usize).copied());
        names.push(Digest::of_all(parts.chain([Digest::of_bytes(&bytes)])));
    }
    names
}
