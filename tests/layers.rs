//! Each folder imports only from lower rows, and never through `lib.rs`. See docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

const ROWS: &[&[&str]] = &[
    &["base"],
    &["model", "transport"],
    &["job", "node", "sys"],
    &["source", "select::filter", "select::verdict"],
    &["select::criteria", "select::selection"],
    &["select::pool"],
    &["select::ports", "select::assign", "select::listed"],
    &["select::rules"],
    &["select::engine"],
    &["select"],
    &["policy", "peers"],
    &["config"],
    &["steer"],
    &["context", "check"],
    &["edge"],
    &["capi"],
];

/// These reach neither the operating system nor a source.
const PURE: [&str; 7] = ["node", "steer", "job", "select", "policy", "peers", "check"];

/// The part that a module path is in, and its row.
fn part_of(path: &str) -> Option<(&'static str, usize)> {
    let parts = ROWS.iter().enumerate().flat_map(|(row, parts)| parts.iter().map(move |&part| (part, row)));
    let holds = |part: &str| path == part || path.starts_with(&format!("{part}::"));
    parts.filter(|(part, _)| holds(part)).max_by_key(|(part, _)| part.len())
}

/// Every path in `code` that starts with `crate::` or `super::`, as seen from the crate's root.
fn paths_in(module: &str, code: &str) -> Vec<String> {
    let code = code.lines().filter(|line| !line.trim_start().starts_with("//") && !line.contains("super::*"));
    let mut paths = Vec::new();
    for word in code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c))) {
        if let Some(path) = word.strip_prefix("crate::") {
            paths.push(path.to_owned());
        } else if word.starts_with("super::") {
            let parents: Vec<&str> = module.split("::").collect();
            let kept = parents.len().saturating_sub(word.matches("super::").count());
            paths.push([&parents[..kept], &[word.trim_start_matches("super::")]].concat().join("::"));
        }
    }
    paths
}

fn faults(module: &str, code: &str) -> Vec<String> {
    let (own, own_row) = part_of(module).unwrap_or_else(|| panic!("{module} is in no row"));
    let is_pure = PURE.iter().any(|folder| own.starts_with(folder));
    let mut faults = Vec::new();
    for path in paths_in(module, code) {
        match part_of(&path) {
            None => faults.push(format!("{module} imports through lib.rs")),
            Some((part, row)) if part != own && row >= own_row => {
                faults.push(format!("{module} imports {part}, which is not below it"));
            }
            Some((part @ ("sys" | "source"), _)) if is_pure => {
                faults.push(format!("{module} is pure, and imports {part}"));
            }
            Some(_) => {}
        }
    }
    faults
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn every_import_runs_downward() {
    let mut found = Vec::new();
    for file in sources(Path::new("src")) {
        let path = file.strip_prefix("src").unwrap().to_str().unwrap();
        if let Some(module) = path.strip_suffix(".rs").filter(|&module| module != "lib") {
            let module = module.trim_end_matches("/mod").replace('/', "::");
            found.extend(faults(&module, &fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_command_and_the_preload_library_do_not_use_the_c_api() {
    for file in [sources(Path::new("cli/src")), sources(Path::new("preload/src"))].concat() {
        assert!(!fs::read_to_string(&file).unwrap().contains("capi"), "{}", file.display());
    }
}

#[test]
fn each_kind_of_bad_import_is_caught() {
    for (module, code, fault) in [
        ("select::pool", "use crate::config::Config;", "imports config, which is not below"),
        ("select::pool", "let _ = super::engine::select;", "imports select::engine, which is not below"),
        ("select::ports::gid", "use super::super::Reason;", "imports select, which is not below"),
        ("check", "use crate::context::Context;", "imports context, which is not below"),
        ("policy::auto", "use crate::sys::os;", "is pure, and imports sys"),
        ("policy::auto", "use crate::{Error, Job};", "through lib.rs"),
        ("model", "use super::Error;", "through lib.rs"),
    ] {
        assert!(faults(module, code).concat().contains(fault), "{module}: {code}");
    }
}
