//! A call of a library function, by its model.

use super::Run;
use super::calls::Invocation;
use super::memory::{Content, ENDLESS};
use super::paths::State;
use super::values::{ObjectKind, Value};
use super::walk::Exits;
use crate::ir::{FuncId, Type};
use crate::library::{Acquire, Family, Format, Model, Returns};
use crate::proof::world::{Effects, LibraryCall, Reach};
use crate::smt::{BinOp, Term};

/// No object is as large.
const LONGEST_TEXT: u64 = 1 << 47;
/// They read the byte at the length that they return.
const MEASURES: &[&str] = &["strlen", "strspn", "strcspn"];

impl<'a> Run<'a> {
    pub(super) fn call_library(
        &mut self,
        mut state: State,
        function: FuncId,
        library: LibraryCall<'a>,
        invocation: &Invocation,
    ) -> Exits {
        let (model, arguments) = (library.model, &invocation.arguments[..]);
        if !self.has_arguments(library, arguments) {
            self.is_abandoned = true;
            return Exits::default();
        }
        self.check_library_call(&state, library, invocation);
        let result_type = invocation.call.results.first().map(|&to| self.top().body.regs[to]);
        match model.returns {
            Returns::Never if library.jumps() => self.check_losses(&state, &[], false),
            Returns::Never if library.name != "abort" => self.check_losses_at_exit(&state, arguments),
            _ => {}
        }
        if matches!(model.returns, Returns::Never | Returns::FailsAssertion) {
            return Exits::default();
        }

        if library.captures(result_type == Some(Type::Pointer)) {
            arguments.iter().for_each(|argument| self.escape(argument.base));
        }
        let fails = if model.fails.is_some() || model.nullable { self.variable(1) } else { Term::FALSE };
        match library.reach {
            Reach::Nothing => {}
            Reach::Anything => self.run_unseen(&mut state, Effects::UNKNOWN, None, arguments),
            reach => {
                let effects = Effects { calls_library: reach == Reach::Kept, ..Effects::default() };
                self.run_unseen(&mut state, effects, None, &[]);
            }
        }
        self.write_buffers(&mut state, library, arguments);
        self.release(&mut state, library, arguments, fails);
        let result = result_type.map(|ty| self.result(&state, library, invocation, ty, fails));
        if model.acquires.as_ref().is_some_and(|acquire| acquire.into.is_some() || result.is_none()) {
            self.check_unseen_acquisition(&state, invocation.is_watched);
        }
        state.locals = result.into_iter().collect();
        let may_throw = library.name.starts_with('_') || library.reach == Reach::Anything;
        let mut exits = self.leave(state, Some(function), may_throw);
        if model.returns == Returns::Throws {
            exits.returned = None;
        }
        if let (Some(acquire), Some(returned), Some(handle)) = (&model.acquires, &exits.returned, result)
            && acquire.into.is_none()
            && invocation.is_watched
        {
            self.note_acquisition(returned, acquire.family, handle, fails);
        }
        exits
    }

    /// Whether the call agrees with the model on what there is to pass. One without a prototype may not.
    fn has_arguments(&self, LibraryCall { model, .. }: LibraryCall, arguments: &[Value]) -> bool {
        let buffers = || model.reads.iter().chain(&model.writes);
        let returned = match model.returns {
            Returns::Arg(it) | Returns::Inside(it) | Returns::Length(it) | Returns::Prefix(it) | Returns::UpTo(it) => {
                it
            }
            _ => 0,
        };
        let is_pointer = |position: usize| self.formula.terms.width(arguments[position].base) == 64;
        let sizes = buffers().flat_map(|buffer| &buffer.size).chain(model.acquires.iter().flat_map(|it| &it.size));
        let mut named = (buffers().map(|buffer| buffer.arg).chain(sizes.copied()))
            .chain(model.releases.map(|it| it.arg))
            .chain(model.fills)
            .chain((returned > 0).then_some(returned));
        named.all(|position| position < arguments.len()) && buffers().all(|buffer| is_pointer(buffer.arg))
    }

    /// The product of these arguments, or more than any object holds if it may overflow.
    pub(super) fn size_of(&mut self, factors: &[usize], arguments: &[Value]) -> Term {
        let endless = self.word(ENDLESS);
        let factors: Vec<Term> = factors.iter().map(|&position| self.amount(arguments[position])).collect();
        let small = self.word(1 << 30);
        let terms = &mut self.formula.terms;
        let multiply = |a: Term, b: Term| match (terms.as_const(a), terms.as_const(b)) {
            (Some(1), _) => b,
            (_, Some(1)) => a,
            _ => {
                let are_small = [terms.ult(a, small), terms.ult(b, small)];
                let (are_small, product) = (terms.all(are_small), terms.binary(BinOp::Mul, a, b));
                terms.ite(are_small, product, endless)
            }
        };
        factors.into_iter().reduce(multiply).unwrap_or(endless)
    }

