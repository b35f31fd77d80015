//! The executor against native runs: the same output and exit status on random inputs.

use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use habeas::capture::{Clang, Input};
use habeas::exec::{End, Executor};
use habeas::finding::{Entry, Witness};
use habeas::pipeline::{Settings, Subject};
use habeas::sandbox::{Ending, Job, Sandbox};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

const CASES: u32 = 60;

fn runner() -> TestRunner {
    let config = Config { cases: CASES, failure_persistence: None, max_shrink_iters: 100, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

/// Text made of pieces that parsers care about.
fn text(pieces: std::ops::Range<usize>) -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &[&str] = &[
        "0",
        "1",
        "7",
        "42",
        "0x1f",
        "99999999999999999999",
        "-",
        "+",
        ".",
        "e3",
        " ",
        "\t",
        "\n",
        ",",
        "=",
        "a",
        "B",
        "ab",
        "z",
        "%",
        "-a",
        "-b",
        "-c",
        "--",
        "--size",
        "\u{e9}",
    ];
    prop::collection::vec(select(PIECES), pieces).prop_map(|pieces| pieces.concat().into_bytes())
}

fn compare_with_native(name: &str, source: &str, stdin: impl Strategy<Value = Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let (path, binary) = (root.join(name), root.join("program"));
    std::fs::write(&path, source).unwrap();
    let mut clang = Command::new(Clang::find().unwrap().path());
    clang.args(["-Wall", "-Wextra", "-Werror", "-fwrapv"]).arg(&path).args(["-lm", "-lstdc++", "-o"]).arg(&binary);
    assert!(clang.status().unwrap().success());

    let subject = Subject::prepare(&Input::Paths(vec![path]), &Settings::default(), &root, &|_, _, _| {}).unwrap();
    let function = subject.program.functions.position(|function| function.is_main()).unwrap();
    let (executor, sandbox) = (Executor::new(&subject.program, &subject.library), Sandbox::new().unwrap());
    let inputs = (prop::collection::vec(text(0..4), 2..6), stdin);
    let result = runner().run(&inputs, |(arguments, stdin)| {
        let words = arguments.iter().cloned().map(OsString::from_vec);
        let job = Job::new([binary.clone().into_os_string()].into_iter().chain(words), &root);
        let native = sandbox.run(&Job { stdin: stdin.clone(), ..job }).unwrap();
        let Ending::Exited(status) = native.ending else { panic!("the native run {}", native.ending) };

        let run = executor.run(&Witness { stdin, ..Witness::new(Entry::Main { function, arguments }) }, 10_000_000);
        prop_assert_eq!((run.end, run.faults), (End::Exited(status as u8), Vec::new()));
        for (ours, theirs) in
            std::iter::zip(run.stdout.split(|&it| it == b'\n'), native.stdout.split(|&it| it == b'\n'))
        {
            prop_assert_eq!(ours.escape_ascii().to_string(), theirs.escape_ascii().to_string());
        }
        prop_assert_eq!(run.stdout.len(), native.stdout.len());
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_c_library() {
    compare_with_native("library.c", include_str!("library.c"), text(0..24));
}

#[test]
fn the_cpp_runtime() {
    compare_with_native("runtime.cpp", include_str!("runtime.cpp"), text(0..24));
}

/// A C expression over `input`, through every type and operator, that is defined for all values.
fn expression() -> impl Strategy<Value = String> {
    const TYPES: &[&str] =
        &["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t", "__int128"];
    const FORMS: &[&str] = &[
        "L + R",
        "L - R",
        "L * R",
        "L & R",
        "L | R",
        "L ^ R",
        "L << (R & 7)",
        "L >> (R & 31)",
        "L / ((R & 63) + 1)",
        "L % ((R & 63) + 1)",
        "L < R",
        "L <= R",
        "L == R",
        "L ? ~R : 3",
        "table[(uint8_t)(L + R) % 5]",
        "(int64_t)((double)(int32_t)L / 3.0 + (float)(int16_t)R)",
    ];
    let leaf = prop_oneof![
        3 => (0..4).prop_map(|index| format!("input[{index}]")),
        1 => any::<u32>().prop_map(|number| format!("same({number}u)")),
    ];
    leaf.prop_recursive(4, 12, 2, |inner| {
        (select(TYPES), select(FORMS), inner.clone(), inner).prop_map(|(ty, form, left, right)| {
            let form = form.replace('L', &format!("+({ty}){left}")).replace('R', &format!("(+({ty}){right})"));
            format!("({form})")
        })
    })
}

#[test]
fn generated_arithmetic() {
    let mut source = String::from(
        "#pragma clang diagnostic ignored \"-Weverything\"\n#include <stdint.h>\n#include <stdio.h>\n\
         static const short table[5] = {-7, 300, 0, 9, -32768};\n\
         static uint32_t same(uint32_t number) { return number; }\n\
         int main(void) {\nuint64_t input[4];\nif (fread(input, 8, 4, stdin) != 4) return 3;\n",
    );
    let mut runner = runner();
    for _ in 0..300 {
        let expression = expression().new_tree(&mut runner).unwrap().current();
        writeln!(source, "printf(\"%llx\\n\", (unsigned long long){expression});").unwrap();
    }
    source.push_str("return input[0] & 63;\n}\n");
    let byte = prop_oneof![any::<u8>(), select(&[0, 0x7f, 0x80, 0xff][..])];
    compare_with_native("generated.c", &source, prop::collection::vec(byte, 31..40));
}
