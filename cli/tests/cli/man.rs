//! The man pages. `tests/install/run` reads the installed ones with man and mandoc.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use nicsel::Settings;

use crate::support::assert_has;
use crate::{command, finish};

const HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../include/nicsel.h");

/// A section's pages by file name, without fonts and escapes.
fn pages(section: &str) -> BTreeMap<String, String> {
    let share = tempfile::tempdir().unwrap();
    finish(command("write-manual --header").arg(HEADER).arg(share.path())).exits(0);
    let plain = |text: String| {
        let escapes = [(r"\fB", ""), (r"\fI", ""), (r"\fR", ""), (r"\-", "-"), (r"\*(Aq", "'"), (r"\&", "")];
        escapes.iter().fold(text, |text, (escape, meaning)| text.replace(escape, meaning))
    };
    let files = share.path().join("man").join(section).read_dir().unwrap().map(Result::unwrap);
    files
        .map(|file| {
            (file.file_name().into_string().unwrap(), plain(fs::read_to_string(file.path()).unwrap()))
        })
        .collect()
}

/// The launchers start one rank here, and `ping` does not wait long for the others.
const LAUNCHERS: &str = r#"
    mpirun() { "$@"; }
    srun() {
        while [ "$1" != nicsel ]; do shift; done
        if [ "$2" = ping ]; then "$@" --timeout 1; else "$@"; fi
    }
"#;

#[test]
fn every_command_has_examples_that_run() {
    let bin = Path::new(env!("CARGO_BIN_EXE_nicsel")).parent().unwrap();
    for (name, page) in pages("man1") {
        let examples: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let directory = tempfile::tempdir().unwrap();
            symlink("/bin/true", directory.path().join("app")).unwrap();
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("{LAUNCHERS}{example}")]).current_dir(&directory).env_clear();
            shell
                .env("PATH", format!("{}:/usr/bin:/bin", bin.display()))
                .env("NICSEL_EXAMPLE", "dgx-storage");
            let run = finish(&mut shell);
            let status = i32::from(name == "nicsel-ping.1");
            assert!(
                run.status == status && !run.stderr.contains("error"),
                "{example}: {}{}",
                run.stdout,
                run.stderr
            );
        }
    }
}

#[test]
fn the_pages_name_the_variables() {
    let pages = pages("man1");
    for variable in Settings::names().map(Settings::variable) {
        assert_has(&pages["nicsel.1"], &[&format!(".TP\n{variable}\n")]);
    }
    assert_has(&pages["nicsel-run.1"], &["NICSEL_GPU\nAs --gpu\n", "NICSEL_PRELOAD\n", "NICSEL_CONF\n"]);
    assert!(!pages["nicsel-show.1"].contains("NICSEL_GPU"));
}

#[test]
fn every_line_of_the_headers_comments_is_on_a_page() {
    let words = |text: &str| text.replace('`', "").split_whitespace().collect::<Vec<_>>().join(" ");
    let manual = words(&pages("man3").into_values().collect::<String>().replace(" (out)\n", "\n"));
    for line in fs::read_to_string(HEADER).unwrap().lines() {
        let Some(text) = line.trim().strip_prefix("* ") else { continue };
        let text = if text.starts_with(['@', '-']) { text.split_once(' ').unwrap().1 } else { text };
        assert!(manual.contains(&words(text)), "no page has: {text}");
    }
}

#[test]
fn a_page_has_its_own_declaration_and_comments() {
    let pages = pages("man3");
    assert_has(
        &pages["nicsel_record_pair.3"],
        &[
            "size_t *count);\n",
            "\nours, theirs\nRecords",
            "\npairs (out)\n",
            "VALUE\"\nNICSEL_OK;",
            "nicsel_pair(3)",
        ],
    );
    assert_has(&pages["nicsel_send_prepare.3"], &["nicsel_span *out);\n.fi", "NOTES\nPer-message"]);
    assert_has(&pages["nicsel_nic.3"], &["    uint8_t gid[16];\n", ".TP\ngid\nThe GID"]);
    assert_has(&pages["nicsel_status.3"], &["enum nicsel_status {\n", ".TP\nNICSEL_NO_NIC\n"]);
}

#[test]
fn a_header_that_would_lose_a_page_is_refused() {
    let header = fs::read_to_string(HEADER).unwrap();
    for (text, complaint) in [
        (format!("{header}void nicsel_new(void);\n"), "this has no comment: void nicsel_new"),
        (header.replace("@return", "@retval"), "@retval is not a known tag"),
        (header[..header.find("} nicsel_request;").unwrap()].to_owned(), "it ends inside nicsel_request"),
        (String::new(), "it is not nicsel.h"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("h"), text).unwrap();
        let run = finish(command("write-manual share --header h").current_dir(&directory)).exits(2);
        assert_has(&run.stderr, &[complaint]);
    }
}
