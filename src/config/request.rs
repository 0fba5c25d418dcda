//! All that one answer depends on, once the machine and the process's surroundings have been read.

use super::Config;
use crate::base::Result;
use crate::job::Job;
use crate::job::surroundings::Completed;
use crate::model::Machine;
use crate::select::engine::offer::{self, Earlier};
use crate::select::{Inputs, Offer, Selection, WarningCode};

pub(crate) struct Request<'a> {
    pub config: &'a Config,
    pub machine: &'a Machine,
    /// The first reading, if `machine` is a later one.
    pub earlier: Option<Earlier<'a>>,
    pub rank: Completed,
}

impl Request<'_> {
    pub(crate) fn inputs(&self) -> Inputs<'_> {
        self.config.inputs(self.machine)
    }

    /// The NICs for `job`, which is the rank's own or a variation of it.
    pub(crate) fn select(&self, offer: &Offer, job: &Job) -> Result<Selection> {
        let selection = offer::select_from(self.inputs(), self.earlier, &*self.config.rules, offer, job)?;
        Ok(self.with_rank(selection))
    }

    /// The node's rails among what `offer` has.
    pub(crate) fn survey(&self, offer: &Offer) -> Selection {
        self.with_rank(offer::survey_of(self.inputs(), &*self.config.rules, offer, &self.rank.job))
    }

    fn with_rank(&self, mut selection: Selection) -> Selection {
        let warnings = self.rank.warnings.iter().map(|warning| WarningCode::IgnoredVariable.saying(warning));
        selection.warnings.extend(warnings);
        selection.rank = Some(self.rank.report.clone());
        selection
    }
}
