//! Finds the flows of one function.

use rustc_hash::FxHashMap;

use super::{Checker, Source, Standing};
use crate::finding::Kind;
use crate::graph::{Draft, Role, Trail};
use crate::ir::Program;
use crate::smt::Term;

/// How many of the uses that one source reaches are looked at.
const MOST_SINKS: usize = 12;

/// A path from a source to a sink. Its condition is a node of the graph, not a formula of its own.
pub struct Flow {
    pub checker: &'static Checker,
    pub source: Option<Source>,
    pub role: Role,
    pub sink: Trail,
    pub condition: Term,
    pub standing: Standing,
}

/// A function's flows, in groups that share a source or, having none, a sink. Each group is in program order.
#[derive(Default)]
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
                let value = if let Standing::Unproved(value) = standing { Some(value) } else { None };
                [Some(condition), value].into_iter().flatten()
            })
            .collect()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Shared {
    Source(Term),
    Sink(Kind, crate::ir::Site),
}

pub fn search(program: &Program, draft: &mut Draft, checkers: &[&'static Checker]) -> Flows {
    let mut flows = Flows::default();
    // For each group, its position and when one of its flows has already happened.
    let mut groups = FxHashMap::<Shared, (usize, Term)>::default();
    for usage in &draft.uses {
        for &checker in checkers {
            for fault in (checker.faults)(program, &mut draft.values, usage) {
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
                group.push(Flow { checker, source, role: usage.role, sink: usage.trail.clone(), condition, standing });
            }
        }
    }
    flows
}
