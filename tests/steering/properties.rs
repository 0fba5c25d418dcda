//! What holds for every machine, job and client.

use std::collections::BTreeSet;

use nicsel::edge::steering::Client;
use nicsel::text::join;
use nicsel::{Binding, Layout};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::config;
use crate::support::node::{CORES_EACH, Node};
use crate::{Steered, rank};

#[derive(Clone, Copy, Debug)]
struct Nic {
    socket: u32,
    plane: u16,
    is_up: bool,
}

/// A node, and a job that a launcher has placed on it.
#[derive(Debug)]
struct Case {
    nics: Vec<Nic>,
    is_infiniband: bool,
    gpu_sockets: Vec<u32>,
    ranks: usize,
    layout: Layout,
    is_on_cores: bool,
}

fn cases() -> impl Strategy<Value = Case> {
    let nic = |planes| {
        (0..2u32, 0..planes, prop::bool::weighted(0.9)).prop_map(|(socket, plane, is_up)| Nic {
            socket,
            plane,
            is_up,
        })
    };
    let nics = (1..=3u16).prop_flat_map(move |planes| prop::collection::vec(nic(planes), 1..=8));
    let gpus = prop_oneof![Just(Vec::new()), prop::collection::vec(0..2u32, 1..=4)];
    let layouts = prop::sample::select(vec![
        Layout::Unbound,
        Layout::Packed,
        Layout::SocketBlock,
        Layout::SocketCyclic,
    ]);
    let case = |(nics, is_infiniband, gpu_sockets, ranks, layout, is_on_cores)| Case {
        nics,
        is_infiniband,
        gpu_sockets,
        ranks,
        layout,
        is_on_cores,
    };
    (nics, any::<bool>(), gpus, 1..=9usize, layouts, any::<bool>())
        .prop_map(case)
        .prop_filter("a port is up", |case| !case.live().is_empty())
        .prop_filter("no plane is so small that it strays", |case| {
            nicsel::survey(&case.node().machine(), &config("")).nics.len() == case.live().len()
        })
}

impl Case {
    fn live(&self) -> Vec<usize> {
        (0..self.nics.len()).filter(|&nic| self.nics[nic].is_up).collect()
    }

    fn names(&self) -> String {
        join((0..self.nics.len()).map(|nic| format!("n{nic}")), " ")
    }

    /// The ports that the variables leave to UCX.
    fn ucx_ports(&self, process: &Steered) -> String {
        match process.ucx_ports().as_str() {
            "all" => join(self.live().into_iter().map(|nic| format!("n{nic}")), " "),
            ports => ports.into(),
        }
    }

    fn node(&self) -> Node {
        let mut node = Node::default();
        for (number, nic) in self.nics.iter().enumerate() {
            if self.is_infiniband {
                node.infiniband(nic.socket, nic.plane + 1);
            } else {
                node.roce(nic.socket, &format!("10.{}.0.{}/24", nic.plane, number + 1));
            }
            node.set("state", if nic.is_up { "active" } else { "down" });
        }
        self.gpu_sockets.iter().for_each(|&socket| _ = node.gpu(socket));
        node
    }

    /// Each rank's process, with `more` among its variables, and its socket if it is bound.
    fn processes(&self, more: &str) -> Vec<(Steered, Option<u32>)> {
        let node = self.node();
        let mut processes: Vec<(Steered, Option<u32>)> = Vec::new();
        for (number, placement) in
            self.layout.place(&node.machine(), self.ranks as u32).unwrap().iter().enumerate()
        {
            let (cpus, socket) = match &placement.binding {
                Some(Binding::Cpus(cpus)) => {
                    let socket = cpus.first().unwrap() / CORES_EACH;
                    let before = processes.iter().filter(|(_, other)| *other == Some(socket)).count() as u32;
                    let core = socket * CORES_EACH + before;
                    (if self.is_on_cores { core.to_string() } else { cpus.to_string() }, Some(socket))
                }
                _ => ("unbound".into(), None),
            };
            let variables = format!("{} NICSEL_CPUS={cpus} {more}", rank(number, self.ranks));
            processes.push((Steered::on(node.source(), &variables), socket));
        }
        processes
    }
}

