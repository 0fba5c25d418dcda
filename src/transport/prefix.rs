//! Where a message goes in its buffer under `FI_MSG_PREFIX`, by provider and library version.

use super::constants::{FI_EP_DGRAM, FI_MSG_PREFIX};
use super::version::Version;
use crate::base::{Error, ErrorKind, Result};

/// Ethernet, IP and UDP: what usnic writes at the end of its prefix.
const USNIC_HEADER_BYTES: usize = 42;

/// What an `fi_info` says about its prefix.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub library: Version,
    /// The API level that was asked for, where the library records it.
    pub requested: Option<Version>,
    pub provider: &'a [u8],
    pub ep_type: u32,
    pub mode: u64,
    pub tx_mode: u64,
    pub rx_mode: u64,
    pub msg_prefix_size: usize,
    pub max_msg_size: usize,
    pub inject_size: usize,
}

/// The bytes ahead of the payload in each length, and the limits of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    /// In the buffer. None of the overheads is larger.
    pub room: usize,
    pub send_overhead: usize,
    pub recv_overhead: usize,
    pub completion_overhead: usize,
    /// Small enough that adding `room` cannot overflow.
    pub max_payload: usize,
    pub max_inject_payload: usize,
}

impl Endpoint<'_> {
    pub fn framing(&self) -> Result<Framing> {
        let mut framing = match self.provider {
            b"usnic" => self.usnic()?,
            b"efa" => self.efa()?,
            _ => self.by_the_manual(),
        };
        framing.max_payload = framing.max_payload.min(usize::MAX - framing.room);
        framing.max_inject_payload = framing.max_inject_payload.min(framing.max_payload);
        Ok(framing)
    }

    /// A direction's own mode is the finer fact: verbs marks only its receives.
    fn by_the_manual(&self) -> Framing {
        match (has_prefix(self.tx_mode), has_prefix(self.rx_mode)) {
            (false, false) => self.prefixed(has_prefix(self.mode), has_prefix(self.mode)),
            (sends, receives) => self.prefixed(sends, receives),
        }
    }

    /// On a reliable endpoint, whether a length counts the prefix varies by release and by message.
    fn efa(&self) -> Result<Framing> {
        let framing = self.by_the_manual();
        if framing.room > 0 && self.ep_type != FI_EP_DGRAM {
            let message = "efa's reliable endpoints have no one rule for the lengths of messages with a prefix; \
                           leave FI_MSG_PREFIX out of the mode in the hints";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(framing)
    }

    fn usnic(&self) -> Result<Framing> {
        // Asked for API 1.0, usnic clears this one mode and leaves the other two and the size behind.
        if !has_prefix(self.mode) || self.ep_type != FI_EP_DGRAM {
            return Ok(self.prefixed(false, false));
        }
        let (size, max_msg_size) = (self.msg_prefix_size, self.max_msg_size);
        if size < USNIC_HEADER_BYTES {
            let message =
                format!("msg_prefix_size is {size}, too small for usnic's {USNIC_HEADER_BYTES} header bytes");
            return Err(Error::argument(message));
        }
        if self.library == Version::new(1, 0) {
            return Ok(Framing { completion_overhead: USNIC_HEADER_BYTES, ..self.prefixed(false, true) });
        }
        // Where the request is not recorded, the library's own level errs towards a smaller payload.
        if self.requested.unwrap_or(self.library) < Version::new(1, 3) {
            return Ok(self.prefixed(true, true));
        }
        let max_payload = max_msg_size.checked_sub(size).ok_or_else(|| {
            Error::argument(format!("max_msg_size is {max_msg_size}, less than the {size}-byte prefix in it"))
        })?;
        Ok(Framing { max_payload, ..self.prefixed(true, true) })
    }

    fn prefixed(&self, sends: bool, receives: bool) -> Framing {
        let size_if = |used| if used { self.msg_prefix_size } else { 0 };
        Framing {
            room: size_if(sends || receives),
            send_overhead: size_if(sends),
            recv_overhead: size_if(receives),
            completion_overhead: size_if(receives),
            max_payload: self.max_msg_size,
            max_inject_payload: self.inject_size,
        }
    }
}

fn has_prefix(mode: u64) -> bool {
    mode & FI_MSG_PREFIX != 0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn any_size() -> impl Strategy<Value = usize> {
        prop_oneof![0..128_usize, usize::MAX - 128..=usize::MAX, any::<usize>()]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The inline functions rely on this in place of checks of their own.
        #[test]
        fn no_entry_yields_a_framing_that_can_overflow(
            provider in prop::sample::select(vec!["usnic", "verbs"]),
            minor in 0..8_u16,
            [mode, tx_mode, rx_mode] in any::<[u64; 3]>(),
            [msg_prefix_size, max_msg_size, inject_size] in [any_size(), any_size(), any_size()],
        ) {
            let endpoint = Endpoint {
                library: Version::new(1, minor), requested: None, provider: provider.as_bytes(),
                ep_type: FI_EP_DGRAM, mode, tx_mode, rx_mode, msg_prefix_size, max_msg_size, inject_size,
            };
            match endpoint.framing() {
                Ok(framing) => {
                    prop_assert!(framing.send_overhead <= framing.room);
                    prop_assert!(framing.recv_overhead <= framing.room);
                    prop_assert!(framing.completion_overhead <= framing.recv_overhead);
                    prop_assert!(framing.max_payload.checked_add(framing.room).is_some());
                    prop_assert!(framing.max_inject_payload <= framing.max_payload);
                }
                Err(_) => prop_assert_eq!(provider, "usnic"),
            }
        }
    }
}
