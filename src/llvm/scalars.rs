//! Flattens LLVM's types into the scalars that registers hold.

use smallvec::SmallVec;

use super::raw::{Layout, Ty, TypeKind};
use crate::ir::Type;

/// Each scalar's byte offset and type.
pub(super) type Scalars = SmallVec<[(u64, Type); 2]>;

/// Integers and vectors of more than 128 bits come in pieces of 128.
pub(super) fn flatten<'m>(layout: Layout<'m>, ty: Ty<'m>) -> Scalars {
    let mut scalars = Scalars::new();
    append(layout, ty, 0, &mut scalars);
    scalars
}

fn append<'m>(layout: Layout<'m>, ty: Ty<'m>, offset: u64, scalars: &mut Scalars) {
    if let Some(scalar) = scalar(layout, ty) {
        scalars.push((offset, scalar));
    } else if ty.is_struct() || ty.is_array() {
        for index in 0..ty.count() {
            append(layout, ty.element(index), offset + layout.offset(ty, index), scalars);
        }
    } else {
        let bits = layout.bits(ty);
        scalars.extend((0..bits).step_by(128).map(|at| (offset + at / 8, Type::Int((bits - at).min(128) as u8))));
    }
}

/// The type of the one register that holds `ty`, unless it is an aggregate or too wide.
pub(super) fn scalar<'m>(layout: Layout<'m>, ty: Ty<'m>) -> Option<Type> {
    match ty.kind() {
        TypeKind::LLVMPointerTypeKind => Some(Type::Pointer),
        TypeKind::LLVMIntegerTypeKind | TypeKind::LLVMVectorTypeKind => {
            u8::try_from(layout.bits(ty)).ok().filter(|&bits| bits <= 128).map(Type::Int)
        }
        _ => ty.float_bits().map(Type::Float),
    }
}
