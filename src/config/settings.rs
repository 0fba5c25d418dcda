//! Settings. What the caller sets wins over `NICSEL_*` variables, those over the site's file, and that over
//! the caller's defaults.

use std::ffi::OsString;

use super::site::{self, SiteFile};
use super::table::{SETTINGS, SOURCES};
use super::{Config, Variables, misspelt};
use crate::base::parse::Environment;
use crate::base::text::{join, quote};
use crate::base::{Error, Result};
use crate::job::gpu::VisibilityVariables;
use crate::job::launcher::Launch;
use crate::model::Device;
use crate::policy::Policy;
use crate::select::{Warning, WarningCode};
use crate::source::Source;

/// What a caller has set, by the names of the command line's flags.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    values: Values,
    defaults: Values,
    source: Option<Source>,
    described: Vec<Device>,
    pub(crate) variables: Variables,
    pub(crate) ignores_site_file: bool,
    /// Whether a malformed value of the user's or the site's is ignored, with a warning.
    pub(crate) forgives: bool,
    /// On what has been shut out.
    warnings: Vec<Warning>,
}

/// Our settings by name, and upstream's by variable.
#[derive(Clone, Debug, Default)]
struct Values(Vec<(&'static str, String)>);

/// Gives a setting's value, and where that stands, for an error to say.
type Layer<'a> = &'a dyn Fn(&str) -> Option<(String, String)>;

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The names that [`set`](Self::set) takes, besides the upstream ones that policies honour.
    #[doc(hidden)]
    pub fn names() -> impl Iterator<Item = &'static str> {
        SETTINGS.iter().map(|(name, _)| *name)
    }

    /// The variable of a setting: `NICSEL_GID_INDEX` for `gid-index`.
    #[doc(hidden)]
    pub fn variable(name: &str) -> String {
        format!("NICSEL_{}", name.to_ascii_uppercase().replace('-', "_"))
    }

    /// Sets `name`, such as `include` or `UCX_NET_DEVICES`. An empty value means the default, whatever
    /// the variable says. After an error the earlier value still holds.
    pub fn set(&mut self, name: &str, value: &str) -> Result<&mut Self> {
        let (name, trial) = try_out(name, value)?;
        if SOURCES.contains(&name) && !value.trim().is_empty() {
            return Ok(self.set_source(trial.source));
        }
        self.values.store(name, value);
        self.source.take_if(|source| {
            matches!((name, source), ("from", Source::Path(_)) | ("example", Source::Example(_)))
        });
        Ok(self)
    }

    /// Withdraws what [`set`](Self::set) gave `name`, so that its variable counts again.
    pub(crate) fn unset(&mut self, name: &str) -> Result<()> {
        self.set(name, "")?.values.0.pop();
        Ok(())
    }

    pub(crate) fn is_callers(&self, name: &str) -> bool {
        self.values.get(name).is_some()
    }

    /// What to try in turn after `error`: the same without one variable, without the site's file, without all the
    /// variables, and without both.
    pub(crate) fn without_users(&self, error: &Error) -> Vec<Self> {
        let without = |what: &str| {
            let mut fewer = self.clone();
            fewer.warnings.push(WarningCode::IgnoredSetting.saying(format!("{error}; ignoring {what}")));
            fewer
        };
        let mut choices = Vec::new();
        for name in self.variables.our_names() {
            let mut fewer = without(&name);
            fewer.variables.hidden = Some(name);
            choices.push(fewer);
        }
        for (hides_variables, hides_site, what) in [
            (false, true, "the site file"),
            (true, false, "every NICSEL_* variable"),
            (true, true, "every NICSEL_* variable and the site file"),
        ] {
            let mut fewer = without(what);
            fewer.variables.hides_settings |= hides_variables;
            fewer.ignores_site_file |= hides_site;
            choices.push(fewer);
        }
        choices
    }

    /// The same settings over the variables of another process. The site's file stays this process's, so that no
    /// other user can choose a file for this one to open.
    pub(crate) fn of_another_process(&self, mut variables: Vec<(OsString, OsString)>) -> Self {
        variables.retain(|(name, _)| name != site::VARIABLE);
        variables.extend(self.variables.raw(site::VARIABLE).map(|path| (site::VARIABLE.into(), path)));
        let variables = Variables { given: Some(variables.into()), ..Variables::default() };
        Self { variables, forgives: true, ..self.clone() }
    }

    /// Like [`set`](Self::set), for a value that counts only where nobody else gives one.
    pub(crate) fn set_default(&mut self, name: &str, value: &str) -> Result<()> {
        self.defaults.store(try_out(name, value)?.0, value);
        Ok(())
    }

    /// Sets where the machine's description comes from.
    pub fn set_source(&mut self, source: Source) -> &mut Self {
        self.source = Some(source);
        self
    }

    /// Adds a device, or more ports of one. Described devices replace those of the source.
    pub fn describe(&mut self, device: Device) -> &mut Self {
        self.described.push(device);
        self
    }

    /// Combines the settings with this process's variables and the site's file.
    pub fn resolve(&self) -> Result<Config> {
        let variables = &self.variables;
        let site = if self.ignores_site_file { SiteFile::default() } else { SiteFile::find(variables)? };
        if let Some(error) = site.error.as_ref().filter(|_| !self.forgives) {
            return Err(error.clone());
        }
        let mut config = self.resolve_with(&|name| variables.get(name), &site)?;
        config.variables = variables.clone();
        // A path need not be UTF-8.
        if let (None, Source::Path(path)) = (&self.source, &mut config.source)
            && let Some(raw) = variables.raw("NICSEL_FROM").filter(|raw| raw.to_str().is_none())
        {
            *path = raw.into();
        }
        let known = || Self::names().map(Self::variable);
        let warnings = &mut config.criteria.warnings;
        warnings.extend(site.error.iter().map(ignoring));
        warnings.extend(misspelt::warnings(variables.our_names().into_iter(), known()));
        for warning in misspelt::warnings(site.names(), known()) {
            warnings.push(warning.code.saying(format!("{}: {}", site.path.display(), warning.detail)));
        }
        Ok(config)
    }

    /// Combines the settings with the variables of `environment`. It reads no file.
    #[doc(hidden)]
    pub fn resolve_in(&self, environment: Environment<'_>) -> Result<Config> {
        self.resolve_with(environment, &SiteFile::default())
    }

    fn resolve_with(&self, environment: Environment<'_>, site: &SiteFile) -> Result<Config> {
        let mut config =
            Config { settings: self.clone(), described: self.described.clone(), ..Config::default() };
        self.apply(&mut config, environment, site)?;
        if config.job.local_rank.is_none() || config.job.local_size.is_none() {
            let launch = Launch::read(environment);
            config.job = config.job.or(&launch.job);
            let warnings = launch.warnings.iter().map(|warning| WarningCode::IgnoredVariable.saying(warning));
            config.criteria.warnings.extend(warnings);
            config.surroundings.launch = launch;
        }
        config.site_mode = site.value(misspelt::MODE_VARIABLE);
        config.surroundings.visibility = VisibilityVariables::read(environment);
        config.surroundings.seeks_gpu = config.policy == Policy::Auto;
        config.criteria.skip_retry_handler_check = environment("CXIP_SKIP_RH_CHECK").is_some();
        config.criteria.skip_fabric_address_check = environment("CXIP_SKIP_AMA_CHECK").is_some();
        let upstream = |name: &str| {
            self.values.get(name).or_else(|| environment(name)).or_else(|| self.defaults.get(name))
        };
        config.rules = config.policy.rules(&upstream)?;
        config.criteria.warnings.extend(config.policy.unfollowed(environment));
        config.criteria.warnings.extend_from_slice(&self.warnings);
        Ok(config)
    }

    /// Gives `config` each of our settings, from the highest layer that has it.
    fn apply(&self, config: &mut Config, environment: Environment<'_>, site: &SiteFile) -> Result<()> {
        let of_caller = |name: &str| Some((self.values.get(name)?, Self::variable(name)));
        let of_user = |name: &str| {
            let variable = Self::variable(name);
            Some((environment(&variable).filter(|value| !value.trim().is_empty())?, variable))
        };
        let of_site = |name: &str| site.value(&Self::variable(name));
        let by_default = |name: &str| Some((self.defaults.get(name)?, name.to_owned()));
        let layers: [Layer<'_>; 3] = [&of_user, &of_site, &by_default];

        for (name, apply) in SETTINGS {
            let is_source = SOURCES.contains(&name);
            if is_source && self.source.is_some() {
                continue;
            }
            // A layer that names a source in either way hides the sources below it.
            let rivals = if is_source { &SOURCES[..] } else { &[name] };
            let present = layers.iter().filter(|layer| rivals.iter().any(|rival| layer(rival).is_some()));
            for given in of_caller(name).map(Some).into_iter().chain(present.map(|layer| layer(name))) {
                let Some((value, origin)) = given.filter(|(value, _)| !value.trim().is_empty()) else {
                    break;
                };
                if is_source && !config.source.is_live() {
                    return Err(Error::setting("NICSEL_FROM and NICSEL_EXAMPLE are both set; keep one"));
                }
                match apply(config, &value).map_err(|error| error.about(origin)) {
                    Ok(()) => break,
                    Err(error) if self.forgives => config.criteria.warnings.push(ignoring(&error)),
                    Err(error) => return Err(error),
                }
            }
        }
        if let Some(source) = &self.source {
            config.source = source.clone();
        }
        Ok(())
    }
}

fn ignoring(error: &Error) -> Warning {
    WarningCode::IgnoredSetting.saying(format!("{error}; ignoring it"))
}

/// The name that a setting is kept under, and a config that has this value of it. An upstream's value is
/// not checked until its policy is known.
fn try_out(name: &str, value: &str) -> Result<(&'static str, Config)> {
    let mut trial = Config::default();
    if let Some(&(name, apply)) = SETTINGS.iter().find(|(known, _)| *known == name.replace('_', "-")) {
        if !value.trim().is_empty() {
            apply(&mut trial, value).map_err(|error| error.about(name))?;
        }
        return Ok((name, trial));
    }
    match Policy::upstream_variable(name) {
        Some(variable) => Ok((variable, trial)),
        None => Err(Error::setting(format!(
            "there is no setting {}; there are {}",
            quote(name),
            join(Settings::names(), ", ")
        ))),
    }
}

impl Values {
    fn store(&mut self, name: &'static str, value: &str) {
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, value.to_owned()));
    }

    fn get(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
    }
}
