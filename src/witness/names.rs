//! What names say about functions and parameters. C has no other way to say it.

use crate::ir::without_template_arguments;

/// The lower-case words of an identifier, however it is cased: `DGifOpen_file2` has `d`, `gif`, `open` and `file`.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (at, letter) in letters.iter().enumerate() {
        let follows_lower = at > 0 && letters[at - 1].is_lowercase();
        let precedes_lower = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        if !letter.is_alphabetic() || letter.is_uppercase() && (follows_lower || precedes_lower) {
            words.push(String::new());
        }
        if letter.is_alphabetic() {
            words.last_mut().expect("never empty").extend(letter.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether a word of `name` is one of `whole`, or contains one of `parts`.
fn has(name: &str, whole: &[&str], parts: &[&str]) -> bool {
    let own = name.rsplit("::").next().unwrap_or(name);
    words(own).iter().any(|word| whole.contains(&word.as_str()) || parts.iter().any(|part| word.contains(part)))
}

/// How many words two names start with in common. A library's functions for one kind of use share a prefix.
pub(super) fn affinity(one: &str, other: &str) -> usize {
    words(one).into_iter().zip(words(other)).take_while(|(one, other)| one == other).count()
}

/// How many words two names share, in any order.
pub(super) fn overlap(one: &str, other: &str) -> usize {
    let other = words(other);
    words(one).iter().filter(|word| other.contains(word)).count()
}

/// The last word of a type's name that means something: `parser` for `yaml_parser_s`.
pub(super) fn noun(class: &str) -> Option<String> {
    let is_telling = |word: &String| word.len() > 2 && !["struct", "type"].contains(&word.as_str());
    words(&without_template_arguments(class)).into_iter().rfind(is_telling)
}

pub(super) fn initialises(function: &str) -> bool {
    has(function, &["setup", "new", "create", "open"], &["init"]) && !destroys(function)
}

pub(super) fn destroys(function: &str) -> bool {
    let parts = ["free", "delete", "destroy", "close", "release", "unref", "decref", "cleanup", "dispose", "deinit"];
    has(function, &["end", "fini", "done", "uninit"], &parts) || function.contains('~')
}

pub(super) fn opens(function: &str) -> bool {
    has(function, &[], &["open"])
}

pub(super) fn closes(function: &str) -> bool {
    has(function, &[], &["close"])
}

pub(super) fn sets_stream(function: &str) -> bool {
    has(function, &["set"], &[]) && has(function, &["input", "output", "source"], &[])
}

pub(super) fn writes(name: &str) -> bool {
    has(name, &["out", "output", "encode", "save"], &["write", "put", "print", "emit", "dump", "flush"])
        && !has(name, &["input"], &[])
}

pub(super) fn reads(name: &str) -> bool {
    has(name, &["in", "fill", "source", "load", "pull"], &["read", "input"]) && !has(name, &[], &["thread", "ready"])
}

pub(super) fn parses(function: &str) -> bool {
    has(function, &["read", "scan", "compile", "from"], &["parse", "load", "decode"])
        && !has(function, &["unload"], &[])
}

/// Whether each call gives the next piece of something.
pub(super) fn advances(function: &str) -> bool {
    has(function, &["next", "read", "parse", "scan", "step", "pull", "fetch", "token", "lex"], &[])
}

/// Whether it gives a part of an object and leaves that in place.
pub(super) fn looks_up(function: &str) -> bool {
    has(function, &["get", "first", "root", "child", "at", "find", "peek", "front", "head", "last", "lookup"], &[])
        && !has(function, &["detach", "remove", "take", "pop", "steal", "add", "insert", "set", "new", "create"], &[])
        && !destroys(function)
}

pub(super) fn compares(name: &str) -> bool {
    has(name, &["order"], &["cmp", "compar"])
}

/// Whether a `void *` is only to be handed back to a callback.
pub(super) fn is_context(parameter: &str) -> bool {
    has(
        parameter,
        &["ud", "arg", "param", "priv", "state", "baton"],
        &["data", "ctx", "context", "user", "opaque", "cookie", "closure"],
    )
}

pub(super) fn is_status(class: &str) -> bool {
    has(&without_template_arguments(class), &["status", "error", "result", "expected", "optional"], &[])
}

pub(super) fn is_success(enumerator: &str) -> bool {
    has(enumerator, &["ok", "success"], &[])
}

/// Of the kinds of event or token, those after which a client asks for no more. An end that closes a start is not the
/// last, unless it is the first such: that of the whole stream.
pub(super) fn final_kinds<'n>(enumerators: &[&'n str]) -> Vec<&'n str> {
    let rest = |name: &str| {
        words(name).into_iter().filter(|word| !["end", "start", "begin"].contains(&&**word)).collect::<Vec<_>>()
    };
    let closes =
        |name: &&str| enumerators.iter().any(|other| has(other, &["start", "begin"], &[]) && rest(other) == rest(name));
    let ends =
        enumerators.iter().copied().filter(|name| has(name, &["end", "eof", "eos", "done", "error", "finished"], &[]));
    let (closing, others): (Vec<_>, Vec<_>) = ends.partition(closes);
    closing.into_iter().take(1).chain(others).collect()
}

pub(super) fn is_length(parameter: &str) -> bool {
    has(
        parameter,
        &["n", "l", "sz", "cb", "num", "avail", "nmemb"],
        &["len", "size", "count", "bytes", "items", "capacity"],
    )
}

pub(super) fn is_path(parameter: &str) -> bool {
    has(parameter, &["file", "fname"], &["path", "filename"])
}

pub(super) fn is_version(parameter: &str) -> bool {
    has(parameter, &["version", "ver"], &[])
}

pub(super) fn is_mode(parameter: &str) -> bool {
    has(parameter, &["mode"], &[])
}

pub(super) fn is_descriptor(parameter: &str) -> bool {
    has(parameter, &["fd", "fildes", "handle", "descriptor"], &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_every_casing() {
        assert_eq!(words("DGifOpen_file2"), ["d", "gif", "open", "file"]);
        assert_eq!(affinity("XMLReader_parse", "XMLReader_print"), 2);
    }

    #[test]
    fn only_the_outermost_end_is_final() {
        let events = ["STREAM_START", "STREAM_END", "LIST_START", "LIST_END", "WORD", "EOF"];
        assert_eq!(final_kinds(&events), ["STREAM_END", "EOF"]);
    }

    #[test]
    fn short_words_count_only_whole() {
        assert!(destroys("streamEnd") && destroys("bufclose") && !destroys("list_append"));
        assert!(is_length("buf_len") && is_length("n") && !is_length("index"));
    }
}
