//! A desktop with a fixture app and a server on it.

use std::ops::{Deref, DerefMut};
use std::process::Command;
use std::sync::Mutex;

pub use deskrein_lab::fixture::scenes;
pub use deskrein_lab::{Client, Desktop, DesktopOptions, Fixture, Flavour, Reply, Value, json};

pub const DESKREIN: &str = env!("CARGO_BIN_EXE_deskrein");

/// For a private desktop. Wine's screen is as large, and the scenes fit it.
pub const SMALL: DesktopOptions = DesktopOptions { size: (1280, 800), accessibility: true };

/// Makes the tests `scenario::flavour` from functions `fn scenario(s: &mut Stage)`.
///
/// The second form names the flavours, and marks one that lacks the feature `#[ignore = "why"]`.
macro_rules! on_each_flavour {
    ($($scenario:ident),+ $(,)?) => {$(
        #[cfg(target_os = "linux")]
        on_each_flavour!($scenario: gtk3 gtk4 qt5 chromium);
        #[cfg(windows)]
        on_each_flavour!($scenario: controls uia msaa);
    )+};
    ($scenario:ident: $($(#[$gap:meta])? $flavour:ident)+) => {
        mod $scenario {$(
            #[test]
            $(#[$gap])?
            fn $flavour() {
                use crate::stage::{Flavour, Stage};
                super::$scenario(&mut Stage::lend(Flavour::named(stringify!($flavour))));
            }
        )+}
    };
}

/// The fields are in the order in which they end.
pub struct Stage {
    pub server: Client,
    pub app: Fixture,
    pub desktop: Desktop,
    pub flavour: &'static Flavour,
}

/// Private desktops that passed a test and await the next; starting a browser takes seconds. They
/// end with this process.
static SPARE: Mutex<Vec<(&str, Fixture, Desktop)>> = Mutex::new(Vec::new());

impl Stage {
    /// A stage for a scenario in which the toolkit plays no part.
    pub fn any() -> Lent {
        Self::lend(&Flavour::all()[0])
    }

    /// A stage that no later test uses, for one that alters the desktop.
    pub fn own(flavour: &'static Flavour, options: DesktopOptions) -> Self {
        let desktop = Desktop::start(options).unwrap();
        Self { app: Fixture::start(&desktop, flavour), server: serve(&desktop), desktop, flavour }
    }

    /// A stage with this flavour of fixture.
    pub fn lend(flavour: &'static Flavour) -> Lent {
        let spare = SPARE.lock().unwrap().extract_if(.., |(name, ..)| *name == flavour.name).next();
        Lent(Some(match spare {
            Some((_, app, desktop)) => Self { server: serve(&desktop), app, desktop, flavour },
            None => Self::own(flavour, SMALL),
        }))
    }

    /// Shows a scene in the fixture.
    #[track_caller]
    pub fn show(&mut self, scene: Vec<Value>) {
        self.app.show(&scene);
    }

    /// Shows a scene in another process, which ends when the result is dropped.
    #[track_caller]
    pub fn show_another(&self, scene: Vec<Value>) -> Fixture {
        let mut other = Fixture::start(&self.desktop, &Flavour::all()[0]);
        other.show(&scene);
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

/// A stage on loan to one test.
pub struct Lent(Option<Stage>);

impl Deref for Lent {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        self.0.as_ref().unwrap()
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut Stage {
        self.0.as_mut().unwrap()
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if Desktop::PRIVATE && !std::thread::panicking() {
            let Stage { server, mut app, desktop, flavour } = self.0.take().unwrap();
            drop(server);
            app.send(json!({"do": "reset"}));
            SPARE.lock().unwrap().push((flavour.name, app, desktop));
        }
    }
}

/// Starts a server on a desktop.
#[track_caller]
pub fn serve(desktop: &Desktop) -> Client {
    Client::start(desktop.command(DESKREIN).arg("serve"))
}

/// The command for a deskrein that, on Linux, cannot reach any desktop.
pub fn headless() -> Command {
    let mut command = Command::new(DESKREIN);
    for name in ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"] {
        command.env_remove(name);
    }
    command
}

/// Whether a point lies in a fixture's rectangle.
pub fn holds([x, y, width, height]: [i64; 4], [px, py]: [i64; 2]) -> bool {
    (x..x + width).contains(&px) && (y..y + height).contains(&py)
}

/// The number of a ref, which `label` takes.
pub fn label(reference: &str) -> u32 {
    reference.trim_start_matches("@e").parse().unwrap()
}
