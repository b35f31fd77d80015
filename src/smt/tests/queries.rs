//! The kinds of query that the two stages ask, which must not reach Z3.

use super::random::{Random, assert_equivalent};
use crate::smt::{Answer, BinOp, Layer, Model, Term, Terms, Var, decide_cheaply, solve};

fn satisfy(terms: &Terms, goal: Term, hint: &Model) -> Model {
    match decide_cheaply(terms, goal, hint) {
        Answer::Sat(model) => model,
        other => panic!("{other:?}: {}", terms.display(goal)),
    }
}

/// Walks a made-up function as gating does: branches on its variables, and merges them with `ite`s.
struct Function {
    terms: Terms,
    random: Random,
    inputs: u32,
}

impl Function {
    fn value(&mut self, locals: &[Term]) -> Term {
        match self.random.below(6) {
            0 | 1 => self.terms.constant(self.random.below(5) as u64, 32),
            2 => self.terms.add_const(self.random.pick(locals), self.random.pick(&[1, -1, 4])),
            3 => self.random.pick(locals),
            _ => {
                self.inputs += 1;
                self.terms.var(Var(self.inputs), 32)
            }
        }
    }

    fn test(&mut self, locals: &[Term]) -> Term {
        let (a, b) = (self.random.pick(locals), self.value(locals));
        match self.random.below(5) {
            0 | 1 => self.terms.eq(a, b),
            2 => self.terms.slt(a, b),
            3 => self.terms.ult(b, a),
            _ => {
                let flag = self.terms.constant(1 << self.random.below(6), 32);
                let masked = self.terms.and(a, flag);
                self.terms.is_zero(masked)
            }
        }
    }

    /// The condition of getting through `statements` more from `reached`.
    fn run(&mut self, mut reached: Term, locals: &mut [Term], statements: usize, depth: u32) -> Term {
        for _ in 0..statements {
            if depth == 0 || self.random.below(3) == 0 {
                locals[self.random.below(locals.len())] = self.value(locals);
                continue;
            }
            let test = self.test(locals);
            let (taken, skipped) = (self.terms.and(reached, test), self.terms.ite(test, Term::FALSE, reached));
            if self.random.below(5) == 0 && self.terms.as_const(test).is_none() {
                reached = skipped;
                continue;
            }
            let mut inner = locals.to_vec();
            let through = self.run(taken, &mut inner, 3, depth - 1);
            locals.iter_mut().zip(inner).for_each(|(local, changed)| *local = self.terms.ite(test, changed, *local));
            reached = self.terms.or(through, skipped);
        }
        reached
    }
}

#[test]
fn path_conditions_are_decided_cheaply() {
    let (mut refuted, mut unknown) = (Vec::new(), 0);
    for seed in 0..400 {
        let mut function = Function { terms: Terms::new(), random: Random(seed), inputs: 8 };
        let mut locals: Vec<_> = (0..8).map(|index| function.terms.var(Var(index), 32)).collect();
        let reached = function.run(Term::TRUE, &mut locals, 2 + seed as usize % 60, 3);
        let faults = [function.test(&locals), function.test(&locals), reached];
        let goal = function.terms.all(faults);
        match decide_cheaply(&function.terms, goal, &Model::new()) {
            Answer::Sat(model) => assert_eq!(model.eval(&function.terms, goal), 1),
            Answer::Unsat => refuted.push(((function.terms, goal), (Terms::new(), Term::FALSE))),
            Answer::Unknown => unknown += 1,
        }
    }
    assert!(unknown <= 20, "{unknown} of 400 are unknown");
    refuted.retain(|((terms, goal), _)| terms.size(*goal) < 2_000);
    assert_equivalent(&refuted);
}

/// That the first `digits` bytes are digits, and the number that they spell.
fn parse_number(t: &mut Terms, digits: u32) -> (Term, Term) {
    let (mut valid, mut number, ten) = (Term::TRUE, t.constant(0, 32), t.constant(10, 32));
    for position in 0..digits {
        let byte = t.var(Var(position), 8);
        let wide = t.sign_extend(byte, 32);
        let digit = t.add_const(wide, -i64::from(b'0'));
        let (is_digit, shifted) = (t.ult(digit, ten), t.binary(BinOp::Mul, number, ten));
        (valid, number) = (t.and(valid, is_digit), t.add(shifted, digit));
    }
    (valid, number)
}

