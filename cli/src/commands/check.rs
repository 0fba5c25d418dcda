//! `nicsel check`.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::{ValueEnum, ValueHint};
use indicatif::{ProgressBar, ProgressStyle};
use nicsel::check::{Report, Survey};
use nicsel::edge::job;
use nicsel::model::Machine;
use nicsel::text::Label;
use nicsel::{Source, hosts};
use serde::Serialize;

use super::capture;
use crate::flags::{self, PolicyFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::health::{Health, Unreadable};
use crate::render::metrics;

#[derive(clap::Args)]
pub struct Args {
    /// Captures, directories of them, or any other source that --from takes [default: this node]
    #[arg(value_name = "PATH", conflicts_with_all = ["from", "example", "probe"])]
    nodes: Vec<PathBuf>,
    /// Also fail for what slows a job or may break it, and for a rail that is dead on every node
    #[arg(long)]
    strict: bool,
    /// The node that is right [default: the best of those checked]
    #[arg(long, value_name = "CAPTURE", value_hint = ValueHint::AnyPath)]
    expect: Option<PathBuf>,
    /// The nodes that must be there, as a Slurm host list such as gpu[01-16]. Others are left out
    #[arg(long, value_name = "LIST")]
    hosts: Vec<String>,
    /// Take it that routers join all subnets, so that different ones are no fault
    #[arg(long)]
    routed: bool,
    /// Fail only for a node's own faults: judge no other library's settings, and take a slip in nicsel's for bad input
    #[arg(long)]
    node_only: bool,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t, conflicts_with = "json")]
    format: Format,
    /// Print JSON, which lists every node
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    /// A report in one screen
    #[default]
    Text,
    /// One line, for a drain reason
    Line,
    /// Metrics, for a textfile collector
    Prometheus,
    /// The failing nodes as one Slurm host list, for scontrol
    Hosts,
}

#[derive(Serialize)]
struct Json<'a> {
    ok: bool,
    #[serde(flatten)]
    report: &'a Report,
    unreadable: Vec<&'a str>,
}

/// What the scheduler calls each node of the report.
type HostNames = HashMap<Label, Label>;

/// `--hosts` shows the scheduler's spelling. Without that list, Slurm's custom is the name without its domain.
fn scheduler_name(survey: &Survey<'_>, node: &Label, file: &str, machine: &Machine) -> Label {
    let host = machine.hostname.as_deref().filter(|host| !host.is_empty()).unwrap_or(file);
    survey.listed_as(node, machine).cloned().unwrap_or_else(|| hosts::short_name(host).into())
}

pub fn run(args: &Args) -> Result<Outcome> {
    // Probing makes selection heed the failures to open that the captures recorded.
    let mut settings = flags::settings(&[&args.policy])?;
    settings.set("probe", "1")?;
    if args.node_only {
        // A mirror policy takes storage for rails, as its upstream does.
        settings.set("policy", "auto")?;
    }
    let config = settings.resolve()?;
    let mut survey = Survey::new(&config).routed(args.routed);
    if !args.node_only {
        survey = survey.for_job(job::settings(&nicsel::variable));
    }
    if let Some(path) = &args.expect {
        let machine = Source::Path(path.clone()).load().context("--expect")?;
        survey = survey.expecting(machine).with_context(|| format!("--expect: {}", path.display()))?;
    }
    if !args.hosts.is_empty() {
        survey = survey.of_hosts(&hosts::expand(&args.hosts.join(",")).context("--hosts")?);
    }
    let mut names = HostNames::new();
    let mut unreadable = Vec::new();
    if args.nodes.is_empty() {
        let machine =
            capture::read(flags::settings(&[&args.source, &args.policy])?, args.source.probe, true)?;
        if let Some(slip) = config.slip(&machine).filter(|_| args.node_only) {
            bail!(slip);
        }
        let host = machine.hostname.clone().filter(|host| !host.is_empty());
        let file = args.source.from.as_deref().map(|path| stem(path).into());
        let node = host.or(file).unwrap_or("localhost".into());
        names.insert(node.clone(), scheduler_name(&survey, &node, &node, &machine));
        survey.add(node, machine);
    } else {
        unreadable = add_files(&mut survey, &mut names, args)?;
    }

    let report = survey.report();
    let health = Health { report: &report, unreadable: &unreadable, strict: args.strict };
    if args.json {
        let unreadable = unreadable.iter().map(|file| file.error.as_str()).collect();
        output::json(&Json { ok: health.is_ok(), report: &report, unreadable })?;
    } else {
        output::lines(match args.format {
            Format::Text => health.lines(),
            Format::Line => vec![health.line()],
            Format::Prometheus => metrics::lines(&health),
            Format::Hosts => {
                unreadable.iter().for_each(|file| output::note(Label::from(&file.error)));
                Vec::from_iter(health.failing_hosts(&names))
            }
        })?;
    }
    if !unreadable.is_empty() {
        return Ok(Outcome::BadInput);
    }
    Ok(if report.fails(args.strict) { Outcome::Failure } else { Outcome::Success })
}

/// Gives those that cannot be read.
fn add_files(survey: &mut Survey<'_>, names: &mut HostNames, args: &Args) -> Result<Vec<Unreadable>> {
    let mut paths = Vec::new();
    for path in &args.nodes {
        let found = expand(path)?;
        // Where the hosts are given, each is named as missing.
        ensure!(!found.is_empty() || !args.hosts.is_empty(), "{} holds no captures", path.display());
        paths.extend(found);
    }
    let mut stems = HashMap::<_, usize>::new();
    for path in &paths {
        *stems.entry(stem(path)).or_default() += 1;
    }

    let progress = ProgressBar::new(paths.len() as u64);
    progress.set_style(ProgressStyle::with_template("reading nodes {bar:40} {pos}/{len}")?);
    let mut unreadable = Vec::new();
    for path in progress.wrap_iter(paths.iter()) {
        let name = if stems[&stem(path)] > 1 { path.to_string_lossy().into_owned() } else { stem(path) };
        let metadata = path.metadata().ok();
        let is_typed = || args.nodes.contains(path);
        // A pipe that nobody has pointed to would wait for a writer.
        let loaded = if metadata.as_ref().is_some_and(|file| file.file_type().is_fifo()) && !is_typed() {
            Err(format!("{}: it is a pipe, and no capture", path.display()))
        } else {
            Source::Path(path.clone()).load().map_err(|error| error.to_string())
        };
        match loaded {
            Ok(machine) => {
                let written = metadata.filter(Metadata::is_file).and_then(|file| file.modified().ok());
                let node = with_host(name, machine.hostname.as_deref());
                names.insert(node.clone(), scheduler_name(survey, &node, &stem(path), &machine));
                survey.add_dated(node, machine, written);
            }
            // A path that was typed is an error even if it is none of the hosts'.
            Err(error) if survey.add_unreadable(&stem(path).into()) || is_typed() => {
                unreadable.push(Unreadable { name: name.into(), error });
            }
            Err(_) => {}
        }
    }
    progress.finish_and_clear();
    Ok(unreadable)
}

/// A directory that is not itself a machine's root stands for all that is in it, but hidden files.
fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let Some(entries) = path.read_dir().ok().filter(|_| !path.join("sys").is_dir()) else {
        return Ok(vec![path.into()]);
    };
    let mut paths = Vec::new();
    for entry in entries {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    [".json", ".xml"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(&name).to_owned()
}

fn with_host(name: String, host: Option<&str>) -> Label {
    match host {
        Some(host) if !name.contains(host) => format!("{name} ({host})").into(),
        _ => name.into(),
    }
}
