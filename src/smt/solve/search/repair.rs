//! Finds values for the variables: guesses within their bounds, then works back from each comparison that fails.

use smallvec::{SmallVec, smallvec};

use super::trail::{Conflict, Literal};
use super::{Search, Stop};
use crate::smt::node::inverse;
use crate::smt::{BinOp, CmpOp, Model, Node, Term, mask, signed};

/// After this many values for one variable, every other decision halves its range instead.
const ATTEMPTS_BEFORE_HALVING: u32 = 3;
/// Values are sought this often before the comparisons that still fail are abandoned.
const VALUE_ROUNDS: u32 = 20;

/// The needed terms under one guess. Booleans have the value they were given, whatever their operands say.
struct Guess {
    values: Vec<u64>,
    /// Whether a term depends, other than through a boolean, on a variable that is not yet fixed.
    movable: Vec<bool>,
}

impl Search<'_> {
    pub(super) fn choose_values(&mut self, needed: &[Term]) -> Result<Model, Stop> {
        let mut guess = Guess { values: self.hinted.to_vec(), movable: vec![false; self.hinted.len()] };
        let mut order_checked = false;
        loop {
            self.spend(1 + needed.len() / 4)?;
            let failing = self.evaluate(needed, &mut guess);
            if failing.is_empty() {
                return Ok(self.model(&guess));
            }
            if !std::mem::replace(&mut order_checked, true) {
                self.check_order(needed, &failing)?;
                self.value_rounds += 1;
                if self.value_rounds > VALUE_ROUNDS {
                    (self.value_rounds, self.is_exhaustive) = (0, false);
                    let conditions = failing.iter().flat_map(|&comparison| self.grounds(comparison));
                    return Err(Conflict(conditions.collect()).into());
                }
            }
            let mut progress = false;
            for comparison in failing {
                if let Some(literal) = self.find_repair(comparison, &guess)?.and_then(|(x, value)| self.trial(x, value))
                {
                    self.decide(literal)?;
                    progress = true;
                }
            }
            if !progress {
                return Err(Stop::GaveUp);
            }
        }
    }

    /// Guesses again, and returns the comparisons that do not have the value they were given.
    fn evaluate(&self, needed: &[Term], guess: &mut Guess) -> Vec<Term> {
        let mut failing = Vec::new();
        for &term in needed {
            let (index, bounds) = (term.index(), self.trail.bounds(term));
            let mut value =
                self.terms.compute(term, |_| bounds.nearest(self.hinted[index]), |x| guess.values[x.index()]);
            let movable = match self.terms.node(term) {
                Node::Var(_) => bounds.value().is_none(),
                Node::Ite(c, a, b) => guess.movable[if self.trail.truth(c) == Some(true) { a } else { b }.index()],
                node => node.operands().any(|operand| guess.movable[operand.index()]),
            };
            if bounds.width == 1 && !bounds.contains(value) {
                failing.push(term);
                value ^= 1;
            }
            (guess.values[index], guess.movable[index]) = (value, movable && bounds.width > 1);
        }
        failing
    }

    /// A comparison, and the conditions that select what it compares.
    fn grounds(&self, comparison: Term) -> Vec<Term> {
        let mut grounds = vec![comparison];
        for mut term in self.terms.node(comparison).operands() {
            while let Node::Ite(c, a, b) = self.terms.node(self.terms.split_offset(term).0) {
                grounds.push(c);
                term = if self.trail.truth(c) == Some(true) { a } else { b };
            }
        }
        grounds
    }

    fn model(&self, guess: &Guess) -> Model {
        let variable =
            |(term, &value)| if let Node::Var(var) = self.terms.node(term) { Some((var, value)) } else { None };
        self.terms.iter().zip(&guess.values).filter_map(variable).collect()
    }

    /// A variable under a failing comparison, and the value that would mend it if all else stayed as guessed.
    fn find_repair(&mut self, comparison: Term, guess: &Guess) -> Result<Option<(Term, u64)>, Stop> {
        let (mut term, mut wanted) = (comparison, guess.values[comparison.index()]);
        loop {
            self.spend(1)?;
            wanted = self.trail.bounds(term).nearest(wanted);
            match self.terms.node(term) {
                Node::Var(_) => return Ok(Some((term, wanted))),
                Node::Ite(c, a, b) => term = if self.trail.truth(c) == Some(true) { a } else { b },
                node => {
                    let movable = node.operands().enumerate().filter(|(_, operand)| guess.movable[operand.index()]);
                    let options = movable.map(|(position, operand)| {
                        let (value, works) = self.operand_value(term, position == 0, operand, wanted, guess);
                        let must_move = !self.trail.bounds(operand).contains(guess.values[operand.index()]);
                        ((must_move, works, (position + self.conflicts) % 2), operand, value)
                    });
                    let Some((_, operand, value)) = options.max() else { return Ok(None) };
                    (term, wanted) = (operand, value);
                }
            }
        }
    }

    /// A value for `operand` that brings `term` to `wanted`, and whether it at least brings it within its bounds.
    fn operand_value(&self, term: Term, first: bool, operand: Term, wanted: u64, guess: &Guess) -> (u64, bool) {
        let (node, width) = (self.terms.node(term), self.terms.width(operand));
        let own = guess.values[operand.index()];
        let other = node.operands().nth(first.into()).map_or(0, |other| guess.values[other.index()]);
        let candidates = match node {
            Node::Not(_) => smallvec![!wanted],
            Node::Binary(op, ..) => invert(op, first, wanted, own, other, width),
            Node::Compare(CmpOp::Eq, ..) if wanted == 1 => smallvec![other],
            Node::Compare(CmpOp::Eq, ..) => smallvec![other.wrapping_add(1), other.wrapping_sub(1)],
            Node::Compare(..) if first => smallvec![other.wrapping_sub(wanted)],
            Node::Compare(..) => smallvec![other.wrapping_add(wanted)],
            Node::Extract(_, low) => smallvec![own & !(mask(self.terms.width(term)) << low) | wanted << low],
            Node::Concat(_, low) if first => smallvec![wanted >> self.terms.width(low)],
            _ => smallvec![wanted],
        };
        let works = |&value: &u64| {
            let result =
                self.terms.compute(term, |_| 0, |x| if x == operand { value } else { guess.values[x.index()] });
            value != own && self.trail.bounds(term).contains(result)
        };
        let mut candidates = candidates.iter().map(|value| self.trail.bounds(operand).nearest(value & mask(width)));
        let fallback = candidates.clone().next().unwrap_or(own);
        candidates.find(works).map_or((fallback, false), |value| (value, true))
    }

    /// An open decision that moves `variable` towards `value`, unless it is fixed.
    fn trial(&mut self, variable: Term, value: u64) -> Option<Literal> {
        let bounds = *self.trail.bounds(variable);
        if bounds.value().is_some() {
            return None;
        }
        self.attempts[variable.index()] += 1;
        let attempts = self.attempts[variable.index()];
        if attempts <= ATTEMPTS_BEFORE_HALVING || attempts % 2 == 1 {
            // Values that the goal excludes come in short runs.
            let mut nearby = (0..16).map(|step| bounds.nearest(value.wrapping_add(step) & mask(bounds.width)));
            if let Some(equal) = nearby.find_map(|value| self.open_comparison(CmpOp::Eq, variable, value)) {
                return Some((equal, true));
            }
        }
        let middle = bounds.unsigned.0.midpoint(bounds.unsigned.1) + 1;
        self.open_comparison(CmpOp::ULt, variable, middle).map(|lower| (lower, value < middle))
    }

    /// The term `variable op value`, if it has no truth value yet.
    fn open_comparison(&mut self, op: CmpOp, variable: Term, value: u64) -> Option<Term> {
        let constant = self.terms.constant(value, self.terms.width(variable));
        let comparison = self.terms.intern(Node::Compare(op, variable, constant), 1);
        self.adopt_new_terms();
        self.trail.truth(comparison).is_none().then_some(comparison)
    }
}

