//! The C calls that take no handle: versions, prefixes and completions.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::mem::zeroed;
use std::ptr::null;

use arbitrary::Arbitrary;
use nicsel::capi::completion::*;
use nicsel::capi::prefix::*;
use nicsel::capi::status::nicsel_status::{self, NICSEL_OK};
use nicsel::capi::status::nicsel_version;
use nicsel::edge::constants::FI_MSG_PREFIX;
use nicsel::edge::fi_abi::{fi_cq_err_entry, fi_ep_attr, fi_fabric_attr, fi_info, fi_rx_attr, fi_tx_attr};

const PROVIDERS: [&CStr; 6] = [c"usnic", c"verbs", c"verbs;ofi_rxm", c"efa", c"cxi", c"tcp"];

#[derive(Arbitrary)]
pub enum Call {
    Versions {
        compiled: Version,
        running: Version,
    },
    Prefix {
        provider: u8,
        library: Version,
        requested: Version,
        ep_type: u8,
        modes: [bool; 3],
        sizes: [usize; 3],
    },
    Failure {
        provider: u8,
        flags: u64,
        err: i16,
        prov_errno: i16,
        readerr: isize,
    },
}

#[derive(Arbitrary)]
pub struct Version(u8, u8);

impl Version {
    fn packed(&self) -> u32 {
        u32::from(self.0 % 4) << 16 | u32::from(self.1 % 24)
    }
}

fn provider_name(pick: u8) -> *const c_char {
    PROVIDERS.get(usize::from(pick) % (PROVIDERS.len() + 1)).map_or(null(), |name| name.as_ptr())
}

pub fn perform(call: &Call) -> nicsel_status {
    // SAFETY: zero is a value of each struct, and every pointer is NULL or into something that outlives its call.
    unsafe {
        match call {
            Call::Versions { compiled, running } => {
                assert!(!CStr::from_ptr(nicsel_version()).is_empty());
                let mut chosen = 0;
                let status = nicsel_fi_version_choose(compiled.packed(), running.packed(), &mut chosen);
                assert!(chosen <= running.packed());
                status
            }
            Call::Prefix { provider, library, requested, ep_type, modes, sizes } => {
                let [mode, tx_mode, rx_mode] = modes.map(|is_set| if is_set { FI_MSG_PREFIX } else { 0 });
                let [msg_prefix_size, max_msg_size, inject_size] = *sizes;
                let tx = fi_tx_attr { mode: tx_mode, inject_size, ..zeroed() };
                let rx = fi_rx_attr { mode: rx_mode, ..zeroed() };
                let ep =
                    fi_ep_attr { r#type: u32::from(ep_type % 4), msg_prefix_size, max_msg_size, ..zeroed() };
                let mut fabric = fi_fabric_attr { prov_name: provider_name(*provider), ..zeroed() };
                // `api_version` comes after the last field that is declared, in its padding.
                let fabric = &raw mut fabric;
                (&raw mut (*fabric).prov_version).add(1).write(requested.packed());
                let info = fi_info {
                    mode,
                    tx_attr: &tx,
                    rx_attr: &rx,
                    ep_attr: &ep,
                    fabric_attr: fabric,
                    ..zeroed()
                };
                let mut prefix = nicsel_prefix { struct_size: size_of::<nicsel_prefix>() as u32, ..zeroed() };
                let status = nicsel_prefix_init(&info, library.packed(), &mut prefix);
                assert!(prefix.max_payload.checked_add(prefix.payload_offset).is_some());
                status
            }
            &Call::Failure { provider, flags, err, prov_errno, readerr } => {
                let entry =
                    fi_cq_err_entry { flags, err: err.into(), prov_errno: prov_errno.into(), ..zeroed() };
                let mut causes = [null(); 2];
                nicsel_cq_error_classify(provider_name(provider), &entry, &mut causes[0]);
                nicsel_wc_status_classify(prov_errno.into(), &mut causes[1]);
                assert!(causes.iter().all(|&cause| CStr::from_ptr(cause).to_bytes().ends_with(b".")));
                assert!(nicsel_readerr_normalize(readerr) <= 1);
                NICSEL_OK
            }
        }
    }
}
