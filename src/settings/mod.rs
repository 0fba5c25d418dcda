//! Settings: what the caller sets wins over `NICSEL_*` variables, which win over defaults.

mod launcher;
pub(crate) mod list;

use std::str::FromStr;
use std::sync::Arc;

use list::List;

use crate::model::Device;
use crate::policy::{Policy, Rules};
use crate::source::Source;
use crate::text::{choose, join, quote};
use crate::{Error, Job, Result, limits, os};

/// Looks up a variable by name.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// How far from a rank its NICs may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spread {
    /// Only the nearest NICs.
    Nearest,
    /// Any on its socket, or beside its GPU.
    #[default]
    Socket,
    /// Any in the node.
    Node,
}

/// What `NICSEL_LOG` asks to see on standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LogLevel {
    /// Nothing.
    #[default]
    Off,
    /// Warnings.
    Warning,
    /// The whole explanation.
    Info,
}

/// What a caller has set, by the names of the command line's flags.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Our settings by name, and upstream's by variable.
    values: Vec<(&'static str, String)>,
    source: Option<Source>,
    described: Vec<Device>,
}

/// Settings and variables, checked and ready for selection. [`Settings::resolve`] makes one.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) source: Source,
    pub(crate) described: Vec<Device>,
    pub(crate) probe: bool,
    pub(crate) include: List,
    pub(crate) exclude: List,
    pub(crate) provider_include: Vec<String>,
    pub(crate) provider_exclude: Vec<String>,
    pub(crate) policy: Policy,
    pub(crate) rules: Arc<dyn Rules>,
    pub(crate) spread: Spread,
    pub(crate) gid_index: Option<u32>,
    pub(crate) log: LogLevel,
    pub(crate) job: Job,
}

type Apply = fn(&mut Config, &str) -> Result<()>;

const SETTINGS: [(&str, Apply); 19] = [
    ("from", |config, path| store(&mut config.source, Ok(Source::Path(path.into())))),
    ("example", |config, name| store(&mut config.source, Ok(Source::Example(name.into())))),
    ("probe", |config, value| store(&mut config.probe, switch(value))),
    ("include", |config, list| store(&mut config.include, list.parse())),
    ("exclude", |config, list| store(&mut config.exclude, list.parse())),
    ("provider-include", |config, list| store(&mut config.provider_include, list::names(list))),
    ("provider-exclude", |config, list| store(&mut config.provider_exclude, list::names(list))),
    ("policy", |config, name| store(&mut config.policy, name.trim().parse())),
    ("spread", |config, name| store(&mut config.spread, name.trim().parse())),
    ("rails", |config, value| store(&mut config.job.rails, rails(value).map(Some))),
    ("gid-index", |config, value| store(&mut config.gid_index, number(value, 0, limits::TABLE_SLOTS - 1))),
    ("destination", |config, value| store(&mut config.job.destination, address(value).map(Some))),
    ("local-rank", |config, value| store(&mut config.job.local_rank, number(value, 0, limits::RANKS - 1))),
    ("local-size", |config, value| store(&mut config.job.local_size, number(value, 1, limits::RANKS))),
    ("package-rank", |config, value| {
        store(&mut config.job.package_rank, number(value, 0, limits::RANKS - 1))
    }),
    ("accelerator-rank", |config, value| {
        store(&mut config.job.accelerator_rank, number(value, 0, limits::RANKS - 1))
    }),
    ("cpus", |config, list| store(&mut config.job.placement.binding, list.parse().map(Some))),
    ("gpu", |config, gpu| store(&mut config.job.placement.gpu, gpu.parse().map(Some))),
    ("log", |config, value| store(&mut config.log, Ok(log_level(value)))),
];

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
        format!("NICSEL_{}", name.to_uppercase().replace('-', "_"))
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
        let mut trial = Config::default();
        if !value.trim().is_empty() {
            apply(&mut trial, value).map_err(|error| error.about(name))?;
        }
        if is_source(name) {
            self.source = Some(trial.source);
        } else {
            self.store(name, value);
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

    /// Combines the settings with this process's variables.
    pub fn resolve(&self) -> Result<Config> {
        self.resolve_in(&os::variable)
    }

    /// Combines the settings with the variables of `environment`.
    pub fn resolve_in(&self, environment: Environment<'_>) -> Result<Config> {
        let mut config = Config { described: self.described.clone(), ..Config::default() };
        for (name, apply) in
            SETTINGS.into_iter().filter(|(name, _)| !is_source(name) || self.source.is_none())
        {
            let variable = Self::variable(name);
            let value = self.value(name).or_else(|| environment(&variable));
            let Some(value) = value.filter(|value| !value.trim().is_empty()) else { continue };
            if is_source(name) && !config.source.is_live() {
                return Err(Error::setting("NICSEL_FROM and NICSEL_EXAMPLE are both set; keep one"));
            }
            apply(&mut config, &value).map_err(|error| error.about(variable))?;
        }
        config.source = self.source.clone().unwrap_or(config.source);
        if config.job.local_rank.is_none() || config.job.local_size.is_none() {
            config.job = config.job.or(&launcher::job(environment)?);
        }
        config.rules = config.policy.rules(&|name| self.value(name).or_else(|| environment(name)))?;
        Ok(config)
    }
}

