//! What a failed completion means, and what to do about it. Nothing here allocates or can panic.

mod cxi;
mod efa;

use std::ffi::CStr;

use super::constants::*;

/// What a failed completion calls for. `nicsel_fault` in the C header says more of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// The operation succeeded.
    Success,
    /// The code is unknown.
    Unknown,
    /// A receive ended without a message.
    Repost,
    /// Nothing was delivered, and the endpoint is sound.
    Retry,
    /// The operation was cancelled or flushed.
    Cancelled,
    /// The message did not fit the receive.
    Truncated,
    /// The connection to one peer is broken.
    PeerLost,
    /// This process's request is at fault.
    Local,
    /// The device, the queue or the data cannot be trusted.
    Fatal,
    /// A peek found no message.
    NoMatch,
    /// A message came from an unknown address.
    NewSender,
}

/// A class, and a sentence with the likely cause.
pub type Diagnosis = (Class, &'static CStr);

/// The fields of an `fi_cq_err_entry` that decide its class.
#[derive(Clone, Copy, Debug)]
pub struct ErrorEntry {
    /// The operation's flags.
    pub flags: u64,
    /// libfabric's code.
    pub err: i32,
    /// The provider's own code.
    pub prov_errno: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Send,
    Receive,
    OneSided,
    Unstated,
}

impl ErrorEntry {
    fn operation(self) -> Operation {
        let has = |bits| self.flags & bits != 0;
        if has(FI_RMA | FI_ATOMIC) && !has(FI_MSG | FI_TAGGED) {
            return Operation::OneSided;
        }
        match (has(FI_SEND), has(FI_RECV)) {
            (true, false) => Operation::Send,
            (false, true) => Operation::Receive,
            _ => Operation::Unstated,
        }
    }
}

/// 1 for an entry, 0 for none, or the failure. usnic 1.0 returned the entry's size, and 0 for none.
pub(crate) fn entries_read(readerr_result: isize) -> isize {
    if readerr_result == -(FI_EAGAIN as isize) { 0 } else { readerr_result.min(1) }
}

/// Classifies an entry from `fi_cq_readerr`. `provider` is the endpoint's `prov_name`.
pub fn of_error_entry(provider: &[u8], entry: ErrorEntry) -> Diagnosis {
    let by_provider = match provider {
        b"usnic" => of_usnic(entry),
        // rxm passes on the codes of the verbs queue beneath it.
        b"verbs" | b"verbs;ofi_rxm" => of_verbs(entry),
        b"efa" => efa::of_status(entry.prov_errno),
        b"cxi" if entry.err == FI_EIO => cxi::of_return_code(entry.prov_errno),
        _ => None,
    };
    by_provider.unwrap_or_else(|| of_code(entry.err, entry.operation()))
}

/// Whether a failure may be the fault of a port, a cable or a switch. A peer that refuses a request has been reached,
/// and a queue that overruns is the caller's own. Those share a class with faults of the path, so the sentence tells.
pub(crate) fn may_be_the_paths(class: Class, cause: &CStr) -> bool {
    let refusals = [
        IBV_WC_RNR_RETRY_EXC_ERR,
        IBV_WC_REM_ACCESS_ERR,
        IBV_WC_REM_INV_REQ_ERR,
        IBV_WC_REM_OP_ERR,
        IBV_WC_REM_ABORT_ERR,
        IBV_WC_BAD_RESP_ERR,
    ];
    let of_libfabric =
        [FI_ECONNREFUSED, FI_EOVERRUN, FI_ETRUNC].map(|code| of_code(code, Operation::OneSided));
    let mut mistakes = (refusals.map(of_wc_status).into_iter().chain(of_libfabric))
        .chain(efa::REFUSALS.into_iter().filter_map(efa::of_status))
        .chain(cxi::REFUSALS.into_iter().filter_map(cxi::of_return_code));
    matches!(class, Class::PeerLost | Class::Fatal | Class::Unknown)
        && !mistakes.any(|(_, sentence)| sentence == cause)
}

/// Before libfabric 1.2 `err` is always `FI_EIO`, so `prov_errno` decides.
fn of_usnic(entry: ErrorEntry) -> Option<Diagnosis> {
    let operation = entry.operation();
    let is_datagram_receive =
        entry.flags & FI_TAGGED == 0 && matches!(operation, Operation::Receive | Operation::Unstated);
    match entry.prov_errno {
        0 => None,
        FI_ECRC | FI_ETRUNC if is_datagram_receive => Some((
            Class::Repost,
            c"A packet arrived damaged or cut short; if that is frequent, check the cable and that MTUs match.",
        )),
        code => Some(of_code(code, operation)),
    }
}

/// verbs has two values of `err` for every `ibv_wc_status`, and keeps the status in `prov_errno`.
fn of_verbs(entry: ErrorEntry) -> Option<Diagnosis> {
    let status = entry.prov_errno;
    let err_of_status = if status == IBV_WC_WR_FLUSH_ERR { FI_ECANCELED } else { FI_EIO };
    (status > IBV_WC_SUCCESS && entry.err == err_of_status).then(|| of_wc_status(status))
}

#[rustfmt::skip]
fn of_code(code: i32, operation: Operation) -> Diagnosis {
    use Class::*;
    use Operation::*;
    match (code, operation) {
        (FI_ECANCELED, _) =>
            (Cancelled, c"The operation was cancelled, by fi_cancel or because its endpoint closed."),
        (FI_ETRUNC, Receive | Unstated) =>
            (Truncated, c"The message was longer than the receive buffer; the two sides disagree on its size."),
        (FI_ETRUNC, Send) =>
            (Truncated, c"The peer's receive buffer was too short; the two sides disagree on the size."),
        (FI_ETRUNC, OneSided) =>
            (Fatal, c"A one-sided transfer was cut short, so the target's contents are undefined."),
        (FI_ENOMSG, Receive | Unstated) =>
            (NoMatch, c"A peek found no matching message."),
        (FI_EADDRNOTAVAIL, Receive) =>
            (NewSender, c"The data arrived, from a sender that is not in the address vector."),
        (FI_EAGAIN, Receive) =>
            (Repost, c"The provider was briefly short of resources and gave the receive buffer back."),
        (FI_EAGAIN, Send | OneSided | Unstated) =>
            (Retry, c"The provider was briefly short of resources."),
        (FI_ENORX, Send | OneSided | Unstated) =>
            (Retry, c"The peer had no receive posted; it is slow, or posts too few."),
        (FI_ETIMEDOUT | FI_EHOSTUNREACH | FI_ENETUNREACH | FI_EHOSTDOWN, _) | (FI_EADDRNOTAVAIL, Send | OneSided) =>
            (PeerLost, c"The peer cannot be reached; unless it is down, check the port, GID and subnet of both ends."),
        (FI_ECONNREFUSED, _) =>
            (PeerLost, c"The peer refused the connection; it has exited, or its address is stale."),
        (FI_ECONNRESET | FI_ECONNABORTED | FI_ENOTCONN | FI_ESHUTDOWN, _) =>
            (PeerLost, c"The connection closed; the peer has probably exited."),
        (FI_EIO | FI_EREMOTEIO, _) =>
            (PeerLost, c"The transfer failed on the way or at the peer, which has probably exited or lost its link."),
        (FI_EFIREWALLADDR, _) =>
            (PeerLost, c"The peer is behind a firewall, so it must be the one to connect."),
        (FI_EACCES | FI_EFAULT | FI_ENOKEY | FI_EKEYREJECTED, _) =>
            (Local, c"Access to memory was refused; check the buffer's registration, key and bounds."),
        (FI_EMSGSIZE | FI_ETOOSMALL, _) =>
            (Local, c"A length is outside the endpoint's limits; check it against max_msg_size and the prefix."),
        (FI_EINVAL | FI_EBADFLAGS | FI_ENOSYS | FI_EOPNOTSUPP, _) =>
            (Local, c"The provider rejected the operation; check its flags against the endpoint's capabilities."),
        (FI_EOPBADSTATE | FI_EDOMAIN | FI_ENOEQ | FI_ENOCQ | FI_ENOAV, _) =>
            (Local, c"The endpoint is not ready; check that it is bound to its queues and enabled."),
        (FI_ENOMEM | FI_ENOBUFS | FI_ENOSPC | FI_ENOMR, _) =>
            (Local, c"Memory or registrations ran out; check the locked-memory limit (ulimit -l)."),
        (FI_ENETDOWN | FI_ENODEV, _) =>
            (Fatal, c"The local port went down or the device was removed."),
        (FI_EOVERRUN, _) =>
            (Fatal, c"The completion queue overran and lost entries; enlarge it or read it more often."),
        (FI_ECRC, _) =>
            (Fatal, c"Data failed its checksum and the provider did not recover it; check the cable and adapter."),
        (FI_EOTHER, _) =>
            (Fatal, c"The provider failed without naming a cause; see fi_cq_strerror and the kernel log."),
        _ =>
            (Unknown, c"nicsel does not know this error code on this operation; see fi_cq_strerror."),
    }
}

/// Classifies an `ibv_wc_status`. Any failure stops a connected queue pair, so no status is a `Retry`, `Repost` or `Truncated`.
#[rustfmt::skip]
pub fn of_wc_status(status: i32) -> Diagnosis {
    use Class::*;
    match status {
        IBV_WC_SUCCESS =>
            (Success, c"The operation succeeded."),
        IBV_WC_WR_FLUSH_ERR =>
            (Cancelled, c"The request was flushed from a stopped queue pair; an earlier error or a shutdown is the cause."),
        IBV_WC_RETRY_EXC_ERR =>
            (PeerLost, c"Retry exceeded: the peer never answered; unless it exited, check the port, GID and subnet of both ends."),
        IBV_WC_RNR_RETRY_EXC_ERR =>
            (PeerLost, c"Receiver-not-ready retry exceeded: the peer had no receive posted; post more, or raise rnr_retry."),
        IBV_WC_RESP_TIMEOUT_ERR =>
            (PeerLost, c"The peer's response timed out; unless it exited, check the path to it."),
        IBV_WC_REM_ACCESS_ERR =>
            (PeerLost, c"The peer refused access to its memory; check the rkey, the bounds and the region's access flags."),
        IBV_WC_REM_INV_REQ_ERR | IBV_WC_REM_INV_RD_REQ_ERR =>
            (PeerLost, c"The peer found the request invalid; check its receive size and its queue pair's access flags."),
        IBV_WC_REM_OP_ERR =>
            (PeerLost, c"The peer could not complete the operation; its own completion queue has the reason."),
        IBV_WC_REM_ABORT_ERR =>
            (PeerLost, c"The peer aborted the operation; it is probably shutting down."),
        IBV_WC_BAD_RESP_ERR =>
            (PeerLost, c"The peer's response did not fit the request; check that the queue pairs are connected to each other."),
        IBV_WC_LOC_LEN_ERR =>
            (Local, c"A message was longer than the receive buffer, or than the port allows."),
        IBV_WC_LOC_QP_OP_ERR =>
            (Local, c"The request does not fit the queue pair; Soft-RoCE also says so for a bad lkey, a short receive or its own link going down."),
        IBV_WC_LOC_PROT_ERR =>
            (Local, c"A local buffer is not registered for this use; check the lkey, the bounds and the protection domain."),
        IBV_WC_LOC_ACCESS_ERR =>
            (Local, c"An incoming write reached a local region that does not allow it; check the access flags."),
        IBV_WC_MW_BIND_ERR =>
            (Local, c"A memory window could not be bound; check the region's bounds and access flags."),
        IBV_WC_LOC_EEC_OP_ERR | IBV_WC_LOC_RDD_VIOL_ERR | IBV_WC_INV_EECN_ERR | IBV_WC_INV_EEC_STATE_ERR =>
            (Local, c"A reliable-datagram request names an invalid end-to-end context or domain."),
        IBV_WC_TM_ERR =>
            (Local, c"A tag-matching operation failed; check that the tag list is in step with the adapter."),
        IBV_WC_TM_RNDV_INCOMPLETE =>
            (Local, c"The adapter matched a tag but left the rendezvous to software; the buffer may be too short."),
        IBV_WC_FATAL_ERR | IBV_WC_GENERAL_ERR =>
            (Fatal, c"The adapter or its driver failed; see vendor_err and the kernel log."),
        _ =>
            (Unknown, c"nicsel does not know this ibv_wc_status; see ibv_wc_status_str."),
    }
}
