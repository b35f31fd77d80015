//! Guesses at what holds whenever a loop goes round. The solver keeps only those that it can prove by induction.

use rustc_hash::{FxHashMap, FxHashSet};

use super::formula::{Loop, LoopVariable, Time};
use crate::smt::{BinOp, CmpOp, Node, Term, Terms, signed};

const MOST_GUESSES: usize = 120;

/// A condition on entry, at the start of any iteration, and at its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Invariant {
    pub entry: Term,
    pub start: Term,
    pub next: Term,
}

/// What a term's value can change with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    Fixed,
    Variables,
    Body,
}

/// `cone` is all that the goal and the loop's own conditions are made of, operands first.
pub(super) fn guesses(terms: &mut Terms, times: &[Time], cycle: &Loop, cone: &[Term]) -> Vec<Invariant> {
    let in_cone: FxHashSet<Term> = cone.iter().copied().collect();
    let is_own =
        |it: &&LoopVariable| matches!(terms.node(it.start), Node::Var(var) if times[var.0 as usize] >= cycle.began);
    let mut variables: Vec<LoopVariable> = Vec::new();
    for variable in cycle.variables.iter().filter(is_own) {
        if variables.iter().all(|known| known.start != variable.start) {
            variables.push(*variable);
        }
    }
    variables.retain(|variable| in_cone.contains(&variable.start));

    let mut dependence = FxHashMap::default();
    // The one variable that a term changes with, if there is just one.
    let mut sole: FxHashMap<Term, Option<LoopVariable>> = FxHashMap::default();
    let mut comparisons = Vec::new();
    for &term in cone {
        let own = variables.iter().copied().find(|variable| variable.start == term);
        let on = match terms.node(term) {
            _ if own.is_some() => Dependence::Variables,
            Node::Var(var) if times[var.0 as usize] >= cycle.began => Dependence::Body,
            node => node.operands().map(|operand| dependence[&operand]).max().unwrap_or(Dependence::Fixed),
        };
        dependence.insert(term, on);
        let mut inner = terms.node(term).operands().filter_map(|operand| sole.get(&operand).copied());
        let first = own.map(Some).or_else(|| inner.next());
        let is_sole = |first: Option<LoopVariable>| inner.all(|it| it.map(|it| it.start) == first.map(|it| it.start));
        sole.extend(first.map(|first| (term, Some(first).filter(|&first| { is_sole }(first)).flatten())));
        if let Node::Compare(op, a, b) = terms.node(term) {
            comparisons.push((term, op, a, b));
        }
    }

    let mut conditions = Vec::new();
    let mut invariants = Vec::new();
    let mut flags: Vec<[Term; 3]> = Vec::new();
    for &LoopVariable { entry, start, next, is_null } in &variables {
        flags.extend(is_null);
        if terms.width(start) == 1 {
            flags.push([entry, start, next]);
            continue;
        }
        let zero = terms.constant(0, terms.width(start));
        conditions.extend([terms.sle(zero, start), terms.sle(entry, start), terms.sle(start, entry)]);
        conditions.extend([terms.ule(entry, start), terms.ule(start, entry), terms.ne(start, zero)]);
        if let Some(step) = step(terms, start, next).map(i64::unsigned_abs).filter(|step| step % 2 == 0) {
            let low = step.trailing_zeros().min(terms.width(start));
            let [start, entry] = [start, entry].map(|term| terms.resize(term, low));
            conditions.push(terms.eq(start, entry));
        }
    }
    let mut atoms = Vec::new();
    for &(term, op, a, b) in comparisons.iter().rev() {
        if dependence[&term] == Dependence::Variables && terms.size(term) < 64 {
            atoms.push(term);
            conditions.extend([term, terms.not(term)]);
            conditions.extend([terms.ule(a, b), terms.ule(b, a), terms.sle(a, b), terms.sle(b, a)]);
        }
        for (side, bound) in [(a, b), (b, a)].into_iter().filter(|(_, bound)| dependence[bound] == Dependence::Fixed) {
            if let Some(Some(LoopVariable { start, .. })) =
                sole.get(&side).filter(|it| it.is_some_and(|it| terms.width(it.start) > 1))
            {
                let bound = terms.resize(bound, terms.width(*start));
                let op = if op == CmpOp::Eq { CmpOp::SLt } else { op };
                let above = terms.compare(op, bound, *start);
                conditions.extend([terms.compare(op, *start, bound), terms.not(above)]);
            }
        }
    }
    let counters: Vec<LoopVariable> =
        variables.iter().copied().filter(|it| terms.width(it.start) > 8).take(6).collect();
    for (position, one) in counters.iter().enumerate() {
        for other in &counters[..position] {
            conditions.extend(relations(terms, one, other));
        }
    }

    let mut substituted = [FxHashMap::default(), FxHashMap::default()];
    for variable in &variables {
        substituted[0].insert(variable.start, variable.entry);
        substituted[1].insert(variable.start, variable.next);
    }
    let mut in_time = |terms: &mut Terms, start: Term| {
        let [entry, next] = substituted.each_mut().map(|known| substitute(terms, start, known));
        [entry, start, next]
    };
    for &flag in &flags {
        invariants.push(flag.map(|it| terms.not(it)));
    }
    // Often another variable says whether one is set, or is not null.
    for &flag in &flags {
        for &atom in atoms.iter().take(8) {
            let atom = in_time(terms, atom);
            for holds in [atom, atom.map(|it| terms.not(it))] {
                invariants.push([0, 1, 2].map(|at| terms.ite(flag[at], holds[at], Term::TRUE)));
            }
        }
    }
    invariants.truncate(MOST_GUESSES / 2);
    invariants.extend(conditions.into_iter().map(|condition| in_time(terms, condition)));
    let mut seen = FxHashSet::default();
    invariants.retain(|&[entry, start, next]| {
        terms.as_const(start).is_none()
            && entry != Term::FALSE
            && next != Term::FALSE
            && seen.insert([entry, start, next])
    });
    invariants.into_iter().take(MOST_GUESSES).map(|[entry, start, next]| Invariant { entry, start, next }).collect()
}

