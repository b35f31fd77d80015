//! Builds the call sequences that lead to one function: constructors, input, the call, destructors.

use super::api::{Api, Delivery, Maker};
use super::names;
use super::prototype::{Parameter, Prototype};
use super::status::success_of;
use crate::finding::{Action, Argument, Cleanup, Client, Effect, Entry, Variable, Witness};
use crate::ir::{FuncId, SourceType, TypeId};

/// How many makers and feeders of the first object are tried, and how deep objects may need other objects.
const MAKERS: usize = 3;
const FEEDERS: usize = 2;
const DEPTH: usize = 3;

/// A client with harmless input, for the executor to vary.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sequence {
    pub seed: Witness,
    /// The constructor of the object that `uses` share.
    pub maker: Option<FuncId>,
    /// How many public functions take such an object.
    pub siblings: usize,
    /// The calls between the constructors and the destructors, in order.
    pub uses: Vec<FuncId>,
    pub doubts: Vec<Doubt>,
    /// The sizes of the objects that it holds by pointer.
    pub handle_sizes: Vec<u64>,
}

impl Sequence {
    /// What each string starts as, and so the name of the file if it is a path.
    pub const HARMLESS_TEXT: &str = "a";

    /// Takes `numbers`, by position, as the first values of the last call's integers.
    pub fn start_from(&mut self, numbers: &[(usize, u64)]) {
        let Entry::Client(Client { actions, .. }) = &mut self.seed.entry else { return };
        for &(position, value) in numbers {
            if let Some(Argument::Number(number)) = actions.last_mut().and_then(|last| last.arguments.get_mut(position))
            {
                *number = value;
            }
        }
    }
}

/// A way in which a client may be misusing the library. The text completes "the driver ...".
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// It could explain any fault.
    MadeUp(String),
    /// It could explain a null dereference.
    Null(String),
}

impl<'p> Api<'p> {
    /// The ways to call `target`, best first. With `after`, that function is called first, on the same object.
    pub fn sequences(&self, target: FuncId, after: Option<FuncId>) -> Vec<Sequence> {
        let Some(target) = Prototype::of(self.program, target) else { return Vec::new() };
        let object = target.parameters.iter().enumerate().find_map(|(at, parameter)| {
            let object = self.types.object_name(parameter.ty).filter(|object| self.has_maker(object))?;
            let is_made_here =
                at == 0 && self.maker(object, target.id).is_some_and(|m| m.delivery == Delivery::InPlace);
            (!is_made_here && !self.overwrites(&target, at)).then_some(object)
        });
        let named_maker = object.zip(after).and_then(|(object, after)| self.maker(object, after));
        let after = match after.filter(|_| named_maker.is_none()) {
            None => None,
            Some(after) => match Prototype::of(self.program, after) {
                Some(after) => Some(after),
                None => return Vec::new(),
            },
        };
        // A destructor ends every sequence anyway, and there it also runs after a call that failed.
        if let Some(after) =
            after.as_ref().filter(|_| object.is_some_and(|object| self.is_destructor(object, target.id)))
        {
            return self.sequences(after.id, None);
        }
        let makers: Vec<Option<&Maker>> = match (named_maker, object) {
            (None, Some(object)) => self.makers(object, target.name).into_iter().take(MAKERS).map(Some).collect(),
            (Some(named), Some(object)) => {
                // One from another family of functions makes an object that `target` is not meant for.
                let best = self
                    .makers(object, target.name)
                    .first()
                    .map_or(0, |best| names::affinity(best.prototype.name, target.name));
                (names::affinity(named.prototype.name, target.name) >= best)
                    .then_some(Some(named))
                    .into_iter()
                    .collect()
            }
            (_, None) => vec![None],
        };
        let mut feeders = object.map_or(Vec::new(), |object| self.feeders(object));
        if names::sets_stream(target.name) || names::destroys(target.name) && after.is_none() {
            feeders.clear();
        }
        // An object that has feeders is not meant to be used without one.
        let feeders: Vec<_> =
            if feeders.is_empty() { vec![None] } else { feeders.into_iter().take(FEEDERS).map(Some).collect() };

        let choices = makers.iter().flat_map(|maker| feeders.iter().map(move |feeder| (maker, feeder)));
        let build = |(maker, feeder): (&Option<&Maker<'p>>, &Option<&Prototype<'p>>)| {
            let mut builder = Builder::new(self, target.name, false);
            if let Some((object, maker)) = object.zip(*maker) {
                builder.subject = Some((object, builder.make(maker)?));
            }
            for prototype in [*feeder, after.as_ref(), Some(&target)].into_iter().flatten() {
                builder.use_library(prototype)?;
            }
            let siblings = object.map_or(0, |object| self.users(object));
            Some(Sequence { maker: maker.map(|maker| maker.prototype.id), siblings, ..builder.finish() })
        };
        choices.filter_map(build).collect()
    }

