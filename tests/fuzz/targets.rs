//! What the fuzzers run, and what the tests replay. Any input may be refused; none may panic.

#[path = "calls.rs"]
mod calls;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

pub use calls::calls;
use nicsel::check::Survey;
use nicsel::model::Machine;
use nicsel::peers::Record;
use nicsel::{Context, Job, Knowledge, Layout, Policy, Settings, Source};
use support::sysfs::Tree;

/// Lines of `name=value`, each taken as a setting and as a variable: lists, CPU lists, launchers.
pub fn settings(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    // Paths would send the fuzzer reading this machine's files.
    let pairs = || {
        text.lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(name, _)| !["from", "NICSEL_FROM"].contains(name))
    };
    let mut settings = Settings::new();
    pairs().for_each(|(name, value)| _ = settings.set(name, value));
    settings.set_source(Source::Example(nicsel::EXAMPLES[input.len() % nicsel::EXAMPLES.len()].into()));
    let variable =
        |wanted: &str| pairs().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned());
    _ = settings
        .resolve_in(&variable)
        .and_then(Context::new)
        .and_then(|context| context.select(&Job::default()));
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

/// The files that the nodes of a ping leave, parted by 0xff.
pub fn ping(input: &[u8]) {
    let records: Vec<_> =
        input.split(|&byte| byte == 0xff).map(|file| nicsel::ping::Record::parse(file).ok()).collect();
    let report = nicsel::ping::judge(&records, &["n0".into(), "n1".into()]);
    assert!(!report.ok || records.iter().all(Option::is_some));
    serde_json::to_string(&report).unwrap();
}

/// Values for the files of a sysfs tree, parted by 0xff. Each starts with a byte that picks its file.
pub fn sysfs(input: &[u8]) {
    thread_local!(static TREE: (Tree, Vec<(PathBuf, Vec<u8>)>) = tree());
    TREE.with(|(tree, files)| {
        let edits = || {
            input
                .split(|&byte| byte == 0xff)
                .filter_map(<[u8]>::split_first)
                .map(|(&pick, value)| (&files[usize::from(pick) % files.len()], value))
        };
        edits().for_each(|((path, _), value)| std::fs::write(path, value).unwrap());
        let machine = tree.source().load();
        edits().for_each(|((path, original), _)| std::fs::write(path, original).unwrap());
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

/// A tree with one of most things, and its files with their contents.
fn tree() -> (Tree, Vec<(PathBuf, Vec<u8>)>) {
    let tree = Tree::with_threads(2, 1, 1, 2);
    tree.on_switch(0, 0, 0).gpu();
    tree.interface("bond0")
        .set("speed", 200_000)
        .dir("bonding")
        .set("slaves", "eth0 eth1")
        .set("mode", "802.3ad 4");
    let function = tree.on_switch(0, 1, 0);
    function
        .set("current_link_speed", "16.0 GT/s PCIe")
        .set("current_link_width", 16)
        .set("local_cpulist", "0,2");
    function.netdev("eth0").set("speed", 100_000).set("mtu", 9000).set("operstate", "up");
    function.roce("mlx5_0", 100, "bond0", "192.0.2.1");
    tree.slot(0x81, 1).infiniband("mlx5_1", 200).set("lid_mask_count", 0);
    tree.dir("sys/devices/virtual")
        .device("rxe0")
        .set("parent", "eth0")
        .port(1, "Ethernet", 10)
        .gid(0, "fe80::1", "RoCE v2", "eth0");

    let (mut directories, mut files) = (vec![tree.root().join("sys")], Vec::new());
    while let Some(directory) = directories.pop() {
        for entry in directory.read_dir().unwrap().map(Result::unwrap) {
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => directories.push(entry.path()),
                kind if kind.is_file() => files.push((entry.path(), std::fs::read(entry.path()).unwrap())),
                _ => {}
            }
        }
    }
    files.sort();
    (tree, files)
}
