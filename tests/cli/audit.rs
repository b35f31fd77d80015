//! Each form of input, and what an audit leaves in its folder.

use crate::folder::{BUGGY, CLEAN, Folder};

const FINDINGS: &str = "habeas-out/findings.csv";
const WHAT: [&str; 4] = ["verdict", "kind", "file", "line"];

#[test]
fn every_form_of_input_confirms_the_same_bug() {
    let database =
        r#"[{"directory": ".", "file": "a b.c", "arguments": ["ccache", "gcc", "-fconserve-stack", "-c", "a b.c"]}]"#;
    let folder = Folder::with(&[("a b.c", BUGGY), ("compile_commands.json", database)]);
    folder.write("Makefile", "all:\n\tcc -o program 'a b.c'\n");
    let mut ids = Vec::new();
    for input in ["'a b.c'", "compile_commands.json", ".", "-- make"] {
        folder.run(&format!("habeas audit {input}"), 1);
        assert_eq!(folder.rows(FINDINGS, &WHAT), ["confirmed double-free a b.c 6"], "{input}");
        ids.extend(folder.rows(FINDINGS, &["id"]));
    }
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
}

#[test]
fn bitcode_is_audited_as_text_or_binary() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    folder.run("clang-19 -g -emit-llvm -c a.c && clang-19 -g -emit-llvm -S a.c", 0);
    for file in ["a.bc", "a.ll"] {
        folder.run(&format!("habeas audit {file}"), 1);
        assert_eq!(folder.rows(FINDINGS, &WHAT), ["confirmed double-free a.c 6"], "{file}");
    }
}

#[test]
fn a_build_that_was_configured_beforehand_is_captured_once() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(p src/a.c)";
    let folder = Folder::with(&[("src/a.c", BUGGY), ("CMakeLists.txt", lists)]);
    folder.run("cmake -B build -DCMAKE_C_COMPILER=/usr/bin/cc && cd build && habeas audit --static-only -- make", 1);
    assert_eq!(folder.rows("build/habeas-out/findings.csv", &WHAT), ["candidate double-free src/a.c 6"]);
    folder.expect("habeas audit -- cmake --build build", 2, "already built");
}

#[test]
fn the_terminal_shows_the_source_and_a_command_that_reproduces() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    let text = folder.run("habeas audit a.c --out 'my out'", 1);
    assert!(
        text.contains("confirmed[double-free]") && text.contains("free(text);") && !text.contains('\x1b'),
        "{text}"
    );
    let command = text.lines().find_map(|line| line.split_once("reproduce: ")).unwrap().1;
    folder.expect(&format!("! {command}"), 0, "double-free");
    let attachments = &folder.json("my out/findings.json")["findings"][0]["attachments"];
    assert!(attachments[0]["name"] == "Arguments" && attachments[1]["text"].as_str().unwrap().contains("double-free"));
}

#[test]
fn a_source_saved_on_windows_gives_the_same_findings() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    folder.run("habeas audit a.c --static-only --out clean", 1);
    folder.write("a.c", [b"\xef\xbb\xbf", BUGGY.replace('\n', "\r\n").as_bytes(), b"/* caf\xe9 */"].concat());
    folder.run("habeas audit a.c --static-only", 1);
    assert_eq!(folder.read(FINDINGS), folder.read("clean/findings.csv"));
}

#[test]
fn results_do_not_depend_on_the_number_of_jobs() {
    let folder = Folder::with(&[]);
    for sample in ["inifile", "tally"] {
        for jobs in [1, 2] {
            folder.run(
                &format!("habeas audit '{}/tests/samples/{sample}' -j{jobs} --out {jobs}", env!("CARGO_MANIFEST_DIR")),
                1,
            );
        }
        folder.run(
            "for f in findings.csv guesses.csv candidates.jsonl findings.sarif; do diff 1/$f 2/$f || exit; done",
            0,
        );
    }
}

#[test]
fn a_rerun_removes_stale_bundles_but_not_the_user_s_files() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    folder.run("habeas audit a.c", 1);
    let bundle = format!("habeas-out/{}", folder.rows(FINDINGS, &["bundle"])[0]);
    folder.write(&format!("{bundle}/notes.txt"), "mine");
    folder.write("habeas-out/notes.txt", "mine");
    folder.write("a.c", CLEAN);
    folder.expect("habeas audit a.c", 0, "no findings");
    assert_eq!(folder.run(&format!("ls -A {bundle}; cat habeas-out/notes.txt"), 0), "notes.txt\nmine");
}

#[test]
fn only_findings_that_are_not_in_the_baseline_fail() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    folder.run("habeas audit --static-only --out old", 1);
    folder.write("a.c", format!("\n\n{BUGGY}"));
    folder.run("habeas audit --static-only --baseline old", 0);
    assert_eq!(folder.rows(FINDINGS, &["line", "waived"]), ["8 baseline"]);
    folder.write("b.c", BUGGY);
    folder.expect("habeas audit --static-only --baseline old", 1, "b.c:");
}

