//! The syntax of the include and exclude lists.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use wildmatch::WildMatch;

use crate::base::text::{Label, quote};
use crate::base::{Error, Result, limits};
use crate::model::{Kind, PciAddress};

/// Device names have 63 bytes at most.
const LONGEST_ITEM: usize = 128;

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    /// As the user wrote it.
    pub text: Label,
    pub pattern: Pattern,
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    /// A device or an interface, perhaps with wildcards.
    Name {
        glob: WildMatch,
        port: Option<u32>,
    },
    Pci(PciAddress),
    Subnet(IpNet),
    Kind(Kind),
}

/// The items of a comma-separated list, without the blanks around them and without empty ones.
pub(crate) fn names(list: &str) -> Result<Vec<String>> {
    if list.split(',').nth(limits::PORTS).is_some() {
        return Err(Error::setting(format!("the list has more than the limit of {} items", limits::PORTS)));
    }
    let mut names = Vec::new();
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        if item.len() > LONGEST_ITEM {
            return Err(Error::setting(format!(
                "{} is longer than the limit of {LONGEST_ITEM} bytes",
                quote(item)
            )));
        }
        names.push(item.to_owned());
    }
    Ok(names)
}

impl Item {
    /// Whether the item names something in particular, as a wildcard or a kind of fabric does not.
    pub(crate) fn is_exact(&self) -> bool {
        !matches!(self.pattern, Pattern::Kind(_)) && !self.text.contains(['*', '?'])
    }
}

impl Filter {
    /// Whether it has a device of which only the name is known. `None` if that depends on more.
    pub(crate) fn has_name(&self, name: &str) -> Option<bool> {
        let mut answer = Some(false);
        for item in &self.items {
            match &item.pattern {
                Pattern::Name { glob, .. } if glob.matches(name) => return Some(true),
                Pattern::Name { .. } => {}
                _ => answer = None,
            }
        }
        answer
    }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        let item = |text: String| {
            let within = if text == list { String::new() } else { format!("in {}, ", quote(list)) };
            let pattern = parse(&text)
                .map_err(|why| Error::setting(format!("{within}the item {} {why}", quote(&text))))?;
            Ok(Item { text: text.into(), pattern })
        };
        Ok(Self { items: names(list)?.into_iter().map(item).collect::<Result<_>>()? })
    }
}

fn parse(item: &str) -> std::result::Result<Pattern, String> {
    if let Some((key, kind)) = item.split_once('=')
        && key.trim().eq_ignore_ascii_case("kind")
    {
        return kind.trim().parse().map(Pattern::Kind).map_err(|error| format!("names no kind: {error}"));
    }
    if let Some(pci) = PciAddress::parse(item) {
        return Ok(Pattern::Pci(pci));
    }
    if let Ok(address) = item.parse::<IpAddr>() {
        return Ok(Pattern::Subnet(address.to_canonical().into()));
    }
    if item.contains('/') || item.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return item.parse().map(Pattern::Subnet).map_err(|_| "is not a subnet such as 10.64.0.0/13".into());
    }
    if item.starts_with(['^', '=']) {
        return Err(
            "starts with a mark of NCCL's or UCX's; names match whole here, and exclude has its own list"
                .into(),
        );
    }
    if let Some(stray) = item.chars().find(|&c| c.is_whitespace() || c.is_control() || "=;[]".contains(c)) {
        return Err(format!(
            "has a stray {stray:?}; items are separated by commas, and the wildcards are * and ?"
        ));
    }
    let (name, port) = match item.split_once(':').map(|(name, port)| (name, port.parse())) {
        None => (item, None),
        Some((name, Ok(port))) if !name.is_empty() => (name, Some(port)),
        Some(_) => {
            return Err("is neither a port such as mlx5_0:1 nor a PCI address such as 0000:3b:00.0".into());
        }
    };
    Ok(Pattern::Name { glob: WildMatch::new(name), port })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_told_apart() {
        let list: Filter =
            " mlx5_*:1 , eth0.100,3b:00.0, 10.64.0.0/13,fe80::/64, 10.0.0.1,kind=RoCE".parse().unwrap();
        let patterns: Vec<Pattern> = list.items.into_iter().map(|item| item.pattern).collect();
        assert!(matches!(
            patterns[..],
            [
                Pattern::Name { port: Some(1), .. },
                Pattern::Name { port: None, .. },
                Pattern::Pci(_),
                Pattern::Subnet(_),
                Pattern::Subnet(_),
                Pattern::Subnet(_),
                Pattern::Kind(Kind::Roce)
            ]
        ));
    }

    #[test]
    fn a_malformed_item_is_named() {
        for item in [
            "mlx5_0:",
            "mlx5_0:x",
            ":1",
            "a:1:2",
            "10.0.0.0/33",
            "10.0.0",
            "kind=token",
            "^mlx5_0",
            "a b",
            "x=y",
        ] {
            assert!(item.parse::<Filter>().unwrap_err().to_string().contains(item), "{item}");
        }
    }
}
