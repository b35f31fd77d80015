//! The smaller commands.

use crate::folder::{BUGGY, Folder};

#[test]
fn doctor_tries_the_sanitizer_in_the_sandbox() {
    Folder::with(&[]).expect("habeas doctor", 0, "AddressSanitizer reports a fault");
}

#[test]
fn init_writes_settings_that_work_and_never_replaces_any() {
    let folder = Folder::with(&[("a.c", BUGGY)]);
    folder.expect("habeas init && habeas batch --static-only", 1, "double-free");
    folder.expect("habeas init", 2, "File exists");
}

#[test]
fn explain_knows_the_kinds() {
    let folder = Folder::with(&[]);
    folder.expect("habeas explain double-free", 0, "CWE-415");
    folder.expect("habeas explain leak", 2, "memory-leak");
}

#[test]
fn specs_prints_the_named_function_and_writes_nothing() {
    let folder = Folder::with(&[("a.c", "void set(int *cell) { *cell = 7; }\nvoid other(int *p) { *p = 1; }")]);
    let text = folder.run("habeas specs a.c --function set", 0);
    assert!(text.contains("set(cell)") && !text.contains("other"), "{text}");
    folder.expect("habeas specs a.c --function absent", 2, "no function called absent");
    assert_eq!(folder.run("ls -A", 0), "a.c\n");
}

#[test]
fn the_completions_and_the_manual_cover_the_options() {
    let folder = Folder::with(&[]);
    let complete = "habeas completions bash > c && bash -c '. ./c; COMP_WORDS=(habeas audit --sta); COMP_CWORD=2; \
                    _habeas habeas --sta audit; echo ${COMPREPLY[@]}'";
    folder.expect(complete, 0, "--static-only");
    folder.expect("habeas man", 0, r"\-\-static\-only");
}
