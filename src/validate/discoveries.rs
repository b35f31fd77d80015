//! Faults that the executor meets on the way, which no candidate predicted. They are findings only if confirmed.

use std::collections::BTreeMap;
use std::slice;

use anyhow::Result;
use rayon::prelude::*;

use super::Validator;
use super::entries::Entries;
use super::routes::{Case, guarded};
use super::verdict::judge;
use crate::exec::Discovery;
use crate::finding::{Candidate, FindingId, Goal, Kind, Place, Step, Verdict};
use crate::witness::Sequence;

/// The executor's work on all of a library's sequences together, and the least and the most on one.
const SURVEY: u64 = 100_000_000;
const ONE_SEQUENCE: [u64; 2] = [250_000, 4_000_000];
const SEQUENCES_FOR_FUNCTION: usize = 2;
/// How many lines are followed up, and how many runs are replayed for each.
const LINES: usize = 100;
const LEADS_FOR_LINE: usize = 2;

/// A discovery, with the sequence that it is a run of.
pub(super) struct Lead {
    pub(super) discovery: Discovery,
    pub(super) sequence: Option<Sequence>,
}

impl Validator<'_> {
    /// Explores constructor, one call, destructor for each public function, towards no candidate.
    pub(super) fn survey(&self) -> Vec<Lead> {
        let functions = &self.program.functions;
        let public: Vec<_> =
            functions.indices().filter(|&id| functions[id].is_public && self.program.is_subject(id)).collect();
        let sound_sequences = |&function: &_| {
            let sequences = guarded(|| self.api.sequences(function, None)).unwrap_or_default().into_iter();
            let is_sound = |sequence: &Sequence| !sequence.is_made_up() && self.has_precedent(sequence);
            sequences.filter(is_sound).take(SEQUENCES_FOR_FUNCTION).enumerate().collect::<Vec<_>>()
        };
        let mut sequences: Vec<_> = public.par_iter().flat_map_iter(sound_sequences).collect();
        sequences.sort_by_key(|(rank, _)| *rank);
        let [least, most] = ONE_SEQUENCE;
        sequences.truncate((SURVEY / least) as usize);
        let budget = most.min(SURVEY / sequences.len().max(1) as u64);
        let explore = |(_, sequence): &(usize, Sequence)| {
            self.explore(slice::from_ref(&sequence.seed), &[], budget, Some(sequence)).1
        };
        sequences.par_iter().with_max_len(1).flat_map_iter(explore).collect()
    }

    /// Gives each lead to the open cases of its kind and line, and adds a case where none is then confirmed.
    pub(super) fn follow_leads(&self, cases: &mut Vec<Case>, leads: Vec<Lead>) -> Result<()> {
        let line_of = |kind, place: &Place| (kind, place.file.clone(), place.line);
        let is_confirmed = |case: &Case| judge(case).verdict == Verdict::Confirmed;
        let mut lines: BTreeMap<_, (Vec<Lead>, Vec<&mut Case>)> = BTreeMap::new();
        for lead in leads.into_iter().filter(|lead| self.could_confirm(lead)) {
            let line = line_of(lead.discovery.kind, &Place::of(self.program, lead.discovery.sink));
            lines.entry(line).or_default().0.push(lead);
        }
        for case in cases.iter_mut() {
            if let Some((_, there)) = lines.get_mut(&line_of(case.candidate.kind, &case.candidate.place)) {
                there.push(case);
            }
        }
        let open = lines.into_values().filter(|(_, there)| !there.iter().any(|case| is_confirmed(case)));
        let follow = |(mut leads, mut there): (Vec<Lead>, Vec<&mut Case>)| {
            leads.sort_by_key(|lead| (lead.sequence.is_some(), lead.discovery.witness.failures.len()));
            for Lead { discovery, sequence } in leads.iter().take(LEADS_FOR_LINE) {
                let replay = |candidate: &Candidate| self.replay(candidate, &discovery.witness, sequence.as_ref());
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

    /// Saves the native runs for a lead that could be `conditional` at best.
    fn could_confirm(&self, Lead { discovery, sequence }: &Lead) -> bool {
        let doubts = match sequence {
            Some(sequence) => self.sequence_doubts(&self.candidate_for(discovery), &discovery.witness, sequence),
            None => Ok(self.program_doubts(&discovery.witness)),
        };
        self.audit.discovers.contains(&discovery.kind)
            && self.program.is_subject(discovery.sink.function)
            && doubts.is_ok_and(|doubts| doubts.is_empty())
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
