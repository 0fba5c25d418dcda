//! Real machines and recorded jobs. They are other people's files, so they lie outside the repository.

use std::path::Path;
use std::process::Command;

use nicsel::model::{Device, Kind, Machine, Port};
use nicsel::{Context, GpuId, Knowledge, Layout, Placement, Settings, Source};
use serde_json::Value;

use crate::support::oracle::Problem;
use crate::support::*;

fn load(topologies: &Path, file: &str) -> Machine {
    if !file.ends_with(".tar.bz2") {
        return Source::Path(topologies.join(file)).load().unwrap();
    }
    let unpacked = tempfile::tempdir().unwrap();
    let mut tar = Command::new("tar");
    assert!(
        tar.args(["--strip-components=1", "-xf"])
            .arg(topologies.join(file))
            .current_dir(&unpacked)
            .status()
            .unwrap()
            .success()
    );
    Source::Path(unpacked.path().into()).load().unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn every_machine_has_its_counts_and_a_sound_plan() {
    let topologies = shared("topologies");
    // Sockets, NUMA nodes, devices and GPUs; then the NICs of a rank on each GPU, or else on each socket.
    for (file, counts, expected) in [
        ("summit-power9.hwloc2.xml", [2, 2, 4, 6], "mlx5_0 mlx5_1 mlx5_0 mlx5_2 mlx5_3 mlx5_2"),
        ("lenovo-sd665n-h200.hwloc2.xml", [2, 8, 6, 4], "mlx5_4 mlx5_5 mlx5_4 mlx5_5"),
        ("tioga-ex235a.hwloc2.xml", [1, 4, 4, 8], "hsi0 hsi0 hsi1 hsi1 hsi2 hsi2 hsi3 hsi3"),
        ("azure-hbv4-vm.hwloc2.xml", [2, 4, 2, 0], "mlx5_ib0 mlx5_ib0"),
        (
            "aws-p5.hwloc2.xml",
            [2, 2, 32, 8],
            "rdmap79s0 rdmap96s0 rdmap113s0 rdmap130s0 rdmap147s0 rdmap164s0 rdmap181s0 rdmap198s0",
        ),
        (
            "aws-p4d.hwloc2.xml",
            [2, 2, 4, 8],
            "rdmap16s27 rdmap16s27 rdmap32s27 rdmap32s27 rdmap144s27 rdmap144s27 rdmap160s27 rdmap160s27",
        ),
        ("apollo70-arm64.hwloc1.xml", [2, 2, 4, 2], "mlx5_0 mlx5_3"),
        ("xeon-dualport-mlx4.hwloc1.xml", [2, 2, 2, 0], "mlx4_0 mlx4_0"),
        ("cisco-usnic-vfs.hwloc3.xml", [2, 2, 3, 0], "usnic_0 usnic_2"),
        ("dell-dcs8000z-mlx4.sysfs.tar.bz2", [2, 2, 2, 0], "mlx4_0 mlx4_0"),
        (
            "azure-ndv5.nccl.xml",
            [2, 2, 8, 8],
            "0101:00:00.0 0102:00:00.0 0103:00:00.0 0104:00:00.0 0105:00:00.0 0106:00:00.0 0107:00:00.0 0108:00:00.0",
        ),
        ("mi300x-8nic.nccl.xml", [2, 2, 8, 8], "mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_7"),
        ("mi300a-slingshot.nccl.xml", [4, 4, 4, 4], "cxi2 cxi3 cxi0 cxi1"),
    ] {
        let machine = load(&topologies, file);
        let topology = &machine.topology;
        assert_eq!(
            [topology.sockets.len(), topology.numa_nodes.len(), machine.devices.len(), machine.gpus.len()],
            counts,
            "{file}"
        );
        let (layout, ranks) =
            if counts[3] > 0 { (Layout::Gpu, counts[3]) } else { (Layout::SocketBlock, counts[0]) };
        assert_eq!(
            devices(&plan(&machine, "", layout, ranks as u32, Knowledge::Everyone)),
            expected,
            "{file}"
        );
        assert_eq!(captured(&machine).load().unwrap(), machine, "{file}");
    }
    assert_eq!(nics(&select(&load(&topologies, "xeon-dualport-mlx4.hwloc1.xml"), "")), "mlx4_0:2 gid 0");
    assert_eq!(
        nics(&select(&load(&topologies, "apollo70-arm64.hwloc1.xml"), "include=kind=roce")),
        "mlx5_1:1 gid 3"
    );
    assert_eq!(
        select(&load(&topologies, "mi300a-slingshot.nccl.xml"), "").nics[0].bandwidth_mbps,
        Some(200_000)
    );
}

/// Each NIC of a case's list once, described by hand and taken as up.
fn describe(case: &Value) -> Vec<Device> {
    let mut devices: Vec<Device> = Vec::new();
    for entry in case["providers"].as_array().unwrap() {
        let kind = match entry["prov_name"].as_str().unwrap() {
            "efa" => Kind::Efa,
            "cxi" => Kind::Slingshot,
            "tcp;ofi_rxm" => Kind::Ethernet,
            _ => Kind::InfiniBand,
        };
        let mut device = Device::new(entry["domain_name"].as_str().unwrap(), vec![Port::new(1, kind)]);
        device.place.pci = entry["pci"].as_str().map(|pci| pci.parse().unwrap());
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    devices
}

fn placement(rank: &Value) -> Placement {
    match (rank["gpu_pci"].as_str(), rank["cpuset"].as_str()) {
        (Some(gpu), _) => Placement::on_gpu(GpuId::Pci(gpu.parse().unwrap())),
        (None, Some(cpus)) => Placement::on_cpus(cpus.parse().unwrap()),
        (None, None) => Placement::default(),
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_recorded_job_is_optimal() {
    let (cases, topologies) = (shared("cases/ompi-ofi"), shared("topologies"));
    let (mut jobs, mut upstream_optimal) = (0, [0, 0]);
    for path in std::fs::read_dir(cases)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "json")
    {
        let case: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let mut settings = Settings::new();
        settings.set_source(Source::Path(topologies.join(case["topology"].as_str().unwrap())));
        describe(&case).into_iter().for_each(|device| _ = settings.describe(device));
        let context = Context::new(settings.resolve_in(&|_| None).unwrap()).unwrap();
        let machine = context.machine().unwrap();

        let nics: Vec<&Device> = machine
            .devices
            .iter()
            .filter(|device| device.ports[0].kind == machine.devices[0].ports[0].kind)
            .collect();
        let hand = |name: &str| vec![nics.iter().position(|device| device.name == *name).unwrap()];
        let ranks = case["ranks"].as_array().unwrap();
        let peers: Vec<Placement> = ranks.iter().map(placement).collect();
        let problem = Problem::new(
            &machine,
            &nics.iter().map(|device| (device.place.clone(), None)).collect::<Vec<_>>(),
            &peers,
            1,
        );

        let ours: Vec<_> = (0..peers.len())
            .map(|rank| hand(&context.select(&among(&peers, rank)).unwrap().nics[0].device))
            .collect();
        let score = problem.score(&ours);
        assert_eq!(score.strays, 0, "{path:?}");
        assert_eq!(score, problem.best(&score), "{path:?}");

        jobs += 1;
        for (key, optimal) in ["chosen", "chosen_v4_1_4"].into_iter().zip(&mut upstream_optimal) {
            let chosen = |rank: &Value| {
                hand(case["providers"][rank[key].as_u64().unwrap() as usize]["domain_name"].as_str().unwrap())
            };
            let theirs = problem.score(&ranks.iter().map(chosen).collect::<Vec<_>>());
            *optimal += usize::from((theirs.strays, &theirs.pressure) == (0, &score.pressure));
        }
    }
    // Open MPI's main and 4.1.4, by sockets and loads alone.
    assert_eq!((jobs, upstream_optimal), (30, [22, 18]));
}
