//! `nicsel_select` and `nicsel_select_all`, called as from C.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use nicsel::capi::config::*;
use nicsel::capi::context::*;
use nicsel::capi::request::*;
use nicsel::capi::select::*;
use nicsel::capi::selection::*;
use nicsel::capi::status::nicsel_status::{self, NICSEL_NO_NIC, NICSEL_OK};

pub struct CContext(*mut nicsel_context);

/// What a request says of the local ranks. An empty array is passed as NULL.
#[derive(Debug, Default)]
pub struct Peers {
    pub count: u32,
    pub cpus: Vec<String>,
    pub gpus: Vec<String>,
}

/// An array of C strings that ends in NULL.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CContext {
    /// `settings` and `variables` are `name=value` pairs with blanks between them. No other variable is seen.
    pub fn new(settings: &str, variables: &str) -> Self {
        let (mut config, mut context) = (ptr::null_mut(), ptr::null_mut());
        let environment = Strings::new(variables.split_whitespace());
        // SAFETY: the strings outlive the calls, and the config is freed after its last use.
        unsafe {
            assert_eq!(nicsel_config_new(&mut config), NICSEL_OK);
            assert_eq!(nicsel_config_ignore(config, NICSEL_IGNORE_SITE_FILE), NICSEL_OK);
            assert_eq!(
                nicsel_config_set_environment(config, environment.pointers.as_ptr().cast()),
                NICSEL_OK
            );
            for pair in settings.split_whitespace() {
                let pair = Strings::new(pair.splitn(2, '='));
                assert_eq!(nicsel_config_set(config, pair.pointers[0], pair.pointers[1]), NICSEL_OK);
            }
            assert_eq!(nicsel_context_new(config, &mut context), NICSEL_OK);
            nicsel_config_free(config);
        }
        Self(context)
    }

    /// Each rank's NICs, from one call for each rank.
    pub fn select_each(&self, peers: &Peers) -> Vec<Vec<String>> {
        let nics = |rank| self.call(peers, Some(rank)).into_iter().map(|(_, nic)| nic).collect();
        (0..peers.count).map(nics).collect()
    }

    /// Each rank's NICs, from one call for all ranks.
    pub fn select_all(&self, peers: &Peers) -> Vec<Vec<String>> {
        let mut ranks = vec![Vec::new(); peers.count as usize];
        for (rank, nic) in self.call(peers, None) {
            ranks[rank as usize].push(nic);
        }
        ranks
    }

    /// Each NIC's local rank, and the NIC as `mlx5_0:1 gid 3`.
    fn call(&self, peers: &Peers, local_rank: Option<u32>) -> Vec<(i32, String)> {
        let [cpus, gpus] =
            [&peers.cpus, &peers.gpus].map(|array| Strings::new(array.iter().map(String::as_str)));
        // SAFETY: the header asks for a zeroed request, which holds only integers and pointers.
        let mut request: nicsel_request = unsafe { std::mem::zeroed() };
        request.struct_size = size_of::<nicsel_request>() as u32;
        (request.local_size, request.peer_cpus, request.peer_gpus) =
            (peers.count, cpus.or_null(), gpus.or_null());
        if let Some(local_rank) = local_rank {
            (request.flags, request.local_rank) = (NICSEL_REQUEST_HAS_LOCAL_RANK, local_rank);
        }
        let select = if local_rank.is_some() { nicsel_select } else { nicsel_select_all };
        let (mut selection, mut nics) = (ptr::null_mut(), Vec::new());
        // SAFETY: the context and the arrays outlive the call, and the NICs are read before they are freed.
        unsafe {
            let status: nicsel_status = select(self.0, &request, &mut selection);
            assert!(matches!(status, NICSEL_OK | NICSEL_NO_NIC), "{status:?} for {peers:?}");
            for index in 0..nicsel_selection_nic_count(selection) {
                let nic = &*nicsel_selection_nic(selection, index);
                let device = CStr::from_ptr(nic.device).to_str().unwrap();
                nics.push((nic.local_rank, format!("{device}:{} gid {}", nic.port, nic.gid_index)));
            }
            nicsel_selection_free(selection);
        }
        nics
    }
}

impl Drop for CContext {
    fn drop(&mut self) {
        // SAFETY: the context is this value's own.
        unsafe { nicsel_context_free(self.0) }
    }
}

impl Strings {
    fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let owned: Vec<CString> = texts.map(|text| CString::new(text).unwrap()).collect();
        let pointers = owned.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        Self { _owned: owned, pointers }
    }

    fn or_null(&self) -> *const *const c_char {
        if self.pointers.len() == 1 { ptr::null() } else { self.pointers.as_ptr() }
    }
}
