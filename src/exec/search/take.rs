//! Takes one fork: makes the input for it, and runs that.

use super::Search;
use super::coverage::Novelty;
use super::frontier::Pick;
use super::solve::{Query, Solution};
use crate::exec::input::{Input, Unknown};
use crate::exec::outcome::Stop;
use crate::exec::path::{Change, Way, mix};
use crate::exec::symbols::Symbols;
use crate::finding::InjectedFailure;
use crate::smt::Term;

impl Search<'_> {
    /// Runs an input that takes the picked fork, if there is one.
    pub(super) fn take(&mut self, pick: &Pick) -> Option<Novelty> {
        let taken = self.input_for(pick).map(|input| self.run_fork(pick, input));
        taken.max(self.nudge(pick))
    }

    fn run_fork(&mut self, pick: &Pick, input: Input) -> Novelty {
        self.run(input);
        if pick.fork.is_needed_for_proof() && !self.machine.record.path.prefixes.contains(&pick.fork.name) {
            self.gap = self.gap.take().or_else(|| self.machine.record.inexact.clone()).or(Some(Stop::Diverged));
        }
        self.vary_repeats(&pick.fork, &pick.trace.input);
        let mut novelty = self.learn();
        if matches!(pick.fork.change, Change::Branch(_) | Change::Fault { .. }) && self.realign(pick) {
            novelty = novelty.max(self.learn());
        }
        if novelty == Novelty::Block {
            self.shorten_loops();
        }
        novelty
    }

    /// An index is often safe only because a size elsewhere in the file says so, and that size also decides what is
    /// read next. No solution keeps such a path, so each byte that the fault depends on is changed by itself.
    fn nudge(&mut self, pick: &Pick) -> Option<Novelty> {
        let Change::Fault { visibly, .. } = pick.fork.change else { return None };
        let is_due = pick.fork.way == Way::Unknown && pick.deserves_effort();
        if !is_due || self.may_prove() {
            return None;
        }
        let open = self.machine.targets.open().count();
        let mut novelty = None;
        for change in pick.query(&mut self.machine.symbols, false).nudges(visibly) {
            if self.machine.targets.open().count() < open {
                break;
            }
            let mut input = pick.input();
            input.assign(&[change], &self.machine.symbols.sources, |_, _| b'a');
            novelty = novelty.max(Some(self.run_fork(pick, input)));
        }
        novelty
    }

    fn input_for(&mut self, pick: &Pick) -> Option<Input> {
        let (fork, trace) = (&pick.fork, &pick.trace);
        let mut input = pick.input();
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
                let visible = (visibly != condition).then(|| self.solve(pick, visibly, true)).flatten();
                visible.or_else(|| self.solve(pick, condition, true)).or_else(|| self.compromise(pick, visibly))?
            }
            Change::Branch(condition) => {
                self.solve(pick, condition, is_new).or_else(|| is_new.then(|| self.compromise(pick, condition))?)?
            }
        };
        if let Change::Branch(condition) = fork.change
            && !self.may_prove()
            && pick.tries % 3 != 2
        {
            self.graft(&mut input, pick.constraints().iter().copied().chain([condition]));
        }
        let luck = mix((pick.tries, self.runs));
        input.assign(&values, &self.machine.symbols.sources, |source, at| self.filler(&trace.input, source, at, luck));
        Some(input)
    }

    fn compromise(&mut self, pick: &Pick, goal: Term) -> Option<Vec<(Unknown, u64)>> {
        let is_worth_it = !self.may_prove() && pick.deserves_effort();
        is_worth_it.then(|| pick.query(&mut self.machine.symbols, false).compromise(goal))?
    }

    fn solve(&mut self, pick: &Pick, goal: Term, is_urgent: bool) -> Option<Vec<(Unknown, u64)>> {
        let may_use_z3 = self.may_prove() && pick.fork.is_needed_for_proof() || is_urgent && pick.deserves_effort();
        match pick.query(&mut self.machine.symbols, may_use_z3).solve(goal) {
            Solution::Found(values) => return Some(values),
            Solution::Unsatisfiable => {}
            _ if !pick.fork.is_needed_for_proof() => {}
            Solution::TooLong => _ = self.gap.get_or_insert(Stop::PathBound),
            Solution::Unknown => _ = self.gap.get_or_insert(Stop::Solver),
        }
        None
    }
}

impl Pick {
    /// That of the run which the fork leaves, without the failures that came after it.
    fn input(&self) -> Input {
        let mut input = self.trace.input.clone();
        input.failures.truncate(self.fork.failures.into());
        input
    }

    /// Those before the fork.
    pub(super) fn constraints(&self) -> &[Term] {
        &self.trace.constraints[..self.fork.constraints as usize]
    }

    fn query<'q>(&'q self, symbols: &'q mut Symbols, may_use_z3: bool) -> Query<'q> {
        Query { symbols, input: &self.trace.input, constraints: self.constraints(), variety: self.tries, may_use_z3 }
    }

    /// Costly moves are tried on a group's forks ever more seldom.
    fn deserves_effort(&self) -> bool {
        (self.tries + 1).is_power_of_two()
    }
}
