//! Calls to the desktop portal, and the answers that come later as signals.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Result};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::message::{Flags, Type};
use zbus::zvariant::{self, DynamicType, OwnedFd, OwnedObjectPath, OwnedValue, Value};
use zbus::{Connection, MatchRule, Message, MessageStream};

const NAME: &str = "org.freedesktop.portal.Desktop";
const PATH: &str = "/org/freedesktop/portal/desktop";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

const PATIENCE: Duration = Duration::from_secs(4);
/// How long the portal gets to start, which the first call makes it do.
const START_PATIENCE: Duration = Duration::from_secs(30);

/// What the portal hands input on to, in turn: each one's name and an object's path and interface.
const RELAYS: [[&str; 3]; 3] = [
    ["org.freedesktop.impl.portal.desktop.kde", PATH, "org.freedesktop.impl.portal.RemoteDesktop"],
    [
        "org.freedesktop.impl.portal.desktop.gnome",
        PATH,
        "org.freedesktop.impl.portal.RemoteDesktop",
    ],
    [MUTTER, "/org/gnome/Mutter/RemoteDesktop", MUTTER],
];
const MUTTER: &str = "org.gnome.Mutter.RemoteDesktop";

pub(super) type Options<'a> = HashMap<&'a str, Value<'a>>;
pub(super) type Results = HashMap<String, OwnedValue>;

/// How a request ended.
pub(super) enum Response {
    Granted(Results),
    /// By the person.
    Declined,
    Failed,
}

/// A name for a request or session that no other of this process has.
fn new_name() -> Value<'static> {
    static NAMED: AtomicU32 = AtomicU32::new(0);
    format!("deskrein{}", NAMED.fetch_add(1, Ordering::Relaxed)).into()
}

/// `given`, with the name that a request goes by.
pub(super) fn options<'a>(given: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Options<'a> {
    given.into_iter().chain([("handle_token", new_name())]).collect()
}

/// One of `results`, if it is there and of this type.
pub(super) fn result<T: TryFrom<OwnedValue>>(results: &Results, key: &str) -> Option<T> {
    results.get(key)?.try_clone().ok()?.try_into().ok()
}

pub(super) fn body<T: DeserializeOwned + zvariant::Type>(message: &Message) -> Option<T> {
    message.body().deserialize().ok()
}

/// Runs `work`, all of whose waits have deadlines.
pub(super) fn run<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    crate::atspi::runtime()?.block_on(work)
}

fn failed(member: &str, cause: impl ToString) -> Error {
    let cause = quote_start(&cause.to_string(), 300);
    Error::new(
        Code::DesktopUnavailable,
        format!("The desktop's portal failed in {member}: {cause}."),
    )
}

async fn within<T>(
    patience: Duration,
    member: &str,
    work: impl Future<Output = zbus::Result<T>>,
) -> Result<T> {
    let outcome = tokio::time::timeout(patience, work).await;
    outcome.map_err(|_| failed(member, "no answer"))?.map_err(|cause| failed(member, cause))
}

/// A connection of its own. The portal ends the sessions and dialogs of one that closes.
#[derive(Clone)]
pub(super) struct Portal(Connection);

impl Portal {
    pub async fn connect() -> Result<Self> {
        within(PATIENCE, "joining the session bus", Connection::session()).await.map(Self)
    }

    pub async fn hang_up(self) {
        let _ = self.0.close().await;
    }

    /// The version of `interface`, such as `ScreenCast`; `None` if the desktop lacks it.
    pub async fn version(&self, interface: &str) -> Option<u32> {
        let asked = (format!("org.freedesktop.portal.{interface}"), "version");
        let call = self.0.call_method(Some(NAME), PATH, Some(PROPERTIES), "Get", &asked);
        body::<OwnedValue>(&within(START_PATIENCE, "", call).await.ok()?)?.try_into().ok()
    }

