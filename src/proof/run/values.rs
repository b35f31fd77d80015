//! Values, the objects that they point to, and which pointers can meet.
//!
//! An object's address is a variable, so nothing rests on where it lies. Two pointers are taken to differ only if they
//! are made from different objects, or if one was made before the other's address was ever stored or handed out.

use smallvec::SmallVec;

use super::Run;
use crate::ir::{FuncId, GlobalId, Symbol, Type};
use crate::library::Family;
use crate::proof::formula::Time;
use crate::smt::{Node, Term, Var};

/// How many choices of a pointer are told apart.
const TARGETS: usize = 12;
/// An address below this is null, or a field of it.
const FIRST_ADDRESS: u64 = 65536;

pub(super) const NEVER: Time = Time::MAX;

/// The bits are `base + offset`. Only a pointer has an offset. A value of more than 64 bits is opaque.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Value {
    pub base: Term,
    pub offset: Term,
    /// It may never have been set.
    pub unset: Term,
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    /// When its value was fixed.
    pub time: Time,
    object: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Object {
    pub address: Term,
    pub kind: ObjectKind,
    pub size: Option<Term>,
    pub born: Time,
    /// When its address first got to where we do not follow it.
    pub escaped: Time,
    /// Whether its bytes start out unset.
    pub unset: Term,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ObjectKind {
    Stack,
    Heap {
        family: Family,
        is_zeroed: bool,
    },
    Global(GlobalId),
    Function(FuncId),
    /// Storage of the library's, such as `errno`.
    Library,
}

/// One choice of a pointer's base.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub guard: Term,
    pub base: Term,
}

pub(super) fn width(ty: Type) -> u32 {
    ty.bits().min(64)
}

