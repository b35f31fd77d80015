//! `habeas specs`.

use anyhow::{Result, bail};

use super::bars::Bars;
use super::options::ProjectOptions;
use super::{Status, print};
use crate::capture::WORK_FOLDER;
use crate::pipeline::Subject;
use crate::pipeline::stage_one::{self, Job};
use crate::report::printable_lines;

/// Print the {precondition} f(x) {postcondition} that is inferred for each function
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print only the function with this name
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    project: ProjectOptions,
}

pub(super) fn run(Arguments { function, project }: Arguments) -> Result<Status> {
    let (input, settings) = project.start()?;
    let scratch = tempfile::tempdir()?;
    let work = scratch.path().canonicalize()?.join(WORK_FOLDER);
    std::fs::create_dir(&work)?;
    let subject = Bars::during(&input, |progress| Subject::prepare(&input, &settings, &work, progress))?;
    for problem in subject.problems.iter().chain(&subject.project.build_failure) {
        anstream::eprintln!("warning: {}", printable_lines(problem));
    }
    let specs = rayon::scope(|_| stage_one::specs(&Job::of(&subject, &settings, &work), function.as_deref()))?;
    if let (Some(name), []) = (&function, &specs[..]) {
        bail!("the project defines no function called {name}");
    }
    for spec in specs {
        print(printable_lines(&spec) + "\n");
    }
    Ok(Status::Clean)
}
