//! Made-up addresses. With a number for every object, comparisons and arithmetic on pointers fold like any other.

use super::ObjectId;
use crate::ir::Number;

/// What lies at an address. Each region has 4 GiB to itself, centred on its start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Region {
    /// A stack variable or an allocation. Its number means something only within one function's graph.
    Local(ObjectId),
    /// A global or a function. Its number outlasts edits, so a graph that holds its address does too.
    Symbol(Number),
    /// The storage that this library function returns.
    Library(Number),
}

const LOCAL: u64 = 0x6a;
const SYMBOL: u64 = 0x6b;
const LIBRARY: u64 = 0x6d;
/// Keeps constants such as 0x6a09e667f3bcc908 from being taken for addresses.
const MARKER: u32 = 0x80_0000;

impl Region {
    pub fn start(self) -> u64 {
        let (space, index) = match self {
            Region::Local(object) => (LOCAL, object.raw()),
            Region::Symbol(number) => (SYMBOL, number.0),
            Region::Library(function) => (LIBRARY, function.0),
        };
        space << 56 | u64::from(index ^ MARKER) << 32
    }

    /// The region that `address` lies in, and its offset there.
    pub fn of(address: u64) -> Option<(Region, i64)> {
        let offset = i64::from(address as i32);
        let start = address.wrapping_sub(offset as u64);
        let index = ((start >> 32) as u32 & 0xff_ffff) ^ MARKER;
        let region = match start >> 56 {
            _ if index >= Number::END || offset.abs() >= 1 << 28 => return None,
            LOCAL => Region::Local(ObjectId::from_raw(index)),
            SYMBOL => Region::Symbol(Number(index)),
            LIBRARY => Region::Library(Number(index)),
            _ => return None,
        };
        Some((region, offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_region_on_either_side_of_the_start() {
        let region = Region::Symbol(Number(7));
        for offset in [-16, 0, 4096] {
            assert_eq!(Region::of(region.start().wrapping_add_signed(offset)), Some((region, offset)));
        }
    }

    #[test]
    fn ordinary_numbers_are_not_addresses() {
        for number in [0, 8, u64::MAX, 0x6a09_e667_f3bc_c908, 0x6c62_272e_07bb_0142] {
            assert_eq!(Region::of(number), None);
        }
    }
}
