//! The plane of each port name, as most nodes have it, and the ports that are not in theirs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use nicsel::check::{Effect, Setting};
use nicsel::edge::ping::setting;
use nicsel::text::{Label, join};

use super::blame::{Blame, Fault, list};
use super::fabric::{Fabric, Group, PortIndex};

pub(super) struct Planes<'a> {
    /// Every name that is a rail on some node.
    names: HashMap<&'a Label, Name>,
    /// Those that are rails on half the nodes or more.
    usual: Vec<&'a Label>,
    /// For each group that has most ports of some device name, the plane that selection gives the first such name there.
    described: HashMap<Group, Option<u32>>,
    most_rails: usize,
}

/// The ports of one name.
#[derive(Default)]
struct Name {
    nodes: usize,
    groups: HashMap<Group, Members>,
    /// The group with the best claim. Of equal ones, that which has the first node's port.
    home: Option<Group>,
}

/// The ports of one name in one group.
#[derive(Default)]
struct Members {
    ports: Vec<PortIndex>,
    /// How many are on nodes whose cables agree with their subnets.
    plausible: usize,
}

impl Members {
    fn claim(&self) -> (usize, usize) {
        (self.ports.len(), self.plausible)
    }
}

impl<'a> Planes<'a> {
    pub(super) fn new(fabric: &Fabric<'a>) -> Self {
        let mut names = HashMap::<_, Name>::new();
        for node in 0..fabric.nodes.len() {
            let is_plausible = parted(fabric, fabric.ports_of(node)).is_none();
            for port in fabric.ports_of(node) {
                let name = names.entry(fabric.name(port)).or_default();
                name.nodes += 1;
                if let Some(group) = fabric.ports[port].group {
                    let members = name.groups.entry(group).or_default();
                    members.ports.push(port);
                    members.plausible += usize::from(is_plausible);
                }
            }
        }
        for name in names.values_mut() {
            let best =
                name.groups.iter().max_by_key(|(_, members)| (members.claim(), Reverse(members.ports[0])));
            name.home = best.map(|(&group, _)| group);
        }

        let mut described = HashMap::new();
        for port in &fabric.ports {
            if let Some(group) = port.group.filter(|_| port.group == names[&port.rail.port].home) {
                described.entry(group).or_insert(port.rail.plane);
            }
        }
        let is_usual = |name: &&Label| 2 * names[name].nodes >= fabric.nodes.len();
        let usual = names.keys().copied().filter(is_usual).collect();
        let most_rails = fabric.nodes.iter().map(|node| node.rails.len()).max().unwrap_or(0);
        Self { names, usual, described, most_rails }
    }

    /// The names in each plane. Both are in the order of the names.
    pub(super) fn lists(&self) -> Vec<Vec<Label>> {
        let mut planes = HashMap::<Group, Vec<Label>>::new();
        for (&name, Name { home, .. }) in &self.names {
            if let Some(home) = home {
                planes.entry(*home).or_default().push(name.clone());
            }
        }
        let mut planes: Vec<Vec<Label>> = planes.into_values().collect();
        planes.iter_mut().for_each(|plane| plane.sort());
        planes.sort();
        planes
    }

    pub(super) fn setting(&self) -> Option<Setting> {
        let lists = self.lists();
        let cost = match lists.len() {
            1 => "nothing",
            _ => "nearness, as ranks with one rail all use the first plane",
        };
        let value = match &lists[..] {
            [] => return None,
            [only] if only.len() == self.names.len() => "one".into(),
            lists => join(lists.iter().map(|plane| join(plane.iter().map(Label::as_str), ",")), ";"),
        };
        Some(setting("NICSEL_PLANES", value.into(), cost.into()))
    }

    /// Tells whether each name is in one plane on every node where it works.
    pub(super) fn judge(&self, fabric: &Fabric<'a>, blame: &mut Blame<'a>) -> bool {
        let mut misplaced = BTreeMap::<Vec<&Label>, Vec<Vec<PortIndex>>>::new();
        for (node, record) in fabric.nodes.iter().enumerate() {
            let faults = [self.missing(fabric, node), self.silent(fabric, node), self.hidden(fabric, node)];
            for fault in faults.into_iter().flatten() {
                blame.add(&record.host, fault);
            }

            let is_away =
                |&port: &PortIndex| ![None, self.home(fabric, port)].contains(&fabric.ports[port].group);
            let away: Vec<PortIndex> = fabric.ports_of(node).filter(is_away).collect();
            if !away.is_empty() {
                misplaced.entry(away.iter().map(|&port| fabric.name(port)).collect()).or_default().push(away);
            }
        }
        for nodes in misplaced.values() {
            self.blame_misplaced(fabric, nodes, blame);
        }
        misplaced.is_empty()
    }

    fn home(&self, fabric: &Fabric<'a>, port: PortIndex) -> Option<Group> {
        self.names[fabric.name(port)].home
    }

