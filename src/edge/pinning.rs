//! How far a list is cut: what `NICSEL_PRELOAD` asks for, and the default.

#![allow(missing_docs)]

use std::fmt;

use crate::base::parse::{self, Environment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Only this rank's share of the NICs stays.
    Pin,
    /// Every usable and wanted NIC stays, with this rank's best first.
    Filter,
}

/// The value of `NICSEL_PRELOAD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModeSetting {
    Default,
    Forced(Mode),
    /// Log what the default would do.
    Observe,
    Off,
}

/// Who wants the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Client {
    #[default]
    Program,
    /// NCCL, RCCL or one of their network plugins.
    Nccl,
    /// librdmacm or libfabric, in search of a device that a route or the program has already chosen.
    Resolver,
}

/// What the default depends on.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    pub client: Client,
    /// Where the user named devices.
    pub named_in: Option<&'static str>,
    pub several_subnets: bool,
    pub knows_local_rank: bool,
    pub knows_gpu: bool,
}

/// Why a mode applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModeCause {
    Forced(Mode),
    NamedIn(&'static str),
    Nccl,
    Resolver,
    SeveralSubnets,
    NoLocalRank,
    UnknownGpu,
    LocalRank,
}

/// Variables with which a user chooses devices for some other library.
const DEVICE_VARIABLES: &[&str] = &[
    "UCX_NET_DEVICES",
    "NCCL_IB_HCA",
    "FI_VERBS_DEVICE_NAME",
    "FI_VERBS_IFACE",
    "FI_VERBS_AFFINITY_DEVICE",
    "FI_EFA_IFACE",
    "FI_CXI_DEVICE_NAME",
    "FI_OPX_HFI_SELECT",
    "FI_TCP_IFACE",
    "FI_UDP_IFACE",
    "FI_NET_IFACE",
    "FI_SOCKETS_IFACE",
    "PSM3_NIC",
    "OMPI_MCA_btl_openib_if_include",
    "OMPI_MCA_btl_openib_if_exclude",
    "MPIR_CVAR_CH4_OFI_PREF_NIC",
    "MV2_IBA_HCA",
    "MVP_IBA_HCA",
    "HCOLL_MAIN_IB",
    "NVSHMEM_HCA_LIST",
    "NVSHMEM_HCA_PE_MAPPING",
    "GASNET_IBV_PORTS",
];

impl ModeSetting {
    const NAMES: [(&str, Self); 4] = [
        ("pin", Self::Forced(Mode::Pin)),
        ("filter", Self::Forced(Mode::Filter)),
        ("observe", Self::Observe),
        ("off", Self::Off),
    ];

    pub fn read(environment: Environment<'_>) -> Result<Self, String> {
        let value = environment("NICSEL_PRELOAD").unwrap_or_default();
        if value.trim().is_empty() {
            return Ok(Self::Default);
        }
        parse::choose(&Self::NAMES, value.trim()).map_err(|error| error.about("NICSEL_PRELOAD").to_string())
    }
}

/// Where the user named devices: in a variable, or as one of `devices` in the program's `arguments`.
pub fn named_in<'a>(
    environment: Environment<'_>,
    arguments: &str,
    mut devices: impl Iterator<Item = &'a str>,
) -> Option<&'static str> {
    let is_set = |name: &&str| environment(name).is_some_and(|value| !["", "all"].contains(&value.trim()));
    // A name may follow its option at once, as in -dmlx5_0.
    let is_argument = |device: &str| {
        let goes_on = |c: char| c.is_alphanumeric() || c == '_';
        arguments.match_indices(device).any(|(at, _)| {
            let mut before = arguments[..at].chars().rev().take_while(|&c| c != '\0');
            let starts = !before.next().is_some_and(goes_on) || before.eq(['-']);
            starts && !arguments[at + device.len()..].starts_with(goes_on)
        })
    };
    DEVICE_VARIABLES
        .iter()
        .copied()
        .find(is_set)
        .or_else(|| devices.any(is_argument).then_some("an argument"))
}

/// Pins only where that cannot take away a device that the job needs. Counting GPUs means reading
/// the whole PCI bus, so that question is put last.
pub fn choose<E>(
    setting: ModeSetting,
    situation: &Situation,
    has_gpus: impl FnOnce() -> Result<bool, E>,
) -> Result<ModeCause, E> {
    Ok(match (setting, situation) {
        (ModeSetting::Forced(mode), _) => ModeCause::Forced(mode),
        (_, Situation { named_in: Some(place), .. }) => ModeCause::NamedIn(place),
        (_, Situation { client: Client::Nccl, .. }) => ModeCause::Nccl,
        (_, Situation { client: Client::Resolver, .. }) => ModeCause::Resolver,
        (_, Situation { several_subnets: true, .. }) => ModeCause::SeveralSubnets,
        (_, Situation { knows_local_rank: false, .. }) => ModeCause::NoLocalRank,
        (_, Situation { knows_gpu: false, .. }) if has_gpus()? => ModeCause::UnknownGpu,
        _ => ModeCause::LocalRank,
    })
}

