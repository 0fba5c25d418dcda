//! What unmodified programs are given, as lists and as variables.

#[path = "../support/mod.rs"]
mod support;

mod files;
mod lists;
mod properties;
mod variables;

use std::collections::BTreeMap;

use nicsel::edge::library_files;
use nicsel::edge::steering::{self, Changes, Client, Edit, Mode, Process};
use nicsel::model::PortId;
use nicsel::text::join;
use nicsel::{Context, Entry, Job, Offer, Source};

/// A process under the preload library, or under `nicsel run`.
struct Steered {
    context: Context,
    variables: String,
    arguments: String,
    shares: Vec<Vec<PortId>>,
}

impl Steered {
    /// `variables` are `NAME=value`, with blanks between them.
    fn on(source: Source, variables: &str) -> Self {
        let context = support::context_under(source, "", variables);
        Self { context, variables: variables.into(), arguments: String::new(), shares: Vec::new() }
    }

    fn example(name: &str, variables: &str) -> Self {
        Self::on(Source::Example(name.into()), variables)
    }

    fn with_process<T>(&self, work: impl FnOnce(Process<'_>) -> T) -> T {
        let environment = &support::environment(&self.variables);
        let mode = Mode::read(environment, None).unwrap();
        let shares: Vec<&[PortId]> = self.shares.iter().map(Vec::as_slice).collect();
        work(Process {
            environment,
            written: &library_files::read(environment, self.context.config(), &[]),
            arguments: &self.arguments,
            mode,
            earlier_shares: &shares,
            wants_explanation: true,
        })
    }

    fn edit(&mut self, client: Client, list: &Offer) -> Edit {
        let edit = self.with_process(|process| steering::edit(&self.context, process, client, list)).unwrap();
        self.shares.extend(edit.shares.clone());
        edit
    }

    /// What is left of a list from libibverbs. Both have blanks between the names.
    fn devices(&mut self, client: Client, names: &str) -> String {
        let names: Vec<&str> = names.split(' ').collect();
        let kept = self.edit(client, &Offer::Devices(names.iter().map(|&name| name.into()).collect())).kept;
        join(kept.into_iter().map(|position| names[position]), " ")
    }

    /// The same for a list from libfabric, with an entry for each device.
    fn domains(&mut self, client: Client, names: &str) -> String {
        let entries: Vec<Entry> = names.split(' ').map(|name| entry("verbs;ofi_rxm", name, "")).collect();
        let kept = self.edit(client, &Offer::Entries(entries.clone())).kept;
        join(kept.into_iter().map(|position| &entries[position].domain), " ")
    }

    fn changes(&self) -> Changes {
        self.with_process(|process| steering::variables(&self.context, process, &Job::default())).unwrap().1
    }

    /// The RDMA ports that `UCX_NET_DEVICES` has, or "all" if the variable is not set.
    fn ucx_ports(&self) -> String {
        let Some(list) = self.set().remove("UCX_NET_DEVICES") else { return "all".into() };
        join(list.split(',').filter(|name| name.contains(':') && !name.starts_with("cuda")), ",")
    }

    fn set(&self) -> BTreeMap<&'static str, String> {
        self.changes().set.into_iter().collect()
    }
}

fn entry(provider: &str, domain: &str, address: &str) -> Entry {
    let mut entry = Entry::default();
    (entry.provider, entry.domain, entry.address) = (provider.into(), domain.into(), address.parse().ok());
    let has_nic = provider != "shm" && !domain.starts_with("autoselect");
    entry.device = if has_nic { domain.trim_end_matches("-dgram") } else { "" }.into();
    entry
}

/// Open MPI's variables.
fn rank(local_rank: usize, local_size: usize) -> String {
    format!("OMPI_COMM_WORLD_LOCAL_RANK={local_rank} OMPI_COMM_WORLD_LOCAL_SIZE={local_size}")
}
