//! `habeas completions` and `habeas man`, both made from the definitions of the arguments.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Arguments, Status, print};

pub(super) fn completions(shell: Shell) -> Status {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "habeas", &mut script);
    print(script);
    Status::Clean
}

/// One page, with a section for each command.
pub(super) fn page() -> Result<Status> {
    let mut habeas = Arguments::command().disable_help_subcommand(true);
    habeas.build();
    let mut page = Vec::new();
    let top = Man::new(habeas.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    page.extend(format!(".SH DESCRIPTION\n{}\n", super::STATUSES).bytes());
    for command in habeas.get_subcommands().filter(|command| !command.is_hide_set()) {
        let man = Man::new(command.clone());
        let mut section = Vec::new();
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        let title = format!(".SH \"HABEAS {}\"\n", command.get_name().to_uppercase());
        page.extend((title + &String::from_utf8(section)?.replace(".SH ", ".SS ")).bytes());
    }
    print(page);
    Ok(Status::Clean)
}
