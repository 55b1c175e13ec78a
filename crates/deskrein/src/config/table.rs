//! Every setting. `docs/configuration.md` describes them, and a test holds it against this list.

use std::time::Duration;

use deskrein_control::{Class, Policy};
use deskrein_remote::Secret;
use deskrein_remote::settings::{network, public_url};

use super::flags::Form::{List, On, OnOrOff, Value};
use super::flags::{AUTH, Flag, Form, INSTALL, SERVE, TOOLS};
use super::value::{Checked, Given, choose};
use super::{Config, Transport};
use crate::private::{self, Mode};

const POLICIES: [(&str, Policy); 3] =
    [("relaxed", Policy::Relaxed), ("balanced", Policy::Balanced), ("strict", Policy::Strict)];

pub struct Setting {
    /// `section.key` in the file.
    pub key: &'static str,
    /// Its variable, without a prefix.
    pub variable: &'static str,
    pub flag: Flag,
    /// Whether the older servers went on past a bad value of the variable.
    pub forgiving: bool,
    pub apply: fn(&mut Config, &Given) -> Checked<()>,
}

impl Setting {
    /// Its section and its key within that.
    pub fn place(&self) -> (&'static str, &'static str) {
        self.key.split_once('.').unwrap_or(("", self.key))
    }

    const fn flag(self, name: &'static str, form: Form, help: &'static str) -> Self {
        Self { flag: Flag { name, form, commands: SERVE, help }, ..self }
    }

    /// Its flag is also one of these commands'.
    const fn also(mut self, commands: u8) -> Self {
        self.flag.commands |= commands;
        self
    }

    const fn forgiving(self) -> Self {
        Self { forgiving: true, ..self }
    }
}

/// A [`Setting`] from its key, its variable, and what a value `v` does to the configuration `c`.
macro_rules! set {
    ($key:literal, $variable:literal, |$c:tt, $v:ident| $effect:expr) => {
        Setting {
            key: $key,
            variable: $variable,
            flag: Flag { name: "", form: On, commands: 0, help: "" },
            forgiving: false,
            apply: |$c, $v| {
                $effect;
                Ok(())
            },
        }
    };
}

fn owned(text: &str) -> Checked<String> {
    Ok(text.to_owned())
}

fn secret(text: &str) -> Checked<Secret> {
    Ok(Secret::new(text))
}

fn milliseconds(given: &Given) -> Checked<Option<Duration>> {
    Ok(Some(Duration::from_millis(given.whole(50..=600_000)? as u64)))
}

