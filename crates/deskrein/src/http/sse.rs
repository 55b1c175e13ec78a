//! The HTTP+SSE transport of protocol 2024-11-05: one stream out, and a POST for each message in.

use std::sync::Arc;

use deskrein_remote::wire::{self, Refusal, Response};
use deskrein_remote::{Identity, Request, StatusCode};
use serde_json::Value;

use super::seats::{Name, Seats};
use super::{INVALID_REQUEST, Mcp, link, refusal};

/// Ends a session with its stream.
struct Tenancy(Arc<Seats>, Identity, Name);

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.0.remove(&self.1, self.2.clone());
    }
}

impl Mcp {
    pub(super) fn open_stream(&self, request: &Request) -> Result<Response, Refusal> {
        // A picture or frame in any web page makes a GET with no Origin, but not with this.
        let accepted = wire::header(&request.headers, "accept").unwrap_or_default();
        if request.headers.contains_key("sec-fetch-site") && !accepted.contains("event-stream") {
            let (status, why) = (StatusCode::NOT_ACCEPTABLE, "Accept text/event-stream.");
            return Err(refusal(status, &Value::Null, INVALID_REQUEST, why));
        }
        let (id, (outlet, outflow)) = (deskrein_remote::random(), link::outlet());
        let first =
            format!("event: endpoint\ndata: {}/messages/?session_id={id}\n\n", request.prefix);
        let (who, name) = (&request.identity, Name::Session(id));
        if let Some(link) = &self.seats.add(who, name.clone(), &self.server)?.link {
            link.listen(outlet);
        }
        Ok(link::stream(first.into(), outflow, Tenancy(self.seats.clone(), who.clone(), name)))
    }

    pub(super) fn post_to_stream(&self, request: &Request) -> Result<Response, Refusal> {
        let id = request.parameter("session_id").unwrap_or_default();
        let seat = self.seats.session(&request.identity, &id)?;
        let messages = self.messages(request, &super::body(request)?)?;
        let Some((link, outlet)) = seat.link.as_ref().and_then(|l| Some((l, l.listener()?))) else {
            let why = "This session's stream is closed.";
            return Err(refusal(StatusCode::NOT_FOUND, &Value::Null, INVALID_REQUEST, why));
        };
        link.deliver(messages, &outlet, &seat)?;
        Ok(wire::empty(StatusCode::ACCEPTED))
    }
}
