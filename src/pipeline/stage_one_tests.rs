//! Stage one alone, on programs whose faulty lines are marked `// expect: KIND`, or `// guess: KIND`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::Settings;
use super::stage_one::{self, Job};
use crate::finding::Candidate;
use crate::graph::CallGraph;
use crate::ir::Program;
use crate::library::Library;
use crate::llvm::testing::program_from_source;
use crate::sparse::Engine;

const HEADERS: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

/// External functions are public unless there is a `main`.
fn program(file: &str, source: &str) -> Program {
    let mut program = program_from_source(&[(file, &format!("{HEADERS}#line 1\n{source}"))]);
    let is_library = !program.functions.iter().any(|function| function.is_main());
    for function in &mut program.functions {
        function.is_public =
            is_library && function.body.is_some() && !source.contains(&format!("static void {}(", function.name));
    }
    program
}

fn with_job<T>(program: &Program, settings: &Settings, run: impl FnOnce(&Job) -> T) -> T {
    let (calls, library, work) =
        (CallGraph::new(program), Library::new(&BTreeMap::new()), tempfile::tempdir().unwrap());
    run(&Job { program, calls: &calls, library: &library, settings, work: work.path() })
}

fn candidates(program: &Program) -> Vec<Candidate> {
    candidates_by(Engine::Fused, program)
}

fn candidates_by(engine: Engine, program: &Program) -> Vec<Candidate> {
    let found = candidates_with(Settings { engine, ..Settings::default() }, program);
    // With no room, every graph is read back from the cache.
    let cramped = candidates_with(Settings { engine, memory: Some(0), ..Settings::default() }, program);
    assert_eq!(format!("{found:?}"), format!("{cramped:?}"));
    found
}

fn candidates_with(settings: Settings, program: &Program) -> Vec<Candidate> {
    let found = Mutex::new(Vec::new());
    let emit = |candidate| found.lock().unwrap().push(candidate);
    let coverage = with_job(program, &settings, |job| stage_one::run(job, &|_, _| (), &emit)).unwrap();
    assert_eq!((coverage.analysed, coverage.problems), (coverage.total, Vec::new()));
    found.into_inner().unwrap()
}

/// Every firm candidate must be marked, whichever engine finds it. Guesses need not be.
fn check(file: &str, source: &str) {
    let program = program(file, source);
    for engine in [Engine::Fused, Engine::Pinpoint] {
        check_marks(&candidates_by(engine, &program), source);
    }
}

fn check_marks(found: &[Candidate], source: &str) {
    let marked = |word: &str| -> BTreeSet<_> {
        (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once(word)?.1))).collect()
    };
    let places = |are_guesses: bool| -> BTreeSet<_> {
        let wanted = found.iter().filter(|candidate| candidate.guess.is_some() == are_guesses);
        wanted.map(|candidate| (candidate.place.line, candidate.kind.name())).collect()
    };
    assert_eq!(places(false), marked("// expect: "));
    assert!(places(true).is_superset(&marked("// guess: ")), "{:?}", places(true));
}

fn specs(source: &str) -> Vec<String> {
    with_job(&program("a.c", source), &Settings::default(), |job| stage_one::specs(job, None)).unwrap()
}

#[test]
fn a_footprint_is_abduced_and_framed() {
    let specs = specs(
        "struct node { struct node *next; int value; };
        void f(struct node *x) { x->next = 0; }
        void twice(struct node *x, struct node *y) { y->value = 1; f(x); f(x); }",
    );
    assert_eq!(specs[0], "{x->next |-> _} f(x) {x->next |-> 0}");
    assert_eq!(specs[1], "{y->value |-> _ * x->next |-> _} twice(x, y) {y->value |-> 1 * x->next |-> 0}");
}

const LISTS: &str = "struct node { struct node *next; };
    void by_recursion(struct node *l) { if (l) { by_recursion(l->next); free(l); } }
    void by_loop(struct node *l) { while (l) { struct node *next = l->next; free(l); l = next; } }
    void wrapper(struct node *l) { by_loop(l); }
";

#[test]
fn freeing_a_list_folds_into_a_segment() {
    assert_eq!(
        specs(LISTS),
        ["by_recursion", "by_loop", "wrapper"].map(|name| format!("{{list(l)}} {name}(l) {{emp}}"))
    );
}

