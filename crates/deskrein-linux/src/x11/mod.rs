//! The connection to the X server.

pub(crate) mod awake;
mod capture;
mod events;
mod fence;
mod groups;
mod imminent;
mod input;
mod keyboard;
mod loans;
mod panel;
mod probes;
mod recent;
mod segment;
mod selection;
mod socket;
mod surfaces;
mod veil;
mod windows;

use std::io::ErrorKind;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub(crate) use capture::Screen;
use deskrein_core::{Code, Error, Result};
pub(crate) use keyboard::{symbol_of, symbol_of_key};
pub(crate) use panel::X11Panel;
use parking_lot::Mutex;
pub(crate) use selection::XSelection;
use socket::XConnection;
pub(crate) use socket::await_server;
pub(crate) use surfaces::programs;
use x11rb::connection::Connection;
use x11rb::cookie::{Cookie, VoidCookie};
use x11rb::errors::{ConnectError, ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::protocol::xproto::{
    AtomEnum, ClientMessageEvent, ConnectionExt, EventMask, GetPropertyReply,
};

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        AT_SPI_BUS, UTF8_STRING, WM_CHANGE_STATE, WM_DELETE_WINDOW, WM_PROTOCOLS, WM_STATE,
        _GTK_FRAME_EXTENTS, _NET_ACTIVE_WINDOW, _NET_CLIENT_LIST_STACKING, _NET_CLOSE_WINDOW,
        _NET_CURRENT_DESKTOP, _NET_DESKTOP_NAMES, _NET_FRAME_EXTENTS, _NET_MOVERESIZE_WINDOW,
        _NET_NUMBER_OF_DESKTOPS, _NET_REQUEST_FRAME_EXTENTS, _NET_SUPPORTED,
        _NET_SUPPORTING_WM_CHECK, _NET_WM_DESKTOP,
        _NET_WM_NAME, _NET_WM_PID, _NET_WM_PING, _NET_WM_STATE, _NET_WM_STATE_FULLSCREEN,
        _NET_WM_STATE_HIDDEN, _NET_WM_STATE_MAXIMIZED_HORZ, _NET_WM_STATE_MAXIMIZED_VERT,
        _NET_WM_STATE_MODAL, _NET_WM_WINDOW_TYPE, _NET_WM_WINDOW_TYPE_COMBO,
        _NET_WM_WINDOW_TYPE_DESKTOP, _NET_WM_WINDOW_TYPE_DIALOG, _NET_WM_WINDOW_TYPE_DOCK,
        _NET_WM_WINDOW_TYPE_DROPDOWN_MENU, _NET_WM_WINDOW_TYPE_MENU, _NET_WM_WINDOW_TYPE_POPUP_MENU,
        _NET_WM_WINDOW_OPACITY,
        _NET_WORKAREA, _NET_WM_STATE_ABOVE, _NET_WM_USER_TIME, _NET_WM_WINDOW_TYPE_DND,
        _NET_WM_WINDOW_TYPE_NOTIFICATION, _NET_WM_WINDOW_TYPE_SPLASH, _XKB_RULES_NAMES,
        _COMPTON_SHADOW, _DESKREIN_CAPTURE, _DESKREIN_INPUT, _DESKREIN_LOAN, _DESKREIN_OVERLAY,
    }
}

/// Our processes tell each other things through the root window, under a mask that apps have no use
/// for there.
const ANNOUNCEMENTS: EventMask = EventMask::VISIBILITY_CHANGE;

const NO_DISPLAY: &str = "There is no display: DISPLAY is not set. Start deskrein inside the desktop \
    session, or pass DISPLAY, XAUTHORITY and DBUS_SESSION_BUS_ADDRESS in the client's settings.";
const SILENT: &str = "The X server does not answer. It may be frozen, or grabbed by an app that is \
    stopped: continue or end that app.";

/// One X server. Clones share the connections.
#[derive(Clone)]
pub(crate) struct X11(Arc<Server>);

pub(crate) struct Server {
    conn: XConnection,
    screen: usize,
    root: u32,
    atoms: Atoms,
    events: Arc<events::Events>,
    /// The selection that a compositor owns.
    compositor: u32,
    /// Whether the X server has the Composite extension.
    composite: OnceLock<bool>,
    /// Whether a window answers pings, and which top-level window the one with the focus is in.
    pingable: recent::Recent<()>,
    focus_top: recent::Recent<u32>,
    /// The window and number of a ping that goes out together with the next event.
    next_mark: Mutex<Option<(u32, u32)>>,
    /// The number to send for each meaning of a button, as of the start of the last action.
    buttons: Mutex<Option<[u8; 7]>>,
    /// The window that was clicked last, its process, and whether that runs GTK 4.
    last_toolkit: Mutex<Option<(deskrein_core::WindowId, u32, bool)>>,
}

