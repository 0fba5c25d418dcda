//! `ompi-openib`: every allowed port of the nearest devices, with its LIDs and its partition.

mod lists;

use lists::Lists;

use super::mirror::{self, GidChoice};
use super::upstream::{INT_MAX, Setting};
use super::{Choice, Rules};
use crate::Result;
use crate::job::Rank;
use crate::model::{Gid, Kind, LinkLayer, Machine, Port};
use crate::select::pool::{Candidate, Pool, PortRef, Scene};
use crate::select::usable::{self, Check};
use crate::select::{Nic, Reason, Refusal, Warning, WarningCode};
use crate::settings::Environment;
use crate::source::Scope;
use crate::text::{choose, join_some};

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
    fn distances(&self, machine: &Machine, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<u64> {
        let topology = &machine.topology;
        let has_latencies = topology.numa_nodes.iter().any(|node| !node.distances.is_empty());
        let cpus = rank.seat.cpus.as_ref().filter(|_| has_latencies && !self.ignore_locality);
        let own = cpus.map(|cpus| topology.nodes_touching(cpus)).unwrap_or_default();
        let distance = |nic: &Candidate<'_>| {
            let nodes = topology.nodes_near(&nic.at.device.place);
            let pairs = own.iter().flat_map(|&ours| nodes.iter().map(move |&theirs| (ours, theirs)));
            pairs
                .map(|(ours, theirs)| topology.distance(ours, theirs).max(topology.distance(theirs, ours)))
                .max()
        };
        let known: Vec<Option<u32>> = pool.iter().map(distance).collect();
        let nearest = known.iter().flatten().min().copied().unwrap_or(0);
        known.iter().map(|distance| distance.unwrap_or(nearest).into()).collect()
    }

    /// The nearest ports, until `max_btls` modules exist.
    fn scan(&self, pool: &[Candidate<'_>], distances: &[u64]) -> Vec<usize> {
        let (mut nearest, mut room) = (mirror::least(distances), self.max_btls);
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

fn default_prefix_warning(pool: &[Candidate<'_>]) -> Option<Warning> {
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
    fn scope(&self) -> Scope {
        Scope { tables: true, ..Scope::default() }
    }

    fn check_port(&self, scene: Scene<'_>, at: PortRef<'_>) -> Check {
        let kind = at.port.kind;
        if self.wants_iwarp.is_some_and(|iwarp| iwarp != (kind == Kind::Iwarp)) {
            return Err(
                Reason::NotIncluded.because(format!("btl_openib_device_type leaves out {kind} devices"))
            );
        }
        usable::openable(scene, at)?;
        // EFA has no reliable connections.
        mirror::supported(at, kind.has_verbs_provider() && kind != Kind::Efa, "openib")?;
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
        self.lists.check_addresses(scene.machine, at)
    }

    fn choose_gid(&self, scene: Scene<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        let index = mirror::gid_at(scene, at, allowed, self.gid_index)?;
        match index.zip(at.port.gid_slots) {
            Some((index, slots)) if index >= slots => Err(Reason::BadGidIndex.because(format!(
                "btl_openib_gid_index is {index}, but its GID table ends at {}",
                slots.saturating_sub(1)
            ))),
            _ => Ok(index),
        }
    }

    fn narrow(&self, scene: Scene<'_>, pool: &mut Pool<'_>) {
        for nic in &mut pool.candidates {
            nic.pkey_index = self.pkey_index(nic.at.port).unwrap_or(0) as u32;
            nic.lid_count = self.max_lids.min(1 << nic.at.port.lmc.unwrap_or(0).min(LARGEST_LMC));
        }
        pool.warnings.extend_from_slice(&self.warnings);
        self.lists.warn(scene.machine, pool);
        pool.warnings.extend(default_prefix_warning(&pool.candidates).filter(|_| self.warn_default_prefix));
        mirror::warn_of_unusable(scene, pool, "openib");
    }

    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize> {
        let mut ports = self.scan(pool, &self.distances(scene.machine, pool, rank));
        ports.truncate(mirror::rails(rank, usize::MAX));
        ports
    }

    fn limit_lids(&self, nics: &mut [Nic]) {
        let mut room = self.max_btls;
        for nic in nics {
            nic.lid_count = self.take_lids(&mut room, nic.lid_count);
        }
    }

    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)> {
        let distances = self.distances(scene.machine, choice.pool, choice.rank);
        let (nearest, scanned) = (mirror::least(&distances), self.scan(choice.pool, &distances));
        choice.judge_others(&|other| {
            if !nearest.contains(&other) {
                let nearer = choice.pool[nearest[0]].at;
                Reason::Far.because(format!(
                    "{nearer} is nearer to this rank; btl_openib_ignore_locality allows any"
                ))
            } else if !scanned.contains(&other) {
                Reason::OverLimit
                    .because(format!("earlier ports use up btl_openib_max_btls, which is {}", self.max_btls))
            } else {
                mirror::beyond_rails(choice)
            }
        })
    }
}
