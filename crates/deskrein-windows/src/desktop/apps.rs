//! The apps of the Start menu, and starting them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::backend::{Apps, InstalledApp, Openable, Program};
use deskrein_core::{Code, Delivery, Error, Result, text};
use windows::Win32::Foundation::{HANDLE, PROPERTYKEY};
use windows::Win32::System::Com::{CLSCTX_LOCAL_SERVER, CoCreateInstance};
use windows::Win32::System::Registry::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE};
use windows::Win32::System::Threading::{CREATE_NEW_CONSOLE, DETACHED_PROCESS, GetProcessId};
use windows::Win32::UI::Shell::*;
use windows::Win32::UI::WindowsAndMessaging::{ASFW_ANY, AllowSetForegroundWindow, SW_SHOWNORMAL};
use windows::core::{GUID, HRESULT, HSTRING, Interface, Owned, PCWSTR, w};

use super::{access, associations, input};
use crate::rules::launching::{add_if_new, app, command_line, program_name, refused_outright};
use crate::system::com::{Apartment, take_string};
use crate::system::deadline::Errands;
use crate::system::spawn::start_independent;
use crate::system::{refused, registry};

/// The first argument of a launcher. The second is an [`InstalledApp::id`], a file or a URL, and a
/// third is for that app to open.
pub const COMMAND: &str = "--windows-launcher";

const APPS_FOLDER: &str = r"shell:AppsFolder\";
const APP_PATHS: &str = r"Software\Microsoft\Windows\CurrentVersion\App Paths";
/// Programs that people start by these names, whatever the Start menu calls them.
const STOCK: [&str; 9] =
    ["calc", "charmap", "cmd", "control", "explorer", "mspaint", "notepad", "regedit", "taskmgr"];
/// `PKEY_Link_TargetParsingPath`.
const LINK_TARGET: PROPERTYKEY =
    PROPERTYKEY { fmtid: GUID::from_u128(0xb9b4b3fc_2b51_4a42_b5d8_324146afcf25), pid: 2 };

pub struct StartMenu;

fn known_folder(id: &GUID) -> Option<PathBuf> {
    // SAFETY: the string is ours to free.
    unsafe {
        SHGetKnownFolderPath(id, KF_FLAG_DEFAULT, None).ok().map(|path| take_string(path).into())
    }
}

/// What Start shows under "All apps", Store apps included.
fn apps_folder() -> Option<Vec<InstalledApp>> {
    let mut apps = Vec::new();
    // SAFETY: the thread is in an apartment, `Next` writes within the slice, and each string is ours.
    unsafe {
        let folder: IShellItem = SHCreateItemFromParsingName(w!("shell:AppsFolder"), None)
            .or_else(|_| SHGetKnownFolderItem(&FOLDERID_AppsFolder, KF_FLAG_DEFAULT, None))
            .ok()?;
        let items: IEnumShellItems = folder.BindToHandler(None, &BHID_EnumItems).ok()?;
        let next = || {
            let mut item = [None];
            items.Next(&mut item, Some(&mut 0)).ok()?;
            item[0].take()
        };
        for item in std::iter::from_fn(next) {
            let name = |form| item.GetDisplayName(form).ok().map(|name| take_string(name));
            if let (Some(id), Some(name)) =
                (name(SIGDN_PARENTRELATIVEPARSING), name(SIGDN_NORMALDISPLAY))
            {
                let target =
                    item.cast::<IShellItem2>().and_then(|item| item.GetString(&LINK_TARGET));
                let target = target.map_or_else(|_| id.clone(), |target| take_string(target));
                apps.push(app(format!("{APPS_FOLDER}{id}"), name, &target));
            }
        }
    }
    Some(apps)
}

/// The shortcuts under `folder`, for systems without the folder of all apps.
fn shortcuts(folder: &Path, depth: usize, apps: &mut Vec<InstalledApp>) {
    for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("lnk")) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            add_if_new(apps, app(path.to_string_lossy().into_owned(), name, ""));
        } else if depth > 0 && path.is_dir() {
            shortcuts(&path, depth - 1, apps);
        }
    }
}

fn installed() -> Vec<InstalledApp> {
    let _apartment = Apartment::for_shell();
    let mut apps = apps_folder().unwrap_or_default();
    if apps.is_empty() {
        for folder in [FOLDERID_StartMenu, FOLDERID_CommonStartMenu].iter().filter_map(known_folder)
        {
            shortcuts(&folder, 5, &mut apps);
        }
    }
    let folders: Vec<PathBuf> =
        [FOLDERID_System, FOLDERID_Windows].iter().filter_map(known_folder).collect();
    let stock =
        STOCK.iter().flat_map(|name| folders.iter().map(move |it| it.join(format!("{name}.exe"))));
    let registered = [HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE].into_iter().flat_map(|root| {
        let path = move |key| registry::text(root, &format!(r"{APP_PATHS}\{key}"), "");
        registry::subkeys(root, APP_PATHS).into_iter().filter_map(path)
    });
    for path in stock.chain(registered.map(|path| path.trim_matches('"').into())) {
        let id = path.to_string_lossy();
        if let Some(name) = program_name(&id).filter(|_| path.is_file()) {
            add_if_new(&mut apps, app(id.to_string(), name.to_owned(), &id));
        }
    }
    apps
}

/// Lets the app that is about to start come to the front, if we may grant that.
fn allow_foreground() {
    // SAFETY: takes no pointer.
    let allow = || unsafe { AllowSetForegroundWindow(ASFW_ANY) };
    // Only the source of the last input may.
    if allow().is_err() && input::send_nothing().is_ok() {
        let _ = allow();
    }
}

