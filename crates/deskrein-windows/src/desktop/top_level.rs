//! Top-level windows and monitors.

use std::collections::{HashMap, HashSet};

use deskrein_core::backend::{Subscription, Surface, Windows};
use deskrein_core::{
    Chord, Code, Display, Error, Point, Rect, Result, Signal, Window, WindowId, WindowKind,
    WindowState, Workspace,
};
use windows::Win32::Foundation::{LPARAM, RECT};
use windows::Win32::Graphics::Dwm::DWM_CLOAKED_APP;
use windows::Win32::Graphics::Gdi::{
    COMPLEXREGION, EnumDisplayMonitors, GetMonitorInfoW, GetWindowRgnBox, HDC, HMONITOR,
    MONITORINFOEXW,
};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::BOOL;

use super::{access, events, input, workspaces};
use crate::panel::veil::{LAYER, Restacking};
use crate::rules::coordinates::with_invisible_border;
use crate::rules::text::from_wide;
use crate::rules::windows::{
    GHOST, STORE_CONTENT, STORE_FRAME, TASKBAR, Traits, kind, shell_title,
};
use crate::system::hwnd::{Hwnd, dpi};
use crate::system::{process, rect, refused};

pub struct TopLevel;

/// The window's owner as a person sees it, if that shows.
fn owner(window: Hwnd, framed: bool) -> Option<Hwnd> {
    // Menus and drop-down lists have none; they belong to the active window of their thread.
    let by_thread = || {
        let state = (!framed).then(|| window.thread_state())?;
        Hwnd::new(state.hwndMenuOwner).or(Hwnd::new(state.hwndActive))
    };
    let shows = |owner: &Hwnd| *owner != window && owner.is_visible() && !owner.outer().is_empty();
    let declared = window.related(GW_OWNER).map(Hwnd::top).filter(shows);
    declared.or_else(|| by_thread().map(Hwnd::top).filter(shows))
}

/// The process of the Store app in `frame`. While it is minimised, its window is outside the frame.
fn store_app(frame: Hwnd, title: &str) -> Option<u32> {
    let inside = frame.descendants().into_iter().find(|child| child.class() == STORE_CONTENT);
    let outside =
        || Hwnd::of_class(STORE_CONTENT).into_iter().find(|content| content.title() == title);
    inside.or_else(outside).map(Hwnd::pid)
}

/// Describes the windows of one moment.
struct Survey {
    foreground: Option<Hwnd>,
    apps: HashMap<u32, String>,
}

impl Survey {
    fn new() -> Self {
        Self { foreground: Hwnd::foreground().map(Hwnd::top), apps: HashMap::new() }
    }

    /// `None` for a window that a person would not count, unless `always`.
    fn describe(&mut self, window: Hwnd, always: bool) -> Option<Window> {
        let (class, title, style, bounds) =
            (window.class(), window.title(), window.style(), window.frame());
        let captioned = style & WS_CAPTION.0 == WS_CAPTION.0;
        let owner = owner(window, captioned);
        let desktop = matches!(class.as_str(), "Progman" | "WorkerW");
        let traits = Traits {
            class: &class,
            titled: !title.is_empty(),
            style,
            ex_style: window.ex_style(),
            foreground: self.foreground == Some(window),
            attached: owner.is_some(),
            owner_disabled: owner.is_some_and(|owner| !owner.is_enabled()),
            has_icons: desktop
                && window.children().iter().any(|child| child.class() == "SHELLDLL_DefView"),
        };
        let seen = bounds.width() > 1 && bounds.height() > 1 || window.is_minimized();
        let kind = kind(traits).filter(|_| seen).or(always.then_some(WindowKind::Normal))?;
        let content = (class == STORE_FRAME).then(|| store_app(window, &title)).flatten();
        let pid = content.unwrap_or_else(|| window.pid());
        let fills = || display(window.monitor()).is_some_and(|display| display.bounds == bounds);
        let state = match kind {
            _ if window.is_minimized() => WindowState::Minimized,
            WindowKind::Normal if !captioned && fills() => WindowState::Fullscreen,
            _ if window.is_maximized() => WindowState::Maximized,
            _ => WindowState::Normal,
        };
        let shell = kind == WindowKind::Shell;
        Some(Window {
            id: window.id(),
            app: self.apps.entry(pid).or_insert_with(|| process::app_name(pid)).clone(),
            pid,
            bounds,
            kind,
            state,
            owner: owner.filter(|_| !shell).map(Hwnd::id),
            modal: kind == WindowKind::Dialog && traits.owner_disabled,
            active: traits.foreground,
            elsewhere: None,
            barred: None,
            title: if shell { shell_title(&class).to_owned() } else { title },
        })
    }
}

/// Fails if input is dropped because of the foreground window's rights, wherever it is aimed.
pub fn check_foreground() -> Result<()> {
    Hwnd::foreground().filter(|window| window.class() != GHOST).map_or(Ok(()), check_unlisted)
}

