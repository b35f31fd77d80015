//! Carries the best file found so far over to runs that differ in their options.
//!
//! An option is parsed at once but often acts only deep in a file. Without this, each option would have to find its own
//! way through the file's format.

use super::Search;
use crate::exec::input::{Input, Source, SourceId, Unknown};
use crate::exec::outcome::End;
use crate::finding::Witness;
use crate::smt::Term;

/// The contents of the files in the run that entered the most blocks.
#[derive(Default)]
pub(super) struct Champion {
    run: u64,
    blocks: usize,
    steps: u64,
    pub input: Input,
    pub witness: Option<Witness>,
}

impl Champion {
    pub(super) fn is_run(&self, run: u64) -> bool {
        self.run == run
    }
}

impl Search<'_> {
    pub(super) fn consider_as_champion(&mut self) {
        let record = &self.machine.record;
        let is_sound = record.failures.is_empty() && matches!(record.end, Some(End::Exited(_)));
        let (blocks, steps, best) = (record.blocks.len(), record.steps, &self.champion);
        let is_richer = blocks > best.blocks && (steps < 2 * best.steps || blocks > best.blocks + best.blocks / 32);
        if is_sound && (is_richer || blocks >= best.blocks && steps < best.steps / 2) {
            let (input, witness) = (self.machine.input.clone(), Some(self.machine.witness(self.entry)));
            self.champion = Champion { run: self.runs, blocks, steps, input, witness };
        }
    }

    /// Gives `input` the champion's contents for each file that none of `conditions` is about.
    pub(super) fn graft(&mut self, input: &mut Input, conditions: impl Iterator<Item = Term>) {
        let symbols = &mut self.machine.symbols;
        // A program reads the same format from a file that it is given and from standard input.
        let twins = [Source::Stdin, Source::ChosenFile(0)].map(|source| symbols.sources.id(source));
        let mut files: Vec<SourceId> = self.champion.input.sources_with_bytes();
        files.retain(|&source| matches!(symbols.sources.get(source), Source::File(_) | Source::ChosenFile(1..)));
        files.extend(twins);
        for condition in conditions {
            symbols.work += 1;
            for &var in symbols.variables_of(condition).iter() {
                if let Unknown::Length(source) | Unknown::Byte(source, _) = symbols.unknown(var) {
                    files.retain(|&file| file != source);
                }
            }
        }
        let contents = |source| self.champion.input.bytes(source);
        for file in files {
            let twin = twins.into_iter().filter(|_| twins.contains(&file)).max_by_key(|&twin| contents(twin).len());
            let donor = if contents(file).is_empty() { twin.unwrap_or(file) } else { file };
            if !contents(donor).is_empty() {
                input.set_bytes(file, contents(donor));
            }
        }
    }
}
