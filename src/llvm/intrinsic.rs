//! LLVM's intrinsics, as plain operations and calls of libc.

use smallvec::smallvec;

use super::builder::{Builder, WORD};
use super::function::{FunctionLowering, Operands};
use super::raw::Value;
use crate::ir::BinaryOp::{Add, And, Mul, Or, Sub, Xor};
use crate::ir::CompareOp::{SLt, ULt};
use crate::ir::{FloatOp, Op, Operand, Type};

const VA_LIST_SIZE: u64 = 24;

impl<'m> FunctionLowering<'_, 'm> {
    /// `name` is like `memcpy.p0.p0.i64`.
    pub(super) fn intrinsic(&mut self, name: &str, call: Value<'m>) -> Option<Operands> {
        let (family, rest) = name.split_once('.').unwrap_or((name, ""));
        let variant = rest.split('.').next().unwrap_or_default();
        let argument = |lowering: &mut Self, index| lowering.operand(call.operand(index));
        match (family, variant) {
            ("lifetime", _) => self.lifetime(call.operand(1), variant == "start"),
            ("memcpy" | "memmove" | "memset", _) => {
                let [to, mut from, size] = [0, 1, 2].map(|index| argument(self, index));
                if family == "memset" {
                    from = self.code.resize(from, Type::Int(32));
                }
                let size = self.code.resize(size, WORD);
                self.call_library(family, &[to, from, size], Some(Type::Pointer));
            }
            ("va_start", _) => {
                let list = argument(self, 0);
                self.code.push(Op::VaStart { list });
            }
            ("va_copy", _) => {
                let arguments = [argument(self, 0), argument(self, 1), Operand::Const { ty: WORD, bits: VA_LIST_SIZE }];
                self.call_library("memcpy", &arguments, Some(Type::Pointer));
            }
            ("trap" | "debugtrap" | "ubsantrap", _) => _ = self.call_library("abort", &[], None),
            ("va_end" | "stackrestore" | "assume" | "prefetch" | "donothing" | "sideeffect" | "clear_cache", _)
            | ("var", "annotation")
            | ("invariant", "end")
            | ("experimental", "noalias") => {}
            _ => return self.intrinsic_value(family, variant, rest, call),
        }
        Some(Operands::new())
    }

    fn intrinsic_value(&mut self, family: &str, variant: &str, rest: &str, call: Value<'m>) -> Option<Operands> {
        let value = match (family, variant) {
            ("expect" | "threadlocal" | "launder" | "strip" | "annotation", _)
            | ("ptr", "annotation")
            | ("ssa", "copy") => {
                return Some(self.operands(call.operand(0)));
            }
            ("stacksave", _) | ("invariant", "start") | ("is", "constant") => {
                self.code.constant(self.scalar(call.ty())?, 0)
            }
            ("objectsize", _) => {
                let wants_minimum = call.operand(1).number()? != 0;
                self.code.constant(self.scalar(call.ty())?, if wants_minimum { 0 } else { u128::MAX })
            }
            ("eh", "typeid") => {
                let type_info = self.type_info(call.operand(0))?;
                self.code.define(Type::Int(32), |to| Op::TypeSelector { to, type_info })
            }
            (_, "with") => {
                self.scalar(call.operand(0).ty()).filter(|_| !call.operand(0).ty().is_vector())?;
                let (left, right) = (self.operand(call.operand(0)), self.operand(call.operand(1)));
                let (result, overflows) = checked(&mut self.code, family, left, right)?;
                return Some(smallvec![result, overflows]);
            }
            ("vector", "reduce") if call.arguments().count() == 1 => {
                let (lanes, op) = (self.lanes(call.operand(0))?, rest.split('.').nth(1)?);
                lanes[1..].iter().try_fold(lanes[0], |all, &lane| expand(&mut self.code, op, "", &[all, lane]))?
            }
            _ => {
                return self.by_lane(call.ty(), call.arguments(), |lowering, inputs, ty| {
                    let value = match (family, inputs) {
                        ("scmp", &[left, right]) => Some(lowering.code.three_way(SLt, left, right, ty)),
                        ("ucmp", &[left, right]) => Some(lowering.code.three_way(ULt, left, right, ty)),
                        _ => expand(&mut lowering.code, family, variant, inputs),
                    };
                    value.or_else(|| lowering.maths(family, inputs, ty))
                });
            }
        };
        Some(smallvec![value])
    }

    fn lifetime(&mut self, pointer: Value<'m>, starts: bool) {
        match (self.local_at(pointer), self.values.get(&pointer).map(|operands| operands[0])) {
            (Some(local), _) if starts => self.code.push(Op::Unset { local }),
            (_, Some(Operand::Slot(slot))) => {
                self.code.push(if starts { Op::SlotBegin { slot } } else { Op::SlotEnd { slot } })
            }
            _ => {}
        }
    }

    fn maths(&mut self, family: &str, inputs: &[Operand], result: Type) -> Option<Operand> {
        let name = match family {
            "minnum" => "fmin",
            "maxnum" => "fmax",
            "sqrt" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "pow" | "exp"
            | "exp2" | "exp10" | "ldexp" | "log" | "log2" | "log10" | "fma" | "floor" | "ceil" | "trunc" | "rint"
            | "nearbyint" | "round" | "roundeven" | "lround" | "llround" | "lrint" | "llrint" => family,
            _ => return None,
        };
        let suffix = match self.code.type_of(*inputs.first()?) {
            Type::Float(32) => "f",
            Type::Float(64) => "",
            Type::Float(80) => "l",
            _ => return None,
        };
        Some(self.call_library(&format!("{name}{suffix}"), inputs, Some(result))[0])
    }
}

