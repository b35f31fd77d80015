//! Text: following its taint through copies and formats, to the sinks.

use super::call::CallSite;
use crate::graph::build::Builder;
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::Action;
use crate::graph::trail::At;
use crate::graph::{Carries, ObjectKind, Role, Taint};
use crate::library::{Format, Model, SinkKind};
use crate::smt::Term;

impl<'a> Builder<'a> {
    /// The taint of the text at `pointer`: that of the nearest text that starts at or before it.
    pub(in crate::graph) fn taint(&mut self, pointer: Term) -> Term {
        let mut taint = self.values.terms.constant(0, 8);
        for (guard, place) in self.places(pointer, Part::Taint) {
            let cells = self.state.heap.of(place.object);
            let nearest = cells.iter().rfind(|cell| cell.place.part == Part::Taint && cell.place <= place);
            let here = self.read(nearest.map_or(place, |cell| cell.place), Access::GHOST);
            taint = self.values.terms.ite(guard, here, taint);
        }
        taint
    }

    /// The taint of a buffer, which may hold several texts.
    fn taint_onwards(&mut self, pointer: Term) -> Term {
        let mut taint = self.taint(pointer);
        for (_, place) in self.places(pointer, Part::Taint) {
            for cell in self
                .state
                .heap
                .of(place.object)
                .iter()
                .filter(|cell| cell.place.part == Part::Taint && cell.place > place)
            {
                taint = self.values.terms.or(taint, cell.value);
            }
        }
        taint
    }

    pub(in crate::graph) fn set_taint(&mut self, pointer: Term, taint: Term) {
        for (guard, place) in self.places(pointer, Part::Taint) {
            let is_clean_already = self.values.terms.as_const(taint) == Some(0)
                && self.state.heap.of(place.object).iter().all(|cell| cell.place.part != Part::Taint);
            if !is_clean_already && !self.is_immutable(place.object) {
                self.write(place, Access::GHOST, taint, guard);
            }
        }
    }

    pub(in crate::graph) fn reach_sink(&mut self, kind: SinkKind, taint: Term, guard: Term, at: At) {
        let carries = self.values.carries(taint);
        if carries.any(Carries::TAINT) {
            self.record(Role::Text(kind), taint, guard, at);
        } else if carries.any(Carries::INPUT) {
            let zero = self.values.word(0);
            self.lift(Action::Sink(kind), taint, zero, guard, at);
        }
    }

    /// All that a library call does with text.
    pub(in crate::graph) fn move_text(&mut self, model: &Model, site: &CallSite) {
        let at = site.at();
        let pointer = |builder: &Self, position: usize| {
            site.arguments.get(position).copied().filter(|&value| builder.values.terms.width(value) == 64)
        };
        if let Some(sink) = model.sink
            && let Some(text) = pointer(self, sink.arg)
        {
            let is_whole = model.reads.iter().any(|buffer| buffer.arg == sink.arg && !buffer.size.is_empty());
            let taint = if is_whole { self.taint_onwards(text) } else { self.taint(text) };
            self.reach_sink(sink.kind, taint, Term::TRUE, at);
        }
        if let Some(copy) = model.copies
            && let (Some(from), Some(to)) = (pointer(self, copy.from), copy.to.and_then(|to| pointer(self, to)))
        {
            let mut taint = self.taint(from);
            if copy.appends {
                let start = self.taint(to);
                let first_byte = self.load(to, Access::unnamed(1));
                let is_empty = self.values.terms.is_zero(first_byte);
                let is_fixed = self.values.terms.not(is_empty);
                taint = self.append(start, is_fixed, taint);
            }
            self.set_taint(to, taint);
        }
        if let Some(format) = model.format.filter(|format| !format.scans) {
            let taint = self.print(format, site);
            format.to.and_then(|to| pointer(self, to)).into_iter().for_each(|to| self.set_taint(to, taint));
        }
        if let Some(format) = model.format.filter(|format| format.scans) {
            self.scan(format, model, site);
        }
        for buffer in &model.writes {
            if let (Some(source), Some(to)) = (model.source, pointer(self, buffer.arg)) {
                let taint = self.tainted(source.origin, at);
                self.set_taint(to, taint);
            }
        }
        let clean = self.values.terms.constant(0, 8);
        for &position in &model.sanitises {
            pointer(self, position).into_iter().for_each(|text| self.set_taint(text, clean));
        }
    }

