//! Whether the desktop and a window can be reached now.

use deskrein_core::{Result, Window};
use windows::Win32::Foundation::HANDLE;
use windows::Win32::System::RemoteDesktop::{
    WTS_CURRENT_SESSION, WTS_SESSIONSTATE_LOCK, WTS_SESSIONSTATE_UNLOCK, WTSDisconnected,
    WTSFreeMemory, WTSINFOEXW, WTSQuerySessionInformationW, WTSSessionInfoEx,
};
use windows::Win32::System::StationsAndDesktops::{
    DESKTOP_CONTROL_FLAGS, DESKTOP_READOBJECTS, GetProcessWindowStation, GetThreadDesktop,
    GetUserObjectInformationW, OpenInputDesktop, UOI_NAME,
};
use windows::Win32::System::Threading::GetCurrentThreadId;
use windows::core::{Owned, PWSTR};

use crate::rules::access::{Session, check_integrity};
use crate::rules::text::from_wide;
use crate::system::hwnd::Hwnd;
use crate::system::process::{Process, app_name};

/// Fails while the desktop is locked, secure, disconnected or not there.
pub fn check_desktop() -> Result<()> {
    // SAFETY: none takes a pointer. Only the handle of the input desktop is ours to close.
    let (station, ours, input) = unsafe {
        let input = OpenInputDesktop(DESKTOP_CONTROL_FLAGS(0), false, DESKTOP_READOBJECTS);
        (
            GetProcessWindowStation(),
            GetThreadDesktop(GetCurrentThreadId()),
            input.map(|it| Owned::new(it)),
        )
    };
    let station = station.ok().and_then(|station| name(HANDLE(station.0)));
    let ours = ours.ok().and_then(|desktop| name(HANDLE(desktop.0)));
    let session = Session {
        headless: station.is_some_and(|name| !name.eq_ignore_ascii_case("WinSta0")),
        // The secure desktop cannot be opened. Wine opens the ordinary one but does not name it.
        other_desktop: input
            .map_or(true, |input| name(HANDLE(input.0)).zip(ours).is_some_and(|(a, b)| a != b)),
        ..terminal_state()
            .unwrap_or_else(|| Session { locked: lock_screen_in_front(), ..Session::default() })
    };
    session.check()
}

fn name(object: HANDLE) -> Option<String> {
    let mut name = [0u16; 256];
    let (to, size) = (name.as_mut_ptr().cast(), size_of_val(&name) as u32);
    // SAFETY: `size` is that of the buffer.
    unsafe { GetUserObjectInformationW(object, UOI_NAME, Some(to), size, None) }.ok()?;
    Some(from_wide(&name)).filter(|name| !name.is_empty())
}

/// The lock screen lies on the ordinary desktop, so only the session knows that it is locked.
fn terminal_state() -> Option<Session> {
    let (mut buffer, mut size) = (PWSTR::null(), 0);
    // SAFETY: writes to locals. The buffer is read only if it is large enough, and then freed.
    let info = unsafe {
        WTSQuerySessionInformationW(
            None,
            WTS_CURRENT_SESSION,
            WTSSessionInfoEx,
            &mut buffer,
            &mut size,
        )
        .ok()?;
        let whole = !buffer.is_null() && size as usize >= size_of::<WTSINFOEXW>();
        let info = whole.then(|| buffer.0.cast::<WTSINFOEXW>().read_unaligned());
        WTSFreeMemory(buffer.0.cast());
        info.filter(|info| info.Level == 1)?.Data.WTSInfoExLevel1
    };
    Some(Session {
        disconnected: info.SessionState == WTSDisconnected,
        locked: match info.SessionFlags.cast_unsigned() {
            WTS_SESSIONSTATE_LOCK => true,
            WTS_SESSIONSTATE_UNLOCK => false,
            _ => lock_screen_in_front(),
        },
        ..Session::default()
    })
}

/// For when the session does not tell, as without Remote Desktop Services.
fn lock_screen_in_front() -> bool {
    let app = Hwnd::foreground().map(|window| app_name(window.pid()).to_lowercase());
    matches!(app.as_deref(), Some("lockapp" | "logonui"))
}

/// Fails if Windows would drop what we send to `window`.
pub fn check_window(window: &Window) -> Result<()> {
    let hwnd = Hwnd::from(window.id);
    let level = |pid| Process::inspect(pid)?.integrity();
    let (ours, frame) = (level(std::process::id()).unwrap_or(0), hwnd.pid());
    // A Store app's window belongs to two processes. One that is gone takes no input anyway.
    for pid in [frame, window.pid] {
        let theirs = level(pid);
        if hwnd.exists() && (pid == frame || theirs.is_some()) {
            check_integrity(window, theirs, ours)?;
        }
    }
    Ok(())
}
