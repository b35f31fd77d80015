//! Follows a build's objects through its archives and libraries into its programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::command::{Link, LinkInput};
use super::layout::absolute;
use super::{LinkTarget, TargetKind};

#[derive(Default)]
pub(super) struct Linker {
    /// The units in each object. One made from another language has none.
    objects: BTreeMap<PathBuf, Vec<usize>>,
    targets: BTreeMap<PathBuf, LinkTarget>,
    /// Objects that were linked, but never seen to be compiled.
    unseen: BTreeSet<PathBuf>,
}

impl Linker {
    pub(super) fn add_object(&mut self, object: &Path, unit: Option<usize>) {
        self.objects.insert(object.to_owned(), unit.into_iter().collect());
    }

    pub(super) fn link(&mut self, link: &Link) {
        let kind = link.kind.unwrap_or(TargetKind::StaticLibrary);
        // `ar` adds to an archive that is already there.
        let earlier = self.targets.remove(&link.output).filter(|_| kind == TargetKind::StaticLibrary);
        let mut target = earlier.unwrap_or_else(|| LinkTarget {
            output: link.output.clone(),
            kind,
            units: Vec::new(),
            library_units: Vec::new(),
            system_libraries: Vec::new(),
        });
        target.system_libraries.extend(link.search_path.iter().map(|folder| format!("-L{}", folder.display())));
        let mut is_whole = kind == TargetKind::StaticLibrary;
        for input in &link.inputs {
            match input {
                LinkInput::WholeArchives(whole) => is_whole = *whole,
                LinkInput::File(path) => match self.targets.get(path) {
                    Some(library) => add_library(&mut target, library, is_whole),
                    None => self.add_file(&mut target, path),
                },
                LinkInput::Library(name) => match self.find_library(name, &link.search_path) {
                    Some(library) => add_library(&mut target, library, is_whole),
                    None => target.system_libraries.push(format!("-l{name}")),
                },
            }
        }
        keep_first(&mut target.units, &[]);
        keep_first(&mut target.library_units, &target.units);
        keep_first(&mut target.system_libraries, &[]);
        match link.kind {
            Some(_) => _ = self.targets.insert(link.output.clone(), target),
            None => _ = self.objects.insert(link.output.clone(), target.units),
        }
    }

    pub(super) fn problem(&self) -> Option<String> {
        let (first, count) = (self.unseen.first()?.display(), self.unseen.len());
        Some(format!("{count} linked objects, such as {first}, were not compiled in this build; clean the tree first"))
    }

    /// Sorted by output.
    pub(super) fn into_targets(self) -> Vec<LinkTarget> {
        self.targets
            .into_values()
            .filter(|target| !target.units.is_empty() || !target.library_units.is_empty())
            .collect()
    }

    fn add_file(&mut self, target: &mut LinkTarget, path: &Path) {
        let is_object = path.extension().is_some_and(|extension| extension == "o");
        match self.objects.get(path).or_else(|| self.moved_object(path).filter(|_| is_object)) {
            Some(units) if !units.is_empty() => return target.units.extend(units),
            // libtool hands the linker the compiler's own start-up files.
            None if is_object && path.starts_with("/usr") => return,
            None if is_object => _ = self.unseen.insert(path.to_owned()),
            _ => {}
        }
        let is_library = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"))
            || path.extension().is_some_and(|extension| extension == "a");
        if (is_object || is_library) && path.is_file() {
            target.system_libraries.push(path.to_string_lossy().into_owned());
        }
    }

    /// An object that was moved, or unpacked from an archive as libtool does, keeps its name.
    fn moved_object(&self, path: &Path) -> Option<&Vec<usize>> {
        let mut namesakes = self.objects.iter().filter(|(object, _)| object.file_name() == path.file_name());
        let (_, units) = namesakes.next()?;
        namesakes.all(|(_, others)| others == units).then_some(units)
    }

    fn find_library(&self, name: &str, search_path: &[PathBuf]) -> Option<&LinkTarget> {
        let files = match name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        search_path.iter().find_map(|folder| files.iter().find_map(|file| self.targets.get(&absolute(folder, file))))
    }
}

fn add_library(target: &mut LinkTarget, library: &LinkTarget, is_whole: bool) {
    let is_whole = is_whole && library.kind == TargetKind::StaticLibrary;
    if is_whole { &mut target.units } else { &mut target.library_units }.extend(&library.units);
    target.library_units.extend(&library.library_units);
    target.system_libraries.extend(library.system_libraries.iter().cloned());
}

/// Drops repeats, and what is in `elsewhere`.
fn keep_first<T: Ord + Clone>(items: &mut Vec<T>, elsewhere: &[T]) {
    let mut seen: BTreeSet<T> = elsewhere.iter().cloned().collect();
    items.retain(|item| seen.insert(item.clone()));
}
