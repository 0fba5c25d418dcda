//! How much of a machine has been read.

bitflags::bitflags! {
    /// The parts of sysfs that are read only when an answer needs them. Files always come whole.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Detail: u32 {
        /// Whole GID and partition key tables, those of down ports too, the LMC and the PCIe link.
        const TABLES = 1;
        /// The place, kind, state and speed of every network interface.
        const INTERFACES = 1 << 1;
        const ROUTES = 1 << 2;
        const SUBNET_MANAGERS = 1 << 3;
        /// The device nodes and the order of the GPUs.
        const GPU_DEVICES = 1 << 4;
        /// The UUIDs of NVIDIA's GPUs. It goes with `GPU_DEVICES`.
        const GPU_UUIDS = 1 << 5;
        /// What only `check` needs, with the VPD of every device. It goes with `INTERFACES`.
        const HEALTH = 1 << 6;
        /// A part of `TABLES`: of each port that is up, the LMC, the PCIe link and the first [`Detail::SLOTS`] GIDs.
        const FIRST_SLOTS = 1 << 7;
    }
}

impl Detail {
    /// Covers the link-local, IPv4 and IPv6 GIDs of both RoCE versions, and one address more.
    pub(crate) const SLOTS: u32 = 8;

    /// What shows GID number `index`.
    pub(crate) fn with_slot(index: u32) -> Self {
        if index < Self::SLOTS { Self::FIRST_SLOTS } else { Self::TABLES }
    }
}
