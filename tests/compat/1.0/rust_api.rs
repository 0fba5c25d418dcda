//! What release 1.0 had of the Rust API: the names that the manual shows, and the types and members that a
//! program needs in order to use those. This stops compiling when one changes.

#![allow(dead_code, clippy::type_complexity)]

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::net::IpAddr;
use std::net::Ipv6Addr;
use std::ops::Deref;
use std::panic::RefUnwindSafe;
use std::panic::UnwindSafe;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use ipnet::IpNet;
use nicsel::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

trait AutoTraits {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> AutoTraits for T {}

macro_rules! implements {
    ($type:ty: $($traits:tt)+) => {{
        const fn holds<T: $($traits)+>() {}
        holds::<$type>();
    }};
}

macro_rules! fields {
    ($type:ty { $($name:ident: $field:ty),+ $(,)? }) => {
        $(let _: fn(&$type) -> *const $field = |value| &raw const value.$name;)+
    };
}

// nicsel

const _: () = {
    fn result<T>(alias: Result<T>) -> std::result::Result<T, Error> {
        alias
    }
    let _: fn(&model::Machine, &Config, &[Placement], Knowledge) -> Result<Plan> = plan;
    let _: fn(&model::Machine, &Config, &Job) -> Result<Selection> = select;
    let _: fn(&model::Machine, &Config) -> Selection = survey;
};

const _: () = {
    let _: fn(Config) -> Result<Context> = Context::new;
    let _: fn(&Context) -> &Config = Context::config;
    let _: fn(&Context) -> Result<model::Machine> = Context::machine;
    let _: fn(&Context, &Job) -> Result<Selection> = Context::select;
    let _: fn(&Context, &Offer, &Job) -> Result<Selection> = Context::select_from;
    let _: fn(&Context) -> Result<()> = Context::refresh;
    implements!(Context: Send + Sync + Unpin);
};

const _: () = {
    let _: fn(&Error) -> ErrorKind = Error::kind;
    implements!(Error: AutoTraits + Clone + Debug + Display + Eq + PartialEq + std::error::Error);
};

const _: () = {
    let _ = [ErrorKind::Argument, ErrorKind::Setting, ErrorKind::Source, ErrorKind::Unsupported];
    implements!(ErrorKind: AutoTraits + Clone + Copy + Debug + Eq + PartialEq);
};

const _: () = {
    let _: fn(model::CpuSet) -> Binding = Binding::Cpus;
    let _ = [Binding::Unbound];
    implements!(Binding: AutoTraits + Clone + Debug + Eq + FromStr<Err = Error> + PartialEq);
};

const _: () = {
    let _: fn(model::PciAddress) -> GpuId = GpuId::Pci;
    let _: fn(u32) -> GpuId = GpuId::Index;
    implements!(GpuId: AutoTraits + Clone + Copy + Debug + Eq + FromStr<Err = Error> + PartialEq);
};

const _: () = {
    fields!(Job {
        local_rank: Option<u32>,
        local_size: Option<u32>,
        package_rank: Option<u32>,
        accelerator_rank: Option<u32>,
        job_rank: Option<u32>,
        placement: Placement,
        peers: Vec<Placement>,
        destination: Option<IpAddr>,
        rails: Option<u32>,
    });
    implements!(Job: AutoTraits + Clone + Debug + Default + Eq + PartialEq);
};

const _: () = {
    fields!(Placement { binding: Option<Binding>, gpu: Option<GpuId> });
    let _: fn(model::CpuSet) -> Placement = Placement::on_cpus;
    let _: fn(GpuId) -> Placement = Placement::on_gpu;
    implements!(Placement: AutoTraits + Clone + Debug + Default + Eq + PartialEq);
};

const _: () = {
    let _: fn(Vec<text::Label>) -> Offer = Offer::Devices;
    let _: fn(Vec<Entry>) -> Offer = Offer::Entries;
    let _ = [Offer::Machine];
    implements!(Offer: AutoTraits + Clone + Debug + Default);
};

const _: () = {
    fields!(Entry {
        provider: text::Label,
        fabric: text::Label,
        domain: text::Label,
        device: text::Label,
        pci: Option<model::PciAddress>,
        link_down: bool,
        rate_mbps: Option<u32>,
        address: Option<IpAddr>,
    });
    let _: fn(&Entry) -> &str = Entry::core_provider;
    implements!(Entry: AutoTraits + Clone + Debug + Default + PartialEq);
};

const _: () = {
    let _ = [Knowledge::Everyone, Knowledge::Alone];
    implements!(Knowledge: AutoTraits + Clone + Copy + Debug + Default + Eq + PartialEq);
};

const _: () = {
    let _ = [
        Locality::Switch,
        Locality::HostBridge,
        Locality::NumaNode,
        Locality::Socket,
        Locality::Unknown,
        Locality::Remote,
    ];
    implements!(Locality: AutoTraits + Clone + Copy + Debug + Eq + Ord + PartialEq + PartialOrd);
    implements!(Locality: Serialize);
};

const _: () = {
    fields!(Nic {
        device: text::Label,
        port: u32,
        gid_index: Option<u32>,
        gid: Option<Ipv6Addr>,
        roce_version: Option<model::RoceVersion>,
        subnet: Option<IpNet>,
        pkey_index: u32,
        lid_count: u32,
        kind: model::Kind,
        interface: Option<text::Label>,
        pci: Option<model::PciAddress>,
        numa_node: Option<u32>,
        bandwidth_mbps: Option<u32>,
        mtu: Option<u32>,
        locality: Locality,
        detail: String,
        list_position: Option<usize>,
    });
    let _: fn(&Nic) -> String = Nic::name;
    implements!(Nic: AutoTraits + Clone + Debug + Display + PartialEq + Serialize);
};

const _: () = {
    fields!(NicLoad { device: text::Label, port: u32, bandwidth_mbps: Option<u32>, ranks: Vec<u32> });
    let _: fn(&NicLoad) -> String = NicLoad::name;
    implements!(NicLoad: AutoTraits + Clone + Debug + PartialEq + Serialize);
};

const _: () = {
    fields!(Plan {
        ranks: Vec<RankPlan>,
        loads: Vec<NicLoad>,
        rejected: Vec<Rejection>,
        warnings: Vec<Warning>,
    });
    let _: fn(&Plan) -> Option<String> = Plan::failure;
    implements!(Plan: AutoTraits + Clone + Debug + PartialEq + Serialize);
};

const _: () = {
    fields!(RankPlan {
        local_rank: u32,
        cpus: Option<model::CpuSet>,
        gpu: Option<usize>,
        nics: Vec<Nic>,
    });
    let _: fn(&RankPlan) -> bool = RankPlan::is_far;
    implements!(RankPlan: AutoTraits + Clone + Debug + PartialEq + Serialize);
};

const _: () = {
    let _ = [
        Reason::Unreadable,
        Reason::PortDown,
        Reason::NoGids,
        Reason::NoUsableGid,
        Reason::BadGidIndex,
        Reason::NoDeviceNode,
        Reason::NoAccess,
        Reason::CannotOpen,
        Reason::NotListed,
        Reason::NotIncluded,
        Reason::Excluded,
        Reason::OtherSubnet,
        Reason::ProviderExcluded,
        Reason::OtherType,
        Reason::Duplicate,
        Reason::Software,
        Reason::OtherFabric,
        Reason::Slow,
        Reason::Spare,
        Reason::Far,
        Reason::Balanced,
        Reason::Unsupported,
        Reason::OverLimit,
        Reason::NoPkey,
    ];
    const _: &[Reason] = Reason::ALL;
    let _: fn(Reason) -> &'static str = Reason::code;
    let _: fn(Reason) -> bool = Reason::is_fault;
    implements!(Reason: AutoTraits + Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq);
    implements!(Reason: PartialOrd + Serialize);
};

const _: () = {
    fields!(Rejection { device: text::Label, port: u32, reason: Reason, detail: String });
    let _: fn(&Rejection) -> String = Rejection::name;
    implements!(Rejection: AutoTraits + Clone + Debug + Eq + PartialEq + Serialize);
};

const _: () = {
    fields!(Selection { nics: Vec<Nic>, rejected: Vec<Rejection>, warnings: Vec<Warning> });
    let _: fn(&Selection) -> String = Selection::summary;
    let _: fn(&Selection) -> Option<String> = Selection::failure;
    let _: fn(&Selection) -> Vec<String> = Selection::explanation;
    implements!(Selection: AutoTraits + Clone + Debug + Default + PartialEq + Serialize);
};

const _: () = {
    fields!(Warning { code: WarningCode, detail: String });
    implements!(Warning: AutoTraits + Clone + Debug + Eq + PartialEq + Serialize);
};

const _: () = {
    let _ = [
        WarningCode::UnmatchedItem,
        WarningCode::SurprisingSetting,
        WarningCode::GarbledValue,
        WarningCode::FabricDown,
        WarningCode::SeveralSubnets,
        WarningCode::NoSharedSubnet,
        WarningCode::LimitedMembership,
        WarningCode::RemoteNic,
        WarningCode::FewerRails,
        WarningCode::UnusableNic,
        WarningCode::DefaultSubnetPrefix,
    ];
    const _: &[WarningCode] = WarningCode::ALL;
    let _: fn(WarningCode) -> &'static str = WarningCode::code;
    implements!(WarningCode: AutoTraits + Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq);
    implements!(WarningCode: PartialOrd + Serialize);
};

const _: () = {
    implements!(Config: Clone + Debug + Default + Send + Sync + Unpin);
};

const _: () = {
    let _: fn() -> Settings = Settings::new;
    fn set<'s>(this: &'s mut Settings, name: &str, value: &str) -> Result<&'s mut Settings> {
        Settings::set(this, name, value)
    }
    let _: fn(&mut Settings, Source) -> &mut Settings = Settings::set_source;
    let _: fn(&mut Settings, model::Device) -> &mut Settings = Settings::describe;
    let _: fn(&Settings) -> Result<Config> = Settings::resolve;
    implements!(Settings: AutoTraits + Clone + Debug + Default);
};

