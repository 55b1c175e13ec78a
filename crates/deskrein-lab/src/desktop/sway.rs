//! A headless sway with two outputs: the first as large as asked, and right of it one at a scale of 2.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_registry::WlRegistry;
use wayland_client::protocol::wl_seat::WlSeat;
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle};
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1;

use super::{DesktopOptions, missing, x11};
use crate::Scratch;
use crate::wait::poll;

/// The user and group that sway runs as where the tests run as root, which it refuses to be.
const NOBODY: u32 = 65534;
const X_SOCKETS: &str = "/tmp/.X11-unix";

/// Lets the tests' user onto XWayland, and tells what sway has set.
const READY: &str = r#"
xhost "+si:localuser:$1" || exit
printf '%s\n' "$WAYLAND_DISPLAY" "$SWAYSOCK" "$DISPLAY" > told && mv told ready
"#;

pub(super) struct Session {
    _devices: Connection,
    session: deskrein_private::Session,
}

fn config((width, height): (u32, u32), user: u32) -> String {
    format!(
        "output HEADLESS-1 mode {width}x{height} position 0 0\n\
         output HEADLESS-2 mode 1280x1000 position {width} 0 scale 2\n\
         input type:keyboard xkb_layout us,de\n\
         swaybg_command -\n\
         swaynag_command -\n\
         xwayland force\n\
         exec sh ready.sh '#{user}'\n"
    )
}

/// sway gives XWayland one of the displays 0 to 32, and as nobody it cannot clear what a killed
/// compositor of root's has left of one.
fn free_dead_displays() {
    for display in 0..=32 {
        let (lock, socket) = (format!("/tmp/.X{display}-lock"), format!("{X_SOCKETS}/X{display}"));
        let owner = fs::read_to_string(&lock).ok().and_then(|pid| pid.trim().parse::<u32>().ok());
        if owner.is_some_and(|pid| !Path::new(&format!("/proc/{pid}")).exists()) {
            if UnixStream::connect(&socket).is_err() {
                let _ = fs::remove_file(socket);
            }
            let _ = fs::remove_file(lock);
        }
    }
}

impl Session {
    pub(super) fn start(scratch: &Scratch, options: DesktopOptions) -> Result<Self> {
        let mut session = x11::bare(scratch)?;
        let (own, user) = (scratch.path().join("sway"), rustix::process::getuid());
        fs::create_dir(&own)?;
        fs::write(own.join("config"), config(options.size, user.as_raw()))?;
        fs::write(own.join("ready.sh"), READY)?;
        if fs::create_dir(X_SOCKETS).is_ok() {
            fs::set_permissions(X_SOCKETS, Permissions::from_mode(0o1777))?;
        }

        let mut sway = session.command("sway");
        sway.args(["--config", "config"]).current_dir(&own);
        sway.envs(["HOME", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "TMPDIR"].map(|name| (name, &own)));
        sway.envs([("WLR_BACKENDS", "headless"), ("WLR_HEADLESS_OUTPUTS", "2")]);
        sway.envs([("WLR_RENDERER", "pixman"), ("WLR_LIBINPUT_NO_DEVICES", "1")]);
        if user.is_root() {
            free_dead_displays();
            fs::set_permissions(scratch.path(), Permissions::from_mode(0o711))?;
            for name in ["", "config", "ready.sh"] {
                chown(own.join(name), Some(NOBODY), Some(NOBODY))?;
            }
            sway.uid(NOBODY).gid(NOBODY);
        }
        session.start(sway).with_context(|| missing("sway"))?;
        let told = poll(|| fs::read_to_string(own.join("ready")).ok());
        let told =
            told.with_context(|| format!("sway did not come up: {}", session.last_words("sway")))?;
        for (name, value) in ["WAYLAND_DISPLAY", "SWAYSOCK", "DISPLAY"].iter().zip(told.lines()) {
            session.set(name, value);
        }
        let display = told.lines().next().unwrap_or_default();
        symlink(own.join(display), scratch.path().join("run").join(display))?;
        let devices = plug_in(&own.join(display))?;

        session.set("XDG_SESSION_TYPE", "wayland");
        session.set("XDG_CURRENT_DESKTOP", "sway");
        session.set("QT_QPA_PLATFORM", "wayland");
        session.mask("org.freedesktop.portal.Desktop")?;
        session.start_bus()?;
        session.start_accessibility(options.accessibility)?;
        Ok(Self { _devices: devices, session })
    }

    pub(super) fn enter(&self, command: &mut Command) {
        self.session.enter(command);
    }
}

struct Deaf;

impl<I: Proxy> Dispatch<I, ()> for Deaf {
    fn event(_: &mut Self, _: &I, _: I::Event, (): &(), _: &Connection, _: &QueueHandle<Self>) {}
}

impl Dispatch<WlRegistry, GlobalListContents> for Deaf {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: <WlRegistry as Proxy>::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

/// Gives the seat a keyboard and a mouse, as a person's has, until the result is dropped.
fn plug_in(socket: &Path) -> Result<Connection> {
    let conn = Connection::from_socket(UnixStream::connect(socket)?)?;
    let (globals, mut events) = registry_queue_init::<Deaf>(&conn)?;
    let queue = events.handle();
    let seat: WlSeat = globals.bind(&queue, 1..=1, ())?;
    let keyboards: ZwpVirtualKeyboardManagerV1 = globals.bind(&queue, 1..=1, ())?;
    let pointers: ZwlrVirtualPointerManagerV1 = globals.bind(&queue, 1..=1, ())?;
    keyboards.create_virtual_keyboard(&seat, &queue, ());
    pointers.create_virtual_pointer(Some(&seat), &queue, ());
    events.roundtrip(&mut Deaf)?;
    Ok(conn)
}
