//! Steering, spelt in the variables of UCX, NCCL, NVSHMEM and libfabric's providers.
//!
//! A variable reaches every library in a process, and its children. So one is left unset where it would be
//! narrower than any of its readers needs.

mod addressing;
mod libfabric;
mod nccl;
mod ucx;

use super::rule::{Case, Cut};
use super::share::{self, stripe};
use super::{Client, JudgedList, Mode, Process, Request, Steering, named, steer};
use crate::base::parse::Environment;
use crate::base::text::{Label, join};
use crate::base::{Error, Result};
use crate::config::MARKS_VARIABLE;
use crate::model::PciAddress;
use crate::select::{Nic, Offer, Reason, Selection, Warning, WarningCode};

/// What to change in a process's environment.
#[derive(Debug, Default)]
pub struct Changes {
    /// Those to set, the last of which marks the others as nicsel's.
    pub set: Vec<(&'static str, String)>,
    /// Those that an outer nicsel set, and that no longer hold.
    pub unset: Vec<String>,
    /// On what could not be expressed.
    pub warnings: Vec<Warning>,
    /// What was set or left alone, a line each, if the process wants an explanation or is only observed.
    pub explanation: Vec<String>,
}

/// Collects variables, leaving out any that the user has set.
struct Writer<'a> {
    request: Request<'a>,
    process: Process<'a>,
    changes: Changes,
}

/// The NICs that the variables give the rank, and the variables.
pub(crate) fn of(request: Request<'_>, process: Process<'_>) -> Result<(Selection, Changes)> {
    request.scope.select_from(&Offer::Machine, |selector| {
        let list = JudgedList::new(request, selector);
        if process.mode == Mode::Off {
            let selection = given(request, Process { mode: Mode::Prune, ..process }, &list)?;
            return Ok((Selection { warnings: Vec::new(), ..selection }, Changes::none(process.environment)));
        }
        let (mut selection, changes) = (given(request, process, &list)?, write(request, process, &list)?);
        selection.warnings.extend_from_slice(&changes.warnings);
        Ok((selection, changes))
    })
}

/// The rails of the library that gets most, had the user named no device. The best comes first.
fn given(request: Request<'_>, process: Process<'_>, list: &JudgedList<'_>) -> Result<Selection> {
    let is_for_ucx = list.rails.nics.iter().all(|nic| Client::Ucx.drives(nic.kind));
    let client = if is_for_ucx { Client::Ucx } else { Client::Libfabric };
    let width = stripe::width(process).to_string();
    let environment = &|name: &str| (name == stripe::VARIABLE).then(|| width.clone());
    let steering = steer(request, Process { environment, ..process.unnamed() }, client, list)?;
    let (rank, mut ports) = (share::steered(request.rank), steering.chosen);
    if steering.cut != Cut::Share {
        ports = share::best_first(&list.select(&rank)?);
        share::add(&mut ports, list.rails.nics.iter().map(Nic::id), usize::MAX);
    }
    Ok(list.selector.explain(&rank, &ports))
}

fn write(request: Request<'_>, process: Process<'_>, list: &JudgedList<'_>) -> Result<Changes> {
    let mut writer = Writer { request, process, changes: Changes::default() };
    let steered = |client| steer(request, process, client, list);
    let rails = &list.rails.nics;
    if let Some(nameless) = rails.iter().find(|nic| PciAddress::parse(&nic.device).is_some()) {
        writer.warn(format!("no variable is set: the source knows {} by no device name", nameless.device));
    } else if !rails.is_empty() {
        let [ucx, nccl, libfabric] = [Client::Ucx, Client::Nccl, Client::Libfabric].map(steered);
        let (ucx, nccl, libfabric) = (ucx?, nccl?, libfabric?);
        if Client::Ucx.drives(rails[0].kind) {
            ucx::write(&mut writer, &ucx);
        }
        if Client::Nccl.drives(rails[0].kind) {
            // No mode gives these two more than the rails, and what is named for one does not widen the other's list.
            let unnamed = Process { mode: Mode::Default, ..process.unnamed() };
            let of_nccl = steer(request, unnamed, Client::Nccl, list)?;
            let is_cut = !matches!(process.mode, Mode::Filter | Mode::Prune);
            let client = if is_cut { Client::Nvshmem } else { Client::Nccl };
            nccl::write(&mut writer, &of_nccl);
            nccl::write_for_nvshmem(&mut writer, &steer(request, unnamed, client, list)?);
        }
        libfabric::write(&mut writer, &libfabric);

        if [&ucx.case, &libfabric.case].contains(&&Case::NoEvidence) {
            writer.warn(format!("ranks are not spread: {}", Case::NoEvidence));
        }
        let complaints = [ucx, nccl, libfabric].into_iter().filter_map(|steering| steering.complaint);
        writer
            .changes
            .warnings
            .extend(complaints.map(|complaint| WarningCode::UnusableNic.saying(complaint)));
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

/// Whether `nics` lacks a port that a library would try. Every library skips a port that is down.
fn takes_away(steering: &Steering, nics: &[&Nic]) -> bool {
    let items = steering.items.iter();
    items.clone().map(|item| item.usable.len()).sum::<usize>() > nics.len()
        || items.flat_map(|item| &item.rejected).any(|port| port.reason != Reason::PortDown)
}

/// Whether the rails are known to be in several planes.
fn has_planes(steering: &Steering) -> bool {
    addressing::common(steering.rails.nics.iter().map(|nic| nic.plane)).is_none()
}

impl Writer<'_> {
    fn is_users(&self, name: &str) -> bool {
        self.users_value(name).is_some()
    }

    fn users_value(&self, name: &str) -> Option<String> {
        Some(named::users_value(self.process, name)?.value)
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
        let is_observed = self.process.mode == Mode::Observe;
        let mut explanation = Vec::new();
        if self.process.wants_explanation || is_observed {
            let verb = if is_observed { "would set" } else { "setting" };
            explanation.extend(set.iter().map(|(name, value)| format!("{verb} {name}={value}")));
            let namings = named::DEVICE_VARIABLES
                .iter()
                .flat_map(|&(library, _)| named::in_variables(self.process, library));
            explanation.extend(
                namings.map(|naming| format!("leaving the devices to {}", Label::from(naming.place))),
            );
        }
        if is_observed {
            set.clear();
        }
        if !set.is_empty() {
            set.push((MARKS_VARIABLE, join(set.iter().map(|(name, value)| named::mark(name, value)), ",")));
        }
        let mut unset = Changes::none(self.process.environment).unset;
        unset.retain(|old| set.iter().all(|(name, _)| name != old));
        Ok(Changes { set, unset, warnings, explanation })
    }
}
