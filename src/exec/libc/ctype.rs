//! `ctype.h` in the C locale: its functions, and the tables that glibc's macros index.

use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::Storage;
use crate::exec::value::Value;
use crate::ir::CompareOp;
use crate::smt::BinOp;

pub(super) const SPACE: &[(u8, u8)] = &[(b'\t', b'\r'), (b' ', b' ')];
pub(super) const DIGIT: &[(u8, u8)] = &[(b'0', b'9')];
pub(super) const HEX_DIGIT: &[(u8, u8)] = &[(b'0', b'9'), (b'A', b'F'), (b'a', b'f')];

/// Each class's function, its bit in glibc's table, and its members.
type Class = (&'static str, u16, &'static [(u8, u8)]);

const CLASSES: [Class; 12] = [
    ("isupper", 0x100, &[(b'A', b'Z')]),
    ("islower", 0x200, &[(b'a', b'z')]),
    ("isalpha", 0x400, &[(b'A', b'Z'), (b'a', b'z')]),
    ("isdigit", 0x800, DIGIT),
    ("isxdigit", 0x1000, HEX_DIGIT),
    ("isspace", 0x2000, SPACE),
    ("isprint", 0x4000, &[(b' ', b'~')]),
    ("isgraph", 0x8000, &[(b'!', b'~')]),
    ("isblank", 0x1, &[(b'\t', b'\t'), (b' ', b' ')]),
    ("iscntrl", 0x2, &[(0, 0x1f), (0x7f, 0x7f)]),
    ("ispunct", 0x4, &[(b'!', b'/'), (b':', b'@'), (b'[', b'`'), (b'{', b'~')]),
    ("isalnum", 0x8, &[(b'0', b'9'), (b'A', b'Z'), (b'a', b'z')]),
];

/// The size of an entry in the tables of classes, of lower case and of upper case. Each covers -128 to 255.
const ENTRY_SIZES: [u64; 3] = [2, 4, 4];

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "tolower" => |m, a| Ok(to_lower(m, a[0], 32)),
        "toupper" => |m, a| Ok(change_case(m, a[0], b'a', 32)),
        "__ctype_b_loc" => {
            |m, _| table(m, 0, |c| CLASSES.iter().filter(|it| has(it, c)).map(|it| i64::from(it.1)).sum())
        }
        "__ctype_tolower_loc" => |m, _| table(m, 1, |c| if has(&CLASSES[0], c) { c + 32 } else { c }),
        "__ctype_toupper_loc" => |m, _| table(m, 2, |c| if has(&CLASSES[1], c) { c - 32 } else { c }),
        _ if CLASSES.iter().any(|class| class.0 == name) => classify,
        _ => return None,
    })
}

impl Machine<'_> {
    /// The tables have the same addresses in every run, so what is known of loads from them stays true.
    pub(super) fn reserve_ctype_tables(&mut self) {
        self.process.ctype_tables =
            ENTRY_SIZES.map(|size| (self.memory.allocate_zeroed(384 * size, Storage::Table), None));
    }
}

fn has(class: &Class, character: i64) -> bool {
    class.2.iter().any(|&(low, high)| (low.into()..=high.into()).contains(&character))
}

fn table(m: &mut Machine, which: usize, entry: fn(i64) -> i64) -> Step {
    let ((start, pointer), size) = (m.process.ctype_tables[which], ENTRY_SIZES[which]);
    if let Some(pointer) = pointer {
        return Ok(Value::of(pointer));
    }
    m.charge(2000)?;
    m.memory.fill_in(start, 384 * size);
    for (offset, character) in (0..).step_by(size as usize).zip(-128..256) {
        m.memory.object_mut(start).store(offset, Value::of(entry(character) as u64), size as u32);
    }
    let pointer = m.memory.allocate(8, Storage::Static);
    m.process.ctype_tables[which].1 = Some(pointer);
    m.set_field(pointer, 0, Value::of(start + 128 * size), 8).map(|()| Value::of(pointer))
}

fn classify(m: &mut Machine, a: &Arguments) -> Step {
    let &(_, bit, members) = CLASSES.iter().find(|class| class.0 == a.symbol).expect("it is a class's function");
    let is_member = m.symbols.is_among(a[0], members);
    Ok(m.symbols.select(is_member, Value::of(bit.into()), Value::ZERO, 32))
}

pub(super) fn to_lower(m: &mut Machine, character: Value, width: u32) -> Value {
    change_case(m, character, b'A', width)
}

/// Changes the case of the 26 letters from `first` on.
fn change_case(m: &mut Machine, character: Value, first: u8, width: u32) -> Value {
    let position = m.symbols.binary(BinOp::Sub, character, Value::of(first.into()), width);
    let is_letter = m.symbols.compare(CompareOp::ULt, position, Value::of(26), width);
    let changed = m.symbols.binary(BinOp::Xor, character, Value::of(0x20), width);
    m.symbols.select(is_letter, changed, character, width)
}
