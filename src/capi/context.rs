//! Contexts.

use std::ffi::{c_char, c_void};

use super::config::{self, nicsel_config};
use super::guard;
use super::log::{Logger, nicsel_log_fn};
use super::pointer::{self, Output, optional_str, required};
use super::status::nicsel_status::{self, NICSEL_OK};
use crate::base::Result;
use crate::config::Settings;
use crate::context::Context;

/// A machine that has been read, and the settings to judge it by. It holds no device or file open;
/// it reads GPUs and whole GID tables when a request first needs them.
/// Calls on one context may overlap, and a child of fork() may go on using it.
pub struct nicsel_context {
    pub(super) context: Context,
    pub(super) logger: Logger,
}

/// A setting, as for nicsel_config_set(). An array of them ends with a NULL name. This struct never grows. Since 1.2.
#[repr(C)]
pub struct nicsel_setting {
    /// Such as "exclude" or "btl_openib_if_include".
    pub name: *const c_char,
    /// NULL leaves it unset.
    pub value: *const c_char,
}

/// # Safety
/// `array` is NULL, or as the header describes it.
unsafe fn set_all(settings: &mut Settings, array: *const nicsel_setting) -> Result<()> {
    let mut next = array;
    // SAFETY: the caller's promise. Nothing is read past the entry whose name is NULL.
    unsafe {
        while let Some(setting) = next.as_ref().filter(|setting| !setting.name.is_null()) {
            config::set(settings, setting.name, setting.value)?;
            next = next.add(1);
        }
    }
    Ok(())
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

/// Make a context in one call, for a transport that must not be lost over a user's slip: a malformed NICSEL_* variable
/// or site file is ignored, and each selection has a warning for it. Since 1.2.
///
/// @param policy       The policy, unless the user or the site names another. NULL for "auto".
/// @param settings     NULL, or the caller's own settings, which win over the variables.
/// @param log, user    As for nicsel_config_set_log().
/// @param[out] context Release with nicsel_context_free().
/// @return As for nicsel_context_new().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_context_open(
    policy: *const c_char,
    settings: *const nicsel_setting,
    log: nicsel_log_fn,
    user: *mut c_void,
    context: *mut *mut nicsel_context,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, policy) =
            unsafe { (Output::required(context, "context")?, optional_str(policy, "policy")?) };
        let mut all = Settings::new();
        all.set_default("policy", policy.unwrap_or_default())?;
        // SAFETY: the header's contract.
        unsafe { set_all(&mut all, settings) }?;
        output.give(nicsel_context {
            context: Context::forgiving(&all)?,
            logger: Logger { callback: log, user },
        });
        Ok(NICSEL_OK)
    })
}

/// Judge the machine that `base` has read under further settings, without reading it again. The source stays that of
/// `base`, and no failure that was reported to `base` carries over. Since 1.2.
///
/// @param settings     NULL, or settings that win over those of `base`.
/// @param[out] context Release with nicsel_context_free(), before or after `base`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_context_derive(
    base: *const nicsel_context,
    settings: *const nicsel_setting,
    context: *mut *mut nicsel_context,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, base) = unsafe { (Output::required(context, "context")?, required(base, "base")?) };
        let mut all = base.context.config().settings.clone();
        // SAFETY: the header's contract.
        unsafe { set_all(&mut all, settings) }?;
        output.give(nicsel_context { context: base.context.derive(all.resolve()?)?, logger: base.logger });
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
        unsafe { required(context, "context") }?.context.refresh().map(|()| NICSEL_OK)
    })
}

/// Release a context, or NULL, once no call is using it. Its selections stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_context_free(context: *mut nicsel_context) {
    // SAFETY: the header's contract.
    unsafe { pointer::free(context) }
}
