//! Numbers from the headers of libfabric and libibverbs.

/// Declares constants under their C names, and lists them for the test against the real headers.
macro_rules! c_constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(#[doc = concat!("`", stringify!($name), "`.")] pub const $name: $type = $value;)*

        #[cfg(test)]
        pub(crate) const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $name as u64)),*];
    };
}

c_constants! {
    FI_SOCKADDR: u32 = 1;
    FI_SOCKADDR_IN: u32 = 2;
    FI_SOCKADDR_IN6: u32 = 3;
    FI_BUS_PCI: u32 = 1;
    FI_LINK_DOWN: u32 = 1;
    FI_EP_DGRAM: u32 = 2;
    FI_PROV_ATTR_ONLY: u64 = 1 << 54;
    FI_MSG_PREFIX: u64 = 1 << 58;

    FI_MSG: u64 = 1 << 1;
    FI_RMA: u64 = 1 << 2;
    FI_TAGGED: u64 = 1 << 3;
    FI_ATOMIC: u64 = 1 << 4;
    FI_RECV: u64 = 1 << 10;
    FI_SEND: u64 = 1 << 11;

    FI_EIO: i32 = libc::EIO;
    FI_EAGAIN: i32 = libc::EAGAIN;
    FI_ENOMEM: i32 = libc::ENOMEM;
    FI_EACCES: i32 = libc::EACCES;
    FI_EFAULT: i32 = libc::EFAULT;
    FI_ENODEV: i32 = libc::ENODEV;
    FI_EINVAL: i32 = libc::EINVAL;
    FI_ENOSPC: i32 = libc::ENOSPC;
    FI_ENOSYS: i32 = libc::ENOSYS;
    FI_ENOMSG: i32 = libc::ENOMSG;
    FI_ENODATA: i32 = libc::ENODATA;
    FI_EMSGSIZE: i32 = libc::EMSGSIZE;
    FI_EOPNOTSUPP: i32 = libc::EOPNOTSUPP;
    FI_EADDRNOTAVAIL: i32 = libc::EADDRNOTAVAIL;
    FI_ENETDOWN: i32 = libc::ENETDOWN;
    FI_ENETUNREACH: i32 = libc::ENETUNREACH;
    FI_ECONNABORTED: i32 = libc::ECONNABORTED;
    FI_ECONNRESET: i32 = libc::ECONNRESET;
    FI_ENOBUFS: i32 = libc::ENOBUFS;
    FI_ENOTCONN: i32 = libc::ENOTCONN;
    FI_ESHUTDOWN: i32 = libc::ESHUTDOWN;
    FI_ETIMEDOUT: i32 = libc::ETIMEDOUT;
    FI_ECONNREFUSED: i32 = libc::ECONNREFUSED;
    FI_EHOSTDOWN: i32 = libc::EHOSTDOWN;
    FI_EHOSTUNREACH: i32 = libc::EHOSTUNREACH;
    FI_EREMOTEIO: i32 = libc::EREMOTEIO;
    FI_ECANCELED: i32 = libc::ECANCELED;
    FI_EKEYREJECTED: i32 = libc::EKEYREJECTED;
    FI_EOTHER: i32 = 256;
    FI_ETOOSMALL: i32 = 257;
    FI_EOPBADSTATE: i32 = 258;
    FI_EBADFLAGS: i32 = 260;
    FI_ENOEQ: i32 = 261;
    FI_EDOMAIN: i32 = 262;
    FI_ENOCQ: i32 = 263;
    FI_ECRC: i32 = 264;
    FI_ETRUNC: i32 = 265;
    FI_ENOKEY: i32 = 266;
    FI_ENOAV: i32 = 267;
    FI_EOVERRUN: i32 = 268;
    FI_ENORX: i32 = 269;

    IBV_ACCESS_LOCAL_WRITE: i32 = 1;
    IBV_QPT_UD: i32 = 4;
    IBV_QPS_RESET: i32 = 0;
    IBV_QPS_INIT: i32 = 1;
    IBV_QPS_RTR: i32 = 2;
    IBV_QPS_RTS: i32 = 3;
    IBV_QP_STATE: i32 = 1;
    IBV_QP_PKEY_INDEX: i32 = 1 << 4;
    IBV_QP_PORT: i32 = 1 << 5;
    IBV_QP_QKEY: i32 = 1 << 6;
    IBV_QP_SQ_PSN: i32 = 1 << 16;
    IBV_WR_SEND: i32 = 2;
    IBV_SEND_SIGNALED: i32 = 1 << 1;

    IBV_WC_SUCCESS: i32 = 0;
    IBV_WC_LOC_LEN_ERR: i32 = 1;
    IBV_WC_LOC_QP_OP_ERR: i32 = 2;
    IBV_WC_LOC_EEC_OP_ERR: i32 = 3;
    IBV_WC_LOC_PROT_ERR: i32 = 4;
    IBV_WC_WR_FLUSH_ERR: i32 = 5;
    IBV_WC_MW_BIND_ERR: i32 = 6;
    IBV_WC_BAD_RESP_ERR: i32 = 7;
    IBV_WC_LOC_ACCESS_ERR: i32 = 8;
    IBV_WC_REM_INV_REQ_ERR: i32 = 9;
    IBV_WC_REM_ACCESS_ERR: i32 = 10;
    IBV_WC_REM_OP_ERR: i32 = 11;
    IBV_WC_RETRY_EXC_ERR: i32 = 12;
    IBV_WC_RNR_RETRY_EXC_ERR: i32 = 13;
    IBV_WC_LOC_RDD_VIOL_ERR: i32 = 14;
    IBV_WC_REM_INV_RD_REQ_ERR: i32 = 15;
    IBV_WC_REM_ABORT_ERR: i32 = 16;
    IBV_WC_INV_EECN_ERR: i32 = 17;
    IBV_WC_INV_EEC_STATE_ERR: i32 = 18;
    IBV_WC_FATAL_ERR: i32 = 19;
    IBV_WC_RESP_TIMEOUT_ERR: i32 = 20;
    IBV_WC_GENERAL_ERR: i32 = 21;
    IBV_WC_TM_ERR: i32 = 22;
    IBV_WC_TM_RNDV_INCOMPLETE: i32 = 23;
}

/// From libfabric 1.20, so the 1.17 headers cannot confirm it.
pub const FI_ENOMR: i32 = 270;
/// From libfabric 2.2.
pub const FI_EFIREWALLADDR: i32 = 271;
/// The flags with which libfabric's providers ask for each other. No installed header has them.
pub const OFI_PRIVATE_FLAGS: u64 = 0b1111 << 58;
