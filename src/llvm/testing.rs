//! Programs for unit tests, from source text.

use std::process::Command;

use crate::ir::{FuncId, Program, UnitId, link, verify};

/// Compiles, links and verifies `(file name, text)` pairs. Headers (`.h`) are only written.
pub(crate) fn program_from_source(files: &[(&str, &str)]) -> Program {
    program_with(files, &[], &[])
}

/// The same, with more flags for Clang, and with link targets.
pub(crate) fn program_with(files: &[(&str, &str)], flags: &[&str], targets: &[Vec<UnitId>]) -> Program {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let lowering_flags = super::clang_flags(&root).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(root.join(name), text).unwrap());
    let objects = files.iter().filter(|(name, _)| !name.ends_with(".h")).map(|(name, _)| {
        let mut clang = Command::new(crate::capture::Clang::find().unwrap().path());
        let output = clang
            .current_dir(&root)
            .arg("-Wno-everything")
            .arg(root.join(name))
            .args(&lowering_flags)
            .args(flags)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let lowered = super::lower(&output.stdout).unwrap();
        assert_eq!(lowered.failed_functions, [""; 0]);
        lowered.program
    });
    let mut program = link(objects.collect(), targets);
    for file in &mut program.files {
        match file.path.strip_prefix(&root) {
            Ok(name) => file.name = name.display().to_string(),
            Err(_) => file.role = crate::ir::FileRole::System,
        }
    }
    if let Err(violation) = verify(&program) {
        panic!("{violation}\n{program}");
    }
    program
}

/// The first function called `name`.
pub(crate) fn function_named(program: &Program, name: &str) -> FuncId {
    program
        .functions
        .position(|function| function.name == name)
        .unwrap_or_else(|| panic!("no function is called {name}"))
}
