//! Passes a stubborn sink many times in one run.
//!
//! Some faults need a stack or buffer to outgrow its first allocation, which no branch on the input shows. The least
//! input that gets to the sink, repeated, usually gets there as many times.

use super::Search;
use crate::exec::input::Input;

const TIMES: usize = 20;
/// A longer input is a file with a header, not a piece that can be repeated.
const MAX_PIECE: usize = 16;
const MAX_MARK: usize = 3;
const SEPARATORS: [&[u8]; 3] = [b"", b" ", b"\n"];

/// The least input so far that passed a target's sink.
#[derive(Clone, Default)]
pub(super) struct Passage {
    input: Option<Input>,
    /// Its size, or that of the last one that was crowded.
    size: Option<usize>,
}

impl Search<'_> {
    /// Keeps the last run's input for each open target, not a guess, if it is the least to have passed its sink.
    pub(super) fn note_passages(&mut self) {
        let machine = &self.machine;
        for (target, least) in machine.targets.all.iter().zip(&mut self.passages) {
            if target.is_open
                && target.candidate.guess.is_none()
                && machine.visits[target.sink as usize] > 0
                && machine.record.failures.is_empty()
                && least.size.is_none_or(|size| machine.input.size() < size)
            {
                *least = Passage { input: Some(machine.input.clone()), size: Some(machine.input.size()) };
            }
        }
    }

    /// Crowds each such sink that is still open, within `allowance` in all.
    pub(super) fn crowd_sinks(&mut self, allowance: u64) {
        let is_due =
            |&target: &usize| self.passages[target].input.is_some() && self.machine.targets.all[target].is_open;
        let due: Vec<usize> = (0..self.passages.len()).filter(is_due).collect();
        for &target in &due {
            let (sink, input) = (self.machine.targets.all[target].sink as usize, self.passages[target].input.take());
            let passes = &mut |search: &mut Search| search.machine.visits[sink] > 0;
            let least = self.shrink(input.unwrap_or_default(), allowance / due.len() as u64, passes);
            self.repeat_whole(&least);
        }
    }

    fn repeat_whole(&mut self, least: &Input) {
        let sources = least.sources_with_bytes().into_iter().filter(|&source| self.has_variable_length(source));
        let longest = sources.max_by_key(|&source| least.bytes(source).len());
        let Some(source) = longest.filter(|&source| (1..=MAX_PIECE).contains(&least.bytes(source).len())) else {
            return;
        };
        // The first few bytes may be a mark that comes only once.
        let bytes = least.bytes(source);
        let endings = (1..bytes.len().min(MAX_MARK + 1)).map(|mark| (mark, &b""[..]));
        for (mark, separator) in SEPARATORS.into_iter().map(|separator| (0, separator)).chain(endings) {
            let mut input = least.clone();
            input.splice(source, mark, bytes.len(), &[&bytes[mark..], separator].concat().repeat(TIMES));
            self.run(input);
            self.drop_known_branches();
            self.learn();
        }
    }
}
