//! The libraries whose settings are judged, and how each reads them.

use std::sync::Arc;

use crate::base::parse::Environment;
use crate::base::text::join;
use crate::base::{Error, Result};
use crate::model::{Detail, Gid, Kind, Machine, PortId};
use crate::node::PortRef;
use crate::policy::Policy;
use crate::select::ports::gid::GidChoice;
use crate::select::ports::usable;
use crate::select::{Inputs, Rules};
use crate::steer::{Client, Written};

pub(super) struct Library {
    pub name: &'static str,
    pub client: Client,
    /// Whether the settings matter on a node whose rails are of this kind.
    pub drives: fn(Kind) -> bool,
    /// The variables that name devices, each with its way to name just the given ports.
    pub devices: &'static [(&'static str, Spelling)],
    /// The variables that choose a GID or a partition, each with the value that leaves the choice to the library.
    /// The first takes a GID index.
    pub addresses: &'static [(&'static str, &'static str)],
    /// What the library does when no port is left.
    pub without_ports: &'static str,
    pub read: fn(Environment<'_>) -> Result<Reading>,
}

type Spelling = fn(&[PortRef<'_>]) -> Option<String>;

/// What a library has made of its variables.
pub(super) enum Reading {
    Mirror(Arc<dyn Rules>),
    /// libfabric's verbs provider. The two names are prefixes.
    Verbs {
        device: String,
        interface: String,
        gid_index: Option<u32>,
    },
    /// A list of whole names, as for its efa or cxi provider. `None` stands for every device.
    Names(Option<Vec<String>>),
}

pub(super) const LIBRARIES: [Library; 6] = [
    Library {
        name: "NCCL",
        client: Client::Nccl,
        drives: |kind| Client::Nccl.drives(kind),
        devices: &[("NCCL_IB_HCA", |ports| Some(format!("={}", port_list(ports)?)))],
        addresses: &[
            ("NCCL_IB_GID_INDEX", "-1"),
            ("NCCL_IB_ADDR_RANGE", ""),
            ("NCCL_IB_ADDR_FAMILY", "AF_INET"),
            ("NCCL_IB_ROCE_VERSION_NUM", "2"),
            ("NCCL_IB_DISABLE", "0"),
        ],
        without_ports: "falls back to TCP",
        read: |variables| Policy::Nccl.rules(variables).map(Reading::Mirror),
    },
    Library {
        name: "UCX",
        client: Client::Ucx,
        drives: |kind| Client::Ucx.drives(kind),
        devices: &[("UCX_NET_DEVICES", port_list)],
        addresses: &[
            ("UCX_IB_GID_INDEX", "auto"),
            ("UCX_IB_ROCE_SUBNETS", "all"),
            ("UCX_IB_SUBNET_PREFIX", ""),
            ("UCX_IB_PKEY", "auto"),
        ],
        without_ports: "has no RDMA",
        // An empty list, as from a shell variable that is not set, allows no device.
        read: |variables| match variables("UCX_NET_DEVICES") {
            Some(list) if list.is_empty() => Ok(Reading::Names(Some(Vec::new()))),
            _ => Policy::Ucx.rules(variables).map(Reading::Mirror),
        },
    },
    Library {
        name: "NVSHMEM",
        client: Client::Nvshmem,
        drives: |kind| Client::Nvshmem.drives(kind),
        devices: &[("NVSHMEM_HCA_LIST", port_list), ("NVSHMEM_HCA_PE_MAPPING", |_| None)],
        addresses: &[
            ("NVSHMEM_IB_GID_INDEX", "-1"),
            ("NVSHMEM_IB_ADDR_RANGE", ""),
            ("NVSHMEM_IB_ADDR_FAMILY", "AF_INET"),
            ("NVSHMEM_IB_ROCE_VERSION_NUM", "2"),
        ],
        without_ports: "cannot reach another node",
        read: read_nvshmem,
    },
    Library {
        name: "libfabric",
        client: Client::Libfabric,
        drives: |kind| matches!(kind, Kind::InfiniBand | Kind::Roce | Kind::Iwarp),
        devices: &[("FI_VERBS_DEVICE_NAME", device_list), ("FI_VERBS_IFACE", |_| None)],
        addresses: &[("FI_VERBS_GID_IDX", "0")],
        without_ports: "lists no verbs endpoint",
        read: read_verbs,
    },
    Library {
        name: "libfabric",
        client: Client::Libfabric,
        drives: |kind| kind == Kind::Efa,
        devices: &[("FI_EFA_IFACE", device_list)],
        addresses: &[],
        without_ports: "lists no EFA endpoint",
        read: |variables| match variables("FI_EFA_IFACE") {
            Some(list) if list.is_empty() => Err(Error::setting("it is empty")),
            list => Ok(names(list.filter(|list| list != "all"))),
        },
    },
    Library {
        name: "libfabric",
        client: Client::Libfabric,
        drives: |kind| kind == Kind::Slingshot,
        devices: &[("FI_CXI_DEVICE_NAME", device_list)],
        addresses: &[],
        without_ports: "lists no Slingshot endpoint",
        // The provider ignores a list that has any other sort of name.
        read: |variables| {
            let list = variables("FI_CXI_DEVICE_NAME");
            Ok(names(list.filter(|list| list.split(',').all(|name| name.starts_with("cxi")))))
        },
    },
];

impl Library {
    pub(super) fn variables(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.devices.iter().map(|(name, _)| *name).chain(self.addresses.iter().map(|(name, _)| *name))
    }

    /// What the library makes of just these names and values.
    pub(super) fn read_only(&self, values: &[(&str, &str)]) -> Result<Reading> {
        (self.read)(&|name| values.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).into()))
    }

    /// How much of sysfs the library goes by, given this one setting.
    pub(super) fn needs(&self, given: &Written) -> Detail {
        if !self.variables().any(|name| name == given.name) {
            return Detail::empty();
        }
        match self.read_only(&[(&given.name, &given.value)]) {
            // UCX's list may name interfaces.
            Ok(Reading::Mirror(rules)) if given.name == "UCX_NET_DEVICES" => {
                rules.needs() | Detail::INTERFACES
            }
            Ok(Reading::Mirror(rules)) => rules.needs(),
            Ok(Reading::Verbs { interface, .. }) if !interface.is_empty() => {
                Detail::TABLES | Detail::INTERFACES
            }
            Ok(Reading::Verbs { gid_index: Some(index), .. }) => Detail::with_slot(index),
            _ => Detail::empty(),
        }
    }
}

