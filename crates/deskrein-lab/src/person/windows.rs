//! The person on the Windows desktop that the tests run on.

use windows::Win32::Foundation::{POINT, RECT};
use windows::Win32::Graphics::Gdi::*;
use windows::Win32::UI::HiDpi::{
    DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2, SetProcessDpiAwarenessContext,
};
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::w;

use crate::Desktop;

pub(super) struct Body;

fn send(event: INPUT) {
    // SAFETY: reads the slice, whose element size it is given.
    let taken = unsafe { SendInput(&[event], size_of::<INPUT>() as i32) };
    assert_eq!(taken, 1, "Windows refused the person's input");
}

fn send_mouse(flags: MOUSE_EVENT_FLAGS, dx: i32, dy: i32, data: i32) {
    let mi = MOUSEINPUT { dx, dy, mouseData: data as u32, dwFlags: flags, ..Default::default() };
    send(INPUT { r#type: INPUT_MOUSE, Anonymous: INPUT_0 { mi } });
}

/// The primary monitor's width and height.
fn size() -> [i32; 2] {
    // SAFETY: takes no pointer.
    [SM_CXSCREEN, SM_CYSCREEN].map(|index| unsafe { GetSystemMetrics(index) })
}

impl Body {
    pub fn new(_: &Desktop, _: bool) -> Self {
        // SAFETY: takes no pointer. It fails, harmlessly, the second time.
        let _ =
            unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2) };
        Self
    }

    pub fn key(&self, code: u8, down: bool) {
        let mut flags = if down { KEYBD_EVENT_FLAGS(0) } else { KEYEVENTF_KEYUP };
        if matches!(code, 0x21..=0x28 | 0x5b | 0xa3 | 0xa5) {
            flags |= KEYEVENTF_EXTENDEDKEY;
        }
        // SAFETY: takes no pointer.
        let scan = unsafe { MapVirtualKeyW(code.into(), MAPVK_VK_TO_VSC) } as u16;
        let key = VIRTUAL_KEY(code.into());
        let ki = KEYBDINPUT { wVk: key, wScan: scan, dwFlags: flags, ..Default::default() };
        send(INPUT { r#type: INPUT_KEYBOARD, Anonymous: INPUT_0 { ki } });
    }

    pub fn button(&self, index: usize, down: bool) {
        let flags = [
            [MOUSEEVENTF_LEFTUP, MOUSEEVENTF_LEFTDOWN],
            [MOUSEEVENTF_MIDDLEUP, MOUSEEVENTF_MIDDLEDOWN],
            [MOUSEEVENTF_RIGHTUP, MOUSEEVENTF_RIGHTDOWN],
        ];
        send_mouse(flags[index][usize::from(down)], 0, 0, 0);
    }

    pub fn wheel(&self) {
        send_mouse(MOUSEEVENTF_WHEEL, 0, 0, -120);
    }

    pub fn move_to(&self, x: i32, y: i32) {
        let [width, height] = size();
        let middle = |pixel: i32, whole| (pixel * 65536 + 32768) / whole;
        send_mouse(MOUSEEVENTF_MOVE | MOUSEEVENTF_ABSOLUTE, middle(x, width), middle(y, height), 0);
    }

    pub fn pointer(&self) -> [i32; 2] {
        let mut point = POINT::default();
        // SAFETY: writes to a local.
        unsafe { GetCursorPos(&mut point) }.expect("the pointer's place");
        [point.x, point.y]
    }

    pub fn held(&self) -> (Vec<u8>, [bool; 3]) {
        // SAFETY: takes no pointer.
        let down = |code: u8| unsafe { GetAsyncKeyState(code.into()) } < 0;
        // 0x10 to 0x12 repeat the modifiers of both sides.
        let keys = (8..0x10).chain(0x13..=0xfe).filter(|code| down(*code));
        (keys.collect(), [1, 4, 2].map(down))
    }

    pub fn screen(&self) -> (u32, u32, Vec<u8>) {
        let [width, height] = size();
        let header = BITMAPINFOHEADER {
            biSize: size_of::<BITMAPINFOHEADER>() as u32,
            biWidth: width,
            biHeight: -height,
            biPlanes: 1,
            biBitCount: 32,
            ..Default::default()
        };
        let info = BITMAPINFO { bmiHeader: header, ..Default::default() };
        let mut bits = std::ptr::null_mut();
        // SAFETY: `bits` is the bitmap's memory, which is copied before the bitmap is deleted.
        unsafe {
            let bitmap = CreateDIBSection(None, &info, DIB_RGB_COLORS, &mut bits, None, 0);
            let (bitmap, screen) = (bitmap.expect("a bitmap"), GetDC(None));
            let canvas = CreateCompatibleDC(Some(screen));
            SelectObject(canvas, bitmap.into());
            BitBlt(canvas, 0, 0, width, height, Some(screen), 0, 0, SRCCOPY | CAPTUREBLT)
                .expect("a picture of the screen");
            let _ = GdiFlush();
            let length = width as usize * height as usize * 4;
            let pixels = std::slice::from_raw_parts(bits.cast::<u8>(), length).to_vec();
            let _ = DeleteDC(canvas);
            let _ = DeleteObject(bitmap.into());
            ReleaseDC(None, screen);
            (width as u32, height as u32, pixels)
        }
    }

    /// The open prompt's window, and the middles of its buttons.
    pub fn prompt(&self) -> Option<(u64, [[i32; 2]; 2])> {
        // SAFETY: the class name is static, the rectangle a local, and Windows checks the handles.
        unsafe {
            let window = FindWindowW(w!("deskrein-prompt"), None).ok()?;
            let middle = |id: MESSAGEBOX_RESULT| {
                let mut rect = RECT::default();
                // Not `GetDlgItem`: on a window that is closing, it can lock up Wine's server.
                let next = |&control: &_| GetWindow(control, GW_HWNDNEXT).ok();
                let controls = std::iter::successors(GetWindow(window, GW_CHILD).ok(), next);
                let button = controls.take(20).find(|&it| GetDlgCtrlID(it) == id.0)?;
                GetWindowRect(button, &mut rect).ok()?;
                Some([(rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2])
            };
            let buttons = [middle(IDNO)?, middle(IDYES)?];
            IsWindowVisible(window).as_bool().then_some((window.0 as u64, buttons))
        }
    }
}