impl Config {
    /// Where the machine's description comes from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The policy.
    pub fn policy(&self) -> Policy {
        self.policy
    }

    /// The GID index that the user forced.
    pub fn gid_index(&self) -> Option<u32> {
        self.gid_index
    }

    /// What the user asked to have logged.
    pub fn log_level(&self) -> LogLevel {
        self.log
    }

    /// What the settings and the launcher say about this rank.
    pub fn job(&self) -> &Job {
        &self.job
    }
}

/// The defaults, whatever the variables say.
impl Default for Config {
    fn default() -> Self {
        Self {
            source: Source::Live,
            described: Vec::new(),
            probe: false,
            include: List::default(),
            exclude: List::default(),
            provider_include: Vec::new(),
            provider_exclude: Vec::new(),
            policy: Policy::Auto,
            rules: Arc::new(crate::policy::Auto),
            spread: Spread::Socket,
            gid_index: None,
            log: LogLevel::Off,
            job: Job::default(),
        }
    }
}

impl Spread {
    /// Every spread, with its name.
    pub const NAMES: &[(&'static str, Self)] =
        &[("nearest", Self::Nearest), ("socket", Self::Socket), ("node", Self::Node)];
}

impl FromStr for Spread {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(Self::NAMES, name).map_err(Error::setting)
    }
}

fn is_source(name: &str) -> bool {
    matches!(name, "from" | "example")
}

fn store<T>(field: &mut T, value: Result<T>) -> Result<()> {
    value.map(|value| *field = value)
}

fn number(text: &str, least: u32, most: u32) -> Result<Option<u32>> {
    match text.trim().parse() {
        Ok(number) if (least..=most).contains(&number) => Ok(Some(number)),
        _ => Err(Error::setting(format!(
            "{} is not a whole number within the limits {least} and {most}",
            quote(text)
        ))),
    }
}

fn rails(text: &str) -> Result<u32> {
    if text.trim() == "all" {
        return Ok(u32::MAX);
    }
    number(text, 1, limits::PORTS as u32).map(Option::unwrap_or_default)
}

pub(crate) fn address(text: &str) -> Result<std::net::IpAddr> {
    text.trim().parse().map_err(|_| Error::setting(format!("{} is not an IP address or a GID", quote(text))))
}

pub(crate) fn switch(text: &str) -> Result<bool> {
    let words = [
        ("1", true),
        ("on", true),
        ("yes", true),
        ("true", true),
        ("0", false),
        ("off", false),
        ("no", false),
        ("false", false),
    ];
    choose(&words, text.trim()).map_err(Error::setting)
}

/// A misspelt request for a log is no reason to fail a job, so any other word turns it on.
fn log_level(text: &str) -> LogLevel {
    match switch(text) {
        Ok(false) => LogLevel::Off,
        _ if text.trim().to_ascii_lowercase().starts_with("warn") => LogLevel::Warning,
        _ => LogLevel::Info,
    }
}