    pub async fn call(
        &self,
        interface: &str,
        member: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<Message> {
        let interface = format!("org.freedesktop.portal.{interface}");
        let call = self.0.call_method(Some(NAME), PATH, Some(&*interface), member, arguments);
        within(PATIENCE, member, call).await
    }

    /// Makes a call that is answered with a file descriptor.
    pub async fn open(
        &self,
        interface: &str,
        member: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<std::os::fd::OwnedFd> {
        let fd = body::<OwnedFd>(&self.call(interface, member, arguments).await?);
        fd.map(Into::into).ok_or_else(|| failed(member, "no file descriptor"))
    }

    /// The signals of `interface` from now on. The stream must be read or dropped within the runtime.
    pub async fn signals(&self, interface: &str) -> Result<MessageStream> {
        let subscribe = async {
            let rule = MatchRule::builder().msg_type(Type::Signal).sender(NAME)?;
            let rule = rule.interface(format!("org.freedesktop.portal.{interface}"))?.build();
            MessageStream::for_match_rule(rule, &self.0, None).await
        };
        within(PATIENCE, "AddMatch", subscribe).await
    }

    /// Makes a request and waits for its end, however long the person takes, unless the portal dies.
    pub async fn request(
        &self,
        interface: &str,
        member: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<Response> {
        let mut responses = self.signals("Request").await?;
        let called = self.call(interface, member, arguments).await?;
        let (handle, portal) =
            (body::<OwnedObjectPath>(&called), called.header().sender().cloned());
        loop {
            let message = match tokio::time::timeout(PATIENCE, responses.next()).await {
                Ok(Some(Ok(message))) => message,
                Ok(_) => return Err(failed(member, "the session bus has closed")),
                Err(_) => {
                    let peer = Some("org.freedesktop.DBus.Peer");
                    let ping = self.0.call_method(portal.clone(), PATH, peer, "Ping", &());
                    within(START_PATIENCE, member, ping).await?;
                    continue;
                }
            };
            if message.header().path() == handle.as_deref() {
                return Ok(match body::<(u32, Results)>(&message) {
                    Some((0, results)) => Response::Granted(results),
                    Some((1, _)) => Response::Declined,
                    _ => Response::Failed,
                });
            }
        }
    }

    /// Makes a request that asks the person nothing.
    pub async fn arrange(
        &self,
        interface: &str,
        member: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<Results> {
        let request = self.request(interface, member, arguments);
        match tokio::time::timeout(START_PATIENCE, request).await {
            Ok(Ok(Response::Granted(results))) => Ok(results),
            Ok(Err(error)) => Err(error),
            _ => Err(failed(member, "it was not carried out")),
        }
    }

    pub async fn create_session(&self, interface: &str) -> Result<OwnedObjectPath> {
        let named = (options([("session_handle_token", new_name())]),);
        let results = self.arrange(interface, "CreateSession", &named).await?;
        let path = result::<String>(&results, "session_handle").and_then(|it| it.try_into().ok());
        let path = path.or_else(|| result(&results, "session_handle"));
        path.ok_or_else(|| failed("CreateSession", "no session"))
    }

    /// Waits until the input that the portal has accepted has reached the compositor. It answers
    /// before it has handed an event on, but each relay takes its messages in order.
    pub async fn catch_up(&self) {
        let mut answers = MessageStream::from(&self.0);
        for [name, path, interface] in RELAYS {
            let ask = async {
                let call = Message::method_call(path, "GetAll")?.destination(name)?;
                let call = call.interface(PROPERTIES)?.with_flags(Flags::NoAutoStart)?;
                let call = call.build(&interface)?;
                self.0.send(&call).await?;
                let serial = Some(call.primary_header().serial_num());
                while answers
                    .next()
                    .await
                    .transpose()?
                    .is_some_and(|it| it.header().reply_serial() != serial)
                {}
                Ok(())
            };
            let _ = within(PATIENCE, "", ask).await;
        }
    }
}
