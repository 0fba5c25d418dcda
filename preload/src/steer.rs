//! Turns nicsel's answers into an edit of a list: which positions stay, and in what order.

use std::collections::BTreeMap;

use nicsel::model::PortId;
use nicsel::text::{Label, join_some};
use nicsel::{Entry, Environment, Job, LogLevel, Nic, Offer, Placement, Result, Selection, WarningCode};

use crate::log;
use crate::session::{Session, Share};
use nicsel::edge::pinning::{self, Client, Mode, ModeCause, ModeSetting, Situation};

#[cfg(test)]
mod tests;

/// One call for a list.
pub struct Steering<'a> {
    pub session: &'a Session,
    pub setting: ModeSetting,
    pub client: Client,
    pub environment: Environment<'a>,
}

/// What a list is made of: a device's name, or a libfabric entry.
trait Item: Clone {
    fn offer(items: Vec<Self>) -> Offer;

    fn name(&self) -> &Label;

    /// Whether it is `chosen`'s NIC under a second address, which Open MPI would count as another NIC.
    fn is_alias_of(&self, _chosen: &Self) -> bool {
        false
    }
}

impl Item for Label {
    fn offer(names: Vec<Self>) -> Offer {
        Offer::Devices(names)
    }

    fn name(&self) -> &Label {
        self
    }
}

impl Item for Entry {
    fn offer(entries: Vec<Self>) -> Offer {
        Offer::Entries(entries)
    }

    fn name(&self) -> &Label {
        &self.domain
    }

    fn is_alias_of(&self, chosen: &Self) -> bool {
        self.address.zip(chosen.address).is_some_and(|(a, b)| a != b && a.is_ipv4() == b.is_ipv4())
    }
}

