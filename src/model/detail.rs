//! How much of a machine has been read.

bitflags::bitflags! {
    /// The parts of sysfs that are read only when an answer needs them. Files always come whole.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Detail: u32 {
        /// Whole GID and partition key tables, those of down ports too, the LMC and the PCIe link.
        const TABLES = 1;
        /// With the DMA functions through which NICs reach them.
        const GPUS = 1 << 1;
        /// The place, kind, state and speed of every network interface.
        const INTERFACES = 1 << 2;
        const ROUTES = 1 << 3;
        const SUBNET_MANAGERS = 1 << 4;
        /// The PCI ids and VPD of every device. Those that selection needs come without this.
        const IDENTITIES = 1 << 5;
        /// The UUIDs, device nodes and order of the GPUs. It goes with `GPUS`.
        const GPU_DEVICES = 1 << 6;
        /// What only `check` needs. It goes with `GPUS` and `INTERFACES`.
        const HEALTH = 1 << 7;
    }
}
