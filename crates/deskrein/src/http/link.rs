//! One MCP conversation, whose messages come and go by several HTTP requests.
//!
//! Nothing here waits for a client: an answer has its room reserved when its request comes in, and
//! a notification that finds none is dropped. So a slow reader holds up nobody, itself included.

use std::future::ready;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use deskrein_remote::StatusCode;
use deskrein_remote::wire::{self, Refusal, Response};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetMeta, InitializeRequestParams,
    JsonRpcMessage, ProgressToken, RequestId, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::service::{RunningService, serve_directly};
use rmcp::transport::Transport;
use serde_json::json;
use tokio::sync::mpsc::{self, OwnedPermit};

use super::seats::{CallSlot, Seat};
use super::{INVALID_REQUEST, refusal};
use crate::mcp::Connection;

/// Keeps proxies from closing a quiet stream, and finds out that its client has gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The messages that one response may have unsent.
const BACKLOG: usize = 96;

/// The way to one HTTP response, and its other end.
pub type Outlet = mpsc::Sender<Box<ServerJsonRpcMessage>>;
pub type Outflow = mpsc::Receiver<Box<ServerJsonRpcMessage>>;

pub fn outlet() -> (Outlet, Outflow) {
    mpsc::channel(BACKLOG)
}

/// A request that has no answer yet.
struct Waiting {
    id: RequestId,
    progress: Option<ProgressToken>,
    outlet: Outlet,
    answer: OwnedPermit<Box<ServerJsonRpcMessage>>,
    call: Option<CallSlot>,
}

#[derive(Default)]
struct Routes {
    waiting: Vec<Waiting>,
    /// The stream for what belongs to no request.
    listener: Option<Outlet>,
}

/// Dropping it cancels its calls.
pub struct Link {
    inbox: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    routes: Arc<Mutex<Routes>>,
    _service: RunningService<RoleServer, Connection>,
}

impl Link {
    /// A conversation that starts with `initialize`; or, with `assumed` in its place, one of a
    /// single POST, which can carry no answer back to a request of ours.
    pub fn new(connection: Connection, assumed: Option<InitializeRequestParams>) -> Self {
        let ((inbox, incoming), routes) = (mpsc::unbounded_channel(), Arc::default());
        let ends = Ends { incoming, routes: Arc::clone(&routes), two_way: assumed.is_none() };
        Self { inbox, routes, _service: serve_directly(connection, ends, assumed) }
    }

    /// Passes on all of `messages` or none. What concerns them goes to `outlet`.
    pub fn deliver(
        &self,
        messages: Vec<ClientJsonRpcMessage>,
        outlet: &Outlet,
        seat: &Seat,
    ) -> Result<(), Refusal> {
        let (mut routes, mut new) = (self.routes.lock(), Vec::<Waiting>::new());
        for message in &messages {
            let JsonRpcMessage::Request(request) = message else { continue };
            let refuse = |status, why| refusal(status, &json!(request.id), INVALID_REQUEST, why);
            if routes.waiting.iter().chain(&new).any(|other| other.id == request.id) {
                return Err(refuse(StatusCode::CONFLICT, "A request with this id is running."));
            }
            let full = || {
                let why = "Too many calls are running or unread. This one was not started.";
                refuse(StatusCode::TOO_MANY_REQUESTS, why)
            };
            let is_call = matches!(request.request, ClientRequest::CallToolRequest(_));
            new.push(Waiting {
                id: request.id.clone(),
                progress: request.request.get_meta().get_progress_token(),
                outlet: outlet.clone(),
                answer: outlet.clone().try_reserve_owned().map_err(|_| full())?,
                call: is_call.then(|| seat.start_call().ok_or_else(full)).transpose()?,
            });
        }
        routes.waiting.append(&mut new);
        for message in messages {
            // A cancelled request gets no answer, so nothing else would end its response.
            if let Some(id) = cancelled_id(&message) {
                routes.waiting.retain(|it| it.id != *id);
            }
            let _ = self.inbox.send(message);
        }
        Ok(())
    }

    pub fn is_answering(&self, id: &RequestId) -> bool {
        self.routes.lock().waiting.iter().any(|it| it.id == *id)
    }

    /// Makes `outlet` the stream for what belongs to no request, which ends any earlier one.
    pub fn listen(&self, outlet: Outlet) {
        self.routes.lock().listener = Some(outlet);
    }

    /// That stream, if its client is still there.
    pub fn listener(&self) -> Option<Outlet> {
        self.routes.lock().listener.clone().filter(|outlet| !outlet.is_closed())
    }
}

/// The server's side of a link.
struct Ends {
    incoming: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    routes: Arc<Mutex<Routes>>,
    two_way: bool,
}

impl Ends {
    /// False if `message` cannot reach the client.
    fn route(&self, message: ServerJsonRpcMessage) -> bool {
        let Routes { waiting, listener } = &mut *self.routes.lock();
        let open = |outlet: &&Outlet| !outlet.is_closed();
        let listener = listener.as_ref().filter(open);
        let calls = waiting.iter().rev().filter(|it| it.call.is_some());
        let latest_call = calls.map(|it| &it.outlet).find(open).filter(|_| self.two_way);
        let outlet = match &message {
            JsonRpcMessage::Request(_) => latest_call.or(listener),
            JsonRpcMessage::Notification(notice) => match &notice.notification {
                ServerNotification::ProgressNotification(progress) => {
                    let token = Some(&progress.params.progress_token);
                    waiting.iter().find(|it| it.progress.as_ref() == token).map(|it| &it.outlet)
                }
                _ => listener.or(latest_call),
            },
            answer => {
                let index = waiting.iter().position(|it| Some(&it.id) == answered_id(answer));
                return index.map(|i| waiting.remove(i).answer.send(Box::new(message))).is_some();
            }
        };
        outlet.is_some_and(|outlet| outlet.try_send(Box::new(message)).is_ok())
    }
}

impl Transport<RoleServer> for Ends {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let needs_answer = matches!(message, JsonRpcMessage::Request(_));
        let lost = !self.route(message) && needs_answer;
        ready(if lost { Err(io::ErrorKind::NotConnected.into()) } else { Ok(()) })
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The request that `message` cancels, if it does.
pub fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    let JsonRpcMessage::Notification(notice) = message else { return None };
    match &notice.notification {
        ClientNotification::CancelledNotification(cancel) => cancel.params.request_id.as_ref(),
        _ => None,
    }
}

/// The request that `message` answers, if it is an answer.
pub fn answered_id(message: &ServerJsonRpcMessage) -> Option<&RequestId> {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    }
}

/// `message` as a server-sent event. Its JSON has no line break.
pub fn event(message: &ServerJsonRpcMessage) -> Vec<u8> {
    let mut event = b"event: message\ndata: ".to_vec();
    let _ = serde_json::to_writer(&mut event, message);
    event.extend(b"\n\n");
    event
}

/// A stream of the bytes `first`, then of `outflow`. `held` is dropped when the stream ends.
pub fn stream(first: Vec<u8>, outflow: Outflow, held: impl Send + 'static) -> Response {
    let comment = || b":\n\n".to_vec();
    let rest = stream::unfold((outflow, held), move |(mut outflow, held)| async move {
        let piece = match tokio::time::timeout(KEEP_ALIVE, outflow.recv()).await {
            Ok(message) => event(&*message?),
            Err(_) => comment(),
        };
        Some((piece, (outflow, held)))
    });
    // Some proxies pass on no head until there is a body.
    wire::events(stream::iter([if first.is_empty() { comment() } else { first }]).chain(rest))
}