const _: () = {
    let _: fn(PathBuf) -> Source = Source::Path;
    let _: fn(Arc<[u8]>) -> Source = Source::Text;
    let _: fn(String) -> Source = Source::Example;
    let _ = [Source::Live];
    let _: fn(&Source) -> Result<model::Machine> = Source::load;
    implements!(Source: AutoTraits + Clone + Debug + Default);
};

// nicsel::check

const _: () = {
    fn new<'a>(config: &'a Config) -> check::Survey<'a> {
        check::Survey::new(config)
    }
    fn routed<'a>(this: check::Survey<'a>, routed: bool) -> check::Survey<'a> {
        check::Survey::routed(this, routed)
    }
    fn add<'a>(this: &mut check::Survey<'a>, name: text::Label, machine: model::Machine) {
        check::Survey::add(this, name, machine)
    }
    fn report<'a>(this: &check::Survey<'a>) -> check::Report {
        check::Survey::report(this)
    }
    implements!(check::Survey<'static>: Send + Sync + Unpin);
};

const _: () = {
    fields!(check::Report {
        nodes: usize,
        alike: Vec<text::Label>,
        usual: String,
        findings: Vec<check::Finding>,
        setting: Option<check::Setting>,
    });
    implements!(check::Report: AutoTraits + Clone + Debug + PartialEq + Serialize);
};

