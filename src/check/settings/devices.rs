//! A variable that names devices: which ports the library is left with.

use super::library::{Library, Reading};
use super::{Harm, JobSettings, REPAIR, Scene, UNDER_RUN, WrongSetting};
use crate::base::text::{count, join_some, without_remedy};
use crate::check::finding::{Effect, Mend};
use crate::node::{PortRef, Role};
use crate::select::{Candidate, Cause, Reason};
use crate::steer::Client;

/// Gives the rails that the library uses once its lists are mended.
pub(super) fn judge<'a>(
    settings: &JobSettings,
    library: &Library,
    scene: &Scene<'a>,
    found: &mut Vec<WrongSetting>,
) -> Vec<&'a Candidate<'a>> {
    let mut rails: Vec<&Candidate<'_>> = scene.pool.candidates.iter().collect();
    rails.sort_by_key(|rail| rail.at.id());
    let ports: Vec<PortRef<'_>> = rails.iter().map(|rail| rail.at).collect();
    // Where every rail is dead, the ports that serve in their place are nothing to recommend.
    let has_fallen_back = !ports.iter().any(|&at| scene.is_built_as_rail(at))
        && scene.pool.broken.iter().any(|&at| scene.is_built_as_rail(at));

    for &(variable, spell) in library.devices {
        let Some(given) = settings.get(variable) else { continue };
        let Some(harm) = harm_of(library, scene, variable, &given.value) else {
            if let Ok(reading) = library.read_only(&[(variable, &given.value)]) {
                rails.retain(|rail| reading.lists(scene.inputs.machine, rail.at));
            }
            continue;
        };
        let value = spell(&ports).filter(|value| harm_of(library, scene, variable, value).is_none());
        let remedy = match value {
            _ if has_fallen_back => REPAIR,
            Some(_) => "set it to the node's rails",
            None => UNDER_RUN,
        };
        let mend = Mend { variable, value: value.map(Into::into) };
        found.push(harm.of(given, remedy, Some(mend).filter(|_| !has_fallen_back)));
    }
    rails
}

/// The worst that comes of one value.
fn harm_of(library: &Library, scene: &Scene<'_>, variable: &str, value: &str) -> Option<Harm> {
    let (name, machine) = (library.name, scene.inputs.machine);
    let reading = match library.read_only(&[(variable, value)]) {
        Ok(reading) => reading,
        Err(error) => return Some(Harm::new(Effect::Breaks, format!("{name} refuses it ({error})"), &[])),
    };
    let (listed, unlisted): (Vec<_>, Vec<_>) =
        PortRef::all(machine).partition(|&at| reading.lists(machine, at));
    if unlisted.is_empty() && ["", "all"].contains(&value) {
        return None;
    }
    // A rail counts as opened whatever its GIDs, which other variables choose.
    let mut used = listed.clone();
    used.retain(|&at| scene.verdict(at).is_none() || reading.open(scene.inputs, at).is_ok());
    if used.is_empty() {
        return Some(no_port(library, scene, &reading, &listed, value));
    }

    let (rails, others): (Vec<_>, Vec<_>) = used.into_iter().partition(|&at| scene.serves_as_rail(at));
    let verdicts = others.iter().filter_map(|&at| Some((at, scene.verdict(at)?)));
    let Some((at, cause)) = verdicts.min_by_key(|(_, cause)| !cause.reason.is_fault()) else {
        return idle_rails(library, scene, &rails);
    };
    let (effect, how) = match (cause.reason.is_fault(), rails.is_empty()) {
        (true, _) => (Effect::Breaks, "which cannot carry traffic"),
        (false, false) => (Effect::MayBreak, "which is no rail"),
        (false, true) => (Effect::Slows, "and no rail"),
    };
    let what = format!("{name} will use {at}, {how} ({})", without_remedy(&cause.detail));
    Some(Harm::new(effect, what, &others))
}

fn no_port(
    library: &Library,
    scene: &Scene<'_>,
    reading: &Reading,
    listed: &[PortRef<'_>],
    value: &str,
) -> Harm {
    let (name, machine) = (library.name, scene.inputs.machine);
    let names_interface = value.split(',').any(|item| item == "lo" || machine.interface(item).is_some());
    if library.client == Client::Ucx && listed.is_empty() && names_interface {
        return Harm::new(Effect::Slows, "it names only interfaces, so UCX will use TCP".into(), &[]);
    }
    let why = match listed.iter().find_map(|&at| Some((at, reading.open(scene.inputs, at).err()?))) {
        Some((at, cause)) => format!("it names {at}, but {}", without_remedy(&cause.detail)),
        None => "it leaves no port of this node".into(),
    };
    Harm::new(Effect::Breaks, format!("{why}, so {name} {}", library.without_ports), listed)
}

/// UCX and libfabric may have to be kept to one plane. NCCL and NVSHMEM keep to planes by themselves.
fn idle_rails(library: &Library, scene: &Scene<'_>, used: &[PortRef<'_>]) -> Option<Harm> {
    let is_used = |rail: &Candidate<'_>| {
        let id = rail.at.id();
        used.iter()
            .any(|&at| at.id() == id || scene.inputs.node.facts(at).first_function.as_ref() == Some(&id))
    };
    let (busy, mut idle): (Vec<&Candidate<'_>>, Vec<_>) =
        scene.pool.candidates.iter().partition(|rail| is_used(rail));
    if !matches!(library.client, Client::Nccl | Client::Nvshmem) {
        idle.retain(|rail| busy.iter().any(|other| other.plane == rail.plane));
    }
    if idle.is_empty() || scene.is_rank {
        return None;
    }
    let mut idle: Vec<PortRef<'_>> = idle.iter().map(|rail| rail.at).collect();
    idle.sort_by_key(|at| at.id());
    let (all, names) = (count(scene.pool.candidates.len(), "rail"), join_some(&idle, ", ", 4));
    let what = format!("{} will leave {} of {all} idle ({names})", library.name, idle.len());
    Some(Harm::new(Effect::Slows, what, &idle))
}

impl Scene<'_> {
    /// Why nicsel would not use the port, if that is so.
    fn verdict(&self, at: PortRef<'_>) -> Option<&Cause> {
        self.pool.refused.iter().find(|(other, _)| std::ptr::eq(other.port, at.port)).map(|(_, cause)| cause)
    }

    fn is_built_as_rail(&self, at: PortRef<'_>) -> bool {
        self.inputs.node.facts(at).role() == Role::Rail
    }

    /// A rail that has come up slow is the node's fault, and a second function of a rail's link is none.
    fn serves_as_rail(&self, at: PortRef<'_>) -> bool {
        self.verdict(at).is_none_or(|cause| {
            self.is_built_as_rail(at) && matches!(cause.reason, Reason::Slow | Reason::SameLink)
        })
    }
}
