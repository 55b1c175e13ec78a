//! Requests, from the events that tell of them piece by piece.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::{items, start, text};

const MOST: usize = 500;
const MOST_FRAMES: usize = 50;
const LONGEST_FRAME: usize = 2000;
const LONGEST_URL: usize = 4000;
const LONGEST_HEADER: usize = 4000;
const LONGEST_PAYLOAD: usize = 65_536;
/// A body that has stalled for this long is a stream, or one that the page does not read.
const STALL: Duration = Duration::from_millis(150);

/// How much the browser keeps for us. Bodies stay there until one is asked for.
pub(super) fn buffers() -> Value {
    json!({"maxTotalBufferSize": 50 << 20, "maxResourceBufferSize": 10 << 20, "maxPostDataSize": LONGEST_PAYLOAD})
}

#[derive(Clone, Default)]
pub(crate) struct Request {
    pub number: u64,
    pub tab: u64,
    pub session: String,
    /// The browser's id for it.
    pub id: String,
    /// The address of the document that made it.
    pub page: String,
    pub method: String,
    pub url: String,
    pub kind: String,
    /// Seconds since 1970.
    pub time: f64,
    /// Seconds on the browser's own clock.
    pub began: f64,
    pub ended: Option<f64>,
    pub initiator: Value,
    pub headers: Map<String, Value>,
    pub has_payload: bool,
    pub payload: Option<String>,
    pub redirects: Vec<Value>,
    /// The browser's account of the answer, without its headers.
    pub response: Value,
    pub response_headers: Map<String, Value>,
    pub wire_bytes: f64,
    pub body_bytes: f64,
    pub error: Option<String>,
    pub frames: VecDeque<Value>,
    heard: Option<Instant>,
}

impl Request {
    pub fn status(&self) -> Option<u64> {
        self.response["status"].as_u64()
    }

    /// Whether the page is likely to change when it ends.
    pub fn is_awaited(&self) -> bool {
        let matters =
            matches!(self.kind.as_str(), "document" | "fetch" | "xhr" | "script" | "stylesheet");
        matters && self.ended.is_none() && self.heard.is_none_or(|heard| heard.elapsed() < STALL)
    }
}

fn merge(into: &mut Map<String, Value>, headers: &Value) {
    for (name, value) in headers.as_object().into_iter().flatten().take(200) {
        into.insert(name.to_ascii_lowercase(), start(text(value), LONGEST_HEADER).into());
    }
}

fn initiator(told: &Value) -> Value {
    let place = items(&told["stack"]["callFrames"]).first().unwrap_or(told);
    let mut json = json!({"type": told["type"]});
    for key in ["url", "functionName"] {
        if !text(&place[key]).is_empty() {
            json[key] = start(text(&place[key]), 300).into();
        }
    }
    if place["lineNumber"].is_number() {
        json["lineNumber"] = place["lineNumber"].clone();
    }
    json
}

#[derive(Default)]
pub(crate) struct Network {
    pub requests: VecDeque<Request>,
    /// How many there have been.
    pub count: u64,
    /// Headers as they went on the wire, told before the request that they belong to.
    early: VecDeque<(String, Value)>,
}

impl Network {
    fn find(&mut self, tab: u64, id: &str) -> Option<&mut Request> {
        self.requests.iter_mut().rfind(|request| request.tab == tab && request.id == id)
    }

    fn begin(&mut self, tab: u64, session: &str, id: &str, params: &Value) {
        let now = || jiff::Timestamp::now().as_millisecond() as f64 / 1e3;
        self.count += 1;
        self.requests.push_back(Request {
            number: self.count,
            tab,
            session: session.to_owned(),
            id: id.to_owned(),
            page: start(text(&params["documentURL"]), 300),
            time: params["wallTime"].as_f64().unwrap_or_else(now),
            began: params["timestamp"].as_f64().unwrap_or_default(),
            initiator: initiator(&params["initiator"]),
            ..Request::default()
        });
        self.requests.drain(..self.requests.len().saturating_sub(MOST));
    }

