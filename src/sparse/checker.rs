//! What a kind of bug has to say about itself.

use serde::{Deserialize, Serialize};

use crate::finding::{Guess, Kind};
use crate::graph::{Trail, Use, Values};
use crate::ir::Program;
use crate::smt::Term;

pub struct Checker {
    pub kind: Kind,
    /// For users. The first sentence stands alone.
    pub explanation: &'static str,
    /// The ways in which one use can go wrong. Most uses are none of its business.
    pub faults: fn(&Program, &mut Values, &Use) -> Vec<Fault>,
    /// The bug in a sentence.
    pub message: fn(&Wording) -> String,
}

#[derive(Debug)]
pub struct Fault {
    pub source: Option<Source>,
    /// When the use goes wrong, given that it is executed.
    pub condition: Term,
    pub standing: Standing,
}

impl Fault {
    /// A bad value that starts at `trail`, where `event` happens.
    pub fn from_source(trail: &Trail, value: Term, event: String, condition: Term) -> Fault {
        Fault { source: Some(Source { trail: trail.clone(), value, event }), condition, standing: Standing::Firm }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    pub trail: Trail,
    /// The node that it gives. Of the flows from one node, only the first to happen is a bug.
    pub value: Term,
    /// What happens there, as a clause: "`malloc` fails and returns null".
    pub event: String,
}

/// What it means that a fault cannot be ruled out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Firm,
    Guess(Guess),
    /// Firm if input from outside the program turns out to take the value past its bound, or constants do on a path
    /// that needs no particular state. Otherwise a guess.
    Unproved {
        value: Term,
        bound: Term,
    },
    /// A callee returns null under this condition. Firm, unless state alone decides that and most callers trust it.
    Returned(Term),
}

impl Standing {
    /// Whether the flow is worth a close look before anything is known of its model.
    pub(super) fn starts_firm(self) -> bool {
        matches!(self, Standing::Firm | Standing::Returned(_))
    }
}

/// The parts of a message, in the words of the source.
#[derive(Debug)]
pub struct Wording<'a> {
    /// What the faulty instruction works on: "`e->hits`", or "an argument of `strcpy`".
    pub subject: &'a str,
    /// The source's event and its place: "`malloc` fails and returns null at line 12". Empty if there is no source.
    pub cause: &'a str,
}
