//! Decides whether a run's faults can happen, first without loop invariants and then with those that hold.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::formula::{Fact, Formula, Loop, Obligation};
use super::invariants::{Invariant, guesses, substitute};
use crate::ir::Loc;
use crate::smt::{Answer, Evaluator, Layer, Model, Node, Term, Terms, Var, solve};

/// Z3's limit for one query, and what that costs in our own units of work.
const RLIMIT: u32 = 300_000;
const Z3_WORK: u64 = 12_000;
/// What a term costs in any query.
const TERM_WORK: u64 = 4;
/// The most loops that get invariants for one goal.
const LOOPS: usize = 8;
/// The most tests that are tried for the explanation.
const EXPLAINED_TESTS: usize = 10;

pub(super) struct Solver {
    formula: Formula,
    /// Of the loops, by their position among the facts.
    invariants: BTreeMap<usize, Vec<Invariant>>,
    pub work_left: u64,
}

/// What a proof rests on.
#[derive(Default)]
pub(super) struct Grounds {
    pub tests: BTreeSet<Loc>,
    pub loops: BTreeSet<Loc>,
}

impl Solver {
    pub(super) fn new(formula: Formula, work_left: u64) -> Solver {
        Solver { formula, invariants: BTreeMap::new(), work_left }
    }

    pub(super) fn rules_out_faults(&mut self) -> bool {
        let faults = self.formula.faults.clone();
        self.rules_out(&faults)
    }

    pub(super) fn rules_out_handovers(&mut self) -> bool {
        let handovers = self.formula.handovers.clone();
        self.rules_out(&handovers)
    }

    fn rules_out(&mut self, obligations: &[Obligation]) -> bool {
        // The latest is the likeliest to be beyond us.
        obligations.iter().rev().all(|&obligation| self.is_impossible(obligation))
    }

    fn is_impossible(&mut self, goal: Obligation) -> bool {
        let (query, loops) = self.with_facts(goal);
        if self.ask(query) == Answer::Unsat {
            return true;
        }
        let mut fresh: Vec<usize> = loops.into_iter().filter(|it| !self.invariants.contains_key(it)).collect();
        if fresh.is_empty() {
            return false;
        }
        // No invariant rules out the state in which its loop is entered.
        let mut on_entry = FxHashMap::default();
        for &position in &fresh {
            for variable in cycle(&self.formula.facts, position).variables.clone() {
                if let Node::Var(_) = self.formula.terms.node(variable.start) {
                    let entry = substitute(&mut self.formula.terms, variable.entry, &mut on_entry.clone());
                    on_entry.entry(variable.start).or_insert(entry);
                    if let Some([entry, start, _]) = variable.is_null {
                        let entry = substitute(&mut self.formula.terms, entry, &mut on_entry.clone());
                        on_entry.entry(start).or_insert(entry);
                    }
                }
            }
        }
        let at_once = substitute(&mut self.formula.terms, query, &mut on_entry);
        if matches!(self.ask(at_once), Answer::Sat(_)) {
            return false;
        }
        fresh.drain(..fresh.len().saturating_sub(LOOPS));
        self.find_invariants(&fresh, query);
        let query = self.with_facts(goal).0;
        self.ask(query) == Answer::Unsat
    }

    /// Drops guesses until the rest follow from each other.
    fn find_invariants(&mut self, loops: &[usize], goal: Term) {
        let Formula { terms, times, facts, .. } = &mut self.formula;
        let mut cone = Cone::default();
        cone.add(terms, goal);
        for &position in loops.iter().rev() {
            let cycle = cycle(facts, position);
            cone.add(terms, cycle.repeated.condition);
            for variable in cycle.variables.iter().chain(&cycle.variables) {
                if cone.terms.contains(&variable.start) {
                    cone.add(terms, variable.next);
                    cone.add(terms, variable.entry);
                }
            }
        }
        let mut cone: Vec<Term> = cone.terms.into_iter().collect();
        cone.sort_unstable();
        for &position in loops {
            self.invariants.insert(position, guesses(terms, times, cycle(facts, position), &cone));
        }

        // An obligation needs another look only once an invariant that it may use has gone.
        let mut pending: BTreeSet<(usize, usize, bool)> = BTreeSet::new();
        let all = |facts: &[Fact], position| {
            let Loop { entered, repeated, .. } = cycle(facts, position);
            [(entered.known, position, false), (repeated.known, position, true)]
        };
        pending.extend(loops.iter().flat_map(|&position| all(&self.formula.facts, position)));
        while let Some((_, position, is_repeat)) = pending.pop_first() {
            if self.weaken(position, is_repeat) {
                let checks = loops.iter().flat_map(|&other| all(&self.formula.facts, other));
                pending.extend(checks.filter(|check| check.0 > position));
            }
        }
    }