#[test]
fn a_comment_with_a_reason_waives_a_finding() {
    let commented =
        |comment: &str| BUGGY.replace("if (argc > 1)\n", &format!("if (argc > 1)\n// habeas: ignore {comment}\n"));
    let folder = Folder::with(&[("a.c", &commented("double-free never given arguments"))]);
    folder.run("habeas audit a.c --static-only", 0);
    assert_eq!(folder.rows(FINDINGS, &["waived"]), ["ignored: never given arguments"]);
    folder.write("a.c", commented("double-free"));
    folder.expect("habeas audit a.c --static-only", 1, "needs a reason");
}

#[test]
fn settings_choose_kinds_and_paths_and_add_models() {
    let pooled = "char *take(int); void give(char *);\nvoid f(void) {\n char *p = take(1);\n give(p);\n give(p);\n}\n";
    let folder = Folder::with(&[("pooled.c", pooled), ("vendor/a.c", BUGGY)]);
    let models =
        "exclude = ['vendor']\n[models]\ntake = { acquires = { size = [0] } }\ngive = { releases = { arg = 0 } }";
    folder.write("pipeline.toml", models);
    folder.run("habeas audit --static-only", 1);
    assert_eq!(folder.rows(FINDINGS, &WHAT), ["candidate double-free pooled.c 5"]);
    folder.write("other.toml", "checkers = ['format-string']");
    folder.run("habeas audit --static-only --settings other.toml", 0);
}

#[test]
fn one_unchecked_allocation_is_one_bug_wherever_it_is_used() {
    let source = "#include <stdlib.h>\nstatic int *make(void) { return malloc(8); }\n\
                  static void set(int *p) { *p = 1; }\nstatic void reset(int *p) { *p = 0; }\n\
                  int *one(int n) {\n int *p = make();\n if (n == 1) set(p);\n if (n == 2) reset(p);\n if (n == 3) *p = 3;\n return p;\n}\n\
                  int *other(void) {\n int *p = make();\n *p = 4;\n return p;\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run("habeas audit --static-only", 1);
    assert_eq!(folder.rows(FINDINGS, &["line"]), ["3", "4", "9", "14"]);
    let ids = folder.rows(FINDINGS, &["id"]);
    assert_eq!(folder.rows(FINDINGS, &["cause"]), [0, 0, 0, 3].map(|row| ids[row].clone()));
}

#[test]
fn an_untidy_database_gives_one_confirmed_finding() {
    let entry = |file: &str, command: &str| serde_json::json!({"directory": ".", "file": file, "command": command});
    let database = serde_json::json!([
        entry("my src/a.c", "ccache gcc -fconserve-stack -Wlogical-op @'my flags' -c 'my src/a.c'"),
        entry("link/a.c", "/usr/bin/ccache cc -O2 -DSIZE=8 -c link/a.c"),
        entry("alias.c", "cc -D SIZE=8 -c alias.c -o other.o"),
    ]);
    let folder = Folder::with(&[("my flags", "-DSIZE=8\r\n")]);
    folder.write(
        "my src/a.c",
        [b"\xef\xbb\xbf/* caf\xe9 */", BUGGY.replace('8', "SIZE").replace('\n', "\r\n").as_bytes()].concat(),
    );
    folder.write("compile_commands.json", format!("\u{feff}{database:#}").replace('\n', "\r\n"));
    folder.run("ln -s 'my src' link && ln -s 'my src/a.c' alias.c && ln -s . here", 0);
    folder.run("habeas audit here/compile_commands.json", 1);
    assert_eq!(folder.rows(FINDINGS, &WHAT), ["confirmed double-free my src/a.c 6"]);
    assert_eq!(folder.json("habeas-out/summary.json")["units"]["total"], 1);
}

#[test]
fn stored_outputs_carry_their_format_s_version_and_another_is_refused() {
    let folder = Folder::with(&[("p/a.c", BUGGY), ("pipeline.toml", "[[project]]\nname = 'p'\npath = 'p'")]);
    folder.run("habeas batch --static-only", 1);
    for name in ["summary.json", "p/summary.json", "p/candidates.jsonl"] {
        assert_eq!(folder.json(&format!("habeas-out/{name}"))["format_version"], 1, "{name}");
    }
    folder.run(
        "sed -i 's/\\(\"format_version\": *\\)1/\\199/' habeas-out/p/summary.json habeas-out/p/candidates.jsonl",
        0,
    );
    folder.expect("habeas batch --merge", 2, "its format is version 99");
    folder.expect("habeas triage habeas-out/p/candidates.jsonl p --out other", 2, "its format is version 99");
}
