//! Finds the flows of one function.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Checker, Fault, Source, Standing};
use crate::finding::{Guess, Kind};
use crate::graph::{Draft, Role, Sequence, Trail};
use crate::ir::{FuncId, Program, Site};
use crate::smt::Term;

/// How many of the uses that one source reaches are looked at.
const MOST_SINKS: usize = 12;

/// A path from a source to a sink. Its condition is a node of the graph, not a formula of its own.
#[derive(Serialize, Deserialize)]
pub struct Flow {
    pub checker: &'static Checker,
    pub source: Option<Source>,
    pub role: Role,
    pub sink: Trail,
    pub condition: Term,
    pub standing: Standing,
    /// For state between calls: the function that is called first. Both trails then start with a stand-in for a call.
    pub after: Option<FuncId>,
}

/// A function's flows, in groups that share a source or, having none, a sink. Each group is in program order.
#[derive(Default, Serialize, Deserialize)]
pub struct Flows {
    pub groups: Vec<Vec<Flow>>,
    /// How many were left out of groups that were full.
    pub dropped: usize,
}

impl Flows {
    /// The nodes that must outlive the draft.
    pub fn terms(&mut self) -> Vec<&mut Term> {
        let flows = self.groups.iter_mut().flatten();
        flows
            .flat_map(|Flow { condition, standing, .. }| {
                let terms = match standing {
                    Standing::Unproved { value, bound } => [Some(condition), Some(value), Some(bound)],
                    Standing::Returned(cause) => [Some(condition), Some(cause), None],
                    Standing::Firm | Standing::Guess(_) => [Some(condition), None, None],
                };
                terms.into_iter().flatten()
            })
            .collect()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Shared {
    Source(Term),
    Sink(Kind, Site),
}

pub fn search(program: &Program, draft: &mut Draft, checkers: &[&'static Checker]) -> Flows {
    let mut flows = Flows::default();
    // For each group, its position and when one of its flows has already happened.
    let mut groups = FxHashMap::<Shared, (usize, Term)>::default();
    for usage in &draft.uses {
        for &checker in checkers {
            for fault in (checker.faults)(program, &mut draft.values, usage) {
                if usage.role != Role::AccessedObject && is_library_business(program, &fault, &usage.trail) {
                    continue;
                }
                let terms = &mut draft.values.terms;
                let happens = terms.and(usage.condition, fault.condition);
                if happens == Term::FALSE || terms.contradicts(usage.condition, fault.condition) {
                    continue;
                }
                let shared = match &fault.source {
                    Some(source) => Shared::Source(source.value),
                    None => Shared::Sink(checker.kind, usage.trail.last()),
                };
                let (position, earlier) = groups.entry(shared).or_insert_with(|| {
                    flows.groups.push(Vec::new());
                    (flows.groups.len() - 1, Term::FALSE)
                });
                let is_first = if fault.source.is_some() { terms.not(*earlier) } else { Term::TRUE };
                let condition = terms.and(happens, is_first);
                let group = &mut flows.groups[*position];
                if condition == Term::FALSE {
                    continue;
                } else if group.len() == MOST_SINKS {
                    flows.dropped += 1;
                    continue;
                }
                *earlier = terms.or(*earlier, happens);
                let (source, standing) = (fault.source, fault.standing);
                group.push(Flow {
                    checker,
                    source,
                    role: usage.role,
                    sink: usage.trail.clone(),
                    condition,
                    standing,
                    after: None,
                });
            }
        }
    }
    flows
}

/// The flows of a sequence's draft that start in its first call and end in its second, as guesses.
pub fn search_sequence(
    program: &Program,
    draft: &mut Draft,
    sequence: &Sequence,
    checkers: &[&'static Checker],
) -> Flows {
    let [first, second] = sequence.sites();
    draft.uses.retain(|usage| usage.trail.first() == if usage.role == Role::Abandoned { first } else { second });
    let mut flows = search(program, draft, checkers);
    flows.groups.retain(|group| {
        group.iter().any(|flow| flow.source.as_ref().is_some_and(|source| source.trail.first() == first))
    });
    for flow in flows.groups.iter_mut().flatten() {
        (flow.standing, flow.after) = (Standing::Guess(Guess::StateBetweenCalls), Some(first.function));
    }
    flows
}

/// Whether the flow lies wholly within system headers. A container's invariants rule those out, in ways we cannot see.
fn is_library_business(program: &Program, fault: &Fault, sink: &Trail) -> bool {
    let is_system = |trail: &Trail| program.is_in_system_header(trail.last().function);
    is_system(sink) && fault.source.as_ref().is_none_or(|source| is_system(&source.trail))
}
