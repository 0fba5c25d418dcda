//! Steering, spelt in the variables of UCX, NCCL, NVSHMEM and libfabric's providers.
//!
//! A variable reaches every library in a process, and its children. So one is left unset where it would be
//! narrower than any of its readers needs.

mod addressing;
mod libfabric;
mod nccl;
mod ucx;

use super::rule::Cut;
use super::{Client, JudgedList, Mode, Process, Request, named, rule, share, steer};
use crate::base::parse::Environment;
use crate::base::text::{Label, join};
use crate::base::{Error, Result};
use crate::config::MARKS_VARIABLE;
use crate::model::PciAddress;
use crate::select::{Nic, Offer, Selection, Warning, WarningCode};

/// What to change in a process's environment.
#[derive(Debug, Default)]
pub struct Changes {
    /// Those to set, the last of which marks the others as nicsel's.
    pub set: Vec<(&'static str, String)>,
    /// Those that an outer nicsel set, and that no longer hold.
    pub unset: Vec<String>,
    /// On what could not be expressed.
    pub warnings: Vec<Warning>,
}

/// Collects variables, leaving out any that the user has set.
struct Writer<'a> {
    request: Request<'a>,
    environment: Environment<'a>,
    changes: Changes,
}

/// The NICs that the variables give the rank, and the variables.
pub(crate) fn of(request: Request<'_>, process: Process<'_>) -> Result<(Selection, Changes)> {
    request.scope.select_from(&Offer::Machine, |selector| {
        let list = JudgedList::new(request, selector);
        let (mut selection, changes) = (given(request, process, &list)?, write(request, process, &list)?);
        selection.warnings.extend_from_slice(&changes.warnings);
        Ok((selection, changes))
    })
}

/// The rails of a library for which the user has named no device, best first.
fn given(request: Request<'_>, process: Process<'_>, list: &JudgedList<'_>) -> Result<Selection> {
    let unnamed = Process { environment: &|_| None, arguments: "", ..process };
    let steering = steer(request, unnamed, Client::Program, list)?;
    let (rank, mut ports) = (share::steered(request.rank), steering.chosen);
    if steering.cut != Cut::Share {
        ports = share::best_first(&list.select(&rank)?);
        let others: Vec<_> =
            list.rails.nics.iter().map(Nic::id).filter(|port| !ports.contains(port)).collect();
        ports.extend(others);
    }
    Ok(list.selector.explain(&rank, &ports))
}

fn write(request: Request<'_>, process: Process<'_>, list: &JudgedList<'_>) -> Result<Changes> {
    let mut writer = Writer { request, environment: process.environment, changes: Changes::default() };
    let steered = |client| steer(request, process, client, list);
    let rails = &list.rails.nics;
    if let Some(nameless) = rails.iter().find(|nic| PciAddress::parse(&nic.device).is_some()) {
        writer.warn(format!("no variable is set: the source knows {} by no device name", nameless.device));
    } else if !rails.is_empty() {
        if rule::can_use(Client::Ucx, &Offer::Machine, rails[0].kind) {
            ucx::write(&mut writer, &steered(Client::Ucx)?);
        }
        if rule::can_use(Client::Nccl, &Offer::Machine, rails[0].kind) {
            // Every rank gets one list, and what is named for NCCL does not widen NVSHMEM's.
            let mode = if process.mode == Mode::Prune { Mode::Prune } else { Mode::Default };
            let any_rank = Process { environment: &|_| None, mode, ..process };
            nccl::write(&mut writer, &steer(request, any_rank, Client::Nccl, list)?);
        }
        libfabric::write(&mut writer, &steered(Client::Libfabric)?);
    }
    writer.finish()
}

impl Changes {
    /// No variables, in place of any that an outer nicsel set.
    pub fn none(environment: Environment<'_>) -> Self {
        let mut unset = named::marked_names(environment);
        if environment(MARKS_VARIABLE).is_some() {
            unset.push(MARKS_VARIABLE.into());
        }
        Self { unset, ..Self::default() }
    }
}

/// `mlx5_0:1,mlx5_1:1`: the one form that every release of each library reads.
fn port_list(nics: &[&Nic]) -> String {
    join(nics.iter().map(|nic| nic.id().label().as_str().to_owned()), ",")
}

impl Writer<'_> {
    fn is_users(&self, name: &str) -> bool {
        named::users_value(self.environment, name).is_some()
    }

    fn set(&mut self, name: &'static str, value: impl ToString) {
        if !self.is_users(name) {
            self.changes.set.push((name, value.to_string()));
        }
    }

    fn warn(&mut self, detail: String) {
        self.changes.warnings.push(WarningCode::NoVariable.saying(detail));
    }

    fn finish(self) -> Result<Changes> {
        let Changes { mut set, warnings, .. } = self.changes;
        for (name, value) in &set {
            let shown = Label::from(value).to_string();
            if shown != *value {
                return Err(Error::bad_source(format!(
                    "{name} cannot be set: {shown} has a control character"
                )));
            }
        }
        if !set.is_empty() {
            set.push((MARKS_VARIABLE, join(set.iter().map(|(name, value)| named::mark(name, value)), ",")));
        }
        let mut unset = Changes::none(self.environment).unset;
        unset.retain(|old| set.iter().all(|(name, _)| name != old));
        Ok(Changes { set, unset, warnings })
    }
}
