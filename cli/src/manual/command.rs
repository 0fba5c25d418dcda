//! Section 1: a page for `nicsel`, and one for each of its commands.

use std::io;

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{Page, environment, examples, see_also, verbatim};

pub fn pages(nicsel: Command, date: &str) -> io::Result<Vec<Page>> {
    let mut nicsel = nicsel.disable_help_subcommand(true);
    nicsel.build();
    let commands = nicsel.get_subcommands().filter(|command| !command.is_hide_set());
    commands.chain([&nicsel]).map(|command| page(command, date)).collect()
}

fn page(command: &Command, date: &str) -> io::Result<Page> {
    let man = Man::new(command.clone());
    let mut body = Vec::new();
    man.render_name_section(&mut body)?;
    man.render_synopsis_section(&mut body)?;
    man.render_description_section(&mut body)?;
    man.render_options_section(&mut body)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut body)?;
    }

    let mut roff = Roff::new();
    environment::section(&mut roff, command);
    roff.control("SH", ["EXAMPLES"]);
    for (position, (comment, line)) in examples::of(command.get_name()).enumerate() {
        if position > 0 {
            roff.control("PP", []);
        }
        roff.text([roman(format!("{comment}:"))]).control("IP", []);
        verbatim(&mut roff, &format!("$ {line}"));
    }
    see_also(&mut roff, &[("nicsel", if command.has_subcommands() { "3" } else { "1" })]);
    roff.to_writer(&mut body)?;

    let name = command.get_display_name().unwrap_or(command.get_name());
    // clap_mangen's way to write an empty line, of which mandoc warns.
    let body = String::from_utf8_lossy(&body).replace("\n.br\n\n.br\n", "\n.sp\n");
    Ok(Page::new(name, "1", date, &body))
}
