//! A toast, through WinRT.

use std::sync::Once;

use deskrein_core::{Code, Error, Result};
use windows::Data::Xml::Dom::XmlDocument;
use windows::UI::Notifications::{
    NotificationSetting, ToastNotification, ToastNotificationManager,
};
use windows::Win32::System::Com::CoIncrementMTAUsage;
use windows::Win32::System::Registry::{HKEY_CURRENT_USER, REG_SZ, RegSetKeyValueW};
use windows::core::w;

use super::{Notification, escape};

const APP_ID: &str = "deskrein";

/// False if it could not be sent under the `app_id` that was asked for.
pub(super) fn show(Notification { title, message, app_id }: &Notification) -> Result<bool> {
    let unavailable = |cause: windows::core::Error| {
        let message = format!("This Windows session cannot show toasts: {cause}.");
        Error::new(Code::DesktopUnavailable, message)
    };
    // WinRT's factories are cached for good, so COM must never be unloaded under them.
    static COM: Once = Once::new();
    // SAFETY: it takes nothing, and its cookie need not be given back.
    COM.call_once(|| drop(unsafe { CoIncrementMTAUsage() }));
    let xml = format!(
        "<toast><visual><binding template='ToastGeneric'><text>{}</text><text>{}</text>\
         </binding></visual></toast>",
        escape(title),
        escape(message),
    );
    let document = XmlDocument::new().map_err(unavailable)?;
    document.LoadXml(&xml.into()).map_err(unavailable)?;
    let toast = ToastNotification::CreateToastNotification(&document).map_err(unavailable)?;

    let notifier = |id: &str| ToastNotificationManager::CreateToastNotifierWithId(&id.into());
    // Windows has no setting for an id that it does not know, and would drop the toast.
    let chosen = app_id.as_deref().and_then(|id| notifier(id).ok()).filter(|n| n.Setting().is_ok());
    let as_asked = chosen.is_some() || app_id.is_none();
    let own = || register().and_then(|()| notifier(APP_ID));
    let notifier = chosen.map_or_else(own, Ok).map_err(unavailable)?;
    // Asking fails for an app that has never shown one, which is no refusal.
    if notifier.Setting().is_ok_and(|setting| setting != NotificationSetting::Enabled) {
        let message = "Notifications are turned off in Settings > System > Notifications.";
        return Err(Error::new(Code::PermDenied, message));
    }
    notifier.Show(&toast).map(|()| as_asked).map_err(unavailable)
}

/// Makes our id known: Windows drops the toasts of an unknown one without a word.
fn register() -> windows::core::Result<()> {
    let (key, name) = (w!(r"Software\Classes\AppUserModelId\deskrein"), w!("DisplayName"));
    let shown: Vec<u16> = APP_ID.encode_utf16().chain([0]).collect();
    let (data, size) = (Some(shown.as_ptr().cast()), size_of_val(&shown[..]) as u32);
    // SAFETY: the names are literals, and `data` is `size` bytes of text that ends in NUL.
    unsafe { RegSetKeyValueW(HKEY_CURRENT_USER, key, name, REG_SZ.0, data, size) }.ok()
}
