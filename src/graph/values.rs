//! The nodes of a graph that is still open, and the walk along the edges that carry a value.

use std::rc::Rc;
use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::trail::At;
use super::{Definition, Input, InputId, ObjectId, ObjectKind, Origin, OriginKind, Region, Variable};
use crate::ir::{Numbers, Symbol};
use crate::smt::{BinOp, Label, Node, Term, Terms, Var};

/// A value with more targets than this keeps those that matter most.
const MOST_TARGETS: usize = 8;
/// How many nodes are searched for the operands that a value was computed from.
const MOST_INGREDIENT_STEPS: u32 = 200;

#[derive(Debug, Default)]
pub struct Values {
    pub terms: Terms,
    numbers: Arc<Numbers>,
    pub(super) variables: Vec<Variable>,
    pub(super) origins: Vec<Origin>,
    pub(super) inputs: IndexVec<InputId, Input>,
    pub(super) objects: IndexVec<ObjectId, (Term, ObjectKind)>,
    /// Objects that a value may point to although its targets do not say so.
    pub(super) lost_track_of: FxHashSet<ObjectId>,
    by_base: FxHashMap<Term, ObjectId>,
    pub(super) pointers: FxHashSet<Term>,
    aliases: FxHashMap<Term, Term>,
    traits: Vec<(Carries, u8)>,
    targets: FxHashMap<Term, Rc<[Target]>>,
}

/// One thing that a value may be: `base + offset`, when `guard` holds.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub guard: Term,
    /// A constant, the start of a region, or a node that we cannot see into.
    pub base: Term,
    pub offset: Term,
}

/// What a term's value may be, or be computed from. This is what keeps the search sparse.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Carries(u8);

impl Carries {
    pub const NULL: Carries = Carries(1);
    pub const RELEASED: Carries = Carries(2);
    pub const UNSET: Carries = Carries(4);
    pub const TAINT: Carries = Carries(8);
    pub const INPUT: Carries = Carries(16);
    /// A variable that is not an input.
    pub const OPAQUE: Carries = Carries(32);
    /// The address or descriptor of a known object.
    pub const OBJECT: Carries = Carries(64);

    pub fn any(self, of: Carries) -> bool {
        self.0 & of.0 != 0
    }

    fn without(self, other: Carries) -> Carries {
        Carries(self.0 & !other.0)
    }
}

impl std::ops::BitOr for Carries {
    type Output = Carries;

    fn bitor(self, other: Carries) -> Carries {
        Carries(self.0 | other.0)
    }
}

impl Values {
    pub(super) fn new(numbers: &Arc<Numbers>) -> Values {
        Values { numbers: numbers.clone(), ..Values::default() }
    }

    pub(super) fn variable(&mut self, definition: Definition, origin: Label, width: u32) -> Term {
        self.variables.push(Variable { definition, origin, fact: Term::TRUE });
        self.terms.var(Var(self.variables.len() as u32 - 1), width)
    }

    pub(super) fn unknown(&mut self, width: u32) -> Term {
        self.variable(Definition::Unknown, Label::NONE, width)
    }

    /// A variable that stands for `term`, which only the solver sees through.
    pub(super) fn alias(&mut self, term: Term) -> Term {
        if let Some(&alias) = self.aliases.get(&term) {
            return alias;
        }
        let alias = self.variable(Definition::Alias(term), Label::NONE, self.terms.width(term));
        self.aliases.insert(term, alias);
        alias
    }

    pub(super) fn input(&mut self, input: Input, origin: Label, width: u32) -> Term {
        let id = self.inputs.push(input);
        self.variable(Definition::Input(id), origin, width)
    }

    /// Adds to what is known of `variable`.
    pub(super) fn know(&mut self, variable: Term, fact: Term) {
        if let Node::Var(var) = self.terms.node(variable) {
            let known = &mut self.variables[var.0 as usize].fact;
            *known = self.terms.and(*known, fact);
        }
    }

    pub(super) fn label(&mut self, kind: OriginKind, at: At) -> Label {
        self.origins.push(Origin { kind, trail: at.trail() });
        Label(self.origins.len() as u32)
    }

