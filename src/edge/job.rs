//! A job that nicsel does not steer: its settings, and its running processes.

use std::ffi::OsString;

use super::library_files::Files;
use crate::base::Result;
use crate::base::parse::Environment;
use crate::check::{Effect, Finding, JobSettings};
use crate::context::Context;
use crate::select::{Warning, WarningCode};
use crate::steer::{Mode, Process};

/// What the variables of `environment`, and the libraries' files that they point to, set.
pub fn settings(environment: Environment<'_>) -> JobSettings {
    let Files { written, flaws, .. } = Files::read(environment, &[]);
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

/// The same for those whose effect is `mildest` or worse.
pub(super) fn warnings_down_to(mildest: Effect, context: &Context) -> Result<Vec<Warning>> {
    let config = context.config();
    let settings = settings(&|name| config.variables.get(name));
    if settings.is_empty() {
        return Ok(Vec::new());
    }
    let warning = |Finding { detail, mend, .. }| {
        let value = mend.and_then(|mend| Some(format!(": {}={}", mend.variable, mend.value?)));
        WarningCode::SurprisingSetting.saying(detail + &value.unwrap_or_default())
    };
    let findings = settings.findings(context.machine_with(settings.needs())?, config);
    Ok(findings.into_iter().filter(|finding| finding.effect <= mildest).map(warning).collect())
}

/// The machine of `context`, as a process with these variables would judge it.
pub fn context_of(context: &Context, variables: Vec<(OsString, OsString)>) -> Result<Context> {
    context.derive(context.config().settings.of_another_process(variables).resolve()?)
}