#[test]
fn parsed_numbers_are_inverted() {
    for text in ["42", "7", "1000", "65536", "31337420", "999999999"] {
        let mut t = Terms::new();
        let (valid, number) = parse_number(&mut t, text.len() as u32);
        let wanted = t.constant(text.parse().unwrap(), 32);
        let hint = (0..12).map(|position| (Var(position), b'1'.into())).collect();
        let equal = t.eq(number, wanted);
        let goal = t.and(valid, equal);
        let found: Vec<u8> = satisfy(&t, goal, &hint).iter().map(|(_, byte)| byte as u8).collect();
        assert_eq!(&found[..text.len()], text.as_bytes());
        assert!(found[text.len()..].iter().all(|&byte| byte == b'1'), "bytes outside the goal keep their hint");

        let (modulus, residue) = (t.constant(7, 32), t.constant(3, 32));
        let remainder = t.binary(BinOp::SRem, number, modulus);
        let conditions = [valid, t.eq(remainder, residue), t.slt(number, wanted)];
        let goal = t.all(conditions);
        satisfy(&t, goal, &hint);
    }
}

#[test]
fn cycles_of_comparisons_are_refuted() {
    let mut t = Terms::new();
    let [x, y, z] = [0, 1, 2].map(|index| t.var(Var(index), 64));
    let next = t.add_const(x, 1);
    let (xz, yz) = (t.binary(BinOp::Mul, z, x), t.binary(BinOp::Mul, z, y));
    let cycles = [
        [t.slt(x, y), t.sle(y, z), t.eq(z, x)],
        [t.ult(x, y), t.ult(y, next), Term::TRUE],
        [t.ule(x, y), t.ule(y, x), t.ne(x, y)],
        [t.eq(x, y), t.eq(y, z), t.ne(x, z)],
        [t.eq(x, y), t.ne(xz, yz), Term::TRUE],
    ];
    for conditions in cycles {
        let goal = t.all(conditions);
        assert_eq!(decide_cheaply(&t, goal, &Model::new()), Answer::Unsat, "{}", t.display(goal));
    }
}

#[test]
fn z3_takes_the_rest_within_its_limit() {
    let mut t = Terms::new();
    let [x, y, free] = [0, 1, 2].map(|index| t.var(Var(index), 16));
    let [wide_x, wide_y] = [x, y].map(|factor| t.zero_extend(factor, 32));
    let (product, semiprime) = (t.binary(BinOp::Mul, wide_x, wide_y), t.constant(50_021 * 60_013, 32));
    let (sum, five) = (t.add(free, x), t.constant(5, 16));
    let conditions = [t.eq(product, semiprime), t.eq(sum, five)];
    let goal = t.all(conditions);
    assert_eq!(solve(&t, goal, &Model::new(), 10), (Answer::Unknown, Layer::Z3));
    let (Answer::Sat(model), Layer::Z3) = solve(&t, goal, &Model::new(), 50_000_000) else { panic!("no factors") };
    assert_eq!(model.get(Var(0)).min(model.get(Var(1))), 50_021);
}

#[test]
fn deep_terms_need_no_deep_stack() {
    let mut t = Terms::new();
    let (mut value, mut reached) = (t.var(Var(0), 32), Term::TRUE);
    for level in 1..50_000 {
        let (c, reset, next) = (t.var(Var(level), 1), t.constant(level.into(), 32), t.add_const(value, 1));
        (value, reached) = (t.ite(c, reset, next), t.ite(c, Term::FALSE, reached));
    }
    let zero = t.is_zero(value);
    let goal = t.and(reached, zero);
    assert_eq!(t.size(goal).min(100_000), 100_000);
    assert!(t.display(goal).to_string().len() < 20_000);
    assert_eq!(satisfy(&t, goal, &Model::new()).get(Var(0)), (1 << 32) - 49_999);
}
