//! The API level to request, and the offsets of `FI_MSG_PREFIX`. The per-message functions are C:
//! see abi/inline.h.

use super::guard;
use super::pointer::{Extensible, null_argument, write_struct};
use super::status::nicsel_status;
use crate::base::Result;
use crate::edge::fi_abi::{fi_fabric_attr, fi_info, name_bytes};
use crate::transport::prefix::{Endpoint, Framing};
use crate::transport::version::Version;

/// How one libfabric endpoint wants its message buffers laid out. Plain data: copy and share it freely.
///
/// A buffer is `payload_offset` bytes for the provider, then the payload, in both directions and on
/// every version. nicsel_send_prepare() and its siblings apply the other fields. RMA and atomics
/// take no prefix.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct nicsel_prefix {
    /// Set to `sizeof(nicsel_prefix)` before nicsel_prefix_init().
    pub struct_size: u32,
    /// Written as zero.
    pub reserved: u32,
    /// From the start of a buffer to its payload. Zero where no prefix is in use.
    pub payload_offset: usize,
    /// From the start of a buffer to the pointer that a send or an inject takes.
    pub send_offset: usize,
    /// What the length of a send or an inject counts besides the payload.
    pub send_overhead: usize,
    /// From the start of a buffer to the pointer that a receive takes.
    pub recv_offset: usize,
    /// What the length of a receive counts besides the room for the payload.
    pub recv_overhead: usize,
    /// What the `len` of a receive completion counts besides the payload.
    pub completion_overhead: usize,
    /// The largest payload of a send. Adding `payload_offset` to it cannot overflow.
    pub max_payload: usize,
    /// The largest payload of an inject.
    pub max_inject_payload: usize,
}

// SAFETY: repr(C), and all integers.
unsafe impl Extensible for nicsel_prefix {
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, max_inject_payload) + size_of::<usize>();
}

impl From<Framing> for nicsel_prefix {
    fn from(framing: Framing) -> Self {
        Self {
            struct_size: size_of::<Self>() as u32,
            reserved: 0,
            payload_offset: framing.room,
            send_offset: framing.room - framing.send_overhead,
            send_overhead: framing.send_overhead,
            recv_offset: framing.room - framing.recv_overhead,
            recv_overhead: framing.recv_overhead,
            completion_overhead: framing.completion_overhead,
            max_payload: framing.max_payload,
            max_inject_payload: framing.max_inject_payload,
        }
    }
}

/// Choose the API version to pass to fi_getinfo(): the compiled one, raised to 1.1, but never newer
/// than the running library.
///
/// @param compiled_version  `FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)`, or the newest API that
///                          the caller is written for.
/// @param fi_version        The result of fi_version().
/// @param[out] api_version  Written on success only.
/// @return NICSEL_OK, or NICSEL_ERR_ARGUMENT for NULL or a version before 1.0.
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_fi_version_choose(
    compiled_version: u32,
    fi_version: u32,
    api_version: *mut u32,
) -> nicsel_status {
    guard::status(|| {
        if api_version.is_null() {
            return Err(null_argument("api_version"));
        }
        let chosen = Version::to_request(Version(compiled_version), Version(fi_version))?;
        // SAFETY: not NULL, so the caller's to write.
        unsafe { api_version.write(chosen.0) };
        Ok(nicsel_status::NICSEL_OK)
    })
}

/// Work out an endpoint's buffer layout, once. It also serves endpoints that use no prefix.
///
/// @param info        The entry from fi_getinfo() that the endpoint is opened with. Read during the
///                    call only.
/// @param fi_version  The result of fi_version(), not the API version that was requested.
/// @param[out] prefix Set `struct_size` first. Written on success only; there is nothing to free.
/// @return NICSEL_OK; NICSEL_ERR_ARGUMENT for a NULL argument, attribute or provider name, sizes that
///         contradict each other, or a version before 1.0; NICSEL_ERR_UNSUPPORTED for a major version
///         of libfabric that is newer than this library knows, and for a reliable endpoint of efa
///         that has a prefix: do not offer FI_MSG_PREFIX in its hints.
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_prefix_init(
    info: *const fi_info,
    fi_version: u32,
    prefix: *mut nicsel_prefix,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the caller passes NULL or an entry from that library.
        let framing = unsafe { read_endpoint(info, Version::of_library(fi_version)?) }?.framing()?;
        // SAFETY: the caller passes NULL or `struct_size` writable bytes.
        unsafe { write_struct(prefix, "prefix", framing.into()) }?;
        Ok(nicsel_status::NICSEL_OK)
    })
}

/// # Safety
/// `info` is NULL or an entry laid out by libfabric `library`, which outlives `'a`.
unsafe fn read_endpoint<'a>(info: *const fi_info, library: Version) -> Result<Endpoint<'a>> {
    // SAFETY: every pointer in such an entry is NULL or valid, and each is checked before use.
    unsafe {
        let info = info.as_ref().ok_or_else(|| null_argument("info"))?;
        let tx = info.tx_attr.as_ref().ok_or_else(|| null_argument("info->tx_attr"))?;
        let rx = info.rx_attr.as_ref().ok_or_else(|| null_argument("info->rx_attr"))?;
        let ep = info.ep_attr.as_ref().ok_or_else(|| null_argument("info->ep_attr"))?;
        let fabric = info.fabric_attr.as_ref().ok_or_else(|| null_argument("info->fabric_attr"))?;
        Ok(Endpoint {
            library,
            requested: fi_fabric_attr::api_version(info.fabric_attr, library),
            provider: name_bytes(fabric.prov_name)
                .ok_or_else(|| null_argument("info->fabric_attr->prov_name"))?,
            ep_type: ep.r#type,
            mode: info.mode,
            tx_mode: tx.mode,
            rx_mode: rx.mode,
            msg_prefix_size: ep.msg_prefix_size,
            max_msg_size: ep.max_msg_size,
            inject_size: tx.inject_size,
        })
    }
}
