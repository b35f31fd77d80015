//! Passes a stubborn sink many times in one run.
//!
//! Some faults need a stack or buffer to outgrow its first allocation, which no branch on the input shows. The least
//! input that gets to the sink, repeated, usually gets there as many times.

use super::Search;
use crate::exec::input::Input;

const TIMES: usize = 20;
/// A longer input is a file with a header, not a piece that can be repeated.
const MAX_PIECE: usize = 16;
const MAX_SHRUNK: usize = 400;
const MAX_MARK: usize = 3;
const SEPARATORS: [&[u8]; 3] = [b"", b" ", b"\n"];

impl Search<'_> {
    /// Crowds the open sinks that are no guess's, cheapest first, until `allowance` is spent. The rest wait.
    pub(super) fn crowd_sinks(&mut self, allowance: u64) {
        let deadline = self.work() + allowance;
        while self.work() < deadline {
            let due = self.open_passages().filter(|(passage, target)| {
                !passage.is_crowded && passage.input.size() <= MAX_SHRUNK && target.candidate.guess.is_none()
            });
            let Some((passage, target)) = due.min_by_key(|(passage, _)| passage.cost) else { return };
            passage.is_crowded = true;
            let (sink, input) = (target.sink as usize, passage.input.clone());
            self.machine.follows_input = false;
            let least = self.shrink(input, allowance, &mut |search| search.machine.visits[sink] > 0);
            self.machine.follows_input = true;
            self.repeat_whole(&least);
        }
    }

    fn repeat_whole(&mut self, least: &Input) {
        let sources = least.sources_with_bytes().into_iter().filter(|&source| self.has_variable_length(source));
        let longest = sources.max_by_key(|&source| least.bytes(source).len());
        let Some(source) = longest.filter(|&source| (1..=MAX_PIECE).contains(&least.bytes(source).len())) else {
            return;
        };
        let bytes = least.bytes(source);
        if !self.crowded.insert(bytes.to_vec()) {
            return;
        }
        // The first few bytes may be a mark that comes only once.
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
