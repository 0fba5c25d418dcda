//! The leading fields of libfabric's structs, which have only ever grown at the end.
//!
//! Each struct stops at the last field that nicsel reads, so a reference to one never reaches past
//! the caller's memory. Fields that later releases added are behind methods that take the running
//! version.

#![allow(missing_docs)]

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::transport::version::Version;

#[cfg(test)]
mod tests;

/// Declares structs under their C names, and lists every field for the test against the real headers.
macro_rules! c_structs {
    ($(struct $name:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            #[repr(C)]
            pub struct $name {
                $(pub $field: $type,)*
            }
        )*

        #[cfg(test)]
        const LAYOUTS: &[tests::Layout] = &[$(tests::Layout {
            name: stringify!($name),
            size: size_of::<$name>(),
            fields: &[$((stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>())),*],
        }),*];
    };
}

c_structs! {
    struct fi_info {
        next: *mut fi_info,
        caps: u64,
        mode: u64,
        addr_format: u32,
        src_addrlen: usize,
        dest_addrlen: usize,
        src_addr: *const c_void,
        dest_addr: *const c_void,
        handle: *const c_void,
        tx_attr: *const fi_tx_attr,
        rx_attr: *const fi_rx_attr,
        ep_attr: *const fi_ep_attr,
        domain_attr: *const fi_domain_attr,
        fabric_attr: *const fi_fabric_attr,
    }

    struct fi_tx_attr {
        caps: u64,
        mode: u64,
        op_flags: u64,
        msg_order: u64,
        comp_order: u64,
        inject_size: usize,
    }

    struct fi_rx_attr {
        caps: u64,
        mode: u64,
        op_flags: u64,
        msg_order: u64,
    }

    struct fi_ep_attr {
        r#type: u32,
        protocol: u32,
        protocol_version: u32,
        max_msg_size: usize,
        msg_prefix_size: usize,
        max_order_raw_size: usize,
        max_order_war_size: usize,
        max_order_waw_size: usize,
        mem_tag_format: u64,
        tx_ctx_cnt: usize,
        rx_ctx_cnt: usize,
    }

    struct fi_domain_attr {
        domain: *const c_void,
        name: *const c_char,
    }

    struct fi_fabric_attr {
        fabric: *const c_void,
        name: *const c_char,
        prov_name: *const c_char,
        prov_version: u32,
    }

    struct fid {
        fclass: usize,
        context: *const c_void,
        ops: *const c_void,
    }

    struct fid_nic {
        fid: fid,
        device_attr: *const fi_device_attr,
        bus_attr: *const fi_bus_attr,
        link_attr: *const fi_link_attr,
    }

    struct fi_device_attr {
        name: *const c_char,
    }

    // In C, `attr` is a union whose only member is `pci`.
    struct fi_bus_attr {
        bus_type: u32,
        attr: fi_pci_attr,
    }

    struct fi_pci_attr {
        domain_id: u16,
        bus_id: u8,
        device_id: u8,
        function_id: u8,
    }

    struct fi_link_attr {
        address: *const c_char,
        mtu: usize,
        speed: usize,
        state: u32,
    }

    struct fi_cq_err_entry {
        op_context: *const c_void,
        flags: u64,
        len: usize,
        buf: *const c_void,
        data: u64,
        tag: u64,
        olen: usize,
        err: c_int,
        prov_errno: c_int,
    }
}

const NIC_OFFSET: usize = size_of::<fi_info>();
const API_VERSION_OFFSET: usize = std::mem::offset_of!(fi_fabric_attr, prov_version) + size_of::<u32>();

impl fi_info {
    /// The `nic` field, which exists from libfabric 1.7. A raw pointer comes in because a reference
    /// would not cover the field.
    ///
    /// # Safety
    /// `info` points at an entry laid out by libfabric `library`, which outlives `'a`.
    pub unsafe fn nic<'a>(info: *const Self, library: Version) -> Option<&'a fid_nic> {
        if library < Version::new(1, 7) {
            return None;
        }
        // SAFETY: this release has the field, which is NULL or valid.
        unsafe { info.byte_add(NIC_OFFSET).cast::<*const fid_nic>().read().as_ref() }
    }
}

impl fi_fabric_attr {
    /// The API level that `fi_getinfo` was asked for, which is recorded from libfabric 1.5.
    ///
    /// # Safety
    /// `attr` points at attributes laid out by libfabric `library`.
    pub unsafe fn api_version(attr: *const Self, library: Version) -> Option<Version> {
        if library < Version::new(1, 5) {
            return None;
        }
        // SAFETY: this release has the field.
        let version = unsafe { attr.byte_add(API_VERSION_OFFSET).cast::<u32>().read() };
        (version != 0).then_some(Version(version))
    }
}

/// One of libfabric's names, any of which can be NULL.
///
/// # Safety
/// `name` is NULL or a NUL-terminated string that outlives `'a`.
pub unsafe fn name_bytes<'a>(name: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise, and not NULL.
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes())
}
