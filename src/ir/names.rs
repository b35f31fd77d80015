//! What a function or global goes by in every version of a program, whatever else is added or removed.

use std::hash::{DefaultHasher, Hash, Hasher};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{FileId, FuncId, Function, Global, GlobalId, Loc, SourceFile, Symbol};

/// A small number for each function and global. An edit changes it only if a new name happens to take its place.
#[derive(Debug, Default)]
pub struct Numbers {
    functions: IndexVec<FuncId, Number>,
    globals: IndexVec<GlobalId, Number>,
    symbols: FxHashMap<Number, Symbol>,
}

/// Less than [`Number::END`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Number(pub u32);

impl Number {
    pub const END: u32 = 1 << 22;
}

impl Numbers {
    pub(super) fn new(
        files: &Files,
        functions: &IndexVec<FuncId, Function>,
        globals: &IndexVec<GlobalId, Global>,
    ) -> Numbers {
        assert!(functions.len() + globals.len() <= Number::END as usize, "the program has too many symbols");
        let mut symbols = FxHashMap::default();
        let mut previous = None;
        let mut assign = |symbol, name: Name| {
            // Namesakes are neighbours, and each goes on from where the last one stopped.
            let mut hash = DefaultHasher::new();
            name.hash(&mut hash);
            let own = hash.finish();
            let mut state = previous.filter(|&(last, _)| last == own).map_or(own, |(_, state)| state);
            let number = |state: u64| Number((state >> 32) as u32 % Number::END);
            while symbols.contains_key(&number(state)) {
                state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
            }
            previous = Some((own, state));
            symbols.insert(number(state), symbol);
            number(state)
        };
        let functions = (functions.iter_enumerated())
            .map(|(id, function)| assign(Symbol::Function(id), Name::of_function(function, files)))
            .collect();
        let globals = (globals.iter_enumerated())
            .map(|(id, global)| assign(Symbol::Global(id), Name::of_global(global, files)))
            .collect();
        Numbers { functions, globals, symbols }
    }

    pub fn of(&self, symbol: Symbol) -> Number {
        match symbol {
            Symbol::Function(function) => self.functions[function],
            Symbol::Global(global) => self.globals[global],
        }
    }

    pub fn symbol(&self, number: Number) -> Option<Symbol> {
        self.symbols.get(&number).copied()
    }
}

type Files = IndexVec<FileId, SourceFile>;

/// Functions and globals stand in the order of their names, so no edit changes the order of those that it leaves.
/// Namesakes, such as the variants of a header's static function, stand in the order of their units.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub enum Name<'a> {
    Defined { file: &'a str, symbol: &'a str },
    Literal(&'a [u8]),
    Declared(&'a str),
}

impl<'a> Name<'a> {
    pub fn of_function(function: &'a Function, files: &'a Files) -> Name<'a> {
        Name::of_symbol(&function.symbol, function.unit.is_some(), function.loc, files)
    }

    pub fn of_global(global: &'a Global, files: &'a Files) -> Name<'a> {
        match &global.initializer {
            Some(contents) if global.is_literal() => Name::Literal(&contents.bytes),
            _ => Name::of_symbol(&global.symbol, global.unit.is_some(), global.loc, files),
        }
    }

    fn of_symbol(symbol: &'a str, is_defined: bool, loc: Option<Loc>, files: &'a Files) -> Name<'a> {
        let file = loc.map_or("", |loc| &files[loc.file].name);
        if is_defined { Name::Defined { file, symbol } } else { Name::Declared(symbol) }
    }
}
