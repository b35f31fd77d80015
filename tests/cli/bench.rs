//! The benchmark, on a project with one bug in its code and one in a test.

use crate::folder::{BUGGY, Folder};

const TABLE: &str = "habeas-out/bench.csv";

fn labelled_project() -> Folder {
    let settings = "[[project]]\nname = 'p'\npath = 'p'\nbugs = [\n\
                    { kind = 'double-free', file = 'a b.c', functions = ['main'] },\n\
                    { kind = 'memory-leak', file = 'a b.c', functions = ['main'] }]";
    let makefile = "all:\n\tcc 'a b.c' -o program\n\tcc tests/check.c -o check\n";
    let source = BUGGY.replace("if (argc > 1)", "if (argv)");
    Folder::with(&[
        ("p/a b.c", &source),
        ("p/tests/check.c", BUGGY),
        ("p/Makefile", makefile),
        ("pipeline.toml", settings),
    ])
}

#[test]
#[ignore = "needs cppcheck"]
fn every_tool_gets_the_same_units_and_is_scored_alike() {
    let folder = labelled_project();
    let text = folder.run("habeas bench --tools floor,fused,one-core,pinpoint,audit,clang,gcc,cppcheck", 0);
    let rows = folder.rows(TABLE, &["tool", "units", "reports", "confirmed", "labelled_bugs_found", "labelled_bugs"]);
    let stage_one = ["fused", "one-core", "pinpoint"].map(|tool| format!("{tool} 1 1  1 2"));
    let judged = ["audit", "clang", "gcc", "cppcheck"].map(|tool| format!("{tool} 1 1 1 1 2"));
    assert_eq!(rows, [&["floor 1    2".to_owned()], &stage_one[..], &judged].concat());
    assert_eq!(folder.rows("habeas-out/overlap.csv", &["clang"]), ["1"; 6]);
    let is_measured = |cell: &str| cell.parse::<f64>().unwrap() > 0.0;
    assert!(folder.rows(TABLE, &["peak_megabytes"]).iter().all(|cell| is_measured(cell)));
    assert!(is_measured(&folder.rows(TABLE, &["percent_before_z3"])[1]));
    assert!(text.contains("| clang / fused") && text.contains("0 are only fused's, and 0 only pinpoint's"), "{text}");
    assert!(text.contains(&folder.read("habeas-out/bench.md")));
    folder.run("/usr/bin/python3 -c 'import xml.dom.minidom as x; x.parse(\"habeas-out/bench.svg\")'", 0);
}

/// Infer is not packaged, so a script stands in for it. It wants the documented options, and writes Infer's format.
#[test]
fn infer_s_report_is_read_and_judged() {
    let folder = labelled_project();
    folder.write("p/a b.c", BUGGY.replace("        free(text);", "        *text = 1;"));
    let report = r#"[{"bug_type": "USE_AFTER_FREE", "qualifier": "accessing memory that was invalidated by call to `free()` on line 4.",
        "severity": "ERROR", "line": 6, "column": 9, "procedure": "main", "procedure_start_line": 2, "file": "a b.c",
        "bug_trace": [{"level": 0, "filename": "a b.c", "line_number": 4, "column_number": 5, "description": "was invalidated by call to `free()`"}],
        "key": "a b.c|main|USE_AFTER_FREE", "hash": "0", "bug_type_hum": "Use After Free"},
        {"bug_type": "DEAD_STORE", "qualifier": "The value written to `&text` is never used.", "severity": "ERROR", "line": 3,
        "column": -1, "procedure": "main", "procedure_start_line": 2, "file": "a b.c", "bug_trace": [], "key": "", "hash": "1",
        "bug_type_hum": "Dead Store"}]"#;
    folder.write("bin/infer.json", report);
    let infer = "[ \"$1\" != --version ] || exec echo 'Infer version v1.2.0'\n\
                 [ \"$1 $2 $3 $4 $5 $7 $9\" = 'run --keep-going --jobs 1 --compilation-database --project-root --results-dir' ] &&\n\
                 grep -q 'a b.c' \"$6\" && [ -f \"$8/a b.c\" ] && mkdir \"${10}\" && cp \"$0.json\" \"${10}/report.json\"";
    folder.write_script("bin/infer", infer);
    folder.expect("PATH=\"$PWD/bin:$PATH\" habeas bench --tools infer -j1", 0, "infer: Infer version v1.2.0");
    assert_eq!(folder.rows(TABLE, &["warnings", "reports", "confirmed", "labelled_bugs_found"]), ["2 1 1 1"]);
}

#[test]
fn a_rerun_is_measured_after_an_edit_to_a_copy_and_never_to_the_user_s_files() {
    let folder = labelled_project();
    folder.write("loose/a.c", BUGGY);
    folder.write("pipeline.toml", folder.read("pipeline.toml") + "\n[[project]]\nname = 'loose'\npath = 'loose'");
    folder.expect("habeas bench --tools rerun", 0, "rerun on loose: not measured");
    assert_eq!(folder.rows(TABLE, &["project", "tool"]), ["p rerun"]);
    assert_eq!(folder.rows("habeas-out/p/rerun/findings.csv", &["line"]), ["7"]);
    assert_eq!(folder.read("habeas-out/p/build/.habeas/source/a b.c"), folder.read("p/a b.c"));
}

#[test]
fn a_tool_that_fails_or_is_absent_is_named_and_the_rest_is_measured() {
    let folder = labelled_project();
    folder.write_script("bin/gcc", "echo 'error: out of order'; exit 1");
    let text = folder.run("PATH=\"$PWD/bin:/usr/bin\" $(command -v habeas) bench --tools floor,infer,gcc", 2);
    assert!(
        text.contains("FAILED: gcc on p: error: out of order") && text.contains("infer is not installed"),
        "{text}"
    );
    assert_eq!(folder.rows(TABLE, &["tool"]), ["floor"]);
    folder.expect("habeas bench --tools lint", 2, "the tools are floor, fused");
    folder.expect("habeas bench --projects q", 2, "no project called q");
}