    pub(super) fn on_event(&mut self, tab: u64, session: &str, method: &str, params: &Value) {
        let (id, method) = (text(&params["requestId"]), method.trim_start_matches("Network."));
        let starts = matches!(method, "requestWillBeSent" | "webSocketCreated");
        if self.find(tab, id).is_none() {
            if method == "requestWillBeSentExtraInfo" {
                self.early.push_back((id.to_owned(), params["headers"].clone()));
                self.early.drain(..self.early.len().saturating_sub(50));
            }
            // Inline pictures would crowd out all else.
            if !starts || text(&params["request"]["url"]).starts_with("data:") {
                return;
            }
            self.begin(tab, session, id, params);
        }
        let early = self
            .early
            .iter()
            .position(|(other, _)| starts && other == id)
            .and_then(|at| self.early.remove(at));
        let Some(request) = self.find(tab, id) else { return };
        let (sent, response) = (&params["request"], &params["response"]);
        let (at, number) =
            (params["timestamp"].as_f64(), |key: &str| params[key].as_f64().unwrap_or_default());
        match method {
            "requestWillBeSent" => {
                if let Some(status) = params["redirectResponse"].get("status") {
                    request.redirects.push(
                        json!({"url": request.url, "method": request.method, "status": status}),
                    );
                    request.headers.clear();
                    request.response_headers.clear();
                }
                request.url = start(text(&sent["url"]), LONGEST_URL);
                request.method = start(text(&sent["method"]), 30);
                request.kind = params["type"].as_str().unwrap_or("other").to_ascii_lowercase();
                // A form's payload is still of interest after the redirect that answers it.
                request.has_payload |= sent["hasPostData"] == true;
                if let Some(payload) = sent["postData"].as_str() {
                    request.payload = Some(start(payload, LONGEST_PAYLOAD));
                }
                merge(&mut request.headers, &sent["headers"]);
                early.inspect(|(_, headers)| merge(&mut request.headers, headers));
            }
            "requestWillBeSentExtraInfo" => merge(&mut request.headers, &params["headers"]),
            "responseReceivedExtraInfo"
                if !request.redirects.iter().any(|hop| hop["status"] == params["statusCode"]) =>
            {
                merge(&mut request.response_headers, &params["headers"]);
            }
            "responseReceived" | "webSocketHandshakeResponseReceived" => {
                merge(&mut request.response_headers, &response["headers"]);
                let told = response.as_object().into_iter().flatten();
                let kept = told.filter(|(key, _)| {
                    !key.to_ascii_lowercase().contains("headers") && *key != "url"
                });
                request.response = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
                request.heard = Some(Instant::now());
            }
            "dataReceived" => {
                request.body_bytes += number("dataLength");
                request.heard = Some(Instant::now());
            }
            "loadingFinished" => {
                // A frame's document ends in the frame's own session, which has the body.
                request.session = session.to_owned();
                (request.ended, request.wire_bytes) = (at, number("encodedDataLength"));
            }
            "loadingFailed" => {
                let reasons = [
                    &params["errorText"],
                    &params["blockedReason"],
                    &params["corsErrorStatus"]["corsError"],
                ];
                let reasons: Vec<_> =
                    reasons.into_iter().map(text).filter(|reason| !reason.is_empty()).collect();
                (request.ended, request.error) = (at, Some(reasons.join(": ")));
            }
            "webSocketCreated" => {
                request.url = start(text(&params["url"]), LONGEST_URL);
                (request.method, request.kind) = ("GET".into(), "websocket".into());
            }
            "webSocketWillSendHandshakeRequest" => {
                request.began = number("timestamp");
                merge(&mut request.headers, &sent["headers"]);
            }
            "webSocketFrameSent" | "webSocketFrameReceived" => {
                request.frames.push_back(json!({
                    "direction": if method == "webSocketFrameSent" { "sent" } else { "received" },
                    "at_ms": ((number("timestamp") - request.began) * 1e3).round() as i64,
                    "opcode": response["opcode"],
                    "payload": start(text(&response["payloadData"]), LONGEST_FRAME),
                }));
                request.frames.drain(..request.frames.len().saturating_sub(MOST_FRAMES));
            }
            "webSocketFrameError" => {
                request.error = Some(start(text(&params["errorMessage"]), 500))
            }
            "webSocketClosed" => request.ended = at,
            _ => {}
        }
    }
}
