//! What the prover can show, each beside the nearest program of which it is false.

use super::{check, check_cpp, check_files};

#[test]
fn correlated_branches() {
    let proofs = check(
        "int f(int n) {
            int x, *p = 0;
            if (n > 3) p = &x;
            if (n > 5)
                *p = 1; // safe: null-dereference
            if (n > 2)
                *p = 2; // bug: null-dereference
            return 0;
        }
        size_t items(size_t size, size_t count, size_t got) {
            size_t length = size * count;
            return length ? got / size : 0; // safe: division-by-zero
        }",
    );
    assert_eq!(
        proofs[0].reason,
        "no null pointer is used here in any run of `f`, whatever its arguments and memory; \
         the proof uses the tests at line 15 and line 16"
    );
}

#[test]
fn all_callers() {
    let proofs = check(
        "struct buffer { char *text; int used; };
        static int peek(struct buffer *b) { return b->used; } // safe: null-dereference
        static int middle(struct buffer *b) { return peek(b) + 1; }
        int one(void) { struct buffer b = {0}; return middle(&b); }
        int two(struct buffer *b) { return b ? peek(b) : 0; }
        static int ratio(int a, int b) { return a / b; } // bug: division-by-zero
        int three(int a) { return ratio(a, 2); }
        int four(int a) { return ratio(2, a); }
        int open_to_all(int *p) { return *p; } // bug: null-dereference
        int five(void) { int x = 0; return open_to_all(&x); }",
    );
    assert!(proofs[0].reason.contains("`peek`, which runs only under `one` and `two`"), "{}", proofs[0].reason);
}

#[test]
fn handlers_that_exit() {
    check_files(&[
        (
            "a.c",
            "void fail(int); void warn(int); int table[8];
            int f(unsigned n) { if (n >= 8) fail(1);
                return table[n]; } // safe: out-of-bounds
            int g(unsigned n) { if (n >= 8) warn(1);
                return table[n]; } // bug: out-of-bounds",
        ),
        ("b.c", "void fail(int n) { fprintf(stderr, \"%d\", n); exit(3); } void warn(int n) { if (!n) exit(3); }"),
    ]);
}

#[test]
fn loop_invariants() {
    check(
        "void counted(int n) {
            char a[100];
            if (n > 100) return;
            for (int i = 0; i < n; i++)
                a[i] = 0; // safe: out-of-bounds
            for (int i = 0; i <= n; i++)
                a[i] = 0; // bug: out-of-bounds
        }
        void walked(size_t n) {
            if (n > 1000000) return;
            int *a = malloc(n * sizeof *a);
            if (!a) return;
            for (int *p = a; p < a + n; p++)
                *p = 0; // safe: out-of-bounds
        }
        void filled(int in) {
            char buffer[512];
            ssize_t got;
            for (size_t used = 0; (got = read(in, buffer + used, 512 - used)) > 0;) // safe: out-of-bounds
                used += got;
        }
        int stacked(void) {
            int stack[16], depth = 0, c;
            while ((c = getchar()) != EOF)
                if (c == '(' && depth < 16)
                    stack[depth++] = c; // safe: out-of-bounds
                else if (c == ')' && depth > 0)
                    c = stack[--depth]; // safe: out-of-bounds
                else if (c == ']')
                    c = stack[depth]; // bug: out-of-bounds
            return depth;
        }
        int flagged(int *values, int n) {
            int *best = 0, found = 0;
            if (!values) return 0;
            for (int i = 0; i < n; i++)
                if (values[i] > 0) best = values + i, found = 1;
            if (found)
                return *best; // safe: null-dereference
            return n > 0 ? *best : 0; // bug: null-dereference
        }",
    );
}

#[test]
fn unset_variables() {
    check(
        "static int parse(const char *s, int *out) { if (!*s) return 0; *out = *s; return 1; }
        int f(const char *s, int *table) {
            int n; // declared
            if (parse(s, &n))
                return table[n]; // safe: uninitialized-read
            return table[n]; // bug: uninitialized-read
        }
        int g(int n) {
            int last, a[4];
            for (int i = 0; i < 4; i++) a[i] = i;
            if (n < 1) return 0;
            int i = 0;
            do last = i; while (++i < n);
            return last + a[3]; // safe: uninitialized-read
        }",
    );
}

#[test]
fn releases() {
    check(
        "void f(int n) {
            char *p = malloc(4), local[4];
            if (!p) return;
            if (n) { free(p); p = 0; }
            puts(\"x\");
            if (!n)
                p[0] = 0; // safe: use-after-free
            free(p); // safe: double-free
            free(p); // bug: double-free
            p = n > 4 ? malloc(n) : local;
            if (p != local)
                free(p); // safe: invalid-free
            if (n > 3)
                free(p); // bug: invalid-free
        }",
    );
}

#[test]
fn leaks() {
    let proofs = check(
        "struct box { char *name; int fd; };
        static char *make(void) { return malloc(4); }
        int freed(int n) {
            char *p = make(); // safe: memory-leak
            if (n) { free(p); return 1; }
            free(p);
            return 0;
        }
        int stored(struct box *b) {
            int fd = open(\"x\", 0); // safe: resource-leak
            if (fd < 0) return -1;
            b->fd = fd;
            return 0;
        }
        struct box *owned(void) {
            struct box *b = malloc(sizeof *b);
            if (!b) return 0;
            b->name = make(); // safe: memory-leak
            return b;
        }
        void in_loop(int n) {
            for (int i = 0; i < n; i++) {
                FILE *f = fopen(\"x\", \"r\"); // safe: resource-leak
                if (!f) continue;
                fclose(f);
            }
        }",
    );
    assert_eq!(proofs.iter().map(|proof| proof.covers_line).collect::<Vec<_>>(), [true, false, false, true]);
}

#[test]
fn globals() {
    check(
        "static int width = 8, depth = 8; static const int sizes[] = {1, 2, 4, 8};
        static int twice(int n) { return 2 * n; }
        static int (*scale)(int) = twice;
        void narrow(void) { width = 4; }
        void flatten(void) { depth = 0; }
        int f(int n) { return n / width; } // safe: division-by-zero
        int g(int n) { return n / depth; } // bug: division-by-zero
        int h(int n) { return n / sizes[n & 3] / scale(3); } // safe: division-by-zero",
    );
    check(
        "static FILE *log_file; static int logs;
        int main(int argc, char **argv) {
            for (int i = 1; i < argc; i++)
                if (argv[i][0] == 'l') { logs = 1; if (!(log_file = fopen(\"l\", \"w\"))) exit(1); }
            puts(\"x\");
            if (logs)
                fclose(log_file); // safe: null-dereference
        }",
    );
}

#[test]
fn classes() {
    check_cpp(
        "#include <memory>
        #include <stdexcept>
        static int checked(int n) { if (n == 0) throw std::runtime_error(\"zero\"); return n; }
        int f(int n) {
            return 100 / checked(n); // safe: division-by-zero
        }
        int g(int n) {
            std::unique_ptr<int> p(new int(n)); // safe: memory-leak
            return *p;
        }",
    );
}
