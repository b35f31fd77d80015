//! Refutes chains such as `x < y`, `y <= z`, `z == x`, of which bounds see nothing.

use smallvec::{SmallVec, smallvec};

use super::trail::Conflict;
use super::{Search, Stop};
use crate::smt::bounds::Bounds;
use crate::smt::{BinOp, CmpOp, Node, Term, signed};

/// How many terms one search for a chain reaches.
const REACHED: usize = 48;

/// `to >= from + gap` as integers, for as long as the terms in `because` keep their bounds.
struct Link {
    from: Term,
    to: Term,
    gap: i128,
    because: SmallVec<[Term; 4]>,
}

impl Search<'_> {
    /// Looks for a chain among the `needed` terms that contradicts one of the `suspects`.
    pub(super) fn check_order(&mut self, needed: &[Term], suspects: &[Term]) -> Result<(), Stop> {
        let relations: Vec<_> = suspects.iter().filter_map(|&term| self.relation(term)).collect();
        if relations.is_empty() {
            return Ok(());
        }
        self.spend(needed.len())?;
        for order in [CmpOp::ULt, CmpOp::SLt] {
            let mut links = Vec::new();
            needed.iter().for_each(|&term| self.add_links(term, order, &mut links));
            links.sort_by_key(|link| link.from);
            for &(term, op, a, b) in &relations {
                let chain = |from, to, gap| find_chain(&links, from, to, gap);
                let because = match (op, self.trail.truth(term)) {
                    (CmpOp::Eq, Some(false)) => chain(a, b, 0).and_then(|up| Some([up, chain(b, a, 0)?].concat())),
                    _ => chain(a, a, 1),
                };
                if let Some(because) = because {
                    return Err(Conflict(because.into_iter().chain([term]).collect()).into());
                }
            }
        }
        Ok(())
    }

    /// A comparison of two terms that are not constants.
    fn relation(&self, term: Term) -> Option<(Term, CmpOp, Term, Term)> {
        let Node::Compare(op, a, b) = self.terms.node(term) else { return None };
        self.terms.as_const(b).is_none().then_some((term, op, a, b))
    }

    /// What `term` says of its operands, when all are read in the signed or the unsigned `order`.
    fn add_links(&self, term: Term, order: CmpOp, links: &mut Vec<Link>) {
        let mut equal = |from, to, gap: i128, because: SmallVec<_>| {
            links.push(Link { from, to, gap, because: because.clone() });
            links.push(Link { from: to, to: from, gap: -gap, because });
        };
        // Such a term reads the same in both orders.
        let non_negative = |x| self.trail.bounds(x).signed.0 >= 0;
        match self.terms.node(term) {
            Node::Compare(op, a, b) if self.relation(term).is_some() => match (op, self.trail.truth(term)) {
                (CmpOp::Eq, Some(true)) => equal(a, b, 0, smallvec![term]),
                (CmpOp::ULt | CmpOp::SLt, Some(holds)) if op == order || non_negative(a) && non_negative(b) => {
                    let (from, to) = if holds { (a, b) } else { (b, a) };
                    let because = if op == order { smallvec![term] } else { smallvec![term, a, b] };
                    links.push(Link { from, to, gap: holds.into(), because });
                }
                _ => {}
            },
            Node::Ite(c, a, b) => {
                if let Some(holds) = self.trail.truth(c) {
                    equal(term, if holds { a } else { b }, 0, smallvec![c]);
                }
            }
            Node::ZeroExtend(x) if order == CmpOp::ULt => equal(x, term, 0, smallvec![]),
            Node::SignExtend(x) if order == CmpOp::SLt => equal(x, term, 0, smallvec![]),
            Node::ZeroExtend(x) | Node::SignExtend(x) if non_negative(x) => equal(x, term, 0, smallvec![x]),
            Node::Binary(BinOp::Add, x, offset) => {
                let Some(offset) = self.terms.as_const(offset) else { return };
                let width = self.terms.width(term);
                let (gap, (least, greatest)) = (i128::from(signed(offset, width)), Bounds::whole_span(order, width));
                let stays_in_range = |&(side, gap): &(Term, i128)| {
                    let (low, high) = self.trail.bounds(side).span(order);
                    low + gap >= least && high + gap <= greatest
                };
                if let Some((side, _)) = [(x, gap), (term, -gap)].into_iter().find(stays_in_range) {
                    equal(x, term, gap, smallvec![side]);
                }
            }
            _ => {}
        }
    }
}

/// The grounds of a chain of `links`, which are sorted, that shows `to >= from + gap`.
fn find_chain(links: &[Link], from: Term, to: Term, gap: i128) -> Option<Vec<Term>> {
    /// A term, how far above `from` it is, and by which link from which earlier entry.
    type Reached<'l> = (Term, i128, Option<(&'l Link, usize)>);
    let mut reached: SmallVec<[Reached; 16]> = smallvec![(from, 0, None)];
    for next in 0..REACHED {
        let &(term, height, mut step) = reached.get(next)?;
        if term == to && height >= gap {
            let mut because = Vec::new();
            while let Some((link, earlier)) = step {
                because.extend(&link.because);
                step = reached[earlier].2;
            }
            return Some(because);
        }
        let outgoing =
            links[links.partition_point(|link| link.from < term)..].iter().take_while(|link| link.from == term);
        for link in outgoing.take(REACHED) {
            let height = height + link.gap;
            if reached.len() < REACHED && !reached.iter().any(|&(seen, best, _)| seen == link.to && best >= height) {
                reached.push((link.to, height, Some((link, next))));
            }
        }
    }
    None
}
