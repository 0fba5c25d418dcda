//! Flags and variables, as people type them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::{command, finish, nicsel};

#[test]
fn case_and_repeated_flags_change_nothing() {
    let select = |flags: &str| nicsel(&format!("select --example gpu-node {flags}")).exits(0).stdout;
    for (typed, clean) in [
        ("--rails ALL", "--rails all"),
        ("--policy NCCL --spread Node", "--policy nccl --spread node"),
        ("--rails all --include mlx5_2 --include mlx5_5,", "--rails all --include mlx5_2,mlx5_5"),
        ("--exclude mlx5_1 --exclude mlx5_2", "--exclude mlx5_1,mlx5_2"),
        ("--gpu 2 --gpu 5", "--gpu 5"),
    ] {
        assert_eq!(select(typed), select(clean), "{typed}");
        assert_ne!(select(typed), select(""), "{typed}");
    }
    nicsel("plan --example GPU-node --ranks 2 --layout GPU").exits(0);
}

#[test]
fn a_path_need_not_be_utf8() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(OsStr::from_bytes(b"n\xf6de.json"));
    std::fs::write(&path, nicsel("capture --example bluefield2").exits(0).stdout).unwrap();
    assert_eq!(finish(command("select --from").arg(&path)).exits(0).stdout, "mlx5_2:1 gid 1\n");
    assert_eq!(finish(command("select").env("NICSEL_FROM", &path)).exits(0).stdout, "mlx5_2:1 gid 1\n");
}

#[test]
fn an_unknown_variable_is_a_warning_that_names_the_nearest() {
    let with = |name| finish(command("select --example gpu-node").env(name, "off")).exits(0).stderr;
    assert_eq!(
        with("NICSEL_EXLUDE"),
        "nicsel: warning: NICSEL_EXLUDE is not a setting, and is ignored; the nearest is NICSEL_EXCLUDE\n"
    );
    assert_eq!(with("NICSEL_PRELOAD"), "");
}
