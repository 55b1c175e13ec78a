//! MCP over HTTP. `deskrein-remote` decides who is let in; this gives each client its own state.
//!
//! The transports are our own because `rmcp`'s has no HTTP+SSE, ties no session to a credential and
//! cannot refuse one call with a status, as a missing scope needs.

mod link;
mod modern;
mod seats;
mod sse;
mod streamable;

use std::sync::Arc;

use deskrein_control::{Agent, Agents};
use deskrein_core::{Cancel, Result};
use deskrein_remote::wire::{self, Refusal, Response};
use deskrein_remote::{Endpoint, Identity, Listener, Machine, Method, Request, Scopes, StatusCode};
use deskrein_system::scrape::{self, Guard};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, ProtocolVersion};
use serde::Deserialize;
use serde_json::{Value, json};

use self::seats::Seats;
use crate::config::{Config, Transport};
use crate::server::Server;

const INVALID_REQUEST: i32 = -32600;
/// How many messages one request may hold, in the one protocol version that has batches.
const LARGEST_BATCH: usize = 64;
/// Of a client's description of itself.
const LARGEST_DOCUMENT: u64 = 64 << 10;

/// Serves until the future is dropped.
pub async fn serve(server: Arc<Server>, listener: Listener, config: &Config) {
    listener.announce(if config.transport == Transport::Sse { "/sse" } else { "/mcp" });
    let seats = Arc::new(Seats::new(config.remote.max_sessions));
    let mcp = Mcp { server: server.clone(), seats, stateless: config.stateless };
    listener.serve(mcp, Desk(server)).await;
}

struct Mcp {
    server: Arc<Server>,
    seats: Arc<Seats>,
    stateless: bool,
}

impl Endpoint for Mcp {
    const PATHS: &[&str] = &["/mcp", "/sse", "/messages"];

    async fn answer(&self, request: Request) -> Response {
        let outcome = match (request.path, request.method.clone()) {
            ("/mcp", Method::POST) => self.post(request).await,
            ("/mcp", Method::GET) if self.has_session(&request) => self.listen(&request),
            ("/mcp", Method::DELETE) if self.has_session(&request) => self.end(&request),
            ("/sse", Method::GET) => self.open_stream(&request),
            ("/messages", Method::POST) => self.post_to_stream(&request),
            ("/sse", _) => Ok(wire::wrong_method("GET")),
            _ => Ok(wire::wrong_method("POST")),
        };
        outcome.unwrap_or_else(|refusal| *refusal)
    }
}

impl Mcp {
    /// The messages of a POST, each marked with what its credential allows.
    fn messages(
        &self,
        request: &Request,
        body: &Value,
    ) -> Result<Vec<ClientJsonRpcMessage>, Refusal> {
        let invalid = |id: &Value, why| refusal(StatusCode::BAD_REQUEST, id, INVALID_REQUEST, why);
        let all = body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice);
        if !(1..=LARGEST_BATCH).contains(&all.len()) {
            return Err(invalid(&Value::Null, "A batch holds 1 to 64 messages."));
        }
        let (mut messages, mut needed) = (Vec::new(), Scopes::NONE);
        for value in all {
            let mut message = match ClientJsonRpcMessage::deserialize(value) {
                // With an id of the wrong type, a request would pass for a notification.
                Ok(ClientJsonRpcMessage::Notification(_)) if value.get("id").is_some() => None,
                parsed => parsed.ok(),
            }
            .ok_or_else(|| invalid(&value["id"], "Invalid request: not a JSON-RPC 2.0 message."))?;
            if let ClientJsonRpcMessage::Request(inner) = &mut message {
                inner.request.extensions_mut().insert(request.scopes);
                match &mut inner.request {
                    // The version that is agreed on is also the one that shapes later answers.
                    ClientRequest::InitializeRequest(hello) => {
                        let asked = older_version(hello.params.protocol_version.as_str());
                        hello.params.protocol_version =
                            asked.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
                    }
                    // The pipeline enforces scopes. Asking first gives clients the status they act on.
                    ClientRequest::CallToolRequest(call) if request.scopes != Scopes::ALL => {
                        let arguments = call.params.arguments.clone().unwrap_or_default();
                        let ready = self.server.tools.prepare(&call.params.name, arguments);
                        needed = needed | ready.map_or(Scopes::NONE, |ready| ready.needs);
                    }
                    _ => {}
                }
            }
            messages.push(message);
        }
        request.require(needed).map(|()| messages)
    }
}

/// The JSON of a POST. No other type is taken, since a web page can send those unasked.
fn body(request: &Request) -> Result<Value, Refusal> {
    if !wire::is_json(&request.headers) {
        let (status, why) = (StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send application/json.");
        return Err(refusal(status, &Value::Null, INVALID_REQUEST, why));
    }
    let bytes = request.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&request.body);
    serde_json::from_slice(bytes).map_err(|cause| {
        refusal(StatusCode::BAD_REQUEST, &Value::Null, -32700, &format!("Parse error: {cause}."))
    })
}

/// The version of this name, if it is one that starts with `initialize`.
fn older_version(name: &str) -> Option<ProtocolVersion> {
    let known = ProtocolVersion::KNOWN_VERSIONS.iter().find(|known| known.as_str() == name);
    known.filter(|version| version.has_initialize()).cloned()
}

/// A JSON-RPC error under an HTTP status.
fn refusal(status: StatusCode, id: &Value, code: i32, message: &str) -> Refusal {
    let mut error = json!({"jsonrpc": "2.0", "error": {"code": code, "message": message}});
    if id.is_string() || id.is_number() {
        error["id"] = id.clone();
    }
    wire::json(status, &error).into()
}

fn agent(identity: &Identity) -> Agent {
    Agent { id: identity.id.clone(), name: identity.name.clone(), oauth: identity.oauth }
}

struct Desk(Arc<Server>);

impl Machine for Desk {
    fn ask(&self, title: &str, detail: &str, cancel: &Cancel) -> Result<bool> {
        self.0.gate.ask(title, detail, cancel)
    }

    fn approve(&self, client: &Identity) -> Result<()> {
        Agents::new(&self.0.home).allow(&agent(client)).map(|()| self.0.gate.refresh_host())
    }

    fn fetch(&self, url: &str, cancel: &Cancel) -> Result<Vec<u8>> {
        scrape::document(url, LARGEST_DOCUMENT, Guard::from_env()?, cancel)
    }
}
