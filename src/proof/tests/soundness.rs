//! Bugs that a prover would refute if it assumed a little too much.

use super::{check, check_cpp, check_files};

#[test]
fn aliases() {
    check(
        "struct s { int *p; int n; }; struct t { long pad; int other; };
        int same(struct s *a, struct s *b) {
            a->n = 1; b->n = 0;
            return 1 / a->n; // bug: division-by-zero
        }
        int punned(struct s *a, struct t *b) {
            a->n = 1; b->other = 0;
            return 1 / a->n; // bug: division-by-zero
        }
        int bytes(struct s *a, char *c) {
            a->n = 1; *c = 0;
            return 1 / a->n; // bug: division-by-zero
        }
        int shifted(int *a, int i) {
            a[3] = 1; a[i] = 0;
            return 1 / a[3]; // bug: division-by-zero
        }
        int published(int **slot, int **other) {
            int n = 1; *slot = &n; **other = 0;
            return 1 / n; // bug: division-by-zero
        }
        int laundered(uintptr_t key) {
            int n = 1; uintptr_t hidden = (uintptr_t)&n ^ key;
            *(int *)(hidden ^ key) = 0;
            return 1 / n; // bug: division-by-zero
        }
        int shown; int *pointer;
        int named(void) {
            shown = 1; *pointer = 0;
            return 1 / shown; // bug: division-by-zero
        }
        int placed(void) {
            char c;
            return 1 / (((uintptr_t)&c & 15) != 7); // bug: division-by-zero
        }
        int used_twice(int n) {
            int x, *p = n ? &x : 0; *p = 1;
            return *p; // bug: null-dereference
        }
        int field_of_null(int n) {
            struct s local, *a = n ? &local : 0; int *p = &a->n;
            if (p)
                *p = 1; // bug: null-dereference
            return 0;
        }",
    );
}

