//! One entry of a libfabric list.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;

use crate::base::text::Label;
use crate::model::PciAddress;

/// What selection reads of one `struct fi_info`. A NULL name reads as empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// `fabric_attr->prov_name`.
    pub provider: Label,
    /// `fabric_attr->name`.
    pub fabric: Label,
    /// `domain_attr->name`.
    pub domain: Label,
    /// `nic->device_attr->name`.
    pub device: Label,
    /// The PCI address in `nic->bus_attr`.
    pub pci: Option<PciAddress>,
    /// Whether `nic->link_attr` says that the link is down.
    pub link_down: bool,
    /// The speed in `nic->link_attr`.
    pub rate_mbps: Option<u32>,
    /// `src_addr`, if it is an IP address.
    pub address: Option<IpAddr>,
    pub(crate) caps: EntryCaps,
}

/// The fields that decide whether one entry can stand in for another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct EntryCaps {
    pub addr_format: u32,
    pub endpoint_type: u32,
    /// `caps` and `mode`, of which a stand-in needs every bit.
    pub needed: [u64; 2],
    /// The orderings, default flags and tag format, to which a stand-in may add no bit.
    pub promised: [u64; 5],
    /// The inject and message sizes and the context counts, which must be equal.
    pub sizes: [usize; 4],
}

impl Entry {
    /// What a verdict calls it.
    pub(crate) fn name(&self) -> Label {
        [&self.domain, &self.device, &self.fabric, &self.provider]
            .into_iter()
            .find(|name| !name.is_empty())
            .cloned()
            .unwrap_or("(unnamed)".into())
    }

    /// `verbs` for `verbs;ofi_rxm`.
    pub fn core_provider(&self) -> &str {
        self.provider.split(';').next().unwrap_or_default()
    }

    /// Whether it runs over the kernel's sockets, so that its NIC is an interface and not an RDMA port.
    pub(super) fn uses_sockets(&self) -> bool {
        matches!(self.core_provider(), "tcp" | "udp" | "net" | "sockets")
    }

    /// The part of the type test that every policy shares: all but the fabric name and endpoint type.
    pub(crate) fn serves_like(&self, head: &Self) -> bool {
        let (ours, heads) = (self.caps, head.caps);
        self.provider == head.provider
            && (ours.addr_format, ours.sizes) == (heads.addr_format, heads.sizes)
            && ours.needed.iter().zip(heads.needed).all(|(ours, heads)| heads & !ours == 0)
            && ours.promised.iter().zip(heads.promised).all(|(ours, heads)| ours & !heads == 0)
    }

    /// The subnet that the fabric is named after: `IB-0x` and a prefix for verbs, a network for tcp.
    pub(super) fn subnet(&self) -> Option<IpNet> {
        let Some(prefix) = self.fabric.strip_prefix("IB-0x") else { return self.fabric.parse().ok() };
        IpNet::new(Ipv6Addr::from(u128::from(u64::from_str_radix(prefix, 16).ok()?) << 64).into(), 64).ok()
    }
}
