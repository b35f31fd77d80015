//! Holds the expansions of intrinsics and vector operations against Rust's own arithmetic.

use crate::ir::{BinaryOp, CastOp, CompareOp, Op, Operand, Program, Terminator};
use crate::llvm::lower;

/// Runs the first function, which is straight-line integer code.
fn run(program: &Program, arguments: &[u128]) -> Vec<u128> {
    let body = program.functions[0].body.as_ref().unwrap();
    let wrap = |value: u128, bits: u32| value & u128::MAX >> (128 - bits);
    let mut regs: Vec<_> =
        body.regs.iter().zip(arguments.iter().cycle()).map(|(ty, &value)| wrap(value, ty.bits())).collect();
    for inst in &body.insts {
        let value = |operand| match operand {
            Operand::Reg(reg) => regs[reg.index()],
            Operand::Const { bits, .. } => bits.into(),
            other => panic!("{other:?}"),
        };
        let signed = |operand| {
            let unused = 128 - body.type_of(operand).bits();
            (value(operand) << unused) as i128 >> unused
        };
        let result = match inst.op {
            Op::Binary { op, left, right, .. } => {
                let (a, b) = (value(left), value(right));
                let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
                assert!(!is_shift || b < body.type_of(left).bits().into(), "a shift by the whole width");
                match op {
                    BinaryOp::Add => a.wrapping_add(b),
                    BinaryOp::Sub => a.wrapping_sub(b),
                    BinaryOp::Mul => a.wrapping_mul(b),
                    BinaryOp::URem => a % b,
                    BinaryOp::And => a & b,
                    BinaryOp::Or => a | b,
                    BinaryOp::Xor => a ^ b,
                    BinaryOp::Shl => a << b,
                    BinaryOp::LShr => a >> b,
                    BinaryOp::AShr => (signed(left) >> b) as u128,
                    other => panic!("{other:?}"),
                }
            }
            Op::Compare { op: CompareOp::Eq, left, right, .. } => (value(left) == value(right)).into(),
            Op::Compare { op: CompareOp::Ne, left, right, .. } => (value(left) != value(right)).into(),
            Op::Compare { op: CompareOp::ULt, left, right, .. } => (value(left) < value(right)).into(),
            Op::Compare { op: CompareOp::SLt, left, right, .. } => (signed(left) < signed(right)).into(),
            Op::Cast { op: CastOp::Bits, value: from, .. } => value(from),
            Op::Cast { op: CastOp::SignExtend, value: from, .. } => signed(from) as u128,
            Op::Select { condition, then, otherwise, .. } => {
                value(if value(condition) == 1 { then } else { otherwise })
            }
            Op::Wide { low, high, .. } => u128::from(high) << 64 | u128::from(low),
            Op::End(Terminator::Return(ref results)) => return results.iter().copied().map(value).collect(),
            ref other => panic!("{other:?}"),
        };
        let to = inst.op.results()[0];
        regs[to.index()] = wrap(result, body.regs[to].bits());
    }
    unreachable!("the function returns")
}

/// Compares `code`, which turns `%a` and `%b` of type `input` into `%r` of type `output`, with `expected`.
#[track_caller]
fn check(input: &str, output: &str, code: &str, expected: impl Fn(u128, u128) -> Vec<u128>) {
    let text = format!("define {output} @f({input} %a, {input} %b) {{\n{code}\nret {output} %r }}").replace('T', input);
    let program = lower(text.as_bytes()).unwrap().program;
    crate::ir::verify(&program).unwrap();
    let top = 1u128 << (program.functions[0].signature.parameters[0].ty.bits() - 1);
    let floats = [0x7f80_0000, 0xff80_0000, 0x7f80_0001, 0x7fc0_0000, 0x0080_0000, 0x7ff0 << 48, 0x7ff8 << 48];
    let scattered = (1..12u128).map(|seed| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835) >> (seed * 11));
    let samples: Vec<_> =
        [0, 1, 2, 7, 64, top - 1, top, top + 1, u128::MAX].into_iter().chain(floats).chain(scattered).collect();
    for &a in &samples {
        for &b in &samples {
            assert_eq!(run(&program, &[a, b]), expected(a, b), "{text}\non {a:#x} and {b:#x}");
        }
    }
}

