//! `UCX_NET_DEVICES`.

use crate::base::Result;
use crate::base::text::quote;
use crate::model::Machine;
use crate::policy::common;
use crate::policy::setting::{self, Setting};
use crate::select::WarningCode::SurprisingSetting;
use crate::select::{Check, PortRef, Warning};

const MOST_ITEMS: usize = 64;

#[derive(Debug)]
pub(super) struct NetDevices {
    setting: Setting,
    excludes: bool,
    /// With ranges written out.
    names: Vec<String>,
}

/// Reads one of UCX's allow lists as whether it excludes, and its items. `all` excludes nothing.
pub(super) fn allow_list(setting: &Setting) -> Result<(bool, Vec<&str>)> {
    let negated = setting.text().strip_prefix('^');
    let items: Vec<&str> = setting::items(negated.unwrap_or(setting.text())).collect();
    match items[..] {
        [] | ["all"] => Ok((true, Vec::new())),
        ["all", ..] => Err(setting.error(&"has items after \"all\"")),
        _ => Ok((negated.is_some(), items)),
    }
}

impl NetDevices {
    pub(super) fn new(setting: Setting) -> Result<Self> {
        let (excludes, items) = allow_list(&setting)?;
        let mut names = Vec::new();
        for item in items {
            names.extend(expand(item).unwrap_or_else(|| vec![item.to_owned()]));
            if names.len() > MOST_ITEMS {
                return Err(setting.error(&format_args!("has more than UCX's limit of {MOST_ITEMS} items")));
            }
        }
        Ok(Self { setting, excludes, names })
    }

    pub(super) fn check(&self, at: PortRef<'_>) -> Check {
        common::check_list(
            &self.setting,
            self.excludes,
            self.names.iter().any(|name| common::names_port(name, at)),
        )
    }

    pub(super) fn warn(&self, machine: &Machine, warnings: &mut Vec<Warning>) {
        let mut unmatched = Vec::new();
        for (position, name) in self.names.iter().enumerate() {
            let trap = if self.names[..position].contains(name) {
                "is there twice"
            } else if PortRef::all(machine).any(|at| common::names_port(name, at)) {
                continue;
            } else if PortRef::all(machine).any(|at| at.port.interface.as_deref() == Some(name)) {
                "means TCP on that interface, and not the RDMA port under it"
            } else {
                if machine.interface(name).is_none() {
                    unmatched.push(name.as_str());
                }
                continue;
            };
            warnings.push(self.setting.warning(SurprisingSetting, &format_args!("{} {trap}", quote(name))));
        }
        warnings.extend(common::unmatched(machine, &self.setting, &unmatched));
    }
}

/// The names that `mlx5_[0-3]:1` stands for, up to one past the limit. `None` if it has no sound range.
fn expand(item: &str) -> Option<Vec<String>> {
    let (before, rest) = item.split_once('[')?;
    let (range, after) = rest.split_once(']')?;
    let (first, last) = range.split_once('-').filter(|_| !range.contains('+'))?;
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    let names = (first..=last).take(MOST_ITEMS + 1).map(|number| format!("{before}{number}{after}"));
    (first <= last).then(|| names.collect())
}
