//! What the owner has decided about the network. `deskrein` reads it from flags, variables and
//! `config.toml`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use deskrein_core::Error;
use deskrein_core::text::quote_start;
use ipnet::IpNet;
use url::Url;

/// A key or password. It has no `Display`, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text itself.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// `[server]` and `[security]`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The name or address to listen on.
    pub host: String,
    /// The port; 0 takes any that is free.
    pub port: u16,
    /// Where a proxy or tunnel offers this server, without `/mcp`.
    pub public_url: Option<Url>,
    /// Whether others than this machine are served without a key.
    pub allow_insecure_remote: bool,
    /// The bearer key, which grants every scope.
    pub key: Option<Secret>,
    /// The certificate chain, as PEM.
    pub certificate: Option<PathBuf>,
    /// Its private key, as PEM.
    pub private_key: Option<PathBuf>,
    /// The only addresses that are served; all if empty.
    pub ip_allowlist: Vec<IpNet>,
    /// Proxies on other machines whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// The origins of web pages that may call.
    pub cors_origins: Vec<String>,
    /// Whether OAuth is offered. `None`: if there is a key or a preset client.
    pub oauth: Option<bool>,
    /// The preset client's id.
    pub client_id: Option<String>,
    /// The preset client's secret.
    pub client_secret: Option<Secret>,
    /// Where the preset client may be sent back to, besides loopback.
    pub redirect_uris: Vec<String>,
    /// How long an access token lasts.
    pub token_lifetime: Duration,
    /// The largest request body.
    pub max_body_bytes: usize,
    /// How many connections may be open.
    pub max_connections: usize,
    /// How many clients' state is kept.
    pub max_sessions: usize,
    /// How many wrong keys or secrets one address may try in ten minutes.
    pub max_failed_attempts: usize,
    /// Whether each request is logged.
    pub debug: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            host: "localhost".into(),
            port: 8000,
            public_url: None,
            allow_insecure_remote: false,
            key: None,
            certificate: None,
            private_key: None,
            ip_allowlist: Vec::new(),
            trusted_proxies: Vec::new(),
            cors_origins: Vec::new(),
            oauth: None,
            client_id: None,
            client_secret: None,
            redirect_uris: Vec::new(),
            token_lifetime: Duration::from_secs(3600),
            max_body_bytes: 32 << 20,
            max_connections: 256,
            max_sessions: 128,
            max_failed_attempts: 10,
            debug: false,
        }
    }
}

impl Settings {
    /// Whether OAuth is offered.
    pub fn offers_oauth(&self) -> bool {
        self.oauth.unwrap_or(self.key.is_some() || self.client_id.is_some())
    }

    /// Whether every client must prove who it is.
    pub fn needs_credential(&self) -> bool {
        self.key.is_some() || self.offers_oauth()
    }

    /// The addresses to listen on, if it is safe to serve with these settings. Binds nothing.
    pub fn check(&self) -> deskrein_core::Result<Vec<IpAddr>> {
        let refuse = |message: &str| Err(Error::invalid(message));
        if self.certificate.is_some() != self.private_key.is_some() {
            return refuse("--ssl-certfile and --ssl-keyfile go together. Give both or neither.");
        }
        if self.client_id.is_some() != self.client_secret.is_some() {
            return refuse("--oauth-client-id and --oauth-client-secret go together.");
        }
        if let Some(bad) = self.cors_origins.iter().find(|text| origin(text).is_none()) {
            return refuse(&format!(
                "cors_origins holds {}. List each origin, such as https://app.example.com; a \
                 wildcard would let every web page call.",
                quote_start(bad, 60)
            ));
        }
        if let Some(bad) = self.redirect_uris.iter().find(|uri| !crate::oauth::is_redirect(uri)) {
            let bad = quote_start(bad, 60);
            return refuse(&format!("oauth_redirect_uris holds {bad}, which is no https URL."));
        }
        let addresses = self.addresses()?;
        let exposure = match &self.public_url {
            Some(url) => Some(format!("--public-url {url}")),
            None if addresses.iter().all(IpAddr::is_loopback) => None,
            None => Some(format!("--host {}", self.host)),
        };
        match exposure.filter(|_| !self.needs_credential() && !self.allow_insecure_remote) {
            Some(exposure) => refuse(&format!(
                "With {exposure}, anyone who reaches this server could operate this computer. \
                 Run `deskrein auth` to make a key, or pass --allow-insecure-remote."
            )),
            None => Ok(addresses),
        }
    }

    fn addresses(&self) -> deskrein_core::Result<Vec<IpAddr>> {
        if self.host.eq_ignore_ascii_case("localhost") {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        let found = (self.host.trim_matches(['[', ']']), 0).to_socket_addrs();
        let mut all: Vec<_> = found.into_iter().flatten().map(|address| address.ip()).collect();
        all.sort();
        all.dedup();
        if all.is_empty() {
            let host = quote_start(&self.host, 60);
            return Err(Error::invalid(format!(
                "--host {host} is no address or known name. Give it without a scheme or port."
            )));
        }
        Ok(all)
    }
}

/// An origin as a browser sends it, so that two can be compared.
pub(crate) fn origin(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.path(), "" | "/"))?;
    let host = url.host_str().filter(|host| !host.contains('*') && url.username().is_empty())?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{host}{port}", url.scheme()))
}

/// An address or a CIDR range. The error completes a sentence that starts with a setting's name.
pub fn network(text: &str) -> Result<IpNet, String> {
    let single = |_| text.trim_matches(['[', ']']).parse::<IpAddr>().map(|a| a.to_canonical());
    text.parse().or_else(|cause| single(cause).map(IpNet::from)).map_err(|_| {
        let text = quote_start(text, 60);
        format!("holds {text}, which is no address or range like 192.168.1.0/24 or fd00::/8.")
    })
}

/// A public URL, given with or without the endpoint's own path.
pub fn public_url(text: &str) -> Result<Url, String> {
    let plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && (url.password(), url.query(), url.fragment()) == (None, None, None)
    };
    let url = Url::parse(text).ok().filter(plain);
    let mut url = url.ok_or("must be like https://pc.example.com, with no user or query.")?;
    let path = url.path().trim_end_matches('/');
    let path = path.strip_suffix("/mcp").or(path.strip_suffix("/sse")).unwrap_or(path).to_owned();
    url.set_path(&path);
    Ok(url)
}
