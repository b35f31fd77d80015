//! `habeas doctor`.

use super::{Status, print};
use crate::pipeline::doctor::{self, Check};
use crate::report::printable_lines;

pub(super) fn run() -> Status {
    let checks = doctor::checks();
    for Check { name, purpose, is_required, result } in &checks {
        let (mark, detail) = match result {
            Ok(found) => ("ok", found.clone()),
            Err(error) => (if *is_required { "MISSING" } else { "absent" }, format!("{error:#}")),
        };
        print(format!("{mark:8}{name:13}{purpose:30}{}\n", printable_lines(&detail)));
    }
    if checks.iter().any(|check| check.is_required && check.result.is_err()) { Status::Failed } else { Status::Clean }
}
