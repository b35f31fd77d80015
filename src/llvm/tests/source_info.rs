//! Places, names, fields and source types.

use super::{assert_lowers_to, compile, function_named, program_with};
use crate::ir::{Program, SourceType, TypeId};

fn spell(program: &Program, ty: TypeId) -> String {
    match &program.types[ty] {
        SourceType::Void => "void".to_owned(),
        SourceType::Bool => "bool".to_owned(),
        SourceType::Int { name, is_signed, .. } => format!("{name}{}", if *is_signed { "" } else { "+" }),
        SourceType::Float { name, .. } | SourceType::Typedef { name, .. } => name.clone(),
        SourceType::Enum { name, values, .. } => format!("{name}{values:?}"),
        SourceType::Pointer(target) => format!("{}*", spell(program, *target)),
        SourceType::Reference { target, is_rvalue } => spell(program, *target) + if *is_rvalue { "&&" } else { "&" },
        SourceType::Const(target) => format!("const {}", spell(program, *target)),
        SourceType::Array { element, length } => format!("[{}; {length:?}]", spell(program, *element)),
        SourceType::Record(record) => record.name.clone(),
        SourceType::Function { result, parameters, is_variadic, is_method } => {
            let parameters =
                parameters.iter().map(|&ty| spell(program, ty)).chain(is_variadic.then(|| "...".to_owned()));
            let kind = if *is_method { "method" } else { "fn" };
            format!("{kind}({}) {}", parameters.collect::<Vec<_>>().join(", "), spell(program, *result))
        }
        SourceType::Other { size } => format!("other{size}"),
    }
}

fn type_of(program: &Program, function: &str) -> String {
    spell(program, program.functions[function_named(program, function)].source_type.unwrap())
}

#[test]
fn functions_have_their_declared_types() {
    let text = "typedef long n; enum e { A = -1, B }; void none(void) {}
        n f(const unsigned char *restrict s, enum e e, int (*m)[2][3], _Bool b, ...) { return 0; }";
    let program = compile("a.c", text);
    assert_eq!(type_of(&program, "none"), "fn() void");
    let expected = r#"fn(const unsigned char+*, e[("A", -1), ("B", 0)], [[int; Some(3)]; Some(2)]*, bool, ...) n"#;
    assert_eq!(type_of(&program, "f"), expected);
}

#[test]
fn cpp_names_are_qualified_and_demangled() {
    let text = "namespace n { template <class T> struct B { T v; static int s; int get(B &&, const T &) const { return v; } }; }
        template struct n::B<int>;";
    let program = compile("a.cpp", text);
    assert_eq!(type_of(&program, "n::B<int>::get"), "method(const n::B<int>*, n::B<int>&&, const int&) int");
    assert_lowers_to(&program, "n::B<int>::get", &["r0: ptr this", "(n::B.v)"]);
    assert!(program.units[0].is_cpp);
}

#[test]
fn without_debug_information_types_come_from_the_signature() {
    for flag in ["-g0", "-gline-tables-only"] {
        let program = program_with(&[("a.c", "double f(char *s, short n) { return n; }")], &[flag], &[]);
        assert_eq!(type_of(&program, "f"), "fn(void*, short) double");
        assert!(program.is_subject(function_named(&program, "f")));
    }
}

#[test]
fn parameters_split_across_registers_keep_their_names() {
    let text =
        "struct two { long a, b; }; struct three { int a, b, c; }; void f(struct two p, _Bool k, struct three t) {}";
    let program = compile("a.c", text);
    assert_eq!(program.functions[0].body.as_ref().unwrap().parameter_names, ["p", "p", "k", "t", "t"]);
}

#[test]
fn accesses_to_globals_name_their_fields() {
    let text = "struct { void *first; int row[4]; union { int i; char c; } u; } typedef hooks; hooks g;
        int f(int i) { g.first = 0; return g.row[i] + g.row[2] + g.u.c; }";
    let parts =
        ["store @g, null (hooks.first)", "of 4", "(hooks.row)", "load @g+16 (hooks.row)", "load @g+24 (hooks.u)"];
    assert_lowers_to(&compile("a.c", text), "f", &parts);
}

#[test]
fn a_table_with_a_literal_type_has_the_fields_that_its_users_load() {
    let text = "struct ops { unsigned bits : 3; union { char c; long l; } u; void (*run)(void); }; void work(void);
        struct ops table[] = { { 1, { 2 }, 0 }, { 1, { 2 }, work } }; void f(struct ops *o) { o->run(); }";
    let program = compile("a.c", text);
    let relocation = program.globals[0].initializer.as_ref().unwrap().relocations[0];
    assert_eq!((relocation.offset, program.fields[relocation.field.unwrap()].name.as_str()), (40, "run"));
    assert_eq!(program.fields.len(), 1);
}

#[test]
fn a_field_that_could_be_either_of_two_has_no_name() {
    let text = "struct s { int n; unsigned a : 1, b : 1; struct { int x; } p; struct { int y; } q; }; int f(struct s *s) { return s->b + s->q.y; }";
    assert_lowers_to(&compile("a.c", text), "f", &["(s.4)", "(s.q)", "(.0)"]);
}

#[test]
fn inlined_code_is_placed_in_the_file_of_the_function_that_holds_it() {
    let text = r#"
        define i32 @f(ptr %p) !dbg !4 { %a = load i32, ptr %p, !dbg !8
                                        ret i32 %a, !dbg !11 }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!3}
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "a.c", directory: "/src")
        !2 = !DIFile(filename: "b.h", directory: "/src")
        !3 = !{i32 2, !"Debug Info Version", i32 3}
        !4 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !7, spFlags: DISPFlagDefinition, unit: !0)
        !5 = distinct !DISubprogram(name: "g", file: !1, line: 10, type: !7, spFlags: DISPFlagDefinition, unit: !0)
        !6 = distinct !DISubprogram(name: "h", file: !2, line: 20, type: !7, spFlags: DISPFlagDefinition, unit: !0)
        !7 = !DISubroutineType(types: !{})
        !8 = !DILocation(line: 21, column: 1, scope: !6, inlinedAt: !9)
        !9 = !DILocation(line: 11, column: 2, scope: !5, inlinedAt: !10)
        !10 = !DILocation(line: 2, column: 3, scope: !4)
        !11 = !DILocation(line: 0, scope: !4)"#;
    assert_lowers_to(&compile("a.ll", text), "f", &["load", "; 11:2", "return", "; 11:2"]);
}
