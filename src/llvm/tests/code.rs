//! Variables, control flow, addresses and calls.

use super::{assert_lowers_to, compile};
use crate::ir::{Op, Program};

fn unsupported(program: &Program) -> Vec<&'static str> {
    let insts = program.functions.iter().flat_map(|function| &function.body).flat_map(|body| &body.insts);
    insts.filter_map(|inst| if let Op::Unsupported { what, .. } = inst.op { Some(what.name()) } else { None }).collect()
}

#[test]
fn only_variables_whose_address_is_taken_need_memory() {
    let program = compile("a.c", "void use(int *); int f(void) { int *p = 0; int n; use(&n); return *p; }");
    assert_lowers_to(
        &program,
        "f",
        &["slot &n.0: 4", "unset p.0", "set p.0, null", "begin &n.0", "call @use(&n.0)", "get p.0", "end &n.0"],
    );
}

#[test]
fn a_variable_read_at_another_type_needs_memory() {
    assert_lowers_to(&compile("a.c", "char f(int n) { return *(char *)&n; }"), "f", &["slot &n.0", "i8 = load &n.0"]);
}

#[test]
fn phis_that_swap_read_the_old_values() {
    let text = "define i32 @f(i1 %c) {
        entry: br label %loop
        loop: %a = phi i32 [1, %entry], [%b, %loop]
              %b = phi i32 [2, %entry], [%a, %loop]
              br i1 %c, label %loop, label %out
        dead: br label %out
        out: ret i32 %a }";
    let parts = [
        "set .0, 1",
        "set .1, 2",
        "r1: i32 = get .0",
        "r2: i32 = get .1",
        "set .0, r2",
        "set .1, r1",
        "branch r0, b1, b2",
    ];
    assert_lowers_to(&compile("a.ll", text), "f", &parts);
}

#[test]
fn declared_lengths_bind_unless_the_array_may_be_flexible() {
    let text = "struct s { int row[2][3]; int tail[4]; }; struct outer { struct s s; int after; };
        int f(struct s *p, struct outer *o, int i) { return p->row[1][i] + p->tail[i] + o->s.tail[i] + p->row[2][0]; }";
    let parts = ["offset r", ", 12", "* 4 of 3", "(s.row)", "* 4  ", "(s.tail)", "* 4 of 4", ", 2 * 12 of 2"];
    assert_lowers_to(&compile("a.c", text), "f", &parts);
}

#[test]
fn the_callee_copies_a_struct_passed_by_value() {
    let program = compile("a.c", "struct big { long a[4]; }; struct big f(struct big b) { b.a[0] = 1; return b; }");
    assert_lowers_to(&program, "f", &["(r0: ptr, r1: ptr b)", "call @memcpy(&b.0, r1, 32)", "(big.a)"]);
    assert!(program.functions[0].signature.parameters[0].is_result);
}

#[test]
fn a_computed_goto_is_a_switch_on_the_numbers_in_its_table() {
    let program =
        compile("a.c", "int f(int n) { static void *t[] = { &&a, &&b }; goto *t[n]; a: return 5; b: return 6; }");
    assert_lowers_to(&program, "f", &["[1: b2, 2: b3]", "b2:", ", 5", "b3:", ", 6"]);
    assert_eq!(program.globals[0].initializer.as_ref().unwrap().bytes, [1, 0, 0, 0, 0, 0, 0, 0, 2]);
}

#[test]
fn exceptions_unwind_to_landing_pads() {
    let program = compile(
        "a.cpp",
        "struct E {}; struct G { ~G(); }; int g(); int f() { G guard; try { return g(); } catch (E &) { return 0; } }",
    );
    assert_lowers_to(
        &program,
        "f",
        &["call @g() unwind b", "jump", "landing_pad [@_ZTI1E]", "selector @_ZTI1E", "resume"],
    );
}

#[test]
fn strings_have_bodies() {
    let program =
        compile("a.cpp", "#include <string>\nstd::string f(const char *s) { return std::string(s).substr(1) + 'x'; }");
    let missing = program.functions.iter().filter(|function| function.body.is_none()).map(|function| &function.name);
    assert_eq!(
        missing.filter(|name| name.contains("basic_string") || name.contains("allocator")).collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn static_constructors_run_in_order_of_priority() {
    let text =
        "__attribute__((constructor(300))) void late(void) {} __attribute__((constructor(200))) void early(void) {}";
    let program = compile("a.c", text);
    let names: Vec<_> = program.units[0].constructors.iter().map(|&id| &program.functions[id].name).collect();
    assert_eq!(names, ["early", "late"]);
}

#[test]
fn initialisers_hold_bytes_and_addresses() {
    let text = "int a[4]; struct { short s; float f; __int128 w; int *p; long n; } g = { -2, 1.0f, (__int128)1 << 64, &a[2], (long)a };
        char zeros[1 << 30];";
    let text = compile("a.c", text).to_string();
    let zeros = |count| r"\x00".repeat(count);
    assert!(
        text.contains(&format!(r#""\xfe\xff{}\x80?{}\x01", 32: @a+8 (.p), 40: @a (.n)"#, zeros(4), zeros(16))),
        "{text}"
    );
    assert!(text.contains(r#"@zeros: 1073741824 = """#), "{text}");
}

#[test]
fn atomics_and_builtins_become_plain_code() {
    let text = "#include <stdarg.h>
        _Thread_local int t;
        double f(_Atomic int *a, double x, int n, ...) {
            va_list one, two; va_start(one, n); va_copy(two, one); va_end(one);
            int old = 0; ++*a; __c11_atomic_compare_exchange_strong(a, &old, 2, 5, 5); __sync_synchronize();
            char vla[n]; __asm__ volatile(\"\" ::: \"memory\");
            if (__builtin_expect(__builtin_constant_p(n), 0)) __builtin_trap();
            return -x * x + __builtin_floor(x) + __builtin_isinf(x) + __builtin_object_size(a, 0) + t;
        }";
    let program = compile("a.c", text);
    assert_lowers_to(
        &program,
        "f",
        &["va_start &one", "call @memcpy(", ", 24)", "select", "alloca", "call @floor(", "load @t"],
    );
    assert_eq!(unsupported(&program), [""; 0]);
}

#[test]
fn assembly_is_unsupported_and_the_function_survives() {
    let text = r#"int f(int *p) { int r; __asm__("nop" : "=r"(r) : "r"(p)); __asm__ goto("jmp %l0" :::: out); return r; out: return 0; }"#;
    let program = compile("a.c", text);
    assert_lowers_to(&program, "f", &["i32 = unsupported inline assembly(r", "switch"]);
    assert_eq!(unsupported(&program), ["inline assembly", "inline assembly", "jump"]);
}

#[test]
fn vectors_wider_than_a_register_are_computed_by_lane() {
    let text = "typedef int v8 __attribute__((vector_size(32))); int f(v8 *a, int i) { v8 b = *a + (v8){ 1, 2, i }; b[i] = 0; return (b > *a)[7]; }";
    assert_eq!(unsupported(&compile("a.c", text)), [""; 0]);
}
