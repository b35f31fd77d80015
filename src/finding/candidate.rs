//! Stage one's output.

use serde::{Deserialize, Serialize};

use super::{FindingId, Kind};
use crate::ir::{FuncId, Program, Site};

/// A flow from a source to a sink whose condition stage one could not rule out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub id: FindingId,
    pub kind: Kind,
    /// Where the fault happens, in the project's own code. For a leak, the acquiring call in the function that loses it.
    pub place: Place,
    /// Where the bad value starts.
    pub source: Place,
    pub message: String,
    pub trace: Vec<Step>,
    /// Values under which the flow happens. Empty if it always does, or if the solver ran out of budget.
    pub model: Vec<Assignment>,
    /// The model satisfies the whole condition. Otherwise the budget left part of it unsolved.
    pub is_exact: bool,
    /// Set if it is too weak to report unless stage two confirms it.
    pub guess: Option<Guess>,
    pub goal: Goal,
}

/// A candidate in terms of the program's instructions: what stage two steers to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Goal {
    /// The instruction that makes the bad value: the null, the first free, the allocation, the read of input.
    pub source: Option<Site>,
    /// The instruction that faults, which may lie in a system header below the candidate's place. For a leak, the place.
    pub sink: Site,
    /// The library calls that fail in the model.
    pub failures: Vec<Site>,
    /// The outermost function that the model covers.
    pub root: FuncId,
    /// The calls that lead from `root` down to the sink.
    pub calls: Vec<Site>,
    /// The model's values for the integer parameters of `root`, by position.
    pub arguments: Vec<(usize, u64)>,
    /// For state between calls: the public function that must be called before `root`, on the same object.
    pub after: Option<FuncId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Relative to the project.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
}

impl Place {
    pub fn of(program: &Program, site: Site) -> Place {
        let loc = program.inst(site).loc;
        Place {
            file: program.files[loc.file].name.clone(),
            line: loc.line,
            column: loc.column,
            function: program.functions[site.function].name.clone(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub place: Place,
    pub note: String,
}

/// One value of an SMT model, under its source name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub name: String,
    pub value: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Guess {
    /// A pointer is tested in one place and used bare in another.
    TestedElsewhere,
    /// An index or divisor merely is not proved safe.
    Unproved,
    Assertion,
    /// One public function leaves a state that another faults on, and no caller makes that sequence.
    StateBetweenCalls,
}
