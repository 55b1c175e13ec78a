//! Keeping the indicator out of captures where Windows does not: the capture asks each control host
//! to hide it, and waits until the screen shows that.

use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Point};
use deskrein_panel::Probe;
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Dwm::DwmFlush;
use windows::Win32::UI::WindowsAndMessaging::{GetPropW, SetPropW, WM_NULL};
use windows::core::{PCWSTR, w};

use super::pump::WM_OWN;
use crate::system::hwnd::Hwnd;

/// The classes of the hidden window that takes the messages below, and of the indicator's windows.
pub const HOST: &str = "deskrein-indicator-host-1";
pub const LAYER: &str = "deskrein-indicator";
pub const WM_VEIL: u32 = WM_OWN;
pub const WM_UNVEIL: u32 = WM_OWN + 1;

const CAPTURED: PCWSTR = w!("deskrein-captured");
const PROBE_PLACE: PCWSTR = w!("deskrein-probe-place");
const PROBE_COLOUR: PCWSTR = w!("deskrein-probe-colour");
/// How long a host gets to answer, and then the screen to show what was beneath.
const PATIENCE: Duration = Duration::from_millis(500);
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);

fn set(window: Hwnd, name: PCWSTR, value: u32) {
    // SAFETY: the name is static, and the value is never used as a handle.
    let _ = unsafe { SetPropW(window.raw(), name, Some(HANDLE(value as usize as _))) };
}

fn get(window: Hwnd, name: PCWSTR) -> u32 {
    // SAFETY: the name is static.
    unsafe { GetPropW(window.raw(), name) }.0 as usize as u32
}

/// Says that the layers of `host` show in captures.
pub fn mark_as_captured(host: Hwnd) {
    set(host, CAPTURED, 1);
}

pub fn set_probe(layer: Hwnd, probe: Option<Probe>) {
    set(layer, PROBE_PLACE, probe.map_or(0, |it| (it.at.x << 16 | it.at.y) as u32));
    set(layer, PROBE_COLOUR, probe.map_or(0, |it| it.colour));
}

fn probe(layer: Hwnd) -> Option<Probe> {
    let (corner, place) = (layer.outer().origin(), get(layer, PROBE_PLACE) as i32);
    let at = Point::new(corner.x + (place >> 16), corner.y + (place & 0xffff));
    Some(Probe { at, colour: get(layer, PROBE_COLOUR) }).filter(|it| it.colour != 0)
}

/// The probes of the two layers of `host` that it hides last, or hid last. Reading a pixel of the
/// screen takes a frame, so not all are looked at.
fn last_probes(host: Hwnd) -> Vec<Probe> {
    let mut layers = Hwnd::of_class(LAYER);
    layers.retain(|layer| layer.thread() == host.thread());
    layers.sort_by_cached_key(|layer| !layer.is_visible());
    layers.into_iter().filter_map(probe).take(2).collect()
}

/// No indicator that would show in a capture is on the screen until this is dropped.
pub struct Veil {
    hosts: Vec<Hwnd>,
    /// Whether one was there a moment ago.
    pub was_needed: bool,
}

impl Veil {
    /// `pixel` reads the screen, as `0xRRGGBB`.
    pub fn draw(pixel: impl Fn(Point) -> Option<u32>) -> Self {
        let mut hosts = Hwnd::of_class(HOST);
        hosts.retain(|host| get(*host, CAPTURED) != 0);
        let mut probes = Vec::new();
        for &host in &hosts {
            let last = last_probes(host);
            // SAFETY: the message carries nothing. The answer says whether anything had to go.
            if unsafe { host.send(WM_VEIL, 0, 0, PATIENCE) }.is_ok_and(|answer| answer != 0) {
                probes.extend(last);
            }
        }
        let (until, was_needed) = (Instant::now() + PATIENCE, !probes.is_empty());
        while !probes.is_empty() && Instant::now() < until {
            // SAFETY: takes no pointer. It returns with the next frame, but at once under Wine.
            let _ = unsafe { DwmFlush() };
            probes.retain(|probe| pixel(probe.at) == Some(probe.colour));
            if !probes.is_empty() {
                let _ = Cancel::default().pause(BETWEEN_LOOKS);
            }
        }
        Self { hosts, was_needed }
    }
}

impl Drop for Veil {
    fn drop(&mut self) {
        self.hosts.iter().for_each(|host| drop(host.post(WM_UNVEIL, 0, 0)));
    }
}

/// Wine raises a window on the screen only if no other is above it, the indicator included. So
/// there the indicator is hidden until the window has dealt with what it was asked meanwhile.
pub struct Restacking {
    window: Hwnd,
    _veil: Veil,
}

impl Restacking {
    pub fn of(window: Hwnd) -> Option<Self> {
        crate::system::is_wine().then(|| Self { window, _veil: Veil::draw(|_| None) })
    }
}

impl Drop for Restacking {
    fn drop(&mut self) {
        // SAFETY: the message carries nothing.
        let _ = unsafe { self.window.send(WM_NULL, 0, 0, PATIENCE) };
    }
}