macro_rules! integer_intrinsics {
    ($test:ident, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $test() {
            let ty = stringify!($signed);
            let plain = |call: &str, expected: fn($unsigned, $unsigned) -> $unsigned| {
                let code = format!("%r = call T @llvm.{}", call.replacen('(', ".T(", 1));
                check(ty, ty, &code, |a, b| vec![expected(a as _, b as _) as u128]);
            };
            plain("ctpop(T %a)", |a, _| a.count_ones() as _);
            plain("ctlz(T %a, i1 0)", |a, _| a.leading_zeros() as _);
            plain("cttz(T %a, i1 0)", |a, _| a.trailing_zeros() as _);
            plain("bswap(T %a)", |a, _| a.swap_bytes());
            plain("bitreverse(T %a)", |a, _| a.reverse_bits());
            plain("abs(T %a, i1 0)", |a, _| (a as $signed).unsigned_abs());
            plain("umin(T %a, T %b)", |a, b| a.min(b));
            plain("smax(T %a, T %b)", |a, b| (a as $signed).max(b as _) as _);
            plain("fshl(T %a, T %a, T %b)", |a, b| a.rotate_left(b as u32));
            plain("fshl(T %a, T %b, T 1)", |a, b| a << 1 | b >> (<$unsigned>::BITS - 1));
            plain("fshr(T 0, T %a, T %b)", |a, b| a.wrapping_shr(b as u32));
            plain("uadd.sat(T %a, T %b)", |a, b| a.saturating_add(b));
            plain("usub.sat(T %a, T %b)", |a, b| a.saturating_sub(b));
            plain("sadd.sat(T %a, T %b)", |a, b| (a as $signed).saturating_add(b as _) as _);
            plain("ssub.sat(T %a, T %b)", |a, b| (a as $signed).saturating_sub(b as _) as _);
            plain("ucmp.T(T %a, T %b)", |a, b| a.cmp(&b) as $signed as _);
            plain("scmp.T(T %a, T %b)", |a, b| (a as $signed).cmp(&(b as _)) as $signed as _);

            let checked = |name: &str, expected: &dyn Fn(u128, u128) -> (u128, bool)| {
                let code = format!("%r = call {{T, i1}} @llvm.{name}.with.overflow.T(T %a, T %b)");
                check(ty, "{T, i1}", &code, |a, b| {
                    vec![expected(a, b).0 as $unsigned as u128, expected(a, b).1.into()]
                });
            };
            let unsigned = |op: fn($unsigned, $unsigned) -> ($unsigned, bool)| {
                move |a, b| (op(a as _, b as _).0 as u128, op(a as _, b as _).1)
            };
            let signed = |op: fn($signed, $signed) -> ($signed, bool)| {
                move |a, b| (op(a as _, b as _).0 as u128, op(a as _, b as _).1)
            };
            checked("uadd", &unsigned(<$unsigned>::overflowing_add));
            checked("usub", &unsigned(<$unsigned>::overflowing_sub));
            checked("sadd", &signed(<$signed>::overflowing_add));
            checked("ssub", &signed(<$signed>::overflowing_sub));
            if <$unsigned>::BITS <= 64 {
                checked("umul", &unsigned(<$unsigned>::overflowing_mul));
                checked("smul", &signed(<$signed>::overflowing_mul));
            }
        }
    };
}

integer_intrinsics!(on_16_bits, u16, i16);
integer_intrinsics!(on_64_bits, u64, i64);
integer_intrinsics!(on_128_bits, u128, i128);

#[test]
fn on_floats() {
    let float = |bits: u128| f32::from_bits(bits as u32);
    let bits = |value: f32| vec![value.to_bits().into()];
    check("float", "T", "%r = fneg T %a", |a, _| bits(-float(a)));
    check("float", "T", "%r = call T @llvm.fabs.f32(T %a)", |a, _| bits(float(a).abs()));
    check("float", "T", "%r = call T @llvm.copysign.f32(T %a, T %b)", |a, b| bits(float(a).copysign(float(b))));

    let class = |mask: u32, expected: fn(f64) -> bool| {
        let code = format!("%r = call i1 @llvm.is.fpclass.f64(T %a, i32 {mask})");
        check("double", "i1", &code, |a, _| vec![expected(f64::from_bits(a as u64)).into()]);
    };
    class(3, f64::is_nan);
    class(516, f64::is_infinite);
    class(504, f64::is_finite);
    class(264, f64::is_normal);
    class(144, f64::is_subnormal);
    class(32, |value| value == 0.0 && value.is_sign_negative());
}

#[test]
fn on_vectors() {
    let lanes = |bits: u128| (bits as u32).to_le_bytes();
    let packed = |lanes: [u8; 4]| vec![u32::from_le_bytes(lanes).into()];
    let vector = "<4 x i8>";
    check(vector, "T", "%r = add T %a, <i8 1, i8 2, i8 3, i8 -1>", |a, _| {
        packed(std::array::from_fn(|lane| lanes(a)[lane].wrapping_add([1, 2, 3, 255][lane])))
    });
    check(vector, "T", "%c = icmp ult T %a, %b\n%r = select <4 x i1> %c, T %a, T %b", |a, b| {
        packed(std::array::from_fn(|lane| lanes(a)[lane].min(lanes(b)[lane])))
    });
    check(vector, "T", "%r = shufflevector T %a, T %b, <4 x i32> <i32 7, i32 0, i32 0, i32 5>", |a, b| {
        packed([lanes(b)[3], lanes(a)[0], lanes(a)[0], lanes(b)[1]])
    });
    check(
        vector,
        "i8",
        "%j = extractelement T %b, i8 0\n%i = and i8 %j, 3\n%r = extractelement T %a, i8 %i",
        |a, b| vec![lanes(a)[b as usize & 3].into()],
    );
    check(
        vector,
        "i64",
        "%w = zext T %a to <4 x i64>\n%r = call i64 @llvm.vector.reduce.add.v4i64(<4 x i64> %w)",
        |a, _| vec![lanes(a).into_iter().map(u128::from).sum()],
    );
}
