//! A conflict-driven search on the goal's own graph, with bounds for a theory.
//!
//! It decides only what the goal needs: one side of each disjunction that must hold, one arm of each `ite` in use.
//! That leaves some comparisons to satisfy. It guesses values within the bounds, and where a comparison fails, decides
//! `x == v` for a variable under it. Every decision is thus a boolean term, and every conflict teaches a clause that the
//! goal implies, so running out of choices is a proof. Comparisons that resist for long are abandoned for other
//! branches, after which only a model counts.

mod order;
mod propagate;
mod repair;
mod trail;

use super::Answer;
use super::query::Query;
use crate::smt::{BinOp, Model, Node, Term, Terms};
use propagate::Users;
use trail::{Conflict, Literal, Trail};

/// Steps allowed for any query, and for each of its terms. Giving up should cost less than Z3 does.
const BASE_WORK: usize = 20_000;
const WORK_PER_TERM: usize = 60;

pub(super) fn search(query: &mut Query) -> Answer {
    if query.hinted[query.goal.index()] == 1 {
        return Answer::Sat(query.hint.iter().copied().collect());
    }
    let mut search = Search::new(query);
    let mut start = search.trail.assign((search.goal, true), &[]).map_err(Stop::from);
    loop {
        match start.and_then(|()| search.descend()) {
            Ok(model) => return Answer::Sat(model),
            Err(Stop::GaveUp) => return Answer::Unknown,
            Err(Stop::Conflict(conflict)) => {
                let Some(clause) = search.trail.backjump(&conflict) else {
                    return if search.is_exhaustive { Answer::Unsat } else { Answer::Unknown };
                };
                search.conflicts += 1;
                start = search.learn(clause).map_err(Stop::from);
            }
        }
    }
}

struct Search<'q> {
    terms: &'q mut Terms,
    goal: Term,
    hinted: &'q [u64],
    trail: Trail,
    users: Users,
    clauses: Vec<Vec<Literal>>,
    /// The value that each boolean had when it was last needed, or at first its hinted one.
    phases: Vec<bool>,
    /// How often a value was chosen for each variable.
    attempts: Vec<u32>,
    conflicts: usize,
    /// How often values were sought since comparisons were last abandoned.
    value_rounds: u32,
    /// No comparisons were abandoned, so the goal implies every clause.
    is_exhaustive: bool,
    work_left: usize,
}

enum Stop {
    Conflict(Conflict),
    GaveUp,
}

impl From<Conflict> for Stop {
    fn from(conflict: Conflict) -> Stop {
        Stop::Conflict(conflict)
    }
}

impl<'q> Search<'q> {
    fn new(query: &'q mut Query) -> Search<'q> {
        let size = query.terms.len();
        let mut search = Search {
            terms: &mut query.terms,
            goal: query.goal,
            hinted: &query.hinted,
            trail: Trail::with_capacity(size),
            users: Users::with_capacity(size),
            clauses: Vec::new(),
            phases: query.hinted.iter().map(|&value| value == 1).collect(),
            attempts: vec![0; size],
            conflicts: 0,
            value_rounds: 0,
            is_exhaustive: true,
            work_left: BASE_WORK + WORK_PER_TERM * size,
        };
        search.adopt_new_terms();
        search
    }

    /// Decides until there is a model or a conflict.
    fn descend(&mut self) -> Result<Model, Stop> {
        self.propagate()?;
        let needed = self.justify()?;
        self.choose_values(&needed)
    }

    /// Decides booleans until the goal rests on comparisons alone. Returns the terms that it rests on, operands first.
    fn justify(&mut self) -> Result<Vec<Term>, Stop> {
        let mut needed = vec![false; self.hinted.len()];
        let mut pending = vec![self.goal];
        while let Some(term) = pending.pop() {
            if std::mem::replace(&mut needed[term.index()], true) {
                continue;
            }
            self.spend(1)?;
            let truth = if self.terms.width(term) == 1 { Some(self.settle(term)?) } else { None };
            match (self.terms.node(term), truth) {
                (Node::Binary(BinOp::And, a, b), Some(value @ false))
                | (Node::Binary(BinOp::Or, a, b), Some(value @ true)) => {
                    pending.push(self.choose_side(a, b, value)?);
                }
                (Node::Ite(c, a, b), _) => pending.extend([if self.settle(c)? { a } else { b }, c]),
                (node, _) => pending.extend(node.operands()),
            }
        }
        Ok(self.terms.iter().zip(needed).filter_map(|(term, needed)| needed.then_some(term)).collect())
    }

    /// The value of a boolean, which is decided now if it has none.
    fn settle(&mut self, term: Term) -> Result<bool, Stop> {
        let value = self.trail.truth(term).unwrap_or(self.phases[term.index()]);
        self.phases[term.index()] = value;
        if self.trail.truth(term).is_none() {
            self.decide((term, value))?;
        }
        Ok(value)
    }

    /// Gives `value` to whichever operand looks easier, and returns it.
    fn choose_side(&mut self, a: Term, b: Term, value: bool) -> Result<Term, Stop> {
        let cost = |side: Term| {
            let truth = self.trail.truth(side);
            (truth != Some(value), truth.is_some(), self.phases[side.index()] != value, self.terms.size(side))
        };
        let side = if cost(a) <= cost(b) { a } else { b };
        self.phases[side.index()] = value;
        self.settle(side)?;
        Ok(side)
    }

    fn decide(&mut self, literal: Literal) -> Result<(), Stop> {
        self.trail.decide(literal)?;
        self.propagate()
    }

    fn spend(&mut self, work: usize) -> Result<(), Stop> {
        self.work_left = self.work_left.checked_sub(work).ok_or(Stop::GaveUp)?;
        Ok(())
    }
}