impl Deref for X11 {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

/// Turns the failure of a request into one of a call.
trait OrBroken<T> {
    fn or_broken(self) -> Result<T>;
}

impl<T, E: Into<ReplyOrIdError>> OrBroken<T> for std::result::Result<T, E> {
    fn or_broken(self) -> Result<T> {
        self.map_err(|cause| match cause.into() {
            ReplyOrIdError::ConnectionError(ConnectionError::UnsupportedExtension) => {
                Error::unsupported(
                    "The X server lacks an extension that this needs: XTEST, XKB or RandR.",
                )
            }
            ReplyOrIdError::ConnectionError(ConnectionError::IoError(cause))
                if cause.kind() == ErrorKind::TimedOut =>
            {
                Error::new(Code::Timeout, SILENT)
            }
            ReplyOrIdError::X11Error(refusal) => {
                let (request, kind) =
                    (refusal.request_name.unwrap_or("a request"), refusal.error_kind);
                Error::new(Code::ActionFailed, format!("The X server refused {request}: {kind:?}."))
            }
            other => Error::new(
                Code::DriverDead,
                format!("The connection to the X server broke: {other}."),
            ),
        })
    }
}

/// The reply to a request about a window, or `None` if that window has gone meanwhile.
fn unless_gone<T>(reply: std::result::Result<T, ReplyError>) -> Result<Option<T>> {
    match reply {
        Err(ReplyError::X11Error(_)) => Ok(None),
        other => other.map(Some).or_broken(),
    }
}

/// A property that has been asked for. Asking for many before reading any saves the round trips.
struct Property<'a>(Cookie<'a, XConnection, GetPropertyReply>);

impl Property<'_> {
    fn numbers(self) -> Result<Vec<u32>> {
        let reply = unless_gone(self.0.reply())?;
        Ok(reply.and_then(|reply| Some(reply.value32()?.collect())).unwrap_or_default())
    }

    fn number(self) -> Result<Option<u32>> {
        Ok(self.numbers()?.first().copied())
    }

    /// Old apps set Latin-1, and many label UTF-8 as that.
    fn text(self) -> Result<String> {
        let bytes = unless_gone(self.0.reply())?.map(|reply| reply.value).unwrap_or_default();
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|e| e.as_bytes().iter().copied().map(char::from).collect()))
    }
}

pub(crate) fn open_display() -> Result<(XConnection, usize)> {
    socket::connect().map_err(|cause| {
        let name = std::env::var("DISPLAY").unwrap_or_default();
        let message = match cause {
            _ if name.is_empty() => NO_DISPLAY.into(),
            ConnectError::IoError(cause) if cause.kind() == ErrorKind::TimedOut => SILENT.into(),
            _ => {
                format!("Cannot open the X display {name}: {cause}. Check DISPLAY and XAUTHORITY.")
            }
        };
        Error::new(Code::DesktopUnavailable, message)
    })
}

/// A connection for a thread that waits for events on it.
fn open_for_events() -> Result<(XConnection, usize)> {
    open_display().inspect(|(conn, _)| conn.stream().lift_deadline())
}

/// Whether `window` is part of the indicator of some control host.
fn is_overlay(conn: &XConnection, atoms: &Atoms, window: u32) -> bool {
    let asked = conn.get_property(false, window, atoms._DESKREIN_OVERLAY, AtomEnum::ANY, 0, 1);
    asked.is_ok_and(|asked| asked.reply().is_ok_and(|marker| marker.value_len > 0))
}

impl X11 {
    pub fn connect() -> Result<Self> {
        let (conn, screen) = open_display()?;
        let root = conn.setup().roots[screen].root;
        let atoms = Atoms::new(&conn).or_broken()?.reply().or_broken()?;
        let events = events::Events::start(open_display()?.0, root, atoms)?;
        let compositor = conn.intern_atom(false, format!("_NET_WM_CM_S{screen}").as_bytes());
        let (compositor, composite) =
            (compositor.or_broken()?.reply().or_broken()?.atom, OnceLock::new());
        let (pingable, focus_top, next_mark, buttons, last_toolkit) = Default::default();
        let server = Server {
            conn,
            screen,
            root,
            atoms,
            events,
            compositor,
            composite,
            pingable,
            focus_top,
            next_mark,
            buttons,
            last_toolkit,
        };
        Ok(Self(Arc::new(server)))
    }
}

impl Server {
    fn property(&self, window: u32, name: impl Into<u32>) -> Result<Property<'_>> {
        self.conn
            .get_property(false, window, name, AtomEnum::ANY, 0, 1 << 16)
            .map(Property)
            .or_broken()
    }

    /// Tells those who listen for [`ANNOUNCEMENTS`], in order with our other requests.
    fn announce(&self, topic: u32, data: [u32; 5]) -> Result<()> {
        let message = ClientMessageEvent::new(32, self.root, topic, data);
        let sent = self.conn.send_event(false, self.root, ANNOUNCEMENTS, message);
        sent.or_broken().map(|sent| sent.ignore_error())
    }

    /// Sends an EWMH request about `window` to the window manager.
    fn ask_manager(&self, window: u32, request: u32, data: [u32; 5]) -> Result<()> {
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        let message = ClientMessageEvent::new(32, window, request, data);
        self.conn.send_event(false, self.root, mask, message).or_broken()?.check().or_broken()
    }

    /// Sends an ICCCM message to the app of `window`. False if the window has gone.
    fn tell_app(&self, window: u32, data: [u32; 5]) -> Result<bool> {
        Ok(unless_gone(self.post_to_app(window, data)?.check())?.is_some())
    }

    fn post_to_app(&self, window: u32, data: [u32; 5]) -> Result<VoidCookie<'_, XConnection>> {
        let message = ClientMessageEvent::new(32, window, self.atoms.WM_PROTOCOLS, data);
        self.conn.send_event(false, window, EventMask::NO_EVENT, message).or_broken()
    }

    fn manager_supports(&self, feature: u32) -> Result<bool> {
        Ok(self.property(self.root, self.atoms._NET_SUPPORTED)?.numbers()?.contains(&feature))
    }
}
