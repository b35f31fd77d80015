//! Keeps one of each set of definitions that cannot be told apart.
//!
//! Headers put the same inline functions and literals in many units, and builds compile a file once for each library.
//! Items start in one class if they come from one place and are equal but for what they mention. Classes then split
//! until their members mention the same classes too.

use std::collections::hash_map::DefaultHasher;
use std::hash::{Hash, Hasher};

use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::item::{Entity, Item, ItemId};
use crate::ir::{Linkage, Unit, UnitId};

/// Maps each item to the one that stands for it in the linked program.
pub(super) fn fold(
    items: &IndexVec<ItemId, Item>,
    resolved: &IndexVec<ItemId, ItemId>,
    units: &IndexVec<UnitId, Unit>,
) -> IndexVec<ItemId, ItemId> {
    let definitions = items.indices().filter(|&id| resolved[id] == id && items[id].is_definition());
    let mut classes = split(definitions, |id| {
        let item = &items[id];
        let is_shareable = match &item.entity {
            Entity::Global(global) if global.is_literal() => return None,
            Entity::Global(global) => global.is_constant,
            Entity::Function(_) => true,
        };
        // Each unit that includes a header has its own copy of the header's static variables.
        let owner = match item.linkage() {
            Linkage::Weak | Linkage::Borrowed => None,
            Linkage::Internal if is_shareable => None,
            Linkage::Internal | Linkage::Strong => Some(&units[item.unit].source),
        };
        Some((item.symbol(), item.loc(), item.linkage(), owner))
    });
    classes = classes.into_par_iter().flat_map_iter(|class| split(class, |id| contents(&items[id]))).collect();

    loop {
        let mut leaders: IndexVec<ItemId, ItemId> = items.indices().collect();
        classes.iter().for_each(|class| class.iter().for_each(|&member| leaders[member] = class[0]));
        let mentions = |id: ItemId| items[id].references.iter().map(|&other| leaders[other]);
        let (stable, mixed): (Vec<_>, Vec<_>) =
            classes.into_par_iter().partition(|class| class[1..].iter().all(|&id| mentions(id).eq(mentions(class[0]))));
        if mixed.is_empty() {
            return resolved.iter().map(|&id| leaders[id]).collect();
        }
        classes = stable;
        classes.extend(mixed.into_iter().flat_map(|class| split(class, |id| mentions(id).collect::<Vec<_>>())));
    }
}

/// The groups of two or more that have equal keys, in order.
fn split<K: Hash + Eq>(members: impl IntoIterator<Item = ItemId>, key: impl Fn(ItemId) -> K) -> Vec<Vec<ItemId>> {
    let mut groups: Vec<Vec<ItemId>> = Vec::new();
    let mut indices = FxHashMap::default();
    for member in members {
        let index = *indices.entry(key(member)).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(member);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// A hash of all but the references.
fn contents(item: &Item) -> u64 {
    let mut hasher = DefaultHasher::new();
    match &item.entity {
        Entity::Global(global) => (global.size, global.is_constant, &global.initializer).hash(&mut hasher),
        Entity::Function(function) => {
            (&function.signature, function.is_public).hash(&mut hasher);
            if let Some(body) = &function.body {
                // Not the file: a function that the compiler made up has that of its unit.
                body.insts.iter().for_each(|inst| (&inst.op, inst.loc.line).hash(&mut hasher));
                (&body.regs.raw, body.shares_memory).hash(&mut hasher);
                body.slots.iter().for_each(|slot| slot.size.hash(&mut hasher));
            }
        }
    }
    hasher.finish()
}
