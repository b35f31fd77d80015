//! Joins one-unit programs into one that holds a whole project.
//!
//! The tables of files, types and fields merge first. Each symbol then resolves as a linker would resolve it, and
//! last, definitions that cannot be told apart fold into one. What remains is sorted by name.

mod fold;
mod item;
mod resolve;
mod tables;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;

use super::names::Name;
use super::{FuncId, GlobalId, Numbers, Program, Symbol, Unit, UnitId};
use item::{Entity, Item, ItemId};
use resolve::Targets;

/// Each of `objects` has one unit, whose id becomes its index. Each of `targets` lists the units of a program or a
/// library in link order; a unit in none of them may be linked with any other.
pub fn link(mut objects: Vec<Program>, targets: &[Vec<UnitId>]) -> Program {
    let targets = Targets::new(objects.len(), targets);
    let mut program = tables::merge(&mut objects, &targets);

    let mut items = IndexVec::<ItemId, Item>::new();
    let mut numberings = IndexVec::<UnitId, Numbering>::new();
    for object in objects {
        let unit = program.units.push(object.units.into_iter().next().expect("an object has one unit"));
        numberings.push(Numbering { functions: items.next_idx(), globals: items.next_idx() + object.functions.len() });
        let entities =
            object.functions.into_iter().map(Entity::Function).chain(object.globals.into_iter().map(Entity::Global));
        items.extend(entities.map(|entity| Item::new(unit, entity)));
    }

    let resolved = resolve::resolve(&items, &program.units, &numberings, &targets);
    // The copy that is kept of a library's inline function may be a test's.
    for (id, &replacement) in resolved.iter_enumerated() {
        if matches!(&items[id].entity, Entity::Function(function) if function.is_public)
            && let Entity::Function(function) = &mut items[replacement].entity
        {
            function.is_public = true;
        }
    }
    items.raw.par_iter_mut().for_each(|item| {
        let numbering = numberings[item.unit];
        item.detach(|symbol| resolved[numbering.item(symbol)]);
    });
    let kept = fold::fold(&items, &resolved, &program.units);

    let mut order: Vec<ItemId> = items.indices().filter(|&id| kept[id] == id).collect();
    order.par_sort_by_key(|&id| match &items[id].entity {
        Entity::Function(function) => Name::of_function(function, &program.files),
        Entity::Global(global) => Name::of_global(global, &program.files),
    });
    let symbols = final_symbols(&items, &order, &kept);
    for (unit, numbering) in program.units.iter_mut().zip(numberings) {
        renumber(unit, |symbol| symbols[numbering.item(symbol)]);
    }
    let mut entities: Vec<_> = (items.raw.into_par_iter().enumerate())
        .map(|(id, item)| (kept[id] == id).then(|| item.attach(&symbols)))
        .collect();
    for entity in order.iter().filter_map(|id| entities[id.index()].take()) {
        match entity {
            Entity::Function(function) => _ = program.functions.push(function),
            Entity::Global(global) => _ = program.globals.push(global),
        }
    }
    program.numbers = Arc::new(Numbers::new(&program.files, &program.functions, &program.globals));
    program
}

/// Where a unit's functions and globals start among the items.
#[derive(Clone, Copy)]
struct Numbering {
    functions: ItemId,
    globals: ItemId,
}

impl Numbering {
    fn item(self, symbol: Symbol) -> ItemId {
        match symbol {
            Symbol::Function(function) => self.functions + function.index(),
            Symbol::Global(global) => self.globals + global.index(),
        }
    }
}

/// Numbers the items that are kept, in `order`, and gives each other the number of the one that stands for it.
fn final_symbols(
    items: &IndexVec<ItemId, Item>,
    order: &[ItemId],
    kept: &IndexVec<ItemId, ItemId>,
) -> IndexVec<ItemId, Symbol> {
    let (mut functions, mut globals) = ((0..).map(FuncId::new), (0..).map(GlobalId::new));
    let mut own: IndexVec<ItemId, _> = index_vec![None; items.len()];
    for &id in order {
        own[id] = match items[id].entity {
            Entity::Function(_) => functions.next().map(Symbol::Function),
            Entity::Global(_) => globals.next().map(Symbol::Global),
        };
    }
    kept.iter().map(|&id| own[id].expect("what stands for an item is kept")).collect()
}

fn renumber(unit: &mut Unit, renumbered: impl Fn(Symbol) -> Symbol) {
    for constructor in unit.constructors.iter_mut().chain(&mut unit.destructors) {
        if let Symbol::Function(function) = renumbered(Symbol::Function(*constructor)) {
            *constructor = function;
        }
    }
    unit.aliases.iter_mut().for_each(|alias| alias.target = renumbered(alias.target));
}
