//! The interpreter's scalars.

use crate::smt::{Term, mask};

/// Concrete bits, with a shadow that says how they depend on the input.
#[derive(Debug, Clone, Copy)]
pub(super) struct Value {
    /// Zero-extended.
    pub bits: u64,
    /// The bits that were never set, as MSan tracks them.
    pub unset: u64,
    /// [`Value::CONCRETE`], [`Value::OPAQUE`], or a term that is not a constant.
    pub term: Term,
    /// It has more than 64 bits, and `bits` is its index in the machine's table of those.
    pub is_wide: bool,
}

impl Value {
    pub(super) const CONCRETE: Term = Term::FALSE;
    /// The value could differ in another run, in a way that no term describes.
    pub(super) const OPAQUE: Term = Term::TRUE;

    pub(super) const ZERO: Value = Value::of(0);
    pub(super) const MINUS_ONE: Value = Value::of(u64::MAX);

    pub(super) const fn of(bits: u64) -> Value {
        Value::with_term(bits, Value::CONCRETE)
    }

    pub(super) const fn with_term(bits: u64, term: Term) -> Value {
        Value { bits, unset: 0, term, is_wide: false }
    }

    /// A value of `width` bits that nothing has set.
    #[inline(always)]
    pub(super) fn never_set(width: u32) -> Value {
        let mask = mask(width.min(64));
        Value { unset: mask, ..Value::of(u64::from_ne_bytes([GARBAGE; 8]) & mask) }
    }

    pub(super) fn bytes(bytes: &[u8]) -> Vec<Value> {
        bytes.iter().map(|&byte| Value::of(byte.into())).collect()
    }

    #[inline(always)]
    pub(super) fn is_concrete(self) -> bool {
        self.term == Value::CONCRETE
    }

    #[inline(always)]
    pub(super) fn has_term(self) -> bool {
        self.term != Value::CONCRETE && self.term != Value::OPAQUE
    }
}

/// What ASan fills new blocks with.
pub(super) const GARBAGE: u8 = 0xbe;

/// The bytes that these values have in this run.
pub(super) fn plain(bytes: &[Value]) -> Vec<u8> {
    bytes.iter().map(|byte| byte.bits as u8).collect()
}