/// Values to try, the likeliest first, for an operand that is now `own`, so that `op` gives `wanted`.
fn invert(op: BinOp, first: bool, wanted: u64, own: u64, other: u64, width: u32) -> SmallVec<[u64; 4]> {
    let apply = |op: BinOp, a, b| op.apply(a, b, width);
    match op {
        BinOp::Add => smallvec![wanted.wrapping_sub(other)],
        BinOp::Sub if first => smallvec![wanted.wrapping_add(other)],
        BinOp::Sub => smallvec![other.wrapping_sub(wanted)],
        BinOp::Xor => smallvec![wanted ^ other],
        BinOp::And => smallvec![own & !other | wanted],
        BinOp::Or => smallvec![own & other | wanted & !other],
        BinOp::Mul if other == 0 => smallvec![1],
        BinOp::Mul => {
            let (quotient, twos) = (apply(BinOp::SDiv, wanted, other), other.trailing_zeros());
            let wrapping = (wanted >> twos).wrapping_mul(inverse(other >> twos));
            smallvec![quotient, quotient.wrapping_add(1), quotient.wrapping_sub(1), wrapping]
        }
        BinOp::UDiv | BinOp::SDiv if first => smallvec![wanted.wrapping_mul(other)],
        BinOp::UDiv | BinOp::SDiv => smallvec![apply(op, other, wanted), 1, other.wrapping_add(1)],
        BinOp::URem | BinOp::SRem if first => {
            let same_quotient = own.wrapping_sub(apply(op, own, other)).wrapping_add(wanted);
            smallvec![same_quotient, same_quotient.wrapping_add(other), wanted]
        }
        BinOp::URem | BinOp::SRem => smallvec![signed(wanted, width).unsigned_abs() + 1, other.wrapping_sub(wanted)],
        BinOp::Shl if first => smallvec![apply(BinOp::LShr, wanted, other)],
        BinOp::LShr | BinOp::AShr if first => smallvec![apply(BinOp::Shl, wanted, other)],
        BinOp::Shl | BinOp::LShr | BinOp::AShr => (0..=width.into()).collect(),
    }
}
