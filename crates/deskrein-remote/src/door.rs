//! Whether a request may come in at all: its address, its Host and its Origin.

use std::net::{IpAddr, SocketAddr};

use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use ipnet::IpNet;
use url::{Host, Url};

use crate::Settings;
use crate::settings::origin;
use crate::wire::{Refusal, header, problem};

/// What proxies and tunnels add to a request.
const FORWARDING: [&str; 8] = [
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "via",
    "cf-connecting-ip",
    "tailscale-user-login",
];

/// A request that has passed the door.
#[derive(Clone, Debug)]
pub struct Visitor {
    /// Where it comes from; behind a trusted proxy, the proxy's client.
    pub address: IpAddr,
    /// The URL under which it sees this server, without a slash at the end.
    pub base: String,
    /// Its origin, if that is one listed for CORS.
    pub cors: Option<String>,
}

pub struct Door<'a> {
    pub settings: &'a Settings,
    /// Whether the server listens on every address of the machine.
    pub wildcard: bool,
}

impl Door<'_> {
    /// `is_form` says that this is the consent page's own form, which may come from any Host we take.
    pub fn admit(
        &self,
        peer: IpAddr,
        headers: &HeaderMap,
        is_form: bool,
    ) -> Result<Visitor, Refusal> {
        let settings = self.settings;
        let refuse = |code, why: &str| Box::new(problem(StatusCode::FORBIDDEN, code, why));
        let address = self.address(peer.to_canonical(), headers);
        let listed =
            |a: &IpAddr| settings.ip_allowlist.is_empty() || has(&settings.ip_allowlist, a);
        let address = address.filter(listed).ok_or_else(|| {
            refuse("address_not_allowed", "This address is not in the server's ip_allowlist.")
        })?;
        let open = !settings.needs_credential() && !settings.allow_insecure_remote;
        if open && FORWARDING.iter().any(|name| headers.contains_key(*name)) {
            let why = "A proxy forwarded this request, and the server has no key. Run `deskrein \
                       auth --public-url URL` on its machine, and restart it.";
            return Err(refuse("key_needed", why));
        }
        let here =
            self.reached_at(headers).filter(|url| self.takes_host(url)).ok_or_else(|| {
                let why = "The Host header is not a name of this server. Behind a proxy, start it \
                       with --public-url.";
                refuse("host_not_allowed", why)
            })?;

        let mut cors = None;
        if headers.contains_key("origin") {
            let given = header(headers, "origin").and_then(origin);
            let is = |other: &str| given.is_some() && given == origin(other);
            let public = settings.public_url.as_ref().map(|url| url.origin().ascii_serialization());
            let own = (is(here.as_str()) && (is_form || is_loopback(&here)))
                || public.is_some_and(|public| is(&public));
            if settings.cors_origins.iter().any(|listed| is(listed)) {
                cors = header(headers, "origin").map(str::to_owned);
            } else if !own {
                let why = "Web pages of this origin may not call. The owner can list it with \
                           --cors-origins.";
                return Err(refuse("origin_not_allowed", why));
            }
        }
        let base = settings.public_url.as_ref().unwrap_or(&here).as_str().trim_end_matches('/');
        Ok(Visitor { address, base: base.to_owned(), cors })
    }

    /// The last hop that is no trusted proxy. Entries further left are the client's own claims.
    fn address(&self, peer: IpAddr, headers: &HeaderMap) -> Option<IpAddr> {
        let Settings { trusted_proxies, public_url, .. } = self.settings;
        let is_proxy = has(trusted_proxies, &peer) || (peer.is_loopback() && public_url.is_some());
        if !is_proxy {
            return Some(peer);
        }
        let values = headers.get_all("x-forwarded-for").into_iter().rev();
        let mut address = peer;
        for hop in values.flat_map(|value| value.as_bytes().rsplit(|&byte| byte == b',')) {
            let hop = std::str::from_utf8(hop).ok()?.trim();
            let with_port = || hop.parse::<SocketAddr>().ok().map(|socket| socket.ip());
            address = hop.parse().ok().or_else(with_port)?.to_canonical();
            if !has(trusted_proxies, &address) {
                break;
            }
        }
        Some(address)
    }

    fn reached_at(&self, headers: &HeaderMap) -> Option<Url> {
        let once = headers.get_all("host").iter().count() == 1;
        let host = header(headers, "host").filter(|host| once && !host.contains('@'))?;
        let scheme = if self.settings.certificate.is_some() { "https" } else { "http" };
        Url::parse(&format!("{scheme}://{}", host.parse::<Authority>().ok()?)).ok()
    }

    /// A foreign name means that a web page has pointed its own name at this machine.
    fn takes_host(&self, url: &Url) -> bool {
        let Settings { host: bound, public_url, allow_insecure_remote, .. } = self.settings;
        let bare = |host: &str| host.trim_matches(['[', ']']).to_ascii_lowercase();
        let is_address = !matches!(url.host(), Some(Host::Domain(_)));
        is_loopback(url)
            || url.host_str().map(bare) == Some(bare(bound))
            || match public_url {
                Some(public) => public.host() == url.host() || (self.wildcard && is_address),
                // The machine may have any name. The Origin check still keeps web pages out.
                None => self.wildcard || *allow_insecure_remote,
            }
    }
}

