//! What the tests and benchmarks share. Each uses a part of it.
#![allow(dead_code)]

pub mod cluster;
pub mod node;
pub mod oracle;
pub mod sysfs;

use std::path::{Path, PathBuf};

use nicsel::model::Machine;
use nicsel::{Config, Context, Job, Knowledge, Layout, Placement, Plan, Selection, Settings, Source};

/// A folder of other people's data beside the repository. A test that reads it is marked
/// `#[ignore = "needs ../shared"]` and has `recorded` in its name, for tests/run-rust.
pub fn shared(folder: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(folder);
    assert!(path.is_dir(), "{path:?} is not there");
    path
}

/// Settings from `name=value` pairs with blanks between them.
pub fn settings(pairs: &str) -> Settings {
    let mut settings = Settings::new();
    for (name, value) in pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
        settings.set(name, value).unwrap();
    }
    settings
}

/// The same, resolved without the variables of whoever runs the tests.
pub fn config(pairs: &str) -> Config {
    settings(pairs).resolve_in(&|_| None).unwrap()
}

pub fn context(source: Source, pairs: &str) -> Context {
    context_under(source, pairs, "")
}

/// The same in a process that has `variables`, which are `NAME=value` with blanks between them.
pub fn context_under(source: Source, pairs: &str, variables: &str) -> Context {
    Context::new(settings(pairs).set_source(source).resolve_in(&environment(variables)).unwrap()).unwrap()
}

/// Looks variables up in `NAME=value` pairs with blanks between them.
pub fn environment(variables: &str) -> impl Fn(&str) -> Option<String> {
    |name| variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

pub fn example(name: &str) -> Machine {
    Source::Example(name.into()).load().unwrap()
}

pub fn captured(machine: &Machine) -> Source {
    Source::Text(nicsel::capture::write(machine).as_bytes().into())
}

pub fn select(machine: &Machine, pairs: &str) -> Selection {
    let config = config(pairs);
    nicsel::select(machine, &config, config.job()).unwrap()
}

pub fn plan(machine: &Machine, pairs: &str, layout: Layout, ranks: u32, knowledge: Knowledge) -> Plan {
    nicsel::plan(machine, &config(pairs), &layout.place(machine, ranks).unwrap(), knowledge).unwrap()
}

/// A rank that knows where all of `peers` are.
pub fn among(peers: &[Placement], local_rank: usize) -> Job {
    let mut job = Job::default();
    (job.local_rank, job.peers) = (Some(local_rank as u32), peers.to_vec());
    job
}

/// "mlx5_0:1 gid 3, mlx5_1:1 gid 3".
pub fn nics(selection: &Selection) -> String {
    nicsel::text::join(&selection.nics, ", ")
}

/// Each rank's devices, with `+` between a rank's rails.
pub fn devices(plan: &Plan) -> String {
    let rails = |rank: &nicsel::RankPlan| nicsel::text::join(rank.nics.iter().map(|nic| &nic.device), "+");
    nicsel::text::join(plan.ranks.iter().map(rails), " ")
}

pub fn loads(plan: &Plan) -> Vec<usize> {
    plan.loads.iter().map(|load| load.ranks.len()).collect()
}

/// "code: sentence" for the port `name`.
pub fn verdict(selection: &Selection, name: &str) -> String {
    let port = selection
        .rejected
        .iter()
        .find(|port| port.name() == name)
        .unwrap_or_else(|| panic!("{name} is not rejected"));
    format!("{}: {}", port.reason, port.detail)
}

/// "code: sentence" for each warning, a line each.
pub fn warnings(selection: &Selection) -> String {
    nicsel::text::join(
        selection.warnings.iter().map(|warning| format!("{}: {}", warning.code, warning.detail)),
        "\n",
    )
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
