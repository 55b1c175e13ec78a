use deskrein_lab::json;

#[test]
fn text_that_no_desktop_would_show_is_refused() {
    let arguments = json!({"title": "Log", "message": "x".repeat(1000)});
    crate::server().call("Notification", arguments).refused("INVALID_ARGS").has("not 1003");
}

/// Wine has no toasts, and must not be told that it showed one.
#[cfg(windows)]
#[test]
fn a_toast_is_sent_where_the_system_has_toasts() {
    let mut query = std::process::Command::new("reg");
    let wine = query.args(["query", r"HKLM\Software\Wine"]).output().unwrap().status.success();
    let reply = crate::server().call("Notification", json!({"title": "a < b", "message": "&"}));
    if wine {
        reply.refused("DESKTOP_UNAVAILABLE").has("cannot show toasts");
    } else {
        reply.ok().has("Notification sent: \"a < b\"");
    }
}

#[cfg(target_os = "linux")]
mod freedesktop {
    use std::collections::HashMap;
    use std::sync::mpsc;

    use deskrein_lab::{Client, Desktop};
    use zbus::zvariant::OwnedValue;

    use super::*;

    /// A notification daemon that passes on the sender, title and body of what it would show.
    struct Daemon(mpsc::Sender<[String; 3]>);

    #[zbus::interface(name = "org.freedesktop.Notifications")]
    impl Daemon {
        fn get_capabilities(&self) -> Vec<&str> {
            vec!["body", "body-markup"]
        }

        #[expect(clippy::too_many_arguments, reason = "the specification's signature")]
        fn notify(
            &self,
            app: String,
            _replaces: u32,
            _icon: String,
            title: String,
            body: String,
            _actions: Vec<String>,
            _hints: HashMap<String, OwnedValue>,
            _timeout: i32,
        ) -> u32 {
            self.0.send([app, title, body]).unwrap();
            1
        }
    }

    #[test]
    fn the_daemon_gets_the_text_as_text() {
        let desktop = Desktop::start(Default::default()).unwrap();
        let bus = desktop.run("printenv", &["DBUS_SESSION_BUS_ADDRESS"]).unwrap();
        let (sender, shown) = mpsc::channel();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _connection = runtime
            .block_on(async {
                let builder = zbus::connection::Builder::address(bus.trim())?;
                let builder = builder.serve_at("/org/freedesktop/Notifications", Daemon(sender))?;
                builder.name("org.freedesktop.Notifications")?.build().await
            })
            .unwrap();

        let client = Client::start(desktop.command(crate::SERVER).arg("serve"));
        let arguments = json!({"title": "Fertig <ü>", "message": "a < b & <b>c</b>\0\n$(d)"});
        client.call("Notification", arguments).ok().has("Notification sent: \"Fertig <ü>\"");
        let body = "a &lt; b &amp; &lt;b&gt;c&lt;/b&gt;\n$(d)";
        assert_eq!(shown.try_recv().unwrap(), ["deskrein", "Fertig <ü>", body]);
        client.call("Notification", json!({"title": "t", "message": "", "app_id": "Builder"})).ok();
        assert_eq!(shown.try_recv().unwrap(), ["Builder", "t", ""]);

        let client = Client::start(desktop.command(crate::SERVER).arg("--desktop=private"));
        client.call("Notification", json!({"title": "For the person", "message": ""})).ok();
        assert_eq!(shown.try_recv().unwrap(), ["deskrein", "For the person", ""]);
    }

    #[test]
    fn without_a_session_bus_the_call_fails() {
        let folder = tempfile::tempdir().unwrap();
        let nowhere = format!("unix:path={}/bus", folder.path().display());
        let client = Client::start(crate::headless().env("DBUS_SESSION_BUS_ADDRESS", nowhere));
        let reply = client.call("Notification", json!({"title": "t", "message": "m"}));
        reply.refused("DESKTOP_UNAVAILABLE");
    }
}