    /// A direct call of any C function on zeroed objects that point to each other.
    pub fn made_up(&self, function: FuncId) -> Option<Sequence> {
        let prototype = Prototype::of(self.program, function)
            .filter(|prototype| !prototype.is_method && prototype.name != "main")?;
        let mut builder = Builder::new(self, prototype.name, true);
        // The driver sees a public function's types only through its header.
        let is_hidden =
            |parameter: &Parameter| self.types.object_name(parameter.ty).is_some() && !self.is_ownable(parameter.ty);
        if self.program.functions[function].is_public && prototype.parameters.iter().any(is_hidden) {
            return None;
        }
        builder.doubts.push(Doubt::MadeUp(format!("calls `{}` directly, on state that it made up", prototype.name)));
        builder.use_library(&prototype)?;
        Some(builder.finish())
    }
}

pub(super) struct Builder<'a, 'p> {
    pub(super) api: &'a Api<'p>,
    /// The function that all this is for.
    pub(super) target: &'p str,
    pub(super) makes_up_state: bool,
    pub(super) client: Client,
    pub(super) doubts: Vec<Doubt>,
    pub(super) depth: usize,
    /// The object that the uses share, until one of them ends its life.
    subject: Option<(&'p str, Argument)>,
    is_subject_dead: bool,
    uses: Vec<FuncId>,
    handle_sizes: Vec<u64>,
}

impl<'a, 'p> Builder<'a, 'p> {
    fn new(api: &'a Api<'p>, target: &'p str, makes_up_state: bool) -> Self {
        Builder {
            api,
            target,
            makes_up_state,
            client: Client::default(),
            doubts: Vec::new(),
            depth: 0,
            subject: None,
            is_subject_dead: false,
            uses: Vec::new(),
            handle_sizes: Vec::new(),
        }
    }

    fn finish(mut self) -> Sequence {
        self.client.cleanups.sort_by_key(|cleanup| std::cmp::Reverse(cleanup.after));
        let seed = Witness::new(Entry::Client(self.client));
        Sequence {
            seed,
            maker: None,
            siblings: 0,
            uses: self.uses,
            doubts: self.doubts,
            handle_sizes: self.handle_sizes,
        }
    }

    /// Adds a call that is more than setting up.
    fn use_library(&mut self, prototype: &Prototype<'p>) -> Option<()> {
        if self.is_subject_dead {
            return None;
        }
        self.uses.push(prototype.id);
        let types = self.api.types;
        let object_at = |at: usize| types.object_name(prototype.parameters[at].ty);
        let own_makers =
            (0..prototype.parameters.len().min(1)).filter_map(object_at).chain(types.object_name(prototype.result));
        let own_maker = own_makers.filter_map(|object| self.api.maker(object, prototype.id)).next();
        if let Some(maker) = own_maker.filter(|_| self.subject.is_none() && !self.makes_up_state) {
            return self.make(maker).map(drop);
        }
        if prototype.is_destructor() || self.client.cleanups.iter().any(|cleanup| cleanup.function == prototype.id) {
            // The constructor's cleanup is this very call.
            return self.subject.is_some().then_some(());
        }
        let shared = self.subject.clone().and_then(|(object, argument)| {
            Some((
                (0..prototype.parameters.len())
                    .find(|&at| object_at(at) == Some(object) && !self.api.overwrites(prototype, at))?,
                argument,
            ))
        });
        self.call(prototype, shared).map(drop)
    }

    /// An object for a parameter of type `pointer`, from the library's own constructor.
    pub(super) fn object(&mut self, object: &str) -> Option<Argument> {
        let maker = *self.api.makers(object, self.target).first()?;
        self.make(maker)
    }

