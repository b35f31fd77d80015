//! Verdicts, bundles, KLEE tests and triage.

use serde_json::json;

use crate::folder::{BUGGY, Folder};

/// The verdict and reason that `habeas triage` gives a warning of `kind` on the line of a library marked `HERE`.
/// A source that has `::` in it is C++.
fn verdict(kind: &str, source: &str) -> String {
    let line = source.lines().position(|line| line.contains("HERE")).unwrap() + 1;
    let name = if source.contains("::") { "a.cpp" } else { "a.c" };
    let place = json!({"physicalLocation": {"artifactLocation": {"uri": name}, "region": {"startLine": line}}});
    let report =
        json!({"runs": [{"results": [{"ruleId": kind, "message": {"text": "warning"}, "locations": [place]}]}]});
    let source =
        format!("#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#line 1\n{source}");
    let folder = Folder::with(&[(&format!("lib/{name}"), &source), ("report.sarif", &report.to_string())]);
    folder.run("habeas triage report.sarif lib || test $? = 1", 0);
    folder.rows("habeas-out/findings.csv", &["verdict", "reason"]).remove(0)
}

#[track_caller]
pub(crate) fn expect_verdict(kind: &str, source: &str, expected: &str, because: &str) {
    let verdict = verdict(kind, source);
    assert!(verdict.starts_with(expected) && verdict.contains(because), "{verdict}");
}

#[test]
fn a_driver_does_not_supply_the_fault() {
    let unchecked = "static int table[4];\nint get(int i) { return table[i]; } // HERE";
    expect_verdict("out-of-bounds", unchecked, "undecided", "never checks");
    let looped = "static int table[4];\nvoid fill(int n) {\nfor (int i = 0; i < n; i++)\ntable[i] = 1; // HERE\n}";
    expect_verdict("out-of-bounds", looped, "conditional", "does not check");
    let callback = "void each(void (*visit)(int)) {\nvisit(1); // HERE\n}";
    expect_verdict("null-dereference", callback, "undecided", "");
    let unmeasured = "void digest(unsigned char *out) {\nout[300] = 0; // HERE\n}";
    expect_verdict("out-of-bounds", unmeasured, "undecided", "the driver's `out`");
    expect_verdict(
        "invalid-free",
        "void adopt(char *text) {\nfree(text); // HERE\n}",
        "undecided",
        "the driver's `text`",
    );
    expect_verdict("assertion-failure", "void set(int n) {\nassert(n < 9); // HERE\n}", "undecided", "precondition");
    expect_verdict("format-string", "void say(const char *text) {\nprintf(text); // HERE\n}", "undecided", "format");
    expect_verdict("memory-leak", "char *make(void) {\nreturn malloc(4); // HERE\n}", "undecided", "");
}

#[test]
fn a_value_that_is_checked_and_wrongly_accepted_is_fair() {
    let source = "static int table[4];\nint get(int i) {\nif (i < 0 || i > 4) return 0;\nreturn table[i]; // HERE\n}";
    expect_verdict("out-of-bounds", source, "confirmed", "out of bounds");
}

#[test]
fn made_up_state_is_only_conditional() {
    let source = "struct s { int *p; int mode; };\nstatic int use(struct s *s) {\nint *q = s->mode == 7 ? 0 : s->p;\n\
                  return *q; // HERE\n}\nint api(void) { int x = 0; struct s s = {&x, 0}; return use(&s); }\n\
                  int (*hook)(struct s *) = use;";
    expect_verdict("null-dereference", source, "conditional", "made up");
}

#[test]
fn an_object_that_the_project_always_prepares_is_not_used_fresh() {
    let source = "struct q { int *top; int cell; };\nstruct q *q_new(void) { return calloc(1, sizeof(struct q)); }\n\
                  void q_push(struct q *q) { q->top = &q->cell; }\nint q_peek(struct q *q) { return *q->top; } // HERE\n\
                  int q_echo(struct q *q) { q_push(q); return q_peek(q); }";
    expect_verdict("null-dereference", source, "conditional", "on a new object");
}

