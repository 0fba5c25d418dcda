//! Each row of the rules, on the lists of libibverbs and libfabric.

use nicsel::Offer;
use nicsel::edge::steering::{Client, Mode};
use nicsel::text::join;

use crate::support::node::Node;
use crate::support::sysfs::Tree;
use crate::support::{assert_has, environment};
use crate::{Steered, entry, rank};

/// `gpu-node`'s devices, by their numbers. 0 is dead, and 8 is no rail.
fn on_gpu_node(client: Client, variables: &str, numbers: &str) -> String {
    let names = join(numbers.chars().map(|number| format!("mlx5_{number}")), " ");
    Steered::example("gpu-node", variables).devices(client, &names).replace("mlx5_", "").replace(' ', "")
}

fn flat() -> Node {
    Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24", "10.1.0.4/24"])
}

fn two_planes() -> Node {
    Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24", "10.1.0.2/24", "10.2.0.2/24"])
}

const FOUR: &str = "n0 n1 n2 n3";

#[test]
fn a_rank_gets_its_share_nearest_first() {
    let share = |variables: &str| Steered::on(flat().source(), variables).devices(Client::Ucx, FOUR);
    assert_eq!(share(&format!("{} NICSEL_CPUS=8", rank(0, 1))), "n2 n3 n0 n1");
    assert_eq!(share(&format!("{} NICSEL_CPUS=8", rank(1, 2))), "n2 n3");
    assert_eq!(share(&format!("{} NICSEL_RAILS=1", rank(1, 8))), "n1");
    assert_eq!(share(&format!("{} NICSEL_RAILS=2", rank(1, 8))).split(' ').count(), 2);
    assert_eq!(share("OMPI_COMM_WORLD_LOCAL_RANK=0"), FOUR, "it may be alone");
    assert_eq!(share("NICSEL_LOCAL_RANK=3"), "n3 n0", "it was placed by hand");
}

#[test]
fn a_known_gpu_gets_its_own_nics_with_or_without_a_local_rank() {
    for variables in ["NICSEL_GPU=5", &rank(5, 8), "CUDA_VISIBLE_DEVICES=5"] {
        for client in [Client::Ucx, Client::Nvshmem] {
            assert_eq!(on_gpu_node(client, variables, "012345678"), "5", "{variables}");
        }
    }
    assert_eq!(on_gpu_node(Client::Nvshmem, &rank(2, 3), "012345678"), "1234567");
}

#[test]
fn a_ucx_rank_has_as_many_rails_as_stock_would_stripe_over() {
    let lists = |node: &Node, more: &str| {
        let of_rank = |number: usize| {
            let variables = format!("{} NICSEL_CPUS={} {more}", rank(number, 4), number / 2 * 8 + number % 2);
            Steered::on(node.source(), &variables).devices(Client::Ucx, FOUR)
        };
        join((0..4).map(of_rank), ", ")
    };
    assert_eq!(lists(&flat(), ""), "n0 n1, n1 n0, n2 n3, n3 n2");
    assert_eq!(lists(&flat(), "UCX_MAX_RNDV_RAILS=1"), "n0, n1, n2, n3");
    for wide in ["UCX_MAX_RNDV_RAILS=4", "UCX_MAX_RNDV_LANES=4"] {
        assert!(lists(&flat(), wide).split(", ").all(|list| list.len() == FOUR.len()), "{wide}");
    }
    assert_eq!(lists(&flat(), "NICSEL_PRELOAD=pin"), "n0, n1, n2, n3");
    assert_eq!(lists(&flat(), "NICSEL_EXCLUDE=n0"), "n1 n2, n1 n3, n2 n3, n3 n2");
}

#[test]
fn an_unknown_program_keeps_every_live_port_with_its_best_first() {
    assert_eq!(on_gpu_node(Client::Program, &rank(5, 8), "801235"), "51238");
    assert_eq!(on_gpu_node(Client::Program, &format!("{} NICSEL_PRELOAD=pin", rank(5, 8)), "801235"), "5");
}

