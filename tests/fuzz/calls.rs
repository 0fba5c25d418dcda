//! Random sequences of C calls. Every pointer is valid or NULL, as the header demands; all else is noise.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use arbitrary::{Arbitrary, Unstructured};
use nicsel::capi::config::*;
use nicsel::capi::context::*;
use nicsel::capi::failures::*;
use nicsel::capi::log::nicsel_log_level;
use nicsel::capi::peers::*;
use nicsel::capi::port::*;
use nicsel::capi::request::nicsel_request;
use nicsel::capi::select::*;
use nicsel::capi::selection::*;
use nicsel::capi::status::nicsel_last_error;
use nicsel::capi::status::nicsel_status::{self, NICSEL_ERR_INTERNAL, NICSEL_OK};
use nicsel::edge::fi_abi::{fi_domain_attr, fi_fabric_attr, fi_info};

use super::transport_calls;

const WORDS: &str = "include exclude policy spread rails gid-index cpus gpu local-rank local-size provider-include \
    auto ucx nccl mpich tensorpipe ompi-ofi ompi-openib nearest all unbound 0 1 3 0-40 mlx5_1 mlx5_2-dgram mlx5_* eth0 \
    0000:16:00.0 10.64.0.1 kind=roce verbs;ofi_rxm tcp IB-0xfe80000000000000 10.0.0.0/8 \
    planes pkey probe share one none 0x8012 0xff hwloc:0-3 GPU-46f7 mlx5_0;mlx5_1 NICSEL_EXCLUDE NICSEL_PRELOAD \
    NICSEL_MARKS prune UCX_NET_DEVICES NCCL_IB_HCA FI_PROVIDER CUDA_VISIBLE_DEVICES SLURM_LOCALID LOCAL_WORLD_SIZE";

const TOPOLOGIES: [&[u8]; 3] = [
    include_bytes!("../data/small.hwloc.xml"),
    include_bytes!("../data/small.nccl.xml"),
    include_bytes!("../data/capture-v1-roles.json"),
];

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
    SetDefault(Text, Text),
    Ignore(u8),
    SetEnvironment(Option<Vec<(Text, Text)>>),
    SetLog(bool),
    /// One of the samples, less some bytes at its end.
    SetTopology(u8, Option<u8>),
    Example(u8),
    AddPort([Text; 3], [u8; 6], Option<Vec<([u8; 16], u32, u8)>>),
    NewContext,
    Refresh,
    Select(Request),
    SelectDevice(Request, Vec<Text>),
    SelectEntry(Request, Vec<[Text; 3]>),
    SelectAll(Request),
    Steer(Request),
    /// Two of the selections so far, and the room for their records and their pairs.
    Pair {
        selections: [u8; 2],
        record_bytes: u16,
        pairs: u8,
    },
    Transport(transport_calls::Call),
    /// A policy and settings, for a context that is opened anew or derived.
    Open(Option<Text>, Vec<(Text, Text)>),
    Find(u8, Text, u8),
    ReportUnopened(u8, u8),
    /// This rank's selection and the peer's, the rails of the pair, a class and its sentence.
    Report([u8; 2], [u8; 2], u8, Text),
    RefreshSelection(u8),
}

impl Text {
    fn bytes(&self) -> Option<Vec<u8>> {
        let words: Vec<&str> = WORDS.split_whitespace().collect();
        match self {
            Self::Null => None,
            Self::Word(pick) => Some(words[usize::from(*pick) % words.len()].into()),
            Self::Noise(noise) => {
                let bytes: Vec<u8> = noise.iter().copied().filter(|&byte| byte != 0).collect();
                // Not "from", which would read this machine's files, nor "example", which may be unset.
                Some(if bytes == b"from" || bytes == b"example" { Vec::new() } else { bytes })
            }
        }
    }
}

/// Keeps what the pointers of one call point at.
#[derive(Default)]
struct Arena {
    strings: Vec<CString>,
    arrays: Vec<Vec<*const c_char>>,
}

impl Arena {
    fn text(&mut self, text: &Text) -> *const c_char {
        text.bytes().map_or(null(), |bytes| self.keep(bytes))
    }

    fn keep(&mut self, mut bytes: Vec<u8>) -> *const c_char {
        bytes.retain(|&byte| byte != 0);
        self.strings.push(CString::new(bytes).unwrap());
        self.strings.last().unwrap().as_ptr()
    }

    /// As `environ`. The first of a name counts, so no entry can send the fuzzer reading this machine's files.
    fn environment(
        &mut self,
        site_file: &Path,
        entries: impl Iterator<Item = Vec<u8>>,
    ) -> *const *mut c_char {
        let mut array = vec![self.keep(format!("NICSEL_CONF={}", site_file.display()).into())];
        array.extend(entries.map(|entry| self.keep(entry)));
        array.push(null());
        self.arrays.push(array);
        self.arrays.last().unwrap().as_ptr().cast()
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
            let status = perform(call, config, &mut context, &selections, &mut selection);
            assert_sound(status, selection);
            selections.push(selection);
        }
        nicsel_config_free(config);
        nicsel_context_free(context);
        for selection in selections {
            read_and_free(selection);
        }
    }
}

