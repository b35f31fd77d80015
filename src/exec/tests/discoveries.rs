//! Faults that no candidate names.

use std::collections::BTreeMap;

use super::{BUDGET, Marked};
use crate::exec::{Executor, Plan};
use crate::finding::{Entry, Place, Witness};
use crate::library::Library;
use crate::llvm::testing::function_named;

/// With no candidates, the search must find exactly the marked faults.
fn discover(source: &str) {
    let (marked, library) = (Marked::new("main.c", source), Library::new(&BTreeMap::new()));
    let seed = Witness::new(Entry::Main { function: function_named(&marked.program, "main"), arguments: Vec::new() });
    let discoveries = Executor::new(&marked.program, &library)
        .explore(Plan { seeds: &[seed], samples: &[], candidates: &[], budget: BUDGET })
        .discoveries;
    let found: Vec<_> = discoveries.iter().map(|it| (Place::of(&marked.program, it.sink).line, it.kind)).collect();
    let expected: Vec<_> = marked.candidates().iter().map(|(_, it)| (it.place.line, it.kind)).collect();
    assert_eq!(found, expected);
}

#[test]
fn faults_that_need_a_failure_or_a_value() {
    discover(
        r#"static int table[10];
        int main(int argc, char **argv) {
            char path[64], *name = malloc(8);
            name[0] = 0; // reach: null-dereference
            free(name);
            if (argc == 2) return 100 / (atoi(argv[1]) - 77); // reach: division-by-zero
            if (argc == 3 && atoi(argv[2]) > 0) return table[atoi(argv[2]) % 11]; // reach: out-of-bounds
            if (argc == 4) remove(argv[1]);
            if (argc < 5) return 0;
            snprintf(path, sizeof path, "cache/%s", argv[1]);
            remove(path); // reach: path-traversal
        }"#,
    );
}

#[test]
fn a_leak_lies_in_the_function_that_loses_it() {
    discover(
        r#"static char *make(void) { return calloc(1, 8); }
        static int connect_to(void) { return open("settings", O_RDONLY); }
        static char *pass_on(void) { return make(); }
        static void use(int forgets) {
            char *kept = pass_on(); // reach: memory-leak
            int descriptor = connect_to(); // reach: resource-leak
            if (forgets) return;
            free(kept);
            close(descriptor);
        }
        int main(int argc, char **argv) { use(argc == 3); }"#,
    );
}
