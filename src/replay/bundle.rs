//! `bugs/ID/`: all that it takes to see one fault again.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::object_cache::ObjectCache;
use super::workshop::write_files;
use super::{Compilation, Fault, Log, Recipe, Scenario, Workshop, readme, script};
use crate::capture::Clang;
use crate::finding::Finding;
use crate::sandbox::{Ending, Sandbox};
use crate::witness::KTest;

const MANIFEST: &str = "bundle.json";
const VERSION: u32 = 1;

/// The manifest. The driver, the runtime and the inputs are files beside it, so editing those changes the replay.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bundle {
    version: u32,
    pub signature: Signature,
    pub scenario: Scenario,
    pub recipe: Recipe,
    /// The files without which a run would show nothing.
    #[serde(default)]
    pub(super) inputs: Vec<String>,
}

/// What tells the fault from others when a patch has moved its line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Signature {
    pub title: String,
    /// The linker's name for the function in which the finding lies.
    pub symbol: String,
}

impl Bundle {
    pub fn new(recipe: Recipe, scenario: Scenario, signature: Signature) -> Bundle {
        let inputs = scenario.inputs().map(|(name, _)| name).collect();
        Bundle { version: VERSION, signature, scenario, recipe, inputs }
    }

    /// The bundle's fault, if it is among those in `log`.
    pub fn fault_in<'l>(&self, log: &'l Log) -> Option<&'l Fault> {
        let is_there = |fault: &Fault| fault.stack.iter().any(|frame| frame.symbol == self.signature.symbol);
        log.faults.iter().find(|fault| fault.kind == Some(self.scenario.kind) && is_there(fault))
    }

    /// Builds and runs it again, from the sources in `source` if that is given. `cache` is a folder to keep objects in.
    pub fn replay(&self, source: Option<&Path>, cache: Option<&Path>) -> Result<Log> {
        let root = source.unwrap_or(&self.recipe.root);
        let root = root
            .canonicalize()
            .with_context(|| format!("cannot find the sources in {}: name them with --source", root.display()))?;
        let recipe = if source.is_some() { self.recipe.relocated(&root) } else { self.recipe.clone() };
        let is_moved = |unit: &Compilation| {
            unit.source.starts_with(&root)
                || unit.source.is_relative()
                    && unit.is_instrumented
                    && unit.arguments.iter().any(|word| word.contains(&*root.to_string_lossy()))
        };
        ensure!(
            source.is_none() || recipe.compilations.iter().any(is_moved),
            "{} holds none of the bundle's sources",
            root.display()
        );
        let (clang, sandbox, scratch) = (Clang::find()?, Sandbox::new()?, tempfile::tempdir()?);
        let cache = cache.and_then(|folder| ObjectCache::open(folder, &clang));
        let log = Workshop::new(&clang, &sandbox, scratch.path()).with_cache(cache).run(&recipe, &self.scenario)?;
        ensure!(!matches!(log.ending, Ending::Stopped(_)), "the run {}, which shows nothing", log.ending);
        Ok(log)
    }

    pub fn write(&self, folder: &Path, finding: &Finding, log: &Log) -> Result<()> {
        let root = format!("{}/", self.recipe.root.display());
        let report: String =
            log.text.lines().map(|line| line.strip_prefix(&root).unwrap_or(line).to_owned() + "\n").collect();
        let report = report.replace(&format!(" {root}"), " ");
        let mut files: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        let mut add = |name: &str, contents: &[u8]| files.insert(name.to_owned(), contents.to_owned());
        for (name, text) in self.recipe.compilations.iter().flat_map(|compilation| &compilation.files) {
            add(name, text.as_bytes());
        }
        for (name, contents) in self.scenario.inputs() {
            add(&name, contents);
        }
        add("witness.ktest", &self.scenario.ktest);
        add("README.md", readme::render(self, finding, &report).as_bytes());
        add("run.sh", script::render(self, &finding.candidate).as_bytes());
        add("sanitizer.log", report.as_bytes());
        add(MANIFEST, &serde_json::to_vec(self)?);

        let write = || {
            write_files(folder, &files)?;
            fs::set_permissions(folder.join("run.sh"), fs::Permissions::from_mode(0o755))
        };
        write().with_context(|| format!("cannot write {}", folder.display()))
    }

    pub fn read(folder: &Path) -> Result<Bundle> {
        let read = |name: &Path| {
            // A pipe or a device could be read without end.
            ensure!(folder.join(name).is_file(), "it has no file {}", name.display());
            fs::read(folder.join(name)).with_context(|| format!("cannot read {}", name.display()))
        };
        let load = || {
            let manifest: serde_json::Value =
                serde_json::from_slice(&read(MANIFEST.as_ref())?).context("bundle.json is damaged")?;
            ensure!(
                manifest["version"] == VERSION,
                "it has format {}, and this habeas reads {VERSION}",
                manifest["version"]
            );
            let mut bundle: Bundle = serde_json::from_value(manifest).context("bundle.json is damaged")?;
            ensure!(!bundle.recipe.compilations.is_empty(), "bundle.json is damaged: it builds nothing");
            for input in &bundle.inputs {
                ensure!(folder.join(input).is_file(), "it lacks its input {}", input.escape_debug());
            }
            bundle.scenario.ktest = read("witness.ktest".as_ref())?;
            KTest::parse(&bundle.scenario.ktest).context("witness.ktest is damaged")?;
            if folder.join("stdin").exists() {
                bundle.scenario.stdin = read("stdin".as_ref())?;
            }
            bundle.scenario.files = read_files(&folder.join("files"))?;
            let runtime = read_files(&folder.join("runtime"))?;
            for unit in &mut bundle.recipe.compilations {
                let own = unit.source.is_relative().then(|| read(&unit.source)).transpose()?;
                let files = runtime.iter().map(|(name, text)| (format!("runtime/{name}"), text.clone()));
                let files = files.chain(own.map(|text| (unit.source.display().to_string(), text)));
                unit.files = files.map(|(name, text)| (name, String::from_utf8_lossy(&text).into_owned())).collect();
            }
            Ok(bundle)
        };
        load().with_context(|| format!("{} is not a usable bundle", folder.display()))
    }
}

/// The files under `folder`, which need not exist, by relative path.
fn read_files(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| Ok((file.path().strip_prefix(folder)?.display().to_string(), fs::read(file.path())?))).collect()
}
