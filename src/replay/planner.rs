//! Works out which units and libraries make the program for an entry.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use super::hooks::Hooks;
use super::system_libraries::SystemLibraries;
use super::{Compilation, Recipe, Sanitizer};
use crate::capture::{Language, LinkTarget, Project, TargetKind};
use crate::finding::{Entry, Kind, Witness};
use crate::ir::{FuncId, GlobalId, Linkage, Operand, Program, Symbol, UnitId};
use crate::library::Library;
use crate::witness::Driver;

pub struct BuildPlanner<'a> {
    project: &'a Project,
    program: &'a Program,
    hooks: Hooks,
    system_libraries: SystemLibraries<'a>,
    knows_klee: bool,
    units_with_main: BTreeSet<UnitId>,
    /// The functions and globals that each function names.
    references: IndexVec<FuncId, Vec<Symbol>>,
}

impl<'a> BuildPlanner<'a> {
    pub fn new(project: &'a Project, program: &'a Program, library: &Library) -> BuildPlanner<'a> {
        let references = program.functions.iter().map(|function| {
            let mut symbols = Vec::new();
            for inst in function.body.iter().flat_map(|body| &body.insts) {
                inst.op.for_each_operand(|operand| match *operand {
                    Operand::Function(function) => symbols.push(Symbol::Function(function)),
                    Operand::Global { global, .. } => symbols.push(Symbol::Global(global)),
                    _ => {}
                });
            }
            symbols
        });
        let knows_klee =
            program.functions.iter().any(|function| function.body.is_none() && function.symbol.starts_with("klee_"));
        let mains = program.functions.iter().filter(|function| function.is_main());
        let units_with_main = mains.filter_map(|main| main.unit).collect();
        let symbols =
            program.functions.indices().map(Symbol::Function).chain(program.globals.indices().map(Symbol::Global));
        BuildPlanner {
            system_libraries: SystemLibraries::new(symbols.filter_map(|symbol| undefined(program, symbol))),
            project,
            program,
            hooks: Hooks::new(program, library),
            knows_klee,
            units_with_main,
            references: references.collect(),
        }
    }

    /// The build that shows a fault of `kind` on `witness`. It has the runtime only if that needs it.
    pub fn recipe(&self, witness: &Witness, driver: Option<&Driver>, kind: Kind) -> Recipe {
        let roots: Vec<FuncId> = match &witness.entry {
            Entry::Main { function, .. } => vec![*function],
            Entry::Client(client) => client.functions().collect(),
        };
        let first = self.program.functions[roots[0]].unit.expect("an entry has a body");
        let target = self.target_of(first, driver.is_none());
        let whole = target.filter(|_| driver.is_none()).iter().flat_map(|target| &target.units).copied().collect();
        let (needed, lacking) = self.closure(&roots, whole);

        let mut compilations: Vec<Compilation> = driver.map(|driver| self.driver(driver)).into_iter().collect();
        let is_included = |unit: &UnitId| driver.is_some_and(|driver| driver.included_units.contains(unit));
        // The entry's `main` must come before any other.
        let units = std::iter::once(first).chain(needed.iter().copied().filter(|&unit| unit != first));
        compilations.extend(units.filter(|unit| !is_included(unit)).map(|unit| {
            let unit = &self.project.units[unit.index()];
            let (source, arguments) = (unit.source.clone(), unit.arguments());
            Compilation { source, arguments, files: Default::default(), is_instrumented: true }
        }));
        if self.knows_klee {
            let klee = Compilation::klee();
            for compilation in &mut compilations {
                compilation.arguments.push("-idirafterruntime".into());
                compilation.files.extend(klee.files.clone());
            }
            compilations.push(klee);
        }
        let needs_hooks = !witness.failures.is_empty() || kind == Kind::MemoryLeak || super::scenario::is_watched(kind);
        compilations.extend(needs_hooks.then(|| self.hooks.compilation.clone()));

        Recipe {
            root: self.project.root.clone(),
            sanitizer: Sanitizer::for_kind(kind),
            compilations,
            wrapped: if needs_hooks { self.hooks.wrapped.clone() } else { Vec::new() },
            libraries: self.libraries(target).unwrap_or_else(|| self.system_libraries.defining(lacking.into_iter())),
            is_cpp: needed.iter().any(|&unit| self.program.units[unit].is_cpp),
        }
    }

    fn target_of(&self, unit: UnitId, is_program: bool) -> Option<&'a LinkTarget> {
        let is_wanted = |target: &&LinkTarget| (target.kind == TargetKind::Program) == is_program;
        self.project.targets.iter().filter(is_wanted).find(|target| target.units.contains(&unit.index()))
    }

    /// A static library does not say what it needs, but the programs that use it do. `None` if no link command says.
    fn libraries(&self, target: Option<&LinkTarget>) -> Option<Vec<String>> {
        let linked = target.filter(|target| target.kind != TargetKind::StaticLibrary).or_else(|| {
            let member = target?.units.first()?;
            self.project.targets.iter().find(|user| user.library_units.contains(member))
        });
        linked.map(|target| target.system_libraries.clone())
    }

    /// The units that hold whatever `roots` and the static constructors and destructors can name. The linker drops
    /// the rest of those units, so what only the rest needs is never compiled. With them, the symbols that no unit defines.
    fn closure(&self, roots: &[FuncId], whole: Vec<usize>) -> (BTreeSet<UnitId>, Vec<&'a str>) {
        let program = self.program;
        let unasked = |unit: UnitId| {
            program.units[unit]
                .constructors
                .iter()
                .chain(&program.units[unit].destructors)
                .copied()
                .map(Symbol::Function)
        };
        let mut units: BTreeSet<UnitId> = whole.into_iter().map(UnitId::new).collect();
        units.retain(|&unit| !program.units[unit].constructors.is_empty());
        let mut pending: Vec<Symbol> = roots.iter().copied().map(Symbol::Function).collect();
        pending.extend(units.iter().copied().flat_map(unasked));
        let mut seen = rustc_hash::FxHashSet::default();
        let mut lacking = Vec::new();
        while let Some(symbol) = pending.pop() {
            if !seen.insert(symbol) {
                continue;
            }
            lacking.extend(undefined(program, symbol));
            let (unit, linkage) = match symbol {
                Symbol::Function(id) => {
                    let function = &program.functions[id];
                    pending.extend(&self.references[id]);
                    (function.unit, function.linkage)
                }
                Symbol::Global(global) => {
                    pending.extend(self.targets_of(global));
                    (program.globals[global].unit, program.globals[global].linkage)
                }
            };
            // The IR keeps one of several equal definitions, but whoever uses one has a copy too.
            let is_needed = |unit: &UnitId| match linkage {
                _ if matches!(symbol, Symbol::Function(id) if roots.contains(&id)) => true,
                Linkage::Internal | Linkage::Borrowed => false,
                Linkage::Weak => !self.units_with_main.contains(unit),
                Linkage::Strong => true,
            };
            if let Some(unit) = unit.filter(is_needed).filter(|&unit| units.insert(unit)) {
                pending.extend(unasked(unit));
            }
        }
        (units, lacking)
    }

    fn targets_of(&self, global: GlobalId) -> impl Iterator<Item = Symbol> {
        self.program.globals[global]
            .initializer
            .iter()
            .flat_map(|value| &value.relocations)
            .map(|pointer| pointer.target)
    }

    /// A driver is compiled as the unit that it calls is, so that both see the same declarations.
    fn driver(&self, driver: &Driver) -> Compilation {
        let mut like = self.project.units[driver.unit.index()].clone();
        like.language = if driver.is_cpp { Language::Cpp } else { Language::C };
        let mut arguments = like.arguments();
        arguments.extend(driver.include_folders.iter().map(|folder| format!("-iquote{}", folder.display())));
        let files = [(driver.file_name().to_owned(), driver.text.clone())].into();
        Compilation { source: driver.file_name().into(), arguments, files, is_instrumented: true }
    }
}

/// The linker's name for `symbol`, if the project does not define it.
fn undefined(program: &Program, symbol: Symbol) -> Option<&str> {
    match symbol {
        Symbol::Function(id) => program.functions[id].body.is_none().then_some(&program.functions[id].symbol),
        Symbol::Global(id) => program.globals[id].initializer.is_none().then_some(&program.globals[id].symbol),
    }
}
