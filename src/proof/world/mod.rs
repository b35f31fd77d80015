//! What holds for the whole program: who can call each function, what it can change, and who can change each global.
//!
//! Unlike the call graph, nothing here is a guess. Code outside the project may call any open function at any time
//! that it has control, and may touch any memory whose address has got out.

mod effects;
mod library;
mod shape;

use std::sync::OnceLock;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::effects::Effects;
use self::effects::{GlobalUse, Survey};
pub(super) use self::library::{LibraryCall, Reach};
pub(super) use self::shape::Shape;
use crate::ir::{Body, FuncId, Function, GlobalId, Linkage, Operand, Program, Symbol};
use crate::library::Library;

/// What code outside the analysed program can name.
pub enum Outside<'a> {
    /// Any external symbol, as when part of the project was not analysed.
    Everything,
    /// The public functions, and those that these words name: a macro or an inline function of a public header may
    /// call what the header does not declare.
    Headers(&'a FxHashSet<String>),
}

pub(super) struct World<'a> {
    pub program: &'a Program,
    callees: IndexVec<FuncId, Callee<'a>>,
    callers: IndexVec<FuncId, Vec<FuncId>>,
    /// It has callers that we cannot see.
    is_open: IndexVec<FuncId, bool>,
    effects: IndexVec<FuncId, Effects>,
    globals: IndexVec<GlobalId, GlobalFacts>,
    shapes: IndexVec<FuncId, OnceLock<Option<Shape>>>,
    /// The program starts threads or handles signals.
    pub is_concurrent: bool,
    /// The program calls `longjmp`, so a call through a pointer may too.
    pub has_jumps: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Body(&'a Body),
    Library(LibraryCall<'a>),
    Unknown,
}

#[derive(Default)]
pub(super) struct GlobalFacts {
    /// Its definition is outside the project, or differs between the project's programs.
    pub is_foreign: bool,
    /// Pointers may point to it, or outside code may name it.
    pub is_exposed: bool,
    /// The functions that write it by name.
    writers: Vec<FuncId>,
    /// The offset, size and value of every store to it, if all three are always constants.
    pub stores: Option<Vec<(i64, u32, Operand)>>,
    changers: OnceLock<Changers>,
}

/// The calls during which a global may be written by name.
pub(super) struct Changers {
    pub functions: FxHashSet<FuncId>,
    /// Unknown code may call one of them, or wait for a thread that does.
    pub outside: bool,
    /// A thread or a signal's handler may call one of them.
    pub any_time: bool,
}

impl<'a> World<'a> {
    pub(super) fn new(program: &'a Program, library: &'a Library, outside: &Outside) -> World<'a> {
        let functions = &program.functions;
        let is_called = |names: &[&str]| functions.iter().any(|function| names.contains(&&*function.symbol));
        let rivals = repeated(functions.iter().filter(|it| it.is_external).map(|it| &*it.symbol));
        let callees: IndexVec<FuncId, _> = functions.iter().map(|it| callee(it, library, &rivals)).collect();
        let survey = |index| Survey::of(program, &callees, FuncId::new(index));
        let surveys = IndexVec::<FuncId, _>::from_vec((0..functions.len()).into_par_iter().map(survey).collect());

        let words = match outside {
            Outside::Headers(words) if !is_called(library::LOADS_CODE) => Some(words),
            _ => None,
        };
        let is_library = functions.iter().any(|function| function.is_public);
        let is_named_outside =
            |symbol: &str| words.is_none_or(|words| is_library && (symbol.starts_with("_Z") || words.contains(symbol)));
        let mut callers = index_vec![Vec::new(); functions.len()];
        let mut is_open: IndexVec<FuncId, bool> = (functions.iter_enumerated())
            .map(|(id, function)| {
                function.is_public
                    || function.is_external && !function.is_main() && is_named_outside(&function.symbol)
                    || matches!(callees[id], Callee::Unknown) && !function.is_main()
            })
            .collect();
        let twins = repeated(program.globals.iter().filter(|it| it.is_external).map(|it| &*it.symbol));
        let mut globals: IndexVec<GlobalId, _> = (program.globals.iter())
            .map(|global| {
                let is_foreign = global.initializer.is_none() || global.is_external && twins.contains(&*global.symbol);
                let is_exposed = is_foreign || global.is_external && (words.is_none() || is_library);
                GlobalFacts { is_foreign, is_exposed, stores: Some(Vec::new()), ..GlobalFacts::default() }
            })
            .collect();

        let relocations = program.globals.iter().flat_map(|global| &global.initializer).flat_map(|it| &it.relocations);
        let aliases = program.units.iter().flat_map(|unit| &unit.aliases).map(|alias| alias.target);
        let constructors = program.units.iter().flat_map(|unit| unit.constructors.iter().chain(&unit.destructors));
        let constructors = constructors.copied().map(Symbol::Function);
        let taken = surveys.iter().flat_map(|survey| survey.taken.iter().copied());
        let aliases = aliases.filter(|_| is_library || words.is_none());
        for symbol in relocations.map(|it| it.target).chain(aliases).chain(constructors).chain(taken) {
            match symbol {
                Symbol::Function(function) => is_open[function] = true,
                Symbol::Global(global) => globals[global].is_exposed = true,
            }
        }
        for (function, survey) in surveys.iter_enumerated() {
            survey.calls.iter().for_each(|call| push_new(&mut callers[call.0], function));
            for &GlobalUse { global, store } in &survey.written {
                let facts = &mut globals[global];
                push_new(&mut facts.writers, function);
                facts.stores.take().zip(store).into_iter().for_each(|(mut stores, store)| {
                    stores.extend((!stores.contains(&store)).then_some(store));
                    facts.stores = Some(stores);
                });
            }
        }
        for (id, callers) in callers.iter_enumerated() {
            is_open[id] |= callers.is_empty() && !functions[id].is_main();
        }
        let is_concurrent = is_called(library::STARTS_CONCURRENCY);
        let has_jumps = is_called(library::JUMPS);
        World {
            program,
            effects: effects::close(&surveys, &callers, &globals),
            shapes: functions.iter().map(|_| OnceLock::new()).collect(),
            callees,
            callers,
            is_open,
            globals,
            is_concurrent,
            has_jumps,
        }
    }

    pub(super) fn callee(&self, function: FuncId) -> Callee<'a> {
        self.callees[function]
    }

    /// Every function that can call `function`, if they are all known.
    pub(super) fn all_callers(&self, function: FuncId) -> Option<&[FuncId]> {
        (!self.is_open[function] && !self.program.functions[function].is_main()).then(|| &self.callers[function][..])
    }

    /// Whether `function` runs only as the first code of a program.
    pub(super) fn starts_program(&self, function: FuncId) -> bool {
        self.program.functions[function].is_main()
            && !self.is_open[function]
            && self.callers[function].is_empty()
            && self.program.units.iter().all(|unit| unit.constructors.is_empty())
    }

    pub(super) fn effects(&self, function: FuncId) -> Effects {
        self.effects[function]
    }

    /// `None` if it has no body, or a loop with two entries.
    pub(super) fn shape(&self, function: FuncId) -> Option<&Shape> {
        self.shapes[function].get_or_init(|| Shape::of(self.program.functions[function].body.as_ref()?)).as_ref()
    }

    pub(super) fn global(&self, global: GlobalId) -> &GlobalFacts {
        &self.globals[global]
    }

    /// Whether it holds its initial value for ever.
    pub(super) fn is_fixed(&self, global: GlobalId) -> bool {
        let facts = &self.globals[global];
        self.program.globals[global].is_constant || !facts.is_exposed && facts.writers.is_empty()
    }

    pub(super) fn changers(&self, global: GlobalId) -> &Changers {
        let facts = &self.globals[global];
        facts.changers.get_or_init(|| {
            let (mut functions, mut pending) = (FxHashSet::default(), facts.writers.clone());
            let (mut outside, mut any_time) = (self.is_concurrent, false);
            while let Some(function) = pending.pop() {
                if functions.insert(function) {
                    outside |= self.is_open[function];
                    any_time |= self.is_open[function] && self.is_concurrent;
                    pending.extend(&self.callers[function]);
                }
            }
            Changers { functions, outside, any_time }
        })
    }
}

/// A body counts only if the linker has no other to choose.
fn callee<'a>(function: &'a Function, library: &'a Library, rivals: &FxHashSet<&str>) -> Callee<'a> {
    let is_inline = function.symbol.starts_with("_Z");
    let gives_way = matches!(function.linkage, Linkage::Weak | Linkage::Borrowed) && !is_inline;
    let has_rival = function.is_external && rivals.contains(&*function.symbol);
    match (&function.body, library.model(&function.symbol)) {
        (_, Some(model)) if model.overrides_body => Callee::Unknown,
        (Some(body), _) if !gives_way && !(has_rival && (!is_inline || function.linkage == Linkage::Strong)) => {
            Callee::Body(body)
        }
        (None, Some(model)) if !has_rival => Callee::Library(LibraryCall::new(&function.symbol, model)),
        _ => Callee::Unknown,
    }
}

fn repeated<'n>(names: impl Iterator<Item = &'n str>) -> FxHashSet<&'n str> {
    let mut seen = FxHashMap::default();
    names.filter(|&name| seen.insert(name, ()).is_some()).collect()
}

fn push_new(list: &mut Vec<FuncId>, function: FuncId) {
    list.extend((list.last() != Some(&function)).then_some(function));
}
