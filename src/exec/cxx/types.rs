//! Run-time types: which handler takes an exception, and `dynamic_cast`.

use super::standard_exceptions::STANDARD_CLASSES;
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::global_address;
use crate::exec::value::Value;
use crate::ir::GlobalId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// The address of its `type_info`.
    Described(u64),
    /// Its position in [`STANDARD_CLASSES`]. The program need not mention its `type_info`.
    Standard(usize),
}

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    (symbol == "__dynamic_cast").then_some(dynamic_cast)
}

fn dynamic_cast(m: &mut Machine, a: &Arguments) -> Step {
    let vtable = m.pointer_field(a[0].bits, 0)?;
    let whole = a[0].bits.wrapping_add(m.pointer_field(vtable.wrapping_sub(16), 0)?);
    let type_info = m.pointer_field(vtable.wrapping_sub(8), 0)?;
    Ok(Value::of(m.find_base(m.class_at(type_info), whole, m.class_at(a[2].bits))?.unwrap_or(0)))
}

impl<'a> Machine<'a> {
    pub(super) fn class_of(&self, type_info: GlobalId) -> Class {
        self.class_at(global_address(type_info))
    }

    pub(super) fn class_at(&self, type_info: u64) -> Class {
        let name = self.symbol_at(type_info).strip_prefix("_ZTI");
        let standard = STANDARD_CLASSES.iter().position(|class| Some(class.0) == name);
        standard.map_or(Class::Described(type_info), Class::Standard)
    }

    fn symbol_at(&self, address: u64) -> &'a str {
        self.memory.global_at(address).map_or("", |global| &self.image.program.globals[global].symbol)
    }

    /// What a handler of `wanted` receives for the thrown `object`, if it takes it.
    pub(super) fn catch_as(&mut self, thrown: Class, object: u64, wanted: Class) -> Step<Option<u64>> {
        const POINTEE: u64 = 24;
        let is_pointer = |address| self.symbol_at(address).starts_with("_ZTIP");
        match (thrown, wanted) {
            (Class::Described(from), Class::Described(to)) if is_pointer(from) && is_pointer(to) => {
                let pointer = self.pointer_field(object, 0)?;
                if from == to {
                    return Ok(Some(pointer));
                }
                let (from, to) = (self.pointer_field(from, POINTEE)?, self.pointer_field(to, POINTEE)?);
                if from == 0 { Ok(None) } else { self.find_base(self.class_at(from), pointer, self.class_at(to)) }
            }
            _ => self.find_base(thrown, object, wanted),
        }
    }

    /// The address of the part of `object` that is a `wanted`, through public bases.
    fn find_base(&mut self, class: Class, object: u64, wanted: Class) -> Step<Option<u64>> {
        if class == wanted {
            return Ok(Some(object));
        }
        for (base, part) in self.bases(class, object)? {
            if let Some(found) = self.find_base(base, part, wanted)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The direct public bases, each with the address of its part of `object`.
    fn bases(&mut self, class: Class, object: u64) -> Step<Vec<(Class, u64)>> {
        const IS_VIRTUAL: u64 = 1;
        const IS_PUBLIC: u64 = 2;
        self.charge(10)?;
        let type_info = match class {
            Class::Standard(index) => {
                return Ok(Vec::from_iter(STANDARD_CLASSES[index].1.map(|it| (Class::Standard(it), object))));
            }
            Class::Described(type_info) => type_info,
        };
        let vtable = self.field(type_info, 0, 8)?.bits;
        let mut bases = Vec::new();
        if self.symbol_at(vtable).contains("__si_class_type_info") {
            let base = self.pointer_field(type_info, 16)?;
            bases.push((self.class_at(base), object));
        } else if self.symbol_at(vtable).contains("__vmi_class_type_info") {
            for index in 0..self.field(type_info, 20, 4)?.bits {
                let entry = type_info + 24 + 16 * index;
                let (base, flags) = (self.pointer_field(entry, 0)?, self.pointer_field(entry, 8)?);
                let mut offset = (flags as i64 >> 8) as u64;
                if flags & IS_VIRTUAL != 0 {
                    let own_vtable = self.pointer_field(object, 0)?;
                    offset = self.pointer_field(own_vtable, offset)?;
                }
                bases.extend((flags & IS_PUBLIC != 0).then(|| (self.class_at(base), object.wrapping_add(offset))));
            }
        }
        Ok(bases)
    }
}
