//! Proves that a candidate's fault happens in no run. `docs/refutation.md` gives the method and what it assumes.
//!
//! Every approximation here lets more happen than can, and every bound only makes a proof fail.

mod claim;
mod formula;
mod invariants;
mod reason;
mod run;
mod solve;
#[cfg(test)]
mod tests;
mod world;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use self::claim::{Claim, Extent};
use self::run::{Detail, Outcome};
use self::solve::{Grounds, Solver};
pub use self::world::Outside;
use self::world::World;
use crate::finding::Candidate;
use crate::ir::{FileId, FuncId, Program};
use crate::library::Library;

/// The work for one candidate in each pass, for one guess, and for explaining a proof.
const FIRST_WORK: u64 = 10_000;
const LAST_WORK: u64 = 300_000;
const GUESS_WORK: u64 = 5_000;
const EXPLAINING_WORK: u64 = 40_000;
/// How many callers deep a proof may start, and how many callers a function may have.
const HIGHEST_CLIMB: usize = 5;
const MOST_CALLERS: usize = 24;
/// A step of a run costs this much less than a unit of the solver's work.
const STEPS_IN_WORK: u64 = 4;
const DETAILS: [Detail; 2] = [
    Detail { callee_size: 80, call_depth: 2, iterations: 2, allowance: 6_000 },
    Detail { callee_size: 700, call_depth: 5, iterations: 64, allowance: 30_000 },
];

pub struct Prover<'a> {
    world: World<'a>,
    /// The functions that share each definition in the source: a template's instances, or a header's copies.
    instances: FxHashMap<(FileId, u32), Vec<FuncId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Cheap enough for every candidate.
    First,
    /// For those that nothing else has settled.
    Last,
}

#[derive(Debug, Clone)]
pub struct Proof {
    pub reason: String,
    /// It is known to rule out every other fault of the kind that a run could report at that line.
    pub covers_line: bool,
}

/// What the proofs from all starting points had in them.
#[derive(Default)]
struct Argument {
    callers: BTreeSet<FuncId>,
    followed: BTreeSet<FuncId>,
    grounds: Grounds,
    /// A resource may outlive the call.
    hands_over: bool,
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a Program, library: &'a Library, outside: &Outside) -> Prover<'a> {
        let mut instances: FxHashMap<_, Vec<FuncId>> = FxHashMap::default();
        for (id, function) in program.functions.iter_enumerated().filter(|(_, function)| function.body.is_some()) {
            if let Some(loc) = function.loc {
                instances.entry((loc.file, loc.line)).or_default().push(id);
            }
        }
        Prover { world: World::new(program, library, outside), instances }
    }

    /// `is_located` says that the candidate's instruction is exact, as stage one's are and other tools' are not.
    pub fn refute(&self, candidate: &Candidate, is_located: bool, pass: Pass) -> Option<Proof> {
        let claims = Claim::all(&self.world, candidate, is_located);
        let budget = match pass {
            _ if candidate.guess.is_some() => GUESS_WORK,
            Pass::First => FIRST_WORK,
            Pass::Last => LAST_WORK,
        };
        claims.iter().find_map(|claim| {
            let mut work = budget / claims.len() as u64;
            let argument = self.prove(claim, &mut work, candidate.guess.is_none())?;
            let covers_line = match claim.extent {
                Extent::Line | Extent::Loose => !argument.hands_over && claim.declaration.is_none(),
                Extent::Index | Extent::Column => {
                    let mut whole = *claim;
                    whole.extent = Extent::Line;
                    pass == Pass::First && candidate.guess.is_none() && self.prove(&whole, &mut work, false).is_some()
                }
            };
            Some(Proof { reason: reason::reason(self.world.program, claim, &argument), covers_line })
        })
    }

    fn prove(&self, claim: &Claim, work: &mut u64, explains: bool) -> Option<Argument> {
        let loc = self.world.program.functions[claim.function].loc?;
        let mut argument = Argument::default();
        let mut instances = self.instances[&(loc.file, loc.line)].iter();
        instances.all(|&function| self.climb(claim, &[function], work, explains, &mut argument)).then_some(argument)
    }

    /// Proves the claim for every call along `chain`: from its first function, or else from each caller of that.
    fn climb(&self, claim: &Claim, chain: &[FuncId], work: &mut u64, explains: bool, argument: &mut Argument) -> bool {
        let callers = self.world.all_callers(chain[0]).filter(|callers| {
            chain.len() <= HIGHEST_CLIMB
                && callers.len() <= MOST_CALLERS
                && callers.iter().all(|it| !chain.contains(it))
        });
        if DETAILS.iter().map_while(|&detail| self.attempt(claim, chain, detail, work, explains, argument)).any(|it| it)
        {
            argument.callers.extend((chain.len() > 1).then_some(chain[0]));
            return true;
        }
        let Some(mut callers) = callers.filter(|_| *work > 0).map(<[FuncId]>::to_vec) else { return false };
        // Where the climb must end, it fails soonest.
        callers.sort_by_key(|&caller| self.world.all_callers(caller).is_some());
        callers.into_iter().all(|caller| self.climb(claim, &[&[caller], chain].concat(), work, explains, argument))
    }

    /// Whether it proved the claim. `None` if it did not, and more detail would not help.
    fn attempt(
        &self,
        claim: &Claim,
        chain: &[FuncId],
        detail: Detail,
        work: &mut u64,
        explains: bool,
        argument: &mut Argument,
    ) -> Option<bool> {
        let detail = Detail { allowance: detail.allowance.min(*work), ..detail };
        let Outcome { formula, work: spent, is_coarse, followed } = run::run(&self.world, claim, chain, detail);
        *work = work.saturating_sub(spent / STEPS_IN_WORK);
        let Some(formula) = formula else { return (spent > detail.allowance && *work > 0).then_some(false) };
        // A call that acquires nothing that we know of is not what the candidate means.
        let is_vacuous = claim.is_leak() && !formula.has_acquisition;
        let mut solver = Solver::new(formula, *work);
        let is_proved = !is_vacuous && solver.rules_out_faults();
        let hands_over = is_proved && !solver.rules_out_handovers();
        *work = solver.work_left;
        if !is_proved || hands_over && !claim.may_hand_over {
            return is_coarse.then_some(false);
        }
        argument.hands_over |= hands_over;
        argument.followed.extend(followed);
        if explains && argument.grounds.tests.is_empty() {
            solver.work_left = EXPLAINING_WORK;
            argument.grounds = solver.grounds();
        }
        Some(true)
    }
}
