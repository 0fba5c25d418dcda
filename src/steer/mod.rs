//! Steering: what a program that knows nothing of nicsel is to see of a list of NICs.
//!
//! [`rule`] says how far the list may be cut, and [`steer`] cuts it. The preload library applies that to
//! the lists of libibverbs and libfabric, and [`variables`] spells it for those libraries that read any.

mod entries;
mod explain;
mod named;
mod rule;
mod share;
pub(crate) mod variables;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

pub use self::named::Written;
pub(crate) use self::named::users_value;
use self::rule::{Case, Cut};
pub use self::rule::{Client, Mode};
use crate::base::Result;
use crate::base::parse::Environment;
use crate::base::text::Label;
use crate::config::Config;
use crate::job::Rank;
use crate::model::PortId;
use crate::select::engine::items::{self, Item};
use crate::select::engine::{Scope, Selector};
use crate::select::{Nic, Offer, Reason, Selection, WarningCode};

/// The node and the rank that a process is steered for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub config: &'a Config,
    pub scope: Scope<'a>,
    pub rank: &'a Rank,
    /// Whether, in each pair of interfaces, the second hears a datagram from the first.
    pub are_heard: &'a dyn Fn(Vec<(Label, Label)>) -> bool,
}

/// The process that is steered.
#[derive(Clone, Copy)]
pub struct Process<'a> {
    /// Its variables.
    pub environment: Environment<'a>,
    /// What its libraries' own files set. The first entry of a name counts.
    pub written: &'a [Written],
    /// Its arguments, each ending in NUL.
    pub arguments: &'a str,
    /// What `NICSEL_PRELOAD` asks for.
    pub mode: Mode,
    /// The shares that it was given from earlier lists. One holds wherever the process has moved since.
    pub earlier_shares: &'a [&'a [PortId]],
    /// Whether anyone will read an edit's explanation.
    pub wants_explanation: bool,
}

impl Process<'_> {
    /// The same process, had its user named no device.
    fn unnamed(self) -> Self {
        Self { environment: &|_| None, written: &[], arguments: "", ..self }
    }
}

/// What becomes of a list.
#[derive(Default)]
pub struct Edit {
    /// The positions that stay, in their new order.
    pub kept: Vec<usize>,
    /// The shares that were worked out for it, to be held to in later lists.
    pub shares: Vec<Vec<PortId>>,
    /// What was done and why, a line each.
    pub explanation: Vec<String>,
    /// What else the user should hear.
    pub warnings: Vec<String>,
}

/// The devices of a verbs list, or one provider's entries of a libfabric list, before any client is considered.
struct JudgedList<'a> {
    selector: &'a Selector<'a>,
    items: Vec<Item>,
    /// The node's rails among the items.
    rails: Selection,
    /// The rank's first selection from it, with the `rails` and `keeps_to_planes` that were asked for. Most clients ask alike.
    first_share: OnceCell<(Option<u32>, bool, Result<Selection>)>,
}

/// What becomes of such a list for one client.
struct Steering<'a> {
    items: &'a [Item],
    rails: &'a Selection,
    case: Case,
    cut: Cut,
    /// The selection that gave the rank its share, if it has one that is new.
    share: Option<Selection>,
    /// The ports that go first, in order.
    chosen: Vec<PortId>,
    kept: Vec<usize>,
    /// What is wrong with the devices that the user has named.
    complaint: Option<String>,
}

/// What `client` is to see of a list from libibverbs or libfabric.
pub(crate) fn edit(
    request: Request<'_>,
    process: Process<'_>,
    client: Client,
    offer: &Offer,
) -> Result<Edit> {
    if let Offer::Entries(entries) = offer {
        return entries::edit(request, process, client, entries);
    }
    request.scope.select_from(offer, |selector| {
        let list = JudgedList::new(request, selector);
        let steering = steer(request, process, client, &list)?;
        let mut edit = Edit::default();
        edit.note("ibv_get_device_list", process, &steering);
        edit.kept = steering.kept;
        Ok(edit)
    })
}

impl<'a> JudgedList<'a> {
    fn new(request: Request<'_>, selector: &'a Selector<'a>) -> Self {
        let mut rails = selector.survey();
        rails.rank = Some(request.rank.report.clone());
        rails
            .warnings
            .extend(request.rank.warnings.iter().map(|warning| WarningCode::IgnoredVariable.saying(warning)));
        Self {
            selector,
            items: items::judge_each(request.scope, selector),
            rails,
            first_share: OnceCell::new(),
        }
    }

