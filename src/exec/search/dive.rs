//! Follows a promising run deeper, by undoing the last choice before it gave up, again and again.
//!
//! A parser rejects input right after the test that fails. Most such steps enter no new block, so the frontier, which
//! shares its effort out evenly, would take long to string together a whole valid input.

use super::Search;
use super::coverage::Novelty;
use super::frontier::Pick;
use crate::exec::context::Context;
use crate::exec::outcome::End;
use crate::exec::path::{Change, Way, mix};

/// A dive ends after this many steps that find no new block.
const MAX_STEPS: u32 = 14;
/// How many of a run's last forks are tried for a step.
const LAST_FORKS: usize = 8;
const MAX_REPEATS: usize = 3;

impl Search<'_> {
    /// Whether the last run, which took `pick`, did something new, or was aimed at a sink and now stops short of it.
    pub(super) fn is_worth_a_dive(&self, pick: &Pick, novelty: Novelty) -> bool {
        let is_aimed =
            matches!((pick.fork.change, pick.fork.way), (_, Way::Again) | (Change::Fault { .. }, Way::Unknown));
        let blocks = self.machine.record.blocks.len() as u32;
        // A run that is turned away at the door has nothing to mend.
        let falls_short = blocks < pick.trace.blocks && 3 * blocks > 2 * pick.trace.blocks;
        novelty >= Novelty::Shortcut || self.champion.is_run(self.runs) || is_aimed && falls_short
    }

    /// Dives from the last run. All dives together get at most a third of the work.
    pub(super) fn dive(&mut self) {
        let (mut steps_left, mut grown) = (MAX_STEPS, Vec::new());
        while steps_left > 0 && 3 * self.dive_work < self.work() && !self.may_prove() && !self.is_over() {
            let before = self.work();
            let novelty = self.step_deeper(&mut grown);
            self.dive_work += self.work() - before;
            match novelty {
                None => return,
                Some(Novelty::Block) => steps_left = MAX_STEPS,
                Some(_) => steps_left -= 1,
            }
        }
    }

    /// Makes a run that goes on for longer than the last one, if it finds one. `grown` holds the reads that earlier steps grew.
    fn step_deeper(&mut self, grown: &mut Vec<Context>) -> Option<Novelty> {
        let (record, trace) = (&self.machine.record, self.frontier.last_trace()?);
        if !record.failures.is_empty() || !matches!(record.end, Some(End::Exited(_))) {
            return None;
        }
        let (depth, forks) = (record.path.constraints.len(), record.path.forks.iter().rev());
        let forks = forks
            .filter(|fork| matches!(fork.change, Change::Branch(_)) && !matches!(fork.way, Way::Aside | Way::Again));
        let mut forks: Vec<_> = forks.take(LAST_FORKS).filter(|fork| !self.frontier.has_run(fork)).cloned().collect();
        // Reading more and more of one kind of record never comes to the record that ends them.
        forks.retain(|fork| grown.iter().filter(|&&read| read == fork.context).count() < MAX_REPEATS);
        // The arms of a switch are equally late: new code first, and then as luck has it.
        let is_known = |way: Way| way.block().is_none_or(|block| self.coverage.has(block));
        forks.sort_by_key(|fork| (std::cmp::Reverse(fork.constraints), is_known(fork.way), mix(fork.name)));
        for fork in forks {
            grown.extend((fork.way == Way::Longer).then_some(fork.context));
            let novelty = self.take(&Pick { fork, trace: trace.clone(), tries: 0 });
            if novelty
                .is_some_and(|novelty| novelty == Novelty::Block || self.machine.record.path.constraints.len() > depth)
            {
                return novelty;
            }
        }
        None
    }
}
