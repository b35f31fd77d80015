//! Everything that the search can vary about a run, and the unknowns that stand for its parts.

use std::collections::BTreeMap;
use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::numeral::Numeral;
use crate::finding::{Argument, InjectedFailure};
use crate::smt::mask;

/// A source has no bytes and the number 0 until it is given others.
#[derive(Debug, Clone, Default)]
pub(super) struct Input {
    contents: BTreeMap<SourceId, Rc<[u8]>>,
    numbers: BTreeMap<SourceId, u64>,
    pub failures: Vec<InjectedFailure>,
}

/// Somewhere that input comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// Its number counts the arguments after the program's name.
    ArgumentCount,
    Argument(usize),
    Stdin,
    /// An environment variable, set if its number is 1.
    Variable(String),
    /// A file with a name that the program fixed, missing if its number is 1.
    File(String),
    /// The same for the nth file that the input names, so that renaming it keeps its contents.
    ChosenFile(usize),
    /// The nth object of `klee_make_symbolic`.
    SymbolicObject(usize),
    /// An argument in a client's nth step.
    Parameter {
        step: usize,
        position: usize,
        is_text: bool,
    },
}

impl Source {
    pub(super) fn parameter(step: usize, position: usize, argument: &Argument) -> Source {
        Source::Parameter { step, position, is_text: matches!(argument, Argument::Text(_)) }
    }

    /// Whether its bytes are a C string, with no zero among them and one after them.
    pub(super) fn is_text(&self) -> bool {
        matches!(self, Source::Argument(_) | Source::Variable(_) | Source::Parameter { is_text: true, .. })
    }
}

index_vec::define_index_type! { pub(super) struct SourceId = u32; }

#[derive(Default)]
pub(super) struct Sources {
    sources: IndexVec<SourceId, Source>,
    ids: FxHashMap<Source, SourceId>,
}

impl Sources {
    pub(super) fn id(&mut self, source: Source) -> SourceId {
        *self.ids.entry(source).or_insert_with_key(|source| self.sources.push(source.clone()))
    }

    pub(super) fn get(&self, id: SourceId) -> &Source {
        &self.sources[id]
    }
}

/// What a solver's variable stands for.
///
/// Unknowns of one source are treated as independent. That admits more inputs than exist, so an unsatisfiable path is
/// impossible, while a solution that no input fits shows up as a run that leaves its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Unknown {
    Length(SourceId),
    /// Past the end it is 0, so a text grows when its terminator is given another value.
    Byte(SourceId, u32),
    Number {
        source: SourceId,
        width: u32,
    },
    /// The integer that is spelled at `offset`. Solving for it, not for its digits, keeps `atoi` linear.
    Numeral {
        source: SourceId,
        offset: u32,
        base: u32,
    },
}

impl Unknown {
    pub(super) fn width(self) -> u32 {
        match self {
            Unknown::Length(_) => 32,
            Unknown::Byte(..) => 8,
            Unknown::Number { width, .. } => width,
            Unknown::Numeral { .. } => 64,
        }
    }
}

impl Input {
    pub(super) fn bytes(&self, source: SourceId) -> &[u8] {
        self.contents.get(&source).map_or(&[], |bytes| bytes)
    }

    pub(super) fn set_bytes(&mut self, source: SourceId, bytes: &[u8]) {
        self.contents.insert(source, bytes.into());
    }

    pub(super) fn has_bytes(&self, source: SourceId) -> bool {
        self.contents.contains_key(&source)
    }

    pub(super) fn number(&self, source: SourceId) -> u64 {
        self.numbers.get(&source).copied().unwrap_or(0)
    }

    pub(super) fn set_number(&mut self, source: SourceId, number: u64) {
        self.numbers.insert(source, number);
    }

    pub(super) fn sources_with_bytes(&self) -> Vec<SourceId> {
        self.contents.keys().copied().collect()
    }

    pub(super) fn sources_with_numbers(&self) -> Vec<SourceId> {
        self.numbers.keys().copied().collect()
    }

    pub(super) fn size(&self) -> usize {
        self.contents.values().map(|bytes| bytes.len()).sum()
    }

    /// The first byte that both inputs have and that differs.
    pub(super) fn first_difference(&self, other: &Input) -> Option<(SourceId, usize)> {
        let differs = |(a, b): (&u8, &u8)| a != b;
        self.contents
            .iter()
            .find_map(|(&source, bytes)| Some((source, bytes.iter().zip(other.bytes(source)).position(differs)?)))
    }

    pub(super) fn value(&self, unknown: Unknown) -> u64 {
        match unknown {
            Unknown::Length(source) => self.bytes(source).len() as u64,
            Unknown::Byte(source, offset) => self.bytes(source).get(offset as usize).copied().unwrap_or(0).into(),
            Unknown::Number { source, width } => self.number(source) & mask(width),
            Unknown::Numeral { source, offset, base } => self.numeral(source, offset, base).as_signed(),
        }
    }

    pub(super) fn numeral(&self, source: SourceId, offset: u32, base: u32) -> Numeral {
        Numeral::parse(self.bytes(source).get(offset as usize..).unwrap_or_default(), base)
    }

    /// Replaces `removed` bytes at `offset` with `added`.
    pub(super) fn splice(&mut self, source: SourceId, offset: usize, removed: usize, added: &[u8]) {
        let bytes = self.bytes(source);
        let (start, end) = (offset.min(bytes.len()), (offset + removed).min(bytes.len()));
        self.set_bytes(source, &[&bytes[..start], added, &bytes[end..]].concat());
    }

    /// Changes the input so that the unknowns have these values. Bytes that appear without one are `filler`.
    pub(super) fn assign(
        &mut self,
        values: &[(Unknown, u64)],
        sources: &Sources,
        filler: impl Fn(SourceId, usize) -> u8,
    ) {
        let mut values = values.to_vec();
        // Numerals move the bytes after them, so they go last, and from the end.
        values.sort_by_key(|&(unknown, _)| match unknown {
            Unknown::Numeral { offset, .. } => (u32::MAX - offset, unknown),
            _ => (0, unknown),
        });
        for (unknown, value) in values {
            match unknown {
                Unknown::Length(source) => {
                    let mut bytes = self.bytes(source).to_vec();
                    bytes.extend((bytes.len()..value as usize).map(|at| filler(source, at)));
                    bytes.truncate(value as usize);
                    self.set_bytes(source, &bytes);
                }
                Unknown::Byte(source, offset) if value == 0 && sources.get(source).is_text() => {
                    self.splice(source, offset as usize, self.bytes(source).len(), &[]);
                }
                Unknown::Byte(source, offset) => {
                    let mut bytes = self.bytes(source).to_vec();
                    bytes.extend((bytes.len()..=offset as usize).map(|at| filler(source, at)));
                    bytes[offset as usize] = value as u8;
                    self.set_bytes(source, &bytes);
                }
                Unknown::Number { source, .. } => self.set_number(source, value),
                Unknown::Numeral { source, offset, base } => {
                    let old = self.numeral(source, offset, base);
                    let spelling = Numeral::spell(value as i64, base);
                    self.splice(source, offset as usize + old.start, old.end - old.start, spelling.as_bytes());
                }
            }
        }
    }
}
