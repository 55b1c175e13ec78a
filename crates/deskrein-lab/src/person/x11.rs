//! The person on a private X11 desktop.

use std::io::IoSlice;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};
use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::xinput::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt, ImageFormat, MapState};
use x11rb::protocol::xtest::{self, ConnectionExt as _};
use x11rb::rust_connection::{DefaultStream, RustConnection};

use crate::Desktop;

const ALIVE: &str = "an answer from the X server";
/// From the lower right corner of a prompt to the middles of its buttons, at 96 DPI.
const PROMPT_BUTTONS: [[i32; 2]; 2] = [[-206, -41], [-82, -41]];

/// Xvfb's own keyboard and mouse, and the number of XInput's first event.
struct Devices {
    keyboard: u8,
    mouse: u8,
    first_event: u8,
}

pub(super) struct Body {
    conn: RustConnection,
    root: u32,
    devices: Option<Devices>,
}

impl Body {
    pub fn new(desktop: &Desktop, remote: bool) -> Self {
        Self::connect(desktop, remote).expect("a connection to the desktop's X server")
    }

    fn connect(desktop: &Desktop, remote: bool) -> Result<Self> {
        let command = desktop.command("true");
        let variable = |name| command.get_envs().find(|(own, _)| *own == name)?.1?.to_str();
        let display = variable("DISPLAY").context("DISPLAY")?.trim_start_matches(':');
        let authority = std::fs::read(variable("XAUTHORITY").context("XAUTHORITY")?)?;
        let cookie = authority.last_chunk::<16>().context("a cookie")?.to_vec();
        let socket = UnixStream::connect(format!("/tmp/.X11-unix/X{display}"))?;
        let (stream, _) = DefaultStream::from_unix_stream(socket)?;
        let scheme = b"MIT-MAGIC-COOKIE-1".to_vec();
        let conn = RustConnection::connect_to_stream_with_auth_info(stream, 0, scheme, cookie)?;

        conn.xinput_xi_query_version(2, 2)?.reply()?;
        let all = conn.xinput_xi_query_device(0u16)?.reply()?.infos;
        let device = |name: &'static str| {
            all.iter()
                .find(|it| it.name == name.as_bytes())
                .map(|it| it.deviceid as u8)
                .context(name)
        };
        let extension = conn.extension_information(xinput::X11_EXTENSION_NAME)?;
        let devices = Devices {
            keyboard: device("Xvfb keyboard")?,
            mouse: device("Xvfb mouse")?,
            first_event: extension.context("XInput")?.first_event,
        };
        Ok(Self { root: conn.setup().roots[0].root, conn, devices: (!remote).then_some(devices) })
    }

    /// Sends the core event `kind`, or its twin on the device that `device` picks.
    fn fake(&self, kind: u8, detail: u8, [x, y]: [i16; 2], device: fn(&Devices) -> u8) {
        let (kind, device) = match &self.devices {
            // XInput has the same five events in the same order, from its second on.
            Some(own) => (own.first_event + 1 + kind - xproto::KEY_PRESS_EVENT, device(own)),
            None => (kind, 0),
        };
        let sent = self.conn.xtest_fake_input(kind, detail, 0, self.root, x, y, device);
        sent.expect(ALIVE).check().expect(ALIVE);
    }

    pub fn key(&self, code: u8, down: bool) {
        self.fake(xproto::KEY_RELEASE_EVENT - u8::from(down), code, [0; 2], |own| own.keyboard);
    }

    pub fn button(&self, index: usize, down: bool) {
        let kind = xproto::BUTTON_RELEASE_EVENT - u8::from(down);
        self.fake(kind, index as u8 + 1, [0; 2], |own| own.mouse);
    }

    /// Xvfb's mouse has no wheel, so this is XTEST's.
    pub fn wheel(&self) {
        for kind in [xproto::BUTTON_PRESS_EVENT, xproto::BUTTON_RELEASE_EVENT] {
            let sent = self.conn.xtest_fake_input(kind, 5, 0, self.root, 0, 0, 0);
            sent.expect(ALIVE).check().expect(ALIVE);
        }
    }

    pub fn move_to(&self, x: i32, y: i32) {
        let Some(own) = &self.devices else {
            return self.fake(xproto::MOTION_NOTIFY_EVENT, 0, [x as i16, y as i16], |_| 0);
        };
        // A device's move is two events in one request, which x11rb has no function for.
        let extension = self.conn.extension_information(xtest::X11_EXTENSION_NAME).expect(ALIVE);
        let mut request = [0; 68];
        request[..2].copy_from_slice(&[extension.expect("XTEST").major_opcode, 2]);
        request[2..4].copy_from_slice(&17u16.to_ne_bytes());
        let (motion, valuators) = request[4..].split_at_mut(32);
        motion[0] = own.first_event + xinput::DEVICE_MOTION_NOTIFY_EVENT;
        motion[31] = own.mouse | 0x80;
        valuators[..8].copy_from_slice(&[own.first_event, own.mouse, 0, 0, 0, 0, 2, 0]);
        valuators[8..12].copy_from_slice(&x.to_ne_bytes());
        valuators[12..16].copy_from_slice(&y.to_ne_bytes());
        let sent = self.conn.send_request_without_reply(&[IoSlice::new(&request)], Vec::new());
        sent.expect(ALIVE).check().expect(ALIVE);
    }

    pub fn pointer(&self) -> [i32; 2] {
        let pointer = self.conn.query_pointer(self.root).expect(ALIVE).reply().expect(ALIVE);
        [pointer.root_x.into(), pointer.root_y.into()]
    }

    pub fn held(&self) -> (Vec<u8>, [bool; 3]) {
        let keys = self.conn.query_keymap().expect(ALIVE).reply().expect(ALIVE).keys;
        let mask = self.conn.query_pointer(self.root).expect(ALIVE).reply().expect(ALIVE).mask;
        let down = |code: &u8| keys[usize::from(code / 8)] >> (code % 8) & 1 == 1;
        ((0..=255).filter(down).collect(), [8, 9, 10].map(|bit| u16::from(mask) >> bit & 1 == 1))
    }

    pub fn screen(&self) -> (u32, u32, Vec<u8>) {
        let size = self.conn.get_geometry(self.root).expect(ALIVE).reply().expect(ALIVE);
        let (format, width, height) = (ImageFormat::Z_PIXMAP, size.width, size.height);
        let image = self.conn.get_image(format, self.root, 0, 0, width, height, !0).expect(ALIVE);
        (width.into(), height.into(), image.reply().expect(ALIVE).data)
    }

    /// The open prompt's window, and the middles of its buttons.
    pub fn prompt(&self) -> Option<(u64, [[i32; 2]; 2])> {
        let conn = &self.conn;
        let property = |window, name: u32| {
            conn.get_property(false, window, name, AtomEnum::ANY, 0, 4096).ok()?.reply().ok()
        };
        let list = conn.intern_atom(false, b"_NET_CLIENT_LIST").ok()?.reply().ok()?.atom;
        let window = property(self.root, list)?.value32()?.find(|&window| {
            property(window, AtomEnum::WM_CLASS.into())
                .is_some_and(|class| class.value.starts_with(b"deskrein-prompt\0"))
        })?;
        let state = conn.get_window_attributes(window).ok()?.reply().ok()?.map_state;
        let size = conn.get_geometry(window).ok()?.reply().ok()?;
        let corner =
            conn.translate_coordinates(window, self.root, size.width as i16, size.height as i16);
        let corner = corner.ok()?.reply().ok().filter(|_| state == MapState::VIEWABLE)?;
        let (x, y) = (i32::from(corner.dst_x), i32::from(corner.dst_y));
        Some((window.into(), PROMPT_BUTTONS.map(|[dx, dy]| [x + dx, y + dy])))
    }
}
