//! The manual is true: its commands give its outputs, and its code comes from files that are tested.

use std::path::{Path, PathBuf};
use std::process::Command;

use nicsel::{Reason, Settings, WarningCode};

use crate::{command, finish};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().unwrap() == "md").chain([repository().join("README.md")]).collect()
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
    let unindented = |text: &str| text.lines().map(|line| format!("\n{}", line.trim())).collect::<String>();
    for page in pages() {
        let mut parts: Vec<String> = read(&page).split("```").map(str::to_owned).collect();
        for fence in (1..parts.len()).step_by(2) {
            let (language, code) = parts[fence].split_once('\n').unwrap();
            let origin = parts[fence - 1]
                .lines()
                .last()
                .and_then(|line| line.strip_prefix("<!-- from: ")?.strip_suffix(" -->"));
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
fn every_link_leads_somewhere() {
    for page in pages() {
        for link in read(&page).split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            assert!(target.exists(), "{page:?} links to {link}");
            let is_heading = |line: &str| {
                line.starts_with('#')
                    && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace('.', "")
                        == heading
            };
            assert!(heading.is_empty() || read(&target).lines().any(is_heading), "{page:?} links to {link}");
        }
    }
}
