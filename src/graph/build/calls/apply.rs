//! Bi-abduction at a call: match the callee's precondition against the heap, abducing what is missing, then add its
//! postcondition. Whatever the summary does not mention is the frame, and stays as it is.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::call::{CallSite, Results};
use crate::graph::build::memory::access::Pointee;
use crate::graph::build::memory::history::Scope;
use crate::graph::build::{Builder, width};
use crate::graph::dependence::Part;
use crate::graph::summary::{Action, Effect, Output};
use crate::graph::trail::At;
use crate::graph::{CallId, CallInstance, Definition, Graph, Input, ObjectId, ObjectKind, OriginKind, Region, Trail};
use crate::ir::Site;
use crate::smt::{BinOp, Label, Node, Term};

/// A callee's condition of up to this many nodes is restated in the caller's terms: a quick path. A larger one stays in
/// the callee, and the caller has a variable for it.
const LARGEST_QUICK_PATH: u32 = 12;

/// The translation of a callee's nodes at one call.
struct Binding<'a> {
    callee: &'a Graph,
    site: Site,
    call: CallId,
    terms: FxHashMap<Term, Term>,
    variables: FxHashMap<Term, Term>,
    labels: FxHashMap<Label, Label>,
}

impl Builder<'_> {
    pub(in crate::graph) fn apply_summary(&mut self, callee: Arc<Graph>, site: &CallSite) -> Option<Results> {
        let condition = self.condition(Term::TRUE);
        let instance = CallInstance {
            site: site.site,
            callee: callee.function,
            condition,
            actuals: Vec::new(),
            objects: Vec::new(),
        };
        let call = self.calls.push(instance);
        self.applied.insert(callee.function, callee.clone());
        let binding = &mut Binding {
            callee: &callee,
            site: site.site,
            call,
            terms: FxHashMap::default(),
            variables: FxHashMap::default(),
            labels: FxHashMap::default(),
        };
        let summary = &callee.summary;

        self.bind_inputs(binding, site);
        if self.cells_meet(binding) {
            return self.abstract_call(&[callee.function], site);
        }
        if summary.effects.iter().any(|effect| matches!(effect.action, Action::Forget(_))) {
            site.arguments.iter().for_each(|&argument| self.expose(argument));
        }
        for effect in &summary.effects {
            self.effects.replaying = Some(effect.base);
            self.perform(effect, binding);
        }
        self.effects.replaying = None;
        self.commit_releases();
        // The callee reads these through a `va_list`, which we do not follow.
        let declared = self.context.program.functions[callee.function].signature.parameters.len();
        site.call.arguments.iter().skip(declared).for_each(|&extra| self.hand_over(extra, Term::TRUE, site.at()));

        self.add_objects(binding);
        summary.outputs.iter().for_each(|output| self.add_output(output, binding));
        let results = summary.results.iter().map(|&result| self.import(result, binding)).collect();
        if summary.throws != Term::FALSE {
            let throws = self.import(summary.throws, binding);
            self.throw(throws, site.call.unwind);
        }
        let returns = self.import(summary.returns, binding);
        self.assume(returns).then_some(results)
    }

    fn bind_inputs(&mut self, binding: &mut Binding, site: &CallSite) {
        let callee = binding.callee;
        for &input in &callee.summary.inputs {
            let actual = match callee.inputs[input] {
                Input::Parameter(position) => {
                    let Some(&argument) = site.arguments.get(position) else { continue };
                    let declared = &self.context.program.functions[callee.function].signature.parameters[position];
                    self.values.terms.resize(argument, width(declared.ty))
                }
                Input::Cell(cell) => {
                    let pointer = self.import_pointer(cell.base, cell.offset, binding);
                    match cell.part {
                        Part::Taint => self.taint(pointer),
                        Part::Length => self.length(pointer, site.site),
                        _ => self.load(pointer, cell.access),
                    }
                }
            };
            self.calls[binding.call].actuals.push((input, actual));
        }
    }

    /// Whether a cell that the callee writes may here be one that it reads by another name, as in `f(p, p)`. Its summary
    /// took them to be apart, which matters where it decides from them what to release.
    fn cells_meet(&mut self, binding: &mut Binding) -> bool {
        let (callee, summary) = (binding.callee, &binding.callee.summary);
        if !summary.effects.iter().any(|effect| matches!(effect.action, Action::Release { .. }) && !effect.is_certain) {
            return false;
        }
        for output in summary.outputs.iter().filter(|output| callee.input_of(output.base).is_some()) {
            for &input in &summary.inputs {
                let Input::Cell(cell) = callee.inputs[input] else { continue };
                if cell.base != output.base && cell.offset == output.offset && cell.access.class == output.access.class
                {
                    let [written, read] = [output.base, cell.base].map(|base| {
                        let pointer = self.import(base, binding);
                        self.pointees(pointer)
                    });
                    if written
                        .iter()
                        .any(|one| read.iter().any(|other| one.object == other.object && one.offset == other.offset))
                    {
                        return true;
                    }
                }
            }
        }
        false
    }

    fn perform(&mut self, effect: &Effect, binding: &mut Binding) {
        let at = At::through(binding.site, &effect.trail);
        let guard = if effect.is_certain { Term::TRUE } else { self.import(effect.condition, binding) };
        let guard = self.settle(guard);
        if guard == Term::FALSE {
            return;
        }
        let value = self.import_pointer(effect.base, effect.offset, binding);
        match effect.action {
            Action::Access { is_checked } => self.check_access(value, None, is_checked, guard, at),
            Action::Span(size) => {
                let size = self.import(size, binding);
                for pointee in self.pointees(value) {
                    let guard = self.values.terms.and(guard, pointee.guard);
                    self.check_span(Pointee { guard, ..pointee }, size, at);
                }
            }
            Action::Release { family, by, is_counted } => self.release(value, family, by, is_counted, guard, at),
            Action::ReleaseList(list) => self.release_list(value, list, guard, at),
            Action::Escape => self.escape(value, guard, at),
            Action::EscapeContents => self.escape_contents(value, guard, at),
            Action::Consume => self.consume(value, guard, at),
            Action::Sink(kind) => self.reach_sink(kind, value, guard, at),
            Action::Overwrite { size, class: None, fill } => self.overwrite(value, size, fill, guard, at),
            Action::Overwrite { class, fill, .. } => {
                for Pointee { guard: also, object, .. } in self.pointees(value) {
                    let guard = self.values.terms.and(guard, also);
                    self.overwrite_scope(Scope::Object { object, bytes: i32::MIN..i32::MAX, class }, fill, guard, at);
                }
            }
            Action::Forget(ref classes) => self.forget_classes(classes.clone(), guard, at),
        }
    }

    fn add_objects(&mut self, binding: &mut Binding) {
        for object in &binding.callee.summary.objects {
            let through = |trail: &Trail| At::through(binding.site, trail).trail();
            let kind = match object.kind {
                ObjectKind::Acquired { family, by, ref trail } => {
                    ObjectKind::Acquired { family, by, trail: through(trail) }
                }
                ObjectKind::Borrowed { by, ref trail } => ObjectKind::Borrowed { by, trail: through(trail) },
                _ => ObjectKind::Stack(At::site(binding.site).trail()),
            };
            let here = self.create(kind, None, object.fill);
            self.calls[binding.call].objects.push((object.id, here));
        }
        for (position, object) in binding.callee.summary.objects.iter().enumerate() {
            let size = object.size.map(|size| self.import(size, binding));
            let facts = self.facts(self.calls[binding.call].objects[position].1);
            (facts.size, facts.holds_unowned) = (size, object.holds_unowned);
        }
    }

    fn add_output(&mut self, output: &Output, binding: &mut Binding) {
        let pointer = self.import_pointer(output.base, output.offset, binding);
        let value = self.import(output.value, binding);
        let access = output.access;
        match output.part {
            Part::Bytes => self.store(pointer, access, value, At::site(binding.site)),
            part => self
                .places(pointer, part)
                .into_iter()
                .for_each(|(guard, place)| self.write(place, access, value, guard)),
        }
    }

    fn import_pointer(&mut self, base: Term, offset: Term, binding: &mut Binding) -> Term {
        let (base, offset) = (self.import(base, binding), self.import(offset, binding));
        self.values.offset(base, offset)
    }

    /// A value of the summary, which was cut down to size when it was exported.
    fn import(&mut self, term: Term, binding: &mut Binding) -> Term {
        if let Some(&known) = binding.terms.get(&term) {
            return known;
        }
        let callee = binding.callee;
        let width = callee.terms.width(term);
        let is_pointer = |term| callee.pointers.binary_search(&term).is_ok();
        let imported = match callee.terms.node(term) {
            _ if width == 1 && callee.terms.size(term) > LARGEST_QUICK_PATH => self.import_large(term, 3, binding),
            Node::Const(value, label) => {
                let (value, label) = (self.relocate(value, binding), self.import_label(label, binding));
                self.values.terms.labelled(value, width, label)
            }
            Node::Var(var) => match callee.variable(var) {
                variable
                    if let Definition::Input(input) = variable.definition
                        && let Some(actual) = self.calls[binding.call].actual(input) =>
                {
                    actual
                }
                variable => {
                    let origin = self.import_label(variable.origin, binding);
                    self.values.variable(Definition::Import { call: binding.call, term }, origin, width)
                }
            },
            Node::Ite(condition, then, otherwise) => {
                let condition = self.import(condition, binding);
                match self.settle(condition) {
                    Term::TRUE => self.import(then, binding),
                    Term::FALSE => self.import(otherwise, binding),
                    _ => {
                        let (then, otherwise) = (self.import(then, binding), self.import(otherwise, binding));
                        self.values.terms.ite(condition, then, otherwise)
                    }
                }
            }
            Node::Binary(BinOp::Add, left, right)
                if width == 64
                    && (is_pointer(left)
                        || callee.terms.as_const(right).is_some_and(|offset| Region::of(offset).is_none())) =>
            {
                self.import_pointer(left, right, binding)
            }
            Node::Binary(BinOp::Add, left, right) if is_pointer(right) => self.import_pointer(right, left, binding),
            node => {
                let node = node.map(|operand| self.import(operand, binding));
                self.values.terms.rebuild(node, width)
            }
        };
        binding.terms.insert(term, imported);
        imported
    }

    /// A large condition is a variable. Small parts at its top, such as the callee's case, stay in sight.
    fn import_large(&mut self, condition: Term, depth: u32, binding: &mut Binding) -> Term {
        let terms = &binding.callee.terms;
        let is_small = |term| terms.size(term) <= LARGEST_QUICK_PATH;
        let node = terms.node(condition);
        let is_opened = match node {
            _ if is_small(condition) => return self.import(condition, binding),
            Node::Not(_) => true,
            Node::Binary(BinOp::And | BinOp::Or, ..) | Node::Ite(..) => {
                depth > 0 && node.operands().any(|part| terms.size(part) <= 4)
            }
            _ => false,
        };
        if is_opened {
            let node = node.map(|part| self.import_large(part, depth.saturating_sub(1), binding));
            return self.values.terms.rebuild(node, 1);
        }
        let definition = Definition::Import { call: binding.call, term: condition };
        *binding.variables.entry(condition).or_insert_with(|| self.values.variable(definition, Label::NONE, 1))
    }

    fn import_label(&mut self, label: Label, binding: &mut Binding) -> Label {
        let Some(origin) = binding.callee.origin(label) else { return Label::NONE };
        if let Some(&known) = binding.labels.get(&label) {
            return known;
        }
        let kind = match origin.kind {
            OriginKind::Descriptor(object) => OriginKind::Descriptor(self.import_object(object, binding)),
            kind => kind,
        };
        let imported = self.values.label(kind, At::through(binding.site, &origin.trail));
        binding.labels.insert(label, imported);
        imported
    }

    fn relocate(&mut self, value: u64, binding: &Binding) -> u64 {
        match Region::of(value) {
            Some((Region::Local(object), offset)) => {
                Region::Local(self.import_object(object, binding)).start().wrapping_add_signed(offset)
            }
            _ => value,
        }
    }

    fn import_object(&mut self, object: ObjectId, binding: &Binding) -> ObjectId {
        let objects = &mut self.calls[binding.call].objects;
        objects.iter().find(|pair| pair.0 == object).map(|pair| pair.1).unwrap_or_else(|| {
            let here = self.values.new_object(ObjectKind::Unknown);
            objects.push((object, here));
            here
        })
    }
}
