//! What is wrong, where, and what that does to a job.

use serde::Serialize;

use crate::base::text::Label;

/// One cause, and the nodes that have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What it does to the job.
    pub effect: Effect,
    /// What is wrong. These codes never change.
    pub cause: &'static str,
    /// The cause in a sentence. A remedy comes after a semicolon.
    pub detail: String,
    /// The nodes, in order.
    pub nodes: Vec<Label>,
    /// The ports that it is about, such as `mlx5_0:1`, if it is about any.
    pub ports: Vec<Label>,
    /// For one of the job's own settings, what mends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<Mend>,
}

/// A change to one of another library's variables.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Mend {
    /// Such as `NCCL_IB_HCA`.
    pub variable: &'static str,
    /// Its new value. `None` unsets the variable.
    pub value: Option<Label>,
}

/// What a finding does to the job. The worst is first, and so compares as the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It fails or hangs.
    Breaks,
    /// Some jobs fail, or fail now and then.
    MayBreak,
    /// It runs, but slower.
    Slows,
    /// That depends on routers, or on routes that are not known.
    DependsOnRouting,
    /// Nothing that is known.
    Differs,
}

impl Finding {
    /// A finding that is about no port in particular.
    #[doc(hidden)]
    pub fn new(effect: Effect, cause: &'static str, detail: String, mut nodes: Vec<Label>) -> Self {
        nodes.sort();
        Self { effect, cause, detail, nodes, ports: Vec::new(), mend: None }
    }

    /// Puts the worst first, and among those of one effect, what most nodes have.
    #[doc(hidden)]
    pub fn sort(findings: &mut [Self]) {
        findings.sort_by_cached_key(|finding| {
            (finding.effect, std::cmp::Reverse(finding.nodes.len()), finding.nodes.first().cloned())
        });
    }
}

impl Effect {
    /// Its name in JSON.
    pub fn code(self) -> &'static str {
        match self {
            Self::Breaks => "breaks",
            Self::MayBreak => "may_break",
            Self::Slows => "slows",
            Self::DependsOnRouting => "depends_on_routing",
            Self::Differs => "differs",
        }
    }

    /// Whether it fails a check. A strict one also fails for what may break a job, or slows it.
    pub fn fails(self, strict: bool) -> bool {
        self == Self::Breaks || (strict && matches!(self, Self::MayBreak | Self::Slows))
    }
}
