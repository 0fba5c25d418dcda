//! The structs of libibverbs that nicsel uses. They have only ever grown at the end.

#![allow(missing_docs, non_camel_case_types)]

use std::ffi::{c_int, c_uint, c_void};

/// Declares structs under their C names. With the `verbs` feature, the build fails unless each field has
/// the offset and size of rdma-sys's, which come from the installed header.
#[doc(hidden)]
#[macro_export]
macro_rules! verbs_structs {
    ($($kind:ident $name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub $kind $name {
            $(pub $field: $type,)*
        }

        #[cfg(feature = "verbs")]
        const _: () = {
            const fn size_of_field<Field>(_: fn(&rdma_sys::$name) -> *const Field) -> usize {
                size_of::<Field>()
            }
            $(
                assert!(std::mem::offset_of!($name, $field) == std::mem::offset_of!(rdma_sys::$name, $field));
                assert!(size_of::<$type>() == size_of_field(|theirs| &raw const theirs.$field));
            )*
        };
    )*};
}

verbs_structs! {
    // Only its start, which has not changed since IBVERBS_1.1.
    struct ibv_device {
        _ops: [*const c_void; 2],
        node_type: c_int,
        transport_type: c_int,
        name: [u8; 64],
    }

    // The exported ibv_query_port fills it as far as `flags`, whatever the release.
    struct ibv_port_attr {
        state: c_uint,
        max_mtu: c_uint,
        active_mtu: c_uint,
        gid_tbl_len: c_int,
        port_cap_flags: u32,
        max_msg_sz: u32,
        bad_pkey_cntr: u32,
        qkey_viol_cntr: u32,
        pkey_tbl_len: u16,
        lid: u16,
        sm_lid: u16,
        lmc: u8,
        max_vl_num: u8,
        sm_sl: u8,
        subnet_timeout: u8,
        init_type_reply: u8,
        active_width: u8,
        active_speed: u8,
        phys_state: u8,
        link_layer: u8,
        flags: u8,
        port_cap_flags2: u16,
    }
}

impl ibv_device {
    /// Its name, without the NUL.
    pub(crate) fn name(&self) -> &[u8] {
        self.name.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

impl ibv_port_attr {
    /// `None` for an unknown code.
    pub fn active_mtu_bytes(&self) -> Option<u32> {
        (1..=5).contains(&self.active_mtu).then(|| 128 << self.active_mtu)
    }
}