    /// The rails that others have, and this node has not.
    fn missing(&self, fabric: &Fabric<'a>, node: usize) -> Option<Fault<'a>> {
        let record = fabric.nodes[node];
        let mut ports: Vec<&Label> =
            record.dead.iter().filter(|port| self.names.contains_key(port)).collect();
        // A node with as many rails as any other only has other names for its rails.
        if record.rails.len() < self.most_rails {
            ports.extend(&self.usual);
        }
        ports.retain(|&port| {
            record.rails.iter().all(|rail| rail.port != *port)
                && record.untested.iter().all(|untested| untested.port.as_ref() != Some(port))
        });
        ports.sort();
        ports.dedup();
        if ports.is_empty() {
            return None;
        }
        let own: HashSet<Group> = fabric.ports_of(node).filter_map(|port| fabric.ports[port].group).collect();
        let has_plane = |port: &&Label| self.names[port].home.is_some_and(|home| own.contains(&home));
        let (effect, result) = if ports.iter().all(has_plane) {
            (Effect::Slows, "")
        } else {
            (Effect::Breaks, ", which leaves it out of a plane")
        };
        let detail =
            format!("no working {}, unlike other nodes{result}; run nicsel check there", list(&ports));
        Some(Fault { effect, cause: "missing_rail", ports, detail })
    }

    /// The rails that reached nothing, although a partner had one of the same name.
    fn silent(&self, fabric: &Fabric<'a>, node: usize) -> Option<Fault<'a>> {
        let partners = || fabric.partners[node].iter().map(|&partner| fabric.nodes[partner]);
        // Where no partner has such a rail, the partners are blamed for its lack instead.
        let is_excused = |name: &Label| {
            partners().all(|partner| {
                partner.rails.iter().all(|rail| rail.port != *name)
                    && (partner.dead.contains(name)
                        || (partner.rails.len() < self.most_rails && self.usual.contains(&name)))
            })
        };
        let silent = fabric.ports_of(node).filter(|&port| fabric.ports[port].group.is_none());
        let ports: Vec<&Label> =
            silent.map(|port| fabric.name(port)).filter(|name| !is_excused(name)).collect();
        let advice = match ports.len() {
            0 => return None,
            1 => "check its cable, its switch port and its address",
            _ => "check their cables, which may be swapped, their switch ports and their addresses",
        };
        let detail = format!("no packet gets to or from {}, though the link is up; {advice}", list(&ports));
        Some(Fault { effect: Effect::Breaks, cause: "no_path", ports, detail })
    }

    /// Whether selection takes ports of different planes to be of one.
    fn hidden(&self, fabric: &Fabric<'a>, node: usize) -> Option<Fault<'a>> {
        let at_home =
            fabric.ports_of(node).filter(|&port| fabric.ports[port].group == self.home(fabric, port));
        let [first, second] = parted(fabric, at_home)?.map(|port| fabric.name(port));
        let detail = format!(
            "{first} and {second} are in different planes, which nicsel cannot see from one node, \
             so ranks that are spread would not meet; set the planes"
        );
        Some(Fault { effect: Effect::Breaks, cause: "hidden_planes", ports: Vec::new(), detail })
    }

    /// `nodes` holds the ports of each node that has just these names away from home.
    fn blame_misplaced(&self, fabric: &Fabric<'a>, nodes: &[Vec<PortIndex>], blame: &mut Blame<'a>) {
        for away in nodes {
            let name = &self.names[fabric.name(away[0])];
            let [own, home] = [fabric.ports[away[0]].group, name.home].map(|group| name.groups.get(&group?));
            let rivals = home.filter(|home| own.is_some_and(|own| own.claim() == home.claim()));
            blame.add(fabric.ports[away[0]].host, self.misplacement(fabric, away, rivals.is_some()));
            // Either side of a tie may be the wrong one. The other is blamed once, along with the first node.
            if let Some(rivals) = rivals
                && *away == nodes[0]
            {
                for &port in &rivals.ports {
                    blame.add(fabric.ports[port].host, self.misplacement(fabric, away, true));
                }
            }
        }
    }

    fn misplacement(&self, fabric: &Fabric<'a>, away: &[PortIndex], is_tie: bool) -> Fault<'a> {
        let ports: Vec<&Label> = away.iter().map(|&port| fabric.name(port)).collect();
        let group = |port: PortIndex| fabric.ports[port].group;
        let described = |group: Option<Group>| self.described.get(&group?).copied();
        // A port's address went with its cable, so selection knows the port's true plane.
        let is_understood = |&port: &PortIndex| {
            let own = Some(fabric.ports[port].rail.plane);
            described(group(port)) == own && described(self.home(fabric, port)) != own
        };
        let names = list(&ports);
        let are_swapped = matches!(*away, [one, other]
            if group(one) == self.home(fabric, other) && group(other) == self.home(fabric, one));
        let (effect, cause, what) = if away.iter().all(is_understood) {
            (Effect::Differs, "other_names", format!("the planes have other ports than elsewhere: {names}"))
        } else if are_swapped {
            (
                Effect::Breaks,
                "swapped_cables",
                format!("the cables of {} and {} are swapped", ports[0], ports[1]),
            )
        } else if away.iter().all(|&port| described(group(port)).is_some()) {
            (Effect::Breaks, "wrong_plane", format!("cabled to another plane than on other nodes: {names}"))
        } else {
            let what = format!("only some nodes are reached by {names}, as if a switch had no uplink");
            (Effect::Breaks, "cut_off", what)
        };
        let doubt =
            if is_tie { "; that is so of half these nodes, and packets cannot tell which" } else { "" };
        Fault { effect, cause, ports, detail: what + doubt }
    }
}

/// Two of a node's `ports` that selection takes to be in one plane, and that are not.
fn parted(fabric: &Fabric<'_>, ports: impl Iterator<Item = PortIndex>) -> Option<[PortIndex; 2]> {
    let mut first_in_plane = HashMap::new();
    ports.filter(|&port| fabric.ports[port].group.is_some()).find_map(|port| {
        let first = *first_in_plane.entry(fabric.ports[port].rail.plane).or_insert(port);
        (fabric.ports[first].group != fabric.ports[port].group).then_some([first, port])
    })
}
