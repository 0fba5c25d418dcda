//! A PCI function's Vital Product Data: tagged resources, of which one lists keywords and their values.

use std::collections::BTreeMap;
use std::path::Path;

use super::files;
use crate::model::Vpd;

/// The hardware hands it out four bytes at a time, and all that matters is near the start.
const MOST_BYTES: usize = 1024;
/// A tag with this bit is followed by a length of two bytes. The first without it ends the data.
const LARGE_RESOURCE: u8 = 0x80;
const READ_ONLY_FIELDS: u8 = 0x90;

pub(super) fn read(function: &Path) -> Option<Vpd> {
    parse(&files::bytes(&function.join("vpd"), MOST_BYTES)?)
}

fn parse(mut bytes: &[u8]) -> Option<Vpd> {
    while let [tag, low, high, rest @ ..] = bytes
        && tag & LARGE_RESOURCE != 0
    {
        let length = usize::from(u16::from_le_bytes([*low, *high])).min(rest.len());
        if *tag == READ_ONLY_FIELDS {
            return Some(vendor_fields(&rest[..length]));
        }
        bytes = &rest[length..];
    }
    None
}

fn vendor_fields(mut bytes: &[u8]) -> Vpd {
    let mut fields = BTreeMap::new();
    while let [first, second, length, rest @ ..] = bytes
        && let Some((value, after)) = rest.split_at_checked(usize::from(*length))
    {
        if *first == b'V' && second.is_ascii_alphanumeric() {
            let value = String::from_utf8_lossy(value);
            fields.insert(format!("V{}", char::from(*second)), value.trim_matches([' ', '\0']).into());
        }
        bytes = after;
    }
    Vpd(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CARD: &[u8] = b"\x82\x04\x00card\x90\x14\x00SN\x02abV3\x04id  VA\x05a=b:c\x78";

    #[test]
    fn only_the_vendors_fields_are_kept() {
        let fields = [("V3".into(), "id".into()), ("VA".into(), "a=b:c".into())];
        assert_eq!(parse(CARD), Some(Vpd(fields.into())));
    }

    #[test]
    fn data_that_is_cut_short_gives_the_whole_fields() {
        let count = |length: usize| parse(&CARD[..length]).map(|vpd| vpd.0.len());
        assert_eq!(
            [0, 9, 10, 21, 22, 29, 30].map(count),
            [None, None, Some(0), Some(0), Some(1), Some(1), Some(2)]
        );
    }
}
