//! A record as bytes. Numbers are big-endian, and zero stands for unknown.
//!
//! | Part | Bytes | Hold |
//! |---|---|---|
//! | header | 2, 1, 1, 2 | `NS`; the version; the number of rails; the length of the whole record |
//! | each rail | 1, 1, 1, 4 | its fabric; its RoCE version; its preference; its rate in Mb/s |
//! | | 2, 2, 2 | its declared plane plus 1, or 65,535 if no list has it; its subnet manager's LID; its partition key |
//! | | 1, 0 to 16, 1 | the length of its address; the address; its prefix length |
//! | | 1, 1 | 1 if its routes are exact and 2 if they were widened to fit; their number |
//! | each route of that rail | 1, 0 to 16 | its prefix length; as many bytes of the network as that covers |
//! | from version 2 | 4, 2 | the CRC-32 of the host's name; the number of failures |
//! | each failure | 1, 1 | a rail; 0 for a pair that has failed, 1 for one that rests, 2 for a port that rests |
//! | of a pair, also | 4, 8 | the key of the peer's rail; the microseconds since the failure |
//! | trailer | 4 | the CRC-32 of everything before it |
//!
//! The version also covers the rules of pairing, since both ends must get the same pairs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use ipnet::IpNet;

use super::Record;
use super::rail::{MOST_ROUTES, Rail};
use crate::base::checksum::crc32;
use crate::base::{Error, ErrorKind, Result};
use crate::model::{Kind, RoceVersion};
use crate::node::{Endpoint, Routes};

const MAGIC: [u8; 2] = *b"NS";
/// Version 1 ends after the rails.
const VERSION: u8 = 2;
pub(super) const HEADER_BYTES: usize = 6;
const CHECKSUM_BYTES: usize = 4;
/// Every pair of two ranks with 32 rails each.
pub(super) const MOST_FAILED_PAIRS: usize = 1024;

/// The code of each is its position.
const KINDS: [Kind; 9] = [
    Kind::Unknown,
    Kind::InfiniBand,
    Kind::Roce,
    Kind::Iwarp,
    Kind::Efa,
    Kind::OmniPath,
    Kind::Slingshot,
    Kind::Usnic,
    Kind::Ethernet,
];
const ROCE_VERSIONS: [Option<RoceVersion>; 3] = [None, Some(RoceVersion::V1), Some(RoceVersion::V2)];

/// What a record for one peer says has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failed {
    /// The port of this rail rests.
    Port { rail: usize },
    /// This pair has not worked since it failed, `age` ago. `peer_rail` is a [`Record::rail_key`].
    Pair { rail: usize, peer_rail: u32, age: Duration, is_resting: bool },
}

pub(super) fn write(rails: &[Rail], host: u32, failed: &[Failed]) -> Result<Vec<u8>> {
    let count = u8::try_from(rails.len()).map_err(|_| {
        Error::setting(format!("a record has room for {} rails, not {}; ask for fewer", u8::MAX, rails.len()))
    })?;
    let mut body = Vec::new();
    for rail in rails {
        write_rail(rail, &mut body);
    }
    body.extend(host.to_be_bytes());
    body.extend((failed.len() as u16).to_be_bytes());
    for &failed in failed {
        write_failed(failed, &mut body);
    }
    let length = (HEADER_BYTES + body.len() + CHECKSUM_BYTES) as u16;
    let mut bytes = [&MAGIC[..], &[VERSION, count], &length.to_be_bytes(), &body].concat();
    bytes.extend(crc32(&bytes).to_be_bytes());
    Ok(bytes)
}

fn write_rail(Rail { endpoint, preference, mbps }: &Rail, bytes: &mut Vec<u8>) {
    bytes.extend([
        code(&KINDS, endpoint.kind),
        code(&ROCE_VERSIONS, endpoint.roce_version),
        *preference as u8,
    ]);
    bytes.extend(mbps.unwrap_or(0).to_be_bytes());
    for number in [endpoint.declared_plane.map(|plane| plane as u16 + 1), endpoint.sm_lid, endpoint.pkey] {
        bytes.extend(number.unwrap_or(0).to_be_bytes());
    }
    let address = endpoint.address.map(octets).unwrap_or_default();
    bytes.push(address.len() as u8);
    bytes.extend(address);
    bytes.push(endpoint.prefix_len.unwrap_or(0));

    let (knowledge, networks) = match &endpoint.routes {
        Routes::Unknown => (0, &[][..]),
        Routes::Exactly(networks) => (1, &networks[..]),
        Routes::Within(networks) => (2, &networks[..]),
    };
    bytes.extend([knowledge, networks.len() as u8]);
    for network in networks {
        bytes.push(network.prefix_len());
        bytes.extend(&octets(network.addr())[..network.prefix_len().div_ceil(8).into()]);
    }
}

fn write_failed(failed: Failed, bytes: &mut Vec<u8>) {
    match failed {
        Failed::Port { rail } => bytes.extend([rail as u8, 2]),
        Failed::Pair { rail, peer_rail, age, is_resting } => {
            bytes.extend([rail as u8, is_resting.into()]);
            bytes.extend(peer_rail.to_be_bytes());
            bytes.extend(u64::try_from(age.as_micros()).unwrap_or(u64::MAX).to_be_bytes());
        }
    }
}

