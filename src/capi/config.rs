//! Settings.

use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use super::guard;
use super::log::{Logger, nicsel_log_fn};
use super::pointer::{self, Output, exclusive, null_argument, required_str};
use super::status::nicsel_status::{self, NICSEL_OK};
use crate::base::{Error, Result, limits, parse};
use crate::config::Settings;
use crate::edge::fi_abi::name_bytes;
use crate::source::Source;

/// For nicsel_config_ignore(): every NICSEL_* variable, NICSEL_CONF too. Since 1.1.
pub const NICSEL_IGNORE_VARIABLES: u32 = 1;
/// For nicsel_config_ignore(): the site's file of settings, /etc/nicsel.conf or $NICSEL_CONF. Since 1.1.
pub const NICSEL_IGNORE_SITE_FILE: u32 = 2;

/// Settings, from which contexts are made. Only one thread at a time may change it.
#[derive(Default)]
pub struct nicsel_config {
    pub(super) settings: Settings,
    pub(super) logger: Logger,
}

/// Make a config with nothing set. What is not set comes from the NICSEL_* variables, then from the
/// site's file, then from nicsel_config_set_default().
///
/// @param[out] config Release with nicsel_config_free().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_new(config: *mut *mut nicsel_config) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        unsafe { Output::required(config, "config") }?.give(nicsel_config::default());
        Ok(NICSEL_OK)
    })
}

/// Set one setting, overriding its variable.
///
/// @param name  A flag of the command line without its dashes: "include", "exclude", "policy",
///              "spread", "rails", "gid-index", "pkey", "probe", "from", "local-rank" and so on. Or an
///              upstream setting that a policy honours, such as "UCX_NET_DEVICES".
/// @param value As on the command line. "" means the default, whatever the variable says. Since 1.2, NULL
///              leaves the setting unset.
/// @return NICSEL_OK, or NICSEL_ERR_SETTING for an unknown name or a malformed value, in which case
///         the earlier value holds. An upstream setting is checked by nicsel_context_new().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_set(
    config: *mut nicsel_config,
    name: *const c_char,
    value: *const c_char,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        unsafe { set(&mut exclusive(config, "config")?.settings, name, value) }.map(|()| NICSEL_OK)
    })
}

/// # Safety
/// `name` and `value` are NULL or C strings.
pub(super) unsafe fn set(settings: &mut Settings, name: *const c_char, value: *const c_char) -> Result<()> {
    // SAFETY: the caller's promise.
    match unsafe { (required_str(name, "name")?, name_bytes(value)) } {
        (name, None) => settings.unset(name)?,
        ("from", Some(path)) if str::from_utf8(path).is_err() => {
            settings.set_source(Source::Path(OsStr::from_bytes(path).into()));
        }
        // SAFETY: the caller's promise.
        (name, Some(_)) => _ = settings.set(name, unsafe { required_str(value, "value") }?)?,
    }
    Ok(())
}

/// Like nicsel_config_set(), for a value that counts only where neither a variable nor the site's file
/// gives one. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_set_default(
    config: *mut nicsel_config,
    name: *const c_char,
    value: *const c_char,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (config, name, value) = unsafe {
            (exclusive(config, "config")?, required_str(name, "name")?, required_str(value, "value")?)
        };
        config.settings.set_default(name, value).map(|()| NICSEL_OK)
    })
}

/// Shut out settings that are not the caller's, so that no mistake in them can change its answer. The
/// variables of launchers, GPU runtimes and other libraries are still read. Since 1.1.
///
/// @param what NICSEL_IGNORE_* bits. They replace those of an earlier call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_ignore(config: *mut nicsel_config, what: u32) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let settings = &mut unsafe { exclusive(config, "config") }?.settings;
        if what & !(NICSEL_IGNORE_VARIABLES | NICSEL_IGNORE_SITE_FILE) != 0 {
            return Err(Error::argument(format!("what is {what:#x}, which this library does not know")));
        }
        settings.variables.hides_settings = what & NICSEL_IGNORE_VARIABLES != 0;
        settings.ignores_site_file = what & NICSEL_IGNORE_SITE_FILE != 0;
        Ok(NICSEL_OK)
    })
}

/// Read every variable from `environment` instead of this process's, as a launcher must for a rank that
/// it is about to start. Affinity and device nodes are still this process's. Since 1.1.
///
/// @param environment NAME=value strings and then NULL, as in `environ`. Copied. NULL undoes this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_set_environment(
    config: *mut nicsel_config,
    environment: *const *mut c_char,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let variables = &mut unsafe { exclusive(config, "config") }?.settings.variables;
        if environment.is_null() {
            variables.given = None;
        } else {
            // SAFETY: the header's contract. Nothing is read past the entry that is NULL.
            let entries = (0..).map_while(|index| unsafe { name_bytes(*environment.add(index)) });
            variables.given = Some(entries.filter_map(parse::assignment).collect());
        }
        Ok(NICSEL_OK)
    })
}

/// Describe the machine by text instead of reading sysfs: hwloc XML, NCCL XML or a capture.
///
/// As with "from", a rank is then unbound unless its request gives its CPUs. Port states are those of
/// the text: "probe" opens nothing and a refresh finds no change. The text is copied, and is parsed by
/// nicsel_context_new().
///
/// @param length In bytes. It may count a final NUL, as hwloc_topology_export_xmlbuffer() does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_set_topology(
    config: *mut nicsel_config,
    text: *const c_char,
    length: usize,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let config = unsafe { exclusive(config, "config") }?;
        if text.is_null() {
            return Err(null_argument("text"));
        }
        if length > limits::FILE_BYTES {
            return Err(Error::argument(format!(
                "length {length} is past the limit of {}",
                limits::FILE_BYTES
            )));
        }
        // SAFETY: the caller says that `length` bytes are there.
        let text = unsafe { std::slice::from_raw_parts(text.cast::<u8>(), length) };
        config.settings.set_source(Source::Text(text.into()));
        Ok(NICSEL_OK)
    })
}

/// Send each selection's warnings and explanation to `callback`, instead of leaving it to NICSEL_LOG
/// whether they go to standard error. NULL undoes this.
///
/// @param user Passed to `callback`. It must stay valid while a context made from `config` is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_set_log(
    config: *mut nicsel_config,
    callback: nicsel_log_fn,
    user: *mut c_void,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        unsafe { exclusive(config, "config") }?.logger = Logger { callback, user };
        Ok(NICSEL_OK)
    })
}

/// Release a config, or NULL. Contexts made from it stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_free(config: *mut nicsel_config) {
    // SAFETY: the header's contract.
    unsafe { pointer::free(config) }
}
