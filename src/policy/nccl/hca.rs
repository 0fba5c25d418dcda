//! `NCCL_IB_HCA`: an optional `^`, an optional `=`, then items `name[:port[:rail[:plane]]]`.

use crate::base::text::{join_some, quote};
use crate::model::Machine;
use crate::policy::common;
use crate::policy::setting::{self, Setting};
use crate::select::WarningCode::SurprisingSetting;
use crate::select::{Check, PortRef, Warning};

const MOST_ITEMS: usize = 32;
const LONGEST_NAME: usize = 63;
const ANY_PORT: i64 = -1;

#[derive(Debug)]
pub(super) struct HcaList {
    setting: Setting,
    excludes: bool,
    exact: bool,
    items: Vec<Item>,
    /// Whether it has more items than NCCL reads.
    is_cut: bool,
}

#[derive(Debug)]
struct Item {
    text: String,
    name: String,
    port: i64,
}

impl Item {
    fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split(':');
        let name = fields.next().filter(|name| !name.is_empty())?.chars().take(LONGEST_NAME).collect();
        let port = fields.next().filter(|port| !port.is_empty()).map_or(ANY_PORT, leading_integer);
        Some(Self { text: text.into(), name, port })
    }
}

/// As `atoi` reads it.
fn leading_integer(text: &str) -> i64 {
    let text = text.trim_start();
    let rest = text.strip_prefix(['-', '+']).unwrap_or(text).trim_start_matches(|c: char| c.is_ascii_digit());
    text[..text.len() - rest.len()].parse().unwrap_or(0)
}

impl HcaList {
    pub(super) fn new(setting: Setting) -> Self {
        let negated = setting.text().strip_prefix('^');
        let rest = negated.unwrap_or(setting.text());
        let exact = rest.strip_prefix('=');
        let mut all = setting::items(exact.unwrap_or(rest)).filter_map(Item::parse);
        let items = all.by_ref().take(MOST_ITEMS).collect();
        let is_cut = all.count() > 0;
        Self { excludes: negated.is_some(), exact: exact.is_some(), items, is_cut, setting }
    }

    fn matches(&self, item: &Item, at: PortRef<'_>) -> bool {
        let rest = at.device.name.strip_prefix(&item.name);
        rest.is_some_and(|rest| !self.exact || rest.is_empty())
            && [ANY_PORT, at.port.number.into()].contains(&item.port)
    }

    /// An empty list has every port, so a lone `^` excludes them all.
    pub(super) fn check(&self, at: PortRef<'_>) -> Check {
        let has_port = self.items.is_empty() || self.items.iter().any(|item| self.matches(item, at));
        common::check_list(&self.setting, self.excludes, has_port)
    }

    pub(super) fn warn(&self, machine: &Machine, warnings: &mut Vec<Warning>) {
        let mut unmatched = Vec::new();
        for item in &self.items {
            let matched: Vec<PortRef<'_>> =
                PortRef::all(machine).filter(|&at| self.matches(item, at)).collect();
            if matched.is_empty() {
                unmatched.push(item.text.as_str());
            }
            // A bare "mlx5" is meant as a prefix. A name that ends in a number, or that a device has, is not.
            let is_whole = item.name.rsplit_once('_').is_some_and(|(_, end)| end.parse::<u32>().is_ok())
                || machine.device(&item.name).is_some();
            let extra: Vec<PortRef<'_>> =
                matched.into_iter().filter(|at| at.device.name != *item.name).collect();
            if is_whole && !extra.is_empty() {
                let (item, extra) = (quote(&item.text), join_some(extra, ", ", 8));
                let mark = if self.excludes { "^=" } else { "=" };
                let what = format!("{item} also matches {extra}; start the list with {mark} for whole names");
                warnings.push(self.setting.warning(SurprisingSetting, &what));
            }
        }
        if self.is_cut {
            warnings.push(self.setting.warning(SurprisingSetting, &"items after the 32nd are ignored"));
        }
        warnings.extend(common::unmatched(machine, &self.setting, &unmatched));
    }
}
