//! A thread with a hidden window, a message loop and a state that only it touches.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use deskrein_core::{Code, Error, Rect, Result};
use windows::Win32::Foundation::{HWND, LPARAM, LRESULT, WPARAM};
use windows::Win32::Graphics::Gdi::{COLOR_BTNFACE, GetSysColorBrush};
use windows::Win32::System::LibraryLoader::GetModuleHandleW;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, PCWSTR};

use crate::system::hwnd::Hwnd;
use crate::system::refused;

const WM_JOBS: u32 = WM_APP;
const WM_STOP: u32 = WM_APP + 1;
/// The first number that is free for a [`Resident`]'s own messages.
pub const WM_OWN: u32 = WM_APP + 2;
const PATIENCE: Duration = Duration::from_secs(5);

/// A message to a window.
#[derive(Clone, Copy)]
pub struct Message {
    pub window: Hwnd,
    pub id: u32,
    pub wparam: usize,
    pub lparam: isize,
}

/// The state of a [`Pump`]. Windows calls back from within calls, so it is only ever shared.
pub trait Resident: 'static {
    /// Handles a message to any window of ours on this thread; `None` leaves it to Windows.
    fn handle(&self, message: Message) -> Option<isize>;

    /// Sees a queued message first, and says whether that was all.
    fn intercept(&self, _: &MSG) -> bool {
        false
    }
}

type Job<State> = Box<dyn FnOnce(&State) + Send>;

struct Home<State> {
    state: State,
    jobs: mpsc::Receiver<Job<State>>,
}

trait AnyHome: Any {
    fn handle(&self, message: Message) -> Option<isize>;
}

impl<State: Resident> AnyHome for Home<State> {
    fn handle(&self, message: Message) -> Option<isize> {
        match message.id {
            WM_JOBS => self.jobs.try_iter().for_each(|job| job(&self.state)),
            // SAFETY: takes no pointer.
            WM_STOP => unsafe {
                let _ = EndMenu();
                PostQuitMessage(0);
            },
            _ => return self.state.handle(message),
        }
        Some(0)
    }
}

thread_local! {
    static HOME: RefCell<Option<Rc<dyn AnyHome>>> = const { RefCell::new(None) };
}

/// Calls `visit` with this thread's state, if that is a `State`.
pub fn with_resident<State: Resident>(visit: impl FnOnce(&State)) {
    let home = HOME.with_borrow(Clone::clone).map(|home| home as Rc<dyn Any>);
    if let Some(home) = home.as_ref().and_then(|home| home.downcast_ref::<Home<State>>()) {
        visit(&home.state);
    }
}

unsafe extern "system" fn procedure(raw: HWND, id: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    let home = HOME.try_with(|home| home.borrow().clone()).ok().flatten();
    let message =
        Hwnd::new(raw).map(|window| Message { window, id, wparam: wparam.0, lparam: lparam.0 });
    match home.zip(message).and_then(|(home, message)| home.handle(message)) {
        Some(answer) => LRESULT(answer),
        // SAFETY: passes on what Windows gave.
        None => unsafe { DefWindowProcW(raw, id, wparam, lparam) },
    }
}

/// A hidden top-level window of this thread, whose messages go to its [`Resident`].
pub fn create(
    class: &str,
    title: &str,
    style: WINDOW_STYLE,
    extra: WINDOW_EX_STYLE,
    place: Rect,
) -> Result<Hwnd> {
    let (class, title) = (HSTRING::from(class), HSTRING::from(title));
    // SAFETY: the strings outlive the calls. Registering a class again fails, harmlessly.
    let made = unsafe {
        let module = GetModuleHandleW(None).unwrap_or_default().into();
        RegisterClassW(&WNDCLASSW {
            lpfnWndProc: Some(procedure),
            hInstance: module,
            hCursor: LoadCursorW(None, IDC_ARROW).unwrap_or_default(),
            hbrBackground: GetSysColorBrush(COLOR_BTNFACE),
            lpszClassName: PCWSTR(class.as_ptr()),
            ..Default::default()
        });
        let (x, y, width, height) = (place.left, place.top, place.width(), place.height());
        CreateWindowExW(
            extra,
            &class,
            &title,
            style,
            x,
            y,
            width,
            height,
            None,
            None,
            Some(module),
            None,
        )
    };
    let window = made.and_then(|raw| Hwnd::new(raw).ok_or_else(windows::core::Error::from_thread));
    window.map_err(|cause| refused("open a window", &cause))
}

/// Dropping it ends the thread, and its windows with it.
pub struct Pump<State> {
    pub window: Hwnd,
    jobs: mpsc::Sender<Job<State>>,
    thread: Option<JoinHandle<()>>,
}

impl<State: Resident> Pump<State> {
    /// `make` gets the thread's window, which is of `class`.
    pub fn start(
        class: &'static str,
        make: impl FnOnce(Hwnd) -> Result<State> + Send + 'static,
    ) -> Result<Self> {
        let ((jobs, inbox), (ready, started)) = (mpsc::channel(), mpsc::channel());
        let run = move || {
            let window = create(class, "", WS_POPUP, WS_EX_TOOLWINDOW, Rect::default());
            let (window, state) = match window.and_then(|window| Ok((window, make(window)?))) {
                Ok(both) => both,
                Err(error) => return drop(ready.send(Err(error))),
            };
            let home = Rc::new(Home { state, jobs: inbox });
            HOME.set(Some(home.clone()));
            let _ = ready.send(Ok(window));
            let mut message = MSG::default();
            // SAFETY: `message` is a local that Windows has filled.
            unsafe {
                while GetMessageW(&mut message, None, 0, 0).0 > 0 {
                    if !home.state.intercept(&message) {
                        let _ = TranslateMessage(&message);
                        DispatchMessageW(&message);
                    }
                }
                HOME.set(None);
                drop(home);
                let _ = DestroyWindow(window.raw());
            }
        };
        let thread = std::thread::Builder::new().name(class.into()).spawn(run);
        let thread = Some(thread.map_err(|cause| Error::io("start a thread", &cause))?);
        Ok(Self { window: started.recv().map_err(|_| silent())??, jobs, thread })
    }

    /// Has the thread do `job`.
    pub fn post(&self, job: impl FnOnce(&State) + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
        let _ = self.window.post(WM_JOBS, 0, 0);
    }

    /// The same, and waits for the outcome.
    pub fn call(&self, job: impl FnOnce(&State) -> Result<()> + Send + 'static) -> Result<()> {
        let (done, outcome) = mpsc::channel();
        self.post(move |state| drop(done.send(job(state))));
        outcome.recv_timeout(PATIENCE).map_err(|_| silent())?
    }
}

fn silent() -> Error {
    Error::new(Code::Timeout, "The control host's windows do not respond.")
}

impl<State> Drop for Pump<State> {
    fn drop(&mut self) {
        if self.window.post(WM_STOP, 0, 0).is_ok() {
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}
