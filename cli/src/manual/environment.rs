//! The ENVIRONMENT section of a command's page.

use clap::{Arg, Command};
use clap_mangen::roff::{Roff, bold, roman};
use nicsel::Settings;

use super::entry;

/// The variables that have no flag, and the commands whose pages name them. nicsel(1) names all.
const WITHOUT_A_FLAG: &[(&str, &[&str], &str)] = &[
    (
        "NICSEL_PROVIDER_INCLUDE",
        &["run"],
        "Use only these libfabric providers, whole or by their core: tcp stands for tcp;ofi_rxm",
    ),
    ("NICSEL_PROVIDER_EXCLUDE", &["run"], "Never use these libfabric providers"),
    (
        "NICSEL_ACCELERATOR_RANK",
        &["select", "explain", "env", "run"],
        "The rank's position among the ranks on its GPU, for the ompi-ofi policy",
    ),
    (
        "NICSEL_LOG",
        &["select", "run"],
        "\"warn\" prints warnings to standard error, and 1 the explanation too",
    ),
    ("NICSEL_PRELOAD", &["env", "run"], "How far a program is steered: pin, filter, prune, observe or off"),
    (
        "NICSEL_UNSTEERED",
        &["env", "run"],
        "Name no devices for these libraries: ucx, libfabric, nccl, nvshmem",
    ),
    (
        "NICSEL_MARKS",
        &["env", "run"],
        "Set by nicsel, so that an inner env or run can tell its variables from the user's",
    ),
];

pub(super) fn section(roff: &mut Roff, command: &Command) {
    let is_overview = command.has_subcommands();
    roff.control("SH", ["ENVIRONMENT"]);
    roff.text([roman(
        "A flag wins over its variable, which wins over the site file. An empty variable is unset.",
    )]);
    for setting in Settings::names() {
        let mut commands = [command].into_iter().chain(command.get_subcommands());
        let Some(flag) = commands.find_map(|command| flag(command, setting)) else { continue };
        let mut text = vec![roman("As "), bold(format!("--{setting}"))];
        if is_overview {
            text.extend(flag.get_help().map(|help| roman(format!(". {help}"))));
        }
        entry(roff, [bold(Settings::variable(setting))], text);
    }
    for (variable, commands, text) in WITHOUT_A_FLAG {
        if is_overview || commands.contains(&command.get_name()) {
            entry(roff, [bold(*variable)], [roman(*text)]);
        }
    }
    let site_file = "The site file, of NICSEL_NAME=value lines [default: /etc/nicsel.conf]";
    entry(roff, [bold("NICSEL_CONF")], [roman(site_file)]);
}

fn flag<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|argument| argument.get_long() == Some(name))
}
