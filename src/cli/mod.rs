//! Arguments, progress and exit status: one file a command.

mod audit;
mod bars;
mod batch;
mod bench;
mod doctor;
mod explain;
mod init;
mod manual;
mod options;
mod replay;
mod runtime;
mod specs;
mod triage;

use std::io::Write;
use std::panic;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::pipeline::bench::meter;
use crate::pipeline::load;
use crate::report::{Record, Summary, printable_lines};

/// A bug finder for C and C++ that reproduces what it reports
#[derive(Parser)]
#[command(name = "habeas", version, after_help = STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const STATUSES: &str = "Exit status: 0 no confirmed bug, 1 confirmed bugs, 2 habeas could not do its job.";

#[derive(Subcommand)]
enum Command {
    Audit(audit::Arguments),
    Batch(batch::Arguments),
    Bench(bench::Arguments),
    Replay(replay::Arguments),
    Triage(triage::Arguments),
    Runtime(runtime::Arguments),
    Specs(specs::Arguments),
    Explain(explain::Arguments),
    /// Write a starting pipeline.toml in this folder
    Init,
    /// Say what is installed, what is missing, and how to get it
    Doctor,
    /// Print a shell's completions for habeas
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page, for `habeas man | man -l -`
    Man,
    #[command(name = load::CHECK_BITCODE, hide = true)]
    CheckBitcode {
        file: PathBuf,
    },
    #[command(name = meter::METER, hide = true)]
    Meter {
        file: PathBuf,
    },
}

/// The exit status. A later one outweighs an earlier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean = 0,
    Bugs = 1,
    Failed = 2,
}

impl Status {
    fn of(summaries: &[Summary], findings: &[Record]) -> Status {
        if summaries.iter().any(|summary| summary.failure.is_some()) {
            Status::Failed
        } else if findings.iter().any(Record::fails_build) {
            Status::Bugs
        } else {
            Status::Clean
        }
    }
}

pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let status = match panic::catch_unwind(|| run(command)) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            writeln!(anstream::stderr(), "error: {}", printable_lines(&format!("{error:#}"))).ok();
            Status::Failed
        }
        // The panic has printed itself.
        Err(_) => Status::Failed,
    };
    ExitCode::from(status as u8)
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Audit(arguments) => audit::run(arguments),
        Command::Batch(arguments) => batch::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Triage(arguments) => triage::run(arguments),
        Command::Runtime(arguments) => runtime::run(arguments),
        Command::Specs(arguments) => specs::run(arguments),
        Command::Explain(arguments) => Ok(explain::run(arguments)),
        Command::Init => init::run(),
        Command::Doctor => Ok(doctor::run()),
        Command::Completions { shell } => Ok(manual::completions(shell)),
        Command::Man => manual::page(),
        Command::CheckBitcode { file } => load::check_bitcode(&file).map(|()| Status::Clean),
        Command::Meter { file } => meter::carry_out(&file).map(print).map(|()| Status::Clean),
    }
}

/// Writes to standard output, with colour only on a terminal. A reader that has left, like `head`, is no error.
fn print(text: impl AsRef<[u8]>) {
    anstream::stdout().write_all(text.as_ref()).ok();
}
