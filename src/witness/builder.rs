//! Puts one client together, call by call, keeping track of what it owns.

use super::api::{Api, Delivery, Maker};
use super::names;
use super::prototype::Prototype;
use super::sequence::{Doubt, Sequence};
use super::status::success_of;
use crate::finding::{Action, Argument, Cleanup, Client, Effect, Entry, Field, Success, Variable, Witness};
use crate::ir::{FuncId, SourceType, TypeId};

/// How deep objects may need other objects.
const DEPTH: usize = 4;
/// Room for a class whose size no unit's debug information gives.
const UNKNOWN_SIZE: u64 = 1024;

pub(super) struct Builder<'a, 'p> {
    pub(super) api: &'a Api<'p>,
    /// The function that all this is for.
    pub(super) target: &'p str,
    pub(super) makes_up_state: bool,
    /// Another object of the subject's kind is taken from inside the subject.
    pub(super) passes_part: bool,
    pub(super) client: Client,
    pub(super) doubts: Vec<Doubt>,
    pub(super) depth: usize,
    /// The calls between the constructors and the destructors, in order.
    pub(super) uses: Vec<FuncId>,
    /// The object that the uses share, until one of them ends its life.
    subject: Option<(&'p str, Argument)>,
    is_subject_dead: bool,
    /// The objects that belong to others, each with whether it is `const`.
    borrowed: Vec<(Argument, bool)>,
    handle_sizes: Vec<u64>,
}

impl<'a, 'p> Builder<'a, 'p> {
    pub(super) fn new(api: &'a Api<'p>, target: &'p str, makes_up_state: bool) -> Self {
        Builder {
            api,
            target,
            makes_up_state,
            passes_part: false,
            client: Client::default(),
            doubts: Vec::new(),
            depth: 0,
            uses: Vec::new(),
            subject: None,
            is_subject_dead: false,
            borrowed: Vec::new(),
            handle_sizes: Vec::new(),
        }
    }

    pub(super) fn finish(mut self) -> Sequence {
        for pair in self.client.actions.windows(2).filter(|pair| !matches!(pair[1].effect, Effect::Check { .. })) {
            let function = self.api.prototype_of(&pair[0]);
            let is_status =
                |it: &Prototype| self.api.types.record(it.result).is_some_and(|class| names::is_status(&class.name));
            self.doubts.extend(
                function
                    .filter(is_status)
                    .map(|it| Doubt::MadeUp(format!("does not check what `{}` returns", it.name))),
            );
        }
        self.client.cleanups.sort_by_key(|cleanup| std::cmp::Reverse(cleanup.after));
        let seed = Witness::new(Entry::Client(self.client));
        Sequence { seed, maker: None, doubts: self.doubts, handle_sizes: self.handle_sizes }
    }

    pub(super) fn make_subject(&mut self, object: &'p str, maker: &Maker<'p>) -> Option<()> {
        self.subject = Some((object, self.make(maker)?));
        Some(())
    }

    /// Adds a call that is more than setting up.
    pub(super) fn use_library(&mut self, prototype: &Prototype<'p>) -> Option<()> {
        if self.is_subject_dead {
            return None;
        }
        self.uses.push(prototype.id);
        let types = self.api.types;
        let object_at = |at: usize| types.kind_of(prototype.parameters[at].ty);
        let own_makers = (0..prototype.parameters.len()).filter_map(object_at).chain(types.kind_of(prototype.result));
        let own_maker = own_makers.filter_map(|object| self.api.maker(object, prototype.id)).next();
        if let Some(maker) = own_maker.filter(|_| self.subject.is_none() && !self.makes_up_state) {
            return self.make(maker).map(drop);
        }
        if prototype.is_destructor() || self.client.cleanups.iter().any(|cleanup| cleanup.function == prototype.id) {
            // The constructor's cleanup is this very call.
            return self.subject.is_some().then_some(());
        }
        let is_made_here = |at: usize| {
            let maker = object_at(at).and_then(|object| self.api.maker(object, prototype.id));
            maker.is_some_and(|maker| maker.delivery == Delivery::InPlace(at))
        };
        let shared = self.subject.clone().and_then(|(object, argument)| {
            let is_it =
                |&at: &usize| object_at(at) == Some(object) && !self.api.overwrites(prototype, at) && !is_made_here(at);
            Some(((0..prototype.parameters.len()).find(is_it)?, argument))
        });
        self.call(prototype, shared).map(drop)
    }

