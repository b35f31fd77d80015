//! `habeas init`.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};

use super::{Status, print};
use crate::pipeline::Settings;

pub(super) fn run() -> Result<Status> {
    let name = Settings::FILE_NAME;
    File::create_new(name)
        .with_context(|| format!("cannot create {name}"))?
        .write_all(Settings::TEMPLATE.as_bytes())?;
    print(format!("Wrote {name}. List your projects in it, then run `habeas batch`.\n"));
    Ok(Status::Clean)
}
