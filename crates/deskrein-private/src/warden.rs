//! Running this program on a private desktop that ends with it.
//!
//! The same command line runs three times:
//!
//! ```text
//! the process that the client started   passes signals down and the exit code up
//! └ the warden                          starts the desktop, and ends all beneath it
//!   ├ X server, bus, window manager
//!   └ the server                        has the client's stdin and stdout, and starts the apps
//! ```
//!
//! Whatever an app does to detach itself, it stays beneath the warden. Whichever of the three is
//! killed, one of the first two is left to clear up.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use rustix::process::{Signal, getppid, setsid};

use crate::family::{self, Event, Family};
use crate::{Error, Result, Session, X11, cannot};

/// A process with this variable set to 1 belongs to the person's desktop, and is left running.
pub const OUTLIVES: &str = "DESKREIN_OUTLIVES_DESKTOP";
/// The folder of the private desktop, for all that runs on it.
const CURRENT: &str = "DESKREIN_PRIVATE_DESKTOP";
/// The same for the warden, which is not on it.
const WARDED: &str = "DESKREIN_WARDED_DESKTOP";

/// What the second and third process are called. Unlike a variable, that is not inherited.
const WARDEN: &str = "desktop-warden";
const SERVER: &str = "deskrein-private";

/// How long the server gets to cancel its calls and close its browser.
const SERVER_PATIENCE: Duration = Duration::from_secs(6);

fn is_called(name: &str) -> bool {
    env::args_os().next().is_some_and(|own| own == name)
}

/// The folder of the private desktop that this process runs on. It is deleted with the desktop.
pub fn current() -> Option<PathBuf> {
    env::var_os(CURRENT).map(PathBuf::from).filter(|folder| folder.is_absolute())
}

/// For a server that [`relaunch`] has moved, the variables that it was started with at first.
pub fn outer_variables() -> Option<Vec<(OsString, OsString)>> {
    let warden = getppid().filter(|_| is_called(SERVER))?;
    let all = fs::read(format!("/proc/{}/environ", warden.as_raw_pid())).unwrap_or_default();
    let pair = |variable: &[u8]| {
        let (name, value) = variable.split_at(variable.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    Some(all.split(|&byte| byte == 0).filter_map(pair).collect())
}

/// Runs this process's command line on a new desktop, and gives its exit code once all is cleared
/// up. In that run it gives `None` at once. No thread may have been started yet.
///
/// `lifeline` runs on a thread of its own, and ends the server by returning true.
pub fn relaunch(kind: X11, lifeline: impl FnOnce() -> bool + Send + 'static) -> Result<Option<u8>> {
    if is_called(SERVER) {
        return Ok(None);
    }
    kind.check()?;
    let family = Family::found().map_err(cannot("watch over the desktop's processes"))?;
    let warded = env::var_os(WARDED).filter(|_| is_called(WARDEN)).map(PathBuf::from);
    let (folder, outcome, _session) = match warded {
        Some(folder) => {
            // So that it is left to clear up when every process called deskrein is killed.
            let _ = fs::write("/proc/self/comm", WARDEN);
            let mut session = Session::new(&folder)?;
            (folder, ward(&family, &mut session, kind), Some(session))
        }
        None => {
            let folder = make_folder()?;
            let outcome = await_warden(&family, &folder, lifeline);
            (folder, outcome, None)
        }
    };
    family.end();
    remove(&folder);
    outcome.map(Some)
}

fn await_warden(
    family: &Family,
    folder: &Path,
    lifeline: impl FnOnce() -> bool + Send + 'static,
) -> Result<u8> {
    let mut warden = again(WARDEN)?;
    // SAFETY: `setsid` is a bare system call, which is safe between fork and exec. It keeps the
    // warden out of a process group that the client may kill.
    unsafe { warden.pre_exec(|| Ok(setsid().map(drop)?)) };
    let warden = start(warden.env(WARDED, folder))?;
    std::thread::spawn(|| lifeline() && family::signal(std::process::id(), Signal::TERM));
    loop {
        match family.next(None) {
            Event::Ended(pid, code) if pid == warden => return Ok(code),
            Event::Told => drop(family::signal(warden, Signal::TERM)),
            Event::Ended(..) | Event::TimeUp => {}
        }
    }
}

fn ward(family: &Family, session: &mut Session, kind: X11) -> Result<u8> {
    session.tied = true;
    session.unset(WARDED);
    session.unset(OUTLIVES);
    session.set(CURRENT, session.folder().to_owned());
    env::home_dir().into_iter().for_each(|home| session.share_from(&home));
    session.start_x11(kind)?;
    let mut server = again(SERVER)?;
    session.enter(&mut server);
    let server = start(&mut server)?;

    let (mut until, mut lost) = (None, None);
    loop {
        match family.next(until) {
            Event::Ended(pid, code) if pid == server => return lost.map_or(Ok(code), Err),
            Event::TimeUp => return lost.map_or(Ok(1), Err),
            _ if until.is_some() => continue,
            Event::Ended(pid, _) => {
                let Some(program) = session.service(pid) else { continue };
                lost = Some(Error(format!(
                    "{program} has ended, and the private desktop with it. Its last words: {}",
                    session.last_words(program)
                )));
            }
            Event::Told => {}
        }
        family::signal(server, Signal::TERM);
        until = Some(Instant::now() + SERVER_PATIENCE);
    }
}

/// This process's command line under another name.
fn again(name: &str) -> Result<Command> {
    let mut command = Command::new(env::current_exe().map_err(cannot("find this program"))?);
    family::tie(command.arg0(name).args(env::args_os().skip(1)));
    Ok(command)
}

/// Starts a child that the [`Family`] will collect, and leaves the working folder to it.
fn start(command: &mut Command) -> Result<u32> {
    let child = command.spawn().map_err(cannot("start this program again"))?;
    let _ = env::set_current_dir("/");
    Ok(child.id())
}

fn make_folder() -> Result<PathBuf> {
    // A socket's whole path is limited to about 100 bytes, of which Chromium takes half.
    let fits = |base: &PathBuf| base.is_absolute() && base.as_os_str().len() <= 32 && base.is_dir();
    let base = Some(env::temp_dir()).filter(fits).unwrap_or_else(|| "/tmp".into());
    let mut builder = tempfile::Builder::new();
    builder.prefix("deskrein-").permissions(fs::Permissions::from_mode(0o700));
    let folder = builder.tempdir_in(&base);
    Ok(folder.map_err(cannot(format_args!("make a folder in {}", base.display())))?.keep())
}

/// Deletes the folder, unless something is mounted in it: that would be someone's own files.
fn remove(folder: &Path) {
    let mounts = fs::read("/proc/self/mounts").unwrap_or_default();
    let within = format!("/{}/", folder.file_name().unwrap_or_default().display());
    if !String::from_utf8_lossy(&mounts).contains(&within) {
        let _ = fs::remove_dir_all(folder);
    }
}
