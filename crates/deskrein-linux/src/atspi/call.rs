//! AT-SPI's objects and calls as D-Bus messages, and the values in their answers.

use deskrein_core::ElementId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::zvariant::{self, DynamicType, OwnedObjectPath, OwnedValue, Structure, Value};

use super::dbus::{Failure, Kind, Message, Patience, Request, Route};

pub(super) const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
pub(super) const ACTION: &str = "org.a11y.atspi.Action";
pub(super) const APPLICATION: &str = "org.a11y.atspi.Application";
pub(super) const COMPONENT: &str = "org.a11y.atspi.Component";
pub(super) const EDITABLE_TEXT: &str = "org.a11y.atspi.EditableText";
pub(super) const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
pub(super) const SELECTION: &str = "org.a11y.atspi.Selection";
pub(super) const TEXT: &str = "org.a11y.atspi.Text";
pub(super) const VALUE: &str = "org.a11y.atspi.Value";

pub(super) const ROOT: &str = "/org/a11y/atspi/accessible/root";
const NULL: &str = "/org/a11y/atspi/null";

/// An object as D-Bus passes it: the app's name on the bus, and a path.
pub(super) type Reference = (String, OwnedObjectPath);

/// An element's id is its app's unique name and its path. The bus never reuses such a name, and
/// toolkits number their paths.
pub(super) fn element(app: &str, path: &str) -> Option<ElementId> {
    (!app.is_empty() && path != NULL).then(|| ElementId([app, path].concat().into()))
}

pub(super) fn referenced((app, path): &Reference) -> Option<ElementId> {
    element(app, path.as_str())
}

/// The app's name and the path.
pub(super) fn parts(id: &ElementId) -> (&str, &str) {
    id.0.split_at(id.0.find('/').unwrap_or(0))
}

/// A call that is ready to send, or `None` if an app gave us a name that D-Bus does not allow.
pub(super) type Call = Option<Request>;

pub(super) fn method(
    id: &ElementId,
    interface: &str,
    member: &str,
    body: &(impl Serialize + DynamicType),
) -> Call {
    Request::new(parts(id), interface, member, body)
}

pub(super) fn property(id: &ElementId, interface: &str, name: &str) -> Call {
    method(id, PROPERTIES, "Get", &(interface, name))
}

/// The answers to `calls`, with an empty one for each call that could not be made.
pub(super) fn ask(
    route: &dyn Route,
    calls: &[Call],
    patience: Patience,
) -> Result<Vec<Answer>, Failure> {
    let mut replies =
        route.call_all(&Vec::from_iter(calls.iter().flatten()), patience)?.into_iter();
    Ok(calls.iter().map(|call| Answer(call.as_ref().and_then(|_| replies.next()))).collect())
}

/// The state that `event` says has changed, and whether it is on now. No other event's body is read:
/// that of a text event may hold a password.
pub(super) fn changed_state(event: &Message) -> Option<(String, bool)> {
    let body = (event.member() == "StateChanged").then(|| event.body())?;
    match body.deserialize::<Structure>()?.fields() {
        [Value::Str(state), Value::I32(on), ..] => Some((state.to_string(), *on == 1)),
        _ => None,
    }
}

/// The answer to a call. An object that is gone or lacks the interface answers with nothing.
#[derive(Default)]
pub(super) struct Answer(pub Option<Message>);

impl Answer {
    pub fn is_ok(&self) -> bool {
        self.0.as_ref().is_some_and(|message| message.kind() == Kind::Return)
    }

    pub fn value<T: DeserializeOwned + zvariant::Type>(&self) -> Option<T> {
        self.0.as_ref().filter(|_| self.is_ok())?.body().deserialize()
    }

    /// The value of a property.
    pub fn property<T: TryFrom<OwnedValue>>(&self) -> Option<T> {
        self.value::<OwnedValue>()?.try_into().ok()
    }

    pub fn element(&self) -> Option<ElementId> {
        referenced(&self.value().or_else(|| self.property())?)
    }

    pub fn elements(&self) -> Vec<ElementId> {
        self.value::<Vec<Reference>>().iter().flatten().filter_map(referenced).collect()
    }

    pub fn count(&self) -> Option<usize> {
        self.value::<i32>().or_else(|| self.property())?.try_into().ok()
    }
}
