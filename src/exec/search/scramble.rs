//! Changes inputs blindly, as a fuzzer does.
//!
//! A term shows only what data flows into a value. A count, a string's length or a float's rounding reaches a sink
//! without one, so no fork aims at it, yet a changed byte often hits it. Such runs need no terms, so they are cheap.

use super::Search;
use crate::exec::input::{Input, SourceId};
use crate::exec::outcome::End;
use crate::exec::path::mix;

/// Scrambling gets one part in this many of the work. Whenever it makes progress, a quarter of that is forgiven.
const SHARE: u64 = 5;
/// One input is changed for this much work at a time, so that cheap ones get more runs.
const TURN: u64 = 150_000;
/// What it may spend in all once there is nothing else to do.
const LAST_WORK: u64 = 600_000;
const EDGES: [u8; 8] = [0, 0, 1, 2, 0x7f, 0x80, 0xff, b'\n'];
const LONGEST_PIECE: usize = 8;
const REPEATS: usize = 20;
/// Most formats have their sizes and flags near the start.
const HEADER: usize = 64;

#[derive(Default)]
pub(super) struct Corpus {
    /// The inputs of runs that entered new code and needed no failure.
    inputs: Vec<Input>,
    work: u64,
}

/// A fixed stream of numbers that look random.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = mix((self.0, bound));
        (self.0 % bound.max(1) as u64) as usize
    }
}

impl Search<'_> {
    pub(super) fn add_to_corpus(&mut self) {
        let (record, input) = (&self.machine.record, &self.machine.input);
        if record.failures.is_empty() && matches!(record.end, Some(End::Exited(_))) && input.size() > 0 {
            self.corpus.inputs.push(input.clone());
        }
    }

    /// Gives one input its turn, if that is due.
    pub(super) fn scramble(&mut self) {
        if SHARE * (self.corpus.work + TURN) <= self.work() {
            self.scramble_now();
        }
    }

    /// With no fork left, gives one a turn if some value on the way to a sink may have had no term.
    pub(super) fn scramble_at_last(&mut self) -> bool {
        let is_worth_it = self.gap.is_some() && self.corpus.work < LAST_WORK && self.open_passages().next().is_some();
        is_worth_it && self.scramble_now()
    }

    fn scramble_now(&mut self) -> bool {
        let (start, progress) = (self.work(), self.last_progress);
        if self.corpus.inputs.is_empty() {
            return false;
        }
        let dice = &mut Dice(self.runs);
        let parent = self.parent(dice);
        while self.work() < start + TURN {
            let mut input = parent.clone();
            (0..=dice.below(3) / 2).for_each(|_| self.change_blindly(&mut input, dice));
            self.run_plainly(input.clone());
            let was_cut = matches!(self.machine.record.end, Some(End::Stopped(_)));
            if self.note_passages() || self.has_new_sighting() || !was_cut && self.coverage.would_grow(&self.machine) {
                self.run(input);
                self.learn();
            }
        }
        self.corpus.work += self.work() - start;
        if self.last_progress > progress {
            self.corpus.work -= self.corpus.work / 4;
        }
        true
    }

    /// Mostly the passage through the sink that has had the least effort. Otherwise any input, and rather a late one.
    fn parent(&mut self, dice: &mut Dice) -> Input {
        let neglected = self.open_passages().min_by_key(|(passage, _)| passage.scrambled).filter(|_| dice.below(3) > 0);
        let Some((input, cost)) = neglected.map(|(passage, _)| (passage.input.clone(), passage.cost)) else {
            let count = self.corpus.inputs.len();
            return self.corpus.inputs[dice.below(count).max(dice.below(count))].clone();
        };
        let sharing = self.open_passages().filter(|(passage, _)| passage.cost == cost);
        sharing.for_each(|(passage, _)| passage.scrambled += cost.max(TURN));
        input
    }

    fn change_blindly(&self, input: &mut Input, dice: &mut Dice) {
        let mut sources = input.sources_with_bytes();
        sources.retain(|&source| !input.bytes(source).is_empty());
        let picks = [(); 2].map(|()| sources.get(dice.below(sources.len())).copied());
        let Some(source) = picks.into_iter().flatten().max_by_key(|&source| input.bytes(source).len()) else { return };
        let bytes = input.bytes(source);
        let reach = if dice.below(2) == 0 { bytes.len().min(HEADER) } else { bytes.len() };
        let at = dice.below(reach);
        let length = 1 + dice.below(LONGEST_PIECE.min(bytes.len() - at));
        let (removed, mut added) = match dice.below(if self.has_variable_length(source) { 9 } else { 5 }) {
            0 | 1 => (1, vec![EDGES[dice.below(EDGES.len())]]),
            2 => (length.min(4), vec![[0, 0xff][dice.below(2)]; length.min(4)]),
            3 => (1, vec![bytes[at] ^ 1 << dice.below(8)]),
            4 => (1, vec![bytes[at].wrapping_add([1, u8::MAX][dice.below(2)])]),
            5 => (length, Vec::new()),
            6 => (0, bytes[at..at + length].repeat(REPEATS)),
            _ => (0, self.piece_of_another(source, dice)),
        };
        if self.machine.symbols.sources.get(source).is_text() {
            added.retain(|&byte| byte != 0);
        }
        input.splice(source, at, removed, &added);
    }

    fn piece_of_another(&self, source: SourceId, dice: &mut Dice) -> Vec<u8> {
        let bytes = self.corpus.inputs[dice.below(self.corpus.inputs.len())].bytes(source);
        bytes
            .iter()
            .skip(dice.below(bytes.len()).min(dice.below(bytes.len())))
            .take(1 + dice.below(HEADER))
            .copied()
            .collect()
    }
}
