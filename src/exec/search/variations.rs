//! Forks that do not come from a branch that no run has taken. They serve only to find faults, never to rule them out.

use super::Search;
use crate::exec::input::{Input, SourceId};
use crate::exec::path::{Change, Fork, Way, mix};

/// The lengths of the pieces that are repeated, and how often, in reverse order of trial.
const REPEATS: [(u32, u32); 4] = [(1, 300), (4, 20), (2, 20), (1, 20)];
/// How many branches back from a sink a run is retraced.
const RETRACED_BRANCHES: usize = 24;

impl Search<'_> {
    /// Adjusts the forks of the last run, which took `taken` and so changed the input `before`.
    pub(super) fn vary_repeats(&mut self, taken: &Fork, before: &Input) {
        if matches!((taken.change, taken.way), (Change::Repeat { .. }, _) | (Change::Insert { .. }, Way::Aside)) {
            self.drop_known_branches();
        } else if matches!(taken.change, Change::Branch(_))
            && !self.may_prove()
            && self.coverage.would_grow(&self.machine)
            && let Some((source, offset)) = before.first_difference(&self.machine.input)
            && self.has_variable_length(source)
        {
            // A byte that found new code may be worth many times over.
            let record = &mut self.machine.record;
            for (length, times) in REPEATS {
                let change = Change::Repeat { source, offset: offset as u32, length, times };
                let (name, blocks) = (record.path.name_after(change), record.blocks.len() as u32);
                record.path.forks.push(Fork {
                    name,
                    change,
                    blocks,
                    way: Way::Unknown,
                    constraints: 0,
                    ..taken.clone()
                });
            }
        }
    }

    /// The last run's input was blown up, so its branches to known code are better tried on another.
    pub(super) fn drop_known_branches(&mut self) {
        let is_known = |fork: &Fork| fork.way.block().is_none_or(|block| self.coverage.has(block));
        self.machine.record.path.forks.retain(|fork| !matches!(fork.change, Change::Branch(_)) || !is_known(fork));
    }

    /// If the last run passed a sink without harm, and after more code than others, offers its earlier choices again.
    /// They may all have been tried, but on inputs that did not go on to the sink.
    pub(super) fn retrace(&mut self) {
        if self.may_prove() {
            return;
        }
        let (targets, record) = (&self.machine.targets, &mut self.machine.record);
        let mut chosen = Vec::new();
        for (index, (target, richest)) in (0..).zip(targets.all.iter().zip(&mut self.retraced)) {
            if !target.is_open || self.machine.visits[target.sink as usize] == 0 {
                continue;
            }
            let entered = record.blocks.iter().position(|&block| block == target.sink).unwrap_or(0) as u32;
            if entered < *richest {
                continue;
            }
            *richest = entered + entered / 16 + 1;
            let forks = record.path.forks.iter().enumerate();
            let branches = forks.clone().filter(|(_, fork)| fork.blocks <= entered && fork.way.block().is_some());
            chosen.extend(branches.rev().take(RETRACED_BRANCHES).map(|(position, _)| position));
            let is_needed = |fork: &Fork| match fork.change {
                Change::Fail { site, .. } => targets.needing_failure(site).any(|needing| needing == index),
                _ => false,
            };
            chosen.extend(forks.filter(|(_, fork)| is_needed(fork)).map(|(position, _)| position));
        }
        self.offer_again(chosen);
    }

    /// Offers the first choices of the richest run again: they were tried on files that had only a beginning.
    pub(super) fn retrace_champion(&mut self) {
        self.run(self.champion.input.clone());
        let forks = self.machine.record.path.forks.iter().enumerate();
        let branches = forks.filter(|(_, fork)| fork.way.block().is_some()).map(|(position, _)| position);
        self.offer_again(branches.take(2 * RETRACED_BRANCHES).collect());
        self.learn();
    }

    /// Renames the last run's forks at these positions, if the frontier would take them for tried.
    fn offer_again(&mut self, mut chosen: Vec<usize>) {
        let record = &mut self.machine.record;
        chosen.sort_unstable();
        chosen.dedup();
        chosen.retain(|&position| self.frontier.has_seen(&record.path.forks[position]));
        for position in chosen {
            let fork = record.path.forks[position].clone();
            record.path.forks.push(Fork { name: mix((fork.name, self.runs)), way: Way::Again, ..fork });
        }
    }

    /// The byte at `offset` of an input that grows: a letter, zero, its last byte or all of it again, as `luck` has it.
    pub(super) fn filler(&self, before: &Input, source: SourceId, offset: usize, luck: u64) -> u8 {
        let (bytes, is_text) = (
            before.bytes(source),
            self.machine.symbols.sources.get(source).is_text() || self.machine.text_files.contains(&source),
        );
        match (luck % 4, bytes.last()) {
            (0, Some(&last)) => last,
            (1, Some(_)) => bytes[offset % bytes.len()],
            (0 | 2, _) if !is_text => 0,
            _ => b'a',
        }
    }
}