    /// Turns the last call, which is of `prototype`, into a loop that ends with the input. `None` if a round could
    /// overwrite what the one before acquired, or if nothing says when to stop.
    pub(super) fn repeat_last(&mut self, prototype: &Prototype) -> Option<()> {
        let (types, at) = (self.api.types, self.client.actions.len().checked_sub(1)?);
        let Action { effect: Effect::Call { function, result, success }, arguments } = self.client.actions[at].clone()
        else {
            return None;
        };
        let (_, subject) = self.subject.clone().filter(|_| !self.is_subject_dead && function == prototype.id)?;
        if types.pointee(prototype.result).is_some() || success == Success::Always || !arguments.contains(&subject) {
            return None;
        }
        self.client.repeated = Some(at);
        if success == Success::NonNegative {
            self.check(result?, "", prototype.result, 0, vec![0]);
        }
        for argument in arguments.iter().filter(|argument| **argument != subject) {
            let variable = match *argument {
                Argument::AddressOf(variable) => variable,
                Argument::Value(_) | Argument::Word { .. } => return None,
                _ => continue,
            };
            let ty = self.client.variables[variable].ty;
            let is_released = self.client.cleanups.iter().any(|it| it.after == at && it.arguments[0] == *argument);
            if !is_released && types.contains(ty, &|part| types.pointee(part).is_some() && !types.points_to_const(part))
            {
                return None;
            }
            let members = types
                .record(ty)
                .iter()
                .flat_map(|record| &record.members)
                .filter(|it| !it.is_bit_field)
                .collect::<Vec<_>>();
            for (path, ty, offset) in members.iter().map(|it| (&*it.name, it.ty, it.offset)).chain([("", ty, 0)]) {
                let SourceType::Enum { values, .. } = types.bare(ty) else { continue };
                let last = names::final_kinds(&values.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
                let stops = values.iter().filter(|(name, _)| last.contains(&name.as_str()));
                self.check(variable, path, ty, offset, stops.map(|&(_, value)| types.bits(value, ty)).collect());
            }
        }
        Some(())
    }

    fn check(&mut self, variable: usize, path: &str, ty: TypeId, offset: u64, stops_at: Vec<u64>) {
        let field = Field { path: path.to_owned(), ty, offset, size: self.api.types.size(ty) };
        if !stops_at.is_empty() {
            self.client
                .actions
                .push(Action { effect: Effect::Check { variable, field, stops_at }, arguments: Vec::new() });
        }
    }

    /// An object for a parameter, from the library's own constructor.
    pub(super) fn object(&mut self, object: &str, name: &str) -> Option<Argument> {
        let made = match self.subject.clone().filter(|(kind, _)| self.passes_part && *kind == object) {
            Some((_, whole)) => self.borrow(&self.api.lender(object, false)?.prototype, whole),
            None => self.make(self.api.makers(object, self.target).first()?),
        };
        if let (Some(Argument::Value(variable) | Argument::AddressOf(variable)), false) = (&made, name.is_empty()) {
            self.client.variables[*variable].name = name.to_owned();
        }
        made
    }

    fn make(&mut self, maker: &Maker<'p>) -> Option<Argument> {
        let (types, prototype) = (self.api.types, &maker.prototype);
        let (ty, object) = match maker.delivery {
            Delivery::Returned => (prototype.result, Argument::Value(self.call(prototype, None)??)),
            Delivery::Copied => (prototype.result, Argument::AddressOf(self.call(prototype, None)??)),
            Delivery::Lent => {
                let owner = self.filled(types.object_name(prototype.parameters[0].ty)?)?;
                return self.borrow(prototype, owner);
            }
            Delivery::InPlace(at) => {
                let place = prototype.parameters[at];
                let name = if prototype.is_method {
                    self.name_for(place.ty).unwrap_or("object".to_owned())
                } else {
                    place.name.to_owned()
                };
                let object = Argument::AddressOf(self.variable(&name, types.pointee(place.ty)?));
                self.call(prototype, Some((at, object.clone())))?;
                (place.ty, object)
            }
            Delivery::Through(at) => {
                let pointer = types.pointee(prototype.parameters[at].ty)?;
                let variable = self.variable(prototype.parameters[at].name, pointer);
                self.call(prototype, Some((at, Argument::AddressOf(variable))))?;
                if success_of(self.api.program, prototype) == Success::Always {
                    self.check(variable, "", pointer, 0, vec![0]);
                }
                (pointer, Argument::Value(variable))
            }
        };
        if let Argument::Value(_) = object {
            self.handle_sizes.push(types.size(types.pointee(ty)?));
        }
        // What is made from another object may belong to that one.
        if matches!(maker.delivery, Delivery::InPlace(_)) || !self.api.needs_made_object(maker) {
            self.destroy_later(ty, &object, prototype);
        }
        if let (Delivery::InPlace(_), Argument::AddressOf(variable)) = (maker.delivery, &object) {
            self.assign_buffers(*variable, prototype.id);
        }
        Some(object)
    }

    /// An object that is likely to have parts.
    fn filled(&mut self, object: &str) -> Option<Argument> {
        let makers = self.api.makers(object, self.target);
        let maker = makers.iter().find(|maker| maker.delivery == Delivery::Lent).or(makers.first())?;
        (self.depth < DEPTH).then_some(())?;
        self.depth += 1;
        let made = self.make(maker)?;
        self.depth -= 1;
        if let Some(loader) = self.api.loader(object).filter(|_| !self.api.reads_input(&maker.prototype)) {
            let at = loader.parameters.iter().position(|it| self.api.types.object_name(it.ty) == Some(object))?;
            self.uses.push(loader.id);
            self.call(loader, Some((at, made.clone())))?;
        }
        Some(made)
    }

    fn borrow(&mut self, lender: &Prototype<'p>, owner: Argument) -> Option<Argument> {
        let part = Argument::Value(self.call(lender, Some((0, owner)))??);
        for argument in &mut self.client.actions.last_mut()?.arguments {
            if let Argument::Number(index) = argument {
                *index = 0;
            }
        }
        self.borrowed.push((part.clone(), self.api.types.points_to_const(lender.result)));
        Some(part)
    }

    /// Adds the cleanup for `object`, which the last action made.
    fn destroy_later(&mut self, ty: TypeId, object: &Argument, maker: &Prototype) -> Option<()> {
        let destructor =
            self.api.destructor(self.api.types.kind_of(ty)?, maker.name, matches!(object, Argument::AddressOf(_)))?;
        let after = self.client.actions.len() - 1;
        let mut arguments = vec![object.clone()];
        for output in &destructor.parameters[1..] {
            arguments.push(Argument::AddressOf(self.variable(output.name, self.api.types.pointee(output.ty)?)));
        }
        self.client.cleanups.push(Cleanup { after, function: destructor.id, arguments });
        Some(())
    }

    /// Adds a checked call, with `given` at its position. Gives the variable that holds the result, if there is one.
    fn call(&mut self, prototype: &Prototype<'p>, given: Option<(usize, Argument)>) -> Option<Option<usize>> {
        if self.depth >= DEPTH {
            return None;
        }
        self.depth += 1;
        let arguments = self.arguments(prototype, given.clone())?;
        self.depth -= 1;

        let (api, types) = (self.api, self.api.types);
        let mut outputs = Vec::new();
        let mut is_first_object = true;
        for (at, parameter) in prototype.parameters.iter().enumerate().filter(|_| !self.makes_up_state) {
            let Some(object) = types.kind_of(parameter.ty) else { continue };
            let is_made_here = api.maker(object, prototype.id).is_some_and(|it| it.delivery == Delivery::InPlace(at));
            if given.as_ref().is_none_or(|given| given.0 != at) && (is_made_here || api.is_output(prototype, at)) {
                outputs.extend(
                    matches!(arguments[at], Argument::AddressOf(_)).then(|| (parameter.ty, arguments[at].clone())),
                );
            } else if api.has_maker(object) {
                let is_taken = self.takes_over(prototype, at, std::mem::take(&mut is_first_object));
                let is_changed = !types.points_to_const(parameter.ty);
                if self
                    .borrowed
                    .iter()
                    .any(|(part, is_const)| *part == arguments[at] && (is_taken || *is_const && is_changed))
                {
                    return None;
                }
                if is_taken {
                    let is_scoped = |cleanup: &Cleanup| api.program.functions[cleanup.function].name.contains('~');
                    self.client.cleanups.retain(|cleanup| cleanup.arguments[0] != arguments[at] || is_scoped(cleanup));
                    self.is_subject_dead |= self.subject.as_ref().is_some_and(|subject| subject.1 == arguments[at]);
                }
            }
        }

        let result = self.result_variable(prototype)?;
        let success = success_of(api.program, prototype);
        let mut arguments = prototype.lower(types, arguments)?;
        if prototype.returns_in_memory {
            arguments.insert(0, Argument::AddressOf(result?));
        }
        let stored = result.filter(|_| !prototype.returns_in_memory);
        self.client
            .actions
            .push(Action { effect: Effect::Call { function: prototype.id, result: stored, success }, arguments });
        for (pointer, output) in outputs {
            self.destroy_later(pointer, &output, prototype);
        }
        Some(result)
    }

    /// Whether the client may no longer own the object that it passes there. Any but the first may be put inside that,
    /// and so may what a copy points to.
    fn takes_over(&self, prototype: &Prototype, at: usize, is_first_object: bool) -> bool {
        let (types, ty) = (self.api.types, prototype.parameters[at].ty);
        let is_destroyed = names::destroys(prototype.name) && prototype.parameters.len() <= 2 && !prototype.is_method;
        types.record(ty).is_some()
            || !types.points_to_const(ty) && (!is_first_object || is_destroyed)
            || self.api.usage(prototype, at).frees
    }

    /// `None` if a driver cannot hold such a result.
    fn result_variable(&mut self, prototype: &Prototype) -> Option<Option<usize>> {
        let (types, function) = (self.api.types, &self.api.program.functions[prototype.id]);
        let name = match types.bare(prototype.result) {
            SourceType::Void | SourceType::Reference { .. } => return Some(None),
            SourceType::Other { .. } => return None,
            SourceType::Int { .. } | SourceType::Enum { .. } | SourceType::Bool => "status".to_owned(),
            _ => self.name_for(prototype.result).unwrap_or("result".to_owned()),
        };
        let variable = self.variable(&name, prototype.result);
        let size = &mut self.client.variables[variable].size;
        if *size == 0 {
            *size = UNKNOWN_SIZE;
        } else if function.signature.results.len() > 1 {
            *size = (*size).max(8 * function.signature.results.len() as u64);
        }
        Some(Some(variable))
    }

    /// What a person would call an object of this type.
    fn name_for(&self, ty: TypeId) -> Option<String> {
        self.api.types.kind_of(ty).filter(|class| !class.starts_with("std::")).and_then(names::noun)
    }

    pub(super) fn variable(&mut self, name: &str, ty: TypeId) -> usize {
        self.client.variables.push(Variable { name: name.to_owned(), ty, size: self.api.types.size(ty) });
        self.client.variables.len() - 1
    }
}