fn has(ranges: &[IpNet], address: &IpAddr) -> bool {
    ranges.iter().any(|range| range.contains(address))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// These tests only compare text; nothing listens or connects.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Secret;
    use crate::settings::{network, public_url};

    fn knock(settings: &Settings, peer: &str, lines: &[(&'static str, &str)]) -> Option<Visitor> {
        let mut headers = HeaderMap::new();
        for (name, value) in lines {
            headers.append(*name, value.parse().unwrap());
        }
        let door = Door { settings, wildcard: settings.host == "0.0.0.0" };
        door.admit(peer.parse().unwrap(), &headers, false).ok()
    }

    fn keyed(host: &str) -> Settings {
        Settings { host: host.into(), key: Some(Secret::new("k")), ..Settings::default() }
    }

    #[test]
    fn a_wildcard_bind_takes_any_name_but_no_web_page_under_it() {
        let mut settings = keyed("0.0.0.0");
        let host = ("host", "PC.example:8000");
        assert_eq!(knock(&settings, "10.0.0.2", &[host]).unwrap().base, "http://pc.example:8000");
        assert!(
            knock(&settings, "10.0.0.2", &[host, ("origin", "http://pc.example:8000")]).is_none()
        );
        settings.public_url = public_url("https://home.example/mcp/").ok();
        assert!(knock(&settings, "10.0.0.2", &[host]).is_none());
        let by_address = knock(&settings, "10.0.0.2", &[("host", "10.0.0.1:8000")]);
        assert_eq!(by_address.unwrap().base, "https://home.example");
    }

    #[test]
    fn only_a_trusted_proxy_says_where_a_request_is_from() {
        let mut settings = keyed("0.0.0.0");
        settings.ip_allowlist = vec![network("10.1.0.0/16").unwrap(), network("fd00::/8").unwrap()];
        settings.trusted_proxies = vec![network("10.0.0.9").unwrap()];
        let passes = |peer, chain| {
            knock(&settings, peer, &[("host", "pc"), ("x-forwarded-for", chain)]).is_some()
        };
        assert!(passes("::ffff:10.1.2.3", "") && passes("fd00::7", "10.2.0.1"));
        assert!(passes("10.0.0.9", "10.2.0.1, 10.1.0.1:5000, 10.0.0.9"));
        assert!(!passes("10.0.0.9", "10.1.0.1, 10.2.0.1") && !passes("10.0.0.9", "unknown"));
        assert!(!passes("10.2.0.1", "10.1.0.1") && !passes("127.0.0.1", "10.1.0.1"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_name_that_only_holds_a_loopback_name_is_foreign(
            name in "([a-z]{1,3}[.@-]?(localhost|127\\.0\\.0\\.1)|(localhost|127\\.0\\.0\\.1)[.@:#/]?[g-w]{1,3})(:80)?",
        ) {
            let (settings, page) = (Settings::default(), format!("http://{name}"));
            let visitor = knock(&settings, "127.0.0.1", &[("host", &name)]);
            prop_assert!(visitor.is_none(), "{visitor:?}");
            if !name.contains('#') {
                let lines = [("host", "localhost"), ("origin", &page)];
                prop_assert!(knock(&settings, "127.0.0.1", &lines).is_none());
            }
        }
    }
}
