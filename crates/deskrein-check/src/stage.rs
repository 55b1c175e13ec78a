//! A desktop with a fixture app and a server on it.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::{Client, Fixture, Flavour, Reply};

/// The system's Python, because the toolkits' bindings are system packages.
#[cfg(unix)]
pub(crate) const PYTHON: &str = "/usr/bin/python3";

/// Where a scenario is played: one of the lab's desktops, or the person's own.
pub trait Venue {
    /// A command that runs there.
    fn command(&self, program: &OsStr) -> Command;

    /// A folder that is removed afterwards.
    fn folder(&self) -> &Path;

    /// The flavour for a second app, whose toolkit plays no part.
    fn second_flavour(&self) -> &'static Flavour {
        &Flavour::all()[0]
    }

    /// Whether a person's own windows are there too, under a window manager of their choice.
    fn is_shared(&self) -> bool {
        false
    }

    /// The folder of the fixtures' scripts.
    fn scripts(&self) -> &Path {
        concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures").as_ref()
    }

    /// The Win32 fixture, which takes a flavour.
    #[cfg(windows)]
    fn fixture_program(&self) -> Command;

    /// Python, which takes a fixture's script.
    #[cfg(unix)]
    fn fixture_program(&self) -> Command {
        self.command(PYTHON.as_ref())
    }
}

macro_rules! venue_behind {
    ($($pointer:ty),+) => {$(
        impl<V: Venue + ?Sized> Venue for $pointer {
            fn command(&self, program: &OsStr) -> Command {
                (**self).command(program)
            }

            fn folder(&self) -> &Path {
                (**self).folder()
            }

            fn second_flavour(&self) -> &'static Flavour {
                (**self).second_flavour()
            }

            fn is_shared(&self) -> bool {
                (**self).is_shared()
            }

            fn scripts(&self) -> &Path {
                (**self).scripts()
            }

            fn fixture_program(&self) -> Command {
                (**self).fixture_program()
            }
        }
    )+};
}

venue_behind!(&V, Rc<V>);

/// What a scenario works with. The fields are in the order in which they end.
pub struct Stage<V: ?Sized = dyn Venue> {
    /// The server under test.
    pub server: Client,
    /// The app that it acts on, and the witness of that.
    pub app: Fixture,
    /// The app's toolkit.
    pub flavour: &'static Flavour,
    /// Where both run.
    pub desktop: V,
}

impl<V: Venue + ?Sized> Stage<V> {
    /// Shows a scene in the fixture.
    #[track_caller]
    pub fn show(&mut self, scene: Vec<Value>) {
        self.app.show_and(&scene, |title| raise(&self.server, &&self.desktop, title));
    }

    /// Shows a scene in another process, which ends when the result is dropped.
    #[track_caller]
    pub fn show_another(&self, scene: Vec<Value>) -> Fixture {
        let mut other = Fixture::start(&&self.desktop, self.desktop.second_flavour());
        other.show_and(&scene, |title| raise(&self.server, &&self.desktop, title));
        other
    }

    /// Calls a tool.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.server.call(tool, arguments)
    }

    /// Calls a tool that must succeed.
    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value) -> Reply {
        self.call(tool, arguments).ok()
    }

    /// Asserts that a tool refuses each of these arguments as invalid.
    #[track_caller]
    pub fn invalid(&self, tool: &str, cases: impl IntoIterator<Item = Value>) {
        for arguments in cases {
            self.call(tool, arguments).refused("INVALID_ARGS");
        }
    }

    /// A snapshot of the active window.
    #[track_caller]
    pub fn snapshot(&self) -> Reply {
        self.ok("Snapshot", json!({}))
    }

    /// A point at this offset within a control, on the screen.
    #[track_caller]
    pub fn within(&mut self, id: &str, dx: i64, dy: i64) -> [i64; 2] {
        let [x, y, ..] = self.app.rect(id);
        [x + dx, y + dy]
    }

    /// Has the fixture run a command after a delay.
    #[track_caller]
    pub fn after(&mut self, ms: u32, command: Value) {
        self.app.send(json!({"do": "after", "ms": ms, "then": [command]}));
    }

    /// Takes the fixture's events up to now, and returns those of one kind.
    #[track_caller]
    pub fn events(&mut self, kind: &str) -> Vec<Value> {
        self.app.events().into_iter().filter(|event| event["event"] == kind).collect()
    }

    /// Asserts that the next click is on `id`, and that there was no other.
    #[track_caller]
    pub fn clicked_once(&mut self, id: &str) {
        self.app.expect("click", id);
        assert_eq!(self.events("click"), [] as [Value; 0]);
    }
}

/// A person's window manager may keep the focus from a new window. It also tells that window of
/// the focus before it tells others, who till then take the person's window for the active one.
fn raise(server: &Client, desktop: &dyn Venue, title: &Value) {
    if desktop.is_shared() {
        server.call("App", json!({"mode": "switch", "name": title}));
    }
}

/// Whether a point lies in a fixture's rectangle.
pub fn holds([x, y, width, height]: [i64; 4], [px, py]: [i64; 2]) -> bool {
    (x..x + width).contains(&px) && (y..y + height).contains(&py)
}

/// The number of a ref, which `label` takes.
pub fn label(reference: &str) -> u32 {
    reference.trim_start_matches("@e").parse().unwrap()
}
