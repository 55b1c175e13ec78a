//! Getting a URL's bytes, with the guard asked at every hop.

use std::io::Read;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use deskrein_core::{Cancel, Code, Error, Result, text};
use ureq::Agent;
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use url::Url;

use super::guard::{Guard, SETTING};

const REDIRECTS: usize = 5;
/// The most bytes of a body, after decompression.
const LARGEST: u64 = 10 << 20;
const AGENT: &str = concat!("Mozilla/5.0 (compatible; deskrein/", env!("CARGO_PKG_VERSION"), ")");

/// The system's roots, for a company's own, and Mozilla's, as Windows adds its own only on demand.
static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let system = rustls_native_certs::load_native_certs().certs;
    let all = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    all.map(|certificate| Certificate::from_der(certificate).to_owned()).into()
});

pub(super) struct Body {
    /// Where the redirects led.
    pub url: Url,
    /// In lower case; empty if the server named none.
    pub media_type: String,
    pub charset: Option<String>,
    pub bytes: Vec<u8>,
}

/// The URL that `given` means. Without a scheme it is `https`.
pub(super) fn parse(given: &str) -> Result<Url> {
    let given = given.trim();
    // `localhost:3000` is a host and a port, `mailto:a` a scheme.
    let has_scheme = given.split_once(':').is_some_and(|(before, after)| {
        before.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '-' | '+'))
            && !after.starts_with(|c: char| c.is_ascii_digit())
    });
    let url = if has_scheme { Url::parse(given) } else { Url::parse(&format!("https://{given}")) };
    fetchable(url.map_err(|cause| Error::invalid(format!("url is not a URL: {cause}.")))?)
}

fn fetchable(url: Url) -> Result<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        let scheme = text::quote_start(url.scheme(), 20);
        return Err(Error::invalid(format!("Only http and https are fetched, not {scheme}.")));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid("A URL with a user name or password is not fetched."));
    }
    Ok(url)
}

/// Answers with the addresses that were checked, so a second look-up cannot give others.
#[derive(Debug)]
struct Pinned(Vec<SocketAddr>);

impl Resolver for Pinned {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> std::result::Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        self.0.iter().take(8).for_each(|address| addresses.push(*address));
        Ok(addresses)
    }
}

fn pin(url: &Url, guard: &Guard) -> Result<Pinned> {
    let host = text::quote_start(url.host_str().unwrap_or_default(), 100);
    let addresses = url.socket_addrs(|| None).ok().filter(|addresses| !addresses.is_empty());
    let addresses = addresses.ok_or_else(|| {
        let message = format!("The host {host} was not found. Check its spelling and the network.");
        Error::new(Code::NotFound, message)
    })?;
    let verdict = |address: &SocketAddr| Some((address.ip(), guard.refuses(address.ip())?));
    let allowed: Vec<_> = addresses.iter().copied().filter(|a| verdict(a).is_none()).collect();
    match addresses.iter().find_map(verdict) {
        Some((address, kind)) if allowed.is_empty() => Err(Error::new(
            Code::PolicyDenied,
            format!(
                "{host} is at {address}, a {kind} address, which Scrape refuses. The user can \
                 allow it with {SETTING}={address} in the server's environment."
            ),
        )),
        _ => Ok(Pinned(allowed)),
    }
}

fn failure(url: &Url, cause: ureq::Error) -> Error {
    let code = if matches!(cause, ureq::Error::Timeout(_)) { Code::Timeout } else { Code::IoError };
    Error::new(code, format!("Cannot fetch {}: {cause}.", text::quote_start(url.as_str(), 200)))
}

