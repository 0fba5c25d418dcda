//! The checksum of peers' records and of the marks on variables.

use crc::{CRC_32_ISO_HDLC, Crc};

pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}
