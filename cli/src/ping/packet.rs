//! The packets.

/// The start of every packet, and all of a small one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    /// The receiver's [token](super::Record::token).
    pub token: u64,
    /// The sender's slot.
    pub from_slot: u32,
    /// The sending rail's position in the sender's record.
    pub from_rail: u8,
    /// The receiving rail's in the receiver's.
    pub to_rail: u8,
    /// The length of the whole packet.
    pub length: u16,
}

impl Header {
    /// Its length.
    pub const BYTES: usize = 16;

    /// The whole packet.
    pub fn packet(self) -> Vec<u8> {
        let (token, slot, length) =
            (self.token.to_be_bytes(), self.from_slot.to_be_bytes(), self.length.to_be_bytes());
        let mut packet = [&token[..], &slot, &[self.from_rail, self.to_rail], &length].concat();
        packet.extend((Self::BYTES..self.length.into()).map(|offset| offset as u8));
        packet
    }

    /// `None` unless `packet` is whole, and was meant for that node and rail.
    pub fn of(packet: &[u8], token: u64, to_rail: u8) -> Option<Self> {
        let (slot, rest) = packet.get(size_of::<u64>()..)?.split_first_chunk()?;
        let (from_slot, from_rail) = (u32::from_be_bytes(*slot), *rest.first()?);
        let header = Self { token, from_slot, from_rail, to_rail, length: packet.len().try_into().ok()? };
        (header.packet() == packet).then_some(header)
    }

    /// Whether the packet is of full size.
    pub fn is_full(self) -> bool {
        usize::from(self.length) > Self::BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_cut_or_misdelivered_packet_is_not_counted() {
        let header = Header { token: 77, from_slot: 70_000, from_rail: 3, to_rail: 5, length: 1024 };
        let mut packet = header.packet();
        assert_eq!(Header::of(&packet, 77, 5), Some(header));
        assert_eq!(Header::of(&packet, 78, 5), None);
        assert_eq!(Header::of(&packet, 77, 4), None);
        assert!((0..packet.len()).all(|length| Header::of(&packet[..length], 77, 5).is_none()));
        packet[1000] ^= 1;
        assert_eq!(Header::of(&packet, 77, 5), None);
    }
}