    pub fn label_of(&self, leaf: Term) -> Label {
        match self.terms.node(leaf) {
            Node::Var(var) => self.variables[var.0 as usize].origin,
            _ => self.terms.label(leaf),
        }
    }

    pub fn origin(&self, leaf: Term) -> Option<&Origin> {
        self.origins.get(self.label_of(leaf).0.checked_sub(1)? as usize)
    }

    pub(super) fn input_of(&self, term: Term) -> Option<InputId> {
        let Node::Var(var) = self.terms.node(term) else { return None };
        if let Definition::Input(input) = self.variables[var.0 as usize].definition { Some(input) } else { None }
    }

    pub(super) fn word(&mut self, value: i64) -> Term {
        self.terms.constant(value as u64, 64)
    }

    pub(super) fn address(&mut self, region: Region) -> Term {
        self.terms.constant(region.start(), 64)
    }

    pub(super) fn address_of(&mut self, symbol: Symbol, offset: i64) -> Term {
        self.terms.constant(Region::Symbol(self.numbers.of(symbol)).start().wrapping_add_signed(offset), 64)
    }

    pub(super) fn new_object(&mut self, kind: ObjectKind) -> ObjectId {
        let base = self.address(Region::Local(self.objects.next_idx()));
        self.objects.push((base, kind))
    }

    pub(super) fn base(&self, object: ObjectId) -> Term {
        self.objects[object].0
    }

    pub fn kind(&self, object: ObjectId) -> &ObjectKind {
        &self.objects[object].1
    }

    /// The object that a target's `base` stands for; null, other plain numbers and unset values have none.
    pub fn object(&mut self, base: Term) -> Option<ObjectId> {
        let kind = match (self.origin(base).map(|origin| origin.kind), self.terms.as_const(base)) {
            (Some(OriginKind::Descriptor(object)), _) => return Some(object),
            (Some(OriginKind::Unset), _) => return None,
            (_, Some(address)) => match Region::of(address)?.0 {
                Region::Local(object) => return (object < self.objects.len()).then_some(object),
                Region::Symbol(number) => match self.numbers.symbol(number)? {
                    Symbol::Global(global) => ObjectKind::Global(global),
                    Symbol::Function(function) => ObjectKind::Function(function),
                },
                Region::Library(_) => ObjectKind::Library,
            },
            (_, None) => self.input_of(base).map_or(ObjectKind::Unknown, ObjectKind::Input),
        };
        Some(*self.by_base.entry(base).or_insert_with(|| self.objects.push((base, kind))))
    }

    /// `pointer + offset`. A null keeps its label, and the sum remembers which side is the pointer.
    pub(super) fn offset(&mut self, pointer: Term, offset: Term) -> Term {
        let (label, constant) = (self.terms.label(pointer), self.terms.as_const(offset));
        if let Some(value) = self.terms.as_const(pointer).filter(|_| label != Label::NONE) {
            return self.terms.labelled(value.wrapping_add(constant.unwrap_or(0)), self.terms.width(pointer), label);
        }
        if constant == Some(0) {
            return pointer;
        }
        // In `index + address`, it is the constant that points.
        let (variable, displacement) = self.terms.split_offset(pointer);
        if constant.is_none() && Region::of(displacement).is_none() {
            self.pointers.insert(variable);
        }
        self.terms.add(pointer, offset)
    }

    /// `value` at another width. A descriptor stays one.
    pub(super) fn convert(&mut self, value: Term, width: u32, is_signed: bool) -> Term {
        let is_descriptor =
            |values: &Values, leaf| matches!(values.origin(leaf), Some(Origin { kind: OriginKind::Descriptor(_), .. }));
        if width >= 32
            && self.carries(value).any(Carries::OBJECT)
            && self.targets(value).iter().any(|target| is_descriptor(self, target.base))
        {
            let mut converted = None;
            for target in self.targets(value).iter().rev() {
                let leaf = self.offset(target.base, target.offset);
                let arm = match self.terms.as_const(leaf).filter(|_| is_descriptor(self, leaf)) {
                    Some(number) => self.terms.labelled(number, width, self.terms.label(leaf)),
                    None => self.resize(leaf, width, is_signed),
                };
                converted = Some(converted.map_or(arm, |rest| self.terms.ite(target.guard, arm, rest)));
            }
            return converted.expect("one of the targets is a descriptor");
        }
        self.resize(value, width, is_signed)
    }

