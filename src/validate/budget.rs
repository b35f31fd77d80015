//! What stage two may spend on one project: a fixed amount, and more in proportion to its size.
//!
//! Work is granted in a fixed order, between the parallel steps, so that the same is cut for any number of threads.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::capture::Project;
use crate::ir::Program;
use crate::replay::{Compilation, DriverCount, Recipe, Sanitizer};

/// The executor's work: for any project, and for each of its instructions.
const EXECUTION: u64 = 2_000_000_000;
const EXECUTION_PER_INSTRUCTION: u64 = 800;
/// Native work is counted in instructions compiled: so many for any project, and twice its own.
const NATIVE: u64 = 4_000_000;
const NATIVE_PER_INSTRUCTION: u64 = 2;
/// The cost of starting the compiler or the linker, and of one replay's runs.
const TOOL: u64 = 4_000;
const RUNS: u64 = 2_000;
/// So many instructions are linked, or loaded and symbolised for a replay, in the time that compiling one takes.
const LINKED: u64 = 40;
const LOADED: u64 = 400;

/// What stage two spent, and what its budget cut.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Effort {
    pub execution: Account,
    pub native: Account,
    pub explorations: usize,
    pub runs: u64,
    pub replays: usize,
    pub drivers: DriverCount,
    /// Programs that did not link, and runs that met one of the sandbox's limits.
    pub mishaps: usize,
    pub cut: Cuts,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Account {
    pub budget: u64,
    pub spent: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Cuts {
    pub guesses: usize,
    pub explorations: usize,
    pub replays: usize,
}

impl Account {
    pub(super) fn left(self) -> u64 {
        self.budget.saturating_sub(self.spent)
    }
}

pub(super) struct Ledger<'a> {
    pub(super) effort: Effort,
    /// The instructions in each unit, by its source.
    sizes: FxHashMap<&'a Path, u64>,
    compiled: FxHashSet<(Compilation, Sanitizer)>,
    linked: FxHashSet<Recipe>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(project: &'a Project, program: &Program) -> Ledger<'a> {
        let mut sizes = FxHashMap::<&Path, u64>::default();
        for function in &program.functions {
            if let (Some(unit), Some(body)) = (function.unit, &function.body) {
                *sizes.entry(&project.units[unit.index()].source).or_default() += body.insts.len() as u64;
            }
        }
        let size: u64 = sizes.values().sum();
        let effort = Effort {
            execution: Account { budget: EXECUTION + EXECUTION_PER_INSTRUCTION * size, spent: 0 },
            native: Account { budget: NATIVE + NATIVE_PER_INSTRUCTION * size, spent: 0 },
            ..Effort::default()
        };
        Ledger { effort, sizes, compiled: FxHashSet::default(), linked: FxHashSet::default() }
    }

    /// Pays for a replay and for what it has yet to build, if there is enough left.
    pub(super) fn pay_for_replay(&mut self, recipe: Recipe) -> bool {
        let size = |unit: &Compilation| self.sizes.get(&*unit.source).copied().unwrap_or(0);
        let whole: u64 = recipe.compilations.iter().map(size).sum();
        let (mut cost, mut objects) = (RUNS + whole / LOADED, Vec::new());
        if !self.linked.contains(&recipe) {
            objects.extend(recipe.compilations.iter().map(|unit| (unit.clone(), recipe.sanitizer)));
            objects.retain(|object| !self.compiled.contains(object));
            cost += TOOL + whole / LINKED + objects.iter().map(|(unit, _)| TOOL + size(unit)).sum::<u64>();
        }
        if cost > self.effort.native.left() {
            self.effort.cut.replays += 1;
            return false;
        }
        self.effort.native.spent += cost;
        self.effort.replays += 1;
        self.compiled.extend(objects);
        self.linked.insert(recipe);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(sanitizer: Sanitizer, source: &str) -> Recipe {
        let (root, arguments, files, wrapped, libraries) = Default::default();
        let compilations = vec![Compilation { source: source.into(), arguments, files, is_instrumented: true }];
        Recipe { root, sanitizer, compilations, wrapped, libraries, is_cpp: false }
    }

    #[test]
    fn a_build_is_paid_for_once_and_a_cut_is_counted() {
        let effort = Effort { native: Account { budget: 1_500_000, spent: 0 }, ..Effort::default() };
        let sizes = [(Path::new("big.c"), 1_000_000)].into_iter().collect();
        let mut ledger = Ledger { effort, sizes, compiled: FxHashSet::default(), linked: FxHashSet::default() };
        let sanitizers = [Sanitizer::Address, Sanitizer::Memory, Sanitizer::Address];
        assert_eq!(sanitizers.map(|sanitizer| ledger.pay_for_replay(recipe(sanitizer, "big.c"))), [true, false, true]);
        assert!(ledger.pay_for_replay(recipe(Sanitizer::Memory, "small.c")));
        assert_eq!((ledger.effort.replays, ledger.effort.cut.replays), (3, 1));
    }
}
