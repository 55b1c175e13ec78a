//! The WebSocket to a browser, as a half that reads and a half that writes.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{HandshakeError, WebSocket};

use super::Endpoint;
use crate::text;

/// Windows takes two seconds to give up on a closed port of its own.
const NEAR_PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);
/// How long the person has to answer the browser's question.
const CONSENT_PATIENCE: Duration = Duration::from_secs(600);
const LARGEST_MESSAGE: usize = 256 << 20;

/// One of two handles on a connection. Each writes whole frames, which must not interleave.
pub(super) struct Half {
    stream: TcpStream,
    writing: Arc<Mutex<()>>,
}

impl Read for Half {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

impl Write for Half {
    fn write(&mut self, frames: &[u8]) -> io::Result<usize> {
        let _turn = self.writing.lock();
        self.stream.write_all(frames).map(|()| frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Socket {
    pub reader: WebSocket<Half>,
    pub writer: WebSocket<Half>,
    /// For ending a read from another thread.
    pub stream: TcpStream,
    pub url: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Absent,
    NoBrowser,
    Refused,
}

fn reach(endpoint: &Endpoint) -> Result<TcpStream, Failure> {
    let mut addresses: Vec<_> =
        endpoint.authority().to_socket_addrs().map_err(|_| Failure::Absent)?.collect();
    // Browsers listen on IPv4 unless told otherwise.
    addresses.sort_by_key(|address| address.is_ipv6());
    let connect = |address: &std::net::SocketAddr| {
        let patience = if address.ip().is_loopback() { NEAR_PATIENCE } else { PATIENCE };
        TcpStream::connect_timeout(address, patience).ok()
    };
    addresses.iter().find_map(connect).ok_or(Failure::Absent)
}

/// The path of the browser's WebSocket. The host that it names is not trusted to be reachable.
fn ask_path(endpoint: &Endpoint) -> Result<String, Failure> {
    let address = reach(endpoint)?.peer_addr().map_err(|_| Failure::Absent)?;
    let config =
        ureq::Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(PATIENCE));
    match config.build().new_agent().get(format!("http://{address}/json/version")).call() {
        // A browser that asks the person for each connection has no /json, and needs no id.
        Err(ureq::Error::StatusCode(404)) => Ok("/devtools/browser".to_owned()),
        Err(_) => Err(Failure::NoBrowser),
        Ok(mut response) => {
            let body = response.body_mut().read_to_string().unwrap_or_default();
            let version: Value = serde_json::from_str(&body).unwrap_or_default();
            let url = url::Url::parse(text(&version["webSocketDebuggerUrl"]));
            Ok(url.map_err(|_| Failure::NoBrowser)?[url::Position::BeforePath..].to_owned())
        }
    }
}

/// Connects. `on_asking` is called once the browser has the request, which it may put to the person.
pub(super) fn open(endpoint: &Endpoint, on_asking: &dyn Fn()) -> Result<Socket, Failure> {
    let path = endpoint.path.clone().map_or_else(|| ask_path(endpoint), Ok)?;
    let stream = reach(endpoint)?;
    let prepare = || {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(2 * PATIENCE))?;
        stream.set_read_timeout(Some(CONSENT_PATIENCE))?;
        Ok::<_, io::Error>((stream.try_clone()?, stream.try_clone()?, stream.peer_addr()?))
    };
    let (first, second, address) = prepare().map_err(|_| Failure::Absent)?;
    let writing = Arc::new(Mutex::new(()));
    let half = |stream| Half { stream, writing: writing.clone() };
    let largest = Some(LARGEST_MESSAGE);
    let config = WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        .max_message_size(largest)
        .max_frame_size(largest);
    // By address, since a browser refuses any name but localhost.
    let url = format!("ws://{address}{path}");
    on_asking();
    let (reader, _) = tungstenite::client::client_with_config(&url, half(first), Some(config))
        .map_err(|failure| match failure {
            HandshakeError::Failure(tungstenite::Error::Http(answer)) if answer.status() == 403 => {
                Failure::Refused
            }
            _ => Failure::NoBrowser,
        })?;
    reader.get_ref().stream.set_read_timeout(None).map_err(|_| Failure::Absent)?;
    let writer = WebSocket::from_raw_socket(half(second), Role::Client, Some(config));
    Ok(Socket { reader, writer, stream, url })
}

/// `json` parsed. A page's strings may hold half a surrogate pair, which becomes U+FFFD.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&well_formed(json)))
}

fn well_formed(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, lone) = match unit(rest) {
            Some(0xd800..0xdc00) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => (12, false),
            Some(0xd800..0xe000) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        mended.push_str(if lone { "\\ufffd" } else { &rest[..length] });
        rest = &rest[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_utf16_is_read_as_rust_would(units in prop::collection::vec(prop_oneof![0xd7feu16..0xe001, Just(0x5c), 0x75u16..0x77], 0..12)) {
            let escape = |unit: &u16| match unit {
                0x5c => "\\\\".to_owned(),
                0x75 => "u".to_owned(),
                _ => format!("\\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            prop_assert_eq!(parse::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }

        #[test]
        fn broken_json_is_an_error_and_no_panic(json in r#"(\\|\\u|d8|dc|00|é|"){0,10}"#) {
            let _ = parse::<Value>(&json);
        }
    }
}
