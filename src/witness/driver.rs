//! Writes a client as C or C++ that a person might have written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Api;
use super::prototype::{Parameter, Prototype};
use super::types::Types;
use crate::finding::{Action, Argument, Client, Effect, Success};
use crate::ir::{FuncId, SourceType, TypeId, UnitId};

#[derive(Debug, Clone)]
pub struct Driver {
    pub text: String,
    pub is_cpp: bool,
    /// The unit whose flags it needs.
    pub unit: UnitId,
    pub include_folders: Vec<PathBuf>,
    /// Units whose source it includes, because no header declares what it calls. They are not linked again.
    pub included_units: BTreeSet<UnitId>,
    /// The names of the buffers whose size the library is told, and of the terminated strings.
    pub measured_buffers: Vec<String>,
    pub strings: Vec<String>,
}

impl Driver {
    pub fn file_name(&self) -> &'static str {
        if self.is_cpp { "driver.cpp" } else { "driver.c" }
    }
}

impl Api<'_> {
    /// `client` is one of this API's sequences, with any input. For libFuzzer, `fuzzed` is the action and position of
    /// the argument that takes its bytes.
    pub fn driver(&self, client: &Client, fuzzed: Option<(usize, usize)>) -> Driver {
        let (program, project) = (self.program, self.project);
        let unit_of = |id: FuncId| program.functions[id].unit.expect("a client calls functions that have bodies");
        let header_of =
            |id: FuncId| project.api.header_of(&program.functions[id].name).filter(|_| program.functions[id].is_public);
        let included_units: BTreeSet<_> =
            client.functions().filter(|&id| header_of(id).is_none()).map(unit_of).collect();
        let headers = client.functions().filter(|&id| !included_units.contains(&unit_of(id))).filter_map(header_of);
        let mut includes: Vec<&Path> = included_units.iter().map(|&unit| &*program.units[unit].source).collect();
        includes.extend(headers.collect::<BTreeSet<_>>());

        let unit = unit_of(client.functions().next().expect("a client calls something"));
        let is_cpp = program.units[unit].is_cpp;
        let catches = is_cpp && !project.units[unit.index()].flags.iter().any(|flag| flag == "-fno-exceptions");
        let mut writer = Writer::new(self, client, is_cpp);
        writer.fuzzed = fuzzed.map(|(action, at)| &client.actions[action].arguments[at]);
        writer.block(0, 1 + usize::from(catches));

        let has_main = |&unit: &UnitId| program.functions.iter().any(|f| f.is_main() && f.unit == Some(unit));
        let lines =
            includes.iter().map(|path| format!("#include \"{}\"\n", path.file_name().unwrap_or_default().display()));
        let mut text: String = lines.collect();
        if included_units.iter().any(has_main) {
            text = format!("#define main original_main\n{text}#undef main\n");
        }
        // A source file may choose the features of the system's headers, and a header may rely on them.
        let system = "#include <stddef.h>\n#include <stdio.h>\n";
        text = if included_units.is_empty() { format!("{system}\n{text}") } else { format!("{text}\n{system}") };
        text += if fuzzed.is_some() { "extern char *habeas_data;\nextern size_t habeas_size;\n" } else { "" };
        text += if is_cpp { "\nint main()\n{\n" } else { "\nint main(void)\n{\n" };
        text.extend(writer.declarations.iter().map(|declaration| format!("    static {declaration};\n")));
        text += if writer.declarations.is_empty() { "" } else { "\n" };
        text +=
            &if catches { format!("    try {{\n{}    }} catch (...) {{\n    }}\n", writer.body) } else { writer.body };
        text += "    return 0;\n}\n";

        let include_folders = includes.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
        Driver {
            text,
            is_cpp,
            unit,
            include_folders,
            included_units,
            measured_buffers: writer.measured_buffers,
            strings: writer.strings,
        }
    }
}

struct Writer<'a, 'p> {
    api: &'a Api<'p>,
    types: Types<'p>,
    client: &'a Client,
    fuzzed: Option<&'a Argument>,
    is_cpp: bool,
    /// The variables' names, and after them the buffers'.
    names: Vec<String>,
    declarations: Vec<String>,
    measured_buffers: Vec<String>,
    strings: Vec<String>,
    body: String,
}

impl<'a, 'p> Writer<'a, 'p> {
    fn new(api: &'a Api<'p>, client: &'a Client, is_cpp: bool) -> Self {
        let (names, declarations, measured_buffers, strings) = Default::default();
        let mut writer = Writer {
            fuzzed: None,
            api,
            types: api.types,
            client,
            is_cpp,
            names,
            declarations,
            measured_buffers,
            strings,
            body: String::new(),
        };
        for (at, variable) in client.variables.iter().enumerate() {
            let name = writer.fresh_name(&variable.name);
            if !client.actions.iter().any(|action| writer.constructed_by(action) == Some(at)) {
                writer.declarations.push(api.types.declare(variable.ty, &name, is_cpp));
            }
        }
        writer
    }

