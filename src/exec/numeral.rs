//! Integers as `strtol` reads them.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Numeral {
    /// Where its sign or first digit is, and where it ends. Both are 0 if there is no numeral.
    pub start: usize,
    pub end: usize,
    is_negative: bool,
    /// `None` if it exceeds 64 bits.
    magnitude: Option<u64>,
}

impl Numeral {
    /// A `base` of 0 is read off the prefix.
    pub(super) fn parse(text: &[u8], base: u32) -> Numeral {
        let start = text.iter().take_while(|&&byte| is_space(byte)).count();
        let is_negative = text.get(start) == Some(&b'-');
        let unsigned = start + usize::from(matches!(text.get(start), Some(b'-' | b'+')));
        let (first, base) = match (&text[unsigned..], base) {
            ([b'0', b'x' | b'X', digit, ..], 0 | 16) if digit.is_ascii_hexdigit() => (unsigned + 2, 16),
            ([b'0', ..], 0) => (unsigned, 8),
            (_, 2..=36) => (unsigned, base),
            _ => (unsigned, 10),
        };
        let mut numeral = Numeral { start, end: first, is_negative, magnitude: Some(0) };
        for digit in text[first..].iter().map_while(|&byte| char::from(byte).to_digit(base)) {
            numeral.magnitude = numeral.magnitude.and_then(|m| m.checked_mul(base.into())?.checked_add(digit.into()));
            numeral.end += 1;
        }
        if numeral.end == first { Numeral { start: 0, end: 0, ..numeral } } else { numeral }
    }

    /// The exact value, or one beyond every 64-bit type.
    pub(super) fn exact(self) -> i128 {
        let magnitude = self.magnitude.map_or(1 << 64, i128::from);
        if self.is_negative { -magnitude } else { magnitude }
    }

    /// What `strtol` returns.
    pub(super) fn as_signed(self) -> u64 {
        self.exact().clamp(i64::MIN.into(), i64::MAX.into()) as u64
    }

    /// What `strtoul` returns.
    pub(super) fn as_unsigned(self) -> u64 {
        self.magnitude.map_or(u64::MAX, |_| self.exact() as u64)
    }

    pub(super) fn spell(value: i64, base: u32) -> String {
        let (sign, magnitude) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
        match base {
            2 => format!("{sign}{magnitude:b}"),
            8 => format!("{sign}{magnitude:o}"),
            16 => format!("{sign}{magnitude:x}"),
            _ => format!("{sign}{magnitude}"),
        }
    }
}

/// C's `isspace`, which unlike Rust's takes the vertical tab.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
