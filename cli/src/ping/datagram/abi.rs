//! The structs of libibverbs that a datagram queue pair needs. They have only ever grown at the end.

#![allow(non_camel_case_types)]

use std::ffi::{c_int, c_uint, c_void};

use nicsel::edge::lists::ibv_device;

nicsel::verbs_structs! {
    // Only its start.
    struct ibv_context {
        device: *mut ibv_device,
        ops: ibv_context_ops,
    }

    // Polling and posting are not exported: the header's inline functions call them through this table.
    struct ibv_context_ops {
        _compat_query_device: usize,
        _compat_query_port: usize,
        _compat_alloc_pd: usize,
        _compat_dealloc_pd: usize,
        _compat_reg_mr: usize,
        _compat_rereg_mr: usize,
        _compat_dereg_mr: usize,
        alloc_mw: usize,
        bind_mw: usize,
        dealloc_mw: usize,
        _compat_create_cq: usize,
        poll_cq: unsafe extern "C" fn(*mut c_void, c_int, *mut ibv_wc) -> c_int,
        req_notify_cq: usize,
        _compat_cq_event: usize,
        _compat_resize_cq: usize,
        _compat_destroy_cq: usize,
        _compat_create_srq: usize,
        _compat_modify_srq: usize,
        _compat_query_srq: usize,
        _compat_destroy_srq: usize,
        post_srq_recv: usize,
        _compat_create_qp: usize,
        _compat_query_qp: usize,
        _compat_modify_qp: usize,
        _compat_destroy_qp: usize,
        post_send: unsafe extern "C" fn(*mut c_void, *mut ibv_send_wr, *mut *mut ibv_send_wr) -> c_int,
        post_recv: unsafe extern "C" fn(*mut c_void, *mut ibv_recv_wr, *mut *mut ibv_recv_wr) -> c_int,
        _compat_create_ah: usize,
        _compat_destroy_ah: usize,
        _compat_attach_mcast: usize,
        _compat_detach_mcast: usize,
        _compat_async_event: usize,
    }

    struct ibv_mr {
        context: *mut c_void,
        pd: *mut c_void,
        addr: *mut c_void,
        length: usize,
        handle: u32,
        lkey: u32,
        rkey: u32,
    }

    // Only its start.
    struct ibv_qp {
        context: *mut c_void,
        qp_context: *mut c_void,
        pd: *mut c_void,
        send_cq: *mut c_void,
        recv_cq: *mut c_void,
        srq: *mut c_void,
        handle: u32,
        qp_num: u32,
    }

    struct ibv_qp_cap {
        max_send_wr: u32,
        max_recv_wr: u32,
        max_send_sge: u32,
        max_recv_sge: u32,
        max_inline_data: u32,
    }

    struct ibv_qp_init_attr {
        qp_context: *mut c_void,
        send_cq: *mut c_void,
        recv_cq: *mut c_void,
        srq: *mut c_void,
        cap: ibv_qp_cap,
        qp_type: c_int,
        sq_sig_all: c_int,
    }

    struct ibv_global_route {
        dgid: [u64; 2],
        flow_label: u32,
        sgid_index: u8,
        hop_limit: u8,
        traffic_class: u8,
    }

    struct ibv_ah_attr {
        grh: ibv_global_route,
        dlid: u16,
        sl: u8,
        src_path_bits: u8,
        static_rate: u8,
        is_global: u8,
        port_num: u8,
    }

    struct ibv_qp_attr {
        qp_state: c_int,
        cur_qp_state: c_int,
        path_mtu: c_int,
        path_mig_state: c_int,
        qkey: u32,
        rq_psn: u32,
        sq_psn: u32,
        dest_qp_num: u32,
        qp_access_flags: c_uint,
        cap: ibv_qp_cap,
        ah_attr: ibv_ah_attr,
        alt_ah_attr: ibv_ah_attr,
        pkey_index: u16,
        alt_pkey_index: u16,
        en_sqd_async_notify: u8,
        sq_draining: u8,
        max_rd_atomic: u8,
        max_dest_rd_atomic: u8,
        min_rnr_timer: u8,
        port_num: u8,
        timeout: u8,
        retry_cnt: u8,
        rnr_retry: u8,
        alt_port_num: u8,
        alt_timeout: u8,
        rate_limit: u32,
    }

    struct ibv_sge {
        addr: u64,
        length: u32,
        lkey: u32,
    }

    struct ibv_recv_wr {
        wr_id: u64,
        next: *mut ibv_recv_wr,
        sg_list: *mut ibv_sge,
        num_sge: c_int,
    }

    // What the header leaves unnamed has rdma-sys's names.
    struct ibv_send_wr {
        wr_id: u64,
        next: *mut ibv_send_wr,
        sg_list: *mut ibv_sge,
        num_sge: c_int,
        opcode: c_int,
        send_flags: c_int,
        imm_data_invalidated_rkey_union: u32,
        wr: wr_t,
        qp_type: u32,
        bind_mw_tso_union: [u64; 6],
    }

    union wr_t {
        atomic: [u64; 4],
        ud: ud_t,
    }

    struct ud_t {
        ah: *mut c_void,
        remote_qpn: u32,
        remote_qkey: u32,
    }

    struct ibv_wc {
        wr_id: u64,
        status: c_int,
        opcode: c_int,
        vendor_err: u32,
        byte_len: u32,
        imm_data_invalidated_rkey_union: u32,
        qp_num: u32,
        src_qp: u32,
        wc_flags: c_uint,
        pkey_index: u16,
        slid: u16,
        sl: u8,
        dlid_path_bits: u8,
    }
}