/// The constant that each iteration adds.
fn step(terms: &Terms, start: Term, next: Term) -> Option<i64> {
    let (base, step) = terms.split_offset(next);
    (base == start && step != 0).then(|| signed(step, terms.width(start)))
}

/// Two counters keep in step, or one stays behind the other.
fn relations(terms: &mut Terms, one: &LoopVariable, other: &LoopVariable) -> Vec<Term> {
    let width = terms.width(one.start).max(terms.width(other.start));
    let [(a, a_entry), (b, b_entry)] =
        [one, other].map(|it| (terms.sign_extend(it.start, width), terms.sign_extend(it.entry, width)));
    let (a_moved, b_moved) = (terms.binary(BinOp::Sub, a, a_entry), terms.binary(BinOp::Sub, b, b_entry));
    let steps = match [one, other].map(|it| step(terms, it.start, it.next)) {
        [Some(one), Some(other)] => vec![(one, other)],
        _ => vec![(1, -1)],
    };
    let mut relations = vec![terms.sle(a, b), terms.sle(b, a), terms.ule(a, b), terms.ule(b, a)];
    for (a_step, b_step) in steps {
        let [a_step, b_step] = [a_step, b_step].map(|step| terms.constant(step as u64, width));
        let (left, right) = (terms.binary(BinOp::Mul, a_moved, b_step), terms.binary(BinOp::Mul, b_moved, a_step));
        relations.push(terms.eq(left, right));
    }
    relations
}

/// `known` holds the replacements, and then all that was rebuilt with them.
pub(super) fn substitute(terms: &mut Terms, root: Term, known: &mut FxHashMap<Term, Term>) -> Term {
    let mut pending = vec![(root, false)];
    while let Some((term, is_ready)) = pending.pop() {
        let node = terms.node(term);
        if is_ready {
            let replaced = node.map(|operand| known[&operand]);
            let rebuilt = if replaced == node { term } else { terms.rebuild(replaced, terms.width(term)) };
            known.insert(term, rebuilt);
        } else if !known.contains_key(&term) {
            pending.push((term, true));
            pending.extend(node.operands().map(|operand| (operand, false)));
        }
    }
    known[&root]
}
