//! env and run.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::support::{assert_has, example};
use crate::{command, finish, nicsel};

#[test]
fn each_format_spells_the_same_variables() {
    let env = |format| nicsel(&format!("env --example roce-pod --cpus 20 --format {format}")).exits(0).stdout;
    assert_has(
        &env("sh"),
        &[
            "export UCX_NET_DEVICES=mlx5_2:1,mlx5_1:1,lo,net0,net1,net2,net3\n",
            "export NCCL_IB_HCA='=mlx5_1:1,mlx5_2:1'\n",
        ],
    );
    assert_eq!(env("slurm"), env("sh").replace('\'', ""));
    assert_eq!(env("plain"), env("slurm").replace("export ", ""));
}

#[test]
fn an_inner_nicsel_replaces_the_variables_of_an_outer_one_but_not_the_users() {
    let script = |between: &str, inner: &str| {
        let nicsel = env!("CARGO_BIN_EXE_nicsel");
        let mut run = command("run --example gpu-node --gpu 6 -- sh -c");
        run.arg(format!("{between}; {inner}; echo \"${{UCX_NET_DEVICES%%,lo,*}}/$PSM3_NIC\""))
            .env("nicsel", nicsel);
        finish(&mut run).exits(0).stdout
    };
    assert_eq!(script(":", "eval \"$($nicsel env --gpu 2)\""), "mlx5_2:1/mlx5_2\n");
    assert_eq!(
        script(":", "eval \"$($nicsel env --gpu none --include mlx5_1,mlx5_2)\""),
        "mlx5_1:1,mlx5_2:1/\n"
    );
    assert_eq!(script("UCX_NET_DEVICES=mine", "eval \"$($nicsel env --gpu 2)\""), "mine/mlx5_2\n");
    assert_eq!(script(":", "exec $nicsel run --gpu 3 -- printenv NVSHMEM_HCA_LIST"), "mlx5_3:1\n");
}

#[test]
fn run_hands_sigpipe_on_as_it_was() {
    let is_ignored = |trap: &str| {
        let script = format!("{trap}; exec \"$0\" run --example gpu-node -- grep SigIgn /proc/self/status");
        let status = finish(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_nicsel")])).stdout;
        u64::from_str_radix(status["SigIgn:".len()..].trim(), 16).unwrap() >> (libc::SIGPIPE - 1) & 1 == 1
    };
    assert_eq!((is_ignored("trap '' PIPE"), is_ignored(":")), (true, false));
}

#[test]
fn a_gid_variable_appears_only_on_request() {
    let forced = nicsel("env --example two-planes --gid-index 2").exits(0).stdout;
    assert_has(&forced, &["UCX_IB_GID_INDEX=2\n", "NCCL_IB_GID_INDEX=2\n", "FI_VERBS_GID_IDX=2\n"]);
}

#[test]
fn a_name_that_is_a_prefix_gets_its_interface_too() {
    assert_has(
        &nicsel("env --example two-planes --include mlx5_1").stdout,
        &["FI_VERBS_DEVICE_NAME=mlx5_1\n", "FI_VERBS_IFACE=eth1\n"],
    );
}

#[test]
fn the_users_variables_win() {
    let users = [("UCX_NET_DEVICES", "mine"), ("FI_VERBS_IFACE", "mine")];
    let script = finish(command("env --example roce-pod --cpus 20").envs(users)).stdout;
    assert!(
        script.contains("NCCL_IB_HCA") && !script.contains("UCX_") && !script.contains("FI_"),
        "{script}"
    );
    assert_eq!(
        finish(command("run --example roce-pod --cpus 20 -- printenv UCX_NET_DEVICES").envs(users)).stdout,
        "mine\n"
    );
}

#[test]
fn a_shell_reads_any_name_back_as_it_is() {
    let name = "a'b\"c $(echo d) `e` \\f;g*";
    let mut machine = example("gpu-node");
    machine.devices[1].name = name.into();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, nicsel::capture::write(&machine)).unwrap();
    let script =
        finish(command("env --gpu 1 --from").arg(file.path())).exits(0).stdout + "printenv NVSHMEM_HCA_LIST";
    assert_eq!(finish(Command::new("sh").args(["-c", &script])).stdout, format!("{name}:1\n"));
}

