//! Every setting: its name, and how its value is read.

use super::{Config, LogLevel};
use crate::base::parse::{address, choose, number, switch};
use crate::base::text::quote;
use crate::base::{Error, Result, limits};
use crate::job::Job;
use crate::model::FULL_MEMBER;
use crate::select::filter;
use crate::source::{Source, check_example_name};

type Apply = fn(&mut Config, &str) -> Result<()>;

pub(super) const SETTINGS: [(&str, Apply); 22] = [
    ("from", |config, path| store(&mut config.source, Source::Path(path.into()))),
    ("example", |config, name| store(&mut config.source, Source::Example(check_example_name(name)?))),
    ("probe", |config, value| store(&mut config.criteria.heed_probe, switch(value)?)),
    ("include", |config, list| store(&mut config.criteria.include, unless("all", list).parse()?)),
    ("exclude", |config, list| store(&mut config.criteria.exclude, unless("none", list).parse()?)),
    ("provider-include", |config, list| {
        store(&mut config.criteria.provider_include, filter::names(unless("all", list))?)
    }),
    ("provider-exclude", |config, list| {
        store(&mut config.criteria.provider_exclude, filter::names(unless("none", list))?)
    }),
    ("policy", |config, name| store(&mut config.policy, name.trim().parse()?)),
    ("spread", |config, name| store(&mut config.criteria.spread, name.trim().parse()?)),
    ("planes", |config, value| store(&mut config.criteria.planes, value.parse()?)),
    ("rails", |config, value| store(&mut config.job.rails, Some(rails(value)?))),
    ("gid-index", |config, value| store(&mut config.criteria.gid_index, Some(slot(value)?))),
    ("pkey", |config, value| store(&mut config.criteria.partition, Some(partition(value)?))),
    ("destination", |config, value| store(&mut config.job.destination, Some(address(value)?))),
    ("local-rank", |config, value| store(&mut config.job.local_rank, Some(rank(value)?))),
    ("local-size", |config, value| store(&mut config.job.local_size, Some(size(value)?))),
    ("package-rank", |config, value| store(&mut config.job.package_rank, Some(rank(value)?))),
    ("accelerator-rank", |config, value| store(&mut config.job.accelerator_rank, Some(rank(value)?))),
    ("cpus", |config, list| store(&mut config.job.placement.binding, Some(list.parse()?))),
    ("gpu", |config, gpu| store(&mut config.job.placement.gpu, Some(gpu.parse()?))),
    ("unsteered", |config, list| store(&mut config.unsteered, libraries(list)?)),
    ("log", |config, value| store(&mut config.log, log_level(value))),
];

/// The two ways to name a source.
pub(super) const SOURCES: [&str; 2] = ["from", "example"];

fn store<T>(field: &mut T, value: T) -> Result<()> {
    *field = value;
    Ok(())
}

/// A list, or no list at all if the user wrote the word for its `default`.
fn unless<'a>(default: &str, list: &'a str) -> &'a str {
    let is_default = |item: &str| item.trim().eq_ignore_ascii_case(default);
    let means_default = match default {
        "all" => list.split(',').any(is_default),
        _ => is_default(list),
    };
    if means_default { "" } else { list }
}

/// For each library of a list, a variable that names its devices.
fn libraries(list: &str) -> Result<Vec<&'static str>> {
    const VARIABLES: [(&str, &str); 4] = [
        ("ucx", "UCX_NET_DEVICES"),
        ("libfabric", "FI_VERBS_DEVICE_NAME"),
        ("nccl", "NCCL_IB_HCA"),
        ("nvshmem", "NVSHMEM_HCA_LIST"),
    ];
    let names = unless("none", list).split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| choose(&VARIABLES, name)).collect()
}

fn rank(text: &str) -> Result<u32> {
    number(text, 0..=limits::RANKS - 1)
}

fn size(text: &str) -> Result<u32> {
    number(text, 1..=limits::RANKS)
}

fn slot(text: &str) -> Result<u32> {
    number(text, 0..=limits::TABLE_SLOTS - 1)
}

/// Either membership names the partition. As in C, a number without `0x` is decimal.
fn partition(text: &str) -> Result<u16> {
    let lower = text.trim().to_ascii_lowercase();
    let key = match lower.strip_prefix("0x") {
        Some(digits) => u16::from_str_radix(digits, 16),
        None => lower.parse(),
    };
    match key {
        Ok(key) if key & !FULL_MEMBER != 0 => Ok(key & !FULL_MEMBER),
        _ => Err(Error::setting(format!("{} is not a partition key such as 0x8012", quote(text)))),
    }
}

fn rails(text: &str) -> Result<u32> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Job::RAILS_ALL);
    }
    if text.trim().eq_ignore_ascii_case("share") {
        return Ok(Job::RAILS_SHARE);
    }
    number(text, 1..=limits::PORTS as u32)
}

/// A misspelt request for a log is no reason to fail a job, so any other word turns it on.
fn log_level(text: &str) -> LogLevel {
    match switch(text) {
        Ok(false) => LogLevel::Off,
        _ if text.trim().to_ascii_lowercase().starts_with("warn") => LogLevel::Warning,
        _ => LogLevel::Info,
    }
}
