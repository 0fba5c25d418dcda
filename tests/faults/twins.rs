//! Nodes with one fault, which must stay on the network of their healthy twins.

use nicsel::edge::steering;
use nicsel::{Job, Knowledge, Layout, WarningCode};

use crate::built::{self, front_end, infiniband, on_socket, rail, storage};
use crate::design::on_switches;
use crate::fault::Fault;
use crate::node::{Link, Network, Node, Port, Slot};
use crate::{ask, support};

/// The networks of the ranks' first NICs, and those of NCCL's list.
fn networks(node: &Node) -> (Vec<Network>, Vec<Network>) {
    let of = |devices: Vec<String>| {
        let mut networks: Vec<Network> = devices.iter().map(|device| node.port(device).network).collect();
        networks.sort();
        networks.dedup();
        networks
    };
    let machine = built::machine(node);
    let plan = support::plan(&machine, &node.settings(), Layout::SocketBlock, 4, Knowledge::Everyone);
    let context = support::context(support::captured(&machine), &node.settings());
    let (_, changes) = steering::select(&context, &Job::default(), "").unwrap();
    (
        of(plan.ranks.iter().map(|rank| rank.nics[0].device.to_string()).collect()),
        of(ask::nccl(node, &changes)),
    )
}

/// Both nodes start in one plane, and NCCL gets only rails on each.
#[track_caller]
fn assert_meet(healthy: &Node, twin: &Node) {
    let ((first, nccl), (twins_first, twins_nccl)) = (networks(healthy), networks(twin));
    assert!(matches!(first[..], [Network::Plane(_)]), "the healthy node's ranks are on {first:?}");
    assert_eq!(twins_first, first);
    for network in nccl.into_iter().chain(twins_nccl) {
        assert!(matches!(network, Network::Plane(_)), "NCCL gets {network:?}");
    }
}

#[track_caller]
fn assert_stays(healthy: &Node, fault: Fault, target: usize) {
    assert_meet(healthy, &fault.apply(healthy, target));
}

/// Two rails in one subnet, and a front end that is as fast.
fn two_rails(gbps: u32, addresses: [&str; 2]) -> Node {
    let rails = [0, 1].map(|number| {
        rail(number, 0, on_socket(number, number), gbps, Link::roce(addresses[number as usize]))
    });
    Node { ports: [&rails[..], &[front_end(gbps)]].concat(), ..Node::default() }
}

#[test]
fn a_fault_on_one_of_two_rails_leaves_the_other() {
    let node = two_rails(100, ["10.224.0.10/12", "10.224.1.10/12"]);
    for fault in [Fault::LinkDown, Fault::AddressLost, Fault::Excluded, Fault::DefaultRoute] {
        assert_stays(&node, fault, 1);
    }
}

#[test]
fn one_ipv6_rail_down_leaves_the_other() {
    assert_stays(&two_rails(200, ["fd00:1::1:10/64", "fd00:1::2:10/64"]), Fault::LinkDown, 1);
}

#[test]
fn half_rate_link_keeps_its_plane_first() {
    let ports =
        [0, 1].map(|plane| rail(plane, plane, on_socket(plane, plane), 200, infiniband(1 + 4 * plane)));
    assert_stays(&Node { ports: ports.into(), ..Node::default() }, Fault::HalfRate, 0);
}

#[test]
fn half_rate_link_keeps_its_fabric() {
    let ports = vec![
        rail(0, 0, on_socket(0, 0), 100, infiniband(1)),
        storage(1, 1, 100, Link::roce("10.10.0.10/16")),
        front_end(100),
    ];
    assert_stays(&Node { ports, ..Node::default() }, Fault::HalfRate, 0);
}

/// The storage fabric is as fast as the rails, and its subnet manager has the lower LID.
fn four_gpus_with_storage() -> Node {
    let mut node = built::gpu_server(4, |_| (0, infiniband(7)));
    node.ports.extend([0, 1].map(|socket| storage(4 + socket, socket, 400, infiniband(1))));
    node
}

#[test]
fn gpu_gone_makes_no_rail_of_storage() {
    assert_stays(&four_gpus_with_storage(), Fault::GpuGone, 3);
}

#[test]
fn nic_gone_makes_no_rail_of_storage() {
    assert_stays(&four_gpus_with_storage(), Fault::NicGone, 3);
}

#[test]
fn gpu_gone_keeps_the_plane_of_its_rail_first() {
    assert_stays(&built::gpu_server(8, built::subnet_each), Fault::GpuGone, 0);
}

#[test]
fn default_route_on_a_rail_keeps_its_plane_first() {
    let port =
        |number| rail(number, number, on_socket(number, number / 2), 200, built::subnet_each(number).1);
    let node = Node { ports: (0..4).map(port).collect(), has_management: true, ..Node::default() };
    assert_stays(&node, Fault::DefaultRoute, 0);
}

#[test]
fn pods_with_both_planes_start_in_the_same_one() {
    let host = built::gpu_server(8, |rail| {
        (rail % 2, Link::roce(&format!("10.{}.{rail}.10/13", 64 + 8 * (rail % 2))))
    });
    let pod = |given: &[usize]| {
        let mut pod = host.clone();
        for (number, port) in pod.ports.iter_mut().enumerate() {
            port.has_device_node = given.contains(&number);
        }
        pod
    };
    assert_meet(&pod(&[0, 1]), &pod(&[0, 1, 3, 5]));
}

