//! The node's rails for one request, from which any number of its ranks choose.

use std::net::IpAddr;

use super::failover::{Earlier, History, Losses};
use super::plan::{self, Plan};
use super::preference::Chosen;
use super::resting::{self, RestingPort};
use super::work::check_work;
use super::{keep_rails, report, usable_ports};
use crate::base::Result;
use crate::job::Rank;
use crate::model::PortId;
use crate::select::listed::{EntryNics, IsLost, List, Offer};
use crate::select::pool::{Inputs, Pool};
use crate::select::ports::{self, items};
use crate::select::rules::Rules;
use crate::select::selection::Selection;
use crate::select::verdict::{Reason, Warning};

/// All that an answer depends on, but for the rank and the caller's list.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub inputs: Inputs<'a>,
    pub rules: &'a dyn Rules,
    /// The first reading, if `inputs` are of a later one.
    pub earlier: Option<Earlier<'a>>,
    pub resting: &'a [RestingPort],
    pub destination: Option<IpAddr>,
}

pub(crate) struct Selector<'a> {
    inputs: Inputs<'a>,
    rules: &'a dyn Rules,
    pub offer: &'a Offer,
    list: Option<&'a List>,
    /// The ports that are usable and wanted, whatever their role.
    pub(super) usable: Pool<'a>,
    /// The rails, as a new context would find them.
    rails: Pool<'a>,
    history: Option<History<'a>>,
    /// On the settings.
    warnings: Vec<Warning>,
}

impl Scope<'_> {
    /// Does `work` with the rails among what `offer` has.
    pub(crate) fn select_from<T>(self, offer: &Offer, work: impl FnOnce(&Selector<'_>) -> T) -> T {
        let Self { inputs: whole, rules, destination, .. } = self;
        let list = self.list(whole, offer, &|_| false);
        let inputs = list.as_ref().map_or(whole, |list| list.inputs(whole));
        let usable = usable_ports(inputs, rules, destination);
        let rails = keep_rails(inputs, rules, usable.clone());

        // A port that rests is treated as one that has died since the first plan.
        let no_losses = Losses::default();
        let unrested = (!self.resting.is_empty()).then_some(Earlier { node: whole.node, losses: &no_losses });
        let first =
            self.earlier.or(unrested).map(|first| (Inputs::new(first.node, whole.criteria), first.losses));
        let first_list = first.and_then(|(first, losses)| self.list(first, offer, &|port| losses.has(port)));
        let history = first.and_then(|(first, losses)| {
            let first = first_list.as_ref().map_or(first, |list| list.inputs(first));
            let planned = keep_rails(first, rules, usable_ports(first, rules, destination));
            let mut working = usable.clone();
            let rested = resting::refuse(&mut working, &rails, self.resting);
            History::new(first, planned, inputs, working, &losses.and(&rested), rules)
        });

        let mut warnings = whole.criteria.warnings.clone();
        warnings.extend(items::unmatched(whole.criteria, whole.machine, inputs.machine));
        work(&Selector { inputs, rules, offer, list: list.as_ref(), usable, rails, history, warnings })
    }

    fn list(self, inputs: Inputs<'_>, offer: &Offer, is_lost: IsLost<'_>) -> Option<List> {
        let Inputs { machine, criteria, .. } = inputs;
        let entries = match offer {
            Offer::Machine => return None,
            Offer::Devices(names) => return Some(List::of_devices(machine, names, is_lost)),
            Offer::Entries(entries) => entries,
        };
        let (mut nics, mut competitors) = (EntryNics::default(), Vec::new());
        for (position, cause) in self.rules.screen_entries(criteria, entries).into_iter().enumerate() {
            match cause {
                Some(cause) => nics.rejected.push(cause.of(&entries[position].name(), 0)),
                None => competitors.push((position, &entries[position])),
            }
        }
        self.rules.place_entries(machine, &competitors, &mut nics);
        Some(List::of_entries(machine, nics, is_lost, |machine| ports::node(machine, criteria)))
    }
}

impl<'a> Selector<'a> {
    /// The node's rails, for no rank in particular.
    pub(crate) fn survey(&self) -> Selection {
        let mut selection = report::survey(self.inputs, &self.rails);
        selection.warnings.splice(..0, self.warnings.iter().cloned());
        self.with_list(selection)
    }

    /// One rank's NICs.
    pub(crate) fn select(&self, rank: &Rank) -> Result<Selection> {
        let chosen = self.choose(std::slice::from_ref(rank))?.swap_remove(0);
        Ok(self.selection(rank, &chosen))
    }

    /// The answer for a rank that was given `ports`, best first.
    pub(crate) fn explain(&self, rank: &Rank, ports: &[PortId]) -> Selection {
        let positions = self.pool().positions();
        let rails = ports.iter().filter_map(|port| positions.get(port).copied()).collect();
        self.selection(rank, &Chosen { rails, favourite: None })
    }

    /// The NICs of every local rank.
    pub(crate) fn plan(&self, ranks: &[Rank]) -> Result<Plan> {
        let mut plan = plan::of(self.inputs, self.rules, self.pool(), ranks, &self.choose(ranks)?);
        plan.warnings.splice(..0, self.warnings.iter().cloned());
        Ok(plan)
    }

    pub(super) fn inputs(&self) -> Inputs<'a> {
        self.inputs
    }

    /// The ports that ranks draw from.
    fn pool(&self) -> &Pool<'a> {
        self.history.as_ref().map_or(&self.rails, |history| &history.pool)
    }

    fn choose(&self, ranks: &[Rank]) -> Result<Vec<Chosen>> {
        let first_plan = self.history.as_ref().and_then(|history| history.first_plan.as_ref());
        let Some(first) = first_plan else {
            let pool = &self.pool().candidates;
            check_work(self.inputs.machine, &ranks[0], pool.len())?;
            return Chosen::for_ranks(self.inputs, self.rules, pool, ranks, &[]);
        };
        check_work(first.inputs.machine, &ranks[0], first.rails.len())?;
        let planned = Chosen::for_ranks(first.inputs, self.rules, &first.rails, ranks, &first.outages)?;
        Ok(planned.into_iter().map(|chosen| chosen.moved_to(&first.today)).collect())
    }

    fn selection(&self, rank: &Rank, chosen: &Chosen) -> Selection {
        let mut selection = report::selection(self.inputs, self.rules, self.pool(), rank, chosen);
        selection.warnings.splice(..0, self.warnings.iter().cloned());
        let listed = self.list.map_or(&[][..], |list| &list.rejected);
        let removed = self.history.iter().flat_map(|history| &history.removed);
        selection
            .rejected
            .extend(removed.filter(|port| listed.iter().all(|own| own.id() != port.id())).cloned());
        self.with_list(selection)
    }

    fn with_list(&self, mut selection: Selection) -> Selection {
        let Some(list) = self.list else { return selection };
        // A libfabric list is judged entry by entry, as most of its providers have no use for a port.
        if let Offer::Entries(_) = self.offer {
            selection.rejected.retain(|port| port.reason != Reason::NotListed);
        }
        selection.rejected.extend(list.point_at(self.inputs, self.offer, &mut selection.nics));
        selection.rejected.extend_from_slice(&list.rejected);
        selection
    }
}
