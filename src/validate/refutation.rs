//! Asks the prover about the cases: briefly before any search is spent on them, and at length about what is left.

use std::fs;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Validator;
use super::routes::{Attempts, Case, guarded};
use super::verdict::{Attempt, judge};
use crate::finding::Verdict;
use crate::proof::{Outside, Pass, Prover};

impl<'a> Validator<'a> {
    pub(super) fn prover(&self) -> Prover<'a> {
        let words = self.public_words().filter(|_| self.audit.is_whole);
        Prover::new(self.program, self.audit.library, &words.as_ref().map_or(Outside::Everything, Outside::Headers))
    }

    pub(super) fn refute(&self, prover: &Prover, cases: &[(usize, &Case)], pass: Pass) -> Attempts {
        let refute = |&(at, case): &(usize, &Case)| {
            let is_guess = case.candidate.guess.is_some();
            let has_entry = !case.entries.mains.is_empty() || !case.entries.sequences.is_empty();
            if is_guess && (pass == Pass::Last || !has_entry) || judge(case).verdict != Verdict::Undecided {
                return None;
            }
            match guarded(|| prover.refute(&case.candidate, self.audit.is_located, pass)) {
                // Where another fault may share the line, a run that shows it is worth more than the proof.
                Ok(proof) => proof
                    .filter(|proof| proof.covers_line || is_guess || pass == Pass::Last)
                    .map(|proof| (at, Attempt::Disproved(proof.reason))),
                Err(why) => Some((at, Attempt::Stopped(why))),
            }
        };
        cases.par_iter().with_max_len(1).filter_map(refute).collect()
    }

    /// Every identifier in the public headers, if all can be read.
    fn public_words(&self) -> Option<FxHashSet<String>> {
        let mut words = FxHashSet::default();
        for header in &self.audit.project.api.headers {
            let text = fs::read(header).ok()?;
            let found = text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
            words.extend(found.map(|word| String::from_utf8_lossy(word).into_owned()));
        }
        Some(words)
    }
}
