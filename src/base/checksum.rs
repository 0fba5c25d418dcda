//! The checksum of peers' records and of the marks on variables.

use crc::{CRC_32_ISO_HDLC, Crc, Table};

pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    // A report reads a record in a progress loop, so the tables are the large, fast ones.
    static CRC: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}
