//! `org.freedesktop.Notifications` on the session bus.

use std::collections::HashMap;

use deskrein_core::{Code, Error, Result};
use zbus::connection::Builder;
use zbus::zvariant::Value;

use super::{Notification, escape};

const SERVICE: Option<&str> = Some("org.freedesktop.Notifications");
const PATH: &str = "/org/freedesktop/Notifications";

pub(super) fn show(notification: &Notification, bus: Option<&str>) -> Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("reach the session bus", &cause))?;
    runtime.block_on(notify(notification, bus)).map(|()| true).map_err(|cause| {
        let message = format!("No notification service answers on the session bus: {cause}.");
        Error::new(Code::DesktopUnavailable, message)
    })
}

async fn notify(notification: &Notification, bus: Option<&str>) -> zbus::Result<()> {
    let Notification { title, message, app_id } = notification;
    let bus = bus.map_or_else(Builder::session, Builder::address)?.build().await?;
    let reply = bus.call_method(SERVICE, PATH, SERVICE, "GetCapabilities", &()).await?;
    let markup = reply.body().deserialize::<Vec<String>>()?.iter().any(|c| c == "body-markup");
    let body = if markup { escape(message) } else { message.clone() };

    let app = app_id.as_deref().unwrap_or("deskrein");
    let (replaces, icon, default_timeout) = (0_u32, "", -1_i32);
    let (actions, hints) = (Vec::<&str>::new(), HashMap::<&str, Value>::new());
    let arguments = (app, replaces, icon, title, body, actions, hints, default_timeout);
    bus.call_method(SERVICE, PATH, SERVICE, "Notify", &arguments).await.map(drop)
}
