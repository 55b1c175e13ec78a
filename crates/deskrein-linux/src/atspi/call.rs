//! AT-SPI's objects and calls as D-Bus messages, and the values in their answers.

use deskrein_core::ElementId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::Message;
use zbus::message::Type;
use zbus::zvariant::{self, DynamicType, OwnedObjectPath, OwnedValue};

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
    (!app.is_empty() && path != NULL).then(|| ElementId(format!("{app}{path}").into()))
}

pub(super) fn referenced((app, path): &Reference) -> Option<ElementId> {
    element(app, path.as_str())
}

/// The app's name and the path.
pub(super) fn parts(id: &ElementId) -> (&str, &str) {
    id.0.split_at(id.0.find('/').unwrap_or(0))
}

/// A call that is ready to send, or `None` if an app gave us a name that D-Bus does not allow.
pub(super) type Call = Option<Message>;

pub(super) fn method(
    id: &ElementId,
    interface: &str,
    member: &str,
    body: &(impl Serialize + DynamicType),
) -> Call {
    let (app, path) = parts(id);
    Message::method_call(path, member)
        .ok()?
        .destination(app)
        .ok()?
        .interface(interface)
        .ok()?
        .build(body)
        .ok()
}

pub(super) fn property(id: &ElementId, interface: &str, name: &str) -> Call {
    method(id, PROPERTIES, "Get", &(interface, name))
}

/// The answer to a call. An object that is gone or lacks the interface answers with nothing.
#[derive(Default)]
pub(super) struct Answer(pub Option<Message>);

impl Answer {
    pub fn is_ok(&self) -> bool {
        self.0.as_ref().is_some_and(|message| message.message_type() == Type::MethodReturn)
    }

    pub fn value<T: DeserializeOwned + zvariant::Type>(&self) -> Option<T> {
        self.0.as_ref().filter(|_| self.is_ok())?.body().deserialize().ok()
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
