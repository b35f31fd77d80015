//! No bug of `tests/programs` is refuted, whether or not stage one finds it.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{candidate, compile, is_declaration, markers, sites_on, with_prover};
use crate::finding::Kind;
use crate::ir::Site;
use crate::proof::Pass;

#[test]
fn no_marked_bug_is_refuted() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let folders: Vec<PathBuf> = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).collect();
    let outcomes: Vec<(String, bool)> = folders.par_iter().flat_map_iter(|folder| bugs_in(folder)).collect();
    assert!(outcomes.len() > 40);
    let refuted: Vec<&String> = outcomes.iter().filter(|(_, is_refuted)| *is_refuted).map(|(bug, _)| bug).collect();
    assert_eq!(refuted, [""; 0]);
}

/// Each marked bug, and whether it is refuted.
fn bugs_in(folder: &Path) -> Vec<(String, bool)> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let is_source = |path: &Path| path.extension().is_some_and(|it| ["c", "cpp", "h"].iter().any(|known| it == *known));
    let read =
        |path: &Path| (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read_to_string(path).unwrap());
    let files: Vec<_> = entries.filter(|entry| is_source(entry.path())).map(|entry| read(entry.path())).collect();
    let bugs = files.iter().flat_map(|(name, text)| markers(text).map(move |marker| (name, marker)));
    let bugs: Vec<_> = bugs.filter(|(_, (word, ..))| matches!(*word, "expect" | "known-miss")).collect();
    // Settings and build systems are for the command to read.
    if bugs.is_empty() || fs::read_dir(folder).unwrap().any(|entry| !is_source(&entry.unwrap().path())) {
        return Vec::new();
    }
    let program = compile(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let bodies = program.functions.iter_enumerated().filter_map(|(id, it)| Some((id, it.body.as_ref()?)));
    let sites = bodies.flat_map(|(function, body)| body.insts.indices().map(move |inst| Site { function, inst }));
    let variables: Vec<Site> =
        sites.filter(|&site| program.is_subject(site.function) && is_declaration(&program, site)).collect();
    with_prover(&program, |prover| {
        let judge = |(name, (_, kind, line)): (&String, (&str, Kind, usize))| {
            let sink = *sites_on(&program, name, line).last().expect("a marked line has code");
            let refute = |source| prover.refute(&candidate(&program, kind, sink, source), false, Pass::Last);
            // A caller may go on to lose what was handed to it. The marker does not say which variable is unset.
            let is_refuted = refute(None).is_some_and(|proof| proof.covers_line)
                || kind == Kind::UninitializedRead
                    && !fs::read_to_string(folder.join(name)).unwrap().contains("alloc(")
                    && variables.iter().all(|&variable| refute(Some(variable)).is_some());
            (format!("{}:{line}", folder.join(name).display()), is_refuted)
        };
        bugs.into_iter().map(judge).collect()
    })
}
