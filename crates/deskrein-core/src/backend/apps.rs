use std::path::PathBuf;

use super::{Icon, Menu, Shelf};
use crate::{Cancel, Error, Result};

/// An app that the system's launcher knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstalledApp {
    /// What the back end launches it by: the path of a desktop entry or shortcut, an app id.
    pub id: String,
    /// Its name in the user's language.
    pub name: String,
    /// Its other names: translations, the name of its executable.
    pub other_names: Vec<String>,
    /// What kind of app it is, such as "Text Editor", in any language. Weaker than a name.
    pub kinds: Vec<String>,
    /// What [`crate::Window::app`] may be for its windows.
    pub window_apps: Vec<String>,
}

/// A program to start with no shell and no search of `PATH`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The absolute path of its file.
    pub executable: PathBuf,
    /// Its arguments, each passed as it is.
    pub args: Vec<String>,
    /// Its working folder.
    pub cwd: Option<PathBuf>,
}

/// Something that an app can be asked to open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Openable {
    /// The absolute path of a file or folder that exists.
    Path(PathBuf),
    /// An absolute URL, whose scheme is in lower case and is not `file`.
    Url(String),
}

/// Starting apps, and their icons in the tray and Dock. A started app shares no standard stream with the server and outlives it.
pub trait Apps: Send + Sync {
    /// Every installed app.
    fn installed(&self) -> Result<Vec<InstalledApp>>;

    /// Starts `app` and gives its process id where that is known.
    fn launch(&self, app: &InstalledApp) -> Result<Option<u32>>;

    /// Starts `program` and gives its process id.
    fn spawn(&self, program: &Program) -> Result<u32>;

    /// The app that the person has for `item`; `NOT_FOUND` if there is none.
    fn default_app(&self, _item: &Openable) -> Result<InstalledApp> {
        Err(Error::unsupported("This system does not tell which app opens what."))
    }

    /// Has `app`, or else the default app, open `item`. Gives the process id where that is known.
    fn open(&self, _item: &Openable, _app: Option<&InstalledApp>) -> Result<Option<u32>> {
        Err(Error::unsupported("This system cannot be asked to open a file or URL."))
    }

    /// The icons on `shelf`. If this is not supported, the caller looks for them in the trees of the
    /// shell's windows, and opens their menus with the pointer.
    fn icons(&self, _shelf: Shelf, _cancel: &Cancel) -> Result<Vec<Icon>> {
        Err(Error::unsupported("This system does not list such icons."))
    }

    /// The menu of one of [`Apps::icons`].
    fn icon_menu(&self, _icon: &Icon, _cancel: &Cancel) -> Result<Box<dyn Menu>> {
        Err(Error::unsupported("This system does not hand over the menus of icons."))
    }
}
