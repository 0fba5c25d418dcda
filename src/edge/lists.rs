//! Reads the lists that libibverbs and libfabric hand out, without linking either.

use std::ffi::c_char;

use super::fi_abi::{self, fi_info, fid_nic};
use crate::base::text::Label;
use crate::base::{Error, Result, limits};
use crate::model::PciAddress;
use crate::select::listed::EntryCaps;
use crate::select::{Entry, Offer};
use crate::sys::os;
use crate::transport::constants;
pub use crate::transport::verbs_abi::ibv_device;
use crate::transport::version::Version;

/// The nodes of a list, up to the first NULL. The limit also ends a list that loops.
fn nodes<T>(all: impl Iterator<Item = *mut T>) -> Result<Vec<*mut T>> {
    let nodes: Vec<*mut T> = all.take_while(|node| !node.is_null()).take(limits::PORTS + 1).collect();
    if nodes.len() > limits::PORTS {
        return Err(Error::argument(format!(
            "the list has more than the limit of {} entries",
            limits::PORTS
        )));
    }
    Ok(nodes)
}

/// The devices of an `ibv_get_device_list`, and the same as an offer.
///
/// # Safety
/// `list` is an array of valid devices that ends in NULL.
pub unsafe fn read_devices(list: *const *mut ibv_device) -> Result<(Vec<*mut ibv_device>, Offer)> {
    // SAFETY: reading stops at the NULL.
    let devices = nodes((0..).map(|index| unsafe { *list.add(index) }))?;
    let name = |&device: &*mut ibv_device| {
        // SAFETY: the caller's promise.
        Label::from(String::from_utf8_lossy(unsafe { &*device }.name()))
    };
    let names = devices.iter().map(name).collect();
    Ok((devices, Offer::Devices(names)))
}

/// The nodes of a `struct fi_info` list, and the same as an offer.
///
/// # Safety
/// `list` is NULL or a list laid out by libfabric `fi_version`, whose pointers are NULL or valid.
pub unsafe fn read_entries(list: *mut fi_info, fi_version: u32) -> Result<(Vec<*mut fi_info>, Offer)> {
    let library = Version::of_library(fi_version)?;
    // SAFETY: the caller's promise.
    unsafe {
        let infos = nodes(std::iter::successors(Some(list), |info| info.as_ref().map(|info| info.next)))?;
        let entries = infos.iter().map(|&info| entry(&*info, fi_info::nic(info, library))).collect();
        Ok((infos, Offer::Entries(entries)))
    }
}

/// # Safety
/// Every pointer in `info` and `nic` is NULL or valid.
unsafe fn entry(info: &fi_info, nic: Option<&fid_nic>) -> Entry {
    // SAFETY: the caller's promise.
    let (tx, rx, endpoint, domain, fabric) = unsafe {
        (
            info.tx_attr.as_ref(),
            info.rx_attr.as_ref(),
            info.ep_attr.as_ref(),
            info.domain_attr.as_ref(),
            info.fabric_attr.as_ref(),
        )
    };
    // SAFETY: the caller's promise.
    let (device, bus, link) = nic.map_or((None, None, None), |nic| unsafe {
        (nic.device_attr.as_ref(), nic.bus_attr.as_ref(), nic.link_attr.as_ref())
    });
    let label = |name: Option<*const c_char>| {
        // SAFETY: the caller's promise.
        Label::from(String::from_utf8_lossy(
            name.and_then(|name| unsafe { fi_abi::name_bytes(name) }).unwrap_or_default(),
        ))
    };
    let is_socket_address = [constants::FI_SOCKADDR, constants::FI_SOCKADDR_IN, constants::FI_SOCKADDR_IN6]
        .contains(&info.addr_format);
    // SAFETY: in these formats the address is a socket address of that length.
    let address =
        is_socket_address.then(|| unsafe { os::ip_address(info.src_addr.cast(), info.src_addrlen) });
    let pci = bus.filter(|bus| bus.bus_type == constants::FI_BUS_PCI).map(|bus| &bus.attr);

    Entry {
        provider: label(fabric.map(|fabric| fabric.prov_name)),
        fabric: label(fabric.map(|fabric| fabric.name)),
        domain: label(domain.map(|domain| domain.name)),
        device: label(device.map(|device| device.name)),
        pci: pci.map(|pci| PciAddress {
            domain: pci.domain_id.into(),
            bus: pci.bus_id,
            device: pci.device_id,
            function: pci.function_id,
        }),
        link_down: link.is_some_and(|link| link.state == constants::FI_LINK_DOWN),
        rate_mbps: link
            .and_then(|link| (link.speed / 1_000_000).try_into().ok())
            .filter(|mbps| (1..=limits::RATE_MBPS).contains(mbps)),
        address: address.flatten().map(|address| address.to_canonical()),
        caps: EntryCaps {
            addr_format: info.addr_format,
            endpoint_type: endpoint.map_or(0, |ep| ep.r#type),
            caps: info.caps,
            mode: info.mode,
            tag_format: endpoint.map_or(0, |ep| ep.mem_tag_format),
            inject_size: tx.map_or(0, |tx| tx.inject_size),
            max_msg_size: endpoint.map_or(0, |ep| ep.max_msg_size),
            msg_order: [tx.map_or(0, |tx| tx.msg_order), rx.map_or(0, |rx| rx.msg_order)],
            op_flags: [tx.map_or(0, |tx| tx.op_flags), rx.map_or(0, |rx| rx.op_flags)],
            contexts: endpoint.map_or([0; 2], |ep| [ep.tx_ctx_cnt, ep.rx_ctx_cnt]),
        },
    }
}
