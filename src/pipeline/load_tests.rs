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
        let work = tempfile::tempdir().unwrap();
        pool.install(|| {
            load(&project, &Clang::find().unwrap(), work.path(), u64::MAX, &|done, total| {
                assert!(done <= total && total == 3)
            })
        })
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
        ("__bswap_32", 1, FileRole::System, false),
        ("api", 1, FileRole::Project, true),
        ("hidden", 1, FileRole::Project, false),
        ("main", 2, FileRole::Client, false),
    ];
    assert_eq!(facts.collect::<Vec<_>>(), expected);
}

#[test]
fn a_unit_is_compiled_again_only_if_it_could_come_out_differently() {
    let folder = tempfile::Builder::new().prefix("it's $a #b").tempdir().unwrap();
    let (root, work) = (folder.path().canonicalize().unwrap(), tempfile::tempdir().unwrap());
    let write = |name: &str, text: &str| {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    };
    let source = "#include <sub/n.h>\n#if __has_include(<extra.h>)\nint extra;\n#endif\nint f(void) { return N + M; }";
    write("a.c", source);
    write("first/sub/other.h", "");
    write("second/sub/n.h", "#define N 1");
    let is_reused = |define: &str| {
        let search = ["first", "second"].map(|name| format!("-I{}", root.join(name).display()));
        let flags = search.into_iter().chain([define.to_owned()]).collect();
        let unit = CompileUnit {
            source: root.join("a.c"),
            directory: root.clone(),
            language: Language::C,
            flags,
            is_client: false,
        };
        let project = Project { units: vec![unit], root: root.clone(), ..Project::default() };
        let [warm, cold] = [&work, &tempfile::tempdir().unwrap()]
            .map(|work| load(&project, &Clang::find().unwrap(), work.path(), u64::MAX, &|_, _| ()).unwrap());
        assert_eq!((warm.program.to_string(), warm.problems), (cold.program.to_string(), Vec::new()));
        warm.reused == 1
    };

    assert!(!is_reused("-DM=1"));
    write("a.c", source);
    write("first/unrelated.h", "");
    assert!(is_reused("-DM=1"));
    assert!(!is_reused("-DM=2"));
    for (name, text) in [("second/sub/n.h", "#define N 2"), ("first/sub/n.h", "#define N 3"), ("first/extra.h", "")] {
        write(name, text);
        assert!(!is_reused("-DM=2"), "{name}");
    }
    assert!(is_reused("-DM=2"));
}
