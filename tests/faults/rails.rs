//! Nodes whose rails are easily mistaken.

use nicsel::edge::steering::{self, Changes};
use nicsel::model::Machine;
use nicsel::{Job, Knowledge, Layout, Placement, Source};

use crate::built::{self, front_end, infiniband, on_socket, rail, storage};
use crate::fault::Fault;
use crate::node::{Link, Node};
use crate::support::sysfs::{Route, Tree};
use crate::{ask, support};

const FOUR_RAILS: [&str; 4] = ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"];

fn rails(machine: &Machine) -> Vec<String> {
    ask::devices(&nicsel::survey(machine, &support::config("")).nics)
}

fn variables(machine: &Machine, job: &Job) -> Changes {
    steering::select(&support::context(support::captured(machine), ""), job, "").unwrap().1
}

/// The devices that UCX may use in each of eight unbound ranks of Open MPI.
fn ucx_lists(node: &Node) -> Vec<Vec<String>> {
    let source = support::captured(&built::machine(node));
    let all: Vec<String> = node.ports.iter().map(|port| port.device.clone()).collect();
    let list = |rank| {
        let launcher = format!("OMPI_COMM_WORLD_LOCAL_RANK={rank} OMPI_COMM_WORLD_LOCAL_SIZE=8");
        let context = support::context_under(source.clone(), "", &launcher);
        let (_, changes) = steering::select(&context, &Job::default(), "").unwrap();
        ask::devices_in(&changes, "UCX_NET_DEVICES").unwrap_or(all.clone())
    };
    (0..8).map(list).collect()
}

#[test]
fn healthy_roce_rails_beat_infiniband_storage() {
    let mut node = built::gpu_server(4, |rail| (0, Link::roce(&format!("10.224.{rail}.10/12"))));
    node.ports.extend([0, 1].map(|socket| storage(4 + socket, socket, 400, infiniband(1))));
    let machine = built::machine(&node);
    assert_eq!(rails(&machine), FOUR_RAILS);
    assert_eq!(ask::nccl(&node, &variables(&machine, &Job::default())), FOUR_RAILS);
}

#[test]
fn link_local_rails_beat_a_slow_front_end() {
    let ports = (0..4).map(|number| rail(number, 0, on_socket(number, number / 2), 400, Link::Unaddressed));
    let node = Node { ports: ports.chain([front_end(25)]).collect(), ..Node::default() };
    assert_eq!(rails(&built::machine(&node)), FOUR_RAILS);
}

#[test]
fn miscabled_rail_goes_to_one_rank_at_most_and_is_a_finding() {
    let mut healthy = built::gpu_server(8, |_| (0, infiniband(7)));
    healthy.ports.push(storage(8, 0, 400, infiniband(1)));
    assert!(!built::check(&built::machine(&healthy)).fails(true));

    let node = Fault::CabledToStorage.apply(&healthy, 4);
    let lists = ucx_lists(&node);
    assert!(lists.iter().filter(|list| list.contains(&"mlx5_4".into())).count() <= 1, "{lists:?}");
    assert!(built::check(&built::machine(&node)).fails(true));
}

/// As on Google's A3 Ultra: a rail has a /32, and routes only to its gateway and to its own subnet.
#[test]
fn host_addresses_do_not_hide_planes() {
    let node = built::gpu_server(8, |rail| {
        let mut link = Link::roce(&format!("10.{rail}.0.2/32")).routed_to(&format!("10.{rail}.0.0/29"), 0);
        if let Link::Roce { routes, .. } = &mut link {
            routes.push(Route { destination: routes[0].gateway.unwrap().into(), gateway: None, metric: 0 });
        }
        (rail, link)
    });
    let lists = ucx_lists(&node);
    assert!(lists[0].iter().any(|device| lists.iter().all(|list| list.contains(device))), "{lists:?}");

    let survey = nicsel::survey(&built::machine(&node), &support::config(""));
    let planes: Vec<Option<u32>> = survey.nics.iter().map(|nic| nic.plane).collect();
    assert_eq!(planes, (0..8).map(Some).collect::<Vec<_>>());
}

/// Eight Gaudi 2 that scale out over two host NICs. Of each accelerator's 24 ports, three face outwards and
/// have no cable, and the others lead to the other accelerators.
fn gaudi_server() -> Tree {
    let tree = Tree::new(2, 1, 4);
    for number in 0..8u8 {
        let function = tree.slot(0x11 + 2 * number, (number / 4).into());
        let device = function.display("0x120000", "0x1da3", "0x1020").device(&format!("hbl_{number}"));
        function.driver("habanalabs");
        for index in 0..24 {
            let port = device.port(index + 1, "Ethernet", 100);
            if [8, 22, 23].contains(&index) {
                let interface = format!("gaudi{number}d{index}");
                function.netdev(&interface).set("operstate", "down").set("dev_port", index);
                port.down().gid_pair(0, &format!("fe80::{number}:{index}"), &interface);
            } else {
                port.gid(0, "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", "IB/RoCE v1", "");
            }
        }
    }
    for socket in 0..2u8 {
        let (function, interface) = (tree.slot(0xa1 + 2 * socket, socket.into()), format!("host{socket}"));
        function.mellanox("0x1019").roce(
            &format!("mlx5_{socket}"),
            100,
            &interface,
            &format!("10.8.0.1{socket}"),
        );
        tree.route(&interface, "10.8.0.0/24", "0.0.0.0", 0);
    }
    tree.dir("proc/sys/net/ipv4/conf/all").set("arp_ignore", 2).set("arp_filter", 0);
    tree
}

#[test]
fn gaudis_own_ports_are_no_rails() {
    let machine = gaudi_server().machine();
    assert_eq!(rails(&machine), ["mlx5_0", "mlx5_1"]);
    let plan = support::plan(&machine, "", Layout::SocketBlock, 8, Knowledge::Everyone);
    assert_eq!(support::devices(&plan), "mlx5_0 mlx5_0 mlx5_0 mlx5_0 mlx5_1 mlx5_1 mlx5_1 mlx5_1");

    for (name, value) in variables(&machine, &ask::rank(0, 8, Placement::default())).set {
        assert!(!value.contains("hbl_"), "{name}={value}");
    }
    let report = built::check(&machine);
    assert!(!report.fails(true), "{:?}", report.findings);
}

#[test]
fn include_all_is_the_default() {
    let select = |settings, variables| {
        let context = support::context_under(Source::Example("gpu-node".into()), settings, variables);
        context.select(&ask::with_rails(&Job::default(), u32::MAX)).unwrap()
    };
    let default = select("", "");
    assert!(!default.nics.is_empty());
    assert_eq!(select("", "NICSEL_INCLUDE=all"), default);
    assert_eq!(select("include=all", ""), default);
}
