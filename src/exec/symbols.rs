//! The terms of one exploration, and arithmetic on values that have them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::byte_set::ByteSet;
use super::input::{Sources, Unknown};
use super::narrow::Narrower;
use super::value::Value;
use crate::ir::CompareOp;
use crate::smt::{BinOp, Node, Term, Terms, Var, mask, signed};

/// Terms outlive a run, so the same condition is the same term in the next, and what is known of it is kept.
pub(super) struct Symbols {
    pub terms: Terms,
    pub sources: Sources,
    unknowns: Vec<Unknown>,
    variables: FxHashMap<Unknown, Term>,
    supports: Vec<Option<Support>>,
    variable_lists: FxHashMap<Term, Rc<[Var]>>,
    byte_sets: FxHashMap<Term, ByteSet>,
    narrower: Narrower,
    /// The shadows of the results of operations.
    results: FxHashMap<(Operation, u64, u64), Term>,
    /// Effort spent on terms, in the budget's units.
    pub work: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Support {
    None,
    One(Var),
    Many,
}

/// An operator, its width, and which of its two operands are terms and not bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Operation(Operator, u8, [bool; 2]);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operator {
    Binary(BinOp),
    Compare(CompareOp),
    Resize,
    SignExtend,
}

/// Past this many, the results of operations are forgotten.
const MAX_RESULTS: usize = 200_000;
/// Larger terms, such as checksums, are not worth solving for: their values become opaque.
const MAX_TERM_SIZE: u32 = 600;
/// The cost of building one term, and of finding one that was built before.
const TERM_WORK: u64 = 12;
const RECALL_WORK: u64 = 4;

impl Symbols {
    pub(super) fn new() -> Symbols {
        Symbols {
            terms: Terms::new(),
            sources: Sources::default(),
            unknowns: Vec::new(),
            variables: FxHashMap::default(),
            supports: Vec::new(),
            variable_lists: FxHashMap::default(),
            byte_sets: FxHashMap::default(),
            narrower: Narrower::default(),
            results: FxHashMap::default(),
            work: 0,
        }
    }

    pub(super) fn variable(&mut self, unknown: Unknown) -> Term {
        self.work += 1;
        *self.variables.entry(unknown).or_insert_with(|| {
            self.unknowns.push(unknown);
            self.terms.var(Var(self.unknowns.len() as u32 - 1), unknown.width())
        })
    }

    pub(super) fn unknown(&self, var: Var) -> Unknown {
        self.unknowns[var.0 as usize]
    }

    /// The unknown that `value` is an unchanged copy of.
    pub(super) fn as_unknown(&self, value: Value) -> Option<Unknown> {
        if let Node::Var(var) = self.terms.node(value.term) { Some(self.unknown(var)) } else { None }
    }

    /// The term of a value that is not opaque, cut or zero-extended to `width`.
    pub(super) fn term(&mut self, value: Value, width: u32) -> Term {
        if value.has_term() { self.terms.resize(value.term, width) } else { self.terms.constant(value.bits, width) }
    }

    /// The value `bits`, shadowed by what `build` makes of the terms of `operands`, which have the given widths.
    pub(super) fn derive<const N: usize>(
        &mut self,
        bits: u64,
        operands: [(Value, u32); N],
        build: impl FnOnce(&mut Terms, [Term; N]) -> Term,
    ) -> Value {
        if operands.iter().all(|(value, _)| value.is_concrete()) {
            return Value::of(bits);
        }
        if operands.iter().any(|(value, _)| value.term == Value::OPAQUE) {
            return Value::with_term(bits, Value::OPAQUE);
        }
        let operands = operands.map(|(value, width)| self.term(value, width));
        let term = build(&mut self.terms, operands);
        self.shadowed(bits, term)
    }

    pub(super) fn shadowed(&mut self, bits: u64, term: Term) -> Value {
        self.work += TERM_WORK;
        match self.terms.as_const(term) {
            Some(_) => Value::of(bits),
            None if self.terms.size(term) > MAX_TERM_SIZE => Value::with_term(bits, Value::OPAQUE),
            None => Value::with_term(bits, term),
        }
    }

