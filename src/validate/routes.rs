//! Tries the routes in order, each on the candidates that the earlier ones left open.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::panic::{self, AssertUnwindSafe};

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Validator;
use super::entries::Entries;
use super::explore::{Allowance, Quest};
use super::rank::rank;
use super::verdict::{Attempt, judge};
use crate::finding::{Candidate, Entry, Finding, Verdict, Witness};
use crate::ir::FuncId;
use crate::proof::Pass;
use crate::replay::Bundle;
use crate::witness::Sequence;

/// How many guesses, best first, get call sequences: this many, and one more for every so many functions.
const GUESSES: usize = 200;
const FUNCTIONS_FOR_GUESS: usize = 50;
/// A program is explored anyway, so this many times as many are looked for in programs.
const MORE_IN_PROGRAMS: usize = 5;

const GUESS_CUT: &str = "the budget for guesses went to likelier ones";

const PROGRAM: Allowance = Allowance {
    start: 30_000_000,
    for_candidate: 15_000_000,
    for_guess: 500_000,
    most: 400_000_000,
    percent: 35,
    overbooking: 1,
};
const SEQUENCE: Allowance = Allowance {
    start: 1_000_000,
    for_candidate: 30_000_000,
    for_guess: 1_000_000,
    most: 60_000_000,
    percent: 40,
    overbooking: 3,
};
const SURVEY: Allowance =
    Allowance { start: 4_000_000, for_candidate: 0, for_guess: 0, most: 4_000_000, percent: 50, overbooking: 3 };
const MADE_UP: Allowance =
    Allowance { start: 500_000, for_candidate: 500_000, for_guess: 0, most: 3_000_000, percent: 100, overbooking: 3 };

/// A candidate on its way to a verdict.
pub(super) struct Case {
    pub(super) candidate: Candidate,
    pub(super) entries: Entries,
    pub(super) attempts: Vec<Attempt>,
}

/// Attempts, each with the position of its case.
pub(super) type Attempts = Vec<(usize, Attempt)>;
/// Cases, with their positions, that share an entry.
pub(super) type Group<'c, K> = (K, Vec<(usize, &'c Case)>);

