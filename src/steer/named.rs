//! Whether the user has named devices for a library. The variables that nicsel has set carry a mark.

use super::{Client, Process};
use crate::base::checksum::crc32;
use crate::base::parse::Environment;
use crate::base::text::join;
use crate::config::MARKS_VARIABLE;
use crate::model::PortId;
use crate::select::Offer;
use crate::select::engine::items::Item;

/// Who reads a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Library {
    Ucx,
    Nccl,
    Nvshmem,
    /// With its providers, and the MPIs that choose among its entries.
    Libfabric,
    /// One that calls libibverbs itself, and cannot be told from any other program.
    OtherVerbs,
}

/// The variables that name devices, or say how to pick among all of them.
pub(super) const DEVICE_VARIABLES: [(Library, &[&str]); 5] = [
    (Library::Ucx, &["UCX_NET_DEVICES", "HCOLL_MAIN_IB", "FI_UCX_DEVICES"]),
    (Library::Nccl, &["NCCL_IB_HCA"]),
    (Library::Nvshmem, &["NVSHMEM_HCA_LIST", "NVSHMEM_HCA_PE_MAPPING"]),
    (
        Library::Libfabric,
        &[
            "FI_VERBS_DEVICE_NAME",
            "FI_VERBS_IFACE",
            "FI_VERBS_AFFINITY_DEVICE",
            "FI_EFA_IFACE",
            "FI_CXI_DEVICE_NAME",
            "FI_OPX_HFI_SELECT",
            "FI_LNX_PROV_LINKS",
            "FI_TCP_IFACE",
            "FI_UDP_IFACE",
            "FI_NET_IFACE",
            "FI_SOCKETS_IFACE",
            "HFI_UNIT",
            "PSM2_MULTIRAIL",
            "PSM3_NIC",
            "PSM3_MULTIRAIL",
            "MPIR_CVAR_CH4_OFI_PREF_NIC",
            "MPIR_PARAM_CH4_OFI_PREF_NIC",
            "MPICH_CH4_OFI_PREF_NIC",
            "MVP_CH4_OFI_PREF_NIC",
            "MPIR_CVAR_CH4_OFI_NIC_LIST",
            "MPIR_PARAM_CH4_OFI_NIC_LIST",
            "MPICH_CH4_OFI_NIC_LIST",
            "MVP_CH4_OFI_NIC_LIST",
            "MPICH_OFI_NIC_MAPPING",
            "MPICH_OFI_NIC_POLICY",
            "MPICH_OFI_NUM_NICS",
        ],
    ),
    (
        Library::OtherVerbs,
        &[
            "OMPI_MCA_btl_openib_if_include",
            "OMPI_MCA_btl_openib_if_exclude",
            "MV2_IBA_HCA",
            "MVP_IBA_HCA",
            "GASNET_IBV_PORTS",
            "MOONCAKE_DEVICE",
            "MC_TE_FILTERS",
            "MC_CUSTOM_TOPO_JSON",
        ],
    ),
];

/// A value that the user has given a library's variable.
#[derive(Clone, Debug)]
pub struct Written {
    /// The variable.
    pub name: String,
    /// Its value.
    pub value: String,
    /// The file, such as `nccl.conf`, or whatever else has the value. `None` for the environment.
    pub place: Option<String>,
}

/// What the user wrote, and where.
pub(super) struct Naming {
    pub place: String,
    pub text: String,
}

/// What the user has named for `client`: in a variable, or as one of `items` in the program's arguments.
pub(super) fn find(process: Process<'_>, client: Client, offer: &Offer, items: &[Item]) -> Option<Naming> {
    let libraries: &[Library] = match (client, offer) {
        (_, Offer::Entries(_)) | (Client::Libfabric, _) => &[Library::Libfabric],
        (Client::Ucx, _) => &[Library::Ucx],
        (Client::Nccl | Client::Nvshmem, _) => &[Library::Nccl, Library::Nvshmem],
        // UCX may be linked into it.
        (Client::Program, _) => &[Library::Ucx, Library::OtherVerbs],
        (Client::Resolver, _) => &[Library::Ucx, Library::OtherVerbs, Library::Libfabric],
    };
    let mut namings: Vec<Naming> =
        libraries.iter().flat_map(|&library| in_variables(process, library)).collect();
    // Arguments differ between ranks, and NCCL takes no device from them.
    let arguments = Naming { place: "an argument".into(), text: process.arguments.into() };
    if !matches!(client, Client::Nccl | Client::Nvshmem)
        && items.iter().any(|item| arguments.mentions(&item.name))
    {
        namings.push(arguments);
    }
    let place = namings.first()?.place.clone();
    Some(Naming { place, text: join(namings.iter().map(|naming| &naming.text), "\0") })
}

