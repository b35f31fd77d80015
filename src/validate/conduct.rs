//! The rules on an entry: did the driver, or a test, bring the fault about by itself?

use super::Validator;
use crate::finding::{Candidate, Cleanup, Effect, Entry, Kind, Witness};
use crate::replay::{Fault, Frame, Log};
use crate::witness::{Doubt, Driver, Sequence};

/// The most that the executor spends on one run.
const STEPS: u64 = 5_000_000;
/// An API with no more functions than this is taken to have no hidden rules.
pub(super) const FEW_FUNCTIONS: usize = 12;

impl Validator<'_> {
    pub(super) fn program_doubts(&self, witness: &Witness) -> Vec<String> {
        let is_test = matches!(witness.entry, Entry::Main { function, .. } if !self.program.is_subject(function));
        let doubt = "only from a test or an example, which need not be a well-behaved client";
        is_test.then(|| doubt.to_owned()).into_iter().collect()
    }

    /// What is doubtful about the calls themselves, each completing "the driver ...". `Err` if they supply the fault.
    fn sequence_doubts(
        &self,
        candidate: &Candidate,
        witness: &Witness,
        sequence: &Sequence,
    ) -> Result<Vec<String>, String> {
        let goal = &candidate.goal;
        let is_null_injected =
            goal.source.is_some() && witness.failures.iter().any(|failure| goal.failures.contains(&failure.site));
        let mut doubts = Vec::new();
        for doubt in &sequence.doubts {
            match doubt {
                Doubt::MadeUp(what) => doubts.push(what.clone()),
                Doubt::Null(_) if candidate.kind != Kind::NullDereference || is_null_injected => {}
                Doubt::Null(what) => return Err(format!("it happens only where the driver {what}")),
            }
        }
        let names: Vec<_> = sequence.uses.iter().map(|&id| format!("`{}`", self.program.functions[id].name)).collect();
        let names = names.join(" and then ");
        if !self.has_precedent(sequence) {
            doubts.push(format!("calls {names}, an order that nothing in the project uses"));
        } else if witness.failures.is_empty() && self.may_be_too_early(sequence) {
            doubts.push(format!("calls {names} on a new object, which nothing in the project does"));
        }
        if self.needs_unchecked_number(candidate.kind, witness) {
            doubts.push("passes an index, size or divisor that the function does not check".into());
        }
        Ok(doubts)
    }

    /// Types do not say what must come before a call, such as a push before a pop. The project's own calls hint at it;
    /// without any, an object with few functions is taken to have no such rules.
    fn may_be_too_early(&self, sequence: &Sequence) -> bool {
        let Some((maker, &last)) = sequence.maker.zip(sequence.uses.last()) else { return false };
        let calls: Vec<_> = [maker].into_iter().chain(sequence.uses.iter().copied()).collect();
        (sequence.siblings > FEW_FUNCTIONS || self.precedents.include(&[last]))
            && !self.precedents.include_in_a_row(&calls)
    }

    /// The executor takes any comparison for a check, even a loop's. Here the run is repeated without such numbers.
    fn needs_unchecked_number(&self, kind: Kind, witness: &Witness) -> bool {
        let (Kind::OutOfBounds | Kind::DivisionByZero, Entry::Client(client)) = (kind, &witness.entry) else {
            return false;
        };
        let harmless = Witness { entry: Entry::Client(self.api.without_unchecked(client)), ..witness.clone() };
        let last_fault = |witness| self.executor.run(witness, STEPS).faults.pop();
        harmless != *witness && last_fault(&harmless) != last_fault(witness)
    }

    /// Why the fault may be the driver's own. `Err` if it surely is.
    pub(super) fn client_doubts(
        &self,
        candidate: &Candidate,
        witness: &Witness,
        sequence: &Sequence,
        driver: &Driver,
        log: &Log,
        fault: &Fault,
    ) -> Result<Vec<String>, String> {
        let mut doubts = self.sequence_doubts(candidate, witness, sequence)?;
        doubts.extend(self.ignored_failure(witness, log, fault));

        let own_variable = fault.variable_file.as_ref().filter(|file| file.ends_with(driver.file_name()));
        let own_variable = own_variable.and(fault.variable.as_deref()).and_then(variable_of_main);
        match (candidate.kind, own_variable) {
            (Kind::OutOfBounds, Some(name)) if driver.measured_buffers.iter().any(|buffer| buffer == name) => {}
            (Kind::OutOfBounds, Some(name))
                if driver.strings.iter().any(|string| string == name) && !fault.is_write =>
            {
                doubts
                    .push(format!("passes a terminated string as `{name}`, where the library may expect a longer one"));
            }
            (_, Some(name)) => return Err(format!("the library expects something else than the driver's `{name}`")),
            (Kind::UseAfterFree | Kind::DoubleFree, _) => {
                let is_handle = fault.block_size.is_some_and(|size| sequence.handle_sizes.contains(&size));
                if is_handle && call_of(&fault.freed) != call_of(&fault.stack) {
                    doubts.push("uses an object that an earlier call may have taken over".into());
                }
            }
            (Kind::AssertionFailure, _) if witness.failures.is_empty() => {
                let own = self.own_frame(&fault.stack);
                if own.is_some_and(|frame| call_of(&fault.stack).is_some_and(|(symbol, _)| symbol == frame.symbol)) {
                    return Err("the assertion states a precondition, which the driver breaks".into());
                }
                // One that fails on harmless input is about the order of calls.
                let needs_input = sequence.maker.is_none() || *witness != sequence.seed;
                if !(needs_input
                    && matches!(&witness.entry, Entry::Client(client) if self.api.checks_arguments(client)))
                {
                    doubts.push("may break a precondition that the assertion states".into());
                }
            }
            (Kind::MemoryLeak | Kind::ResourceLeak, _) => doubts.extend(self.undestroyed_owner(witness, fault)),
            (Kind::FormatString, _) => return Err("the driver supplies the format".into()),
            _ => {}
        }
        Ok(doubts.into_iter().map(|doubt| format!("the driver {doubt}")).collect())
    }

    /// What an earlier call acquired is the driver's to release, so it is a leak only once the destructor has run.
    fn undestroyed_owner(&self, witness: &Witness, fault: &Fault) -> Option<String> {
        let Entry::Client(client) = &witness.entry else { return None };
        let (symbol, _) = call_of(&fault.stack)?;
        let mut earlier = client.actions.split_last()?.1.iter().enumerate();
        earlier.find_map(|(at, action)| {
            let Effect::Call { function, .. } = action.effect else { return None };
            let function = &self.program.functions[function];
            let is_for_it =
                |cleanup: &Cleanup| cleanup.after == at || action.arguments.first() == cleanup.arguments.first();
            let is_destroyed = client.cleanups.iter().any(is_for_it);
            (function.symbol == symbol && !is_destroyed)
                .then(|| format!("never destroys what `{}` gave it", function.name))
        })
    }

    /// A client only destroys an object after a call on it failed. It can be sure of that only from a pointer or a
    /// `bool`: what a number means is a guess, and a function with no result may report in some other way.
    fn ignored_failure(&self, witness: &Witness, log: &Log, fault: &Fault) -> Option<String> {
        let Entry::Client(client) = &witness.entry else { return None };
        let faulting = call_of(&fault.stack)?;
        let is_cleanup =
            client.cleanups.iter().any(|cleanup| self.program.functions[cleanup.function].symbol == faulting.0);
        let earlier = log.failed_calls.iter().filter_map(|stack| call_of(stack)).filter(|call| call.1 < faulting.1);
        earlier.into_iter().find_map(|(symbol, _)| {
            client.actions.iter().enumerate().find_map(|(at, action)| {
                let Effect::Call { function, .. } = action.effect else { return None };
                let function = &self.program.functions[function];
                let is_sure = self.api.has_plain_status(action);
                let is_destroyed_anyway = is_cleanup && client.cleanups.iter().all(|cleanup| cleanup.after != at);
                (function.symbol == symbol && !is_sure && !is_destroyed_anyway)
                    .then(|| format!("goes on after a call inside `{}` failed, seeing no error from it", function.name))
            })
        })
    }
}

/// The function that the driver called to get to `stack`, and the driver's line.
fn call_of(stack: &[Frame]) -> Option<(&str, u32)> {
    let driver = stack.iter().position(Frame::is_in_driver)?;
    Some((&stack[driver.checked_sub(1)?].symbol, stack[driver].line))
}

/// The sanitizer calls a static variable of `main` `main.text` in C and `main::text` in C++.
fn variable_of_main(qualified: &str) -> Option<&str> {
    qualified.strip_prefix("main.").or_else(|| qualified.strip_prefix("main::"))
}
