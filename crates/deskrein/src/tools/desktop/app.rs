//! App.

use std::path::Path;
use std::time::Duration;

use deskrein_core::backend::Program;
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Point, Result, WindowState};
use deskrein_desktop::WindowChange;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::shared::{ReportArgs, filled, prepare_action};
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Launch,
    LaunchExecutable,
    List,
    Installed,
    Switch,
    Resize,
    Minimize,
    Maximize,
    Restore,
    Close,
}

/// Launch an installed app by name and get its window; list open windows or installed apps; switch
/// to, resize, minimize, maximize, restore or close a window.
#[derive(Deserialize, JsonSchema)]
pub struct App {
    #[serde(default)]
    mode: Mode,
    /// The app; or a window's title, app or id (default: active, but not for close).
    name: Option<String>,
    /// [x,y] for resize.
    #[schemars(length(min = 2, max = 2), inner(range(min = -32000, max = 32000)))]
    window_loc: Option<Vec<i32>>,
    /// [width,height] for resize.
    #[schemars(length(min = 2, max = 2), inner(range(min = 1, max = 32000)))]
    window_size: Option<Vec<i32>>,
    /// A program's path, for launch_executable. No shell.
    executable: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<String>,
    #[serde(flatten)]
    report: ReportArgs,
}

impl Tool for App {
    const NAME: &'static str = "App";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;
    const ALIASES: &'static [(&'static str, &'static str)] = &[("window", "name")];

    fn classes(&self) -> &'static [Class] {
        match self.mode {
            Mode::Launch => &[Class::Launch],
            Mode::LaunchExecutable => &[Class::Launch, Class::Shell],
            _ => &[Class::Input],
        }
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let when = format!("with mode={}", json!(self.mode).as_str().unwrap_or_default());
        given.only(
            match self.mode {
                Mode::List => &["mode"],
                Mode::Installed => &["mode", "name"],
                Mode::LaunchExecutable => &["mode", "executable", "args", "cwd"],
                Mode::Resize => &["mode", "name", "window_loc", "window_size", "observe", "expect"],
                _ => &["mode", "name", "observe", "expect"],
            },
            &when,
        )?;
        let (name, manner) = (filled(self.name), self.report.manner(Duration::ZERO, given)?);
        let required = |what: &str| Error::invalid(format!("{what} is required {when}."));
        let change = match self.mode {
            Mode::List => {
                return Prepared::observe(|call| {
                    call.with_desktop(|d| d.list_windows()).map(Reply::text)
                });
            }
            Mode::Installed => {
                return Prepared::observe(move |call| {
                    call.with_desktop(|d| d.list_installed(name.as_deref())).map(Reply::text)
                });
            }
            Mode::Launch => {
                let name = name.ok_or_else(|| required("name"))?;
                return prepare_action(manner, move |desktop, permit, manner| {
                    desktop.launch(permit, &name, manner)
                });
            }
            Mode::LaunchExecutable if given.tools.shell_excluded() => {
                let message = "launch_executable runs any program, so it is off while the shell tool is excluded.";
                return Err(Error::new(Code::PolicyDenied, message));
            }
            Mode::LaunchExecutable => {
                return spawn(
                    filled(self.executable).ok_or_else(|| required("executable"))?,
                    self.args,
                    filled(self.cwd),
                );
            }
            Mode::Switch | Mode::Close if name.is_none() => return Err(required("name")),
            Mode::Switch => WindowChange::Switch,
            Mode::Close => WindowChange::Close,
            Mode::Minimize => WindowChange::Show(WindowState::Minimized),
            Mode::Maximize => WindowChange::Show(WindowState::Maximized),
            Mode::Restore => WindowChange::Show(WindowState::Normal),
            Mode::Resize => match (self.window_loc, self.window_size) {
                (None, None) => return Err(required("window_loc or window_size")),
                (at, size) => WindowChange::Resize(
                    at.map(|at| Point::new(at[0], at[1])),
                    size.map(|size| (size[0], size[1])),
                ),
            },
        };
        prepare_action(manner, move |desktop, permit, manner| {
            desktop.change_window(permit, name.as_deref(), change, manner)
        })
    }
}

/// The result is bare JSON, which programs parse, so it has no trailer.
fn spawn(executable: String, args: Vec<String>, cwd: Option<String>) -> Result<Prepared> {
    Prepared::change(move |call, permit| {
        let executable = call.absolute(Path::new(&executable))?;
        let cwd = cwd.map(|cwd| call.absolute(Path::new(&cwd))).transpose()?;
        cwd.iter().try_for_each(|cwd| call.fence().check_visit(cwd))?;
        let shown = |path: &Path| quote(&path.to_string_lossy());
        if !executable.is_file() {
            let message = format!(
                "executable {} is not a file. Give a full path; PATH is not searched.",
                shown(&executable)
            );
            return Err(Error::invalid(message));
        }
        if let Some(cwd) = cwd.as_deref().filter(|cwd| !cwd.is_dir()) {
            return Err(Error::invalid(format!("cwd {} is not a folder.", shown(cwd))));
        }
        let program = Program { executable, args, cwd };
        let pid = call.with_desktop(|desktop| desktop.spawn(permit, &program))?;
        let Program { executable, args, cwd } = &program;
        let cwd = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        Ok(Reply::text(json!({"pid": pid, "executable": executable.to_string_lossy(), "args": args, "cwd": cwd}).to_string()))
    })
}
