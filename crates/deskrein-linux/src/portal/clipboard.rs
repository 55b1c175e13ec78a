//! The clipboard of a remote-desktop session, or XWayland's where the portal has none.

use std::io::ErrorKind::WouldBlock;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use deskrein_core::backend::RawFormat;
use deskrein_core::{Cancel, Code, Error, Result, Signal};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::net::unix::pipe;
use tokio::time::timeout;
use zbus::MessageStream;
use zbus::zvariant::{OwnedObjectPath, Value};

use super::Desktop;
use super::bus::{Options, Portal, Results, body, result, run};
use super::session::Session;
use crate::clipboard::{Selection, too_large};
use crate::x11::XSelection;

/// How long the other end of a transfer may stay silent.
const PATIENCE: Duration = Duration::from_secs(4);
/// What to try while the portal has not yet told the formats of the content.
const USUAL: [&str; 4] = ["text/plain;charset=utf-8", "text/html", "image/png", "text/uri-list"];

#[derive(Default)]
struct Content {
    formats: Option<Vec<String>>,
    is_ours: bool,
    offered: Vec<Arc<RawFormat>>,
    fetched: Signal,
}

/// What a session knows of the clipboard.
#[derive(Default)]
pub(super) struct Shared {
    content: Mutex<Content>,
    changed: Signal,
}

impl Shared {
    /// Asks for the clipboard to be part of a session that is yet to start.
    pub async fn request(portal: &Portal, handle: &OwnedObjectPath) -> Option<Arc<Self>> {
        portal.call("Clipboard", "RequestClipboard", &(handle, Options::new())).await.ok()?;
        let (shared, signals) = (Arc::<Self>::default(), portal.signals("Clipboard").await.ok()?);
        tokio::spawn(shared.clone().follow(portal.clone(), signals));
        Some(shared)
    }

    pub fn is_ours(&self) -> bool {
        self.content.lock().is_ours
    }

    fn offered(&self, format: &str) -> Option<Arc<RawFormat>> {
        self.content.lock().offered.iter().find(|it| it.name == format).cloned()
    }

    async fn follow(self: Arc<Self>, portal: Portal, mut signals: MessageStream) {
        while let Some(Ok(signal)) = signals.next().await {
            if let Some((_, now)) = body::<(OwnedObjectPath, Results)>(&signal) {
                // GNOME wraps the list in a structure.
                let wrapped = || result::<(Vec<String>,)>(&now, "mime_types").map(|it| it.0);
                let mut content = self.content.lock();
                content.formats =
                    Some(result(&now, "mime_types").or_else(wrapped).unwrap_or_default());
                content.is_ours = result(&now, "session_is_owner") == Some(true);
                self.changed.raise();
            } else if let Some((handle, format, serial)) =
                body::<(OwnedObjectPath, String, u32)>(&signal)
            {
                let (portal, wanted) = (portal.clone(), self.offered(&format));
                let fetched = self.content.lock().fetched.clone();
                tokio::spawn(async move {
                    let mut done = false;
                    if let Some(wanted) = wanted
                        && let Ok(to) =
                            portal.open("Clipboard", "SelectionWrite", &(&handle, serial)).await
                    {
                        done = write(to, &wanted.bytes).await.is_some();
                    }
                    let _ = portal
                        .call("Clipboard", "SelectionWriteDone", &(&handle, serial, done))
                        .await;
                    if done {
                        fetched.raise();
                    }
                });
            }
        }
    }
}

async fn write(to: OwnedFd, mut bytes: &[u8]) -> Option<()> {
    let to = pipe::Sender::from_owned_fd(to).ok()?;
    while !bytes.is_empty() {
        timeout(PATIENCE, to.writable()).await.ok()?.ok()?;
        match to.try_write(bytes) {
            Err(cause) if cause.kind() == WouldBlock => {}
            written => bytes = &bytes[written.ok()?..],
        }
    }
    Some(())
}

