//! What a library's client can do, and what it must not be blamed on the library for.

use crate::folder::Folder;
use crate::stage_two::expect_verdict;

#[track_caller]
fn confirms(kind: &str, source: &str) {
    expect_verdict(kind, source, "confirmed", "");
}

#[test]
fn a_callback_answers_either_way() {
    let source = "int walk(int (*visit)(const char *, void *), void *context) {\nchar *name = calloc(4, 1); // HERE\n\
                  if (!name || visit(name, context)) return -1;\nfree(name);\nreturn 0;\n}";
    confirms("memory-leak", source);
    let handed_over = "void give(void (*take)(char *)) {\nchar *text = malloc(4); // HERE\ntake(text);\n}";
    expect_verdict("memory-leak", handed_over, "undecided", "");
    let divides = "int share(int (*weight)(void)) {\nreturn 100 / weight(); // HERE\n}";
    expect_verdict("division-by-zero", divides, "conditional", "callback");
    let asks = "int ask(void (*get)(char **)) {\nchar *text = 0;\nget(&text);\nreturn *text; // HERE\n}";
    expect_verdict("null-dereference", asks, "conditional", "leaves its outputs unset");
}

#[test]
fn a_reading_callback_supplies_the_input() {
    let source = "static int table[4];\nint decode(size_t (*read)(void *, void *, size_t), void *context) {\n\
                  unsigned char head[2];\nif (read(context, head, 2) != 2 || head[0] != 'Q') return -1;\n\
                  return table[head[1]]; // HERE\n}";
    confirms("out-of-bounds", source);
}

#[test]
fn structs_are_passed_by_value() {
    let small = "struct range { int low, high; long step; };\nint count(struct range r, int on) {\n\
                 if (r.high < r.low || r.step < 0 || !on) return 0;\nreturn (r.high - r.low) / r.step; // HERE\n}";
    confirms("division-by-zero", small);
    confirms("division-by-zero", &small.replace("long step;", "long step, spare[3];"));
    let looped = "struct shape { int sides; };\nstatic int table[4];\nvoid draw(struct shape s) {\n\
                  for (int i = 0; i < s.sides; i++)\ntable[i] = 1; // HERE\n}";
    expect_verdict("out-of-bounds", looped, "conditional", "does not check");
}

#[test]
fn a_struct_that_a_function_returns_is_not_made_up() {
    let source = "struct text { union { char *bytes; long number; } u; };\nstatic char empty[1];\n\
                  struct text text_empty(void) { struct text t = {{empty}}; return t; }\n\
                  int text_first(struct text t) { return *t.u.bytes; } // HERE\n";
    expect_verdict("null-dereference", source, "conditional", "made up");
}

#[test]
fn fields_are_set_only_as_the_projects_clients_set_them() {
    let source = "struct stream { const unsigned char *next_in; unsigned avail_in; int sum; };\nstatic int table[4];\n\
                  void stream_init(struct stream *s) { s->sum = 0; }\nvoid stream_run(struct stream *s) {\n\
                  if (s->avail_in > 1) s->sum = table[s->next_in[1]]; // HERE\n}\n";
    expect_verdict("out-of-bounds", source, "conditional", "made up");
    let client = "static void demo(void) { struct stream s; stream_init(&s);\n\
                  s.next_in = (void *)\"\"; s.avail_in = 1; stream_run(&s); }\nvoid run_demo(void) { demo(); }";
    confirms("out-of-bounds", &format!("{source}{client}"));
}

#[test]
fn an_initialiser_makes_the_object_that_it_is_named_after() {
    let source = "struct loop { int *now; int cell; };\nstruct timer { int periods[2]; struct loop *loop; };\n\
                  void loop_init(struct loop *l) { l->now = &l->cell; }\n\
                  void timer_init(struct loop *l, struct timer *t) { t->loop = l; }\n\
                  int timer_due(struct timer *t, int n) {\nif (n < 0 || n > 2 || *t->loop->now) return 0;\n\
                  return t->periods[n]; // HERE\n}";
    confirms("out-of-bounds", source);
}

const LEXER: &str = "enum kind { WORD, END };\nstruct token { enum kind kind; };\n\
    struct lexer { const char *at; char open[4]; int depth; };\n\
    void lexer_init(struct lexer *l, const char *text) { l->at = text; l->depth = 0; }\n\
    int lexer_next(struct lexer *l, struct token *t) {\nchar c = *l->at++; // PAST\nif (c == '!') return 0;\n\
    if (c == '(') l->open[l->depth++] = c; // DEEP\nt->kind = c ? WORD : END;\nreturn 1;\n}\n";
const LOOP: &str = "static int n;\nvoid count(void) { struct lexer l; struct token t; lexer_init(&l, \"\");\n\
    while (lexer_next(&l, &t) && t.kind != END) n++; }";

#[test]
fn a_parser_is_called_until_its_input_ends() {
    let deep = LEXER.replace("DEEP", "HERE");
    confirms("out-of-bounds", &format!("{deep}{LOOP}"));
    expect_verdict("out-of-bounds", &deep, "conditional", "an order that nothing in the project uses");
    expect_verdict("out-of-bounds", &format!("{}{LOOP}", LEXER.replace("PAST", "HERE")), "undecided", "");
}

