//! Settings: what the caller sets wins over `NICSEL_*` variables, then the site's file, then defaults.

use super::site::SiteFile;
use super::table::{SETTINGS, is_source};
use super::{Config, misspelt};
use crate::base::parse::Environment;
use crate::base::text::{join, quote};
use crate::base::{Error, Result};
use crate::job::gpu::VisibilityVariables;
use crate::job::launcher::Launch;
use crate::model::Device;
use crate::policy::Policy;
use crate::select::WarningCode;
use crate::source::Source;
use crate::sys::os;

/// What a caller has set, by the names of the command line's flags.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Our settings by name, and upstream's by variable.
    values: Vec<(&'static str, String)>,
    source: Option<Source>,
    described: Vec<Device>,
}

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The names that [`set`](Self::set) takes, besides the upstream ones that policies honour.
    pub fn names() -> impl Iterator<Item = &'static str> {
        SETTINGS.iter().map(|(name, _)| *name)
    }

    /// The variable of a setting: `NICSEL_GID_INDEX` for `gid-index`.
    pub fn variable(name: &str) -> String {
        format!("NICSEL_{}", name.to_ascii_uppercase().replace('-', "_"))
    }

    /// Sets `name`, such as `include` or `UCX_NET_DEVICES`. An empty value means the default, whatever
    /// the variable says. After an error the earlier value still holds.
    pub fn set(&mut self, name: &str, value: &str) -> Result<&mut Self> {
        let Some(&(name, apply)) = SETTINGS.iter().find(|(known, _)| *known == name.replace('_', "-")) else {
            let variable = Policy::upstream_variable(name).ok_or_else(|| {
                Error::setting(format!(
                    "there is no setting {}; there are {}",
                    quote(name),
                    join(Self::names(), ", ")
                ))
            })?;
            self.store(variable, value);
            return Ok(self);
        };
        let is_default = value.trim().is_empty();
        let mut trial = Config::default();
        if !is_default {
            apply(&mut trial, value).map_err(|error| error.about(name))?;
        }
        if !is_source(name) {
            self.store(name, value);
        } else if is_default {
            self.store(name, value);
            self.source.take_if(|source| {
                matches!((name, source), ("from", Source::Path(_)) | ("example", Source::Example(_)))
            });
        } else {
            self.source = Some(trial.source);
        }
        Ok(self)
    }

    fn store(&mut self, name: &'static str, value: &str) {
        self.values.retain(|(known, _)| *known != name);
        self.values.push((name, value.to_owned()));
    }

    fn value(&self, name: &str) -> Option<String> {
        self.values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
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
        let site = SiteFile::find()?;
        let mut config = self.resolve_with(&os::variable, &site)?;
        // A path need not be UTF-8.
        if let (None, Source::Path(path)) = (&self.source, &mut config.source)
            && let Some(raw) = os::raw_variable("NICSEL_FROM").filter(|raw| raw.to_str().is_none())
        {
            *path = raw.into();
        }
        let known = || Self::names().map(Self::variable);
        let warnings = &mut config.criteria.warnings;
        warnings.extend(misspelt::warnings(os::variable_names(misspelt::PREFIX), known()));
        for warning in misspelt::warnings(site.names(), known()) {
            warnings.push(warning.code.saying(format!("{}: {}", site.path.display(), warning.detail)));
        }
        Ok(config)
    }

    /// Combines the settings with the variables of `environment`. It reads no file.
    pub fn resolve_in(&self, environment: Environment<'_>) -> Result<Config> {
        self.resolve_with(environment, &SiteFile::default())
    }

    fn resolve_with(&self, environment: Environment<'_>, site: &SiteFile) -> Result<Config> {
        let mut config = Config { described: self.described.clone(), ..Config::default() };
        let variable_value = |variable: &str| environment(variable).filter(|value| !value.trim().is_empty());
        let user_names_source =
            ["NICSEL_FROM", "NICSEL_EXAMPLE"].iter().any(|name| variable_value(name).is_some());
        for (name, apply) in SETTINGS {
            if is_source(name) && self.source.is_some() {
                continue;
            }
            let variable = Self::variable(name);
            let (value, origin) =
                match (self.value(name).or_else(|| variable_value(&variable)), site.value(&variable)) {
                    (Some(value), _) => (value, variable),
                    (None, Some(of_site)) if !(is_source(name) && user_names_source) => of_site,
                    (None, _) => continue,
                };
            if value.trim().is_empty() {
                continue;
            }
            if is_source(name) && !config.source.is_live() {
                return Err(Error::setting("NICSEL_FROM and NICSEL_EXAMPLE are both set; keep one"));
            }
            apply(&mut config, &value).map_err(|error| error.about(origin))?;
        }
        config.source = self.source.clone().unwrap_or(config.source);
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
        config.rules = config.policy.rules(&|name| self.value(name).or_else(|| environment(name)))?;
        Ok(config)
    }
}
