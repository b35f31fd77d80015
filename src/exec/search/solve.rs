//! Finds an input that follows a path up to a fork, and then satisfies the fork's condition.
//!
//! Changing one unknown at a time settles nearly every query. The solver gets the rest, cut down to the constraints
//! that share unknowns with the condition.

use rustc_hash::FxHashSet;

use crate::exec::byte_set::ByteSet;
use crate::exec::input::{Input, Source, Unknown};
use crate::exec::path::mix;
use crate::exec::symbols::Symbols;
use crate::smt::{self, Answer, Layer, Model, Node, Term, Var, mask};

pub(super) enum Solution {
    /// The unknowns that change.
    Found(Vec<(Unknown, u64)>),
    Unsatisfiable,
    /// Any solution is a far longer input.
    TooLong,
    Unknown,
}

pub(super) struct Query<'q> {
    pub symbols: &'q mut Symbols,
    /// It satisfies `constraints`.
    pub input: &'q Input,
    pub constraints: &'q [Term],
    /// Picks among the solutions. With 0, the plainest.
    pub variety: u32,
    pub may_use_z3: bool,
}

/// In one step, an input grows to at most twice its length and this many bytes, and gains this many arguments.
const GROWTH: u64 = 2000;
const MORE_ARGUMENTS: u64 = 16;
/// How many unknowns of one condition are tried alone, and how many constraints a solver is given.
const MAX_TRIED: usize = 6;
const MAX_SLICE: usize = 120;
/// How many constraints a compromise tries to keep.
const MAX_COMPROMISES: usize = 12;
/// What trying the values of one unknown may cost.
const GUESSING_WORK: u64 = 15_000;
const Z3_RLIMIT: u32 = 150_000;
const Z3_WORK: u64 = 250_000;
/// Bytes that read well in a witness, and that a program is least likely to trip on.
const PLAIN_BYTES: &[u8] = b"abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ ";

type Changes = Vec<(Var, u64)>;

