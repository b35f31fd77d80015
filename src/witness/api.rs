//! Sorts a library's public functions into those that make, feed and destroy each kind of object.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::habits::Habits;
use super::prototype::Prototype;
use super::sequence::FEW_FUNCTIONS;
use super::status::may_return_null;
use super::types::Types;
use super::usage::Usage;
use super::{callers_of, names};
use crate::capture::Project;
use crate::graph::CallGraph;
use crate::ir::{FuncId, Program, RecordKind, SourceType, TypeId};
use crate::library::Library;

pub struct Api<'p> {
    pub(super) project: &'p Project,
    pub(super) program: &'p Program,
    pub(super) types: Types<'p>,
    pub(super) habits: Habits<'p>,
    calls: &'p CallGraph,
    library: &'p Library,
    objects: BTreeMap<&'p str, Object<'p>>,
}

#[derive(Default)]
struct Object<'p> {
    /// The public functions that take one.
    users: Vec<Prototype<'p>>,
    makers: Vec<Maker<'p>>,
    /// Those that find one inside another object.
    lenders: Vec<Maker<'p>>,
    feeders: Vec<Prototype<'p>>,
    destructors: Vec<Prototype<'p>>,
}

#[derive(Debug, Clone)]
pub(super) struct Maker<'p> {
    pub(super) prototype: Prototype<'p>,
    pub(super) delivery: Delivery,
}

/// How a maker's caller gets the object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    Returned,
    /// The struct itself is returned.
    Copied,
    /// A pointer is returned into the object of the first parameter, which still owns it.
    Lent,
    /// This parameter points to storage that the client owns.
    InPlace(usize),
    /// A pointer to it is stored through this parameter.
    Through(usize),
}

