//! The helpers of `std::map`, `std::list` and `std::unordered_map`.
//!
//! Trees are left unbalanced: no caller can tell, and their nodes stay black, which marks the header as the red one.

use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::outcome::Stop;
use crate::exec::path::mix;
use crate::exec::value::{Value, plain};

/// The links of a tree's node. In the header they are the root, the least node and the greatest.
const PARENT: u64 = 8;
const LEFT: u64 = 16;
const RIGHT: u64 = 24;
/// The links of a list's node.
const NEXT: u64 = 0;
const PREVIOUS: u64 = 8;

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    let is = |prefix| symbol.starts_with(prefix);
    Some(match symbol {
        _ if is("_ZSt18_Rb_tree_increment") => |m, a| neighbour(m, a[0].bits, RIGHT).map(Value::of),
        _ if is("_ZSt18_Rb_tree_decrement") => |m, a| neighbour(m, a[0].bits, LEFT).map(Value::of),
        _ if is("_ZSt29_Rb_tree_insert_and_rebalance") => insert,
        _ if is("_ZSt28_Rb_tree_rebalance_for_erase") => erase,

        "_ZNSt8__detail15_List_node_base7_M_hookEPS0_" => |m, a| {
            let before = m.pointer_field(a[1].bits, PREVIOUS)?;
            chain(m, &[(before, a[0].bits), (a[0].bits, a[1].bits)])
        },
        "_ZNSt8__detail15_List_node_base9_M_unhookEv" => |m, a| {
            let gap = (m.pointer_field(a[0].bits, PREVIOUS)?, m.pointer_field(a[0].bits, NEXT)?);
            chain(m, &[gap])
        },
        "_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_" => |m, a| {
            let [place, first, end] = [0, 1, 2].map(|position| a[position].bits);
            let [before_place, before_first, last] = [place, first, end].map(|node| m.pointer_field(node, PREVIOUS));
            if place == end {
                Ok(Value::ZERO)
            } else {
                chain(m, &[(before_first?, end), (before_place?, first), (last?, place)])
            }
        },

        "_ZSt11_Hash_bytesPKvmm" => |m, a| {
            m.approximate(Stop::Unmodelled("std::hash".to_owned()));
            Ok(Value::of(mix(plain(&m.read_bytes(a[0], a[1])?))))
        },
        "_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm" => |m, a| Ok(bucket_count(m, a[1].bits)),
        "_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm" => |m, a| {
            let (buckets, elements) = (a[1].bits, a[2].bits.wrapping_add(a[3].bits));
            let larger = bucket_count(m, elements.max(buckets.saturating_mul(2)));
            m.return_pair(Value::of((elements > buckets || buckets == 1).into()), larger)
        },
        _ => return None,
    })
}

fn bucket_count(m: &mut Machine, at_least: u64) -> Value {
    m.approximate(Stop::Unmodelled("the order of std::unordered_map".to_owned()));
    Value::of(at_least.max(13) | 1)
}

fn link(m: &mut Machine, node: u64, which: u64, target: u64) -> Step<()> {
    m.set_field(node, which, Value::of(target), 8)
}

/// Makes the second node of each pair follow the first.
fn chain(m: &mut Machine, pairs: &[(u64, u64)]) -> Step {
    for &(first, second) in pairs {
        link(m, first, NEXT, second)?;
        link(m, second, PREVIOUS, first)?;
    }
    Ok(Value::ZERO)
}

fn opposite(side: u64) -> u64 {
    LEFT + RIGHT - side
}

fn is_header(m: &mut Machine, node: u64) -> Step<bool> {
    Ok(m.field(node, 0, 4)?.bits == 0)
}

/// The node that following `side` from `node` ends at.
fn extreme(m: &mut Machine, mut node: u64, side: u64) -> Step<u64> {
    while let child @ 1.. = m.pointer_field(node, side)? {
        m.charge(2)?;
        node = child;
    }
    Ok(node)
}

/// The next node in order towards `side`, with the header beyond both ends.
fn neighbour(m: &mut Machine, mut node: u64, side: u64) -> Step<u64> {
    if side == LEFT && is_header(m, node)? {
        return m.pointer_field(node, RIGHT);
    }
    if let child @ 1.. = m.pointer_field(node, side)? {
        return extreme(m, child, opposite(side));
    }
    loop {
        m.charge(2)?;
        let parent = m.pointer_field(node, PARENT)?;
        if is_header(m, parent)? || m.pointer_field(parent, side)? != node {
            return Ok(parent);
        }
        node = parent;
    }
}

fn insert(m: &mut Machine, a: &Arguments) -> Step {
    let side = if m.decide(a[0]) { LEFT } else { RIGHT };
    let [node, parent, header] = [1, 2, 3].map(|position| a[position].bits);
    m.set_field(node, 0, Value::of(1), 4)?;
    [(PARENT, parent), (LEFT, 0), (RIGHT, 0)]
        .into_iter()
        .try_for_each(|(which, target)| link(m, node, which, target))?;
    link(m, parent, if parent == header { PARENT } else { side }, node)?;
    update_ends(m, header).map(|()| Value::ZERO)
}

fn erase(m: &mut Machine, a: &Arguments) -> Step {
    let (node, header) = (a[0].bits, a[1].bits);
    let [parent, left, right] = [PARENT, LEFT, RIGHT].map(|which| m.pointer_field(node, which));
    let (parent, left, right) = (parent?, left?, right?);
    if left != 0 && right != 0 {
        let successor = extreme(m, right, LEFT)?;
        link(m, successor, LEFT, left)?;
        link(m, left, PARENT, successor)?;
    }
    let heir = if right == 0 { left } else { right };
    let side = if m.pointer_field(parent, LEFT)? == node { LEFT } else { RIGHT };
    link(m, parent, if parent == header { PARENT } else { side }, heir)?;
    if heir != 0 {
        link(m, heir, PARENT, parent)?;
    }
    update_ends(m, header).map(|()| a[0])
}

fn update_ends(m: &mut Machine, header: u64) -> Step<()> {
    let root = m.pointer_field(header, PARENT)?;
    for side in [LEFT, RIGHT] {
        let end = if root == 0 { header } else { extreme(m, root, side)? };
        link(m, header, side, end)?;
    }
    Ok(())
}
