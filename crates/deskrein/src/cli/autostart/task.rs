//! A logon task on Windows.
//!
//! The scheduler gives a console program a console window. So the task runs a launcher: a copy of
//! this program whose header says that it wants no console. The launcher starts the real program,
//! so an upgrade needs no new installation, and gives it a log and its state folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use deskrein_control::Home;
use deskrein_core::{Code, Error, Result, comes_true};

use super::{Entry, PATIENCE, Start, Starter, delete, system, xml};

/// The launcher's command, and that of the server that it starts. Installed launchers use both.
pub const LAUNCH: &str = "autostart-launch";
pub const SERVE: &str = "autostart-serve";

const LAUNCHER: &str = "deskreinw.exe";
const LARGEST_LOG: u64 = 1 << 20;
/// A server that fails sooner is not started again.
const SETTLED: Duration = Duration::from_secs(30);

pub struct Scheduler;

fn schtasks(args: &[&str]) -> Result<()> {
    let windows = std::env::var_os("SystemRoot").map_or(r"C:\Windows".into(), PathBuf::from);
    system(windows.join(r"System32\schtasks.exe"), args)
}

/// The security identifier of this user.
fn user() -> Result<String> {
    #[cfg(windows)]
    return deskrein_windows::Identity::of(std::process::id())
        .map(|identity| identity.user().to_owned())
        .map_err(|cause| Error::io("learn who you are", &cause));
    #[cfg(not(windows))]
    Err(Error::unsupported("Only Windows has logon tasks."))
}

/// Sets the subsystem in a PE header to that of programs with windows. `None` if there is no header.
fn want_no_console(image: &mut [u8]) -> Option<()> {
    const WINDOWS_GUI: u16 = 2;
    let header = u32::from_le_bytes(*image.get(0x3c..)?.first_chunk()?) as usize;
    // Past the signature, the file header, and 68 bytes of the optional one.
    let subsystem = image.get_mut(header..)?.get_mut(..4 + 20 + 68 + 2)?;
    subsystem
        .starts_with(b"PE\0\0")
        .then(|| subsystem[92..].copy_from_slice(&WINDOWS_GUI.to_le_bytes()))
}

/// The defaults would end the task after three days or on battery, and run it at low priority.
fn definition(launcher: &Path, start: &Start, user: &str) -> Result<String> {
    let (launcher, program) = (launcher.to_string_lossy(), start.program.to_string_lossy());
    let words = [&*program].into_iter().chain(start.flags.iter().map(String::as_str));
    let arguments: String = words.clone().map(|word| format!(" \"{word}\"")).collect();
    let unfit = |word: &str| word.contains(['"', '%']) || word.ends_with('\\');
    if let Some(word) = words.chain([&*launcher]).find(|word| unfit(word)) {
        return Err(Error::invalid(format!("A task cannot pass on {word} as it is written.")));
    }
    let (launcher, arguments) = (xml(&launcher), xml(&arguments));
    Ok(format!(
        r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>deskrein MCP server</Description></RegistrationInfo>
  <Triggers><LogonTrigger><Enabled>true</Enabled><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>"{launcher}"</Command><Arguments>{LAUNCH}{arguments}</Arguments></Exec>
  </Actions>
</Task>
"#
    ))
}

impl Starter for Scheduler {
    /// The task is useless without its launcher, and `add` replaces one that is left over.
    fn has(&self, entry: &Entry) -> Result<bool> {
        Ok(entry.home.join(LAUNCHER).exists())
    }

    fn add(&self, entry: &Entry, start: &Start) -> Result<()> {
        let text = definition(&entry.home.join(LAUNCHER), start, &user()?)?;
        let mut image = fs::read(&start.program).map_err(|c| Error::io("read this program", &c))?;
        want_no_console(&mut image)
            .ok_or_else(|| Error::new(Code::Internal, "This program has no PE header."))?;
        let home = Home::from_env();
        home.write("", LAUNCHER, &image)?;
        let wide =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let file = home.write("", "task.xml", &wide)?;
        schtasks(&["/Create", "/F", "/TN", &entry.name, "/XML", &file.to_string_lossy()])?;
        schtasks(&["/Run", "/TN", &entry.name])
    }

    fn remove(&self, entry: &Entry) -> Result<()> {
        if schtasks(&["/Query", "/TN", &entry.name]).is_ok() {
            // It fails if the task is not running.
            let _ = schtasks(&["/End", "/TN", &entry.name]);
            schtasks(&["/Delete", "/F", "/TN", &entry.name])?;
        }
        let _ = fs::remove_file(entry.home.join("task.xml"));
        let (launcher, mut outcome) = (entry.home.join(LAUNCHER), Ok(()));
        // The file is in use until its process has gone.
        comes_true(PATIENCE, || {
            outcome = if launcher.exists() { delete(&launcher) } else { Ok(()) };
            outcome.is_ok()
        });
        outcome
    }

    fn log(&self, entry: &Entry) -> String {
        entry.log_file().display().to_string()
    }
}

/// Runs as the launcher. The server ends when this process does.
pub fn launch(program: &Path, flags: &[String]) -> Result<ExitCode> {
    let run = || {
        let home = std::env::current_exe()?.parent().map(Path::to_owned).unwrap_or_default();
        let entry = Entry { name: String::new(), home };
        if entry.log_file().metadata().is_ok_and(|log| log.len() > LARGEST_LOG) {
            let _ = fs::rename(entry.log_file(), entry.log_file().with_extension("old.log"));
        }
        let mut command = Command::new(program);
        command.arg(SERVE).args(flags).env("DESKREIN_HOME", &entry.home);
        command.current_dir(std::env::home_dir().unwrap_or_else(|| entry.home.clone()));
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(File::options().create(true).append(true).open(entry.log_file())?);
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        command.status()
    };
    loop {
        let started = Instant::now();
        match run().map_err(|cause| Error::io("start the server", &cause))? {
            status if status.success() => return Ok(ExitCode::SUCCESS),
            _ if started.elapsed() < SETTLED => return Ok(ExitCode::FAILURE),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_literal_word_or_is_refused() {
        let text = |program: &str| {
            let start = Start { program: program.into(), flags: vec!["--port=1".into()] };
            definition(Path::new(r"C:\R&D\w.exe"), &start, "S-1")
        };
        let line =
            r#""C:\R&amp;D\w.exe"</Command><Arguments>autostart-launch "C:\a b.exe" "--port=1"<"#;
        assert!(text(r"C:\a b.exe").unwrap().contains(line));
        assert!(text(r"C:\%TEMP%\a.exe").is_err());
    }
}
