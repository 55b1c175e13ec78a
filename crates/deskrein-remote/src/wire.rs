//! Bodies, headers and the usual responses.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::Stream;
use hyper::body::{Body as _, Bytes, Frame, Incoming, SizeHint};
use hyper::header::HeaderValue;
use hyper::{HeaderMap, StatusCode};
use serde::Serialize;
use serde_json::json;

use crate::attempts::LockedOut;
use crate::listen::Busy;

/// How long a request's body may stall.
const BODY_PATIENCE: Duration = Duration::from_secs(30);

/// An answer.
pub type Response = hyper::Response<Body>;

/// An answer that ends a request early. Boxed, since it travels as an `Err`.
pub type Refusal = Box<Response>;

/// The body of an answer: all at once, or piece by piece.
#[derive(Default)]
pub struct Body {
    whole: Option<Bytes>,
    pieces: Option<Pin<Box<dyn Stream<Item = Vec<u8>> + Send>>>,
    pub(crate) busy: Option<Busy>,
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = match &mut self.pieces {
            Some(pieces) => ready!(pieces.as_mut().poll_next(context)).map(Bytes::from),
            None => self.whole.take(),
        };
        Poll::Ready(piece.map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.whole.is_none() && self.pieces.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.pieces {
            Some(_) => SizeHint::default(),
            None => SizeHint::with_exact(self.whole.as_ref().map_or(0, Bytes::len) as u64),
        }
    }
}

/// Setting a header in a chain.
pub trait With {
    /// Sets a header, unless `value` could not stand in one.
    #[must_use]
    fn with(self, name: &'static str, value: &str) -> Self;
}

impl With for Response {
    fn with(mut self, name: &'static str, value: &str) -> Self {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.headers_mut().insert(name, value);
        }
        self
    }
}

/// An answer with no body.
pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response.with("cache-control", "no-store")
}

pub(crate) fn typed(status: StatusCode, kind: &str, bytes: Vec<u8>) -> Response {
    let mut response = empty(status).with("x-content-type-options", "nosniff");
    response.body_mut().whole = Some(bytes.into());
    response.with("content-type", kind)
}

/// An answer in JSON.
pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(bytes) => typed(status, "application/json", bytes),
        Err(_) => empty(StatusCode::INTERNAL_SERVER_ERROR),
    }
}

/// A stream of server-sent events, which proxies are asked not to hold back.
pub fn events(pieces: impl Stream<Item = Vec<u8>> + Send + 'static) -> Response {
    let mut response = empty(StatusCode::OK).with("content-type", "text/event-stream");
    response.body_mut().pieces = Some(Box::pin(pieces));
    response.with("cache-control", "no-store, no-transform").with("x-accel-buffering", "no")
}

/// A refusal in OAuth's shape: a code for programs and a sentence for people.
pub fn problem(status: StatusCode, code: &str, description: &str) -> Response {
    json(status, &json!({"error": code, "error_description": description}))
}

/// The answer to a method other than those `allowed`.
pub fn wrong_method(allowed: &str) -> Response {
    let description = format!("This path takes {allowed}.");
    problem(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", &description)
        .with("allow", allowed)
}

impl From<LockedOut> for Refusal {
    fn from(LockedOut(wait): LockedOut) -> Self {
        let seconds = (wait.as_secs() + 1).to_string();
        let description = format!("Too many attempts from this address. Wait {seconds} s.");
        let response = problem(StatusCode::TOO_MANY_REQUESTS, "too_many_attempts", &description);
        response.with("retry-after", &seconds).into()
    }
}

/// The first header of this name, if it is text.
pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(std::str::from_utf8(headers.get(name)?.as_bytes()).ok()?.trim())
}

/// Whether the request's body is declared to be JSON.
pub fn is_json(headers: &HeaderMap) -> bool {
    let kind = header(headers, "content-type").and_then(|kind| kind.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
}

/// All of `body`. One that says it is over `limit` is refused unread.
pub(crate) async fn read(body: &mut Incoming, limit: usize) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    loop {
        if body.size_hint().lower().saturating_add(bytes.len() as u64) > limit as u64 {
            let description = format!("The request is over {limit} bytes.");
            return Err(problem(StatusCode::PAYLOAD_TOO_LARGE, "too_large", &description).into());
        }
        let next = std::future::poll_fn(|context| Pin::new(&mut *body).poll_frame(context));
        let status = match tokio::time::timeout(BODY_PATIENCE, next).await {
            Ok(None) => return Ok(bytes),
            Ok(Some(Ok(frame))) => {
                bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
                continue;
            }
            Ok(Some(Err(_))) => StatusCode::BAD_REQUEST,
            Err(_) => StatusCode::REQUEST_TIMEOUT,
        };
        return Err(problem(status, "invalid_request", "The request's body broke off.").into());
    }
}
