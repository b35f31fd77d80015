//! Keeps the rest of a file in step when a flag or length in it changes how much is read.
//!
//! Setting "a colour table follows" makes the parser take the next records for that table, and the file is ruined.
//! Where it goes back to what it did before, it should find the bytes that it found before.

use super::Search;
use super::frontier::Pick;
use crate::exec::context::Context;
use crate::exec::input::{SourceId, Unknown};
use crate::exec::path::{Change, Fork};
use crate::exec::symbols::Symbols;

/// A branch on one byte of a file.
#[derive(Clone, Copy)]
pub(super) struct Landmark {
    /// How many constraints come before it.
    position: u32,
    context: Context,
    source: SourceId,
    offset: u32,
}

/// How many landmarks after a fork are compared, and how many a run must lose to be worth mending.
const WINDOW: usize = 8;
const MIN_LOST: usize = 3;

pub(super) fn landmarks(forks: &[Fork], symbols: &mut Symbols) -> Vec<Landmark> {
    let mut landmarks: Vec<Landmark> = Vec::new();
    for fork in forks.iter().filter(|fork| fork.way.block().is_some()) {
        if let Change::Branch(condition) = fork.change
            && let Some(Unknown::Byte(source, offset)) = symbols.sole_byte(condition).map(|var| symbols.unknown(var))
            && !symbols.sources.get(source).is_text()
            && landmarks.last().is_none_or(|last| (last.source, last.offset) != (source, offset))
        {
            landmarks.push(Landmark { position: fork.constraints, context: fork.context, source, offset });
        }
    }
    landmarks
}

impl Search<'_> {
    /// If the last run, which took `pick`, lost its way in a file, runs it again with the rest of the file moved.
    pub(super) fn realign(&mut self, pick: &Pick) -> bool {
        if self.may_prove() {
            return false;
        }
        let constraints = pick.constraints().iter().zip(&self.machine.record.path.constraints);
        let shared = constraints.take_while(|(old, new)| old == new).count() as u32;
        let after = |landmarks: &[Landmark]| -> Vec<Landmark> {
            landmarks.iter().copied().filter(|it| it.position > shared).collect()
        };
        let (old, new) = (
            after(&pick.trace.landmarks),
            after(&landmarks(&self.machine.record.path.forks, &mut self.machine.symbols)),
        );
        let twin =
            |old: &Landmark| new.iter().take(WINDOW).find(|new| (new.context, new.source) == (old.context, old.source));
        let Some((old_mark, new_mark)) = old.iter().take(WINDOW).find_map(|old| Some((old, twin(old)?))) else {
            return false;
        };
        if old_mark.offset == new_mark.offset
            || old.len() < new.len() + MIN_LOST
            || !self.has_variable_length(old_mark.source)
        {
            return false;
        }
        let (mut input, rest) =
            (self.machine.input.clone(), pick.trace.input.bytes(old_mark.source).get(old_mark.offset as usize..));
        input.splice(old_mark.source, new_mark.offset as usize, input.size(), rest.unwrap_or_default());
        self.run(input);
        true
    }
}
