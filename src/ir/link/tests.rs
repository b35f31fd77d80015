//! Linking, on programs compiled from source.

use crate::ir::{FuncId, Op, Operand, Program, SourceType, UnitId};
use crate::llvm::testing::{function_named, program_from_source, program_with};

fn link(files: &[(&str, &str)], targets: &[&[usize]]) -> Program {
    let targets: Vec<Vec<_>> = targets.iter().map(|units| units.iter().copied().map(UnitId::new).collect()).collect();
    program_with(files, &[], &targets)
}

fn all_named(program: &Program, name: &str) -> Vec<FuncId> {
    program.functions.indices().filter(|&id| program.functions[id].name == name).collect()
}

/// The unit that defines what each function called `caller` calls first.
fn callee_units(program: &Program, caller: &str) -> Vec<Option<usize>> {
    let callee = |caller: FuncId| {
        program.functions[caller].body.as_ref()?.insts.iter().find_map(|inst| match &inst.op {
            Op::Call(call) => {
                if let Operand::Function(callee) = call.callee {
                    Some(callee)
                } else {
                    None
                }
            }
            _ => None,
        })
    };
    let units = all_named(program, caller).into_iter().map(|caller| program.functions[callee(caller).unwrap()].unit);
    units.map(|unit| unit.map(UnitId::index)).collect()
}

const CALLER: &str = "int f(void); int main(void) { return f(); }";

#[test]
fn each_program_calls_the_definition_that_it_links() {
    let files =
        [("a.c", CALLER), ("b.c", CALLER), ("c.c", "int f(void) { return 1; }"), ("d.c", "int f(void) { return 2; }")];
    assert_eq!(callee_units(&link(&files, &[&[0, 3], &[1, 2]]), "main"), [Some(3), Some(2)]);
    assert_eq!(callee_units(&link(&files, &[&[0, 3, 2], &[1, 2]]), "main"), [Some(3), Some(2)]);
    assert_eq!(callee_units(&link(&files, &[]), "main"), [None, None]);
    assert_eq!(callee_units(&link(&files[..3], &[&[0], &[1, 2]]), "main"), [Some(2), Some(2)]);
}

#[test]
fn a_static_function_is_invisible_to_other_units() {
    let files = [("a.c", CALLER), ("b.c", "static int f(void) { return 1; } int g(void) { return f(); }")];
    let program = link(&files, &[&[0, 1]]);
    assert_eq!((callee_units(&program, "main"), callee_units(&program, "g")), (vec![None], vec![Some(1)]));
}

#[test]
fn a_strong_definition_replaces_a_weak_one() {
    let weak = "__attribute__((weak)) int f(void) { return 0; } int main(void) { return f(); }";
    for targets in [&[][..], &[&[0, 1][..]]] {
        let program = link(&[("a.c", weak), ("b.c", "int f(void) { return 1; }")], targets);
        assert_eq!((callee_units(&program, "main"), all_named(&program, "f").len()), (vec![Some(1)], 1));
    }
}

#[test]
fn tentative_definitions_are_one_variable() {
    let files = [("a.c", "int shared;"), ("b.c", "\nint shared;")];
    for targets in [&[][..], &[vec![UnitId::new(0), UnitId::new(1)]]] {
        assert_eq!(program_with(&files, &["-fcommon"], targets).globals.len(), 1);
    }
}

#[test]
fn a_body_kept_for_inlining_is_used_if_there_is_no_other() {
    let text =
        "define available_externally i32 @f() { ret i32 1 } define i32 @main() { %r = call i32 @f() ret i32 %r }";
    assert_eq!(callee_units(&link(&[("a.ll", text)], &[&[0]]), "main"), [Some(0)]);
    assert_eq!(callee_units(&link(&[("a.ll", text), ("b.c", "int f(void) { return 1; }")], &[]), "main"), [Some(1)]);
}

