//! Jobs that have only a part of a node, and shares of all its rails.

use std::collections::BTreeSet;

use nicsel::model::Machine;
use nicsel::{GpuId, Job, Knowledge, Layout, Placement, Plan};

use crate::support::sysfs::Tree;
use crate::support::*;

fn alone(machine: &Machine, settings: &str, placements: &[Placement]) -> Plan {
    nicsel::plan(machine, &config(settings), placements, Knowledge::Alone).unwrap()
}

/// Ranks with these CPU lists on `dgx-storage`, which has four rails and 56 cores on each socket.
fn dgx_loads(bindings: impl IntoIterator<Item = String>) -> Vec<usize> {
    let placements: Vec<_> =
        bindings.into_iter().map(|cpus| Placement::on_cpus(cpus.parse().unwrap())).collect();
    loads(&alone(&example("dgx-storage"), "", &placements))
}

fn cores(cores: std::ops::Range<u32>) -> Vec<usize> {
    dgx_loads(cores.map(|core| core.to_string()))
}

#[test]
fn a_job_on_one_socket_or_under_one_mask_is_even() {
    assert_eq!(cores(56..58), [0, 0, 0, 0, 1, 1, 0, 0]);
    assert_eq!(cores(56..112), [0, 0, 0, 0, 14, 14, 14, 14]);
    assert_eq!(cores(48..64), [2; 8]);
    assert_eq!(dgx_loads(vec!["0-55".into(); 8]), [2, 2, 2, 2, 0, 0, 0, 0]);
}

#[test]
fn ranks_pinned_at_a_stride_are_spread_over_the_nics() {
    for stride in [2, 4, 8] {
        let bindings = (0..4).map(|rank| (rank * stride).to_string());
        assert_eq!(dgx_loads(bindings), [1, 1, 1, 1, 0, 0, 0, 0], "every {stride} cores");
    }
}

#[test]
fn small_jobs_on_different_cores_take_different_nics() {
    let sum =
        |jobs: &[Vec<usize>]| (0..4).map(|nic| jobs.iter().map(|job| job[nic]).sum()).collect::<Vec<usize>>();
    assert_eq!(sum(&[0, 1, 2, 3].map(|core| cores(core..core + 1))), [1; 4]);
    assert_eq!(sum(&[cores(0..2), cores(2..4)]), [1; 4]);
    assert_eq!(sum(&["0-13", "14-27", "28-41", "42-55"].map(|cpus| dgx_loads([cpus.into()]))), [1; 4]);
    assert_eq!(
        sum(&[["0-7", "8-15"], ["16-23", "24-31"]].map(|job| dgx_loads(job.map(String::from)))),
        [1; 4]
    );
}

#[test]
fn stepping_aside_never_changes_a_ranks_subnet() {
    let machine = example("two-planes");
    let subnet = |settings: String| select(&machine, &settings).nics[0].subnet;
    let by_core = (0..8).map(|core| subnet(format!("local-rank=0 local-size=1 cpus={core}")));
    let by_rank = (0..8).map(|rank| subnet(format!("local-rank={rank} local-size=8 gpu=3")));
    assert_eq!(by_core.chain(by_rank).collect::<BTreeSet<_>>().len(), 1);
}

#[test]
fn a_rank_that_stepped_aside_moves_only_when_its_own_port_dies() {
    let tree = Tree::new(2, 1, 8);
    let ports =
        [0, 1, 2, 3].map(|number| tree.slot(0x11 + 2 * number, 0).infiniband(&format!("r{number}"), 200));
    let context = tree.context("cpus=2 local-rank=0 local-size=1");
    let after_losing = |port: usize| {
        ports[port].down();
        context.refresh().unwrap();
        context.select(&Job::default()).unwrap().nics[0].device.to_string()
    };
    assert_eq!([0, 2, 1].map(after_losing), ["r2", "r3", "r3"]);
}

