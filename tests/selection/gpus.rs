//! Finding the rank's GPU.

use nicsel::model::Machine;
use nicsel::{Context, Job, Knowledge, Layout, Placement, Selection, Source};

use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

/// GPU n is beside `r{n}`.
fn node() -> Tree {
    Tree::with_gpus(|number, slot| _ = slot.infiniband(&format!("r{number}"), 400))
}

fn function(tree: &Tree, gpu: u8) -> Dir {
    tree.dir(&format!("sys/bus/pci/devices/0000:{:02x}:00.0", bus(gpu)))
}

fn bus(gpu: u8) -> u8 {
    0x10 * (gpu + 1) + 4
}

/// GPU n has the UUID `GPU-n0n0...` and the minor 7 - n. The process may open those of `openable`.
fn nvidia(openable: &[u8]) -> Tree {
    let tree = node();
    for gpu in 0..8 {
        let uuid = format!("GPU-{gpu}a{gpu}b0000-1111-2222-3333-444455556666");
        let information = format!(
            "Model: \t\t NVIDIA H100\nGPU UUID: \t {uuid}\nDevice Minor: \t {}\nGPU Excluded:\t No",
            7 - gpu
        );
        tree.dir(&format!("proc/driver/nvidia/gpus/0000:{:02x}:00.0", bus(gpu)))
            .set("information", information);
    }
    tree.dir("dev").set("nvidiactl", "");
    openable.iter().for_each(|gpu| _ = tree.dir("dev").set(&format!("nvidia{}", 7 - gpu), ""));
    tree
}

/// The driver has the GPUs in `order`, after a node for the CPUs. A GPU that is there twice has partitions.
fn amd(order: &[u8]) -> Tree {
    let tree = node();
    (0..8).for_each(|gpu| _ = function(&tree, gpu).display("0x120000", "0x1002", "0x74a1"));
    let nodes = tree.dir("sys/class/kfd/kfd/topology/nodes");
    nodes.dir("0").set("properties", "simd_count 0\nlocation_id 0\ndrm_render_minor 0");
    for (position, &gpu) in order.iter().enumerate() {
        let partition = order[..position].iter().filter(|&&other| other == gpu).count();
        let (location, minor, id) =
            (usize::from(bus(gpu)) << 8 | partition, 128 + position, 0xa0b0 + position);
        let properties = format!(
            "simd_count 1216\nlocation_id {location}\ndomain 0\ndrm_render_minor {minor}\nunique_id {id}"
        );
        nodes.dir(&(position + 1).to_string()).set("properties", properties);
        tree.dir("dev/dri").set(&format!("renderD{minor}"), "");
    }
    tree
}

