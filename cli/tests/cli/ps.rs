//! ps, on built-in machines, with real processes and a stand-in for the kernel's list. The lab has the real list.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::assert_has;
use crate::support::sysfs::Tree;
use crate::{Run, command, finish, nicsel};

/// A type and a state, as queue_pairs.c takes them.
const CONNECTED: &str = "2,3";
const UNCONNECTED: &str = "2,1";
const DATAGRAMS: &str = "4,3";

/// A process that lives until this is dropped.
struct Rank(Child);

impl Rank {
    fn start(program: &std::path::Path, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(program);
        Self(command.env_clear().envs(variables.iter().copied()).stdin(Stdio::piped()).spawn().unwrap())
    }

    fn on_gpu(gpu: &str) -> Self {
        Self::start(
            "/bin/cat".as_ref(),
            &[("NICSEL_GPU", gpu), ("SLURM_LOCALID", gpu), ("SLURM_STEP_TASKS_PER_NODE", "8")],
        )
    }

    fn has(&self, device: u32, sort: &str) -> String {
        format!("{device},{},{sort},2 ", self.0.id())
    }
}

impl Drop for Rank {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn stand_in() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/queue_pairs.c");
    let mut compiler = Command::new("cc");
    compiler
        .args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", source, "-o"])
        .arg(directory.path().join("list.so"));
    finish(&mut compiler).exits(0);
    directory
}

fn ps(flags: &str, source: (&str, &str), queue_pairs: &str) -> Run {
    let directory = stand_in();
    let mut command = command(&format!("ps {flags}"));
    command.env("LD_PRELOAD", directory.path().join("list.so")).env(source.0, source.1);
    finish(command.env("QUEUE_PAIRS", queue_pairs)).exits(0)
}

const GPU_NODE: (&str, &str) = ("NICSEL_EXAMPLE", "gpu-node");

fn idle(report: &Value) -> Vec<&str> {
    let ports = report["ports"].as_array().unwrap().iter();
    ports.filter(|port| port["is_idle"] == true).map(|port| port["port"].as_str().unwrap()).collect()
}

#[test]
fn a_process_uses_the_ports_on_which_it_has_connections() {
    let rank = Rank::on_gpu("5");
    let list =
        [rank.has(5, CONNECTED), rank.has(5, DATAGRAMS), rank.has(6, DATAGRAMS), rank.has(7, UNCONNECTED)];
    let report = ps("--json --interval 0", GPU_NODE, &(list.concat() + "1,-1,2,3,9")).json();
    let [process] = &report["processes"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        (&process["pid"], &process["local_rank"], &process["gpu"]),
        (&json!(rank.0.id()), &json!(5), &json!(5))
    );
    assert_eq!([&process["ports"], &process["would_use"]], [&json!(["mlx5_5:1"]); 2]);
    assert_eq!((&process["also_open"], &process["marks"]), (&json!(["mlx5_6:1", "mlx5_7:1"]), &json!([])));
    assert_eq!(idle(&report), ["mlx5_1:1", "mlx5_2:1", "mlx5_3:1", "mlx5_4:1", "mlx5_6:1", "mlx5_7:1"]);
}

#[test]
fn dead_far_and_other_ports_are_marked() {
    let rank = Rank::on_gpu("5");
    let list = [0, 1, 8].map(|device| rank.has(device, CONNECTED)).concat();
    let text = ps("--interval 0", GPU_NODE, &list).stdout;
    assert_has(
        &text,
        &["mlx5_0:1(dead) mlx5_1:1(far) mlx5_8:1(no_rail)", "the port is DOWN", "on another socket"],
    );
}

#[test]
fn what_cannot_be_seen_is_said_and_an_ended_process_is_left_out() {
    let ended = Rank::on_gpu("1").has(1, CONNECTED);
    let text = ps("--interval 0.01", GPU_NODE, &(ended + "2,0,2,3,3")).stdout;
    assert_has(&text, &["No process is seen", "the owners of 3 queue pairs", "the traffic of mlx5_1:1"]);
}

#[test]
fn a_process_whose_title_hides_its_variables_is_named() {
    let mut perl = Command::new("perl");
    perl.env_clear().env("NICSEL_GPU", "6").args(["-e", "$0 = 'worker'; close STDOUT; <STDIN>"]);
    let Ok(mut child) = perl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() else {
        return eprintln!("skip  a process that sets its title: there is no perl");
    };
    std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    let rank = Rank(child);
    assert_has(
        &ps("--interval 0", GPU_NODE, &rank.has(6, CONNECTED)).stdout,
        &["whose titles have overwritten"],
    );
}

#[test]
fn a_commands_name_stays_text_and_its_bad_variables_stop_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("a\x1b[2J\nb");
    std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
    let rank =
        Rank::start(&program, &[("NICSEL_SPREAD", "sockets"), ("NICSEL_GPU", "77"), ("NICSEL_CONF", "/")]);
    let list = rank.has(1, CONNECTED);
    assert_has(
        &ps("--interval 0", GPU_NODE, &list).stdout,
        &[r"a\u{1b}[2J\nb", "what nicsel would give process"],
    );
    assert_eq!(ps("--json --interval 0", GPU_NODE, &list).json()["processes"][0]["command"], "a\x1b[2J\nb");
}

#[test]
fn traffic_comes_from_the_ports_counters() {
    let tree = Tree::new(1, 1, 4);
    let counters = |number: u8| format!("sys/class/infiniband/mlx5_{number}/ports/1/counters");
    for number in 0..2 {
        tree.slot(0x11 + 2 * number, 0).infiniband(&format!("mlx5_{number}"), 200);
        tree.dir(&counters(number)).set("port_xmit_data", 0).set("port_rcv_data", 0);
    }
    let (busy, next) = (tree.root().join(counters(0)).join("port_xmit_data"), tree.root().join("next"));
    let report = std::thread::scope(|scope| {
        let ps = scope
            .spawn(|| ps("--json --interval 1", ("NICSEL_FROM", tree.root().to_str().unwrap()), "").json());
        for words in (1u64..).take_while(|_| !ps.is_finished()) {
            std::fs::write(&next, (words << 20).to_string())
                .and_then(|()| std::fs::rename(&next, &busy))
                .unwrap();
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        ps.join().unwrap()
    });
    assert_eq!(idle(&report), ["mlx5_1:1"]);
    assert_eq!(
        (&report["ports"][0]["received_mbps"], &report["ports"][1]["sent_mbps"]),
        (&json!(0.0), &json!(0.0))
    );
}

#[test]
fn a_bad_interval_is_named() {
    for interval in ["-1", "soon", "inf"] {
        assert_has(&nicsel(&format!("ps --interval {interval}")).exits(2).stderr, &["--interval"]);
    }
}
