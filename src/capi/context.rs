//! Contexts.

use super::config::nicsel_config;
use super::guard;
use super::log::Logger;
use super::pointer::{self, Output, null_argument};
use super::status::nicsel_status::{self, NICSEL_OK};
use crate::base::Result;
use crate::context::Context;

/// A machine that has been read, and the settings to judge it by. It holds no device or file open;
/// it reads GPUs and whole GID tables when a request first needs them.
/// Calls on one context may overlap, and a child of fork() may go on using it.
pub struct nicsel_context {
    pub(super) context: Context,
    pub(super) logger: Logger,
}

impl nicsel_context {
    /// Does `work` on the caller's context, or without one, on the defaults and this machine.
    pub(super) fn with<T>(context: Option<&Self>, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        match context {
            Some(context) => work(context),
            None => work(&Self::new(&nicsel_config::default())?),
        }
    }

    fn new(config: &nicsel_config) -> Result<Self> {
        Ok(Self { context: Context::new(config.settings.resolve()?)?, logger: config.logger })
    }
}

/// Read the variables and the machine. No device is opened unless "probe" is set.
///
/// @param config       NULL for the defaults. Read during the call only.
/// @param[out] context Release with nicsel_context_free().
/// @return NICSEL_OK, also on a machine without RDMA; NICSEL_ERR_SETTING; NICSEL_ERR_SOURCE; or
///         NICSEL_ERR_UNSUPPORTED if "probe" is set and cannot be done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_context_new(
    config: *const nicsel_config,
    context: *mut *mut nicsel_context,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, config) = unsafe { (Output::required(context, "context")?, config.as_ref()) };
        output.give(nicsel_context::new(config.unwrap_or(&nicsel_config::default()))?);
        Ok(NICSEL_OK)
    })
}

/// Read the machine again, as after a port event or a failed completion, and then select again.
///
/// Ranks whose port has died get another on the same fabric, spread evenly. Every other rank gets
/// what it had, and when the port returns so does the first plan. Selections already made stay valid.
/// After an error the context is unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_context_refresh(context: *mut nicsel_context) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract. The reference is shared, as other threads may be selecting.
        let context = unsafe { context.as_ref() }.ok_or_else(|| null_argument("context"))?;
        context.context.refresh().map(|()| NICSEL_OK)
    })
}

/// Release a context, or NULL, once no call is using it. Its selections stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_context_free(context: *mut nicsel_context) {
    // SAFETY: the header's contract.
    unsafe { pointer::free(context) }
}