#[test]
fn an_object_with_many_functions_may_have_rules_that_no_caller_shows() {
    let source = "struct q { int *top; };\nstruct q *q_new(void) { return calloc(1, sizeof(struct q)); }\n\
                  int q_peek(struct q *q) { return *q->top; } // HERE\n";
    expect_verdict("null-dereference", source, "confirmed", "");
    let others: String =
        (0..12).map(|n| format!("void q_push{n}(struct q *q, int *cell) {{ q->top = cell; }}\n")).collect();
    expect_verdict("null-dereference", &format!("{source}{others}"), "conditional", "on a new object");
}

#[test]
fn a_leak_needs_the_destructor_to_have_run() {
    let source = "struct s { char *state; };\nvoid s_init(struct s *s) {\ns->state = malloc(4); // HERE\n}\n\
                  void s_end(struct s *s) { free(s->state); }\n";
    expect_verdict("memory-leak", source, "undecided", "");
    let forgetful = source.replace("free(s->state)", "s->state = 0");
    expect_verdict("memory-leak", &forgetful, "confirmed", "");
    let shallow = "#include <stdlib.h>\nstruct s { char *state; };\nstruct s *s_new(void) {\n\
                   struct s *s = malloc(sizeof *s);\nif (s) s->state = malloc(4);\nreturn s;\n}\n\
                   void s_free(struct s *s) { free(s); }\n";
    Folder::with(&[("a.c", shallow)]).expect("habeas audit a.c", 1, "s_new, s_free");
}

#[test]
fn what_main_holds_at_the_end_is_not_reported_unasked() {
    let source = "#include <stdlib.h>\nint main(void) {\n    char *all[4];\n    \
                  for (int i = 0; i < 4; i++) all[i] = malloc(1);\n    exit(!all[0]);\n}\n";
    Folder::with(&[("a.c", source)]).run("habeas audit a.c", 0);
}

#[test]
fn the_destructor_runs_after_a_call_that_failed() {
    let source = "#include <stdlib.h>\nstruct s { char *text; };\nvoid s_init(struct s *s) { s->text = 0; }\n\
                  int s_grow(struct s *s) { s->text = malloc(1); if (!malloc(1)) { free(s->text); return -1; } exit(0); }\n\
                  void s_destroy(struct s *s) { free(s->text); }\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run("habeas audit a.c", 1);
    let rows = folder.rows("habeas-out/findings.csv", &["kind", "verdict", "entry"]);
    assert!(rows.contains(&"double-free confirmed s_init, s_grow, s_destroy".to_owned()), "{rows:?}");
}

#[test]
fn only_a_proof_for_every_caller_refutes() {
    let program =
        "int main(int argc, char **argv) {\nint x = 0, *p = argc > 1 ? &x : 0;\nif (argc > 2)\nreturn *p; // HERE\n}";
    expect_verdict("null-dereference", program, "refuted", "");
    expect_verdict("null-dereference", &program.replace("main", "api"), "refuted", "whatever its arguments");
    let public = "int get(int *p) {\nreturn *p; // HERE\n}\nint use(void) { int x = 0; return get(&x); }";
    expect_verdict("null-dereference", public, "undecided", "");
    expect_verdict("null-dereference", &format!("static {public}"), "refuted", "runs only under `use`");
}

#[test]
fn a_quoted_argument_is_no_injection() {
    let source = "int main(int argc, char **argv) {\nchar line[64];\nif (argc < 2 || strchr(argv[1], '\\'')) return 2;\n\
                  snprintf(line, sizeof line, \"echo '%.20s'\", argv[1]);\nreturn system(line); // HERE\n}";
    expect_verdict("command-injection", source, "undecided", "");
    expect_verdict("command-injection", &source.replace("'%.20s'", "%.20s"), "confirmed", "");
}

const UNCHECKED: &str = "#include <stdlib.h>\n#include <string.h>\nint main(int argc, char **argv) {\n    \
    char *text = malloc(8);\n    strcpy(text, \"hi\");\n    free(text);\n    return 0;\n}\n";

