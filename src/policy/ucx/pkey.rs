//! `UCX_IB_PKEY`, and UCX's choice of a partition.

use crate::base::Result;
use crate::model::{FULL_MEMBER, Kind, Port};
use crate::policy::setting::Setting;
use crate::select::{Cause, Reason};

/// The partition that was asked for; `None` for any.
#[derive(Debug)]
pub(super) struct Pkey(Option<u32>);

impl Pkey {
    pub(super) fn new(setting: &Setting) -> Result<Self> {
        let text = setting.text().to_ascii_lowercase();
        if text.is_empty() || text == "auto" {
            return Ok(Self(None));
        }
        match text.strip_prefix("0x").and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
            Some(partition) => Ok(Self(Some(partition))),
            None => Err(setting.error(&"is neither auto nor a hex number such as 0x7fff")),
        }
    }

    pub(super) fn is_given(&self) -> bool {
        self.0.is_some()
    }

    /// The first key that fits with full membership, or else with limited. RoCE has no partitions.
    pub(super) fn index(&self, port: &Port) -> std::result::Result<u32, Cause> {
        if port.kind == Kind::Roce {
            return Ok(0);
        }
        if let Some(asked) = self.0.filter(|&asked| asked >= FULL_MEMBER.into()) {
            return Err(Reason::NoPkey.because(format!(
                "UCX_IB_PKEY={asked:#x} is above 0x7fff, which UCX refuses; leave out the membership bit"
            )));
        }
        if port.pkeys.is_empty() {
            return Ok(0);
        }
        let fits = |key: u16| key != 0 && self.0.is_none_or(|asked| asked == u32::from(key & !FULL_MEMBER));
        let full = port.pkeys.iter().position(|&key| fits(key) && key & FULL_MEMBER != 0);
        match (full.or_else(|| port.pkeys.iter().position(|&key| fits(key))), self.0) {
            (Some(index), _) => Ok(index as u32),
            (None, Some(asked)) => Err(Reason::NoPkey
                .because(format!("it is not in partition {asked:#06x}, which UCX_IB_PKEY asks for"))),
            (None, None) => {
                Err(Reason::NoPkey.because("it is in no partition; the subnet manager assigns them"))
            }
        }
    }
}
