//! Warnings in a compiler's own style, as from `gcc -fanalyzer -fdiagnostics-plain-output`. GCC 12 has no SARIF.

use std::sync::LazyLock;

use regex::Regex;

use super::{Spot, Warning, kind_of};
use crate::finding::Kind;

/// The templates under which cppcheck writes this style: one for a warning, and one for each of its steps.
pub const CPPCHECK_TEMPLATES: [&str; 2] =
    ["{file}:{line}:{column}: warning: {message} [CWE-{cwe}] [{id}]", "{file}:{line}:{column}: note: {info}"];

/// The notes after a warning are its steps. The compiler's ordinary warnings, and all other lines, are passed over.
pub fn warnings(text: &str) -> Vec<Warning> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let place = r"(?<file>.+?):(?<line>\d+):(?<column>\d+)";
        let tags = r"( \[CWE-(?<cwe>\d+)\])?( \[(?<rule>[-\w+=]+)\])?";
        Regex::new(&format!(r"^({place}|cc1\w*): (?<level>warning|error|note): (?<message>.*?){tags}$"))
            .expect("the pattern is valid")
    });
    let (mut warnings, mut takes_notes) = (Vec::<Warning>::new(), false);
    for found in text.lines().filter_map(|line| LINE.captures(line)) {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let number = |name| part(name).parse().unwrap_or(0);
        let place = Spot { file: part("file").to_owned(), line: number("line"), column: number("column") };
        let (rule, message) = (part("rule").to_owned(), part("message").to_owned());
        if part("level") != "note" {
            takes_notes = rule.starts_with("-Wanalyzer") || rule.starts_with(char::is_alphabetic);
            if takes_notes {
                let kind = kind_of_cwe(number("cwe")).or_else(|| kind_of(&rule, &message));
                warnings.push(Warning { rule, kind, message, place, steps: Vec::new(), own: None, file_size: None });
            }
        } else if let Some(warning) = warnings.last_mut().filter(|_| takes_notes) {
            warning.steps.push((place, message));
        }
    }
    warnings
}

fn kind_of_cwe(cwe: u32) -> Option<Kind> {
    match cwe {
        562 | 672 => Some(Kind::UseAfterFree),
        762 => Some(Kind::InvalidFree),
        786..=788 => Some(Kind::OutOfBounds),
        _ => Kind::ALL.into_iter().find(|kind| kind.cwe() == cwe),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_analyser_s_warnings_get_their_own_notes_and_no_others() {
        let text = "a b.c: In function 'f':\n\
                    a b.c:3:16: warning: dereference of possibly-NULL 'p' [CWE-690] [-Wanalyzer-possible-null-dereference]\n\
                    a b.c:2:26: note: (1) this call could return NULL\n\
                    a b.c:4:1: warning: implicit declaration of function 'g' [-Wimplicit-function-declaration]\n\
                    a b.c:1:1: note: include it\n\
                    b.c:5:3: warning: Dereferencing 'p' after it is deallocated / released [CWE-416] [deallocuse]\n";
        let [gcc, cppcheck] = &warnings(text)[..] else { panic!("{:?}", warnings(text)) };
        assert_eq!((gcc.kind, &*gcc.place.file, gcc.place.line), (Some(Kind::NullDereference), "a b.c", 3));
        assert_eq!(gcc.steps.iter().map(|(spot, _)| spot.line).collect::<Vec<_>>(), [2]);
        assert_eq!((cppcheck.kind, &*cppcheck.rule), (Some(Kind::UseAfterFree), "deallocuse"));
    }
}
