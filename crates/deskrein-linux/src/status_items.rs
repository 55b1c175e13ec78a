//! Other apps' tray icons, by StatusNotifierItem, and their menus, by dbusmenu.

use std::collections::HashMap;
use std::time::Duration;

use deskrein_core::backend::{Icon, Menu, Performed, Uptake};
use deskrein_core::text::quote_start;
use deskrein_core::{Code, ElementId, Error, Node, Result, Role, States};
use futures_util::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::Connection;
use zbus::zvariant::{DynamicType, ObjectPath, OwnedValue, Type, Value};

use crate::atspi::runtime;

const WATCHER: &str = "org.kde.StatusNotifierWatcher";
const ITEM: &str = "org.kde.StatusNotifierItem";
const MENU: &str = "com.canonical.dbusmenu";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const PATIENCE: Duration = Duration::from_secs(3);
/// An app may answer a click only when the dialog that it opened has closed.
const CLICK_PATIENCE: Duration = Duration::from_millis(500);

/// An object on the session bus.
struct Object {
    bus: Connection,
    service: String,
    path: String,
}

/// Why a call gave nothing.
enum Fault {
    Silent,
    Refused,
}

impl Object {
    /// From `service/path`, as a watcher lists it. GNOME's puts `@` between them.
    fn at(bus: &Connection, address: &str) -> Self {
        let (service, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        let path = if path.is_empty() { "/StatusNotifierItem" } else { path };
        Self { bus: bus.clone(), service: service.trim_end_matches('@').into(), path: path.into() }
    }

    async fn call<T: DeserializeOwned + Type>(
        &self,
        (interface, member): (&str, &str),
        body: &(impl Serialize + DynamicType),
        patience: Duration,
    ) -> Result<T, Fault> {
        let call =
            self.bus.call_method(Some(&*self.service), &*self.path, Some(interface), member, body);
        let reply = tokio::time::timeout(patience, call).await.map_err(|_| Fault::Silent)?;
        reply.and_then(|reply| reply.body().deserialize()).map_err(|_| Fault::Refused)
    }

    async fn property(&self, interface: &str, name: &str) -> Result<OwnedValue, Fault> {
        self.call((PROPERTIES, "Get"), &(interface, name), PATIENCE).await
    }
}

async fn session() -> Result<Connection> {
    let connected = tokio::time::timeout(PATIENCE, Connection::session()).await;
    connected.ok().and_then(Result::ok).ok_or_else(|| {
        Error::new(Code::DesktopUnavailable, "The session bus, and so the tray, cannot be reached.")
    })
}

/// `None` for an icon that has gone, or that trays hide.
async fn describe(bus: &Connection, address: String) -> Option<Icon> {
    let (item, daemon) = (Object::at(bus, &address), Object::at(bus, "org.freedesktop.DBus/"));
    let ask_pid = ("org.freedesktop.DBus", "GetConnectionUnixProcessID");
    let pid: u32 = daemon.call(ask_pid, &item.service, PATIENCE).await.ok()?;
    let all: HashMap<String, OwnedValue> =
        item.call((PROPERTIES, "GetAll"), &ITEM, PATIENCE).await.unwrap_or_default();
    let text = |value: &Value| value.downcast_ref::<String>().ok().filter(|it| !it.is_empty());
    let own = |name: &str| text(all.get(name)?);
    let tooltip = match all.get("ToolTip").map(|value| &**value) {
        Some(Value::Structure(tip)) => tip.fields().get(2).and_then(text),
        _ => None,
    };
    let app = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    let app = app.trim().to_lowercase();
    let name = own("Title").or(tooltip).or(own("Id")).unwrap_or_else(|| app.clone());
    (own("Status").as_deref() != Some("Passive")).then_some(Icon { id: address, name, app, pid })
}

/// The icons that the desktop's tray knows.
pub(crate) fn icons() -> Result<Vec<Icon>> {
    runtime()?.block_on(async {
        let bus = session().await?;
        let watcher = Object::at(&bus, &format!("{WATCHER}/StatusNotifierWatcher"));
        let listed = watcher.property(WATCHER, "RegisteredStatusNotifierItems").await;
        let listed = listed.ok().and_then(|value| Vec::<String>::try_from(value).ok());
        let listed = listed.ok_or_else(|| {
            Error::unsupported(
                "This desktop has no tray that lists its icons (StatusNotifier). Give Menu an icon's \
                 loc from a Screenshot.",
            )
        })?;
        let icons = join_all(listed.into_iter().map(|address| describe(&bus, address))).await;
        Ok(icons.into_iter().flatten().collect())
    })
}

struct IconMenu {
    object: Object,
    name: String,
}

fn failure(name: &str, fault: Fault) -> Error {
    let name = quote_start(name, 80);
    match fault {
        Fault::Silent => {
            Error::new(Code::Timeout, format!("The app of the icon {name} does not answer."))
        }
        Fault::Refused => Error::unsupported(format!(
            "The icon {name} does not hand over its menu. Give Menu its loc from a Screenshot."
        )),
    }
}

/// The menu of one of [`icons`].
pub(crate) fn menu(icon: &Icon) -> Result<Box<dyn Menu>> {
    runtime()?.block_on(async {
        let item = Object::at(&session().await?, &icon.id);
        let path = item.property(ITEM, "Menu").await.and_then(|value| {
            value.downcast_ref::<ObjectPath>().map(|it| it.to_string()).map_err(|_| Fault::Refused)
        });
        let object = Object { path: path.map_err(|fault| failure(&icon.name, fault))?, ..item };
        Ok(Box::new(IconMenu { object, name: icon.name.clone() }) as Box<dyn Menu>)
    })
}

/// A child in a layout as an item; `None` for a separator or what is hidden.
fn item(child: &Value) -> Option<Node> {
    let child = if let Value::Value(inner) = child { inner } else { child };
    let Value::Structure(child) = child else { return None };
    let [Value::I32(id), Value::Dict(properties), ..] = child.fields() else { return None };
    let get = |name: &str| {
        let is_it = |key: &Value| key.downcast_ref::<&str>().is_ok_and(|key| key == name);
        properties.iter().find(|(key, _)| is_it(key)).map(|(_, value)| value)
    };
    let text = |name| get(name).and_then(|it| it.downcast_ref::<String>().ok()).unwrap_or_default();
    let is_off = |name| get(name).and_then(|it| it.downcast_ref::<bool>().ok()) == Some(false);
    if text("type") == "separator" || is_off("visible") {
        return None;
    }
    // One underscore marks an access key, and two stand for one.
    let name =
        text("label").split("__").map(|part| part.replace('_', "")).collect::<Vec<_>>().join("_");
    let mut node = Node::new(ElementId(id.to_string().into()), Role::MenuItem, name);
    let toggles = !text("toggle-type").is_empty();
    let on = get("toggle-state").and_then(|it| it.downcast_ref::<i32>().ok()) == Some(1);
    node.states.set(States::DISABLED, is_off("enabled"));
    node.states.set(States::EXPANDABLE, text("children-display") == "submenu");
    node.states.set(States::CHECKABLE, toggles);
    node.states.set(States::CHECKED, toggles && on);
    Some(node)
}

fn number(node: &Node) -> i32 {
    node.id.0.parse().unwrap_or(0)
}

impl Menu for IconMenu {
    fn items(&mut self, parent: Option<&Node>) -> Result<Vec<Node>> {
        type Layout = (u32, (i32, HashMap<String, OwnedValue>, Vec<OwnedValue>));
        let (id, object) = (parent.map_or(0, number), &self.object);
        let layout: Result<Layout, Fault> = runtime()?.block_on(async {
            // Apps fill their menus on this call, which not all of them have.
            if let Err(Fault::Silent) =
                object.call::<bool>((MENU, "AboutToShow"), &id, PATIENCE).await
            {
                return Err(Fault::Silent);
            }
            object.call((MENU, "GetLayout"), &(id, 1, Vec::<&str>::new()), PATIENCE).await
        });
        let (_, (_, _, children)) = layout.map_err(|fault| failure(&self.name, fault))?;
        Ok(children.iter().filter_map(|child| item(child)).collect())
    }

    fn choose(&mut self, item: &Node) -> Result<Performed> {
        let event = (number(item), "clicked", Value::I32(0), 0u32);
        match runtime()?.block_on(self.object.call::<()>((MENU, "Event"), &event, CLICK_PATIENCE)) {
            // An app that the item made quit answers with an error too.
            Err(Fault::Refused) => Err(Error::new(
                Code::ActionFailed,
                "The app did not confirm the choice. It may have quit because of it.",
            )),
            _ => Ok(Performed {
                route: "dbusmenu".into(),
                lag: Duration::from_millis(100),
                uptake: Uptake::Heard,
            }),
        }
    }
}
