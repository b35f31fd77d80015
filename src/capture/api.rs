//! A library's public headers, and the functions that they declare.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use glob::Pattern;

use super::assemble::Captured;
use super::{LinkTarget, TargetKind, declarations, install, layout};

#[derive(Debug, Clone, Default)]
pub struct PublicApi {
    pub headers: Vec<PathBuf>,
    /// The settings, the install rules or an `include` folder named the headers. Otherwise they are a guess.
    pub is_stated: bool,
    /// Each function or public method, after its closest class or namespace, with its index in `headers`.
    pub functions: BTreeMap<String, usize>,
    /// Methods that are not public, with their numbers of parameters, where no public namesake has as many.
    pub hidden: BTreeSet<(String, usize)>,
}

impl PublicApi {
    /// The public header that declares the function with this demangled, qualified name.
    pub fn header_of(&self, name: &str) -> Option<&Path> {
        Some(&self.headers[*self.functions.get(&as_declared(name))?])
    }

    /// Whether this overload of a method is private or protected.
    pub fn hides(&self, name: &str, parameters: usize) -> bool {
        !self.hidden.is_empty() && self.hidden.contains(&(as_declared(name), parameters))
    }
}

/// The headers come from the first of these that names any: the settings, the install rules, folders called
/// `include`, and all headers that are not named as private.
pub(super) fn find(
    captured: &Captured,
    client_files: &BTreeSet<PathBuf>,
    targets: &[LinkTarget],
    patterns: &[Pattern],
) -> Result<PublicApi> {
    let headers_where = |is_public: &dyn Fn(&Path, &Path) -> bool| -> Vec<PathBuf> {
        let own = captured.files.iter().filter(|file| layout::is_header(file) && !client_files.contains(*file));
        let public = own.filter(|file| is_public(file, file.strip_prefix(&captured.root).unwrap_or(file)));
        public.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    };
    if !patterns.is_empty() {
        let headers = headers_where(&|_, relative| layout::matches(patterns, relative));
        ensure!(!headers.is_empty(), "`public-headers` matches no header under {}", captured.root.display());
        return Ok(declared_in(headers, true));
    }
    if !targets.is_empty() && targets.iter().all(|target| target.kind == TargetKind::Program) {
        return Ok(declared_in(Vec::new(), true));
    }
    let rules = install::Rules::read(&captured.files);
    let installed = headers_where(&|header, _| rules.installs(header));
    let included = headers_where(&|_, relative| relative.iter().any(|name| name == "include") && !is_private(relative));
    let has = |kind| targets.iter().any(|target| target.kind == kind);
    // A project that installs a program and no header keeps its archives to itself.
    let is_application = rules.exist() && has(TargetKind::Program) && !has(TargetKind::SharedLibrary);
    Ok(if !installed.is_empty() {
        declared_in(installed, true)
    } else if !included.is_empty() || is_application {
        declared_in(included, true)
    } else {
        declared_in(headers_where(&|_, relative| !is_private(relative)), false)
    })
}

fn declared_in(headers: Vec<PathBuf>, is_stated: bool) -> PublicApi {
    let (mut functions, mut public, mut others) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
    for (index, header) in headers.iter().enumerate() {
        for declared in declarations::functions(&layout::read_text(header).unwrap_or_default()) {
            if declared.is_public {
                functions.entry(declared.name.clone()).or_insert(index);
            }
            if declared.is_public { &mut public } else { &mut others }.insert((declared.name, declared.parameters));
        }
    }
    PublicApi { headers, is_stated, functions, hidden: &others - &public }
}

/// A demangled, qualified name, after its closest class or namespace only.
fn as_declared(name: &str) -> String {
    let mut name = without_arguments(name);
    let start = name.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + 2);
    name.split_off(start)
}

fn is_private(relative: &Path) -> bool {
    let name = relative.to_string_lossy().to_lowercase();
    name.contains("private") || name.contains("internal") || name.split(['/', '_', '-', '.']).any(|word| word == "priv")
}

/// `Box<int>::get[abi:cxx11]` becomes `Box::get`. An operator's own brackets stay.
fn without_arguments(name: &str) -> String {
    let (path, operator) = name.split_at(name.find("operator").unwrap_or(name.len()));
    let mut depth = 0;
    let outside = path.chars().filter(|&c| {
        depth += i32::from(matches!(c, '<' | '['));
        let is_outside = depth == 0;
        depth -= i32::from(matches!(c, '>' | ']'));
        is_outside
    });
    outside.chain(operator.chars().filter(|&c| c != ' ')).collect()
}
