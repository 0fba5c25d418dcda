//! `ompi-openib`: every allowed port of the nearest devices, with its LIDs and its partition.

mod lists;

use lists::Lists;

use super::common;
use super::setting::{INT_MAX, Setting};
use crate::base::Result;
use crate::base::parse::{Environment, choose};
use crate::base::text::join_some;
use crate::job::Rank;
use crate::model::{Detail, Gid, Kind, LinkLayer, Machine, Port};
use crate::select::ports::gid::GidChoice;
use crate::select::ports::usable;
use crate::select::{
    Candidate, Candidates, Cause, Check, Choice, Inputs, Nic, PerNic, Pool, PoolIndex, PortRef, Reason,
    Rules, Warning, WarningCode,
};

pub(super) const VARIABLES: [&str; 16] = [
    "OMPI_MCA_btl_openib_if_include",
    "OMPI_MCA_btl_openib_if_exclude",
    "OMPI_MCA_btl_openib_ipaddr_include",
    "OMPI_MCA_btl_openib_ipaddr_exclude",
    "OMPI_MCA_btl_openib_warn_nonexistent_if",
    "OMPI_MCA_btl_openib_allow_ib",
    "OMPI_MCA_btl_openib_device_type",
    "OMPI_MCA_btl_openib_max_btls",
    "OMPI_MCA_btl_openib_pkey",
    "OMPI_MCA_btl_openib_gid_index",
    "OMPI_MCA_btl_openib_max_lmc",
    "OMPI_MCA_btl_openib_btls_per_lid",
    "OMPI_MCA_btl_openib_ignore_locality",
    "OMPI_MCA_btl_openib_warn_default_gid_prefix",
    "OMPI_MCA_btl_openib_enable_apm_over_lmc",
    "OMPI_MCA_btl_openib_enable_apm_over_ports",
];

/// A partition key without its membership bit.
const PARTITION: u16 = 0x7fff;
/// The field has three bits.
const LARGEST_LMC: u8 = 7;

#[derive(Debug)]
pub(super) struct Openib {
    lists: Lists,
    allow_ib: bool,
    /// Whether `device_type` asks for iWARP or for the InfiniBand transport; `None` for both.
    wants_iwarp: Option<bool>,
    max_btls: u64,
    pkey: u16,
    gid_index: u32,
    max_lids: u32,
    btls_per_lid: u64,
    ignore_locality: bool,
    warn_default_prefix: bool,
    warnings: Vec<Warning>,
}

impl Openib {
    pub(super) fn read(upstream: Environment<'_>) -> Result<Self> {
        let [
            if_include,
            if_exclude,
            ipaddr_include,
            ipaddr_exclude,
            warn_nonexistent,
            allow_ib,
            device_type,
            max_btls,
            pkey,
            gid_index,
            max_lmc,
            btls_per_lid,
            ignore_locality,
            warn_default_prefix,
            apm_over_lmc,
            apm_over_ports,
        ] = VARIABLES.map(|name| Setting::read(upstream, name));
        let mut warnings = Vec::new();
        for apm in [apm_over_lmc, apm_over_ports] {
            if apm.flag(false)? {
                let what = "nicsel keeps no LID or port back for path migration; the caller must";
                warnings.push(apm.warning(WarningCode::SurprisingSetting, &what));
            }
        }
        let types = [("all", None), ("infiniband", Some(false)), ("iwarp", Some(true))];
        Ok(Self {
            lists: Lists::new(
                [if_include, if_exclude, ipaddr_include, ipaddr_exclude],
                warn_nonexistent.flag(true)?,
            )?,
            allow_ib: allow_ib.flag(false)?,
            wants_iwarp: choose(&types, device_type.value.as_deref().unwrap_or("all"))
                .map_err(|_| device_type.error(&"is not one of all, infiniband, iwarp"))?,
            max_btls: match max_btls.integer(-1, -1..=INT_MAX)? {
                0 => return Err(max_btls.error(&"leaves no module; -1 means no limit")),
                most => most.try_into().unwrap_or(u64::MAX),
            },
            pkey: pkey.integer(0, 0..=u32::MAX.into())? as u16 & PARTITION,
            gid_index: gid_index.integer(0, 0..=INT_MAX)? as u32,
            max_lids: Some(max_lmc.integer(1, 0..=INT_MAX)? as u32)
                .filter(|&most| most > 0)
                .unwrap_or(u32::MAX),
            btls_per_lid: btls_per_lid.integer(1, 1..=INT_MAX)? as u64,
            ignore_locality: ignore_locality.flag(false)?,
            warn_default_prefix: warn_default_prefix.flag(true)?,
            warnings,
        })
    }

    fn pkey_index(&self, port: &Port) -> Option<usize> {
        if self.pkey == 0 || port.pkeys.is_empty() {
            return Some(0);
        }
        port.pkeys.iter().position(|key| key & PARTITION == self.pkey)
    }

