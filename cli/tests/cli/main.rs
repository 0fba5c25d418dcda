//! The command, as a user runs it.

#[path = "../../../tests/support/mod.rs"]
mod support;

mod check;
mod compat;
mod files;
mod job;
mod launch;
mod man;
mod manual;
mod map;
mod ping;
mod ps;
mod reports;
mod routes;
mod site;
mod typed;

use std::process::{Command, Output};

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

/// The command with these blank-separated arguments, and none of the caller's variables.
fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nicsel"));
    command.args(arguments.split_whitespace()).env_clear().env("PATH", "/usr/bin:/bin");
    command
}

fn finish(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

fn nicsel(arguments: &str) -> Run {
    finish(&mut command(arguments))
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
