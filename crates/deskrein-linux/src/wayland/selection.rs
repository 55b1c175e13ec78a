//! The clipboard by wlr-data-control, which needs neither a window nor the focus.

use std::io::{PipeReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::backend::RawFormat;
use deskrein_core::{Cancel, Code, Error, Result, Signal};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wayland_client::protocol::wl_seat::WlSeat;
use wayland_client::{Connection, Dispatch, Proxy, event_created_child};
use wayland_protocols_wlr::data_control::v1::client::zwlr_data_control_device_v1::{
    self as device, ZwlrDataControlDeviceV1 as Device,
};
use wayland_protocols_wlr::data_control::v1::client::zwlr_data_control_manager_v1::ZwlrDataControlManagerV1;
use wayland_protocols_wlr::data_control::v1::client::zwlr_data_control_offer_v1::{
    self as offer, ZwlrDataControlOfferV1 as Offer,
};
use wayland_protocols_wlr::data_control::v1::client::zwlr_data_control_source_v1::{
    self as source, ZwlrDataControlSourceV1 as Source,
};

use super::client::{Client, Events, PATIENCE, Queue, ignore, on};
use crate::clipboard::{Selection, too_large};

/// How often a wait for the clipboard's owner looks whether its call was cancelled.
const TICK: Duration = Duration::from_millis(100);
/// X11's words about a selection, which XWayland and toolkits pass on as if they were formats.
const NO_FORMATS: [&str; 5] = ["TARGETS", "MULTIPLE", "SAVE_TARGETS", "TIMESTAMP", "DELETE"];

pub(crate) struct DataControl {
    client: Client,
    /// Made on first use.
    device: Mutex<Option<(ZwlrDataControlManagerV1, Device)>>,
    /// Our last offer. It is destroyed when another app copies.
    source: Mutex<Option<Source>>,
}

/// What the clipboard holds.
#[derive(Default)]
struct Current(Mutex<Option<Offer>>);

#[derive(Default)]
struct Formats(Mutex<Vec<String>>);

impl Dispatch<Device, Current> for Events {
    fn event(
        _: &mut Self,
        _: &Device,
        event: device::Event,
        current: &Current,
        _: &Connection,
        _: &Queue,
    ) {
        if let device::Event::Selection { id } = event
            && let Some(old) = std::mem::replace(&mut *current.0.lock(), id)
        {
            old.destroy();
        }
    }

    event_created_child!(Events, Device, [device::EVT_DATA_OFFER_OPCODE => (Offer, Formats::default())]);
}

impl Dispatch<Offer, Formats> for Events {
    fn event(
        _: &mut Self,
        _: &Offer,
        event: offer::Event,
        formats: &Formats,
        _: &Connection,
        _: &Queue,
    ) {
        if let offer::Event::Offer { mime_type } = event {
            formats.0.lock().push(mime_type);
        }
    }
}

fn is_ready(fd: &impl AsFd, flags: PollFlags, patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).unwrap_or_default();
    poll(&mut [PollFd::new(fd, flags)], Some(&patience)).is_ok_and(|ready| ready > 0)
}

/// Writes `bytes` to an app that pastes. False if it stopped reading.
fn serve(fd: OwnedFd, mut bytes: &[u8]) -> bool {
    let _ = rustix::io::ioctl_fionbio(&fd, true);
    let mut pipe = std::fs::File::from(fd);
    while !bytes.is_empty() && is_ready(&pipe, PollFlags::OUT, 8 * PATIENCE) {
        match pipe.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(cause) if cause.kind() == std::io::ErrorKind::WouldBlock => {}
            Err(_) => break,
        }
    }
    bytes.is_empty()
}

fn receive(mut pipe: PipeReader, most: usize, cancel: &Cancel) -> Result<Vec<u8>> {
    let (mut bytes, mut part) = (Vec::new(), vec![0; 64 << 10]);
    let (mut heard, end) = (Instant::now(), Instant::now() + 8 * PATIENCE);
    while heard.elapsed() < PATIENCE && Instant::now() < end {
        cancel.check()?;
        if is_ready(&pipe, PollFlags::IN, TICK) {
            match pipe.read(&mut part).map_err(|cause| Error::io("read the clipboard", &cause))? {
                0 => return Ok(bytes),
                length if bytes.len() + length > most => return Err(too_large()),
                length => bytes.extend_from_slice(&part[..length]),
            }
            heard = Instant::now();
        }
    }
    let message = "The app that holds the clipboard does not answer. Copy something else.";
    Err(Error::new(Code::Timeout, message))
}

impl DataControl {
    pub fn new(client: Client) -> Self {
        Self { client, device: Mutex::default(), source: Mutex::default() }
    }

    fn device(&self) -> Result<(ZwlrDataControlManagerV1, Device)> {
        let mut made = self.device.lock();
        if let Some(both) = &*made {
            return Ok(both.clone());
        }
        let manager: ZwlrDataControlManagerV1 = self.client.bind(1, ignore())?;
        let seat: WlSeat = self.client.bind(1, ignore())?;
        let device = manager.get_data_device(&seat, self.client.queue(), Current::default());
        Ok(made.insert((manager, device)).clone())
    }

    fn current(&self) -> Result<Option<Offer>> {
        let (_, device) = self.device()?;
        self.client.sync()?;
        Ok(device.data::<Current>().and_then(|current| current.0.lock().clone()))
    }
}

impl Selection for DataControl {
    fn formats(&self, _: &Cancel) -> Result<Vec<String>> {
        let offer = self.current()?;
        let formats = offer.and_then(|offer| Some(offer.data::<Formats>()?.0.lock().clone()));
        Ok(formats.into_iter().flatten().filter(|name| !NO_FORMATS.contains(&&**name)).collect())
    }

    fn read(&self, format: &str, most: usize, cancel: &Cancel) -> Result<Option<RawFormat>> {
        let Some(offer) = self.current()? else { return Ok(None) };
        let (ours, theirs) = std::io::pipe().map_err(|cause| Error::io("make a pipe", &cause))?;
        offer.receive(format.into(), theirs.as_fd());
        drop(theirs);
        self.client.sync()?;
        // The request goes nowhere if another app has copied meanwhile.
        let was_asked = offer.is_alive();
        let bytes = receive(ours, most, cancel)?;
        Ok((was_asked || !bytes.is_empty()).then(|| RawFormat {
            name: format.into(),
            detail: 0,
            bytes,
        }))
    }

    fn offer(&self, formats: Vec<RawFormat>, fetched: Signal) -> Result<()> {
        let ((manager, device), formats) = (self.device()?, Arc::new(formats));
        let served = formats.clone();
        let answer = on(move |own: &Source, event, _| match event {
            source::Event::Send { mime_type, fd } => {
                let (formats, fetched) = (served.clone(), fetched.clone());
                let _ = std::thread::Builder::new().name("clipboard".into()).spawn(move || {
                    let asked = formats.iter().find(|format| format.name == mime_type);
                    if asked.is_some_and(|format| serve(fd, &format.bytes)) {
                        fetched.raise();
                    }
                });
            }
            source::Event::Cancelled => own.destroy(),
            _ => {}
        });
        let source =
            (!formats.is_empty()).then(|| manager.create_data_source(self.client.queue(), answer));
        if let Some(source) = &source {
            formats.iter().for_each(|format| source.offer(format.name.clone()));
        }
        device.set_selection(source.as_ref());
        *self.source.lock() = source;
        self.client.sync()
    }

    fn is_ours(&self) -> Result<bool> {
        self.client.sync()?;
        Ok(self.source.lock().as_ref().is_some_and(Proxy::is_alive))
    }
}
