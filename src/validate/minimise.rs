//! Shrinks a witness in the executor, where a run costs microseconds, before it is replayed.

use anyhow::Result;

use super::Validator;
use super::trial::Origin;
use super::verdict::Attempt;
use crate::finding::{Argument, Candidate, Entry, Witness};
use crate::witness::Sequence;

/// The executor's steps for all tries on one witness, and what a try costs at least.
const BUDGET: u64 = 3_000_000;
const STEPS_TO_START: u64 = 5_000;

impl Validator<'_> {
    /// Replays the smallest form of `witness`, or if that is no evidence, `witness` itself.
    pub(super) fn replay_smallest(
        &self,
        candidate: &Candidate,
        witness: &Witness,
        sequence: Option<&Sequence>,
    ) -> Result<Attempt> {
        let origin = Origin { sequence, is_executed: true };
        let smallest = self.minimise(witness);
        if smallest != *witness
            && let attempt @ Attempt::Reproduced(_) = self.trial(candidate, &smallest, origin)?
        {
            return Ok(attempt);
        }
        self.trial(candidate, witness, origin)
    }

    /// A witness with less input on which the executor sees the very same faults.
    fn minimise(&self, witness: &Witness) -> Witness {
        let original = self.executor.run(witness, BUDGET);
        let mut budget = BUDGET - original.steps.min(BUDGET);
        let is_same = |smaller: &Witness| {
            let limit = budget.min(2 * original.steps + STEPS_TO_START);
            let run = (limit > original.steps).then(|| self.executor.run(smaller, limit))?;
            budget = budget.saturating_sub(run.steps + STEPS_TO_START);
            Some(run.faults == original.faults)
        };
        if original.faults.is_empty() { witness.clone() } else { shrink(witness.clone(), is_same) }
    }
}

/// Drops whole inputs, then ever smaller pieces of them, while `is_same` agrees. It gives `None` to end the search.
fn shrink(mut best: Witness, mut is_same: impl FnMut(&Witness) -> Option<bool>) -> Witness {
    let mut attempt = |best: &mut Witness, edit: &dyn Fn(&mut Witness)| {
        let mut smaller = best.clone();
        edit(&mut smaller);
        let is_better = smaller != *best && is_same(&smaller)?;
        if is_better {
            *best = smaller;
        }
        Some(is_better)
    };
    let mut search = || {
        for at in (0..best.failures.len()).rev() {
            attempt(&mut best, &|witness| _ = witness.failures.remove(at))?;
        }
        for name in best.environment.keys().chain(best.files.keys()).cloned().collect::<Vec<_>>() {
            attempt(&mut best, &|witness| {
                _ = witness.environment.remove(&name).or_else(|| witness.files.remove(&name))
            })?;
        }
        for at in (0..arguments(&mut best).map_or(0, |arguments| arguments.len())).rev() {
            attempt(&mut best, &|witness| _ = arguments(witness).map(|arguments| arguments.remove(at)))?;
        }
        for part in 0..parts(&mut best).len() {
            let mut size = parts(&mut best)[part].len();
            while size > 0 {
                let mut end = parts(&mut best)[part].len();
                while end > 0 {
                    let start = end.saturating_sub(size);
                    attempt(&mut best, &|witness| _ = parts(witness)[part].drain(start..end))?;
                    end = start;
                }
                size /= 2;
            }
        }
        Some(())
    };
    search();
    best
}

fn arguments(witness: &mut Witness) -> Option<&mut Vec<Vec<u8>>> {
    match &mut witness.entry {
        Entry::Main { arguments, .. } => Some(arguments),
        Entry::Client(_) => None,
    }
}

/// The inputs that may have any length. A buffer may only if the library is told it.
fn parts(witness: &mut Witness) -> Vec<&mut Vec<u8>> {
    let mut parts = vec![&mut witness.stdin];
    parts.extend(witness.files.values_mut().chain(witness.environment.values_mut()));
    match &mut witness.entry {
        Entry::Main { arguments, .. } => parts.extend(arguments),
        Entry::Client(client) => {
            for action in &mut client.actions {
                let measured: Vec<bool> =
                    (0..action.arguments.len()).map(|at| action.arguments.contains(&Argument::LengthOf(at))).collect();
                parts.extend(action.arguments.iter_mut().zip(measured).filter_map(|argument| match argument {
                    (Argument::Text(bytes), _) | (Argument::Bytes(bytes), true) => Some(bytes),
                    _ => None,
                }));
            }
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::FuncId;

    #[test]
    fn keeps_only_what_the_fault_needs() {
        let main = |arguments| Witness::new(Entry::Main { function: FuncId::new(0), arguments });
        let mut witness = Witness { stdin: b"many {words} and }".into(), ..main(vec![b"-v".into()]) };
        witness.environment.insert("HOME".into(), b"/".into());
        let closes_too_often = |witness: &Witness| {
            let count = |brace| witness.stdin.iter().filter(|&&byte| byte == brace).count();
            Some(count(b'{') > 0 && count(b'}') > count(b'{'))
        };
        assert_eq!(shrink(witness, closes_too_often), Witness { stdin: b"{}}".into(), ..main(Vec::new()) });
    }
}
