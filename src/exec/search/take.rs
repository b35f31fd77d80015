//! Takes one fork: makes the input for it, and runs that.

use super::Search;
use super::coverage::Novelty;
use super::frontier::Pick;
use super::solve::{Query, Solution};
use crate::exec::input::{Input, Unknown};
use crate::exec::outcome::Stop;
use crate::exec::path::{Change, mix};
use crate::finding::InjectedFailure;
use crate::smt::Term;

impl Search<'_> {
    /// Runs an input that takes the picked fork, if there is one.
    pub(super) fn take(&mut self, pick: &Pick) -> Option<Novelty> {
        let input = self.input_for(pick)?;
        self.run(input);
        if pick.fork.is_needed_for_proof() && !self.machine.record.path.prefixes.contains(&pick.fork.name) {
            self.gap = self.gap.take().or_else(|| self.machine.record.inexact.clone()).or(Some(Stop::Diverged));
        }
        self.vary_repeats(&pick.fork, &pick.trace.input);
        let mut novelty = self.learn();
        if matches!(pick.fork.change, Change::Branch(_)) && !self.may_prove() && self.realign(pick) {
            novelty = novelty.max(self.learn());
        }
        if novelty == Novelty::Block {
            self.shorten_loops();
        }
        Some(novelty)
    }

    fn input_for(&mut self, pick: &Pick) -> Option<Input> {
        let (fork, trace) = (&pick.fork, &pick.trace);
        let mut input = trace.input.clone();
        input.failures.truncate(fork.failures.into());
        let before = &trace.constraints[..fork.constraints as usize];
        let is_new = fork.way.block().is_some_and(|block| !self.coverage.has(block));
        let values = match fork.change {
            Change::Fail { site, function, occurrence } => {
                let function = self.machine.image.program.functions[function].symbol.clone();
                input.failures.push(InjectedFailure { site, function, occurrence });
                return Some(input);
            }
            Change::Repeat { source, offset, length, times } => {
                let piece: Vec<u8> =
                    input.bytes(source).iter().skip(offset as usize).take(length as usize).copied().collect();
                input.splice(source, offset as usize, 0, &piece.repeat(times as usize));
                return Some(input);
            }
            Change::Insert { source, offset, bytes } => {
                input.splice(source, offset as usize, 0, &bytes.concat());
                return Some(input);
            }
            Change::Fault { condition, visibly } => {
                let visible = (visibly != condition).then(|| self.solve(pick, before, visibly, true)).flatten();
                visible
                    .or_else(|| self.solve(pick, before, condition, true))
                    .or_else(|| self.compromise(pick, before, visibly))?
            }
            Change::Branch(condition) => self
                .solve(pick, before, condition, is_new)
                .or_else(|| is_new.then(|| self.compromise(pick, before, condition))?)?,
        };
        if let Change::Branch(condition) = fork.change
            && !self.may_prove()
            && pick.tries % 3 != 2
        {
            self.graft(&mut input, before.iter().copied().chain([condition]));
        }
        let luck = mix((pick.tries, self.runs));
        input.assign(&values, &self.machine.symbols.sources, |source, at| self.filler(&trace.input, source, at, luck));
        Some(input)
    }

    fn compromise(&mut self, pick: &Pick, constraints: &[Term], goal: Term) -> Option<Vec<(Unknown, u64)>> {
        let is_worth_it = !self.may_prove() && (pick.tries + 1).is_power_of_two();
        let (symbols, input) = (&mut self.machine.symbols, &pick.trace.input);
        is_worth_it
            .then(|| Query { symbols, input, constraints, variety: pick.tries, may_use_z3: false }.compromise(goal))?
    }

    fn solve(&mut self, pick: &Pick, constraints: &[Term], goal: Term, is_urgent: bool) -> Option<Vec<(Unknown, u64)>> {
        let may_use_z3 =
            self.may_prove() && pick.fork.is_needed_for_proof() || is_urgent && (pick.tries + 1).is_power_of_two();
        let (symbols, input) = (&mut self.machine.symbols, &pick.trace.input);
        match (Query { symbols, input, constraints, variety: pick.tries, may_use_z3 }).solve(goal) {
            Solution::Found(values) => return Some(values),
            Solution::Unsatisfiable => {}
            _ if !pick.fork.is_needed_for_proof() => {}
            Solution::TooLong => _ = self.gap.get_or_insert(Stop::PathBound),
            Solution::Unknown => _ = self.gap.get_or_insert(Stop::Solver),
        }
        None
    }
}
