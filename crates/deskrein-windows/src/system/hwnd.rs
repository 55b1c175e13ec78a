//! A window of any process. Only [`Hwnd::send`] and [`Hwnd::answers`] wait for its app.
//!
//! Windows validates a window handle in every call, so a stale one gives an error and no fault.

use std::time::Duration;

use deskrein_core::{Point, Rect, WindowId};
use windows::Win32::Foundation::{
    ERROR_SUCCESS, GetLastError, HWND, LPARAM, POINT, RECT, SetLastError, WIN32_ERROR, WPARAM,
};
use windows::Win32::Graphics::Dwm::{
    DWMWA_CLOAKED, DWMWA_EXTENDED_FRAME_BOUNDS, DWMWINDOWATTRIBUTE, DwmGetWindowAttribute,
};
use windows::Win32::Graphics::Gdi::{
    ClientToScreen, HMONITOR, MONITOR_DEFAULTTONEAREST, MonitorFromWindow,
};
use windows::Win32::UI::HiDpi::{GetDpiForMonitor, GetDpiForWindow, MDT_EFFECTIVE_DPI};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{BOOL, HSTRING};

use crate::rules::text::from_wide;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hwnd(u32);

impl From<WindowId> for Hwnd {
    fn from(id: WindowId) -> Self {
        Self(id.0 as u32)
    }
}

impl Hwnd {
    /// Only the lower 32 bits of a handle count.
    pub fn new(raw: HWND) -> Option<Self> {
        Self::numbered(raw.0 as usize as i32)
    }

    pub fn numbered(number: i32) -> Option<Self> {
        (number != 0).then_some(Self(number.cast_unsigned()))
    }

    pub fn raw(self) -> HWND {
        HWND(self.0.cast_signed() as isize as _)
    }

    pub fn id(self) -> WindowId {
        WindowId(self.0.into())
    }

    pub fn foreground() -> Option<Self> {
        // SAFETY: takes no pointer.
        Self::new(unsafe { GetForegroundWindow() })
    }

    /// The innermost window that a click at `point` would reach.
    pub fn at(point: Point) -> Option<Self> {
        // SAFETY: takes no pointer.
        Self::new(unsafe { WindowFromPoint(POINT { x: point.x, y: point.y }) })
    }

    /// The top-level windows of desktop apps, topmost first.
    pub fn top_level() -> Vec<Self> {
        let mut all = Vec::new();
        // SAFETY: `collect` gets the vector, which outlives the call.
        let _ = unsafe { EnumWindows(Some(collect), LPARAM(&raw mut all as isize)) };
        all
    }

    /// The top-level windows of `class`. Unlike [`Hwnd::top_level`], this sees the shell's layers.
    pub fn of_class(class: &str) -> Vec<Self> {
        let class = HSTRING::from(class);
        // SAFETY: the string outlives the call.
        let next = |after| Self::new(unsafe { FindWindowExW(None, after, &class, None) }.ok()?);
        // The bound ends a circle that a change of order could make.
        std::iter::successors(next(None), |last| next(Some(last.raw()))).take(500).collect()
    }

    /// All windows inside it, depth first and topmost first.
    pub fn descendants(self) -> Vec<Self> {
        let mut all = Vec::new();
        // SAFETY: `collect` gets the vector, which outlives the call.
        let _ = unsafe {
            EnumChildWindows(Some(self.raw()), Some(collect), LPARAM(&raw mut all as isize))
        };
        all
    }

    /// Whether it is a browser's window, or has a web view inside.
    pub fn holds_browser(self) -> bool {
        [self]
            .into_iter()
            .chain(self.descendants())
            .any(|it| crate::rules::controls::is_browser(&it.class()))
    }

    /// Its visible child windows, topmost first, which in a dialog is the tab order.
    pub fn children(self) -> Vec<Self> {
        let siblings =
            std::iter::successors(self.related(GW_CHILD), |last| last.related(GW_HWNDNEXT));
        siblings.take(10_000).filter(|child| child.style() & WS_VISIBLE.0 != 0).collect()
    }

