//! cxi's `prov_errno`, which is the NIC's return code. The provider reports nearly all as `FI_EIO`.

use super::{Class, Diagnosis};

// Cassini's `enum c_return_code`, which libfabric's headers lack.
const PERM_VIOLATION: i32 = 5;
const OP_VIOLATION: i32 = 6;
const UNCOR: i32 = 9;
const UNCOR_TRNSNT: i32 = 10;
const ENTRY_NOT_FOUND: i32 = 18;
const PTLTE_NOT_FOUND: i32 = 26;
const INVALID_AC: i32 = 33;
const PAGE_PERM_ERROR: i32 = 34;
const ATS_ERROR: i32 = 35;
const NO_TRANSLATION: i32 = 36;
const PAGE_REQ_ERROR: i32 = 37;
const PCIE_ERROR_POISONED: i32 = 38;
const PCIE_UNSUCCESS_CMPL: i32 = 39;
const AMO_INVAL_OP_ERROR: i32 = 40;
const AMO_ALIGN_ERROR: i32 = 41;
const AMO_FP_INVALID: i32 = 42;
const AMO_FP_INEXACT: i32 = 45;
const ILLEGAL_OP: i32 = 46;
const CMD_ALIGN_ERROR: i32 = 49;
const CMD_INVALID_ARG: i32 = 50;
const ADDR_OUT_OF_RANGE: i32 = 52;
const AMO_LENGTH_ERROR: i32 = 58;
const PKTBUF_ERROR: i32 = 59;

/// Codes in which the peer has answered, one for each sentence.
pub(super) const REFUSALS: [i32; 2] = [PERM_VIOLATION, ENTRY_NOT_FOUND];

/// `None` for a failure on the way or at the peer, which is what `FI_EIO` means.
#[rustfmt::skip]
pub(super) fn of_return_code(code: i32) -> Option<Diagnosis> {
    use Class::*;
    Some(match code {
        PERM_VIOLATION | OP_VIOLATION =>
            (PeerLost, c"The peer refused access to its memory; check the region's access flags."),
        ENTRY_NOT_FOUND | PTLTE_NOT_FOUND =>
            (PeerLost, c"The peer has no such endpoint, region or receive; unless it exited, check the address and remote key."),
        INVALID_AC | PAGE_PERM_ERROR | ATS_ERROR | NO_TRANSLATION | PAGE_REQ_ERROR | ADDR_OUT_OF_RANGE =>
            (Local, c"The NIC could not reach a buffer; check that it is still mapped and registered, here and then at the peer."),
        AMO_INVAL_OP_ERROR | AMO_ALIGN_ERROR | AMO_LENGTH_ERROR | AMO_FP_INVALID..=AMO_FP_INEXACT =>
            (Local, c"An atomic operation failed; check its type, alignment and operands."),
        ILLEGAL_OP | CMD_ALIGN_ERROR | CMD_INVALID_ARG =>
            (Local, c"The NIC rejected the command; check the operation against the endpoint's capabilities."),
        UNCOR | UNCOR_TRNSNT | PCIE_ERROR_POISONED | PCIE_UNSUCCESS_CMPL | PKTBUF_ERROR =>
            (Fatal, c"The NIC or its PCIe link had an error that it could not correct; see the kernel log."),
        _ => return None,
    })
}
