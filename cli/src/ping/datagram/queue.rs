//! A datagram queue pair with its buffers, and the verbs calls that it takes.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{self, NonNull};
use std::time::{Duration, Instant};
use std::{io, slice, thread};

use libloading::os::unix::Library;
use nicsel::edge::constants::*;
use nicsel::edge::ping::OpenDevice;

use super::abi::*;
use super::failed;

/// Any will do that both ends know and that needs no privilege, as those with the top bit do.
const QUEUE_KEY: u32 = 0x4e53_5047;
/// A received datagram starts with room for a global route header.
const GRH_BYTES: usize = 40;
/// A port that is paused for good never completes a send.
const SEND_PATIENCE: Duration = Duration::from_secs(1);

type Handle = *mut c_void;
type Destroy = unsafe extern "C" fn(Handle) -> c_int;

#[derive(Clone, Copy)]
pub(super) struct Functions {
    alloc_pd: unsafe extern "C" fn(Handle) -> Handle,
    reg_mr: unsafe extern "C" fn(Handle, *mut u8, usize, c_int) -> Handle,
    create_cq: unsafe extern "C" fn(Handle, c_int, Handle, Handle, c_int) -> Handle,
    create_qp: unsafe extern "C" fn(Handle, *mut ibv_qp_init_attr) -> Handle,
    create_ah: unsafe extern "C" fn(Handle, *mut ibv_ah_attr) -> Handle,
    modify_qp: unsafe extern "C" fn(Handle, *mut ibv_qp_attr, c_int) -> c_int,
    dealloc_pd: Destroy,
    dereg_mr: Destroy,
    destroy_cq: Destroy,
    destroy_qp: Destroy,
    destroy_ah: Destroy,
}

/// A verbs object, which is destroyed when this is dropped.
pub(super) struct Owned {
    object: NonNull<c_void>,
    destroy: Destroy,
}

/// A port of an open device, with a protection domain. It must outlive its queues and address handles.
pub(super) struct Domain<'verbs> {
    protection: Owned,
    device: OpenDevice<'verbs>,
    functions: Functions,
    pub port: u8,
    pkey_index: u16,
}

/// The fields are dropped in this order, so the NIC lets go of the buffers before they are freed.
pub(super) struct Queue {
    pair: Owned,
    completions: Owned,
    region: Owned,
    /// Reached only through raw pointers, as the NIC writes to it.
    buffers: Vec<u8>,
    buffer_bytes: usize,
    functions: Functions,
    operations: ibv_context_ops,
    port: u8,
    pkey_index: u16,
}

// SAFETY: libibverbs lets any thread use any of its objects.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}
// SAFETY: as above.
unsafe impl Sync for Domain<'_> {}
// SAFETY: as above, and the table of operations is only read.
unsafe impl Send for Queue {}

impl Functions {
    pub(super) fn find(library: &Library) -> Result<Self, libloading::Error> {
        // SAFETY: each type is the function's own, and the library is never unloaded.
        unsafe {
            Ok(Self {
                alloc_pd: *library.get(c"ibv_alloc_pd")?,
                reg_mr: *library.get(c"ibv_reg_mr")?,
                create_cq: *library.get(c"ibv_create_cq")?,
                create_qp: *library.get(c"ibv_create_qp")?,
                create_ah: *library.get(c"ibv_create_ah")?,
                modify_qp: *library.get(c"ibv_modify_qp")?,
                dealloc_pd: *library.get(c"ibv_dealloc_pd")?,
                dereg_mr: *library.get(c"ibv_dereg_mr")?,
                destroy_cq: *library.get(c"ibv_destroy_cq")?,
                destroy_qp: *library.get(c"ibv_destroy_qp")?,
                destroy_ah: *library.get(c"ibv_destroy_ah")?,
            })
        }
    }
}

impl Owned {
    /// `object` is what `function` has just returned.
    fn new(function: &str, object: Handle, destroy: Destroy) -> io::Result<Self> {
        let object = NonNull::new(object).ok_or_else(io::Error::last_os_error).map_err(failed(function))?;
        Ok(Self { object, destroy })
    }