#[test]
fn ranks_on_a_socket_without_nics_leave_none_idle() {
    let mut node = Node::default();
    (1..=4).for_each(|host| _ = node.roce(1, &format!("10.1.0.{host}/24")));
    let share = |number| {
        Steered::on(node.source(), &format!("{} NICSEL_CPUS={number}", rank(number, 3)))
            .devices(Client::Ucx, FOUR)
    };
    assert_has(&join((0..3).map(share), " "), &["n0", "n1", "n2", "n3"]);
}

#[test]
fn a_rank_whose_gpu_is_unknown_keeps_the_nics_of_every_visible_gpu() {
    let bound = format!("{} NICSEL_CPUS=40", rank(2, 3));
    assert_eq!(on_gpu_node(Client::Ucx, &bound, "012345678").len(), 7);
    let kept = on_gpu_node(Client::Ucx, &format!("{bound} CUDA_VISIBLE_DEVICES=2,3"), "012345678");
    assert!(kept.ends_with("23") && kept.len() > 2 && !kept.contains('1'), "{kept}");
}

#[test]
fn a_process_that_is_no_rank_gets_the_whole_node_wherever_it_runs() {
    for variables in ["", "NICSEL_GPU=none", "CUDA_VISIBLE_DEVICES=5,6", "SLURM_LOCALID=0 SLURM_JOB_ID=7"] {
        assert_eq!(on_gpu_node(Client::Program, variables, "801762"), "17628", "{variables}");
    }
}

#[test]
fn nccl_gets_the_rails_in_the_lists_order() {
    for variables in ["", &rank(5, 8), "NICSEL_GPU=2", "UCX_NET_DEVICES=mlx5_8:1"] {
        assert_eq!(on_gpu_node(Client::Nccl, variables, "801762"), "1762", "{variables}");
    }
    for variables in ["NCCL_IB_HCA=mlx5_8", "NICSEL_PRELOAD=filter NICSEL_GPU=6"] {
        assert_eq!(on_gpu_node(Client::Nccl, variables, "801762"), "81762", "{variables}");
    }
    let mut process = Steered::on(two_planes().source(), &rank(3, 4));
    process.arguments = "--device\0n2\0".into();
    assert_eq!(process.domains(Client::Nccl, "n3 n0 n1"), "n3 n0 n1");
}

#[test]
fn devices_named_for_one_library_do_not_stop_another_from_being_pinned() {
    for (variable, stopped) in [
        ("NCCL_IB_HCA=n0", ""),
        ("UCX_NET_DEVICES=all", ""),
        ("UCX_NET_DEVICES=n0:1", "ucx program"),
        ("MOONCAKE_DEVICE=n0", "program"),
        ("MC_TE_FILTERS=n0", "program"),
        ("MPICH_OFI_NIC_POLICY=USER", "libfabric"),
        ("MVP_CH4_OFI_PREF_NIC=0", "libfabric"),
        ("MPIR_CVAR_CH4_OFI_NIC_LIST=n0", "libfabric"),
    ] {
        let process = || Steered::on(flat().source(), &format!("{} {variable}", rank(3, 4)));
        for (client, list, steered) in [
            ("ucx", process().devices(Client::Ucx, FOUR), "n3 n0"),
            ("program", process().devices(Client::Program, FOUR), "n3 n0 n1 n2"),
            ("libfabric", process().domains(Client::Program, FOUR), "n3"),
        ] {
            assert_eq!(
                list,
                if stopped.contains(client) { FOUR } else { steered },
                "{variable} for {client}"
            );
        }
    }
}

#[test]
fn a_named_device_stays_against_the_lists_unless_it_is_dead() {
    let named = "NICSEL_GPU=5 NICSEL_EXCLUDE=mlx5_8,mlx5_2 UCX_NET_DEVICES=mlx5_8:1,mlx5_0:1";
    assert_eq!(on_gpu_node(Client::Ucx, named, "80125"), "815");
    let warnings = Steered::example("gpu-node", named).changes().warnings;
    assert_has(&warnings[0].detail, &["UCX_NET_DEVICES names mlx5_0:1, but the port is DOWN"]);
    let mut process = Steered::on(flat().source(), &rank(3, 4));
    process.arguments = "-dn1\0".into();
    assert_eq!(process.devices(Client::Program, FOUR), FOUR);
}

