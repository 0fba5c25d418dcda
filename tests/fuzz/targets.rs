//! What the fuzzers run, and what the tests replay. Any input may be refused; none may panic.

#[path = "calls.rs"]
mod calls;
#[path = "machines.rs"]
mod machines;
#[path = "../support/mod.rs"]
mod support;
#[path = "transport_calls.rs"]
mod transport_calls;

use std::path::PathBuf;

pub use calls::calls;
use nicsel::check::Survey;
use nicsel::model::Machine;
use nicsel::peers::Record;
use nicsel::{Context, Job, Knowledge, Layout, Policy, Settings, Source};
use support::sysfs::Tree;

/// The target of that name. mk/fuzz.mk lists them too.
pub fn named(name: &str) -> fn(&[u8]) {
    match name {
        "settings" => settings,
        "site" => site,
        "files" => files,
        "visible" => visible,
        "hosts" => hosts,
        "source" => source,
        "sysfs" => sysfs,
        "netlink" => netlink,
        "record" => record,
        "calls" => calls,
        _ => panic!("{name:?} is not a fuzz target"),
    }
}

/// Lines of `name=value`, each taken as a setting and as a variable: lists, planes, CPUs, launchers, and
/// the other libraries' variables that steering reads.
pub fn settings(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut settings = Settings::new();
    for (name, value) in assignments(&text) {
        _ = settings.set(name, value);
    }
    settings.set_source(Source::Example(example_for(input).into()));
    if let Ok(context) = settings.resolve_in(&|name| variable(&text, name)).and_then(Context::new) {
        _ = context.select(&Job::default());
    }
    calls::steer(example_for(input), "/dev/null".as_ref(), text.lines());
}

/// A site's file.
pub fn site(input: &[u8]) {
    thread_local!(static FILE: tempfile::NamedTempFile = tempfile::NamedTempFile::new().unwrap());
    FILE.with(|file| {
        std::fs::write(file, input).unwrap();
        calls::steer(example_for(input), file.path(), ["SLURM_LOCALID=1"]);
    });
}

/// The file of NCCL, and that of UCX, as `check` judges them.
pub fn files(input: &[u8]) {
    thread_local!(static HOME: tempfile::TempDir = tempfile::tempdir().unwrap());
    HOME.with(|home| {
        for name in [".nccl.conf", "ucx.conf"] {
            std::fs::write(home.path().join(name), input).unwrap();
        }
        let text = String::from_utf8_lossy(input);
        let environment = |name: &str| match name {
            "HOME" => Some(home.path().display().to_string()),
            _ => variable(&text, name).filter(|_| name.starts_with("FI_") || name.starts_with("NVSHMEM_")),
        };
        nicsel::edge::job::settings(&environment)
            .findings(support::example(example_for(input)), &support::config(""));
    });
}

/// Lines of `NAME=value`, as the variables of each vendor's GPU runtime.
pub fn visible(input: &[u8]) {
    thread_local!(static MACHINES: Vec<Source> = machines::with_gpus());
    let text = String::from_utf8_lossy(input);
    for source in MACHINES.with(Vec::clone) {
        let config = Settings::new().set_source(source).resolve_in(&|name| variable(&text, name));
        let Ok(context) = config.and_then(Context::new) else { return };
        let count = context.machine().unwrap().gpus.len();
        assert!(context.visible_gpus().unwrap_or_default().iter().all(|&gpu| gpu < count));
        _ = context.select(&Job::default());
    }
}

fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once('='))
}

fn variable(text: &str, wanted: &str) -> Option<String> {
    assignments(text).find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
}

/// A source that is set hides any path in the input, which would send the fuzzer reading this machine's files.
fn example_for(input: &[u8]) -> &'static str {
    nicsel::EXAMPLES[input.len() % nicsel::EXAMPLES.len()]
}