    fn get(&self) -> Handle {
        self.object.as_ptr()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and `destroy` is for its type.
        unsafe { (self.destroy)(self.get()) };
    }
}

impl<'verbs> Domain<'verbs> {
    pub(super) fn new(
        functions: Functions,
        device: OpenDevice<'verbs>,
        port: u8,
        pkey_index: u16,
    ) -> io::Result<Self> {
        // SAFETY: the device is open.
        let protection = unsafe { (functions.alloc_pd)(device.context()) };
        let protection = Owned::new("ibv_alloc_pd", protection, functions.dealloc_pd)?;
        Ok(Self { protection, device, functions, port, pkey_index })
    }

    pub(super) fn address_handle(&self, mut address: ibv_ah_attr) -> io::Result<Owned> {
        // SAFETY: the domain is open, and the address is only read.
        let handle = unsafe { (self.functions.create_ah)(self.protection.get(), &mut address) };
        Owned::new("ibv_create_ah", handle, self.functions.destroy_ah)
    }
}

impl Queue {
    /// With `depth` buffers, each for a packet of `mtu` bytes.
    pub(super) fn new(domain: &Domain<'_>, depth: usize, mtu: usize) -> io::Result<Self> {
        let (functions, context, protection) =
            (domain.functions, domain.device.context(), domain.protection.get());
        let buffer_bytes = GRH_BYTES + mtu;
        let mut buffers = vec![0; depth * buffer_bytes];
        // SAFETY: the domain is open, and each object is dropped before those that it is made from.
        let queue = unsafe {
            let region =
                (functions.reg_mr)(protection, buffers.as_mut_ptr(), buffers.len(), IBV_ACCESS_LOCAL_WRITE);
            let region = Owned::new("ibv_reg_mr, which needs locked memory,", region, functions.dereg_mr)?;
            let completions =
                (functions.create_cq)(context, 2 * depth as c_int, ptr::null_mut(), ptr::null_mut(), 0);
            let completions = Owned::new("ibv_create_cq", completions, functions.destroy_cq)?;
            let mut wanted = ibv_qp_init_attr {
                send_cq: completions.get(),
                recv_cq: completions.get(),
                cap: ibv_qp_cap {
                    max_send_wr: 1,
                    max_recv_wr: depth as u32,
                    max_send_sge: 1,
                    max_recv_sge: 1,
                    max_inline_data: 0,
                },
                qp_type: IBV_QPT_UD,
                sq_sig_all: 1,
                ..zeroed()
            };
            let pair = Owned::new(
                "ibv_create_qp",
                (functions.create_qp)(protection, &mut wanted),
                functions.destroy_qp,
            )?;
            let operations = (*context.cast::<ibv_context>()).ops;
            let Domain { port, pkey_index, .. } = *domain;
            Self { pair, completions, region, buffers, buffer_bytes, functions, operations, port, pkey_index }
        };
        queue.start()?;
        Ok(queue)
    }

    pub(super) fn number(&self) -> u32 {
        // SAFETY: it is a queue pair.
        unsafe { (*self.pair.get().cast::<ibv_qp>()).qp_num }
    }

    /// Offers every buffer for a packet.
    pub(super) fn listen(&mut self) -> io::Result<()> {
        (0..self.buffers.len() / self.buffer_bytes).try_for_each(|buffer| self.offer(buffer))
    }

    pub(super) fn receive(&mut self, mut take: impl FnMut(&[u8])) {
        // No more than there are buffers, so that a flood cannot hold the caller here.
        for _ in 0..self.buffers.len() / self.buffer_bytes {
            let Some(completion) = self.poll().filter(|completion| completion.status == IBV_WC_SUCCESS)
            else {
                return;
            };
            let (buffer, length) =
                (completion.wr_id as usize, self.buffer_bytes.min(completion.byte_len as usize));
            // SAFETY: the buffer is one that was offered, and the NIC has finished with it.
            let datagram = unsafe {
                slice::from_raw_parts(self.buffers.as_ptr().add(buffer * self.buffer_bytes), length)
            };
            take(datagram.get(GRH_BYTES..).unwrap_or_default());
            // If this fails, the queue goes on with one buffer fewer.
            _ = self.offer(buffer);
        }
    }

