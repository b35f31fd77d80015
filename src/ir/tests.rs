//! The size of hot types, and the verifier.

use super::{BlockId, Body, Inst, Loc, Op, Operand, Reg, Terminator, Type, Untranslated, verify};
use crate::llvm::testing::program_from_source;

#[test]
fn hot_types_stay_small() {
    assert_eq!(
        [size_of::<Type>(), size_of::<Loc>(), size_of::<Operand>(), size_of::<Op>(), size_of::<Inst>()],
        [2, 12, 16, 56, 72]
    );
}

#[test]
fn the_verifier_rejects_broken_bodies() {
    let text = "define i32 @f(i1 %c) { br i1 %c, label %a, label %b
        a: %x = zext i1 %c to i32
           ret i32 %x
        b: ret i32 0 }";
    let mut program = program_from_source(&[("a.ll", text)]);
    let sound = program.functions[0].body.clone().unwrap();
    let mut rejects = |at: usize, op: Op, problem: &str| {
        let mut body: Body = sound.clone();
        body.insts[at].op = op;
        program.functions[0].body = Some(body);
        let violation = verify(&program).unwrap_err();
        assert!(violation.problem.contains(problem), "{violation}");
    };
    let give = |operand| Op::End(Terminator::Return(Box::new([operand])));
    rejects(3, give(Operand::Reg(Reg::new(1))), "may not be set");
    rejects(3, give(Operand::Reg(Reg::new(9))), "unknown id");
    rejects(3, give(Operand::Reg(Reg::new(0))), "wrong types");
    rejects(3, give(Operand::Const { ty: Type::Int(32), bits: 1 << 32 }), "wrong types");
    rejects(3, Op::End(Terminator::Jump(BlockId::new(0))), "wrong successor");
    rejects(1, Op::End(Terminator::Unreachable), "one terminator");
    rejects(0, Op::End(Terminator::Jump(BlockId::new(1))), "unreachable");
    rejects(
        1,
        Op::Unsupported { what: Untranslated::Jump, results: Box::new([Reg::new(0)]), inputs: Box::new([]) },
        "set twice",
    );
}