/// Fails if input cannot reach `window`, which need not be in the list.
pub fn check_unlisted(window: Hwnd) -> Result<()> {
    let Some(described) = Survey::new().describe(window.top(), true) else { return Ok(()) };
    if window.top().class() == GHOST {
        let title = deskrein_core::text::quote(&described.title);
        return Err(Error::new(
            Code::Timeout,
            format!("The app of {title} is frozen and takes no input."),
        ));
    }
    access::check_window(&described)
}

/// Whether `window` has an entry of its own in the list of windows.
pub fn is_listed(window: Hwnd) -> bool {
    window.top() == window
        && window.is_visible()
        && window.cloak() == 0
        && Survey::new().describe(window, false).is_some()
}

/// Whether `window` is neither layered nor cut to a shape.
fn is_solid(window: Hwnd) -> bool {
    // SAFETY: writes to a local.
    let region = unsafe { GetWindowRgnBox(window.raw(), &mut RECT::default()) };
    window.ex_style() & WS_EX_LAYERED.0 == 0 && region != COMPLEXREGION
}

fn display(monitor: HMONITOR) -> Option<Display> {
    let mut info = MONITORINFOEXW::default();
    info.monitorInfo.cbSize = size_of::<MONITORINFOEXW>() as u32;
    // SAFETY: writes to a local that states its size.
    unsafe { GetMonitorInfoW(monitor, (&raw mut info).cast()) }.as_bool().then(|| Display {
        device: from_wide(&info.szDevice),
        primary: info.monitorInfo.dwFlags & MONITORINFOF_PRIMARY != 0,
        bounds: rect(info.monitorInfo.rcMonitor),
        work_area: rect(info.monitorInfo.rcWork),
        dpi: dpi(monitor),
    })
}

/// The handle of `window`, if we may change it.
fn changeable(window: &Window) -> Result<Hwnd> {
    access::check_desktop()?;
    access::check_window(window)?;
    let hwnd = Hwnd::from(window.id);
    if !hwnd.exists() {
        return Err(Error::new(Code::StaleRef, format!("The {window} has closed.")));
    }
    Ok(hwnd)
}

fn show(window: Hwnd, command: SHOW_WINDOW_CMD) {
    // SAFETY: takes no pointer. The caller of the trait watches for the effect.
    let _ = unsafe { ShowWindowAsync(window.raw(), command) };
}

impl Windows for TopLevel {
    fn list(&self) -> Result<Vec<Window>> {
        access::check_desktop()?;
        let mut survey = Survey::new();
        let ordinary = Hwnd::top_level();
        // Start, search and at times the taskbar lie in layers above those that are enumerated.
        let above = [Hwnd::of_class(STORE_CONTENT), Hwnd::of_class(TASKBAR)].into_iter().flatten();
        let mut seen: HashSet<Hwnd> = ordinary.iter().copied().collect();
        let above =
            survey.foreground.into_iter().chain(above).filter(|window| seen.insert(*window));
        let all: Vec<(Hwnd, u32)> =
            above.chain(ordinary).filter(|it| it.is_visible()).map(|it| (it, it.cloak())).collect();
        let maybe_elsewhere = all.iter().filter(|(window, cloak)| {
            *cloak != 0 && cloak & DWM_CLOAKED_APP == 0 && window.class() != STORE_CONTENT
        });
        let mut elsewhere =
            workspaces::elsewhere(maybe_elsewhere.map(|(window, _)| *window).collect());
        let describe = |(window, cloak): (Hwnd, u32)| {
            let elsewhere = if cloak == 0 { None } else { Some(elsewhere.remove(&window)?) };
            Some(Window { elsewhere, ..survey.describe(window, false)? })
        };
        Ok(all.into_iter().filter_map(describe).collect())
    }

    fn surfaces(&self) -> Result<Vec<Surface>> {
        let listed = self.list()?;
        let ordinary = Hwnd::top_level();
        let mut survey = Survey::new();
        let of_list = |window: &Window| Surface {
            window: window.clone(),
            listed: true,
            solid: is_solid(window.id.into()),
        };
        let above = listed.iter().filter(|window| !ordinary.contains(&window.id.into()));
        let describe = |&hwnd: &Hwnd| match listed.iter().find(|window| window.id == hwnd.id()) {
            Some(window) => Some(of_list(window)),
            // The indicator is in no picture.
            None if hwnd.is_visible() && hwnd.cloak() == 0 && hwnd.class() != LAYER => {
                let window = Window { kind: WindowKind::Popup, ..survey.describe(hwnd, true)? };
                Some(Surface { window, listed: false, solid: false })
            }
            None => None,
        };
        Ok(above.map(of_list).chain(ordinary.iter().filter_map(describe)).collect())
    }

