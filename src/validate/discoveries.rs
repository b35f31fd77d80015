//! Faults that the executor meets on the way, which no candidate predicted. They are findings only if confirmed.
//!
//! Only a program's count. A driver that is steered to any fault at all mostly finds ways to misuse the API.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::Validator;
use super::entries::Entries;
use super::routes::Case;
use super::verdict::judge;
use crate::exec::Discovery;
use crate::finding::{Candidate, FindingId, Goal, Kind, Place, Step, Verdict};

/// How many lines are followed up, and how many runs are replayed for each.
const LINES: usize = 100;
const LEADS_FOR_LINE: usize = 2;

impl Validator<'_> {
    /// Gives each lead to the open cases of its kind and line, and adds a case where none is then confirmed.
    pub(super) fn follow_leads(&self, cases: &mut Vec<Case>, leads: Vec<Discovery>) -> Result<()> {
        let line_of = |kind, place: &Place| (kind, place.file.clone(), place.line);
        let is_confirmed = |case: &Case| judge(case).verdict == Verdict::Confirmed;
        let mut lines: BTreeMap<_, (Vec<Discovery>, Vec<&mut Case>)> = BTreeMap::new();
        for lead in leads.into_iter().filter(|lead| self.is_worth_following(lead)) {
            let line = line_of(lead.kind, &Place::of(self.program, lead.sink));
            lines.entry(line).or_default().0.push(lead);
        }
        for case in cases.iter_mut() {
            if let Some((_, there)) = lines.get_mut(&line_of(case.candidate.kind, &case.candidate.place)) {
                there.push(case);
            }
        }
        let open = lines.into_values().filter(|(_, there)| !there.iter().any(|case| is_confirmed(case)));
        let follow = |(mut leads, mut there): (Vec<Discovery>, Vec<&mut Case>)| {
            leads.sort_by_key(|lead| lead.witness.failures.len());
            for discovery in leads.iter().take(LEADS_FOR_LINE) {
                let replay = |candidate: &Candidate| self.replay(candidate, &discovery.witness, None);
                for case in &mut there {
                    let attempt = replay(&case.candidate)?;
                    if attempt.is_proof() {
                        case.attempts.push(attempt);
                        return Ok(None);
                    }
                }
                let candidate = self.candidate_for(discovery);
                let attempt = replay(&candidate)?;
                if attempt.is_proof() {
                    return Ok(Some(Case { candidate, entries: Entries::default(), attempts: vec![attempt] }));
                }
            }
            Ok(None)
        };
        let open: Vec<_> = open.take(LINES).collect();
        let found: Vec<Case> = open.into_par_iter().map(follow).filter_map(Result::transpose).collect::<Result<_>>()?;

        // Those in one function differ only in their lines, which an id must not depend on.
        let mut namesakes: BTreeMap<FindingId, usize> = BTreeMap::new();
        for mut case in found {
            let earlier = namesakes.entry(case.candidate.id.clone()).and_modify(|count| *count += 1).or_default();
            case.candidate.id = FindingId::new(&[&case.candidate.id.to_string(), &earlier.to_string()]);
            cases.push(case);
        }
        Ok(())
    }

    /// What `main` itself still holds when the program ends is lost in name only.
    fn is_worth_following(&self, &Discovery { kind, sink, ref witness, .. }: &Discovery) -> bool {
        let is_lost_by_main = matches!(kind, Kind::MemoryLeak | Kind::ResourceLeak) && witness.starts_at(sink.function);
        self.audit.discovers.contains(&kind)
            && self.program.is_subject(sink.function)
            && self.program_doubts(witness).is_empty()
            && !is_lost_by_main
    }

    fn candidate_for(&self, discovery: &Discovery) -> Candidate {
        let &Discovery { kind, sink, source, .. } = discovery;
        let program = self.program;
        let (place, origin) = (Place::of(program, sink), Place::of(program, source.unwrap_or(sink)));
        let (fault, event) = wording(kind);
        let mut trace = Vec::new();
        let mut message = fault.to_owned();
        if origin != place {
            message += &format!(": {event} at {}:{}", origin.file, origin.line);
            trace.push(Step { place: origin.clone(), note: event.to_owned() });
        }
        let calls: Vec<_> = discovery.calls.iter().copied().filter(|&call| call != sink).collect();
        let callees = calls.iter().skip(1).chain([&sink]).map(|site| &program.functions[site.function].name);
        let steps = calls.iter().zip(callees).filter(|(call, _)| program.is_subject(call.function));
        trace.extend(
            steps
                .map(|(&call, callee)| Step { place: Place::of(program, call), note: format!("`{callee}` is called") }),
        );
        trace.push(Step { place: place.clone(), note: fault.to_owned() });

        let failures =
            discovery.witness.failures.iter().map(|failure| failure.site).filter(|&site| Some(site) == source);
        let root = calls.first().unwrap_or(&sink).function;
        Candidate {
            id: FindingId::new(&[kind.name(), &place.file, &place.function, &origin.function, "executed"]),
            kind,
            place,
            source: origin,
            message,
            trace,
            model: Vec::new(),
            guess: None,
            goal: Goal { source, sink, failures: failures.collect(), root, calls, arguments: Vec::new(), after: None },
        }
    }
}

/// The fault, and what happens at its source.
fn wording(kind: Kind) -> (&'static str, &'static str) {
    const ALLOCATED: &str = "it is allocated";
    const READ: &str = "it is read";
    match kind {
        Kind::NullDereference => ("a null pointer is dereferenced", "a call fails"),
        Kind::UseAfterFree => ("memory is used after its release", "it is released"),
        Kind::DoubleFree => ("memory is freed a second time", "it is first freed"),
        Kind::InvalidFree => ("a pointer is freed that no matching allocator returned", ALLOCATED),
        Kind::MemoryLeak => ("the memory that this call acquires is lost without being freed", ALLOCATED),
        Kind::ResourceLeak => ("the file that this call opens is lost without being closed", "it is opened"),
        Kind::UninitializedRead => ("a value is used that was never set", ALLOCATED),
        Kind::DivisionByZero => ("the divisor is zero", "a call fails"),
        Kind::OutOfBounds => ("an access lies outside its object", ALLOCATED),
        Kind::AssertionFailure => ("the assertion fails", "a call fails"),
        Kind::PathTraversal => ("input leads this path out of its directory", READ),
        Kind::CommandInjection => ("input adds a command to this one", READ),
        Kind::FormatString => ("input becomes part of this format", READ),
        Kind::SensitiveDataLeak => ("a secret is sent to the network", READ),
    }
}
