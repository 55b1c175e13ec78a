//! What the person has decided about control, limits and tracing. `deskrein` reads it from flags,
//! variables and `config.toml`.

use std::path::PathBuf;
use std::time::Duration;

/// The settings that the gate enforces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// `[control]`.
    pub control: ControlSettings,
    /// `[limits]`.
    pub limits: Limits,
    /// `[trace]`.
    pub trace: TraceSettings,
    /// The configuration files that this server reads or would read. No file tool may touch them.
    pub config_files: Vec<PathBuf>,
}

/// Which calls stop when the person takes control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Those that operate windows and apps.
    #[default]
    Relaxed,
    /// All that change anything.
    Balanced,
    /// All.
    Strict,
}

/// `[control]`.
#[derive(Clone, Debug, PartialEq)]
pub struct ControlSettings {
    /// Whether input needs the indicator and can be taken back. Pause and limits hold either way.
    pub enabled: bool,
    /// Which calls stop when the person takes control.
    pub policy: Policy,
    /// How long after the person's last input an agent that was stopped may go on.
    pub idle_timeout: Duration,
    /// Whether only the chord stops an action, and the person's other input does not.
    pub agent_priority: bool,
    /// Whether a new caller needs the person's approval. `None`: on macOS and for OAuth clients.
    pub approve_callers: Option<bool>,
    /// Whether a screenshot is shown to the person by a flash.
    pub flash: bool,
}

impl Default for ControlSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            policy: Policy::default(),
            idle_timeout: Duration::from_secs(10),
            agent_priority: false,
            approve_callers: None,
            flash: true,
        }
    }
}

/// A kind of call that `[limits] confirm` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Pointer, keys and accessibility actions, and changes to windows.
    Input,
    /// Running a command or program, or writing to a job.
    Shell,
    /// Starting an app.
    Launch,
    /// Making, changing or moving a file, and undoing that.
    Write,
    /// Deleting a file or folder.
    Delete,
    /// Changing the registry.
    Registry,
    /// Ending a process or job.
    Kill,
    /// Setting the clipboard.
    Clipboard,
    /// Changing anything in a browser.
    Browser,
}

impl Class {
    /// Every class, with its name in `config.toml`.
    pub const ALL: [(&str, Self); 9] = [
        ("input", Self::Input),
        ("shell", Self::Shell),
        ("launch", Self::Launch),
        ("write", Self::Write),
        ("delete", Self::Delete),
        ("registry", Self::Registry),
        ("kill", Self::Kill),
        ("clipboard", Self::Clipboard),
        ("browser", Self::Browser),
    ];
}

/// `[limits]`. A list that is `None` sets no limit; an empty one allows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// The only folders whose files tools may read or change. Absolute.
    pub folders: Option<Vec<PathBuf>>,
    /// The only apps whose windows may be read or acted on.
    pub apps_allow: Option<Vec<String>>,
    /// Apps whose windows may not be read or acted on.
    pub apps_deny: Vec<String>,
    /// Apps whose accessibility trees are not read. Pictures, pointer and keys still reach them.
    pub exclude_processes: Vec<String>,
    /// The only sites that may be opened or read.
    pub sites_allow: Option<Vec<String>>,
    /// Sites that may not be opened or read.
    pub sites_deny: Vec<String>,
    /// Whether every call that changes something is refused.
    pub read_only: bool,
    /// The calls that the person must approve one by one.
    pub confirm: Vec<Class>,
}

/// `[trace]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceSettings {
    /// Whether every call is traced, not only those of sessions that ask for it.
    pub enabled: bool,
    /// Where trace files go, instead of `traces` in the state folder. Absolute.
    pub directory: Option<PathBuf>,
    /// Whether a traced action also saves a picture of the screen before and after.
    pub capture_screenshots: bool,
}
