//! Which of a compiler's flags are kept. The list is closed, so no project can make Clang load code or write a file.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Language;
use super::layout::absolute;

/// Options whose value is either joined to them or the next word. A name stands before any that it starts with.
const WITH_VALUE: [&str; 40] = [
    "-include-pch",
    "-include",
    "--include=",
    "--include",
    "-imacros",
    "-isystem",
    "-isysroot",
    "-iquote",
    "-idirafter",
    "-iprefix",
    "-iwithprefixbefore",
    "-iwithprefix",
    "-ivfsoverlay",
    "--sysroot=",
    "--sysroot",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-o",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-B",
    "-T",
    "-z",
    "-Xlinker",
    "-Xassembler",
    "-mllvm",
    "--param",
    "-target",
    "-arch",
    "-aux-info",
    "-dumpbase",
    "-dumpdir",
    "-wrapper",
    "--serialize-diagnostics",
];

/// One argument of a compiler.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Word<'a> {
    Input(&'a str),
    Switch(&'a str),
    Valued(&'a str, &'a str),
}

pub(super) fn words(arguments: &[String]) -> Vec<Word<'_>> {
    // What is handed on to the front end is judged like any other flag.
    let mut rest =
        arguments.iter().filter(|word| !["-Xclang", "-Xpreprocessor"].contains(&word.as_str())).flat_map(|word| {
            match word.strip_prefix("-Wp,") {
                Some(list) => list.split(',').collect(),
                None => vec![word.as_str()],
            }
        });
    let mut words = Vec::new();
    while let Some(word) = rest.next() {
        words.push(match WITH_VALUE.iter().find_map(|&name| Some((name, word.strip_prefix(name)?))) {
            Some((name, "")) => Word::Valued(name, rest.next().unwrap_or_default()),
            Some((name, value)) => Word::Valued(name, value),
            None if word.starts_with('-') => Word::Switch(word),
            None => Word::Input(word),
        });
    }
    words
}

/// The flag as Clang should get it, if it changes the meaning of a unit in `language`.
pub(super) fn kept(word: Word, directory: &Path, language: Language) -> Option<String> {
    let located = |name: &str, path: &str| Some(format!("{name}{}", absolute(directory, path).display()));
    match word {
        Word::Valued(_, "" | "-") => None,
        // It swaps the C library's functions for checking ones, which no model knows.
        Word::Valued("-D", name) if name.starts_with("_FORTIFY_SOURCE") => None,
        Word::Valued(name @ ("-D" | "-U"), value) => Some(format!("{name}{value}")),
        Word::Valued(name @ ("-I" | "-isystem" | "-iquote" | "-idirafter"), path) => located(name, path),
        Word::Valued("--sysroot" | "--sysroot=" | "-isysroot", path) => located("-isysroot", path),
        Word::Valued(name @ ("-include" | "--include" | "--include=" | "-imacros"), path) => {
            let name = if name == "-imacros" { "--imacros=" } else { "--include=" };
            // A header that is not in the folder is looked for on the include path.
            if directory.join(path).exists() { located(name, path) } else { Some(format!("{name}{path}")) }
        }
        Word::Switch(flag) => changes_meaning(flag, language).then(|| flag.to_owned()),
        Word::Valued(..) | Word::Input(_) => None,
    }
}

fn changes_meaning(flag: &str, language: Language) -> bool {
    const SHARED: &str = "ansi|pthread|nostdinc|undef|trigraphs|fpack-struct(=[0-9]+)?|ffreestanding\
        |f(no-)?(wrapv|strict-overflow|(un)?signed-char|short-enums|short-wchar|ms-extensions|exceptions\
        |dollars-in-identifiers|delete-null-pointer-checks)\
        |march=[a-z0-9-]+|m(no-)?(mmx|s?sse[0-9.]*|avx2?|avx512[a-z0-9]+|aes|pclmul|fma|bmi2?|popcnt|lzcnt|f16c|sha\
        |crc32|cx16|ms-bitfields)";
    const C: &str = "std=((c|gnu)(89|90|9x|99|1x|11|17|18|2x|23)|iso9899:[0-9]+)|f(no-)?(common|gnu89-inline)";
    const CPP: &str = r"std=(c|gnu)\+\+(98|03|0x|11|1y|14|1z|17|2a|20|2b|23|2c|26)|nostdinc\+\+|fno-operator-names|f(no-)?(rtti|char8_t|sized-deallocation|access-control|aligned-new)";
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [C, CPP].map(|own| Regex::new(&format!("^-({SHARED}|{own})$")).expect("the pattern is valid"))
    });
    PATTERNS[usize::from(language == Language::Cpp)].is_match(flag)
}

/// Order matters only among flags of one family, and `ccache` runs the compiler again with the families reordered.
pub(super) fn family(flag: &str) -> usize {
    let starts = [&["-D", "-U"][..], &["-I", "-i"], &["--"]];
    starts.iter().position(|family| family.iter().any(|start| flag.starts_with(start))).unwrap_or(starts.len())
}

/// Whether a flag only tells the shared build of a library from the static one, so that both count as one unit.
pub(super) fn only_affects_linkage(flag: &str) -> bool {
    static LINKAGE: LazyLock<Regex> = LazyLock::new(|| {
        // Meson gives each target a private include folder, `NAME.p`.
        Regex::new(r"^-D(PIC$|[^=]*(EXPORT|SHARED|_STATIC|DLL|VISIBILITY))|^-I.*\.p$").expect("the pattern is valid")
    });
    LINKAGE.is_match(flag)
}
