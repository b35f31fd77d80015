//! Turns sources or a build into compile units, link targets and a public API.

mod api;
mod clang;
mod project;

pub use api::PublicApi;
pub use clang::Clang;
pub use project::{CompileUnit, Language, LinkTarget, Project, TargetKind};
