//! libibverbs through `dlopen`. It is never linked, so nicsel loads where it is missing.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use once_cell::race::OnceBox;

use crate::base::{Error, ErrorKind, Result};
use crate::transport::verbs_abi::{ibv_device, ibv_port_attr};

/// `struct ibv_context *`.
type Context = *mut c_void;

struct Functions {
    get_device_list: unsafe extern "C" fn(*mut c_int) -> *mut *mut ibv_device,
    free_device_list: unsafe extern "C" fn(*mut *mut ibv_device),
    open_device: unsafe extern "C" fn(*mut ibv_device) -> Context,
    close_device: unsafe extern "C" fn(Context) -> c_int,
    /// Fills only the oldest fields, which include the MTU.
    query_port: unsafe extern "C" fn(Context, u8, *mut ibv_port_attr) -> c_int,
    /// Never unloaded: libibverbs keeps its providers and its device table for good.
    library: Library,
}

fn functions() -> Result<&'static Functions> {
    // This cell never blocks, so it is safe across fork.
    static FUNCTIONS: OnceBox<Functions> = OnceBox::new();
    // SAFETY: libibverbs has no initialiser that constrains us, and each type is the function's own.
    let load = || unsafe {
        let library = Library::open(Some("libibverbs.so.1"), RTLD_NOW | RTLD_LOCAL)?;
        Ok(Box::new(Functions {
            get_device_list: *library.get(c"ibv_get_device_list")?,
            free_device_list: *library.get(c"ibv_free_device_list")?,
            open_device: *library.get(c"ibv_open_device")?,
            close_device: *library.get(c"ibv_close_device")?,
            query_port: *library.get(c"ibv_query_port")?,
            library,
        }))
    };
    FUNCTIONS.get_or_try_init(load).map_err(|error: libloading::Error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        Error::new(ErrorKind::Unsupported, format!("cannot load libibverbs: {cause}"))
    })
}

/// The devices that libibverbs lists.
pub struct DeviceList {
    functions: &'static Functions,
    /// NULL where the kernel has no verbs interface.
    devices: *mut *mut ibv_device,
}

/// A device, which is closed when this is dropped.
pub struct OpenDevice<'list> {
    functions: &'static Functions,
    context: Context,
    list: PhantomData<&'list DeviceList>,
}

impl DeviceList {
    /// Loads libibverbs, the first time.
    pub fn new() -> Result<Self> {
        let functions = functions()?;
        // SAFETY: the count may be NULL.
        Ok(Self { functions, devices: unsafe { (functions.get_device_list)(std::ptr::null_mut()) } })
    }

    /// For finding more functions.
    pub fn library(&self) -> &'static Library {
        &self.functions.library
    }

    /// `None` if libibverbs does not list it.
    pub fn open(&self, name: &str) -> Option<io::Result<OpenDevice<'_>>> {
        if self.devices.is_null() {
            return None;
        }
        // SAFETY: the array ends in NULL, and its devices live as long as `self`.
        let context = unsafe {
            let mut listed =
                (0..).map(|index| *self.devices.add(index)).take_while(|device| !device.is_null());
            let device = listed.find(|&device| (*device).name() == name.as_bytes());
            (self.functions.open_device)(device?)
        };
        if context.is_null() {
            return Some(Err(io::Error::last_os_error()));
        }
        Some(Ok(OpenDevice { functions: self.functions, context, list: PhantomData }))
    }
}

impl Drop for DeviceList {
    fn drop(&mut self) {
        if !self.devices.is_null() {
            // SAFETY: the list is ours, and no open device outlives it.
            unsafe { (self.functions.free_device_list)(self.devices) }
        }
    }
}

impl OpenDevice<'_> {
    /// The `struct ibv_context`, which is valid until the device is closed.
    pub fn context(&self) -> Context {
        self.context
    }

    /// What `ibv_query_port` gives.
    pub fn attributes(&self, port: u8) -> io::Result<ibv_port_attr> {
        let mut attributes = MaybeUninit::<ibv_port_attr>::zeroed();
        // SAFETY: the context is open, and the struct is plain integers, at least as many as the function expects.
        unsafe {
            match (self.functions.query_port)(self.context, port, attributes.as_mut_ptr()) {
                0 => Ok(attributes.assume_init()),
                errno => Err(io::Error::from_raw_os_error(errno)),
            }
        }
    }

    /// In bytes. `None` for a port number that verbs cannot express, or an unknown code.
    pub(super) fn active_mtu(&self, port: u32) -> io::Result<Option<u32>> {
        let Ok(port) = u8::try_from(port) else { return Ok(None) };
        Ok(self.attributes(port)?.active_mtu_bytes())
    }
}

impl Drop for OpenDevice<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and what was made on it is gone.
        unsafe { (self.functions.close_device)(self.context) };
    }
}