async fn read(from: OwnedFd, most: usize, cancel: &Cancel) -> Result<Vec<u8>> {
    let failed = |cause| Error::io("read the clipboard", &cause);
    let silent = |_| Error::new(Code::Timeout, "The app that owns the clipboard does not answer.");
    let from = pipe::Receiver::from_owned_fd(from).map_err(failed)?;
    let (mut bytes, mut part) = (Vec::new(), vec![0; 1 << 16]);
    while bytes.len() <= most {
        cancel.check()?;
        timeout(PATIENCE, from.readable()).await.map_err(silent)?.map_err(failed)?;
        match from.try_read(&mut part) {
            Ok(0) => return Ok(bytes),
            Err(cause) if cause.kind() == WouldBlock => {}
            length => bytes.extend(&part[..length.map_err(failed)?]),
        }
    }
    Err(too_large())
}

pub(super) struct PortalSelection {
    desktop: Desktop,
    /// `None` where the portal has a clipboard.
    xwayland: OnceLock<Option<XSelection>>,
}

impl PortalSelection {
    pub fn new(desktop: Desktop) -> Self {
        Self { desktop, xwayland: OnceLock::new() }
    }

    fn xwayland(&self) -> Option<&XSelection> {
        let choose = || {
            let version = run(async { Ok(Portal::connect().await?.version("Clipboard").await) });
            version.ok().flatten().is_none().then(XSelection::default)
        };
        self.xwayland.get_or_init(choose).as_ref()
    }

    fn shared(&self, cancel: &Cancel) -> Result<(Arc<Session>, Arc<Shared>)> {
        let session = self.desktop.session(cancel)?;
        let message = "CONSENT_REFUSED: The person has not shared the clipboard with deskrein.";
        let shared =
            session.clipboard.clone().ok_or_else(|| Error::new(Code::PermDenied, message))?;
        Ok((session, shared))
    }
}

impl Selection for PortalSelection {
    fn formats(&self, cancel: &Cancel) -> Result<Vec<String>> {
        if let Some(xwayland) = self.xwayland() {
            return xwayland.formats(cancel);
        }
        let formats = self.shared(cancel)?.1.content.lock().formats.clone();
        Ok(formats.unwrap_or_else(|| USUAL.map(String::from).into()))
    }

    fn read(&self, format: &str, most: usize, cancel: &Cancel) -> Result<Option<RawFormat>> {
        if let Some(xwayland) = self.xwayland() {
            return xwayland.read(format, most, cancel);
        }
        let (session, shared) = self.shared(cancel)?;
        // The compositor lets no session read what it offers itself.
        if shared.is_ours() {
            return Ok(shared.offered(format).as_deref().cloned());
        }
        run(async {
            let from =
                session.portal.open("Clipboard", "SelectionRead", &(&session.handle, format)).await;
            let Ok(from) = from else { return Ok(None) };
            let bytes = read(from, most, cancel).await?;
            // A format that the owner lacks is a pipe with nothing in it.
            Ok((!bytes.is_empty()).then(|| RawFormat { name: format.into(), detail: 0, bytes }))
        })
    }

    fn offer(&self, formats: Vec<RawFormat>, fetched: Signal) -> Result<()> {
        if let Some(xwayland) = self.xwayland() {
            return xwayland.offer(formats, fetched);
        }
        let never = Cancel::default();
        let (session, shared) = self.shared(&never)?;
        let names: Vec<_> = formats.iter().map(|format| format.name.clone()).collect();
        let (seen, empties) = (shared.changed.count(), names.is_empty());
        let mut content = shared.content.lock();
        if empties && content.formats.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        (content.offered, content.fetched) = (formats.into_iter().map(Arc::new).collect(), fetched);
        drop(content);
        let offer: Options =
            (!empties).then(|| ("mime_types", Value::from(names))).into_iter().collect();
        run(session.portal.call("Clipboard", "SetSelection", &(&session.handle, offer)))?;
        if !shared.changed.wait(seen, Instant::now() + PATIENCE, &never)? && !empties {
            return Err(Error::new(
                Code::ActionFailed,
                "The desktop did not take the clipboard's new content.",
            ));
        }
        Ok(())
    }

    fn is_ours(&self) -> Result<bool> {
        if let Some(xwayland) = self.xwayland() {
            return xwayland.is_ours();
        }
        let shared = self.desktop.access.current().and_then(|session| session.clipboard.clone());
        Ok(shared.is_some_and(|shared| shared.is_ours()))
    }
}