    fn write_buffers(&mut self, state: &mut State, LibraryCall { model, .. }: LibraryCall, arguments: &[Value]) {
        let unknown =
            Content::Unknown { unset: if model.source.is_some() { Term::FALSE } else { self.foreign_unset() } };
        for buffer in &model.writes {
            let (to, mut size) = (arguments[buffer.arg], self.size_of(&buffer.size, arguments));
            let content = match (model.copies, model.fills) {
                (Some(copy), _) if copy.exact => Content::Copy(arguments[copy.from]),
                (Some(copy), _) if copy.appends => {
                    size = self.word(ENDLESS);
                    unknown
                }
                (_, Some(byte)) => {
                    let bits = self.formula.terms.resize(arguments[byte].base, 8);
                    Content::Fill(Value { unset: arguments[byte].unset, ..self.plain(bits) })
                }
                _ => unknown,
            };
            // A count of wide characters or of structs says less than the bytes that are written.
            if model.source.is_none() && matches!(content, Content::Unknown { .. }) && !counts_bytes(model) {
                size = self.word(ENDLESS);
            }
            self.write(state, to, size, None, content);
        }
        if let Some(format) = model.format.filter(|&format| self.may_write_values(format, arguments)) {
            for value in arguments.iter().skip(format.arg + 1) {
                if self.formula.terms.width(value.base) == 64 {
                    let size = self.word(ENDLESS);
                    self.write(state, *value, size, None, Content::Unknown { unset: Term::FALSE });
                }
            }
        }
    }

    /// Whether the format scans, or may hold `%n`.
    pub(super) fn may_write_values(&self, format: Format, arguments: &[Value]) -> bool {
        let stores_count = |text: &[u8]| {
            let conversion =
                |rest: &[u8]| rest.iter().copied().find(|byte| !b"0123456789$#-+ '.*hlLqjztI".contains(byte));
            text.split(|&byte| byte == b'%').skip(1).any(|rest| conversion(rest) == Some(b'n'))
        };
        format.scans || arguments.get(format.arg).and_then(|&text| self.literal(text)).is_none_or(stores_count)
    }

    fn release(&mut self, state: &mut State, LibraryCall { model, .. }: LibraryCall, arguments: &[Value], fails: Term) {
        let Some(release) = model.releases else { return };
        let handle = arguments[release.arg];
        let succeeds = self.formula.terms.not(fails);
        self.note_release(state, release.family, handle, succeeds);
        if release.family == Family::Descriptor {
            return;
        }
        // `realloc` to no bytes frees the block and returns null.
        let mut releases = succeeds;
        if let Some(acquire) = &model.acquires {
            for &factor in &acquire.size {
                let factor = self.amount(arguments[factor]);
                let is_empty = self.formula.terms.is_zero(factor);
                releases = self.formula.terms.or(releases, is_empty);
            }
        }
        for target in self.live_targets(handle.base) {
            let guard = self.formula.terms.and(target.guard, releases);
            self.set_life(state, guard, target.base, true);
        }
    }