    fn make(&mut self, maker: &Maker<'p>) -> Option<Argument> {
        let (types, prototype) = (self.api.types, &maker.prototype);
        let (pointer, object) = match maker.delivery {
            Delivery::Returned => (prototype.result, Argument::Value(self.call(prototype, None)??)),
            Delivery::InPlace => {
                let first = prototype.parameters[0];
                let name = if prototype.is_method { "object" } else { first.name };
                let object = Argument::AddressOf(self.variable(name, types.pointee(first.ty)?));
                self.call(prototype, Some((0, object.clone())))?;
                (first.ty, object)
            }
            Delivery::Through(at) => {
                let pointer = types.pointee(prototype.parameters[at].ty)?;
                let variable = self.variable(prototype.parameters[at].name, pointer);
                self.call(prototype, Some((at, Argument::AddressOf(variable))))?;
                (pointer, Argument::Value(variable))
            }
        };
        if maker.delivery != Delivery::InPlace {
            self.handle_sizes.push(types.size(types.pointee(pointer)?));
            // What is made from another object may belong to that one.
            let has_owner = |ty| types.object_name(ty).is_some_and(|owner| self.api.has_maker(owner));
            if prototype.parameters.iter().any(|parameter| has_owner(parameter.ty)) {
                return Some(object);
            }
        }
        self.destroy_later(pointer, &object, prototype);
        Some(object)
    }

    /// Adds the cleanup for `object`, which the last action made.
    fn destroy_later(&mut self, pointer: TypeId, object: &Argument, maker: &Prototype) -> Option<()> {
        let destructor = self.api.destructor(self.api.types.object_name(pointer)?, maker.name)?;
        // A C++ destructor is for an object in place, and a function that frees its argument is not.
        let is_in_place = matches!(object, Argument::AddressOf(_));
        if if is_in_place { self.api.usage(destructor, 0).frees } else { destructor.is_method } {
            return None;
        }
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
        let mut arguments = self.arguments(prototype, given.clone())?;
        self.depth -= 1;

        let mut outputs = Vec::new();
        let mut is_first_object = true;
        for (at, parameter) in prototype.parameters.iter().enumerate() {
            let Some(object) = self.api.types.object_name(parameter.ty) else { continue };
            if !self.api.has_maker(object) || self.makes_up_state {
                continue;
            }
            if given.as_ref().is_none_or(|given| given.0 != at) && self.api.overwrites(prototype, at) {
                outputs.push((parameter.ty, arguments[at].clone()));
            } else if self.takes_over(prototype, at, std::mem::take(&mut is_first_object)) {
                let is_scoped = |cleanup: &Cleanup| self.api.program.functions[cleanup.function].name.contains('~');
                self.client.cleanups.retain(|cleanup| cleanup.arguments[0] != arguments[at] || is_scoped(cleanup));
                self.is_subject_dead |= self.subject.as_ref().is_some_and(|subject| subject.1 == arguments[at]);
            }
        }

        let result = self.result_variable(prototype)?;
        let success = success_of(self.api.program, prototype);
        if prototype.returns_in_memory {
            let shift = |argument: &mut Argument| {
                if let Argument::LengthOf(at) = argument {
                    *at += 1
                }
            };
            arguments.iter_mut().for_each(shift);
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

    /// Whether the client may no longer own the object that it passes there. Any but the first may be put inside that.
    fn takes_over(&self, prototype: &Prototype, at: usize, is_first_object: bool) -> bool {
        let types = self.api.types;
        let is_const = types.pointee(prototype.parameters[at].ty).is_some_and(|target| types.is_const(target));
        let is_destroyed = names::destroys(prototype.name) && prototype.parameters.len() <= 2 && !prototype.is_method;
        !is_const && (!is_first_object || is_destroyed) || self.api.usage(prototype, at).frees
    }

    /// `None` if a driver cannot hold such a result.
    fn result_variable(&mut self, prototype: &Prototype) -> Option<Option<usize>> {
        let (types, function) = (self.api.types, &self.api.program.functions[prototype.id]);
        let name = match types.bare(prototype.result) {
            SourceType::Void | SourceType::Reference { .. } => return Some(None),
            SourceType::Record(_) if self.api.program.units[function.unit?].is_cpp && prototype.returns_in_memory => {
                return None;
            }
            SourceType::Other { .. } => return None,
            SourceType::Int { .. } | SourceType::Enum { .. } | SourceType::Bool => "status".to_owned(),
            _ => types.object_name(prototype.result).map_or("result".to_owned(), str::to_lowercase),
        };
        let variable = self.variable(name.rsplit("::").next()?, prototype.result);
        let size = &mut self.client.variables[variable].size;
        if function.signature.results.len() > 1 {
            *size = (*size).max(8 * function.signature.results.len() as u64);
        }
        Some(Some(variable))
    }

    pub(super) fn variable(&mut self, name: &str, ty: TypeId) -> usize {
        self.client.variables.push(Variable { name: name.to_owned(), ty, size: self.api.types.size(ty) });
        self.client.variables.len() - 1
    }
}
