//! Each GPU's NICs, and the table of them.

use nicsel::model::{GpuVendor, PciAddress};
use nicsel::text::join;
use nicsel::{Nic, Rejection, Warning};
use serde::Serialize;

use super::{loads, table_under};

#[derive(Serialize)]
pub struct Map {
    pub gpus: Vec<GpuNics>,
    pub rejected: Vec<Rejection>,
    pub warnings: Vec<Warning>,
    /// The ports that the node's GPUs draw from.
    #[serde(skip)]
    pub rails: Vec<Nic>,
    #[serde(skip)]
    pub is_gid_forced: bool,
}

#[derive(Serialize)]
pub struct GpuNics {
    /// Its position in PCI order.
    pub gpu: usize,
    pub pci: Option<PciAddress>,
    #[serde(skip)]
    pub vendor: Option<GpuVendor>,
    pub nics: Vec<Nic>,
}

pub fn lines(map: &Map) -> Vec<String> {
    let row = |gpu: &GpuNics| {
        let pci = gpu.pci.map_or("-".into(), |pci| pci.to_string());
        vec![gpu.gpu.to_string(), pci, loads::nearness(&gpu.nics).into(), join(&gpu.nics, ", ")]
    };
    table_under(&["GPU", "PCI", "NEARNESS", "NICS"], map.gpus.iter().map(row))
}