pub(super) fn in_variables(process: Process<'_>, library: Library) -> impl Iterator<Item = Naming> {
    let names =
        DEVICE_VARIABLES.iter().filter(move |(reader, _)| *reader == library).flat_map(|(_, names)| *names);
    let settings = names.filter_map(move |name| users_value(process, name));
    let naming = |Written { name, value, place }| Naming {
        place: place.map_or(name.clone(), |place| format!("{name} in {place}")),
        text: value,
    };
    settings.filter(|given| !["", "all", "any", "auto"].contains(&given.value.trim())).map(naming)
}

impl Naming {
    /// A warning, if the user has named a device that cannot work.
    pub(super) fn complaint(&self, items: &[Item]) -> Option<String> {
        if self.text.trim_start().starts_with('^') || self.place.contains("exclude") {
            return None;
        }
        let named = items.iter().filter(|item| item.usable.is_empty() && self.mentions(&item.name));
        let port = named.flat_map(|item| &item.rejected).find(|port| port.reason.is_fault())?;
        Some(format!("{} names {}, but {}", self.place, port.name(), port.detail))
    }

    /// Whether it has `device` as a whole word. That may follow an option at once, as in `-dmlx5_0`.
    pub(super) fn mentions(&self, device: &str) -> bool {
        let goes_on = |c: char| c.is_alphanumeric() || c == '_';
        self.text.match_indices(device).any(|(at, _)| {
            let mut before = self.text[..at].chars().rev().take_while(|&c| c != '\0');
            let starts = !before.next().is_some_and(goes_on) || before.eq(['-']);
            starts && !self.text[at + device.len()..].starts_with(goes_on)
        })
    }
}

/// Whether UCX would be left without one of the ports of `share`. That happens where a process has inherited
/// nicsel's variables from another node, or has been moved since they were set.
pub(super) fn is_at_odds_with_mark(
    process: Process<'_>,
    client: Client,
    offer: &Offer,
    share: &[PortId],
) -> bool {
    let Some(text) = marked_value(process.environment, "UCX_NET_DEVICES") else { return false };
    let is_allowed = |port: &PortId| text.split(',').any(|item| item == port.label().as_str());
    matches!((client, offer), (Client::Ucx | Client::Program, Offer::Devices(_)))
        && !share.iter().all(is_allowed)
}

/// `NAME:checksum`, so that the mark no longer fits once the user changes the value.
pub(super) fn mark(name: &str, value: &str) -> String {
    format!("{name}:{:08x}", crc32(value.as_bytes()))
}

fn marked_value(environment: Environment<'_>, name: &str) -> Option<String> {
    let (value, marks) = (environment(name)?, environment(MARKS_VARIABLE)?);
    marks.split(',').any(|known| known == mark(name, &value)).then_some(value)
}

/// What the user has given a variable: in the environment, unless nicsel set it there, or else in a library's file.
pub(crate) fn users_value(process: Process<'_>, name: &str) -> Option<Written> {
    let Process { environment, written, .. } = process;
    match environment(name).filter(|_| marked_value(environment, name).is_none()) {
        Some(value) => Some(Written { name: name.into(), value, place: None }),
        None => written.iter().find(|written| written.name == name).cloned(),
    }
}

/// The variables that nicsel set, and that still have its values.
pub(super) fn marked_names(environment: Environment<'_>) -> Vec<String> {
    let marks = environment(MARKS_VARIABLE).unwrap_or_default();
    let names = marks.split(',').filter_map(|mark| Some(mark.split_once(':')?.0));
    // The names end up in a shell's commands.
    let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    names
        .filter(is_plain)
        .filter(|name| marked_value(environment, name).is_some())
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_mentioned_only_by_its_whole_name() {
        let mentions =
            |text: &str, device| Naming { place: String::new(), text: text.into() }.mentions(device);
        for arguments in ["-d\0mlx5_1\0", "-dmlx5_1\0", "-x\0--ib-dev=mlx5_1:1\0", "mlx5_10,mlx5_1"] {
            assert!(mentions(arguments, "mlx5_1"), "{arguments:?}");
        }
        assert!(!mentions("-d\0mlx5_10\0", "mlx5_1"));
        assert!(!mentions("hello\0--solo\0", "lo"));
    }

    #[test]
    fn the_manual_has_every_variable() {
        let manual = include_str!("../../docs/preload.md");
        for name in DEVICE_VARIABLES.iter().flat_map(|(_, names)| *names) {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
