//! Loading a project of which some units are broken.

use super::{Problem, load};
use crate::capture::{Clang, CompileUnit, Language, Project};
use crate::ir::{FileRole, verify};

#[test]
fn a_failed_unit_is_named_and_keeps_its_place() {
    let folder = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let library = "#include <byteswap.h>\nstatic int hidden(int n) { __asm__(\"nop\"); return bswap_32(n); }\nint api(int n) { return hidden(n); }";
    let files =
        [("broken.c", "int f( {"), ("lib.c", library), ("test.c", "int api(int); int main(void) { return api(1); }")];
    let unit = |(name, text): (&str, &str)| {
        std::fs::write(root.join(name), text).unwrap();
        CompileUnit {
            source: root.join(name),
            directory: root.clone(),
            language: Language::C,
            flags: Vec::new(),
            is_client: name == "test.c",
        }
    };
    let project = Project { units: files.map(unit).into(), root: root.clone(), ..Project::default() };
    let load_on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| load(&project, &Clang::find().unwrap(), &|done, total| assert!(done <= total && total == 3)))
            .unwrap()
    };

    let loaded = load_on(3);
    let program = &loaded.program;
    verify(program).unwrap();
    assert_eq!(program.to_string(), load_on(1).program.to_string());
    let [Problem::FailedUnit { unit, cause }, unsupported] = &loaded.problems[..] else {
        panic!("{:?}", loaded.problems)
    };
    assert!(unit == "broken.c" && cause.starts_with("broken.c:1:8: error: "), "{cause}");
    assert_eq!(unsupported.to_string(), "unsupported inline assembly (1 in all) gives unknown results in hidden");

    let facts = program.functions.iter().map(|function| {
        (
            function.name.as_str(),
            function.unit.unwrap().index(),
            program.files[function.loc.unwrap().file].role,
            function.is_public,
        )
    });
    let expected = [
        ("api", 1, FileRole::Project, true),
        ("hidden", 1, FileRole::Project, false),
        ("__bswap_32", 1, FileRole::System, false),
        ("main", 2, FileRole::Client, false),
    ];
    assert_eq!(facts.collect::<Vec<_>>(), expected);
}