impl<'p> Api<'p> {
    pub fn new(project: &'p Project, program: &'p Program, calls: &'p CallGraph, library: &'p Library) -> Api<'p> {
        let habits = Habits::new(project, program);
        let mut api = Api { project, program, types: Types(program), habits, calls, library, objects: BTreeMap::new() };
        let acquires =
            |id: &FuncId| library.model(&program.functions[*id].symbol).is_some_and(|model| model.acquires.is_some());
        let acquirers = BTreeSet::from_iter(callers_of(calls, program.functions.indices().filter(acquires)));
        let public = program.functions.indices().filter(|&id| program.functions[id].is_public);
        for prototype in public.filter_map(|id| Prototype::of(program, id)) {
            api.classify(&prototype, acquirers.contains(&prototype.id));
        }
        // Only what lies in an object that can be had, at most two steps down, can be lent.
        for _ in 0..2 {
            let owners: BTreeSet<_> = api.objects.keys().copied().filter(|object| api.has_maker(object)).collect();
            let users = owners.iter().flat_map(|&owner| api.objects[owner].users.iter().map(move |user| (owner, user)));
            let lenders = users.filter_map(|(owner, user)| Some((api.lent_by(user, owner)?, user.clone())));
            for (object, prototype) in lenders.collect::<Vec<_>>() {
                let lenders = &mut api.objects.entry(object).or_default().lenders;
                if lenders.iter().all(|known| known.prototype.id != prototype.id) {
                    lenders.push(Maker { prototype, delivery: Delivery::Lent });
                }
            }
        }
        api
    }

    fn classify(&mut self, prototype: &Prototype<'p>, acquires: bool) {
        let types = self.types;
        let first = prototype.parameters.first().map(|parameter| parameter.ty);
        let subject = first.and_then(|ty| types.object_name(ty));
        let used: BTreeSet<_> =
            prototype.parameters.iter().filter_map(|parameter| types.kind_of(parameter.ty)).collect();
        for object in &used {
            self.objects.entry(object).or_default().users.push(prototype.clone());
        }
        let mut made = Vec::new();
        if let (Some(first), Some(subject)) = (first, subject) {
            let is_output =
                |ty| types.pointee(ty).is_some_and(|target| types.is_integer(target) && types.size(target) > 1);
            if prototype.is_constructor() {
                made.extend(self.with_bases(first).into_iter().map(|class| (class, Delivery::InPlace(0))));
            } else if prototype.is_method {
                // Of a class's methods only the complete-object destructor ends its life; the other also frees it.
                if prototype.is_destructor() && !self.program.functions[prototype.id].symbol.ends_with("D0Ev") {
                    self.objects.entry(subject).or_default().destructors.push(prototype.clone());
                }
            } else if names::destroys(prototype.name) || self.only_frees(prototype) {
                if prototype.parameters[1..].iter().all(|parameter| is_output(parameter.ty)) {
                    self.objects.entry(subject).or_default().destructors.push(prototype.clone());
                }
            } else if names::sets_stream(prototype.name) {
                self.objects.entry(subject).or_default().feeders.push(prototype.clone());
            } else if let Some(at) = self.initialised_by(prototype) {
                made.extend(
                    types.object_name(prototype.parameters[at].ty).map(|object| (object, Delivery::InPlace(at))),
                );
            }
        }
        if acquires && !names::destroys(prototype.name) {
            made.extend(types.object_name(prototype.result).map(|object| (object, Delivery::Returned)));
            for (at, parameter) in prototype.parameters.iter().enumerate() {
                let object = types.pointee(parameter.ty).and_then(|pointer| types.object_name(pointer));
                made.extend(object.filter(|_| names::initialises(prototype.name)).map(|o| (o, Delivery::Through(at))));
            }
        }
        // A client can fill in a struct of numbers itself, and with more kinds of value than one function would.
        let is_hidden =
            |ty| types.pointee(ty).is_some() || types.record(ty).is_some_and(|it| it.kind == RecordKind::Union);
        if types.record(prototype.result).is_some()
            && !prototype.is_method
            && types.contains(prototype.result, &is_hidden)
        {
            let object = types.kind_of(prototype.result).filter(|object| !used.contains(object));
            made.extend(object.map(|object| (object, Delivery::Copied)));
        }
        for (object, delivery) in made.into_iter().filter(|(object, _)| !object.starts_with("std::")) {
            self.objects.entry(object).or_default().makers.push(Maker { prototype: prototype.clone(), delivery });
        }
    }

    /// A destructor by what it does, whatever its name.
    fn only_frees(&self, prototype: &Prototype) -> bool {
        prototype.parameters.len() == 1
            && self.types.pointee(prototype.result).is_none()
            && self.usage(prototype, 0).frees
    }

    /// `doc_new_node(doc)` only uses its object; `doc_new(doc)` and `doc_init(doc)` make it. `timer_init(loop, timer)`
    /// makes the one that it is named after.
    fn initialised_by(&self, prototype: &Prototype) -> Option<usize> {
        names::initialises(prototype.name).then_some(())?;
        let objects =
            prototype.parameters.iter().enumerate().filter(|(at, it)| *at == 0 || !self.types.points_to_const(it.ty));
        let objects = objects.filter_map(|(at, parameter)| Some((at, self.types.object_name(parameter.ty)?)));
        let (at, _) = objects.min_by_key(|(_, object)| Reverse(names::overlap(prototype.name, object)))?;
        let is_made = prototype.name.to_lowercase().contains("init") || self.overwrites(prototype, at);
        (is_made && self.is_ownable(prototype.parameters[at].ty)).then_some(at)
    }

    /// The kind of object that `function` finds in an `owner`, if that is all it does.
    fn lent_by(&self, function: &Prototype, owner: &str) -> Option<&'p str> {
        let (types, (first, rest)) = (self.types, function.parameters.split_first()?);
        let object = types
            .object_name(function.result)
            .filter(|object| !object.starts_with("std::") && *object != "_IO_FILE")?;
        let is_key = |ty| {
            types.is_integer(ty) || types.pointee(ty).is_some_and(|text| types.is_const(text) && types.size(text) == 1)
        };
        let is_lent = types.object_name(first.ty) == Some(owner)
            && matches!(types.bare(function.result), SourceType::Pointer(_))
            && rest.iter().all(|parameter| is_key(parameter.ty))
            && names::looks_up(function.name)
            && self.maker(object, function.id).is_none()
            && may_return_null(self.program, function.id);
        is_lent.then_some(object)
    }

    /// The class that `pointer` refers to, and the bases that share its address.
    fn with_bases(&self, pointer: TypeId) -> Vec<&'p str> {
        let types = self.types;
        let class = types.pointee(pointer).and_then(|class| types.record(class));
        let classes = std::iter::successors(class, |class| {
            types.record(class.members.iter().find(|member| member.is_base && member.offset == 0)?.ty)
        });
        classes.map(|class| class.name.as_str()).collect()
    }

    /// Whether a client can declare a variable of the record that a parameter of this type passes.
    pub(super) fn is_ownable(&self, ty: TypeId) -> bool {
        let loc = self.types.record(self.types.passed(ty)).and_then(|record| record.loc);
        loc.is_some_and(|loc| {
            let (file, headers) = (&self.program.files[loc.file], &self.project.api.headers);
            headers.is_empty() || headers.contains(&file.path) || file.role == crate::ir::FileRole::System
        })
    }

    pub(super) fn usage(&self, prototype: &Prototype, parameter: usize) -> Usage {
        Usage::of(self.program, self.calls, self.library, prototype.id, prototype.position(parameter))
    }

    /// Whether the parameter is only a place for the function to put an object.
    pub(super) fn overwrites(&self, prototype: &Prototype, parameter: usize) -> bool {
        let size = self.types.pointee(prototype.parameters[parameter].ty).map_or(0, |target| self.types.size(target));
        size > 0 && self.usage(prototype, parameter).overwrites >= size
    }

    /// The same, or a place for a struct that no function makes and this one does not read.
    pub(super) fn is_output(&self, prototype: &Prototype, parameter: usize) -> bool {
        let ty = prototype.parameters[parameter].ty;
        let is_plain =
            self.types.object_name(ty).is_some_and(|object| !self.has_maker(object) && !object.starts_with("std::"));
        let is_struct = self.types.record(self.types.passed(ty)).is_some_and(|record| record.kind != RecordKind::Class);
        self.overwrites(prototype, parameter)
            || is_plain && is_struct && !self.types.points_to_const(ty) && !self.usage(prototype, parameter).reads
    }

    pub(super) fn users(&self, object: &str) -> &[Prototype<'p>] {
        self.objects.get(object).map_or(&[], |object| &object.users)
    }

    pub(super) fn has_maker(&self, object: &str) -> bool {
        self.objects.get(object).is_some_and(|object| !object.makers.is_empty() || !object.lenders.is_empty())
    }

    /// The simplest function that finds an `object` in one of its own kind or, with `is_inside_other`, of another.
    pub(super) fn lender(&self, object: &str, is_inside_other: bool) -> Option<&Maker<'p>> {
        let lenders = self.objects.get(object)?.lenders.iter();
        let lenders = lenders.filter(|it| (self.needed_objects(it).next() != Some(object)) == is_inside_other);
        lenders
            .min_by_key(|it| (self.reads_input(&it.prototype), it.prototype.parameters.len(), it.prototype.name.len()))
    }

    /// The function that parses text into an existing `object`.
    pub(super) fn loader(&self, object: &str) -> Option<&Prototype<'p>> {
        let loaders = self.users(object).iter().filter(|user| {
            let objects = user.parameters.iter().filter_map(|parameter| self.types.kind_of(parameter.ty));
            names::parses(user.name)
                && self.reads_input(user)
                && objects.count() == 1
                && self.maker(object, user.id).is_none()
        });
        loaders.min_by_key(|it| {
            (it.parameters.iter().any(|it| names::is_path(it.name)), it.parameters.len(), it.name.len())
        })
    }

    pub(super) fn maker(&self, object: &str, function: FuncId) -> Option<&Maker<'p>> {
        self.objects.get(object)?.makers.iter().find(|maker| maker.prototype.id == function)
    }

    /// The makers that suit a call of `user`, best first. One that reads input can make any shape of object, so the
    /// list alternates between those and the rest.
    pub(super) fn makers(&self, object: &str, user: &str) -> Vec<&Maker<'p>> {
        let mut makers: Vec<_> = self.objects.get(object).iter().flat_map(|object| &object.makers).collect();
        makers.retain(|maker| !self.needed_objects(maker).any(|needed| needed == object));
        keep_best(&mut makers, |maker| Reverse((self.takes_callback(&maker.prototype), self.needs_made_object(maker))));
        keep_best(&mut makers, |maker| names::affinity(maker.prototype.name, user));
        makers
            .sort_by_key(|maker| (maker.prototype.parameters.len(), maker.prototype.name.len(), maker.prototype.name));
        let (readers, others): (Vec<_>, Vec<_>) =
            makers.into_iter().partition(|maker| self.reads_input(&maker.prototype));
        let pairs = (0..readers.len().max(others.len())).flat_map(|at| [readers.get(at), others.get(at)]);
        let mut makers: Vec<_> = pairs.flatten().copied().collect();
        // What was parsed has more shapes than what was just made.
        if makers.first().is_none_or(|best| self.needs_made_object(best)) {
            makers.splice(makers.len().min(1)..makers.len().min(1), self.lender(object, true));
        }
        makers
    }

    /// The functions that give an object its input or output, those without a callback first.
    pub(super) fn feeders(&self, object: &str) -> Vec<&Prototype<'p>> {
        let feeders = self.objects.get(object).into_iter().flat_map(|object| &object.feeders);
        let mut feeders: Vec<_> = feeders.collect();
        feeders.sort_by_key(|feeder| self.takes_callback(feeder));
        feeders
    }

    pub(super) fn is_destructor(&self, object: &str, function: FuncId) -> bool {
        self.objects
            .get(object)
            .is_some_and(|object| object.destructors.iter().any(|destructor| destructor.id == function))
    }

    /// The destructor for what the function `maker` made. To close is to destroy only where nothing else does, or after
    /// an open.
    pub(super) fn destructor(&self, object: &str, maker: &str, is_in_place: bool) -> Option<&Prototype<'p>> {
        // A C++ destructor is for an object in place, and a function that frees its argument is not.
        let fits = |it: &&Prototype| if is_in_place { !self.usage(it, 0).frees } else { !it.is_method };
        let destructors = self.objects.get(object)?.destructors.iter().filter(fits);
        destructors.min_by_key(|destructor| {
            let name = destructor.name;
            (
                !names::destroys(name),
                Reverse(names::affinity(name, maker)),
                names::closes(name) != names::opens(maker),
                name.len(),
            )
        })
    }

    /// Whether the object is made from one that so many functions take that it may have hidden rules.
    pub(super) fn has_large_owner(&self, maker: &Maker<'p>) -> bool {
        maker.delivery != Delivery::Lent
            && self.needed_objects(maker).any(|owner| self.has_maker(owner) && self.is_large(owner))
    }

    pub(super) fn is_large(&self, object: &str) -> bool {
        self.users(object).len() > FEW_FUNCTIONS
    }

    fn needed_objects(&self, maker: &Maker<'p>) -> impl Iterator<Item = &'p str> {
        let parameters =
            maker.prototype.parameters.iter().enumerate().filter(|(at, _)| maker.delivery != Delivery::InPlace(*at));
        parameters.filter_map(|(_, parameter)| self.types.kind_of(parameter.ty))
    }

    pub(super) fn needs_made_object(&self, maker: &Maker<'p>) -> bool {
        self.needed_objects(maker).any(|needed| self.has_maker(needed))
    }

    fn takes_callback(&self, prototype: &Prototype) -> bool {
        prototype.parameters.iter().any(|parameter| self.types.is_function_pointer(parameter.ty))
    }

    pub(super) fn reads_input(&self, prototype: &Prototype) -> bool {
        let types = self.types;
        prototype.parameters.iter().any(|it| {
            types.pointee(it.ty).is_some_and(|target| types.size(target) == 1)
                || types.container(types.passed(it.ty)).is_some()
        })
    }
}

fn keep_best<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let best = items.iter().map(&key).max();
    items.retain(|item| Some(key(item)) == best);
}
