//! A systemd user unit.

use std::path::PathBuf;

use deskrein_core::Result;

use super::{Entry, Start, Starter, delete, system, user_folder};
use crate::config::write_private;

const SESSION: &str = "graphical-session.target";

pub struct Systemd;

fn systemctl(args: &[&str]) -> Result<()> {
    system("systemctl", &[&["--user"], args].concat())
}

fn unit_name(entry: &Entry) -> String {
    format!("{}.service", entry.name)
}

fn unit_file(entry: &Entry) -> Result<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|p| p.is_absolute());
    Ok(named
        .map_or_else(|| user_folder(".config"), Ok)?
        .join("systemd/user")
        .join(unit_name(entry)))
}

/// `text` as one word of a unit file.
fn word(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("\"{}\"", escaped.replace('%', "%%"))
}

/// With `has_session`, the desktop starts the unit and tells it the display. Without, as under most
/// plain window managers, it starts at logon with the display of this moment.
fn unit(entry: &Entry, start: &Start, has_session: bool) -> String {
    let mut variables = vec![format!("DESKREIN_HOME={}", entry.home.display())];
    let (mut order, mut target) = (format!("PartOf={SESSION}\nAfter={SESSION}\n"), SESSION);
    if !has_session {
        (order, target) = (String::new(), "default.target");
        let value = |name| Some(format!("{name}={}", std::env::var(name).ok()?));
        variables
            .extend(["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"].into_iter().filter_map(value));
    }
    let variables: String =
        variables.iter().map(|it| format!("Environment={}\n", word(it))).collect();
    let flags: String =
        start.flags.iter().map(|f| format!(" {}", word(f).replace('$', "$$"))).collect();
    let program = word(&start.program.to_string_lossy());
    // KillMode leaves the person the apps that were opened for them.
    format!(
        "[Unit]\nDescription=deskrein MCP server\n{order}\n\
         [Service]\n{variables}ExecStart={program} serve{flags}\n\
         Restart=on-failure\nRestartSec=5\nKillMode=process\n\n\
         [Install]\nWantedBy={target}\n"
    )
}

impl Starter for Systemd {
    fn has(&self, entry: &Entry) -> Result<bool> {
        Ok(unit_file(entry)?.exists())
    }

    fn add(&self, entry: &Entry, start: &Start) -> Result<()> {
        let has_session = systemctl(&["--quiet", "is-active", SESSION]).is_ok();
        write_private(&unit_file(entry)?, &unit(entry, start, has_session))?;
        systemctl(&["daemon-reload"])
            .and_then(|()| systemctl(&["enable", "--now", &unit_name(entry)]))
            .inspect_err(|_| drop(unit_file(entry).and_then(|file| delete(&file))))
    }

    fn remove(&self, entry: &Entry) -> Result<()> {
        systemctl(&["disable", "--now", &unit_name(entry)])?;
        delete(&unit_file(entry)?)?;
        systemctl(&["daemon-reload"])
    }

    fn log(&self, entry: &Entry) -> String {
        format!("journalctl --user -u {}", entry.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_literal_word() {
        let entry = Entry { name: "n".into(), home: "/h/100%".into() };
        let flags = vec!["--config=/a \"b\"/$c\n[Unit]".into()];
        let text = unit(&entry, &Start { program: "/opt/my tools/d".into(), flags }, true);
        let line = r#"ExecStart="/opt/my tools/d" serve "--config=/a \"b\"/$$c\n[Unit]""#;
        assert!(text.lines().any(|other| other == line), "{text}");
        assert!(text.contains("Environment=\"DESKREIN_HOME=/h/100%%\"\n"), "{text}");
    }
}
