//! Sets of byte values. Most branches test one input byte, and these decide them without a solver.

use std::ops::{BitAnd, Not};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const ALL: ByteSet = ByteSet([u64::MAX; 4]);

    pub(super) fn of(mut is_member: impl FnMut(u8) -> bool) -> ByteSet {
        let mut words = [0; 4];
        for byte in 0..=u8::MAX {
            words[usize::from(byte / 64)] |= u64::from(is_member(byte)) << (byte % 64);
        }
        ByteSet(words)
    }

    pub(super) fn contains(self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == [0; 4]
    }
}

impl BitAnd for ByteSet {
    type Output = ByteSet;

    fn bitand(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for ByteSet {
    type Output = ByteSet;

    fn not(self) -> ByteSet {
        ByteSet(self.0.map(|word| !word))
    }
}
