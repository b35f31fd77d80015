//! Deciding whether a condition can hold: a chain of layers, cheapest first.
//!
//! 1. The constructors have folded it, or the hint satisfies it.
//! 2. `search` looks for a model or a refutation, with bounded work.
//! 3. `reduce` eliminates variables, and the search runs again on what is left.
//! 4. Z3 gets that remainder.

mod query;
mod reduce;
mod search;
pub(super) mod z3;

use super::{Model, Term, Terms};
use query::Query;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// The hint, changed where the goal needs it, and checked by evaluation.
    Sat(Model),
    Unsat,
    /// A bound on work was reached.
    Unknown,
}

/// The last layer that a query reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Simplifier,
    Cheap,
    Z3,
}

/// Never calls Z3.
pub fn decide_cheaply(terms: &Terms, goal: Term, hint: &Model) -> Answer {
    solve(terms, goal, hint, 0).0
}

/// `rlimit` bounds Z3's work, in its own units. With 0, Z3 is not called.
pub fn solve(terms: &Terms, goal: Term, hint: &Model, rlimit: u32) -> (Answer, Layer) {
    debug_assert_eq!(terms.width(goal), 1, "a goal is a boolean");
    if let Some(value) = terms.as_const(goal) {
        return (if value == 1 { Answer::Sat(hint.clone()) } else { Answer::Unsat }, Layer::Simplifier);
    }
    let mut query = Query::new(terms, goal, hint);
    match run_layers(&mut query, rlimit) {
        (Answer::Sat(model), layer) if query.holds(&model) => (Answer::Sat(query.overlay(&model, hint)), layer),
        (Answer::Sat(_), layer) => (Answer::Unknown, layer),
        other => other,
    }
}

fn run_layers(query: &mut Query, rlimit: u32) -> (Answer, Layer) {
    let answer = search::search(query);
    if answer != Answer::Unknown {
        return (answer, Layer::Cheap);
    }
    let (mut rest, eliminated) = reduce::reduce(query);
    let answer = if eliminated.is_empty() { Answer::Unknown } else { search::search(&mut rest) };
    let (answer, layer) = match answer {
        Answer::Unknown if rlimit > 0 => (z3::solve(&rest, rlimit), Layer::Z3),
        answer => (answer, Layer::Cheap),
    };
    match answer {
        Answer::Sat(model) => (Answer::Sat(eliminated.restore(query, &rest, &model)), layer),
        answer => (answer, layer),
    }
}
