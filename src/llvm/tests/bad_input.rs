//! Files that cannot be lowered.

use crate::llvm::{Error, check, lower, producer};

fn bitcode() -> Vec<u8> {
    let mut clang = std::process::Command::new(crate::capture::Clang::find().unwrap().path());
    clang.args(["-xc", "/dev/null", "-c", "-emit-llvm", "-o-"]).output().unwrap().stdout
}

#[test]
fn the_producer_is_read_from_real_bitcode() {
    assert_eq!(producer::major_version(&bitcode()), Some(crate::llvm::VERSION));
}

#[test]
fn truncated_bitcode_is_invalid() {
    let whole = bitcode();
    assert!(check(&whole).is_ok());
    for length in [3, 4, 12, 40, whole.len() / 2] {
        assert!(matches!(lower(&whole[..length]), Err(Error::Invalid(_))), "{length}");
    }
}

#[test]
fn text_from_a_newer_llvm_is_named_as_such() {
    let text = b"declare void @f(ptr captures(none))\n!0 = !{!\"clang version 21.1.0\"}";
    assert!(matches!(lower(text), Err(Error::Newer(21))));
}

#[test]
fn only_the_check_runs_the_verifier() {
    let text =
        b"define i32 @f() { %a = add i32 %b, 1\n %b = add i32 %a, 1\n ret i32 %a }\n define void @g() { ret void }";
    assert!(matches!(check(text), Err(Error::Invalid(_))));
    let lowered = lower(text).unwrap();
    assert_eq!(lowered.failed_functions, ["f"]);
    assert!(lowered.program.functions[1].body.is_some());
}

#[test]
fn a_32_bit_target_is_refused() {
    assert!(matches!(lower(br#"target datalayout = "e-p:32:32""#), Err(Error::Target)));
}

#[test]
fn a_byte_order_mark_and_carriage_returns_are_harmless() {
    let lowered = lower("\u{feff}define void @f() {\r\n ret void\r\n}\r\n".as_bytes()).unwrap();
    assert!(lowered.program.functions[0].body.is_some() && !lowered.has_debug_info);
}
