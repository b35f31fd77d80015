//! What a maintainer who receives a bundle does with it.

use serde_json::json;

use crate::folder::Folder;

#[test]
fn libraries_that_no_link_command_names_are_found() {
    let source = "#include <math.h>\n#include <stdlib.h>\n#include <zstd.h>\nint main(int argc, char **argv) {\n    \
        char *text = malloc(8);\n    free(text);\n    if (argc > 1) free(text);\n    \
        return ZSTD_versionNumber() + cos(argc);\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    let database = json!([{"directory": folder.path(""), "file": "a.c", "arguments": ["cc", "-c", "a.c"]}]);
    folder.write("compile_commands.json", database.to_string());
    folder.run("habeas audit compile_commands.json", 1);
    folder.expect(
        "grep fuse-ld habeas-out/bugs/*/run.sh | grep -o -- ' -l[a-z0-9]*' | xargs echo only",
        0,
        "only -lzstd\n",
    );
    folder.expect("habeas-out/bugs/*/run.sh", 1, "double-free");
}

/// Overruns a buffer if a file has `!` among other bytes.
const READER: &str = "#include <stdio.h>\nint main(int argc, char **argv) {\n    char text[64], small[4];\n    \
    FILE *in = argc > 1 ? fopen(argv[1], \"r\") : 0;\n    if (!in) return 2;\n    size_t size = fread(text, 1, 64, in);\n    \
    fclose(in);\n    int at = size > 2 && text[2] == '!' ? 4 : 0;\n    small[at] = 0;\n    return small[0];\n}\n";

#[test]
fn a_report_is_short_and_needs_nothing_of_habeas() {
    let folder = Folder::with(&[("src/a.c", READER)]);
    folder.run("habeas audit src; mv habeas-out/bugs/* bug && rm -r habeas-out", 0);
    assert_eq!(std::fs::read(folder.path("bug/files/a")).unwrap().len(), 3);
    let report = folder.read("bug/README.md");
    assert!(report.contains("`a.c:9`") && report.contains("-fsanitize=") && report.contains("./program a"), "{report}");
    assert!(!report.contains("_start") && !report.contains("my files"), "{report}");
    folder.expect("mv src elsewhere && PATH=/usr/bin:/bin bug/run.sh elsewhere", 1, "out of bounds");
    folder.expect("habeas replay bug", 2, "name them with --source");
    folder.run("echo broken >> elsewhere/a.c; bug/run.sh elsewhere", 2);
}

#[test]
fn a_damaged_bundle_never_passes_for_a_fixed_bug() {
    let folder = Folder::with(&[("src/a.c", READER)]);
    folder.run("habeas audit src", 1);
    for (damage, cause) in [
        ("rm bug/files/a", "lacks its input files/a"),
        ("truncate -s 9 bug/witness.ktest", "witness.ktest is damaged"),
        ("rm bug/witness.ktest; mkfifo bug/witness.ktest", "no file witness.ktest"),
        ("sed -i 's/\"version\":1/\"version\":9/' bug/bundle.json", "has format 9"),
    ] {
        folder.expect(&format!("rm -rf bug; cp -r habeas-out/bugs/* bug; {damage}; habeas replay bug"), 2, cause);
    }
    folder.expect("rm -rf bug; cp -r habeas-out/bugs/* bug; rm bug/files/a; bug/run.sh", 2, "files/a");
}

#[test]
fn a_second_replay_compiles_only_what_changed() {
    let main = "#include \"size.h\"\nint other(void);\nint main(int argc, char **argv) {\n    char small[SIZE];\n    \
        small[argc > 1 ? 4 : 0] = other();\n    return small[0];\n}\n";
    let folder = Folder::with(&[
        ("src/a.c", main),
        ("src/size.h", "#define SIZE 4\n"),
        ("src/b.c", "int other(void) { return 0; }\n"),
    ]);
    let objects = || std::fs::read_dir(folder.path("cache/habeas/objects")).unwrap().count();
    let replay = "XDG_CACHE_HOME=$PWD/cache habeas replay habeas-out/bugs/*";
    folder.run("habeas audit src", 1);
    folder.run(&format!("{replay}; {replay}"), 1);
    assert_eq!(objects(), 2);
    folder.run(&format!("echo '#define SIZE 5' > src/size.h; {replay}"), 0);
    assert_eq!(objects(), 3);
}

#[test]
fn a_finding_names_the_access_that_faulted() {
    let source = "#include <stdlib.h>\nint main(int argc, char **argv) {\n    char *to = calloc(argc, 1), *from = calloc(argc + 9, 1);\n    \
        if (!to || !from) exit(2);\n    to[argc] = from[argc];\n    exit(0);\n}\n";
    let place = json!({"physicalLocation": {"artifactLocation": {"uri": "a.c"}, "region": {"startLine": 5, "startColumn": 16}}});
    let warning = json!({"ruleId": "out-of-bounds", "message": {"text": "`from` is overrun"}, "locations": [place]});
    let folder =
        Folder::with(&[("a.c", source), ("report.sarif", &json!({"runs": [{"results": [warning]}]}).to_string())]);
    folder.run("habeas triage report.sarif a.c", 1);
    assert_eq!(
        folder.rows("habeas-out/findings.csv", &["message"]),
        ["an access lies outside its object, at column 14"]
    );
}

#[test]
fn what_runs_at_exit_is_linked_too() {
    let library = "#include <stdlib.h>\nvoid tidy(void);\n__attribute__((destructor)) static void last(void) { tidy(); }\n\
        void twice(void) {\n    char *text = malloc(1);\n    free(text);\n    free(text);\n}\n";
    Folder::with(&[("a.c", library), ("b.c", "void tidy(void) {}\n")]).run("habeas audit a.c b.c", 1);
}
