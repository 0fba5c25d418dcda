//! A job that nicsel does not steer: its settings, and its running processes.

use std::ffi::OsString;

use super::library_files::Files;
use crate::base::Result;
use crate::base::parse::Environment;
use crate::check::{Effect, Finding, JobSettings};
use crate::context::Context;
use crate::select::{Selection, Warning, WarningCode};
use crate::steer::{Mode, Process};

/// What the variables of `environment`, and the libraries' files that they point to, set.
pub fn settings(environment: Environment<'_>) -> JobSettings {
    let Files { written, flaws } = Files::read(environment, &[]);
    let process = Process {
        environment,
        written: &written,
        arguments: "",
        mode: Mode::Default,
        earlier_shares: &[],
        wants_explanation: false,
    };
    JobSettings::of(process, flaws)
}

/// A warning for each of this process's settings that would do harm on the machine of `context`.
pub fn warnings(context: &Context) -> Result<Vec<Warning>> {
    warnings_down_to(Effect::Differs, context)
}

/// Steering leaves the user's settings alone, and so warns of those that will break the job. One rank of a node does.
pub fn warn_of_breakage(context: &Context, selection: &mut Selection) -> Result<()> {
    let config = context.config();
    let is_off = Mode::read(&|name| config.variables.get(name), Some(config))? == Mode::Off;
    let is_first = selection.rank.as_ref().and_then(|rank| rank.local_rank).unwrap_or(0) == 0;
    let has_warned = selection.warnings.iter().any(|warning| warning.code == WarningCode::UnusableNic);
    if is_first && !is_off && !has_warned {
        selection.warnings.extend(warnings_down_to(Effect::Breaks, context)?);
    }
    Ok(())
}

fn warnings_down_to(mildest: Effect, context: &Context) -> Result<Vec<Warning>> {
    let config = context.config();
    let settings = settings(&|name| config.variables.get(name));
    if settings.is_empty() {
        return Ok(Vec::new());
    }
    let warning = |Finding { detail, mend, .. }| {
        let value = mend.and_then(|mend| Some(format!(": {}={}", mend.variable, mend.value?)));
        WarningCode::SurprisingSetting.saying(detail + &value.unwrap_or_default())
    };
    let findings = settings.findings(context.machine()?, config);
    Ok(findings.into_iter().filter(|finding| finding.effect <= mildest).map(warning).collect())
}

/// The machine of `context`, as a process with these variables would judge it.
pub fn context_of(context: &Context, variables: Vec<(OsString, OsString)>) -> Result<Context> {
    context.derive(context.config().settings.of_another_process(variables).resolve()?)
}
