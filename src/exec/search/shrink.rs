//! Makes an input smaller while its run still does something.

use super::Search;
use crate::exec::input::{Input, Source, SourceId};
use crate::finding::{Action, Argument, Entry};

/// How many runs may go to shortening one input.
const MAX_RUNS: u64 = 150;

/// Says whether the last run still does it.
type Test<'t, 'a> = &'t mut dyn FnMut(&mut Search<'a>) -> bool;

impl<'a> Search<'a> {
    /// Drops the failures that `test` does not need and then, within `allowance`, spare arguments and bytes.
    pub(super) fn shrink(&mut self, mut best: Input, allowance: u64, test: Test<'_, 'a>) -> Input {
        for failure in best.failures.clone() {
            self.try_change(&mut best, test, |input| input.failures.retain(|other| *other != failure));
        }
        let (deadline, last_run) = (self.work() + allowance, self.runs + MAX_RUNS);
        let may_go_on = |search: &Search| search.work() < deadline && search.runs < last_run;
        for source in best.sources_with_numbers() {
            if matches!(self.machine.symbols.sources.get(source), Source::ArgumentCount | Source::Variable(_)) {
                while let Some(fewer) = best.number(source).checked_sub(1).filter(|_| may_go_on(self))
                    && self.try_change(&mut best, test, |input| input.set_number(source, fewer))
                {}
            }
        }
        let halves = |&cut: &usize| (cut > 1).then(|| cut.div_ceil(2));
        // First off the ends, where spare bytes usually are; then from anywhere.
        for is_anywhere in [false, true] {
            for source in best.sources_with_bytes() {
                if !self.has_variable_length(source) {
                    continue;
                }
                // A text keeps a letter: an empty argument looks like a mistake in a report.
                let shortest = usize::from(self.machine.symbols.sources.get(source).is_text());
                let spare = |best: &Input| best.bytes(source).len().saturating_sub(shortest);
                for cut in std::iter::successors(Some(spare(&best).max(1)), halves) {
                    let mut end = best.bytes(source).len();
                    while cut <= end.min(spare(&best)) && may_go_on(self) {
                        end -= cut;
                        if !self.try_change(&mut best, test, |input| input.splice(source, end, cut, &[]))
                            && !is_anywhere
                        {
                            break;
                        }
                    }
                }
            }
        }
        best
    }

    /// Whether the run passes `test` after `change`, in which case `best` keeps the change.
    fn try_change(&mut self, best: &mut Input, test: Test<'_, 'a>, change: impl FnOnce(&mut Input)) -> bool {
        let mut input = best.clone();
        change(&mut input);
        self.run(input.clone());
        test(self).then(|| *best = input).is_some()
    }

    pub(super) fn has_variable_length(&self, source: SourceId) -> bool {
        match *self.machine.symbols.sources.get(source) {
            Source::Parameter { step, position, is_text } => {
                let Entry::Client(client) = self.entry else { return false };
                let names_length = |action: &Action| action.arguments.contains(&Argument::LengthOf(position));
                is_text || client.actions.get(step).is_some_and(names_length)
            }
            Source::SymbolicObject(_) => false,
            _ => true,
        }
    }
}
