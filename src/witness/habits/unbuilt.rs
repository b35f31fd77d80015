//! Reads habits off the text of tests and examples, which a build seldom makes.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Caller, Seen};
use crate::capture::Project;
use crate::ir::Program;
use crate::witness::prototype::last_part;

/// Larger files are generated, or amalgamations.
const LARGEST_FILE: u64 = 1 << 20;
/// A function ends at a brace that starts a line.
const END: &str = "\n}";

/// The public functions' own names, each with whether it is a constructor's.
type Public<'p> = FxHashMap<&'p str, bool>;

pub(super) fn read<'p>(project: &Project, program: &'p Program, seen: &mut Seen<'p>) {
    let names = program.functions.iter().filter(|function| function.is_public).map(|function| &*function.name);
    let own = |name: &'p str| (last_part(name), name.ends_with(&format!("{0}::{0}", last_part(name))));
    let public: Public = names.map(own).collect();
    let built: FxHashSet<_> = project.units.iter().map(|unit| &*unit.source).collect();
    let is_unbuilt_source = |file: &&PathBuf| {
        file.extension().is_some_and(|extension| ["c", "cc", "cpp"].iter().any(|known| extension == *known))
            && fs::metadata(file).is_ok_and(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)
            && !built.contains(file.as_path())
    };
    for file in project.client_files.iter().filter(is_unbuilt_source) {
        read_text(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()), &public, seen);
    }
}

fn read_text<'p>(text: &str, public: &Public<'p>, seen: &mut Seen<'p>) {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let (comment, literal) = (r"(?s:/\*.*?\*/)|//.*", r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#);
        Regex::new(&format!(r"{comment}|{literal}|[0-9A-Za-z_]+|\n\}}|==|[!-~]")).expect("the pattern is valid")
    });
    let tokens = TOKEN.find_iter(text).map(|found| found.as_str());
    let tokens: Vec<_> = tokens.filter(|token| !token.starts_with("/*") && !token.starts_with("//")).collect();
    tokens.split(|&token| token == END).for_each(|function| read_function(function, public, seen));
}

fn read_function<'p>(tokens: &[&str], public: &Public<'p>, seen: &mut Seen<'p>) {
    let (mut caller, mut is_loop_start) = (Caller::default(), false);
    let (mut lent, mut assigned) = (Vec::new(), Vec::new());
    // What comes before the body declares functions, and calls none.
    for (at, &token) in tokens.iter().enumerate().skip_while(|&(_, &token)| token != "{") {
        let (before, after) = (tokens[..at].last().copied().unwrap_or_default(), &tokens[at + 1..]);
        match (public.get_key_value(token), after) {
            (Some((&name, _)), ["(", ..]) | (Some((&name, true)), [_, ";" | "(" | "{", ..]) => {
                caller.calls.push(name);
                seen.looped.extend(std::mem::take(&mut is_loop_start).then_some(name));
                if let ["(", "&", variable, ")" | ",", ..] = after {
                    lent.push((name, *variable));
                }
            }
            (_, [".", field, "=", ..]) => assigned.push((token, *field)),
            _ if token == "}" => is_loop_start = false,
            _ if token == "for" || token == "do" || token == "while" && before != "}" => is_loop_start = true,
            _ if token.len() > 1 && token.starts_with('"') => match caller.literals.last_mut() {
                Some(start) if before.len() > 1 && before.starts_with('"') => start.extend(unquote(token)),
                _ => caller.literals.push(unquote(token)),
            },
            _ => {}
        }
    }
    for (function, variable) in lent {
        let fields = assigned.iter().filter(|(owner, _)| *owner == variable);
        seen.fields.extend(fields.map(|&(_, field)| (function, field.to_owned())));
    }
    seen.callers.extend((!caller.calls.is_empty()).then_some(caller));
}

/// Escapes that stand for numbers come out wrong, which does no harm to an input.
fn unquote(literal: &str) -> Vec<u8> {
    let mut bytes = literal[1..literal.len() - 1].bytes();
    let next = || match bytes.next()? {
        b'\\' => bytes.next().map(|letter| match letter {
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            other => other,
        }),
        other => Some(other),
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_calls_loops_fields_and_literals() {
        let text = "int stop(P *), start(P *);\nvoid f() {\n  Doc doc; /* next(&p) */ start(&p); p.data = \"[\\\"a\" \"]\"; q.size = 1;\n  \
                    do { if (!next(&p)) break; } while (more); stop(&p);\n}\nvoid g() {\n  stop(0);\n}\n";
        let mut seen = Seen::default();
        read_text(
            text,
            &[("Doc", true), ("start", false), ("next", false), ("stop", false)].into_iter().collect(),
            &mut seen,
        );
        assert_eq!(
            seen.callers.iter().map(|it| it.calls.join(" ")).collect::<Vec<_>>(),
            ["Doc start next stop", "stop"]
        );
        assert_eq!(seen.callers[0].literals, [b"[\"a]"]);
        assert_eq!(seen.looped, FxHashSet::from_iter(["next"]));
        assert!(seen.fields.contains(&("start", "data".into())) && !seen.fields.contains(&("start", "size".into())));
    }
}
