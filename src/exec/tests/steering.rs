//! The search finds the input, and no more of it than the fault needs.

use super::{arguments, check_c};

#[test]
fn numbers_and_words() {
    let witnesses = check_c(
        r#"int main(int argc, char **argv) {
            char *end;
            int width, height;
            if (argc < 3 || strcmp(argv[1], "--port") != 0) return 1;
            assert(strtol(argv[2], &end, 10) != 7319 || *end != '\0'); // reach: assertion-failure
            if (sscanf(argv[2], "%dx%d", &width, &height) == 2)
                assert(width != 640 || height != -480); // reach: assertion-failure
        }"#,
    );
    assert_eq!(arguments(&witnesses[0]), ["--port", "7319"]);
    assert_eq!(arguments(&witnesses[1]), ["--port", "640x-480"]);
}

#[test]
fn files_and_variables_that_the_program_asks_for() {
    let witnesses = check_c(
        r#"int main(int argc, char **argv) {
            char magic[4], line[32];
            const char *mode = getenv("MODE");
            if (!mode || strcasecmp(mode, "fast") != 0 || argc < 2) return 1;
            FILE *file = fopen(argv[1], "r");
            if (!file || fread(magic, 4, 1, file) != 1 || memcmp(magic, "\177ELF", 4) != 0) return 1;
            while (fgets(line, sizeof line, file))
                assert(strcmp(line, "quit\n") != 0); // reach: assertion-failure
        }"#,
    );
    assert!(witnesses[0].environment["MODE"].eq_ignore_ascii_case(b"fast"));
    assert!(witnesses[0].files[&arguments(&witnesses[0])[0]].starts_with(b"\x7fELF"));
}

#[test]
fn options_tables_and_character_classes() {
    check_c(
        r#"static int plain(int x) { return x; }
        static int inverse(int x) { return 100 / x; } // reach: division-by-zero
        static int (*const handlers[4])(int) = {plain, plain, inverse, plain};
        int main(int argc, char **argv) {
            static const struct option options[] = {{"verbose", 0, NULL, 'v'}, {NULL, 0, NULL, 0}};
            int option, verbose = 0;
            while ((option = getopt_long(argc, argv, "qn:", options, NULL)) != -1) {
                if (option == 'v') verbose = 1;
                if (option == 'n' && verbose && ispunct(optarg[0]) && isdigit(optarg[1]))
                    return handlers[optarg[0] & 3](optarg[1] - '7');
            }
        }"#,
    );
}

#[test]
fn loops_run_as_often_as_they_must() {
    check_c(
        r#"int main(int argc, char **argv) {
            int depth = 0, c;
            if (argc > 1)
                for (int row = 1, rows = atoi(argv[1]); row <= rows && rows < 500; row++)
                    assert(row != 100); // reach: assertion-failure
            while ((c = getchar()) == '[' || c == ']') {
                depth += c == '[' ? 1 : -1;
                assert(depth < 20); // reach: assertion-failure
            }
        }"#,
    );
}

#[test]
fn only_the_failures_that_are_needed() {
    let witnesses = check_c(
        r#"static jmp_buf recover;
        static void *take(void) { return malloc(16); }
        int main(void) {
            char *first = take(), *second = take(), *third = take();
            if (setjmp(recover)) {
                free(first); // reach: double-free
                return 1;
            }
            if (!third) {
                free(first); // source
                longjmp(recover, 1);
            }
            if (!first) *second = 0; // reach: null-dereference
        }"#,
    );
    let occurrences = |index: usize| witnesses[index].failures.iter().map(|it| it.occurrence).collect::<Vec<_>>();
    assert_eq!((occurrences(0), occurrences(1)), (vec![3], vec![1, 2]));
}

#[test]
fn symbolic_objects() {
    let witnesses = check_c(
        r#"void klee_make_symbolic(void *, size_t, const char *);
        int main(void) {
            int x;
            klee_make_symbolic(&x, sizeof x, "x");
            assert(x != 42); // reach: assertion-failure
        }"#,
    );
    assert_eq!(witnesses[0].symbolic_objects, [("x".to_owned(), vec![42, 0, 0, 0])]);
}

#[test]
fn a_stack_that_must_outgrow_its_first_block() {
    let witnesses = check_c(
        r#"static int *stack, depth, room = 16;
        static void push(void) {
            if (depth == room) stack = realloc(stack, (room *= 2) * sizeof *stack);
            stack[depth++] = 0; // reach: null-dereference
        }
        int main(void) {
            char text[512];
            size_t length = fread(text, 1, sizeof text, stdin);
            if (!(stack = malloc(room * sizeof *stack))) return 1;
            for (size_t i = 0; i < length && text[i] == '('; i++) push();
        }"#,
    );
    assert_eq!((&witnesses[0].stdin[..], &*witnesses[0].failures[0].function), (&[b'('; 17][..], "realloc"));
}

#[test]
fn a_binary_format_with_an_option_and_an_optional_table() {
    check_c(
        r#"static int byte(void) { int c = getchar(); if (c == EOF) exit(1); return c; }
        int main(int argc, char **argv) {
            int is_strict = argc > 1 && strcmp(argv[1], "-s") == 0, records = 0, sum = 0;
            for (const char *magic = "\x89PICT\r\n"; *magic; magic++)
                if (byte() != (unsigned char)*magic) return 1;
            int has_table = 0;
            if (byte() & 0x80)
                for (has_table = 1; sum < 6; sum++) byte();
            for (int type; (type = byte()) != ';'; records++) {
                if (type != ',') return 1;
                for (int length; (length = byte()) != 0;)
                    while (length--) byte();
            }
            if (is_strict && has_table) assert(records < 2); // reach: assertion-failure
        }"#,
    );
}
