//! What the cells that a heap does not list hold: their first value, unless a bulk write has come over them since.
//!
//! Calls and loops may overwrite more cells than could be listed. Each is noted once, as a new era, and applied to a
//! cell only if that is read.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::heap::Place;
use crate::graph::build::Builder;
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::Fill;
use crate::graph::trail::At;
use crate::graph::writes::{Class, ClassSet};
use crate::graph::{ObjectId, ObjectKind, Trail};
use crate::smt::{Label, Term};

/// A cell that may have been overwritten in more ways than this is simply unknown.
const WIDEST_DOUBT: u8 = 9;

/// 0 is the function's entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::graph) struct Era(u32);

#[derive(Debug, Default)]
pub(in crate::graph) struct History {
    eras: Vec<(Event, Touched)>,
    recalled: FxHashMap<(Place, u8, Era), Term>,
    beside: FxHashMap<(Place, u8, Term), Term>,
    /// The class that a cell had when it was forgotten. A field may be read as one, but written through a pointer to it.
    pub(super) forgotten_as: FxHashMap<Place, Class>,
}

#[derive(Debug, Clone)]
enum Event {
    Overwrite { before: Era, scope: Scope, fill: Fill, guard: Term, trail: Trail },
    Join { gate: Term, then: Era, otherwise: Era },
}

#[derive(Debug, Clone)]
pub(in crate::graph) enum Scope {
    /// With a class, only its cells.
    Object { object: ObjectId, bytes: Range<i32>, class: Option<Class> },
    /// These classes in every object that other code can reach or, for the function's own writes, in any.
    Classes { classes: Arc<ClassSet>, even_private: bool },
}

impl Scope {
    pub(in crate::graph) fn whole(object: ObjectId) -> Scope {
        Scope::Object { object, bytes: i32::MIN..i32::MAX, class: None }
    }
}

/// All that an era and those before it overwrote, roughly. Most reads need look no further.
#[derive(Debug, Clone, Default)]
struct Touched {
    classes: Option<Arc<ClassSet>>,
    objects: u128,
}

impl Touched {
    fn and(&self, other: &Touched) -> Touched {
        let classes = match (&self.classes, &other.classes) {
            (Some(mine), Some(theirs)) if !Arc::ptr_eq(mine, theirs) && !theirs.is_subset(mine) => {
                let mut both = ClassSet::clone(mine);
                both.extend(theirs);
                Some(Arc::new(both))
            }
            (mine, theirs) => mine.as_ref().or(theirs.as_ref()).cloned(),
        };
        Touched { classes, objects: self.objects | other.objects }
    }
}

fn object_bit(object: ObjectId) -> u128 {
    1 << (object.raw() % 128)
}

impl History {
    /// The era that the next event will start.
    pub(in crate::graph) fn next(&self) -> Era {
        Era(self.eras.len() as u32 + 1)
    }

    fn entry(&self, era: Era) -> Option<&(Event, Touched)> {
        self.eras.get((era.0 as usize).checked_sub(1)?)
    }

    fn push(&mut self, event: Event, earlier: [Era; 2], new: Touched) -> Era {
        let touched = earlier.into_iter().filter_map(|era| self.entry(era)).fold(new, |all, entry| entry.1.and(&all));
        self.eras.push((event, touched));
        Era(self.eras.len() as u32)
    }

    pub(in crate::graph) fn overwrite(
        &mut self,
        before: Era,
        scope: Scope,
        fill: Fill,
        guard: Term,
        trail: Trail,
    ) -> Era {
        let touched = match &scope {
            Scope::Object { object, .. } => Touched { classes: None, objects: object_bit(*object) },
            Scope::Classes { classes, .. } => Touched { classes: Some(classes.clone()), objects: 0 },
        };
        self.push(Event::Overwrite { before, scope, fill, guard, trail }, [before, Era(0)], touched)
    }

    pub(in crate::graph) fn join(&mut self, gate: Term, then: Era, otherwise: Era) -> Era {
        if then == otherwise {
            then
        } else {
            self.push(Event::Join { gate, then, otherwise }, [then, otherwise], Touched::default())
        }
    }
}