impl Run<'_> {
    pub(super) fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    pub(super) fn variable_at(&mut self, time: Time, width: u32) -> Term {
        self.variables.push(Variable { time, object: None });
        self.formula.terms.var(Var(self.variables.len() as u32 - 1), width)
    }

    pub(super) fn variable(&mut self, width: u32) -> Term {
        let now = self.tick();
        self.variable_at(now, width)
    }

    pub(super) fn plain(&self, bits: Term) -> Value {
        Value { base: bits, offset: self.zero, unset: Term::FALSE }
    }

    /// Any value at all.
    pub(super) fn foreign(&mut self, ty: Type) -> Value {
        Value { base: self.variable(width(ty)), offset: self.zero, unset: self.foreign_unset() }
    }

    pub(super) fn word(&mut self, value: u64) -> Term {
        self.formula.terms.constant(value, 64)
    }

    pub(super) fn bits(&mut self, value: Value) -> Term {
        if value.offset == self.zero { value.base } else { self.formula.terms.add(value.base, value.offset) }
    }

    /// The bits as a size, zero-extended.
    pub(super) fn amount(&mut self, value: Value) -> Term {
        let bits = self.bits(value);
        self.formula.terms.resize(bits, 64)
    }

    pub(super) fn choose(&mut self, condition: Term, then: Value, or: Value) -> Value {
        self.spend(1);
        let terms = &mut self.formula.terms;
        Value {
            base: terms.ite(condition, then.base, or.base),
            offset: terms.ite(condition, then.offset, or.offset),
            unset: terms.ite(condition, then.unset, or.unset),
        }
    }

    /// When the last of the term's variables was fixed.
    pub(super) fn age(&mut self, term: Term) -> Time {
        let (terms, variables) = (&self.formula.terms, &self.variables);
        terms.fold(term, &mut self.ages, |term, ages| match terms.node(term) {
            Node::Var(var) => variables[var.0 as usize].time,
            node => node.operands().map(|operand| ages[&operand]).max().unwrap_or(0),
        });
        self.ages[&term]
    }

    pub(super) fn create(&mut self, kind: ObjectKind, size: Option<Term>, unset: Term) -> Term {
        let (born, escaped) = match kind {
            ObjectKind::Stack | ObjectKind::Heap { .. } => (self.tick(), NEVER),
            ObjectKind::Global(global) if !self.world.global(global).is_exposed => (0, NEVER),
            _ => (0, 0),
        };
        let address = self.variable_at(born, 64);
        self.variables.last_mut().expect("it was just made").object = Some(self.objects.len());
        self.objects.push(Object { address, kind, size, born, escaped, unset });
        address
    }

    pub(super) fn address_of(&mut self, symbol: Symbol, offset: i64) -> Value {
        let base = self.symbols.get(&symbol).copied().unwrap_or_else(|| {
            let program = self.world.program;
            let base = match symbol {
                Symbol::Global(global) if self.world.global(global).is_foreign => {
                    let is_ours = program.globals[global].initializer.is_some();
                    self.create(ObjectKind::Library, None, if is_ours { self.foreign_unset() } else { Term::FALSE })
                }
                Symbol::Global(global) => {
                    let size = self.word(program.globals[global].size);
                    self.create(ObjectKind::Global(global), Some(size), self.foreign_unset())
                }
                Symbol::Function(function) => self.create(ObjectKind::Function(function), None, Term::FALSE),
            };
            self.symbols.insert(symbol, base);
            base
        });
        Value { offset: self.word(offset as u64), ..self.plain(base) }
    }

    fn object_index(&self, base: Term) -> Option<usize> {
        let Node::Var(var) = self.formula.terms.node(base) else { return None };
        self.variables[var.0 as usize].object
    }

    pub(super) fn object(&self, base: Term) -> Option<Object> {
        self.object_index(base).map(|index| self.objects[index])
    }

    /// The choices of `base`. Past a few, the rest are one unknown pointer.
    pub(super) fn targets(&mut self, base: Term) -> SmallVec<[Target; 2]> {
        let mut targets = SmallVec::<[Target; 2]>::new();
        let (mut pending, mut opened) = (SmallVec::<[Target; 4]>::from_elem(Target { guard: Term::TRUE, base }, 1), 0);
        while let Some(Target { guard, base }) = pending.pop() {
            let terms = &mut self.formula.terms;
            match terms.node(base) {
                Node::Ite(condition, then, or) if opened < TARGETS => {
                    opened += 1;
                    let otherwise = terms.not(condition);
                    pending.push(Target { guard: terms.and(guard, otherwise), base: or });
                    pending.push(Target { guard: terms.and(guard, condition), base: then });
                }
                _ if guard == Term::FALSE => {}
                _ => match targets.iter_mut().find(|target| target.base == base) {
                    Some(same) => same.guard = terms.or(same.guard, guard),
                    None => targets.push(Target { guard, base }),
                },
            }
        }
        self.spend(opened as u64);
        for target in targets.iter().filter(|_| opened == TARGETS) {
            if matches!(self.formula.terms.node(target.base), Node::Ite(..)) {
                self.escape(target.base);
            }
        }
        targets
    }

    /// The choices of `base` at which an access does not fault at once.
    pub(super) fn live_targets(&mut self, base: Term) -> SmallVec<[Target; 2]> {
        let mut targets = self.targets(base);
        targets.retain(|target| self.formula.terms.as_const(target.base) != Some(0));
        targets
    }

    /// From now on, unknown pointers may point to what `base` does, and unknown code may change it.
    pub(super) fn escape(&mut self, base: Term) {
        let (mut pending, mut seen) = (vec![base], rustc_hash::FxHashSet::default());
        while let Some(base) = pending.pop() {
            if let Node::Ite(_, then, or) = self.formula.terms.node(base) {
                pending.extend([then, or].into_iter().filter(|&arm| seen.insert(arm)));
                self.spend(1);
            } else if let Some(index) = self.object_index(base) {
                self.objects[index].escaped = self.objects[index].escaped.min(self.tick());
            }
        }
    }

    /// Whether two different bases may lie in one object.
    pub(super) fn may_meet(&self, one: Term, other: Term) -> bool {
        let reaches = |unknown: Term, object: Object| match self.formula.terms.node(unknown) {
            Node::Var(var) => object.escaped <= self.variables[var.0 as usize].time,
            _ => object.escaped != NEVER,
        };
        match (self.object(one), self.object(other)) {
            (Some(one), Some(other)) => one.kind == ObjectKind::Library && other.kind == ObjectKind::Library,
            (Some(object), None) => reaches(other, object),
            (None, Some(object)) => reaches(one, object),
            (None, None) => true,
        }
    }

    /// Whether `holds` of the choice that `base` makes.
    pub(super) fn any_target(&mut self, base: Term, mut holds: impl FnMut(&mut Self, Term) -> Term) -> Term {
        self.targets(base).into_iter().fold(Term::FALSE, |any, target| {
            let holds = holds(self, target.base);
            let here = self.formula.terms.and(target.guard, holds);
            self.formula.terms.or(any, here)
        })
    }

    /// Whether a pointer is null, or was made from null.
    pub(super) fn is_null(&mut self, base: Term) -> Term {
        self.any_target(base, |run, base| match run.formula.terms.as_const(base) {
            Some(address) => run.formula.terms.boolean(address < FIRST_ADDRESS),
            None if run.is_defined(base) => Term::FALSE,
            None => run.formula.terms.is_zero(base),
        })
    }

    /// Whether `base` is an object that surely has an address. A weak declaration may have none.
    pub(super) fn is_defined(&self, base: Term) -> bool {
        self.object(base).is_some_and(|object| match object.kind {
            ObjectKind::Function(function) => self.world.program.functions[function].body.is_some(),
            ObjectKind::Library => object.size.is_some(),
            _ => true,
        })
    }
}
