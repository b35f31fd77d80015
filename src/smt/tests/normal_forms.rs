//! The shapes that clients match on.

use crate::smt::{BinOp, Label, Model, Node, Term, Terms, Var};

fn variables<const N: usize>(width: u32) -> (Terms, [Term; N]) {
    let mut terms = Terms::new();
    let variables = std::array::from_fn(|index| terms.var(Var(index as u32), width));
    (terms, variables)
}

#[test]
fn conditions_come_back_from_integers() {
    let (mut t, [c]) = variables(1);
    let byte = t.zero_extend(c, 8);
    let (int, zero, minus_one) = (t.sign_extend(byte, 32), t.constant(0, 32), t.constant(u64::MAX, 32));
    assert_eq!(t.ne(int, zero), c);
    assert_eq!(t.slt(zero, int), c);
    assert_eq!(t.resize(int, 1), c);
    let status = t.ite(c, zero, minus_one);
    let long = t.sign_extend(status, 64);
    assert_eq!(t.is_zero(long), c);
    assert_eq!(t.sle(zero, status), c);
}

#[test]
fn a_pointer_is_a_base_and_an_offset() {
    let (mut t, [p, i]) = variables(64);
    let field = t.add_const(p, 8);
    let element = t.add(field, i);
    let (next, base) = (t.add_const(element, 4), t.add(p, i));
    assert_eq!(t.split_offset(next), (base, 12));
    assert_eq!(t.add_const(field, -8), p);
    assert_eq!(t.binary(BinOp::Sub, next, field), t.add_const(i, 4));
    assert_eq!(t.eq(next, element), Term::FALSE);
}

#[test]
fn a_merge_has_the_condition_of_its_branch() {
    let (mut t, [before, a, b]) = variables(1);
    let (not_a, not_b) = (t.not(a), t.not(b));
    let edges = [t.all([before, a, b]), t.all([before, not_a]), t.all([before, a, not_b])];
    for [first, second, third] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
        assert_eq!(t.any([edges[first], edges[second], edges[third]]), before);
    }
    assert!(t.contradicts(edges[0], edges[1]));
    assert!(!t.contradicts(edges[0], before));
}

#[test]
fn bytes_rejoin_in_either_order() {
    let (mut t, [p]) = variables(64);
    let (c, int, null) = (t.var(Var(1), 1), t.var(Var(2), 32), t.labelled(0, 64, Label(1)));
    for whole in [p, t.ite(c, null, p), t.sign_extend(int, 64), t.zero_extend(int, 64), t.add_const(p, 8)] {
        let bytes: Vec<_> = (0..8).map(|byte| t.extract(whole, 8 * byte, 8)).collect();
        assert_eq!(bytes.iter().copied().reduce(|low, high| t.concat(high, low)), Some(whole));
        assert_eq!(bytes.iter().copied().rev().reduce(|high, low| t.concat(high, low)), Some(whole));
    }
}

#[test]
fn labels_survive_only_choices_and_identities() {
    let (mut t, [p]) = variables(64);
    let (c, null, zero) = (t.var(Var(1), 1), t.labelled(0, 64, Label(7)), t.constant(0, 64));
    let either = t.ite(c, null, zero);
    assert_eq!(t.node(either), Node::Ite(c, null, zero));
    assert_eq!([t.add(null, zero), t.add(zero, null), t.resize(null, 64)], [null; 3]);
    assert_eq!(t.eq(p, null), t.is_zero(p));
    assert_eq!(t.is_zero(either), Term::TRUE);
    assert_eq!(t.add_const(null, 8), t.constant(8, 64));
}

#[test]
fn compacting_keeps_what_the_roots_reach() {
    let (mut t, [unused, x]) = variables(8);
    let sum = t.add_const(x, 3);
    let remap = t.compact([sum]);
    assert_eq!((remap.get(unused), remap.get(Term::TRUE), t.len()), (None, Some(Term::TRUE), 5));
    assert_eq!(Model::from_iter([(Var(1), 4)]).eval(&t, remap.get(sum).unwrap()), 7);
}