impl ModeCause {
    pub fn mode(self) -> Mode {
        match self {
            Self::Forced(mode) => mode,
            Self::LocalRank => Mode::Pin,
            _ => Mode::Filter,
        }
    }
}

/// `pin, because the local rank is known`.
impl fmt::Display for ModeCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.mode() {
            Mode::Pin => "pin, because ",
            Mode::Filter => "filter, because ",
        })?;
        f.write_str(match self {
            Self::Forced(_) => "NICSEL_PRELOAD says so",
            Self::NamedIn(place) => return write!(f, "{place} names devices"),
            Self::Nccl => "NCCL needs the node's whole list",
            Self::Resolver => "librdmacm and libfabric must find whichever device was chosen",
            Self::SeveralSubnets => "the ports span subnets",
            Self::NoLocalRank => "no local rank is known",
            Self::UnknownGpu => "the node has GPUs and NICSEL_GPU does not say which is this rank's",
            Self::LocalRank => "the local rank is known",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(variable: &'static str, value: &'static str) -> impl Fn(&str) -> Option<String> {
        move |name| (name == variable).then(|| value.to_owned())
    }

    fn rank() -> Situation {
        Situation { knows_local_rank: true, ..Situation::default() }
    }

    fn cause(setting: ModeSetting, situation: Situation, has_gpus: bool) -> ModeCause {
        choose(setting, &situation, || Ok::<_, ()>(has_gpus)).unwrap()
    }

    #[test]
    fn a_rank_is_pinned_if_its_gpu_is_known_or_there_is_none() {
        assert_eq!(cause(ModeSetting::Default, rank(), false).mode(), Mode::Pin);
        assert_eq!(
            cause(ModeSetting::Default, Situation { knows_gpu: true, ..rank() }, true).mode(),
            Mode::Pin
        );
        assert_eq!(cause(ModeSetting::Default, rank(), true), ModeCause::UnknownGpu);
    }

    #[test]
    fn each_hazard_alone_turns_the_default_to_filter_but_not_a_forced_pin() {
        for (situation, expected) in [
            (Situation { named_in: Some("X"), ..rank() }, ModeCause::NamedIn("X")),
            (Situation { client: Client::Nccl, ..rank() }, ModeCause::Nccl),
            (Situation { client: Client::Resolver, ..rank() }, ModeCause::Resolver),
            (Situation { several_subnets: true, ..rank() }, ModeCause::SeveralSubnets),
            (Situation::default(), ModeCause::NoLocalRank),
        ] {
            assert_eq!(expected.mode(), Mode::Filter);
            for setting in [ModeSetting::Default, ModeSetting::Observe] {
                assert_eq!(choose(setting, &situation, || Err("GPUs were counted")), Ok(expected));
            }
            assert_eq!(cause(ModeSetting::Forced(Mode::Pin), situation, true).mode(), Mode::Pin);
        }
    }

    #[test]
    fn the_setting_is_one_of_four_words_or_nothing() {
        let read = |value| ModeSetting::read(&only("NICSEL_PRELOAD", value));
        assert_eq!(read(" Pin "), Ok(ModeSetting::Forced(Mode::Pin)));
        assert_eq!(read(""), Ok(ModeSetting::Default));
        assert_eq!(read("1").unwrap_err(), "NICSEL_PRELOAD: \"1\" is not one of pin, filter, observe, off");
    }

    #[test]
    fn only_a_variable_that_chooses_devices_names_them() {
        let named = |variable, value| named_in(&only(variable, value), "", [].into_iter());
        assert_eq!(named("UCX_NET_DEVICES", "mlx5_0:1"), Some("UCX_NET_DEVICES"));
        assert_eq!(named("UCX_NET_DEVICES", "all"), None);
        assert_eq!(named("NCCL_IB_HCA", " "), None);
        assert_eq!(named("FI_VERBS_TX_SIZE", "64"), None);
    }

    #[test]
    fn an_argument_names_a_device_only_by_its_whole_name() {
        let names = |arguments, device| named_in(&|_| None, arguments, [device].into_iter()).is_some();
        for arguments in ["-d\0mlx5_1\0", "-dmlx5_1\0", "-x\0--ib-dev=mlx5_1:1\0", "mlx5_10,mlx5_1"] {
            assert!(names(arguments, "mlx5_1"), "{arguments:?}");
        }
        assert!(!names("-d\0mlx5_10\0", "mlx5_1"));
        assert!(!names("hello\0--solo\0", "lo"));
    }
}