#[test]
fn freeing_part_of_a_list_does_not() {
    let specs = specs(
        "struct node { struct node *next; int old; };
        void drop_old(struct node *l) { while (l && l->old) { struct node *next = l->next; free(l); l = next; } }",
    );
    assert!(!specs[0].contains("list("), "{}", specs[0]);
}

#[test]
fn list_segments_do_work_in_the_checkers() {
    let uses = "static struct node *push(struct node *l) { struct node *n = malloc(8); if (!n) exit(1); n->next = l; return n; }
        int fourth(void) { struct node *last = push(0); wrapper(push(push(push(last))));
            return last->next != 0; } // expect: use-after-free
        void whole(void) { by_recursion(push(push(push(push(0))))); }
        void head_alone(void) {
            struct node *tail = push(0); // expect: memory-leak
            free(push(tail)); }";
    check("a.c", &format!("{LISTS}{uses}"));
}

#[test]
fn code_after_a_long_loop_is_reached() {
    check(
        "a.c",
        "int f(void) { int *p = 0, sum = 0; for (int i = 0; i < 100; i++) sum += i;
            for (unsigned i = 0; i < 30000000; i++) sum--;
            return *p + sum; } // expect: null-dereference",
    );
}

#[test]
fn a_loop_that_its_body_stops_has_no_later_iteration() {
    check(
        "a.c",
        "struct s { int *count, open; };
        static void feed(struct s *s, int c) { ++*s->count; if (c == 'q') { free(s->count); s->open = 0; } }
        int main(void) { struct s s = {calloc(1, 4), 1}; if (!s.count) return 1;
            while (s.open) feed(&s, getchar());
            return 0; }",
    );
}

#[test]
fn a_call_that_may_not_return_guards_what_follows() {
    check(
        "a.c",
        "static void check_or_die(void *p) { if (!p) exit(1); }
        int main(void) { int *p = malloc(4), *q = malloc(4); check_or_die(p); *p = 1;
            *q = 1; // expect: null-dereference
            *q = 2; free(p); free(q); }",
    );
}

#[test]
fn a_latent_flow_dies_in_all_callers() {
    check(
        "a.c",
        "static void set(int *out, int wanted) { int *p = wanted ? out : 0; *p = 1; }
        static void clear(int *out, int wanted) { int *p = wanted ? out : 0; *p = 0; } // expect: null-dereference
        void api(int *out, int n) { set(out, 1); if (n > 3) set(out, n); clear(out, n); }",
    );
}

#[test]
fn a_buffer_that_may_have_moved_is_safe_only_through_its_owner() {
    check(
        "a.c",
        "struct b { char *data; int full; };
        static void grow(struct b *b) { if (b->full) { char *p = realloc(b->data, 64); if (p) b->data = p; } }
        void fresh(struct b *b) { grow(b); grow(b); b->data[0] = 1; }
        void stale(struct b *b) { char *p = b->data; grow(b); p[0] = 1; } // expect: use-after-free",
    );
}

#[test]
fn only_a_reference_count_seen_from_the_start_releases() {
    check(
        "a.c",
        "struct r { int refs; };
        static void unref(struct r *r) { if (--r->refs == 0) free(r); }
        int shared(struct r *r) { unref(r); return r->refs; }
        int own(void) { struct r *r = malloc(4); if (!r) return 0; r->refs = 1; unref(r);
            return r->refs; } // expect: use-after-free",
    );
}

#[test]
fn an_input_never_points_to_a_newer_object() {
    check(
        "a.c",
        "void f(int own) { FILE *in = own ? fopen(\"x\", \"r\") : stdin; if (in && in != stdin) fclose(in); }",
    );
}

#[test]
fn a_library_call_reads_an_unset_string() {
    check(
        "a.c",
        "int f(int n) { char name[8]; if (n) strcpy(name, \"x\"); return atoi(name); } // expect: uninitialized-read",
    );
}