    /// The worst NUMA latency between the rank and each NIC. A NIC with no known node counts as nearest.
    fn distances(&self, machine: &Machine, pool: &Candidates<'_>, rank: &Rank) -> PerNic<u64> {
        let topology = &machine.topology;
        let has_latencies = topology.numa_nodes.iter().any(|node| !node.distances.is_empty());
        let own = match &rank.placement.cpus {
            Some(cpus) if has_latencies && !self.ignore_locality => topology.numa_touching(cpus),
            _ => Vec::new(),
        };
        let distance = |nic: &Candidate<'_>| {
            let nodes = topology.numa_near(&nic.at.device.place);
            let pairs = own.iter().flat_map(|&ours| nodes.iter().map(move |&theirs| (ours, theirs)));
            pairs
                .map(|(ours, theirs)| {
                    topology.numa_distance(ours, theirs).max(topology.numa_distance(theirs, ours))
                })
                .max()
        };
        let known: Vec<Option<u32>> = pool.iter().map(distance).collect();
        let nearest = known.iter().flatten().min().copied().unwrap_or(0);
        known.iter().map(|distance| distance.unwrap_or(nearest).into()).collect()
    }

    /// The nearest ports, until `max_btls` modules exist.
    fn scan(&self, pool: &Candidates<'_>, distances: &PerNic<u64>) -> Vec<PoolIndex> {
        let (mut nearest, mut room) = (common::least(distances), self.max_btls);
        nearest.retain(|&nic| self.take_lids(&mut room, pool[nic].lid_count) > 0);
        nearest
    }

    /// How many of a port's `lids` get a module, out of `room` for so many more.
    fn take_lids(&self, room: &mut u64, lids: u32) -> u32 {
        let modules = (u64::from(lids) * self.btls_per_lid).min(*room);
        *room -= modules;
        modules.div_ceil(self.btls_per_lid) as u32
    }
}

fn default_prefix_warning(pool: &Candidates<'_>) -> Option<Warning> {
    let has_default = |nic: &&Candidate<'_>| {
        nic.at.port.link_layer == Some(LinkLayer::InfiniBand)
            && nic.gid().is_some_and(|gid| gid.address.segments()[..4] == [0xfe80, 0, 0, 0])
    };
    let ports: Vec<PortRef<'_>> = pool.iter().filter(has_default).map(|nic| nic.at).collect();
    (ports.len() > 1).then(|| {
        WarningCode::DefaultSubnetPrefix.saying(format!(
            "{} have the default subnet prefix; if they are on separate fabrics, give each fabric its own",
            join_some(ports, ", ", 8)
        ))
    })
}

impl Rules for Openib {
    fn needs(&self) -> Detail {
        if self.pkey != 0 || self.lists.has_networks() {
            Detail::TABLES
        } else {
            Detail::with_slot(self.gid_index)
        }
    }

    fn check_port(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        let kind = at.port.kind;
        if self.wants_iwarp.is_some_and(|iwarp| iwarp != (kind == Kind::Iwarp)) {
            return Err(
                Reason::NotIncluded.because(format!("btl_openib_device_type leaves out {kind} devices"))
            );
        }
        usable::openable(inputs, at)?;
        // EFA has no reliable connections.
        common::supported(at, kind.has_verbs_provider() && kind != Kind::Efa, "openib")?;
        self.lists.check_name(at)?;
        usable::readable(at)?;
        usable::active(at)?;
        if self.pkey_index(at.port).is_none() {
            let detail = format!("it is not in partition {:#06x}, which btl_openib_pkey asks for", self.pkey);
            return Err(Reason::NoPkey.because(detail));
        }
        if at.port.link_layer == Some(LinkLayer::InfiniBand) && !self.allow_ib {
            return Err(Reason::Unsupported
                .because("openib leaves InfiniBand to UCX; set btl_openib_allow_ib to use it"));
        }
        usable::has_gid_table(at)?;
        self.lists.check_addresses(inputs.machine, at)
    }

    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        let index = common::gid_at(inputs, at, allowed, self.gid_index)?;
        match index.zip(at.port.gid_slots) {
            Some((index, slots)) if index >= slots => Err(Reason::BadGidIndex.because(format!(
                "btl_openib_gid_index is {index}, but its GID table ends at {}",
                slots.saturating_sub(1)
            ))),
            _ => Ok(index),
        }
    }

    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        for nic in &mut pool.candidates {
            nic.pkey_index = self.pkey_index(nic.at.port).unwrap_or(0) as u32;
            nic.lid_count = self.max_lids.min(1 << nic.at.port.lmc.unwrap_or(0).min(LARGEST_LMC));
        }
        pool.warnings.extend_from_slice(&self.warnings);
        self.lists.warn(inputs.machine, pool);
        if self.warn_default_prefix {
            pool.warnings.extend(default_prefix_warning(&pool.candidates));
        }
        common::warn_of_unusable(inputs, pool, "openib");
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        let of_rank = |rank: &Rank| {
            let mut ports = self.scan(pool, &self.distances(inputs.machine, pool, rank));
            ports.truncate(common::rails(rank, usize::MAX));
            ports
        };
        ranks.iter().map(of_rank).collect()
    }

    fn apply_limits(&self, nics: &mut [Nic]) {
        let mut room = self.max_btls;
        for nic in nics {
            nic.lid_count = self.take_lids(&mut room, nic.lid_count);
        }
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let distances = self.distances(inputs.machine, choice.pool, choice.rank);
        let (nearest, scanned) = (common::least(&distances), self.scan(choice.pool, &distances));
        choice.judge_others(|other| {
            if !nearest.contains(&other) {
                let nearer = choice.pool[nearest[0]].at;
                Reason::Far.because(format!(
                    "{nearer} is nearer to this rank; btl_openib_ignore_locality allows any"
                ))
            } else if !scanned.contains(&other) {
                Reason::OverLimit
                    .because(format!("earlier ports use up btl_openib_max_btls, which is {}", self.max_btls))
            } else {
                common::beyond_rails(choice)
            }
        })
    }
}
