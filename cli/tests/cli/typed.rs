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

#[test]
fn a_bad_rank_or_gpu_stops_no_command_that_needs_none() {
    let shown = finish(command("show --example gpu-node").env("LOCAL_RANK", "x")).exits(0);
    assert!(shown.stdout.contains("mlx5_7") && shown.stderr.contains("warning: LOCAL_RANK: \"x\""));
    let run = finish(command("run --example gpu-node -- echo ran").env("NICSEL_GPU", "8")).exits(0);
    assert!(run.stdout == "ran\n" && run.stderr.contains("warning: no variables are set: there is no GPU 8"));
}

#[test]
fn json_and_the_log_say_what_was_found_out_about_the_rank() {
    let under_torchrun = |arguments: &str| {
        let variables = [
            ("LOCAL_RANK", "1"),
            ("LOCAL_WORLD_SIZE", "2"),
            ("CUDA_VISIBLE_DEVICES", "6,7"),
            ("NICSEL_LOG", "1"),
        ];
        finish(command(&format!("{arguments} --example gpu-node --cpus 40")).envs(variables)).exits(0)
    };
    let expected = serde_json::json!({
        "launcher": "torchrun", "local_rank": 1, "local_size": 2, "cpus": "40", "gpu": 7, "gpu_pci": "0000:44:00.0",
        "how": {
            "local_rank": "from torchrun (LOCAL_RANK)",
            "local_size": "from torchrun (LOCAL_WORLD_SIZE)",
            "cpus": "given",
            "gpu": "assumed, as local rank 1 of 2 with 2 visible (CUDA_VISIBLE_DEVICES)",
        },
    });
    for name in ["select", "explain", "env"] {
        assert_eq!(under_torchrun(&format!("{name} --json")).json()["rank"], expected);
    }
    assert!(under_torchrun("select").stderr.contains("GPU 7 at 0000:44:00.0: assumed"));
}
