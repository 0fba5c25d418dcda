//! The `nicsel` command.

fn main() -> std::process::ExitCode {
    nicsel_cli::run()
}
