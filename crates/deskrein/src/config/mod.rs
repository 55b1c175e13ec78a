//! The person's settings. A flag beats a variable, which beats `config.toml`, which beats the default.
//!
//! Each setting is one row in `table.rs`, from which come its key, its variables and its flag.

mod file;
mod flags;
mod table;
mod value;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_control::Home;
use deskrein_core::{Error, Result};
pub use flags::{Flags, SERVE, TOOLS};
use table::{SETTINGS, Setting};
use value::Given;

use crate::tool::Selection;

/// The prefixes of variables, the strongest first: ours, then those of the servers we replace.
const PREFIXES: [&str; 3] = ["DESKREIN_", "AGENTIC_WINDOWS_MCP_", "WINDOWS_MCP_"];

/// Those servers' folders, in the home folder.
const OLD_FOLDERS: [&str; 2] = [".agentic-windows-mcp", ".windows-mcp"];

const FILE_NAME: &str = "config.toml";

/// How clients reach the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Stdio,
    StreamableHttp,
    Sse,
}

impl Transport {
    const ALL: [(&str, Self); 3] =
        [("stdio", Self::Stdio), ("streamable-http", Self::StreamableHttp), ("sse", Self::Sse)];
}

/// What adjusts the tools' work. `None` leaves a built-in value.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// How long one call may run.
    pub tool_timeout: Option<Duration>,
    /// The largest share of its own width and height that a picture keeps.
    pub screenshot_scale: Option<f64>,
    /// The elements on a page of a snapshot.
    pub max_tree_elements: Option<usize>,
    pub uia_connection_timeout: Option<Duration>,
    pub uia_transaction_timeout: Option<Duration>,
}

/// Every setting, with its value decided.
#[derive(Debug, Default)]
pub struct Config {
    pub settings: deskrein_control::Settings,
    pub selection: Selection,
    pub tuning: Tuning,
    pub transport: Transport,
    /// Whether HTTP clients get no session id.
    pub stateless: bool,
    pub remote: deskrein_remote::Settings,
    /// The file that was read.
    pub file: Option<PathBuf>,
    /// What the older servers let pass, and so is no reason not to start.
    pub warnings: Vec<String>,
}

impl Config {
    /// The settings of a command that has no flags for them.
    pub fn current() -> Result<Self> {
        Self::load(&Flags::<0>::default())
    }

    pub fn load<const FOR: u8>(flags: &Flags<FOR>) -> Result<Self> {
        Self::layered(flags, &|name| std::env::var_os(name))
    }

    fn layered<const FOR: u8>(
        flags: &Flags<FOR>,
        environment: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Self> {
        let variable = |suffix: &str| {
            PREFIXES.iter().find_map(|prefix| {
                let name = format!("{prefix}{suffix}");
                let value = environment(&name)?.to_string_lossy().into_owned();
                (!value.trim().is_empty()).then_some((name, value))
            })
        };
        let mut config = Self::default();
        let named = flags.config.clone().or_else(|| variable("CONFIG").map(|(_, path)| path));
        config.read_file(named.as_deref())?;
        if flags.bare {
            config.transport = Transport::Stdio;
        }
        for setting in SETTINGS {
            let Some((name, text)) = variable(setting.variable) else { continue };
            match (setting.apply)(&mut config, &Given::Text(&text)) {
                Err(why) if setting.forgiving && !name.starts_with(PREFIXES[0]) => {
                    config.warnings.push(format!("{name} {why} It is ignored."));
                }
                outcome => outcome.map_err(|why| Error::invalid(format!("{name} {why}")))?,
            }
        }
        for (Setting { apply, flag, .. }, text) in &flags.given {
            let named = |why| Error::invalid(format!("--{} {why}", flag.name));
            apply(&mut config, &Given::Text(text)).map_err(named)?;
        }
        config.settings.config_files.extend(config.remote.private_key.clone());
        Ok(config)
    }

    /// Reads the file that was `named`, else ours, else that of an older server.
    fn read_file(&mut self, named: Option<&str>) -> Result<()> {
        let named = named.map(|name| value::path(name, Path::new(""))).transpose();
        let named = named.map_err(|why| Error::invalid(format!("--config {why}")))?;
        let ours = Home::from_env().path().ok().map(|home| home.join(FILE_NAME));
        let home = std::env::home_dir();
        let old = OLD_FOLDERS.iter().filter_map(|old| Some(home.as_ref()?.join(old)));
        let old: Vec<_> = old.map(|folder| folder.join(FILE_NAME)).collect();
        let usual = || ours.iter().chain(&old);

        self.settings.config_files = named.iter().chain(usual()).cloned().collect();
        // A link to nowhere counts as there: starting without the limits it held would be worse.
        self.file = named.or_else(|| usual().find(|path| path.symlink_metadata().is_ok()).cloned());
        match self.file.clone() {
            Some(path) => file::apply(self, &file::read(&path)?, &path, old.contains(&path)),
            None => Ok(()),
        }
    }

    /// Differs whenever a server that started now would treat calls differently.
    pub fn fingerprint(&self) -> String {
        let scrape = std::env::var_os("DESKREIN_SCRAPE_ALLOW");
        format!("{:?}", (&self.settings, &self.selection, &self.tuning, scrape))
    }
}