    fn result(
        &mut self,
        state: &State,
        library: LibraryCall<'a>,
        invocation: &Invocation,
        ty: Type,
        fails: Term,
    ) -> Value {
        let (model, arguments) = (library.model, &invocation.arguments[..]);
        let any = Value { unset: Term::FALSE, ..self.foreign(ty) };
        if ty.bits() > 64 || invocation.call.results.len() > 1 {
            return any;
        }
        let acquired = model.acquires.as_ref().filter(|acquire| acquire.into.is_none());
        let success = match (acquired, model.returns, ty) {
            (Some(Acquire { family: Family::Descriptor, .. }), _, Type::Int(_)) => {
                self.between(any, 0, i32::MAX.into())
            }
            (Some(acquire), _, Type::Pointer) => self.acquire(acquire, library, arguments),
            (_, Returns::Arg(position), _) => {
                // Such as `getcwd` may return other memory, or fail in a way that the table leaves out.
                let differs = if library.reach >= Reach::Kept { self.variable(1) } else { Term::FALSE };
                let argument = self.fitted(arguments.get(position).copied(), ty);
                self.choose(differs, any, argument)
            }
            (_, Returns::Inside(position), Type::Pointer) if position < arguments.len() => {
                let distance = self.between(any, 0, LONGEST_TEXT as i64).base;
                Value { offset: self.formula.terms.add(arguments[position].offset, distance), ..arguments[position] }
            }
            (_, Returns::Static, Type::Pointer) if library.locates() => {
                let size = self.word(8);
                let known = self.library_storage.get(library.name).copied();
                let base = known.unwrap_or_else(|| self.create(ObjectKind::Library, Some(size), Term::FALSE));
                self.library_storage.insert(library.name, base);
                self.plain(base)
            }
            (_, Returns::Length(position) | Returns::Prefix(position), Type::Int(64))
                if MEASURES.contains(&library.name) =>
            {
                self.text_length(state, arguments[position], any, library.name == "strlen")
            }
            // With `MSG_TRUNC`, a count is the whole datagram's.
            (_, Returns::UpTo(position), Type::Int(_))
                if position < arguments.len() && !library.name.contains("recv") =>
            {
                let most = self.amount(arguments[position]);
                let terms = &mut self.formula.terms;
                let wide = terms.resize(any.base, 64);
                let (is_within, none) = (terms.ule(wide, most), terms.constant(0, ty.bits()));
                Value { base: terms.ite(is_within, any.base, none), ..any }
            }
            (_, Returns::Range(least, most), Type::Int(32 | 64)) => {
                // The table leaves out failures that are not worth injecting, and counts that only a long can hold.
                let least = if model.fails.is_none() && library.name != "rand" { least.min(-1) } else { least };
                self.between(any, least, if ty.bits() == 64 && most == i64::from(i32::MAX) { i64::MAX } else { most })
            }
            _ => return any,
        };
        let failure = match &model.fails {
            // It is one of several error numbers.
            Some(failure) if !matches!(failure.result, -1 | 0) => return any,
            Some(failure) => failure.result as u64,
            None => 0,
        };
        let failure = self.formula.terms.constant(failure, ty.bits());
        self.choose(fails, self.plain(failure), success)
    }

    /// `any` if it lies between these signed numbers, and otherwise the least.
    fn between(&mut self, any: Value, least: i64, most: i64) -> Value {
        let terms = &mut self.formula.terms;
        let [least, most] = [least, most].map(|bound| terms.constant(bound as u64, terms.width(any.base)));
        let within = [terms.sle(least, any.base), terms.sle(any.base, most)];
        let within = terms.all(within);
        Value { base: terms.ite(within, any.base, least), ..any }
    }

    fn text_length(&mut self, state: &State, text: Value, any: Value, is_whole: bool) -> Value {
        if let Some(literal) = self.literal(text) {
            return self.between(any, if is_whole { literal.len() as i64 } else { 0 }, literal.len() as i64);
        }
        let short = self.formula.terms.resize(any.base, LONGEST_TEXT.ilog2());
        let length = self.formula.terms.resize(short, 64);
        // The byte at that length has been read.
        let (offset, one) = (self.formula.terms.add(text.offset, length), self.word(1));
        for target in self.live_targets(text.base) {
            if let Some(size) = self.object(target.base).and_then(|object| object.size) {
                let overruns = self.overruns(offset, one, size);
                let overruns = self.formula.terms.and(target.guard, overruns);
                self.rule_out(state, overruns);
            }
        }
        self.plain(length)
    }

    fn acquire(&mut self, acquire: &Acquire, library: LibraryCall, arguments: &[Value]) -> Value {
        let base = if acquire.family.is_memory() && !acquire.size.is_empty() {
            // The call succeeded, so the product did not overflow.
            let factors: Vec<Term> = acquire.size.iter().map(|&position| self.amount(arguments[position])).collect();
            let size = factors.into_iter().reduce(|a, b| self.formula.terms.binary(BinOp::Mul, a, b));
            let kind = ObjectKind::Heap { family: acquire.family, is_zeroed: acquire.zeroed };
            let moved = library.model.releases.map(|release| arguments[release.arg]);
            let unset = if moved.is_some() && self.tracks_unset() { Term::TRUE } else { self.foreign_unset() };
            self.create(kind, size, unset)
        } else {
            let base = self.create(ObjectKind::Heap { family: acquire.family, is_zeroed: false }, None, Term::FALSE);
            if !acquire.family.is_memory() {
                // The library keeps a stream, and changes it.
                self.objects.last_mut().expect("it was just made").escaped = 0;
            }
            base
        };
        self.plain(base)
    }
}

/// Whether the sizes of its written buffers are surely in bytes.
fn counts_bytes(model: &Model) -> bool {
    model.copies.is_some() || model.format.is_some()
}
