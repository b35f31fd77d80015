//! A module's functions, globals and aliases.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cpp_demangle::DemangleOptions;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::debug_info::DebugInfo;
use super::fields::Fields;
use super::function;
use super::raw::{Layout, Module, RawLinkage, Value};
use super::scalars::flatten;
use crate::ir::{Alias, FuncId, Function, Global, Linkage, Parameter, Program, Signature, Symbol, Type, Unit, UnitId};

/// What the functions of one module share while they are lowered.
pub(super) struct UnitLowering<'m> {
    pub(super) layout: Layout<'m>,
    pub(super) program: Program,
    pub(super) debug: DebugInfo<'m>,
    pub(super) fields: Fields<'m>,
    pub(super) symbols: FxHashMap<Value<'m>, Symbol>,
    /// The LLVM value of each `GlobalId`.
    pub(super) globals: Vec<Value<'m>>,
    /// The numbers that stand for the addresses of labels.
    pub(super) labels: FxHashMap<Value<'m>, u64>,
    functions_by_symbol: FxHashMap<String, FuncId>,
}

const UNIT: UnitId = UnitId::new(0);

pub(super) fn lower(module: &Module) -> Lowered {
    let mut unit = UnitLowering {
        layout: module.layout(),
        program: Program::default(),
        debug: DebugInfo::new(module),
        fields: Fields::default(),
        symbols: FxHashMap::default(),
        globals: module.globals().filter(is_ordinary).collect(),
        labels: FxHashMap::default(),
        functions_by_symbol: FxHashMap::default(),
    };
    let functions: Vec<_> = module.functions().filter(is_ordinary).collect();
    functions.iter().for_each(|&function| unit.declare_function(function));
    unit.globals.clone().into_iter().for_each(|global| unit.declare_global(global));

    for id in unit.program.globals.indices() {
        unit.program.globals[id].initializer = unit.initializer(id);
    }
    let mut failed_functions = Vec::new();
    for (index, &function) in functions.iter().enumerate().filter(|(_, function)| !function.is_declaration()) {
        let id = FuncId::new(index);
        match catch_unwind(AssertUnwindSafe(|| function::lower(&mut unit, id, function))) {
            Ok(body) => unit.program.functions[id].body = Some(body),
            Err(_) => failed_functions.push(unit.program.functions[id].name.clone()),
        }
    }

    let aliases = module.aliases().filter_map(|alias| unit.alias(alias)).collect();
    let [constructors, destructors] =
        ["llvm.global_ctors", "llvm.global_dtors"].map(|table| unit.listed_in(module, table));
    let UnitLowering { mut program, debug, fields, .. } = unit;
    let is_cpp = debug.is_cpp || program.functions.iter().any(|function| function.symbol.starts_with("_Z"));
    program.units.push(Unit { source: debug.files[0].path.clone(), is_cpp, constructors, destructors, aliases });
    program.fields = fields.finish(&debug.types);
    (program.files, program.types) = (debug.files, debug.types);
    Lowered { program, has_debug_info: debug.is_present, failed_functions }
}

impl<'m> UnitLowering<'m> {
    fn declare_function(&mut self, value: Value<'m>) {
        let parameters = value.parameters().enumerate().flat_map(|(index, parameter)| {
            let is_result = value.parameter_attribute(index, "sret").is_some();
            flatten(self.layout, parameter.ty()).into_iter().map(move |(_, ty)| Parameter { ty, is_result })
        });
        let signature = Signature {
            parameters: parameters.collect(),
            results: flatten(self.layout, value.value_type().result()).iter().map(|scalar| scalar.1).collect(),
            is_variadic: value.value_type().is_variadic(),
        };
        let mut function = declaration(symbol(value), signature);
        function.never_returns = value.has_attribute("noreturn");
        function.never_throws = value.has_attribute("nounwind");
        if !value.is_declaration() {
            function.unit = Some(UNIT);
            function.linkage = linkage(value);
            function.is_external = function.linkage != Linkage::Internal;
            function.loc = self.debug.function_loc(value);
            function.source_type = Some(self.debug.function_type(value, &function.signature));
        }
        let id = self.add_function(function);
        self.symbols.insert(value, Symbol::Function(id));
    }

