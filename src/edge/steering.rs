//! Steering, on the machine of a context.

use crate::base::Result;
use crate::check::Effect;
use crate::config::LogLevel;
use crate::context::Context;
use crate::job::Job;
use crate::select::{Offer, Selection, WarningCode};
pub use crate::steer::variables::Changes;
use crate::steer::{self, variables};
pub use crate::steer::{Client, Edit, Mode, Process, Written};

/// What `client` is to see of a list from libibverbs or libfabric.
pub fn edit(context: &Context, process: Process<'_>, client: Client, list: &Offer) -> Result<Edit> {
    context.for_steering(list, &Job::default(), |request| steer::edit(request, process, client, list))
}

/// The same choice as changes to other libraries' variables, with the NICs that those give the rank.
pub fn variables(context: &Context, process: Process<'_>, job: &Job) -> Result<(Selection, Changes)> {
    context.for_steering(&Offer::Machine, job, |request| variables::of(request, process))
}

/// The same for this process. Its program's `arguments` each end in NUL.
pub fn select(context: &Context, job: &Job, arguments: &str) -> Result<(Selection, Changes)> {
    let config = context.config();
    let environment = &|name: &str| config.variables.get(name);
    let mode = Mode::read(environment, Some(config))?;
    let (written, wants_explanation) =
        (&super::library_files::read(environment, config, &[]), config.log >= LogLevel::Info);
    let process = Process { environment, written, arguments, mode, earlier_shares: &[], wants_explanation };
    let (mut selection, changes) = variables(context, process, job)?;

    // The user's settings stay as they are, so local rank 0 warns of those that will break the job.
    let is_first = selection.rank.as_ref().and_then(|rank| rank.local_rank).unwrap_or(0) == 0;
    let has_warned = selection.warnings.iter().any(|warning| warning.code == WarningCode::UnusableNic);
    if is_first && mode != Mode::Off && !has_warned {
        selection.warnings.extend(super::job::warnings_down_to(Effect::Breaks, context)?);
    }
    Ok((selection, changes))
}
