//! The commands, flags, variables and JSON keys of release 1.0 still exist.

use std::collections::BTreeSet;

use nicsel::model::PortState;
use serde_json::Value;

use crate::support::example;
use crate::{command, finish, nicsel};

/// Each line is a command and flags that it takes.
const FLAGS: &str = include_str!("../../../tests/compat/1.0/flags");
/// Each line is a variable with a value that changes what `select` prints.
const VARIABLES: &str = include_str!("../../../tests/compat/1.0/variables");
/// Each paragraph is a command line, then lines of an object's path and keys that it has.
const JSON_KEYS: &str = include_str!("../../../tests/compat/1.0/json-keys");

#[test]
fn every_command_takes_its_flags() {
    // Arguments are parsed in order, so --help is reached only after a flag that is taken.
    nicsel("plan --no-such-flag --help").exits(2);
    nicsel("plan --layout=no-such-layout --help").exits(2);
    nicsel("--version").exits(0);
    for line in FLAGS.lines() {
        let (name, flags) = line.split_once(' ').unwrap();
        for flag in flags.split(' ') {
            nicsel(&format!("{name} {flag} --help")).exits(0);
        }
    }
}

#[test]
fn every_variable_is_read() {
    let select_with = |variable: &str, value: &str| {
        let run = finish(command("select").env("NICSEL_EXAMPLE", "gpu-node").env(variable, value));
        run.stdout + &run.stderr
    };
    let unaffected = select_with("UNRELATED", "1");
    // A variable that nicsel does not know also changes what is printed, by this warning.
    let is_unknown = |printed: &str| printed.contains("is not a setting");
    assert!(is_unknown(&select_with("NICSEL_NO_SUCH_SETTING", "1")));
    for line in VARIABLES.lines() {
        let (variable, value) = line.split_once('=').unwrap();
        let printed = select_with(variable, value);
        assert!(!is_unknown(&printed), "{variable} is no longer a setting");
        assert_ne!(printed, unaffected, "{variable} is not read");
    }
}

/// Adds the path and the key of each member of each object in `value`.
fn collect_keys(value: &Value, path: &str, keys: &mut BTreeSet<(String, String)>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                keys.insert((path.into(), key.clone()));
                collect_keys(member, &format!("{}.{key}", path.trim_end_matches('.')), keys);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_keys(item, &format!("{path}[]"), keys);
            }
        }
        _ => {}
    }
}

#[test]
fn every_report_has_its_json_keys() {
    // For `check`: two nodes, of which one has a rail down.
    let directory = tempfile::tempdir().unwrap();
    let nodes = directory.path().join("nodes");
    let mut machine = example("gpu-node");
    std::fs::create_dir(&nodes).unwrap();
    std::fs::write(nodes.join("a.json"), nicsel::capture::write(&machine)).unwrap();
    machine.devices[3].ports[0].state = Some(PortState::Down);
    std::fs::write(nodes.join("b.json"), nicsel::capture::write(&machine)).unwrap();

    for paragraph in JSON_KEYS.split("\n\n") {
        let (arguments, objects) = paragraph.split_once('\n').unwrap();
        let mut today = BTreeSet::new();
        // Only a rank is given a single device. 1.0 gave one to launchers too, and so to all their ranks.
        let as_rank = [("NICSEL_LOCAL_RANK", "0"), ("NICSEL_GPU", "1")];
        collect_keys(
            &finish(command(arguments).envs(as_rank).current_dir(&directory)).json(),
            ".",
            &mut today,
        );
        for object in objects.lines() {
            let (path, keys) = object.split_once(' ').unwrap();
            for key in keys.split(' ') {
                assert!(
                    today.contains(&(path.into(), key.into())),
                    "nicsel {arguments}: {path} has no {key}"
                );
            }
        }
    }
}
