//! Whether every two nodes have a path.

use super::class::Class;
use super::difference::Difference;
use super::finding::Effect;
use crate::base::hosts;
use crate::node::Routes;
use crate::node::reach::{self, Obstacle, Path};

/// Each class is tried against at most so many others, so that the work stays linear where every node
/// has subnets of its own.
const MOST_PARTNERS: usize = 32;

/// What one class reaches.
struct Trial {
    /// The partners that it has no path to.
    cut_off: Vec<(usize, Obstacle)>,
    /// The part of the nodes tried, its own among them, that it has a path to.
    reached: f64,
}

/// For each class, what it lacks. Of two without a path, the one that reaches fewer nodes is blamed.
pub(super) fn differences(classes: &[&Class]) -> Vec<Vec<Difference>> {
    let trials: Vec<Trial> = (0..classes.len()).map(|own| trial(classes, own)).collect();
    let have_paths = trials.iter().all(|trial| trial.cut_off.is_empty());
    let judge = |(own, trial): (usize, &Trial)| {
        let mut blamed = trial.cut_off.clone();
        blamed.retain(|&(other, _)| trial.reached <= trials[other].reached);
        let Some(&(_, obstacle)) = blamed.first() else {
            let ring = if have_paths { ring(classes, own) } else { None };
            return rails_without_routes(classes, own).into_iter().chain(ring).collect();
        };
        let whom = if trial.cut_off.len() == partners(classes.len(), own).count()
            && classes[own].nodes.len() == 1
        {
            "any other node".into()
        } else if classes.len() <= MOST_PARTNERS + 1 {
            hosts::fold_within(blamed.iter().flat_map(|&(other, _)| &classes[other].nodes), 60, 1).concat()
        } else {
            format!("{} of the other nodes", if trial.reached < 0.5 { "most" } else { "some" })
        };
        vec![Difference::of_node(Effect::Breaks, "no_path", format!("it has no path to {whom}: {obstacle}"))]
    };
    trials.iter().enumerate().map(judge).collect()
}

/// All the others, or some that are spread evenly among them.
fn partners(classes: usize, own: usize) -> impl Iterator<Item = usize> {
    let (others, tried) = (classes - 1, MOST_PARTNERS.min(classes - 1));
    (0..tried).map(move |turn| (own + 1 + turn * others / tried) % classes)
}

fn trial(classes: &[&Class], own: usize) -> Trial {
    let mut cut_off = Vec::new();
    let (mut tried, mut lost) = (classes[own].nodes.len(), 0);
    for other in partners(classes.len(), own) {
        tried += classes[other].nodes.len();
        if let Some(obstacle) = obstacle(classes[own], classes[other]) {
            lost += classes[other].nodes.len();
            cut_off.push((other, obstacle));
        }
    }
    Trial { cut_off, reached: 1.0 - lost as f64 / tried as f64 }
}

/// What keeps apart the two rails that come nearest to a path. `None` if any two have one.
fn obstacle(ours: &Class, theirs: &Class) -> Option<Obstacle> {
    let mut nearest = None;
    for our_end in &ours.ends {
        for their_end in &theirs.ends {
            let Err(obstacle) = reach::between(our_end, their_end) else { return None };
            nearest = nearest.max(Some(obstacle));
        }
    }
    nearest
}

/// Nodes that are cabled to each other without a switch have a path each, and no rail that reaches them all.
fn ring(classes: &[&Class], own: usize) -> Option<Difference> {
    let reaches_all = |end| {
        let mut others = partners(classes.len(), own).map(|other| classes[other]);
        others.all(|other| other.ends.iter().any(|theirs| reach::between(end, theirs).is_ok()))
    };
    let detail = "none of its rails reaches all the other nodes, so ranks that take one NIC each, as over libfabric, \
                  cannot all meet; use UCX or NCCL, or join the nodes by a switch";
    (!classes[own].ends.iter().any(reaches_all))
        .then(|| Difference::of_node(Effect::MayBreak, "no_common_network", detail))
}

/// On a routed fabric, the rails that reach no other node for want of any route.
fn rails_without_routes(classes: &[&Class], own: usize) -> Vec<Difference> {
    let others = || partners(classes.len(), own).map(|other| classes[other]);
    let class = classes[own];
    let is_routed = || {
        let mut theirs = others().take(1).flat_map(|other| &other.ends);
        theirs.any(|b| class.ends.iter().any(|a| reach::between(a, b) == Ok(Path::Routed)))
    };
    let mut found = Vec::new();
    for (rail, end) in class.rails().filter(|(_, end)| end.routes == Routes::Exactly(Vec::new())) {
        if !others().any(|other| other.surely_reaches(end)) && is_routed() {
            let detail = "it has no route to the other nodes, as the node's other rails have; add one";
            found.push(Difference::of_port(Effect::Breaks, "no_path", &rail.name, detail));
        }
    }
    found
}