impl Reading {
    /// Whether the library's list of devices has the port, whatever its state.
    pub(super) fn lists(&self, machine: &Machine, at: PortRef<'_>) -> bool {
        match self {
            Self::Mirror(rules) => rules.lists(at),
            Self::Verbs { device, interface, .. } => {
                let is_whole = machine.interface(interface).is_some();
                let fits = |own: &str| if is_whole { own == interface } else { own.starts_with(interface) };
                let mut own = at.gids().filter_map(|gid| gid.interface.as_ref()).chain(&at.port.interface);
                at.device.name.to_ascii_lowercase().starts_with(device)
                    && (interface.is_empty() || own.any(|own| fits(own)))
            }
            Self::Names(names) => {
                names.as_ref().is_none_or(|names| names.iter().any(|name| at.device.name == **name))
            }
        }
    }

    /// The GID that the library would send from, or why the library passes the port over.
    pub(super) fn open(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> GidChoice {
        match self {
            Self::Mirror(rules) => {
                rules.check_port(inputs, at)?;
                rules.choose_gid(inputs, at, &at.gids().collect::<Vec<&Gid>>())
            }
            Self::Verbs { gid_index, .. } => usable::usable(inputs, at).map(|()| *gid_index),
            Self::Names(_) => usable::usable(inputs, at).map(|()| None),
        }
    }
}

/// NVSHMEM seeks a GID as NCCL does, and matches whole names.
fn read_nvshmem(variables: Environment<'_>) -> Result<Reading> {
    let as_nccl = |name: &str| {
        if name != "NCCL_IB_HCA" {
            return variables(&name.replacen("NCCL", "NVSHMEM", 1));
        }
        let list = variables("NVSHMEM_HCA_LIST").or(variables("NVSHMEM_HCA_PE_MAPPING"))?;
        Some(list.strip_prefix('^').map_or(format!("={list}"), |excluded| format!("^={excluded}")))
    };
    Policy::Nccl.rules(&as_nccl).map(Reading::Mirror)
}

fn read_verbs(variables: Environment<'_>) -> Result<Reading> {
    Ok(Reading::Verbs {
        device: variables("FI_VERBS_DEVICE_NAME").unwrap_or_default().to_ascii_lowercase(),
        interface: variables("FI_VERBS_IFACE").unwrap_or_default(),
        gid_index: variables("FI_VERBS_GID_IDX").and_then(|index| index.trim().parse().ok()),
    })
}

fn names(list: Option<String>) -> Reading {
    Reading::Names(list.map(|list| list.split(',').map(String::from).collect()))
}

fn port_list(ports: &[PortRef<'_>]) -> Option<String> {
    Some(PortId::list(ports.iter().map(|at| at.id())))
}

fn device_list(ports: &[PortRef<'_>]) -> Option<String> {
    Some(join(ports.iter().map(|at| at.device.name.as_str()), ","))
}
