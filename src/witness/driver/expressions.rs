//! Writes a driver's arguments, and the buffers and callbacks that they name.

use super::Writer;
use crate::finding::{Argument, Callback, Container, Role};
use crate::ir::{SourceType, TypeId};
use crate::witness::prototype::Parameter;

impl Writer<'_, '_> {
    /// One for each of `parameters`, whose arguments are at these positions.
    pub(super) fn expressions(
        &mut self,
        parameters: &[Parameter],
        arguments: &[Argument],
        position: impl Fn(usize) -> usize,
    ) -> Vec<String> {
        let mut values = Vec::new();
        for (at, parameter) in (0..).map(position).zip(parameters) {
            let is_fuzzed = |at: usize| self.fuzzed.is_some_and(|fuzzed| std::ptr::eq(fuzzed, &arguments[at]));
            let value = match &arguments[at] {
                _ if is_fuzzed(at) => format!("({})habeas_data", self.types.declare(parameter.ty, "", self.is_cpp)),
                &Argument::LengthOf(buffer) if is_fuzzed(buffer) => "habeas_size".into(),
                &(Argument::Number(bits) | Argument::Fixed(bits) | Argument::Choice { value: bits, .. }) => {
                    self.constant(bits, parameter.ty)
                }
                Argument::FixedText(text) if self.types.points_to_const(parameter.ty) => string(text),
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
                Argument::InputStream => self.with_header("iostream", "&std::cin"),
                Argument::OutputStream => self.with_header("iostream", "&std::cout"),
                Argument::Callback(callback) => self.callback(*parameter, callback),
                &(Argument::Value(variable) | Argument::Word { variable, .. }) => self.names[variable].clone(),
                &Argument::AddressOf(variable) if self.types.record(parameter.ty).is_some() => {
                    let name = self.names[variable].clone();
                    // A class may have no copy constructor.
                    let is_moved =
                        self.is_cpp && self.types.container(parameter.ty).is_none() && self.is_constructed(variable);
                    if is_moved { self.with_header("utility", &format!("std::move({name})")) } else { name }
                }
                &Argument::AddressOf(variable) => format!("&{}", self.names[variable]),
            };
            values.push(match *self.types.bare(parameter.ty) {
                SourceType::Reference { is_rvalue, .. } => {
                    let object = value.strip_prefix('&').map_or_else(|| format!("*{value}"), Into::into);
                    if is_rvalue { self.with_header("utility", &format!("std::move({object})")) } else { object }
                }
                _ => value,
            });
        }
        values
    }

    fn with_header(&mut self, header: &'static str, expression: &str) -> String {
        self.headers.insert(header);
        expression.to_owned()
    }

    /// What follows the name in the definition of a container that holds `data`.
    pub(super) fn contents(&mut self, name: &str, container: Container, data: &Argument) -> String {
        let bytes = data.data().unwrap_or_default();
        match container {
            _ if self.fuzzed.is_some_and(|fuzzed| std::ptr::eq(fuzzed, data)) => {
                format!("(habeas_data{})", if container == Container::String { "" } else { ", habeas_size" })
            }
            Container::String => format!(" = {}", string(bytes)),
            Container::StringView => {
                let array = self.array(&format!("{name}_data"), "char", bytes, false);
                self.measured_buffers.push(array.clone());
                format!("({array}, {})", bytes.len())
            }
            Container::Vector { element_size, is_signed } => {
                let element = |bytes: &[u8]| {
                    let (bits, unused) =
                        (bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low)), 64 - 8 * element_size);
                    match (bits << unused) as i64 >> unused {
                        i64::MIN if is_signed => format!("{} - 1", i64::MIN + 1),
                        number if is_signed => number.to_string(),
                        _ if bits > i32::MAX as u64 => format!("{bits:#x}u"),
                        _ => bits.to_string(),
                    }
                };
                format!(
                    " = {{{}}}",
                    bytes.chunks_exact(element_size as usize).map(element).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    /// Defines the function, and gives its name.
    fn callback(&mut self, parameter: Parameter, callback: &Callback) -> String {
        let types = self.types;
        let SourceType::Function { result, parameters, .. } = types.bare(types.passed(parameter.ty)) else {
            unreachable!("a callback is for a pointer to a function")
        };
        let name = self.fresh_name(&format!("my_{}", parameter.name.rsplit('.').next().unwrap_or_default()));
        let declare = |(at, &ty): (usize, &TypeId)| {
            let name = match callback.role {
                Role::Reads { buffer, .. } if at == buffer => "buffer".to_owned(),
                Role::Reads { size, .. } | Role::Writes { size } if at == size => "size".to_owned(),
                Role::Reads { count, .. } if Some(at) == count => "count".to_owned(),
                _ => format!("unused{}", at + 1),
            };
            types.declare(ty, &name, self.is_cpp)
        };
        let list: Vec<_> = parameters.iter().enumerate().map(declare).collect();
        let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
        let answer = match types.bare(*result) {
            SourceType::Void => String::new(),
            _ => format!("    return {};\n", self.constant(callback.value, *result)),
        };
        let body = match callback.role {
            Role::Answers => answer,
            Role::Writes { .. } => "    return size;\n".to_owned(),
            Role::Reads { count: None, .. } => "    return fread(buffer, 1, size, stdin);\n".to_owned(),
            Role::Reads { .. } => format!("    *count = fread(buffer, 1, size, stdin);\n{answer}"),
        };
        self.functions +=
            &format!("\nstatic {}\n{{\n{body}}}\n", types.declare(*result, &format!("{name}({list})"), self.is_cpp));
        name
    }

    /// Declares an array that holds `bytes`, and gives its name.
    fn buffer(&mut self, parameter: Parameter, bytes: &[u8], is_terminated: bool) -> String {
        let element = match self.types.pointee(parameter.ty).map(|element| self.types.bare(element)) {
            Some(SourceType::Int { name, .. }) => name,
            _ => "unsigned char",
        };
        self.array(parameter.name, element, bytes, is_terminated)
    }

    fn array(&mut self, wish: &str, element: &str, bytes: &[u8], is_terminated: bool) -> String {
        let name = self.fresh_name(wish);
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

    pub(super) fn constant(&self, bits: u64, ty: TypeId) -> String {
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
