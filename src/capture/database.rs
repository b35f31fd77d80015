//! Reads a `compile_commands.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::CompileUnit;
use super::assemble::Captured;
use super::command::{self, Step};
use super::layout::{absolute, language_of, read_text};

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub(super) fn read(path: &Path) -> Result<Captured> {
    let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    let entries: Vec<Entry> =
        serde_json::from_str(&text).with_context(|| format!("{} is not a compilation database", path.display()))?;
    let folder = path.parent().expect("a file lies in a folder");
    let (mut steps, mut problems) = (Vec::new(), Vec::new());
    for entry in entries {
        let directory = absolute(folder, &entry.directory);
        let file = absolute(&directory, &entry.file);
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?)).unwrap_or_default();
        let mut found = command::compiler_steps(&directory, &command::expand(&directory, words)).into_iter();
        match found.find(|step| matches!(step, Step::Compile { unit, .. } if unit.source == file)) {
            Some(_) if !file.is_file() => problems.push(format!("{} does not exist", file.display())),
            // Its paths are absolute by now, so it can do without a build folder that has been removed.
            Some(Step::Compile { unit, object }) if !directory.is_dir() => {
                steps.push(Step::Compile { unit: CompileUnit { directory: folder.to_owned(), ..unit }, object });
            }
            Some(step) => steps.push(step),
            None if language_of(&file).is_some() => {
                problems.push(format!("the entry for {} has no command that compiles it", file.display()));
            }
            None => {}
        }
    }
    ensure!(
        !steps.is_empty(),
        "nothing to analyse in {}: {}. Make the database again where the sources are",
        path.display(),
        problems.first().map_or("it lists no C or C++ file", String::as_str)
    );
    Ok(Captured { problems, ..Captured::built_from(folder, steps) })
}
