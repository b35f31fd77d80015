//! A function or global on its way through the linker.

use index_vec::IndexVec;

use crate::ir::{FuncId, Function, Global, GlobalId, Linkage, Loc, Op, Operand, Symbol, UnitId};

index_vec::define_index_type! { pub(super) struct ItemId = u32; }

pub(super) struct Item {
    pub(super) unit: UnitId,
    pub(super) entity: Entity,
    /// What it mentions, in order. They are kept apart so that the rest can be compared across units.
    pub(super) references: Vec<ItemId>,
}

pub(super) enum Entity {
    Function(Function),
    Global(Global),
}

/// Reads a field that functions and globals both have.
macro_rules! shared {
    ($item:expr, $field:ident) => {
        match &$item.entity {
            Entity::Function(Function { $field, .. }) | Entity::Global(Global { $field, .. }) => $field,
        }
    };
}

impl Item {
    pub(super) fn new(unit: UnitId, mut entity: Entity) -> Self {
        let (Entity::Function(Function { unit: home, .. }) | Entity::Global(Global { unit: home, .. })) = &mut entity;
        *home = home.and(Some(unit));
        Self { unit, entity, references: Vec::new() }
    }

    pub(super) fn is_function(&self) -> bool {
        matches!(self.entity, Entity::Function(_))
    }

    pub(super) fn is_definition(&self) -> bool {
        shared!(self, unit).is_some()
    }

    pub(super) fn symbol(&self) -> &str {
        shared!(self, symbol)
    }

    pub(super) fn linkage(&self) -> Linkage {
        *shared!(self, linkage)
    }

    pub(super) fn loc(&self) -> Option<Loc> {
        *shared!(self, loc)
    }

    /// Moves the symbols that it mentions to `references`, and blanks them.
    pub(super) fn detach(&mut self, item_of: impl Fn(Symbol) -> ItemId) {
        self.entity.replace_symbols(|symbol| {
            self.references.push(item_of(symbol));
            match symbol {
                Symbol::Function(_) => Symbol::Function(FuncId::new(0)),
                Symbol::Global(_) => Symbol::Global(GlobalId::new(0)),
            }
        });
    }

    pub(super) fn attach(mut self, symbols: &IndexVec<ItemId, Symbol>) -> Entity {
        let mut references = self.references.iter();
        self.entity.replace_symbols(|_| symbols[*references.next().expect("each blank has a reference")]);
        self.entity
    }
}

impl Entity {
    fn replace_symbols(&mut self, mut replace: impl FnMut(Symbol) -> Symbol) {
        match self {
            Entity::Function(function) => {
                let insts = function.body.iter_mut().flat_map(|body| &mut body.insts);
                insts.for_each(|inst| replace_in_op(&mut inst.op, &mut replace));
            }
            Entity::Global(global) => {
                let relocations = global.initializer.iter_mut().flat_map(|contents| &mut contents.relocations);
                relocations.for_each(|relocation| relocation.target = replace(relocation.target));
            }
        }
    }
}

fn replace_in_op(op: &mut Op, replace: &mut impl FnMut(Symbol) -> Symbol) {
    let mut replace_global = |global: &mut GlobalId| {
        if let Symbol::Global(new) = replace(Symbol::Global(*global)) {
            *global = new;
        }
    };
    match op {
        Op::LandingPad { catches, .. } => catches.iter_mut().flatten().for_each(replace_global),
        Op::TypeSelector { type_info, .. } => replace_global(type_info),
        _ => op.for_each_operand_mut(|operand| {
            let (symbol, offset) = match *operand {
                Operand::Function(function) => (Symbol::Function(function), 0),
                Operand::Global { global, offset } => (Symbol::Global(global), offset),
                _ => return,
            };
            *operand = match replace(symbol) {
                Symbol::Function(function) => Operand::Function(function),
                Symbol::Global(global) => Operand::Global { global, offset },
            };
        }),
    }
}
