//! The UI thread: its set-up, its loop, and work handed to it.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use parking_lot::Mutex;
use windows::Win32::Foundation::{HWND, LPARAM, LRESULT, WPARAM};
use windows::Win32::Graphics::Gdi::{
    COLOR_BTNFACE, CreateFontIndirectW, GetSysColorBrush, HFONT, LOGFONTW,
};
use windows::Win32::System::Com::{COINIT_APARTMENTTHREADED, CoInitializeEx};
use windows::Win32::UI::Controls::*;
use windows::Win32::UI::HiDpi::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, PCWSTR};

use super::wnd::{Blueprint, Wnd};
use super::{controls, native, window};

/// The class of top-level windows, and of the child windows that we paint ourselves.
pub const CLASS: &str = "DeskreinFixture";
const MAILBOX_CLASS: &str = "DeskreinFixtureMailbox";

/// Runs the job numbered by `wparam`.
const RUN: u32 = WM_APP;
/// Starts a timer of `lparam` milliseconds for that job.
const SCHEDULE: u32 = WM_APP + 1;

type Job = Box<dyn FnOnce() + Send>;
type Procedure = unsafe extern "system" fn(HWND, u32, WPARAM, LPARAM) -> LRESULT;

static MAILBOX: OnceLock<Wnd> = OnceLock::new();
static JOBS: Mutex<BTreeMap<usize, Job>> = Mutex::new(BTreeMap::new());

/// Makes this thread the UI thread.
pub fn start() -> Result<()> {
    let classes = INITCOMMONCONTROLSEX {
        dwSize: size_of::<INITCOMMONCONTROLSEX>() as u32,
        dwICC: ICC_STANDARD_CLASSES | ICC_BAR_CLASSES | ICC_LISTVIEW_CLASSES,
    };
    // SAFETY: takes constants and a local.
    unsafe {
        CoInitializeEx(None, COINIT_APARTMENTTHREADED).ok()?;
        let _ = InitCommonControlsEx(&classes);
    }
    register(CLASS, window::procedure);
    register(MAILBOX_CLASS, mailbox);
    let mailbox =
        Blueprint { class: MAILBOX_CLASS, parent: HWND_MESSAGE.into(), ..Default::default() };
    let mailbox = mailbox.create()?;
    MAILBOX.get_or_init(|| mailbox);
    Ok(())
}

fn register(name: &str, procedure: Procedure) {
    let name = HSTRING::from(name);
    // SAFETY: the name outlives the call, which copies it.
    unsafe {
        RegisterClassW(&WNDCLASSW {
            lpfnWndProc: Some(procedure),
            lpszClassName: PCWSTR(name.as_ptr()),
            hCursor: LoadCursorW(None, IDC_ARROW).unwrap_or_default(),
            hbrBackground: GetSysColorBrush(COLOR_BTNFACE),
            ..Default::default()
        });
    }
}

pub fn dpi() -> u32 {
    // SAFETY: takes nothing.
    unsafe { GetDpiForSystem() }
}

/// Logical pixels as physical ones.
pub fn scaled(logical: i32) -> i32 {
    logical * dpi() as i32 / 96
}

pub fn font() -> HFONT {
    static FONT: OnceLock<isize> = OnceLock::new();
    let create = || {
        let mut font = LOGFONTW { lfHeight: -scaled(13), ..Default::default() };
        font.lfFaceName.iter_mut().zip("Tahoma".encode_utf16()).for_each(|(to, unit)| *to = unit);
        // SAFETY: reads a local.
        unsafe { CreateFontIndirectW(&font) }.0 as isize
    };
    HFONT(*FONT.get_or_init(create) as _)
}

/// Dispatches messages for as long as `running` holds.
pub fn pump_while(running: impl Fn() -> bool) {
    let mut message = MSG::default();
    // SAFETY: the message is a local, filled in by the system.
    unsafe {
        while running() && GetMessageW(&mut message, None, 0, 0).0 > 0 {
            if !(native() && controls::navigate(&message)) {
                let _ = TranslateMessage(&message);
                DispatchMessageW(&message);
            }
        }
    }
}

/// Runs `job` on the UI thread and waits for it.
pub fn call(job: impl FnOnce() + Send + 'static) {
    MAILBOX.wait().send(RUN, file(job), 0);
}

/// Runs `job` on the UI thread after `ms`, and after all input and painting that is due by then.
pub fn later(ms: u32, job: impl FnOnce() + Send + 'static) {
    let (mailbox, number) = (Some(MAILBOX.wait().raw()), WPARAM(file(job)));
    // SAFETY: takes a handle and numbers.
    unsafe { PostMessageW(mailbox, SCHEDULE, number, LPARAM(ms as isize)) }
        .expect("a live mailbox");
}

fn file(job: impl FnOnce() + Send + 'static) -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    JOBS.lock().insert(number, Box::new(job));
    number
}

/// Messages to a window are dispatched by every loop, the system's for menus and drags included.
extern "system" fn mailbox(hwnd: HWND, message: u32, w: WPARAM, l: LPARAM) -> LRESULT {
    match message {
        // SAFETY: takes a handle and numbers.
        SCHEDULE => drop(unsafe { SetTimer(Some(hwnd), w.0, l.0 as u32, None) }),
        RUN | WM_TIMER => {
            // SAFETY: takes a handle and a number.
            let _ = unsafe { KillTimer(Some(hwnd), w.0) };
            let job = JOBS.lock().remove(&w.0);
            job.into_iter().for_each(|job| job());
        }
        // SAFETY: passes on what the system gave.
        _ => return unsafe { DefWindowProcW(hwnd, message, w, l) },
    }
    LRESULT(0)
}
