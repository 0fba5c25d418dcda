//! `nicsel run`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, bail};
use nicsel::edge::log;
use nicsel::edge::steering::{self, Changes};
use nicsel::text::{Label, without_remedy};
use nicsel::{Context, Job, LogLevel, Settings, WarningCode};

use crate::flags::{self, Flags, PolicyFlags, RankFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::sigpipe;

const LONGEST_WARNING: usize = 160;
const PRELOAD: &str = "libnicsel-preload.so";

/// Commands that start ranks on other nodes, where this node's variables may not fit. Any other launcher, such as
/// torchrun, is no rank, and so gets the whole node's variables.
const LAUNCHERS: &[&str] = &[
    "aprun",
    "bsub",
    "flux",
    "horovodrun",
    "ibrun",
    "jsrun",
    "mpiexec",
    "mpirun",
    "mpirun_rsh",
    "orterun",
    "oshrun",
    "prterun",
    "prun",
    "qsub",
    "salloc",
    "sbatch",
    "srun",
];

#[derive(clap::Args)]
pub struct Args {
    /// The command and its arguments. For a launcher such as mpirun, only the preload library is set
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Set only the variables
    #[arg(long)]
    no_preload: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    rank: RankFlags,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let groups: [&dyn Flags; 3] = [&args.source, &args.policy, &args.rank];
    let program = Path::new(&args.command[0]);
    let mut command = Command::new(program);
    command.args(&args.command[1..]);

    // A typo in a variable or in the site's file should not stop a job. A bad flag does.
    let has_source_flag = !flags::given(&[&args.source]).is_empty();
    let context = match flags::settings(&groups)?.resolve() {
        Ok(config) if has_source_flag => Ok(Context::new(config)?),
        config => config.and_then(Context::new),
    };
    let variables = if is_launcher(program) {
        Changes::none(&nicsel::variable)
    } else {
        variables(context, &args.command[1..])
    };
    for name in variables.unset {
        command.env_remove(name);
    }
    command.envs(variables.set);
    pass_settings_on(&mut command, &args.source, &groups)?;
    if !args.no_preload
        && let Err(error) = preload(&mut command)
    {
        output::note(format_args!("warning: {error}, so only the variables are set"));
    }

    sigpipe::keep_for(&mut command);
    let error = command.exec();
    output::note(format_args!("cannot run {}: {error}", Label::from(program.to_string_lossy())));
    Ok(if error.kind() == ErrorKind::NotFound { Outcome::NoSuchCommand } else { Outcome::CannotExecute })
}

/// mpiexec.hydra is mpiexec.
fn is_launcher(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| LAUNCHERS.iter().any(|launcher| name == *launcher))
}

/// The preload library has to see the same settings, also after the command has changed directory.
fn pass_settings_on(command: &mut Command, source: &SourceFlags, groups: &[&dyn Flags]) -> Result<()> {
    for variable in ["NICSEL_CONF", "NICSEL_FROM"] {
        if let Some(path) =
            std::env::var_os(variable).filter(|path| !path.to_string_lossy().trim().is_empty())
        {
            command.env(variable, std::path::absolute(path)?);
        }
    }
    if source.from.is_some() || source.example.is_some() {
        command.env_remove("NICSEL_FROM").env_remove("NICSEL_EXAMPLE");
    }
    for (name, value) in flags::given(groups) {
        let value = if name == "from" { std::path::absolute(value)?.into() } else { value };
        command.env(Settings::variable(name), value);
    }
    Ok(())
}

/// Without any, the command may still work, if only over another transport.
fn variables(context: nicsel::Result<Context>, arguments: &[OsString]) -> Changes {
    let arguments: String =
        arguments.iter().map(|argument| format!("{}\0", argument.to_string_lossy())).collect();
    let chosen = context.and_then(|context| {
        let (selection, variables) = steering::select(&context, &Job::default(), &arguments)?;
        Ok((selection, variables, context.config().log_level()))
    });
    let (selection, variables, log_level) = match chosen {
        Ok(chosen) => chosen,
        Err(error) => {
            output::note(format_args!("warning: no variables are set: {error}"));
            return Changes::none(&nicsel::variable);
        }
    };
    if log_level >= LogLevel::Info {
        for line in selection.rank.iter().flat_map(|rank| rank.explanation()) {
            log::print_line(&line);
        }
    }
    variables.explanation.iter().for_each(|line| log::print_line(line));

    // Every rank of a node would say the same, except of its own distance to its NIC.
    let is_first = selection.rank.as_ref().and_then(|rank| rank.local_rank).unwrap_or(0) == 0;
    for warning in
        selection.warnings.iter().filter(|warning| is_first || warning.code == WarningCode::RemoteNic)
    {
        let start = without_remedy(&warning.detail);
        if warning.detail.len() > LONGEST_WARNING && start != warning.detail {
            output::note(format_args!("warning: {start}; see nicsel explain"));
        } else {
            output::note(format_args!("warning: {}", warning.detail));
        }
    }
    output::conclude(&[], selection.failure());
    variables
}

/// The user's own preloads stay, and stay first.
fn preload(command: &mut Command) -> Result<()> {
    if std::env::var_os("LD_PRELOAD").is_some_and(|list| list.to_string_lossy().contains(PRELOAD)) {
        return Ok(());
    }
    // A shared AddressSanitizer refuses to start behind any preloaded library, for fear of one that replaces malloc.
    let options = std::env::var_os("ASAN_OPTIONS").unwrap_or_default();
    command.env("ASAN_OPTIONS", [OsString::from("verify_asan_link_order=0"), options].join(":".as_ref()));

    let (directory, library) = preload_library().with_context(|| {
        format!("{PRELOAD} is neither installed beside this command nor on LD_LIBRARY_PATH")
    })?;
    // The loader splits LD_PRELOAD at blanks and colons, and LD_LIBRARY_PATH at colons and semicolons.
    if !library.to_string_lossy().contains([' ', ':']) {
        append(command, "LD_PRELOAD", &library);
    } else if !directory.to_string_lossy().contains([':', ';']) {
        append(command, "LD_LIBRARY_PATH", &directory);
        append(command, "LD_PRELOAD", Path::new(PRELOAD));
    } else {
        bail!("the loader cannot take the path {}", Label::from(library.to_string_lossy()));
    }
    Ok(())
}

/// Where it was found, and its real path. It is sought from this command's own place, so that an install
/// can be staged or moved. `make install` puts a link into libexec, whatever LIBDIR is.
fn preload_library() -> Option<(PathBuf, PathBuf)> {
    let bin = std::env::current_exe().ok()?.parent()?.to_owned();
    let multiarch = format!("../lib/{}-linux-gnu", std::env::consts::ARCH);
    let usual =
        ["", "../libexec/nicsel", &multiarch, "../lib64", "../lib"].map(|directory| bin.join(directory));
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let searched = std::env::split_paths(&search_path).filter(|directory| directory.is_absolute());
    usual.into_iter().chain(searched).find_map(|directory| {
        let library = directory.join(PRELOAD).canonicalize().ok()?;
        Some((directory.canonicalize().ok()?, library))
    })
}

fn append(command: &mut Command, variable: &str, path: &Path) {
    let list = match std::env::var_os(variable).filter(|list| !list.is_empty()) {
        Some(list) => [list, path.into()].join(":".as_ref()),
        None => path.into(),
    };
    command.env(variable, list);
}
