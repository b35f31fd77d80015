//! Sources that come without a build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::assemble::Captured;
use super::command::Step;
use super::layout::{self, files_under, is_header, language_of};
use super::{CompileUnit, Language};

/// Files that the user named, none of which counts as a test.
pub(super) fn files(paths: &[PathBuf]) -> Result<Captured> {
    if let Some(path) = paths.iter().find(|path| language_of(path).is_none() && !is_header(path)) {
        bail!("{} is not C, C++, bitcode, a compilation database or a folder", path.display());
    }
    let sources: Vec<&Path> = paths.iter().map(PathBuf::as_path).filter(|path| !is_header(path)).collect();
    ensure!(!sources.is_empty(), "nothing to analyse: name the source files, not only headers");
    let closest = layout::common_folder(&sources[0].with_file_name(""), &sources);
    let current = std::env::current_dir()?;
    let root = if closest.starts_with(&current) && current.parent().is_some() { current } else { closest };

    let mut files = paths.to_vec();
    files.extend(sources.iter().flat_map(|source| included_headers(source, &root)));
    let steps = steps(&root, &sources, &files);
    Ok(Captured { owns_root: false, ..Captured::new(&root, files, steps) })
}

/// All the sources in a folder, or its bitcode if it has none.
pub(super) fn folder(root: &Path) -> Result<Captured> {
    let files = files_under(root);
    let (bitcode, text): (Vec<&Path>, Vec<&Path>) = (files.iter().map(PathBuf::as_path))
        .filter(|path| language_of(path).is_some())
        .partition(|path| language_of(path) == Some(Language::Bitcode));
    let sources = if text.is_empty() { bitcode } else { text };
    ensure!(!sources.is_empty(), "nothing to analyse: {} has no build system and no C or C++ file", root.display());
    let steps = steps(root, &sources, &files);
    Ok(Captured::new(root, files, steps))
}

fn steps(root: &Path, sources: &[&Path], files: &[PathBuf]) -> Vec<Step> {
    let flags = include_flags(root, files);
    let compile = |source: &&Path| {
        let language = language_of(source)?;
        let flags = if language == Language::Bitcode { Vec::new() } else { flags.clone() };
        let source = layout::absolute(root, source);
        let unit =
            CompileUnit { source: source.clone(), directory: root.to_owned(), language, flags, is_client: false };
        Some(Step::Compile { unit, object: source })
    };
    sources.iter().filter_map(compile).collect()
}

/// Any folder above a header may be the one it is included from. Only one called `include` may hide a system header.
fn include_flags(root: &Path, files: &[PathBuf]) -> Vec<String> {
    let above_headers = files.iter().filter(|file| is_header(file)).flat_map(|header| header.ancestors().skip(1));
    let folders: BTreeSet<&Path> = above_headers.filter(|folder| folder.starts_with(root)).collect();
    let flags = |folder: &Path| {
        let options: &[&str] = if folder.ends_with("include") { &["-I"] } else { &["-iquote", "-idirafter"] };
        options.iter().map(|option| format!("{option}{}", folder.display())).collect::<Vec<_>>()
    };
    folders.into_iter().flat_map(flags).collect()
}

/// The headers that `source` includes directly, from beside it, from `root`, or from an `include` folder near it.
fn included_headers(source: &Path, root: &Path) -> Vec<PathBuf> {
    let text = layout::read_text(source).unwrap_or_default();
    let directives =
        text.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.trim().strip_prefix("include"));
    let names = directives.filter_map(|rest| rest.split(['"', '<', '>']).nth(1));
    let beside = source.with_file_name("");
    let folders = [beside.join("include"), beside.join("../include"), root.join("include"), root.to_owned(), beside];
    let locate = |name| folders.iter().rev().map(|folder| layout::absolute(folder, name)).find(|path| path.is_file());
    names.filter_map(locate).collect()
}
