//! Tries the routes in order, each on the candidates that the earlier ones left open.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::panic::{self, AssertUnwindSafe};
use std::slice;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Validator;
use super::entries::Entries;
use super::trial::Origin;
use super::verdict::{Attempt, judge};
use crate::exec::{Discovery, Exploration, Outcome, Stop};
use crate::finding::{Candidate, Entry, Finding, Verdict, Witness};
use crate::ir::FuncId;
use crate::replay::Bundle;
use crate::witness::Sequence;

/// How many guesses, best first, get any effort: this many, and one more for every so many functions.
const GUESSES: usize = 200;
const FUNCTIONS_FOR_GUESS: usize = 50;
/// How many candidates get an exploration to themselves.
const RETRIES: usize = 8;

/// The executor's work for one entry: a start, a share for each candidate and each guess, and the most in all.
struct Budget([u64; 4]);
const PROGRAM: Budget = Budget([15_000_000, 15_000_000, 500_000, 100_000_000]);
const SEQUENCE: Budget = Budget([1_000_000, 30_000_000, 1_000_000, 60_000_000]);
const ALONE: Budget = Budget([0, 75_000_000, 0, 75_000_000]);
const SURVEY: Budget = Budget([4_000_000, 0, 0, 4_000_000]);
const MADE_UP: Budget = Budget([500_000, 500_000, 0, 3_000_000]);

