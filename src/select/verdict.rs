//! Why a port lost, and what else the user should hear. The codes never change.

use std::fmt;

use serde::Serialize;

use crate::base::text::Label;
use crate::model::PortId;

/// Declares an enum whose variants each have a code, which is how they appear in text and in JSON.
macro_rules! coded_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $code)] $variant,)*
        }

        impl $name {
            /// Every one that this release has.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its stable name.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.code())
            }
        }
    };
}

coded_enum! {
    /// Why a port was not chosen.
    Reason {
        /// Its description could not be read.
        Unreadable = "unreadable",
        /// It is not ACTIVE.
        PortDown = "port_down",
        /// Its GID table has no slots.
        NoGids = "no_gids",
        /// No slot of its GID table can be used.
        NoUsableGid = "no_usable_gid",
        /// The GID index that was asked for cannot be used on it.
        BadGidIndex = "bad_gid_index",
        /// Its device has no node under `/dev`.
        NoDeviceNode = "no_device_node",
        /// Its device node cannot be read and written.
        NoAccess = "no_access",
        /// libibverbs could not open its device.
        CannotOpen = "cannot_open",
        /// The caller's list does not have it.
        NotListed = "not_listed",
        /// The include list does not have it.
        NotIncluded = "not_included",
        /// The exclude list has it.
        Excluded = "excluded",
        /// It is not in the subnet that the rank must reach.
        OtherSubnet = "other_subnet",
        /// The provider lists leave its libfabric entry out.
        ProviderExcluded = "provider_excluded",
        /// Its libfabric entry is of another type than the head of the list.
        OtherType = "other_type",
        /// An earlier libfabric entry is the same NIC.
        Duplicate = "duplicate",
        /// It is a software device, and there is hardware.
        Software = "software_device",
        /// The node uses another kind of fabric.
        OtherFabric = "other_fabric",
        /// Its network has half the rails' rate or less, or it has less than half its own network's.
        Slow = "slow_port",
        /// It came up after the first plan was made.
        Spare = "spare",
        /// Another NIC is nearer to the rank.
        Far = "too_far",
        /// It would do as well, and is left to other ranks.
        Balanced = "balanced",
        /// The upstream that the policy mirrors cannot use such a device or port.
        Unsupported = "unsupported",
        /// The upstream that the policy mirrors had reached a limit.
        OverLimit = "over_limit",
        /// It lacks the partition key that was asked for.
        NoPkey = "no_pkey",
        /// It manages NVSwitches or another device's planes, and leads to no other node.
        Management = "management_function",
        /// The node's rails are the ports beside its GPUs, and it is not one of those.
        NotBesideGpu = "not_beside_gpu",
        /// Its subnet has the default route, and another network is as fast.
        DefaultRoute = "default_route",
        /// It is another function of a link that is already in use.
        SameLink = "same_link",
        /// It has no GID of the RoCE version and the class of address that the node uses.
        NoAddress = "no_address",
        /// It is a Slingshot NIC whose retry handler is not running.
        NoRetryHandler = "no_retry_handler",
        /// It is a Slingshot NIC that has not been given its address in the fabric.
        NoFabricAddress = "no_fabric_address",
        /// It is in a plane that the rank's rails do not get round to.
        OtherPlane = "other_plane",
        /// It is a part of an accelerator, such as Gaudi.
        Accelerator = "accelerator_port",
        /// It is in a much smaller network than the rails.
        OtherNetwork = "other_network",
        /// The caller has reported failures on it, and it is left alone for a while.
        Resting = "resting",
    }
}

coded_enum! {
    /// What a warning is about.
    WarningCode {
        /// An item of a list matches nothing.
        UnmatchedItem = "unmatched_item",
        /// An upstream setting may not mean what its author thinks.
        SurprisingSetting = "surprising_setting",
        /// A value in sysfs was garbled, and is taken as unknown.
        GarbledValue = "garbled_value",
        /// No rail, or no rail of the first plane, can be used, so other ports serve.
        FabricDown = "fabric_down",
        /// The node's ports are in several planes, or in subnets that may be.
        SeveralSubnets = "several_subnets",
        /// No port shares a subnet with the destination.
        NoSharedSubnet = "no_shared_subnet",
        /// A port is only a limited member of its partition.
        LimitedMembership = "limited_membership",
        /// The rank's NIC is on another socket.
        RemoteNic = "remote_nic",
        /// The rank asked for more NICs than there are.
        FewerRails = "fewer_rails",
        /// The upstream that the policy mirrors accepts a port, or a GID, that cannot carry traffic.
        UnusableNic = "unusable_nic",
        /// Several InfiniBand ports have the default subnet prefix, so they are taken to be one subnet.
        DefaultSubnetPrefix = "default_subnet_prefix",
        /// A variable starts with `NICSEL_`, and is none of nicsel's.
        UnknownVariable = "unknown_variable",
        /// Nothing tells which GPU each Data Direct NIC serves.
        UnknownDataDirect = "unknown_data_direct",
        /// A launcher's or a GPU runtime's variable cannot be understood.
        IgnoredVariable = "ignored_variable",
        /// The planes are given as lists, and a rail is in none of them.
        UnlistedPort = "unlisted_port",
        /// Another library's variables cannot express the choice.
        NoVariable = "no_variable",
        /// So little tells a port's role that one fault could change it.
        UncertainRole = "uncertain_role",
        /// A `NICSEL_*` variable or the site file is malformed, and is ignored.
        IgnoredSetting = "ignored_setting",
    }
}

/// A port that was not chosen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rejection {
    /// Its device.
    pub device: Label,
    /// Its number; 0 for an entry of a caller's list that is no known port.
    pub port: u32,
    /// Why.
    pub reason: Reason,
    /// Why in a sentence, with the remedy.
    pub detail: String,
}

/// Something that did not stop the choice, but may stop or slow the job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    pub code: WarningCode,
    /// A sentence, with the remedy.
    pub detail: String,
}

/// A rejection that does not name its port yet.
#[derive(Clone, Debug)]
pub(crate) struct Cause {
    pub reason: Reason,
    pub detail: String,
}

/// Whether a port passes a test.
pub(crate) type Check = Result<(), Cause>;

impl Reason {
    pub(crate) fn because(self, detail: impl Into<String>) -> Cause {
        Cause { reason: self, detail: detail.into() }
    }

    /// Whether something is wrong with the port itself, whatever the settings and the other ports.
    pub fn is_fault(self) -> bool {
        use Reason::*;
        matches!(
            self,
            Unreadable
                | PortDown
                | NoGids
                | NoUsableGid
                | BadGidIndex
                | NoDeviceNode
                | NoAccess
                | CannotOpen
                | NoRetryHandler
                | NoFabricAddress
        )
    }
}

impl WarningCode {
    pub(crate) fn saying(self, detail: impl Into<String>) -> Warning {
        Warning { code: self, detail: detail.into() }
    }
}

impl Cause {
    pub(crate) fn of(self, device: &Label, port: u32) -> Rejection {
        Rejection { device: device.clone(), port, reason: self.reason, detail: self.detail }
    }
}

impl Rejection {
    /// Its port.
    pub fn id(&self) -> PortId {
        PortId::new(&self.device, self.port)
    }

    /// `mlx5_0:1`, ready to print.
    pub fn name(&self) -> String {
        if self.port == 0 { self.device.to_string() } else { self.id().to_string() }
    }
}