#[test]
fn overlapping_writes() {
    check(
        "union u { int n; char c[4]; float f; struct { short a, b; } h; }; struct s { char name[4]; int n; };
        int narrow(void) { union u u; u.n = 1; u.c[0] = 0; return 1 / u.n; } // bug: division-by-zero
        int kept(void) { union u u; u.n = 257; u.c[0] = 0; return 1 / u.n; } // safe: division-by-zero
        int wide(void) { union u u; u.h.b = 1; u.n = 5; return 1 / u.h.b; } // bug: division-by-zero
        int floated(float f) { union u u; u.n = 1; u.f = f * 2; return 1 / u.n; } // bug: division-by-zero
        int cleared(int n) { struct s s; s.n = 1; memset(&s, 0, n); return 1 / s.n; } // bug: division-by-zero
        int copied(struct s *o) { struct s s; s.n = 1; s = *o; return 1 / s.n; } // bug: division-by-zero
        int moved(void) { int a[2] = {0, 1}; memmove(a + 1, a, 4); return 1 / a[1]; } // bug: division-by-zero
        int filled(void) { struct s s; s.n = 1; read(0, &s, 8); return 1 / s.n; } // bug: division-by-zero
        int scanned(void) { int n = 1; scanf(\"%d\", &n); return 1 / n; } // bug: division-by-zero
        int counted(void) { int n = 1; printf(\"%n\", &n); return 1 / n; } // bug: division-by-zero
        int piped(void) { int p[2] = {1, 1}; close(0); pipe(p); return 1 / p[0]; } // bug: division-by-zero
        int parsed(char *t) { char *e = t; strtol(t, &e, 10); return 1 / (e == t); } // bug: division-by-zero
        int failed(void) { errno = 0; malloc(-1); return 1 / !errno; } // bug: division-by-zero
        int options(int c, char **v) { optind = 1; getopt(c, v, \"a\"); return 1 / (optind == 1); } // bug: division-by-zero
        int buffered(FILE *f) {
            static char b[BUFSIZ]; setbuf(f, b); b[0] = 1; fputc(0, f);
            return 1 / b[0]; // bug: division-by-zero
        }
        int tokens(void) {
            char t[] = \"a b c\"; strtok(t, \" \"); t[3] = ' '; strtok(0, \" \");
            return 1 / t[3]; // bug: division-by-zero
        }
        int assembled(void) { int n = 1; __asm__(\"movl $0, %0\" : \"=m\"(n)); return 1 / n; } // bug: division-by-zero",
    );
}

#[test]
fn wraparound() {
    check(
        "int a[10];
        int sum(unsigned n) { return n > 0 ? 1 / (n + 1) : 0; } // bug: division-by-zero
        int cut(long n) { return n ? 1 / (int)n : 0; } // bug: division-by-zero
        int sign(int n) { return n < 10 ? a[n] : 0; } // bug: out-of-bounds
        int least(int n) { return a[(n < 0 ? -n : n) % 10]; } // bug: out-of-bounds
        int shift(int n) { return n >= 32 ? 1 / !(1 << n) : 0; } // bug: division-by-zero
        int huge(unsigned __int128 n) { return n ? 1 / (long)n : 0; } // bug: division-by-zero
        void product(size_t n) {
            int *p = n > 1 ? malloc(n * 4) : 0;
            if (p) p[1] = 0; // bug: out-of-bounds
        }
        void bounded(void) {
            char b[4]; read(0, b, 4);
            b[strnlen(b, 4)] = 0; // bug: out-of-bounds
        }
        int late(void) {
            int sum = 0;
            for (unsigned char c = 1; getchar() > 0; c++)
                sum += 1 / c; // bug: division-by-zero
            return sum;
        }",
    );
}

#[test]
fn late_iterations() {
    check(
        "int relay(int n) {
            int a = 1, b = 1, c = 1, d = 1, m[3] = {1, 1, 1};
            for (int i = 0; i < n; i++) {
                n += 1 / a; // bug: division-by-zero
                n += 1 / m[0]; // bug: division-by-zero
                if (i == 700) d = m[2] = 0;
                a = b; b = c; c = d; m[0] = m[1]; m[1] = m[2];
            }
            return n;
        }
        int escapes_late(int **slot, int n) {
            int x;
            for (int i = 0; i < n; i++) {
                x = 1; **slot = 0;
                n += 1 / x; // bug: division-by-zero
                if (i == 700) *slot = &x;
            }
            return n;
        }
        int switches_late(int n) {
            int x = 1, y = 1, *p = &y;
            for (int i = 0; i < n; i++) { *p = 0; if (i == 700) p = &x; }
            return 1 / x; // bug: division-by-zero
        }
        void frees_late(int n) {
            char *p = malloc(1);
            for (int i = 0; p && i < n; i++) {
                *p = 0; // bug: use-after-free
                if (i == 700) free(p);
            }
        }
        int nested(int n) {
            int x = 1;
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
                if (i == 300 && j == 200 && k == 100) x = 0;
            return 1 / x; // bug: division-by-zero
        }
        int tangled(int n) {
            int x = 1;
            if (n & 1) goto middle;
            while (n-- > 0) { x = 1; middle: if (n == 700) break; x = 0; }
            return 1 / x; // bug: division-by-zero
        }
        int never_entered(unsigned n) {
            char a[4]; unsigned i = 0;
            do a[i] = 0; // bug: out-of-bounds
            while (++i != n && n <= 4);
            return 0;
        }
        static int depth(int n) { return n == 700 ? 0 : n > 0 ? depth(n - 1) : 1; }
        int recursive(int n) { return n > 800 ? 1 / depth(n) : 0; } // bug: division-by-zero
        static int down(int n) { return 1 / n + down(n - 1); } // bug: division-by-zero
        int start(void) { return down(700); }",
    );
}

#[test]
fn callbacks() {
    check(
        "static int level = 1;
        void reset(void) { level = 0; }
        int reentered(void (*back)(void)) { level = 1; back(); return 1 / level; } // bug: division-by-zero
        static int order;
        static int compare(const void *a, const void *b) { return order = 0; }
        int sorted(int *a) { order = 1; qsort(a, 2, 4, compare); return 1 / order; } // bug: division-by-zero
        static int get(int *p) { return *p; } // bug: null-dereference
        int (*table[])(int *) = {get};
        int direct(void) { int x = 0; return get(&x); }
        void keep(int *); void later(void);
        int kept(void) { int n; keep(&n); n = 1; later(); return 1 / n; } // bug: division-by-zero
        void consumed(void (*sink)(char *)) {
            char *p = malloc(1); sink(p);
            free(p); // bug: double-free
        }
        __attribute__((weak)) int hook(void) { return 1; }
        int hooked(void) { return 1 / hook(); } // bug: division-by-zero
        extern int optional __attribute__((weak));
        int absent(void) { return 1 / (&optional != 0); } // bug: division-by-zero",
    );
}

#[test]
fn callees_that_are_not_followed() {
    check(
        "static int level, *stash;
        static void clear(int n, int *p) { if (n) clear(n - 1, p); else *p = 0; }
        static void lower(int n) { if (n) lower(n - 1); else level = 0; }
        static void keep(int n, int *p) { if (n) keep(n - 1, p); else stash = p; }
        static int *same(int n, int *p) { return n ? same(n - 1, p) : p; }
        static void drop(int n, char *p) { if (n) drop(n - 1, p); else free(p); }
        static void wipe(int n, int **p) { if (n) wipe(n - 1, p); else memset(*p, 0, 4); }
        static int look(int n, int *p) { return n ? look(n - 1, p) : *p; }
        int a(void) { int x = 1; clear(99, &x); return 1 / x; } // bug: division-by-zero
        int b(void) { level = 1; lower(99); return 1 / level; } // bug: division-by-zero
        int c(void) { int x; keep(99, &x); x = 1; *stash = 0; return 1 / x; } // bug: division-by-zero
        int d(void) { int x = 1; *same(99, &x) = 0; return 1 / x; } // bug: division-by-zero
        void e(void) { char *p = malloc(1); drop(99, p); free(p); } // bug: double-free
        int f(void) { int x = 1, *p = &x; wipe(99, &p); return 1 / x; } // bug: division-by-zero
        int g(void) { int x = 1; level = 1; look(99, &x); return 1 / x / level; } // safe: division-by-zero",
    );
}

#[test]
fn one_name_in_two_programs() {
    check_files(&[
        (
            "shared.c",
            "int size(void); extern const int step;
            int f(void) { return 1 / size(); } // bug: division-by-zero
            int g(void) { return 1 / step; } // bug: division-by-zero",
        ),
        ("one.c", "const int step = 1; int size(void) { return 1; }"),
        ("two.c", "const int step = 0; int size(void) { return 0; }"),
    ]);
}

#[test]
fn long_jumps() {
    check(
        "static jmp_buf back; static int level;
        static void fail(void) { level = 0; longjmp(back, 1); }
        int local(void) {
            volatile int n = 1; int a[1] = {1}; level = 1;
            if (setjmp(back)) {
                n = 1 / n; // bug: division-by-zero
                n = 1 / a[0]; // bug: division-by-zero
                return 1 / level; // bug: division-by-zero
            }
            n = a[0] = 0; fail(); return 0;
        }
        void released(void) {
            char *p = malloc(1);
            if (setjmp(back))
                free(p); // bug: double-free
            else { free(p); fail(); }
        }
        void lost(int n, void (*check)(void)) {
            char *p = malloc(1); // bug: memory-leak
            if (n) fail();
            free(p);
            p = malloc(1); // bug: memory-leak
            check();
            free(p);
        }",
    );
}

#[test]
fn threads_and_signals() {
    check(
        "static volatile sig_atomic_t stops; static int plain = 1;
        static void handle(int signal) { stops = 1; plain = 0; }
        static int waits(void) { stops = 0; while (!stops) {} return 1 / !stops; } // bug: division-by-zero
        static int races(void) { return plain ? 1 / plain : 0; } // bug: division-by-zero
        int main(void) { signal(SIGINT, handle); return waits() + races(); }",
    );
    check(
        "struct job { _Atomic int done; int n; pthread_mutex_t lock; };
        int spins(struct job *j) {
            j->n = 1; j->done = 0;
            while (!j->done) {}
            return 1 / j->n; // bug: division-by-zero
        }
        int unlocks(struct job *j) {
            j->n = 1; pthread_mutex_unlock(&j->lock); pthread_mutex_lock(&j->lock);
            return 1 / j->n; // bug: division-by-zero
        }
        static void *work(void *p) { *(int *)p = 0; return 0; }
        int joins(void) {
            int n; pthread_t t; pthread_create(&t, 0, work, &n); n = 1; pthread_join(t, 0);
            return 1 / n; // bug: division-by-zero
        }",
    );
}

#[test]
fn variable_arguments() {
    check(
        "static void clear(int n, ...) { va_list v; va_start(v, n); *va_arg(v, int *) = 0; va_end(v); }
        static void scan(const char *f, ...) { va_list v; va_start(v, f); vscanf(f, v); va_end(v); }
        static void print(const char *f, ...) { va_list v; va_start(v, f); vprintf(f, v); va_end(v); }
        static int first(int n, ...) { va_list v; va_start(v, n); return *va_arg(v, int *); } // bug: null-dereference
        int a(void) { int x = 1; clear(1, &x); return 1 / x; } // bug: division-by-zero
        int b(void) { int x = 1; scan(\"%d\", &x); return 1 / x; } // bug: division-by-zero
        int c(void) { int x = 1; print(\"%n\", &x); return 1 / x; } // bug: division-by-zero
        int d(void) { return first(1, (int *)0); }",
    );
}

#[test]
fn exceptions() {
    check_cpp(
        "void risky();
        static void set(int *p) { *p = 0; risky(); *p = 1; }
        int caught() {
            int n = 1;
            try { set(&n); } catch (...) {}
            return 1 / n; // bug: division-by-zero
        }
        struct Guard { int *p; ~Guard() { *p = 1; } }; // bug: null-dereference
        void unwound() { int n; Guard g{nullptr}; risky(); g.p = &n; }
        void lost() {
            int *p = new int; // bug: memory-leak
            risky();
            delete p;
        }
        void lost_to_new() {
            int *p = new int; // bug: memory-leak
            int *q = new int;
            delete p; delete q;
        }
        template <int N> static int part() { return 1 / (N * N - N + 0 * errno + (N == 1)); } // bug: division-by-zero
        int parts() { return part<1>() + part<0>() + part<2>(); }
        struct Node { int n; int get() { return n; } };
        int through(Node *p) { return p->get(); } // bug: null-dereference",
    );
}

#[test]
fn unset_bytes_that_travel() {
    check(
        "struct pair { int a, b; }; static int saved; static struct pair kept;
        static void copy(int n, int *to, int *from) { if (n) copy(n - 1, to, from); else *to = *from; }
        int between_calls(int n) {
            int x; // declared
            if (saved) // bug: uninitialized-read
                return 1;
            saved = x;
            return 0;
        }
        int unseen(void) {
            int x; // declared
            int y = 0;
            copy(99, &y, &x);
            return y ? 1 : 2; // bug: uninitialized-read
        }
        int whole(void) {
            struct pair p; // declared
            p.a = 1; kept = p;
            return kept.b ? 1 : 2; // bug: uninitialized-read
        }
        int aliased(int **slot, int **other) {
            int x; // declared
            *slot = &x;
            return **other ? 1 : 2; // bug: uninitialized-read
        }
        int again(int n) {
            for (int i = 0; i < n; i++) {
                int x; // declared
                if (i < 700) x = 1;
                if (x) n--; // bug: uninitialized-read
            }
            return n;
        }
        int short_read(void) {
            char b[2]; // declared
            if (read(0, b, 2) < 1) return 0;
            return b[1] ? 1 : 2; // bug: uninitialized-read
        }
        int grown(void) {
            char *p = calloc(1, 1), *q = realloc(p, 2);
            return q && q[1]; // bug: uninitialized-read
        }",
    );
}

#[test]
fn owners_that_do_not_last() {
    check(
        "struct box { char *name; struct box *next; }; static char *last;
        void overwritten(struct box *b, struct box *c) {
            b->name = malloc(1); // bug: memory-leak
            c->name = 0;
        }
        void freed(struct box *b) {
            b->name = malloc(1); // bug: memory-leak
            free(b);
        }
        void unlinked(struct box *b) {
            struct box *next = b->next;
            next->name = malloc(1); // bug: memory-leak
            b->next = 0;
        }
        void on_stack(void) { struct box b; b.name = malloc(1); } // bug: memory-leak
        void repeated(int n) { while (n--) last = malloc(1); } // bug: memory-leak
        void grown(void) {
            char *p = malloc(1); // bug: memory-leak
            p = realloc(p, 2);
            free(p);
        }
        void exits(void) {
            char *p = malloc(1); // bug: memory-leak
            p = 0;
            exit(0);
        }
        void serves(void) {
            char *p = malloc(1); // bug: memory-leak
            for (p = 0;;) getchar();
        }
        void first_descriptor(void) {
            int fd = open(\"x\", 0); // bug: resource-leak
            if (fd > 0) close(fd);
        }
        void emptied(size_t n) {
            char *p = malloc(1);
            if (p && !realloc(p, n))
                free(p); // bug: double-free
        }
        static int *dangling(void) { int n = 0, *p = &n; return p; }
        int after_return(void) { int *p = dangling(); return *p; } // bug: use-after-free",
    );
}
