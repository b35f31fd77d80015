//! Chooses the call sequences that lead to one function: constructors, input, the call, destructors.

use super::api::{Api, Delivery, Maker};
use super::builder::Builder;
use super::names;
use super::prototype::{Parameter, Prototype};
use crate::finding::{Argument, Client, Effect, Entry, Witness};
use crate::ir::FuncId;

/// An API with no more functions than this is taken to have no hidden rules.
pub const FEW_FUNCTIONS: usize = 12;
/// How many makers and feeders of the first object are tried.
const MAKERS: usize = 3;
const FEEDERS: usize = 2;
/// The most calls that are copied from one of the project's own clients.
const PREPARATIONS: usize = 3;

/// A client with harmless input, for the executor to vary.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sequence {
    pub seed: Witness,
    /// The constructor of the object that its calls share.
    pub maker: Option<FuncId>,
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
        let Some(last) = actions.iter_mut().rfind(|action| matches!(action.effect, Effect::Call { .. })) else {
            return;
        };
        for &(position, value) in numbers {
            if let Some(Argument::Number(number)) = last.arguments.get_mut(position) {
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
    /// The calls are in an order that the project does not have, which could explain any fault.
    Order(String),
    /// The object may not be ready for the call. That explains no fault that needs an injected failure.
    Early(String),
    /// From this action on it passes numbers to a large API, where their valid range may depend on earlier calls.
    Numbers { first_action: usize },
}

impl Doubt {
    pub(super) fn is_about_order(&self) -> bool {
        matches!(self, Doubt::Order(_) | Doubt::Early(_))
    }
}

/// One way to get to a call.
#[derive(Clone, Default)]
struct Route<'a, 'p> {
    /// The kind of object that the calls share, and its maker.
    subject: Option<(&'p str, &'a Maker<'p>)>,
    before: Vec<&'a Prototype<'p>>,
    /// `before` is copied from a client in the project, without its arguments.
    is_copied: bool,
    /// A second object of the subject's kind is a part of the subject.
    passes_part: bool,
    repeats: bool,
}

impl<'p> Api<'p> {
    /// The ways to call `target`, best first. With `after`, that function is called first, on the same object.
    pub fn sequences(&self, target: FuncId, after: Option<FuncId>) -> Vec<Sequence> {
        let Some(target) = Prototype::of(self.program, target) else { return Vec::new() };
        let object = target.parameters.iter().enumerate().find_map(|(at, parameter)| {
            let object = self.types.kind_of(parameter.ty).filter(|object| self.has_maker(object))?;
            let is_made_here = self.maker(object, target.id).is_some_and(|m| m.delivery == Delivery::InPlace(at));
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

        let subjects: Vec<_> = makers.iter().map(|&maker| object.zip(maker)).collect();
        let route = |subject, feeder| Route {
            subject,
            before: [feeder, after.as_ref()].into_iter().flatten().collect(),
            ..Route::default()
        };
        let mut routes: Vec<_> =
            subjects.iter().flat_map(|&it| feeders.iter().map(move |&feeder| route(it, feeder))).collect();
        if let Some(best) = routes.first().cloned().filter(|_| after.is_none()) {
            routes.splice(1..1, self.takes_part(&target).then(|| Route { passes_part: true, ..best.clone() }));
            if names::advances(target.name) && !self.habits.repeat(target.id) {
                routes.insert(1, Route { repeats: true, ..best.clone() });
            }
            if self.build(&best, &target).is_some_and(|it| it.doubts.iter().any(Doubt::is_about_order)) {
                routes.splice(0..0, subjects.iter().flatten().find_map(|&subject| self.copied_route(subject, &target)));
            }
            // The better routes take the place of the worst.
            routes.truncate((subjects.len() * feeders.len()).max(2));
        }
        let is_looped = names::advances(target.name) && self.habits.repeat(target.id);
        let build = |route: &Route<'_, 'p>| {
            let looped = is_looped.then(|| self.build(&Route { repeats: true, ..route.clone() }, &target));
            looped.flatten().or_else(|| self.build(route, &target))
        };
        let mut sequences = Vec::new();
        for sequence in routes.iter().filter_map(build) {
            if !sequences.contains(&sequence) {
                sequences.push(sequence);
            }
        }
        sequences
    }

    /// The fewest calls that a client in the project makes on a new object before `target`.
    fn copied_route<'a>(&'a self, subject: (&'p str, &'a Maker<'p>), target: &Prototype) -> Option<Route<'a, 'p>> {
        let (object, maker) = subject;
        let user = |name: &&str| {
            let users = self.users(object).iter().filter(|user| self.habits.is_named(user.id, name));
            let user = users.min_by_key(|user| (!self.reads_input(user), user.parameters.len()))?;
            (!names::destroys(user.name) && self.maker(object, user.id).is_none()).then_some(user)
        };
        let mut rows = self.habits.between(maker.prototype.id, target.id, PREPARATIONS);
        let changes = |call: &&Prototype| {
            call.parameters
                .iter()
                .any(|it| self.types.object_name(it.ty) == Some(object) && !self.types.points_to_const(it.ty))
        };
        let before =
            rows.find_map(|row| row.iter().map(user).collect::<Option<Vec<_>>>().filter(|it| it.iter().any(changes)))?;
        Some(Route { subject: Some(subject), before, is_copied: true, ..Route::default() })
    }

    /// Whether it only looks at two objects of one kind, of which one may therefore lie in the other.
    fn takes_part(&self, function: &Prototype) -> bool {
        let objects = function
            .parameters
            .iter()
            .filter_map(|it| Some((self.types.object_name(it.ty)?, self.types.points_to_const(it.ty))));
        matches!(objects.collect::<Vec<_>>()[..], [(one, true), (other, true)] if one == other && self.lender(one, false).is_some())
    }

    fn build(&self, route: &Route<'_, 'p>, target: &Prototype<'p>) -> Option<Sequence> {
        let mut builder = Builder::new(self, target.name, false);
        if let Some((object, maker)) = route.subject {
            builder.make_subject(object, maker)?;
        }
        let (first_use, first_action) = (builder.uses.len(), builder.client.actions.len());
        builder.passes_part = route.passes_part;
        for prototype in route.before.iter().copied().chain([target]) {
            builder.use_library(prototype)?;
        }
        let mut uses = builder.uses.clone();
        if route.repeats {
            builder.repeat_last(target)?;
            uses.extend((!self.habits.repeat(target.id)).then_some(target.id));
        }

        let names: Vec<_> = uses.iter().map(|&id| format!("`{}`", self.program.functions[id].name)).collect();
        let names = names.join(" and then ");
        let has_large_owner = route.subject.is_some_and(|(_, maker)| self.has_large_owner(maker));
        let is_large = has_large_owner || route.subject.is_some_and(|(object, _)| self.is_large(object));
        let maker = route.subject.map(|(_, maker)| maker.prototype.id);
        let row: Vec<_> = if has_large_owner {
            builder.client.actions.iter().filter_map(|action| Some(self.prototype_of(action)?.id)).collect()
        } else {
            maker.into_iter().chain(builder.uses[first_use..].iter().copied()).collect()
        };
        let mut arguments = builder.client.actions[first_action..].iter().flat_map(|action| &action.arguments);
        let has_numbers = is_large && arguments.any(|it| matches!(it, Argument::Number(_)));
        // A type may have several constructors, each with a destructor of its own.
        let destructor = route.subject.and_then(|(object, maker)| {
            self.destructor(object, maker.prototype.name, matches!(maker.delivery, Delivery::InPlace(_)))
        });
        let only_destroys = !has_large_owner && uses.len() <= 1 && destructor.is_some_and(|it| it.id == target.id);
        // Constructor, one call, destructor needs no precedent. But types do not say what must come before a call, such
        // as a push before a pop. The project's own calls hint at it; without any, a small API has no such rules.
        let doubt = if uses.len() > 1 && !self.habits.include(&uses) {
            Some(Doubt::Order(format!("calls {names}, an order that nothing in the project uses")))
        } else if maker.is_some()
            && !only_destroys
            && (is_large || self.habits.include(&[target.id]))
            && !self.habits.include_in_a_row(&row)
        {
            Some(Doubt::Early(format!("calls {names} on a new object, which nothing in the project does")))
        } else if route.is_copied && has_numbers {
            Some(Doubt::Early(format!("calls {names} as the project does, but with numbers of its own")))
        } else {
            has_numbers.then_some(Doubt::Numbers { first_action })
        };
        builder.doubts.extend(doubt);
        Some(Sequence { maker, ..builder.finish() })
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