#[test]
fn each_mode_keeps_its_meaning() {
    let under = |mode| {
        on_gpu_node(
            Client::Program,
            &format!("NICSEL_PRELOAD={mode} NICSEL_GPU=5 NICSEL_EXCLUDE=mlx5_2 UCX_NET_DEVICES=x"),
            "80125",
        )
    };
    assert_eq!([under("Pin"), under("filter"), under("prune")], ["5", "581", "815"]);
    let error = Mode::read(&environment("NICSEL_PRELOAD=1"), None).unwrap_err();
    assert_eq!(error.to_string(), "NICSEL_PRELOAD: \"1\" is not one of pin, filter, prune, observe, off");
}

#[test]
fn a_share_goes_round_the_planes_and_libfabric_gets_only_the_first() {
    let process = |variables: &str| Steered::on(two_planes().source(), &format!("NICSEL_CPUS=8 {variables}"));
    assert_eq!(process(&rank(0, 1)).devices(Client::Ucx, FOUR), "n2 n3 n0 n1");
    assert_eq!(process(&rank(0, 1)).domains(Client::Program, FOUR), "n2 n0");
    assert_eq!(process(&rank(3, 4)).devices(Client::Ucx, FOUR), "n2 n3");
    assert_eq!(process("").devices(Client::Ucx, FOUR), "n2 n3");
    assert_eq!(
        process(&format!("{} NICSEL_PLANES=n0;n1,n2,n3", rank(3, 4))).domains(Client::Program, FOUR),
        "n0"
    );

    let mut rail_only = Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24"]);
    rail_only.gpu(0).gpu(1);
    assert_eq!(Steered::on(rail_only.source(), "NICSEL_GPU=1").devices(Client::Ucx, "n0 n1"), "n0 n1");
    let unknown = two_planes().source_without_routes();
    assert_eq!(Steered::on(unknown, &rank(3, 4)).devices(Client::Ucx, FOUR), FOUR);
}

#[test]
fn bound_ucx_ranks_keep_to_the_first_of_two_planes_in_one_subnet() {
    let list = |cpus| {
        let variables = format!("{} NICSEL_PLANES=n0,n2;n1,n3 NICSEL_CPUS={cpus}", rank(1, 2));
        Steered::on(flat().source(), &variables).devices(Client::Ucx, FOUR)
    };
    assert_eq!(list("8"), "n2");
    assert_eq!(list("unbound").split(' ').count(), 2);
}

#[test]
fn a_fabric_that_the_client_would_fall_back_on_stays() {
    let mut node = Node::default();
    node.infiniband(0, 1).set("kind", "efa").infiniband(1, 1).set("kind", "efa").roce(0, "10.1.0.1/24");
    let process = || Steered::on(node.source(), &rank(1, 2));
    assert_eq!(process().devices(Client::Ucx, "n0 n1 n2"), "n0 n1 n2");
    assert_eq!(process().devices(Client::Nccl, "n0 n1 n2"), "n0 n1 n2");
    assert_eq!(process().domains(Client::Nccl, "n0 n1 n2"), "n0 n1");
}

#[test]
fn a_device_that_cannot_be_described_stays_unless_its_name_is_left_out() {
    let list = |variables: &str| {
        Steered::on(flat().source(), &format!("{} {variables}", rank(1, 2))).devices(Client::Ucx, "new n0 n3")
    };
    let list = |variables: &str| list(&format!("UCX_MAX_RNDV_RAILS=1 {variables}"));
    assert_eq!(list(""), "n3 new");
    assert_eq!(list("NICSEL_INCLUDE=kind=roce"), "n3 new");
    assert_eq!(list("NICSEL_INCLUDE=n0,n3"), "n3");
    assert_eq!(list("NICSEL_EXCLUDE=ne*"), "n3");
}