impl Validator<'_> {
    pub(super) fn settle(
        &self,
        candidates: Vec<Candidate>,
        on_finding: &(dyn Fn(&Finding) + Sync),
    ) -> Result<Vec<Finding>> {
        let mut cases = self.open_cases(candidates);
        let prover = self.prover();
        self.round(&mut cases, |cases| Ok(self.refute(&prover, cases, Pass::First)))?;
        let known_runs = self.known_runs()?;
        for run in &known_runs {
            self.round(&mut cases, |cases| self.fail_calls_in(run, cases))?;
        }
        let richest = self.explore_programs(&mut cases, &known_runs)?;
        let mut explored = FxHashSet::default();
        for turn in 0..cases.iter().map(|case| case.entries.sequences.len()).max().unwrap_or(0) {
            self.round(&mut cases, |cases| self.explore_sequences(due(cases, turn, &mut explored), &SEQUENCE))?;
        }
        self.survey(&mut cases)?;
        if let Some(time) = self.audit.search {
            self.round(&mut cases, |cases| self.search(cases, &[known_runs, richest].concat(), time))?;
        }
        self.round(&mut cases, |cases| Ok(self.refute(&prover, cases, Pass::Last)))?;
        self.round(&mut cases, |cases| {
            let mut attempts = self.explore_sequences(group_by(cases, |case| self.made_up_state(case)), &MADE_UP)?;
            // Why made-up state showed nothing is not why the candidate is undecided.
            attempts.retain(|(_, attempt)| matches!(attempt, Attempt::Reproduced(_)));
            Ok(attempts)
        })?;

        self.name_accesses(&mut cases);
        cases.into_par_iter().map(|case| self.conclude(case).inspect(on_finding)).collect()
    }

    /// The cases in order of promise, each with the entries that its rank allows.
    fn open_cases(&self, mut candidates: Vec<Candidate>) -> Vec<Case> {
        rank(&mut candidates);
        let firm = candidates.partition_point(|candidate| candidate.guess.is_none());
        let guesses = GUESSES + self.program.functions.len() / FUNCTIONS_FOR_GUESS;
        let has_program = self.mains().next().is_some();
        let open = |(at, candidate): (usize, Candidate)| {
            let is_cut = at >= firm + guesses;
            let is_tried = !is_cut || has_program && at < firm + MORE_IN_PROGRAMS * guesses;
            let entries = if is_tried { guarded(|| self.entries(&candidate)) } else { Ok(Entries::default()) };
            let entries = entries.and_then(|entries| match is_cut {
                true if entries.mains.is_empty() => Err(GUESS_CUT.to_owned()),
                true => Ok(Entries { sequences: Vec::new(), ..entries }),
                false => Ok(entries),
            });
            match entries {
                Ok(entries) => Case { candidate, entries, attempts: Vec::new() },
                Err(why) => Case { candidate, entries: Entries::default(), attempts: vec![Attempt::Stopped(why)] },
            }
        };
        let cases: Vec<Case> = candidates.into_par_iter().enumerate().map(open).collect();
        let cut = cases.iter().skip(firm + guesses).filter(|case| case.entries.mains.is_empty());
        self.ledger().effort.cut.guesses = cut.count();
        cases
    }

    /// Gives `route` the cases that are still open, by position, and records its attempts.
    fn round(&self, cases: &mut [Case], route: impl FnOnce(&[(usize, &Case)]) -> Result<Attempts>) -> Result<()> {
        let is_open = |case: &Case| !matches!(judge(case).verdict, Verdict::Confirmed | Verdict::Refuted);
        let open: Vec<_> = cases.iter().enumerate().filter(|(_, case)| is_open(case)).collect();
        for (at, attempt) in route(&open)? {
            cases[at].attempts.push(attempt);
        }
        Ok(())
    }

    /// Explores each program, even if no case lists it, and gives the runs that got furthest.
    fn explore_programs(&self, cases: &mut Vec<Case>, known_runs: &[Witness]) -> Result<Vec<Witness>> {
        let (mut leads, mut richest) = (Vec::new(), Vec::new());
        self.round(cases, |cases| {
            let mut groups: BTreeMap<FuncId, Vec<(usize, &Case)>> = BTreeMap::new();
            if !self.audit.discovers.is_empty() {
                groups
                    .extend(self.mains().filter(|&main| self.program.is_subject(main)).map(|main| (main, Vec::new())));
            }
            for &(at, case) in cases {
                case.entries.mains.iter().for_each(|&main| groups.entry(main).or_default().push((at, case)));
            }
            let quest = |(function, cases)| {
                let mut seeds = vec![Witness::new(Entry::Main { function, arguments: Vec::new() })];
                seeds.extend(known_runs.iter().filter(|run| run.starts_at(function)).cloned());
                Quest { seeds, sequence: None, cases }
            };
            let quests: Vec<_> = groups.into_iter().map(quest).collect();
            let explored = self.explore(&quests, &PROGRAM);
            let attempts = self.follow_up(&quests, &explored);
            for exploration in explored.into_iter().flatten() {
                leads.extend(exploration.discoveries.into_iter().map(|discovery| (discovery, None)));
                richest.extend(exploration.richest);
            }
            attempts
        })?;
        self.follow_leads(cases, leads)?;
        Ok(richest)
    }

    fn explore_sequences(&self, groups: Vec<Group<Sequence>>, allowance: &Allowance) -> Result<Attempts> {
        let quests: Vec<_> = groups.into_iter().map(Quest::of_sequence).collect();
        self.follow_up(&quests, &self.explore(&quests, allowance))
    }

    /// Looks for any fault at all in a small library.
    fn survey(&self, cases: &mut Vec<Case>) -> Result<()> {
        let quests: Vec<_> = self.small_api().into_iter().map(|it| Quest::of_sequence((it, Vec::new()))).collect();
        let mut leads = Vec::new();
        for (quest, explored) in quests.iter().zip(self.explore(&quests, &SURVEY)) {
            let discoveries = explored.into_iter().flat_map(|exploration| exploration.discoveries);
            leads.extend(discoveries.map(|discovery| (discovery, quest.sequence.clone())));
        }
        self.follow_leads(cases, leads)
    }

    /// The last resort, and only for a candidate that is reported whatever comes of it.
    fn made_up_state(&self, case: &Case) -> Option<Sequence> {
        let Candidate { goal, guess, .. } = &case.candidate;
        let is_worth_it = guess.is_none() && judge(case).verdict == Verdict::Undecided;
        let mut sequence = is_worth_it.then(|| self.api.made_up(goal.root))??;
        sequence.start_from(&goal.arguments);
        Some(sequence)
    }

    fn conclude(&self, case: Case) -> Result<Finding> {
        let judgement = judge(&case);
        let mut finding = Finding {
            candidate: case.candidate.clone(),
            verdict: judgement.verdict,
            reason: judgement.reason,
            entry: String::new(),
            injected: Vec::new(),
            bundle: None,
        };
        // A guess is a finding only if it is confirmed.
        let is_reported = finding.verdict == Verdict::Confirmed || finding.candidate.guess.is_none();
        if let Some(reproduction) = judgement.reproduction {
            finding.entry = self.describe(&reproduction.witness);
            finding.injected =
                reproduction.witness.failures.iter().map(|failure| self.describe_failure(failure)).collect();
            if is_reported {
                let folder = format!("bugs/{}", finding.candidate.id);
                Bundle::write(&reproduction.bundle, &self.audit.out.join(&folder), &finding, &reproduction.log)?;
                finding.bundle = Some(folder);
            }
        }
        Ok(finding)
    }
}

/// The sequences that some case ranks at `turn` and that are not yet `explored`, each with every case that lists it.
fn due<'c>(cases: &[(usize, &'c Case)], turn: usize, explored: &mut FxHashSet<Sequence>) -> Vec<Group<'c, Sequence>> {
    let mut listers = FxHashMap::<&Sequence, Vec<_>>::default();
    for &(at, case) in cases {
        case.entries.sequences.iter().for_each(|sequence| listers.entry(sequence).or_default().push((at, case)));
    }
    let ranked = cases.iter().filter_map(|(_, case)| case.entries.sequences.get(turn));
    let new = ranked.filter(|&sequence| explored.insert(sequence.clone()));
    new.map(|sequence| (sequence.clone(), listers.remove(sequence).unwrap_or_default())).collect()
}

/// The cases for which `choose` gives something, grouped by that, in the order of their first members.
pub(super) fn group_by<'c, K: Clone + Hash + Eq>(
    cases: &[(usize, &'c Case)],
    choose: impl Fn(&Case) -> Option<K>,
) -> Vec<Group<'c, K>> {
    let mut groups: Vec<(K, Vec<_>)> = Vec::new();
    let mut positions = FxHashMap::default();
    for &(at, case) in cases {
        let Some(key) = choose(case) else { continue };
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push((at, case));
    }
    groups
}

/// A panic costs only the candidates at hand, whose findings name it.
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        format!("habeas panicked: {}", message.unwrap_or("no message"))
    })
}
