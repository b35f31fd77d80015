//! Lists the functions that a header declares. It reads the text unpreprocessed, so it may list a macro or a type
//! too; that does no harm, as names are only looked up for functions that the project defines.

use std::sync::LazyLock;

use regex::Regex;

enum Scope<'a> {
    /// A namespace, or `extern "C"`, which has no name of its own.
    Open(Option<&'a str>),
    Class {
        name: &'a str,
        is_public: bool,
    },
    /// A function's body, an enumeration or an initialiser.
    Closed,
}

/// Free functions as `name` and `namespace::name`, and public methods as `Class::name`.
pub(super) fn public_functions(header: &str) -> Vec<String> {
    let tokens = tokens(header);
    let mut names = Vec::new();
    let mut scopes: Vec<Scope> = Vec::new();
    let mut statement = 0;
    for (at, &token) in tokens.iter().enumerate() {
        match (token, scopes.last_mut()) {
            ("{", _) => scopes.push(scope_of(&tokens[statement..at])),
            ("}", _) => _ = scopes.pop(),
            ("public" | "protected" | "private", Some(Scope::Class { is_public, .. })) => {
                if tokens.get(at + 1) == Some(&":") {
                    *is_public = token == "public";
                }
            }
            _ => {
                let is_friend = || tokens[statement..at].contains(&"friend");
                if let Some(name) = function_at(&tokens, at) {
                    names.extend(qualified(&scopes, &name, is_friend()));
                }
            }
        }
        if matches!(token, "{" | "}" | ";") {
            statement = at + 1;
        }
    }
    names
}

/// Words and punctuation, without comments, literals and directives.
fn tokens(header: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let (comment, literal) = (r"(?s:/\*.*?\*/)", r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#);
        let directive = format!(r"#(?:\\\n|{comment}|{literal}|[^\n])*");
        Regex::new(&format!(r"{comment}|//.*|{directive}|{literal}|[0-9A-Za-z_]+|::|\S")).expect("the pattern is valid")
    });
    let is_code = |token: &&str| !["/*", "//", "#", "\"", "'"].iter().any(|start| token.starts_with(start));
    TOKEN.find_iter(header).map(|found| found.as_str()).filter(is_code).collect()
}

/// What the brace after `head` opens.
fn scope_of<'a>(head: &[&'a str]) -> Scope<'a> {
    if head.last() == Some(&"extern") {
        return Scope::Open(None);
    }
    if head.contains(&"namespace") {
        return Scope::Open(head.last().copied().filter(|&name| name != "namespace"));
    }
    let is_keyword = |at: &usize| {
        // In `template <class T>` the word introduces a parameter.
        matches!(head[*at], "class" | "struct" | "union") && !matches!(head[..*at].last(), Some(&("<" | "," | "enum")))
    };
    let Some(keyword) = (0..head.len()).find(is_keyword) else { return Scope::Closed };
    let title = head[keyword..].split(|&token| matches!(token, ":" | "<" | "final")).next().unwrap_or_default();
    match title.last() {
        Some(&name) if is_word(name) && !matches!(name, "const" | "noexcept") => {
            Scope::Class { name, is_public: head[keyword] != "class" }
        }
        _ => Scope::Closed,
    }
}

/// The name at `at`, if parameters follow it: `f(`, `(f)(`, `f OF((` or `EXPORT(int, f, (`.
fn function_at(tokens: &[&str], at: usize) -> Option<String> {
    let name = tokens[at];
    match (&tokens[..at], &tokens[at + 1..]) {
        _ if !is_word(name) => None,
        (_, ["(", ")", "(", ..]) if name == "operator" => Some("operator()".to_owned()),
        (_, rest) if name == "operator" => Some(name.to_owned() + &rest.split(|&token| token == "(").next()?.concat()),
        ([.., "~"], ["(", ..]) => Some(format!("~{name}")),
        ([.., "(", "*"], [")", ..]) => None,
        (_, ["(", ..] | [")" | ",", "(", ..] | [_, "(", "(", ..]) => Some(name.to_owned()),
        _ => None,
    }
}

fn qualified(scopes: &[Scope], name: &str, is_friend: bool) -> Vec<String> {
    let is_hidden = |scope: &Scope| match scope {
        Scope::Class { is_public, .. } => !is_public && !is_friend,
        Scope::Open(_) => false,
        Scope::Closed => true,
    };
    match scopes.last() {
        _ if scopes.iter().any(is_hidden) => Vec::new(),
        Some(Scope::Class { name: class, .. }) if !is_friend => vec![format!("{class}::{name}")],
        _ => {
            let namespace =
                scopes.iter().rev().find_map(|scope| if let Scope::Open(name) = scope { *name } else { None });
            namespace.map(|namespace| format!("{namespace}::{name}")).into_iter().chain([name.to_owned()]).collect()
        }
    }
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}