    fn resize(&mut self, value: Term, width: u32, is_signed: bool) -> Term {
        if is_signed { self.terms.sign_extend(value, width) } else { self.terms.resize(value, width) }
    }

    pub(super) fn is_pointer(&self, term: Term) -> bool {
        let is_sum = matches!(self.terms.node(term), Node::Binary(BinOp::Add, a, b) if self.pointers.contains(&a) || self.pointers.contains(&b));
        is_sum || self.pointers.contains(&term) || self.terms.as_const(term).and_then(Region::of).is_some()
    }

    pub fn carries(&mut self, term: Term) -> Carries {
        self.traits(term).0
    }

    /// How many nodes carry the value of `term`, not counting conditions, up to 255.
    pub(super) fn spread(&mut self, term: Term) -> u8 {
        self.traits(term).1
    }

    fn traits(&mut self, term: Term) -> (Carries, u8) {
        for next in self.terms.range(self.traits.len()..term.index() + 1) {
            self.traits.push(self.compute_traits(next));
        }
        self.traits[term.index()]
    }

    fn compute_traits(&self, term: Term) -> (Carries, u8) {
        let node = self.terms.node(term);
        let operands =
            node.operands().skip(matches!(node, Node::Ite(..)).into()).map(|operand| self.traits[operand.index()]);
        let (inner, spread) =
            operands.fold((Carries::default(), 1u8), |all, one| (all.0 | one.0, all.1.saturating_add(one.1)));
        let carries = match node {
            Node::Const(value, _) if Region::of(value).is_some() => Carries::OBJECT,
            Node::Const(..) => self.carried_by_origin(term),
            Node::Var(_) if self.input_of(term).is_some() => self.carried_by_origin(term) | Carries::INPUT,
            Node::Var(_) => self.carried_by_origin(term) | Carries::OPAQUE,
            // Bit-fields and padding leave some bits of a word unset, and harmlessly so.
            Node::Concat(..) | Node::Binary(BinOp::And | BinOp::Or, ..) => inner.without(Carries::UNSET),
            _ => inner,
        };
        (carries, spread)
    }

    fn carried_by_origin(&self, leaf: Term) -> Carries {
        match self.origin(leaf).map(|origin| origin.kind) {
            Some(OriginKind::Null | OriginKind::Zeroed | OriginKind::Failure(_) | OriginKind::Absent(_)) => {
                Carries::NULL
            }
            Some(OriginKind::Released(_)) => Carries::RELEASED,
            Some(OriginKind::Unset) => Carries::UNSET,
            Some(OriginKind::Tainted(_)) => Carries::TAINT,
            Some(OriginKind::Descriptor(_)) => Carries::OBJECT,
            Some(OriginKind::Outside(_) | OriginKind::Tested) | None => Carries::default(),
        }
    }

    /// All that `value` may be, found by following `ite` arms and pointer arithmetic. The guards exclude each other.
    pub fn targets(&mut self, value: Term) -> Rc<[Target]> {
        if let Some(known) = self.targets.get(&value) {
            return known.clone();
        }
        let is_word = self.terms.width(value) == 64;
        let targets: Rc<[Target]> = match self.terms.node(value) {
            Node::Ite(condition, then, otherwise) => self.choice_targets(value, condition, then, otherwise),
            Node::Const(address, _) if is_word && let Some((region, offset)) = Region::of(address) => {
                Rc::new([Target { guard: Term::TRUE, base: self.address(region), offset: self.word(offset) }])
            }
            Node::Binary(BinOp::Add, left, right)
                if is_word
                    && (self.is_pointer(left) || self.is_pointer(right) || self.terms.as_const(right).is_some()) =>
            {
                let is_swapped = self.is_pointer(right) && !self.is_pointer(left);
                let (pointer, step) = if is_swapped { (right, left) } else { (left, right) };
                let inner = self.targets(pointer);
                inner.iter().map(|target| Target { offset: self.terms.add(target.offset, step), ..*target }).collect()
            }
            Node::Binary(BinOp::Sub, left, right) if self.is_pointer(left) && !self.is_pointer(right) => {
                let inner = self.targets(left);
                let back =
                    |target: &Target| Target { offset: self.terms.binary(BinOp::Sub, target.offset, right), ..*target };
                inner.iter().map(back).collect()
            }
            _ => Rc::new([Target { guard: Term::TRUE, base: value, offset: self.word(0) }]),
        };
        self.targets.insert(value, targets.clone());
        targets
    }

