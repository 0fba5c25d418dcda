//! All policies side by side on one job.

use nicsel::{Nic, NicLoad, Plan};
use serde::Serialize;

use super::table_under;

/// How one policy's plan loads the NICs.
#[derive(Default, Serialize)]
pub struct Row {
    policy: &'static str,
    busiest_nic: Option<String>,
    /// A rank with several NICs counts as a fraction on each.
    busiest_load: f64,
    idle_nics: usize,
    far_ranks: usize,
    ranks_on_other_ports: usize,
    /// Why there is no plan.
    error: Option<String>,
}

impl Row {
    /// `good` are the ports that `auto` would use.
    pub fn new(policy: &'static str, plan: nicsel::Result<Plan>, good: &[Nic]) -> Self {
        let without_plan = |why| Self { policy, error: Some(why), ..Self::default() };
        let plan = match plan {
            Ok(plan) => plan,
            Err(error) => return without_plan(error.to_string()),
        };
        if let Some(failure) = plan.failure() {
            return without_plan(failure);
        }
        let load = |port: &NicLoad| {
            port.ranks.iter().map(|&rank| 1.0 / plan.ranks[rank as usize].nics.len() as f64).sum::<f64>()
        };
        let busiest = plan.loads.iter().rev().max_by(|a, b| load(a).total_cmp(&load(b)));
        let is_used =
            |nic: &Nic| plan.loads.iter().any(|port| port.id() == nic.id() && !port.ranks.is_empty());
        let is_good = |nic: &Nic| good.iter().any(|good| good.id() == nic.id());
        Self {
            policy,
            busiest_nic: busiest.map(NicLoad::name),
            busiest_load: busiest.map_or(0.0, |port| (load(port) * 100.0).round() / 100.0),
            idle_nics: good.iter().filter(|nic| !is_used(nic)).count(),
            far_ranks: plan.ranks.iter().filter(|rank| rank.is_far()).count(),
            ranks_on_other_ports: plan.ranks.iter().filter(|rank| !rank.nics.iter().all(is_good)).count(),
            error: None,
        }
    }

    pub fn has_plan(&self) -> bool {
        self.error.is_none()
    }
}

pub fn lines(rows: &[Row]) -> Vec<String> {
    let heading =
        ["POLICY", "BUSIEST NIC", "ITS RANKS", "IDLE NICS", "RANKS ON A FAR NIC", "RANKS ON A WORSE PORT"];
    let cells = |row: &Row| match &row.error {
        Some(error) => vec![row.policy.into(), error.clone()],
        None => vec![
            row.policy.into(),
            row.busiest_nic.clone().unwrap_or_default(),
            row.busiest_load.to_string(),
            row.idle_nics.to_string(),
            row.far_ranks.to_string(),
            row.ranks_on_other_ports.to_string(),
        ],
    };
    table_under(&heading, rows.iter().map(cells))
}