/// An intrinsic that is a pure function of scalars.
fn expand(code: &mut Builder, family: &str, variant: &str, inputs: &[Operand]) -> Option<Operand> {
    Some(match (family, inputs) {
        ("add", &[left, right]) => code.binary(Add, left, right),
        ("mul", &[left, right]) => code.binary(Mul, left, right),
        ("and", &[left, right]) => code.binary(And, left, right),
        ("or", &[left, right]) => code.binary(Or, left, right),
        ("xor", &[left, right]) => code.binary(Xor, left, right),
        ("smin", &[left, right]) => code.least(SLt, left, right),
        ("umin", &[left, right]) => code.least(ULt, left, right),
        ("smax", &[left, right]) => code.greatest(SLt, left, right),
        ("umax", &[left, right]) => code.greatest(ULt, left, right),
        ("abs", &[value, _]) => code.absolute(value),
        ("ctpop", &[value]) => code.count_ones(value),
        ("ctlz", &[value, _]) => code.leading_zeros(value),
        ("cttz", &[value, _]) => code.trailing_zeros(value),
        ("bswap", &[value]) => code.reverse(value, 8),
        ("bitreverse", &[value]) => code.reverse(value, 1),
        ("fshl" | "fshr", &[high, low, amount]) => code.funnel_shift(high, low, amount, family == "fshl"),
        ("uadd" | "usub" | "sadd" | "ssub", &[left, right]) if variant == "sat" => {
            let (result, overflows) = checked(code, family, left, right)?;
            let limit = match family {
                "uadd" => code.like(left, u128::MAX),
                "usub" => code.like(left, 0),
                _ => code.signed_limit(left),
            };
            code.select(overflows, limit, result)
        }
        ("ptrmask", &[pointer, mask]) => {
            // As an offset, so that the result still points into the same object.
            let (address, dropped) = (code.as_int(pointer), code.binary_with(Xor, mask, u128::MAX));
            let excess = code.binary(And, address, dropped);
            let index = code.negate(excess);
            code.define(Type::Pointer, |to| Op::Index { to, base: pointer, index, stride: 1, length: None })
        }
        ("fabs", &[value]) => code.with_sign_bit(And, value, true),
        ("copysign", &[magnitude, sign]) => {
            let (magnitude, sign) = (code.with_sign_bit(And, magnitude, true), code.with_sign_bit(And, sign, false));
            let (ty, magnitude, sign) = (code.type_of(sign), code.as_int(magnitude), code.as_int(sign));
            let bits = code.binary(Or, magnitude, sign);
            code.resize(bits, ty)
        }
        ("fmuladd", &[left, right, addend]) => {
            let product = code.float(FloatOp::Mul, left, right);
            code.float(FloatOp::Add, product, addend)
        }
        ("is", &[value, Operand::Const { bits, .. }]) if variant == "fpclass" => code.is_in_classes(value, bits)?,
        _ => return None,
    })
}

/// `name` is like `smul`.
fn checked(code: &mut Builder, name: &str, left: Operand, right: Operand) -> Option<(Operand, Operand)> {
    let op = match name.get(1..)? {
        "add" => Add,
        "sub" => Sub,
        "mul" => Mul,
        _ => return None,
    };
    code.overflowing(op, name.starts_with('s'), left, right)
}