impl Steering<'_> {
    /// The positions in `list` that stay, in their new order.
    pub fn arrange(&self, list: &Offer) -> Result<Vec<usize>> {
        match list {
            Offer::Devices(names) => self.arrange_rivals("ibv_get_device_list", names),
            Offer::Entries(entries) => self.arrange_entries(entries),
            _ => Ok(Vec::new()),
        }
    }

    /// The program has yet to choose a provider, so each is steered within the slots that it had.
    fn arrange_entries(&self, entries: &[Entry]) -> Result<Vec<usize>> {
        let has_nic =
            |entry: &Entry| !entry.device.is_empty() || entry.pci.is_some() || entry.address.is_some();
        let mut providers = BTreeMap::<&str, Vec<usize>>::new();
        for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| has_nic(entry)) {
            providers.entry(&entry.provider).or_default().push(position);
        }
        let mut slots: Vec<Option<usize>> = (0..entries.len()).map(Some).collect();
        for (provider, positions) in providers {
            let rivals: Vec<Entry> = positions.iter().map(|&position| entries[position].clone()).collect();
            let subject = format!("fi_getinfo ({})", Label::from(provider));
            let mut kept = self.arrange_rivals(&subject, &rivals)?.into_iter();
            positions.iter().for_each(|&slot| slots[slot] = kept.next().map(|rival| positions[rival]));
        }
        Ok(slots.into_iter().flatten().collect())
    }

    fn arrange_rivals<T: Item>(&self, subject: &str, items: &[T]) -> Result<Vec<usize>> {
        // Alone, an item loses only to a fault or to the user's lists.
        let alone = |item: &T| Ok(self.pool(vec![item.clone()])?.nics);
        let usable: Vec<Vec<Nic>> = items.iter().map(alone).collect::<Result<_>>()?;
        let pool = self.pool(items.to_vec())?;
        let cause = self.cause(&usable, &pool)?;
        let share = self.share(cause, items, &usable, &pool)?;

        let rail = |&position: &usize| {
            share.iter().position(|port| usable[position].iter().any(|nic| nic.id() == *port))
        };
        let mut kept: Vec<usize> =
            (0..items.len()).filter(|&position| !usable[position].is_empty()).collect();
        // A rank has no share if the user's lists leave only entries unlike the head. Those all stay.
        if cause.mode() == Mode::Pin && !share.is_empty() {
            let chosen = || pool.nics.iter().filter_map(|nic| nic.list_position);
            let is_alias = |position: &usize| {
                chosen().any(|other| {
                    rail(&other) == rail(position) && items[*position].is_alias_of(&items[other])
                })
            };
            kept.retain(|position| rail(position).is_some() && !is_alias(position));
        }
        kept.sort_by_key(|position| rail(position).unwrap_or(usize::MAX));
        self.report(subject, cause, items, &kept);
        Ok(kept)
    }

    /// All the NICs among `items` that the node's ranks draw from.
    fn pool<T: Item>(&self, items: Vec<T>) -> Result<Selection> {
        let mut only_rank = Job::default();
        (only_rank.local_rank, only_rank.package_rank) = (Some(0), Some(0));
        only_rank.peers = vec![Placement::default()];
        only_rank.rails = Some(u32::MAX);
        self.session.context.select_from(&T::offer(items), &only_rank)
    }

    fn cause(&self, usable: &[Vec<Nic>], pool: &Selection) -> Result<ModeCause> {
        let Session { context, arguments, .. } = self.session;
        let job = context.config().job();
        let devices = usable.iter().flatten().map(|nic| nic.device.as_str());
        let situation = Situation {
            client: self.client,
            named_in: pinning::named_in(self.environment, arguments, devices),
            several_subnets: pool.warnings.iter().any(|warning| warning.code == WarningCode::SeveralSubnets),
            knows_local_rank: job.local_rank.is_some(),
            knows_gpu: job.placement.gpu.is_some(),
        };
        pinning::choose(self.setting, &situation, || Ok(context.gpu_count()? > 0))
    }

    /// The rank's ports, best first: those that it was given before if the list has any, or else new ones.
    fn share<T: Item>(
        &self,
        cause: ModeCause,
        items: &[T],
        usable: &[Vec<Nic>],
        pool: &Selection,
    ) -> Result<Vec<PortId>> {
        let Session { context, shares, .. } = self.session;
        let mode = cause.mode();
        let is_listed = |port: &PortId| usable.iter().flatten().any(|nic| nic.id() == *port);
        let held = || shares.iter().find(|share| share.mode == mode && share.ports.iter().any(is_listed));
        if let Some(share) = held() {
            return Ok(share.ports.clone());
        }

        let given = context.config().job();
        let mut job = Job::default();
        if mode == Mode::Pin {
            let even = given.local_size.map_or(1, |ranks| pool.nics.len() as u32 / ranks);
            job.rails = given.rails.or(Some(even.max(1)));
        }
        if cause == ModeCause::SeveralSubnets && given.destination.is_none() {
            // Ranks that take the head of the list have met in its subnet so far, and still must.
            let head = pool.nics.iter().min_by_key(|nic| nic.list_position);
            job.destination = head.and_then(|nic| nic.subnet).map(|subnet| subnet.addr());
        }
        let mut selection = context.select_from(&T::offer(items.to_vec()), &job)?;
        log::selection(self.log_level(), &selection);
        selection.nics.sort_by_key(|nic| nic.locality);
        let ports: Vec<PortId> = selection.nics.iter().map(Nic::id).collect();
        // A list that left no choice, as when hints name a domain, says nothing about the next.
        if !ports.is_empty() && ports.len() < pool.nics.len() {
            shares.add(Share { mode, ports: ports.clone() });
        }
        // Another thread may have been first.
        Ok(held().map_or(ports, |share| share.ports.clone()))
    }

    fn log_level(&self) -> LogLevel {
        match self.setting {
            ModeSetting::Observe => LogLevel::Info,
            _ => self.session.context.config().log_level(),
        }
    }

    fn report<T: Item>(&self, subject: &str, cause: ModeCause, items: &[T], kept: &[usize]) {
        if self.log_level() < LogLevel::Info {
            return;
        }
        let mut names = Vec::new();
        for name in kept.iter().map(|&position| items[position].name()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let names = if names.is_empty() { "nothing".into() } else { join_some(names, ", ", 32) };
        let verb = if self.setting == ModeSetting::Observe { "would give" } else { "gives" };
        log::line(format!("{subject} {verb} {names}: {cause}"));
    }
}