#[test]
fn an_index_is_firm_only_if_input_or_constants_decide_it() {
    check(
        "a.c",
        "static int table[16];
        int by_byte(const char *text) { return table[*text]; } // expect: out-of-bounds
        int by_number(int n) { return table[n]; } // guess: out-of-bounds
        int masked(const char *text) { return table[*text & 15]; }
        void chop(void) { char line[32]; if (!fgets(line, 32, stdin)) return;
            line[strcspn(line, \"#\")] = 0;
            line[strlen(line) - 1] = 0; } // expect: out-of-bounds",
    );
}

#[test]
fn a_string_has_one_length_across_calls() {
    check(
        "a.c",
        "static void copy(char *to, const char *from) { strcpy(to, from); } // expect: out-of-bounds
        static void copy_short(char *to, const char *from) { strcpy(to, from); }
        int main(int argc, char **argv) { char a[8], b[8]; if (argc < 3) return 1;
            if (strlen(argv[1]) < 8) copy_short(a, argv[1]);
            copy(b, argv[2]); }",
    );
}

#[test]
fn a_pointer_tested_elsewhere_is_a_guess() {
    check("a.c", "int f(int **slot, int n) { if (*slot) n++; return **slot + n; } // guess: null-dereference");
}

#[test]
fn state_between_calls_names_the_earlier_call() {
    let program = program(
        "a.c",
        "struct s { char *name; };
        void forget(struct s *s) { free(s->name); }
        int initial(struct s *s) { return s->name[0]; }",
    );
    let sequences = candidates(&program).into_iter().filter_map(|candidate| {
        let names =
            [candidate.goal.after?, candidate.goal.root].map(|function| program.functions[function].name.clone());
        Some(format!("{} {}", names.join(" "), candidate.kind.name()))
    });
    assert_eq!(sequences.collect::<Vec<_>>(), ["forget initial use-after-free", "forget forget double-free"]);
}

#[test]
fn a_virtual_call_reaches_only_its_own_hierarchy() {
    check(
        "a.cpp",
        "struct Source { virtual int *get() { static int n; return &n; } };
        struct Unrelated { virtual int *get() { return nullptr; } };
        Source source; Unrelated unrelated;
        int safe(Source *s) { return *s->get(); }
        int unsafe(Unrelated *u) { return *u->get(); } // expect: null-dereference",
    );
}

#[test]
fn ids_stay_when_lines_move() {
    let source = "void f(void) { int *p = malloc(4); *p = 1; }";
    let ids = |source: &str| candidates(&program("a.c", source)).into_iter().map(|found| found.id).collect::<Vec<_>>();
    assert_eq!(ids(source).len(), 2);
    assert_eq!(ids(source), ids(&format!("int other(void) {{ return 1; }}\n\n{source}")));
}

#[test]
fn scanf_sets_as_many_values_as_it_returns() {
    check(
        "a.c",
        "int all(const char *s) { int w, h; return sscanf(s, \"%dx%d\", &w, &h) == 2 && w > h; }
        int some(const char *s) { int w, h; return sscanf(s, \"%dx%d\", &w, &h) && w > h; } // expect: uninitialized-read",
    );
}

#[test]
fn releasing_a_sentinel_member_does_not_release_its_owner() {
    check(
        "a.c",
        "struct node { struct node *next; }; struct list { long size; struct node end; };
        static void erase(struct node *node) { free(node); }
        long drop(struct list *list, struct node *found) { erase(found ? found : &list->end); return list->size; }",
    );
}

#[test]
fn an_array_inside_an_element_keeps_the_fields_apart() {
    check(
        "a.c",
        "struct entry { long next; int level; char name[8]; };
        static struct entry table[8];
        int f(int i, int j) {
            table[i & 7].name[j & 7] = 0;
            table[i & 7].next = 0;
            table[i & 7].level = 1;
            int *p = 0;
            return table[i & 7].next ? 0 : *p; // expect: null-dereference
        }",
    );
}

#[test]
fn a_failed_constructor_gives_a_null_and_no_unset_fields() {
    check(
        "a.c",
        "struct box { int size; };
        static struct box *make(void) { struct box *b = malloc(sizeof *b); if (b) b->size = 1; return b; }
        static int is_full(struct box *b) { return b->size > 3; } // expect: null-dereference
        int main(void) { struct box *b = make(); int full = is_full(b); free(b); return full; }",
    );
}

#[test]
fn an_array_is_unset_only_where_nothing_may_have_filled_it() {
    check(
        "a.c",
        "int main(int argc, char **argv) {
            char name[16];
            if (argc > 1) {
                int n = 0;
                while (n < 15 && argv[1][n]) { name[n] = argv[1][n]; n++; }
                return n > 0 && name[0] == 'x';
            }
            return name[0] == 'y'; // expect: uninitialized-read
        }",
    );
}

#[test]
fn a_field_that_was_set_through_a_pointer_stays_set() {
    check(
        "a.c",
        "struct cursor { char *at; };
        char **slots[4];
        static void start(char **at, char *text) { *at = text; }
        static void clear(int n) { if (n) { *slots[n & 3] = 0; clear(n - 1); } }
        int f(char *text, int n) {
            struct cursor c;
            start(&c.at, text);
            clear(n);
            return c.at == text;
        }",
    );
}

#[test]
fn a_size_that_must_wrap_is_only_a_guess() {
    check(
        "a.c",
        "char *blank(size_t n) {
            char *s = malloc(n + 1);
            if (s) s[n] = 0; // guess: out-of-bounds
            return s;
        }",
    );
}

#[test]
fn a_null_that_most_callers_rule_out_by_state_is_a_guess() {
    check(
        "a.c",
        "struct value { int is_text; char text[4]; };
        static char *text(struct value *v) { return v->is_text ? v->text : 0; }
        static char *name(struct value *v) { return v->is_text ? v->text : 0; }
        int first(struct value *v) { return text(v)[0]; } // guess: null-dereference
        int second(struct value *v) { return text(v)[1]; } // guess: null-dereference
        int tested(struct value *v) { char *s = name(v); return s && *s; }
        int bare(struct value *v) { return *name(v); } // expect: null-dereference",
    );
}

#[test]
fn a_descriptor_survives_widening() {
    check(
        "a.c",
        "#include <fcntl.h>
        struct request { long result; };
        static long start(const char *path) { return open(path, O_RDONLY); }
        void work(struct request *r, const char *path) { r->result = start(path); }",
    );
}

#[test]
fn a_choice_of_constants_or_an_index_from_input_is_no_guess() {
    check(
        "a.c",
        "struct header { int flags; };
        int by_flags(struct header *h) {
            char bytes[8];
            bytes[(h->flags & 1 ? 4 : 0) + (h->flags & 2 ? 4 : 0)] = 0; // expect: out-of-bounds
            return 0;
        }
        void by_input(size_t size) {
            char *bytes = malloc(size);
            int at = getchar();
            if (bytes && at >= 0) bytes[at] = 0; // expect: out-of-bounds
            free(bytes);
        }",
    );
}

#[test]
fn a_queue_can_be_drained_from_its_head() {
    check(
        "a.c",
        "#include <sys/queue.h>
        struct job { TAILQ_ENTRY(job) link; int id; };
        TAILQ_HEAD(jobs, job);
        void drain(struct jobs *all) {
            struct job *job;
            while ((job = TAILQ_FIRST(all))) { TAILQ_REMOVE(all, job, link); free(job); }
        }
        int forget_to_unlink(struct jobs *all) {
            free(TAILQ_FIRST(all));
            return TAILQ_FIRST(all)->id; // expect: use-after-free
        }",
    );
}

#[test]
fn only_a_later_token_can_be_missing() {
    check(
        "a.c",
        "int pair(char *line) {
            char *key = strsep(&line, \"=\"), *value = strsep(&line, \"=\");
            int first = *key;
            return first + *value; // expect: null-dereference
        }",
    );
}

#[test]
fn dropping_a_reference_is_no_leak_although_the_count_is_lost() {
    check(
        "a.c",
        "struct value { long count; struct value *next; };
        void destroy(struct value *);
        static void drop(struct value *v) { if (--v->count == 0) destroy(v); }
        void f(long count) {
            struct value *v = malloc(sizeof *v);
            if (v) { v->count = count; drop(v); }
        }",
    );
}

#[test]
fn clearing_a_circular_list_spares_its_sentinel() {
    check(
        "a.c",
        "struct link { struct link *next; };
        struct table { int size; struct link all; };
        static void clear(struct table *t) {
            for (struct link *at = t->all.next, *next; at != &t->all; at = next) { next = at->next; free(at); }
        }
        int main(void) { struct table t; t.all.next = &t.all; clear(&t); return 0; }",
    );
}
