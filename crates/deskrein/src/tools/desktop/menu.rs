//! Menu and Dialog.

use std::path::Path;

use deskrein_core::backend::Shelf;
use deskrein_core::{Error, Result};
use deskrein_desktop::{DialogRequest, MenuOf, MenuPath, MenuRequest};
use deskrein_storage::Access;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{MannerArgs, TargetArgs, filled};
use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Source {
    #[default]
    Window,
    Tray,
    Dock,
}

/// Choose a menu command by path, or list a submenu (no path: the top). Uses the window's menu bar
/// or open menu, or a target's context menu.
#[derive(Deserialize, JsonSchema)]
pub struct Menu {
    /// Such as File > Save As. For tray and dock, the icon comes first.
    path: Option<String>,
    /// Never choose.
    #[serde(default)]
    list: bool,
    #[serde(default)]
    source: Source,
    #[serde(flatten)]
    target: TargetArgs,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Menu {
    const NAME: &'static str = "Menu";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let of = match (self.source, self.target.split(given)?) {
            (Source::Window, (Some(target), _)) => MenuOf::Target(target),
            (Source::Window, (None, window)) => MenuOf::Window(window),
            (Source::Tray, (None, None)) => MenuOf::Icon(Shelf::Tray),
            (Source::Dock, (None, None)) => MenuOf::Icon(Shelf::Dock),
            _ => {
                return Err(Error::invalid(
                    "An icon is named by path's first step, not by a target.",
                ));
            }
        };
        let path = MenuPath::parse(&self.path.unwrap_or_default())?;
        let request = MenuRequest { of, path, list: self.list };
        self.manner
            .prepare(given, move |desktop, permit, manner| desktop.menu(permit, &request, manner))
    }
}

/// Answer the Open or Save dialog that is up with a file's path.
#[derive(Deserialize, JsonSchema)]
pub struct Dialog {
    path: String,
    /// Replace a file that exists.
    #[serde(default)]
    overwrite: bool,
    /// The dialog or its owner. Default: active.
    window: Option<String>,
    #[serde(flatten)]
    manner: MannerArgs,
}

/// Fails for a path that a dialog would read as something else, past the limits on folders.
fn check_literal(path: &str) -> Result<()> {
    let variable = cfg!(windows) && path.matches('%').count() > 1;
    let special = |c: char| {
        c.is_control() || c == '"' || cfg!(windows) && matches!(c, '*' | '?' | '<' | '>' | '|')
    };
    if path.trim().is_empty() {
        Err(Error::invalid("path is empty."))
    } else if variable || path.contains(special) || path.trim() != path {
        Err(Error::invalid(
            "A dialog would not take this path as it is. Leave out quotes, line breaks and spaces at \
             its ends, and on Windows wildcards and %variables%.",
        ))
    } else if path.contains("://") {
        Err(Error::invalid("path is a URL. Give the path of a file."))
    } else {
        Ok(())
    }
}

impl Tool for Dialog {
    const NAME: &'static str = "Dialog";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        check_literal(&self.path)?;
        let manner = self.manner.manner(given)?;
        Prepared::input(move |call, permit| {
            let path = call.allowed_item(Path::new(&self.path))?;
            let allow =
                |writes| if writes { call.fence().check(&path, Access::Write) } else { Ok(()) };
            let (overwrite, window) = (self.overwrite, filled(self.window));
            let request = DialogRequest { path: path.clone(), overwrite, window };
            let outcome =
                call.with_desktop(|it| it.answer_dialog(permit, &request, &allow, &manner))?;
            Ok(Reply::text(outcome.text).delivered(outcome.delivery))
        })
    }
}
