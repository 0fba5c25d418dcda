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

/// The fields by which policies decide whether one entry can stand in for another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct EntryCaps {
    pub addr_format: u32,
    pub endpoint_type: u32,
    pub caps: u64,
    pub mode: u64,
    pub tag_format: u64,
    pub inject_size: usize,
    pub max_msg_size: usize,
    /// Like the next two, for transmitting and for receiving.
    pub msg_order: [u64; 2],
    pub op_flags: [u64; 2],
    pub contexts: [usize; 2],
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

    /// Whether it stands for one NIC, as shared memory does not.
    pub(crate) fn has_nic(&self) -> bool {
        !self.device.is_empty() || self.pci.is_some() || self.address.is_some()
    }

    /// Whether it runs over the kernel's sockets, so that its NIC is an interface and not an RDMA port.
    pub(crate) fn uses_sockets(&self) -> bool {
        matches!(self.core_provider(), "tcp" | "udp" | "net" | "sockets")
    }

    /// Whether a caller that would have opened `head` can open this, and talk to peers that did open `head`.
    ///
    /// Every entry meets the caller's hints, so what it reads from the one that it opens may differ:
    /// the inject size, contexts and default flags. rxm copies the hints' tag format into the head alone.
    pub(super) fn can_stand_for(&self, head: &Self) -> bool {
        let (ours, heads) = (self.caps, head.caps);
        let has_all = |bits: u64, wanted: u64| wanted & !bits == 0;
        self.provider == head.provider
            && ours.endpoint_type == heads.endpoint_type
            && ours.addr_format == heads.addr_format
            // Both ends must split a long message alike.
            && ours.max_msg_size == heads.max_msg_size
            && has_all(ours.caps, heads.caps)
            && has_all(ours.msg_order[0], heads.msg_order[0])
            && has_all(ours.msg_order[1], heads.msg_order[1])
            // A mode is a duty of the caller's, so fewer do no harm.
            && has_all(heads.mode, ours.mode)
    }

    /// The subnet that the fabric is named after: `IB-0x` and a prefix for verbs, a network for tcp.
    pub(super) fn subnet(&self) -> Option<IpNet> {
        let Some(prefix) = self.fabric.strip_prefix("IB-0x") else { return self.fabric.parse().ok() };
        IpNet::new(Ipv6Addr::from(u128::from(u64::from_str_radix(prefix, 16).ok()?) << 64).into(), 64).ok()
    }
}
