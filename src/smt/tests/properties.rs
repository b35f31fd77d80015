//! Every shortcut agrees with evaluation, and with Z3 on the expression as it was written.

use z3::ast::Ast;

use super::random::{Expressions, assert_equivalent, to_z3};
use crate::smt::bounds::Bounds;
use crate::smt::solve::z3::with_solver;
use crate::smt::{Answer, BinOp, Evaluator, Model, Node, Term, Terms, decide_cheaply, solve};

/// Z3 is quick on narrow vectors, and they have all the corner cases but the machine's own.
const NARROW: &[u32] = &[1, 2, 3, 5];
const WIDE: &[u32] = &[1, 8, 32, 64];

fn cases(count: u64) -> impl Iterator<Item = Expressions> {
    (0..count).map(|seed| Expressions::new(seed, if seed % 2 == 0 { NARROW } else { WIDE }))
}

#[test]
fn evaluation_agrees_with_z3() {
    with_solver(0, |_| {
        for mut case in cases(3000) {
            let width = case.width();
            let root = case.term(width, 2);
            let model = case.model();
            let mut ground = Terms::new();
            let mut copies = Default::default();
            case.raw.fold::<Term>(root, &mut copies, |term, copies| match case.raw.node(term) {
                Node::Var(var) => ground.constant(model.get(var), case.raw.width(term)),
                Node::Const(value, _) => ground.constant(value, case.raw.width(term)),
                node => ground.intern(node.map(|operand| copies[&operand]), case.raw.width(term)),
            });
            let expected = to_z3(&ground, copies[&root]).simplify().as_u64();
            assert_eq!(Some(model.eval(&case.raw, root)), expected, "{}", ground.display(copies[&root]));
        }
    });
}

#[test]
fn simplified_terms_and_their_bounds_agree_with_evaluation() {
    for mut case in cases(6000) {
        let width = case.width();
        case.term(width, 5);
        let (terms, images) = case.simplified();
        let bounds: Vec<_> = case.raw.iter().map(|term| case.raw.bounds(term)).collect();
        for _ in 0..8 {
            let model = case.model();
            let (mut raw, mut simplified) = (Evaluator::new(&model), Evaluator::new(&model));
            for term in case.raw.iter() {
                let (value, image, shown) = (raw.eval(&case.raw, term), images[term.index()], case.raw.display(term));
                assert_eq!(
                    value,
                    simplified.eval(&terms, image),
                    "{shown}\nbecame\n{}\n{model:?}",
                    terms.display(image)
                );
                assert!(bounds[term.index()].contains(value), "{shown} is {value}, outside {:?}", bounds[term.index()]);
            }
        }
    }
}

#[test]
fn simplified_terms_are_equivalent_by_z3() {
    let pair = |seed| {
        let mut case = Expressions::new(seed, NARROW);
        let width = case.width();
        let root = case.term(width, 4);
        let (terms, images) = case.simplified();
        ((case.raw, root), (terms, images[root.index()]))
    };
    assert_equivalent(&(0..400).map(pair).collect::<Vec<_>>());
}

#[test]
fn narrowing_an_operation_keeps_every_solution() {
    for mut case in cases(4000) {
        let width = case.width();
        case.term(width, 4);
        let models = [case.model(), case.model(), case.model()];
        let raw = &case.raw;
        let exact = |term, model: &Model| Bounds::exactly(model.eval(raw, term), raw.width(term));
        let around = |term| models.iter().map(|model| exact(term, model)).reduce(|a, b| a.join(&b)).unwrap();
        for term in raw.iter().filter(|&term| !matches!(raw.node(term), Node::Ite(..))) {
            let known =
                |part| if part == term { exact(term, &models[0]).join(&exact(term, &models[1])) } else { around(part) };
            let result = Bounds::of_node(raw, term, around);
            assert!(result.contains(models[2].eval(raw, term)), "{} is outside {result:?}", raw.display(term));
            for (position, operand) in raw.node(term).operands().enumerate() {
                let allowed = Bounds::of_operand(raw, term, position == 0, known);
                let value = models[0].eval(raw, operand);
                assert!(
                    allowed.is_some_and(|allowed| allowed.contains(value)),
                    "{}: {value}, {allowed:?}",
                    raw.display(term)
                );
            }
        }
    }
}

fn conjunction(case: &mut Expressions, conjuncts: usize, depth: u32) -> Term {
    (0..conjuncts).fold(Term::TRUE, |all, _| {
        let next = case.term(1, depth);
        case.raw.intern(Node::Binary(BinOp::And, all, next), 1)
    })
}

#[test]
fn contradictions_are_real() {
    let mut claims = Vec::new();
    for seed in 0..1500 {
        let mut case = Expressions::new(seed, NARROW);
        let (a, b) = (conjunction(&mut case, 3, 2), conjunction(&mut case, 3, 2));
        let (terms, images) = case.simplified();
        let (x, y) = (images[a.index()], images[b.index()]);
        if x != Term::FALSE && y != Term::FALSE && terms.contradicts(x, y) {
            let both = case.raw.intern(Node::Binary(BinOp::And, a, b), 1);
            claims.push(((case.raw, both), (terms, Term::FALSE)));
        }
    }
    assert!(claims.len() > 20, "only {} contradictions", claims.len());
    assert_equivalent(&claims);
}

#[test]
fn cheap_decisions_are_right_and_common() {
    let (mut refuted, mut open, mut unknown) = (Vec::new(), 0, 0);
    for mut case in cases(3000) {
        let goal = conjunction(&mut case, 3, 4);
        let (terms, images) = case.simplified();
        let hint = case.model();
        if terms.as_const(images[goal.index()]).is_some() {
            continue;
        }
        open += 1;
        match decide_cheaply(&terms, images[goal.index()], &hint) {
            Answer::Sat(model) => assert_eq!(model.eval(&case.raw, goal), 1, "{}", case.raw.display(goal)),
            Answer::Unknown => unknown += 1,
            Answer::Unsat => refuted.push(((case.raw, goal), (terms, Term::FALSE))),
        }
    }
    assert!(refuted.len() > 100 && unknown * 20 < open, "of {open}, {} refuted and {unknown} unknown", refuted.len());
    assert_equivalent(&refuted);
}

#[test]
fn what_reaches_z3_comes_back_right() {
    let mut asked = 0;
    for mut case in cases(3000) {
        let goal = conjunction(&mut case, 3, 4);
        let (terms, images) = case.simplified();
        if asked < 6 && decide_cheaply(&terms, images[goal.index()], &Model::new()) == Answer::Unknown {
            match solve(&terms, images[goal.index()], &Model::new(), 100_000).0 {
                Answer::Sat(model) => assert_eq!(model.eval(&case.raw, goal), 1),
                Answer::Unsat => assert_equivalent(&[((case.raw, goal), (terms, Term::FALSE))]),
                Answer::Unknown => continue,
            }
            asked += 1;
        }
    }
    assert!(asked > 0);
}
