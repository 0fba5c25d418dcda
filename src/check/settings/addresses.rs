//! The variables that choose a GID or a partition: what the library sends from on each rail.

use super::library::{Library, Reading};
use super::{Harm, JobSettings, Scene, WrongSetting};
use crate::base::text::{join_some, without_remedy};
use crate::check::finding::{Effect, Mend};
use crate::model::{AddressClass, Kind, RoceVersion};
use crate::node::PortRef;
use crate::select::{Candidate, Reason};
use crate::steer::Client;

type Values<'a> = Vec<(&'static str, &'a str)>;

/// What goes wrong on one rail. The fields are a [`Harm`]'s.
#[derive(PartialEq)]
struct Fault {
    effect: Effect,
    if_alone: Option<Effect>,
    what: String,
}

/// The variables work together, so one is blamed if the rest do no harm without it. Then the rest are judged.
pub(super) fn judge(
    settings: &JobSettings,
    library: &Library,
    scene: &Scene<'_>,
    rails: &[&Candidate<'_>],
    found: &mut Vec<WrongSetting>,
) {
    let harm = |values: &Values<'_>| harm_of(library, scene, rails, values);
    let chosen = |&(name, untold): &(&'static str, &str)| {
        Some((
            name,
            settings.get(name).filter(|given| !["", untold].contains(&&*given.value))?.value.as_str(),
        ))
    };
    let mut values: Values<'_> = library.addresses.iter().filter_map(chosen).collect();
    while let Some(worst) = harm(&values).filter(|_| !values.is_empty()) {
        let without = |position: usize| [&values[..position], &values[position + 1..]].concat();
        let culprit = (0..values.len()).find(|&position| harm(&without(position)).is_none());
        let (variable, _) = values.remove(culprit.unwrap_or(0));
        let Some(given) = settings.get(variable) else { continue };

        // In a pod the library's own choice may be another container's GID.
        let needs_index = culprit.is_none() && values.is_empty() && variable == library.addresses[0].0;
        let (remedy, value) = match common_index(rails).filter(|_| needs_index) {
            Some(index) => ("set it to the rails' index", index.to_string()),
            None => {
                let untold = library.addresses.iter().find(|(name, _)| *name == variable);
                ("leave the choice to the library", untold.map_or("", |(_, value)| value).into())
            }
        };
        found.push(worst.of(given, remedy, Some(Mend { variable, value: Some(value.into()) })));
    }
}

fn common_index(rails: &[&Candidate<'_>]) -> Option<u32> {
    rails.first()?.gid_index.filter(|&index| rails.iter().all(|rail| rail.gid_index == Some(index)))
}

/// The worst that comes of `values` on any rail, with all the rails on which the same does.
fn harm_of(
    library: &Library,
    scene: &Scene<'_>,
    rails: &[&Candidate<'_>],
    values: &Values<'_>,
) -> Option<Harm> {
    let name = library.name;
    let reading = match library.read_only(values) {
        Ok(reading) => reading,
        Err(error) => return Some(Harm::new(Effect::Breaks, format!("{name} refuses it ({error})"), &[])),
    };
    let faults: Vec<_> =
        rails.iter().filter_map(|rail| Some((fault_on(scene, &reading, rail)?, rail.at))).collect();
    let (worst, _) = faults.iter().min_by_key(|(fault, _)| (fault.effect, fault.if_alone.is_none()))?;
    let ports: Vec<PortRef<'_>> =
        faults.iter().filter(|(fault, _)| fault == worst).map(|(_, at)| *at).collect();
    let (at_worst, name) = match library.client {
        // Its connections take their GIDs from librdmacm.
        Client::Libfabric => (Effect::MayBreak, "a datagram endpoint of libfabric"),
        _ => (Effect::Breaks, name),
    };
    let what = format!("on {}, {name} {}", join_some(&ports, ", ", 4), worst.what);
    let if_alone = worst.if_alone.map(|effect| effect.max(at_worst));
    Some(Harm { if_alone, ..Harm::new(worst.effect.max(at_worst), what, &ports) })
}

fn fault_on(scene: &Scene<'_>, reading: &Reading, rail: &Candidate<'_>) -> Option<Fault> {
    let index = match reading.open(scene.inputs, rail.at) {
        Ok(index) => index.filter(|_| rail.at.port.gids.is_some())?,
        Err(cause) if cause.reason == Reason::Excluded => {
            return Some(Fault::new(Effect::Slows, "will not use RDMA".into()));
        }
        Err(cause) => {
            let what = format!("will not use the port ({})", without_remedy(&cause.detail));
            return Some(Fault::new(Effect::Breaks, what));
        }
    };
    let sends =
        |effect, which: &str| Fault::new(effect, format!("will send from GID index {index}, which {which}"));
    let Some(gid) = rail.at.port.gid(index) else { return Some(sends(Effect::Breaks, "is empty")) };
    let best = rail.gid().filter(|_| rail.at.port.kind == Kind::Roce)?;

    let is_v1 = |version| version == Some(RoceVersion::V1);
    let fault = if gid.foreign && !best.foreign {
        return Some(sends(Effect::Breaks, "is another container's"));
    } else if is_v1(gid.version) && !is_v1(best.version) {
        sends(Effect::MayBreak, "is RoCE v1 and crosses no router")
    } else if gid.class() == AddressClass::LinkLocal && best.class() != AddressClass::LinkLocal {
        sends(Effect::MayBreak, "is link-local and crosses no router")
    } else if gid.address != best.address {
        sends(Effect::Differs, "is another address than the rail's")
    } else {
        return None;
    };
    let subnet = scene.inputs.node.facts(rail.at).subnet;
    let if_alone = if !gid.can_talk_to(best) {
        Some(Effect::Breaks)
    } else {
        subnet.filter(|subnet| !subnet.contains(&gid.ip())).map(|_| Effect::MayBreak)
    };
    Some(Fault { if_alone, ..fault })
}

impl Fault {
    fn new(effect: Effect, what: String) -> Self {
        Self { effect, if_alone: None, what }
    }
}