    /// The value `bits`, shadowed as `compute` shadows it. Runs mostly repeat each other, so that is seldom called.
    #[inline(always)]
    fn remembered(
        &mut self,
        bits: u64,
        (operator, width, operands): (Operator, u32, [Value; 2]),
        compute: impl FnOnce(&mut Symbols) -> Value,
    ) -> Value {
        if !operands.iter().any(|operand| operand.has_term()) {
            let is_concrete = operands.iter().all(|operand| operand.is_concrete());
            return Value::with_term(bits, if is_concrete { Value::CONCRETE } else { Value::OPAQUE });
        }
        let [a, b] = operands.map(|value| if value.is_concrete() { value.bits } else { value.term.index() as u64 });
        let key = (Operation(operator, width as u8, operands.map(Value::is_concrete)), a, b);
        if let Some(&term) = self.results.get(&key) {
            self.work += RECALL_WORK;
            return Value::with_term(bits, term);
        }
        if self.results.len() >= MAX_RESULTS {
            self.results.clear();
        }
        let result = compute(self);
        self.results.insert(key, result.term);
        result
    }

    pub(super) fn binary(&mut self, op: BinOp, a: Value, b: Value, width: u32) -> Value {
        let bits = op.apply(a.bits & mask(width), b.bits & mask(width), width);
        self.remembered(bits, (Operator::Binary(op), width, [a, b]), |symbols| {
            let a = match op {
                _ if !b.is_concrete() => a,
                BinOp::And => symbols.narrowed(a, b.bits),
                BinOp::Shl if b.bits < 64 => symbols.narrowed(a, mask(width) >> b.bits),
                BinOp::LShr if b.bits < 64 => symbols.narrowed(a, mask(width) << b.bits),
                _ => a,
            };
            symbols.derive(bits, [(a, width), (b, width)], |terms, [a, b]| terms.binary(op, a, b))
        })
    }

    /// `value`, with a term that is right only for the `wanted` bits.
    fn narrowed(&mut self, value: Value, wanted: u64) -> Value {
        if !value.has_term() {
            return value;
        }
        let before = self.narrower.effort();
        let term = self.narrower.narrow(&mut self.terms, value.term, wanted);
        self.work += TERM_WORK * (self.narrower.effort() - before) as u64;
        self.shadowed(value.bits, term)
    }

