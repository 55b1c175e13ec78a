//! App.

use std::path::Path;
use std::time::Duration;

use deskrein_core::backend::{Openable, Program};
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Point, Result, WindowState};
use deskrein_desktop::{Manner, WindowChange};
use deskrein_system::Sites;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::shared::{ReportArgs, filled, prepare_action};
use crate::pipeline::Call;
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Launch,
    LaunchExecutable,
    Open,
    List,
    Installed,
    Switch,
    Resize,
    Minimize,
    Maximize,
    Fullscreen,
    Restore,
    Close,
    Workspace,
    Layout,
}

/// Launch an installed app by name, or open a path, and get its window; list open windows or
/// installed apps; switch to, resize, minimize, maximize, fullscreen, restore or close a window;
/// list workspaces or keyboard layouts, or with name go to one.
#[derive(Deserialize, JsonSchema)]
pub struct App {
    #[serde(default)]
    mode: Mode,
    /// The app; or a window's title, app or id (default: active, but not for close).
    name: Option<String>,
    /// File, folder or URL to open, with the app name or the default one.
    path: Option<String>,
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
    const ALIASES: &'static [(&'static str, &'static str)] = &[("window", "name"), ("url", "path")];

    fn classes(&self) -> &'static [Class] {
        match self.mode {
            Mode::Launch | Mode::Open => &[Class::Launch],
            Mode::LaunchExecutable => &[Class::Launch, Class::Shell],
            _ => &[Class::Input],
        }
    }

    fn prepare(mut self, given: &Given) -> Result<Prepared> {
        if matches!(self.mode, Mode::Launch) && self.path.as_ref().is_some_and(|it| !it.is_empty())
        {
            self.mode = Mode::Open;
        }
        let when = format!("with mode={}", json!(self.mode).as_str().unwrap_or_default());
        given.only(
            match self.mode {
                Mode::List => &["mode"],
                Mode::Installed => &["mode", "name"],
                Mode::LaunchExecutable => &["mode", "executable", "args", "cwd"],
                Mode::Open => &["mode", "name", "path", "observe", "expect"],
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
            Mode::Open => {
                return open(filled(self.path).ok_or_else(|| required("path"))?, name, manner);
            }
            Mode::Workspace | Mode::Layout => {
                let layout = matches!(self.mode, Mode::Layout);
                let Some(name) = name else {
                    given.only(&["mode"], "without name")?;
                    return Prepared::observe(move |call| {
                        call.with_desktop(|d| {
                            if layout { d.list_layouts() } else { d.list_workspaces() }
                        })
                        .map(Reply::text)
                    });
                };
                return prepare_action(manner, move |desktop, permit, manner| match layout {
                    true => desktop.select_layout(permit, &name, manner),
                    false => desktop.switch_workspace(permit, &name, manner),
                });
            }
            Mode::Fullscreen | Mode::Restore => {
                let full = matches!(self.mode, Mode::Fullscreen);
                let state = if full { WindowState::Fullscreen } else { WindowState::Normal };
                return prepare_action(manner, move |desktop, permit, manner| {
                    desktop.show_window(permit, name.as_deref(), state, manner)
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

/// What `given` means, if the limits on folders and sites allow it.
fn openable(call: &Call, given: &str) -> Result<Openable> {
    // One letter before a colon is a drive, and a file's name may have a colon in it.
    let is_file = call.absolute(Path::new(given)).is_ok_and(|path| path.exists());
    let path = match Url::parse(given).ok().filter(|url| url.scheme().len() > 1 && !is_file) {
        Some(url) if url.scheme() == "file" => url
            .to_file_path()
            .map_err(|()| Error::invalid(format!("{} names no file here.", quote(given))))?,
        Some(url) => {
            let limits = &call.server.settings.limits;
            Sites::new(limits.sites_allow.as_deref(), &limits.sites_deny)?.check(url.as_str())?;
            // These wrap an address that the limits on folders would not see.
            if matches!(url.scheme(), "javascript" | "view-source" | "shell" | "jar") {
                return Err(Error::invalid(format!("{}: URLs are not opened.", url.scheme())));
            }
            return Ok(Openable::Url(url.as_str().replace('"', "%22").replace(' ', "%20")));
        }
        None => given.into(),
    };
    let path = call.allowed_item(&path)?;
    if !path.exists() {
        let message = format!(
            "There is no {}. A URL needs its scheme, such as https://.",
            quote(&path.to_string_lossy())
        );
        return Err(Error::new(Code::NotFound, message));
    }
    Ok(Openable::Path(path))
}

fn open(item: String, app: Option<String>, manner: Manner) -> Result<Prepared> {
    Prepared::input(move |call, permit| {
        let item = openable(call, &item)?;
        let outcome = call.with_desktop(|it| it.open(permit, &item, app.as_deref(), &manner))?;
        Ok(Reply::text(outcome.text).delivered(outcome.delivery))
    })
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
