//! One complete run of the program. The executor varies it; replay runs it natively.

use std::collections::BTreeMap;

use super::Kind;
use crate::ir::{FuncId, Site, TypeId};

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

/// A well-behaved client of a library.
///
/// It runs `actions` in order until one fails its check or throws, then the `cleanups` of those that succeeded, and
/// returns. Its variables are static, so memory or a descriptor that one of them still holds is not a leak.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Client {
    pub variables: Vec<Variable>,
    pub actions: Vec<Action>,
    pub cleanups: Vec<Cleanup>,
}

impl Client {
    /// The functions that its actions and then its cleanups call.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        let called = self.actions.iter().filter_map(|action| match action.effect {
            Effect::Call { function, .. } => Some(function),
            Effect::Fill { .. } => None,
        });
        called.chain(self.cleanups.iter().map(|cleanup| cleanup.function))
    }
}

/// Zeroed storage that the client owns: a struct to initialise, an out-parameter, or a call's result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub size: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Action {
    pub effect: Effect,
    /// One for each machine-level parameter of the function, or for each field that is filled.
    pub arguments: Vec<Argument>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Stores the function's machine-level results in the variable `result`, eight bytes apart.
    Call { function: FuncId, result: Option<usize>, success: Success },
    /// Writes the arguments to fields of a struct variable.
    Fill { variable: usize, fields: Vec<FilledField> },
}

/// The results, read as signed numbers of their own width, after which the client goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Success {
    Always,
    /// Also a pointer that is not null.
    NonZero,
    Zero,
    NonNegative,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FilledField {
    /// What follows the variable and a dot in C, such as `origin.x`.
    pub path: String,
    pub ty: TypeId,
    pub offset: u64,
    pub size: u64,
}

/// A destructor's call, whose result is ignored.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cleanup {
    /// It runs only if the action at this position succeeded.
    pub after: usize,
    pub function: FuncId,
    pub arguments: Vec<Argument>,
}

/// Each string and buffer is a writable object of exactly its size, which lives for the whole run and is not on the
/// heap.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    /// An integer that the executor may vary.
    Number(u64),
    /// An integer that the executor may change to another of `allowed`: an enumeration or a `bool`.
    Choice {
        value: u64,
        allowed: Vec<u64>,
    },
    /// Bits that stay as they are: a null pointer, a descriptor, a float.
    Fixed(u64),
    /// A string, given without its terminator, whose bytes and length the executor may vary.
    Text(Vec<u8>),
    /// A string that stays as it is, such as a mode. If it names one of the witness's files, that file may vary.
    FixedText(Vec<u8>),
    /// A buffer whose bytes the executor may vary, and its length too if a `LengthOf` names it.
    Bytes(Vec<u8>),
    /// The length in bytes of the `Text` or `Bytes` at that position in this action.
    LengthOf(usize),
    /// The streams `stdin` and `stdout`.
    StandardInput,
    StandardOutput,
    /// The contents of a scalar variable.
    Value(usize),
    AddressOf(usize),
}

impl Argument {
    /// The bytes of a string or buffer that may vary.
    pub fn data(&self) -> Option<&[u8]> {
        match self {
            Argument::Text(bytes) | Argument::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// The call at `site` fails the `occurrence`th time that it calls `function`, counting from 1.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InjectedFailure {
    pub site: Site,
    /// The library function's symbol. `site` may call it through a pointer.
    pub function: String,
    pub occurrence: u32,
}