    pub(super) fn send(&mut self, route: &Owned, queue_pair: u32, packet: &[u8]) -> io::Result<()> {
        assert!(packet.len() <= self.buffer_bytes);
        let mut piece = self.piece(0, packet.len());
        // SAFETY: the packet fits the buffer, which no earlier send still uses, and the request is only read.
        let status = unsafe {
            self.buffers.as_mut_ptr().copy_from(packet.as_ptr(), packet.len());
            let mut request = ibv_send_wr {
                sg_list: &mut piece,
                num_sge: 1,
                opcode: IBV_WR_SEND,
                send_flags: IBV_SEND_SIGNALED,
                ..zeroed()
            };
            request.wr.ud = ud_t { ah: route.get(), remote_qpn: queue_pair, remote_qkey: QUEUE_KEY };
            (self.operations.post_send)(self.pair.get(), &mut request, &mut ptr::null_mut())
        };
        succeeded("ibv_post_send", status)?;

        let deadline = Instant::now() + SEND_PATIENCE;
        let cause = loop {
            match self.poll() {
                Some(completion) if completion.status == IBV_WC_SUCCESS => return Ok(()),
                Some(completion) => break format!("a send ended with status {}", completion.status),
                None if Instant::now() > deadline => break "a send did not end".into(),
                None => thread::sleep(Duration::from_micros(100)),
            }
        };
        self.move_to(IBV_QPS_RESET, 0)?;
        while self.poll().is_some() {}
        self.start()?;
        Err(io::Error::other(cause))
    }

    fn start(&self) -> io::Result<()> {
        self.move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)?;
        self.move_to(IBV_QPS_RTR, 0)?;
        self.move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN)
    }

    /// `fields` are those that this step needs besides the state.
    fn move_to(&self, state: i32, fields: c_int) -> io::Result<()> {
        // SAFETY: the struct is plain integers, and the queue pair is ours.
        let status = unsafe {
            let mut attributes = ibv_qp_attr {
                qp_state: state,
                qkey: QUEUE_KEY,
                pkey_index: self.pkey_index,
                port_num: self.port,
                ..zeroed()
            };
            (self.functions.modify_qp)(self.pair.get(), &mut attributes, IBV_QP_STATE | fields)
        };
        succeeded("ibv_modify_qp", status)
    }

    fn offer(&mut self, buffer: usize) -> io::Result<()> {
        let mut piece = self.piece(buffer, self.buffer_bytes);
        let mut request =
            ibv_recv_wr { wr_id: buffer as u64, next: ptr::null_mut(), sg_list: &mut piece, num_sge: 1 };
        // SAFETY: the buffer is registered and outlives the queue pair, and the request is only read.
        let status =
            unsafe { (self.operations.post_recv)(self.pair.get(), &mut request, &mut ptr::null_mut()) };
        succeeded("ibv_post_recv", status)
    }

    fn piece(&mut self, buffer: usize, length: usize) -> ibv_sge {
        let start = self.buffers.as_mut_ptr().expose_provenance() + buffer * self.buffer_bytes;
        // SAFETY: it is a memory region.
        let lkey = unsafe { (*self.region.get().cast::<ibv_mr>()).lkey };
        ibv_sge { addr: start as u64, length: length as u32, lkey }
    }

    fn poll(&mut self) -> Option<ibv_wc> {
        // SAFETY: the struct is plain integers, and there is room for the one that is asked for.
        unsafe {
            let mut completion = zeroed();
            ((self.operations.poll_cq)(self.completions.get(), 1, &mut completion) == 1).then_some(completion)
        }
    }
}

fn succeeded(function: &str, status: c_int) -> io::Result<()> {
    match status {
        0 => Ok(()),
        errno => Err(failed(function)(io::Error::from_raw_os_error(errno.abs()))),
    }
}