#[test]
fn header_functions_are_kept_once_unless_they_can_differ() {
    let header = r#"static int count; static int hook(void);
        static inline int same(int n) { return n ? same(n - 1) : *"text"; }
        static inline int stateful(void) { return ++count; }
        static inline int indirect(void) { return stateful(); }
        static inline int configured(void) { return N; }
        static inline int hooked(void) { return hook(); }
        int ENTRY(void) { return same(1) + indirect() + configured() + hooked(); }"#;
    let unit =
        |n| format!("#define N {n}\n#define ENTRY e{n}\n#include \"h.h\"\nstatic int hook(void) {{ return 0; }}");
    let program = program_from_source(&[("h.h", header), ("a.c", &unit(1)), ("b.c", &unit(2))]);
    let copies = ["same", "stateful", "indirect", "configured", "hooked"].map(|name| all_named(&program, name).len());
    assert_eq!(copies, [1, 2, 2, 2, 2]);
}

#[test]
fn a_file_compiled_twice_alike_is_kept_once() {
    let library = ("lib.c", "static int n; int f(void) { return ++n; }");
    let program = program_from_source(&[library, library, ("main.c", CALLER)]);
    assert_eq!((all_named(&program, "f").len(), program.globals.len(), program.units.len()), (1, 1, 3));
    assert_eq!(callee_units(&program, "main"), [Some(0)]);
}

#[test]
fn templates_are_kept_once_for_each_meaning() {
    let header = "void risky(); struct G { ~G() { risky(); } }; template <class T> int run() { G g; return T::get(); }";
    let unit = |n| {
        format!(
            "#include \"h.h\"\nstruct T {{ static int get() {{ return {n}; }} }}; int main() {{ return run<T>(); }}"
        )
    };
    for targets in [&[][..], &[&[0][..], &[1]]] {
        let program = link(&[("h.h", header), ("a.cpp", &unit(1)), ("b.cpp", &unit(2))], targets);
        assert_eq!(callee_units(&program, "run<T>"), [Some(0), Some(1)]);
        assert_eq!(all_named(&program, "G::~G").len(), 1);
    }
}

#[test]
fn a_constructor_is_found_through_its_alias() {
    let files = [("a.cpp", "struct S { S(); }; int main() { S s; }"), ("b.cpp", "struct S { S(); }; S::S() {}")];
    let program = program_from_source(&files);
    assert_eq!((callee_units(&program, "main"), program.units[1].aliases.len()), (vec![Some(1)], 1));
}

#[test]
fn an_opaque_record_is_the_one_that_another_unit_defines() {
    let program = program_from_source(&[
        ("h.h", "struct node { struct node *next; };"),
        ("a.c", "struct node; void a(struct node *n) {}"),
        ("b.c", "#include \"h.h\"\nvoid b(struct node *n) { n->next = 0; }"),
        ("c.c", "#include \"h.h\"\nstruct node *get(void); void c(void) { get()->next = 0; }"),
        ("d.c", "#include \"h.h\"\nvoid d(struct node *n) {}"),
    ]);
    let [a, b, d] = ["a", "b", "d"].map(|name| program.functions[function_named(&program, name)].source_type);
    assert!(a == b && b == d);
    let records: Vec<_> =
        program.types.iter_enumerated().filter(|(_, ty)| matches!(ty, SourceType::Record(_))).collect();
    let [(node, SourceType::Record(record))] = records[..] else { panic!("{records:?}") };
    assert_eq!(program.types[record.members[0].ty], SourceType::Pointer(node));
    assert_eq!(program.fields.iter().map(|field| &field.name).collect::<Vec<_>>(), ["next"]);
}

#[test]
fn unrelated_records_of_one_name_keep_their_own_fields() {
    let unit = |name| format!("struct s {{ int {name}; }}; int {name}(struct s *p) {{ return p->{name}; }}");
    let program = program_from_source(&[("a.c", &unit("key")), ("b.c", &unit("count"))]);
    assert_eq!(program.fields.iter().map(|field| &field.name).collect::<Vec<_>>(), ["key", "count"]);
}
