//! `[limits] sites_allow` and `sites_deny`.

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Result};
use url::{Host, Url};

/// A host with its subdomains, on one port or on all.
#[derive(Clone, Debug)]
struct Site {
    host: String,
    port: Option<u16>,
}

/// The host as one spelling: `url` has already undone letter case, Unicode and odd forms of IPv4.
fn host_of(url: &Url) -> Option<String> {
    Some(match url.host()? {
        Host::Ipv6(address) => address.to_canonical().to_string(),
        other => other.to_string().trim_end_matches('.').to_owned(),
    })
}

impl Site {
    fn parse(entry: &str) -> Option<Self> {
        let bare = entry.trim();
        let bare = bare.split_once("://").map_or(bare, |(_, rest)| rest);
        let bare = bare.trim_end_matches('*').trim_end_matches('/');
        if bare.is_empty() && entry.trim() == "*" {
            return Some(Self { host: String::new(), port: None });
        }
        let bare = bare.strip_prefix("*.").or(bare.strip_prefix('.')).unwrap_or(bare);
        if bare.contains(['/', '\\', '*', '?', '#', '@']) {
            return None;
        }
        let url = Url::parse(&format!("http://{bare}")).ok()?;
        let port = url.port().or(bare.ends_with(":80").then_some(80));
        Some(Self { host: host_of(&url).filter(|host| !host.is_empty())?, port })
    }

    fn covers(&self, host: &str, port: Option<u16>) -> bool {
        let below = |rest: &str| rest.is_empty() || rest.ends_with('.') || self.host.is_empty();
        host.strip_suffix(&self.host).is_some_and(below)
            && self.port.is_none_or(|p| port == Some(p))
    }
}

/// Which sites may be opened or read. The default allows all.
#[derive(Clone, Debug, Default)]
pub struct Sites {
    allow: Option<Vec<Site>>,
    deny: Vec<Site>,
}

impl Sites {
    /// The limits of the two lists. An entry that names no site is an error, not a hole.
    pub fn new(allow: Option<&[String]>, deny: &[String]) -> Result<Self> {
        let list = |key: &str, entries: &[String]| {
            let site = |entry: &String| {
                Site::parse(entry).ok_or_else(|| {
                    let message = format!(
                        "[limits] {key} holds {}, which is no site. Ask the user to write a host, \
                         as in example.com or localhost:3000.",
                        quote_start(entry, 80)
                    );
                    Error::new(Code::PolicyDenied, message)
                })
            };
            entries.iter().map(site).collect::<Result<Vec<_>>>()
        };
        let allow = allow.map(|entries| list("sites_allow", entries)).transpose()?;
        Ok(Self { allow, deny: list("sites_deny", deny)? })
    }

    /// Whether anything is refused.
    pub fn is_limited(&self) -> bool {
        self.allow.is_some() || self.denies_any()
    }

    /// Whether `sites_deny` has entries.
    pub fn denies_any(&self) -> bool {
        !self.deny.is_empty()
    }

    /// The same limits without `sites_allow`, for what an allowed page loads from elsewhere.
    #[must_use]
    pub fn for_resources(&self) -> Self {
        Self { allow: None, deny: self.deny.clone() }
    }

    /// Fails unless `address` may be opened and read. Files are the business of `folders`.
    pub fn check(&self, address: &str) -> Result<()> {
        if !self.is_limited() || address.is_empty() {
            return Ok(());
        }
        let refuse = |name: &str, why: &str| {
            let message = format!(
                "The site {} {why}. Only the user can change that.",
                quote_start(name, 100)
            );
            Err(Error::new(Code::PolicyDenied, message))
        };
        let Ok(url) = Url::parse(address) else {
            return refuse(address, "cannot be checked against [limits]");
        };
        let host = match url.scheme() {
            "blob" if url.path().starts_with("null/") => return Ok(()),
            "blob" | "filesystem" | "view-source" => return self.check(url.path()),
            "about" if matches!(url.path(), "blank" | "srcdoc") => return Ok(()),
            "data" | "chrome-error" => return Ok(()),
            "file" if url.host().is_none() => return Ok(()),
            _ => host_of(&url).unwrap_or_else(|| url.scheme().to_owned()),
        };
        let covered =
            |sites: &[Site]| sites.iter().any(|s| s.covers(&host, url.port_or_known_default()));
        if covered(&self.deny) {
            return refuse(&host, "is in [limits] sites_deny");
        }
        match &self.allow {
            Some(allowed) if !covered(allowed) => refuse(&host, "is not in [limits] sites_allow"),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn denies(entry: &str, address: &str) -> bool {
        let entries = [entry.to_owned()];
        Sites::new(None, &entries).unwrap().check(address).is_err()
    }

    #[test]
    fn an_entry_covers_its_host_in_every_spelling() {
        for (entry, address) in [
            ("example.com", "https://EXAMPLE.com./a"),
            ("example.com", "wss://a.b.example.com:8443"),
            ("*.Example.com", "http://ada@example.com"),
            ("https://example.com/*", "view-source:http://example.com/?a"),
            ("example.com", "blob:https://example.com/1f"),
            ("bücher.example", "http://xn--bcher-kva.example"),
            ("127.0.0.1", "http://0x7f.1"),
            ("127.0.0.1", "http://[::ffff:127.0.0.1]"),
            ("[::1]:80", "http://[0::1]"),
            ("localhost:443", "https://localhost"),
            ("*", "https://example.com"),
        ] {
            assert!(denies(entry, address), "{entry} {address}");
        }
        for (entry, address) in [
            ("example.com", "https://badexample.com"),
            ("example.com", "https://example.com.test"),
            ("example.com", "https://example.com@other.test/example.com"),
            ("localhost:3000", "http://localhost:3001"),
            ("*", "about:blank"),
        ] {
            assert!(!denies(entry, address), "{entry} {address}");
        }
    }

    #[test]
    fn denial_beats_permission_and_the_rest_is_refused() {
        let sites = Sites::new(Some(&["example.com".into()]), &["pay.example.com".into()]).unwrap();
        let allows = |address| sites.check(address).is_ok();
        assert!(allows("https://www.example.com") && allows("about:blank"));
        for address in [
            "https://pay.example.com",
            "https://other.test",
            "chrome://settings",
            "about:history",
            "?",
        ] {
            assert!(!allows(address), "{address}");
        }
        assert!(sites.for_resources().check("https://other.test").is_ok());
    }

    #[test]
    fn an_entry_that_is_no_site_is_refused() {
        for entry in ["", "example.com/admin", "ex*le.com", "a b", "example.com:port"] {
            assert!(Sites::new(None, &[entry.into()]).is_err(), "{entry}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_whole_labels_match(start in "[a-c]{1,3}", rest in "[ -~]{0,20}") {
            let (below, beside) = (format!("http://{start}.ab.test/{rest}"), format!("http://{start}ab.test/{rest}"));
            prop_assert!(denies("ab.test", &below) && !denies("ab.test", &beside));
        }
    }
}