/// The shell makes an app the child of whoever asks, so a process outside our job asks.
fn through_shell(name: &str, args: &[String]) -> Result<Option<u32>> {
    access::check_desktop()?;
    let attempt = format!("start {}", text::quote(name));
    let own = std::env::current_exe().map_err(|cause| Error::io(&attempt, &cause))?;
    let line = command_line(&own.to_string_lossy(), &[&[COMMAND.to_owned()], args].concat())?;
    allow_foreground();
    let (launcher, _) =
        start_independent(&line, known_folder(&FOLDERID_Profile).as_deref(), DETACHED_PROCESS)
            .map_err(|cause| refused(&attempt, &cause))?;
    if !launcher.ends(Some(Duration::from_secs(15))) {
        let message =
            format!("Windows has yet to {attempt}. It may be asking the person for leave.");
        return Err(Error::new(Code::Timeout, message).with_delivery(Delivery::Uncertain));
    }
    match launcher.exit_code().map(u32::cast_signed) {
        Some(failure @ ..0) if refused_outright(failure) => {
            Err(refused(attempt, &HRESULT(failure).into()))
        }
        Some(failure @ ..0) => Err(refused(attempt, &HRESULT(failure).into()).after_sending()),
        // Process ids are multiples of four; anything else is the launcher's own failure.
        Some(pid) if pid % 4 == 0 => Ok((pid > 0).then_some(pid.cast_unsigned())),
        _ => Err(Error::new(
            Code::ActionFailed,
            format!("The attempt to {attempt} broke off. App mode=list shows whether it runs."),
        )),
    }
}

impl Apps for StartMenu {
    fn installed(&self) -> Result<Vec<InstalledApp>> {
        static ERRANDS: Errands = Errands::new(4);
        let slow =
            "Windows does not list its apps. Start the program by its path with launch_executable.";
        ERRANDS
            .run(Duration::from_secs(15), installed)
            .ok_or_else(|| Error::new(Code::Timeout, slow))
    }

    fn launch(&self, app: &InstalledApp) -> Result<Option<u32>> {
        through_shell(&app.name, std::slice::from_ref(&app.id))
    }

    fn default_app(&self, item: &Openable) -> Result<InstalledApp> {
        associations::default_app(item)
    }

    fn open(&self, item: &Openable, app: Option<&InstalledApp>) -> Result<Option<u32>> {
        let given = match item {
            // Without the backslash, the shell would run a program of that name beside the folder.
            Openable::Path(path) if path.is_dir() && app.is_none() => {
                path.join("").to_string_lossy().into_owned()
            }
            Openable::Path(path) => path.to_string_lossy().into_owned(),
            Openable::Url(url) => url.clone(),
        };
        match app {
            Some(app) => through_shell(&app.name, &[app.id.clone(), given]),
            None => through_shell(&self.default_app(item)?.name, &[given]),
        }
    }

    fn spawn(&self, program: &Program) -> Result<u32> {
        let path = program.executable.to_string_lossy();
        let line = command_line(&path, &program.args)?;
        allow_foreground();
        let started = start_independent(&line, program.cwd.as_deref(), CREATE_NEW_CONSOLE);
        started
            .map(|(_, pid)| pid)
            .map_err(|cause| refused(format_args!("start {}", text::quote(&path)), &cause))
    }
}

/// Runs as the launcher. Its exit code is the app's process id, 0 if unknown, or an `HRESULT`.
pub fn launch_and_exit(id: &str, item: Option<&str>) -> ! {
    // Neither a path nor a URL has a quote in it, but a backslash before one would be an escape.
    let quoted = |item: &str| format!("\"{item}{}\"", if item.ends_with('\\') { "\\" } else { "" });
    let parameters = HSTRING::from(item.map(quoted).unwrap_or_default());
    let _apartment = Apartment::for_shell();
    let packaged = id.strip_prefix(APPS_FOLDER).filter(|id| id.contains('!') && !id.contains('\\'));
    // SAFETY: the thread is in an apartment, and the string outlives the call.
    let activator = packaged.and_then(|id| unsafe {
        let activator: IApplicationActivationManager =
            CoCreateInstance(&ApplicationActivationManager, None, CLSCTX_LOCAL_SERVER).ok()?;
        Some(activator.ActivateApplication(&HSTRING::from(id), &parameters, AO_NOERRORUI))
    });
    let tried = activator
        .filter(|result| !result.as_ref().is_err_and(|cause| refused_outright(cause.code().0)));
    let pid = tried.unwrap_or_else(|| open(id, &parameters));
    std::process::exit(pid.map_or_else(|cause| cause.code().0, u32::cast_signed))
}

fn open(id: &str, parameters: &HSTRING) -> windows::core::Result<u32> {
    let file = HSTRING::from(id);
    let in_namespace = if id.starts_with(APPS_FOLDER) { SEE_MASK_INVOKEIDLIST } else { 0 };
    let mut order = SHELLEXECUTEINFOW {
        cbSize: size_of::<SHELLEXECUTEINFOW>() as u32,
        fMask: in_namespace | SEE_MASK_NOASYNC | SEE_MASK_NOCLOSEPROCESS | SEE_MASK_FLAG_NO_UI,
        lpFile: PCWSTR(file.as_ptr()),
        lpParameters: if parameters.is_empty() {
            PCWSTR::null()
        } else {
            PCWSTR(parameters.as_ptr())
        },
        nShow: SW_SHOWNORMAL.0,
        ..Default::default()
    };
    // SAFETY: `order` states its size and the strings outlive the call. The handle, if any, is ours.
    unsafe {
        ShellExecuteExW(&mut order)?;
        let process: Owned<HANDLE> = Owned::new(order.hProcess);
        Ok(if process.is_invalid() { 0 } else { GetProcessId(*process) })
    }
}
