//! Follows each change of bounds up to the terms and clauses that use it, and down to its operands.

use smallvec::SmallVec;

use super::trail::{Conflict, Literal};
use super::{Search, Stop};
use crate::smt::bounds::Bounds;
use crate::smt::{BinOp, CmpOp, Node, Term};

/// For each term, a linked list of what must be revised when it changes.
pub(super) struct Users {
    first: Vec<Option<u32>>,
    links: Vec<(User, Option<u32>)>,
}

#[derive(Clone, Copy)]
enum User {
    Term(Term),
    Clause(u32),
}

impl Users {
    pub(super) fn with_capacity(terms: usize) -> Users {
        Users { first: Vec::with_capacity(terms), links: Vec::with_capacity(2 * terms) }
    }

    fn add(&mut self, used: Term, user: User) {
        let next = self.first[used.index()].replace(self.links.len() as u32);
        self.links.push((user, next));
    }
}

impl Search<'_> {
    /// Takes in the query's terms at the start, and later those made for decisions.
    pub(super) fn adopt_new_terms(&mut self) {
        for term in self.terms.iter().skip(self.trail.term_count()) {
            let bounds = match (self.terms.node(term), self.terms.width(term)) {
                (Node::Const(value, _), width) => Bounds::exactly(value, width),
                // Later terms must not inherit what decisions have implied, and the simplifier has seen to connectives.
                (Node::Not(_) | Node::Binary(BinOp::And | BinOp::Or, ..), 1) => Bounds::full(1),
                (_, width) if term > self.goal => Bounds::full(width),
                _ => Bounds::of_node(self.terms, term, |operand| *self.trail.bounds(operand)),
            };
            self.trail.add_term(bounds);
            self.users.first.push(None);
            self.terms.node(term).operands().for_each(|operand| self.users.add(operand, User::Term(term)));
        }
    }

    pub(super) fn learn(&mut self, clause: Vec<Literal>) -> Result<(), Conflict> {
        let index = self.clauses.len();
        clause.iter().for_each(|&(term, _)| self.users.add(term, User::Clause(index as u32)));
        self.clauses.push(clause);
        self.revise_clause(index)
    }

    pub(super) fn propagate(&mut self) -> Result<(), Stop> {
        while let Some(changed) = self.trail.next_changed() {
            self.revise(changed)?;
            let mut next = self.users.first[changed.index()];
            while let Some(link) = next {
                self.spend(1)?;
                let user;
                (user, next) = self.users.links[link as usize];
                match user {
                    User::Term(term) => self.revise(term)?,
                    User::Clause(index) => self.revise_clause(index as usize)?,
                }
            }
        }
        Ok(())
    }

    fn revise_clause(&mut self, index: usize) -> Result<(), Conflict> {
        let clause = &self.clauses[index];
        let mut possible = clause.iter().filter(|&&(term, value)| self.trail.truth(term) != Some(!value));
        let forced = *possible.next().unwrap_or(&clause[0]);
        if self.trail.truth(forced.0) == Some(forced.1) || possible.next().is_some() {
            return Ok(());
        }
        let others: SmallVec<[Term; 16]> =
            clause.iter().map(|&(term, _)| term).filter(|&term| term != forced.0).collect();
        self.trail.assign(forced, &others)
    }

    /// Makes the bounds of a term and of its operands agree.
    fn revise(&mut self, term: Term) -> Result<(), Conflict> {
        match (self.terms.node(term), self.terms.width(term)) {
            (Node::Const(..) | Node::Var(_), _) => Ok(()),
            (Node::Not(a), 1) => match (self.trail.truth(a), self.trail.truth(term)) {
                (Some(value), _) => self.trail.assign((term, !value), &[a]),
                (_, Some(value)) => self.trail.assign((a, !value), &[term]),
                _ => Ok(()),
            },
            (Node::Binary(op @ (BinOp::And | BinOp::Or), a, b), 1) => {
                self.revise_connective(term, a, b, op == BinOp::Or)
            }
            (Node::Ite(c, a, b), _) => self.revise_ite(term, c, a, b),
            (Node::Compare(op, a, b), _) => self.revise_comparison(term, op, a, b),
            (node, _) => self.revise_operation(term, node),
        }
    }

    /// One operand with the `dominant` value gives it to the whole.
    fn revise_connective(&mut self, term: Term, a: Term, b: Term, dominant: bool) -> Result<(), Conflict> {
        let trail = &mut self.trail;
        match [term, a, b].map(|part| trail.truth(part).map(|value| value == dominant)) {
            [_, Some(true), _] => trail.assign((term, dominant), &[a]),
            [_, _, Some(true)] => trail.assign((term, dominant), &[b]),
            [_, Some(false), Some(false)] => trail.assign((term, !dominant), &[a, b]),
            [Some(false), ..] => [a, b].into_iter().try_for_each(|operand| trail.assign((operand, !dominant), &[term])),
            [Some(true), Some(false), _] => trail.assign((b, dominant), &[term, a]),
            [Some(true), _, Some(false)] => trail.assign((a, dominant), &[term, b]),
            _ => Ok(()),
        }
    }

    fn revise_ite(&mut self, term: Term, c: Term, a: Term, b: Term) -> Result<(), Conflict> {
        let trail = &mut self.trail;
        match trail.truth(c) {
            Some(holds) => {
                let arm = if holds { a } else { b };
                trail.narrow(term, Some(*trail.bounds(arm)), &[c, arm], false)?;
                trail.narrow(arm, Some(*trail.bounds(term)), &[c, term], false)
            }
            None if trail.bounds(term).is_disjoint(trail.bounds(a)) => trail.assign((c, false), &[term, a]),
            None if trail.bounds(term).is_disjoint(trail.bounds(b)) => trail.assign((c, true), &[term, b]),
            None => trail.narrow(term, Some(trail.bounds(a).join(trail.bounds(b))), &[a, b], true),
        }
    }

    fn revise_comparison(&mut self, term: Term, op: CmpOp, a: Term, b: Term) -> Result<(), Conflict> {
        if let Some(holds) = self.trail.bounds(a).compare(op, self.trail.bounds(b)) {
            return self.trail.assign((term, holds), &[a, b]);
        }
        let Some(holds) = self.trail.truth(term) else { return Ok(()) };
        for (first, own, other) in [(true, a, b), (false, b, a)] {
            if self.trail.bounds(own).value().is_none() {
                let allowed = Bounds::of_operand(self.terms, term, first, |part| *self.trail.bounds(part));
                let because: &[Term] = if op == CmpOp::Eq && !holds { &[term, other, own] } else { &[term, other] };
                self.trail.narrow(own, allowed, because, self.trail.bounds(other).value().is_none())?;
            }
        }
        Ok(())
    }

    fn revise_operation(&mut self, term: Term, node: Node) -> Result<(), Conflict> {
        let mut parts: SmallVec<[Term; 3]> = node.operands().collect();
        let result = Bounds::of_node(self.terms, term, |operand| *self.trail.bounds(operand));
        self.trail.narrow(term, Some(result), &parts, true)?;
        if *self.trail.bounds(term) == result {
            return Ok(());
        }
        parts.push(term);
        for (position, operand) in node.operands().enumerate() {
            if self.trail.bounds(operand).value().is_none() {
                let allowed = Bounds::of_operand(self.terms, term, position == 0, |part| *self.trail.bounds(part));
                self.trail.narrow(operand, allowed, &parts, true)?;
            }
        }
        Ok(())
    }
}
