//! Questions about a finished client, for the rules on its conduct and for the fuzzer.

use super::arguments::HARMLESS_NUMBER;
use super::prototype::Prototype;
use super::usage::is_checked;
use super::{Api, names};
use crate::finding::{Action, Argument, Client, Effect};
use crate::ir::SourceType;

impl Api<'_> {
    /// `client` with a harmless value for each number that its call does not check.
    pub fn without_unchecked(&self, client: &Client) -> Client {
        let mut client = client.clone();
        for Action { effect, arguments } in &mut client.actions {
            let Effect::Call { function, .. } = *effect else { continue };
            for (at, argument) in arguments.iter_mut().enumerate() {
                match argument {
                    Argument::Number(number) if !is_checked(self.program, function, at) => *number = HARMLESS_NUMBER,
                    // Many an enumeration ends in a count, which is no valid value.
                    Argument::Choice { value, allowed }
                        if allowed.len() > 2
                            && allowed.last() == Some(value)
                            && !is_checked(self.program, function, at) =>
                    {
                        *value = allowed[0]
                    }
                    _ => {}
                }
            }
        }
        client
    }

    /// Whether each call checks the numbers that it is given, and all else is data of a stated size.
    pub fn checks_arguments(&self, client: &Client) -> bool {
        client.actions.iter().all(|Action { effect, arguments }| {
            arguments.iter().enumerate().all(|(at, argument)| match (argument, effect) {
                (Argument::Number(_) | Argument::Choice { .. }, &Effect::Call { function, .. }) => {
                    is_checked(self.program, function, at)
                }
                (Argument::Number(_) | Argument::Choice { .. }, Effect::Fill { .. }) => false,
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
        client.actions.iter().enumerate().find_map(|(number, action)| {
            let prototype = self.prototype_of(action)?;
            let data = (0..prototype.parameters.len()).filter(|&at| !names::is_path(prototype.parameters[at].name));
            let is_data = |&at: &usize| {
                matches!(action.arguments[at], Argument::Text(_)) || action.arguments.contains(&Argument::LengthOf(at))
            };
            Some((number, data.map(|at| prototype.position(at)).find(is_data)?))
        })
    }

    fn prototype_of(&self, action: &Action) -> Option<Prototype<'_>> {
        let Effect::Call { function, .. } = action.effect else { return None };
        Prototype::of(self.program, function)
    }
}