#[test]
fn a_later_list_gives_the_same_nic_though_it_offers_fewer() {
    let process = || Steered::on(flat().source(), &rank(2, 4));
    let mut seasoned = process();
    assert_eq!(seasoned.devices(Client::Program, "n1"), "n1", "a list of one is served and forgotten");
    assert_eq!(seasoned.devices(Client::Program, FOUR), "n2 n0 n1 n3");
    assert_eq!(seasoned.domains(Client::Program, "n1 n2 n3"), "n2");
    assert_eq!(process().domains(Client::Program, "n1 n2 n3"), "n3");
}

#[test]
fn a_share_that_loses_a_plane_is_given_it_again() {
    let tree = Tree::new(1, 1, 4);
    let port = |number: u8| tree.slot(0x11 + 2 * number, 0).infiniband(&format!("n{number}"), 100);
    let ports = [0, 1, 2, 3].map(port);
    let mut process = Steered::on(tree.source(), &format!("{} NICSEL_PLANES=n0,n2;n1,n3", rank(0, 2)));
    assert_eq!(process.devices(Client::Ucx, FOUR), "n0 n3");
    ports[3].down();
    process.context.refresh().unwrap();
    assert_eq!(process.devices(Client::Ucx, FOUR), "n0 n1");
}

#[test]
fn a_rank_is_not_pinned_to_a_port_that_an_inherited_variable_forbids() {
    let inherited = |outer: &str| {
        let set = Steered::on(flat().source(), outer).set();
        let variables = format!(
            "{} {}",
            rank(3, 4),
            join(set.iter().map(|(name, value)| format!("{name}={value}")), " ")
        );
        Steered::on(flat().source(), &variables).devices(Client::Ucx, FOUR)
    };
    assert_eq!(inherited(""), "n3 n0");
    assert_eq!(inherited(&rank(3, 4)), "n3 n0");
    assert_eq!(inherited("NICSEL_EXCLUDE=n3"), FOUR);
}

#[test]
fn each_provider_is_steered_in_its_own_slots_and_shm_is_left_alone() {
    let list = Offer::Entries(vec![
        entry("verbs;ofi_rxm", "mlx5_0", "192.0.2.10"),
        entry("verbs;ofi_rxm", "mlx5_1", "192.0.2.11"),
        entry("verbs;ofi_rxm", "mlx5_5", "192.0.2.15"),
        entry("verbs;ofi_rxm", "mlx5_5", "192.0.2.115"),
        entry("shm", "shm", ""),
        entry("psm3", "autoselect_one:mlx5_1;mlx5_5", ""),
        entry("psm3", "mlx5_1", ""),
        entry("psm3", "mlx5_5", ""),
    ]);
    let kept = |mode| {
        Steered::example("gpu-node", &format!("NICSEL_GPU=5 NICSEL_PRELOAD={mode}"))
            .edit(Client::Program, &list)
            .kept
    };
    assert_eq!(kept(""), [2, 4, 7]);
    assert_eq!(kept("filter"), [2, 3, 1, 4, 5, 7, 6]);
}

#[test]
fn the_log_says_only_what_was_done_to_the_list() {
    let entries = (0..9).flat_map(|number| vec![entry("verbs", &format!("mlx5_{number}"), ""); 4]);
    let list = Offer::Entries(entries.collect());
    let log = |client| Steered::example("gpu-node", &rank(5, 8)).edit(client, &list).explanation;
    let for_nccl = log(Client::Nccl);
    assert_eq!(for_nccl.len(), 3, "{for_nccl:#?}");
    assert_has(
        &for_nccl.concat(),
        &["not mlx5_0:1 (port_down)", "not mlx5_8:1 (other_fabric)", "rails only, because NCCL"],
    );
    let for_mpi = log(Client::Program);
    assert!(for_mpi.len() <= 10 && !for_mpi.concat().contains("duplicate"), "{for_mpi:#?}");
    assert_has(&for_mpi.concat(), &["using mlx5_5:1", "GPU 5", "gives mlx5_5: pin"]);
}
