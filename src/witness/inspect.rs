//! Questions about a finished client, for the rules on its conduct and for the fuzzer.

use super::arguments::HARMLESS_NUMBER;
use super::prototype::Prototype;
use super::usage::{is_checked, is_field_checked};
use super::{Api, names};
use crate::finding::{Action, Argument, Client, Container, Effect, Kind, Role};
use crate::ir::SourceType;

impl Api<'_> {
    /// `client` with a harmless value for each number that the library does not check, and for each such size of zero.
    pub fn without_unchecked(&self, client: &Client, kind: Kind) -> Client {
        let is_divisor = kind == Kind::DivisionByZero;
        let mut client = client.clone();
        for Action { effect, arguments } in &mut client.actions {
            let effect = &*effect;
            let is_checked = |at: usize| match effect {
                Effect::Call { function, .. } => is_checked(self.program, *function, at, is_divisor),
                Effect::Fill { fields, .. } => {
                    is_field_checked(self.program, fields[at].path.rsplit('.').next().unwrap_or_default(), is_divisor)
                }
                Effect::Construct { .. } | Effect::Check { .. } => false,
            };
            let least = match effect {
                Effect::Construct { container: Container::Vector { element_size, .. }, .. } => *element_size as usize,
                _ => 1,
            };
            for at in 0..arguments.len() {
                match &mut arguments[at] {
                    Argument::Number(number) if !is_checked(at) => *number = HARMLESS_NUMBER,
                    // Many an enumeration ends in a count, which is no valid value.
                    Argument::Choice { value, allowed }
                        if allowed.len() > 2 && allowed.last() == Some(value) && !is_checked(at) =>
                    {
                        *value = allowed[0]
                    }
                    &mut Argument::LengthOf(buffer) => {
                        if let Argument::Text(bytes) | Argument::Bytes(bytes) = &mut arguments[buffer]
                            && bytes.len() < least
                            && !is_checked(at)
                        {
                            bytes.resize(least, b'a');
                        }
                    }
                    _ => {}
                }
            }
        }
        client
    }

    /// Whether a callback returns a number that the client made up.
    pub fn has_answering_callback(&self, client: &Client) -> bool {
        let mut arguments = client.actions.iter().flat_map(|action| &action.arguments);
        arguments.any(|it| matches!(it, Argument::Callback(it) if it.role == Role::Answers && it.result_bits > 1 && it.allowed.len() > 1))
    }

    /// Whether each call checks the numbers that it is given, and all else is data of a stated size.
    pub fn checks_arguments(&self, client: &Client) -> bool {
        client.actions.iter().all(|Action { effect, arguments }| {
            arguments.iter().enumerate().all(|(at, argument)| match (argument, effect) {
                (Argument::Number(_) | Argument::Choice { .. }, &Effect::Call { function, .. }) => {
                    is_checked(self.program, function, at, true)
                }
                (Argument::Number(_) | Argument::Choice { .. }, _) | (Argument::Callback(_), _) => false,
                (Argument::Text(_) | Argument::Bytes(_), _) => arguments.contains(&Argument::LengthOf(at)),
                _ => true,
            })
        })
    }

    /// Whether the action's result is a pointer or a `bool`, whose meaning needs no guess.
    pub fn has_plain_status(&self, action: &Action) -> bool {
        let result = self.prototype_of(action).map(|prototype| self.types.bare(prototype.result));
        matches!(result, Some(SourceType::Pointer(_) | SourceType::Bool))
    }

    /// The action and position of the first string or measured buffer that is not a path.
    pub fn data_argument(&self, client: &Client) -> Option<(usize, usize)> {
        client.actions.iter().enumerate().find_map(|(number, action)| Some((number, self.data_position(action)?)))
    }

    pub(super) fn data_position(&self, action: &Action) -> Option<usize> {
        let is_data = |&at: &usize| {
            matches!(action.arguments[at], Argument::Text(_)) || action.arguments.contains(&Argument::LengthOf(at))
        };
        match (&action.effect, self.prototype_of(action)) {
            (_, Some(prototype)) => {
                let data = (0..prototype.parameters.len()).filter(|&at| !names::is_path(prototype.parameters[at].name));
                data.map(|at| prototype.position(at)).find(is_data)
            }
            (Effect::Construct { container: Container::Vector { .. }, .. }, _) => None,
            _ => (0..action.arguments.len()).find(is_data),
        }
    }

    pub(super) fn prototype_of(&self, action: &Action) -> Option<Prototype<'_>> {
        let Effect::Call { function, .. } = action.effect else { return None };
        Prototype::of(self.program, function)
    }
}
