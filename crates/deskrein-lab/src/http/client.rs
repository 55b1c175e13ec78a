//! MCP over Streamable HTTP.

use std::net::SocketAddr;
use std::time::Instant;

use deskrein_check::STATELESS;
use serde_json::{Value, json};

use super::{Connection, Request};
use crate::Reply;

/// One client, with one connection.
pub struct HttpClient {
    /// Where it sends.
    pub path: String,
    /// Its key or token, or an empty text.
    pub bearer: String,
    /// The id that the server gave it, or an empty text.
    pub session: String,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    protocol: &'static str,
    connection: Connection,
    next_id: u64,
}

impl HttpClient {
    /// Connects and greets the server.
    #[track_caller]
    pub fn connect(address: SocketAddr, protocol: &'static str, bearer: &str) -> Self {
        Self::over(Connection::open(address), protocol, bearer, json!({}))
    }

    /// The same on a given connection, with these capabilities.
    #[track_caller]
    pub fn over(connection: Connection, protocol: &'static str, bearer: &str, can: Value) -> Self {
        Self::at(connection, "/mcp", protocol, bearer, can)
    }

    /// The same with a server that a proxy offers at `path`.
    #[track_caller]
    pub fn at(
        connection: Connection,
        path: &str,
        protocol: &'static str,
        bearer: &str,
        can: Value,
    ) -> Self {
        let (path, bearer, session) = (path.into(), bearer.into(), String::new());
        let mut this =
            Self { path, bearer, session, greeting: Value::Null, protocol, connection, next_id: 0 };
        if protocol >= STATELESS {
            this.greeting = this.ask("server/discover", json!({})).ok().message["result"].take();
            return this;
        }
        let me = json!({"name": "deskrein-lab", "version": "1"});
        let hello = json!({"protocolVersion": protocol, "capabilities": can, "clientInfo": me});
        let request = this.request("initialize", hello);
        let response = this.connection.send(&request).is(200);
        this.session = response.header("mcp-session-id").into();
        this.greeting = response.json()["result"].take();
        let done = this.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        this.connection.send(&done).is(202);
        this
    }

    /// `request` with this client's credential, session and protocol version.
    pub fn signed(&self, mut request: Request) -> Request {
        if !self.bearer.is_empty() {
            request = request.with("authorization", &format!("Bearer {}", self.bearer));
        }
        if !self.session.is_empty() {
            request = request.with("mcp-session-id", &self.session);
        }
        request.with("mcp-protocol-version", self.protocol)
    }

    /// The POST of any JSON.
    pub fn post(&self, body: &Value) -> Request {
        self.signed(Request::json(&self.path, body))
    }

    /// The POST of a request with the next id, which counts from 1.
    pub fn request(&mut self, method: &str, mut params: Value) -> Request {
        self.next_id += 1;
        if self.protocol >= STATELESS {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = self.protocol.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        let message =
            json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params});
        let request = self.post(&message).with("mcp-method", method);
        params["name"].as_str().into_iter().fold(request, |r, name| r.with("mcp-name", name))
    }

    /// The POST of a tool call.
    pub fn call_request(&mut self, tool: &str, arguments: Value) -> Request {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Sends any request and waits for the answer.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Reply {
        let (call, started) = (format!("{method} {params}"), Instant::now());
        let request = self.request(method, params);
        let response = self.connection.send(&request).is(200);
        let (elapsed, message) = (started.elapsed(), response.json());
        assert_eq!(message["id"], self.next_id, "the answer to another request: {message}");
        Reply::new(call, message, response.text.len(), elapsed)
    }

    /// Calls a tool and waits for its result.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }
}
