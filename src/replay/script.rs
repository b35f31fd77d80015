//! Writes a bundle's `run.sh`.

use std::os::unix::ffi::OsStrExt;

use super::Bundle;
use crate::finding::{Candidate, Witness};

pub(super) fn render(bundle: &Bundle, candidate: &Candidate) -> String {
    let Bundle { recipe, scenario, signature, .. } = bundle;
    let root = recipe.root.as_os_str().as_bytes();
    let join = |words: &mut dyn Iterator<Item = &[u8]>| words.map(|w| under(root, w)).collect::<Vec<_>>().join(" ");

    let mut build = String::new();
    for (number, unit) in recipe.compilations.iter().enumerate() {
        let mut arguments =
            unit.arguments.iter().map(String::as_bytes).chain([b"-c", unit.source.as_os_str().as_bytes()]);
        let sanitize = if unit.is_instrumented { r#" "${sanitize[@]}""# } else { "" };
        build += &format!("compile {}{sanitize} -o \"$work/{number:04}.o\"\n", join(&mut arguments));
    }
    let link = join(&mut recipe.link_arguments().iter().map(String::as_bytes));
    build += &format!("wait\n[ ! -e \"$work/failed\" ]\n\"$clang\" \"$work\"/*.o {link} -o \"$work/run/program\"");

    let variables: Vec<String> = scenario.variables("/work").iter().map(|variable| quote(variable)).collect();
    let name = candidate.place.function.split('<').next().and_then(|name| name.rsplit("::").next());
    let blanks = [
        ("SOURCE", quote(root)),
        ("INPUTS", bundle.inputs.iter().map(|name| format!(" {}", quote(name.as_bytes()))).collect()),
        ("SANITIZE", recipe.instrumentation().join(" ")),
        ("BUILD", build),
        ("VARIABLES", variables.join(" \\\n    ")),
        ("COMMAND", command_line(&scenario.arguments)),
        ("STDIN", if scenario.stdin.is_empty() { "/dev/null" } else { "stdin" }.to_owned()),
        ("TITLE", quote(signature.title.as_bytes())),
        ("FUNCTION", quote(name.unwrap_or_default().as_bytes())),
    ];
    // One pass, so that text from the project is never taken for a blank.
    let fill = |piece: &'static str| blanks.iter().find(|(name, _)| *name == piece).map_or(piece, |(_, text)| text);
    include_str!("runtime/run.sh").split("@@").map(fill).collect()
}

pub(super) fn command_line(arguments: &[Vec<u8>]) -> String {
    arguments.iter().fold(Witness::PROGRAM_NAME.to_owned(), |line, argument| line + " " + &quote(argument))
}

/// `word`, with `$source` for the project's folder if it names a path in there.
fn under(root: &[u8], word: &[u8]) -> String {
    let (flag, path) = word.split_at(word.iter().position(|&byte| byte == b'/').unwrap_or(word.len()));
    match path.strip_prefix(root).filter(|rest| rest.is_empty() || rest[0] == b'/') {
        Some(rest) => {
            let [flag, rest] = [flag, rest].map(|part| if part.is_empty() { String::new() } else { quote(part) });
            format!("{flag}\"$source\"{rest}")
        }
        None => quote(word),
    }
}

/// One word for Bash, in printable ASCII.
pub(super) fn quote(word: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"+,-./:=_%@".contains(byte);
    let is_printable = |byte: &u8| (b' '..=b'~').contains(byte) && *byte != b'\'';
    if !word.is_empty() && word.iter().all(is_plain) {
        String::from_utf8_lossy(word).into_owned()
    } else if word.iter().all(is_printable) {
        format!("'{}'", String::from_utf8_lossy(word))
    } else {
        format!("$'{}'", word.escape_ascii())
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn bash_reads_back_every_byte() {
        let every: Vec<u8> = (1..=255).collect();
        for word in [&every[..], b"", b"a b", b"$(touch x)`y`", b"it's", b"\\n", b"\x0b42", b"line\n"] {
            let output = Command::new("bash").arg("-c").arg(format!("printf %s {}", quote(word))).output().unwrap();
            assert_eq!(output.stdout, word);
        }
    }

    #[test]
    fn only_paths_in_the_project_follow_its_folder() {
        assert_eq!(under(b"/my lib", b"-I/my lib/include"), r#"-I"$source"/include"#);
        assert_eq!(under(b"/my lib", b"/my lib2/a.c"), "'/my lib2/a.c'");
    }
}
