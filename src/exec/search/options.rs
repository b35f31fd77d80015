//! Tries each one-letter option on the richest run.
//!
//! Option parsers copy, measure and compare their arguments so often that single forks seldom spell a whole option.

use super::Search;
use crate::finding::{Entry, Witness};

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

impl Search<'_> {
    /// Goes on through the alphabet for one round, or until it has spent `allowance`.
    pub(super) fn sweep_options(&mut self, allowance: u64) {
        let richest = self.champion.witness.clone().unwrap_or_else(|| self.plan.seeds[0].clone());
        let Entry::Main { function, ref arguments } = richest.entry else { return };
        let deadline = self.work() + allowance;
        for _ in LETTERS {
            if self.work() >= deadline {
                return;
            }
            let option = vec![b'-', LETTERS[self.swept_options % LETTERS.len()]];
            self.swept_options += 1;
            let arguments = [option].into_iter().chain(arguments.iter().cloned()).collect();
            let witness = Witness { entry: Entry::Main { function, arguments }, ..richest.clone() };
            let input = self.machine.input_of(&witness);
            self.run_plainly(input.clone());
            if self.coverage.would_grow(&self.machine) {
                self.run(input);
                self.learn();
            }
        }
    }
}
