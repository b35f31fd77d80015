//! One complete run of the program. The executor varies it; replay runs it natively.

use std::collections::BTreeMap;

use super::{Client, Kind};
use crate::ir::{FuncId, Site};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Witness {
    pub entry: Entry,
    /// A regular file, so the program can seek in it. `getpass` reads it too.
    pub stdin: Vec<u8>,
    /// Contents by path, relative to the run's working directory, which holds nothing else.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Any other variable is unset.
    pub environment: BTreeMap<String, Vec<u8>>,
    /// The name and contents for each call of `klee_make_symbolic`, in order.
    pub symbolic_objects: Vec<(String, Vec<u8>)>,
    pub failures: Vec<InjectedFailure>,
}

impl Witness {
    /// `argv[0]` of every run.
    pub const PROGRAM_NAME: &str = "./program";

    /// A run of `entry` with no input and no failure.
    pub fn new(entry: Entry) -> Witness {
        Witness {
            entry,
            stdin: Vec::new(),
            files: BTreeMap::new(),
            environment: BTreeMap::new(),
            symbolic_objects: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub fn starts_at(&self, main: FuncId) -> bool {
        matches!(self.entry, Entry::Main { function, .. } if function == main)
    }

    /// For a taint kind, the bytes that must travel unchanged from an input into the sink's argument.
    pub fn marked_bytes(kind: Kind) -> Option<&'static [u8]> {
        match kind {
            Kind::PathTraversal => Some(b"/../../up"),
            Kind::CommandInjection => Some(b";habeas;"),
            Kind::FormatString => Some(b"%7p%9p"),
            Kind::SensitiveDataLeak => Some(b"hunter2"),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Entry {
    /// `arguments` follow the program's name.
    Main {
        function: FuncId,
        arguments: Vec<Vec<u8>>,
    },
    Client(Client),
}

/// The call at `site` fails the `occurrence`th time that it calls `function`, counting from 1.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InjectedFailure {
    pub site: Site,
    /// The library function's symbol. `site` may call it through a pointer.
    pub function: String,
    pub occurrence: u32,
}