#[test]
fn a_bundle_moves_and_tells_whether_a_patch_works() {
    let moved = format!(
        "#include <stdlib.h>\nstatic void *kept;\n__attribute__((constructor)) void f(void) {{ kept = malloc(1); }}\n{UNCHECKED}"
    );
    let fixed = UNCHECKED.replace("    strcpy", "    if (!text) return 1;\n    strcpy");
    let folder =
        Folder::with(&[("old/a.c", UNCHECKED), ("moved/a.c", &moved), ("fixed/a.c", &fixed), ("other/b.c", "")]);
    folder.run("habeas audit old", 1);
    assert_eq!(folder.rows("habeas-out/findings.csv", &["verdict", "injected"]), ["confirmed malloc at a.c:4"]);
    folder.run("mv habeas-out/bugs/* 'my bug' && rm -r habeas-out && shellcheck 'my bug/run.sh'", 0);
    folder.run("cd 'my bug' && clang-19 -Wall -Wextra -Werror -fsyntax-only runtime/hooks.c", 0);

    folder.expect("'my bug/run.sh'", 1, "SEGV");
    folder.expect("'my bug/run.sh' fixed", 0, "did not happen");
    folder.run("'my bug/run.sh' other", 2);
    folder.expect("habeas replay 'my bug'", 1, "a.c:5");
    folder.expect("habeas replay 'my bug' --source moved", 1, "a.c:8");
    folder.expect("habeas replay 'my bug' --source fixed", 0, "does not happen");
    folder.expect("habeas replay 'my bug' --source other", 2, "none of the bundle's sources");
    folder.expect("echo { > 'my bug/bundle.json'; habeas replay 'my bug'", 2, "bundle.json is damaged");
    folder.expect("habeas replay old", 2, "not a usable bundle");
}

#[test]
fn a_known_run_gets_where_the_executor_does_not() {
    let source = "#include <stdlib.h>\nint main(int argc, char **argv) {\n    if (argc < 2) return 2;\n    \
        for (int i = 0; i < 6000; i++) for (int j = 0; j < 6000; j++) {}\n    \
        puts(argv[1]);\n    char *text = malloc(8);\n    text[0] = 0;\n    free(text);\n}\n";
    let folder = Folder::with(&[("a.c", source), ("pipeline.toml", "runs = ['./a x']")]);
    folder.run("habeas audit a.c --settings /dev/null", 0);
    folder.run("habeas audit a.c", 1);
    assert_eq!(folder.rows("habeas-out/findings.csv", &["verdict", "line"]), ["confirmed 7"]);
    folder.expect("echo \"runs = ['./a | less']\" > pipeline.toml; habeas audit a.c", 2, "one command");
}

const ANSWER: &str = "#include <assert.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n    \
    if (argc > 1) assert(atoi(argv[1]) != 42);\n}\n";
const SYMBOLIC: &str = "#include <assert.h>\n#include <stdlib.h>\n#include <klee/klee.h>\nint main(int argc, char **argv) {\n    \
    int n;\n    klee_make_symbolic(&n, sizeof n, \"n\");\n    assert(n + (argc > 1 ? atoi(argv[1]) : 0) != 42);\n}\n";

fn ktest(argument: &str, objects: &[(&str, &[u8])]) -> Vec<u8> {
    let first = [argument.as_bytes(), b"\0"].concat();
    let objects = [("arg00", &first[..])].into_iter().chain(objects.iter().copied());
    let objects = objects.map(|(name, bytes)| (name.into(), bytes.into())).collect();
    habeas::witness::KTest { arguments: vec![b"a.bc".into(), b"--sym-arg".into(), b"3".into()], objects }.to_bytes()
}

#[test]
fn klee_tests_feed_arguments_and_objects_in_one_run() {
    let folder = Folder::with(&[("answer.c", ANSWER), ("symbolic.c", SYMBOLIC)]);
    let cache = tempfile::tempdir().unwrap();
    let flags = format!("$(XDG_CACHE_HOME={} habeas runtime --cflags --libs)", cache.path().display());
    folder.run(&format!("clang-19 answer.c -o answer && clang-19 symbolic.c {flags} -o symbolic"), 0);
    folder.run(&format!("clang-19 -Wall -Wextra -Werror -fsyntax-only {}/habeas/*/klee.c", cache.path().display()), 0);
    for (argument, status) in [("42", 1), ("+42", 1), ("\x0b42", 1), ("41", 0)] {
        folder.write("a.ktest", ktest(argument, &[]));
        folder.run("habeas replay --ktest a.ktest -- ./answer", status);
    }
    folder.expect("habeas replay --ktest a.ktest -- ./symbolic", 2, "no object is left");
    folder.write("a.ktest", ktest("40", &[("n", &[2, 0, 0, 0])]));
    folder.expect("habeas replay --ktest a.ktest -- ./symbolic", 1, "Assertion");
    folder.expect("head -c 30 a.ktest > cut; habeas replay --ktest cut -- ./answer", 2, "cut short");
    folder.expect("truncate -s 1G big; habeas replay --ktest big -- ./answer", 2, "larger than");

    for program in ["answer", "symbolic"] {
        folder.run(&format!("habeas audit {program}.c"), 1);
        folder.expect(&format!("habeas replay --ktest habeas-out/bugs/*/witness.ktest -- ./{program}"), 1, "Assertion");
        folder.run("habeas-out/bugs/*/run.sh", 1);
    }
}

