//! A desktop with a fixture app and a server on it.

use std::ops::{Deref, DerefMut};
use std::process::Command;
use std::sync::Mutex;

pub use deskrein_check::label;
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
                use crate::stage::{Flavour, Lend, Stage};
                super::$scenario(&mut *Stage::lend(Flavour::named(stringify!($flavour))));
            }
        )+}
    };
}

/// Makes one test of each shared scenario in which the toolkit plays no part.
macro_rules! on_any_flavour {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[test]
            fn any() {
                use crate::stage::{Lend, Stage};
                super::$scenario(&mut *Stage::any());
            }
        }
    )+};
}

/// A stage on one of the lab's desktops. A reference to it passes for one to any stage.
pub type Stage = deskrein_check::Stage<Desktop>;

/// Private desktops that passed a test and await the next; starting a browser takes seconds. They
/// end with this process.
static SPARE: Mutex<Vec<(&str, Fixture, Desktop)>> = Mutex::new(Vec::new());

/// The ways to get a stage.
pub trait Lend {
    /// A stage for a scenario in which the toolkit plays no part.
    fn any() -> Lent;

    /// A stage that no later test uses, for one that alters the desktop.
    fn own(flavour: &'static Flavour, options: DesktopOptions) -> Self;

    /// A stage with this flavour of fixture.
    fn lend(flavour: &'static Flavour) -> Lent;
}

impl Lend for Stage {
    fn any() -> Lent {
        Self::lend(&Flavour::all()[0])
    }

    fn own(flavour: &'static Flavour, options: DesktopOptions) -> Self {
        let desktop = Desktop::start(options).unwrap();
        Self { app: Fixture::start(&desktop, flavour), server: serve(&desktop), desktop, flavour }
    }

    fn lend(flavour: &'static Flavour) -> Lent {
        let spare = SPARE.lock().unwrap().extract_if(.., |(name, ..)| *name == flavour.name).next();
        Lent(Some(match spare {
            Some((_, app, desktop)) => Self { server: serve(&desktop), app, desktop, flavour },
            None => Self::own(flavour, SMALL),
        }))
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

/// Has `send` move the pointer to `at` within the canvas, and gives the app's event for that.
///
/// Under Wine on a busy machine an app can miss a bare move, so there it is sent until it is seen.
#[track_caller]
pub fn moved_to(app: &mut Fixture, at: [i64; 2], send: impl Fn() -> Reply) -> Value {
    if deskrein_check::wine_version().is_none() {
        send().ok();
        return app.take("the move", |event| event["at"] == json!(at));
    }
    deskrein_lab::wait_for("the move", || {
        send().ok();
        let mut events = app.events();
        assert!(events.iter().all(|event| event["event"] == "motion"), "{events:?}");
        events.pop().filter(|event| event["at"] == json!(at))
    })
}

/// The command for a deskrein that, on Linux, cannot reach any desktop.
pub fn headless() -> Command {
    let mut command = Command::new(DESKREIN);
    for name in ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"] {
        command.env_remove(name);
    }
    command
}