    /// Drops the loop's invariants that may fail on entry, or after an iteration. Says whether there were any.
    fn weaken(&mut self, position: usize, is_repeat: bool) -> bool {
        let Loop { entered, repeated, .. } = *cycle(&self.formula.facts, position);
        let when = if is_repeat { repeated } else { entered };
        let needed = |invariant: &Invariant| if is_repeat { invariant.next } else { invariant.entry };
        let count = self.invariants[&position].len();
        let mut groups = vec![self.invariants[&position].clone()];
        while let Some(mut group) = groups.pop() {
            let terms = &mut self.formula.terms;
            let holds = terms.all(group.iter().map(needed));
            let condition = terms.ite(holds, Term::FALSE, when.condition);
            let query = self.with_facts(Obligation { condition, ..when }).0;
            let failed: Vec<Invariant> = match self.ask(query) {
                Answer::Unsat => continue,
                Answer::Sat(model) => {
                    let mut values = Evaluator::new(&model);
                    group.extract_if(.., |it| values.eval(&self.formula.terms, needed(it)) == 0).collect()
                }
                Answer::Unknown if group.len() > 1 && self.work_left > 0 => {
                    groups.push(group.split_off(group.len() / 2));
                    groups.push(group);
                    continue;
                }
                Answer::Unknown => std::mem::take(&mut group),
            };
            // A model that shows no failure would be the solver's error, and must not go round for ever.
            let failed = if failed.is_empty() { std::mem::take(&mut group) } else { failed };
            self.invariants.entry(position).or_default().retain(|invariant| !failed.contains(invariant));
            groups.push(group);
        }
        self.invariants[&position].len() < count
    }

    /// The condition, with the earlier facts that bear on it, and the loops among those.
    fn with_facts(&mut self, goal: Obligation) -> (Term, BTreeSet<usize>) {
        let Formula { terms, facts, .. } = &mut self.formula;
        let (mut query, mut cone, mut loops) = (goal.condition, Cone::default(), BTreeSet::new());
        cone.add(terms, query);
        for (position, fact) in facts[..goal.known].iter().enumerate().rev() {
            let (when, holds) = match fact {
                &Fact::Assumed { when, holds } if cone.shares_variable(terms, holds) => (when, holds),
                Fact::Loop(Some(cycle)) if cycle.variables.iter().any(|it| cone.terms.contains(&it.start)) => {
                    loops.insert(position);
                    let invariants = self.invariants.get(&position).into_iter().flatten();
                    cycle.variables.iter().for_each(|it| {
                        if cone.terms.contains(&it.start) {
                            cone.add(terms, it.entry);
                        }
                    });
                    (cycle.entered.condition, terms.all(invariants.map(|invariant| invariant.start)))
                }
                _ => continue,
            };
            let fact = terms.ite(when, holds, Term::TRUE);
            cone.add(terms, fact);
            query = terms.and(query, fact);
        }
        (query, loops)
    }

    fn ask(&mut self, query: Term) -> Answer {
        let terms = &self.formula.terms;
        if query == Term::FALSE {
            return Answer::Unsat;
        }
        let mut cone = Cone::default();
        cone.add(terms, query);
        let Some(left) = self.work_left.checked_sub(TERM_WORK * cone.terms.len() as u64 + 100) else {
            self.work_left = 0;
            return Answer::Unknown;
        };
        let (answer, layer) = solve(terms, query, &Model::new(), if left >= Z3_WORK { RLIMIT } else { 0 });
        let cost = match (layer, &answer) {
            (Layer::Z3, Answer::Unknown) => 4 * Z3_WORK,
            (Layer::Z3, _) => Z3_WORK,
            _ => 0,
        };
        self.work_left = left.saturating_sub(cost);
        answer
    }

    /// The tests and loops without which the faults could not be ruled out, as far as the work left can tell.
    pub(super) fn grounds(&mut self) -> Grounds {
        let mut grounds = Grounds::default();
        let mut queries = Vec::new();
        for fault in self.formula.faults.clone() {
            let (query, loops) = self.with_facts(fault);
            let used = loops.into_iter().filter(|it| self.invariants.get(it).is_some_and(|it| !it.is_empty()));
            grounds.loops.extend(used.map(|position| cycle(&self.formula.facts, position).loc));
            queries.push(query);
        }
        let mut query = self.formula.terms.any(queries);
        let mut cone = Cone::default();
        cone.add(&self.formula.terms, query);
        let mut tests: Vec<Term> = cone.terms.into_iter().filter(|it| self.formula.tests.contains_key(it)).collect();
        tests.sort_unstable();
        for (spare, &test) in (self.formula.times.len() as u32..).zip(tests.iter().rev().take(EXPLAINED_TESTS)) {
            let terms = &mut self.formula.terms;
            let mut freed = FxHashMap::from_iter([(test, terms.var(Var(spare), 1))]);
            let without = substitute(terms, query, &mut freed);
            match self.ask(without) {
                Answer::Unsat if tests.iter().all(|it| *it == test || freed.get(it).is_none_or(|now| now == it)) => {
                    query = without;
                }
                Answer::Sat(_) => _ = grounds.tests.insert(self.formula.tests[&test]),
                _ => {}
            }
        }
        grounds
    }
}

fn cycle(facts: &[Fact], position: usize) -> &Loop {
    match &facts[position] {
        Fact::Loop(Some(cycle)) => cycle,
        _ => unreachable!("the fact is a loop's"),
    }
}

/// Some terms, with all that they are made of.
#[derive(Default)]
struct Cone {
    terms: FxHashSet<Term>,
}

impl Cone {
    fn add(&mut self, terms: &Terms, root: Term) {
        let mut pending = vec![root];
        while let Some(term) = pending.pop() {
            if self.terms.insert(term) {
                pending.extend(terms.node(term).operands());
            }
        }
    }

    fn shares_variable(&self, terms: &Terms, root: Term) -> bool {
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        while let Some(term) = pending.pop() {
            if self.terms.contains(&term) && terms.as_const(term).is_none() {
                return true;
            }
            pending.extend(terms.node(term).operands().filter(|&operand| seen.insert(operand)));
        }
        false
    }
}
