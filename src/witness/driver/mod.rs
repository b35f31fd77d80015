//! Writes a client as C or C++ that a person might have written.

mod expressions;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Api;
use super::arguments::as_parameters;
use super::prototype::{Prototype, last_part};
use super::types::Types;
use crate::finding::{Action, Argument, Cleanup, Client, Effect, Success};
use crate::ir::{FuncId, SourceType, UnitId};

/// What no variable may be called, though a parameter or a word in a type's name may.
const RESERVED: &str = "this main stdin stdout stderr errno unix linux auto bool case char class const default delete \
                        double enum float int long namespace new operator private public register return short signed \
                        static switch template union unsigned void";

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
        let system: String = writer.headers.iter().map(|header| format!("#include <{header}>\n")).collect();
        text = if included_units.is_empty() { format!("{system}\n{text}") } else { format!("{text}\n{system}") };
        text += if fuzzed.is_some() { "extern char *habeas_data;\nextern size_t habeas_size;\n" } else { "" };
        text += &writer.functions;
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
    headers: BTreeSet<&'static str>,
    /// The definitions of the callbacks.
    functions: String,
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
            headers: ["stddef.h", "stdio.h"].into(),
            functions: String::new(),
            body: String::new(),
        };
        for (at, variable) in client.variables.iter().enumerate() {
            if writer.is_passing_status(at) {
                writer.names.push(String::new());
                continue;
            }
            let name = writer.fresh_name(&variable.name);
            if !writer.is_constructed(at) {
                writer.declarations.push(api.types.declare(variable.ty, &name, is_cpp));
            }
        }
        writer
    }

    fn prototype(&self, function: FuncId) -> Prototype<'p> {
        Prototype::of(self.api.program, function).expect("a client calls only what has a prototype")
    }

    /// Whether C++ defines the variable at the action that gives it its value.
    fn is_constructed(&self, variable: usize) -> bool {
        let is_class = self.is_cpp && self.types.record(self.client.variables[variable].ty).is_some();
        self.client.actions.iter().any(|action| match action.effect {
            Effect::Call { function, result, .. } => {
                let is_first = action.arguments.first() == Some(&Argument::AddressOf(variable));
                let prototype = self.prototype(function);
                is_class
                    && (result == Some(variable)
                        || is_first && (prototype.is_constructor() || prototype.returns_in_memory))
            }
            Effect::Construct { variable: constructed, .. } => constructed == variable,
            Effect::Fill { .. } | Effect::Check { .. } => false,
        })
    }

    /// Whether the variable only takes a status that can be tested in place. A wider one might hold an address.
    fn is_passing_status(&self, variable: usize) -> bool {
        let ty = self.client.variables[variable].ty;
        let effects = || self.client.actions.iter().map(|action| &action.effect);
        self.types.is_scalar(ty)
            && self.types.size(ty) <= 4
            && effects().any(|effect| matches!(effect, Effect::Call { result, .. } if *result == Some(variable)))
            && !effects()
                .any(|effect| matches!(effect, Effect::Check { variable: checked, .. } if *checked == variable))
    }

    /// A name like `wish` that hides no type or function of the project's.
    fn fresh_name(&mut self, wish: &str) -> String {
        let letters = wish.rsplit('.').next().unwrap_or(wish).trim_matches('_');
        let is_usable =
            letters.starts_with(char::is_alphabetic) && letters.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let stem = if is_usable && !RESERVED.split(' ').any(|word| word == letters) { letters } else { "value" };
        let program = self.api.program;
        let is_hidden = |name: &str| {
            self.client.functions().any(|function| program.functions[function].name == name)
                || program.types.iter().any(|ty| match ty {
                    SourceType::Typedef { name: typedef, .. } => typedef == name,
                    SourceType::Record(record) => self.is_cpp && record.name == name,
                    _ => false,
                })
        };
        let stem = if is_hidden(stem) { format!("the_{stem}") } else { stem.to_owned() };
        let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}{n}")));
        let name = names.find(|name| !self.names.contains(name) && !is_hidden(name)).expect("the numbers never end");
        self.names.push(name.clone());
        name
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.body += &format!("{}{text}\n", "    ".repeat(depth));
    }

    /// Writes the action at `at`, and inside its check all that follows and then its cleanups.
    fn block(&mut self, at: usize, depth: usize) {
        let Some(action) = self.client.actions.get(at) else { return };
        if self.client.repeated == Some(at) {
            return self.repeat(at, depth);
        }
        let has_more = at + 1 < self.client.actions.len() || self.cleanups(at).next().is_some();
        let check = self.action(action, has_more, depth).map(|[holds, _]| holds);
        let inner = depth + usize::from(check.is_some());
        check.iter().for_each(|check| self.line(depth, &format!("if ({check}) {{")));
        self.block(at + 1, inner);
        self.clean_up(at, inner);
        check.iter().for_each(|_| self.line(depth, "}"));
    }

    /// Writes the loop around the call at `at`. Only checks follow it.
    fn repeat(&mut self, at: usize, depth: usize) {
        let (call, checks) = self.client.actions[at..].split_first().expect("a call is repeated");
        let (round, done) = (self.fresh_name("i"), self.fresh_name("done"));
        self.declarations.push(if checks.is_empty() { format!("int {round}") } else { format!("int {round}, {done}") });
        let unless_done = if checks.is_empty() { String::new() } else { format!(" && !{done}") };
        self.line(depth, &format!("for ({round} = 0; {round} < {}{unless_done}; {round}++) {{", Client::ROUNDS));
        if let Some([_, fails]) = self.action(call, true, depth + 1) {
            self.line(depth + 1, &format!("if ({fails})"));
            self.line(depth + 2, "break;");
        }
        let ends: Vec<_> =
            checks.iter().filter_map(|check| self.action(check, true, depth + 1)).map(|[_, fails]| fails).collect();
        if !ends.is_empty() {
            self.line(depth + 1, &format!("{done} = {};", ends.join(" || ")));
        }
        self.clean_up(at, depth + 1);
        self.line(depth, "}");
    }

    /// Writes what comes before the action's test. If it has one and `is_tested`, gives its conditions for success and
    /// for failure, of which the caller writes one.
    fn action(&mut self, action: &'a Action, is_tested: bool, depth: usize) -> Option<[String; 2]> {
        match &action.effect {
            &Effect::Call { function, result, success } => {
                let mut value = self.statement(function, &action.arguments, result);
                let is_tested = is_tested && success != Success::Always;
                let name = result.map(|result| self.names[result].clone()).filter(|name| !name.is_empty());
                if !is_tested || name.is_some() {
                    self.line(depth, &format!("{};", std::mem::replace(&mut value, name.unwrap_or_default())));
                }
                is_tested.then(|| match success {
                    Success::Always | Success::NonZero => [value.clone(), format!("!{value}")],
                    Success::Zero => {
                        let zero = self.constant(0, self.prototype(function).result);
                        [format!("{value} == {zero}"), format!("{value} != {zero}")]
                    }
                    Success::NonNegative => [format!("{value} >= 0"), format!("{value} < 0")],
                })
            }
            Effect::Fill { variable, fields } => {
                for (field, value) in
                    fields.iter().zip(self.expressions(&as_parameters(fields), &action.arguments, |at| at))
                {
                    self.line(depth, &format!("{}.{} = {value};", self.names[*variable], field.path));
                }
                None
            }
            &Effect::Construct { variable, container } => {
                let name = self.names[variable].clone();
                let contents = self.contents(&name, container, &action.arguments[0]);
                self.line(
                    depth,
                    &format!("{}{contents};", self.types.declare(self.client.variables[variable].ty, &name, true)),
                );
                None
            }
            Effect::Check { variable, field, stops_at } => {
                let place = [&*self.names[*variable], &field.path].join(if field.path.is_empty() { "" } else { "." });
                let tests = |sign: &str| {
                    stops_at
                        .iter()
                        .map(|&stop| format!("{place} {sign} {}", self.constant(stop, field.ty)))
                        .collect::<Vec<_>>()
                };
                is_tested.then(|| [tests("!=").join(" && "), tests("==").join(" || ")])
            }
        }
    }

    /// C++ runs a destructor by itself, where the scope ends.
    fn cleanups(&self, after: usize) -> impl Iterator<Item = &'a Cleanup> {
        self.client.cleanups.iter().filter(move |it| it.after == after && !self.prototype(it.function).is_destructor())
    }

    fn clean_up(&mut self, after: usize, depth: usize) {
        for cleanup in self.cleanups(after).collect::<Vec<_>>() {
            let statement = self.statement(cleanup.function, &cleanup.arguments, None);
            self.line(depth, &format!("{statement};"));
        }
    }

    /// Without its semicolon.
    fn statement(&mut self, function: FuncId, arguments: &[Argument], mut result: Option<usize>) -> String {
        let prototype = self.prototype(function);
        if let (true, &[Argument::AddressOf(variable), ..]) = (prototype.returns_in_memory, arguments) {
            result = Some(variable);
        }
        let mut values = self.expressions(&prototype.parameters, arguments, |at| prototype.position(at));
        let mut callee = prototype.name.split("[abi:").next().unwrap_or_default().to_owned();
        if prototype.is_method {
            let (object, method) = (values.remove(0), last_part(&callee));
            callee = match object.strip_prefix('&') {
                Some(name) if prototype.is_constructor() => {
                    let class = self.types.pointee(prototype.parameters[0].ty).expect("`this` is a pointer");
                    let list = if values.is_empty() { String::new() } else { format!("({})", values.join(", ")) };
                    return format!("{}{list}", self.types.declare(class, name, true));
                }
                Some(name) => format!("{name}.{method}"),
                None => format!("{object}->{method}"),
            };
        }
        let assignment = match result.filter(|&result| !self.names[result].is_empty()) {
            Some(result) if self.is_constructed(result) => {
                format!("{} = ", self.types.declare(prototype.result, &self.names[result], true))
            }
            Some(result) => format!("{} = ", self.names[result]),
            None => String::new(),
        };
        format!("{assignment}{callee}({})", values.join(", "))
    }
}