    fn add_function(&mut self, function: Function) -> FuncId {
        self.functions_by_symbol.insert(function.symbol.clone(), self.program.functions.next_idx());
        self.program.functions.push(function)
    }

    /// The function that an intrinsic stands for, declared if the module does not mention it.
    pub(super) fn library_function(&mut self, name: &str, parameters: &[Type], result: Option<Type>) -> FuncId {
        if let Some(&id) = self.functions_by_symbol.get(name) {
            return id;
        }
        let parameters = parameters.iter().map(|&ty| Parameter { ty, is_result: false }).collect();
        let signature = Signature { parameters, results: result.into_iter().collect(), is_variadic: false };
        let function = declaration(name.to_owned(), signature);
        self.add_function(Function { never_throws: true, never_returns: name == "abort", ..function })
    }

    fn declare_global(&mut self, value: Value<'m>) {
        let symbol = symbol(value);
        let variable = value.debug_variable().map(|node| self.debug.variable(node));
        let name = match &variable {
            _ if value.linkage() == RawLinkage::LLVMPrivateLinkage => String::new(),
            Some(variable) if !variable.name.is_empty() => variable.name.clone(),
            _ if symbol.starts_with('.') => String::new(),
            _ => demangle(&symbol),
        };
        let id = self.program.globals.push(Global {
            symbol,
            name,
            unit: (!value.is_declaration()).then_some(UNIT),
            loc: variable.as_ref().and_then(|variable| variable.loc),
            size: self.layout.size(value.value_type()),
            source_type: variable.map(|variable| variable.source_type),
            is_constant: value.is_constant_variable(),
            is_external: linkage(value) != Linkage::Internal,
            linkage: linkage(value),
            initializer: None,
        });
        self.symbols.insert(value, Symbol::Global(id));
    }

    fn alias(&mut self, alias: Value<'m>) -> Option<Alias> {
        let address = self.evaluate(alias).filter(|address| address.offset == 0)?;
        Some(Alias { symbol: symbol(alias), linkage: linkage(alias), target: address.base? })
    }

    /// The static constructors or destructors, by priority.
    fn listed_in(&mut self, module: &'m Module, table: &str) -> Vec<FuncId> {
        let table = module.globals().find(|global| global.name() == table.as_bytes()).and_then(Value::initializer);
        let entries = table.into_iter().flat_map(Value::operands);
        let mut functions: Vec<_> = entries
            .filter_map(|entry| match self.evaluate(entry.element(1)?)?.base? {
                Symbol::Function(function) => Some((entry.element(0)?.number()?, function)),
                Symbol::Global(_) => None,
            })
            .collect();
        functions.sort_by_key(|&(priority, _)| priority);
        functions.into_iter().map(|(_, function)| function).collect()
    }
}

fn declaration(symbol: String, signature: Signature) -> Function {
    Function {
        name: demangle(&symbol),
        symbol,
        unit: None,
        loc: None,
        signature,
        source_type: None,
        is_external: true,
        linkage: Linkage::Strong,
        is_public: false,
        never_returns: false,
        never_throws: false,
        body: None,
    }
}

fn is_ordinary(value: &Value) -> bool {
    !value.name().starts_with(b"llvm.")
}

pub(super) fn symbol(value: Value) -> String {
    // LLVM marks a name that came from an `asm` label.
    String::from_utf8_lossy(value.name()).trim_start_matches('\u{1}').to_owned()
}

fn linkage(value: Value) -> Linkage {
    match value.linkage() {
        RawLinkage::LLVMInternalLinkage | RawLinkage::LLVMPrivateLinkage => Linkage::Internal,
        RawLinkage::LLVMExternalLinkage | RawLinkage::LLVMExternalWeakLinkage => Linkage::Strong,
        RawLinkage::LLVMAvailableExternallyLinkage => Linkage::Borrowed,
        _ => Linkage::Weak,
    }
}

fn demangle(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    match parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()) {
        Some(name) => name.replace("[abi:cxx11]", ""),
        None => symbol.to_owned(),
    }
}
