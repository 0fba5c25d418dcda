//! Steering, on the machine of a context.

use crate::base::Result;
use crate::context::Context;
use crate::select::Offer;
pub use crate::steer::variables::Variables;
use crate::steer::{self, variables};
pub use crate::steer::{Client, Edit, Mode, Process};

/// What `client` is to see of a list from libibverbs or libfabric.
pub fn edit(context: &Context, process: Process<'_>, client: Client, list: &Offer) -> Result<Edit> {
    context.for_steering(list, |request| steer::edit(request, process, client, list))
}

/// The same choice, as other libraries' variables.
pub fn variables(context: &Context, process: Process<'_>) -> Result<Variables> {
    context.for_steering(&Offer::Machine, |request| variables::of(request, process))
}
