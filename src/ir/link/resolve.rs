//! Chooses the definition that each symbol means.

use std::cmp::Reverse;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Numbering;
use super::item::{Entity, Item, ItemId};
use crate::ir::{Linkage, Unit, UnitId};

/// For each unit, the targets that hold it, in order, and its position in each.
pub(super) struct Targets(IndexVec<UnitId, Vec<(usize, usize)>>);

impl Targets {
    pub(super) fn new(units: usize, targets: &[Vec<UnitId>]) -> Self {
        let mut places = index_vec![Vec::<(usize, usize)>::new(); units];
        for (target, members) in targets.iter().enumerate() {
            for (position, &unit) in members.iter().enumerate() {
                if places[unit].last().is_none_or(|last| last.0 != target) {
                    places[unit].push((target, position));
                }
            }
        }
        Self(places)
    }

    /// The position of `supplier` in each target that also holds `user`.
    fn shared(&self, user: UnitId, supplier: UnitId) -> impl Iterator<Item = usize> {
        let theirs = &self.0[supplier];
        self.0[user]
            .iter()
            .filter_map(|(target, _)| Some(theirs[theirs.binary_search_by_key(target, |place| place.0).ok()?].1))
    }

    pub(super) fn are_linked(&self, user: UnitId, supplier: UnitId) -> bool {
        user == supplier || self.shared(user, supplier).next().is_some()
    }
}

/// A definition that other units can see.
#[derive(Clone, Copy)]
struct Export {
    item: ItemId,
    unit: UnitId,
    linkage: Linkage,
}

/// Maps each item to the one that replaces it, or to itself. What nothing defines keeps one declaration.
pub(super) fn resolve(
    items: &IndexVec<ItemId, Item>,
    units: &IndexVec<UnitId, Unit>,
    numberings: &IndexVec<UnitId, Numbering>,
    targets: &Targets,
) -> IndexVec<ItemId, ItemId> {
    let mut exports: FxHashMap<(&str, bool), Vec<Export>> = FxHashMap::default();
    let mut declarations = FxHashMap::default();
    for (id, item) in items.iter_enumerated().filter(|(_, item)| item.linkage() != Linkage::Internal) {
        let key = (item.symbol(), item.is_function());
        if item.is_definition() {
            exports.entry(key).or_default().push(Export { item: id, unit: item.unit, linkage: item.linkage() });
        } else {
            let known = declarations.entry(key).or_insert(id);
            if lacks_prototype(&items[*known]) && !lacks_prototype(item) {
                *known = id;
            }
        }
    }
    for (unit, Unit { aliases, .. }) in units.iter_enumerated() {
        for alias in aliases.iter().filter(|alias| alias.linkage != Linkage::Internal) {
            let item = numberings[unit].item(alias.target);
            let export = Export { item, unit, linkage: alias.linkage };
            exports.entry((&alias.symbol, items[item].is_function())).or_default().push(export);
        }
    }

    exports.par_iter_mut().for_each(|(_, exports)| exports.sort_by_key(|export| Reverse(export.linkage)));

    let step = |(index, item): (usize, &Item)| {
        let (id, key) = (ItemId::new(index), (item.symbol(), item.is_function()));
        if item.is_definition() && matches!(item.linkage(), Linkage::Internal | Linkage::Strong) {
            return id;
        }
        let chosen = exports.get(&key).and_then(|exports| choose(items, item, exports, targets));
        chosen.unwrap_or_else(|| if item.is_definition() { id } else { declarations[&key] })
    };
    let steps = IndexVec::<ItemId, _>::from_vec(items.raw.par_iter().enumerate().map(step).collect());
    let follow = |id| {
        // Only aliases of weak definitions can make a cycle, and then any of its members will do.
        let mut seen = vec![id];
        while let Some(next) = seen.last().map(|&last| steps[last]).filter(|next| !seen.contains(next)) {
            seen.push(next);
        }
        let end = steps[seen[seen.len() - 1]];
        seen.into_iter().skip_while(|&id| id != end).min().unwrap_or(end)
    };
    steps.indices().map(|id| if steps[steps[id]] == steps[id] { steps[id] } else { follow(id) }).collect()
}

/// The definition for a declaration, or for a definition that may give way. `exports` come strongest first.
fn choose(items: &IndexVec<ItemId, Item>, item: &Item, exports: &[Export], targets: &Targets) -> Option<ItemId> {
    let first = exports[0];
    if exports.len() > 1 && !targets.0[item.unit].is_empty() {
        let mut linked = exports.iter().filter(|export| targets.are_linked(item.unit, export.unit)).peekable();
        let closest = |export: &&Export| {
            let positions = || targets.shared(item.unit, export.unit);
            (Reverse(positions().count()), positions().next())
        };
        let best = match linked.peek() {
            Some(export) if export.linkage == Linkage::Strong => {
                linked.take_while(|export| export.linkage == Linkage::Strong).min_by_key(closest)
            }
            _ => linked.next(),
        };
        if let Some(best) = best {
            return Some(best.item);
        }
    }
    // Copies that come from one place in the source count as a sole definition, and so do tentative ones.
    let mut rivals = exports.iter().take_while(|export| export.linkage == first.linkage);
    let is_tentative =
        first.linkage == Linkage::Weak && matches!(&item.entity, Entity::Global(global) if !global.is_constant);
    let gives_way = !item.is_definition() || item.linkage() < first.linkage;
    (is_tentative || gives_way && rivals.all(|rival| items[rival.item].loc() == items[first.item].loc()))
        .then_some(first.item)
}

/// As `int f();` does in C.
fn lacks_prototype(item: &Item) -> bool {
    matches!(&item.entity, Entity::Function(function) if function.signature.is_variadic && function.signature.parameters.is_empty())
}