/// A host list.
pub fn hosts(input: &[u8]) {
    const MOST_FOLDED: usize = 2000;
    let Ok(mut hosts) = nicsel::hosts::expand(&String::from_utf8_lossy(input)) else { return };
    hosts.truncate(MOST_FOLDED);
    assert!(nicsel::hosts::fold_within(&hosts, 40, 3).len() <= 3);
    // Some characters are escaped when they are printed.
    if hosts.iter().all(|host| *host == *host.to_string()) {
        assert_eq!(nicsel::hosts::expand(&nicsel::hosts::fold(&hosts)), Ok(hosts), "folding loses nothing");
    }
}

/// A datagram of the kernel's addresses, routes or queue pairs.
pub fn netlink(input: &[u8]) {
    assert!(nicsel::edge::queue_pairs::in_datagram(input).unwrap_or_default().len() <= input.len() / 4);
    if let Ok((addresses, next_hops)) = nicsel::edge::count_in_datagram(input) {
        assert!(addresses + next_hops <= input.len() / 8, "none is made out of nothing");
    }
}

/// A capture, hwloc XML or NCCL XML.
pub fn source(input: &[u8]) {
    if let Ok(machine) = Source::Text(input.into()).load() {
        exercise(&machine, input.len());
    }
}

/// A peer's record. The input is also tried as a count and rails in a sound frame, to get past the checksum.
pub fn record(input: &[u8]) {
    thread_local!(static OURS: Record = {
        let machine = support::example("two-planes");
        Record::of(&machine, &support::select(&machine, "rails=4")).unwrap()
    });
    let (count, rails) = input.split_first().unwrap_or((&0, &[]));
    let length = (rails.len() + 10) as u16;
    let mut framed = [b"NS\x01", &[*count][..], &length.to_be_bytes(), rails].concat();
    framed.extend(crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&framed).to_be_bytes());

    for theirs in [input, &framed].into_iter().filter_map(|bytes| Record::from_bytes(bytes).ok()) {
        _ = theirs.pairs(&theirs).map_err(|why| why.to_string());
        let (here, there) = OURS
            .with(|ours| (ours.pairs(&theirs).unwrap_or_default(), theirs.pairs(ours).unwrap_or_default()));
        let mirrored = there.iter().map(|pair| (pair.peer_rail, pair.rail));
        assert!(here.iter().map(|pair| (pair.rail, pair.peer_rail)).eq(mirrored), "both sides agree");
    }
}

/// Edits to the files of a tree of `sys/` and `proc/`, parted by 0xff. Each is a byte that picks a file, the
/// start and the length of what to cut out of it, and what to put there.
pub fn sysfs(input: &[u8]) {
    thread_local!(static TREE: (Tree, Vec<(PathBuf, Vec<u8>)>) = machines::tree());
    TREE.with(|(tree, files)| {
        let mut edited = Vec::new();
        for edit in input.split(|&byte| byte == 0xff) {
            let [pick, start, length, value @ ..] = edit else { continue };
            let (path, original) = &files[usize::from(*pick) % files.len()];
            let (before, rest) = original.split_at(usize::from(*start) % (original.len() + 1));
            let after = rest.get(usize::from(*length)..).unwrap_or_default();
            std::fs::write(path, [before, value, after].concat()).unwrap();
            edited.push((path, original));
        }
        let machine = tree.source().load();
        for (path, original) in edited {
            std::fs::write(path, original).unwrap();
        }
        if let Ok(machine) = machine {
            exercise(&machine, input.len());
        }
    });
}

fn exercise(machine: &Machine, variety: usize) {
    assert_eq!(support::captured(machine).load().as_ref(), Ok(machine), "a capture loses nothing");
    let policy = Policy::NAMES[variety % Policy::NAMES.len()].0;
    for config in [support::config("rails=2"), support::config(&format!("policy={policy}"))] {
        _ = nicsel::select(machine, &config, &Job::default()).unwrap().summary();
        for placements in Layout::NAMES.iter().filter_map(|(_, layout)| layout.place(machine, 3).ok()) {
            nicsel::plan(machine, &config, &placements, Knowledge::Alone).unwrap();
        }
        let mut survey = Survey::new(&config);
        survey.add("fuzzed".into(), machine.clone());
        survey.add("plain".into(), support::example("roce-pod"));
        survey.report();
    }
}
