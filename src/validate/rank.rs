//! The order in which candidates draw on the budget.

use rustc_hash::FxHashMap;

use crate::finding::Candidate;

/// Firm candidates first, then guesses. Within each, the kinds and classes take turns, and so do the functions within
/// those: a rare sort of candidate is likelier to be true than the thousandth index that is not proved safe.
pub(super) fn rank(candidates: &mut Vec<Candidate>) {
    candidates.sort_by(|a, b| a.id.cmp(&b.id));
    take_turns(candidates, |it| (it.guess, it.kind, it.goal.sink.function));
    take_turns(candidates, |it| (it.guess, it.kind));
    candidates.sort_by_key(|candidate| candidate.guess.is_some());
}

/// The first item of each class, then the second of each, and so on.
fn take_turns<T, K: std::hash::Hash + Eq>(items: &mut Vec<T>, class: impl Fn(&T) -> K) {
    let (mut counts, mut turns) = (FxHashMap::default(), Vec::new());
    for item in items.drain(..) {
        turns.push((*counts.entry(class(&item)).and_modify(|count| *count += 1).or_insert(0), item));
    }
    turns.sort_by_key(|(turn, _)| *turn);
    items.extend(turns.into_iter().map(|(_, item)| item));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rare_class_is_not_crowded_out() {
        let mut items = vec!["a1", "a2", "a3", "b1", "c1", "b2"];
        super::take_turns(&mut items, |item| item.as_bytes()[0]);
        assert_eq!(items, ["a1", "b1", "c1", "a2", "b2", "a3"]);
    }
}