/// Steers a rank on a built-in machine, under a site's file and these `NAME=value` variables.
pub fn steer<'a>(example: &str, site_file: &Path, variables: impl IntoIterator<Item = &'a str>) {
    let (mut config, mut context, mut selection) = (null_mut(), null_mut(), null_mut());
    let mut arena = Arena::default();
    // SAFETY: the handles are the library's, and each is freed once, after its last use.
    unsafe {
        nicsel_config_new(&mut config);
        assert_eq!(nicsel_config_set(config, c"example".as_ptr(), arena.keep(example.into())), NICSEL_OK);
        nicsel_config_set_environment(
            config,
            arena.environment(site_file, variables.into_iter().map(Vec::from)),
        );
        nicsel_config_set_log(config, Some(read_line), null_mut());
        let mut status = nicsel_context_new(config, &mut context);
        if status == NICSEL_OK {
            status = nicsel_steer(context, null(), &mut selection);
        }
        assert_sound(status, selection);
        nicsel_config_free(config);
        nicsel_context_free(context);
        read_and_free(selection);
    }
}

/// # Safety
/// `selection` is NULL or live.
unsafe fn assert_sound(status: nicsel_status, selection: *const nicsel_selection) {
    // SAFETY: the caller's promise, and the last error is always a C string.
    unsafe {
        assert_ne!(status, NICSEL_ERR_INTERNAL, "{:?}", CStr::from_ptr(nicsel_last_error()));
        if !selection.is_null() {
            assert_eq!(status == NICSEL_OK, nicsel_selection_nic_count(selection) > 0);
        }
    }
}

/// # Safety
/// `selection` is NULL or live.
unsafe fn read_and_free(selection: *mut nicsel_selection) {
    // SAFETY: the caller's promise. Each accessor gives NULL past the last item.
    unsafe {
        let mut texts = vec![nicsel_selection_explanation(selection), nicsel_selection_json(selection)];
        for nic in (0..).map_while(|index| nicsel_selection_nic(selection, index).as_ref()) {
            texts.extend([nic.device, nic.pci_address, nic.netdev, nic.detail]);
        }
        for verdict in (0..).map_while(|index| nicsel_selection_verdict(selection, index).as_ref()) {
            texts.extend([verdict.device, verdict.reason, verdict.detail]);
        }
        for warning in (0..).map_while(|index| nicsel_selection_warning(selection, index).as_ref()) {
            texts.extend([warning.code, warning.detail]);
        }
        for variable in (0..).map_while(|index| nicsel_selection_variable(selection, index).as_ref()) {
            texts.extend([variable.name, variable.value]);
        }
        if let Some(rank) = nicsel_selection_rank(selection).as_ref() {
            texts.extend([rank.gpu_pci_address, rank.cpus, rank.launcher, rank.detail]);
        }
        for text in texts.into_iter().filter(|text| !text.is_null()) {
            CStr::from_ptr(text).to_str().unwrap();
        }
        nicsel_selection_free(selection);
    }
}

unsafe extern "C" fn read_line(_: *mut c_void, _: nicsel_log_level, line: *const c_char) {
    // SAFETY: the header says that it is a C string.
    assert!(!unsafe { CStr::from_ptr(line) }.to_str().unwrap().contains('\n'));
}

/// # Safety
/// The handles are NULL or live.
unsafe fn pair(
    context: *const nicsel_context,
    selections: [*mut nicsel_selection; 2],
    record_bytes: usize,
    capacity: usize,
) -> nicsel_status {
    let mut records = [vec![0u8; record_bytes], vec![0u8; record_bytes]];
    let (mut pairs, mut count) = (Vec::with_capacity(capacity), 0);
    // SAFETY: the caller's promise, and each buffer has the length that is given with it.
    unsafe {
        for (selection, record) in selections.into_iter().zip(&mut records) {
            let status =
                nicsel_record_export(context, selection, record.as_mut_ptr().cast(), record_bytes, &mut 0);
            assert_sound(status, null());
        }
        let [ours, theirs] = records.each_ref().map(|record| record.as_ptr().cast());
        let status = nicsel_record_pair(
            ours,
            record_bytes,
            theirs,
            record_bytes,
            pairs.as_mut_ptr(),
            capacity,
            &mut count,
        );
        assert!(count <= capacity);
        status
    }
}