    pub fn related(self, relation: GET_WINDOW_CMD) -> Option<Self> {
        // SAFETY: takes no pointer.
        Self::new(unsafe { GetWindow(self.raw(), relation) }.ok()?)
    }

    pub fn parent(self) -> Option<Self> {
        // SAFETY: takes no pointer.
        Self::new(unsafe { GetAncestor(self.raw(), GA_PARENT) })
    }

    /// The top-level window that it is, or is inside.
    pub fn top(self) -> Self {
        // SAFETY: takes no pointer.
        Self::new(unsafe { GetAncestor(self.raw(), GA_ROOT) }).unwrap_or(self)
    }

    pub fn exists(self) -> bool {
        // SAFETY: takes no pointer.
        unsafe { IsWindow(Some(self.raw())) }.as_bool()
    }

    pub fn is_visible(self) -> bool {
        // SAFETY: takes no pointer.
        unsafe { IsWindowVisible(self.raw()) }.as_bool()
    }

    pub fn is_enabled(self) -> bool {
        self.style() & WS_DISABLED.0 == 0
    }

    pub fn is_minimized(self) -> bool {
        self.style() & WS_MINIMIZE.0 != 0
    }

    pub fn is_maximized(self) -> bool {
        self.style() & WS_MAXIMIZE.0 != 0
    }

    pub fn style(self) -> u32 {
        self.long(GWL_STYLE).cast_unsigned()
    }

    pub fn ex_style(self) -> u32 {
        self.long(GWL_EXSTYLE).cast_unsigned()
    }

    /// The number by which a control's parent knows it.
    pub fn control_id(self) -> i32 {
        self.long(GWL_ID)
    }

    fn long(self, index: WINDOW_LONG_PTR_INDEX) -> i32 {
        // SAFETY: takes no pointer.
        unsafe { GetWindowLongW(self.raw(), index) }
    }

    pub fn class(self) -> String {
        let mut name = [0; 257];
        // SAFETY: writes within the slice.
        unsafe { GetClassNameW(self.raw(), &mut name) };
        from_wide(&name)
    }

    /// The standard class that its own class is built on, or else its own.
    pub fn base_class(self) -> String {
        let mut name = [0; 257];
        // SAFETY: writes within the slice.
        unsafe { RealGetWindowClassW(self.raw(), &mut name) };
        from_wide(&name)
    }

    /// The caption that Windows itself keeps.
    pub fn title(self) -> String {
        let mut title = [0; 1024];
        // SAFETY: writes within the slice.
        unsafe { InternalGetWindowText(self.raw(), &mut title) };
        from_wide(&title)
    }

    pub fn thread(self) -> u32 {
        // SAFETY: takes no pointer.
        unsafe { GetWindowThreadProcessId(self.raw(), None) }
    }

    pub fn pid(self) -> u32 {
        let mut pid = 0;
        // SAFETY: writes to a local.
        unsafe { GetWindowThreadProcessId(self.raw(), Some(&mut pid)) };
        pid
    }

    /// The focus, active window and menu state of its thread.
    pub fn thread_state(self) -> GUITHREADINFO {
        let mut info =
            GUITHREADINFO { cbSize: size_of::<GUITHREADINFO>() as u32, ..Default::default() };
        // Thread 0 would mean the foreground thread.
        if let thread @ 1.. = self.thread() {
            // SAFETY: writes to a local that states its size.
            let _ = unsafe { GetGUIThreadInfo(thread, &mut info) };
        }
        info
    }

    /// Its rectangle with the invisible border for resizing.
    pub fn outer(self) -> Rect {
        let mut rect = RECT::default();
        // SAFETY: writes to a local.
        let _ = unsafe { GetWindowRect(self.raw(), &mut rect) };
        super::rect(rect)
    }

    /// The rectangle of a top-level window as the eye sees it.
    pub fn frame(self) -> Rect {
        let visible = self.attribute(DWMWA_EXTENDED_FRAME_BOUNDS).map(super::rect);
        visible.filter(|rect| !rect.is_empty()).unwrap_or_else(|| self.outer())
    }

