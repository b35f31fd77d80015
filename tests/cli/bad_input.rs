//! When habeas cannot do its job it exits 2 and says why. What it can leave out, it counts and names.

use std::fs::File;

use crate::folder::{BUGGY, CLEAN, Folder, HABEAS};

#[test]
fn each_cause_is_named() {
    let folder = Folder::with(&[
        ("a.c", CLEAN),
        ("broken.c", "#include \"absent.h\""),
        ("data.c", "int x;"),
        ("damaged.bc", "BC\u{c0}\u{de} not bitcode"),
        ("text/notes.txt", ""),
        ("cut.json", "[{\"directory\":"),
        ("empty.json", "[]"),
        ("moved.json", r#"[{"directory": "/no/such", "file": "a.c", "command": "cc -c a.c"}]"#),
        ("typo.toml", "\nexclud = []"),
        ("failing/Makefile", "all:\n\tno-such-tool\n"),
        ("unconfigured/configure", "no-such-tool"),
        ("unconfigured/a.c", "#include \"config.h\""),
        ("taken/findings.csv", "mine"),
    ]);
    for (arguments, cause) in [
        ("absent.c", "cannot read absent.c"),
        ("text/notes.txt", "is not C, C++"),
        ("text", "no build system and no C or C++ file"),
        ("a.c text", "is a whole project"),
        ("broken.c", "'absent.h' file not found"),
        ("data.c", "define no function"),
        ("damaged.bc", "damaged.bc was not analysed"),
        ("cut.json", "is not a compilation database"),
        ("empty.json", "lists no C or C++ file"),
        ("moved.json", "/no/such/a.c does not exist"),
        ("a.c --settings typo.toml", "typo.toml:2: unknown field `exclud`"),
        ("a.c --baseline absent", "cannot read the baseline"),
        ("a.c --out taken", "that habeas did not write"),
        ("a.c --out a.c", "cannot write to a.c"),
        ("a.c --jobs 0", "invalid value"),
        ("failing", "no-such-tool"),
        ("unconfigured", "no-such-tool"),
        ("-- false", "the build failed"),
        ("-- no-such-tool", "cannot run the build command"),
        ("-- true", "compiled no C or C++ file"),
    ] {
        folder.expect(&format!("habeas audit {arguments}"), 2, cause);
        assert!(!folder.path("habeas-out/findings.csv").exists(), "{arguments}");
    }
    folder.expect("HABEAS_CLANG=no-such-clang habeas audit a.c", 2, "apt-get install clang-19");
    assert_eq!(folder.read("taken/findings.csv"), "mine");
}

#[test]
fn a_unit_that_does_not_compile_is_named_and_the_rest_goes_on() {
    let folder = Folder::with(&[("a.c", BUGGY), ("\x1b[2Jbroken.c", "int int;")]);
    let text = folder.run("habeas audit --static-only", 1);
    assert!(text.contains("broken.c was not analysed") && !text.contains('\x1b'), "{text}");
    assert_eq!(folder.json("habeas-out/summary.json")["units"], serde_json::json!({"total": 2, "analysed": 1}));
}

#[test]
fn a_build_that_fails_late_is_audited_but_never_passes() {
    let folder = Folder::with(&[("a.c", CLEAN), ("Makefile", "all:\n\tcc a.c\n\tno-such-tool\n")]);
    folder.expect("habeas audit", 2, "no-such-tool");
    assert_eq!(folder.json("habeas-out/summary.json")["functions"]["analysed"], 1);
}

#[test]
fn without_a_sandbox_no_audited_code_runs() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    folder.write("Makefile", format!("all:\n\ttouch '{}'\n", folder.path("ran").display()));
    folder.write_script("bin/bwrap", "echo 'bwrap: No permissions to create a namespace' >&2; exit 1");
    for arguments in ["audit a.c", "audit . --static-only", "doctor"] {
        folder.expect(&format!("PATH=\"$PWD/bin:$PATH\" '{HABEAS}' {arguments}"), 2, "No permissions to create");
    }
    assert!(!folder.path("ran").exists());
    folder.run("PATH=\"$PWD/bin:$PATH\" habeas audit a.c --static-only", 1);
}

#[test]
fn two_audits_cannot_share_a_folder() {
    let folder = Folder::with(&[("a.c", CLEAN), ("habeas-out/.habeas/lock", "")]);
    let lock = File::open(folder.path("habeas-out/.habeas/lock")).unwrap();
    lock.lock().unwrap();
    folder.expect("habeas audit a.c", 2, "another run of habeas");
}

#[test]
fn an_output_folder_that_came_with_the_project_cannot_reach_other_files() {
    let list = "../a.c\nbugs/../../a.c\nbugs/link/a.c\n";
    let folder = Folder::with(&[("a.c", CLEAN), ("habeas-out/.habeas/bundles", list)]);
    folder.run("mkdir habeas-out/bugs && ln -s ../.. habeas-out/bugs/link && ln -s ../a.c habeas-out/report.html", 0);
    folder.run("habeas audit a.c", 0);
    assert_eq!(folder.read("a.c"), CLEAN);
}