    pub(super) fn compare(&mut self, op: CompareOp, a: Value, b: Value, width: u32) -> Value {
        let bits = holds(op, a.bits & mask(width), b.bits & mask(width), width).into();
        let build = |terms: &mut Terms, [a, b]: [Term; 2]| match op {
            CompareOp::Eq => terms.eq(a, b),
            CompareOp::Ne => terms.ne(a, b),
            CompareOp::ULt => terms.ult(a, b),
            CompareOp::ULe => terms.ule(a, b),
            CompareOp::SLt => terms.slt(a, b),
            CompareOp::SLe => terms.sle(a, b),
        };
        self.remembered(bits, (Operator::Compare(op), width, [a, b]), |symbols| {
            symbols.derive(bits, [(a, width), (b, width)], build)
        })
    }

    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value, width: u32) -> Value {
        let chosen = if condition.bits != 0 { a } else { b };
        if condition.is_concrete() {
            return chosen;
        }
        self.derive(chosen.bits, [(condition, 1), (a, width), (b, width)], |terms, [c, a, b]| terms.ite(c, a, b))
    }

    pub(super) fn resize(&mut self, value: Value, width: u32) -> Value {
        let bits = value.bits & mask(width);
        let resized = self.remembered(bits, (Operator::Resize, width, [value, Value::ZERO]), |symbols| {
            let is_cut = width < symbols.terms.width(value.term);
            let kept = if is_cut { symbols.narrowed(value, mask(width)) } else { value };
            symbols.derive(bits, [(kept, width)], |_, [term]| term)
        });
        Value { unset: value.unset & mask(width), ..resized }
    }

    pub(super) fn sign_extend(&mut self, value: Value, from: u32, to: u32) -> Value {
        let extend = |bits| signed(bits, from) as u64 & mask(to);
        let (bits, operands) = (extend(value.bits), [value, Value::of(from.into())]);
        let extended = self.remembered(bits, (Operator::SignExtend, to, operands), |symbols| {
            symbols.derive(bits, [(value, from)], |terms, [term]| terms.sign_extend(term, to))
        });
        Value { unset: extend(value.unset), ..extended }
    }

    /// The sum of two sizes or addresses.
    pub(super) fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Add, a, b, 64)
    }

    pub(super) fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Sub, a, b, 64)
    }

    pub(super) fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Mul, a, b, 64)
    }

    pub(super) fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::And, a, b, 1)
    }

    pub(super) fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinOp::Or, a, b, 1)
    }

    /// Whether the byte `value` is in one of the inclusive `ranges`.
    pub(super) fn is_among(&mut self, value: Value, ranges: &[(u8, u8)]) -> Value {
        let bits = ranges.iter().any(|&(low, high)| (low..=high).contains(&(value.bits as u8))).into();
        self.derive(bits, [(value, 8)], |terms, [byte]| {
            ranges.iter().fold(Term::FALSE, |any, &(low, high)| {
                let (distance, span) = (terms.add_const(byte, -i64::from(low)), terms.constant((high - low).into(), 8));
                let is_within = terms.ule(distance, span);
                terms.or(any, is_within)
            })
        })
    }

    /// The one input byte that `term` depends on, if it depends on nothing else.
    pub(super) fn sole_byte(&mut self, term: Term) -> Option<Var> {
        self.sole_variable(term).filter(|&var| self.unknown(var).width() == 8)
    }

    pub(super) fn sole_variable(&mut self, term: Term) -> Option<Var> {
        if let Support::One(var) = self.support(term) { Some(var) } else { None }
    }

    fn support(&mut self, term: Term) -> Support {
        if let Some(&Some(support)) = self.supports.get(term.index()) {
            return support;
        }
        let support = match self.terms.node(term) {
            Node::Var(var) => Support::One(var),
            node => node.operands().fold(Support::None, |all, operand| match (all, self.support(operand)) {
                (Support::None, support) | (support, Support::None) => support,
                (all, support) if all == support => all,
                _ => Support::Many,
            }),
        };
        self.supports.resize(self.terms.len(), None);
        self.supports[term.index()] = Some(support);
        support
    }

    /// The variables in `term`, oldest first.
    pub(super) fn variables_of(&mut self, term: Term) -> Rc<[Var]> {
        if let Some(known) = self.variable_lists.get(&term) {
            return known.clone();
        }
        let (mut found, mut pending) = (Vec::new(), vec![term]);
        while let Some(next) = pending.pop() {
            self.work += 1;
            match self.support(next) {
                Support::None => {}
                Support::One(var) => found.push(var),
                Support::Many => pending.extend(self.terms.node(next).operands()),
            }
        }
        found.sort_unstable();
        found.dedup();
        self.variable_lists.entry(term).or_insert(found.into()).clone()
    }

    /// The values of its sole byte for which `condition` holds.
    pub(super) fn byte_set(&mut self, condition: Term) -> ByteSet {
        if let Some(&known) = self.byte_sets.get(&condition) {
            return known;
        }
        let set = match self.terms.node(condition) {
            Node::Not(inner) => !self.byte_set(inner),
            _ => {
                self.work += 32 * u64::from(self.terms.size(condition).min(16));
                ByteSet::of(|byte| self.evaluate(condition, &|_| byte.into()) != 0)
            }
        };
        self.byte_sets.insert(condition, set);
        set
    }

    /// Terms are small enough to walk as trees, which beats remembering shared parts.
    pub(super) fn evaluate(&self, term: Term, value_of: &impl Fn(Var) -> u64) -> u64 {
        let (of, width) = (|term| self.evaluate(term, value_of), |term| self.terms.width(term));
        let value = match self.terms.node(term) {
            Node::Const(value, _) => value,
            Node::Var(var) => value_of(var),
            Node::Not(a) => !of(a),
            Node::Binary(op, a, b) => op.apply(of(a), of(b), width(a)),
            Node::Compare(op, a, b) => op.holds(of(a), of(b), width(a)).into(),
            Node::Ite(condition, a, b) => of(if of(condition) != 0 { a } else { b }),
            Node::ZeroExtend(a) => of(a),
            Node::SignExtend(a) => signed(of(a), width(a)) as u64,
            Node::Extract(a, low) => of(a) >> low,
            Node::Concat(high, low) => of(high) << width(low) | of(low),
        };
        value & mask(width(term))
    }

    /// Splits `condition` into parts that must all hold.
    pub(super) fn conjuncts(&mut self, condition: Term, parts: &mut Vec<Term>) {
        let halves = match self.terms.node(condition) {
            _ if self.support(condition) != Support::Many => None,
            Node::Binary(BinOp::And, a, b) => Some([a, b]),
            Node::Not(denied) => match self.terms.node(denied) {
                Node::Binary(BinOp::Or, a, b) => Some([a, b].map(|half| self.terms.not(half))),
                _ => None,
            },
            _ => None,
        };
        match halves {
            Some(halves) => halves.into_iter().for_each(|half| self.conjuncts(half, parts)),
            None => parts.push(condition),
        }
    }
}

#[inline(always)]
pub(super) fn holds(op: CompareOp, a: u64, b: u64, width: u32) -> bool {
    match op {
        CompareOp::Eq => a == b,
        CompareOp::Ne => a != b,
        CompareOp::ULt => a < b,
        CompareOp::ULe => a <= b,
        CompareOp::SLt => signed(a, width) < signed(b, width),
        CompareOp::SLe => signed(a, width) <= signed(b, width),
    }
}