fn request(url: &Url, guard: &Guard, until: Instant) -> Result<Response<ureq::Body>> {
    guard.sites.check(url.as_str())?;
    let pinned = pin(url, guard)?;
    let mut config = Agent::config_builder()
        // A proxy would look the host up again.
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(until.saturating_duration_since(Instant::now())))
        .user_agent(AGENT)
        .accept("text/markdown, text/html;q=0.9, */*;q=0.8");
    if url.scheme() == "https" {
        #[expect(
            deprecated,
            reason = "aws-lc has post-quantum key exchange, but takes minutes to build"
        )]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring);
        config = config.tls_config(tls.root_certs(ROOTS.clone()).build());
    }
    let agent = Agent::with_parts(config.build(), DefaultConnector::new(), pinned);
    agent.get(&url[..url::Position::AfterQuery]).call().map_err(|cause| failure(url, cause))
}

pub(super) fn get(mut url: Url, guard: &Guard, until: Instant, cancel: &Cancel) -> Result<Body> {
    for _ in 0..=REDIRECTS {
        cancel.check()?;
        let response = request(&url, guard, until)?;
        let (status, name) = (response.status(), text::quote_start(url.as_str(), 200));
        match response.headers().get("location") {
            Some(location) if status.is_redirection() => {
                let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
                let broken = |cause| format!("{name} redirects to a broken URL: {cause}.");
                url = fetchable(next.map_err(|cause| Error::new(Code::IoError, broken(cause)))?)?;
            }
            _ if status.is_success() => return read(url, response.into_body()),
            _ => {
                let (code, hint) = match status.as_u16() {
                    404 | 410 => (Code::NotFound, ""),
                    401 | 403 => (Code::PermDenied, " Open it in a browser and pass use_dom=true."),
                    _ => (Code::IoError, ""),
                };
                return Err(Error::new(code, format!("{name} answered HTTP {status}.{hint}")));
            }
        }
    }
    let last = text::quote_start(url.as_str(), 200);
    Err(Error::new(
        Code::IoError,
        format!("More than {REDIRECTS} redirects; the last is to {last}."),
    ))
}

pub(super) fn get_exactly(
    url: &Url,
    largest: u64,
    guard: &Guard,
    until: Instant,
) -> Result<Vec<u8>> {
    let (response, mut bytes) = (request(url, guard, until)?, Vec::new());
    let (status, name) = (response.status(), text::quote_start(url.as_str(), 200));
    if status != 200 {
        return Err(Error::new(Code::IoError, format!("{name} answered HTTP {status}.")));
    }
    let read = response.into_body().into_reader().take(largest + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| failure(url, cause.into()))? as u64 > largest {
        return Err(Error::new(Code::TooLarge, format!("{name} is over {largest} bytes.")));
    }
    Ok(bytes)
}

fn read(url: Url, body: ureq::Body) -> Result<Body> {
    let too_large = || {
        let message = format!("The page is over {} MB. Download it in the shell.", LARGEST >> 20);
        Error::new(Code::TooLarge, message)
    };
    if body.content_length().is_some_and(|length| length > LARGEST) {
        return Err(too_large());
    }
    let media_type = body.mime_type().unwrap_or_default().trim().to_ascii_lowercase();
    let (charset, mut bytes) = (body.charset().map(str::to_owned), Vec::new());
    let read = body.into_reader().take(LARGEST + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| failure(&url, cause.into()))? as u64 > LARGEST {
        return Err(too_large());
    }
    Ok(Body { url, media_type, charset, bytes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_a_browser_reads_them() {
        for (given, meant) in [
            (" example.org/a b ", "https://example.org/a%20b"),
            ("localhost:3000", "https://localhost:3000/"),
            ("example.org/?next=http://x", "https://example.org/?next=http://x"),
            ("HTTP://bücher.example", "http://xn--bcher-kva.example/"),
            ("http://0x7f.1/", "http://127.0.0.1/"),
        ] {
            assert_eq!(parse(given).unwrap().as_str(), meant);
        }
        for given in ["", "file:///notes.txt", "data:text/html,x", "http://ada:pw@example.org"] {
            assert_eq!(parse(given).unwrap_err().code, Code::InvalidArgs, "{given}");
        }
    }
}