/// Reports a completion, and then pairs with the record that tells the peer of it. A report never takes the last pair.
///
/// # Safety
/// The handles are NULL or live, and `cause` is NULL or a C string.
unsafe fn report(
    context: *mut nicsel_context,
    [own, peers]: [*mut nicsel_selection; 2],
    rails: [u8; 2],
    fault: i32,
    cause: *const c_char,
) -> nicsel_status {
    const ROOM: usize = 4096;
    let mut records = [[0u8; ROOM]; 3];
    let [plain, ours, theirs] = records.each_mut().map(|record| record.as_mut_ptr().cast());
    let [rail, peer_rail] = rails.map(|rail| u32::from(rail % 4));
    let pair = nicsel_pair { rail, peer_rail, bandwidth_mbps: 0, path: nicsel_path::NICSEL_PATH_DIRECT };
    // SAFETY: the caller's promise, and each buffer has the length that is given with it.
    unsafe {
        nicsel_record_export(context, own, plain, ROOM, &mut 0);
        nicsel_record_export(context, peers, theirs, ROOM, &mut 0);
        let status = nicsel_report_pair(context, own, theirs, ROOM, &pair, fault, cause);
        if nicsel_record_export_for(context, own, theirs, ROOM, ours, ROOM, &mut 0) == NICSEL_OK {
            let paired = |record| nicsel_record_pair(record, ROOM, theirs, ROOM, null_mut(), 0, &mut 0);
            assert_eq!(paired(ours), paired(plain));
        }
        status
    }
}

/// # Safety
/// The handles are live.
unsafe fn perform(
    call: &Call,
    config: *mut nicsel_config,
    context: &mut *mut nicsel_context,
    earlier: &[*mut nicsel_selection],
    selection: &mut *mut nicsel_selection,
) -> nicsel_status {
    let mut arena = Arena::default();
    let live: Vec<_> = earlier.iter().copied().filter(|selection| !selection.is_null()).collect();
    let made = |pick: u8| live.get(usize::from(pick) % (live.len() + 1)).copied().unwrap_or(null_mut());
    // SAFETY: the caller's promise; every other pointer is NULL or into something that outlives its call.
    unsafe {
        match call {
            Call::Set(name, value) => nicsel_config_set(config, arena.text(name), arena.text(value)),
            Call::SetDefault(name, value) => {
                nicsel_config_set_default(config, arena.text(name), arena.text(value))
            }
            Call::Ignore(what) => nicsel_config_ignore(config, u32::from(what % 5)),
            Call::SetEnvironment(None) => nicsel_config_set_environment(config, null()),
            Call::SetEnvironment(Some(variables)) => {
                let entry = |(name, value): &(Text, Text)| {
                    [name.bytes(), value.bytes()].into_iter().flatten().collect::<Vec<_>>().join(&b'=')
                };
                let environment = arena.environment("/dev/null".as_ref(), variables.iter().map(entry));
                nicsel_config_set_environment(config, environment)
            }
            Call::SetLog(true) => nicsel_config_set_log(config, Some(read_line), null_mut()),
            Call::SetLog(false) => nicsel_config_set_log(config, None, null_mut()),
            Call::SetTopology(pick, cut) => {
                let text = TOPOLOGIES[usize::from(*pick) % TOPOLOGIES.len()];
                nicsel_config_set_topology(
                    config,
                    text.as_ptr().cast(),
                    text.len() - usize::from(cut.unwrap_or(0)),
                )
            }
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
            Call::SelectAll(request) => nicsel_select_all(*context, &arena.request(request), selection),
            Call::Steer(request) => nicsel_steer(*context, &arena.request(request), selection),
            Call::Pair { selections, record_bytes, pairs } => {
                pair(*context, selections.map(made), usize::from(*record_bytes), usize::from(*pairs))
            }
            Call::Open(policy, settings) => {
                let given = settings.iter().map(|(name, value)| [arena.text(name), arena.text(value)]);
                let all = [[c"example".as_ptr(), c"gpu-node".as_ptr()]]
                    .into_iter()
                    .chain(given)
                    .chain([[null(); 2]]);
                let all: Vec<_> = all.map(|[name, value]| nicsel_setting { name, value }).collect();
                let mut new = null_mut();
                let status = match policy {
                    Some(policy) => nicsel_context_open(
                        arena.text(policy),
                        all.as_ptr(),
                        Some(read_line),
                        null_mut(),
                        &mut new,
                    ),
                    None => nicsel_context_derive(*context, all.as_ptr(), &mut new),
                };
                nicsel_context_free(if new.is_null() { new } else { std::mem::replace(context, new) });
                status
            }
            Call::Find(pick, device, port) => {
                let mut verdict = null();
                let nic =
                    nicsel_selection_find(made(*pick), arena.text(device), u32::from(port % 3), &mut verdict);
                assert!(nic.is_null() || verdict.is_null());
                NICSEL_OK
            }
            Call::ReportUnopened(pick, rail) => {
                nicsel_report_unopened(*context, made(*pick), usize::from(rail % 4))
            }
            Call::Report(picks, rails, fault, cause) => {
                report(*context, picks.map(made), *rails, i32::from(fault % 12), arena.text(cause))
            }
            Call::RefreshSelection(pick) => {
                let mut changed = null_mut();
                let status = nicsel_selection_refresh(*context, made(*pick), &mut changed);
                read_and_free(changed);
                status
            }
            Call::Transport(call) => transport_calls::perform(call),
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
