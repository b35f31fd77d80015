//! Executes a function on all inputs at once, and gives the condition under which the claim fails.
//!
//! Arguments and memory start out arbitrary. States merge where paths meet. Whatever is not followed exactly, such as
//! a loop's later iterations or a large callee, is replaced by something that can do at least as much.

mod calls;
mod faults;
mod globals;
mod leaks;
mod library;
mod loops;
mod memory;
mod paths;
mod step;
mod values;
mod walk;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use self::leaks::Ledger;
use self::memory::Memory;
use self::paths::Paths;
use self::values::{Object, Variable};
use self::walk::Frame;
use super::claim::Claim;
use super::formula::{Formula, Obligation, Time};
use super::world::World;
use crate::finding::Kind;
use crate::ir::{FuncId, Symbol};
use crate::smt::Term;

/// How closely a run follows the program. Less only loses precision.
#[derive(Debug, Clone, Copy)]
pub(super) struct Detail {
    /// The largest callee that is followed, in instructions, and the deepest.
    pub callee_size: usize,
    pub call_depth: usize,
    /// How many iterations of a counted loop are run exactly.
    pub iterations: usize,
    /// The work after which neither is done any more. The run is abandoned at four times this.
    pub allowance: u64,
}

pub(super) struct Outcome {
    /// `None` if the run was abandoned.
    pub formula: Option<Formula>,
    pub work: u64,
    /// More detail would follow more.
    pub is_coarse: bool,
    pub followed: BTreeSet<FuncId>,
}

/// `chain` leads by direct calls from the function that is run to the one that the claim is about.
pub(super) fn run(world: &World, claim: &Claim, chain: &[FuncId], detail: Detail) -> Outcome {
    let mut formula = Formula::default();
    let zero = formula.terms.constant(0, 64);
    let mut run = Run {
        world,
        claim,
        chain,
        detail,
        formula,
        zero,
        clock: 1,
        variables: Vec::new(),
        ages: FxHashMap::default(),
        objects: Vec::new(),
        symbols: FxHashMap::default(),
        library_storage: FxHashMap::default(),
        memory: Memory::new(world.starts_program(chain[0])),
        paths: Paths::default(),
        ledger: Ledger::default(),
        frames: Vec::new(),
        loop_depth: 0,
        work: 0,
        is_coarse: false,
        is_abandoned: false,
        followed: BTreeSet::new(),
    };
    run.start();
    run.formula.times = run.variables.iter().map(|variable| variable.time).collect();
    let Run { formula, work, is_coarse, is_abandoned, followed, .. } = run;
    Outcome { formula: (!is_abandoned).then_some(formula), work, is_coarse, followed }
}

struct Run<'a> {
    world: &'a World<'a>,
    claim: &'a Claim,
    chain: &'a [FuncId],
    detail: Detail,
    formula: Formula,
    /// The offset of a value that is not a pointer.
    zero: Term,
    /// Along any path, what happens later has a later time.
    clock: Time,
    variables: Vec<Variable>,
    ages: FxHashMap<Term, Time>,
    objects: Vec<Object>,
    symbols: FxHashMap<Symbol, Term>,
    library_storage: FxHashMap<&'a str, Term>,
    memory: Memory,
    paths: Paths,
    ledger: Ledger,
    frames: Vec<Frame<'a>>,
    loop_depth: usize,
    work: u64,
    is_coarse: bool,
    is_abandoned: bool,
    followed: BTreeSet<FuncId>,
}

impl Run<'_> {
    fn tracks_unset(&self) -> bool {
        self.claim.kind == Kind::UninitializedRead
    }

    /// Whether a value of unknown origin may be unset. A claim about one variable proves that its bytes stay in sight.
    fn foreign_unset(&self) -> Term {
        self.formula.terms.boolean(self.tracks_unset() && self.claim.declaration.is_none())
    }

    fn has_allowance(&mut self) -> bool {
        self.is_coarse |= self.work >= self.detail.allowance;
        self.work < self.detail.allowance
    }

    fn spend(&mut self, work: u64) {
        self.work += work;
        self.is_abandoned |= self.work > 4 * self.detail.allowance;
    }

    fn obligation(&self, condition: Term) -> Obligation {
        Obligation { condition, known: self.formula.facts.len() }
    }
}
