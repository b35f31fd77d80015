//! The rules on an entry: did the driver, or a test, bring the fault about by itself?

use super::Validator;
use crate::finding::{Argument, Candidate, Cleanup, Client, Container, Effect, Entry, Kind, Witness};
use crate::replay::{Fault, Frame, Log};
use crate::witness::{Doubt, Driver, Sequence};

/// The most that the executor spends on one run.
const STEPS: u64 = 5_000_000;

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
                Doubt::MadeUp(what) | Doubt::Order(what) => doubts.push(what.clone()),
                Doubt::Early(what) => doubts.extend(witness.failures.is_empty().then(|| what.clone())),
                &Doubt::Numbers { first_action } => {
                    let is_to_blame = witness.failures.is_empty() && self.needs_its_numbers(witness, first_action);
                    doubts.extend(
                        is_to_blame.then(|| "passes a number of its own to an API that may have rules for it".into()),
                    );
                }
                Doubt::Null(_) if candidate.kind != Kind::NullDereference || is_null_injected => {}
                Doubt::Null(what) => return Err(format!("it happens only where the driver {what}")),
            }
        }
        if self.needs_unchecked_number(candidate.kind, witness) {
            doubts.push("passes an index, size or divisor that the function does not check".into());
        }
        let is_answered = matches!(&witness.entry, Entry::Client(client) if self.api.has_answering_callback(client));
        if candidate.kind == Kind::DivisionByZero && is_answered {
            doubts.push("has a callback return a number that may be the divisor".into());
        }
        Ok(doubts)
    }

    /// Whether the fault goes away if the numbers from this action on are all 0, or all 1.
    fn needs_its_numbers(&self, witness: &Witness, first_action: usize) -> bool {
        let Entry::Client(client) = &witness.entry else { return false };
        [0, 1].into_iter().any(|value| {
            let mut client = client.clone();
            for argument in client.actions[first_action..].iter_mut().flat_map(|action| &mut action.arguments) {
                if let Argument::Number(number) = argument {
                    *number = value;
                }
            }
            self.ends_otherwise(witness, client)
        })
    }

    /// Whether the last fault of `witness` changes with `client` in place of its own.
    fn ends_otherwise(&self, witness: &Witness, client: Client) -> bool {
        let other = Witness { entry: Entry::Client(client), ..witness.clone() };
        let last_fault = |witness| self.executor.run(witness, STEPS).faults.pop();
        other != *witness && last_fault(&other) != last_fault(witness)
    }

    /// The executor takes any comparison for a check, even a loop's. Here the run is repeated without such numbers.
    fn needs_unchecked_number(&self, kind: Kind, witness: &Witness) -> bool {
        let Entry::Client(client) = &witness.entry else { return false };
        // An empty vector's elements are at null.
        let has_vector = client
            .actions
            .iter()
            .any(|it| matches!(it.effect, Effect::Construct { container: Container::Vector { .. }, .. }));
        if !(matches!(kind, Kind::OutOfBounds | Kind::DivisionByZero) || kind == Kind::NullDereference && has_vector) {
            return false;
        }
        self.ends_otherwise(witness, self.api.without_unchecked(client, kind))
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
        let last = client.actions.iter().rposition(|action| matches!(action.effect, Effect::Call { .. }))?;
        let mut earlier = client.actions[..last].iter().enumerate();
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
