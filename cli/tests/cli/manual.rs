//! The manual is true: its commands give its outputs, and its code comes from files that are tested.

use std::path::{Path, PathBuf};
use std::process::Command;

use nicsel::{Reason, Settings, WarningCode, limits};

use crate::{command, finish};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let top = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| repository().join(name));
    docs.filter(|path| path.extension().unwrap() == "md").chain(top).collect()
}

fn assert_current(path: &Path, made: &str) {
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(path, made).unwrap();
    }
    assert_eq!(read(path), made, "{path:?} is stale; UPDATE_EXPECTED=1 rewrites it");
}

/// The `$` lines of a transcript, each followed by what it prints.
fn replay(transcript: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let bin = Path::new(env!("CARGO_BIN_EXE_nicsel")).parent().unwrap();
    let run = |line: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(&directory);
        format!(
            "$ {line}\n{}",
            finish(shell.env_clear().env("PATH", format!("{}:/usr/bin:/bin", bin.display()))).stdout
        )
    };
    transcript.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect()
}

#[test]
#[ignore = "needs jq"]
fn every_snippet_is_run_or_comes_from_a_tested_file() {
    // A snippet may be indented in a list, or come from a doctest.
    let bare = |line: &str| format!("\n{}", line.trim_start_matches("//!").trim());
    let unindented = |text: &str| text.trim_end().lines().map(bare).collect::<String>();
    for page in pages() {
        let mut parts: Vec<String> = read(&page).split("```").map(str::to_owned).collect();
        for fence in (1..parts.len()).step_by(2) {
            let (language, code) = parts[fence].split_once('\n').unwrap();
            let before = parts[fence - 1].trim_end().lines().last();
            let origin =
                before.and_then(|line| line.trim().strip_prefix("<!-- from: ")?.strip_suffix(" -->"));
            match (origin, language) {
                (Some(origin), _) => assert!(
                    unindented(&read(origin)).contains(&unindented(code)),
                    "{page:?}: not in {origin}:\n{code}"
                ),
                (None, "console") => parts[fence] = format!("console\n{}", replay(code)),
                (None, "text") => {}
                (None, _) => panic!("{page:?}: nothing tests this snippet:\n{code}"),
            }
        }
        assert_current(&page, &parts.join("```"));
    }
}

#[test]
fn the_readmes_picture_is_current() {
    let file = tempfile::NamedTempFile::new().unwrap();
    finish(command("plan --example gpu-node --ranks 8 --layout gpu --svg").arg(file.path())).exits(0);
    assert_current(&repository().join("docs/plan.svg"), &read(file.path()));
}

#[test]
fn every_code_and_setting_is_described() {
    let codes = Reason::ALL
        .iter()
        .map(|reason| reason.code())
        .chain(WarningCode::ALL.iter().map(|warning| warning.code()));
    for (page, name) in codes
        .map(|code| ("docs/selection.md", code))
        .chain(Settings::names().map(|name| ("docs/settings.md", name)))
    {
        assert!(read(page).contains(&format!("`{name}`")), "{page} lacks {name}");
    }
}

#[test]
fn the_limits_are_the_librarys() {
    let page = read("docs/settings.md").replace(',', "");
    for (row, limit) in [
        ("a capture or an XML file", limits::FILE_BYTES >> 20),
        ("the site file", limits::SITE_FILE_BYTES >> 10),
        ("objects in a capture", limits::CAPTURE_OBJECTS),
        ("XML", limits::XML_DEPTH),
        ("CPUs", limits::CPUS as usize),
        ("NUMA nodes GPUs", limits::DOMAINS),
        ("entries of a caller's list", limits::PORTS),
        ("network interfaces", limits::INTERFACES),
        ("hosts in a host list", limits::HOSTS),
        ("ranks on a node", limits::RANKS as usize),
        ("those ranks times their rails", limits::RAILS_ON_NODE),
        ("planning steps", limits::PLANNING_STEPS),
    ] {
        assert!(page.contains(&format!("{row} | {limit} ")), "docs/settings.md should say {row}: {limit}");
    }
}

#[test]
fn every_test_target_and_page_is_listed() {
    let testing = read("docs/testing.md");
    let makefiles = repository().join("mk").read_dir().unwrap().map(|entry| read(entry.unwrap().path()));
    for line in makefiles.collect::<String>().lines().filter_map(|line| line.strip_prefix(".PHONY:")) {
        // The second is the part of test-c that `make check` runs.
        for target in line.split(' ').filter(|name| name.starts_with("test-") && *name != "test-c-plain") {
            assert!(testing.contains(&format!("| `make {target}` |")), "docs/testing.md lacks {target}");
        }
    }
    let readme = read("README.md");
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        let name = page.strip_prefix(repository()).unwrap().display();
        assert!(readme.contains(&format!("]({name})")), "README.md does not link to {name}");
    }
}

/// What a link to a heading has after its `#`, as GitHub makes it.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    Some(title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        for link in read(&page).split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            assert!(target.exists(), "{page:?} links to {link}");
            let is_heading = |line: &str| anchor(line).is_some_and(|anchor| anchor == heading);
            assert!(heading.is_empty() || read(&target).lines().any(is_heading), "{page:?} links to {link}");
        }
    }
}