    /// `rank` is the request's, with rails that depend on the client.
    fn select(&self, rank: &Rank) -> Result<Selection> {
        let (rails, keeps_to_planes, first) =
            self.first_share.get_or_init(|| (rank.rails, rank.keeps_to_planes, self.selector.select(rank)));
        let is_same_request = (*rails, *keeps_to_planes) == (rank.rails, rank.keeps_to_planes);
        if is_same_request { first.clone() } else { self.selector.select(rank) }
    }
}

fn steer<'a>(
    request: Request<'_>,
    process: Process<'_>,
    client: Client,
    list: &'a JudgedList<'_>,
) -> Result<Steering<'a>> {
    let (JudgedList { items, rails, .. }, offer) = (list, list.selector.offer);
    let naming = named::find(process, client, offer, items);
    let mut case = rule::decide(request, process.mode, client, offer, naming.as_ref(), rails);

    let (mut share, mut chosen) = (None, Vec::new());
    if matches!(case.cut(client), Cut::BestFirst | Cut::Share) {
        (share, chosen) = share::ports(request, process, client, list, &case)?;
    }
    if case.cut(client) == Cut::Share && named::is_at_odds_with_mark(process, client, offer, &chosen) {
        (case, share, chosen) = (Case::OuterRun, None, Vec::new());
    }
    let cut = case.cut(client);
    if cut != Cut::Share && !matches!(case, Case::Forced(_)) {
        share::add(&mut chosen, rails.nics.iter().map(Nic::id), usize::MAX);
    }

    let places: HashMap<&PortId, usize> = chosen.iter().zip(0..).collect();
    let place = |item: &Item| item.usable.iter().filter_map(|nic| places.get(&nic.id())).min().copied();
    let stays = |item: &Item| {
        if item.usable.is_empty() {
            let is_named = naming.as_ref().is_some_and(|naming| naming.mentions(&item.name));
            return stays_without_a_port(request, item, is_named);
        }
        // A rank has no share if the user's lists leave only entries unlike the head.
        !matches!(cut, Cut::Rails | Cut::Share) || chosen.is_empty() || place(item).is_some()
    };
    let mut kept: Vec<usize> = (0..items.len()).filter(|&position| stays(&items[position])).collect();
    match cut {
        Cut::Prune | Cut::Rails => {}
        Cut::RailsFirst => kept.sort_by_key(|&position| place(&items[position]).is_none()),
        Cut::BestFirst | Cut::Share => {
            kept.sort_by_key(|&position| place(&items[position]).unwrap_or(usize::MAX))
        }
    }
    let complaint = naming.and_then(|naming| naming.complaint(items));
    Ok(Steering { case, cut, items, rails, share, chosen, kept, complaint })
}

/// An item that cannot be described stays, as far as the lists can be judged by its name. So does one that
/// works, and that the user has named although nicsel's own settings leave it out.
fn stays_without_a_port(request: Request<'_>, item: &Item, is_named: bool) -> bool {
    let criteria = &request.config.criteria;
    let mut reasons = item.rejected.iter().map(|port| port.reason);
    if item.rejected.iter().all(|port| port.reason == Reason::Unreadable) {
        let is_included =
            criteria.include.items.is_empty() || criteria.include.has_name(&item.name) != Some(false);
        return is_named || (is_included && criteria.exclude.has_name(&item.name) != Some(true));
    }
    is_named
        && reasons
            .any(|reason| matches!(reason, Reason::NotIncluded | Reason::Excluded | Reason::OtherSubnet))
}

impl Steering<'_> {
    /// The ports that the client is given, in order.
    fn nics(&self) -> Vec<&Nic> {
        let rails: HashMap<PortId, &Nic> = self.rails.nics.iter().map(|nic| (nic.id(), nic)).collect();
        let usable = self.kept.iter().flat_map(|&position| &self.items[position].usable);
        let mut nics: Vec<&Nic> = usable.map(|nic| rails.get(&nic.id()).copied().unwrap_or(nic)).collect();
        if matches!(self.cut, Cut::Rails | Cut::Share) {
            let chosen: HashSet<&PortId> = self.chosen.iter().collect();
            nics.retain(|nic| chosen.contains(&nic.id()));
        }
        nics
    }
}
