//! HTTP/1.1 as bytes, so that a test can send what no library would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use crate::PATIENCE;

/// `text` as it stands in a query or form.
pub fn encode(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes()
        .map(|b| if plain(b) { char::from(b).into() } else { format!("%{b:02X}") })
        .collect()
}

/// A request. `Host` and `Content-Length` are added unless it has its own.
#[derive(Clone)]
pub struct Request {
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    /// One with no body.
    pub fn new(method: &str, target: &str) -> Self {
        Self { line: format!("{method} {target} HTTP/1.1"), headers: Vec::new(), body: Vec::new() }
    }

    /// A POST of JSON.
    pub fn json(target: &str, body: &Value) -> Self {
        let request = Self::new("POST", target).with("content-type", "application/json");
        request.with("accept", "application/json, text/event-stream").body(body.to_string())
    }

    /// A POST of a form.
    pub fn form(target: &str, fields: &[(&str, &str)]) -> Self {
        let pairs = fields.iter().map(|(name, value)| format!("{name}={}", encode(value)));
        let request = Self::new("POST", target).body(Vec::from_iter(pairs).join("&"));
        request.with("content-type", "application/x-www-form-urlencoded")
    }

    /// Sets a header, whose name is in lower case.
    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }
}

/// A response.
#[derive(Debug)]
pub struct Response {
    /// Its status.
    pub status: u16,
    /// Its body, as far as that was read.
    pub text: String,
    headers: Vec<(String, String)>,
}

impl Response {
    /// A header's value, or an empty text.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(other, _)| other == name).map_or("", |(_, value)| value)
    }

    /// Asserts the status.
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:?}");
        self
    }

    /// Asserts that the body holds `part`.
    #[track_caller]
    pub fn has(self, part: &str) -> Self {
        assert!(self.text.contains(part), "no {part} in {self:?}");
        self
    }

    /// The body's JSON; of a stream, that of the last event.
    #[track_caller]
    pub fn json(&self) -> Value {
        let last = self.text.lines().rev().find_map(|line| line.strip_prefix("data: "));
        let Ok(value) = serde_json::from_str(last.unwrap_or(&self.text)) else {
            panic!("no JSON in {self:?}")
        };
        value
    }
}

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

/// One connection, which is kept alive.
pub struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    host: String,
    /// What has come of an event stream and was not yet taken.
    unread: String,
}

impl Connection {
    /// Connects.
    #[track_caller]
    pub fn open(address: SocketAddr) -> Self {
        Self::wrapped(address, |stream| stream)
    }

    /// Connects, and talks through what `wrap` makes of the socket, such as TLS.
    #[track_caller]
    pub fn wrapped<S: Read + Write + Send + 'static>(
        address: SocketAddr,
        wrap: impl FnOnce(TcpStream) -> S,
    ) -> Self {
        let stream = TcpStream::connect(address).expect("a connection");
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_nodelay(true)).expect("options");
        let stream = BufReader::new(Box::new(wrap(stream)) as Box<dyn Stream>);
        Self { stream, host: address.to_string(), unread: String::new() }
    }

    /// Sends a request and reads all of the response.
    #[track_caller]
    pub fn send(&mut self, request: &Request) -> Response {
        self.write(request);
        self.read()
    }

    /// Sends a request and reads nothing.
    #[track_caller]
    pub fn write(&mut self, Request { line, headers, body }: &Request) {
        let has = |name: &str| headers.iter().any(|(other, _)| other == name);
        let mut head = format!("{line}\r\n");
        headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
        if !has("host") {
            head += &format!("host: {}\r\n", self.host);
        }
        if !has("content-length") && !has("transfer-encoding") {
            head += &format!("content-length: {}\r\n", body.len());
        }
        let bytes = [head.as_bytes(), b"\r\n", body].concat();
        self.stream.get_mut().write_all(&bytes).expect("the server takes the request");
    }

    /// Reads all of a response.
    #[track_caller]
    pub fn read(&mut self) -> Response {
        let mut response = self.read_head();
        if let Ok(length) = response.header("content-length").parse() {
            response.text = self.take(length);
        } else {
            response.text.extend(std::iter::from_fn(|| self.chunk()));
        }
        response
    }

    /// Reads a response up to its body.
    #[track_caller]
    pub fn read_head(&mut self) -> Response {
        let first = self.line();
        let status = first.split(' ').nth(1).and_then(|status| status.parse().ok());
        let field = |line: String| line.split_once(": ").map(|(n, v)| (n.to_lowercase(), v.into()));
        let headers = std::iter::from_fn(|| field(self.line())).collect();
        Response { status: status.expect("the server closed"), text: String::new(), headers }
    }

    /// The data of the stream's next event, or `None` at its end.
    #[track_caller]
    pub fn event(&mut self) -> Option<String> {
        loop {
            let Some(end) = self.unread.find("\n\n") else {
                let more = self.chunk()?;
                self.unread += &more;
                continue;
            };
            let event: String = self.unread.drain(..end + 2).collect();
            if let Some(data) = event.lines().find_map(|line| line.strip_prefix("data: ")) {
                return Some(data.to_owned());
            }
        }
    }

    /// Waits for the server to send something or to close. True if it closed.
    pub fn is_closed_next(&mut self) -> bool {
        use std::io::ErrorKind::{TimedOut, WouldBlock};
        self.stream
            .fill_buf()
            .map_or_else(|e| ![TimedOut, WouldBlock].contains(&e.kind()), <[u8]>::is_empty)
    }

    fn chunk(&mut self) -> Option<String> {
        let length = usize::from_str_radix(&self.line(), 16).expect("a chunk's length");
        let chunk = self.take(length);
        self.line();
        (length > 0).then_some(chunk)
    }

    fn take(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).expect("the whole body");
        String::from_utf8(bytes).expect("UTF-8")
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stream.read_line(&mut line).expect("an answer in time");
        line.trim_end().to_owned()
    }
}
