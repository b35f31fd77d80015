//! Finds which LLVM wrote a file, because the reader's error for a newer one does not say.

/// From bitcode's identification block, or from the `llvm.ident` of textual IR.
pub(super) fn major_version(bytes: &[u8]) -> Option<u32> {
    let (text, marker) = match bytes.strip_prefix(b"BC\xc0\xde") {
        Some(stream) => (identification(&mut Bits { bytes: stream, position: 0 })?, "LLVM"),
        None => (String::from_utf8_lossy(bytes).into_owned(), "clang version "),
    };
    text.rsplit_once(marker)?.1.split('.').next()?.parse().ok()
}

/// The block comes first. It defines an abbreviation for an array of characters, and at once uses it.
fn identification(bits: &mut Bits) -> Option<String> {
    const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    const IDENTIFICATION_BLOCK: u32 = 13;
    const ENTER_BLOCK: u32 = 1;
    const UNABBREVIATED: u32 = 3;
    // A literal code, an array and its element's encoding, after the count of those three.
    const DEFINITION_BITS: usize = 5 + 9 + 4 + 4;

    if (bits.fixed(2)?, bits.variable(8)?) != (ENTER_BLOCK, IDENTIFICATION_BLOCK) {
        return None;
    }
    let id_width = bits.variable(4)? as usize;
    bits.position = bits.position.next_multiple_of(32) + 32 + id_width + DEFINITION_BITS;
    if bits.fixed(id_width.min(32))? == UNABBREVIATED {
        // The writer falls back to this when the name has a character such as `-`.
        bits.variable(6)?;
        return (0..bits.variable(6)?).map(|_| char::from_u32(bits.variable(6)?)).collect();
    }
    (0..bits.variable(6)?).map(|_| Some(char::from(CHAR6[bits.fixed(6)? as usize]))).collect()
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn fixed(&mut self, width: usize) -> Option<u32> {
        let start = self.position;
        self.position += width;
        (start..self.position)
            .rev()
            .try_fold(0, |value, at| Some(value << 1 | u32::from(self.bytes.get(at / 8)? >> (at % 8) & 1)))
    }

    /// Chunks whose top bit says that another follows.
    fn variable(&mut self, width: usize) -> Option<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(width - 1) {
            value |= self.fixed(width - 1)? << shift;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
        None
    }
}
