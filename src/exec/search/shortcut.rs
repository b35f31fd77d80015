//! Makes a promising run cheaper, by cutting down the loops whose length the input sets.
//!
//! All later runs descend from it, so an image that happens to be 257 pixels wide would slow every one of them. The
//! frontier cannot help: it has long since tried those loops' early exits, on inputs that got less far.

use std::collections::BTreeMap;

use super::Search;
use super::coverage::Novelty;
use super::solve::{Query, Solution};
use crate::exec::input::Unknown;
use crate::exec::path::{Change, Way};
use crate::smt::Term;

/// A loop that goes round less often is left alone.
const LONG_LOOP: usize = 24;
const MAX_LOOPS: usize = 3;

impl Search<'_> {
    /// Reruns the last run with its first long loop cut to one round, and so on while that helps.
    pub(super) fn shorten_loops(&mut self) {
        for _ in 0..MAX_LOOPS {
            let Some((before, exit)) = self.first_long_loop() else { return };
            let (symbols, mut input) = (&mut self.machine.symbols, self.machine.input.clone());
            let constraints = &self.machine.record.path.constraints[..before];
            let query = &mut Query { symbols, input: &input, constraints, variety: 0, may_use_z3: false };
            let Solution::Found(values) = query.solve(exit) else { return };
            input.assign(&values, &self.machine.symbols.sources, |_, _| b'a');
            let steps = self.machine.record.steps;
            self.run(input);
            if self.learn() < Novelty::Shortcut && self.machine.record.steps >= steps {
                return;
            }
        }
    }

    /// The number of constraints before an early way out of such a loop, and the condition for it.
    fn first_long_loop(&mut self) -> Option<(usize, Term)> {
        let mut exits = BTreeMap::<_, Vec<(usize, Term)>>::new();
        for fork in &self.machine.record.path.forks {
            if let (Change::Branch(condition), Way::Block(block)) = (fork.change, fork.way) {
                let key = (block, self.machine.symbols.variables_of(condition));
                exits.entry(key).or_default().push((fork.constraints as usize, condition));
            }
        }
        self.machine.symbols.work += 4 * self.machine.record.path.forks.len() as u64;
        let loops = exits.into_iter().filter(|((_, variables), exits)| {
            // A loop to the end of the input is what reads it.
            let is_length = |&var| matches!(self.machine.symbols.unknown(var), Unknown::Length(_));
            exits.len() >= LONG_LOOP && !variables.iter().any(is_length)
        });
        loops.map(|(_, exits)| exits[1]).min()
    }
}