#[test]
fn ranks_on_one_gpu_go_round_its_nics() {
    let machine = example("efa-node");
    for (gpu, ranks, each) in [(0, 4, 1), (5, 4, 1), (2, 8, 2), (6, 12, 3)] {
        let plan = alone(&machine, "", &vec![Placement::on_gpu(GpuId::Index(gpu as u32)); ranks]);
        assert_eq!(loads(&plan)[4 * gpu..4 * gpu + 4], [each; 4], "{ranks} ranks on GPU {gpu}");
    }
}

#[test]
fn so_do_ranks_that_are_dealt_out_to_a_few_gpus_or_lack_the_local_size() {
    let machine = example("efa-node");
    for gpus in [2, 4] {
        let placements: Vec<_> = (0..8).map(|rank| Placement::on_gpu(GpuId::Index(rank % gpus))).collect();
        assert_eq!(loads(&alone(&machine, "", &placements)).into_iter().max(), Some(1), "{gpus} GPUs");
    }
    let nic = |rank| nics(&select(&machine, &format!("gpu=0 local-rank={rank}")));
    assert_eq!(std::collections::BTreeSet::from([0, 1, 2, 3].map(nic)).len(), 4);
}

#[test]
fn a_gpus_share_is_its_own_nics_whatever_the_job() {
    for job in ["", "local-rank=0 local-size=1", "local-rank=9 local-size=16"] {
        let share = select(&example("efa-node"), &format!("rails=share gpu=1 {job}"));
        assert_eq!(
            nicsel::text::join(share.nics.iter().map(|nic| &nic.device), " "),
            "rdmap35s0 rdmap36s0 rdmap37s0 rdmap38s0"
        );
        assert_eq!(warnings(&share), "");
    }
    let plan = plan(&example("gpu-node"), "rails=share", Layout::Gpu, 8, Knowledge::Everyone);
    assert_eq!(loads(&plan), [2, 1, 1, 1, 1, 1, 1]);
}

#[test]
fn the_ranks_shares_leave_no_rail_idle() {
    let machine = example("gpu-node");
    assert_eq!(select(&machine, "rails=share").nics.len(), 7);
    let by_socket = plan(&machine, "rails=share", Layout::SocketBlock, 2, Knowledge::Alone);
    assert_eq!(devices(&by_socket), "mlx5_1+mlx5_2+mlx5_3 mlx5_4+mlx5_5+mlx5_6+mlx5_7");
    for layout in [Layout::Unbound, Layout::SocketBlock, Layout::SocketCyclic, Layout::Packed] {
        for knowledge in [Knowledge::Everyone, Knowledge::Alone] {
            for ranks in 1..10 {
                let plan = plan(&machine, "rails=share", layout, ranks, knowledge);
                // Packed ranks that decide alone may each take the other socket to have ranks too.
                let sure = if (layout, knowledge) == (Layout::Packed, Knowledge::Alone) { 3 } else { 7 };
                assert!(
                    !loads(&plan)[..sure].contains(&0),
                    "{layout:?} {knowledge:?} {ranks}: {}",
                    devices(&plan)
                );
            }
        }
    }
}

#[test]
fn a_share_keeps_what_lives_and_is_replaced_if_nothing_does() {
    let tree = Tree::new(1, 1, 2);
    let ports =
        [0, 1, 2, 3].map(|number| tree.slot(0x11 + 2 * number, 0).infiniband(&format!("r{number}"), 200));
    let context = tree.context("rails=share local-rank=0 local-size=2");
    assert_eq!(nics(&context.select(&Job::default()).unwrap()), "r0:1 gid 0, r2:1 gid 0");
    let after_losing = |port: usize| {
        ports[port].down();
        context.refresh().unwrap();
        nics(&context.select(&Job::default()).unwrap())
    };
    assert_eq!([0, 2].map(after_losing), ["r2:1 gid 0", "r3:1 gid 0"]);
}