    fn prototype(&self, function: FuncId) -> Prototype<'p> {
        Prototype::of(self.api.program, function).expect("a client calls only what has a prototype")
    }

    /// The variable whose C++ constructor `action` calls.
    fn constructed_by(&self, action: &Action) -> Option<usize> {
        match (&action.effect, action.arguments.first()) {
            (&Effect::Call { function, .. }, Some(&Argument::AddressOf(variable))) => {
                self.prototype(function).is_constructor().then_some(variable)
            }
            _ => None,
        }
    }

    /// A name like `wish` that hides no type or function of the project's.
    fn fresh_name(&mut self, wish: &str) -> String {
        let letters = wish.rsplit('.').next().unwrap_or(wish).trim_matches('_');
        let is_usable =
            letters.starts_with(char::is_alphabetic) && letters.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let stem = if is_usable && !["this", "main", "stdin", "stdout"].contains(&letters) { letters } else { "value" };
        let program = self.api.program;
        let is_taken = |name: &String| {
            self.names.contains(name)
                || self.client.functions().any(|function| program.functions[function].name == *name)
                || program.types.iter().any(|ty| match ty {
                    SourceType::Typedef { name: typedef, .. } => typedef == name,
                    SourceType::Record(record) => self.is_cpp && record.name == *name,
                    _ => false,
                })
        };
        let mut names = [stem.to_owned(), format!("my_{stem}")].into_iter().chain((2..).map(|n| format!("{stem}{n}")));
        let name = names.find(|name| !is_taken(name)).expect("the numbers never end");
        self.names.push(name.clone());
        name
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.body += &format!("{}{text}\n", "    ".repeat(depth));
    }

    /// Writes the action at `at`, and inside its check all that follows and then its cleanups.
    fn block(&mut self, at: usize, depth: usize) {
        let Some(action) = self.client.actions.get(at) else { return };
        let (function, result, success) = match &action.effect {
            &Effect::Call { function, result, success } => (function, result, success),
            Effect::Fill { variable, fields } => {
                let parameters: Vec<_> =
                    fields.iter().map(|field| Parameter { name: &field.path, ty: field.ty }).collect();
                for (field, value) in fields.iter().zip(self.expressions(&parameters, &action.arguments, 0)) {
                    self.line(depth, &format!("{}.{} = {value};", self.names[*variable], field.path));
                }
                return self.block(at + 1, depth);
            }
        };
        let statement = self.statement(function, &action.arguments, result);
        self.line(depth, &statement);

        // C++ runs a destructor by itself, where the scope ends.
        let cleanups = self.client.cleanups.iter().filter(|cleanup| cleanup.after == at);
        let cleanups: Vec<_> = cleanups.filter(|cleanup| !self.prototype(cleanup.function).is_destructor()).collect();
        let has_more = at + 1 < self.client.actions.len() || !cleanups.is_empty();
        let check = result.filter(|_| has_more).and_then(|result| {
            let name = &self.names[result];
            match success {
                Success::Always => None,
                Success::NonZero => Some(name.clone()),
                Success::Zero => Some(format!("{name} == 0")),
                Success::NonNegative => Some(format!("{name} >= 0")),
            }
        });
        let inner = depth + usize::from(check.is_some());
        check.iter().for_each(|check| self.line(depth, &format!("if ({check}) {{")));
        self.block(at + 1, inner);
        for cleanup in cleanups {
            let statement = self.statement(cleanup.function, &cleanup.arguments, None);
            self.line(inner, &statement);
        }
        check.iter().for_each(|_| self.line(depth, "}"));
    }

    fn statement(&mut self, function: FuncId, arguments: &[Argument], mut result: Option<usize>) -> String {
        let prototype = self.prototype(function);
        if let (true, &[Argument::AddressOf(variable), ..]) = (prototype.returns_in_memory, arguments) {
            result = Some(variable);
        }
        let mut values = self.expressions(&prototype.parameters, arguments, prototype.position(0));
        let mut callee = prototype.name.to_owned();
        if prototype.is_method {
            let object = values.remove(0);
            callee = match object.strip_prefix('&') {
                Some(name) if prototype.is_constructor() => {
                    let class = self.types.pointee(prototype.parameters[0].ty).expect("`this` is a pointer");
                    let list = if values.is_empty() { String::new() } else { format!("({})", values.join(", ")) };
                    return format!("{}{list};", self.types.declare(class, name, true));
                }
                Some(name) => format!("{name}.{}", prototype.own_name()),
                None => format!("{object}->{}", prototype.own_name()),
            };
        }
        let assignment = result.map_or(String::new(), |result| format!("{} = ", self.names[result]));
        format!("{assignment}{callee}({});", values.join(", "))
    }

    /// The arguments from position `first` on, which are for `parameters`.
    fn expressions(&mut self, parameters: &[Parameter], arguments: &[Argument], first: usize) -> Vec<String> {
        let mut values = Vec::new();
        for (at, parameter) in (first..).zip(parameters) {
            let is_fuzzed = |at: usize| self.fuzzed.is_some_and(|fuzzed| std::ptr::eq(fuzzed, &arguments[at]));
            let value = match &arguments[at] {
                _ if is_fuzzed(at) => format!("({})habeas_data", self.types.declare(parameter.ty, "", self.is_cpp)),
                &Argument::LengthOf(buffer) if is_fuzzed(buffer) => "habeas_size".into(),
                &(Argument::Number(bits) | Argument::Fixed(bits) | Argument::Choice { value: bits, .. }) => {
                    self.constant(bits, parameter.ty)
                }
                Argument::FixedText(text)
                    if self.types.pointee(parameter.ty).is_some_and(|to| self.types.is_const(to)) =>
                {
                    string(text)
                }
                Argument::Text(bytes) | Argument::FixedText(bytes) | Argument::Bytes(bytes) => {
                    let name = self.buffer(*parameter, bytes, !matches!(arguments[at], Argument::Bytes(_)));
                    // A number before a buffer is less surely its length.
                    let is_measured = arguments.get(at + 1) == Some(&Argument::LengthOf(at));
                    self.measured_buffers.extend(is_measured.then(|| name.clone()));
                    name
                }
                &Argument::LengthOf(buffer) => {
                    self.constant(arguments[buffer].data().map_or(0, <[u8]>::len) as u64, parameter.ty)
                }
                Argument::StandardInput => "stdin".into(),
                Argument::StandardOutput => "stdout".into(),
                &Argument::Value(variable) => self.names[variable].clone(),
                &Argument::AddressOf(variable) => format!("&{}", self.names[variable]),
            };
            values.push(match *self.types.bare(parameter.ty) {
                SourceType::Reference { target, is_rvalue } => {
                    let object = value.strip_prefix('&').map_or_else(|| format!("*{value}"), Into::into);
                    if is_rvalue {
                        format!("static_cast<{} &&>({object})", self.types.declare(target, "", true))
                    } else {
                        object
                    }
                }
                _ => value,
            });
        }
        values
    }

    /// Declares an array that holds `bytes`, and gives its name.
    fn buffer(&mut self, parameter: Parameter, bytes: &[u8], is_terminated: bool) -> String {
        let name = self.fresh_name(parameter.name);
        let element = match self.types.pointee(parameter.ty).map(|element| self.types.bare(element)) {
            Some(SourceType::Int { name, .. }) => name,
            _ => "unsigned char",
        };
        self.strings.extend(is_terminated.then(|| name.clone()));
        let used = &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let sized = format!("{element} {name}[{}]", bytes.len().max(1));
        self.declarations.push(if is_terminated {
            format!("{element} {name}[] = {}", string(bytes))
        } else if used.is_empty() {
            sized
        } else if self.is_cpp && used.len() == bytes.len() {
            // C++ wants room for a literal's terminator.
            let numbers = used
                .iter()
                .map(|&byte| if element == "unsigned char" { byte.to_string() } else { (byte as i8).to_string() });
            format!("{sized} = {{{}}}", numbers.collect::<Vec<_>>().join(", "))
        } else {
            format!("{sized} = {}", string(used))
        });
        name
    }

    fn constant(&self, bits: u64, ty: TypeId) -> String {
        let unused = 64 - 8 * self.types.size(ty).clamp(1, 8);
        let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
        let (text, is_exact) = match self.types.bare(ty) {
            SourceType::Bool if self.is_cpp => ((unsigned != 0).to_string(), true),
            SourceType::Float { size: 4, .. } => (format!("{:?}f", f32::from_bits(bits as u32)), true),
            SourceType::Float { .. } => (format!("{:?}", f64::from_bits(bits)), true),
            SourceType::Enum { values, .. } if !self.is_cpp => {
                let name = values.iter().find(|(_, value)| [signed, unsigned as i64].contains(value));
                (name.map_or_else(|| signed.to_string(), |(name, _)| name.clone()), true)
            }
            SourceType::Int { is_signed: false, .. } if unsigned > i32::MAX as u64 => {
                (format!("{unsigned:#x}u"), false)
            }
            SourceType::Int { is_signed: false, .. } => (unsigned.to_string(), false),
            SourceType::Int { name, .. } => (signed.to_string(), name == "int"),
            SourceType::Pointer(_) => ("NULL".into(), false),
            _ => (signed.to_string(), false),
        };
        // The type chooses among overloads.
        if self.is_cpp && !is_exact { format!("({}){text}", self.types.declare(ty, "", true)) } else { text }
    }
}

/// A string literal. Octal escapes end after three digits, where hexadecimal ones would swallow what follows.
fn string(bytes: &[u8]) -> String {
    let letter = |&byte: &u8| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(letter).collect::<String>())
}