#[test]
fn triage_takes_clangs_warnings_and_our_own() {
    let folder = Folder::with(&[("src/a.c", &format!("{BUGGY}void dead(int x) {{ x = 1; }}\n")), ("other/b.c", BUGGY)]);
    folder.run("clang-19 --analyze --analyzer-output sarif -o report.sarif src/a.c", 0);
    folder.expect("habeas triage report.sarif src", 1, "`deadcode.DeadStores` has no verdict");
    let columns = ["kind", "verdict", "line", "source_line"];
    assert_eq!(folder.rows("habeas-out/findings.csv", &columns), ["double-free confirmed 6 4"]);
    folder.run("habeas audit src --static-only; habeas triage habeas-out/candidates.jsonl src", 1);
    assert_eq!(folder.rows("habeas-out/findings.csv", &columns), ["double-free confirmed 6 4"]);
    folder.expect("habeas triage report.sarif other", 2, "about other sources");
    folder.expect("cp -r src new; echo >> new/a.c; habeas triage report.sarif new", 2, "differ in size");
    folder.expect("head -c 300 report.sarif > cut.sarif; habeas triage cut.sarif src", 2, "EOF while parsing");
    folder.expect("habeas triage src/a.c src", 2, "is not SARIF");
}

#[test]
fn a_search_gets_where_the_executor_does_not() {
    let source = "#include <stdio.h>\nint main(void) {\n    char text[4] = \"\";\n    int x, *p = 0;\n    \
        double sum = 0;\n    for (int i = 0; i < 4; i++) sum += getchar() * 0.5;\n    __asm__(\"\" : \"+x\"(sum));\n    \
        if (sum < 300) p = &x;\n    *p = text[0];\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run("habeas audit a.c", 0);
    folder.expect("habeas audit a.c --search 2", 1, "after a search of 2 s");
    folder.run("habeas-out/bugs/*/run.sh", 1);
}

#[test]
fn a_fault_that_no_candidate_predicted_is_reported() {
    let source = "#include <stdlib.h>\nstatic char *name;\nstatic void drop(void) { free(name); }\n\
        int main(void) {\n    name = malloc(1);\n    atexit(drop);\n    free(name);\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run("habeas audit a.c", 1);
    let columns = ["kind", "verdict", "line", "source_line"];
    assert_eq!(folder.rows("habeas-out/findings.csv", &columns), ["double-free confirmed 3 7"]);
    folder.run("echo \"checkers = ['memory-leak']\" > pipeline.toml; habeas audit a.c", 0);
}

#[test]
fn a_warning_on_a_call_is_not_refuted_while_the_callee_faults() {
    let source = "struct s { int *p; };\nstatic int use(struct s *s) { return *s->p; }\n\
                  int api(void) { struct s s = {0};\nreturn use(&s); // HERE\n}";
    expect_verdict("null-dereference", source, "undecided", "");
}

#[test]
fn an_audit_of_named_files_takes_no_sample_from_beside_them() {
    let source = "#include <stdio.h>\nint main(void) { unsigned sum = 0; int c, zero = 0;\n\
                  while ((c = getchar()) != EOF) sum = (float)(sum % 65521) * 31 + c;\n\
                  return sum == SUM ? 1 / zero : 0; }\n";
    let secret = "a private note";
    let sum = secret.bytes().fold(0, |sum, byte| sum % 65521 * 31 + u32::from(byte));
    let source = source.replace("SUM", &sum.to_string()).replace("!= EOF", "!= EOF && c > 31");
    let folder = Folder::with(&[("a.c", &source), ("pictures/note.txt", secret)]);
    folder.run("habeas audit . --out whole; grep -rq 'a private note' whole/bugs", 0);
    folder.run("habeas audit a.c --out named; ! grep -rqs 'a private note' named/bugs", 0);
}
