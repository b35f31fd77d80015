//! Starts a client's parsers on strings from the project's tests, which get further than a search from nothing.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{Api, Sequence, names};
use crate::finding::{Argument, Effect, Entry, Witness};

const SAMPLES: usize = 6;
const LENGTHS: RangeInclusive<usize> = 4..=96;
/// How many strings they are chosen from.
const POOL: usize = 1000;

impl Api<'_> {
    /// The sequence's seed with other input. Where it parses several strings, they are alike in every other one.
    pub fn variations(&self, sequence: &Sequence) -> Vec<Witness> {
        let Entry::Client(client) = &sequence.seed.entry else { return Vec::new() };
        let parsers = client.actions.iter().enumerate().filter_map(|(step, action)| {
            let Effect::Call { function, .. } = action.effect else { return None };
            let position =
                self.data_position(action).filter(|_| names::parses(&self.program.functions[function].name))?;
            Some((step, position, most_varied(self.habits.literals(function)))).filter(|it| !it.2.is_empty())
        });
        let parsers: Vec<_> = parsers.collect();
        let variation = |number: usize| {
            let mut client = client.clone();
            for (rank, (step, position, samples)) in parsers.iter().enumerate() {
                if let Argument::Text(bytes) | Argument::Bytes(bytes) = &mut client.actions[*step].arguments[*position]
                {
                    *bytes = samples[(number + rank * (number % 2)) % samples.len()].to_vec();
                }
            }
            Witness::new(Entry::Client(client))
        };
        (0..parsers.iter().map(|it| it.2.len()).max().unwrap_or(0)).map(variation).collect()
    }
}

/// Short strings that together show much syntax. Prose and formats are messages, not input.
fn most_varied<'l>(literals: impl Iterator<Item = &'l [u8]>) -> Vec<&'l [u8]> {
    let is_input = |text: &&[u8]| {
        let signs = text.iter().filter(|byte| byte.is_ascii_punctuation() && !b"._/".contains(byte)).count();
        LENGTHS.contains(&text.len()) && 6 * signs >= text.len() && !text.contains(&b'%') && !text.contains(&0)
    };
    let class = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' => b'a',
        b'0'..=b'9' => b'0',
        other => other,
    };
    let pairs = |text: &[u8]| text.windows(2).map(|pair| (class(pair[0]), class(pair[1]))).collect::<BTreeSet<_>>();
    let pool: Vec<_> = literals.filter(is_input).take(POOL).map(|text| (text, pairs(text))).collect();
    let mut shown = BTreeSet::new();
    let next = || {
        let scored =
            pool.iter().map(|(text, pairs)| (1000 * pairs.difference(&shown).count() / (text.len() + 16), text, pairs));
        let (_, text, pairs) = scored.filter(|it| it.0 > 0).max_by_key(|it| it.0)?;
        shown.extend(pairs.iter().copied());
        Some(*text)
    };
    std::iter::from_fn(next).take(SAMPLES).collect()
}