fn doubts(node: &Node) -> bool {
    let survey = nicsel::survey(&built::machine(node), &support::config(""));
    survey.warnings.iter().any(|warning| warning.code == WarningCode::UncertainRole)
}

/// Only the address tells such storage from a rail, and its subnet sorts first.
#[test]
fn storage_that_is_built_like_a_rail_never_takes_a_rails_place() {
    let port =
        |number| rail(number, number, on_socket(number, number / 2), 400, built::subnet_each(number).1);
    for (model, gbps) in [(0x1021, 400), (0x1021, 200), (0xa2dc, 400)] {
        let storage = Port { model, ..storage(4, 0, gbps, Link::roce("10.10.0.10/16")) };
        let node = Node { ports: (0..4).map(port).chain([storage]).collect(), ..Node::default() };
        assert_stays(&node, Fault::HalfRate, 0);
        for fault in [Fault::HalfRate, Fault::NicGone, Fault::AddressLost, Fault::CabledToStorage] {
            assert_stays(&node, fault, 2);
        }
    }
}

#[test]
fn storage_under_the_gpus_switches_is_no_plane_of_a_rail_only_network() {
    let mut node = built::gpu_server(8, built::subnet_each);
    for socket in 0..2 {
        let port = storage(8 + socket, socket, 400, Link::roce(&format!("10.10.0.1{socket}/16")));
        node.ports.push(Port { slot: Slot::Switch { switch: 4 * socket, slot: 2, socket }, ..port });
    }
    assert_stays(&node, Fault::NicGone, 3);
}

#[test]
fn quarter_rate_link_keeps_its_plane_first_or_warns() {
    let slowed = |node: &Node| Fault::HalfRate.apply(&Fault::HalfRate.apply(node, 0), 0);
    let rail_only = built::gpu_server(8, built::subnet_each);
    assert_meet(&rail_only, &slowed(&rail_only));

    // Beside a single other port, the link looks just like slow storage.
    let ports = [0, 1].map(|plane| rail(plane, plane, on_socket(plane, plane), 400, infiniband(1 + plane)));
    let two_planes = Node { ports: ports.into(), ..Node::default() };
    assert_eq!((doubts(&two_planes), doubts(&slowed(&two_planes))), (false, true));
}

#[test]
fn storage_at_half_the_rate_of_the_only_rail_is_no_plane_or_warns() {
    let node = |of_rail, of_storage| {
        let ports = vec![rail(0, 0, on_socket(0, 0), 200, of_rail), storage(1, 1, 100, of_storage)];
        Node { ports, ..Node::default() }
    };
    assert_stays(&node(Link::roce("172.16.0.10/24"), Link::roce("10.1.0.10/24")), Fault::LinkDown, 1);
    // That is also the picture of two planes with one slow link.
    assert!(doubts(&node(infiniband(9), infiniband(1))));
}

#[test]
fn a_network_with_half_the_ports_of_another_is_in_doubt() {
    let rails = [0, 1].map(|number| rail(number, 0, on_socket(number, number), 200, infiniband(9)));
    let ports = [&rails[..], &[storage(2, 0, 200, infiniband(1))]].concat();
    assert!(doubts(&Node { ports, ..Node::default() }));
}

#[test]
fn nic_gone_makes_no_rail_of_a_front_end_beside_the_gpus() {
    let beside = |switch| Slot::Switch { switch, slot: 0, socket: switch };
    let mut ports =
        Vec::from([0, 1].map(|socket| rail(socket, 0, on_socket(socket, socket), 200, infiniband(1))));
    ports.push(Port { slot: beside(0), ..front_end(100) });
    ports.push(Port { slot: beside(1), ..storage(2, 1, 100, Link::roce("10.10.0.10/24")) });
    assert_stays(&Node { ports, gpus: on_switches(2, 1, 4), ..Node::default() }, Fault::NicGone, 1);
}

/// A rail-only server whose rails are in 10.`n`.0.0/16 for each `n` of `subnets`.
fn numbered(subnets: &[u8]) -> Node {
    let link = |rail: u8| Link::roce(&format!("10.{}.0.10/16", subnets[usize::from(rail)]));
    built::gpu_server(subnets.len() as u8, |rail| (rail, link(rail)))
}

#[test]
fn rails_that_are_numbered_apart_stay_rails() {
    for subnets in [&[1, 2, 3, 4, 101, 102, 103, 104][..], &[100, 101, 102, 200], &[1, 2, 3, 4, 5, 6, 17, 18]]
    {
        let node = numbered(subnets);
        assert_eq!(networks(&node).1.len(), subnets.len());
        assert_stays(&node, Fault::HalfRate, 0);
    }
}

#[test]
fn slow_storage_next_to_the_run_does_not_fill_a_hole_in_it() {
    let mut node = numbered(&[1, 2, 3, 4]);
    let port = storage(4, 0, 100, Link::roce("10.0.0.10/16"));
    node.ports.push(Port { slot: Slot::Switch { switch: 0, slot: 2, socket: 0 }, ..port });
    assert_stays(&node, Fault::NicGone, 2);
}

#[test]
fn default_route_on_one_of_two_gpu_rails_does_not_lead_to_faster_storage() {
    let mut node = built::gpu_server(2, |rail| (0, Link::roce(&format!("10.224.{rail}.10/12"))));
    node.ports.iter_mut().for_each(|port| port.gbps = 100);
    node.ports.push(storage(2, 0, 200, infiniband(1)));
    assert_stays(&node, Fault::DefaultRoute, 0);
}
