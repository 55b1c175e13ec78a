//! Whether a person could see the screen now.

use std::ffi::c_void;
use std::time::Duration;

use deskrein_core::{Code, Error, Result};
use parking_lot::{Condvar, Mutex};
use windows::Win32::Foundation::HANDLE;
use windows::Win32::System::Power::{
    DEVICE_NOTIFY_SUBSCRIBE_PARAMETERS, HPOWERNOTIFY, POWERBROADCAST_SETTING,
    PowerSettingRegisterNotification, PowerSettingUnregisterNotification,
};
use windows::Win32::UI::WindowsAndMessaging::{
    DEVICE_NOTIFY_CALLBACK, SPI_GETSCREENSAVERRUNNING, SystemParametersInfoW,
};
use windows::core::{BOOL, GUID};

/// `GUID_SESSION_DISPLAY_STATUS`, whose value is 0 for off, 1 for on and 2 for dimmed.
const DISPLAY_STATUS: GUID = GUID::from_u128(0x2b84c20e_ad23_4ddf_93db_05ffbd7efca5);
/// Windows tells a new listener the present value at once; Wine never does.
const STATUS_PATIENCE: Duration = Duration::from_millis(200);

static STATUS: Mutex<Option<u8>> = Mutex::new(None);
static TOLD: Condvar = Condvar::new();

/// Fails while the screen is locked, disconnected, asleep or under a screensaver.
pub fn check_awake() -> Result<()> {
    super::access::check_desktop()?;
    let mut saving = BOOL(0);
    let to = Some((&raw mut saving).cast());
    // SAFETY: this action writes one `BOOL`, to a local.
    let _ = unsafe { SystemParametersInfoW(SPI_GETSCREENSAVERRUNNING, 0, to, Default::default()) };
    let why = if saving.as_bool() {
        "A screensaver covers the screen."
    } else if display_status() == Some(0) {
        "The screen is asleep."
    } else {
        return Ok(());
    };
    Err(Error::new(Code::DesktopUnavailable, format!("{why} Wake and unlock it first.")))
}

fn display_status() -> Option<u8> {
    let mut listener =
        DEVICE_NOTIFY_SUBSCRIBE_PARAMETERS { Callback: Some(hear), Context: std::ptr::null_mut() };
    let (recipient, mut handle) = (HANDLE((&raw mut listener).cast()), std::ptr::null_mut());
    // SAFETY: `listener` outlives the registration, and its function uses statics only.
    unsafe {
        PowerSettingRegisterNotification(
            &DISPLAY_STATUS,
            DEVICE_NOTIFY_CALLBACK,
            recipient,
            &mut handle,
        )
    }
    .ok()
    .ok()?;
    TOLD.wait_while_for(&mut STATUS.lock(), |status| status.is_none(), STATUS_PATIENCE);
    // SAFETY: the handle is that of the registration above.
    let _ = unsafe { PowerSettingUnregisterNotification(HPOWERNOTIFY(handle as isize)) };
    STATUS.lock().take()
}

unsafe extern "system" fn hear(_: *const c_void, _: u32, setting: *const c_void) -> u32 {
    // SAFETY: a listener for a power setting is passed that setting, for the time of the call.
    let setting = unsafe { setting.cast::<POWERBROADCAST_SETTING>().as_ref() };
    *STATUS.lock() = setting.filter(|it| it.DataLength > 0).map(|it| it.Data[0]);
    TOLD.notify_all();
    0
}