    fn choice_targets(&mut self, whole: Term, condition: Term, then: Term, otherwise: Term) -> Rc<[Target]> {
        let (then, otherwise) = (self.targets(then), self.targets(otherwise));
        let mut targets = SmallVec::<[Target; 8]>::new();
        for first in then.iter() {
            let second = otherwise.iter().find(|second| second.base == first.base);
            let guard = self.terms.ite(condition, first.guard, second.map_or(Term::FALSE, |second| second.guard));
            let offset = second.map_or(first.offset, |second| self.terms.ite(condition, first.offset, second.offset));
            targets.push(Target { guard, base: first.base, offset });
        }
        for second in otherwise.iter().filter(|second| then.iter().all(|first| first.base != second.base)) {
            targets.push(Target { guard: self.terms.ite(condition, Term::FALSE, second.guard), ..*second });
        }
        targets.retain(|target| target.guard != Term::FALSE);

        // Unknown pointers would multiply with every call that may have changed one, so they share a single target.
        let (mut known, mut unknown) = (SmallVec::<[Target; 8]>::new(), SmallVec::<[Target; 4]>::new());
        for target in targets {
            let is_plain = self.terms.as_const(target.base).is_some() || self.label_of(target.base) != Label::NONE;
            if is_plain || self.input_of(target.base).is_some() { known.push(target) } else { unknown.push(target) }
        }
        let is_crowded = known.len() > MOST_TARGETS;
        if is_crowded {
            known.sort_by_cached_key(|target| self.carries(target.base) == Carries::default());
            for dropped in known.drain(MOST_TARGETS..) {
                let object = self.object(dropped.base);
                self.lost_track_of.extend(object);
                unknown.push(dropped);
            }
        }
        if is_crowded || unknown.len() > 1 {
            let guard = self.terms.any(unknown.iter().map(|target| target.guard));
            unknown = [Target { guard, base: self.alias(whole), offset: self.word(0) }][..].into();
        }
        known.into_iter().chain(unknown).collect()
    }

    /// The value that has these targets, and is `otherwise` where none of their guards holds.
    pub(super) fn choice(&mut self, targets: &[Target], otherwise: Option<Term>) -> Option<Term> {
        targets.iter().rev().fold(otherwise, |rest, target| {
            let arm = self.offset(target.base, target.offset);
            Some(rest.map_or(arm, |rest| self.terms.ite(target.guard, arm, rest)))
        })
    }

    /// The leaves that carry `wanted` and that `value` may be computed from, each with its guard.
    pub fn ingredients(&mut self, value: Term, wanted: Carries) -> Vec<(Term, Term)> {
        let mut found = Vec::<(Term, Term)>::new();
        let mut pending = vec![(Term::TRUE, value)];
        for _ in 0..MOST_INGREDIENT_STEPS {
            let Some((guard, term)) = pending.pop() else { break };
            if guard == Term::FALSE || !self.carries(term).any(wanted) {
                continue;
            }
            match self.terms.node(term) {
                Node::Ite(..) => {
                    for target in self.targets(term).iter() {
                        pending.push((self.terms.and(guard, target.guard), target.base));
                    }
                }
                Node::Var(_) | Node::Const(..) => match found.iter_mut().find(|(_, leaf)| *leaf == term) {
                    Some((earlier, _)) => *earlier = self.terms.or(*earlier, guard),
                    None => found.push((guard, term)),
                },
                node => pending.extend(node.operands().map(|operand| (guard, operand))),
            }
        }
        found
    }
}
