//! The one function that gives a verdict.

use super::routes::Case;
use crate::exec::Miss;
use crate::finding::{Verdict, Witness};
use crate::replay::{Bundle, Log};

/// What came of one entry.
pub(super) enum Attempt {
    /// The fault happened natively, twice, under every rule of `evidence` and `conduct` that rejects a run.
    Reproduced(Box<Reproduction>),
    /// Exact execution rules it out for every run of one program.
    Impossible(String),
    /// The prover rules it out for every run of anything.
    Disproved(String),
    /// There was a run, and it is no evidence.
    Rejected(String),
    /// The executor found no run from this entry.
    Missed(Miss),
    /// Nothing was tried.
    Stopped(String),
    /// A note for the reason, since what a timed search finds depends on the machine.
    Searched(String),
}

pub(super) struct Reproduction {
    pub(super) witness: Witness,
    pub(super) bundle: Bundle,
    pub(super) log: Log,
    /// Why the fault may be the entry's and not the project's.
    pub(super) doubts: Vec<String>,
}

impl Attempt {
    pub(super) fn is_proof(&self) -> bool {
        matches!(self, Attempt::Reproduced(reproduction) if reproduction.doubts.is_empty())
    }
}

pub(super) struct Judgement<'c> {
    pub(super) verdict: Verdict,
    pub(super) reason: String,
    pub(super) reproduction: Option<&'c Reproduction>,
}

pub(super) fn judge(case: &Case) -> Judgement<'_> {
    let (mut reproductions, mut proofs, mut rejections, mut stops) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut misses, mut note, mut disproof) = (Vec::new(), String::new(), None);
    for attempt in &case.attempts {
        match attempt {
            Attempt::Reproduced(reproduction) => reproductions.push(&**reproduction),
            Attempt::Impossible(why) => proofs.push(why),
            Attempt::Disproved(why) => disproof = Some(why),
            Attempt::Rejected(why) => rejections.push(why.clone()),
            Attempt::Missed(miss) => misses.push(miss),
            Attempt::Stopped(why) => stops.push(why.clone()),
            Attempt::Searched(how) => note = format!(" ({how})"),
        }
    }
    if let Some(best) = reproductions.into_iter().min_by_key(|reproduction| reproduction.doubts.len()) {
        let (verdict, reason) = match &best.doubts[..] {
            [] => (Verdict::Confirmed, confirmation(best)),
            doubts => (Verdict::Conditional, format!("it happened natively, but {}", doubts.join(", and "))),
        };
        return Judgement { verdict, reason: reason + &note, reproduction: Some(best) };
    }

    if let Some(why) = disproof {
        return Judgement { verdict: Verdict::Refuted, reason: why.clone(), reproduction: None };
    }

    stops.splice(..0, Miss::nearest(misses).map(Miss::to_string));
    let entries = &case.entries;
    let is_ruled_out = !proofs.is_empty() && proofs.len() == entries.mains.len();
    let (verdict, reason) = match (&entries.other_callers, rejections.first().or(stops.first())) {
        (None, _) if is_ruled_out => (Verdict::Refuted, proofs[0].clone()),
        (_, Some(why)) => (Verdict::Undecided, why.clone()),
        (Some(callers), None) if is_ruled_out => {
            (Verdict::Undecided, format!("no run of the project's programs faults there, but {callers}"))
        }
        (Some(callers), None) => (Verdict::Undecided, format!("no call sequence could be built, though {callers}")),
        (None, None) => (Verdict::Undecided, "no `main` and no public function leads there".into()),
    };
    Judgement { verdict, reason: reason + &note, reproduction: None }
}

fn confirmation(reproduction: &Reproduction) -> String {
    let title = reproduction.bundle.signature.title.trim_start_matches("habeas: ");
    let control = if reproduction.witness.failures.is_empty() { "" } else { ", and not without the injected failure" };
    format!("two native runs report \"{title}\" at this line{control}")
}
