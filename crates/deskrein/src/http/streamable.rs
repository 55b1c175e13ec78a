//! The Streamable HTTP transport, with sessions or without.

use std::sync::Arc;
use std::time::Duration;

use deskrein_remote::wire::{self, Refusal, Response, With, header};
use deskrein_remote::{Request, StatusCode};
use rmcp::model::{InitializeRequestParams, JsonRpcMessage, ProtocolVersion};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::link::{self, Link, Outflow};
use super::modern::{self, VERSION_HEADER};
use super::seats::Name;
use super::{INVALID_REQUEST, Mcp, older_version, refusal};
use crate::mcp::Connection;

const SESSION_HEADER: &str = "mcp-session-id";
/// A call that takes longer is answered as a stream, so that no proxy gives up on it.
const PLAIN_PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_NAME: usize = 500;

impl Mcp {
    pub(super) async fn post(&self, request: Request) -> Result<Response, Refusal> {
        let (body, headers, who) = (super::body(&request)?, &request.headers, &request.identity);
        let invalid = |why| refusal(StatusCode::BAD_REQUEST, &body["id"], INVALID_REQUEST, why);
        let is_modern = modern::is_modern(headers, &body);
        if is_modern {
            modern::check(headers, &body)?;
        }
        let messages = self.messages(&request, &body)?;
        let accepted = header(headers, "accept").unwrap_or_default().to_ascii_lowercase();
        let shape = Shape {
            is_modern,
            is_batch: body.is_array(),
            streams: accepted.contains("event-stream"),
        };
        let asks = messages.iter().any(|message| matches!(message, JsonRpcMessage::Request(_)));

        let (session, mut new_id) = (header(headers, SESSION_HEADER), None);
        let seat = if is_modern || self.stateless {
            let label = request.parameter("client").unwrap_or_default();
            let name = [&label, session.unwrap_or_default(), modern::client_name(&body)].join("\n");
            if name.len() > LONGEST_NAME {
                return Err(invalid("The client's name or session id is over 500 bytes."));
            }
            let name = Name::Chosen(name);
            self.seats
                .find(who, &name)
                .map_or_else(|| self.seats.add(who, name, &self.server), Ok)?
        } else if body["method"] == "initialize" && asks {
            let id = new_id.insert(deskrein_remote::random()).clone();
            self.seats.add(who, Name::Session(id), &self.server)?
        } else {
            let missing = || invalid("Mcp-Session-Id is missing. Start a session with initialize.");
            self.seats.session(who, session.ok_or_else(missing)?)?
        };

        let (outlet, outflow) = link::outlet();
        // Without a session, the conversation ends with this response. That cancels the call.
        let mut own = None;
        let link: &Link = match &seat.link {
            Some(link) => link,
            None if !asks => {
                match link::cancelled_id(&messages[0]).and_then(|id| seat.answering(id)) {
                    Some(link) => own.insert(link),
                    None => return Ok(wire::empty(StatusCode::ACCEPTED)),
                }
            }
            None => {
                let mut assumed = InitializeRequestParams::default();
                let version = header(headers, VERSION_HEADER).and_then(older_version);
                assumed.protocol_version = version.unwrap_or(ProtocolVersion::V_2025_03_26);
                let connection = Connection::new(self.server.clone(), seat.client.clone());
                own.insert(seat.admit(Link::new(connection, Some(assumed))))
            }
        };
        link.deliver(messages, &outlet, &seat)?;
        if !asks {
            return Ok(wire::empty(StatusCode::ACCEPTED));
        }
        // Kept, the seat would keep its calls running after its session has ended.
        drop((outlet, seat, body, request));
        let response = shape.respond(outflow, own).await;
        Ok(new_id.into_iter().fold(response, |response, id| response.with(SESSION_HEADER, &id)))
    }

    pub(super) fn has_session(&self, request: &Request) -> bool {
        !self.stateless && request.headers.contains_key(SESSION_HEADER)
    }

    pub(super) fn listen(&self, request: &Request) -> Result<Response, Refusal> {
        let id = header(&request.headers, SESSION_HEADER).unwrap_or_default();
        let (seat, (outlet, outflow)) =
            (self.seats.session(&request.identity, id)?, link::outlet());
        if let Some(link) = &seat.link {
            link.listen(outlet);
        }
        Ok(link::stream(Vec::new(), outflow, ()))
    }

    pub(super) fn end(&self, request: &Request) -> Result<Response, Refusal> {
        let id = header(&request.headers, SESSION_HEADER).unwrap_or_default();
        self.seats.session(&request.identity, id)?;
        self.seats.remove(&request.identity, Name::Session(id.into()));
        Ok(wire::empty(StatusCode::OK))
    }
}

/// How a POST wants to be answered.
struct Shape {
    is_modern: bool,
    is_batch: bool,
    streams: bool,
}

impl Shape {
    /// Plain JSON if the answers come soon and nothing comes before them; else a stream.
    async fn respond(self, mut outflow: Outflow, own: Option<Arc<Link>>) -> Response {
        let (until, mut early) = (Instant::now() + PLAIN_PATIENCE, Vec::new());
        let complete = loop {
            let next = outflow.recv();
            match if self.streams { timeout_at(until, next).await } else { Ok(next.await) } {
                Ok(Some(answer)) if link::answered_id(&answer).is_some() => early.push(answer),
                Ok(Some(_)) if !self.streams => {}
                Ok(None) => break true,
                other => {
                    early.extend(other.ok().flatten());
                    break false;
                }
            }
        };
        match &early[..] {
            [_, ..] if complete && self.is_batch => wire::json(StatusCode::OK, &early),
            [only] if complete && self.is_modern => wire::json(modern::status(only), only),
            [only] if complete => wire::json(StatusCode::OK, only),
            [] if !self.streams => {
                *refusal(StatusCode::GONE, &Value::Null, INVALID_REQUEST, "The call was cancelled.")
            }
            _ => link::stream(early.iter().flat_map(|m| link::event(m)).collect(), outflow, own),
        }
    }
}
