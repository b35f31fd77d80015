//! A fault is impossible only after every path was run exactly.

use super::check_c;

#[test]
fn a_finite_program_is_settled() {
    check_c(
        r#"int main(int argc, char **argv) {
            static const int sizes[4] = {1, 2, 4, 8};
            int count = argc > 1 ? atoi(argv[1]) : 3;
            char *copy = argc > 2 ? strdup(argv[2]) : NULL;
            if (count < 1 || count > 4) return 1;
            if (copy && copy[0] == '#') return *copy; // impossible: null-dereference
            printf("%d %s\n", 100 / count, argv[0]); // impossible: division-by-zero
            free(copy); // impossible: double-free
        }"#,
    );
}

#[test]
fn an_unbounded_loop_is_not() {
    check_c(
        r#"int main(void) {
            long count = 0;
            while (getchar() != EOF) count++;
            assert(count != 50000000); // open: assertion-failure
        }"#,
    );
}

#[test]
fn nor_is_anything_that_the_search_cannot_vary() {
    for condition in [
        "time(NULL) == 5",
        "rand() == 5",
        "argv[0][0] == 'x'",
        "printf(\"x\") < 0",
        "isatty(0)",
        "getchar() * 0.5 == 30.0",
        "unknown()",
        "argc > 1 && atoi(argv[1]) != (argv[1][1] = 0, atoi(argv[1]))",
        "fopen(\"/etc/passwd\", \"r\")",
    ] {
        check_c(&format!(
            "int unknown(void);
            int main(int argc, char **argv) {{
                assert(!({condition})); // open: assertion-failure
            }}"
        ));
    }
}
