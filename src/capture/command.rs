//! Reads what one command of a build does.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::flags::{self, Word};
use super::layout::{absolute, language_of};
use super::{CompileUnit, Language, TargetKind};

#[derive(Debug, Clone)]
pub(super) enum Step {
    Compile {
        unit: CompileUnit,
        object: PathBuf,
    },
    /// An object made from another language, which can only be linked as it is.
    Foreign {
        object: PathBuf,
    },
    Link(Link),
}

#[derive(Debug, Clone)]
pub(super) struct Link {
    pub(super) output: PathBuf,
    /// `None` for a partial link, which makes another object.
    pub(super) kind: Option<TargetKind>,
    pub(super) inputs: Vec<LinkInput>,
    pub(super) search_path: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(super) enum LinkInput {
    File(PathBuf),
    /// What follows `-l`.
    Library(String),
    /// Whether the archives that follow are linked in whole.
    WholeArchives(bool),
}

/// The steps of a command that a build ran in `directory`. Most commands have none.
pub(super) fn steps(directory: &Path, command: &[String]) -> Vec<Step> {
    static TOOL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|[-/])(?<tool>g?cc|[cg]\+\+|clang(\+\+)?|c[89]9|ar|ld)(-[0-9.]+)?$")
            .expect("the pattern is valid")
    });
    let [program, arguments @ ..] = without_launcher(command) else { return Vec::new() };
    match TOOL.captures(program).as_ref().map(|found| &found["tool"]) {
        Some("ar") => archive(directory, arguments).into_iter().collect(),
        // A compiler runs the linker for its own links, which are already known.
        Some("ld") if !arguments.iter().any(|word| word == "-r") => Vec::new(),
        Some(_) => compiler_steps(directory, command),
        None => Vec::new(),
    }
}

/// The steps of a command that is known to run a compiler.
pub(super) fn compiler_steps(directory: &Path, command: &[String]) -> Vec<Step> {
    let [program, arguments @ ..] = without_launcher(command) else { return Vec::new() };
    let words = flags::words(arguments);
    let has = |switches: &[&str]| switches.iter().any(|&switch| words.contains(&Word::Switch(switch)));
    if has(&["-E", "-M", "-MM", "-cc1", "-cc1as", "-###"]) {
        return Vec::new();
    }
    let links = !has(&["-c", "-S", "-fsyntax-only"]);
    let output =
        words.iter().rev().find_map(|word| if let Word::Valued("-o", path) = word { Some(*path) } else { None });
    let kind = if has(&["-shared"]) { TargetKind::SharedLibrary } else { TargetKind::Program };
    let mut link = Link {
        output: absolute(directory, output.unwrap_or("a.out")),
        kind: (!has(&["-r"])).then_some(kind),
        inputs: Vec::new(),
        search_path: Vec::new(),
    };

    let is_cpp_driver = program.rsplit('/').next().is_some_and(|name| name.contains("++"));
    let mut stated_language = "none";
    let mut steps = Vec::new();
    for &word in &words {
        match word {
            Word::Valued("-x", name) => stated_language = name,
            Word::Valued("-L", folder) => link.search_path.push(absolute(directory, folder)),
            Word::Valued("-l", name) => link.inputs.push(LinkInput::Library(name.to_owned())),
            Word::Switch("-pthread") => link.inputs.push(LinkInput::Library("pthread".to_owned())),
            Word::Switch(flag) if flag.starts_with("-Wl,") && flag.contains("-whole-archive") => {
                link.inputs.push(LinkInput::WholeArchives(!flag.contains("-no-whole-archive")));
            }
            Word::Input(name) => {
                let source = absolute(directory, name);
                let object = match output {
                    // An object that the compiler links at once has no name of its own.
                    _ if links => link.output.join(steps.len().to_string()),
                    Some(_) => link.output.clone(),
                    None => absolute(directory, Path::new(name).with_extension("o").file_name().unwrap_or_default()),
                };
                match language(Path::new(name), stated_language, is_cpp_driver) {
                    Some(language) => {
                        let flags = words.iter().filter_map(|&word| flags::kept(word, directory, language)).collect();
                        let directory = directory.to_owned();
                        let unit = CompileUnit { source, directory, language, flags, is_client: false };
                        link.inputs.push(LinkInput::File(object.clone()));
                        steps.push(Step::Compile { unit, object });
                    }
                    None if links => link.inputs.push(LinkInput::File(source)),
                    None => steps.push(Step::Foreign { object }),
                }
            }
            Word::Switch(_) | Word::Valued(..) => {}
        }
    }
    if links && !link.inputs.is_empty() {
        steps.push(Step::Link(link));
    }
    steps
}

fn language(source: &Path, stated: &str, is_cpp_driver: bool) -> Option<Language> {
    match (stated, language_of(source)) {
        ("c++", _) | ("none", Some(Language::Cpp)) => Some(Language::Cpp),
        ("none", Some(Language::C)) if is_cpp_driver => Some(Language::Cpp),
        ("c", _) | ("none", Some(Language::C)) => Some(Language::C),
        _ => None,
    }
}

fn archive(directory: &Path, arguments: &[String]) -> Option<Step> {
    // `gcc-ar` puts this first.
    let arguments = match arguments {
        [option, _, rest @ ..] if option == "--plugin" => rest,
        _ => arguments,
    };
    let adds = arguments.iter().find(|word| !word.starts_with("--"))?.contains(['r', 'q']);
    let mut files =
        arguments.iter().skip(1).filter(|word| !word.starts_with('-')).map(|name| absolute(directory, name));
    let output = files.next().filter(|_| adds)?;
    let inputs = files.map(LinkInput::File).collect();
    Some(Step::Link(Link { output, kind: Some(TargetKind::StaticLibrary), inputs, search_path: Vec::new() }))
}

fn without_launcher(command: &[String]) -> &[String] {
    let is_launcher =
        |word: &&String| matches!(word.rsplit('/').next(), Some("ccache" | "sccache" | "distcc" | "icecc"));
    &command[command.iter().take_while(is_launcher).count()..]
}

/// The words of a command line or a response file, with the response files that it names read in.
pub(super) fn expand(directory: &Path, words: Vec<String>) -> Vec<String> {
    // Files that name each other would never end.
    const MOST_FILES: usize = 256;
    let (mut expanded, mut pending, mut files) = (Vec::new(), words, 0);
    pending.reverse();
    while let Some(word) = pending.pop() {
        let name = word.strip_prefix('@').filter(|_| files < MOST_FILES);
        match name.and_then(|name| super::layout::read_text(&directory.join(name)).ok()) {
            Some(text) => {
                files += 1;
                pending.extend(shlex::Shlex::new(&text).collect::<Vec<_>>().into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    expanded
}
