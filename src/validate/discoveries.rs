//! Faults that the executor meets on the way, which no candidate predicted. They are findings only if confirmed.
//!
//! Only those of programs and of small libraries count. On a large API, a driver that is steered to any fault at all
//! mostly finds ways to misuse it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Validator;
use super::entries::Entries;
use super::explore::Run;
use super::routes::Case;
use super::verdict::judge;
use crate::exec::Discovery;
use crate::finding::{Candidate, FindingId, Goal, Kind, Place, Step, Verdict};
use crate::witness::{FEW_FUNCTIONS, Sequence};

/// How many lines are followed up, and how many runs are replayed for each.
const LINES: usize = 100;
const LEADS_FOR_LINE: usize = 2;
const SEQUENCES_FOR_FUNCTION: usize = 2;

/// A discovery, and the sequence that it is a run of unless it is a program's.
type Lead = (Discovery, Option<Sequence>);

impl Validator<'_> {
    /// Constructor, one call, destructor for each public function, if the library has few.
    pub(super) fn small_api(&self) -> Vec<Sequence> {
        let functions = &self.program.functions;
        let public: Vec<_> =
            functions.indices().filter(|&id| functions[id].is_public && self.program.is_subject(id)).collect();
        if public.len() > FEW_FUNCTIONS || self.audit.discovers.is_empty() {
            return Vec::new();
        }
        public
            .into_iter()
            .flat_map(|function| self.api.sequences(function, None).into_iter().take(SEQUENCES_FOR_FUNCTION))
            .collect()
    }

    /// Gives each lead to the open cases of its kind and line, and adds a case where none is then confirmed.
    pub(super) fn follow_leads(&self, cases: &mut Vec<Case>, leads: Vec<Lead>) -> Result<()> {
        let line_of = |kind, place: &Place| (kind, place.file.clone(), place.line);
        let mut lines: BTreeMap<_, (Vec<Lead>, Vec<usize>)> = BTreeMap::new();
        for lead in leads.into_iter().filter(|(discovery, _)| self.is_worth_following(discovery)) {
            let line = line_of(lead.0.kind, &Place::of(self.program, lead.0.sink));
            lines.entry(line).or_default().0.push(lead);
        }
        for (at, case) in cases.iter().enumerate() {
            if let Some((_, there)) = lines.get_mut(&line_of(case.candidate.kind, &case.candidate.place)) {
                there.push(at);
            }
        }
        lines.retain(|_, (_, there)| there.iter().all(|&at| judge(&cases[at]).verdict != Verdict::Confirmed));

        // Each line's tries: a lead, with the case that it may confirm or else a candidate of its own.
        let mut open = Vec::new();
        for (leads, there) in lines.values_mut().take(LINES) {
            leads.sort_by_key(|(discovery, _)| discovery.witness.failures.len());
            let mut tries = Vec::new();
            for lead in leads.iter().take(LEADS_FOR_LINE) {
                tries.extend(there.iter().map(|&at| (lead, Some(at), cases[at].candidate.clone())));
                tries.push((lead, None, self.candidate_for(&lead.0)));
            }
            open.push(tries.into_iter());
        }
        let mut found = Vec::new();
        while !open.is_empty() {
            let (tries, rest): (Vec<_>, Vec<_>) = open.into_iter().filter_map(|mut it| Some((it.next()?, it))).unzip();
            let runs = tries.iter().map(|((discovery, sequence), _, candidate)| Run {
                candidate,
                witness: &discovery.witness,
                sequence: sequence.as_ref(),
            });
            let attempts = self.replay_all(&runs.collect::<Vec<_>>())?;
            open = Vec::new();
            for (((_, at, candidate), rest), attempt) in tries.into_iter().zip(rest).zip(attempts) {
                match at {
                    _ if !attempt.is_proof() => open.push(rest),
                    Some(at) => cases[at].attempts.push(attempt),
                    None => found.push(Case { candidate, entries: Entries::default(), attempts: vec![attempt] }),
                }
            }
        }
        found.sort_by(|a, b| a.candidate.place.cmp(&b.candidate.place));

        // Those in one function differ only in their lines, which an id must not depend on.
        for mut case in found {
            let mut ids =
                (0..).map(|earlier: usize| FindingId::new(&[&case.candidate.id.to_string(), &earlier.to_string()]));
            let id = ids.find(|id| cases.iter().all(|other| other.candidate.id != *id));
            case.candidate.id = id.expect("the numbers never end");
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
            is_exact: false,
            guess: None,
            goal: Goal { source, sink, failures: failures.collect(), root, calls, arguments: Vec::new(), after: None },
        }
    }
}

/// The fault, and what happens at its source.
pub(super) fn wording(kind: Kind) -> (&'static str, &'static str) {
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
