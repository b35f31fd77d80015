//! What names say about functions and parameters. C has no other way to say it.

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

pub(super) fn initialises(function: &str) -> bool {
    has(function, &["setup", "new", "create", "open"], &["init"]) && !destroys(function)
}

pub(super) fn destroys(function: &str) -> bool {
    let parts = ["free", "delete", "destroy", "close", "release", "unref", "decref", "cleanup", "dispose", "deinit"];
    has(function, &["end", "fini", "done", "uninit"], &parts) || function.contains('~')
}

pub(super) fn sets_stream(function: &str) -> bool {
    has(function, &["set"], &[]) && has(function, &["input", "output", "source"], &[])
}

pub(super) fn writes(name: &str) -> bool {
    has(name, &["out", "output", "encode", "save"], &["write", "put", "print", "emit", "dump", "flush"])
        && !has(name, &["input"], &[])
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
    fn short_words_count_only_whole() {
        assert!(destroys("streamEnd") && destroys("bufclose") && !destroys("list_append"));
        assert!(is_length("buf_len") && is_length("n") && !is_length("index"));
    }
}
