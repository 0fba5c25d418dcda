//! Random sequences of C calls. Every pointer is valid or NULL, as the header demands; all else is noise.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr::{null, null_mut};

use arbitrary::{Arbitrary, Unstructured};
use nicsel::capi::config::*;
use nicsel::capi::context::*;
use nicsel::capi::port::*;
use nicsel::capi::request::nicsel_request;
use nicsel::capi::select::*;
use nicsel::capi::selection::*;
use nicsel::capi::status::{nicsel_last_error, nicsel_status};
use nicsel::edge::fi_abi::{fi_domain_attr, fi_fabric_attr, fi_info};

const WORDS: &str = "include exclude policy spread rails gid-index cpus gpu local-rank local-size provider-include \
    auto ucx nccl mpich tensorpipe ompi-ofi ompi-openib nearest all unbound 0 1 3 0-40 mlx5_1 mlx5_2-dgram mlx5_* eth0 \
    0000:16:00.0 10.64.0.1 kind=roce verbs;ofi_rxm tcp IB-0xfe80000000000000 10.0.0.0/8";

#[derive(Arbitrary)]
enum Text {
    Null,
    Word(u8),
    Noise(Vec<u8>),
}

#[derive(Arbitrary)]
struct Request {
    /// Small numbers get past the checks, and large ones test them.
    small: [u8; 6],
    large: Option<(u8, u32)>,
    texts: [Text; 3],
    peers: Vec<(Text, Text)>,
}

#[derive(Arbitrary)]
enum Call {
    Set(Text, Text),
    Example(u8),
    AddPort([Text; 3], [u8; 6], Option<Vec<([u8; 16], u32, u8)>>),
    NewContext,
    Refresh,
    Select(Request),
    SelectDevice(Request, Vec<Text>),
    SelectEntry(Request, Vec<[Text; 3]>),
}

/// Keeps what the pointers of one call point at.
#[derive(Default)]
struct Arena {
    strings: Vec<CString>,
    arrays: Vec<Vec<*const c_char>>,
}

impl Arena {
    fn text(&mut self, text: &Text) -> *const c_char {
        let words: Vec<&str> = WORDS.split_whitespace().collect();
        self.strings.push(match text {
            Text::Null => return null(),
            Text::Word(pick) => CString::new(words[usize::from(*pick) % words.len()]).unwrap(),
            // Not "from", which would read this machine's files, nor "example", which may be unset.
            Text::Noise(bytes) if bytes == b"from" || bytes == b"example" => CString::default(),
            Text::Noise(bytes) => {
                CString::new(bytes.iter().copied().filter(|&byte| byte != 0).collect::<Vec<_>>()).unwrap()
            }
        });
        self.strings.last().unwrap().as_ptr()
    }

    fn array<'a>(&mut self, texts: impl Iterator<Item = &'a Text>) -> *const *const c_char {
        let array: Vec<_> = texts.map(|text| self.text(text)).collect();
        self.arrays.push(array);
        self.arrays.last().filter(|array| !array.is_empty()).map_or(null(), |array| array.as_ptr())
    }

    fn request(&mut self, request: &Request) -> nicsel_request {
        let mut numbers = request.small.map(|number| u32::from(number % 8));
        if let Some((field, value)) = request.large {
            numbers[usize::from(field) % 6] = value;
        }
        let [flags, local_rank, local_size, package_rank, accelerator_rank, rails] = numbers;
        let [cpus, gpu, destination] = request.texts.each_ref().map(|text| self.text(text));
        nicsel_request {
            struct_size: size_of::<nicsel_request>() as u32,
            local_size: if request.peers.is_empty() { local_size } else { request.peers.len() as u32 },
            peer_cpus: self.array(request.peers.iter().map(|peer| &peer.0)),
            peer_gpus: self.array(request.peers.iter().map(|peer| &peer.1)),
            reserved: 0,
            flags,
            local_rank,
            package_rank,
            accelerator_rank,
            rails,
            cpus,
            gpu,
            destination,
        }
    }
}