const ALL: [u8; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

/// The tree and its capture must agree.
fn under(tree: &Tree, settings: &str, variables: &str) -> Selection {
    let select = |source| context_under(source, settings, variables).select(&Job::default()).unwrap();
    let (selection, replayed) = (select(tree.source()), select(captured(&tree.machine())));
    assert_eq!((&selection, &selection.rank), (&replayed, &replayed.rank));
    selection
}

fn gpu(tree: &Tree, variables: &str) -> Option<usize> {
    under(tree, "", variables).rank.unwrap().gpu
}

/// The number of each rank's NIC under torchrun.
fn torchrun(tree: &Tree, size: u32, variables: &str) -> String {
    let nic = |rank| {
        under(tree, "", &format!("LOCAL_RANK={rank} LOCAL_WORLD_SIZE={size} {variables}")).nics[0].device[1..]
            .to_owned()
    };
    (0..size).map(nic).collect()
}

fn mpirun(rank: u32, size: u32) -> String {
    format!("OMPI_COMM_WORLD_LOCAL_RANK={rank} OMPI_COMM_WORLD_LOCAL_SIZE={size}")
}

#[test]
fn with_a_rank_for_each_visible_gpu_rank_k_has_the_kth() {
    let tree = node();
    assert_eq!(torchrun(&tree, 4, "CUDA_VISIBLE_DEVICES=4,5,6,7"), "4567");
    assert_eq!(torchrun(&tree, 8, "CUDA_VISIBLE_DEVICES=3,6,5,4,0,7,1,2"), "36540712");
    let selection = under(&tree, "", &mpirun(5, 8));
    assert_has(
        &selection.explanation().join("\n"),
        &["on GPU 5's PCIe switch", "GPU 5 at 0000:64:00.0: assumed"],
    );
}

#[test]
fn only_under_torchrun_and_its_like_does_that_hold_for_fewer_ranks() {
    let tree = node();
    assert_eq!(gpu(&tree, "LOCAL_RANK=1 LOCAL_WORLD_SIZE=2"), Some(1));
    assert_eq!(gpu(&tree, "LOCAL_RANK=1 LOCAL_SIZE=2"), Some(1));
    for variables in ["LOCAL_RANK=0 LOCAL_WORLD_SIZE=1", "LOCAL_RANK=1 LOCAL_WORLD_SIZE=9", &mpirun(1, 2), ""]
    {
        assert_eq!(gpu(&tree, variables), None, "{variables}");
    }
}

#[test]
fn a_rank_that_is_bound_to_another_socket_is_placed_by_its_cpus() {
    let selection = under(&node(), "cpus=0", &mpirun(5, 8));
    assert_eq!(selection.nics[0].numa_node, Some(0));
    assert_has(&selection.rank.unwrap().how.gpu, &["not the nearest to its CPUs"]);
}

#[test]
fn the_only_visible_gpu_is_the_ranks_wherever_it_is_bound() {
    let tree = node();
    for number in 0..8 {
        let selection = under(&tree, "cpus=0", &format!("CUDA_VISIBLE_DEVICES={number}"));
        assert_eq!(selection.nics[0].device.as_str(), format!("r{number}"));
    }
}

#[test]
fn an_unbound_rank_without_a_gpu_keeps_to_the_visible_gpus_nics() {
    let tree = node();
    let nic = |rank| {
        under(&tree, "", &format!("{} CUDA_VISIBLE_DEVICES=6,1", mpirun(rank, 4))).nics[0].device.to_string()
    };
    assert_eq!([0, 1, 2, 3].map(nic), ["r1", "r6", "r1", "r6"]);
    assert_eq!(nics(&under(&tree, "cpus=0", "CUDA_VISIBLE_DEVICES=6,7")), "r0:1 gid 0");
}

#[test]
fn a_pod_has_the_gpus_whose_nodes_it_may_open_and_minors_are_not_pci_order() {
    let tree = nvidia(&[4, 5]);
    assert_eq!(torchrun(&tree, 2, ""), "45");
    assert_eq!(gpu(&tree, "CUDA_VISIBLE_DEVICES=1"), Some(5));
    assert_eq!(gpu(&nvidia(&[]), &mpirun(0, 8)), None);

    // A container may also hide the others' entries.
    let tree = nvidia(&ALL);
    for gpu in 1..8 {
        tree.dir("proc/driver/nvidia/gpus").remove(&format!("0000:{:02x}:00.0", bus(gpu - 1)));
    }
    assert_eq!(gpu(&tree, ""), Some(7));
}

#[test]
fn cudas_list_is_read_as_cuda_reads_it() {
    let tree = nvidia(&ALL);
    for (list, expected, warns) in [
        ("GPU-6a6b0000-1111-2222-3333-444455556666", Some(6), false),
        ("GPU-3A", Some(3), false),
        ("MIG-GPU-2a2b0000-1111-2222-3333-444455556666/1/0", Some(2), false),
        ("5,-1,2", Some(5), false),
        ("5,", Some(5), false),
        ("", None, false),
        ("-1", None, false),
        ("NoDevFiles", None, false),
        ("5,8,2", Some(5), true),
        ("GPU-ff", None, true),
        ("all", None, true),
        ("MIG-c6d4f1ef-42e4-5de3-91c7-45d71c87eb3f", None, true),
    ] {
        let selection = under(&tree, "", &format!("CUDA_VISIBLE_DEVICES={list}"));
        let warned = warnings(&selection).starts_with("ignored_variable: CUDA_VISIBLE_DEVICES");
        assert_eq!(
            (selection.rank.unwrap().gpu, warned, selection.nics.len()),
            (expected, warns, 1),
            "{list}"
        );
    }
    assert_eq!(gpu(&nvidia(&[3]), "CUDA_VISIBLE_DEVICES=MIG-c6d4f1ef-42e4-5de3-91c7-45d71c87eb3f"), Some(3));
    assert_has(
        &warnings(&under(&node(), "", "CUDA_VISIBLE_DEVICES=GPU-3a")),
        &["the source lacks the GPUs' UUIDs"],
    );
}

#[test]
fn ordinals_of_unlike_gpus_mean_nothing_unless_the_order_is_pcis() {
    let tree = nvidia(&ALL);
    function(&tree, 0).set("device", "0x1eb8");
    assert_has(&warnings(&under(&tree, "", "CUDA_VISIBLE_DEVICES=2")), &["different models"]);
    assert_eq!([gpu(&tree, "CUDA_VISIBLE_DEVICES=2"), gpu(&tree, &mpirun(2, 8))], [None, None]);
    assert_eq!(gpu(&tree, "CUDA_VISIBLE_DEVICES=2 CUDA_DEVICE_ORDER=PCI_BUS_ID"), Some(2));
    assert_eq!(gpu(&tree, "CUDA_VISIBLE_DEVICES=GPU-2a"), Some(2));
}

#[test]
fn amd_has_the_drivers_order_and_hip_numbers_what_rocr_leaves() {
    let tree = amd(&[3, 2, 1, 0, 7, 6, 5, 4]);
    assert_eq!(torchrun(&tree, 8, ""), "32107654");
    assert_eq!(torchrun(&tree, 2, "ROCR_VISIBLE_DEVICES=4,5,6 HIP_VISIBLE_DEVICES=2,0"), "57");
    assert_eq!(gpu(&tree, "ROCR_VISIBLE_DEVICES=4,5 CUDA_VISIBLE_DEVICES=1"), Some(6));
    assert_eq!(gpu(&tree, "HIP_VISIBLE_DEVICES=0 CUDA_VISIBLE_DEVICES=1"), Some(3));
    assert_eq!(gpu(&tree, "ROCR_VISIBLE_DEVICES=GPU-000000000000a0b2"), Some(1));
    tree.dir("dev/dri").remove("renderD128");
    assert_eq!(gpu(&tree, "ROCR_VISIBLE_DEVICES=0"), Some(2));
}

#[test]
fn a_copy_without_any_node_of_a_driver_hides_none_of_its_gpus() {
    let tree = nvidia(&[]);
    assert_eq!(gpu(&tree, "CUDA_VISIBLE_DEVICES=2"), None);
    tree.dir("dev").remove("nvidiactl");
    assert_eq!(gpu(&tree, "CUDA_VISIBLE_DEVICES=2"), Some(2));

    let tree = amd(&[3, 2]);
    tree.dir("dev/dri").remove("renderD128").remove("renderD129");
    assert_eq!(gpu(&tree, "ROCR_VISIBLE_DEVICES=1"), None);
    tree.dir("dev").remove("dri");
    assert_eq!(gpu(&tree, "ROCR_VISIBLE_DEVICES=1"), Some(2));
}

#[test]
fn partitions_are_devices_of_their_gpu() {
    let tree = amd(&[0, 0, 0, 5, 5, 5]);
    assert_eq!(torchrun(&tree, 6, ""), "000555");
    assert_eq!(gpu(&tree, "HIP_VISIBLE_DEVICES=3,5"), Some(5));
}

#[test]
fn level_zeros_mask_counts_tiles_or_cards_and_keeps_the_order() {
    let tree = node();
    for gpu in 0..8 {
        function(&tree, gpu)
            .display("0x038000", "0x8086", "0x0bd6")
            .dir(&format!("drm/renderD{}", 128 + gpu));
        tree.dir("dev/dri").set(&format!("renderD{}", 128 + gpu), "");
    }
    assert_eq!(gpu(&tree, "ZE_AFFINITY_MASK=5"), Some(2));
    assert_eq!(gpu(&tree, "ZE_AFFINITY_MASK=5.1"), Some(5));
    assert_eq!(torchrun(&tree, 2, "ZE_AFFINITY_MASK=6,3 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"), "36");
    assert_eq!(torchrun(&tree, 4, "ZE_AFFINITY_MASK="), "0011");
    tree.dir("dev/dri").remove("renderD128");
    assert_eq!(gpu(&tree, "ZE_AFFINITY_MASK=0.0"), Some(1));
}

#[test]
fn other_accelerators_count_as_gpus_that_are_not_known() {
    for (class, vendor, device) in [("0x088000", "0x1d0f", "0x7164"), ("0x120000", "0x1da3", "0x1020")] {
        let tree = node();
        function(&tree, 0).display(class, vendor, device);
        assert_eq!(tree.machine().gpus.len(), 7, "beside GPUs it is not one");
        (0..8).for_each(|gpu| _ = function(&tree, gpu).display(class, vendor, device));
        assert_eq!((tree.machine().gpus.len(), gpu(&tree, &mpirun(3, 8))), (8, None));
        assert_eq!(nics(&tree.select("gpu=3")), "r3:1 gid 0");
    }
}

#[test]
fn a_named_gpu_wins_and_mirrors_use_no_other() {
    let tree = nvidia(&ALL);
    let found = |settings| under(&tree, settings, "CUDA_VISIBLE_DEVICES=6").rank.unwrap().gpu;
    let named =
        ["gpu=2", "gpu=GPU-4a", "gpu=1a1b0000-1111-2222-3333-444455556666", "gpu=None", "policy=nccl"];
    assert_eq!(named.map(found), [Some(2), Some(4), Some(1), None, None]);
    let error = tree.context("gpu=GPU-ff").select(&Job::default()).unwrap_err().to_string();
    assert_has(&error, &["there is no GPU-ff", "GPU-0a0b0000-1111-2222-3333-444455556666"]);
}

#[test]
fn a_caller_that_gives_all_bindings_still_gets_each_ranks_gpu() {
    let context = context_under(captured(&node().machine()), "", "CUDA_VISIBLE_DEVICES=7,2");
    let peers = ["8", "0"].map(|cpus| Placement::on_cpus(cpus.parse().unwrap()));
    assert_eq!(
        [0, 1].map(|rank| nics(&context.select(&among(&peers, rank)).unwrap())),
        ["r7:1 gid 0", "r2:1 gid 0"]
    );
}

fn device(context: &Context) -> String {
    context.select(&Job::default()).unwrap().nics[0].device.to_string()
}

/// With a rank for each GPU, those on their GPU's socket assume it, and the others are placed by their CPUs.
fn assert_assuming_costs_no_balance(machine: &Machine, name: &str) {
    let (size, source) = (machine.gpus.len() as u32, captured(machine));
    for layout in [Layout::SocketCyclic, Layout::SocketBlock, Layout::Packed] {
        let by_cpus = plan(machine, "", layout, size, Knowledge::Alone);
        let mut chosen = Vec::new();
        for rank in &by_cpus.ranks {
            let cpus = rank.cpus.as_ref().map_or(String::new(), |cpus| format!("cpus={cpus}"));
            let context = context_under(source.clone(), &cpus, &mpirun(rank.local_rank, size));
            chosen.push(nics(&context.select(&Job::default()).unwrap()));
        }
        let busiest = chosen.iter().map(|nic| chosen.iter().filter(|&other| other == nic).count()).max();
        assert!(busiest <= loads(&by_cpus).into_iter().max(), "{name}, {layout:?}: {chosen:?}");
    }
}

#[test]
fn ranks_that_assume_a_gpu_and_ranks_that_do_not_fit_together() {
    for name in ["efa-node", "slingshot-node", "dgx-storage"] {
        assert_assuming_costs_no_balance(&example(name), name);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn so_they_do_on_recorded_machines() {
    for file in ["aws-p4d", "aws-p5", "lenovo-sd665n-h200", "summit-power9", "tioga-ex235a"] {
        let path = shared("topologies").join(format!("{file}.hwloc2.xml"));
        assert_assuming_costs_no_balance(&Source::Path(path).load().unwrap(), file);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn on_recorded_machines_torchrun_gets_what_naming_each_gpu_gets() {
    let files =
        ["topologies", "cases/files"].into_iter().flat_map(|folder| shared(folder).read_dir().unwrap());
    let mut compared = 0;
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "xml") {
        let machine = Source::Path(path.clone()).load().unwrap();
        let partitions = if path.ends_with("tuolumne-cpx.hwloc2.xml") { 6 } else { 1 };
        let (size, source) = (machine.gpus.len() * partitions, captured(&machine));
        for rank in 0..size {
            let variables = format!("LOCAL_RANK={rank} LOCAL_WORLD_SIZE={size}");
            let select = |settings: &str| {
                context_under(source.clone(), settings, &variables).select(&Job::default()).unwrap()
            };
            assert_eq!(select(""), select(&format!("gpu={}", rank / partitions)), "{path:?} {rank}");
            compared += 1;
        }
    }
    assert!(compared > 80, "{compared}");
}

#[test]
#[ignore = "needs ../shared"]
fn jobs_on_a_part_of_a_recorded_node_get_their_own_nics() {
    let on = |file: &str, settings: &str, variables: &str| {
        device(&context_under(Source::Path(shared("topologies").join(file)), settings, variables))
    };
    for rank in 0..4 {
        let slurm = format!("SLURM_LOCALID={rank} SLURM_STEP_TASKS_PER_NODE=4 CUDA_VISIBLE_DEVICES=4,5,6,7");
        assert_eq!(on("mi300x-8nic.nccl.xml", "", &slurm), format!("mlx5_{}", 4 + rank));
    }
    let on_gpu_0 = |rank| on("aws-p5.hwloc2.xml", &format!("gpu=0 local-rank={rank} local-size=4"), "");
    assert_eq!([0, 1, 2, 3].map(on_gpu_0), [79, 80, 81, 82].map(|bus| format!("rdmap{bus}s0")));
    let by_uuid = on("lenovo-sd665n-h200.hwloc2.xml", "", "CUDA_VISIBLE_DEVICES=GPU-46f77619");
    assert_eq!(by_uuid, on("lenovo-sd665n-h200.hwloc2.xml", "gpu=0", ""));
    assert_eq!(
        on("tioga-ex235a.hwloc2.xml", "", "ROCR_VISIBLE_DEVICES=GPU-e850aef0615db971"),
        on("tioga-ex235a.hwloc2.xml", "gpu=4", "")
    );
}

/// Reading `information` takes the driver's global lock. Here the file excludes the GPU, which shows any read.
#[test]
fn the_driver_is_asked_about_a_gpu_only_where_that_decides_something() {
    let tree = nvidia(&ALL);
    tree.dir(&format!("proc/driver/nvidia/gpus/0000:{:02x}:00.0", bus(0)))
        .set("information", "GPU Excluded: Yes");
    let gpu = |variables| {
        context_under(tree.source(), "", variables).select(&Job::default()).unwrap().rank.unwrap().gpu
    };
    assert_eq!(gpu("CUDA_VISIBLE_DEVICES=3"), Some(3));
    assert_eq!(gpu("CUDA_VISIBLE_DEVICES=GPU-5a5b"), Some(5));
    tree.dir("dev").remove("nvidia0");
    assert_eq!(gpu("CUDA_VISIBLE_DEVICES=3"), Some(4));
}
