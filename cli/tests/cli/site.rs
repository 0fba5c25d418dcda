//! The site's file.

use crate::support::assert_has;
use crate::{Run, command, finish};

fn with_file(content: impl AsRef<[u8]>, arguments: &str, variables: &[(&str, &str)]) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    finish(command(arguments).env("NICSEL_CONF", file.path()).envs(variables.iter().copied()))
}

#[test]
fn it_counts_below_variables_and_flags() {
    let chosen = |flags, variables| {
        with_file("NICSEL_EXAMPLE=gpu-node\nNICSEL_INCLUDE=mlx5_3\n", &format!("select {flags}"), variables)
            .exits(0)
            .stdout
    };
    assert_eq!(chosen("", &[]), "mlx5_3:1 gid 0\n");
    assert_eq!(chosen("", &[("NICSEL_INCLUDE", "")]), "mlx5_3:1 gid 0\n");
    assert_eq!(chosen("", &[("NICSEL_INCLUDE", "mlx5_4")]), "mlx5_4:1 gid 0\n");
    assert_eq!(chosen("--include mlx5_5", &[("NICSEL_INCLUDE", "mlx5_4")]), "mlx5_5:1 gid 0\n");
    assert_eq!(chosen("", &[("NICSEL_EXAMPLE", "bluefield2")]), "mlx5_3:1 gid 1\n");
    let from = with_file("NICSEL_EXAMPLE=gpu-node", "select", &[("NICSEL_FROM", "/no/such")]).exits(2);
    assert_has(&from.stderr, &["/no/such: cannot read"]);
}

#[test]
fn an_empty_flag_of_run_clears_its_list_for_the_command_too() {
    let inner = format!("-- {} select --gpu 3", env!("CARGO_BIN_EXE_nicsel"));
    for (line, flag) in [("NICSEL_EXCLUDE=mlx5_3", "--exclude="), ("NICSEL_INCLUDE=mlx5_2", "--include=")] {
        let chosen =
            |flag| with_file(line, &format!("run --example gpu-node {flag} {inner}"), &[]).exits(0).stdout;
        assert_eq!([chosen(""), chosen(flag)], ["mlx5_2:1 gid 0\n", "mlx5_3:1 gid 0\n"]);
    }
}

#[test]
fn it_is_read_as_people_write_and_save_it() {
    let clean = "NICSEL_PLANES=mlx5_5,mlx5_6;mlx5_*\nNICSEL_RAILS=2\n";
    let utf16 = [0xff, 0xfe].into_iter().chain(clean.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    for content in [
        Vec::from(clean),
        utf16,
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        b"# f\xfcr alle\n\n  export NICSEL_PLANES='mlx5_5, mlx5_6; mlx5_*' # two\nNICSEL_RAILS = \"2\"".into(),
        b"NICSEL_RAILS=1\nNICSEL_RAILS=2\t# later\nNICSEL_EXCLUDE=\nNICSEL_PLANES = mlx5_5, mlx5_6; mlx5_*  \n".into(),
    ] {
        let run = with_file(content, "select --example gpu-node", &[]).exits(0);
        assert_eq!((&*run.stdout, &*run.stderr), ("mlx5_5:1 gid 0\nmlx5_7:1 gid 0\n", ""));
    }
}

#[test]
fn what_is_wrong_with_it_is_named_with_its_line() {
    let select = |content| with_file(content, "select --example gpu-node", &[]);
    assert_has(&select("\nNICSEL_RAILS=0").exits(2).stderr, &["line 2: NICSEL_RAILS: \"0\""]);
    assert_has(&select("#\n\nrails 2").exits(2).stderr, &["line 3: \"rails 2\" is not of the form"]);
    assert_has(&select("NICSEL_INCLUDE='mlx5_1").exits(2).stderr, &["line 1"]);
    assert_has(
        &select("NICSEL_PLANE=one").exits(0).stderr,
        &["NICSEL_PLANE is not a setting", "NICSEL_PLANES"],
    );
    for (path, cause) in [("/no/such", "NICSEL_CONF: cannot read /no/such"), ("/dev/zero", "limit of 64 KiB")]
    {
        assert_has(&finish(command("select").env("NICSEL_CONF", path)).exits(2).stderr, &[cause]);
    }
}

#[test]
fn a_typo_in_it_stops_no_job() {
    for line in ["NICSEL_RAILS=x", "NICSEL_PRELOAD=prun", "rails"] {
        let run = with_file(line, "run --example gpu-node -- echo ran", &[]).exits(0);
        assert_eq!(run.stdout, "ran\n");
        assert_has(&run.stderr, &["no variables are set", "line 1"]);
    }
}

#[test]
fn only_a_flag_that_names_no_machine_stops_a_job() {
    let run = with_file("NICSEL_FROM=/no/such", "run -- echo ran", &[]).exits(0);
    assert_eq!(run.stdout, "ran\n");
    assert_has(&run.stderr, &["no variables are set: /no/such: cannot read"]);
    assert_eq!(with_file("", "run --from /no/such -- echo ran", &[]).exits(2).stdout, "");
}

#[test]
fn it_may_hold_the_mode_of_steering() {
    let devices = |variables| {
        let run = with_file("NICSEL_PRELOAD=prune", "env --json --example gpu-node --gpu 2", variables);
        run.exits(0).json()["variables"]["FI_VERBS_DEVICE_NAME"].as_str().map(String::from)
    };
    assert_eq!((devices(&[]), devices(&[("NICSEL_PRELOAD", "pin")])), (None, Some("mlx5_2".into())));
}
