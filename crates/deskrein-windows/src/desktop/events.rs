//! WinEvents. Each subscription has a thread with its hooks, so that none is left while idle.
//!
//! The hooks are out of context: Windows queues the events, and no app ever waits for us.

use std::cell::OnceCell;
use std::sync::mpsc;

use deskrein_core::backend::Subscription;
use deskrein_core::{Code, Error, Result, Signal};
use windows::Win32::Foundation::{HWND, LPARAM, WPARAM};
use windows::Win32::System::Threading::GetCurrentThreadId;
use windows::Win32::UI::Accessibility::{HWINEVENTHOOK, SetWinEventHook};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::Owned;

use crate::panel::veil::LAYER;
use crate::system::hwnd::Hwnd;

#[derive(Clone, Copy)]
pub enum Interest {
    Windows,
    /// Those in the windows of one process, or of any.
    Elements(Option<u32>),
}

thread_local! {
    static WATCHER: OnceCell<(Interest, Signal)> = const { OnceCell::new() };
}

impl Interest {
    fn wants(self, event: u32, window: Option<Hwnd>, object: i32) -> bool {
        if object == OBJID_CURSOR.0 || object == OBJID_CARET.0 {
            return false;
        }
        let Some(window) = window.filter(|window| window.class() != LAYER) else { return false };
        match self {
            Self::Windows if event < EVENT_OBJECT_CREATE => true,
            Self::Windows => {
                let comes_or_goes = matches!(event, EVENT_OBJECT_HIDE | EVENT_OBJECT_DESTROY);
                object == OBJID_WINDOW.0
                    && window.top() == window
                    && (comes_or_goes || window.is_visible())
            }
            // A web view's windows belong to another process than the window around them.
            Self::Elements(Some(pid)) => window.pid() == pid || window.top().pid() == pid,
            Self::Elements(None) => true,
        }
    }
}

unsafe extern "system" fn on_event(
    _: HWINEVENTHOOK,
    event: u32,
    window: HWND,
    object: i32,
    _: i32,
    _: u32,
    _: u32,
) {
    WATCHER.with(|watcher| {
        if let Some((interest, signal)) = watcher.get()
            && interest.wants(event, Hwnd::new(window), object)
        {
            signal.raise();
        }
    });
}

pub fn watch(interest: Interest, signal: &Signal) -> Result<Subscription> {
    let (ready, started) = mpsc::channel();
    let signal = signal.clone();
    let listen = move || {
        WATCHER.with(|watcher| drop(watcher.set((interest, signal))));
        let mut message = MSG::default();
        let ranges = [
            (EVENT_SYSTEM_ALERT, EVENT_SYSTEM_MENUPOPUPEND),
            (EVENT_SYSTEM_MOVESIZEEND, EVENT_SYSTEM_DESKTOPSWITCH),
            (EVENT_OBJECT_CREATE, EVENT_OBJECT_LIVEREGIONCHANGED),
        ];
        // SAFETY: `message` is a local; the hooks are ours and are removed on this thread.
        unsafe {
            // This makes the queue that the subscription posts to.
            let _ = PeekMessageW(&mut message, None, 0, 0, PM_NOREMOVE);
            let hooks = ranges.map(|(first, last)| {
                Owned::new(SetWinEventHook(
                    first,
                    last,
                    None,
                    Some(on_event),
                    0,
                    0,
                    WINEVENT_OUTOFCONTEXT,
                ))
            });
            if hooks.iter().all(|hook| !hook.is_invalid())
                && ready.send(GetCurrentThreadId()).is_ok()
            {
                while GetMessageW(&mut message, None, 0, 0).0 > 0 {}
            }
        }
    };
    let thread = std::thread::Builder::new().name("WinEvents".into()).spawn(listen);
    let thread = thread.map_err(|cause| Error::io("start a thread", &cause))?;
    let refused = |_| Error::new(Code::DesktopUnavailable, "Windows refuses to report events.");
    let id = started.recv().map_err(refused)?;
    Ok(Subscription::new(move || {
        // SAFETY: takes no pointer. While `thread` is held, the id names no other.
        let _ = unsafe { PostThreadMessageW(id, WM_QUIT, WPARAM(0), LPARAM(0)) };
        drop(thread);
    }))
}
