//! Choices that depend on the input. Each adds to the path, and leaves a fork for every other way.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use crate::exec::image::block_index;
use crate::exec::input::Unknown;
use crate::exec::outcome::Stop;
use crate::exec::path::{Change, Fork, Way};
use crate::exec::value::Value;
use crate::finding::InjectedFailure;
use crate::ir::{BlockId, CompareOp, FuncId, Site};
use crate::smt::Term;

/// For a switch on a term, the condition for each of its targets.
pub(super) type Switches = FxHashMap<(Site, Term), Rc<[(BlockId, Term)]>>;

/// Past this, a run goes on without recording its path.
const MAX_CONSTRAINTS: usize = 3000;
/// It still leaves this many forks at sinks.
const MAX_LATE_FAULTS: u32 = 24;
/// The cost of recording a fork.
const FORK_WORK: u64 = 12;

impl Machine<'_> {
    /// Whether the boolean `condition` holds in this run.
    pub(in crate::exec) fn decide(&mut self, condition: Value) -> bool {
        if !condition.is_concrete() || condition.unset != 0 {
            self.branch(condition, Way::Unknown);
        }
        condition.bits != 0
    }

    pub(in crate::exec) fn decide_that(&mut self, a: Value, op: CompareOp, b: Value, width: u32) -> bool {
        let condition = self.compare(op, a, b, width);
        self.decide(condition)
    }

    /// Whether a file has the bytes that a read asks for.
    pub(in crate::exec) fn decide_available(&mut self, is_there: Value) -> bool {
        self.branch(is_there, if is_there.bits == 0 { Way::Longer } else { Way::Aside });
        is_there.bits != 0
    }

    /// Whether `byte` is in one of the inclusive `ranges`.
    pub(in crate::exec) fn decide_among(&mut self, byte: Value, ranges: &[(u8, u8)]) -> bool {
        let condition = self.symbols.is_among(byte, ranges);
        self.decide(condition)
    }

    /// The bits of `value`, for a use that cannot follow how they depend on the input.
    #[inline(always)]
    pub(in crate::exec) fn fix(&mut self, value: Value) -> u64 {
        if !value.is_concrete() {
            self.concretise(value);
        }
        self.require_set(value);
        value.bits
    }

    /// Leaves the path free, since pinning the value would forbid most later forks. Other values of it would go untried
    /// if no branch tested it, so the first time that an unknown is fixed there is a fork for one.
    #[inline(never)]
    pub(super) fn concretise(&mut self, value: Value) {
        self.approximate(Stop::Concretised);
        let Some(var) = self.symbols.sole_variable(value.term).filter(|&var| self.record.fixed.insert(var)) else {
            return;
        };
        let unknown = self.symbols.unknown(var);
        if let Unknown::Length(_) = unknown {
            let length = self.unknown(unknown);
            let is_longer = self.symbols.compare(CompareOp::ULt, Value::of(length.bits), length, 32);
            self.fork(Change::Branch(is_longer.term), Way::Unknown);
        } else {
            let differs =
                self.symbols.compare(CompareOp::Ne, value, Value::of(value.bits), self.symbols.terms.width(value.term));
            if differs.has_term() {
                self.fork(Change::Branch(differs.term), Way::Aside);
            }
        }
    }

    /// Restricts the input to what a well-behaved caller supplies.
    pub(in crate::exec) fn assume(&mut self, condition: Value) {
        if let Some(holding) = self.news(condition) {
            self.record.path.assume(holding, &mut self.symbols);
        }
    }

    #[inline(never)]
    pub(super) fn branch(&mut self, condition: Value, other: Way) {
        self.require_set(condition);
        if let Some(holding) = self.news(condition) {
            let denied = self.symbols.terms.not(holding);
            self.fork(Change::Branch(denied), other);
            self.record.path.assume(holding, &mut self.symbols);
        }
    }

    /// Whether the running operation faults. With a `probe`, the search is asked to make it fault.
    pub(super) fn decide_fault(&mut self, probe: Option<Way>, faults: Value, visibly: Value) -> bool {
        let is_aimed_at = probe == Some(Way::Unknown) && faults.has_term() && visibly.has_term() && faults.bits == 0;
        if is_aimed_at
            && self.record.path.constraints.len() >= MAX_CONSTRAINTS
            && self.record.late_faults < MAX_LATE_FAULTS
        {
            self.record.late_faults += 1;
            self.fork(Change::Fault { condition: faults.term, visibly: visibly.term }, Way::Unknown);
        }
        if let Some(holding) = self.news(faults) {
            let denied = self.symbols.terms.not(holding);
            if faults.bits != 0 {
                self.fork(Change::Branch(denied), Way::Unknown);
            }
            if let Some(way) =
                probe.filter(|_| (faults.bits == 0 || visibly.bits == 0) && visibly.term != Value::OPAQUE)
            {
                let visibly = self.symbols.term(visibly, 1);
                self.fork(Change::Fault { condition: if faults.bits == 0 { denied } else { visibly }, visibly }, way);
            }
            // A passing glance must not tie the path to this run's sizes.
            if probe == Some(Way::Aside) && faults.bits == 0 {
                return false;
            }
            let path = &mut self.record.path;
            let first = path.constraints.len();
            path.assume(holding, &mut self.symbols);
            path.fault_checks.extend(&path.constraints[first..]);
        }
        faults.bits != 0
    }

    /// What this run's value of `condition` says of the input, unless the path already says so.
    fn news(&mut self, condition: Value) -> Option<Term> {
        if !self.is_followed(condition) {
            return None;
        }
        let term = self.symbols.term(condition, 1);
        let holding = if condition.bits != 0 { term } else { self.symbols.terms.not(term) };
        #[cfg(test)]
        assert_eq!(self.symbols.evaluate(holding, &|var| self.input.value(self.symbols.unknown(var))), 1);
        (!self.record.path.implies(holding, &mut self.symbols)).then_some(holding)
    }

    /// Whether a choice on `value` belongs in the path.
    pub(super) fn is_followed(&mut self, value: Value) -> bool {
        if value.term == Value::OPAQUE {
            self.approximate(Stop::Concretised);
        } else if value.has_term() && self.record.path.constraints.len() >= MAX_CONSTRAINTS {
            self.approximate(Stop::PathBound);
            return false;
        }
        value.has_term()
    }

    #[inline(never)]
    pub(super) fn switch(&mut self, value: Value, width: u32, cases: &[(u64, BlockId)], default: BlockId) -> BlockId {
        self.require_set(value);
        let bits = self.all_bits(value);
        let taken = cases.iter().find(|case| u128::from(case.0) == bits).map_or(default, |case| case.1);
        if self.is_followed(value) {
            let (term, first_block) = (self.symbols.term(value, width), self.frame.first_block);
            let arms = self.switch_arms(term, cases, default);
            let ways = arms.iter().map(|&(block, condition)| (condition, Way::Block(block_index(first_block, block))));
            self.choose(ways, arms.iter().position(|arm| arm.0 == taken).expect("every target has an arm"));
        }
        taken
    }

    fn switch_arms(&mut self, value: Term, cases: &[(u64, BlockId)], default: BlockId) -> Rc<[(BlockId, Term)]> {
        let (terms, work) = (&mut self.symbols.terms, &mut self.symbols.work);
        let arms = self.switches.entry((self.frame.site(), value)).or_insert_with(|| {
            *work += 20 * cases.len() as u64;
            let (mut arms, mut otherwise) = (Vec::<(BlockId, Term)>::new(), Term::TRUE);
            for &(case, block) in cases.iter().filter(|case| case.1 != default) {
                let case = terms.constant(case, terms.width(value));
                let (equal, unequal) = (terms.eq(value, case), terms.ne(value, case));
                otherwise = terms.and(otherwise, unequal);
                match arms.iter_mut().find(|arm| arm.0 == block) {
                    Some(arm) => arm.1 = terms.or(arm.1, equal),
                    None => arms.push((block, equal)),
                }
            }
            arms.into_iter().chain([(default, otherwise)]).collect()
        });
        arms.clone()
    }

    /// Takes one of several ways, whose conditions exclude each other.
    pub(super) fn choose(&mut self, ways: impl Iterator<Item = (Term, Way)> + Clone, taken: usize) {
        let (holding, _) = ways.clone().nth(taken).expect("the way taken is among them");
        if self.record.path.implies(holding, &mut self.symbols) {
            return;
        }
        for (condition, way) in ways.filter(|way| way.0 != holding) {
            let denied = self.symbols.terms.not(condition);
            if !self.record.path.implies(denied, &mut self.symbols) {
                self.fork(Change::Branch(condition), way);
            }
        }
        self.record.path.assume(holding, &mut self.symbols);
    }

    /// Whether this call of a fallible library function is one that the input makes fail.
    pub(super) fn decide_failure(&mut self, function: FuncId) -> bool {
        if self.callers.is_empty() {
            return false;
        }
        let (site, symbol) = (self.frame.site(), &self.image.program.functions[function].symbol);
        let count = self.record.fallible_calls.entry((site, function)).or_default();
        *count += 1;
        let occurrence = *count;
        let change = Change::Fail { site, function, occurrence };
        let is_this = |it: &&InjectedFailure| it.site == site && it.occurrence == occurrence && it.function == *symbol;
        let Some(failure) = self.input.failures.iter().find(is_this) else {
            if self.record.failures.len() < self.max_failures {
                self.fork(change, Way::Unknown);
            } else {
                self.approximate(Stop::PathBound);
            }
            return false;
        };
        self.record.failures.push(failure.clone());
        self.record.path.extend(change);
        self.record.armed = self.target_of_failure(site).or(self.record.armed);
        true
    }

    /// Of the targets that need the call at `site` to fail, the one whose sink is in the nearest running function.
    fn target_of_failure(&self, site: Site) -> Option<u32> {
        let mut needing = self.targets.needing_failure(site);
        let is_in = |target: u32, function| self.targets.all[target as usize].candidate.goal.sink.function == function;
        let nearest = self.call_stack().find_map(|call| needing.clone().find(|&target| is_in(target, call.function)));
        nearest.or_else(|| needing.next())
    }

    pub(in crate::exec) fn fork(&mut self, change: Change, way: Way) {
        self.symbols.work += FORK_WORK;
        let (context, record) = (self.context(), &mut self.record);
        record.path.forks.push(Fork {
            name: record.path.name_after(change),
            change,
            constraints: record.path.constraints.len() as u32,
            failures: record.failures.len() as u8,
            context,
            steps: record.steps,
            blocks: record.blocks.len() as u32,
            way,
            stage: record.stage,
            step: record.step,
            armed: record.armed,
        });
    }
}
