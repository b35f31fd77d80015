//! A line may hold several accesses, and a finding must name the one that faulted.

use rustc_hash::FxHashSet;

use super::Validator;
use super::discoveries::wording;
use super::routes::Case;
use super::verdict::{Attempt, judge};
use crate::finding::{Candidate, Kind, Place, Step};
use crate::ir::Op;

impl Validator<'_> {
    /// Rewords each case whose run faults at another access on its line, unless a case for that access has a run too.
    pub(super) fn name_accesses(&self, cases: &mut [Case]) {
        let places: Vec<_> = cases.iter().map(|case| self.faulting_place(case)).collect();
        let exact = cases.iter().zip(&places).filter(|(case, place)| place.as_ref() == Some(&case.candidate.place));
        let mut named: FxHashSet<_> =
            exact.map(|(case, _)| (case.candidate.kind, case.candidate.place.clone(), judge(case).verdict)).collect();
        for (case, place) in cases.iter_mut().zip(places) {
            let Some(place) = place.filter(|place| *place != case.candidate.place) else { continue };
            if named.insert((case.candidate.kind, place.clone(), judge(case).verdict)) {
                restate(&mut case.candidate, place);
            } else {
                case.attempts = vec![Attempt::Rejected("the native fault is another access on this line".into())];
            }
        }
    }

    /// The access at which the case's best run faults. Where the report's column is none's, it is the case's own.
    fn faulting_place(&self, case: &Case) -> Option<Place> {
        let Candidate { kind, place, goal, .. } = &case.candidate;
        matches!(kind, Kind::NullDereference | Kind::UseAfterFree | Kind::OutOfBounds | Kind::DivisionByZero)
            .then_some(())?;
        let fault = self.fault_of(&case.candidate, &judge(case).reproduction?.log).ok()?;
        let column = self.frame_at(place, &fault.stack)?.column;
        let insts = self.program.functions[goal.sink.function].body.iter().flat_map(|body| &body.insts);
        let mut there = insts.filter(|inst| (inst.loc.line, inst.loc.column) == (place.line, column));
        let is_access = there.any(|inst| match inst.op {
            Op::Binary { .. } => *kind == Kind::DivisionByZero,
            Op::Load { .. } | Op::Store { .. } | Op::Call(_) => *kind != Kind::DivisionByZero,
            _ => false,
        });
        Some(Place { column: if is_access { column } else { place.column }, ..place.clone() })
    }
}

/// Keeps of the candidate's story only what the native report bears out: the line, and where the memory was freed.
fn restate(candidate: &mut Candidate, place: Place) {
    let (fault, event) = wording(candidate.kind);
    candidate.message = format!("{fault}, at column {}", place.column);
    candidate.trace.clear();
    candidate.model.clear();
    if candidate.kind == Kind::UseAfterFree {
        candidate.trace.push(Step { place: candidate.source.clone(), note: event.to_owned() });
    } else {
        candidate.source = place.clone();
    }
    candidate.trace.push(Step { place: place.clone(), note: fault.to_owned() });
    candidate.place = place;
}