impl Builder<'_> {
    /// The value of a cell that has not been written on its own up to `era`.
    pub(in crate::graph) fn recall(&mut self, place: Place, access: Access, era: Era) -> Term {
        let era = self.last_relevant(place, access, era);
        if let Some(&value) = self.history.recalled.get(&(place, access.size, era)) {
            return value;
        }
        let mut value = match self.history.entry(era).map(|entry| entry.0.clone()) {
            None => self.first_value(place, access),
            Some(Event::Join { gate, then, otherwise }) => {
                let (then, otherwise) = (self.recall(place, access, then), self.recall(place, access, otherwise));
                self.values.terms.ite(gate, then, otherwise)
            }
            Some(Event::Overwrite { before, scope, fill, guard, trail }) => {
                let fill = if covers(&scope, place, access) { fill } else { Fill::Unknown };
                let new = self.refilling(fill, place.object, access, At::along(&trail));
                let old = if guard == Term::TRUE { new } else { self.recall(place, access, before) };
                self.values.terms.ite(guard, new, old)
            }
        };
        if self.values.spread(value) > WIDEST_DOUBT {
            value = self.lost(place.object, access, Label::NONE);
        }
        self.history.recalled.insert((place, access.size, era), value);
        value
    }

    /// An unknown value for a cell, the same for as long as the write that may have hit it is the last.
    pub(in crate::graph) fn unknown_beside(&mut self, place: Place, access: Access, rival: Term) -> Term {
        let key = (place, access.size, rival);
        if let Some(&value) = self.history.beside.get(&key) {
            return value;
        }
        let value = self.unknown_in(place.object, access);
        self.history.beside.insert(key, value);
        value
    }

    /// The latest era up to `era` that is a join or that overwrote the cell.
    fn last_relevant(&mut self, place: Place, access: Access, mut era: Era) -> Era {
        if place.part != Part::Bytes || self.is_immutable(place.object) {
            return Era(0);
        }
        let born = self.facts(place.object).born;
        let former = self.history.forgotten_as.get(&place).filter(|&&class| class != access.class);
        let accesses = [Some(access), former.map(|&class| Access { class, ..access })].into_iter().flatten();
        while let Some((event, touched)) = self.history.entry(era).filter(|_| era >= born) {
            let by_class = touched.classes.as_ref().is_some_and(|classes| {
                accesses.clone().any(|access| self.is_among(classes, place.object, access.class))
            });
            let hits = |scope| accesses.clone().any(|access| self.hits(scope, era, place, access));
            match event {
                _ if !by_class && touched.objects & object_bit(place.object) == 0 => break,
                Event::Overwrite { before, scope, .. } if !hits(scope) => era = *before,
                _ => return era,
            }
        }
        Era(0)
    }

    /// Whether any event since it was made may have overwritten a cell of `object`.
    pub(in crate::graph) fn may_be_overwritten(&mut self, object: ObjectId) -> bool {
        let (born, exposed) = (self.facts(object).born, self.facts(object).exposed);
        self.history.eras.iter().zip(1..).skip(born.0 as usize - 1).any(|((event, _), era)| match event {
            Event::Overwrite { scope: Scope::Object { object: hit, .. }, .. } => *hit == object,
            Event::Overwrite { scope: Scope::Classes { even_private, .. }, .. } => {
                *even_private || exposed.is_some_and(|exposed| exposed <= Era(era))
            }
            Event::Join { .. } => false,
        })
    }

    /// Whether an event at `era` overwrites any part of the cell.
    pub(in crate::graph) fn hits(&self, scope: &Scope, era: Era, place: Place, access: Access) -> bool {
        match scope {
            _ if place.part != Part::Bytes => false,
            Scope::Object { object, bytes, class } => {
                let overlaps = place.offset < bytes.end && bytes.start < place.offset + i32::from(access.size);
                *object == place.object
                    && (overlaps || place.index.is_some())
                    && class.is_none_or(|class| class.may_be(access.class))
            }
            Scope::Classes { classes, even_private } => {
                let is_exposed = || {
                    self.objects.get(place.object).is_none_or(|facts| facts.exposed.is_some_and(|since| since <= era))
                };
                self.is_among(classes, place.object, access.class) && (*even_private || is_exposed())
            }
        }
    }

    fn is_among(&self, classes: &ClassSet, object: ObjectId, class: Class) -> bool {
        let is_named = |global| classes.contains(self.context.writes.global(global));
        classes.contains(class) || matches!(*self.values.kind(object), ObjectKind::Global(global) if is_named(global))
    }
}

/// Whether `scope` holds all of the cell, taking an index to stay within the array that starts the scope.
pub(in crate::graph) fn covers(scope: &Scope, place: Place, access: Access) -> bool {
    matches!(scope, Scope::Object { bytes, .. } if bytes.start <= place.offset && place.offset + i32::from(access.size) <= bytes.end)
}
