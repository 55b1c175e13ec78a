//! A launchd agent.

use std::path::PathBuf;

use deskrein_control::Home;
use deskrein_core::Result;

use super::{Entry, Start, Starter, delete, system, user_folder, xml};
use crate::config::write_private;

const LAUNCHCTL: &str = "/bin/launchctl";

pub struct Launchd;

fn plist_file(entry: &Entry) -> Result<PathBuf> {
    Ok(user_folder("Library/LaunchAgents")?.join(format!("{}.plist", entry.name)))
}

/// The user's graphical session.
fn domain() -> String {
    #[cfg(unix)]
    return format!("gui/{}", rustix::process::getuid().as_raw());
    #[cfg(not(unix))]
    String::new()
}

fn plist(entry: &Entry, start: &Start) -> String {
    let string = |text: &str| format!("<string>{}</string>", xml(text));
    let [program, home, log] =
        [&start.program, &entry.home, &entry.log_file()].map(|p| string(&p.to_string_lossy()));
    let flags: String = start.flags.iter().map(|flag| string(flag)).collect();
    let label = string(&entry.name);
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key><array>{program}<string>serve</string>{flags}</array>
  <key>EnvironmentVariables</key><dict><key>DESKREIN_HOME</key>{home}</dict>
  <key>StandardErrorPath</key>{log}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>LimitLoadToSessionType</key><string>Aqua</string>
  <key>ProcessType</key><string>Interactive</string>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
"#
    )
}

impl Starter for Launchd {
    fn has(&self, entry: &Entry) -> Result<bool> {
        Ok(plist_file(entry)?.exists())
    }

    fn add(&self, entry: &Entry, start: &Start) -> Result<()> {
        let file = plist_file(entry)?;
        Home::from_env().folder("")?;
        write_private(&file, &plist(entry, start))?;
        system(LAUNCHCTL, &["bootstrap", &domain(), &file.to_string_lossy()])
    }

    fn remove(&self, entry: &Entry) -> Result<()> {
        let service = format!("{}/{}", domain(), entry.name);
        if system(LAUNCHCTL, &["print", &service]).is_ok() {
            system(LAUNCHCTL, &["bootout", &service])?;
        }
        delete(&plist_file(entry)?)
    }

    fn log(&self, entry: &Entry) -> String {
        entry.log_file().display().to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text() {
        let entry = Entry { name: "n".into(), home: "/h".into() };
        let text = plist(&entry, &Start { program: "/R&D/<d>".into(), flags: Vec::new() });
        assert!(
            text.contains("<array><string>/R&amp;D/&lt;d&gt;</string><string>serve<"),
            "{text}"
        );
    }
}
