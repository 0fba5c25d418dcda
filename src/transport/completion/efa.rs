//! efa's `prov_errno`, which from libfabric 1.16 is the device's own status.
//!
//! `err` says less: at first it was `FI_EIO` for every status, and later `FI_EINVAL` for faults on either side.

use super::{Class, Diagnosis};

// `enum efa_io_comp_status`, which no installed header has.
const FLUSHED: i32 = 1;
const QP_INTERNAL_ERROR: i32 = 2;
const UNSUPPORTED_OP: i32 = 3;
const INVALID_AH: i32 = 4;
const INVALID_LKEY: i32 = 5;
const LOCAL_BAD_LENGTH: i32 = 6;
const REMOTE_BAD_ADDRESS: i32 = 7;
const REMOTE_BAD_LENGTH: i32 = 11;
const REMOTE_FEATURE_MISMATCH: i32 = 18;
// The provider's own codes start at 4096.
const PEER_ABORTED: i32 = 4127;

/// The statuses in which the peer has answered.
pub(super) const REFUSALS: [i32; 3] = [REMOTE_BAD_ADDRESS, REMOTE_BAD_LENGTH, REMOTE_FEATURE_MISMATCH];

/// `None` where `err` is right on every release.
#[rustfmt::skip]
pub(super) fn of_status(status: i32) -> Option<Diagnosis> {
    use Class::*;
    Some(match status {
        FLUSHED =>
            (Cancelled, c"The request was flushed because its queue pair was destroyed."),
        QP_INTERNAL_ERROR =>
            (Fatal, c"The queue pair failed inside the device; see the kernel log."),
        UNSUPPORTED_OP =>
            (Local, c"The device does not support this operation; not every EFA device can read and write remote memory."),
        INVALID_AH =>
            (Local, c"The destination's address handle is not valid; check that it is still in the address vector."),
        INVALID_LKEY =>
            (Local, c"A local buffer is not registered for this use; check its descriptor, bounds and access flags."),
        LOCAL_BAD_LENGTH =>
            (Local, c"The message is longer than the device or the buffer allows."),
        REMOTE_BAD_ADDRESS =>
            (PeerLost, c"The peer refused access to its memory; unless it exited, check the remote key, bounds and access flags."),
        REMOTE_BAD_LENGTH =>
            (PeerLost, c"The peer's receive buffer was too short; the two sides disagree on the size."),
        REMOTE_FEATURE_MISMATCH =>
            (PeerLost, c"The peer's queue pair lacks a feature that the operation needs; check that both ends are set up alike."),
        PEER_ABORTED =>
            (Cancelled, c"The peer aborted the transfer: it closed its memory registration or its endpoint meanwhile."),
        _ => return None,
    })
}
