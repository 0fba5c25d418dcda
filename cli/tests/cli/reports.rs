//! show, select, explain, plan and capture.

use serde_json::json;

use crate::support::sysfs::Tree;
use crate::support::{assert_has, example};
use crate::{command, finish, nicsel};

#[test]
fn select_prints_the_nics_and_explain_the_reasons() {
    assert_eq!(
        nicsel("select --example roce-pod --rails 2").exits(0).stdout,
        "mlx5_1:1 gid 3\nmlx5_2:1 gid 7\n"
    );
    let explained = nicsel("explain --example bluefield2").exits(0).stdout;
    assert_has(
        &explained,
        &["mlx5_2:1 gid 1  chosen", "mlx5_0:1-4      no_gids", "mlx5_3:1        balanced"],
    );
}

#[test]
fn json_has_the_promised_keys_also_with_no_nic() {
    let chosen = nicsel("select --example gpu-node --gpu 0 --json").exits(0).json();
    let [nic, port] = [&chosen["nics"][0], &chosen["rejected"][0]];
    assert_eq!(json!([nic["device"], nic["port"], nic["gid_index"]]), json!(["mlx5_1", 1, 0]));
    assert_eq!(json!([port["device"], port["port"], port["reason"]]), json!(["mlx5_0", 1, "port_down"]));
    assert_has(port["detail"].as_str().unwrap(), &["check the cable"]);

    let plan = nicsel("plan --example gpu-node --bindings 0-3:32,33:unbound --json").exits(0).json();
    assert_eq!(
        json!([plan["ranks"][1]["local_rank"], plan["ranks"][1]["nics"][0]["device"]]),
        json!([1, "mlx5_4"])
    );
    for command in ["select", "explain", "show", "env", "plan --ranks 2"] {
        let none = nicsel(&format!("{command} --example gpu-node --include mlx5_0 --json")).exits(1);
        assert_eq!(none.json()["rejected"][0]["reason"], "port_down");
    }
}

#[test]
fn a_machine_without_rdma_gets_a_sentence() {
    let tree = Tree::new(1, 1, 2);
    let run = finish(command("select --from").arg(tree.root())).exits(1);
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
    assert_has(&run.stderr, &["there is no RDMA device", "load the NIC's driver"]);
}

#[test]
fn bad_input_exits_with_2_and_names_the_value() {
    for (arguments, expected) in [
        ("select --example gpu-node --include mlx5_0:x", "--include: the item \"mlx5_0:x\""),
        ("select --example gpu-node --local-rank -1", "--local-rank: \"-1\""),
        (
            "select --example gpu-node --local-rank 8 --local-size 8",
            "local rank 8 is not below the local size 8",
        ),
        ("select --example laptop", "laptop"),
        ("select --from /no/such/file", "/no/such/file"),
        ("plan --example gpu-node --ranks 0", "0 local ranks"),
        ("plan --example gpu-node --ranks 4000000000", "4000000000"),
        ("plan --example gpu-node --bindings 0:64", "local rank 1: the binding 64 is outside"),
        ("plan --example gpu-node --bindings 0::1", "rank 1 has no CPUs"),
        ("plan --example gpu-node --bindings 0:1 --ranks 3", "--ranks is 3, but --bindings places 2"),
        ("plan --example roce-pod --ranks 2 --layout gpu", "needs a GPU"),
        ("plan --example roce-pod --ranks 2 --svg /no/such/plan.svg", "cannot write /no/such/plan.svg"),
    ] {
        let run = nicsel(arguments).exits(2);
        assert_eq!(run.stdout, "");
        assert_has(&run.stderr, &[expected]);
    }
}

#[test]
fn flags_win_over_variables() {
    let variables = [("NICSEL_EXAMPLE", "gpu-node"), ("NICSEL_GPU", "7"), ("NICSEL_LOG", "1")];
    let run = finish(command("select").envs(variables)).exits(0);
    assert_eq!(run.stdout, "mlx5_7:1 gid 0\n");
    assert_has(&run.stderr, &["using mlx5_7:1 gid 0: InfiniBand", "not mlx5_0:1 (port_down)"]);
    assert_eq!(finish(command("select --gpu 2").envs(variables)).stdout, "mlx5_2:1 gid 0\n");
}