    /// Its client area on the desktop.
    pub fn client(self) -> Rect {
        let mut size = RECT::default();
        // SAFETY: writes to a local.
        let _ = unsafe { GetClientRect(self.raw(), &mut size) };
        let [start, end] =
            [POINT::default(), POINT { x: size.right, y: size.bottom }].map(|mut point| {
                // SAFETY: writes to a local.
                let _ = unsafe { ClientToScreen(self.raw(), &mut point) };
                point
            });
        // In a right-to-left window the origin is on the right.
        Rect::new(start.x.min(end.x), start.y, start.x.max(end.x), end.y)
    }

    /// The `DWM_CLOAKED_` bits that say who hides it; 0 if nobody does.
    pub fn cloak(self) -> u32 {
        self.attribute(DWMWA_CLOAKED).unwrap_or(0)
    }

    fn attribute<T: Default>(self, which: DWMWINDOWATTRIBUTE) -> Option<T> {
        let mut value = T::default();
        let (to, size) = ((&raw mut value).cast(), size_of::<T>() as u32);
        // SAFETY: writes at most `size` bytes, and both callers' types are plain numbers.
        unsafe { DwmGetWindowAttribute(self.raw(), which, to, size) }.ok().map(|()| value)
    }

    pub fn monitor(self) -> HMONITOR {
        // SAFETY: takes no pointer.
        unsafe { MonitorFromWindow(self.raw(), MONITOR_DEFAULTTONEAREST) }
    }

    /// How much Windows stretches it because its app does not know the monitor's DPI.
    pub fn stretch(self) -> f64 {
        // SAFETY: takes no pointer.
        match unsafe { GetDpiForWindow(self.raw()) } {
            0 => 1.0,
            own => f64::from(dpi(self.top().monitor())) / f64::from(own),
        }
    }

    /// Puts a message that carries no pointer in its queue.
    pub fn post(self, message: u32, wparam: usize, lparam: isize) -> windows::core::Result<()> {
        // SAFETY: Windows refuses to post the messages whose pointers it would read.
        unsafe { PostMessageW(Some(self.raw()), message, WPARAM(wparam), LPARAM(lparam)) }
    }

    /// Sends a message and waits up to `time` for the answer.
    ///
    /// # Safety
    /// If Windows copies what `message` points to between processes, those pointers are valid.
    pub unsafe fn send(
        self,
        message: u32,
        wparam: usize,
        lparam: isize,
        time: Duration,
    ) -> Result<isize, WIN32_ERROR> {
        let (mut answer, time) = (0, (time.as_millis() as u32).max(1));
        let (wparam, lparam) = (WPARAM(wparam), LPARAM(lparam));
        // SAFETY: the caller's promise; `answer` is a local.
        unsafe {
            SetLastError(ERROR_SUCCESS);
            match SendMessageTimeoutW(
                self.raw(),
                message,
                wparam,
                lparam,
                SMTO_NORMAL,
                time,
                Some(&mut answer),
            )
            .0
            {
                0 => Err(GetLastError()),
                _ => Ok(answer.cast_signed()),
            }
        }
    }

    /// False if it is still there and its app takes no message within `time`.
    pub fn answers(self, time: Duration) -> bool {
        use windows::Win32::Foundation::ERROR_ACCESS_DENIED;
        // SAFETY: the message carries nothing.
        let answer = unsafe { self.send(WM_NULL, 0, 0, time) };
        matches!(answer, Ok(_) | Err(ERROR_ACCESS_DENIED)) || !self.exists()
    }
}

unsafe extern "system" fn collect(window: HWND, list: LPARAM) -> BOOL {
    // SAFETY: both callers pass a vector that nothing else uses meanwhile.
    unsafe { &mut *(list.0 as *mut Vec<Hwnd>) }.extend(Hwnd::new(window));
    true.into()
}

pub fn dpi(monitor: HMONITOR) -> u32 {
    let (mut across, mut down) = (96, 96);
    // SAFETY: writes to locals.
    let result = unsafe { GetDpiForMonitor(monitor, MDT_EFFECTIVE_DPI, &mut across, &mut down) };
    result.map_or(96, |()| across)
}
