//! A port's role follows from how the node is built, and a fault only takes a port away.

use nicsel::edge::steering;
use nicsel::model::Machine;
use nicsel::{Layout, Selection, Source, WarningCode};

use crate::cases::{self, Case, Failure};
use crate::fault::Fault;
use crate::node::{Link, Network, Node, Port, Role, Slot};
use crate::{ask, support, tree};

#[test]
fn one_fault_never_moves_a_node() {
    let mut first_network = Network::Plane(0);
    cases::judge_all(|case| {
        let machine = case.tree.machine();
        let addressed = tree::with_addresses(case.node, &machine);
        let sources =
            [("capture", support::captured(&addressed), addressed), ("tree", case.tree.source(), machine)];
        let mut failures = Vec::new();
        for (name, source, machine) in sources {
            let answer = Answer::of(case.node, source, &machine);
            if case.fault.is_none() && name == "capture" {
                first_network = answer.first_network(case.node);
            }
            for Failure { kind, detail } in judge(case, first_network, &answer) {
                failures.push(Failure { kind, detail: format!("from the {name}, {detail}") });
            }
        }
        failures
    });
}

/// Why a node cannot be sure of the right answer, if that is so. A wrong answer must then carry a warning.
fn cannot_know(node: &Node, fault: Fault, first_network: Network) -> Option<&'static str> {
    let live_in_first = node.live_rails().filter(|rail| rail.network == first_network).count();
    match fault {
        _ if node.live_rails().next().is_none() => Some("no rail is left"),
        // Away from the GPUs' switches only bandwidth tells rails from other ports, and the lead is lost.
        Fault::HalfRate | Fault::NicGone if !node.shows_its_rails() => Some("the rails no longer stand out"),
        // Two ports are equally fast, and each has a default route on a network of its own.
        Fault::DefaultRoute if node.with_role(Role::Rail).any(|rail| mirrors_front_end(node, rail)) => {
            Some("a rail mirrors the front end")
        }
        // A pod that is not shown the storage subnet sees one more plane, and none that is far larger.
        Fault::CabledToStorage
            if live_in_first <= 2 && node.with_role(Role::Storage).all(|port| port.link == Link::Foreign) =>
        {
            Some("the storage subnet looks like a plane")
        }
        // The rails that a pod cannot read may all be in the miscabled port's subnet.
        Fault::CabledToStorage if node.with_role(Role::Rail).any(|port| port.link == Link::Foreign) => {
            Some("other pods' rails may make a plane of the storage subnet")
        }
        _ => None,
    }
}

/// A node whose only rail has vanished, or has no address, is the very picture of a sound node with just the other
/// ports and a spare. No port of its first network lives, and only `check` can tell, from the node's twins.
fn leaves_no_trace(node: &Node, fault: Fault) -> bool {
    let is_gone =
        matches!(fault, Fault::NicGone | Fault::InterfaceDown | Fault::AddressLost | Fault::CabledToStorage);
    is_gone && node.live_rails().next().is_none()
}

/// Neither a GPU beside the rail, nor a second port in its network, nor its model sets the rail apart.
fn mirrors_front_end(node: &Node, rail: &Port) -> bool {
    let is_only_rail = node.with_role(Role::Rail).count() == 1;
    let mut front_ends = node.with_role(Role::FrontEnd);
    matches!(rail.slot, Slot::RootPort { .. })
        && node.ports.iter().filter(|port| port.network == rail.network).count() == 1
        && front_ends.any(|port| port.gbps == rail.gbps && (is_only_rail || port.model == rail.model))
}

/// What a node tells its ranks.
struct Answer {
    rails: Vec<String>,
    /// Ranks bound to sockets, and then a rank for each GPU.
    ranks: Vec<Selection>,
    /// What a rank gets that asks for every rail.
    all_rails: Vec<String>,
    nccl: Vec<String>,
}

