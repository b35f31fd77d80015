//! The directives of `printf`, and how numbers are spelled.

/// One directive, from after its `%`.
#[derive(Debug, Default)]
pub(super) struct Directive {
    pub flags: Vec<u8>,
    pub width: Option<Amount>,
    pub precision: Option<Amount>,
    /// The size in bytes that its length modifier names.
    pub size: Option<u32>,
    pub conversion: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Amount {
    Given(usize),
    /// `*`.
    Argument,
}

/// Wider fields are cut to this.
pub(super) const MAX_WIDTH: usize = 1 << 12;

impl Directive {
    /// Takes a directive off the front of `rest`. `scanf` has the same grammar.
    pub(super) fn parse(rest: &mut &[u8], flags: &[u8]) -> Directive {
        let flags = take_while(rest, |byte| flags.contains(&byte)).to_vec();
        let width = amount(rest);
        let has_precision = !take_while(rest, |byte| byte == b'.').is_empty();
        let precision = has_precision.then(|| amount(rest).unwrap_or(Amount::Given(0)));
        let size = match take_while(rest, |byte| b"hlLqjzt".contains(&byte)) {
            b"" => None,
            b"hh" => Some(1),
            b"h" => Some(2),
            b"L" => Some(10),
            _ => Some(8),
        };
        Directive { flags, width, precision, size, conversion: rest.split_off_first().copied().unwrap_or(0) }
    }

    pub(super) fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match () {
            () if is_negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    /// An integer's sign or base prefix, and its digits.
    pub(super) fn integer(&self, value: i128, precision: Option<usize>) -> (&'static str, String) {
        let (magnitude, is_marked) = (value.unsigned_abs(), self.has(b'#') && value != 0);
        let (prefix, digits) = match self.conversion {
            b'o' => (if is_marked { "0" } else { "" }, format!("{magnitude:o}")),
            b'x' => (if is_marked { "0x" } else { "" }, format!("{magnitude:x}")),
            b'X' => (if is_marked { "0X" } else { "" }, format!("{magnitude:X}")),
            b'u' => ("", magnitude.to_string()),
            _ => (self.sign(value < 0), magnitude.to_string()),
        };
        match precision {
            Some(0) if value == 0 => (prefix, String::new()),
            _ => (prefix, format!("{digits:0>0$}", precision.unwrap_or(0))),
        }
    }

    /// A float's sign, and the rest of it.
    pub(super) fn float(&self, value: f64, precision: Option<usize>) -> (&'static str, String) {
        let (magnitude, precision) = (value.abs(), precision.unwrap_or(6));
        let scientific = |decimals: usize| {
            let spelled = format!("{magnitude:.decimals$e}");
            let (mantissa, exponent) = spelled.split_once('e').expect("a finite number has an exponent");
            (mantissa.to_owned(), exponent.parse::<i32>().expect("the exponent is a number"))
        };
        let digits = match self.conversion.to_ascii_lowercase() {
            _ if value.is_nan() => "nan".to_owned(),
            _ if value.is_infinite() => "inf".to_owned(),
            b'f' => format!("{magnitude:.precision$}"),
            b'e' => {
                let (mantissa, exponent) = scientific(precision);
                format!("{mantissa}e{exponent:+03}")
            }
            _ => {
                let significant = precision.max(1) as i32;
                let trim = |digits: String| match digits.contains('.') && !self.has(b'#') {
                    true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
                    false => digits,
                };
                match scientific(significant as usize - 1) {
                    (_, exponent) if (-4..significant).contains(&exponent) => {
                        trim(format!("{magnitude:.0$}", (significant - 1 - exponent) as usize))
                    }
                    (mantissa, exponent) => format!("{}e{exponent:+03}", trim(mantissa)),
                }
            }
        };
        let digits = if self.conversion.is_ascii_uppercase() { digits.to_uppercase() } else { digits };
        (self.sign(value.is_sign_negative()), digits)
    }
}

fn amount(rest: &mut &[u8]) -> Option<Amount> {
    if let Some(after) = rest.strip_prefix(b"*") {
        *rest = after;
        return Some(Amount::Argument);
    }
    let digits = take_while(rest, |byte| byte.is_ascii_digit());
    let number = digits.iter().fold(0, |number, digit| (10 * number + usize::from(digit - b'0')).min(MAX_WIDTH));
    (!digits.is_empty()).then_some(Amount::Given(number))
}

pub(super) fn take_while<'t>(rest: &mut &'t [u8], is_wanted: impl Fn(u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| is_wanted(byte)).count());
    taken
}
