//! Sorts a library's public functions into those that make, feed and destroy each kind of object.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::prototype::Prototype;
use super::types::Types;
use super::usage::Usage;
use super::{callers_of, names};
use crate::capture::Project;
use crate::graph::CallGraph;
use crate::ir::{FuncId, Program, SourceType, TypeId};
use crate::library::Library;

pub struct Api<'p> {
    pub(super) project: &'p Project,
    pub(super) program: &'p Program,
    pub(super) types: Types<'p>,
    calls: &'p CallGraph,
    library: &'p Library,
    objects: BTreeMap<&'p str, Object<'p>>,
}

#[derive(Default)]
struct Object<'p> {
    /// How many public functions take one.
    users: usize,
    makers: Vec<Maker<'p>>,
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
    /// The first parameter points to storage that the client owns.
    InPlace,
    /// A pointer to it is stored through this parameter.
    Through(usize),
}

impl<'p> Api<'p> {
    pub fn new(project: &'p Project, program: &'p Program, calls: &'p CallGraph, library: &'p Library) -> Api<'p> {
        let mut api = Api { project, program, types: Types(program), calls, library, objects: BTreeMap::new() };
        let acquires =
            |id: &FuncId| library.model(&program.functions[*id].symbol).is_some_and(|model| model.acquires.is_some());
        let acquirers = BTreeSet::from_iter(callers_of(calls, program.functions.indices().filter(acquires)));
        let public = program.functions.indices().filter(|&id| program.functions[id].is_public);
        for prototype in public.filter_map(|id| Prototype::of(program, id)) {
            api.classify(&prototype, acquirers.contains(&prototype.id));
        }
        api
    }

    fn classify(&mut self, prototype: &Prototype<'p>, acquires: bool) {
        let types = self.types;
        let first = prototype.parameters.first().map(|parameter| parameter.ty);
        let subject = first.and_then(|ty| types.object_name(ty));
        for used in
            prototype.parameters.iter().filter_map(|parameter| types.object_name(parameter.ty)).collect::<BTreeSet<_>>()
        {
            self.objects.entry(used).or_default().users += 1;
        }
        let mut made = Vec::new();
        if let (Some(first), Some(subject)) = (first, subject) {
            let is_output =
                |ty| types.pointee(ty).is_some_and(|target| types.is_integer(target) && types.size(target) > 1);
            if prototype.is_constructor() {
                made.extend(self.with_bases(first).into_iter().map(|class| (class, Delivery::InPlace)));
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
            } else if names::initialises(prototype.name) && self.is_ownable(first) && self.initialises_first(prototype)
            {
                made.push((subject, Delivery::InPlace));
            }
        }
        if acquires && !names::destroys(prototype.name) {
            made.extend(types.object_name(prototype.result).map(|object| (object, Delivery::Returned)));
            for (at, parameter) in prototype.parameters.iter().enumerate() {
                let object = types.pointee(parameter.ty).and_then(|pointer| types.object_name(pointer));
                made.extend(object.filter(|_| names::initialises(prototype.name)).map(|o| (o, Delivery::Through(at))));
            }
        }
        for (object, delivery) in made {
            self.objects.entry(object).or_default().makers.push(Maker { prototype: prototype.clone(), delivery });
        }
    }

    /// A destructor by what it does, whatever its name.
    fn only_frees(&self, prototype: &Prototype) -> bool {
        prototype.parameters.len() == 1
            && self.types.pointee(prototype.result).is_none()
            && self.usage(prototype, 0).frees
    }

    /// `doc_new_node(doc)` only uses its object; `doc_new(doc)` and `doc_init(doc)` make it.
    fn initialises_first(&self, prototype: &Prototype) -> bool {
        prototype.name.to_lowercase().contains("init") || self.overwrites(prototype, 0)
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

    /// Whether a client can declare a variable of the type that `pointer` refers to.
    pub(super) fn is_ownable(&self, pointer: TypeId) -> bool {
        let loc = self.types.pointee(pointer).and_then(|target| self.types.record(target)?.loc);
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

    pub(super) fn users(&self, object: &str) -> usize {
        self.objects.get(object).map_or(0, |object| object.users)
    }

    pub(super) fn has_maker(&self, object: &str) -> bool {
        self.objects.get(object).is_some_and(|object| !object.makers.is_empty())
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
        pairs.flatten().copied().collect()
    }

    /// The functions that give an object its input or output, and need no callback.
    pub(super) fn feeders(&self, object: &str) -> Vec<&Prototype<'p>> {
        let feeders = self.objects.get(object).into_iter().flat_map(|object| &object.feeders);
        feeders.filter(|feeder| !self.takes_callback(feeder)).collect()
    }

    pub(super) fn is_destructor(&self, object: &str, function: FuncId) -> bool {
        self.objects
            .get(object)
            .is_some_and(|object| object.destructors.iter().any(|destructor| destructor.id == function))
    }

    /// The destructor for what the function `maker` made.
    pub(super) fn destructor(&self, object: &str, maker: &str) -> Option<&Prototype<'p>> {
        let destructors = self.objects.get(object)?.destructors.iter();
        destructors.min_by_key(|destructor| {
            (!names::destroys(destructor.name), Reverse(names::affinity(destructor.name, maker)), destructor.name.len())
        })
    }

    fn needed_objects(&self, maker: &Maker<'p>) -> impl Iterator<Item = &'p str> {
        let parameters = maker.prototype.parameters.iter().skip(usize::from(maker.delivery == Delivery::InPlace));
        parameters.filter_map(|parameter| self.types.object_name(parameter.ty))
    }

    fn needs_made_object(&self, maker: &Maker<'p>) -> bool {
        self.needed_objects(maker).any(|needed| self.has_maker(needed))
    }

    fn takes_callback(&self, prototype: &Prototype) -> bool {
        let mut targets = prototype.parameters.iter().filter_map(|parameter| self.types.pointee(parameter.ty));
        targets.any(|target| matches!(self.types.bare(target), SourceType::Function { .. }))
    }

    fn reads_input(&self, prototype: &Prototype) -> bool {
        let mut targets = prototype.parameters.iter().filter_map(|parameter| self.types.pointee(parameter.ty));
        targets.any(|target| self.types.size(target) == 1)
    }
}

fn keep_best<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let best = items.iter().map(&key).max();
    items.retain(|item| Some(key(item)) == best);
}
