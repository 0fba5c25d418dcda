//! The structs that a selection holds.

use std::ffi::c_char;
use std::ptr;

use super::pointer::c_string;
use super::port::nicsel_kind;
use crate::edge::fi_abi::fi_info;
use crate::edge::lists::ibv_device;
use crate::job::RankReport;
use crate::model::RoceVersion;
use crate::select::{Locality, Nic};

/// What a NIC shares with the rank's GPU, or else with its CPUs.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum nicsel_locality {
    /// The rank is unbound, or the place of one of the two is not known.
    NICSEL_LOCALITY_UNKNOWN = 0,
    /// A PCIe switch.
    NICSEL_LOCALITY_SWITCH = 1,
    /// A PCIe host bridge.
    NICSEL_LOCALITY_HOST_BRIDGE = 2,
    /// A NUMA node.
    NICSEL_LOCALITY_NUMA_NODE = 3,
    /// A socket.
    NICSEL_LOCALITY_SOCKET = 4,
    /// Nothing but the node.
    NICSEL_LOCALITY_REMOTE = 5,
}

/// A port to use, and how. It belongs to its selection, and later releases may add fields at its end.
#[repr(C)]
pub struct nicsel_nic {
    /// The size of this struct in the running library.
    pub struct_size: u32,
    /// The port's number.
    pub port: u32,
    /// The device's name.
    pub device: *const c_char,
    /// From nicsel_select_ibv_device(), the entry of the caller's list, valid while that is; else NULL.
    pub ibv_device: *mut ibv_device,
    /// From nicsel_select_fi_info(), the node of the caller's list, valid while that is; else NULL.
    pub fi_info: *mut fi_info,
    /// The source GID index; -1 if the fabric has no GIDs, or no table was there to choose from.
    pub gid_index: i32,
    /// 1 or 2; 0 if unknown or not RoCE.
    pub roce_version: u32,
    /// The GID at `gid_index`, as in `union ibv_gid`; zeros if unknown.
    pub gid: [u8; 16],
    /// The index of the partition key.
    pub pkey_index: u32,
    /// How many LIDs to use, from the port's base LID. Only the ompi-openib policy gives more than 1.
    pub lid_count: u32,
    /// Its fabric.
    pub kind: nicsel_kind,
    /// How near it is to the rank.
    pub locality: nicsel_locality,
    /// Its NUMA node; -1 if unknown.
    pub numa_node: i32,
    /// Its nominal rate in megabits a second, over all members of a bond; 0 if unknown.
    pub bandwidth_mbps: u32,
    /// Its active MTU; 0 unless "probe" is set.
    pub mtu_bytes: u32,
    /// Zero.
    pub reserved: u32,
    /// Its PCI address, such as "0000:3b:00.0"; "" if it has none.
    pub pci_address: *const c_char,
    /// The network interface of the GID, or else of the port; "" if it has none.
    pub netdev: *const c_char,
    /// What it is and why it was chosen, in a sentence.
    pub detail: *const c_char,
    /// Its plane, from 0; -1 if unknown. Ports of different planes do not reach each other. Since 1.1.
    pub plane: i32,
    /// Its place in the rank's order of preference, from 0 for the NIC to send on first. Since 1.1.
    pub preference: u32,
    /// Its position among the node's rails, which is the same for every rank of the node. Since 1.1.
    pub node_index: u32,
    /// The local rank that it is for; -1 if unknown. Since 1.1.
    pub local_rank: i32,
    /// The partition key at `pkey_index`, with its membership bit; 0 if unknown, or on Ethernet. Since 1.2.
    pub pkey: u32,
}

/// Why a port was not chosen. It belongs to its selection, and later releases may add fields at its end.
#[repr(C)]
pub struct nicsel_verdict {
    /// The size of this struct in the running library.
    pub struct_size: u32,
    /// The port's number; 0 for an entry of the caller's list that is no known port.
    pub port: u32,
    /// The device's name, or the entry's domain.
    pub device: *const c_char,
    /// A code that never changes, such as "port_down".
    pub reason: *const c_char,
    /// Why in a sentence, with the remedy.
    pub detail: *const c_char,
}

/// Something that did not stop the choice, but may stop or slow the job. It belongs to its selection,
/// and later releases may add fields at its end.
#[repr(C)]
pub struct nicsel_warning {
    /// The size of this struct in the running library.
    pub struct_size: u32,
    /// Zero.
    pub reserved: u32,
    /// A code that never changes, such as "several_subnets".
    pub code: *const c_char,
    /// A sentence, with the remedy.
    pub detail: *const c_char,
}

