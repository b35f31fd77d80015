//! What a benchmark can measure.

use std::str::FromStr;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    /// Compiling to bitcode, which any analysis of bitcode must do.
    Floor,
    /// Stage one.
    Fused,
    /// Stage one with `--jobs 1`.
    OneCore,
    /// Stage one with the other engine.
    Pinpoint,
    /// Stage one again, with its cache, after a one-line edit.
    Rerun,
    /// Both stages.
    Audit,
    Infer,
    Clang,
    Gcc,
    Cppcheck,
}

impl Tool {
    pub const ALL: [Tool; 10] = {
        use Tool::*;
        [Floor, Fused, OneCore, Pinpoint, Rerun, Audit, Infer, Clang, Gcc, Cppcheck]
    };

    /// For a peer, this is also its program's name.
    pub fn name(self) -> &'static str {
        ["floor", "fused", "one-core", "pinpoint", "rerun", "audit", "infer", "clang", "gcc", "cppcheck"][self as usize]
    }

    pub fn is_peer(self) -> bool {
        self >= Tool::Infer
    }
}

impl FromStr for Tool {
    type Err = String;

    fn from_str(name: &str) -> Result<Tool, String> {
        let known = Tool::ALL.into_iter().find(|tool| tool.name() == name);
        known.ok_or_else(|| format!("the tools are {}", Tool::ALL.map(Tool::name).join(", ")))
    }
}
