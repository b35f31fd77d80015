//! Calls of functions in the library table.

use smallvec::smallvec;

use super::call::{CallSite, Results};
use crate::graph::build::memory::heap::Place;
use crate::graph::build::memory::lengths::LONGEST_STRING;
use crate::graph::build::{Builder, width};
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::Fill;
use crate::graph::{Carries, Definition, ObjectKind, OriginKind, Region, Role};
use crate::ir::{FuncId, Symbol, Type};
use crate::library::{Acquire, Buffer, Family, Format, Model, Origin, Returns};
use crate::smt::{BinOp, Label, Term};

/// Descriptors are made-up numbers from here on.
const FIRST_DESCRIPTOR: u64 = 64;

impl Builder<'_> {
    pub(in crate::graph) fn call_model(&mut self, callee: FuncId, model: &Model, site: &CallSite) -> Option<Results> {
        let at = site.at();
        for buffer in model.reads.iter().chain(&model.writes) {
            self.check_buffer(buffer, site);
        }
        self.consume_strings(model, site);
        let copied = self.copied_length(model, site);
        self.move_text(model, site);
        match model.returns {
            Returns::Never => return None,
            Returns::FailsAssertion => {
                self.record(Role::Assertion, Term::TRUE, Term::TRUE, at);
                return None;
            }
            Returns::Throws => {
                // The standard library throws when a size is absurd, which we could seldom rule out.
                if !self.is_in_system_header() {
                    self.throw(Term::TRUE, site.call.unwind);
                }
                return None;
            }
            _ => {}
        }

        if let Returns::Token(position) = model.returns
            && let Some(&cursor) = site.arguments.get(position)
        {
            return Some(smallvec![self.take_token(callee, cursor, site)]);
        }

        let fails = match model.fails {
            Some(_) => self.values.variable(Definition::Fails(site.site), Label::NONE, 1),
            None => Term::FALSE,
        };
        let succeeds = self.values.terms.not(fails);
        self.write_buffers(model, site);
        for &position in model.keeps.iter().filter(|&&position| position < site.arguments.len()) {
            // A call that fails keeps nothing.
            self.hand_over(site.call.arguments[position], succeeds, at);
        }
        if let Some(release) = model.releases
            && let Some(&handle) = site.arguments.get(release.arg)
        {
            let guard = if model.acquires.is_some() { succeeds } else { Term::TRUE };
            if model.acquires.is_some() {
                self.escape_contents(handle, guard, at);
            }
            self.release(handle, release.family, callee, false, guard, at);
        }
        let acquired = model.acquires.as_ref().and_then(|acquire| self.acquire(callee, model, acquire, succeeds, site));
        if let Some((length, string)) = copied.zip(acquired.or(site.arguments.first().copied())) {
            self.set_length(string, length);
        }
        let Some(&result) = site.call.results.first() else { return Some(Results::new()) };
        let width = width(self.body.regs[result]);
        let mut value = acquired.unwrap_or_else(|| self.ordinary_result(callee, model, width, site));
        value = self.values.terms.resize(value, width);
        if let Some(failure) = &model.fails {
            let label = if width == 64 && failure.result == 0 {
                self.values.label(OriginKind::Failure(callee), at)
            } else {
                Label::NONE
            };
            let failed = self.values.terms.labelled(failure.result as u64, width, label);
            value = self.values.terms.ite(fails, failed, value);
        }
        if let Some(format) = model.format.filter(|format| format.scans) {
            self.write_scanned(model, format, value, site);
        }
        Some(smallvec![value])
    }

    /// The length of the string that `strcpy`, `strcat` or `strdup` makes, which is checked against its destination.
    fn copied_length(&mut self, model: &Model, site: &CallSite) -> Option<Term> {
        let is_unbounded = site.arguments.len() == 1 + model.writes.len();
        let copy = model.copies.filter(|copy| !copy.exact && is_unbounded)?;
        let mut length = self.length(*site.arguments.get(copy.from)?, site.site);
        let Some(&to) = copy.to.and_then(|to| site.arguments.get(to)) else { return Some(length) };
        if copy.appends {
            let before = self.length(to, site.site);
            length = self.values.terms.add(before, length);
        }
        let size = self.values.terms.add_const(length, 1);
        self.pointees(to).into_iter().for_each(|pointee| self.check_span(pointee, size, site.at()));
        Some(length)
    }

    /// A function that reads a string branches on its first byte.
    fn consume_strings(&mut self, model: &Model, site: &CallSite) {
        let is_string =
            |buffer: &&Buffer| buffer.size.is_empty() && model.writes.iter().all(|written| written.arg != buffer.arg);
        let takes_text = model.pure || model.sink.is_some() || model.copies.is_some();
        for buffer in model.reads.iter().filter(|_| takes_text).filter(is_string) {
            let Some(&string) = site.arguments.get(buffer.arg) else { continue };
            if self.values.carries(string).any(Carries::OBJECT) {
                let first_byte = self.load(string, Access::unnamed(1));
                self.consume(first_byte, Term::TRUE, site.at());
            }
        }
    }

    fn check_buffer(&mut self, buffer: &Buffer, site: &CallSite) {
        let Some(&pointer) = site.arguments.get(buffer.arg).filter(|&&pointer| self.values.terms.width(pointer) == 64)
        else {
            return;
        };
        let size = self.product(&buffer.size, site);
        let terms = &mut self.values.terms;
        let is_empty = size.map_or(Term::FALSE, |size| terms.is_zero(size));
        let is_absent = if buffer.optional { terms.is_zero(pointer) } else { Term::FALSE };
        let is_skipped = terms.or(is_empty, is_absent);
        let guard = terms.not(is_skipped);
        self.check_access(pointer, size, buffer.optional, self.settle(guard), site.at());
    }

    /// The product of these arguments, if there are any.
    fn product(&mut self, positions: &[usize], site: &CallSite) -> Option<Term> {
        let terms = &mut self.values.terms;
        let factors: Option<Vec<_>> =
            positions.iter().map(|&position| Some(terms.resize(*site.arguments.get(position)?, 64))).collect();
        factors?.into_iter().reduce(|product, factor| terms.binary(BinOp::Mul, product, factor))
    }

    fn write_buffers(&mut self, model: &Model, site: &CallSite) {
        let at = site.at();
        let outside = model.source.map_or(Fill::Unknown, |source| Fill::Outside(source.origin));
        for (position, buffer) in model.writes.iter().enumerate() {
            let Some(&pointer) = site.arguments.get(buffer.arg) else { continue };
            let size = self.product(&buffer.size, site).and_then(|size| self.values.terms.as_const(size));
            let (size, limit) =
                (size.and_then(|size| u32::try_from(size).ok()), self.extent(site.call.arguments[buffer.arg]));
            let argument = |position: usize| site.arguments.get(position).copied();
            match (model.copies.filter(|copy| copy.exact && position == 0), model.fills.and_then(argument)) {
                (Some(copy), _) if let Some(from) = argument(copy.from) => self.copy(pointer, from, size, limit, at),
                (_, Some(byte)) if size.is_some() && self.values.terms.as_const(byte) == Some(0) => {
                    self.overwrite(pointer, size, Fill::Zero, Term::TRUE, at);
                }
                _ => self.overwrite(pointer, size.or(limit), outside, Term::TRUE, at),
            }
        }
    }

    /// A `scanf` sets as many of its values as it returns.
    fn write_scanned(&mut self, model: &Model, format: Format, count: Term, site: &CallSite) {
        let fill = Fill::Outside(model.source.map_or(Origin::Data, |source| source.origin));
        let text = site.arguments.get(format.arg).and_then(|&pointer| self.literal(pointer));
        // `%n` sets a value without being counted.
        let count = Some(count).filter(|_| text.is_some_and(|text| !text.windows(2).any(|pair| pair == b"%n")));
        let values = site.call.arguments.iter().zip(&site.arguments).skip(format.arg + 1);
        for ((&operand, &pointer), earlier) in values.zip(0..) {
            let terms = &mut self.values.terms;
            let is_set = count.map_or(Term::TRUE, |count| {
                let earlier = terms.constant(earlier, terms.width(count));
                terms.slt(earlier, count)
            });
            if terms.width(pointer) == 64 {
                self.overwrite(pointer, self.extent(operand), fill, is_set, site.at());
            }
        }
    }

    /// Makes the object, and returns its handle unless that is stored through an argument.
    fn acquire(
        &mut self,
        by: FuncId,
        model: &Model,
        acquire: &Acquire,
        succeeds: Term,
        site: &CallSite,
    ) -> Option<Term> {
        let (family, at) = (acquire.family, site.at());
        let size = self.product(&acquire.size, site);
        let fill = match size {
            Some(_) if acquire.zeroed => Fill::Zero,
            Some(_) if model.releases.is_none() => Fill::Unset,
            _ => Fill::Unknown,
        };
        let object = self.create(ObjectKind::Acquired { family, by, trail: at.trail() }, size, fill);
        self.write(Place::start(object, Part::Owned), Access::GHOST, succeeds, Term::TRUE);
        let handle = if family == Family::Descriptor {
            let label = self.values.label(OriginKind::Descriptor(object), at);
            self.values.terms.labelled(FIRST_DESCRIPTOR + u64::from(object.raw() % 512), 32, label)
        } else {
            self.values.base(object)
        };
        if let Some(&from) =
            model.copies.filter(|copy| copy.to.is_none()).and_then(|copy| site.arguments.get(copy.from))
        {
            let taint = self.taint(from);
            self.set_taint(handle, taint);
        }
        let Some(&into) = acquire.into.and_then(|into| site.arguments.get(into)) else { return Some(handle) };
        let width = self.values.terms.width(handle);
        let garbage = self.values.unknown(width);
        let stored = self.values.terms.ite(succeeds, handle, garbage);
        self.store(into, Access::unnamed((width / 8) as u8), stored, at);
        None
    }

    /// The result of a call that acquires nothing and does not fail.
    fn ordinary_result(&mut self, callee: FuncId, model: &Model, width: u32, site: &CallSite) -> Term {
        let strings = model.reads.iter().filter(|_| model.pure).filter_map(|buffer| site.arguments.get(buffer.arg));
        let versions: Vec<_> = strings.flat_map(|&string| self.version(string)).collect();
        let key = model.pure.then(|| (callee, [&site.arguments[..], &versions].concat()));
        if let Some(&known) = key.as_ref().and_then(|key| self.pure_results.get(key)) {
            return known;
        }
        let from = versions.get(1).or(site.arguments.first().filter(|_| model.pure)).copied().unwrap_or(Term::FALSE);
        let mut value = self.present_result(callee, model, width, from, site);
        if model.nullable && width == 64 {
            let label = self.values.label(OriginKind::Absent(callee), site.at());
            let null = self.values.terms.labelled(0, 64, label);
            let is_absent = self.values.unknown(1);
            value = self.values.terms.ite(is_absent, null, value);
        }
        self.pure_results.extend(key.map(|key| (key, value)));
        value
    }

    fn take_token(&mut self, callee: FuncId, cursor: Term, site: &CallSite) -> Term {
        let token = self.load(cursor, Access::unnamed(8));
        self.overwrite(token, None, Fill::Unknown, Term::TRUE, site.at());
        let (distance, is_last) = (self.prefix(None, site), self.values.unknown(1));
        let label = self.values.label(OriginKind::Absent(callee), site.at());
        let (null, rest) = (self.values.terms.labelled(0, 64, label), self.values.offset(token, distance));
        let next = self.values.terms.ite(is_last, null, rest);
        self.store(cursor, Access::unnamed(8), next, site.at());
        token
    }

    /// An unknown distance, within `string` if there is one.
    fn prefix(&mut self, string: Option<Term>, site: &CallSite) -> Term {
        let distance = self.values.unknown(LONGEST_STRING.ilog2());
        let wide = self.values.terms.zero_extend(distance, 64);
        if let Some(string) = string {
            let length = self.length(string, site.site);
            let fits = self.values.terms.ule(wide, length);
            self.values.know(distance, fits);
        }
        wide
    }

    fn present_result(&mut self, callee: FuncId, model: &Model, width: u32, from: Term, site: &CallSite) -> Term {
        let at = site.at();
        let argument = |position: usize| site.arguments.get(position).copied();
        let is_pointer = self.body.regs[site.call.results[0]] == Type::Pointer;
        match (model.returns, model.source) {
            (Returns::Arg(position), _) if let Some(value) = argument(position) => return value,
            (Returns::Inside(position), _) if let Some(start) = argument(position) => {
                let is_string = site.arguments.len() == 2;
                let distance = self.prefix(Some(start).filter(|_| is_string), site);
                return self.values.offset(start, distance);
            }
            (Returns::Prefix(position), _) => return self.prefix(argument(position), site),
            (_, Some(source)) if is_pointer => {
                let kind = ObjectKind::Borrowed { by: callee, trail: at.trail() };
                let object = self.create(kind, None, Fill::Outside(source.origin));
                return self.values.base(object);
            }
            (Returns::Length(position), _) if let Some(string) = argument(position) => {
                return self.length(string, site.site);
            }
            (Returns::Static, _) => {
                return self.values.address(Region::Library(self.context.program.numbers.of(Symbol::Function(callee))));
            }
            _ => {}
        }
        let origin =
            model.source.map_or(Label::NONE, |source| self.values.label(OriginKind::Outside(source.origin), at));
        let value = self.values.variable(Definition::Result { site: site.site, from }, origin, width);
        let terms = &mut self.values.terms;
        let fact = match model.returns {
            Returns::Range(low, high) => {
                let (low, high) = (terms.constant(low as u64, width), terms.constant(high as u64, width));
                let bounds = [terms.sle(low, value), terms.sle(value, high)];
                terms.all(bounds)
            }
            Returns::UpTo(position) if let Some(limit) = argument(position) => {
                let (limit, zero) = (terms.resize(limit, width), terms.constant(0, width));
                let bounds = [terms.ule(value, limit), terms.sle(zero, value)];
                terms.all(bounds)
            }
            _ if let Some(format) = model.format.filter(|format| format.scans) => {
                let values = terms.constant(site.arguments.len().saturating_sub(format.arg + 1) as u64, width);
                terms.sle(value, values)
            }
            Returns::Twice => {
                let is_first = terms.is_zero(value);
                let again = terms.not(is_first);
                self.return_again(again, at);
                Term::TRUE
            }
            _ if is_pointer && (model.nullable || model.fails.is_some()) => {
                let is_null = terms.is_zero(value);
                terms.not(is_null)
            }
            _ => Term::TRUE,
        };
        self.values.know(value, fact);
        value
    }
}
