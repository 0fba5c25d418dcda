//! What the caller knows about a rank.

use std::ffi::c_char;
use std::str::FromStr;

use super::pointer::{Extensible, optional_str, read_struct};
use crate::base::{Error, Result, parse};
use crate::job::check_rank_count;
use crate::job::{Job, Placement};

/// In nicsel_request.flags: `local_rank` is set.
pub const NICSEL_REQUEST_HAS_LOCAL_RANK: u32 = 1;
/// In nicsel_request.flags: `package_rank` is set.
pub const NICSEL_REQUEST_HAS_PACKAGE_RANK: u32 = 2;
/// In nicsel_request.flags: `accelerator_rank` is set.
pub const NICSEL_REQUEST_HAS_ACCELERATOR_RANK: u32 = 4;
/// For nicsel_request.rails: every NIC that the node uses.
pub const NICSEL_RAILS_ALL: u32 = 0xffff_ffff;
/// For nicsel_request.rails: what falls to the rank when all those are divided among the node's GPUs, or
/// for a rank without a GPU, among the local ranks. Since 1.1.
pub const NICSEL_RAILS_SHARE: u32 = 0xffff_fffe;
const _: () = assert!(NICSEL_RAILS_ALL == Job::RAILS_ALL && NICSEL_RAILS_SHARE == Job::RAILS_SHARE);

/// What the caller knows about a rank. Zero it first: what stays zero or NULL comes from the settings,
/// the launcher's variables and the main thread's affinity. All ranks of a node must set the same fields.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct nicsel_request {
    /// Set to `sizeof(nicsel_request)`.
    pub struct_size: u32,
    /// NICSEL_REQUEST_* bits, for the fields of which 0 is a value.
    pub flags: u32,
    /// The rank's position among the job's ranks on this node, from 0.
    pub local_rank: u32,
    /// How many of the job's ranks are on this node, this one included. It needs `local_rank`.
    pub local_size: u32,
    /// Its position among the local ranks on its socket.
    pub package_rank: u32,
    /// Its position among the ranks that share its GPU. Only the ompi-ofi policy uses it.
    pub accelerator_rank: u32,
    /// How many NICs it wants, NICSEL_RAILS_ALL or NICSEL_RAILS_SHARE. The default is the policy's: 1 under auto.
    pub rails: u32,
    /// Must be zero.
    pub reserved: u32,
    /// Its CPUs by the operating system's numbers: a list such as "0-3,64-67", or "unbound". Since 1.1 also
    /// a mask as hwloc or taskset takes it, such as "0x0000000f", and either after PMIx's "hwloc:".
    pub cpus: *const c_char,
    /// Its GPU: a PCI address, a UUID, "none", or an index in PCI order, which is not a CUDA or HIP
    /// ordinal. A GPU counts for more than CPUs. With NULL, nicsel looks at which GPUs are visible.
    pub gpu: *const c_char,
    /// The `cpus` of all `local_size` ranks, by local rank; a NULL entry is unbound. With this or
    /// `peer_gpus` the balance is always the best, and the rank's own entries replace `cpus` and `gpu`.
    /// A rank that has a GPU needs `peer_gpus` for that; without, it decides by its GPU alone.
    pub peer_cpus: *const *const c_char,
    /// The `gpu` of all `local_size` ranks, by local rank; a NULL entry has none.
    pub peer_gpus: *const *const c_char,
    /// An IP address or GID that it must reach: only ports in that subnet serve, if there are any.
    pub destination: *const c_char,
}

// SAFETY: it is `repr(C)`, and holds only integers and raw pointers.
unsafe impl Extensible for nicsel_request {
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, destination) + size_of::<*const c_char>();
}

/// A field that counts only with its flag. A value without the flag is a slip, not a default.
pub(super) fn flagged(value: u32, flag: u32, name: &str) -> Result<Option<u32>> {
    if flag == 0 && value != 0 {
        return Err(Error::argument(format!("{name} is {value}, but its bit in flags is not set")));
    }
    Ok((flag != 0).then_some(value))
}