fn code<T: PartialEq>(table: &[T], value: T) -> u8 {
    table.iter().position(|known| *known == value).unwrap_or(0) as u8
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

/// The record that `bytes` starts with.
pub(super) fn read(bytes: &[u8]) -> Result<Record> {
    let cut =
        |length: usize| Error::argument(format!("it is cut short, at {} of {length} bytes", bytes.len()));
    let garbled = |what: &str| Error::argument(format!("it is garbled: {what}"));
    if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::argument("it is not a record of nicsel's"));
    }
    let Some(&[_, _, version, count, high, low]) = bytes.first_chunk::<HEADER_BYTES>() else {
        return Err(cut(HEADER_BYTES + CHECKSUM_BYTES));
    };
    if version > VERSION {
        let detail = format!(
            "it is of version {version}, and this nicsel reads {VERSION}; use one release on all nodes"
        );
        return Err(Error::new(ErrorKind::Unsupported, detail));
    }
    let length = usize::from(u16::from_be_bytes([high, low]));
    let record = bytes.get(..length).ok_or_else(|| cut(length))?;
    let body = match record.split_last_chunk() {
        Some((checked, &checksum)) if crc32(checked) == u32::from_be_bytes(checksum) => checked,
        _ => return Err(garbled("its checksum is wrong")),
    };

    let mut reader = Reader(body.get(HEADER_BYTES..).unwrap_or_default());
    let mut rails = Vec::with_capacity(count.into());
    for position in 0..count {
        rails.push(reader.rail().ok_or_else(|| garbled(&format!("rail {position} is malformed")))?);
    }
    let tail = if version < 2 { Some((0, Vec::new())) } else { reader.host_and_failures(count) };
    let (host, failed) = tail.ok_or_else(|| garbled("its list of failures is malformed"))?;
    if version == 0 || !reader.0.is_empty() {
        return Err(garbled("its header does not fit its rails"));
    }
    Ok(Record { rails, host, failed, bytes: record.to_vec() })
}

/// What is left of a record. A read gives `None` at its end, or for a value that cannot be.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn rail(&mut self) -> Option<Rail> {
        let [kind, roce_version, preference] = self.array()?;
        let mbps = Some(u32::from_be_bytes(self.array()?)).filter(|&mbps| mbps != 0);
        let (plane, sm_lid, pkey) = (self.optional_u16()?, self.optional_u16()?, self.optional_u16()?);
        let address = match self.array()? {
            [0] => None,
            [4] => Some(IpAddr::from(self.array::<4>()?)),
            [16] => Some(IpAddr::from(self.array::<16>()?)),
            _ => return None,
        };
        let [prefix_len, knowledge, count] = self.array()?;
        if prefix_len != 0 {
            IpNet::new(address?, prefix_len).ok()?;
        }
        if usize::from(count) > MOST_ROUTES {
            return None;
        }
        let networks = (0..count).map(|_| self.network(address?)).collect::<Option<_>>()?;
        let endpoint = Endpoint {
            kind: *KINDS.get(usize::from(kind))?,
            roce_version: *ROCE_VERSIONS.get(usize::from(roce_version))?,
            declared_plane: plane.map(|plane| u32::from(plane) - 1),
            sm_lid,
            pkey,
            address,
            prefix_len: Some(prefix_len).filter(|&length| length != 0),
            routes: match knowledge {
                0 => Routes::Unknown,
                1 => Routes::Exactly(networks),
                2 => Routes::Within(networks),
                _ => return None,
            },
        };
        Some(Rail { endpoint, preference: preference.into(), mbps })
    }

    fn host_and_failures(&mut self, rails: u8) -> Option<(u32, Vec<Failed>)> {
        let (host, count) = (u32::from_be_bytes(self.array()?), u16::from_be_bytes(self.array()?));
        Some((host, (0..count).map(|_| self.failed(rails)).collect::<Option<_>>()?))
    }

    fn failed(&mut self, rails: u8) -> Option<Failed> {
        let [rail, state] = self.array().filter(|&[rail, state]| rail < rails && state <= 2)?;
        if state == 2 {
            return Some(Failed::Port { rail: rail.into() });
        }
        let peer_rail = u32::from_be_bytes(self.array()?);
        let age = Duration::from_micros(u64::from_be_bytes(self.array()?));
        Some(Failed::Pair { rail: rail.into(), peer_rail, age, is_resting: state == 1 })
    }

    /// A network of the family of `like`.
    fn network(&mut self, like: IpAddr) -> Option<IpNet> {
        let [prefix_len] = self.array()?;
        let start = self.bytes(prefix_len.div_ceil(8).into())?;
        let mut octets = [0; 16];
        octets.get_mut(..start.len())?.copy_from_slice(start);
        let address = match like {
            IpAddr::V4(_) => Ipv4Addr::from(*octets.first_chunk::<4>()?).into(),
            IpAddr::V6(_) => Ipv6Addr::from(octets).into(),
        };
        IpNet::new(address, prefix_len).ok()
    }

    fn optional_u16(&mut self) -> Option<Option<u16>> {
        Some(Some(u16::from_be_bytes(self.array()?)).filter(|&number| number != 0))
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }
}
