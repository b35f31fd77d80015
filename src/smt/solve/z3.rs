//! The last resort, and the only use of Z3.

use z3::ast::{Ast, BV, Bool};
use z3::{Config, Params, SatResult, Solver, Tactic};

use super::Answer;
use super::query::Query;
use crate::smt::{BinOp, CmpOp, Model, Node, Term, Terms};

/// Z3 recurses over terms, and `rlimit` does not count the work of taking them in.
const MAX_DEPTH: u32 = 2_000;
const MAX_TERMS: usize = 50_000;
/// Evaluations of a term that may be spent on moving a model back towards the hint.
const RESTORING_WORK: usize = 200_000;

pub(super) fn solve(query: &Query, rlimit: u32) -> Answer {
    let literals = query.terms.top_literals(query.goal);
    if query.goal.index() > MAX_TERMS || depth(query, &literals) > MAX_DEPTH {
        return Answer::Unknown;
    }
    let answer = with_solver(rlimit, |solver| {
        let mut translated = Vec::new();
        for term in query.cone() {
            translated.push(translate(&query.terms, term, &translated));
        }
        for &(term, holds) in &literals {
            let condition = translated[term.index()].boolean();
            solver.assert(if holds { condition } else { condition.not() });
        }
        match solver.check() {
            SatResult::Sat => read_model(query, solver, &translated).map_or(Answer::Unknown, Answer::Sat),
            SatResult::Unsat => Answer::Unsat,
            SatResult::Unknown => Answer::Unknown,
        }
    });
    if let Answer::Sat(model) = answer { Answer::Sat(towards_hint(query, model)) } else { answer }
}

/// Models and cut-offs depend on all that a context has seen, so each use gets a new one.
pub(in crate::smt) fn with_solver<R: Send + Sync>(rlimit: u32, f: impl Fn(&Solver) -> R + Send + Sync) -> R {
    z3::with_z3_config(&Config::new(), || {
        let solver = Tactic::new("smt").solver();
        let mut params = Params::new();
        params.set_u32("rlimit", rlimit);
        // Or Z3 takes over the process's handler of SIGINT while it runs.
        params.set_bool("ctrl_c", false);
        solver.set_params(&params);
        f(&solver)
    })
}

fn depth(query: &Query, literals: &[(Term, bool)]) -> u32 {
    let mut depths: Vec<u32> = Vec::new();
    for term in query.cone() {
        depths.push(query.terms.node(term).operands().map(|operand| depths[operand.index()] + 1).max().unwrap_or(0));
    }
    literals.iter().map(|(term, _)| depths[term.index()]).max().unwrap_or(0)
}

fn read_model(query: &Query, solver: &Solver, translated: &[Value]) -> Option<Model> {
    let found = solver.get_model()?;
    let mut model = Model::new();
    for term in query.cone() {
        if let Node::Var(var) = query.terms.node(term) {
            model.set(var, found.eval(&translated[term.index()].bits(), true)?.as_u64()?);
        }
    }
    Some(model)
}

fn towards_hint(query: &Query, mut model: Model) -> Model {
    let changed: Vec<_> = query.hint.iter().filter(|&&(var, hinted)| model.get(var) != hinted).collect();
    for &(var, hinted) in changed.into_iter().take(RESTORING_WORK / query.hinted.len()) {
        let found = model.get(var);
        model.set(var, hinted);
        if !query.holds(&model) {
            model.set(var, found);
        }
    }
    model
}

/// Z3 tells booleans from vectors of one bit, and is faster on booleans.
enum Value {
    Boolean(Bool),
    Bits(BV),
}

impl Value {
    fn boolean(&self) -> Bool {
        match self {
            Value::Boolean(boolean) => boolean.clone(),
            Value::Bits(bit) => bit._eq(BV::from_u64(1, 1)),
        }
    }

    fn bits(&self) -> BV {
        match self {
            Value::Boolean(boolean) => boolean.ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1)),
            Value::Bits(bits) => bits.clone(),
        }
    }
}

fn translate(terms: &Terms, term: Term, translated: &[Value]) -> Value {
    let boolean = |operand: Term| translated[operand.index()].boolean();
    let bits = |operand: Term| translated[operand.index()].bits();
    match (terms.node(term), terms.width(term)) {
        (Node::Var(var), 1) => Value::Boolean(Bool::new_const(format!("v{}", var.0))),
        (Node::Not(a), 1) => Value::Boolean(boolean(a).not()),
        (Node::Binary(BinOp::And, a, b), 1) => Value::Boolean(Bool::and(&[boolean(a), boolean(b)])),
        (Node::Binary(BinOp::Or, a, b), 1) => Value::Boolean(Bool::or(&[boolean(a), boolean(b)])),
        (Node::Ite(c, a, b), 1) => Value::Boolean(boolean(c).ite(&boolean(a), &boolean(b))),
        (Node::Compare(op, a, b), _) => Value::Boolean(compare(op, &bits(a), &bits(b))),
        (Node::Const(value, _), width) => Value::Bits(BV::from_u64(value, width)),
        (Node::Var(var), width) => Value::Bits(BV::new_const(format!("v{}", var.0), width)),
        (Node::Not(a), _) => Value::Bits(bits(a).bvnot()),
        (Node::Binary(op, a, b), _) => Value::Bits(binary(op, &bits(a), &bits(b))),
        (Node::Ite(c, a, b), _) => Value::Bits(boolean(c).ite(&bits(a), &bits(b))),
        (Node::ZeroExtend(a), width) => Value::Bits(bits(a).zero_ext(width - terms.width(a))),
        (Node::SignExtend(a), width) => Value::Bits(bits(a).sign_ext(width - terms.width(a))),
        (Node::Extract(a, low), width) => Value::Bits(bits(a).extract(u32::from(low) + width - 1, low.into())),
        (Node::Concat(high, low), _) => Value::Bits(bits(high).concat(bits(low))),
    }
}

pub(in crate::smt) fn compare(op: CmpOp, a: &BV, b: &BV) -> Bool {
    match op {
        CmpOp::Eq => a._eq(b),
        CmpOp::ULt => a.bvult(b),
        CmpOp::SLt => a.bvslt(b),
    }
}

pub(in crate::smt) fn binary(op: BinOp, a: &BV, b: &BV) -> BV {
    match op {
        BinOp::Add => a.bvadd(b),
        BinOp::Sub => a.bvsub(b),
        BinOp::Mul => a.bvmul(b),
        BinOp::UDiv => a.bvudiv(b),
        BinOp::SDiv => a.bvsdiv(b),
        BinOp::URem => a.bvurem(b),
        BinOp::SRem => a.bvsrem(b),
        BinOp::And => a.bvand(b),
        BinOp::Or => a.bvor(b),
        BinOp::Xor => a.bvxor(b),
        BinOp::Shl => a.bvshl(b),
        BinOp::LShr => a.bvlshr(b),
        BinOp::AShr => a.bvashr(b),
    }
}
