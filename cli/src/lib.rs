//! The `nicsel` command. It translates flags and renders answers; the library holds the rules.
//!
//! This is a library only so that tests, the fuzzer and a benchmark can reach `ping`. It promises no API.

mod cli;
mod commands;
mod file;
mod flags;
mod manual;
mod output;
pub mod ping;
mod ps;
mod render;
mod sigpipe;

use std::process::ExitCode;

use clap::Parser;
use nicsel::text::Label;

use crate::cli::{Cli, Command};
use crate::output::Outcome;

/// Does what the process's arguments ask.
pub fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Show(args) => commands::show::run(&args),
        Command::Select(args) => commands::select::run(&args, false),
        Command::Explain(args) => commands::select::run(&args, true),
        Command::Plan(args) => commands::plan::run(&args),
        Command::Map(args) => commands::map::run(&args),
        Command::Capture(args) => commands::capture::run(&args),
        Command::Check(args) => commands::check::run(&args),
        Command::Ps(args) => commands::ps::run(&args),
        Command::Ping(args) => commands::ping::run(&args),
        Command::Env(args) => commands::env::run(&args),
        Command::Run(args) => commands::run::run(&args),
        Command::WriteManual(args) => commands::manual::run(&args),
    };
    let outcome = outcome.unwrap_or_else(|error| {
        output::note(Label::from(format!("{error:#}")));
        Outcome::BadInput
    });
    ExitCode::from(outcome as u8)
}