impl Budget {
    fn of(&self, group: &[(usize, &Case)]) -> u64 {
        let Budget([start, for_candidate, for_guess, most]) = *self;
        let share = |(_, case): &(usize, &Case)| if case.candidate.guess.is_some() { for_guess } else { for_candidate };
        most.min(start + group.iter().map(share).sum::<u64>())
    }
}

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
    /// `candidates` are sorted, with the guesses last.
    pub(super) fn settle(
        &self,
        candidates: Vec<Candidate>,
        on_finding: &(dyn Fn(&Finding) + Sync),
    ) -> Result<Vec<Finding>> {
        let firm = candidates.partition_point(|candidate| candidate.guess.is_none());
        let tried = firm + GUESSES + self.program.functions.len() / FUNCTIONS_FOR_GUESS;
        let open = |(at, candidate)| {
            let skipped = || Err("the budget for guesses went to likelier ones".to_owned());
            match if at < tried { guarded(|| self.entries(&candidate)) } else { skipped() } {
                Ok(entries) => Case { candidate, entries, attempts: Vec::new() },
                Err(why) => Case { candidate, entries: Entries::default(), attempts: vec![Attempt::Stopped(why)] },
            }
        };
        let mut cases: Vec<Case> = candidates.into_par_iter().enumerate().map(open).collect();

        let known_runs = self.known_runs()?;
        self.round(&mut cases, |cases| known_runs.par_iter().map(|run| self.fail_calls_in(run, cases)).collect())?;
        let mut leads = Vec::new();
        self.round(&mut cases, |cases| self.explore_programs(cases, &known_runs, &mut leads))?;
        self.follow_leads(&mut cases, leads.into_iter().map(|discovery| (discovery, None)).collect())?;
        let mut explored = FxHashSet::default();
        for turn in 0..cases.iter().map(|case| case.entries.sequences.len()).max().unwrap_or(0) {
            self.round(&mut cases, |cases| self.explore_sequences(&due(cases, turn, &mut explored), &SEQUENCE))?;
        }
        self.round(&mut cases, |cases| self.retry_alone(cases))?;
        let survey = |sequence: &Sequence| {
            let (_, discoveries) = self.explore(slice::from_ref(&sequence.seed), &[], &SURVEY);
            discoveries.into_iter().map(|discovery| (discovery, Some(sequence.clone()))).collect::<Vec<_>>()
        };
        self.follow_leads(&mut cases, self.small_api().par_iter().flat_map_iter(survey).collect())?;
        if let Some(time) = self.audit.search {
            self.round(&mut cases, |cases| self.search(cases, &known_runs, time))?;
        }
        self.round(&mut cases, |cases| {
            let mut all = self.explore_sequences(&group_by(cases, |case| self.made_up_state(case)), &MADE_UP)?;
            // Why made-up state showed nothing is not why the candidate is undecided.
            all.iter_mut()
                .for_each(|attempts| attempts.retain(|(_, attempt)| matches!(attempt, Attempt::Reproduced(_))));
            Ok(all)
        })?;

        cases.into_par_iter().map(|case| self.conclude(case).inspect(on_finding)).collect()
    }

    /// Gives `route` the cases that are still open, by position, and records its attempts.
    fn round(&self, cases: &mut [Case], route: impl FnOnce(&[(usize, &Case)]) -> Result<Vec<Attempts>>) -> Result<()> {
        let is_open = |case: &Case| !matches!(judge(case).verdict, Verdict::Confirmed | Verdict::Refuted);
        let open: Vec<_> = cases.iter().enumerate().filter(|(_, case)| is_open(case)).collect();
        for (at, attempt) in route(&open)?.into_iter().flatten() {
            cases[at].attempts.push(attempt);
        }
        Ok(())
    }

    /// Explores all programs at once, then replays each case's runs only until one confirms it.
    fn explore_programs(
        &self,
        cases: &[(usize, &Case)],
        known_runs: &[Witness],
        leads: &mut Vec<Discovery>,
    ) -> Result<Vec<Attempts>> {
        let mut groups: BTreeMap<FuncId, Vec<(usize, &Case)>> = BTreeMap::new();
        if !self.audit.discovers.is_empty() {
            groups.extend(self.mains().filter(|&main| self.program.is_subject(main)).map(|main| (main, Vec::new())));
        }
        for &(at, case) in cases {
            case.entries.mains.iter().for_each(|&main| groups.entry(main).or_default().push((at, case)));
        }
        let explore = |(&function, group): (&FuncId, &Vec<(usize, &Case)>)| {
            let mut seeds = vec![Witness::new(Entry::Main { function, arguments: Vec::new() })];
            seeds.extend(known_runs.iter().filter(|run| run.starts_at(function)).cloned());
            let (outcomes, leads) = self.explore(&seeds, group, &PROGRAM);
            (group.iter().map(|&(at, _)| (at, function)).zip(outcomes).collect::<Vec<_>>(), leads)
        };
        let (outcomes, discoveries): (Vec<_>, Vec<_>) = groups.par_iter().map(explore).unzip();
        leads.extend(discoveries.into_iter().flatten());
        let outcomes: FxHashMap<_, _> = outcomes.into_iter().flatten().collect();

        let replay = |&(at, case): &(usize, &Case)| {
            let mut attempts = Vec::new();
            for &main in &case.entries.mains {
                let attempt = self.follow_up(&case.candidate, &outcomes[&(at, main)], None)?;
                let is_proof = attempt.is_proof();
                attempts.push((at, attempt));
                if is_proof {
                    break;
                }
            }
            Ok(attempts)
        };
        cases.par_iter().map(replay).collect()
    }

    fn explore_sequences(&self, groups: &[Group<Sequence>], budget: &Budget) -> Result<Vec<Attempts>> {
        let explore = |(sequence, group): &Group<Sequence>| {
            let (outcomes, _) = self.explore(slice::from_ref(&sequence.seed), group, budget);
            let replay = |(&(at, case), outcome): (&(usize, &Case), _)| {
                Ok((at, self.follow_up(&case.candidate, outcome, Some(sequence))?))
            };
            group.par_iter().zip(&outcomes).map(replay).collect()
        };
        groups.par_iter().with_max_len(1).map(explore).collect()
    }

    /// A search for many candidates spreads itself thin. Those whose line a sequence got to are searched for alone.
    fn retry_alone(&self, cases: &[(usize, &Case)]) -> Result<Vec<Attempts>> {
        let firm = cases.iter().filter(|(_, case)| case.candidate.guess.is_none());
        let groups = firm.filter_map(|&(at, case)| {
            case.attempts.iter().find_map(|attempt| match attempt {
                Attempt::Missed(Stop::SinkPassed, Some(sequence)) => {
                    Some((Sequence::clone(sequence), vec![(at, case)]))
                }
                _ => None,
            })
        });
        self.explore_sequences(&groups.take(RETRIES).collect::<Vec<_>>(), &ALONE)
    }

    /// The last resort, and only for a candidate that is reported whatever comes of it.
    fn made_up_state(&self, case: &Case) -> Option<Sequence> {
        let Candidate { goal, guess, .. } = &case.candidate;
        let is_worth_it = guess.is_none() && judge(case).verdict == Verdict::Undecided;
        let mut sequence = is_worth_it.then(|| self.api.made_up(goal.root))??;
        sequence.start_from(&goal.arguments);
        Some(sequence)
    }

    /// An outcome for each case of `group`, or the panic that cost it one, and the faults met on the way.
    fn explore(
        &self,
        seeds: &[Witness],
        group: &[(usize, &Case)],
        budget: &Budget,
    ) -> (Vec<Result<Outcome, String>>, Vec<Discovery>) {
        let candidates: Vec<&Candidate> = group.iter().map(|(_, case)| &case.candidate).collect();
        match guarded(|| self.executor.explore(seeds, &candidates, budget.of(group))) {
            Ok(Exploration { outcomes, discoveries, .. }) => (outcomes.into_iter().map(Ok).collect(), discoveries),
            Err(why) => (vec![Err(why); group.len()], Vec::new()),
        }
    }

    /// Replays a run on which the executor saw the fault.
    pub(super) fn replay(
        &self,
        candidate: &Candidate,
        witness: &Witness,
        sequence: Option<&Sequence>,
    ) -> Result<Attempt> {
        let trial = || self.trial(candidate, witness, Origin { sequence, is_executed: true });
        guarded(trial).unwrap_or_else(|why| Ok(Attempt::Stopped(why)))
    }

    fn follow_up(
        &self,
        candidate: &Candidate,
        outcome: &Result<Outcome, String>,
        sequence: Option<&Sequence>,
    ) -> Result<Attempt> {
        let missed = |stop| Attempt::Missed(stop, sequence.cloned().map(Box::new));
        Ok(match outcome {
            Ok(Outcome::Reached(witness)) => self.replay(candidate, witness, sequence)?,
            Ok(Outcome::Unchecked(_)) => Attempt::Rejected(
                "it takes an argument that the library never checks, which is a broken precondition".into(),
            ),
            Ok(Outcome::Impossible(why)) if sequence.is_none() => Attempt::Impossible(why.clone()),
            Ok(Outcome::Impossible(_)) => missed(Stop::OneSequence),
            Ok(Outcome::Stopped(stop)) => missed(stop.clone()),
            Err(why) => Attempt::Stopped(why.clone()),
        })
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
    let ranked = cases.iter().filter_map(|(_, case)| case.entries.sequences.get(turn));
    let with_cases = |sequence: &Sequence| {
        (
            sequence.clone(),
            cases.iter().copied().filter(|(_, case)| case.entries.sequences.contains(sequence)).collect(),
        )
    };
    ranked.filter(|&sequence| explored.insert(sequence.clone())).map(with_cases).collect()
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
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        format!("habeas panicked: {}", message.unwrap_or("no message"))
    })
}
