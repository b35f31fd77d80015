//! One native run: what it is fed, which calls fail, and what is watched.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Sanitizer;
use crate::finding::{Entry, Kind, Witness};
use crate::witness::KTest;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scenario {
    pub kind: Kind,
    pub arguments: Vec<Vec<u8>>,
    pub environment: BTreeMap<String, Vec<u8>>,
    /// `FUNCTION:CALLER:N`, as the runtime takes them.
    pub failures: Vec<String>,
    /// This and the next two are files of their own in a bundle.
    #[serde(skip)]
    pub stdin: Vec<u8>,
    #[serde(skip)]
    pub files: BTreeMap<String, Vec<u8>>,
    #[serde(skip)]
    pub ktest: Vec<u8>,
    /// Whether the runtime lists the calls that could fail.
    #[serde(skip)]
    pub traces: bool,
}

impl Scenario {
    /// `witness` without its failures, which only a traced run can name.
    pub fn new(witness: &Witness, kind: Kind) -> Scenario {
        Scenario {
            kind,
            arguments: match &witness.entry {
                Entry::Main { arguments, .. } => arguments.clone(),
                Entry::Client(_) => Vec::new(),
            },
            environment: witness.environment.clone(),
            failures: Vec::new(),
            stdin: witness.stdin.clone(),
            files: witness.files.clone(),
            ktest: KTest::of(witness).to_bytes(),
            traces: false,
        }
    }

    /// Its files and standard input, by their paths in a bundle.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (String, &[u8])> {
        let stdin = (!self.stdin.is_empty()).then(|| ("stdin".to_owned(), &self.stdin[..]));
        self.files.iter().map(|(name, contents)| (format!("files/{name}"), &contents[..])).chain(stdin)
    }

    /// The run's whole environment as `NAME=VALUE`. `folder` holds `witness.ktest` and receives `log.PID`.
    pub(super) fn variables(&self, folder: &str) -> Vec<Vec<u8>> {
        let mut variables = self.environment.clone();
        let mut set = |name: &str, value: &[u8]| variables.insert(name.to_owned(), value.to_owned());

        // The slow unwinder gets through libraries built without frame pointers.
        let mut options = format!("log_path=\"{folder}/log\":fast_unwind_on_malloc=0");
        match Sanitizer::for_kind(self.kind) {
            Sanitizer::Address | Sanitizer::Coverage => {
                let leaks = u8::from(self.kind == Kind::MemoryLeak);
                options += &format!(":detect_leaks={leaks}:detect_odr_violation=0:print_legend=0");
                set("UBSAN_OPTIONS", format!("log_path=\"{folder}/log\":print_stacktrace=1").as_bytes());
                set("ASAN_OPTIONS", options.as_bytes());
            }
            Sanitizer::Memory => drop(set("MSAN_OPTIONS", options.as_bytes())),
        }
        set("KTEST_FILE", format!("{folder}/witness.ktest").as_bytes());
        if !self.failures.is_empty() {
            set("HABEAS_FAIL", self.failures.join(" ").as_bytes());
        }
        if self.traces {
            set("HABEAS_TRACE", b"1");
        }
        if is_watched(self.kind) {
            set("HABEAS_WATCH", self.kind.name().as_bytes());
        }
        if let Some(mark) = Witness::marked_bytes(self.kind) {
            set("HABEAS_MARK", mark);
        }
        variables.into_iter().map(|(name, value)| [name.as_bytes(), b"=", &value].concat()).collect()
    }
}

/// Whether the runtime, and not a sanitizer, reports this kind.
pub(super) fn is_watched(kind: Kind) -> bool {
    matches!(kind, Kind::ResourceLeak | Kind::AssertionFailure) || Witness::marked_bytes(kind).is_some()
}