    /// The strings that a `scanf` format fills are as tainted as what it reads.
    fn scan(&mut self, format: Format, model: &Model, site: &CallSite) {
        let Some(text) = site.arguments.get(format.arg).and_then(|&pointer| self.literal(pointer)) else { return };
        let taint = match model.source {
            Some(source) => self.tainted(source.origin, site.at()),
            None => self.taint(site.arguments[0]),
        };
        let strings = string_conversions(text).into_iter().filter(|_| !text.contains(&b'*'));
        for &string in strings.filter_map(|(position, _)| site.arguments.get(format.arg + 1 + position)) {
            self.set_taint(string, taint);
        }
    }

    /// The taint of one text followed by another. `is_fixed` says that the first is not empty.
    fn append(&mut self, first: Term, is_fixed: Term, second: Term) -> Term {
        let terms = &mut self.values.terms;
        let outside = terms.constant(Taint::INVOKER | Taint::DATA, 8);
        let [first_is_ours, second_is_ours] = [first, second].map(|taint| {
            let bits = terms.and(taint, outside);
            terms.is_zero(bits)
        });
        let second_is_theirs = terms.not(second_is_ours);
        let embeds = terms.all([is_fixed, first_is_ours, second_is_theirs]);
        let (embedded, plain) = (terms.constant(Taint::EMBEDDED, 8), terms.constant(0, 8));
        let mark = terms.ite(embeds, embedded, plain);
        let both = terms.or(first, second);
        terms.or(both, mark)
    }

    /// Reads the strings that a `printf` format names, and returns the taint of what it prints.
    fn print(&mut self, format: Format, site: &CallSite) -> Term {
        let mut taint = self.values.terms.constant(0, 8);
        let Some(text) = site.arguments.get(format.arg).and_then(|&pointer| self.literal(pointer)) else {
            return taint;
        };
        for (position, follows_text) in string_conversions(text) {
            let Some(&string) = site.arguments.get(format.arg + 1 + position) else { break };
            if self.values.terms.width(string) != 64 {
                continue;
            }
            // glibc prints "(null)".
            let is_null = self.values.terms.is_zero(string);
            let is_read = self.values.terms.not(is_null);
            self.check_access(string, None, true, self.settle(is_read), site.at());
            if format.to.is_some() {
                let printed = self.taint(string);
                taint = self.append(taint, self.values.terms.boolean(follows_text), printed);
            }
        }
        taint
    }

    /// The constant string that `pointer` points to.
    pub(in crate::graph) fn literal(&mut self, pointer: Term) -> Option<&'a [u8]> {
        let &[pointee] = &self.pointees(pointer)[..] else { return None };
        let ObjectKind::Global(global) = *self.values.kind(pointee.object) else { return None };
        let global = Some(&self.context.program.globals[global]).filter(|global| global.is_constant)?;
        let start = usize::try_from(self.values.terms.as_const(pointee.offset)?).ok()?;
        global.initializer.as_ref()?.bytes.get(start..)?.split(|&byte| byte == 0).next()
    }
}

/// For each `%s`: which of the values it prints, and whether anything is printed before it.
fn string_conversions(format: &[u8]) -> Vec<(usize, bool)> {
    let (mut found, mut values) = (Vec::new(), 0);
    let mut bytes = format.iter().enumerate();
    while let Some((start, _)) = bytes.find(|&(_, &byte)| byte == b'%') {
        for (_, &byte) in bytes.by_ref() {
            match byte {
                b'$' => return found,
                b'*' => values += 1,
                b'%' | b'm' => break,
                b'h' | b'l' | b'j' | b'z' | b't' | b'L' | b'q' => {}
                letter if letter.is_ascii_alphabetic() => {
                    found.extend((letter == b's').then_some((values, start > 0)));
                    values += 1;
                    break;
                }
                _ => {}
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::string_conversions;

    #[test]
    fn strings_are_counted_among_the_other_values() {
        assert_eq!(string_conversions(b"%s: %ld%% %.*s"), [(0, false), (3, true)]);
    }
}