impl Answer {
    fn of(node: &Node, source: Source, machine: &Machine) -> Self {
        let context = support::context(source, &node.settings());
        let mut jobs = ask::ranks(machine, Layout::SocketBlock, 6);
        if !node.gpus.is_empty() {
            jobs.extend(ask::ranks(machine, Layout::Gpu, node.gpus.len() as u32));
        }
        let (_, changes) = steering::select(&context, &jobs[0], "").unwrap();
        Self {
            rails: ask::devices(&nicsel::survey(machine, context.config()).nics),
            ranks: jobs.iter().map(|job| context.select(job).unwrap()).collect(),
            all_rails: ask::devices(&context.select(&ask::with_rails(&jobs[0], u32::MAX)).unwrap().nics),
            nccl: ask::nccl(node, &changes),
        }
    }

    /// The plane that the ranks of a healthy node start in. If they start in none, any plane will show that.
    fn first_network(&self, node: &Node) -> Network {
        let chosen = self.ranks[0].nics.first().map(|nic| node.port(&nic.device));
        chosen.filter(|port| port.role == Role::Rail).or(node.live_rails().next()).unwrap().network
    }

    /// Whether every rank is warned of more than its distance to its NIC, or a list item without a match.
    fn warns(&self) -> bool {
        let is_noise = |code| matches!(code, WarningCode::RemoteNic | WarningCode::UnmatchedItem);
        self.ranks.iter().all(|rank| rank.warnings.iter().any(|warning| !is_noise(warning.code)))
    }
}

fn judge(case: &Case<'_>, first_network: Network, answer: &Answer) -> Vec<Failure> {
    let node = case.node;
    if case.fault.is_some_and(|fault| leaves_no_trace(node, fault)) {
        return Vec::new();
    }
    let wrong = [moved(node, first_network, answer), promoted(node, answer), demoted(node, answer)];
    let mut failures: Vec<Failure> = wrong.into_iter().flatten().collect();
    if case.fault.is_none() && answer.rails.len() != node.live_rails().count() {
        failures.push(Failure::new("the rails are not those cabled", format!("{:?}", answer.rails)));
    }
    match case.fault.and_then(|fault| cannot_know(node, fault, first_network)) {
        Some(_) if answer.warns() => failures.clear(),
        Some(why) => failures.iter_mut().for_each(|failure| failure.kind = format!("no warning where {why}")),
        None => {}
    }
    failures
}

/// While a port of the first network lives, every rank starts on such a port.
fn moved(node: &Node, first_network: Network, answer: &Answer) -> Option<Failure> {
    let is_right = |port: &Port| port.is_live() && port.network == first_network;
    if !node.ports.iter().any(is_right) {
        return None;
    }
    let mut firsts = answer.ranks.iter().map(|rank| rank.nics.first().map(|nic| node.port(&nic.device)));
    let wrong = firsts.find(|port| !port.is_some_and(is_right))?;
    let place = wrong.map_or("no NIC".into(), |port| format!("{} ({:?})", port.device, port.network));
    Some(Failure::new(
        "a rank leaves the first network",
        format!("a rank gets {place}, not {first_network:?}"),
    ))
}

fn promoted(node: &Node, answer: &Answer) -> Option<Failure> {
    let of_ranks: Vec<String> = answer.ranks.iter().flat_map(|rank| ask::devices(&rank.nics)).collect();
    let lists = [
        ("the survey", &answer.rails),
        ("a rank", &of_ranks),
        ("a rank with all rails", &answer.all_rails),
        ("NCCL", &answer.nccl),
    ];
    for (list, devices) in lists {
        if let Some(port) =
            devices.iter().map(|device| node.port(device)).find(|port| port.role != Role::Rail)
        {
            let detail = format!("{list} has {} ({:?})", port.device, port.role);
            return Some(Failure::new("a port of another role is a rail", detail));
        }
    }
    None
}

fn demoted(node: &Node, answer: &Answer) -> Option<Failure> {
    let lost = node.live_rails().find(|rail| !answer.rails.contains(&rail.device))?;
    Some(Failure::new("a live rail is no rail", format!("the survey lacks {}", lost.device)))
}
