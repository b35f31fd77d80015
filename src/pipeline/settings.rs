//! `pipeline.toml`. Every mistake in it is named with its line before any work starts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::{NonZeroU8, NonZeroU64};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use glob::Pattern;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::cache::Digest;
use crate::capture::Recipe;
use crate::finding::Kind;
use crate::library::Model;
use crate::sparse::Engine;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// With `None`, every kind is reported.
    pub checkers: Option<BTreeSet<Kind>>,
    pub budgets: Budgets,
    /// Only the command line sets it.
    pub engine: Engine,
    /// In megabytes. With `None`, the limit is what is available.
    pub memory: Option<u64>,
    pub exclude: Vec<Pattern>,
    pub public_headers: Vec<Pattern>,
    /// Command lines that are known to work, for stage two to start from.
    pub runs: Vec<String>,
    pub models: BTreeMap<String, Model>,
    pub projects: Vec<ProjectSettings>,
}

/// Multiples of the usual bounds on work.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// For deciding whether a flow can happen.
    pub solving: NonZeroU8,
}

impl Default for Budgets {
    fn default() -> Budgets {
        Budgets { solving: NonZeroU8::MIN }
    }
}

#[derive(Debug, Clone)]
pub struct ProjectSettings {
    /// Safe as the name of a folder.
    pub name: String,
    pub origin: Origin,
    pub recipe: Recipe,
    pub exclude: Vec<Pattern>,
    pub public_headers: Vec<Pattern>,
    pub runs: Vec<String>,
    /// After this long, a batch gives the project up.
    pub timeout: Duration,
    pub bugs: Vec<LabelledBug>,
}

/// A bug that a project is known to have, by which a benchmark measures recall.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelledBug {
    pub kind: Kind,
    pub file: String,
    /// A report in any of these finds it.
    pub functions: Vec<String>,
}

/// Where a project's sources come from. A relative path has been resolved against the folder of the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Path(PathBuf),
    Git { url: String, rev: String },
    Archive { location: String, sha256: String },
    Debian(String),
}

impl Settings {
    /// Stands for all that can change what is found in a program.
    pub(super) fn digest(&self) -> Digest {
        Digest::of(&format!("{:?}", Settings { memory: None, projects: Vec::new(), ..self.clone() }))
    }

    pub const FILE_NAME: &str = "pipeline.toml";
    /// What `habeas init` writes.
    pub const TEMPLATE: &str = include_str!("template.toml");

    pub fn read(path: &Path) -> Result<Settings> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = text.trim_start_matches('\u{feff}');
        let folder = std::path::absolute(path)?.with_file_name("");
        parse(text, &folder).map_err(|Mistake { offset, what }| {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            anyhow!("{}:{line}: {what}", path.display())
        })
    }

    /// Like [`read`](Settings::read), for a command that needs a project.
    pub fn with_projects(path: &Path) -> Result<Settings> {
        let settings = Settings::read(path)?;
        ensure!(!settings.projects.is_empty(), "nothing to analyse: {} has no [[project]]", path.display());
        Ok(settings)
    }

    pub fn project(&self, name: &str) -> Result<&ProjectSettings> {
        let project = self.projects.iter().find(|project| project.name == name);
        project.with_context(|| format!("the settings list no project called {name}"))
    }

    pub fn checks(&self, kind: Kind) -> bool {
        self.checkers.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    /// These settings with `project`'s own added, and no other project.
    pub(super) fn narrowed_to(&self, project: &ProjectSettings) -> Settings {
        Settings {
            exclude: [&self.exclude[..], &project.exclude].concat(),
            public_headers: [&self.public_headers[..], &project.public_headers].concat(),
            runs: [&self.runs[..], &project.runs].concat(),
            projects: Vec::new(),
            ..self.clone()
        }
    }
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenSettings {
    checkers: Option<BTreeSet<Kind>>,
    budgets: Budgets,
    memory: Option<NonZeroU64>,
    #[serde(deserialize_with = "patterns")]
    exclude: Vec<Pattern>,
    #[serde(deserialize_with = "patterns")]
    public_headers: Vec<Pattern>,
    #[serde(deserialize_with = "command_lines")]
    runs: Vec<String>,
    timeout: Option<NonZeroU64>,
    models: BTreeMap<String, Model>,
    project: Vec<Spanned<WrittenProject>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenProject {
    name: String,
    path: Option<PathBuf>,
    git: Option<String>,
    rev: Option<String>,
    archive: Option<String>,
    sha256: Option<String>,
    debian: Option<String>,
    configure: Option<String>,
    build: Option<String>,
    #[serde(deserialize_with = "patterns")]
    exclude: Vec<Pattern>,
    #[serde(deserialize_with = "patterns")]
    public_headers: Vec<Pattern>,
    #[serde(deserialize_with = "command_lines")]
    runs: Vec<String>,
    timeout: Option<NonZeroU64>,
    bugs: Vec<LabelledBug>,
}

#[derive(Debug)]
struct Mistake {
    offset: usize,
    what: String,
}

fn parse(text: &str, folder: &Path) -> Result<Settings, Mistake> {
    const TWO_HOURS: u64 = 7200;
    let WrittenSettings { checkers, budgets, memory, exclude, public_headers, runs, timeout, models, project } =
        toml::from_str(text).map_err(|error| Mistake {
            offset: error.span().map_or(0, |span| span.start),
            what: error.message().to_owned(),
        })?;
    let mut projects: Vec<ProjectSettings> = Vec::new();
    for table in project {
        let (offset, written) = (table.span().start, table.into_inner());
        let mistake = |what: &str| Mistake { offset, what: format!("project `{}` {what}", written.name) };
        if !is_plain_word(&written.name) {
            return Err(mistake("needs a `name` of letters, digits and `+-._` that starts with a letter or digit"));
        }
        if projects.iter().any(|other| other.name == written.name) {
            return Err(mistake("is listed twice"));
        }
        projects.push(ProjectSettings {
            origin: origin(&written, folder).map_err(mistake)?,
            name: written.name,
            recipe: Recipe { configure: written.configure, build: written.build },
            exclude: written.exclude,
            public_headers: written.public_headers,
            runs: written.runs,
            bugs: written.bugs,
            timeout: Duration::from_secs(written.timeout.or(timeout).map_or(TWO_HOURS, NonZeroU64::get)),
        });
    }
    let memory = memory.map(NonZeroU64::get);
    Ok(Settings {
        checkers,
        budgets,
        engine: Engine::default(),
        memory,
        exclude,
        public_headers,
        runs,
        models,
        projects,
    })
}

fn origin(project: &WrittenProject, folder: &Path) -> Result<Origin, &'static str> {
    let located =
        |place: &str| if place.contains(':') { place.to_owned() } else { folder.join(place).display().to_string() };
    let WrittenProject { path, git, rev, archive, sha256, debian, .. } = project;
    match (path, (git, rev), (archive, sha256), debian) {
        (Some(path), ..) if path.as_os_str().is_empty() => Err("has an empty `path`"),
        (Some(path), (None, None), (None, None), None) => Ok(Origin::Path(folder.join(path))),
        (None, (Some(url), Some(rev)), (None, None), None) => Ok(Origin::Git { url: located(url), rev: rev.clone() }),
        (None, (None, None), (Some(location), Some(sha256)), None) => {
            let is_digest = sha256.len() == 64 && sha256.bytes().all(|byte| byte.is_ascii_hexdigit());
            let archive = Origin::Archive { location: located(location), sha256: sha256.to_lowercase() };
            is_digest.then_some(archive).ok_or("needs a `sha256` of 64 hexadecimal digits")
        }
        (None, (None, None), (None, None), Some(package)) => {
            let name = package.split('=').next().unwrap_or_default();
            is_plain_word(name).then(|| Origin::Debian(package.clone())).ok_or("needs a package's name in `debian`")
        }
        _ => Err("needs exactly one of `path`, `git` with `rev`, `archive` with `sha256`, and `debian`"),
    }
}

fn is_plain_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
}

fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    let parse =
        |text: &String| Pattern::new(text.trim_start_matches("./").trim_end_matches('/')).map_err(de::Error::custom);
    Vec::<String>::deserialize(deserializer)?.iter().map(parse).collect()
}

fn command_lines<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let lines = Vec::<String>::deserialize(deserializer)?;
    match lines.iter().find(|line| shlex::split(line).is_none()) {
        Some(line) => Err(de::Error::custom(format!("the quotes in `{line}` do not match"))),
        None => Ok(lines),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Settings> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, text)?;
        Settings::read(file.path())
    }

    #[test]
    fn each_mistake_is_named_with_its_line() {
        let project = "[[project]]\nname = 'a'\npath = '.'\n";
        for (text, expected) in [
            ("\nexclud = []".to_owned(), ":2: unknown field `exclud`"),
            ("[budgets]\nsolving = 0".to_owned(), ":2: invalid value"),
            ("checkers = ['leak']".to_owned(), ":1: unknown variant `leak`"),
            ("\n\nexclude = ['a**']".to_owned(), ":3: Pattern syntax error"),
            ("\nruns = ['./a \"b']".to_owned(), ":2: the quotes in `./a \"b` do not match"),
            (format!("{project}timeout = 0"), ":4: invalid value"),
            (format!("{project}bugs = [{{ kind = 'double-free' }}]"), ":4: missing field `file`"),
            ("[[project]]\nname = 'a'\npath = ''".to_owned(), ":1: project `a` has an empty `path`"),
            ("[models.f]\nfrees = 0".to_owned(), ":2: unknown field `frees`"),
            (format!("{project}bulid = 'make'"), ":4: unknown field `bulid`"),
            (format!("{project}{project}"), ":4: project `a` is listed twice"),
            (format!("{project}debian = 'a'"), ":1: project `a` needs exactly one"),
            ("[[project]]\nname = '../a'\npath = '.'".to_owned(), ":1: project `../a` needs a `name`"),
            ("[[project]]\nname = 'a'\ngit = 'b'".to_owned(), "`git` with `rev`"),
            ("[[project]]\nname = 'a'\narchive = 'b'\nsha256 = 'c'".to_owned(), "64 hexadecimal"),
        ] {
            let error = read(&text).unwrap_err().to_string();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let settings = read("\u{feff}checkers = ['double-free']\r\nexclude = ['vendor/']\r\n").unwrap();
        assert!(settings.checks(Kind::DoubleFree) && !settings.checks(Kind::MemoryLeak));
        assert_eq!(settings.exclude[0].as_str(), "vendor");
    }

    #[test]
    fn the_template_is_valid_with_its_examples_turned_on() {
        assert_eq!(read(Settings::TEMPLATE).unwrap().projects.len(), 1);
        let all = read(&Settings::TEMPLATE.replace("\n# ", "\n")).unwrap();
        assert_eq!((all.projects.len(), all.models.len()), (4, 2));
    }
}