/// # Safety
/// `text` is NULL or a C string.
unsafe fn parsed<T: FromStr<Err = Error>>(text: *const c_char, name: &str) -> Result<Option<T>> {
    // SAFETY: the caller's promise.
    unsafe { optional_str(text, name) }?.map(str::parse).transpose().map_err(|error: Error| error.about(name))
}

/// One rank's request.
///
/// # Safety
/// `request` is NULL, or as the header describes it.
pub(super) unsafe fn job(request: *const nicsel_request) -> Result<Job> {
    if request.is_null() {
        return Ok(Job::default());
    }
    // SAFETY: the caller's promise.
    let job = unsafe { node_job(request) }?;
    // Rank 0 is the one on which a forgotten flag would otherwise go unseen.
    if job.local_size.is_some() && job.local_rank.is_none() {
        return Err(Error::argument("request->local_size is set, but NICSEL_REQUEST_HAS_LOCAL_RANK is not"));
    }
    Ok(job)
}

/// The same for the whole node, which needs no local rank.
///
/// # Safety
/// As for [`job`].
pub(super) unsafe fn node_job(request: *const nicsel_request) -> Result<Job> {
    // SAFETY: the caller's promise.
    let request = unsafe { read_struct(request, "request") }?;
    let nicsel_request { flags, reserved, .. } = request;
    let known =
        NICSEL_REQUEST_HAS_LOCAL_RANK | NICSEL_REQUEST_HAS_PACKAGE_RANK | NICSEL_REQUEST_HAS_ACCELERATOR_RANK;
    if flags & !known != 0 || reserved != 0 {
        return Err(Error::argument(format!(
            "request has flags {flags:#x} and reserved {reserved}, which this library does not know"
        )));
    }
    // SAFETY: the caller's promise covers the strings and arrays in the request.
    let (placement, peers, destination) = unsafe {
        let placement = Placement {
            binding: parsed(request.cpus, "request->cpus")?,
            gpu: parsed(request.gpu, "request->gpu")?,
            ..Placement::default()
        };
        (placement, peers(&request)?, optional_str(request.destination, "request->destination")?)
    };
    Ok(Job {
        local_rank: flagged(
            request.local_rank,
            flags & NICSEL_REQUEST_HAS_LOCAL_RANK,
            "request->local_rank",
        )?,
        local_size: Some(request.local_size).filter(|&size| size > 0),
        package_rank: flagged(
            request.package_rank,
            flags & NICSEL_REQUEST_HAS_PACKAGE_RANK,
            "request->package_rank",
        )?,
        accelerator_rank: flagged(
            request.accelerator_rank,
            flags & NICSEL_REQUEST_HAS_ACCELERATOR_RANK,
            "request->accelerator_rank",
        )?,
        job_rank: None,
        placement,
        peers,
        destination: destination
            .map(parse::address)
            .transpose()
            .map_err(|error| error.about("request->destination"))?,
        rails: Some(request.rails).filter(|&rails| rails > 0),
        ..Job::default()
    })
}

/// # Safety
/// Each of the two arrays is NULL or has `local_size` entries, each NULL or a C string.
unsafe fn peers(request: &nicsel_request) -> Result<Vec<Placement>> {
    if request.peer_cpus.is_null() && request.peer_gpus.is_null() {
        return Ok(Vec::new());
    }
    check_rank_count(request.local_size)
        .map_err(|error| error.about("request->local_size, the length of the peers' arrays"))?;
    // SAFETY: the caller's promise.
    let peer = |rank: usize| unsafe {
        let entry =
            |array: *const *const c_char| if array.is_null() { std::ptr::null() } else { *array.add(rank) };
        Ok(Placement {
            binding: parsed(entry(request.peer_cpus), &format!("request->peer_cpus[{rank}]"))?,
            gpu: parsed(entry(request.peer_gpus), &format!("request->peer_gpus[{rank}]"))?,
            ..Placement::default()
        })
    };
    (0..request.local_size as usize).map(peer).collect()
}
