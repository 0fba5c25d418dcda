//! What real packets between the nodes' rails say about the fabric.
//!
//! `rails`, `datagram`, `exchange` and `directory` send the packets and gather the nodes' records. The rest judges
//! the records, and touches nothing.
//!
//! | Asks | Where |
//! |---|---|
//! | Who came, and who could send? | `roll` |
//! | Which paths were tried, and which ports do they join? | `fabric` |
//! | Which port belongs in which plane, and is it there? | `planes` |
//! | Whose fault is a path that loses packets? | `losses` |

mod blame;
pub(crate) mod datagram;
pub(crate) mod directory;
pub(crate) mod exchange;
mod fabric;
mod losses;
mod matrix;
mod packet;
mod planes;
pub(crate) mod rails;
mod record;
mod roll;

use std::collections::HashSet;

use nicsel::Config;
use nicsel::check::{Finding, Setting, exclude_list};
use nicsel::text::Label;
use serde::Serialize;

use self::blame::Blame;
use self::fabric::Fabric;
pub use self::matrix::{Matrix, Tally};
pub use self::packet::Header;
use self::planes::Planes;
pub use self::record::{Endpoint, Heard, MOST_RAILS, RECORD_BYTES, Rail, Record, Untested, peers};

/// The outcome of a ping.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether nothing was found that harms a job, and nothing was left untested.
    pub ok: bool,
    /// How many nodes were expected.
    pub nodes: usize,
    /// How many pairs of rails were tried.
    pub paths: usize,
    /// The ports that reach one another, as most nodes are cabled.
    pub planes: Vec<Vec<Label>>,
    /// What is wrong, worst first.
    pub findings: Vec<Finding>,
    /// The planes as a setting. `None` if no packet arrived, or if one setting would be untrue of some node.
    pub setting: Option<Setting>,
    /// The ports that are faulty on some node, if every node can do without them all.
    pub exclude: Vec<Label>,
    /// The paths, by the names of their ports.
    pub matrix: Matrix,
}

impl Report {
    /// A value for `NICSEL_EXCLUDE` with the faulty ports, and those that the ping left out under `config`.
    pub fn exclude_list(&self, config: &Config) -> String {
        exclude_list(config, &self.exclude)
    }
}

/// Judges the record in each slot. `hosts` names the nodes that were expected, or is empty.
pub fn judge(records: &[Option<Record>], hosts: &[Label]) -> Report {
    let fabric = Fabric::new(records);
    let planes = Planes::new(&fabric);

    let mut blame = Blame::default();
    let is_cabled_alike = planes.judge(&fabric, &mut blame);
    let is_mostly_sound = losses::judge(&fabric, &mut blame);
    let exclude = exclusion(&fabric, blame.faulty_ports());

    let mut findings = roll::findings(records, hosts, &fabric);
    findings.extend(blame.findings());
    Finding::sort(&mut findings);
    Report {
        ok: !findings.iter().any(|finding| finding.effect.fails(true)),
        nodes: records.len(),
        paths: fabric.paths.len(),
        planes: planes.lists(),
        findings,
        setting: planes.setting().filter(|_| is_cabled_alike && is_mostly_sound),
        exclude,
        matrix: Matrix::new(&fabric),
    }
}

fn exclusion(fabric: &Fabric<'_>, faulty: HashSet<&Label>) -> Vec<Label> {
    let keeps_a_rail = |node: &&Record| node.rails.iter().any(|rail| !faulty.contains(&rail.port));
    if !fabric.nodes.iter().all(keeps_a_rail) {
        return Vec::new();
    }
    let mut ports: Vec<Label> = faulty.into_iter().cloned().collect();
    ports.sort();
    ports
}
