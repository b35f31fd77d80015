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

pub(super) struct Declaration {
    /// A free function has one as `name` and one as `namespace::name`. A method is `Class::name`.
    pub(super) name: String,
    pub(super) parameters: usize,
    pub(super) is_public: bool,
}

pub(super) fn functions(header: &str) -> Vec<Declaration> {
    let tokens = tokens(header);
    let mut declared = Vec::new();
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
                let is_in_code = || scopes.iter().any(|scope| matches!(scope, Scope::Closed));
                if let Some(name) = function_at(&tokens, at).filter(|_| !is_in_code()) {
                    let is_friend = tokens[statement..at].contains(&"friend");
                    let is_hidden = |scope: &Scope| matches!(scope, Scope::Class { is_public: false, .. });
                    let (parameters, is_public) =
                        (count_parameters(&tokens[at..]), is_friend || !scopes.iter().any(is_hidden));
                    let names = qualified(&scopes, &name, is_friend).into_iter();
                    declared.extend(names.map(|name| Declaration { name, parameters, is_public }));
                }
            }
        }
        if matches!(token, "{" | "}" | ";") {
            statement = at + 1;
        }
    }
    declared
}

/// How many parameters the first list in `tokens` has.
fn count_parameters(tokens: &[&str]) -> usize {
    let list = &tokens[tokens.iter().position(|&token| token == "(").unwrap_or(0)..];
    if matches!(list, ["(", ")", ..] | ["(", "void", ")", ..]) {
        return 0;
    }
    let depths = list.iter().scan(0, |depth, &token| {
        *depth += i32::from(matches!(token, "(" | "<" | "{")) - i32::from(matches!(token, ")" | ">" | "}"));
        (*depth > 0 && token != ";").then_some((token, *depth))
    });
    1 + depths.filter(|&place| place == (",", 1)).count()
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
    match scopes.last() {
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