/// What was found out about the rank. It belongs to its selection, and later releases may add fields at its end.
#[repr(C)]
pub struct nicsel_rank {
    /// The size of this struct in the running library.
    pub struct_size: u32,
    /// Its position among the job's ranks on this node; -1 if unknown.
    pub local_rank: i32,
    /// How many of those there are; -1 if unknown.
    pub local_size: i32,
    /// Its GPU's index in PCI order; -1 if it has none that is known.
    pub gpu_index: i32,
    /// That GPU's PCI address; "" if it has none.
    pub gpu_pci_address: *const c_char,
    /// Its CPUs, such as "0-3,64-67"; "" if it is unbound.
    pub cpus: *const c_char,
    /// The launcher that gave its local rank, such as "Slurm"; "" if none did.
    pub launcher: *const c_char,
    /// How each of these was learnt, a line each.
    pub detail: *const c_char,
}

/// A change to make to a rank's environment. It belongs to its selection, and later releases may add fields
/// at its end.
#[repr(C)]
pub struct nicsel_variable {
    /// The size of this struct in the running library.
    pub struct_size: u32,
    /// Zero.
    pub reserved: u32,
    /// Its name, such as "UCX_NET_DEVICES".
    pub name: *const c_char,
    /// What to set it to, over any value that it has; NULL to unset it.
    pub value: *const c_char,
}

/// The strings that the C structs point at.
#[derive(Default)]
pub(super) struct Strings(Vec<Vec<u8>>);

impl Strings {
    /// The bytes stay where they are when their vector moves.
    pub(super) fn keep(&mut self, text: &str) -> *const c_char {
        let bytes = c_string(text).into_bytes_with_nul();
        let start = bytes.as_ptr();
        self.0.push(bytes);
        start.cast()
    }
}

fn or_minus_one(number: Option<impl TryInto<i32>>) -> i32 {
    number.and_then(|number| number.try_into().ok()).unwrap_or(-1)
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl nicsel_rank {
    pub(super) fn new(rank: &RankReport, strings: &mut Strings) -> Self {
        Self {
            struct_size: size_of::<Self>() as u32,
            local_rank: or_minus_one(rank.local_rank),
            local_size: or_minus_one(rank.local_size),
            gpu_index: or_minus_one(rank.gpu),
            gpu_pci_address: strings.keep(&or_empty(rank.gpu_pci)),
            cpus: strings.keep(&or_empty(rank.cpus.as_ref())),
            launcher: strings.keep(rank.launcher.unwrap_or_default()),
            detail: strings.keep(&(rank.explanation().join("\n") + "\n")),
        }
    }
}

impl nicsel_nic {
    pub(super) fn new(
        nic: &Nic,
        local_rank: Option<u32>,
        devices: &[*mut ibv_device],
        infos: &[*mut fi_info],
        strings: &mut Strings,
    ) -> Self {
        fn listed<T>(list: &[*mut T], nic: &Nic) -> *mut T {
            nic.list_position.and_then(|position| list.get(position)).copied().unwrap_or(ptr::null_mut())
        }
        Self {
            struct_size: size_of::<Self>() as u32,
            port: nic.port,
            device: strings.keep(&nic.device),
            ibv_device: listed(devices, nic),
            fi_info: listed(infos, nic),
            gid_index: or_minus_one(nic.gid_index),
            roce_version: nic
                .roce_version
                .map_or(0, |version| if version == RoceVersion::V2 { 2 } else { 1 }),
            gid: nic.gid.map_or([0; 16], |gid| gid.octets()),
            pkey_index: nic.pkey_index,
            lid_count: nic.lid_count,
            kind: nic.kind.into(),
            locality: match nic.locality {
                Locality::Unknown => nicsel_locality::NICSEL_LOCALITY_UNKNOWN,
                Locality::Switch => nicsel_locality::NICSEL_LOCALITY_SWITCH,
                Locality::HostBridge => nicsel_locality::NICSEL_LOCALITY_HOST_BRIDGE,
                Locality::NumaNode => nicsel_locality::NICSEL_LOCALITY_NUMA_NODE,
                Locality::Socket => nicsel_locality::NICSEL_LOCALITY_SOCKET,
                Locality::Remote => nicsel_locality::NICSEL_LOCALITY_REMOTE,
            },
            numa_node: or_minus_one(nic.numa_node),
            bandwidth_mbps: nic.bandwidth_mbps.unwrap_or(0),
            mtu_bytes: nic.mtu.unwrap_or(0),
            reserved: 0,
            pci_address: strings.keep(&or_empty(nic.pci)),
            netdev: strings.keep(nic.interface.as_deref().unwrap_or_default()),
            detail: strings.keep(&nic.detail),
            plane: or_minus_one(nic.plane),
            preference: nic.preference,
            node_index: nic.node_index,
            local_rank: or_minus_one(local_rank),
            pkey: nic.pkey.unwrap_or(0).into(),
        }
    }
}