const _: () = {
    fields!(check::Finding {
        effect: check::Effect,
        cause: &'static str,
        detail: String,
        nodes: Vec<text::Label>,
    });
    implements!(check::Finding: AutoTraits + Clone + Debug + PartialEq + Serialize);
};

const _: () = {
    let _ = [check::Effect::Breaks, check::Effect::Slows, check::Effect::DependsOnRouting];
    implements!(check::Effect: AutoTraits + Clone + Copy + Debug + Eq + Ord + PartialEq + PartialOrd);
    implements!(check::Effect: Serialize);
};

const _: () = {
    fields!(check::Setting { variable: &'static str, value: text::Label });
    implements!(check::Setting: AutoTraits + Clone + Debug + PartialEq + Serialize);
};

// nicsel::limits is hidden, but the manual of 1.1 named it.

const _: () = {
    const _: usize = limits::FILE_BYTES;
    const _: usize = limits::CAPTURE_OBJECTS;
    const _: usize = limits::XML_DEPTH;
    const _: u32 = limits::XML_NODES;
    const _: u32 = limits::CPUS;
    const _: usize = limits::DOMAINS;
    const _: usize = limits::PORTS;
    const _: usize = limits::INTERFACES;
    const _: u32 = limits::TABLE_SLOTS;
    const _: u32 = limits::RANKS;
    const _: usize = limits::RAILS_ON_NODE;
    const _: u32 = limits::RATE_MBPS;
};

// nicsel::model

const _: () = {
    let _: fn(&model::CpuSet) -> bool = model::CpuSet::is_empty;
    let _: fn(&model::CpuSet) -> usize = model::CpuSet::len;
    fn iter(this: &model::CpuSet) -> impl Iterator<Item = u32> + '_ {
        model::CpuSet::iter(this)
    }
    implements!(model::CpuSet: AutoTraits + Clone + Debug + Default + DeserializeOwned + Display + Eq);
    implements!(model::CpuSet: FromIterator<u32> + FromStr<Err = Error> + Hash + Ord + PartialEq);
    implements!(model::CpuSet: PartialOrd + Serialize);
};

const _: () = {
    fields!(model::Bond { members: u32, total_mbps: u32 });
    implements!(model::Bond: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq);
    implements!(model::Bond: Serialize);
};

const _: () = {
    fields!(model::Device {
        name: text::Label,
        driver: Option<text::Label>,
        node_type: Option<model::NodeType>,
        software: bool,
        place: model::Place,
        node: Option<model::DeviceNode>,
        open_error: Option<text::Label>,
        garbled: Vec<text::Label>,
        ports: Vec<model::Port>,
    });
    fn new(name: impl Into<text::Label>, ports: Vec<model::Port>) -> model::Device {
        model::Device::new(name, ports)
    }
    implements!(model::Device: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Device: Serialize);
};

const _: () = {
    let _: fn(text::Label) -> model::DeviceNode = model::DeviceNode::Missing;
    let _: fn(text::Label) -> model::DeviceNode = model::DeviceNode::Denied;
    let _ = [model::DeviceNode::Usable, model::DeviceNode::Unregistered];
    implements!(model::DeviceNode: AutoTraits + Clone + Debug + DeserializeOwned + Eq + PartialEq);
    implements!(model::DeviceNode: Serialize);
};

const _: () = {
    let _ = [
        model::NodeType::Ca,
        model::NodeType::Switch,
        model::NodeType::Router,
        model::NodeType::Rnic,
        model::NodeType::Usnic,
        model::NodeType::Unspecified,
    ];
    implements!(model::NodeType: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq);
    implements!(model::NodeType: Serialize);
};

const _: () = {
    fields!(model::Port {
        number: u32,
        kind: model::Kind,
        fault: Option<text::Label>,
        state: Option<model::PortState>,
        physical_state: Option<text::Label>,
        link_layer: Option<model::LinkLayer>,
        rate_mbps: Option<u32>,
        verbs_rate_mbps: Option<u32>,
        lanes: Option<u8>,
        bond: Option<model::Bond>,
        interface: Option<text::Label>,
        subnet: Option<IpNet>,
        gids: Option<Vec<model::Gid>>,
        gid_slots: Option<u32>,
        pkeys: Vec<u16>,
        lmc: Option<u8>,
        mtu: Option<u32>,
    });
    let _: fn(u32, model::Kind) -> model::Port = model::Port::new;
    implements!(model::Port: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Port: Serialize);
};

const _: () = {
    let _ = [
        model::PortState::Nop,
        model::PortState::Down,
        model::PortState::Init,
        model::PortState::Armed,
        model::PortState::Active,
        model::PortState::ActiveDefer,
    ];
    implements!(model::PortState: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Display + Eq);
    implements!(model::PortState: PartialEq + Serialize);
};

const _: () = {
    fields!(model::Gid {
        index: u32,
        address: Ipv6Addr,
        version: Option<model::RoceVersion>,
        interface: Option<text::Label>,
        foreign: bool,
    });
    let _: fn(u32, Ipv6Addr) -> model::Gid = model::Gid::new;
    let _: fn(&model::Gid) -> IpAddr = model::Gid::ip;
    implements!(model::Gid: AutoTraits + Clone + Debug + DeserializeOwned + PartialEq + Serialize);
};

const _: () = {
    let _ = [model::RoceVersion::V2, model::RoceVersion::V1];
    implements!(model::RoceVersion: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Display + Eq);
    implements!(model::RoceVersion: Hash + Ord + PartialEq + PartialOrd + Serialize);
};

const _: () = {
    let _ = [
        model::Kind::InfiniBand,
        model::Kind::Slingshot,
        model::Kind::OmniPath,
        model::Kind::Efa,
        model::Kind::Roce,
        model::Kind::Iwarp,
        model::Kind::Usnic,
        model::Kind::Ethernet,
        model::Kind::Unknown,
    ];
    let _: fn(model::Kind) -> &'static str = model::Kind::code;
    implements!(model::Kind: AutoTraits + Clone + Copy + Debug + Default + DeserializeOwned + Display);
    implements!(model::Kind: Eq + FromStr<Err = Error> + Hash + Ord + PartialEq + PartialOrd + Serialize);
};

const _: () = {
    let _ = [model::LinkLayer::InfiniBand, model::LinkLayer::Ethernet, model::LinkLayer::Unspecified];
    implements!(model::LinkLayer: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq);
    implements!(model::LinkLayer: Serialize);
};

const _: () = {
    fields!(model::Gpu { vendor: Option<model::GpuVendor>, place: model::Place });
    implements!(model::Gpu: AutoTraits + Clone + Debug + DeserializeOwned + PartialEq + Serialize);
};

const _: () = {
    let _ = [model::GpuVendor::Nvidia, model::GpuVendor::Amd, model::GpuVendor::Intel];
    implements!(model::GpuVendor: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Display + Eq);
    implements!(model::GpuVendor: PartialEq + Serialize);
};

const _: () = {
    implements!(model::PciAddress: AutoTraits + Clone + Copy + Debug + Default + DeserializeOwned);
    implements!(model::PciAddress: Display + Eq + FromStr<Err = Error> + Hash + Ord + PartialEq);
    implements!(model::PciAddress: PartialOrd + Serialize);
};

const _: () = {
    fields!(model::PcieLink { speed_mts: u32, lanes: u8 });
    implements!(model::PcieLink: AutoTraits + Clone + Copy + Debug + DeserializeOwned + Display + Eq);
    implements!(model::PcieLink: Hash + PartialEq + Serialize);
};

const _: () = {
    fields!(model::Place {
        pci: Option<model::PciAddress>,
        physical_function: Option<model::PciAddress>,
        host_bridge: Option<text::Label>,
        switches: Vec<model::PciAddress>,
        numa_node: Option<u32>,
        cpus: Option<model::CpuSet>,
        link: Option<model::PcieLink>,
    });
    implements!(model::Place: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Place: Serialize);
};

const _: () = {
    fields!(model::NumaNode { id: u32, cpus: model::CpuSet, distances: Vec<u16> });
    implements!(model::NumaNode: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::NumaNode: Serialize);
};

const _: () = {
    fields!(model::Socket { id: u32, cpus: model::CpuSet });
    implements!(model::Socket: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Socket: Serialize);
};

const _: () = {
    fields!(model::Topology {
        sockets: Vec<model::Socket>,
        numa_nodes: Vec<model::NumaNode>,
        cores: model::CpuSet,
    });
    implements!(model::Topology: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Topology: Serialize);
};

const _: () = {
    fields!(model::Machine {
        hostname: Option<text::Label>,
        topology: model::Topology,
        gpus: Vec<model::Gpu>,
        devices: Vec<model::Device>,
        interfaces: Vec<model::Interface>,
    });
    fn interface<'s>(this: &'s model::Machine, name: &str) -> Option<&'s model::Interface> {
        model::Machine::interface(this, name)
    }
    fn device<'s>(this: &'s model::Machine, name: &str) -> Option<&'s model::Device> {
        model::Machine::device(this, name)
    }
    implements!(model::Machine: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Machine: Serialize);
};

const _: () = {
    fields!(model::Interface {
        name: text::Label,
        addresses: Vec<IpNet>,
        up: Option<bool>,
        rate_mbps: Option<u32>,
        mtu: Option<u32>,
        place: model::Place,
    });
    implements!(model::Interface: AutoTraits + Clone + Debug + Default + DeserializeOwned + PartialEq);
    implements!(model::Interface: Serialize);
};

// nicsel::Label, by the path that 1.0 had for it.

const _: () = {
    let _: fn(&text::Label) -> &str = text::Label::as_str;
    implements!(text::Label: AutoTraits + Clone + Debug + Default + Deref<Target = str>);
    implements!(text::Label: DeserializeOwned + Display + Eq + Hash + Ord + PartialEq);
    fn from<T: Into<String>>(text: T) -> text::Label {
        text::Label::from(text)
    }
    implements!(text::Label: PartialEq<str> + PartialOrd + Serialize);
};