    fn displays(&self) -> Result<Vec<Display>> {
        unsafe extern "system" fn collect(
            monitor: HMONITOR,
            _: HDC,
            _: *mut RECT,
            list: LPARAM,
        ) -> BOOL {
            // SAFETY: the caller passes a vector that nothing else uses meanwhile.
            unsafe { &mut *(list.0 as *mut Vec<Display>) }.extend(display(monitor));
            true.into()
        }
        let mut all = Vec::<Display>::new();
        // SAFETY: `collect` gets the vector, which outlives the call.
        let _ = unsafe {
            EnumDisplayMonitors(None, None, Some(collect), LPARAM(&raw mut all as isize))
        };
        if all.is_empty() {
            access::check_desktop()?;
            return Err(Error::new(Code::DesktopUnavailable, "Windows reports no monitor."));
        }
        all.sort_by_key(|display| (!display.primary, display.device.len(), display.device.clone()));
        Ok(all)
    }

    fn workspaces(&self) -> Result<Vec<Workspace>> {
        Ok(workspaces::all().into_iter().map(|(_, workspace)| workspace).collect())
    }

    fn workspace_keys(&self) -> Option<[Chord; 2]> {
        Some(["ctrl+win+left".parse().ok()?, "ctrl+win+right".parse().ok()?])
    }

    fn notifications(&self) -> Result<Vec<Window>> {
        access::check_desktop()?;
        let mut survey = Survey::new();
        let shown = Hwnd::of_class(STORE_CONTENT)
            .into_iter()
            .filter(|it| it.is_visible() && it.cloak() == 0);
        let windows = shown.filter_map(|window| survey.describe(window, true));
        Ok(windows
            .filter(|window| window.app.eq_ignore_ascii_case("ShellExperienceHost"))
            .collect())
    }

    fn at(&self, point: Point) -> Result<Option<WindowId>> {
        Ok(Hwnd::at(point).map(|window| window.top().id()))
    }

    fn keyboard_focus(&self) -> Result<Option<WindowId>> {
        Ok(Hwnd::foreground().map(|window| window.top().id()))
    }

    fn activate(&self, window: &Window) -> Result<()> {
        let hwnd = changeable(window)?;
        let _restacking = Restacking::of(hwnd);
        if hwnd.is_minimized() {
            show(hwnd, SW_RESTORE);
        }
        // SAFETY: takes no pointer.
        let switch = || unsafe { SetForegroundWindow(hwnd.raw()) }.as_bool();
        if !switch() {
            check_foreground()?;
            // Windows lets the source of the last input choose. A key would open the app's menu.
            input::send_nothing()?;
            if !switch() {
                // SAFETY: takes no pointer.
                unsafe { SwitchToThisWindow(hwnd.raw(), true) };
            }
        }
        // The foreground window is not always the top one.
        let only_order = SWP_ASYNCWINDOWPOS | SWP_NOACTIVATE | SWP_NOMOVE | SWP_NOSIZE;
        // SAFETY: takes no pointer.
        let _ = unsafe { SetWindowPos(hwnd.raw(), Some(HWND_TOP), 0, 0, 0, 0, only_order) };
        Ok(())
    }

    fn set_bounds(&self, window: &Window, bounds: Rect) -> Result<()> {
        let hwnd = changeable(window)?;
        let outer = with_invisible_border(bounds, hwnd.outer(), hwnd.frame());
        let flags = SWP_ASYNCWINDOWPOS | SWP_NOACTIVATE | SWP_NOZORDER | SWP_NOOWNERZORDER;
        // SAFETY: takes no pointer.
        unsafe {
            SetWindowPos(
                hwnd.raw(),
                None,
                outer.left,
                outer.top,
                outer.width(),
                outer.height(),
                flags,
            )
        }
        .map_err(|cause| refused(format_args!("move {window}"), &cause))
    }

    fn set_state(&self, window: &Window, state: WindowState) -> Result<()> {
        let hwnd = changeable(window)?;
        let _restacking = Restacking::of(hwnd);
        match state {
            WindowState::Minimized => show(hwnd, SW_MINIMIZE),
            WindowState::Maximized => show(hwnd, SW_MAXIMIZE),
            // The first may only take a minimised window back to being maximised.
            WindowState::Normal => (0..2).for_each(|_| show(hwnd, SW_RESTORE)),
            WindowState::Fullscreen => {
                return Err(Error::unsupported("Only the app can go full screen, most with F11."));
            }
        }
        Ok(())
    }

    fn close(&self, window: &Window) -> Result<()> {
        let hwnd = changeable(window)?;
        if !hwnd.is_enabled() {
            let message = format!("The {window} waits for a dialog. Answer that first.");
            return Err(Error::new(Code::ElementNotActionable, message));
        }
        hwnd.post(WM_SYSCOMMAND, SC_CLOSE as usize, 0)
            .map_err(|cause| refused(format_args!("close {window}"), &cause))
    }

    fn watch(&self, signal: &Signal) -> Result<Subscription> {
        events::watch(events::Interest::Windows, signal)
    }
}
