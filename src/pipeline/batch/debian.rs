//! Downloads a source package from the machine's own repositories, without root and without changing apt's state.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::fetch::run;
use crate::pipeline::output;

/// The package's `.dsc` file, in `folder`. The lists of packages are kept in `shared`.
pub(super) fn download(package: &str, folder: &Path, shared: &Path) -> Result<PathBuf> {
    let state = std::path::absolute(shared)?.join("apt");
    update_lists(&state)?;
    run(apt_get(&state).args(["source", "--download-only", "--only-source", "--", package]).current_dir(folder))?;
    let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    files
        .find(|path| path.extension().is_some_and(|extension| extension == "dsc"))
        .context("apt-get fetched no .dsc file")
}

fn update_lists(state: &Path) -> Result<()> {
    const ONE_DAY: Duration = Duration::from_secs(24 * 3600);
    fs::create_dir_all(state.join("lists/partial"))?;
    fs::create_dir_all(state.join("sources"))?;
    let _lock = output::lock(state)?;
    let stamp = state.join("updated");
    if stamp.metadata().and_then(|file| file.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age < ONE_DAY))
    {
        return Ok(());
    }
    let parts = fs::read_dir("/etc/apt/sources.list.d").context("`debian` needs a machine that uses apt")?;
    for path in parts.flatten().map(|entry| entry.path()).chain([PathBuf::from("/etc/apt/sources.list")]) {
        if let (Ok(text), Some(name)) = (fs::read_to_string(&path), path.file_name()) {
            fs::write(state.join("sources").join(name), for_sources(&text))?;
        }
    }
    // A third party's repository often has no sources. If the one that matters failed, the download says so.
    if run(apt_get(state).arg("update")).is_ok() {
        fs::write(stamp, "")?;
    }
    Ok(())
}

/// A list of binary repositories, in either of apt's formats, turned into one of their sources.
fn for_sources(list: &str) -> String {
    let convert = |line: &str| match line.split_once(' ') {
        Some(("deb", rest)) => format!("deb-src {rest}\n"),
        Some(("Types:", _)) => "Types: deb-src\n".to_owned(),
        _ => format!("{line}\n"),
    };
    list.lines().map(convert).collect()
}

fn apt_get(state: &Path) -> Command {
    let state = state.display();
    let mut command = Command::new("apt-get");
    command.args([format!("-oDir::Etc::SourceParts={state}/sources"), format!("-oDir::State::Lists={state}/lists")]);
    command.args(["-oDir::Etc::SourceList=/dev/null", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]);
    command.arg("-oAcquire::Retries=3");
    command
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_of_apt_s_formats_become_sources() {
        assert_eq!(super::for_sources("# deb a b\ndeb [k=v] a b main"), "# deb a b\ndeb-src [k=v] a b main\n");
        assert_eq!(super::for_sources("Types: deb\nURIs: a"), "Types: deb-src\nURIs: a\n");
    }
}
