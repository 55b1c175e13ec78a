//! Starting apps and opening things, through Launch Services.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use block2::RcBlock;
use deskrein_core::backend::{Apps, Icon, InstalledApp, Menu, Openable, Program, Shelf};
use deskrein_core::text::{quote, quote_start};
use deskrein_core::{Cancel, Code, Error, Result, STARTED_BY_TOOL};
use objc2::rc::{Retained, autoreleasepool};
use objc2_app_kit::{NSRunningApplication, NSWorkspace, NSWorkspaceOpenConfiguration};
use objc2_foundation::{
    NSArray, NSBundle, NSDictionary, NSError, NSFileManager, NSString, NSURL, ns_string,
};

use crate::rules::apps;
use crate::system::{answer, process};
use crate::tree::{Registry, menus};

/// Gatekeeper looks an app over at its first start.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Launcher(pub Registry);

fn describe(bundle: &Path) -> InstalledApp {
    autoreleasepool(|_| {
        let path = NSString::from_str(&bundle.to_string_lossy());
        let shown = NSFileManager::defaultManager().displayNameAtPath(&path).to_string();
        let id = NSBundle::bundleWithPath(&path).and_then(|bundle| bundle.bundleIdentifier());
        apps::installed(bundle, &shown, id.map(|id| id.to_string()))
    })
}

fn url(item: &Openable) -> Result<Retained<NSURL>> {
    let url = match item {
        Openable::Path(path) => NSURL::from_path(path, path.is_dir(), None),
        Openable::Url(url) => NSURL::URLWithString(&NSString::from_str(url)),
    };
    url.ok_or_else(|| Error::invalid("macOS does not take that for a path or URL."))
}

fn start(app: &InstalledApp, item: Option<&Openable>) -> Result<Option<u32>> {
    let ((sender, receiver), name) = (mpsc::channel(), quote(&app.name));
    let done = RcBlock::new(move |app: *mut NSRunningApplication, cause: *mut NSError| {
        // SAFETY: each is null or lives for the length of the call.
        let (app, cause) = unsafe { (app.as_ref(), cause.as_ref()) };
        let cause = cause.map(|cause| quote_start(&cause.localizedDescription().to_string(), 200));
        let _ = sender.send(cause.map_or_else(|| Ok(app.and_then(process::pid_of)), Err));
    });
    autoreleasepool(|_| {
        let (workspace, bundle) =
            (NSWorkspace::sharedWorkspace(), url(&Openable::Path(app.id.clone().into()))?);
        let (settings, mark) =
            (NSWorkspaceOpenConfiguration::configuration(), NSString::from_str(STARTED_BY_TOOL));
        settings.setEnvironment(&NSDictionary::from_slices(&[&*mark], &[ns_string!("1")]));
        match item.map(url).transpose()? {
            Some(item) => workspace.openURLs_withApplicationAtURL_configuration_completionHandler(
                &NSArray::from_retained_slice(&[item]),
                &bundle,
                &settings,
                Some(&done),
            ),
            None => workspace.openApplicationAtURL_configuration_completionHandler(
                &bundle,
                &settings,
                Some(&done),
            ),
        }
        Ok::<_, Error>(())
    })?;
    let started = answer(&receiver, PATIENCE, &name).map_err(Error::after_sending)?;
    started.map_err(|cause| Error::new(Code::IoError, format!("Cannot start {name}: {cause}.")))
}

impl Apps for Launcher {
    fn installed(&self) -> Result<Vec<InstalledApp>> {
        Ok(apps::bundles(std::env::home_dir()).iter().map(|bundle| describe(bundle)).collect())
    }

    fn launch(&self, app: &InstalledApp) -> Result<Option<u32>> {
        start(app, None)
    }

    fn spawn(&self, program: &Program) -> Result<u32> {
        let mut command = Command::new(&program.executable);
        command.args(&program.args).env(STARTED_BY_TOOL, "1");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Some(cwd) = &program.cwd {
            command.current_dir(cwd);
        }
        // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                if libc::setsid() < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
            });
        }
        let name = quote(&program.executable.to_string_lossy());
        let mut child =
            command.spawn().map_err(|cause| Error::io(format_args!("start {name}"), &cause))?;
        let pid = child.id();
        std::thread::spawn(move || child.wait());
        Ok(pid)
    }

    fn default_app(&self, item: &Openable) -> Result<InstalledApp> {
        autoreleasepool(|_| {
            let bundle = NSWorkspace::sharedWorkspace().URLForApplicationToOpenURL(&*url(item)?);
            let none = || Error::new(Code::NotFound, "No app is set to open that. Name one.");
            Ok(describe(&bundle.and_then(|url| url.to_file_path()).ok_or_else(none)?))
        })
    }

    fn open(&self, item: &Openable, app: Option<&InstalledApp>) -> Result<Option<u32>> {
        start(&app.cloned().map_or_else(|| self.default_app(item), Ok)?, Some(item))
    }

    fn icons(&self, shelf: Shelf, _: &Cancel) -> Result<Vec<Icon>> {
        menus::icons(shelf, &self.0)
    }

    fn icon_menu(&self, icon: &Icon, cancel: &Cancel) -> Result<Box<dyn Menu>> {
        menus::of_icon(icon, &self.0, cancel)
    }
}