#[test]
fn compare_sets_the_policies_side_by_side() {
    let report =
        nicsel("plan --example gpu-node --ranks 8 --layout socket-block --compare --json").exits(0).json();
    let row = |policy: &str| {
        let row = report["policies"].as_array().unwrap().iter().find(|row| row["policy"] == policy).unwrap();
        json!([row["busiest_load"], row["idle_nics"], row["far_ranks"]])
    };
    assert_eq!([row("auto"), row("tensorpipe")], [json!([2.0, 0, 0]), json!([8.0, 6, 4])]);

    let run =
        finish(command("plan --example gpu-node --ranks 2 --compare").env("UCX_IB_GID_INDEX", "x")).exits(0);
    assert_has(&run.stdout, &["UCX_IB_GID_INDEX: \"x\"", "\nmpich "]);
}

#[test]
fn show_draws_the_tree() {
    let expected = "\
bluefield2: 1 socket, 1 NUMA node, 0 GPUs, 4 NICs
└─ socket 0 (NUMA node 0, CPUs 0-7)
   ├─ mlx5_0:1-4  0000:03:00.0  no_gids: its GID table is empty, as on a switchdev function; use a sub-function or a VF,
   │                            or enable RoCE
   ├─ mlx5_2:1    0000:03:00.0  usable: RoCE at 100 Gb/s, address 192.0.2.20 (RoCE v2), GID 1
   ├─ mlx5_1:1-4  0000:03:00.1  no_gids: its GID table is empty, as on a switchdev function; use a sub-function or a VF,
   │                            or enable RoCE
   └─ mlx5_3:1    0000:03:00.1  usable: RoCE at 100 Gb/s, address 192.0.2.21 (RoCE v2), GID 1
";
    assert_eq!(nicsel("show --example bluefield2").exits(0).stdout, expected);
}

#[test]
fn many_ranks_capturing_at_once_leave_one_whole_file() {
    let directory = tempfile::tempdir().unwrap();
    let out = directory.path().join("new");
    let ranks: Vec<_> =
        (0..16).map(|_| command("capture --example gpu-node --out").arg(&out).spawn().unwrap()).collect();
    assert!(ranks.into_iter().all(|mut rank| rank.wait().unwrap().success()));
    let files: Vec<_> = out.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files, [out.join("gpu-node.json")]);
    assert_eq!(std::fs::read_to_string(&files[0]).unwrap(), nicsel("capture --example gpu-node").stdout);
}

#[test]
fn hostile_names_stay_text() {
    let name = "a\u{1b}[2J\u{9b}<script>&\"'$(x)\n\u{202e}";
    let mut machine = example("gpu-node");
    machine.hostname = Some(format!("../{name}").into());
    machine.devices[0].name = format!("{name}0").into();
    machine.devices[1].name = name.into();
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("in"), nicsel::capture::write(&machine)).unwrap();
    let run = |arguments: &str| finish(command(arguments).current_dir(&directory));

    for arguments in [
        "show",
        "select",
        "explain",
        "select --include x",
        "plan --ranks 8 --svg plan.svg",
        "env",
        "capture",
        "explain --json",
    ] {
        let run = run(&format!("{arguments} --from in"));
        let output = run.stdout + &run.stderr;
        assert!(
            output.contains("<script>") && !output.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{arguments}: {output}"
        );
    }
    assert_eq!(run("select --from in --json").json()["nics"][0]["device"], name);

    let picture = std::fs::read_to_string(directory.path().join("plan.svg")).unwrap();
    let picture = roxmltree::Document::parse(&picture).unwrap();
    assert!(picture.descendants().any(|node| node.text().is_some_and(|text| text.contains("<script>"))));
    assert!(!picture.descendants().any(|node| node.has_tag_name("script")));

    run("capture --from in --out captures").exits(0);
    assert!(!run("check captures").exits(0).stdout.contains('\u{1b}'));
}

#[test]
fn the_tree_and_the_picture_show_planes_where_there_are_several() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (example, count) in [("two-planes", 8), ("gpu-node", 0)] {
        let tree = nicsel(&format!("show --example {example}")).exits(0).stdout;
        finish(command(&format!("plan --example {example} --ranks 2 --svg")).arg(file.path())).exits(0);
        let picture = std::fs::read_to_string(&file).unwrap();
        assert_eq!(
            (tree.matches(", plane 1").count(), picture.matches(">plane 1, ").count()),
            (count, count)
        );
        assert_eq!(picture.contains(">plane 1</text>"), count > 0, "the legend");
        assert_eq!(picture.contains("class=\"dead\""), example == "gpu-node");
        assert!(!picture.contains('…') && tree.lines().all(|line| line.chars().count() <= 120));
    }
}