#[rustfmt::skip]
pub static SETTINGS: &[Setting] = &[
    set!("server.transport", "TRANSPORT", |c, v| c.transport = v.choice(&Transport::ALL)?)
        .flag("transport", Value("NAME"), "stdio, streamable-http or sse").also(AUTH | INSTALL),
    set!("server.host", "HOST", |c, v| c.remote.host = v.filled(owned)?.ok_or("cannot be empty.")?)
        .flag("host", Value("HOST"), "The address to listen on [default: localhost]").also(AUTH | INSTALL),
    set!("server.port", "PORT", |c, v| c.remote.port = v.whole(0..=65_535)? as u16)
        .flag("port", Value("PORT"), "The port to listen on [default: 8000]").also(AUTH | INSTALL),
    set!("server.public_url", "PUBLIC_URL", |c, v| c.remote.public_url = v.filled(public_url)?)
        .flag("public-url", Value("URL"), "Where a proxy or tunnel offers this server").also(AUTH | INSTALL),
    set!("server.auth_key", "AUTH_KEY", |c, v| c.remote.key = v.filled(secret)?)
        .flag("auth-key", Value("KEY"), "The bearer key; `deskrein auth` makes and saves one"),
    set!("server.allow_insecure_remote", "ALLOW_INSECURE_REMOTE", |c, v| c.remote.allow_insecure_remote = v.switch()?)
        .flag("allow-insecure-remote", On, "Serve other machines without a key"),
    set!("server.stateless_http", "STATELESS_HTTP", |c, v| c.stateless = v.switch()?)
        .flag("stateless-http", On, "Give HTTP clients no session id").also(AUTH | INSTALL),
    set!("server.ssl_certfile", "SSL_CERTFILE", |c, v| c.remote.certificate = v.path()?)
        .flag("ssl-certfile", Value("FILE"), "Serve HTTPS with this PEM certificate chain"),
    set!("server.ssl_keyfile", "SSL_KEYFILE", |c, v| c.remote.private_key = v.path()?)
        .flag("ssl-keyfile", Value("FILE"), "The certificate's private key"),
    set!("server.max_body_bytes", "MAX_BODY_BYTES", |c, v| c.remote.max_body_bytes = v.whole(1024..=1 << 30)?),
    set!("server.max_connections", "MAX_CONNECTIONS", |c, v| c.remote.max_connections = v.whole(1..=10_000)?),
    set!("server.max_sessions", "MAX_SESSIONS", |c, v| c.remote.max_sessions = v.whole(1..=10_000)?),
    set!("server.debug", "DEBUG", |c, v| c.remote.debug = v.switch()?).forgiving()
        .flag("debug", On, "Log the settings file and each HTTP request to stderr"),

    set!("security.ip_allowlist", "IP_ALLOWLIST", |c, v| c.remote.ip_allowlist = v.list(network)?)
        .flag("ip-allowlist", List("RANGES"), "Serve only these addresses and CIDR ranges"),
    set!("security.trusted_proxies", "TRUSTED_PROXIES", |c, v| c.remote.trusted_proxies = v.list(network)?),
    set!("security.cors_origins", "CORS_ORIGINS", |c, v| c.remote.cors_origins = v.names()?)
        .flag("cors-origins", List("ORIGINS"), "Let web pages of these origins call"),
    set!("security.max_failed_attempts", "MAX_FAILED_ATTEMPTS", |c, v| c.remote.max_failed_attempts = v.whole(1..=1000)?),
    set!("security.oauth", "OAUTH", |c, v| c.remote.oauth = Some(v.switch()?))
        .flag("oauth", OnOrOff("no-oauth"), "Offer OAuth [default: with a key or a preset client]"),
    set!("security.oauth_client_id", "OAUTH_CLIENT_ID", |c, v| c.remote.client_id = v.filled(owned)?)
        .flag("oauth-client-id", Value("ID"), "The id of a preset OAuth client"),
    set!("security.oauth_client_secret", "OAUTH_CLIENT_SECRET", |c, v| c.remote.client_secret = v.filled(secret)?)
        .flag("oauth-client-secret", Value("SECRET"), "Its secret"),
    set!("security.oauth_redirect_uris", "OAUTH_REDIRECT_URIS", |c, v| c.remote.redirect_uris = v.names()?)
        .flag("oauth-redirect-uris", List("URIS"), "Its redirect URIs, besides those on loopback"),
    set!("security.oauth_token_seconds", "OAUTH_TOKEN_SECONDS", |c, v| c.remote.token_lifetime = v.seconds(1.0)?),

    set!("tools.include", "TOOLS", |c, v| c.selection.tools = v.names()?)
        .flag("tools", List("NAMES"), "Offer only these tools (comma-separated), even if they are excluded").also(TOOLS),
    set!("tools.exclude", "EXCLUDE_TOOLS", |c, v| c.selection.exclude_tools = v.names()?)
        .flag("exclude-tools", List("NAMES"), "Do not offer these tools").also(TOOLS),
    set!("tools.toolsets", "TOOLSETS", |c, v| c.selection.toolsets = v.names()?)
        .flag("toolsets", List("SETS"), "Offer only these sets: desktop, system, browser, devtools").also(TOOLS),
    set!("tools.timeout_seconds", "TOOL_TIMEOUT_SECONDS", |c, v| c.tuning.tool_timeout = Some(v.seconds(0.0)?).filter(|t| !t.is_zero())).forgiving(),

    set!("control.enabled", "CONTROL", |c, v| c.settings.control.enabled = v.switch()?)
        .flag("control", OnOrOff("no-control"), "Show the indicator and let the person take control back [default]"),
    set!("control.policy", "CONTROL_POLICY", |c, v| c.settings.control.policy = v.choice(&POLICIES)?)
        .flag("control-policy", Value("POLICY"), "Which calls stop when they do: relaxed, balanced or strict"),
    set!("control.idle_timeout_seconds", "CONTROL_IDLE_TIMEOUT", |c, v| c.settings.control.idle_timeout = v.seconds(0.001)?)
        .flag("control-idle-timeout", Value("SECONDS"), "How long after their last input the agent may go on [default: 10]"),
    set!("control.agent_priority", "AGENT_PRIORITY", |c, v| c.settings.control.agent_priority = v.switch()?),
    set!("control.approve_callers", "APPROVE_CALLERS", |c, v| c.settings.control.approve_callers = Some(v.switch()?)),
    set!("control.flash", "FLASH", |c, v| c.settings.control.flash = v.switch()?),
    set!("control.disable_flash", "DISABLE_FLASH", |c, v| c.settings.control.flash = !v.switch()?).forgiving(),
    // These tuned an input monitor that has no counterpart here.
    set!("control.mouse_takeover_units", "MOUSE_TAKEOVER_UNITS", |_, v| v.whole(40..=2000)?),
    set!("control.mouse_takeover_pixels", "MOUSE_TAKEOVER_PIXELS", |_, v| v.whole(40..=2000)?),
    set!("control.health_recovery", "HEALTH_RECOVERY", |_, v| v.switch()?),

    set!("limits.folders", "FOLDERS", |c, v| c.settings.limits.folders = Some(v.paths()?)),
    set!("limits.apps_allow", "APPS_ALLOW", |c, v| c.settings.limits.apps_allow = Some(v.names()?)),
    set!("limits.apps_deny", "APPS_DENY", |c, v| c.settings.limits.apps_deny = v.names()?),
    set!("limits.exclude_processes", "EXCLUDE_PROCESSES", |c, v| c.settings.limits.exclude_processes = v.names()?),
    set!("limits.sites_allow", "SITES_ALLOW", |c, v| c.settings.limits.sites_allow = Some(v.names()?)),
    set!("limits.sites_deny", "SITES_DENY", |c, v| c.settings.limits.sites_deny = v.names()?),
    set!("limits.read_only", "READ_ONLY", |c, v| c.settings.limits.read_only = v.switch()?)
        .flag("read-only", On, "Refuse every call that changes something"),
    set!("limits.confirm", "CONFIRM", |c, v| c.settings.limits.confirm = v.list(|name| choose(name, &Class::ALL))?),

    set!("trace.enabled", "TRACE", |c, v| c.settings.trace.enabled = v.switch()?).forgiving(),
    set!("trace.directory", "TRACE_DIRECTORY", |c, v| c.settings.trace.directory = v.path()?),
    set!("trace.capture_screenshots", "TRACE_SCREENSHOTS", |c, v| c.settings.trace.capture_screenshots = v.switch()?),

    set!("desktop.mode", "DESKTOP", |c, v| c.desktop.mode = v.choice(&Mode::ALL)?)
        .flag("desktop", Value("WHICH"), "current, or on Linux one of the server's own: private, or nested in a window").also(INSTALL),
    set!("desktop.size", "DESKTOP_SIZE", |c, v| c.desktop.size = private::size(v.text()?)?)
        .flag("desktop-size", Value("WxH"), "The screen of a private or nested desktop [default: 1280x800]").also(INSTALL),
    set!("desktop.screenshot_scale", "SCREENSHOT_SCALE", |c, v| c.tuning.screenshot_scale = Some(v.number(0.1..=1.0)?)).forgiving(),
    set!("desktop.max_tree_elements", "MAX_TREE_ELEMENTS", |c, v| c.tuning.max_tree_elements = Some(v.whole(1..=1_000_000)?.min(5000))).forgiving(),
    set!("desktop.uia_connection_timeout_ms", "UIA_CONNECTION_TIMEOUT_MS", |c, v| c.tuning.uia_connection_timeout = milliseconds(v)?).forgiving(),
    set!("desktop.uia_transaction_timeout_ms", "UIA_TRANSACTION_TIMEOUT_MS", |c, v| c.tuning.uia_transaction_timeout = milliseconds(v)?).forgiving(),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_every_setting() {
        let manual = include_str!("../../../../docs/configuration.md");
        for setting in SETTINGS {
            let (section, key) = setting.place();
            let part = manual.split("\n## ").find(|part| part.starts_with(&format!("[{section}]")));
            let row = part.unwrap().lines().find(|row| row.starts_with(&format!("| `{key}`")));
            let row = row.unwrap_or_else(|| panic!("no row for {}", setting.key));
            assert!(row.contains(&format!("`{}`", setting.variable)), "{row}");
            let flag = format!("`--{}`", setting.flag.name);
            assert!(setting.flag.commands == 0 || row.contains(&flag), "{row}");
        }
    }
}