/// The NICs of a list such as `n1 n0` or `=n1:1,n0:1`.
fn numbers(list: &str) -> Vec<usize> {
    let names = list.split([' ', ',', '=']).filter_map(|item| item.split(':').next()?.strip_prefix('n'));
    names.map(|number| number.parse().unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_two_ranks_have_a_plane_in_common_and_start_in_it(case in cases()) {
        let planes = |list: &str| numbers(list).into_iter().map(|nic| case.nics[nic].plane).collect::<Vec<_>>();
        let all: BTreeSet<u16> = case.live().into_iter().map(|nic| case.nics[nic].plane).collect();
        let mut first = None;
        for (mut process, _) in case.processes("") {
            let set = process.set();
            let listed = process.devices(Client::Ucx, &case.names());
            first = first.or(planes(&listed).first().copied());
            prop_assert_eq!(planes(&listed).first().copied(), first);
            for list in [listed, case.ucx_ports(&process)] {
                prop_assert_eq!(&planes(&list).into_iter().collect::<BTreeSet<_>>(), &all);
            }
            // A user of libfabric may take any entry.
            let mut any = planes(&process.domains(Client::Program, &case.names()));
            prop_assert!(!any.is_empty());
            prop_assert!(all.len() == 1 || set.contains_key("FI_VERBS_DEVICE_NAME"));
            any.extend(set.get("FI_VERBS_DEVICE_NAME").map(|name| planes(name)[0]));
            prop_assert!(any.iter().all(|&plane| Some(plane) == first));
        }
    }

    /// Stock UCX takes the rails on its rank's socket, or any if there is none or the rank is unbound.
    #[test]
    fn no_rail_is_idle_that_a_stock_job_would_use(case in cases()) {
        let (mut stock, mut by_list, mut by_variable) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (mut process, socket) in case.processes("") {
            let near: Vec<usize> = case.live().into_iter().filter(|&nic| Some(case.nics[nic].socket) == socket).collect();
            stock.extend(if near.is_empty() { case.live() } else { near });
            by_variable.extend(numbers(&case.ucx_ports(&process)));
            by_list.extend(numbers(&process.devices(Client::Ucx, &case.names())));
        }
        prop_assert!(by_list.is_superset(&stock), "{by_list:?} of {stock:?}");
        prop_assert!(by_list.iter().all(|&nic| case.nics[nic].is_up));
        prop_assert_eq!(by_list, by_variable);
    }

    /// Stock UCX stripes a large message over two rails.
    #[test]
    fn a_rank_without_a_gpu_can_stripe_as_stock_does(case in cases()) {
        for (mut process, _) in case.processes("NICSEL_GPU=none") {
            let rails = numbers(&process.devices(Client::Ucx, &case.names()));
            prop_assert!(rails.len() >= case.live().len().min(2), "{rails:?}");
        }
    }

    #[test]
    fn nccls_list_is_the_same_for_all(case in cases(), mode in prop::sample::select(vec!["", "filter", "prune"])) {
        for (mut process, _) in case.processes(&format!("NICSEL_PRELOAD={mode}")) {
            prop_assert_eq!(numbers(&process.devices(Client::Nccl, &case.names())), case.live());
            prop_assert_eq!(numbers(&process.domains(Client::Nccl, &case.names())), case.live());
            prop_assert_eq!(numbers(&process.set()["NCCL_IB_HCA"]), case.live());
        }
    }

    #[test]
    fn a_device_that_the_user_named_stays(
        case in cases(), pick: prop::sample::Index, is_excluded: bool,
        (variable, client) in prop::sample::select(vec![
            ("UCX_NET_DEVICES", Client::Ucx),
            ("MOONCAKE_DEVICE", Client::Program),
            ("NCCL_IB_HCA", Client::Nccl),
            ("FI_VERBS_DEVICE_NAME", Client::Libfabric),
        ]),
    ) {
        let named = *pick.get(&case.live());
        let exclude = if is_excluded { format!("NICSEL_EXCLUDE=n{named}") } else { String::new() };
        for (mut process, _) in case.processes(&format!("{variable}=n{named} {exclude}")) {
            let list = if client == Client::Libfabric { Steered::domains } else { Steered::devices };
            prop_assert_eq!(numbers(&list(&mut process, client, &case.names())), case.live());
            prop_assert!(!process.set().contains_key(variable));
        }
    }
}
