//! Where a browser takes connections.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Result};
use deskrein_system::shell::Surroundings;
use url::Url;

/// The variable that replaces the search for a browser.
const URL_VARIABLE: &str = "DESKREIN_CDP_URL";
/// The variable that replaces [`USUAL_PORT`].
const PORT_VARIABLE: &str = "DESKREIN_CDP_PORT";
const USUAL_PORT: u16 = 9222;

/// The file in a profile's folder in which a running browser names its port and path.
pub(super) const PORT_FILE: &str = "DevToolsActivePort";

/// A browser's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// As in a URL: an IPv6 address has its brackets.
    pub(super) host: String,
    pub(super) port: u16,
    /// The WebSocket's path. Without it, the browser is asked.
    pub(super) path: Option<String>,
}

impl Endpoint {
    fn local(port: u16, path: Option<String>) -> Self {
        Self { host: "127.0.0.1".into(), port, path }
    }

    pub(super) fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// What the browser that uses `profile` has written there. It may have ended since.
    pub(super) fn of_profile(profile: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(profile.join(PORT_FILE)).ok()?;
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let port = lines.next()?.parse().ok().filter(|port| *port != 0)?;
        let path = lines.next().filter(|path| path.starts_with("/devtools/browser"))?;
        Some(Self::local(port, Some(path.to_owned())))
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let given = given.trim();
        if let Ok(port @ 1..) = given.parse() {
            return Ok(Self::local(port, None));
        }
        let wrong = |why: &str| {
            Error::invalid(format!(
                "cdp_url {} {why}. Give http://HOST:PORT or ws://HOST:PORT/devtools/browser/ID.",
                quote_start(given, 80)
            ))
        };
        let full = if given.contains("://") { given.to_owned() } else { format!("http://{given}") };
        let url = Url::parse(&full).map_err(|_| wrong("is no URL"))?;
        let path = match url.scheme() {
            "ws" if url.path().starts_with("/devtools/page/") => None,
            "ws" if url.path() != "/" || url.query().is_some() => {
                Some(url[url::Position::BeforePath..url::Position::AfterQuery].to_owned())
            }
            "http" | "ws" => None,
            "https" | "wss" => {
                return Err(wrong("needs TLS, which is not supported; use a tunnel"));
            }
            _ => return Err(wrong("has another scheme")),
        };
        let (host, port) =
            url.host_str().zip(url.port_or_known_default()).ok_or_else(|| wrong("has no host"))?;
        Ok(Self { host: host.to_owned(), port, path })
    }
}

/// The folders in which browsers keep a person's profiles, the likeliest first.
fn profile_folders(surroundings: &Surroundings) -> Vec<PathBuf> {
    let home = surroundings.path("HOME");
    let below = |base: Option<PathBuf>, names: &[&str], last: &str| -> Vec<PathBuf> {
        base.iter()
            .flat_map(|base| names.iter().map(move |name| base.join(name).join(last)))
            .collect()
    };
    let brave = "BraveSoftware/Brave-Browser";
    if cfg!(windows) {
        let names = [
            "Google/Chrome",
            "Microsoft/Edge",
            brave,
            "Google/Chrome SxS",
            "Google/Chrome Beta",
            "Chromium",
        ];
        below(surroundings.path("LOCALAPPDATA"), &names, "User Data")
    } else if cfg!(target_os = "macos") {
        let names = [
            "Google/Chrome",
            "Microsoft Edge",
            brave,
            "Google/Chrome Canary",
            "Google/Chrome Beta",
            "Chromium",
        ];
        below(home.map(|home| home.join("Library/Application Support")), &names, "")
    } else {
        let names = [
            "google-chrome",
            "microsoft-edge",
            brave,
            "google-chrome-canary",
            "google-chrome-beta",
            "chromium",
        ];
        let config =
            surroundings.path("XDG_CONFIG_HOME").or(home.as_ref().map(|home| home.join(".config")));
        let packaged = [
            "snap/chromium/common/chromium",
            ".var/app/com.google.Chrome/config/google-chrome",
            ".var/app/org.chromium.Chromium/config/chromium",
        ];
        [below(config, &names, ""), below(home, &packaged, "")].concat()
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Where to look from a private desktop: only where the person has said.
pub(super) fn named() -> Result<Vec<Endpoint>> {
    match (variable(URL_VARIABLE), variable(PORT_VARIABLE)) {
        (None, None) => Err(Error::new(
            Code::BrowserNotDebuggable,
            "This desktop is private, so the user's own browser is not used. Call Browser_Connect \
             with launch=true.",
        )),
        (url, port) => in_order(url, port, Vec::new),
    }
}

/// Where to look for a browser when the call names none, in order.
pub(super) fn usual() -> Result<Vec<Endpoint>> {
    let folders = || profile_folders(&Surroundings::current());
    in_order(variable(URL_VARIABLE), variable(PORT_VARIABLE), folders)
}

fn in_order(
    url: Option<String>,
    port: Option<String>,
    folders: impl FnOnce() -> Vec<PathBuf>,
) -> Result<Vec<Endpoint>> {
    let wrong = |name: &str, what: &str| {
        Error::new(
            Code::BrowserNotDebuggable,
            format!("The server's {name} is no {what}. Ask the user to mend it."),
        )
    };
    if let Some(url) = url {
        return Ok(vec![url.parse().map_err(|_| wrong(URL_VARIABLE, "http: or ws: URL"))?]);
    }
    let port = port
        .map_or(Ok(USUAL_PORT), |port| port.trim().parse())
        .map_err(|_| wrong(PORT_VARIABLE, "port"))?;
    let announced = folders().into_iter().filter_map(|folder| Endpoint::of_profile(&folder));
    Ok(announced.chain([Endpoint::local(port, None)]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_address_then_profiles_then_the_usual_port() {
        let home = tempfile::tempdir().unwrap();
        let contents = [
            "\u{feff}4001\r\n/devtools/browser/a\r\n",
            "4002",
            "",
            "0\n/devtools/browser/b",
            "4003\n/devtools/browser/c",
        ];
        let folders = || {
            let write = |(index, text): (usize, &&str)| {
                let folder = home.path().join(index.to_string());
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join(PORT_FILE), text).unwrap();
                folder
            };
            contents.iter().enumerate().map(write).chain([home.path().join("absent")]).collect()
        };
        let ports = |url: Option<&str>, port: Option<&str>| {
            let found = in_order(url.map(String::from), port.map(String::from), folders)?;
            Ok::<_, Error>(found.iter().map(|endpoint| endpoint.port).collect::<Vec<_>>())
        };
        assert_eq!(ports(None, None), Ok(vec![4001, 4003, 9222]));
        assert_eq!(ports(None, Some("4004")), Ok(vec![4001, 4003, 4004]));
        assert_eq!(ports(Some("localhost:4005"), None), Ok(vec![4005]));
        assert!(ports(None, Some("none")).is_err() && ports(Some("ftp://a"), None).is_err());
    }

    #[test]
    fn an_address_is_taken_as_people_write_it() {
        let read = |given: &str| {
            given.parse::<Endpoint>().map(|e| e.authority() + &e.path.unwrap_or_default())
        };
        assert_eq!(read(" 4001 ").unwrap(), "127.0.0.1:4001");
        assert_eq!(read("HTTP://LocalHost:4001/json/version").unwrap(), "localhost:4001");
        assert_eq!(
            read("ws://[::1]:4001/devtools/browser/a?b").unwrap(),
            "[::1]:4001/devtools/browser/a?b"
        );
        assert!(read("wss://example.org").is_err() && read("a b").is_err());
    }
}
