//! `nicsel check`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use nicsel::Source;
use nicsel::check::{Report, Survey};
use nicsel::text::Label;
use serde::Serialize;

use crate::flags::{self, PolicyFlags};
use crate::output::{self, Outcome};
use crate::render::health;

#[derive(clap::Args)]
pub struct Args {
    /// Captures, directories of them, or any other source that --from takes
    #[arg(required = true, value_name = "PATH")]
    nodes: Vec<PathBuf>,
    /// Take it that routers join all subnets, so that different ones are no fault
    #[arg(long)]
    routed: bool,
    /// Print JSON, which lists every node
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Serialize)]
struct Json<'a> {
    ok: bool,
    #[serde(flatten)]
    report: &'a Report,
    unreadable: &'a [String],
}

pub fn run(args: &Args) -> Result<Outcome> {
    // Probing makes selection heed the failures to open that the captures recorded.
    let config = flags::settings(&[&args.policy])?.set("probe", "1")?.resolve()?;
    let paths: Vec<PathBuf> =
        args.nodes.iter().map(|path| expand(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut stems = HashMap::<_, usize>::new();
    paths.iter().for_each(|path| *stems.entry(stem(path)).or_default() += 1);

    let progress = ProgressBar::new(paths.len() as u64);
    progress.set_style(ProgressStyle::with_template("reading nodes {bar:40} {pos}/{len}")?);
    let (mut survey, mut unreadable) = (Survey::new(&config).routed(args.routed), Vec::new());
    for path in progress.wrap_iter(paths.iter()) {
        let name = if stems[&stem(path)] > 1 { path.to_string_lossy().into_owned() } else { stem(path) };
        match Source::Path(path.clone()).load() {
            Ok(machine) => survey.add(with_host(name, machine.hostname.as_deref()), machine),
            Err(error) => unreadable.push(error.to_string()),
        }
    }
    progress.finish_and_clear();

    let report = survey.report();
    if args.json {
        output::json(&Json {
            ok: !report.breaks() && unreadable.is_empty(),
            report: &report,
            unreadable: &unreadable,
        })?;
    } else {
        output::lines(health::lines(&report, &unreadable))?;
    }
    Ok(match () {
        () if !unreadable.is_empty() => Outcome::BadInput,
        () if report.breaks() => Outcome::Failure,
        () => Outcome::Success,
    })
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
    ensure!(!paths.is_empty(), "{} holds no captures", path.display());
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