pub fn calls(input: &[u8]) {
    let Ok(calls) = Vec::<Call>::arbitrary_take_rest(Unstructured::new(input)) else { return };
    let (mut config, mut context, mut selections) = (null_mut(), null_mut(), Vec::new());
    // SAFETY: the handles are the library's, and each is freed once, after its last use.
    unsafe {
        nicsel_config_new(&mut config);
        for call in [Call::Example(0), Call::NewContext].iter().chain(&calls) {
            let mut selection = null_mut();
            let status = perform(call, config, &mut context, &mut selection);
            assert_ne!(
                status,
                nicsel_status::NICSEL_ERR_INTERNAL,
                "{:?}",
                CStr::from_ptr(nicsel_last_error())
            );
            assert!(
                selection.is_null()
                    || (status == nicsel_status::NICSEL_OK) == (nicsel_selection_nic_count(selection) > 0)
            );
            selections.push(selection);
        }
        nicsel_config_free(config);
        nicsel_context_free(context);
        for selection in selections {
            let nic = nicsel_selection_nic(selection, 0).as_ref();
            let texts =
                [nicsel_selection_explanation(selection)].into_iter().chain(nic.map(|nic| nic.detail));
            texts.for_each(|text| _ = CStr::from_ptr(text).to_str().unwrap());
            nicsel_selection_free(selection);
        }
    }
}

/// # Safety
/// The handles are live.
unsafe fn perform(
    call: &Call,
    config: *mut nicsel_config,
    context: &mut *mut nicsel_context,
    selection: &mut *mut nicsel_selection,
) -> nicsel_status {
    let mut arena = Arena::default();
    // SAFETY: the caller's promise; every other pointer is NULL or into something that outlives its call.
    unsafe {
        match call {
            Call::Set(name, value) => nicsel_config_set(config, arena.text(name), arena.text(value)),
            Call::Example(pick) => {
                let name =
                    CString::new(nicsel::EXAMPLES[usize::from(*pick) % nicsel::EXAMPLES.len()]).unwrap();
                nicsel_config_set(config, c"example".as_ptr(), name.as_ptr())
            }
            Call::AddPort(texts, numbers, gids) => {
                let [device, pci_address, netdev] = texts.each_ref().map(|text| arena.text(text));
                let [flags, port, kind, state, rate, numa_node] =
                    numbers.map(|number| u32::from(number % 10));
                let gid = |&(gid, index, version): &([u8; 16], u32, u8)| nicsel_gid_info {
                    gid,
                    index,
                    roce_version: (version % 4).into(),
                    netdev,
                };
                let gids: Option<Vec<_>> = gids.as_ref().map(|gids| gids.iter().map(gid).collect());
                let info = nicsel_port_info {
                    struct_size: size_of::<nicsel_port_info>() as u32,
                    gids: gids.as_ref().map_or(null(), |gids| gids.as_ptr()),
                    gid_count: gids.as_ref().map_or(0, |gids| gids.len() as u32),
                    bandwidth_mbps: rate.pow(8),
                    flags,
                    device,
                    pci_address,
                    netdev,
                    port,
                    kind: kind as i32,
                    state,
                    numa_node,
                };
                nicsel_config_add_port(config, &info)
            }
            Call::NewContext => {
                let mut new = null_mut();
                let status = nicsel_context_new(config, &mut new);
                nicsel_context_free(if new.is_null() { new } else { std::mem::replace(context, new) });
                status
            }
            Call::Refresh => nicsel_context_refresh(*context),
            Call::Select(request) => nicsel_select(*context, &arena.request(request), selection),
            Call::SelectDevice(request, names) => {
                // `struct ibv_device` has its name at byte 24.
                let mut devices = vec![[0u64; 11]; names.len()];
                for (device, name) in devices
                    .iter_mut()
                    .zip(names.iter().map(|name| arena.text(name)).filter(|name| !name.is_null()))
                {
                    libc::strncpy(device[3..].as_mut_ptr().cast(), name, 64);
                }
                let list: Vec<_> =
                    devices.iter_mut().map(|device| device.as_mut_ptr().cast()).chain([null_mut()]).collect();
                nicsel_select_ibv_device(*context, &arena.request(request), list.as_ptr(), selection)
            }
            Call::SelectEntry(request, entries) => {
                let mut nodes: Vec<(fi_info, fi_fabric_attr, fi_domain_attr)> =
                    entries.iter().map(|_| std::mem::zeroed()).collect();
                let mut head = null_mut();
                for ((info, fabric, domain), names) in nodes.iter_mut().zip(entries) {
                    [fabric.prov_name, fabric.name, domain.name] =
                        names.each_ref().map(|name| arena.text(name));
                    (info.fabric_attr, info.domain_attr, info.next) = (fabric, domain, head);
                    head = info;
                }
                // These entries end where libfabric 1.6's do.
                nicsel_select_fi_info(
                    *context,
                    &arena.request(request),
                    head,
                    0x1_0006,
                    &mut null_mut(),
                    selection,
                )
            }
        }
    }
}
