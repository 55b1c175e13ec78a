//! Input over libei's protocol, which newer portals offer in place of their own calls.

use std::fs::File;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Error, Point, Press, Rect, Result, Signal};
use parking_lot::Mutex;
use reis::ei::button::ButtonState;
use reis::ei::handshake::ContextType;
use reis::ei::keyboard::KeyState;
use reis::event::{Device, DeviceCapability, EiEvent, EiEventConverter};
use reis::{PendingRequestResult, ei};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::time::{ClockId, clock_gettime};

use super::input::{Event, NUDGE, steps};
use super::layout::Locks;

const PATIENCE: Duration = Duration::from_secs(4);
/// One notch of a wheel.
const NOTCH: i32 = 120;
const LARGEST_KEYMAP: u32 = 4 << 20;

/// What the compositor has told.
#[derive(Default)]
struct Told {
    connection: Option<reis::event::Connection>,
    /// Those that take events now.
    devices: Vec<Device>,
    locks: Option<Locks>,
    /// How many round trips were begun, and how many have ended.
    trips: (u64, u64),
    lost: bool,
}

pub(super) struct Ei {
    socket: UnixStream,
    told: Arc<Mutex<Told>>,
    news: Signal,
}

/// Follows the compositor's events until the connection ends.
fn listen(context: &ei::Context, told: &Mutex<Told>, news: &Signal) -> Option<()> {
    let greeting = reis::handshake::ei_handshake_blocking(context, "deskrein", ContextType::Sender);
    let mut converter = EiEventConverter::new(context, greeting.ok()?);
    told.lock().connection = Some(converter.connection().clone());
    let mut sequence = 0;
    loop {
        let mut told = told.lock();
        while let Some(pending) = context.pending_event() {
            match pending {
                PendingRequestResult::Request(ei::Event::Callback(..)) => told.trips.1 += 1,
                PendingRequestResult::Request(event) => converter.handle_event(event).ok()?,
                PendingRequestResult::InvalidObject(_) => {}
                PendingRequestResult::ParseError(_) => return None,
            }
        }
        while let Some(event) = converter.next_event() {
            match event {
                EiEvent::Disconnected(_) => return None,
                EiEvent::SeatAdded(added) => added.seat.bind_capabilities(
                    DeviceCapability::PointerAbsolute
                        | DeviceCapability::Button
                        | DeviceCapability::Scroll
                        | DeviceCapability::Keyboard,
                ),
                EiEvent::DeviceResumed(resumed) => {
                    sequence += 1;
                    resumed.device.device().start_emulating(resumed.serial, sequence);
                    told.devices.push(resumed.device);
                }
                EiEvent::DevicePaused(paused) => told.devices.retain(|it| *it != paused.device),
                EiEvent::DeviceRemoved(gone) => told.devices.retain(|it| *it != gone.device),
                EiEvent::KeyboardModifiers(now) => {
                    told.locks = Some(Locks { modifiers: now.locked, group: Some(now.group) });
                }
                _ => {}
            }
        }
        let _ = context.flush();
        drop(told);
        news.raise();
        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(context, PollFlags::IN)], None))
            .ok()?;
        context.read().ok()?;
    }
}

fn covers(device: &Device, point: Point) -> bool {
    device.regions().iter().any(|it| {
        Rect::sized(it.x as i32, it.y as i32, it.width as i32, it.height as i32).contains(point)
    })
}

impl Ei {
    pub fn start(socket: OwnedFd) -> Result<Self> {
        let (socket, told, news) =
            (UnixStream::from(socket), Arc::<Mutex<Told>>::default(), Signal::default());
        let (shared, raised) = (told.clone(), news.clone());
        let start = || {
            let context = ei::Context::new(socket.try_clone()?)?;
            std::thread::Builder::new().name("libei".into()).spawn(move || {
                listen(&context, &shared, &raised);
                shared.lock().lost = true;
                raised.raise();
            })
        };
        start().map_err(|cause| Error::io("connect to the compositor's input", &cause))?;
        Ok(Self { socket, told, news })
    }