#[test]
fn run_becomes_the_command() {
    let shell = |script: &str| {
        let mut run = command("run --example gpu-node --gpu 6 -- sh -c");
        run.arg(script);
        run
    };
    assert_eq!(
        finish(&mut shell("echo ${UCX_NET_DEVICES%%,lo,*} $NICSEL_GPU; exit 7")).exits(7).stdout,
        "mlx5_6:1 6\n"
    );
    assert_eq!(shell("kill -TERM $$").output().unwrap().status.signal(), Some(15));
    let child = shell("echo $$").stdout(std::process::Stdio::piped()).spawn().unwrap();
    assert_eq!(format!("{}\n", child.id()).into_bytes(), child.wait_with_output().unwrap().stdout);
    assert_has(
        &nicsel("run --example gpu-node -- no-such-command").exits(127).stderr,
        &["cannot run no-such-command"],
    );
}

#[test]
fn the_command_may_change_directory_and_still_find_the_machine() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("node.json"), nicsel::capture::write(&example("bluefield2")))
        .unwrap();
    let mut run = command("run -- env -C /");
    run.args([env!("CARGO_BIN_EXE_nicsel"), "select"])
        .env("NICSEL_FROM", "node.json")
        .current_dir(&directory);
    assert_eq!(finish(&mut run).exits(0).stdout, "mlx5_2:1 gid 1\n");
}

#[test]
fn run_goes_on_without_a_nic() {
    let run = nicsel("run --example gpu-node --include mlx5_0 -- printenv").exits(0);
    assert!(run.stderr.contains("no usable NIC") && !run.stdout.contains("UCX_NET_DEVICES"));
}

#[test]
fn a_launcher_gets_no_single_ranks_nic() {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", directory.path().join("mpiexec.hydra")).unwrap();
    let run = finish(
        command("run --example gpu-node --gpu 1 -- ./mpiexec.hydra -c printenv").current_dir(&directory),
    )
    .exits(0);
    assert!(run.stdout.contains("NICSEL_EXAMPLE=gpu-node") && !run.stdout.contains("UCX_NET_DEVICES"));
}

#[test]
fn a_launcher_of_local_workers_gets_the_nodes_variables() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["torchrun", "ray", "accelerate", "deepspeed"] {
        std::os::unix::fs::symlink("/bin/sh", directory.path().join(name)).unwrap();
        let mut run = command(&format!("run --example roce-pod -- ./{name} -c printenv"));
        assert_has(
            &finish(run.current_dir(&directory)).exits(0).stdout,
            &["NCCL_IB_HCA==mlx5_1:1,mlx5_2:1\n"],
        );
    }
}

#[test]
fn run_warns_of_the_node_once_and_briefly() {
    let said = |rank| {
        nicsel(&format!("run --no-preload --example two-planes --local-rank {rank} --local-size 8 -- true"))
            .stderr
    };
    assert_has(&said(0), &["2 planes"]);
    assert!(said(0).len() < 200, "{}", said(0));
    assert_eq!(said(1), "");
}

#[test]
fn vllms_map_takes_the_place_of_nicsels_own_list() {
    let map = ["map", "--for", "vllm"];
    let mut run = command("run --no-preload --example dgx-storage --gpu 1 --");
    let script = finish(run.arg(env!("CARGO_BIN_EXE_nicsel")).args(map)).exits(0).stdout;
    assert!(script.starts_with("unset UCX_NET_DEVICES\nexport VLLM_"), "{script}");
}

#[test]
fn mooncakes_map_tells_of_a_forced_gid_index() {
    let warnings = |flag| nicsel(&format!("map --for mooncake --example two-planes {flag}")).exits(0).stderr;
    assert_has(&warnings("--gid-index 3"), &["also set MC_GID_INDEX=3"]);
    assert!(!warnings("").contains("MC_"));
}