impl Query<'_> {
    pub(super) fn solve(&mut self, goal: Term) -> Solution {
        let mut parts = Vec::new();
        self.symbols.conjuncts(goal, &mut parts);
        let mut changes = Changes::new();
        for index in 0..parts.len() {
            if self.holds(parts[index], &changes) {
                continue;
            }
            let variables = self.symbols.variables_of(parts[index]);
            // The newest unknown is the least constrained, but of a pair of bytes the first is usually the low one.
            let mut untried: Vec<Var> = variables.iter().rev().take(MAX_TRIED).copied().collect();
            if untried.len() != 2 || self.variety % 2 == 1 {
                untried.reverse();
            }
            loop {
                let Some(var) = untried.pop() else { return self.ask_solver(goal) };
                let related = self.mentioning(var, &parts[..=index]);
                let domain = self.domain(var, &related);
                if domain.is_empty() {
                    return Solution::Unsatisfiable;
                }
                if self.change_alone(var, domain, parts[index], &related, &mut changes) {
                    break;
                }
            }
        }
        self.found(changes)
    }

    /// Where the path forbids `goal`, an input that meets it and as much of the path as it can, earliest part first.
    /// Its run takes a few branches differently, which often does no harm.
    pub(super) fn compromise(&mut self, goal: Term) -> Option<Vec<(Unknown, u64)>> {
        let (constraints, mut kept, mut dropped) = (self.constraints, Vec::new(), Vec::new());
        let mut best = self.solve_under(&kept, goal)?;
        let deadline = self.symbols.work + Z3_WORK;
        for _ in 0..MAX_COMPROMISES {
            if self.symbols.work > deadline {
                break;
            }
            let terms: Vec<Term> = best.iter().map(|&(unknown, _)| self.symbols.variable(unknown)).collect();
            let variables = terms.into_iter().filter_map(|term| self.symbols.sole_variable(term));
            let changes: Changes = variables.zip(best.iter().map(|change| change.1)).collect();
            let mut is_broken = |&term: &Term| {
                let is_changed = |var: &Var| changes.iter().any(|change| change.0 == *var);
                !dropped.contains(&term)
                    && self.symbols.variables_of(term).iter().any(is_changed)
                    && !self.holds(term, &changes)
            };
            let Some(broken) = constraints.iter().copied().find(&mut is_broken) else { break };
            kept.push(broken);
            match self.solve_under(&kept, goal) {
                Some(better) => best = better,
                None => dropped.extend(kept.pop()),
            }
        }
        Some(best)
    }

    /// For each of a few bytes, the least change to it alone that meets `goal`, whatever becomes of the path.
    pub(super) fn nudges(&mut self, goal: Term) -> Vec<(Unknown, u64)> {
        let mut flips: Vec<u64> = (1..256).collect();
        flips.sort_by_key(|flip| flip.count_ones());
        let variables = self.symbols.variables_of(goal);
        let nudge = |&var: &Var| {
            let unknown = Some(self.symbols.unknown(var)).filter(|unknown| unknown.width() == 8)?;
            let tries = (GUESSING_WORK / u64::from(self.symbols.terms.size(goal))) as usize;
            let now = self.input.value(unknown);
            let mut values = flips.iter().take(tries).map(|flip| now ^ flip);
            Some((unknown, values.find(|&value| self.holds(goal, &vec![(var, value)]))?))
        };
        variables.iter().take(MAX_TRIED).filter_map(nudge).collect()
    }

    fn solve_under(&mut self, constraints: &[Term], goal: Term) -> Option<Vec<(Unknown, u64)>> {
        let mut query = Query { symbols: self.symbols, constraints, ..*self };
        if let Solution::Found(values) = query.solve(goal) { Some(values) } else { None }
    }

    fn found(&self, changes: Changes) -> Solution {
        Solution::Found(changes.into_iter().map(|(var, value)| (self.symbols.unknown(var), value)).collect())
    }

    fn value(&self, var: Var, changes: &Changes) -> u64 {
        let changed = changes.iter().rfind(|change| change.0 == var);
        changed.map_or_else(|| self.input.value(self.symbols.unknown(var)), |change| change.1)
    }

    fn evaluate(&mut self, term: Term, changes: &Changes) -> u64 {
        self.symbols.work += u64::from(self.symbols.terms.size(term));
        self.symbols.evaluate(term, &|var| self.value(var, changes))
    }

    fn holds(&mut self, condition: Term, changes: &Changes) -> bool {
        self.evaluate(condition, changes) != 0
    }

    /// The constraints and `parts` that mention `var`, newest first, since those are the likeliest to fail.
    fn mentioning(&mut self, var: Var, parts: &[Term]) -> Vec<Term> {
        self.symbols.work += self.constraints.len() as u64 / 2;
        let all = self.constraints.iter().chain(parts).rev().copied();
        all.filter(|&term| match self.symbols.sole_variable(term) {
            Some(only) => only == var,
            None => self.symbols.variables_of(term).contains(&var),
        })
        .collect()
    }

    /// For a byte, the values that the conditions on it alone allow.
    fn domain(&mut self, var: Var, related: &[Term]) -> ByteSet {
        related.iter().fold(ByteSet::ALL, |domain, &term| match self.symbols.sole_byte(term) == Some(var) {
            true => domain & self.symbols.byte_set(term),
            false => domain,
        })
    }

    /// Adds to `changes` a value for `var` under which all of `related` hold, if it finds one.
    fn change_alone(&mut self, var: Var, domain: ByteSet, goal: Term, related: &[Term], changes: &mut Changes) -> bool {
        let unknown = self.symbols.unknown(var);
        let guesses =
            if unknown.width() == 8 { self.byte_guesses(var, domain) } else { self.number_guesses(var, goal, changes) };
        let unchecked: Vec<Term> =
            related.iter().copied().filter(|&term| self.symbols.sole_byte(term).is_none()).collect();
        let limit = self.limit(unknown);
        let deadline = self.symbols.work + GUESSING_WORK;
        for guess in guesses.into_iter().map(|guess| guess & mask(unknown.width())).filter(|&guess| guess <= limit) {
            changes.push((var, guess));
            if unchecked.iter().all(|&term| self.holds(term, changes)) {
                return true;
            }
            changes.pop();
            if self.symbols.work > deadline {
                break;
            }
        }
        false
    }

    fn byte_guesses(&self, var: Var, domain: ByteSet) -> Vec<u64> {
        let is_text =
            matches!(self.symbols.unknown(var), Unknown::Byte(source, _) if self.symbols.sources.get(source).is_text());
        let is_in_text =
            (domain.contains(b'1') || domain.contains(b' ')) && !domain.contains(b'z') && !domain.contains(1);
        let first: &[u8] = if self.variety.is_multiple_of(2) && (is_text || is_in_text) { PLAIN_BYTES } else { &[] };
        let start = if self.variety < 2 { 1 } else { mix((self.variety, var)) as u8 };
        let all = first.iter().copied().chain((0..=u8::MAX).map(|step| start.wrapping_add(step)));
        all.filter(|&byte| domain.contains(byte)).map(u64::from).collect()
    }

    /// What would solve `goal` if it were linear in `var`, then small numbers and edge cases.
    fn number_guesses(&mut self, var: Var, goal: Term, changes: &Changes) -> Vec<u64> {
        let (unknown, now) = (self.symbols.unknown(var), self.value(var, changes));
        let mut guesses = Vec::new();
        let mut pending = vec![goal];
        while let Some(term) = pending.pop().filter(|_| guesses.len() < 48) {
            match self.symbols.terms.node(term) {
                Node::Compare(_, a, b) => {
                    let gap = self.evaluate(b, changes).wrapping_sub(self.evaluate(a, changes));
                    let gap = smt::signed(gap, self.symbols.terms.width(a)) as u64;
                    let around = |exact: u64| [exact, exact.wrapping_add(1), exact.wrapping_sub(1)];
                    guesses.extend([now.wrapping_add(gap), now.wrapping_sub(gap)].into_iter().flat_map(around));
                }
                node => pending.extend(node.operands()),
            }
        }
        guesses.sort_by_key(|&guess| (guess as i64).unsigned_abs());
        // Loops and parsers get somewhere sooner if lengths and counts grow by more than they must.
        let leap = match unknown {
            Unknown::Length(_) => Some(now + now.clamp(4, 16) + now / 4),
            _ if self.limit(unknown) != u64::MAX => None,
            _ => (self.variety % 2 == 1).then(|| now.wrapping_mul(2).wrapping_add(2)),
        };
        let edges = (4..unknown.width()).step_by(1 + unknown.width() as usize / 33).map(|bit| 1 << bit);
        leap.into_iter().chain(guesses).chain(0..10).chain([u64::MAX]).chain(edges).collect()
    }

    fn limit(&self, unknown: Unknown) -> u64 {
        match unknown {
            Unknown::Length(_) => 2 * self.input.value(unknown) + GROWTH,
            Unknown::Number { source, .. } if *self.symbols.sources.get(source) == Source::ArgumentCount => {
                self.input.value(unknown) + MORE_ARGUMENTS
            }
            _ => u64::MAX,
        }
    }

    fn ask_solver(&mut self, goal: Term) -> Solution {
        let (whole, variables) = self.slice(goal);
        let (mut hint, mut bounded) = (Model::new(), whole);
        for &var in &variables {
            let unknown = self.symbols.unknown(var);
            hint.set(var, self.input.value(unknown));
            let (limit, terms) = (self.limit(unknown), &mut self.symbols.terms);
            let (value, limit) = (terms.var(var, unknown.width()), terms.constant(limit, unknown.width()));
            let fits = terms.ule(value, limit);
            bounded = terms.and(bounded, fits);
        }
        match self.answer(bounded, &hint) {
            Answer::Sat(model) => {
                let values = variables.into_iter().map(|var| (var, model.get(var)));
                self.found(values.filter(|&(var, value)| value != hint.get(var)).collect())
            }
            Answer::Unsat if bounded == whole || self.answer(whole, &hint) == Answer::Unsat => Solution::Unsatisfiable,
            Answer::Unsat => Solution::TooLong,
            Answer::Unknown => Solution::Unknown,
        }
    }

    fn answer(&mut self, goal: Term, hint: &Model) -> Answer {
        let (answer, layer) = smt::solve(&self.symbols.terms, goal, hint, if self.may_use_z3 { Z3_RLIMIT } else { 0 });
        let size = u64::from(self.symbols.terms.size(goal).min(3000));
        self.symbols.work += 300 + 30 * size + if layer == Layer::Z3 { Z3_WORK } else { 0 };
        answer
    }

    /// `goal` and the constraints that share variables with it, directly or not, and all those variables. Leaving some
    /// out keeps "unsatisfiable" true, and at worst makes a run diverge.
    fn slice(&mut self, goal: Term) -> (Term, Vec<Var>) {
        let mut variables = self.symbols.variables_of(goal).to_vec();
        let (mut taken, mut whole, mut next) = (FxHashSet::default(), goal, 0);
        while next < variables.len() && taken.len() < MAX_SLICE {
            for term in self.mentioning(variables[next], &[]).into_iter().take(MAX_SLICE / 3) {
                if taken.insert(term) {
                    whole = self.symbols.terms.and(whole, term);
                    let more: Vec<Var> =
                        self.symbols.variables_of(term).iter().copied().filter(|it| !variables.contains(it)).collect();
                    variables.extend(more);
                }
            }
            next += 1;
        }
        (whole, variables)
    }
}
