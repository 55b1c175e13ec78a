//! Which addresses a page may be fetched from.
//!
//! A page can tell a model what to fetch next, so by default that reaches nothing which the
//! page's author could not reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use deskrein_core::{Error, Result, text};
use ipnet::IpNet;

use crate::Sites;

/// The variable that allows more.
pub const SETTING: &str = "DESKREIN_SCRAPE_ALLOW";

/// IANA's special-purpose ranges, and what each is called in a refusal. The first match counts.
static SPECIAL: LazyLock<Vec<(IpNet, &str)>> = LazyLock::new(|| {
    let ranges = [
        ("loopback", "127.0.0.0/8 ::1/128"),
        ("private", "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10"),
        // The last is the host agent of an Azure machine.
        ("link-local", "169.254.0.0/16 fe80::/10 168.63.129.16/32"),
        ("multicast", "224.0.0.0/4 ff00::/8"),
        ("reserved", "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15"),
        ("reserved", "198.51.100.0/24 203.0.113.0/24 240.0.0.0/4"),
        // All of IPv6 but global unicast, then what is set aside within that.
        ("reserved", "::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20"),
    ];
    let parse = |range: &str| range.parse().expect("it is a literal");
    ranges.iter().flat_map(|(kind, list)| list.split(' ').map(|r| (parse(r), *kind))).collect()
});

/// The IPv4 address that `address` stands for, if it is a mapped, NAT64 or 6to4 one.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low))),
        _ => None,
    }
}

/// Public addresses, and the ranges that the person has added.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    allowed: Vec<IpNet>,
    /// The person's limits by name, which hold whatever a name's address is.
    pub sites: Sites,
}

impl Guard {
    /// The guard that [`SETTING`] describes.
    pub fn from_env() -> Result<Self> {
        Self::allowing(&std::env::var(SETTING).unwrap_or_default())
    }

    /// A guard that also allows `list`: addresses, CIDR ranges, `localhost` or `all`, with commas.
    pub fn allowing(list: &str) -> Result<Self> {
        let mut allowed = Vec::new();
        for entry in list.split([',', ' ']).filter(|entry| !entry.is_empty()) {
            let ranges = match entry.to_ascii_lowercase().as_str() {
                "all" => vec!["0.0.0.0/0", "::/0"],
                "localhost" => vec!["127.0.0.0/8", "::1"],
                _ => vec![entry],
            };
            for range in ranges {
                let parsed = range.parse().or_else(|_| range.parse::<IpAddr>().map(IpNet::from));
                allowed.push(parsed.map_err(|_| {
                    Error::invalid(format!(
                        "The server's {SETTING} holds {}, which is no address, CIDR range, \
                         localhost or all. Ask the user to mend it.",
                        text::quote_start(entry, 60)
                    ))
                })?);
            }
        }
        Ok(Self { allowed, sites: Sites::default() })
    }

    /// What kind of address this is, if it is refused.
    pub(super) fn refuses(&self, address: IpAddr) -> Option<&'static str> {
        let address = match address {
            IpAddr::V6(v6) => embedded(v6).map_or(address, IpAddr::V4),
            IpAddr::V4(_) => address,
        };
        if self.allowed.iter().any(|range| range.contains(&address)) {
            return None;
        }
        SPECIAL.iter().find(|(range, _)| range.contains(&address)).map(|(_, kind)| *kind)
    }
}

/// These tests only compare numbers; nothing is looked up or connected to.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn verdict(guard: &Guard, address: &str) -> Option<&'static str> {
        guard.refuses(address.parse().unwrap())
    }

    #[test]
    fn each_range_is_refused_up_to_its_edges() {
        let cases = [
            (Some("loopback"), "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1"),
            (Some("private"), "10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 100.127.0.1 fd00::1"),
            (Some("link-local"), "169.254.0.0 169.254.255.255 fe80::1 64:ff9b::169.254.1.1"),
            (Some("multicast"), "224.0.0.1 239.255.255.255 ff02::1"),
            (
                Some("reserved"),
                "0.0.0.0 255.255.255.255 198.19.0.1 :: ::10.0.0.1 2001::1 64:ff9b:1::1",
            ),
            (
                None,
                "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 223.1.1.1 2600::1",
            ),
        ];
        for (expected, addresses) in cases {
            for address in addresses.split(' ') {
                assert_eq!(verdict(&Guard::default(), address), expected, "{address}");
            }
        }
    }

    #[test]
    fn the_setting_allows_what_it_names_and_no_more() {
        let guard = Guard::allowing("10.1.0.0/16, 192.168.0.7,LocalHost").unwrap();
        for address in ["10.1.2.3", "192.168.0.7", "127.0.0.1", "::1"] {
            assert_eq!(verdict(&guard, address), None, "{address}");
        }
        for address in ["10.2.0.1", "192.168.0.8", "fd00::1"] {
            assert_eq!(verdict(&guard, address), Some("private"), "{address}");
        }
        assert_eq!(verdict(&Guard::allowing("all").unwrap(), "fe80::1"), None);
        assert!(Guard::allowing("intranet").unwrap_err().message.contains("\"intranet\""));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_ipv4_address_fares_the_same_inside_an_ipv6_one(bits: u32) {
            let (guard, v4) = (Guard::default(), Ipv4Addr::from(bits));
            let six_to_four = Ipv6Addr::from(0x2002 << 112 | u128::from(bits) << 80);
            let nat64 = Ipv6Addr::from(0x64_ff9b << 96 | u128::from(bits));
            for v6 in [v4.to_ipv6_mapped(), six_to_four, nat64] {
                prop_assert_eq!(guard.refuses(v6.into()), guard.refuses(v4.into()));
            }
        }
    }
}