#[test]
fn an_object_is_prepared_as_the_project_prepares_it() {
    let source = "struct q { int *top; int cell; };\nstruct q *q_new(void) { return calloc(1, sizeof(struct q)); }\n\
                  void q_push(struct q *q, int n) { if (n >= 0) q->cell = n; q->top = &q->cell; }\n\
                  int q_inverse(struct q *q) {\nint n = *q->top;\nreturn 100 / n; // HERE\n}\n\
                  int demo(void) { struct q *q = q_new(); q_push(q, 5); return q_inverse(q); }";
    confirms("division-by-zero", source);
}

#[test]
fn a_part_is_borrowed_from_its_owner() {
    let source = "struct item { char *name; };\nstruct list { struct item *first, one; };\n\
                  struct list *list_parse(const char *text) {\nstruct list *l = calloc(1, sizeof *l);\n\
                  if (l && *text == '-') { l->first = &l->one; l->one.name = text[1] ? \"x\" : 0; }\nreturn l;\n}\n\
                  struct item *list_first(struct list *l) { return l->first; }\n\
                  int item_initial(const struct item *i) { return *i->name; } // HERE";
    confirms("null-dereference", source);
}

#[test]
fn the_standard_library_supplies_arguments_and_takes_results() {
    let string = "#include <string>\nstatic int table[4];\nstd::string name(const std::string &key) {\n\
                  if (key.size() < 2 || key[0] != '#') return key;\nint n = table[key[1] & 7]; // HERE\nreturn std::string(n, 'x');\n}";
    confirms("out-of-bounds", string);
    confirms("out-of-bounds", &string.replace("const std::string &key", "std::string key"));
    confirms(
        "out-of-bounds",
        &string.replace("const std::string &key", "std::string_view key").replace("return key", "return {}"),
    );
    let vector = "#include <vector>\nint ratio(const std::vector<int> &v) {\nif (v.size() != 2) return 0;\n\
                  return v[0] / (v[1] - 7); // HERE\n}";
    confirms("division-by-zero", vector);
    let mean = "#include <vector>\nint mean(const std::vector<int> &v) {\nreturn 9 / v.size(); // HERE\n}";
    expect_verdict("division-by-zero", mean, "conditional", "does not check");
    let stream =
        "#include <istream>\nint rate(std::istream &in) {\nint n;\nif (!(in >> n)) return 0;\nreturn 9 / n; // HERE\n}";
    confirms("division-by-zero", stream);
}

#[test]
fn strings_from_the_projects_tests_start_the_search() {
    let library = "#include <stdlib.h>\nint config_parse(const char *text) {\n    unsigned hash = 0;\n    double sum = 0;\n    \
        for (; *text; text++) sum += *text, hash = hash * 31 + *text;\n    char *copy = malloc(1);\n    free(copy);\n    \
        if (sum == 1013 && hash) free(copy);\n    return 0;\n}\n";
    let folder = Folder::with(&[("lib/a.c", library)]);
    folder.write(
        "lib/compile_commands.json",
        serde_json::json!([{"directory": ".", "file": "a.c", "command": "cc -c a.c"}]).to_string(),
    );
    folder.run("habeas audit lib", 0);
    let undecided = &folder.json("habeas-out/summary.json")["undecided"];
    assert_eq!(undecided.as_object().unwrap().values().collect::<Vec<_>>(), [1]);

    folder.write("lib/tests/check.c", "void check(void) {\n    config_parse(\"{~~~~~~}\" \"\\t\");\n}\n");
    folder.run("habeas audit lib", 1);
    assert_eq!(
        folder.json("habeas-out/summary.json")["stage_two"]["drivers"],
        serde_json::json!({"written": 1, "built": 1})
    );
}

#[test]
fn a_test_for_zero_does_not_check_an_index() {
    let source = "static int table[4];\nint get(int i) {\nif (i == 0) return 0;\nreturn table[i]; // HERE\n}";
    expect_verdict("out-of-bounds", source, "conditional", "does not check");
}

#[test]
fn an_object_that_is_made_from_a_large_one_shares_its_rules() {
    let others: String = (0..12).map(|n| format!("void vm_push{n}(struct vm *v) {{ v->top = &v->cell; }}\n")).collect();
    let source = "struct vm { int *top, cell; };\nstruct out { struct vm *vm; };\n\
                  struct vm *vm_new(void) { return calloc(1, sizeof(struct vm)); }\n\
                  void out_init(struct vm *v, struct out *o) { o->vm = v; }\nint out_top(struct out *o) { return *o->vm->top; } // HERE\n";
    expect_verdict("null-dereference", &format!("{source}{others}"), "conditional", "on a new object");
}

#[test]
fn a_large_api_may_have_rules_for_its_numbers() {
    let others: String = (0..12).map(|n| format!("void vm_push{n}(struct vm *v) {{ v->size++; }}\n")).collect();
    let source = "struct vm { int *top, size; };\nstruct vm *vm_new(void) { return calloc(1, sizeof(struct vm)); }\n\
                  int vm_take(struct vm *v, int n) { return n > 0 ? *v->top : 0; } // HERE\n\
                  int demo(void) { struct vm *v = vm_new(); return v ? vm_take(v, 0) : 0; }\n";
    expect_verdict("null-dereference", &format!("{source}{others}"), "conditional", "a number of its own");
}