    pub fn is_lost(&self) -> bool {
        self.told.lock().lost
    }

    /// Waits until `look` gives something; `None` if that takes too long.
    fn wait<T>(&self, mut look: impl FnMut(&mut Told) -> Option<T>) -> Result<Option<T>> {
        let until = Instant::now() + PATIENCE;
        loop {
            let (seen, mut told) = (self.news.count(), self.told.lock());
            if told.lost {
                return Err(super::input::stopped());
            } else if let Some(found) = look(&mut told) {
                return Ok(Some(found));
            }
            drop(told);
            if !self.news.wait(seen, until, &Cancel::default())? {
                return Ok(None);
            }
        }
    }

    /// Waits until the compositor has dealt with all that was sent, and we with its answers.
    pub fn catch_up(&self) -> Result<()> {
        let begun = self.wait(|told| {
            let connection = told.connection.as_ref()?;
            connection.connection().sync(1);
            let _ = connection.flush();
            told.trips.0 += 1;
            Some(told.trips.0)
        })?;
        let ended = self.wait(|told| (told.trips.1 >= begun?).then_some(()))?;
        ended.ok_or_else(|| Error::new(Code::Timeout, "The compositor does not take input."))
    }

    /// The keyboard's map as XKB text, and its locks if the compositor tells them.
    pub fn keyboard(&self) -> Result<(Option<String>, Option<Locks>)> {
        self.catch_up()?;
        let is_keyboard = |device: &&Device| device.has_capability(DeviceCapability::Keyboard);
        let keyboard = self.wait(|told| told.devices.iter().find(is_keyboard).cloned())?;
        let text = keyboard.and_then(|keyboard| {
            let keymap = keyboard.keymap()?;
            let mut bytes = vec![0; keymap.size.min(LARGEST_KEYMAP) as usize];
            File::from(keymap.fd.try_clone().ok()?).read_exact_at(&mut bytes, 0).ok()?;
            Some(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
        });
        Ok((text, self.told.lock().locks))
    }

    /// Sends `event`. Buttons and the wheel belong to the device that covers `pointer`.
    pub fn send(&self, event: Event, pointer: Option<Point>) -> Result<()> {
        let attempt = |device: &Device| {
            let here = || pointer.filter(|point| covers(device, *point));
            match event {
                Event::Move(point) => {
                    let pointer = device.interface::<ei::PointerAbsolute>();
                    pointer
                        .filter(|_| covers(device, point))?
                        .motion_absolute(point.x as f32, point.y as f32);
                }
                Event::Button(code, press) => {
                    let down = press == Press::Down;
                    let state = if down { ButtonState::Press } else { ButtonState::Released };
                    here().and(device.interface::<ei::Button>())?.button(code, state);
                }
                Event::Wheel(direction) => {
                    let [x, y] = steps(direction).map(|step| step * NOTCH);
                    here().and(device.interface::<ei::Scroll>())?.scroll_discrete(x, y);
                }
                Event::Nudge(direction) => {
                    let [x, y] = steps(direction).map(|step| step as f32 * NUDGE);
                    here().and(device.interface::<ei::Scroll>())?.scroll(x, y);
                }
                Event::Key(code, press) => {
                    let down = press == Press::Down;
                    let state = if down { KeyState::Press } else { KeyState::Released };
                    device.interface::<ei::Keyboard>()?.key(code, state);
                }
                Event::Symbol(..) => return None,
            }
            Some(())
        };
        let sent = self.wait(|told| {
            let connection = told.connection.as_ref()?;
            let device = told.devices.iter().find(|device| attempt(device).is_some())?;
            let now = clock_gettime(ClockId::Monotonic);
            let micros = now.tv_sec as u64 * 1_000_000 + now.tv_nsec as u64 / 1000;
            device.device().frame(connection.serial(), micros);
            // What the socket does not take now goes with the next round trip.
            let _ = connection.flush();
            Some(())
        })?;
        let message = "The compositor offers no device for this input, or has paused it.";
        sent.ok_or_else(|| Error::new(Code::DesktopUnavailable, message))
    }
}

impl Drop for Ei {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
