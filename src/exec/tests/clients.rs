//! Sequences of calls into a library.

use super::Marked;
use crate::finding::{Action, Argument, Cleanup, Client, Effect, Entry, Success, Variable};
use crate::ir::TypeId;
use crate::llvm::testing::function_named;

/// Checks the client `handle = create(); if (handle) { use(handle, ARGUMENTS); destroy(handle); }`.
fn check_client(library: &str, arguments: &[Argument]) -> Vec<Vec<Argument>> {
    let marked = Marked::new("library.c", library);
    let function = |name| function_named(&marked.program, name);
    let call = |name, result, success| Effect::Call { function: function(name), result, success };
    let client = Client {
        variables: vec![Variable { name: "handle".to_owned(), ty: TypeId::new(0), size: 8 }],
        actions: vec![
            Action { effect: call("create", Some(0), Success::NonZero), arguments: Vec::new() },
            Action {
                effect: call("use", None, Success::Always),
                arguments: [&[Argument::Value(0)], arguments].concat(),
            },
        ],
        cleanups: vec![Cleanup { after: 0, function: function("destroy"), arguments: vec![Argument::Value(0)] }],
        repeated: None,
    };
    let witnesses = marked.check(Entry::Client(client)).into_iter().map(|witness| match witness.entry {
        Entry::Client(client) => client.actions[1].arguments[1..].to_vec(),
        Entry::Main { .. } => unreachable!("the entry stays the same"),
    });
    witnesses.collect()
}

#[test]
fn a_failed_constructor_ends_the_sequence() {
    let arguments = check_client(
        r#"struct box { char *name; };
        struct box *create(void) { return calloc(1, sizeof(struct box)); }
        void use(struct box *box, const char *bytes, size_t length) {
            box->name = NULL; // open: null-dereference
            if (length > 2 && bytes[length - 1] == '!')
                box->name = malloc(4); // reach: memory-leak
            if (length > 0 && bytes[0] == '\\')
                putchar(bytes[1]); // reach: out-of-bounds
        }
        void destroy(struct box *box) { free(box); }"#,
        &[Argument::Bytes(Vec::new()), Argument::LengthOf(1)],
    );
    assert_eq!(arguments[1][0], Argument::Bytes(b"\\".to_vec()));
}

#[test]
fn a_number_is_fair_only_if_the_library_checks_it() {
    let arguments = check_client(
        r#"static const int hours[7] = {1};
        void *create(void) { return malloc(1); }
        int use(void *handle, int day, int parts) {
            if (day < 0 || day > 7) return 0;
            int total = hours[day]; // reach: out-of-bounds
            return total / parts; // unchecked: division-by-zero
        }
        void destroy(void *handle) { free(handle); }"#,
        &[Argument::Number(0), Argument::Number(0)],
    );
    assert_eq!(arguments[0][0], Argument::Number(7));
}
