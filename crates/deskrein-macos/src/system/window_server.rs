//! What the window server tells of windows, displays and Spaces. It asks no app.

use deskrein_core::{Display, Point, Result};
use objc2::MainThreadMarker;
use objc2_app_kit::{NSScreen, NSWindow};
use objc2_core_foundation::{CFArray, CFNumber, CGPoint};
use objc2_core_graphics::{
    CGDisplayBounds, CGDisplayCopyDisplayMode, CGDisplayMirrorsDisplay, CGDisplayMode, CGError,
    CGGetOnlineDisplayList, CGMainDisplayID, CGWindowListCopyWindowInfo, CGWindowListOption,
};

use super::value::Value;
use super::{frame, main_thread, refused, undocumented};
use crate::rules::geometry;
use crate::rules::spaces::{Space, Spaces};
use crate::rules::windows::Drawn;

fn drawn(info: &Value) -> Option<Drawn> {
    let bounds = info.field("kCGWindowBounds");
    let frame = ["X", "Y", "Width", "Height"].map(|key| bounds.field(key).number().unwrap_or(0.0));
    Some(Drawn {
        id: info.field("kCGWindowNumber").integer()?,
        pid: info.field("kCGWindowOwnerPID").integer()?,
        owner: info.field("kCGWindowOwnerName").string(),
        title: info.field("kCGWindowName").text(),
        level: info.field("kCGWindowLayer").integer()?,
        alpha: info.field("kCGWindowAlpha").number().unwrap_or(1.0),
        bounds: geometry::rect(frame),
        on_screen: info.field("kCGWindowIsOnscreen").is_true(),
    })
}

fn windows(option: CGWindowListOption) -> Result<Vec<Drawn>> {
    let list = CGWindowListCopyWindowInfo(option | CGWindowListOption::ExcludeDesktopElements, 0);
    let list = list.ok_or_else(|| refused("list the windows"))?;
    Ok(Value::of(Some(&list)).items().iter().filter_map(drawn).collect())
}

/// From the front.
pub fn on_screen() -> Result<Vec<Drawn>> {
    windows(CGWindowListOption::OptionOnScreenOnly)
}

/// Those on screen, and then the others. Only the list of the first has an order.
pub fn all() -> Result<Vec<Drawn>> {
    let mut all = on_screen()?;
    let mut others = windows(CGWindowListOption::OptionAll)?;
    others.retain(|other| !other.on_screen && all.iter().all(|shown| shown.id != other.id));
    all.append(&mut others);
    Ok(all)
}

/// The height against which AppKit counts upwards.
pub fn main_height() -> f64 {
    CGDisplayBounds(CGMainDisplayID()).size.height
}

/// The window that a click would reach, past those that are clear there or ignore the mouse.
pub fn window_at(point: Point) -> Result<Option<u32>> {
    let (x, y) = geometry::upwards(point, main_height());
    let number = main_thread::ask(move |main| {
        NSWindow::windowNumberAtPoint_belowWindowWithWindowNumber(CGPoint::new(x, y), 0, main)
    })?;
    Ok(number.try_into().ok().filter(|number| *number != 0))
}

/// The displays that mirror no other, asleep or not. Each one's `device` is its `CGDirectDisplayID`.
pub fn displays_on(main: MainThreadMarker) -> Result<Vec<Display>> {
    let (mut ids, mut count) = ([0; 32], 0);
    // SAFETY: the array has the room that is given, and the count is a local.
    let code = unsafe { CGGetOnlineDisplayList(ids.len() as u32, ids.as_mut_ptr(), &mut count) };
    let mut ids = Vec::from_iter(ids.into_iter().take(count as usize));
    ids.retain(|id| CGDisplayMirrorsDisplay(*id) == 0);
    if code != CGError::Success || ids.is_empty() {
        return Err(refused("list the displays"));
    }
    ids.sort_by_key(|id| (*id != CGMainDisplayID(), *id));
    let screens = NSScreen::screens(main);
    let screens =
        Vec::from_iter(screens.iter().map(|it| (frame(it.frame()), frame(it.visibleFrame()))));
    let display = |id: u32| {
        let (bounds, mode) =
            (geometry::rect(frame(CGDisplayBounds(id))), CGDisplayCopyDisplayMode(id));
        let width =
            |mode| geometry::dpi(CGDisplayMode::width(mode), CGDisplayMode::pixel_width(mode));
        Display {
            device: id.to_string(),
            primary: id == CGMainDisplayID(),
            bounds,
            work_area: geometry::work_area(bounds, &screens, main_height()),
            dpi: mode.as_deref().map_or(96, |mode| width(Some(mode))),
        }
    };
    Ok(ids.into_iter().map(display).collect())
}

pub fn displays() -> Result<Vec<Display>> {
    main_thread::ask(displays_on)?
}

fn connection() -> Option<i32> {
    let get = undocumented!(c"CGSMainConnectionID" as unsafe extern "C" fn() -> i32)?;
    // SAFETY: it takes nothing.
    Some(unsafe { get() })
}

/// All Spaces, and the one with the keyboard. No public call tells of them.
pub fn spaces() -> Option<(Spaces, u64)> {
    const FULL_SCREEN: i64 = 4;
    type List = unsafe extern "C" fn(i32) -> *const CFArray;
    let list = undocumented!(c"CGSCopyManagedDisplaySpaces" as List)?;
    let active = undocumented!(c"CGSGetActiveSpace" as unsafe extern "C" fn(i32) -> u64)?;
    let connection = connection()?;
    // SAFETY: both take the connection. The first copies an array.
    let (displays, active) = unsafe { (Value::adopt(list(connection)), active(connection)) };
    let row = |display: &Value| {
        let current = display.field("Current Space").field("id64").integer();
        let space = |space: &Value| {
            let id = space.field("id64").integer()?;
            let full_screen = space.field("type").integer() == Some(FULL_SCREEN);
            Some(Space { id, full_screen, current: current == Some(id) })
        };
        display.field("Spaces").items().iter().filter_map(space).collect()
    };
    Some((Spaces(displays.items().iter().map(row).collect()), active))
}

/// The Spaces that a window is on.
pub fn spaces_of(window: u32) -> Option<Vec<u64>> {
    const ALL_KINDS: i32 = 7;
    type List = unsafe extern "C" fn(i32, i32, *const CFArray) -> *const CFArray;
    let (list, connection) = (undocumented!(c"CGSCopySpacesForWindows" as List)?, connection()?);
    let windows = CFArray::from_retained_objects(&[CFNumber::new_i64(window.into())]);
    // SAFETY: it takes the connection, a mask and an array of numbers, and copies an array.
    let spaces = unsafe { Value::adopt(list(connection, ALL_KINDS, windows.as_opaque())) };
    Some(spaces.items().iter().filter_map(Value::integer).collect())
}
